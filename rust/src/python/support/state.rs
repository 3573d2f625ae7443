//! A context behind its lock.
//!
//! Convert arguments, lock, work in Rust alone, unlock, and only then build results: any Python call, even an
//! allocation, can run a finalizer that wants the same lock.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use pyo3::prelude::*;

use super::errors::{Failure, Outcome};
use super::lock::{Guard, Lock, Turn, Unavailable};
use super::numbers::RecentNumbers;
use super::owners::{Standing, TaskOwner, ThreadOwner, this_thread};
use super::{memory, watch};
use crate::error;
use crate::ir::{Context, Cursor, Error, ErrorKind, Result};
use crate::text::{SlotCache, render};
use crate::transform::inlining::CheckedBodies;

/// Owns types, constants and modules. Two contexts share nothing, and the last handle frees all of one.
#[pyclass(frozen, immutable_type, weakref, module = "irpy", name = "Context")]
#[derive(Default)]
pub struct PyContext {
    state: Lock<State>,
    /// The cursors of builders that are gone. A finalizer adds to it, so it has a lock of its own.
    pub spare_cursors: Mutex<Vec<usize>>,
    pub task_owner: TaskOwner,
    /// Whether each instruction remembers the Python line that built it.
    #[pyo3(get)]
    pub origins: bool,
}

#[derive(Default)]
pub struct State {
    pub ir: Context,
    pub slots: SlotCache,
    /// Each builder's state is here, so that a call takes one lock.
    pub cursors: Vec<Cursor>,
    pub numbers: RecentNumbers,
    pub bodies: CheckedBodies,
    /// The address of the `PyContext`, by which arguments are known to be its own.
    pub address: usize,
    /// The thread whose transaction is open.
    pub owner: Option<ThreadOwner>,
    size_when_short: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// It may intern types and constants, but changes nothing else.
    Read,
    /// Refused while the transaction of another thread or task is open, and when memory has run out.
    Edit,
    /// An edit that takes no memory, such as ending a transaction.
    Undo,
    /// A question that takes no memory.
    Glance,
}

type Work<'a> = &'a mut dyn FnMut(&mut State) -> Result<()>;

impl PyContext {
    /// For a context that was filled before Python saw it.
    pub fn holding(ir: Context) -> Self {
        Self {
            state: Lock::new(State { ir, ..State::default() }),
            spare_cursors: Mutex::default(),
            task_owner: TaskOwner::default(),
            origins: false,
        }
    }

    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Runs `work` under the lock. It must not touch Python.
    #[inline]
    pub fn with<T>(
        &self,
        py: Python<'_>,
        mode: Mode,
        work: impl FnOnce(&mut State) -> Result<T>,
    ) -> PyResult<T> {
        once(work, |work| self.run(py, mode, work))
    }

    /// As `with`, for long work: other threads run meanwhile.
    pub fn with_gil_released<T: Send>(
        &self,
        py: Python<'_>,
        mode: Mode,
        work: impl FnOnce(&mut State) -> Result<T> + Send,
    ) -> PyResult<T> {
        let standing = self.standing(py)?;
        let attempt = |state: &mut State| {
            watch::with_signals(|| once(work, |work| state.attempt(self.address(), mode, standing, work)))
        };
        self.conclude(py, standing, self.state.with_gil_released(py, attempt))
    }

    /// The gate of `with`, for a caller that does its work in place, and itself turns a panic into an error.
    #[inline(always)]
    pub fn enter<'a>(&'a self, py: Python<'a>, mode: Mode) -> Outcome<Entered<'a>> {
        match self.enter_at_once(py) {
            Some(entered) => Ok(entered),
            None => self.enter_with_every_check(py, mode).map(|guard| self.entered(guard)),
        }
    }

    /// As `enter` for an edit, if there is nothing to wait for or to ask.
    #[inline(always)]
    pub fn enter_at_once<'a>(&'a self, py: Python<'a>) -> Option<Entered<'a>> {
        let guard = self.state.if_uncontended(py)?;
        let is_free = !self.task_owner.is_set() && !memory::is_short();
        (is_free && (guard.value.owner.is_none() || guard.value.may_edit())).then(
            #[inline(always)]
            || self.entered(guard),
        )
    }

    #[inline(always)]
    fn entered<'a>(&self, guard: Guard<'a, State>) -> Entered<'a> {
        let (state, turn) = guard.into_parts();
        state.address = self.address();
        Entered { work: Unfinished { depth: state.transaction_depth(), state }, turn }
    }

    #[cold]
    fn enter_with_every_check<'a>(&'a self, py: Python<'a>, mode: Mode) -> Outcome<Guard<'a, State>> {
        let mut standing = self.standing(py)?;
        if let Standing::Abandoned(_) = standing {
            // Letting go of its task touches Python, so that takes a turn of its own.
            self.with(py, mode, |_| Ok(()))?;
            standing = self.standing(py)?;
        }
        let guard = self.state.lock(py).map_err(|reason| unavailable(reason).raise(py))?;
        let Err(failure) = guard.value.admit(mode, standing) else { return Ok(guard) };
        drop(guard);
        Err(failure.raise(py).into())
    }

    fn run(&self, py: Python<'_>, mode: Mode, work: Work) -> PyResult<()> {
        let standing = self.standing(py)?;
        let outcome =
            self.state.lock(py).map(|guard| guard.value.attempt(self.address(), mode, standing, work));
        self.conclude(py, standing, outcome)
    }

    #[inline(always)]
    fn standing(&self, py: Python<'_>) -> PyResult<Standing> {
        if self.task_owner.is_set() { self.task_owner.standing(py) } else { Ok(Standing::Free) }
    }

    #[inline(always)]
    fn conclude<T>(
        &self,
        py: Python<'_>,
        standing: Standing,
        outcome: Result<Result<T, Box<Failure>>, Unavailable>,
    ) -> PyResult<T> {
        let outcome = outcome.map_err(|reason| unavailable(reason).raise(py))?;
        if let Standing::Abandoned(serial) = standing {
            self.task_owner.release(py, serial);
        }
        outcome.map_err(|failure| failure.raise(py))
    }
}

