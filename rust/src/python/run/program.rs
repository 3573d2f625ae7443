//! `Program`: the owner of a loaded module, on any engine.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pyo3::exceptions::PyKeyError;
use pyo3::types::{PyBytes, PyIterator, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;

use super::buffer::Views;
use super::convert::{Converter, to_object};
use super::function::PyCompiledFunction;
use super::lifetimes::{Call, Keeper, Source as PointerSource};
use super::loading::restore;
use super::symbols::Given;
use super::variable::PyCompiledVariable;
use super::{apart, stop_to_error};
use crate::compile::interface::{Interface, Shape, Variable};
use crate::compile::{Settings, Source, StoredProgram};
use crate::engine::{Engine, ForeignEntry, Interpreted, Native};
use crate::python::prelude::*;
use crate::python::support::errors::raise;
use crate::python::support::output::decode;
use crate::runtime::{ArrayScope, ForkAware};

pub enum Loaded {
    /// With the module that it was made of.
    Native(Arc<Native>, Arc<Source>),
    Interpreted(Arc<Interpreted>),
}

impl Loaded {
    pub fn native(&self) -> Option<&Arc<Native>> {
        if let Loaded::Native(native, _) = self { Some(native) } else { None }
    }

    pub fn engine(&self) -> &dyn Engine {
        match self {
            Loaded::Native(native, _) => &**native,
            Loaded::Interpreted(interpreted) => &**interpreted,
        }
    }

    pub fn shared_engine(&self) -> Arc<dyn Engine> {
        match self {
            Loaded::Native(native, _) => native.clone(),
            Loaded::Interpreted(interpreted) => interpreted.clone(),
        }
    }

    fn interface(&self) -> &Interface {
        match self {
            Loaded::Native(native, _) => &native.artifact().interface,
            Loaded::Interpreted(interpreted) => interpreted.interface(),
        }
    }
}

/// A compiled module. `program["f"]` is a function of it; iterating gives their names.
#[pyclass(frozen, immutable_type, weakref, mapping, module = "irpy", name = "Program")]
pub struct PyProgram {
    /// Runs the module's destructors as it goes, so it is dropped first.
    finalizer: Option<Py<PyAny>>,
    pub loaded: Loaded,
    settings: Settings,
    pub release_gil: bool,
    /// What `pointer` has made, by function.
    pub foreign_entries: ForkAware<FxHashMap<Text, ForeignEntry>>,
    /// The text of each function's machine code, once one is asked for.
    assembly: OnceLock<Vec<String>>,
    given: Given,
    /// What Python last stored in each variable, where the keeper can't follow it. It is locked only under the GIL.
    stored: Mutex<FxHashMap<Text, Vec<Py<PyAny>>>>,
}

/// Calling it ends a program. Python's `__del__` does so, as that runs while callbacks are still whole.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Finish")]
struct Finish(Arc<dyn Engine>, Py<Keeper>);

#[pymethods]
impl Finish {
    fn __call__(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.part_from_other_threads());
        let views = &mut Views::new();
        let (_call, _arrays) = (Call::begin(py, self.1.get(), &*self.0, views)?, ArrayScope::open());
        self.0.finish().map_err(|stop| stop_to_error(py, stop))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.1)
    }
}

impl PyProgram {
    pub fn new(py: Python<'_>, loaded: Loaded, settings: Settings, given: Given) -> PyResult<Py<Self>> {
        let finish = |engine| Finish(engine, given.keeper.0.clone_ref(py));
        let finalizer =
            |engine| Ok(py.import("irpy._running")?.call_method1("Finalizer", (finish(engine),))?.unbind());
        let finalizer: Option<PyResult<_>> =
            Some(loaded.shared_engine()).filter(|it| it.needs_finishing()).map(finalizer);
        let program = Self {
            finalizer: finalizer.transpose()?,
            release_gil: settings.release_gil || loaded.native().is_none(),
            loaded,
            settings,
            foreign_entries: ForkAware::default(),
            assembly: OnceLock::new(),
            given,
            stored: Mutex::default(),
        };
        let program = Bound::new(py, program)?;
        program.get().keeper().get().set_program(&program)?;
        Ok(program.unbind())
    }

