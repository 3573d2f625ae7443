//! The function that Python calls for a method, and putting it in its class.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice::from_raw_parts;

use pyo3::PyTypeInfo;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::Signature;
use crate::python::support::errors::{Failure, Outcome};

pub type Answer<'py> = Outcome<Bound<'py, PyAny>>;

/// What a method with `N` parameters does.
pub trait Body<const N: usize> {
    type Class: PyTypeInfo;
    /// How many of the parameters can be given by position.
    const POSITIONAL: usize;

    fn signature() -> &'static Signature;

    /// Only an argument that has a default is ever missing.
    fn call<'py>(this: &Bound<'py, Self::Class>, args: [Option<&Bound<'py, PyAny>>; N]) -> Answer<'py>;
}

pub struct Method {
    class: fn(Python<'_>) -> *mut ffi::PyTypeObject,
    signature: &'static Signature,
    doc: &'static [&'static str],
    function: ffi::PyCFunctionFastWithKeywords,
}

impl Method {
    pub const fn new<B: Body<N>, const N: usize>(
        signature: &'static Signature,
        doc: &'static [&'static str],
    ) -> Self {
        Self { class: B::Class::type_object_raw, signature, doc, function: enter::<B, N> }
    }
}

unsafe extern "C" fn enter<B: Body<N>, const N: usize>(
    this: *mut PyObject,
    args: *const *mut PyObject,
    count: isize,
    words: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python calls with the GIL, and the descriptor has checked the class of `this`. `args` holds `count`
    // objects and then one for each of `words`, a tuple or null. A `Bound` is a bare pointer.
    let (this, words, args) = unsafe {
        let py = Python::assume_attached();
        let words = Borrowed::from_ptr_or_opt(py, words).map(|it| it.cast_unchecked::<PyTuple>());
        let length = count as usize + words.map_or(0, |words| words.as_slice().len());
        let args: &[Bound<'_, PyAny>] = if length == 0 { &[] } else { from_raw_parts(args.cast(), length) };
        (Borrowed::from_ptr_or_opt(py, this).unwrap_unchecked().cast_unchecked::<B::Class>(), words, args)
    };
    match words {
        None if args.len() == B::POSITIONAL => with_defaults::<B, N>(this, args),
        _ => with_keywords::<B, N>(this, args, words),
    }
}

/// The body, compiled knowing that every keyword has its default.
#[inline(never)]
fn with_defaults<'py, B: Body<N>, const N: usize>(
    this: Borrowed<'_, 'py, B::Class>,
    args: &[Bound<'py, PyAny>],
) -> *mut PyObject {
    let bound = std::array::from_fn(|index| (index < B::POSITIONAL).then(|| &args[index]));
    run(
        this.py(),
        #[inline(always)]
        || B::call(&this, bound),
    )
}

#[inline(never)]
fn with_keywords<'py, B: Body<N>, const N: usize>(
    this: Borrowed<'_, 'py, B::Class>,
    args: &[Bound<'py, PyAny>],
    words: Option<Borrowed<'_, 'py, PyTuple>>,
) -> *mut PyObject {
    let words = words.as_ref().map_or(&[][..], |words| words.as_slice());
    run(
        this.py(),
        #[inline(always)]
        || {
            let bound = match bind_plainly::<B, N>(args, words) {
                Some(bound) => bound,
                None => {
                    let mut bound = [None; N];
                    B::signature().bind(args, words, &mut bound)?;
                    bound
                }
            };
            B::call(&this, bound)
        },
    )
}

#[inline(always)]
fn run<'py>(py: Python<'py>, call: impl FnOnce() -> Answer<'py>) -> *mut PyObject {
    let answer = catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        || match call() {
            Ok(result) => result.into_ptr(),
            Err(error) => fail(py, error),
        },
    ));
    answer.unwrap_or_else(|panic| fail(py, Failure::from_panic(panic).raise(py).into()))
}

/// As `Signature::bind`, for the usual call: every positional argument by position, and interned keywords.
#[inline(always)]
fn bind_plainly<'a, 'py, B: Body<N>, const N: usize>(
    args: &'a [Bound<'py, PyAny>],
    words: &[Bound<'py, PyAny>],
) -> Option<[Option<&'a Bound<'py, PyAny>>; N]> {
    if args.len() != B::POSITIONAL + words.len() {
        return None;
    }
    let (by_position, by_word) = args.split_at(B::POSITIONAL);
    let names = B::signature().interned().first_chunk::<N>()?;
    // The last keyword is `name` wherever there is one, and it mostly comes alone.
    if let ([word], [arg], true) = (words, by_word, N > B::POSITIONAL)
        && names[N - 1].is(word)
    {
        return Some(std::array::from_fn(|index| by_position.get(index).or((index == N - 1).then_some(arg))));
    }
    let mut bound = std::array::from_fn(|index| by_position.get(index));
    for (word, arg) in words.iter().zip(by_word) {
        bound[(B::POSITIONAL..N).find(|&index| names[index].is(word))?] = Some(arg);
    }
    Some(bound)
}

#[cold]
#[allow(clippy::boxed_local, reason = "unboxing it here keeps that out of every method")]
fn fail(py: Python<'_>, error: Box<PyErr>) -> *mut PyObject {
    release_dropped();
    error.restore(py);
    std::ptr::null_mut()
}

/// In these methods PyO3 does not know that it has the GIL, so a `PyErr` or a `Py` that is dropped waits for this.
#[cold]
pub fn release_dropped() {
    Python::try_attach(|_| ());
}

/// Adds the methods to their class, before Python code has seen it.
pub fn install(py: Python<'_>, methods: &'static [Method]) -> PyResult<()> {
    for &Method { class, signature, doc, function } in methods {
        let lines: Vec<&str> = doc.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        let doc = format!("{signature}\n--\n\n{}", lines.join("\n"));
        signature.intern(py);
        let definition = Box::leak(Box::new(ffi::PyMethodDef {
            ml_name: CString::new(signature.name)?.into_raw(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: function },
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: CString::new(doc)?.into_raw(),
        }));
        // SAFETY: the definition is never freed, and the class is a heap type, which keeps its own dictionary.
        unsafe {
            let class = class(py);
            let descriptor = Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class, definition))?;
            Borrowed::from_ptr(py, (*class).tp_dict).set_item(signature.name, descriptor)?;
            ffi::PyType_Modified(class);
        }
    }
    Ok(())
}
