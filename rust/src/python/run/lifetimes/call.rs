//! One call into a program, and what becomes of the buffers that it was given.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pyo3::prelude::*;

use super::Keeper;
use super::keeper::ListedCall;
use super::lent::Lent;
use super::loans::{Loan, Loans};
use super::owners::owners_of;
use crate::engine::{Engine, ForeignCall};
use crate::python::run::buffer::{View, Views};

/// How much of an argument is searched for a pointer that was handed out through it.
const MOST_SEARCHED: usize = 4096;

/// While it lasts, the keeper releases nothing. It ends when it is dropped.
pub struct Call<'a, 'py> {
    pub(super) py: Python<'py>,
    pub(super) keeper: &'a Keeper,
    engine: &'a dyn Engine,
    pub(super) views: &'a mut Views,
    /// Its number among the keeper's listed calls, or 0.
    id: usize,
}

impl<'a, 'py> Call<'a, 'py> {
    #[inline]
    pub fn begin(
        py: Python<'py>,
        keeper: &'a Keeper,
        engine: &'a dyn Engine,
        views: &'a mut Views,
    ) -> PyResult<Self> {
        keeper.count_in();
        let mut call = Call { py, keeper, engine, views, id: 0 };
        for view in call.views.iter().filter(|view| view.is_returned) {
            keeper.keep_owners(py, view)?;
        }
        if keeper.leader().lists_calls.load(Relaxed) {
            call.list()?;
        }
        Ok(call)
    }

    /// Puts its buffers where a callback finds them.
    #[inline(never)]
    fn list(&mut self) -> PyResult<()> {
        static LAST_ID: AtomicUsize = AtomicUsize::new(0);
        let (mut arguments, lent) = (Loans::default(), Lent::among(self.views));
        for view in std::mem::take(self.views) {
            match view.is_pointer {
                true => self.views.push(view),
                false => drop(arguments.insert(Loan::new(self.py, view)?)),
            }
        }
        self.id = LAST_ID.fetch_add(1, Relaxed) + 1;
        let (id, thread) = (self.id, std::thread::current().id());
        self.keeper.state().calls.push(ListedCall { id, thread, arguments, lent, answers: Loans::default() });
        Ok(())
    }

    pub(super) fn lent(&self) -> Vec<Lent> {
        if self.id == 0 {
            return Lent::among(self.views);
        }
        self.keeper.state().calls.iter().rfind(|call| call.id == self.id).expect("it was listed").lent.clone()
    }

    #[inline(never)]
    fn unlist(&mut self) {
        let mut state = self.keeper.state();
        let index = state.calls.iter().rposition(|call| call.id == self.id).expect("it was listed");
        let ListedCall { arguments, mut answers, .. } = state.calls.remove(index);
        drop(state);
        if answers.iter().any(|loan| self.may_have_stored_loan(loan.get())) {
            // Python can't tell us when it has done with a pointer that it got through an argument.
            for word in arguments.iter().flat_map(|loan| loan.get().view.written_words(MOST_SEARCHED)) {
                let span = answers.find(word).map(|loan| loan.get().view.span.clone());
                span.and_then(|span| answers.remove(&span))
                    .into_iter()
                    .for_each(|it| self.keeper.keep_for_good(it));
            }
        }
        let loans = arguments.into_loans().chain(answers.into_loans());
        loans.filter(|loan| self.may_have_stored_loan(loan.get())).for_each(|loan| self.keeper.keep(loan));
    }

    #[inline]
    fn may_have_stored(&self, view: &View) -> bool {
        match &view.record {
            Some(record) => record.may_be_stored(),
            None => !view.is_pointer && self.engine.may_have_stored(&view.span),
        }
    }

    fn may_have_stored_loan(&self, loan: &Loan) -> bool {
        loan.may_be_stored() || self.may_have_stored(&loan.view)
    }

    #[cold]
    fn keep_stored(&mut self) {
        for view in std::mem::take(self.views) {
            if self.may_have_stored(&view) {
                self.lend(view).ok();
            }
        }
    }

