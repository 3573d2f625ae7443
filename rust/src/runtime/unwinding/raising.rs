//! A program's own exceptions. They travel as traps do, and become the host's exceptions at the end.

use std::ffi::c_char;

use crate::runtime::helpers::text_at;
use crate::runtime::{Stop, Trap, traps};

pub(in crate::runtime) fn raise_exception(class: String, message: String) -> ! {
    traps::raise(Stop::Trap(Trap::exception(class, message)))
}

/// Room for a message, which `raise_message` frees.
pub(in crate::runtime) extern "C" fn new_message(bytes: usize) -> *mut c_char {
    // SAFETY: plain allocation.
    let room = unsafe { libc::calloc(bytes, 1) };
    if room.is_null() {
        raise_exception("MemoryError".into(), format!("there is no memory for a message of {bytes} bytes"));
    }
    room.cast()
}

pub(in crate::runtime) unsafe extern "C" fn raise_message(class: *const c_char, message: *mut c_char) -> ! {
    // SAFETY: the program passes a string, and one that it has formatted in memory from `new_message`.
    unsafe {
        let text = text_at(message);
        libc::free(message.cast());
        raise_exception(text_at(class), text)
    }
}
