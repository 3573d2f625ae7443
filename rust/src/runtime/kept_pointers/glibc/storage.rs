//! A program's variables as the buffer of a stream, or as part of the environment.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::Range;
use std::ptr::null_mut;

use libc::FILE;

use crate::runtime::fork::ForkSafe;
use crate::runtime::kept_pointers::residency_at;

/// C lets a stream use a buffer of its own in place of the one that it is given. The standard streams outlast
/// any buffer.
pub unsafe extern "C" fn set_buffering(stream: *mut FILE, buffer: *mut c_char, mode: c_int, size: usize) -> c_int {
    // SAFETY: the program's own arguments.
    unsafe {
        let may_go = (0..=2).contains(&libc::fileno(stream)) || residency_at(buffer.addr()).is_some();
        libc::setvbuf(stream, if may_go { null_mut() } else { buffer }, mode, size)
    }
}

pub unsafe extern "C" fn set_buffer(stream: *mut FILE, buffer: *mut c_char) {
    let mode = if buffer.is_null() { libc::_IONBF } else { libc::_IOFBF };
    // SAFETY: the program's own stream.
    unsafe { libc::setvbuf(stream, null_mut(), mode, libc::BUFSIZ as usize) };
}

/// The addresses of programs' strings that were put in the environment.
static ENTRIES: ForkSafe<BTreeSet<usize>> = ForkSafe::new(BTreeSet::new());

pub unsafe extern "C" fn put_in_environment(entry: *mut c_char) -> c_int {
    if residency_at(entry.addr()).is_some() {
        ENTRIES.with(|entries| entries.insert(entry.expose_provenance()));
    }
    // SAFETY: the program's own argument.
    unsafe { libc::putenv(entry) }
}

/// An entry that is still in the environment stays there, as a copy.
pub fn take_back(range: &Range<usize>) {
    for entry in ENTRIES.with(|entries| entries.extract_if(range.clone(), |_| true).collect::<Vec<_>>()) {
        // SAFETY: the rest of the program's data, which is still mapped.
        let rest = unsafe { std::slice::from_raw_parts(entry as *const u8, range.end - entry) };
        let Ok(text) = CStr::from_bytes_until_nul(rest) else { continue };
        let Some(length) = text.to_bytes().iter().position(|&byte| byte == b'=') else { continue };
        let (name, value) = (CString::new(&rest[..length]).unwrap_or_default(), text[length + 1..].as_ptr());
        // SAFETY: both strings are terminated.
        unsafe {
            if libc::getenv(name.as_ptr()).cast_const() == value {
                libc::setenv(name.as_ptr(), value, 1);
            }
        }
    }
}
