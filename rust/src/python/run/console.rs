//! An interpreted program's output goes to Python's streams, and Ctrl-C stops it.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::engine::Console;
use crate::interp::Output;
use crate::runtime::Stop;

pub struct PythonConsole;

fn attached(work: impl FnOnce(Python<'_>) -> PyResult<()>) -> Result<(), Stop> {
    Python::try_attach(work).unwrap_or(Ok(())).map_err(|error| Stop::Host(Box::new(error)))
}

impl Console for PythonConsole {
    fn write(&self, output: Vec<Output>) -> Result<(), Stop> {
        attached(|py| {
            let write = py.import("irpy._running")?.getattr("write_output")?;
            output.iter().try_for_each(|it| {
                let arguments = (it.descriptor, PyBytes::new(py, &it.bytes)).into_pyobject(py)?;
                super::host::call(&write, &arguments).map(drop)
            })
        })
    }

    fn poll(&self) -> Result<(), Stop> {
        super::host::handle_signals()
    }
}
