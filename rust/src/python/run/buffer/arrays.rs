//! Any buffer as an array of a program's, and a program's array as a `memoryview`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::Arc;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use pyo3::{PyTraverseError, PyVisit, ffi};
use smallvec::SmallVec;

use crate::engine::{Datum, Pointer};
use crate::ir::ndarray::Item;
use crate::num::Int;
use crate::python::support::errors::raise;
use crate::runtime::ArrayMemory;

pub type Numbers = SmallVec<[isize; 4]>;

/// Where an array's items lie.
pub struct Placement {
    pub first: usize,
    pub shape: Numbers,
    pub strides: Numbers,
}

impl Placement {
    /// The bytes from its lowest item to the end of its highest. `None` if no array could lie so.
    pub fn span(&self, item_size: usize) -> Option<Range<usize>> {
        let bytes = |bytes: isize, &size: &isize| bytes.checked_mul(size.max(1)).filter(|_| size >= 0);
        self.shape.iter().try_fold(item_size as isize, bytes)?;
        if self.shape.contains(&0) {
            return Some(self.first..self.first);
        }
        let mut span = self.first..self.first.checked_add(item_size)?;
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (size - 1).checked_mul(stride)?;
            let end = if reach < 0 { &mut span.start } else { &mut span.end };
            *end = end.checked_add_signed(reach)?;
        }
        Some(span)
    }

    pub fn to_datum(&self, data: Pointer) -> Datum {
        let numbers = |all: &Numbers| {
            Datum::Items(all.iter().map(|&it| Datum::Int(Int::from_u64(64, it as u64))).collect())
        };
        Datum::Items(vec![Datum::Pointer(data), numbers(&self.shape), numbers(&self.strides)])
    }

    /// `None` if any part is poison.
    pub fn of_datum(datum: &Datum) -> Option<Placement> {
        let Datum::Items(fields) = datum else { return None };
        let [Datum::Pointer(data), Datum::Items(shape), Datum::Items(strides)] = &fields[..] else {
            return None;
        };
        let number =
            |it: &Datum| if let Datum::Int(value) = it { Some(value.low_u64() as isize) } else { None };
        let numbers = |all: &[Datum]| all.iter().map(number).collect::<Option<Numbers>>();
        Some(Placement { first: data.address, shape: numbers(shape)?, strides: numbers(strides)? })
    }

    /// `order` lists the axes from the one that steps least.
    fn is_dense(&self, item_size: isize, mut order: impl Iterator<Item = usize>) -> bool {
        let next = |step: isize, axis: usize| {
            (self.shape[axis] == 1 || self.strides[axis] == step).then(|| step * self.shape[axis])
        };
        self.shape.contains(&0) || order.try_fold(item_size, next).is_some()
    }
}

/// What keeps the memory behind an array in place, and how that may be used.
pub struct Backing {
    pub owner: Option<Py<PyAny>>,
    pub is_read_only: bool,
    /// `None` if that can't be told.
    pub is_unsigned: Option<bool>,
}

impl Backing {
    /// For memory that is no buffer of Python's.
    pub fn plain(owner: Option<Py<PyAny>>) -> Backing {
        Backing { owner, is_read_only: false, is_unsigned: Some(false) }
    }
}

/// Python's share in the memory of a `new_ndarray`.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_ArrayMemory")]
pub struct PyArrayMemory {
    pub _share: Arc<ArrayMemory>,
}

#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Array")]
struct Exporter {
    item: Item,
    placement: Placement,
    backing: Backing,
}

