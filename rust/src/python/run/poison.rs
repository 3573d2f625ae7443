//! `irpy.POISON`.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Stands for poison in the interpreter's arguments and results. `irpy.POISON` is the only one.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Poison")]
pub struct PyPoison;

#[pymethods]
impl PyPoison {
    fn __repr__(&self) -> &'static str {
        "POISON"
    }

    fn __bool__(&self, py: Python<'_>) -> PyResult<bool> {
        Err(crate::python::support::errors::raise(
            py,
            "IRTypeError",
            ("POISON is neither true nor false; test with `is`",),
        ))
    }

    fn __reduce__(&self) -> &'static str {
        "POISON"
    }
}

pub fn poison(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    static ONLY: PyOnceLock<Py<PyPoison>> = PyOnceLock::new();
    Ok(ONLY.get_or_try_init(py, || Py::new(py, PyPoison))?.bind(py).clone().into_any())
}

#[inline]
pub fn is_poison(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyPoison>()
}