    pub fn keeper(&self) -> &Py<Keeper> {
        &self.given.keeper.0
    }

    #[inline]
    pub fn begin_call<'a, 'py>(&'a self, py: Python<'py>, views: &'a mut Views) -> PyResult<Call<'a, 'py>> {
        Call::begin(py, self.keeper().get(), self.loaded.engine(), views)
    }

    /// Python may have stored a buffer in one variable, and the program copied the pointer.
    pub fn add_stored(&self, source: &mut PointerSource<'_, '_>) {
        let stored = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        stored.values().flatten().for_each(|object| source.add_if_loan(object));
    }

    pub fn converter(&self) -> Converter {
        let gives_records = self.loaded.native().is_some_and(|it| it.artifact().objects.is_some());
        Converter { takes_poison: self.loaded.native().is_none(), gives_records, ..Converter::default() }
    }

    /// The code is generated again for this, as the artifact holds no text.
    pub fn assembly(&self, py: Python<'_>, function: &[u8]) -> PyResult<String> {
        let Loaded::Native(native, source) = &self.loaded else {
            return Err(raise(py, "UnsupportedError", ("the interpreter makes no machine code",)));
        };
        let artifact = native.artifact();
        let texts = match self.assembly.get() {
            Some(texts) => texts,
            None => {
                let plan = self.settings.plan(artifact.generator, artifact.supplies.clone());
                let texts = restore(py, source)?.assembly(py, &plan)?;
                self.assembly.get_or_init(|| texts)
            }
        };
        Ok(texts[artifact.interface.functions.get_index_of(function).expect("one of its functions")].clone())
    }

    fn saved<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let (loaded, settings) = (&self.loaded, &self.settings);
        let content = apart(py, &mut Context::new(), |_| match loaded {
            Loaded::Native(native, source) => {
                Ok(StoredProgram::write(source, settings, Some(native.artifact())))
            }
            Loaded::Interpreted(interpreted) => {
                Ok(StoredProgram::write(&interpreted.source()?, settings, None))
            }
        })?;
        Ok(PyBytes::new(py, &content))
    }

    fn find_variable(&self, name: &[u8]) -> PyResult<&Variable> {
        self.loaded.interface().variables.get(name).ok_or_else(|| absent("variable", name))
    }

    fn variable_shape(&self, py: Python<'_>, name: &[u8]) -> PyResult<&Shape> {
        self.find_variable(name)?.value_shape().ok_or_else(|| out_of_reach(py, name))
    }
}

fn out_of_reach(py: Python<'_>, variable: &[u8]) -> PyErr {
    let name = String::from_utf8_lossy(variable);
    raise(
        py,
        "UnsupportedError",
        (format!("@{name} is thread-local, too large, or of a type that Python lacks"),),
    )
}

fn absent(kind: &str, name: &[u8]) -> PyErr {
    let name = String::from_utf8_lossy(name);
    PyKeyError::new_err(format!(
        "the program exports no {kind} @{name}; internal, private and declared ones are hidden"
    ))
}

fn names<'py, 'n>(py: Python<'py>, names: impl Iterator<Item = &'n Text>) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, names.map(|name| decode(py, name)).collect::<PyResult<Vec<_>>>()?)
}

#[pymethods]
impl PyProgram {
    fn __getitem__(slf: &Bound<'_, Self>, name: Str) -> PyResult<PyCompiledFunction> {
        let signature =
            slf.get().loaded.interface().functions.get(&*name).ok_or_else(|| absent("function", &name))?;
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
        name.extract().is_ok_and(|name: Str| self.loaded.interface().functions.contains_key(&*name))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        names(py, self.loaded.interface().functions.keys())?.try_iter()
    }

    /// The backend that runs it.
    #[getter]
    fn backend(&self) -> &str {
        self.loaded.native().map_or(&self.settings.backend, |native| native.artifact().generator.name())
    }

