//! From a module or a saved file to a `Program`. `irpy._compiling` has checked the options.

pub(super) mod generating;
pub(super) mod objects;
mod profiling;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::types::{PyBytes, PyDict};

use self::generating::{Private, generator_named, llvm};
use super::console::PythonConsole;
use super::program::{Loaded, PyProgram};
use super::symbols::Given;
use super::{apart, at_once};
use crate::compile::interface::Needs;
use crate::compile::{Artifact, Generator, Settings, Source, StoredProgram};
use crate::engine::{Interpreted, Native, Symbols};
use crate::python::prelude::*;
use crate::python::support::errors::raise;
use crate::target::assume_layout;

const INTERPRETER: &str = "interpreter";

/// What is asked for beside the module.
struct Request<'py> {
    settings: Settings,
    symbols: Bound<'py, PyDict>,
    libraries: Vec<OsString>,
}

#[pyfunction]
pub fn _compile<'py>(
    module: &Bound<'py, PyIrModule>,
    settings: (String, u8, bool, bool, Option<u64>, bool),
    symbols: Bound<'py, PyDict>,
    libraries: Vec<OsString>,
    cache: Option<Bound<'py, PyAny>>,
    print_after: Vec<String>,
) -> PyResult<Py<PyProgram>> {
    let (py, (backend, opt_level, checked, release_gil, fuel, debug)) = (module.py(), settings);
    let request = Request {
        settings: Settings { backend, opt_level, checked, release_gil, fuel, debug },
        symbols,
        libraries,
    };
    let mut copy = Private::verified_copy(module)?;
    if request.settings.backend == INTERPRETER {
        return request.interpret(copy);
    }
    let (source, needs) =
        copy.apart(py, |ctx, module| Ok((Source::of(ctx, module)?, needs_of(ctx, module))))?;
    let generator = generator_named(&request.settings.backend);
    let (given, symbols) = Given::new(&request.symbols, request.libraries, &needs, false)?;
    let plan = request.settings.plan(generator, at_once(py, symbols.supplies(&needs, generator))?);
    let artifact = match cache {
        None => copy.artifact(py, &plan, needs, &print_after)?,
        Some(cache) => {
            let mut key = source.cache_key(&plan);
            if generator == Generator::Llvm {
                key.extend(llvm(py)?.call_method0("version")?.cast::<PyBytes>()?.as_bytes());
            }
            let entry = cache.call_method1("entry", (PyBytes::new(py, &key),))?;
            let stored = entry.call_method0("read")?;
            let stored = stored.cast::<PyBytes>().ok().filter(|_| print_after.is_empty());
            match stored.and_then(|bytes| Artifact::from_bytes(bytes.as_bytes())) {
                Some(artifact) => artifact,
                None => {
                    let artifact = copy.artifact(py, &plan, needs, &print_after)?;
                    entry.call_method1("write", (PyBytes::new(py, &artifact.to_bytes()),))?;
                    artifact
                }
            }
        }
    };
    start(py, artifact, source, request.settings, given, symbols)
}

/// `name` is for messages. Pickles call this, so its name and parameters are part of their format.
#[pyfunction]
pub fn _load_program<'py>(
    content: &[u8],
    symbols: Bound<'py, PyDict>,
    libraries: Vec<OsString>,
    name: Str,
) -> PyResult<Py<PyProgram>> {
    let (py, name) = (symbols.py(), String::from_utf8_lossy(&name).into_owned());
    let StoredProgram { source, settings, artifact } =
        apart(py, &mut Context::new(), |_| StoredProgram::read(content).map_err(|error| error.within(name)))?;
    let request = Request { settings, symbols, libraries };
    if request.settings.backend == INTERPRETER {
        return request.interpret(restore(py, &source)?);
    }
    if let Some(artifact) = artifact {
        let (given, symbols) =
            Given::new(&request.symbols, request.libraries.clone(), &artifact.needs, false)?;
        if at_once(py, symbols.supplies(&artifact.needs, artifact.generator))? == artifact.supplies {
            return start(py, artifact, source, request.settings, given, symbols);
        }
    }
    request.compile_again(source)
}

pub fn restore(py: Python<'_>, source: &Source) -> PyResult<Private> {
    let (ctx, module) = apart(py, &mut Context::new(), |_| source.restore())?;
    Ok(Private { ctx, module })
}

fn needs_of(ctx: &mut Context, module: Module) -> Needs {
    assume_layout(ctx, module, DataLayout::host);
    Needs::new(ctx, module)
}

impl Request<'_> {
    fn interpret(self, mut copy: Private) -> PyResult<Py<PyProgram>> {
        let (py, fuel) = (self.symbols.py(), self.settings.fuel);
        if !self.libraries.is_empty() {
            let message = "the interpreter cannot call into shared libraries; give callables as symbols";
            return Err(raise(py, "UnsupportedError", (message,)));
        }
        let needs = match self.symbols.is_empty() {
            true => Needs::default(),
            false => copy.apart(py, |ctx, module| Ok(needs_of(ctx, module)))?,
        };
        let (mut given, symbols) = Given::new(&self.symbols, self.libraries, &needs, true)?;
        let engine = Arc::new(copy.apart(py, |ctx, module| {
            symbols.check(&needs)?;
            Interpreted::new(ctx, module, symbols, fuel, Box::new(PythonConsole))
        })?);
        given.start(py, engine.clone(), || py.detach(|| engine.start()))?;
        PyProgram::new(py, Loaded::Interpreted(engine), self.settings, given)
    }

    /// For a saved program whose code does not fit. Where LLVM is wanted but missing, Cranelift stands in.
    fn compile_again(self, source: Source) -> PyResult<Py<PyProgram>> {
        let (py, wanted) = (self.symbols.py(), generator_named(&self.settings.backend));
        let mut copy = restore(py, &source)?;
        let needs = copy.apart(py, |ctx, module| Ok(needs_of(ctx, module)))?;
        let (given, symbols) = Given::new(&self.symbols, self.libraries, &needs, false)?;
        let lacks_llvm = wanted == Generator::Llvm && !llvm(py)?.call_method0("is_usable")?.is_truthy()?;
        let generator = if lacks_llvm { Generator::Cranelift } else { wanted };
        let plan = self.settings.plan(generator, at_once(py, symbols.supplies(&needs, generator))?);
        let artifact = match copy.artifact(py, &plan, needs, &[]) {
            Err(refusal) if lacks_llvm => {
                return Err(PyErr::from_value(llvm(py)?.call_method1("explain_refusal", (refusal,))?));
            }
            outcome => outcome?,
        };
        start(py, artifact, source, self.settings, given, symbols)
    }
}

fn start(
    py: Python<'_>,
    artifact: Artifact,
    source: Source,
    settings: Settings,
    mut given: Given,
    symbols: Symbols,
) -> PyResult<Py<PyProgram>> {
    super::host::prepare(py)?;
    let source = Arc::new(source);
    let native = at_once(py, Native::load(artifact, source.clone(), symbols))?;
    profiling::tell_perf(py, &native)?;
    if native.prints() {
        given.callbacks.iter().for_each(|callback| callback.shares_output.store(true, Relaxed));
        super::flush_python_output(py);
    }
    let constructors = || if native.runs_at_start() { py.detach(|| native.start()) } else { native.start() };
    given.start(py, native.clone(), constructors)?;
    PyProgram::new(py, Loaded::Native(native, source), settings, given)
}
