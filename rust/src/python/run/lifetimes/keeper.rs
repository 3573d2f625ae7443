//! The buffers that a program may have stored, and the scans that find when it no longer has.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;

use super::lent::Lent;
use super::loans::{Loan, Loans};
use crate::engine::{Engine, ForeignCall, ForeignCalls};

/// Scans take at most one part in so many of the time.
const SHARE: u32 = 10;
/// How much time for scans can be saved up.
const MOST_SAVED: Duration = Duration::from_millis(50);

/// Each program has one. Linked programs can store in each other's memory, so one keeper leads for them all.
///
/// The counts and flags change only under the GIL.
#[derive(Default)]
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Keeper")]
pub struct Keeper {
    leader: OnceLock<Py<Keeper>>,
    /// The calls from Python that are under way, on any thread.
    running: AtomicUsize,
    has_kept: AtomicBool,
    /// Whether a callback takes or returns pointers, and so must find the running calls' buffers.
    pub(super) lists_calls: AtomicBool,
    /// No Python code may run while it is locked.
    state: Mutex<State>,
    /// Its own program, even if another keeper leads.
    program: OnceLock<Py<PyWeakrefReference>>,
    pub foreign_calls: Arc<ForeignCalls>,
}

#[derive(Default)]
pub(super) struct State {
    members: Vec<(Weak<dyn Engine>, Arc<ForeignCalls>)>,
    /// Whether some member can't tell where its pointers are.
    pub is_blind: bool,
    pub kept: Loans,
    /// What is never asked about, and goes only with the programs.
    pub for_good: Loans,
    /// Likewise, the owners of memory whose extent is unknown, by an address.
    pub owners: FxHashMap<usize, Py<PyAny>>,
    /// On each thread, outermost first.
    pub calls: Vec<ListedCall>,
    /// What callbacks have returned under `.pointer`. No one is told when such a call ends.
    pub foreign_answers: Vec<(ForeignCall, Loans)>,
    /// When the scans so far will have been paid for.
    paid_at: Option<Instant>,
}

pub(super) struct ListedCall {
    pub id: usize,
    pub thread: ThreadId,
    pub arguments: Loans,
    pub lent: Vec<Lent>,
    /// What callbacks have returned.
    pub answers: Loans,
}

impl Keeper {
    #[inline]
    pub(super) fn leader(&self) -> &Keeper {
        let mut keeper = self;
        while let Some(leader) = keeper.leader.get() {
            keeper = leader.get();
        }
        keeper
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.leader().state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn list_calls(&self) {
        self.leader().lists_calls.store(true, Relaxed);
    }

    pub fn set_engine(&self, engine: &Arc<dyn Engine>) {
        let mut state = self.state();
        state.is_blind |= !engine.follows_pointers();
        // A library's keeper outlives many callers. Waiting for the list to fill keeps this linear.
        if state.members.len() == state.members.capacity() {
            state.members.retain(|(engine, _)| engine.strong_count() > 0);
            let count = state.members.len();
            state.members.reserve(count);
        }
        state.members.push((Arc::downgrade(engine), self.foreign_calls.clone()));
    }

    pub fn set_program(&self, program: &Bound<'_, PyAny>) -> PyResult<()> {
        self.program.set(PyWeakrefReference::new(program)?.unbind()).ok();
        Ok(())
    }

    /// `None` while its constructors or destructors run.
    pub(super) fn program<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        self.program.get()?.bind(py).upgrade()
    }

    /// From now on one keeper leads for both.
    pub fn link(py: Python<'_>, first: &Py<Keeper>, second: &Py<Keeper>) {
        let leader = |mut keeper: &Py<Keeper>| {
            while let Some(leader) = keeper.get().leader.get() {
                keeper = leader;
            }
            keeper.clone_ref(py)
        };
        let mut pair = [leader(first), leader(second)];
        if pair[0].is(&pair[1]) {
            return;
        }
        pair.sort_by_key(|keeper| keeper.get().state().members.len());
        let (smaller, larger) = (pair[0].get(), pair[1].get());
        let taken = std::mem::take(&mut *smaller.state());
        smaller.leader.set(pair[1].clone_ref(py)).ok();
        larger.running.fetch_add(smaller.running.load(Relaxed), Relaxed);
        larger.has_kept.fetch_or(smaller.has_kept.load(Relaxed), Relaxed);
        larger.lists_calls.fetch_or(smaller.lists_calls.load(Relaxed), Relaxed);
        let mut state = larger.state();
        state.members.extend(taken.members);
        state.calls.extend(taken.calls);
        state.foreign_answers.extend(taken.foreign_answers);
        state.is_blind |= taken.is_blind;
        let mut spare: Vec<_> = taken.kept.into_loans().filter_map(|it| state.kept.insert(it)).collect();
        spare.extend(taken.for_good.into_loans().filter_map(|it| state.for_good.insert(it)));
        let replaced: Vec<_> = taken.owners.into_iter().map(|(at, it)| state.owners.insert(at, it)).collect();
        drop(state);
        drop((spare, replaced));
    }

