//! Reading Python's own objects in place, and putting a function in front of a method.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice::from_raw_parts;
use std::sync::OnceLock;

use pyo3::PyTypeInfo;
use pyo3::ffi::{self, PyObject};
use pyo3::types::{PyInt, PyList, PyString, PyTuple};

use crate::python::builder::PyBuilder;
use crate::python::prelude::*;
use crate::python::support::errors::Failure;

pub type Object<'py> = Bound<'py, PyAny>;
/// The names, and their values.
pub type Keywords<'a, 'py> = (&'a [Object<'py>], &'a [Object<'py>]);
pub type Method = ffi::PyCFunctionFastWithKeywords;

/// A quick way through one of `Builder`'s methods.
pub trait Shortcut {
    const NAME: &str;

    fn ordinary() -> &'static OnceLock<Method>;

    /// `None` means that nothing was done.
    fn attempt<'py>(
        builder: &Bound<'py, PyBuilder>,
        args: &[Object],
        keywords: Option<Keywords>,
    ) -> Option<Reply<'py>>;
}

#[inline(always)]
pub fn small_int(object: &Object) -> Option<i64> {
    let (int, mut overflow) = (object.cast_exact::<PyInt>().ok()?, 0);
    // SAFETY: it is an `int`, so this runs no Python code and raises nothing.
    let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(int.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(number)
}

#[inline(always)]
pub fn text<'a>(object: &'a Object) -> Option<&'a [u8]> {
    let string = object.cast_exact::<PyString>().ok()?.as_ptr();
    let mut length = 0;
    // SAFETY: a string keeps its UTF-8 for as long as it lasts. One that has none sets an error, which the
    // ordinary method meets again.
    unsafe {
        let bytes = ffi::PyUnicode_AsUTF8AndSize(string, &mut length);
        if bytes.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(from_raw_parts(bytes.cast(), length as usize))
    }
}

#[inline(always)]
pub fn items<'a, 'py>(object: &'a Object<'py>) -> Option<&'a [Object<'py>]> {
    let Ok(list) = object.cast_exact::<PyList>() else {
        return Some(object.cast_exact::<PyTuple>().ok()?.as_slice());
    };
    // SAFETY: no Python code runs while the slice is in use, so the list stays as it is.
    Some(match list.len() {
        0 => &[],
        len => unsafe { from_raw_parts((*list.as_ptr().cast::<ffi::PyListObject>()).ob_item.cast(), len) },
    })
}

unsafe extern "C" fn method<S: Shortcut>(
    slf: *mut PyObject,
    args: *const *mut PyObject,
    count: isize,
    words: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python calls a method of `Builder` so, with the GIL. A `Bound` is a bare pointer.
    unsafe {
        let py = Python::assume_attached();
        let first: *const Object = if args.is_null() { std::ptr::dangling() } else { args.cast() };
        let names = Borrowed::from_ptr_or_opt(py, words).map(|it| it.cast_unchecked::<PyTuple>());
        let keywords = names
            .as_ref()
            .map(|it| (it.as_slice(), from_raw_parts(first.offset(count), it.as_slice().len())));
        let builder = Borrowed::from_ptr(py, slf).cast_unchecked();
        let quickly = || match S::attempt(&builder, from_raw_parts(first, count as usize), keywords)? {
            Ok(result) => Some(result.into_ptr()),
            Err(error) => Some(fail(|_| error)),
        };
        match catch_unwind(AssertUnwindSafe(quickly)) {
            Ok(Some(result)) => result,
            Ok(None) => S::ordinary().wait()(slf, args, count, words),
            Err(panic) => fail(|py| Failure::from_panic(panic).raise(py)),
        }
    }
}

#[cold]
fn fail(error: impl FnOnce(Python<'_>) -> PyErr) -> *mut PyObject {
    Python::attach(|py| error(py).restore(py));
    std::ptr::null_mut()
}

/// Gives the method's descriptor another function, and keeps its name and its docstring.
pub fn put_in_front<S: Shortcut>(py: Python<'_>) -> PyResult<()> {
    let descriptor = PyBuilder::type_object(py).getattr(S::NAME)?;
    // SAFETY: the checks show what the descriptor and its function are. The new definition is never freed.
    unsafe {
        assert!(ffi::Py_TYPE(descriptor.as_ptr()) == &raw mut ffi::PyMethodDescr_Type);
        let definition = &mut (*descriptor.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method;
        assert!((**definition).ml_flags == ffi::METH_FASTCALL | ffi::METH_KEYWORDS);
        S::ordinary().get_or_init(|| (**definition).ml_meth.PyCFunctionFastWithKeywords);
        let ml_meth = ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: method::<S> };
        *definition = Box::leak(Box::new(ffi::PyMethodDef { ml_meth, ..**definition }));
    }
    Ok(())
}
