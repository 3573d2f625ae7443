//! What a `ptr` accepts: a buffer, a ctypes pointer or `None`; and what an array accepts.
#![allow(unsafe_code)]

pub(super) mod arrays;
mod numpy;

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ops::Range;

use pyo3::ffi;
use pyo3::prelude::*;
use smallvec::SmallVec;

use self::arrays::{Numbers, Placement};
use super::convert::{Refusal, Refused};
use crate::compile::interface::{BufferType, ElementType, Parameter};
use crate::engine::{Extent, Pointer};
use crate::ir::ndarray::Ndarray;
use crate::python::support::errors::class_name;
use crate::runtime;

/// An exported buffer, which can neither move nor go away while this lives.
pub struct View {
    raw: ffi::Py_buffer,
    /// What the program is given of it. For a ctypes pointer, an empty span where that points.
    pub span: Range<usize>,
    pub is_pointer: bool,
    /// Whether it is a pointer that a program returned, and so may have a loan among its owners.
    pub is_returned: bool,
    /// For an array, whether its items are unsigned integers.
    pub is_unsigned: Option<bool>,
    /// The index of the argument that it is part of, in a call that may return an array.
    pub argument: u32,
    /// Whether `raw.obj` is a plain reference, to an object that holds the export.
    is_indirect: bool,
    /// What checked machine code knows it by.
    pub record: Option<runtime::Loan>,
}

/// The buffers behind the pointers of one call.
pub type Views = SmallVec<[View; 4]>;

// SAFETY: a view is only released, and attaches to the interpreter for that.
unsafe impl Send for View {}
// SAFETY: a shared view is only read.
unsafe impl Sync for View {}

impl View {
    /// Quicker than dropping, which has to attach first.
    #[inline]
    pub fn release(&mut self, _py: Python<'_>) {
        // SAFETY: attached; either way `obj` is cleared, so it happens once.
        unsafe {
            if self.is_indirect {
                ffi::Py_CLEAR(&raw mut self.raw.obj)
            } else {
                ffi::PyBuffer_Release(&mut self.raw)
            }
        }
    }

    /// The object that it holds a reference to.
    pub fn exporter(&self) -> Option<&Py<PyAny>> {
        // SAFETY: `Option<Py>` is a pointer to an object, or null.
        unsafe { &*(&raw const self.raw.obj).cast::<Option<Py<PyAny>>>() }.as_ref()
    }

    /// Leaves it to `holder` to keep the same memory in place.
    pub fn rest_on(&mut self, holder: Bound<'_, PyAny>) {
        self.release(holder.py());
        (self.raw.obj, self.is_indirect) = (holder.into_ptr(), true);
    }

    pub fn is_read_only(&self) -> bool {
        self.raw.readonly != 0
    }

    pub fn item_size(&self) -> usize {
        self.raw.itemsize as usize
    }

    /// The words among its first bytes, if a program may have written to them.
    pub fn written_words(&self, most_bytes: usize) -> impl Iterator<Item = usize> {
        let bytes = if self.raw.readonly == 0 { self.span.len().min(most_bytes) } else { 0 };
        // SAFETY: the span lies in the buffer, which this holds.
        (0..bytes / size_of::<usize>())
            .map(|at| unsafe { (self.span.start as *const usize).add(at).read_unaligned() })
    }
}

impl Drop for View {
    #[inline]
    fn drop(&mut self) {
        if !self.raw.obj.is_null() {
            Python::try_attach(|py| self.release(py));
        }
    }
}