    /// Makes a loan of an argument, which the keeper shares if the program may have stored it.
    pub(super) fn lend(&self, view: View) -> PyResult<Py<Loan>> {
        let exporter = view.exporter().map(|exporter| exporter.clone_ref(self.py));
        // With no memory for a loan, a leak is better than a dangling pointer.
        let loan = Loan::new(self.py, view).inspect_err(|_| std::mem::forget(exporter))?;
        if self.may_have_stored_loan(loan.get()) {
            self.keeper.keep(loan.clone_ref(self.py));
        }
        Ok(loan)
    }

    /// For Python's own store to a variable. Returns what the variable itself must hold on to, since no scan
    /// would find it.
    pub fn take_stored(&mut self) -> PyResult<Vec<Py<PyAny>>> {
        let (mut unseen, is_blind) = (Vec::new(), self.keeper.state().is_blind);
        let mut loans = Vec::new();
        if let Some(call) = self.keeper.state().calls.iter().rfind(|call| call.id == self.id) {
            loans.extend(call.arguments.iter().map(|loan| loan.clone_ref(self.py)));
        }
        for view in std::mem::take(self.views) {
            match view.is_pointer {
                true => unseen.extend(view.exporter().map(|it| it.clone_ref(self.py))),
                false => loans.push(Loan::new(self.py, view)?),
            }
        }
        for loan in loans {
            if is_blind {
                unseen.push(loan.clone_ref(self.py).into_any());
            }
            if self.engine.follows_pointers() {
                self.keeper.keep(loan);
            }
        }
        Ok(unseen)
    }
}

impl Drop for Call<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        if self.id != 0 {
            self.unlist();
        }
        if self.views.iter().any(|view| self.may_have_stored(view)) {
            self.keep_stored();
        }
        self.views.iter_mut().for_each(|view| view.release(self.py));
        self.keeper.count_out(self.py);
    }
}

impl Keeper {
    /// Takes over the buffers that a callback returned.
    pub fn take_answers(&self, py: Python<'_>, views: Views) -> PyResult<()> {
        for view in views {
            if view.is_pointer {
                self.take_pointer(py, &view)?;
                continue;
            }
            self.take_answer(Loan::new(py, view)?);
        }
        Ok(())
    }

    fn take_answer(&self, loan: Py<Loan>) {
        let (thread, mut guard) = (std::thread::current().id(), self.state());
        let (state, mut unused) = (&mut *guard, Vec::new());
        let spare = if state.is_blind {
            state.for_good.insert(loan)
        } else if let Some(outermost) = state.calls.iter_mut().find(|call| call.thread == thread) {
            outermost.answers.insert(loan)
        } else if let Some(call) = ForeignCall::on_this_thread() {
            unused = state.take_ended_answers();
            self.note_kept();
            state.answers_of(call).insert(loan)
        } else {
            // Nothing tells when the program has done with it.
            state.for_good.insert(loan)
        };
        drop(guard);
        drop((spare, unused));
    }

    /// The program may store a pointer that it once returned, and Python may then let go of that.
    #[cold]
    fn keep_owners(&self, py: Python<'_>, view: &View) -> PyResult<()> {
        let Some(pointer) = view.exporter() else { return Ok(()) };
        let loans = owners_of(pointer.bind(py))?.into_iter().filter_map(|it| it.cast_into::<Loan>().ok());
        loans.for_each(|loan| self.keep(loan.unbind()));
        Ok(())
    }

    /// No engine follows another ctypes pointer, so what that owns stays for good.
    fn take_pointer(&self, py: Python<'_>, view: &View) -> PyResult<()> {
        let (Some(pointer), program) = (view.exporter(), self.program(py)) else { return Ok(()) };
        for owner in owners_of(pointer.bind(py))? {
            if let Ok(loan) = owner.cast::<Loan>() {
                match view.is_returned {
                    true => self.take_answer(loan.clone().unbind()),
                    false => self.keep_for_good(loan.clone().unbind()),
                }
            } else if !program.as_ref().is_some_and(|program| program.is(&owner)) {
                let key = if owner.is(pointer) { view.span.start } else { owner.as_ptr().addr() };
                self.state().owners.entry(key).or_insert_with(|| owner.clone().unbind());
            }
        }
        Ok(())
    }
}