/// A context's state, locked. Nothing may touch Python until it is dropped.
pub struct Entered<'a> {
    work: Unfinished<'a>,
    turn: Turn<'a>,
}

/// Reverts the transactions that a panic leaves open.
struct Unfinished<'a> {
    state: &'a mut State,
    depth: usize,
}

impl Entered<'_> {
    #[inline(always)]
    pub fn state(&mut self) -> &mut State {
        self.work.state
    }

    /// Unlocks after work that has run to its end.
    #[inline(always)]
    pub fn leave(self) {
        let Entered { work, turn } = self;
        std::mem::forget(work);
        turn.end();
    }

    /// Unlocks, and gives the exception for an error of the work.
    #[cold]
    pub fn fail(self, py: Python<'_>, error: Error) -> Box<PyErr> {
        let failure = self.work.state.render(error);
        drop(self);
        failure.raise(py).into()
    }
}

impl Drop for Unfinished<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.state.revert_to(self.depth);
    }
}

#[cold]
fn unavailable(reason: Unavailable) -> Failure {
    let message = match reason {
        Unavailable::HeldAtFork => "another thread was using this context when the process forked",
        Unavailable::HeldByThisThread => {
            "a signal handler can't use a context while it interrupts a call on it"
        }
    };
    Failure::Message(ErrorKind::Value, message.into())
}

/// Passes `work` on as a `dyn` closure, so that the locking is compiled once and not for every method.
#[inline(always)]
fn once<T, E>(
    work: impl FnOnce(&mut State) -> Result<T>,
    run: impl FnOnce(Work) -> Result<(), E>,
) -> Result<T, E> {
    let (mut work, mut result) = (Some(work), None);
    run(&mut |state| {
        result = work.take().map(|work| work(state)).transpose()?;
        Ok(())
    })?;
    Ok(result.expect("work that succeeded has run"))
}

/// A context of this size has only small blocks, and can go on when the reserve for large ones is short.
const SMALL_CONTEXT: usize = 256 << 10;

impl State {
    fn may_edit(&self) -> bool {
        self.owner.as_ref().is_none_or(|owner| owner.id == this_thread() && !owner.has_ended())
    }

    pub fn end_innermost_transaction(&mut self, accept: bool) {
        if accept {
            self.accept()
        } else {
            self.revert()
        }
        if self.transaction_depth() == 0 {
            self.owner = None;
        }
    }

    /// While memory is short, a large context may only be read. Reading interns constants, so that too has an end.
    #[cold]
    fn may_go_on_short(&mut self, mode: Mode) -> bool {
        if memory::replenish() {
            self.size_when_short = None;
            return true;
        }
        let size = self.stats().bytes;
        match mode {
            Mode::Glance | Mode::Undo => true,
            _ if memory::is_spent() => false,
            Mode::Edit => size <= SMALL_CONTEXT,
            Mode::Read => size <= *self.size_when_short.get_or_insert(size) + SMALL_CONTEXT,
        }
    }

    /// Reverts what an owner that has ended left open, and refuses an edit by anyone else.
    fn respect_owner(&mut self, mode: Mode, standing: Standing) -> Result<()> {
        while self.owner.as_ref().is_some_and(ThreadOwner::has_ended)
            || matches!(standing, Standing::Abandoned(serial) if self.is_transaction_open(serial))
        {
            self.end_innermost_transaction(false);
        }
        let other = match standing {
            _ if matches!(mode, Mode::Read | Mode::Glance) => return Ok(()),
            _ if !self.may_edit() => "thread",
            Standing::Barred(serial) if self.is_transaction_open(serial) => "task",
            Standing::Free | Standing::Barred(_) | Standing::Abandoned(_) => return Ok(()),
        };
        Err(error!(Value, "another ", other, " has a transaction open on this context"))
    }

    #[inline(never)]
    fn admit(&mut self, mode: Mode, standing: Standing) -> Result<(), Box<Failure>> {
        if self.owner.is_some() {
            self.respect_owner(mode, standing).map_err(|error| self.render(error))?;
        }
        if memory::is_short() && !self.may_go_on_short(mode) {
            return Err(Box::new(Failure::OutOfMemory));
        }
        Ok(())
    }

    #[inline]
    fn attempt(
        &mut self,
        address: usize,
        mode: Mode,
        standing: Standing,
        work: Work,
    ) -> Result<(), Box<Failure>> {
        self.address = address;
        if self.owner.is_some() || memory::is_short() {
            self.admit(mode, standing)?;
        }
        let depth = self.transaction_depth();
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self).map_err(|error| self.render(error))));
        outcome.unwrap_or_else(|payload| {
            self.revert_to(depth);
            Err(Box::new(Failure::from_panic(payload)))
        })
    }

    #[cold]
    fn revert_to(&mut self, depth: usize) {
        while self.transaction_depth() > depth {
            self.revert();
        }
    }

    #[cold]
    fn render(&self, error: Error) -> Box<Failure> {
        Box::new(Failure::Message(error.kind(), render(self, &error)))
    }
}

impl Deref for State {
    type Target = Context;

    #[inline(always)]
    fn deref(&self) -> &Context {
        &self.ir
    }
}

impl DerefMut for State {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.ir
    }
}
