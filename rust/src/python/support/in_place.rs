//! Reading Python's own objects where they lie. None of this runs Python code or raises.
#![allow(unsafe_code)]

use std::slice::from_raw_parts;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyString, PyTuple};

use super::args::Arg;
use super::handle::Ref;
use super::objects;

/// An `int` that fits.
#[inline(always)]
pub fn small_int(object: &Bound<'_, PyAny>) -> Option<i64> {
    let (int, mut overflow) = (object.cast_exact::<PyInt>().ok()?, 0);
    // SAFETY: it is an `int`, so this runs no Python code and raises nothing.
    let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(int.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(number)
}

/// An `int` that fits, or a `float`.
#[inline(always)]
pub fn plain_number(object: &Bound<'_, PyAny>) -> Option<Arg> {
    small_int(object).map(Arg::Int).or_else(|| Some(Arg::Float(object.cast_exact::<PyFloat>().ok()?.value())))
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

/// Reads a list or a tuple into the start of `room`, if it fits and holds only handles, small `int`s and `float`s.
/// Returns how many it holds.
#[inline(always)]
pub fn plain_items(iterable: &Bound<'_, PyAny>, room: &mut [Arg]) -> Option<usize> {
    let items: &[Bound<'_, PyAny>] = match iterable.cast_exact::<PyList>() {
        Ok(list) if list.is_empty() => &[],
        // SAFETY: no Python code runs while the slice is in use, so the list stays as it is. A `Bound` is a bare pointer.
        Ok(list) => unsafe {
            from_raw_parts((*list.as_ptr().cast::<ffi::PyListObject>()).ob_item.cast(), list.len())
        },
        Err(_) => iterable.cast_exact::<PyTuple>().ok()?.as_slice(),
    };
    for (arg, item) in room.get_mut(..items.len())?.iter_mut().zip(items) {
        if let Some(Ref { held, context }) = objects::content(item) {
            arg.overwrite(Arg::Handle(*held, context.get().address()));
        } else {
            arg.overwrite(plain_number(item)?);
        }
    }
    Some(items.len())
}
