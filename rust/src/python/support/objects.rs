//! The memory of handle objects. Making and freeing them is much of what a call costs, so it goes through
//! a free list and not through PyO3. Everything here needs the GIL, which the module declares that it uses.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::handle::{Ref, Reply};
use super::state::PyContext;
use crate::ir::{Entity, Held};

/// How many freed objects are kept.
const MOST_SPARE: usize = 1024;

/// Every handle class has this layout, which `adopt` checks.
#[repr(C)]
struct HandleObject {
    header: PyObject,
    content: Ref,
}

struct Spare(UnsafeCell<(usize, [*mut PyObject; MOST_SPARE])>);

// SAFETY: only used with the GIL.
unsafe impl Sync for Spare {}

static SPARE: Spare = Spare(UnsafeCell::new((0, [null_mut(); MOST_SPARE])));

/// Makes a handle class free its objects here, before it has any.
pub fn adopt(class: &Bound<'_, PyType>) {
    // SAFETY: the class is alive, and its objects hold a `Ref` and nothing else.
    unsafe {
        let class = class.as_type_ptr();
        assert!((*class).tp_basicsize as usize == size_of::<HandleObject>() && ffi::PyType_IS_GC(class) == 0);
        (*class).tp_dealloc = Some(free);
    }
}

/// An object of `class`, which was adopted.
#[inline(always)]
pub fn allocate<'py>(
    context: &Bound<'py, PyContext>,
    class: *mut PyTypeObject,
    held: Held<Entity>,
) -> Reply<'py> {
    let py = context.py();
    // SAFETY: the memory has the class's size, and is filled before anyone sees it.
    unsafe {
        let (count, spare) = &mut *SPARE.0.get();
        let object = match *count {
            // It is still an object, whose count of references is zero.
            1.. => {
                *count -= 1;
                let object = spare[*count % MOST_SPARE];
                (*object).ob_type = class;
                ffi::Py_INCREF(class.cast());
                ffi::Py_INCREF(object);
                object
            }
            0 => ffi::PyType_GenericAlloc(class, 0),
        };
        if object.is_null() {
            return Err(PyErr::fetch(py));
        }
        (&raw mut (*object.cast::<HandleObject>()).content)
            .write(Ref { context: context.clone().unbind(), held });
        Ok(Bound::from_owned_ptr(py, object))
    }
}

/// What the object holds, if it is a handle of any class.
#[inline(always)]
pub fn content<'a>(object: &'a Bound<'_, PyAny>) -> Option<&'a Ref> {
    // SAFETY: only adopted classes are freed by `free`.
    unsafe {
        let frees = (*ffi::Py_TYPE(object.as_ptr())).tp_dealloc?;
        std::ptr::fn_addr_eq(frees, free as ffi::destructor)
            .then(|| &(*object.as_ptr().cast::<HandleObject>()).content)
    }
}

#[inline(never)]
unsafe extern "C" fn free(object: *mut PyObject) {
    // SAFETY: Python is done with the object. Its references go last, as dropping one can run any code.
    unsafe {
        let class = ffi::Py_TYPE(object);
        let context = (&raw const (*object.cast::<HandleObject>()).content).read().context.into_ptr();
        let (count, spare) = &mut *SPARE.0.get();
        match spare.get_mut(*count) {
            Some(place) => (*place, *count) = (object, *count + 1),
            None => ffi::PyObject_Free(object.cast()),
        }
        ffi::Py_DECREF(class.cast());
        ffi::Py_DECREF(context);
    }
}