    #[inline]
    pub(super) fn count_in(&self) {
        let running = &self.leader().running;
        running.store(running.load(Relaxed) + 1, Relaxed);
    }

    #[inline]
    pub(super) fn count_out(&self, py: Python<'_>) {
        let leader = self.leader();
        leader.running.store(leader.running.load(Relaxed) - 1, Relaxed);
        leader.release_unused(py);
    }

    pub(super) fn keep(&self, loan: Py<Loan>) {
        let spare = self.state().kept.insert(loan);
        self.note_kept();
        drop(spare);
    }

    pub(super) fn note_kept(&self) {
        self.leader().has_kept.store(true, Relaxed);
    }

    pub(super) fn keep_for_good(&self, loan: Py<Loan>) {
        let spare = self.state().for_good.insert(loan);
        drop(spare);
    }

    /// A running call may hold a pointer that is stored nowhere, so this waits until there is none.
    #[inline]
    fn release_unused(&self, _py: Python<'_>) {
        if self.has_kept.load(Relaxed) && self.running.load(Relaxed) == 0 {
            drop(self.take_unused());
        }
    }

    /// The GIL is held throughout, so that no call from Python starts.
    #[inline(never)]
    fn take_unused(&self) -> (Vec<Py<Loan>>, Vec<Arc<dyn Engine>>) {
        let (mut state, start) = (self.state(), Instant::now());
        let paid_at = state.paid_at.map_or(start, |it| it.max(start));
        if paid_at > start + MOST_SAVED * SHARE {
            return Default::default();
        }
        state.members.retain(|(engine, _)| engine.strong_count() > 0);
        let engines: Vec<_> = state.members.iter().filter_map(|(engine, _)| engine.upgrade()).collect();
        let mut unused = state.take_ended_answers();
        let spans = state.unused_spans(&engines).unwrap_or_default();
        unused.extend(spans.iter().filter_map(|span| state.kept.remove(span)));
        self.has_kept.store(!state.kept.is_empty() || !state.foreign_answers.is_empty(), Relaxed);
        state.paid_at = Some(paid_at + start.elapsed() * SHARE);
        (unused, engines)
    }
}

impl State {
    pub fn answers_of(&mut self, call: ForeignCall) -> &mut Loans {
        match self.foreign_answers.iter().position(|(known, _)| known.is(&call)) {
            Some(index) => &mut self.foreign_answers[index].1,
            None => &mut self.foreign_answers.push_mut((call, Loans::default())).1,
        }
    }

    /// Keeps those that may have been stored, and returns the others.
    pub fn take_ended_answers(&mut self) -> Vec<Py<Loan>> {
        let ended = self.foreign_answers.extract_if(.., |(call, _)| call.has_ended());
        let may_be_stored = |loan: &Loan| {
            let mut engines = self.members.iter().filter_map(|(engine, _)| engine.upgrade());
            loan.may_be_stored() || engines.any(|engine| engine.may_have_stored(&loan.view.span))
        };
        let loans = ended.flat_map(|(_, loans)| loans.into_loans());
        loans
            .filter_map(|loan| if may_be_stored(loan.get()) { self.kept.insert(loan) } else { Some(loan) })
            .collect()
    }

    /// `None` if foreign code was calling meanwhile.
    fn unused_spans(&self, engines: &[Arc<dyn Engine>]) -> Option<Vec<Range<usize>>> {
        let foreign_calls = || self.members.iter().map(|(_, calls)| calls.ended()).sum::<Option<u64>>();
        let before = foreign_calls()?;
        let mut spans: Vec<_> = self.kept.iter().map(|loan| loan.get().view.span.clone()).collect();
        let mut is_used = vec![false; spans.len()];
        for engine in engines {
            is_used.iter_mut().zip(engine.points_into(&spans)).for_each(|(is_used, found)| *is_used |= found);
        }
        let mut is_used = is_used.into_iter();
        spans.retain(|_| is_used.next() == Some(false));
        (foreign_calls()? == before).then_some(spans)
    }
}

#[pymethods]
impl Keeper {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(self.leader.get())?;
        let Ok(state) = self.state.try_lock() else { return Ok(()) };
        let answers = state.foreign_answers.iter().flat_map(|(_, loans)| loans.iter());
        state
            .kept
            .iter()
            .chain(state.for_good.iter())
            .chain(answers)
            .try_for_each(|loan| visit.call(loan))?;
        state.owners.values().try_for_each(|owner| visit.call(owner))
    }
}

/// A program's hold on its keeper. It goes after the engine, and with it what only that program pointed to.
pub struct Membership(pub Py<Keeper>);

impl Drop for Membership {
    fn drop(&mut self) {
        let leader = self.0.get().leader();
        if leader.has_kept.load(Relaxed) {
            Python::try_attach(|py| leader.release_unused(py));
        }
    }
}
