//! What a handle holds, and how a method gets from its handle to the object.

use std::hash::BuildHasher;

use pyo3::exceptions::PyKeyError;
use rustc_hash::FxBuildHasher;

use super::errors::class_name;
use super::output::{Capture, Output};
use crate::python::prelude::*;
use crate::text::render_parts;

pub type Reply<'py> = PyResult<Bound<'py, PyAny>>;

/// How many characters of its text a `repr` shows.
const REPR_LENGTH: usize = 80;

/// The whole content of a type, value or module handle.
pub struct Ref {
    pub context: Py<PyContext>,
    pub held: Held<Entity>,
}

impl PartialEq for Ref {
    fn eq(&self, other: &Self) -> bool {
        self.held == other.held && self.context.is(&other.context)
    }
}

impl Ref {
    pub fn hash(&self) -> u64 {
        FxBuildHasher.hash_one((self.context.get().address(), self.held))
    }

    pub fn is_erased(&self, py: Python<'_>) -> PyResult<bool> {
        self.context.get().with(py, Mode::Read, |ctx| Ok(self.held.live(ctx).is_none()))
    }

    /// One short line, whatever has become of the object.
    pub fn repr(&self, handle: &Bound<'_, PyAny>) -> String {
        let text = self.context.get().with(handle.py(), Mode::Read, |state| {
            let part = match self.held.get(state)? {
                Entity::Type(ty) => Part::Type(ty),
                Entity::Module(module) => Part::from(&*state[module].props.name),
                Entity::Value(value) => match value.kind() {
                    ValueKind::Inst(inst) => Part::Inst(inst),
                    ValueKind::Block(_) | ValueKind::Global(_) => Part::Name(value),
                    _ => Part::Value(value),
                },
            };
            Ok(render_parts(&state.ir, &[part], &mut state.slots))
        });
        let text = text.unwrap_or_else(|_| "(erased)".into());
        let cut = text.char_indices().nth(REPR_LENGTH).map_or(text.len(), |(at, _)| at);
        format!("<{} {}{}>", class_name(handle), &text[..cut], if cut < text.len() { "..." } else { "" })
    }
}

/// An id that some handles stand for.
pub trait Kind: Copy {
    /// With its article, for messages.
    const NOUN: &'static str;

    fn of(entity: Entity) -> Option<Self>;
}

macro_rules! kinds {
    ($($kind:ident $noun:literal $variant:ident $narrow:expr;)+) => {$(
        impl Kind for $kind {
            const NOUN: &'static str = $noun;

            #[inline(always)]
            fn of(entity: Entity) -> Option<Self> {
                if let Entity::$variant(id) = entity { $narrow(id) } else { None }
            }
        }
    )+};
}

kinds! {
    Type "a type" Type Some;
    Module "a module" Module Some;
    Value "a value" Value Some;
    Inst "an instruction" Value Value::as_inst;
    Block "a block" Value Value::as_block;
    Argument "an argument" Value Value::as_argument;
    Global "a global" Value Value::as_global;
    Constant "a constant" Value Value::as_constant;
    Md "metadata" Value Value::as_metadata;
}

