//! `CompiledVariable`: what `Program.variable` gives.

use pyo3::{PyTraverseError, PyVisit};

use super::program::PyProgram;
use crate::engine::SharedVariable;
use crate::python::prelude::*;

/// A variable of a `Program`, which it keeps alive. Give it in `symbols=`, and both programs see one variable.
#[pyclass(frozen, immutable_type, weakref, module = "irpy", name = "CompiledVariable")]
pub struct PyCompiledVariable {
    /// Dropped before the program, which must be the last to hold the code.
    pub shared: SharedVariable,
    /// The program that it belongs to.
    #[pyo3(get)]
    pub program: Py<PyProgram>,
    /// Its name in the module.
    #[pyo3(get)]
    pub name: Py<PyAny>,
}

#[pymethods]
impl PyCompiledVariable {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&Py<PyAny>,))> {
        Ok((self.program.bind(py).getattr("variable")?, (&self.name,)))
    }

    fn __repr__(&self) -> String {
        format!("<CompiledVariable @{}: {}>", self.name.to_string().escape_debug(), self.shared.shape.text)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.program)
    }
}
