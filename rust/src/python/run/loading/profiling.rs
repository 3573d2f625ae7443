//! Tells Linux's `perf` where each program's functions lie.

use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;

use crate::engine::Native;
use crate::python::prelude::*;
use crate::python::run::at_once;

pub fn tell_perf(py: Python<'_>, program: &Native) -> PyResult<()> {
    static IS_ON: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if !IS_ON.import(py, "irpy._perf", "is_on")?.call0()?.is_truthy()? {
        return Ok(());
    }
    let functions = at_once(py, program.functions_for_profiler())?;
    let entries: Vec<_> =
        functions.iter().map(|(name, code)| (code.start, code.len(), PyBytes::new(py, name))).collect();
    py.import("irpy._perf")?.call_method1("add_to_map", (entries,)).map(drop)
}