/// The receiver of a method. Each call locks its context and fails if its object is erased.
pub trait Handle<'py> {
    type Id;

    fn context(&self) -> &Bound<'py, PyContext>;

    fn id(&self) -> impl FnOnce(&mut State) -> Result<Self::Id> + Send;

    #[inline]
    fn with<T>(&self, mode: Mode, work: impl FnOnce(&mut State, Self::Id) -> Result<T>) -> PyResult<T> {
        let (context, id) = (self.context(), self.id());
        context.get().with(context.py(), mode, |state| {
            let id = id(state)?;
            work(state, id)
        })
    }

    /// As `with`, for long work: other threads run meanwhile.
    fn with_gil_released<T: Send>(
        &self,
        mode: Mode,
        work: impl FnOnce(&mut State, Self::Id) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (context, id) = (self.context(), self.id());
        context.get().with_gil_released(context.py(), mode, |state| {
            let id = id(state)?;
            work(state, id)
        })
    }

    /// As `with`, and gives the result to Python.
    #[inline]
    fn reply<T: Capture>(
        &self,
        mode: Mode,
        work: impl FnOnce(&mut State, Self::Id) -> Result<T>,
    ) -> Reply<'py> {
        let output: Output = self.with(mode, |state, id| Ok(work(state, id)?.capture(state)))?;
        output.build(self.context())
    }

    /// A question that always has an answer.
    #[inline]
    fn ask<T: Capture>(&self, question: impl FnOnce(&mut State, Self::Id) -> T) -> Reply<'py> {
        self.reply(Mode::Read, |state, id| Ok(question(state, id)))
    }

    #[inline]
    fn read<T: Capture>(&self, work: impl FnOnce(&mut State, Self::Id) -> Result<T>) -> Reply<'py> {
        self.reply(Mode::Read, work)
    }

    /// An edit with a result.
    #[inline]
    fn make<T: Capture>(&self, work: impl FnOnce(&mut State, Self::Id) -> Result<T>) -> Reply<'py> {
        self.reply(Mode::Edit, work)
    }

    /// As `make`, for one of `methods!`.
    #[inline(always)]
    fn make_in_place<T: Capture>(&self, work: impl FnOnce(&mut State, Self::Id) -> Result<T>) -> Answer<'py> {
        let context = self.context();
        let mut entered = context.get().enter(context.py(), Mode::Edit)?;
        let state = entered.state();
        let output = match self.id()(state).and_then(|id| work(state, id)) {
            Ok(result) => result.capture(state),
            Err(error) => return Err(entered.fail(context.py(), error)),
        };
        drop(entered);
        Ok(output.build(context)?)
    }

    #[inline]
    fn edit(&self, work: impl FnOnce(&mut State, Self::Id) -> Result<()>) -> PyResult<()> {
        self.with(Mode::Edit, work)
    }
}

impl<'py> Handle<'py> for Bound<'py, PyContext> {
    type Id = ();

    fn context(&self) -> &Bound<'py, PyContext> {
        self
    }

    fn id(&self) -> impl FnOnce(&mut State) -> Result<()> + Send {
        |_| Ok(())
    }
}

impl<'py, C: Class> Handle<'py> for Bound<'py, C> {
    type Id = C::Id;

    #[inline]
    fn context(&self) -> &Bound<'py, PyContext> {
        C::content(self).context.bind(self.py())
    }

    #[inline]
    fn id(&self) -> impl FnOnce(&mut State) -> Result<C::Id> + Send {
        let held = C::content(self).held;
        move |state| Ok(C::Id::of(held.get(state)?).expect("a handle's class fits its object"))
    }
}

/// Turns the `None` of a look-up into a `KeyError`.
pub fn or_key_error<'py>(found: Reply<'py>, key: &Bound<'py, PyAny>) -> Reply<'py> {
    let found = found?;
    if found.is_none() { Err(PyKeyError::new_err(key.clone().unbind())) } else { Ok(found) }
}

/// Read-only properties of a class: `name(ctx, id) => answer;`, each with its docstring.
macro_rules! facts {
    ($class:ident: $($(#[doc = $doc:tt])+ $name:ident($ctx:pat_param, $id:pat_param) => $answer:expr;)+) => {
        #[pymethods]
        impl $class {$(
            $(#[doc = $doc])+
            #[getter]
            fn $name<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
                slf.ask(|$ctx, $id| $answer)
            }
        )+}
    };
}

/// Setters of properties: `set_name(ctx, id, value: Type) => edit;`.
macro_rules! setters {
    ($class:ident: $($name:ident($ctx:pat_param, $id:pat_param, $value:ident: $($ty:tt)+) => $edit:expr;)+) => {
        #[pymethods]
        impl $class {$(
            #[setter]
            fn $name(slf: &Bound<'_, Self>, $value: $($ty)+) -> PyResult<()> {
                slf.edit(|$ctx, $id| $edit)
            }
        )+}
    };
}

/// Methods that edit, with positional arguments and no result: `name(ctx, id, arguments) => edit;`.
macro_rules! actions {
    ($class:ident: $($(#[doc = $doc:tt])+ $name:ident($ctx:pat_param, $id:pat_param $(, $arg:ident)*) => $edit:expr;)+) => {
        #[pymethods]
        impl $class {$(
            $(#[doc = $doc])+
            fn $name(slf: &Bound<'_, Self> $(, $arg: Arg)*) -> PyResult<()> {
                slf.edit(|$ctx, $id| $edit)
            }
        )+}
    };
}

pub(in crate::python) use {actions, facts, setters};
