//! `Program`: the owner of a loaded module, on any engine.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyKeyError;
use pyo3::types::{PyIterator, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;

use super::buffer::Views;
use super::callback::PyCallback;
use super::convert::{Converter, to_object};
use super::function::PyCompiledFunction;
use super::stop_to_error;
use crate::compile::call::{Engine, Shape};
use crate::compile::{ForeignEntry, Interface, Interpreted, Native};
use crate::python::prelude::*;
use crate::python::support::errors::raise;

pub struct Loaded {
    pub interface: Arc<Interface>,
    pub engine: Arc<dyn Engine>,
    /// The same engine, if it is machine code.
    pub native: Option<Arc<Native>>,
    /// The same engine, if it is the interpreter.
    pub interpreted: Option<Arc<Interpreted>>,
}

/// A compiled module. `program["f"]` is a function of it; iterating gives their names.
#[pyclass(frozen, immutable_type, weakref, mapping, module = "irpy", name = "Program")]
pub struct PyProgram {
    /// Runs the module's destructors as it goes, so it is dropped first.
    finalizer: Option<Py<PyAny>>,
    pub loaded: Loaded,
    /// The backend that runs it.
    #[pyo3(get)]
    backend: String,
    pub release_gil: bool,
    /// What `pointer` has made, by function.
    pub foreign_entries: Mutex<FxHashMap<Text, ForeignEntry>>,
    callbacks: Vec<Arc<PyCallback>>,
    _symbol_buffers: Views,
    /// The buffers that Python last stored in each variable.
    stored_buffers: Mutex<FxHashMap<Text, Views>>,
}

/// Calling it ends a program. Python's `__del__` does so, as that runs while callbacks are still whole.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Finish")]
struct Finish(Arc<dyn Engine>);

#[pymethods]
impl Finish {
    fn __call__(&self, py: Python<'_>) -> PyResult<()> {
        self.0.finish().map_err(|stop| stop_to_error(py, stop))
    }
}

impl PyProgram {
    pub fn new(
        py: Python<'_>,
        loaded: Loaded,
        backend: String,
        release_gil: bool,
        callbacks: Vec<Arc<PyCallback>>,
        symbol_buffers: Views,
    ) -> PyResult<Self> {
        let finalizer =
            |engine| Ok(py.import("irpy._running")?.call_method1("Finalizer", (Finish(engine),))?.unbind());
        let finalizer: Option<PyResult<_>> =
            Some(loaded.engine.clone()).filter(|it| it.needs_finishing()).map(finalizer);
        Ok(Self {
            finalizer: finalizer.transpose()?,
            loaded,
            backend,
            release_gil,
            foreign_entries: Mutex::default(),
            callbacks,
            _symbol_buffers: symbol_buffers,
            stored_buffers: Mutex::default(),
        })
    }

    pub fn converter(&self) -> Converter {
        Converter { takes_poison: self.loaded.native.is_none(), ..Converter::default() }
    }

    fn variable_shape(&self, py: Python<'_>, name: &[u8]) -> PyResult<&Shape> {
        let variable = self.loaded.interface.variables.get(name).ok_or_else(|| absent("variable", name))?;
        variable.shape.as_deref().ok_or_else(|| {
            let name = String::from_utf8_lossy(name);
            raise(
                py,
                "UnsupportedError",
                (format!("@{name} is thread-local, too large, or of a type that Python lacks"),),
            )
        })
    }
}

fn absent(kind: &str, name: &[u8]) -> PyErr {
    let name = String::from_utf8_lossy(name);
    PyKeyError::new_err(format!(
        "the program exports no {kind} @{name}; internal, private and declared ones are hidden"
    ))
}

fn names<'py, 'n>(py: Python<'py>, names: impl Iterator<Item = &'n Text>) -> PyResult<Bound<'py, PyTuple>> {
    let decode = |name: &Text| {
        pyo3::types::PyBytes::new(py, name).call_method1("decode", ("utf-8", "surrogateescape"))
    };
    PyTuple::new(py, names.map(decode).collect::<PyResult<Vec<_>>>()?)
}

#[pymethods]
impl PyProgram {
    fn __getitem__(slf: &Bound<'_, Self>, name: Str) -> PyResult<PyCompiledFunction> {
        let signature =
            slf.get().loaded.interface.functions.get(&*name).ok_or_else(|| absent("function", &name))?;
        let signature = signature.clone().ok_or_else(|| {
            let name = String::from_utf8_lossy(&name);
            let message = format!(
                "@{name} has an argument or result that is too large, or of a type that Python lacks"
            );
            raise(slf.py(), "UnsupportedError", (message,))
        })?;
        Ok(PyCompiledFunction::new(slf, (*name).into(), signature))
    }

    fn __contains__(&self, name: &Bound<'_, PyAny>) -> bool {
        name.extract().is_ok_and(|name: Str| self.loaded.interface.functions.contains_key(&*name))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        names(py, self.loaded.interface.functions.keys())?.try_iter()
    }

    /// The exported variables by name. They can be read, and written unless they are constant.
    #[getter]
    fn globals<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.py().import("irpy._running")?.call_method1("Globals", (slf,))
    }

    fn _variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, self.loaded.interface.variables.keys())
    }

    fn _read<'py>(&self, py: Python<'py>, name: Str) -> Reply<'py> {
        self.variable_shape(py, &name)?;
        let datum =
            py.detach(|| self.loaded.engine.read_global(&name)).map_err(|stop| stop_to_error(py, stop))?;
        to_object(py, &datum, false)
    }

    fn _write(&self, py: Python<'_>, name: Str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (shape, shown) = (self.variable_shape(py, &name)?, String::from_utf8_lossy(&name));
        if self.loaded.interface.variables[&*name].is_constant {
            return Err(raise(py, "IRValueError", (format!("@{shown} is constant"),)));
        }
        let mut converter = self.converter();
        let datum =
            converter.value(value, shape).map_err(|refusal| refusal.at(py, format_args!("@{shown}")))?;
        // The earlier views come out of the lock, since releasing one may run Python code.
        let store = || {
            let mut stored = self.stored_buffers.lock().unwrap_or_else(PoisonError::into_inner);
            self.loaded.engine.write_global(&name, datum)?;
            Ok(stored.insert((*name).into(), converter.views))
        };
        py.detach(store).map(drop).map_err(|stop| stop_to_error(py, stop))
    }

    fn __repr__(&self) -> String {
        let count = self.loaded.interface.functions.len();
        format!("<Program of {count} function{} on {}>", if count == 1 { "" } else { "s" }, self.backend)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.finalizer)?;
        self.callbacks.iter().try_for_each(|callback| visit.call(&callback.callable))
    }
}