#[inline]
pub fn is_buffer(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

/// The address that `object` stands for. `views` keeps it valid.
#[inline]
pub fn pointer(
    object: &Bound<'_, PyAny>,
    parameter: Option<&Parameter>,
    views: &mut Views,
) -> Refused<Pointer> {
    let pointer =
        if object.is_none() { Pointer::bare(0) } else { exported(object, parameter, views, false)? };
    let Some(parameter) = parameter else { return Ok(pointer) };
    let least = parameter.least_bytes;
    match pointer.extent {
        Some(extent) if parameter.may_write && !extent.writable => Err(Refusal::value(
            "expected a writable buffer, since the function may write to it, got a read-only one \
             (mark the parameter readonly if it never does)",
        )),
        Some(extent) if (extent.bytes as u64) < least => {
            Err(Refusal::value(format!("expected a buffer of at least {least} bytes, got {}", extent.bytes)))
        }
        None if pointer.address == 0 && least > 0 => {
            Err(Refusal::value(format!("expected a pointer to {least} bytes, got a null pointer")))
        }
        _ => Ok(pointer),
    }
}

/// Where the items of `object` lie, and a pointer to the first. `views` keeps them there.
pub fn array(
    object: &Bound<'_, PyAny>,
    wanted: Ndarray,
    may_write: bool,
    views: &mut Views,
) -> Refused<(Placement, Pointer)> {
    let mut view = View {
        raw: ffi::Py_buffer::new(),
        span: 0..0,
        is_pointer: false,
        is_returned: false,
        is_unsigned: None,
        argument: 0,
        is_indirect: false,
        record: None,
    };
    match numpy::quick_buffer(object) {
        Some(raw) => (view.raw, view.is_indirect) = (raw, true),
        None if !is_buffer(object) => return Err(wrong_array(wanted, &class_name(object))),
        // SAFETY: attached, and the record is read only once filled.
        None => unsafe { export(object, &raw mut view.raw)? },
    }
    let (raw, rank) = (&view.raw, wanted.rank as usize);
    // SAFETY: the record has not moved. A format is a terminated string, and a shape and strides have `ndim` entries.
    let (format, [shape, strides]) = unsafe {
        let format = if raw.format.is_null() { b"B" } else { CStr::from_ptr(raw.format).to_bytes() };
        let numbers = |it: *mut isize| {
            (!it.is_null()).then(|| Numbers::from_slice(std::slice::from_raw_parts(it, raw.ndim as usize)))
        };
        (format, [raw.shape, raw.strides].map(numbers))
    };
    let (shape, item_size) = (shape.unwrap_or_default(), raw.itemsize as usize);
    if shape.len() != rank || !wanted.item.accepts(format, item_size) || is_pointer(format) {
        return Err(wrong_array(
            wanted,
            &format!("a {}-dimensional one of {}", shape.len(), describe(format, item_size)),
        ));
    }
    if may_write && view.is_read_only() {
        return Err(Refusal::value(
            "expected a writable array, since the function may write to it, got a read-only one",
        ));
    }
    let strides = strides.unwrap_or_else(|| {
        let stride = |axis: usize| {
            shape[axis + 1..].iter().fold(raw.itemsize, |bytes, &size| bytes.wrapping_mul(size))
        };
        (0..rank).map(stride).collect()
    });
    let placement = Placement { first: raw.buf as usize, shape, strides };
    let span = placement
        .span(item_size)
        .ok_or_else(|| Refusal::value("the array's strides lead outside all memory"))?;
    let extent = Some(Extent { bytes: span.len(), writable: !view.is_read_only() });
    let pointer = Pointer { extent, offset: placement.first - span.start, ..Pointer::bare(placement.first) };
    (view.is_unsigned, view.span) =
        (Some(matches!(format, [.., b'B' | b'H' | b'I' | b'L' | b'Q' | b'N'])), span);
    views.push(view);
    Ok((placement, pointer))
}

#[cold]
fn wrong_array(Ndarray { item, rank }: Ndarray, found: &str) -> Refusal {
    Refusal::kind(format!("expected a {rank}-dimensional array of {}, got {found}", item.name()))
}

/// Fills the record for `PyBUF_RECORDS_RO`.
///
/// # Safety
/// `raw` may be written.
#[inline]
unsafe fn export(object: &Bound<'_, PyAny>, raw: *mut ffi::Py_buffer) -> Refused<()> {
    // SAFETY: the caller's promise; and the record is read only once filled.
    unsafe {
        if ffi::PyObject_GetBuffer(object.as_ptr(), raw, ffi::PyBUF_RECORDS_RO) != 0 {
            let reason = PyErr::fetch(object.py());
            (*raw).obj = std::ptr::null_mut();
            return Err(Refusal::kind(format!("this {} gives no buffer: {reason}", class_name(object))));
        }
        numpy::learn(object, &*raw);
    }
    Ok(())
}

fn not_a_pointer(object: &Bound<'_, PyAny>) -> Refusal {
    Refusal::kind(format!("expected a buffer, a ctypes pointer or None for ptr, got {}", class_name(object)))
}

/// With `is_target`, a ctypes pointer stands for its own memory, and not for what it points to.
fn exported(
    object: &Bound<'_, PyAny>,
    parameter: Option<&Parameter>,
    views: &mut Views,
    is_target: bool,
) -> Refused<Pointer> {
    let mut raw = MaybeUninit::<ffi::Py_buffer>::uninit();
    // SAFETY: the record is read only once filled. It may point into itself, so it is inspected
    // before it moves; releasing a moved record is allowed.
    unsafe {
        let is_indirect = numpy::quick_buffer(object).map(|it| raw.write(it)).is_some();
        if !is_indirect {
            if !is_buffer(object) {
                return by_reference(object, parameter, views);
            }
            export(object, raw.as_mut_ptr())?;
        }
        let pointer = inspect(object, raw.assume_init_ref(), parameter, is_target);
        let Pointer { address, extent, .. } = *pointer.as_ref().unwrap_or(&Pointer::bare(0));
        let span = address..address + extent.map_or(0, |extent| extent.bytes);
        views.push(View {
            raw: raw.assume_init(),
            span,
            is_pointer: extent.is_none(),
            is_returned: false,
            is_unsigned: None,
            argument: 0,
            is_indirect,
            record: None,
        });
        pointer
    }
}

/// The result of `ctypes.byref`, which is no buffer itself.
#[cold]
fn by_reference(
    object: &Bound<'_, PyAny>,
    parameter: Option<&Parameter>,
    views: &mut Views,
) -> Refused<Pointer> {
    if class_name(object) != "CArgObject" {
        return Err(not_a_pointer(object));
    }
    let target = object.getattr("_obj")?;
    let ctypes = object.py().import("ctypes")?;
    let start: usize = ctypes.call_method1("addressof", (&target,))?.extract()?;
    let address: usize =
        ctypes.call_method1("cast", (object, ctypes.getattr("c_void_p")?))?.getattr("value")?.extract()?;
    let whole = exported(&target, parameter, views, true)?;
    let rest =
        |extent: Extent| Extent { bytes: extent.bytes.saturating_sub(address.wrapping_sub(start)), ..extent };
    let extent = whole.extent.map(rest);
    if let (Some(view), Some(extent)) = (views.last_mut(), extent) {
        view.span = address..address.saturating_add(extent.bytes);
    }
    Ok(Pointer { extent, ..Pointer::bare(address) })
}

/// # Safety
/// `view` was filled for `PyBUF_RECORDS_RO` and has not moved since.
#[inline]
unsafe fn inspect(
    object: &Bound<'_, PyAny>,
    view: &ffi::Py_buffer,
    parameter: Option<&Parameter>,
    is_target: bool,
) -> Refused<Pointer> {
    // SAFETY: a format is a terminated string, and a shape has `ndim` entries.
    let (format, shape) = unsafe {
        let format = if view.format.is_null() { b"B" } else { CStr::from_ptr(view.format).to_bytes() };
        let has_shape = !view.shape.is_null() && view.ndim > 0;
        (format, if has_shape { std::slice::from_raw_parts(view.shape, view.ndim as usize) } else { &[] })
    };
    if view.ndim == 0 {
        if is_pointer(format) && !is_target {
            parameter.map_or(Ok(()), |parameter| check_pointee(object, format, parameter))?;
            // SAFETY: the buffer of a ctypes pointer is the pointer.
            return Ok(Pointer::bare(unsafe { view.buf.cast::<usize>().read_unaligned() }));
        }
        if view.readonly != 0 && !object.hasattr("__len__")? {
            // A NumPy scalar is a number, though it exports its bytes.
            return Err(not_a_pointer(object));
        }
    }
    if format == b"O" || format == b"<O" {
        return Err(Refusal::kind("expected a buffer of numbers, got one of Python objects"));
    }
    // SAFETY: the caller's promise.
    if !view.strides.is_null() && unsafe { ffi::PyBuffer_IsContiguous(view, b'C' as _) } == 0 {
        return Err(Refusal::value("expected a C-contiguous buffer, got a strided one"));
    }
    let (address, bytes) = (view.buf as usize, view.len as usize);
    if let Some(element) = parameter.and_then(|parameter| parameter.element_type.as_ref()) {
        if !element.accepts(plain(format), view.itemsize as usize) {
            return Err(wrong_elements(element, &describe(format, view.itemsize as usize)));
        }
    } else if let Some(wanted) = parameter.and_then(|parameter| parameter.buffer_type.as_ref()) {
        check_items(wanted, plain(format), view.itemsize as usize, shape)?;
        if bytes > 0 && address & (wanted.align - 1) != 0 {
            let (align, text) = (wanted.align, &wanted.text);
            return Err(Refusal::value(format!("expected a buffer aligned to {align} bytes for {text}")));
        }
    }
    Ok(Pointer { extent: Some(Extent { bytes, writable: view.readonly == 0 }), ..Pointer::bare(address) })
}

/// Whether this is ctypes' format for a pointer of any kind.
#[inline]
pub fn is_pointer(format: &[u8]) -> bool {
    matches!(format, [b'&' | b'X', ..] | [b'<', b'P' | b'z' | b'Z'])
}

/// One pointer is as good as another.
#[inline]
pub fn plain(format: &[u8]) -> &[u8] {
    if is_pointer(format) { b"P" } else { format }
}

#[inline]
fn check_items(wanted: &BufferType, format: &[u8], item_size: usize, shape: &[isize]) -> Refused<()> {
    if !wanted.accepts(format, item_size) {
        let (text, found) = (&wanted.text, describe(format, item_size));
        return Err(Refusal::kind(format!("expected a buffer of {text}, got one of {found}")));
    }
    let last = shape.len().checked_sub(wanted.dimensions.len()).map(|first| &shape[first..]);
    if last.is_some_and(|last| last.iter().zip(&wanted.dimensions).all(|(&a, &b)| a as usize == b)) {
        return Ok(());
    }
    if wanted.lanes.is_some_and(|lanes| shape.last() == Some(&(lanes as isize)))
        && shape.iter().rev().skip(1).all(|&length| length == 1)
    {
        return Ok(());
    }
    let (text, dimensions) = (&wanted.text, &wanted.dimensions);
    Err(Refusal::value(format!(
        "expected a buffer of {text}, whose shape ends in {dimensions:?}, got the shape {shape:?}"
    )))
}

#[cold]
fn wrong_elements(element: &ElementType, found: &str) -> Refusal {
    Refusal::kind(format!(
        "expected a buffer of {}, which the function computes with, got one of {found} \
         (convert it, or pass its raw bytes, as in array.view(\"uint8\"))",
        element.text()
    ))
}

/// A typed ctypes pointer must point to the wanted items; `c_void_p` says nothing, and passes.
fn check_pointee(object: &Bound<'_, PyAny>, format: &[u8], parameter: &Parameter) -> Refused<()> {
    let [b'&', pointee @ ..] = format else { return Ok(()) };
    let item = pointee.iter().position(|&b| b == b')').filter(|_| pointee[0] == b'(');
    let item = item.map_or(pointee, |end| &pointee[end + 1..]);
    let wanted = match (&parameter.buffer_type, &parameter.element_type) {
        (Some(wanted), _) if !wanted.accepts(plain(item), wanted.item.size) => wanted.text.clone(),
        (_, Some(element)) if !element.accepts(plain(item), size_of::<std::ffi::c_long>()) => element.text(),
        _ => return Ok(()),
    };
    Err(Refusal::kind(format!("expected a pointer to {wanted}, got {}", class_name(object))))
}

fn describe(format: &[u8], item_size: usize) -> String {
    let kind = match format {
        [code] | [b'@' | b'=' | b'<', code] => match code {
            b'g' => return "long double".into(),
            b'e' | b'f' | b'd' => "float",
            b'b' | b'h' | b'i' | b'l' | b'q' | b'n' => "int",
            b'B' | b'H' | b'I' | b'L' | b'Q' | b'N' => "uint",
            _ => "",
        },
        _ => "",
    };
    match kind {
        "" => format!("{item_size}-byte items of format '{}'", String::from_utf8_lossy(format)),
        _ => format!("{kind}{}", item_size * 8),
    }
}
