//! Reading Python's own objects where they lie. None of this runs Python code or raises.
#![allow(unsafe_code)]

use std::slice::from_raw_parts;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString};

/// An `int` that fits.
#[inline(always)]
pub fn small_int(object: &Bound<'_, PyAny>) -> Option<i64> {
    let (int, mut overflow) = (object.cast_exact::<PyInt>().ok()?, 0);
    // SAFETY: it is an `int`, so this runs no Python code and raises nothing.
    let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(int.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(number)
}

/// The UTF-8 of a `str` that has it.
#[inline(always)]
pub fn text<'a>(object: Borrowed<'a, '_, PyAny>) -> Option<&'a [u8]> {
    let (string, mut length) = (object.cast::<PyString>().ok()?.as_ptr(), 0);
    // SAFETY: a string keeps its UTF-8 for as long as it lasts. One that has none sets an error, which is cleared.
    unsafe {
        let bytes = ffi::PyUnicode_AsUTF8AndSize(string, &mut length);
        if bytes.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(from_raw_parts(bytes.cast(), length as usize))
    }
}