    /// An exported variable, to give to another program in `symbols=`. The interpreter shares none of its own.
    fn variable(slf: &Bound<'_, Self>, name: Str) -> PyResult<PyCompiledVariable> {
        let (py, this) = (slf.py(), slf.get());
        this.find_variable(&name)?;
        let native = this.loaded.native().ok_or_else(|| {
            raise(
                py,
                "UnsupportedError",
                ("the interpreter can't share its variables; give both programs one buffer",),
            )
        })?;
        let shared = native.variable(&name).ok_or_else(|| out_of_reach(py, &name))?;
        Ok(PyCompiledVariable { shared, program: slf.clone().unbind(), name: decode(py, &name)?.unbind() })
    }

    /// Writes it, as it was when new, to a file for `load_program`. The file is replaced whole or not at all.
    ///
    /// The file holds neither the symbols nor the libraries.
    fn save(&self, path: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = path.py();
        py.import("irpy._files")?.call_method1("replace_file", (path, self.saved(py)?)).map(drop)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Reply<'py> {
        let arguments = (self.saved(py)?, self.given.objects(py)?, &self.given.libraries, "<pickle>");
        Ok((py.import("irpy._core")?.getattr("_load_program")?, arguments).into_pyobject(py)?.into_any())
    }

    /// The exported variables by name. They can be read, and written unless they are constant.
    #[getter]
    fn globals<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.py().import("irpy._running")?.call_method1("Globals", (slf,))
    }

    /// For a program that stands for the whole process, whose threads may outlive it.
    fn _keep_loaded(&self) {
        self.loaded.native().inspect(|native| native.keep_loaded());
        crate::runtime::allow_terminate_handler();
    }

    /// Where C finds an exported function or variable. Structs go by LLVM's rule.
    fn _address(slf: &Bound<'_, Self>, name: Str) -> PyResult<Option<usize>> {
        let Some(native) = slf.get().loaded.native() else { return Ok(None) };
        match native.artifact().interface.functions.get(&*name) {
            // The stub that `pointer` goes through can't pass on extra arguments.
            Some(Some(signature)) if !signature.is_variadic => {
                PyCompiledFunction::new(slf, (*name).into(), signature.clone())
                    .foreign_address(slf.py())
                    .map(Some)
            }
            _ => Ok(native.bare_address(&name)),
        }
    }

    fn _variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        names(py, self.loaded.interface().variables.keys())
    }

    fn _read<'py>(&self, py: Python<'py>, name: Str) -> Reply<'py> {
        let shape = self.variable_shape(py, &name)?;
        let views = &mut Views::new();
        let mut call = self.begin_call(py, views)?;
        let datum =
            py.detach(|| self.loaded.engine().read_global(&name)).map_err(|stop| stop_to_error(py, stop))?;
        let mut source = call.source(&[])?;
        let stored = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        stored.get(&*name).into_iter().flatten().for_each(|object| source.add(object.bind(py).clone()));
        drop(stored);
        to_object(&source, &datum, shape, false)
    }

    fn _write(&self, py: Python<'_>, name: Str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (shape, shown) = (self.variable_shape(py, &name)?, String::from_utf8_lossy(&name));
        if self.loaded.interface().variables[&*name].is_constant {
            return Err(raise(py, "IRValueError", (format!("@{shown} is constant"),)));
        }
        let mut converter = self.converter();
        let datum =
            converter.value(value, shape).map_err(|refusal| refusal.at(py, format_args!("@{shown}")))?;
        let mut call = self.begin_call(py, &mut converter.views)?;
        // With the GIL held, so that the variable and `stored` change together.
        self.loaded.engine().write_global(&name, datum).map_err(|stop| stop_to_error(py, stop))?;
        let unseen = call.take_stored()?;
        let earlier =
            self.stored.lock().unwrap_or_else(PoisonError::into_inner).insert((*name).into(), unseen);
        drop(earlier);
        Ok(())
    }

    fn __repr__(&self) -> String {
        let count = self.loaded.interface().functions.len();
        format!("<Program of {count} function{} on {}>", if count == 1 { "" } else { "s" }, self.backend())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.finalizer)?;
        if let Ok(stored) = self.stored.try_lock() {
            stored.values().flatten().try_for_each(|object| visit.call(object))?;
        }
        self.given.traverse(&visit)
    }
}
