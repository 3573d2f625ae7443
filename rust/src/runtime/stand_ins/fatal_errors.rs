//! Stand-ins for the functions of C's that print an error and then end the process.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::process_exit;
use crate::compile::helpers::{ERR, ERROR, ERROR_AT_LINE, ERRX};
use crate::runtime::host;

type Text = *const c_char;
/// Both architectures pass a `va_list` by its address.
type List = *mut c_void;

unsafe extern "C" {
    fn vwarn(format: Text, arguments: List);
    fn vwarnx(format: Text, arguments: List);
    fn vasprintf(result: *mut *mut c_char, format: Text, arguments: List) -> c_int;
    fn error(status: c_int, number: c_int, format: Text, ...);
    fn error_at_line(status: c_int, number: c_int, file: Text, line: c_uint, format: Text, ...);
}

pub fn stand_in(name: &str) -> Option<*const ()> {
    Some(match name {
        ERR | "verr" => fail_with_errno as *const (),
        ERRX | "verrx" => fail as *const (),
        ERROR => complain as *const (),
        ERROR_AT_LINE => complain_of_line as *const (),
        _ => return None,
    })
}

/// With the process to itself, a program's handlers run while its frames are still there, as they do in C.
fn end(status: c_int) -> ! {
    if host::runs_alone() {
        std::process::exit(host::final_status(status))
    } else {
        process_exit::exit_call(status)
    }
}

unsafe extern "C" fn fail_with_errno(status: c_int, format: Text, arguments: List) -> ! {
    // SAFETY: the program's own arguments.
    unsafe { vwarn(format, arguments) };
    end(status)
}

unsafe extern "C" fn fail(status: c_int, format: Text, arguments: List) -> ! {
    // SAFETY: as above.
    unsafe { vwarnx(format, arguments) };
    end(status)
}

unsafe extern "C" fn complain(status: c_int, number: c_int, format: Text, arguments: List) {
    // SAFETY: as above. With a status of 0 the library returns.
    unsafe { print_and_exit(status, format, arguments, |text| error(0, number, c"%s".as_ptr(), text)) }
}

unsafe extern "C" fn complain_of_line(
    status: c_int,
    number: c_int,
    file: Text,
    line: c_uint,
    format: Text,
    arguments: List,
) {
    // SAFETY: as above.
    unsafe {
        print_and_exit(status, format, arguments, |text| {
            error_at_line(0, number, file, line, c"%s".as_ptr(), text)
        })
    }
}

unsafe fn print_and_exit(status: c_int, format: Text, arguments: List, print: impl FnOnce(Text)) {
    let mut text = std::ptr::null_mut();
    // SAFETY: the caller's arguments suit the format, and the text is from `malloc`.
    unsafe {
        if vasprintf(&mut text, format, arguments) >= 0 {
            print(text);
            libc::free(text.cast());
        }
    }
    if status != 0 {
        end(status);
    }
}
