//! The types that a method's parameters can have. The common ones own nothing, so that they stay in registers.

use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyString};

use super::signature::python_name;
use crate::python::prelude::*;
use crate::python::support::in_place::text;

pub type Object<'a, 'py> = &'a Bound<'py, PyAny>;
/// `None` for Python's `None`.
pub type OptionalObject<'a, 'py> = Option<Object<'a, 'py>>;

pub trait Parameter<'a, 'py>: Sized {
    /// What it borrows from, where the argument can't be read in place.
    type Store: Default;

    fn read(object: Object<'a, 'py>, store: &'a mut Self::Store) -> Outcome<Self>;
}

/// Reads the argument for the parameter `name`.
#[inline(always)]
pub fn read<'a, 'py, P: Parameter<'a, 'py>>(
    object: Object<'a, 'py>,
    store: &'a mut P::Store,
    name: &'static str,
) -> Outcome<P> {
    match P::read(object, store) {
        Ok(parameter) => Ok(parameter),
        Err(error) => Err(with_note(object.py(), error, name)),
    }
}

#[cold]
fn with_note(py: Python<'_>, error: Box<PyErr>, name: &str) -> Box<PyErr> {
    // The error is the one to show, with or without its note.
    error.add_note(py, format!("while processing '{}'", python_name(name))).ok();
    error
}

/// As PyO3's own methods read it.
#[cold]
fn extract<'a, 'py, T: FromPyObject<'a, 'py>>(object: Object<'a, 'py>) -> Outcome<T> {
    Ok(object.extract().map_err(Into::<PyErr>::into)?)
}

impl<'a, 'py> Parameter<'a, 'py> for Object<'a, 'py> {
    type Store = ();

    #[inline(always)]
    fn read(object: Self, _: &mut ()) -> Outcome<Self> {
        Ok(object)
    }
}

impl<'a, 'py, P: Parameter<'a, 'py>> Parameter<'a, 'py> for Option<P> {
    type Store = P::Store;

    #[inline(always)]
    fn read(object: Object<'a, 'py>, store: &'a mut P::Store) -> Outcome<Self> {
        if object.is_none() { Ok(None) } else { Ok(Some(P::read(object, store)?)) }
    }
}

impl Parameter<'_, '_> for Arg {
    type Store = ();

    #[inline(always)]
    fn read(object: Object, _: &mut ()) -> Outcome<Self> {
        let mut arg = Arg::None;
        arg.fill(object)?;
        Ok(arg)
    }
}

impl Parameter<'_, '_> for bool {
    type Store = ();

    #[inline(always)]
    fn read(object: Object, _: &mut ()) -> Outcome<Self> {
        if let Ok(truth) = object.cast_exact::<PyBool>() { Ok(truth.is_true()) } else { extract(object) }
    }
}

/// The bytes of a `Str`.
#[derive(Clone, Copy)]
pub struct Utf8<'a>(&'a [u8]);

impl<'a, 'py> Parameter<'a, 'py> for Utf8<'a> {
    type Store = Option<Box<[u8]>>;

    #[inline(always)]
    fn read(object: Object<'a, 'py>, store: &'a mut Self::Store) -> Outcome<Self> {
        match text(object.as_borrowed()) {
            Some(bytes) => Ok(Utf8(bytes)),
            None => Ok(Utf8(store.insert(extract::<Str>(object)?.text()))),
        }
    }
}

impl Utf8<'_> {
    pub fn text(self) -> Text {
        self.0.into()
    }

    #[inline(always)]
    pub fn word<K: Keyword>(self) -> Result<K> {
        K::parse(self.0)
    }

    #[inline(always)]
    pub fn optional_word<K: Keyword>(word: Option<Self>) -> Result<Option<K>> {
        if let Some(word) = word { word.word().map(Some) } else { Ok(None) }
    }
}

impl<'a> From<&'a str> for Utf8<'a> {
    #[inline(always)]
    fn from(text: &'a str) -> Self {
        Utf8(text.as_bytes())
    }
}

impl std::ops::Deref for Utf8<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.0
    }
}

/// One of LLVM's words. A word in source code is interned, so most are known by identity.
#[derive(Clone, Copy)]
pub enum Word<'a, K> {
    Known(K),
    Spelled(Utf8<'a>),
}

impl<K: Keyword> Word<'_, K> {
    #[inline(always)]
    pub fn get(self) -> Result<K> {
        match self {
            Word::Known(known) => Ok(known),
            Word::Spelled(text) => text.word(),
        }
    }
}

macro_rules! words {
    ($($keyword:ident),+) => {$(
        impl<'a, 'py> Parameter<'a, 'py> for Word<'a, $keyword> {
            type Store = Option<Box<[u8]>>;

            #[inline(always)]
            fn read(object: Object<'a, 'py>, store: &'a mut Self::Store) -> Outcome<Self> {
                static INTERNED: PyOnceLock<[Py<PyString>; $keyword::ALL.len()]> = PyOnceLock::new();
                let intern = |index: usize| PyString::intern(object.py(), $keyword::WORDS[index]).unbind();
                let interned = INTERNED.get_or_init(object.py(), || std::array::from_fn(intern));
                match interned.iter().position(|word| word.is(object)) {
                    Some(index) => Ok(Word::Known($keyword::ALL[index])),
                    None => Utf8::read(object, store).map(Word::Spelled),
                }
            }
        }
    )+};
}

words!(IntPredicate, FloatPredicate);
