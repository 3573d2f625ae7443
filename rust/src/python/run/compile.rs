//! From a module to a `Program` or an object file. `irpy._running` has checked the options.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::types::{PyBytes, PyDict};

use super::buffer::{self, Views};
use super::callback::PyCallback;
use super::console::PythonConsole;
use super::program::{Loaded, PyProgram};
use super::{apart, stop_to_error};
use crate::compile::{self, Image, Interpreted, Options, Prepared, Symbol, Symbols};
use crate::python::prelude::*;
use crate::python::support::errors::wrong_object;
use crate::verify::verify_module;

/// A copy of the module in a context of its own, taken while it was valid.
fn verified_copy(module: &Bound<'_, PyIrModule>) -> PyResult<(Context, Module)> {
    loop {
        let copy = |state: &mut State, id| {
            verify_module(state, id).is_empty().then(|| state.extract_module(id)).transpose()
        };
        match module.with_gil_released(Mode::Read, copy)? {
            Some(copy) => return Ok(copy),
            // This raises, unless another thread has mended the module meanwhile.
            None => module.call_method0("verify")?,
        };
    }
}

#[pyfunction]
pub fn _object_code<'py>(
    module: &Bound<'py, PyIrModule>,
    triple: Option<&str>,
    opt_level: u8,
) -> PyResult<Bound<'py, PyBytes>> {
    let (mut ctx, copy) = verified_copy(module)?;
    let bytes = apart(module.py(), &mut ctx, |ctx| compile::emit_object(ctx, copy, triple, opt_level))?;
    Ok(PyBytes::new(module.py(), &bytes))
}

#[pyfunction]
pub fn _compile(
    module: &Bound<'_, PyIrModule>,
    backend: String,
    opt_level: u8,
    checked: bool,
    release_gil: bool,
    fuel: Option<u64>,
    symbols: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    libraries: Vec<OsString>,
) -> PyResult<PyProgram> {
    let py = module.py();
    let (mut given, callbacks, views) = convert_symbols(symbols, backend == "interpreter")?;
    let (mut ctx, module) = verified_copy(module)?;
    if backend == "interpreter" {
        let load = |ctx: &mut Context| Interpreted::new(ctx, module, given, fuel, Box::new(PythonConsole));
        let engine = Arc::new(apart(py, &mut ctx, load)?);
        py.detach(|| engine.start()).map_err(|stop| stop_to_error(py, stop))?;
        let interface = engine.interface().clone();
        let loaded = Loaded { interface, engine: engine.clone(), native: None, interpreted: Some(engine) };
        return PyProgram::new(py, loaded, backend, true, callbacks, views);
    }
    let options = Options { for_llvm: backend == "llvm", checked, opt_level };
    let prepared = apart(py, &mut ctx, |ctx| {
        libraries.iter().try_for_each(|path| given.load_library(path))?;
        Prepared::new(ctx, module, given, options)
    })?;
    let native = Arc::new(match options.for_llvm {
        true => {
            let image = LlvmImage::load(py, &mut ctx, &prepared, opt_level)?;
            prepared.adopt(Box::new(image))
        }
        false => apart(py, &mut ctx, |ctx| prepared.compile(ctx, opt_level))?,
    });
    if native.prints() {
        callbacks.iter().for_each(|callback| callback.shares_output.store(true, Relaxed));
        super::flush_python_output(py);
    }
    py.detach(|| native.start()).map_err(|stop| stop_to_error(py, stop))?;
    let loaded = Loaded {
        interface: native.interface().clone(),
        engine: native.clone(),
        native: Some(native),
        interpreted: None,
    };
    PyProgram::new(py, loaded, backend, release_gil, callbacks, views)
}

fn convert_symbols(
    symbols: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    takes_poison: bool,
) -> PyResult<(Symbols, Vec<Arc<PyCallback>>, Views)> {
    let (mut converted, mut callbacks, mut views) = (Symbols::default(), Vec::new(), Views::new());
    for (name, object) in symbols {
        let name: Str = name.extract()?;
        let place = format!("symbols[{:?}]", String::from_utf8_lossy(&name));
        // A ctypes function is callable too, but its buffer holds the address to call.
        let symbol = if buffer::is_buffer(&object) {
            let pointer = buffer::pointer(&object, None, &mut views);
            Symbol::Address(pointer.map_err(|refusal| refusal.at(object.py(), format_args!("{place}")))?)
        } else if object.is_callable() {
            let callback = Arc::new(PyCallback::new(object.unbind(), takes_poison));
            callbacks.push(callback.clone());
            Symbol::Callback(callback)
        } else {
            return Err(wrong_object(
                &format!("{place}: expected a callable, a ctypes function or a buffer"),
                &object,
            ));
        };
        converted.define(&name, symbol);
    }
    Ok((converted, callbacks, views))
}

/// Code that llvmlite made and holds.
struct LlvmImage {
    library: Py<PyAny>,
    table: usize,
}

impl LlvmImage {
    fn load(py: Python<'_>, ctx: &mut Context, prepared: &Prepared, opt_level: u8) -> PyResult<LlvmImage> {
        let text = apart(py, ctx, |ctx| Ok(String::from_utf8_lossy(&prepared.text(ctx)).into_owned()))?;
        let imports = PyDict::new(py);
        for (name, address) in prepared.imports() {
            imports.set_item(String::from_utf8_lossy(name.strip_prefix(b"\x01").unwrap_or(name)), address)?;
        }
        let table = String::from_utf8_lossy(prepared.table_name());
        let library = py.import("irpy._llvm")?.call_method1("Library", (text, opt_level, imports, table))?;
        Ok(LlvmImage { table: library.getattr("address")?.extract()?, library: library.unbind() })
    }
}

impl Image for LlvmImage {
    fn table(&self) -> usize {
        self.table
    }

    fn initializer(&self) -> Option<usize> {
        None
    }

    fn assembly(&self, function: &[u8]) -> Result<String> {
        let ask = |py: Python<'_>| {
            self.library.call_method1(py, "assembly", (String::from_utf8_lossy(function),))?.extract(py)
        };
        Python::attach(|py| ask(py).map_err(|error: PyErr| error!(Unsupported, error.value(py).to_string())))
    }
}
