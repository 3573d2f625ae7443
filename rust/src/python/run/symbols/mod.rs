//! `symbols=` and `libraries=`, as an engine takes them.

mod callback;
pub(super) mod prototypes;

use std::ffi::OsString;
use std::sync::Arc;

use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::{FxHashMap, FxHashSet};

use self::callback::PyCallback;
use self::prototypes::check_given;
use super::buffer::{self, Views};
use super::function::PyCompiledFunction;
use super::lifetimes::{Call, Keeper, Membership};
use super::variable::PyCompiledVariable;
use crate::compile::interface::{Need, NeedKind, Needs, Shape, Signature};
use crate::engine::{Engine, Symbol, Symbols};
use crate::python::prelude::*;
use crate::python::support::errors::{raise, wrong_object};
use crate::runtime::{ArrayScope, Stop};

/// The Python objects that a program's symbols rest on.
pub struct Given {
    /// Pairs of a name and its object. Python frees long chains of tuples without recursing.
    pairs: Py<PyTuple>,
    pub libraries: Vec<OsString>,
    pub callbacks: Vec<Arc<PyCallback>>,
    views: Views,
    pub keeper: Membership,
    /// Those of the programs that it links to.
    linked_keepers: Vec<Py<Keeper>>,
}

impl Given {
    /// Every object is checked, and only those are kept that `needs` names.
    pub fn new(
        objects: &Bound<'_, PyDict>,
        libraries: Vec<OsString>,
        needs: &Needs,
        is_interpreted: bool,
    ) -> PyResult<(Given, Symbols)> {
        let py = objects.py();
        let named: FxHashSet<&[u8]> =
            needs.declared.iter().map(|need| &need.name).chain(&needs.defined).map(|it| &**it).collect();
        let declared: FxHashMap<&[u8], &Need> =
            needs.declared.iter().map(|need| (&*need.name, need)).collect();
        let mut given = Given {
            pairs: PyTuple::empty(py).unbind(),
            libraries,
            callbacks: Vec::new(),
            views: Views::new(),
            keeper: Membership(Py::new(py, Keeper::default())?),
            linked_keepers: Vec::new(),
        };
        let (mut symbols, mut pairs) = (Symbols::default(), Vec::new());
        for (key, object) in objects.copy()? {
            let name: Str = key.extract()?;
            let place = format!("symbols[{:?}]", String::from_utf8_lossy(&name));
            let need = declared.get(&*name).copied();
            let object = function_behind(&object, need)?.unwrap_or(object);
            if !object.is_callable()
                && !buffer::is_buffer(&object)
                && !object.is_instance_of::<PyCompiledVariable>()
            {
                let expected = "expected a callable, a ctypes function, a buffer or a program's variable";
                return Err(wrong_object(&format!("{place}: {expected}"), &object));
            }
            if named.contains(&*name) {
                let symbol = given.convert(&object, &place, is_interpreted)?;
                if matches!(symbol, Symbol::Callback(_)) && need.is_none_or(passes_pointers) {
                    given.keeper.0.get().list_calls();
                }
                symbols.given.insert((*name).into(), symbol);
                if let Some(need) = need.filter(|_| buffer::is_buffer(&object)) {
                    check_given(&object, need)?;
                }
                pairs.push((key, object));
            }
        }
        given.pairs = PyTuple::new(py, pairs)?.unbind();
        let mut load =
            |_: &mut Context| given.libraries.iter().try_for_each(|path| symbols.libraries.load(path));
        if !given.libraries.is_empty() {
            super::apart(py, &mut Context::new(), &mut load)?;
        }
        Ok((given, symbols))
    }

    fn convert(&mut self, object: &Bound<'_, PyAny>, place: &str, is_interpreted: bool) -> PyResult<Symbol> {
        let py = object.py();
        if let Ok(variable) = object.cast::<PyCompiledVariable>() {
            if !is_interpreted {
                self.linked_keepers.push(variable.get().program.get().keeper().clone_ref(py));
            }
            return Ok(Symbol::Variable(variable.get().shared.clone()));
        }
        // A ctypes function is callable too, but its buffer holds the address to call.
        if buffer::is_buffer(object) {
            let pointer = buffer::pointer(object, None, &mut self.views);
            return Ok(Symbol::Address(pointer.map_err(|refusal| refusal.at(py, format_args!("{place}")))?));
        }
        let function = object.cast::<PyCompiledFunction>().ok().map(Bound::get);
        if let Some((function, entry)) = function.and_then(|it| Some((it, it.entry()?))) {
            if !is_interpreted {
                self.linked_keepers.push(function.program.get().keeper().clone_ref(py));
                return Ok(Symbol::Function(entry));
            }
            if function.signature.parameters.iter().any(|parameter| parameter.shape.has_pointer()) {
                let message = "machine code can't follow the interpreter's pointers; give a Python callable";
                return Err(raise(py, "UnsupportedError", (format!("{place}: {message}"),)));
            }
        }
        let signature = function.map(|function| function.signature.clone());
        let keeper = self.keeper.0.clone_ref(py);
        let callback = Arc::new(PyCallback::new(object.clone().unbind(), signature, is_interpreted, keeper));
        self.callbacks.push(callback.clone());
        Ok(Symbol::Callback(callback))
    }

    /// Tells the keeper of the program, and runs its constructors.
    pub fn start(
        &mut self,
        py: Python<'_>,
        engine: Arc<dyn Engine>,
        constructors: impl FnOnce() -> std::result::Result<(), Stop>,
    ) -> PyResult<()> {
        let keeper = &self.keeper.0;
        self.linked_keepers.drain(..).for_each(|linked| Keeper::link(py, keeper, &linked));
        keeper.get().set_engine(&engine);
        let views = &mut Views::new();
        let _call = Call::begin(py, keeper.get(), &*engine, views)?;
        let _arrays = ArrayScope::open();
        constructors().map_err(|stop| super::stop_to_error(py, stop))
    }

    /// A new one each time, so that pickling a cycle through it never meets one that is half filled.
    pub fn objects<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        PyDict::from_sequence(self.pairs.bind(py))
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.pairs)?;
        visit.call(&self.keeper.0)?;
        self.callbacks.iter().try_for_each(|callback| visit.call(&callback.keeper))?;
        self.callbacks.iter().try_for_each(|callback| visit.call(&callback.callable))
    }
}

/// The compiled function whose `pointer` this is, unless only the pointer will do for `need`.
fn function_behind<'py>(
    object: &Bound<'py, PyAny>,
    need: Option<&Need>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    if !object.is_callable() || !buffer::is_buffer(object) {
        return Ok(None);
    }
    let is_lowered = |signature: &Signature| signature.c_form.as_ref().map(|form| form.is_lowered);
    let will_do = |function: &Bound<'py, PyCompiledFunction>| match need.map(|need| &need.kind) {
        Some(NeedKind::Variable { .. }) => false,
        // The pointer of a function with `byval` follows C's convention, and the function itself may not.
        Some(NeedKind::Function(Some(declared))) => {
            (is_lowered(declared), is_lowered(&function.get().signature)) != (Some(true), Some(false))
        }
        Some(NeedKind::Function(None)) | None => true,
    };
    Ok(object.getattr_opt("_function")?.filter(|it| it.cast().is_ok_and(will_do)))
}

fn passes_pointers(need: &Need) -> bool {
    !matches!(&need.kind, NeedKind::Function(Some(it)) if !it.is_variadic && !it.shapes().any(Shape::has_pointer))
}
