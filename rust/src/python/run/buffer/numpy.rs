//! A plain NumPy array's buffer, read from the array itself. NumPy's own way spells the format anew each time, which is
//! a third of the cost of a call.
//!
//! NumPy is not imported. Its array's first fields are part of its C interface, and are compared with a true buffer
//! before they are relied on.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;

const C_CONTIGUOUS: c_int = 0x1;
const ALIGNED: c_int = 0x100;
const WRITEABLE: c_int = 0x400;
/// NumPy exports such an array as read-only.
const WARNS_ON_WRITE: c_int = 1 << 31;

#[repr(C)]
struct Array {
    header: ffi::PyObject,
    data: *mut c_void,
    rank: c_int,
    shape: *mut ffi::Py_ssize_t,
    strides: *mut ffi::Py_ssize_t,
    base: *mut ffi::PyObject,
    dtype: *mut ffi::PyObject,
    flags: c_int,
}

/// Both objects are kept for good, so their addresses mean nothing else later.
struct Known {
    class: Py<PyAny>,
    dtype: Py<PyAny>,
    format: [c_char; 2],
    item_size: ffi::Py_ssize_t,
}

static KNOWN: [OnceLock<Known>; 24] = [const { OnceLock::new() }; 24];

/// A buffer with no strides, whose `obj` is a plain reference to the array.
#[inline]
pub fn quick_buffer(object: &Bound<'_, PyAny>) -> Option<ffi::Py_buffer> {
    KNOWN[0].get().filter(|it| it.class.as_ptr() == object.get_type_ptr().cast())?;
    // SAFETY: `learn` has seen that an object of this class has these fields, and the shape has `rank` entries.
    let (array, shape) = unsafe {
        let array = &*object.as_ptr().cast::<Array>();
        (
            array,
            std::slice::from_raw_parts(array.shape, usize::try_from(array.rank).ok().filter(|&it| it > 0)?),
        )
    };
    let known = KNOWN.iter().map_while(OnceLock::get).find(|it| it.dtype.as_ptr() == array.dtype)?;
    (array.flags & (C_CONTIGUOUS | ALIGNED | WARNS_ON_WRITE) == C_CONTIGUOUS | ALIGNED).then(|| {
        ffi::Py_buffer {
            buf: array.data,
            obj: object.clone().into_ptr(),
            len: shape.iter().fold(known.item_size, |bytes, &count| bytes.wrapping_mul(count)),
            itemsize: known.item_size,
            readonly: (array.flags & WRITEABLE == 0).into(),
            ndim: array.rank,
            format: known.format.as_ptr().cast_mut(),
            shape: array.shape,
            ..ffi::Py_buffer::new()
        }
    })
}

/// Notes the type of its items, if `object` is an array of plain numbers.
///
/// # Safety
/// `buffer` is its buffer, with a format.
#[inline]
pub unsafe fn learn(object: &Bound<'_, PyAny>, buffer: &ffi::Py_buffer) {
    // SAFETY: the caller's promise; and a class has a terminated name.
    let (name, format) = unsafe {
        let class = &*object.get_type_ptr();
        if class.tp_flags & ffi::Py_TPFLAGS_HEAPTYPE != 0
            || buffer.format.is_null()
            || *class.tp_name != b'n' as c_char
        {
            return;
        }
        (CStr::from_ptr(class.tp_name), CStr::from_ptr(buffer.format))
    };
    let (true, &[code]) = (name == c"numpy.ndarray", format.to_bytes()) else { return };
    let (Ok(dtype), Some(free)) = (object.getattr("dtype"), KNOWN.iter().find(|it| it.get().is_none()))
    else {
        return;
    };
    // SAFETY: NumPy's array is at least this large.
    let array = unsafe { &*object.as_ptr().cast::<Array>() };
    let is_new = KNOWN.iter().map_while(OnceLock::get).all(|it| !it.dtype.is(&dtype));
    if is_new
        && code != b'O'
        && (array.data, array.rank, array.dtype) == (buffer.buf, buffer.ndim, dtype.as_ptr())
    {
        let (class, format) = (object.get_type().into_any().unbind(), [code as c_char, 0]);
        free.set(Known { class, dtype: dtype.unbind(), format, item_size: buffer.itemsize }).ok();
    }
}
