//! A context behind its lock.
//!
//! Convert arguments, lock, work in Rust alone, unlock, and only then build results: any Python call, even an
//! allocation, can run a finalizer that wants the same lock.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread::ThreadId;

use pyo3::prelude::*;

use super::errors::Failure;
use super::lock::Lock;
use super::numbers::RecentInts;
use crate::error;
use crate::ir::{Context, Cursor, Error, OpenEnd, Result};
use crate::text::{SlotCache, render};

/// Owns types, constants and modules. Two contexts share nothing, and the last handle frees all of one.
#[pyclass(frozen, immutable_type, weakref, module = "irpy", name = "Context")]
#[derive(Default)]
pub struct PyContext {
    state: Lock<State>,
    /// The cursors of builders that are gone. A finalizer adds to it, so it has a lock of its own.
    pub spare_cursors: Mutex<Vec<usize>>,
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
    /// A cursor and where it appends, while nothing but its quick calls has had the lock.
    pub appending: Option<(usize, OpenEnd)>,
    pub recent_ints: RecentInts,
    /// The address of the `PyContext`, by which arguments are known to be its own.
    pub address: usize,
    /// The thread whose transaction is open.
    pub owner: Option<ThreadId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// It may intern types and constants, but changes nothing else.
    Read,
    /// Refused while another thread's transaction is open.
    Edit,
}

type Work<'a> = &'a mut dyn FnMut(&mut State) -> Result<()>;

impl PyContext {
    /// For a context that was filled before Python saw it.
    pub fn holding(ir: Context) -> Self {
        Self {
            state: Lock::new(State {
                ir,
                slots: SlotCache::default(),
                cursors: Vec::new(),
                appending: None,
                recent_ints: RecentInts::default(),
                address: 0,
                owner: None,
            }),
            spare_cursors: Mutex::default(),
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
        let attempt = |state: &mut State| once(work, |work| state.attempt(self.address(), mode, work));
        self.state.with_gil_released(py, attempt).map_err(|failure| failure.raise(py))
    }

    /// Runs `work`, which must not touch Python, unless another thread has the lock or waits for it.
    #[inline(always)]
    pub fn if_uncontended<T>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.state.if_uncontended(py, work)
    }

    fn run(&self, py: Python<'_>, mode: Mode, work: Work) -> PyResult<()> {
        self.state
            .with(py, |state| state.attempt(self.address(), mode, work))
            .map_err(|failure| failure.raise(py))
    }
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

pub fn this_thread() -> ThreadId {
    thread_local!(static ID: ThreadId = std::thread::current().id());
    ID.with(|id| *id)
}

impl State {
    #[inline(always)]
    pub fn may_edit(&self) -> bool {
        self.owner.is_none_or(|owner| owner == this_thread())
    }

    #[inline]
    fn attempt(&mut self, address: usize, mode: Mode, work: Work) -> Result<(), Box<Failure>> {
        (self.address, self.appending) = (address, None);
        if mode == Mode::Edit && !self.may_edit() {
            return Err(self.render(error!(Value, "another thread has a transaction open on this context")));
        }
        let depth = self.transaction_depth();
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self).map_err(|error| self.render(error))));
        outcome.unwrap_or_else(|payload| {
            while self.transaction_depth() > depth {
                self.revert();
            }
            Err(Box::new(Failure::from_panic(payload)))
        })
    }

    #[cold]
    fn render(&self, error: Error) -> Box<Failure> {
        Box::new(Failure(error.kind(), render(self, &error)))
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
