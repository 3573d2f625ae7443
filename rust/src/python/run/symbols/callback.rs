//! A Python callable in the place of a declared function.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::compile::interface::Signature;
use crate::engine::{Callback, Datum};
use crate::python::run::convert::{Converter, to_object};
use crate::python::run::lifetimes::{Keeper, Source};
use crate::runtime::{Stop, TrapKind, flush_c_streams};

pub struct PyCallback {
    pub callable: Py<PyAny>,
    /// Present if it is a compiled function.
    signature: Option<Arc<Signature>>,
    takes_poison: bool,
    /// Whether the program prints through C, so that the two outputs must be kept in order.
    pub shares_output: AtomicBool,
    /// Its program's, which takes the buffers that it returns.
    pub keeper: Py<Keeper>,
}

impl PyCallback {
    pub fn new(
        callable: Py<PyAny>,
        signature: Option<Arc<Signature>>,
        takes_poison: bool,
        keeper: Py<Keeper>,
    ) -> Self {
        Self { callable, signature, takes_poison, shares_output: AtomicBool::new(false), keeper }
    }

    fn run(&self, py: Python<'_>, signature: &Signature, arguments: &[Datum]) -> PyResult<Datum> {
        let source = Source::new(py, self.keeper.get());
        let objects = arguments
            .iter()
            .zip(&signature.parameters)
            .map(|(it, at)| to_object(&source, it, &at.shape, at.unsigned));
        let objects = PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?)?;
        let shares_output = self.shares_output.load(Relaxed);
        if shares_output {
            flush_c_streams();
        }
        let result = crate::python::run::host::call(self.callable.bind(py), &objects)?;
        if shares_output {
            crate::python::run::flush_python_output(py);
        }
        let mut converter = Converter {
            takes_poison: self.takes_poison,
            gives_records: !self.takes_poison,
            ..Converter::default()
        };
        let place = format_args!("the result of the callback @{}", signature.name);
        let datum = converter.value(&result, &signature.result).map_err(|refusal| refusal.at(py, place))?;
        self.keeper.get().take_answers(py, converter.views)?;
        Ok(datum)
    }
}

impl Callback for PyCallback {
    fn call(&self, signature: &Signature, arguments: Vec<Datum>) -> Result<Datum, Stop> {
        let run =
            |py: Python<'_>| self.run(py, signature, &arguments).map_err(|error| Stop::Host(Box::new(error)));
        Python::try_attach(run)
            .unwrap_or_else(|| Err(Stop::trap(TrapKind::Other, "a callback ran after Python had ended")))
    }

    fn signature(&self) -> Option<&Signature> {
        self.signature.as_deref()
    }
}
