//! The types that a method's parameters can have. Each is filled where it lies, since moving it would cost as much.

use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyString};

use super::signature::python_name;
use crate::python::prelude::*;
use crate::python::support::in_place::text;

pub type Object<'a, 'py> = &'a Bound<'py, PyAny>;
/// `None` for Python's `None`.
pub type OptionalObject<'a, 'py> = Option<Object<'a, 'py>>;

pub trait Parameter<'a, 'py>: Sized {
    /// What a required parameter is until its argument is read.
    fn blank(object: Object<'a, 'py>) -> Self;

    fn read(&mut self, object: Object<'a, 'py>) -> Outcome<()>;
}

#[inline(always)]
pub fn blank<'a, 'py, P: Parameter<'a, 'py>>(given: OptionalObject<'a, 'py>) -> P {
    P::blank(given.expect("a required argument was bound"))
}

/// Reads the argument for the parameter `name`, if there is one.
#[inline(always)]
pub fn read<'a, 'py>(
    parameter: &mut impl Parameter<'a, 'py>,
    given: OptionalObject<'a, 'py>,
    name: &'static str,
) -> Outcome<()> {
    if let Some(object) = given
        && let Err(error) = parameter.read(object)
    {
        return Err(with_note(object.py(), error, name));
    }
    Ok(())
}

#[cold]
fn with_note(py: Python<'_>, error: Box<PyErr>, name: &str) -> Box<PyErr> {
    // The error is the one to show, with or without its note.
    error.add_note(py, format!("while processing '{}'", python_name(name))).ok();
    error
}

/// As PyO3's own methods read it.
#[cold]
fn extract_into<'a, 'py, T: FromPyObject<'a, 'py>>(place: &mut T, object: Object<'a, 'py>) -> Outcome<()> {
    *place = object.extract().map_err(Into::<PyErr>::into)?;
    Ok(())
}

impl<'a, 'py> Parameter<'a, 'py> for Object<'a, 'py> {
    #[inline(always)]
    fn blank(object: Object<'a, 'py>) -> Self {
        object
    }

    #[inline(always)]
    fn read(&mut self, _: Object<'a, 'py>) -> Outcome<()> {
        Ok(())
    }
}

impl<'a, 'py, P: Parameter<'a, 'py>> Parameter<'a, 'py> for Option<P> {
    fn blank(_: Object) -> Self {
        None
    }

    #[inline(always)]
    fn read(&mut self, object: Object<'a, 'py>) -> Outcome<()> {
        if object.is_none() { Ok(()) } else { self.insert(P::blank(object)).read(object) }
    }
}

impl Parameter<'_, '_> for Arg {
    #[inline(always)]
    fn blank(_: Object) -> Self {
        Arg::None
    }

    #[inline(always)]
    fn read(&mut self, object: Object) -> Outcome<()> {
        self.fill(object)
    }
}

impl<'a, 'py> Parameter<'a, 'py> for Str<'a> {
    #[inline(always)]
    fn blank(_: Object) -> Self {
        Str::EMPTY
    }

    #[inline(always)]
    fn read(&mut self, object: Object<'a, 'py>) -> Outcome<()> {
        let Some(bytes) = text(object.as_borrowed()) else { return extract_into(self, object) };
        *self = Str::from(bytes);
        Ok(())
    }
}

impl Parameter<'_, '_> for bool {
    fn blank(_: Object) -> Self {
        false
    }

    #[inline(always)]
    fn read(&mut self, object: Object) -> Outcome<()> {
        let Ok(truth) = object.cast_exact::<PyBool>() else { return extract_into(self, object) };
        *self = truth.is_true();
        Ok(())
    }
}

/// One of LLVM's words. A word in source code is interned, so most are known by identity.
pub struct Word<'a, K> {
    known: Option<K>,
    text: Str<'a>,
}

impl<K: Keyword> Word<'_, K> {
    #[inline(always)]
    pub fn get(&self) -> Result<K> {
        if let Some(known) = self.known { Ok(known) } else { self.text.word() }
    }
}

macro_rules! words {
    ($($keyword:ident),+) => {$(
        impl<'a, 'py> Parameter<'a, 'py> for Word<'a, $keyword> {
            #[inline(always)]
            fn blank(object: Object) -> Self {
                static INTERNED: PyOnceLock<[Py<PyString>; $keyword::ALL.len()]> = PyOnceLock::new();
                let intern = |index: usize| PyString::intern(object.py(), $keyword::WORDS[index]).unbind();
                let interned = INTERNED.get_or_init(object.py(), || std::array::from_fn(intern));
                let known = interned.iter().position(|word| word.is(object)).map(|index| $keyword::ALL[index]);
                Word { known, text: Str::EMPTY }
            }

            #[inline(always)]
            fn read(&mut self, object: Object<'a, 'py>) -> Outcome<()> {
                if self.known.is_some() { Ok(()) } else { self.text.read(object) }
            }
        }
    )+};
}

words!(IntPredicate, FloatPredicate);
