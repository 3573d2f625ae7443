//! `Transaction`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::types::PyWeakrefReference;

use crate::python::prelude::*;
use crate::python::support::owners::{ThreadOwner, current_task};

/// An open run of changes, to be accepted or reverted. They nest, and end innermost first.
///
/// As a context manager it accepts on leaving and reverts on an exception, unless it was ended inside.
/// While it is open, only the thread or asyncio task that opened it may change the context. If that ends
/// first, it is reverted.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Transaction")]
pub struct PyTransaction {
    /// The context whose changes it records.
    #[pyo3(get)]
    context: Py<PyContext>,
    serial: u64,
    /// Whether it was ended through this object, and not for it.
    was_ended: AtomicBool,
}

impl PyTransaction {
    pub fn open(context: &Bound<'_, PyContext>) -> PyResult<Self> {
        let (py, thread) = (context.py(), ThreadOwner::current(context.py())?);
        let task = current_task(py)?.as_ref().map(PyWeakrefReference::new).transpose()?;
        let serial = context.with(Mode::Edit, |state, ()| {
            state.owner = Some(thread);
            Ok(state.begin())
        })?;
        if let Some(task) = task {
            release_ended_claim(py, context.get())?;
            context.get().task_owner.claim(task, serial);
        }
        Ok(Self { context: context.clone().unbind(), serial, was_ended: AtomicBool::new(false) })
    }

    fn close(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> Result<()>) -> PyResult<()> {
        let context = self.context.get();
        let outcome = context.with(py, Mode::Undo, work);
        release_ended_claim(py, context)?;
        outcome
    }

    fn end(&self, py: Python<'_>, accept: bool) -> PyResult<()> {
        self.close(py, |state| {
            ensure!(
                state.is_transaction_open(self.serial),
                Value,
                "the transaction has already ended, or was reverted when its thread or task did"
            );
            ensure!(
                state.current_transaction() == Some(self.serial),
                Value,
                "transactions end innermost first"
            );
            state.end_innermost_transaction(accept);
            self.was_ended.store(true, Relaxed);
            Ok(())
        })
    }
}

fn release_ended_claim(py: Python<'_>, context: &PyContext) -> PyResult<()> {
    if let Some(serial) = context.task_owner.serial()
        && !context.with(py, Mode::Glance, |state| Ok(state.is_transaction_open(serial)))?
    {
        context.task_owner.release(py, serial);
    }
    Ok(())
}

#[pymethods]
impl PyTransaction {
    /// Whether it has been neither accepted nor reverted.
    #[getter]
    fn is_open(&self, py: Python<'_>) -> PyResult<bool> {
        self.context.get().with(py, Mode::Glance, |ctx| Ok(ctx.is_transaction_open(self.serial)))
    }

    /// Keeps the changes. An outer transaction can still undo them.
    fn accept(&self, py: Python<'_>) -> PyResult<()> {
        self.end(py, true)
    }

    /// Undoes the changes, in time proportional to them.
    fn revert(&self, py: Python<'_>) -> PyResult<()> {
        self.end(py, false)
    }

    fn __enter__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    #[pyo3(signature = (kind, _error, _traceback, /))]
    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (py, failed) = (kind.py(), !kind.is_none());
        if self.was_ended.load(Relaxed) || (failed && !self.is_open(py)?) {
            return Ok(());
        }
        self.close(py, |state| {
            let lost =
                "the transaction was reverted midway, as its thread, its task or an outer transaction ended";
            ensure!(state.is_transaction_open(self.serial), Value, lost);
            self.was_ended.store(true, Relaxed);
            let is_innermost = state.current_transaction() == Some(self.serial);
            while state.is_transaction_open(self.serial) {
                state.end_innermost_transaction(is_innermost && !failed);
            }
            ensure!(
                is_innermost || failed,
                Value,
                "transactions end innermost first, but one was left open; both are reverted"
            );
            Ok(())
        })
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<&'static str> {
        Ok(if self.is_open(py)? { "<Transaction (open)>" } else { "<Transaction (ended)>" })
    }
}