/// `backing_of` finds the memory that holds all of a span.
pub fn view<'py>(
    py: Python<'py>,
    item: Item,
    mut placement: Placement,
    backing_of: impl FnOnce(&Range<usize>) -> PyResult<Option<Backing>>,
) -> PyResult<Bound<'py, PyAny>> {
    let refuse = |fault: &str| {
        let Placement { shape, strides, .. } = &placement;
        let message =
            format!("the program gave an array of shape {shape:?} and strides {strides:?}, {fault}");
        raise(py, "IRValueError", (message,))
    };
    let span = placement.span(item.bytes()).ok_or_else(|| refuse("which no array can have"))?;
    let backing = match backing_of(&span)? {
        Some(Backing { is_unsigned: None, .. }) if format_of(item, true) != format_of(item, false) => {
            return Err(refuse(
                "which may be a view of either of two arguments, one signed and one unsigned; give them one type, or copy one",
            ));
        }
        Some(backing) => backing,
        None if span.is_empty() => {
            // NumPy takes a null pointer for a lack of memory.
            placement.first = std::ptr::dangling::<u128>().addr();
            Backing::plain(None)
        }
        None => {
            return Err(refuse(
                "which lies neither within a new_ndarray of this call nor within a buffer from Python",
            ));
        }
    };
    Ok(PyMemoryView::from(Bound::new(py, Exporter { item, placement, backing })?.as_any())?.into_any())
}

fn format_of(item: Item, is_unsigned: bool) -> &'static CStr {
    let by_sign = |signed, unsigned| if is_unsigned { unsigned } else { signed };
    match item {
        Item::Bool => c"?",
        Item::I8 => by_sign(c"b", c"B"),
        Item::I16 => by_sign(c"h", c"H"),
        Item::I32 => by_sign(c"i", c"I"),
        // The one that NumPy's `int64` is.
        Item::I64 if size_of::<std::ffi::c_long>() == 8 => by_sign(c"l", c"L"),
        Item::I64 => by_sign(c"q", c"Q"),
        Item::Half => c"e",
        Item::Float => c"f",
        Item::Double => c"d",
        Item::ComplexFloat => c"Zf",
        Item::ComplexDouble => c"Zd",
    }
}

#[pymethods]
impl Exporter {
    unsafe fn __getbuffer__(slf: Bound<'_, Self>, buffer: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Exporter { item, placement, backing } = slf.get();
        let (item_size, axes) = (item.bytes() as isize, 0..placement.shape.len());
        let asks = |wanted: c_int| flags & wanted == wanted;
        let (is_c, is_fortran) =
            (placement.is_dense(item_size, axes.clone().rev()), placement.is_dense(item_size, axes.clone()));
        let is_refused = asks(ffi::PyBUF_WRITABLE) && backing.is_read_only
            || (asks(ffi::PyBUF_C_CONTIGUOUS) || !asks(ffi::PyBUF_STRIDES)) && !is_c
            || asks(ffi::PyBUF_F_CONTIGUOUS) && !is_fortran
            || asks(ffi::PyBUF_ANY_CONTIGUOUS) && !is_c && !is_fortran;
        if is_refused {
            return Err(PyBufferError::new_err("the array is read-only, or its items lie in another order"));
        }
        let if_asked = |wanted, numbers: &Numbers| match asks(wanted) && !numbers.is_empty() {
            true => numbers.as_ptr().cast_mut(),
            false => std::ptr::null_mut(),
        };
        let filled = ffi::Py_buffer {
            buf: std::ptr::with_exposed_provenance_mut(placement.first),
            len: placement.shape.iter().product::<isize>() * item_size,
            itemsize: item_size,
            readonly: backing.is_read_only.into(),
            ndim: if asks(ffi::PyBUF_ND) { axes.len() as c_int } else { 1 },
            format: match asks(ffi::PyBUF_FORMAT) {
                true => format_of(*item, backing.is_unsigned == Some(true)).as_ptr().cast_mut(),
                false => std::ptr::null_mut(),
            },
            shape: if_asked(ffi::PyBUF_ND, &placement.shape),
            strides: if_asked(ffi::PyBUF_STRIDES, &placement.strides),
            obj: slf.clone().into_ptr(),
            ..ffi::Py_buffer::new()
        };
        // SAFETY: Python passes a record to fill. Its pointers lead into this frozen object, which it holds, and to
        // items that `view` has found to lie in the backing.
        unsafe { buffer.write(filled) };
        Ok(())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.backing.owner)
    }
}
