//! `Transaction`.

use crate::python::prelude::*;
use crate::python::support::state::this_thread;

/// An open run of changes, to be accepted or reverted. They nest, and end innermost first.
///
/// As a context manager it accepts on leaving and reverts on an exception, unless it was ended inside.
/// While it is open, only the thread that opened it may change the context.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Transaction")]
pub struct PyTransaction {
    /// The context whose changes it records.
    #[pyo3(get)]
    context: Py<PyContext>,
    serial: u64,
}

impl PyTransaction {
    pub fn open(context: &Bound<'_, PyContext>) -> PyResult<Self> {
        let serial = context.with(Mode::Edit, |state, ()| {
            state.owner = Some(this_thread());
            Ok(state.begin())
        })?;
        Ok(Self { context: context.clone().unbind(), serial })
    }

    fn end(&self, py: Python<'_>, accept: bool) -> PyResult<()> {
        self.context.get().with(py, Mode::Edit, |state| {
            ensure!(state.is_transaction_open(self.serial), Value, "the transaction has already ended");
            ensure!(
                state.current_transaction() == Some(self.serial),
                Value,
                "transactions end innermost first"
            );
            end_innermost(state, accept);
            Ok(())
        })
    }
}

fn end_innermost(state: &mut State, accept: bool) {
    if accept {
        state.accept()
    } else {
        state.revert()
    }
    if state.transaction_depth() == 0 {
        state.owner = None;
    }
}

#[pymethods]
impl PyTransaction {
    /// Whether it has been neither accepted nor reverted.
    #[getter]
    fn is_open(&self, py: Python<'_>) -> PyResult<bool> {
        self.context.get().with(py, Mode::Read, |ctx| Ok(ctx.is_transaction_open(self.serial)))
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
        if !self.is_open(py)? {
            return Ok(());
        }
        self.context.get().with(py, Mode::Edit, |state| {
            let is_innermost = state.current_transaction() == Some(self.serial);
            while state.is_transaction_open(self.serial) {
                end_innermost(state, is_innermost && !failed);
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
