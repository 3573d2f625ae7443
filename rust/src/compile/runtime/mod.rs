//! What machine code calls in irpy: traps, stack checks, callbacks and a few routines of libgcc.
#![allow(unsafe_code)]

mod jump;
mod scratch;
mod stack;
mod unwind;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use stack::{STACK_WINDOW, StackGuard};
pub use unwind::enter;

use super::call::{Callback, Datum, Signature, Stop};

/// `void (ptr message)`, which does not return.
pub const TRAP: &str = "irpy.trap";
/// `void (ptr guard, ptr message)`, which traps if the thread's stack is nearly used up.
pub const CHECK_STACK: &str = "irpy.check_stack";
/// `ptr (ptr state, i64 size, i64 align)`. `state` is a `ptr` slot of the caller's, null at first.
pub const ALLOCA: &str = "irpy.alloca";
/// `void (ptr state, ptr earlier)`, which frees what was allocated since `state` held `earlier`.
pub const RESTORE: &str = "irpy.restore";
/// `void (ptr hook, ptr frame)`, where `hook` is a `Hook`.
pub const CALL_HOST: &str = "irpy.call_host";

/// The address of a helper that takes the place of anything else of that name in the process.
pub fn helper(name: &[u8]) -> Option<usize> {
    let address = match std::str::from_utf8(name).ok()? {
        TRAP => trap as *const (),
        CHECK_STACK => stack::check as *const (),
        ALLOCA => scratch::allocate as *const (),
        RESTORE => scratch::restore as *const (),
        CALL_HOST => call_host as *const (),
        "abort" => abort as *const (),
        "__assert_fail" => assertion_failed as *const (),
        "exit" => exit as *const (),
        "__udivti3" => divide_unsigned as *const (),
        "__umodti3" => remainder_unsigned as *const (),
        "__divti3" => divide_signed as *const (),
        "__modti3" => remainder_signed as *const (),
        _ => return None,
    };
    Some(address as usize)
}

/// Writes out what C's streams have buffered.
pub fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Host code behind a C function: it finds its arguments in the frame and leaves its result there.
pub struct Hook {
    frame_size: usize,
    run: Box<HookFunction>,
    report: Box<dyn Fn(Stop) + Send + Sync>,
    /// Whether a failure may skip the C frames between here and the nearest `enter`.
    unwinds: bool,
}

type HookFunction = dyn Fn(&mut [u8]) -> Result<(), Stop> + Send + Sync;

impl Hook {
    pub fn frame_size(&self) -> usize {
        self.frame_size
    }

    /// A callback of the program. Its failure ends the call that the host made.
    pub fn for_callback(signature: Signature, callback: Arc<dyn Callback>) -> Hook {
        let (frame_size, reporter) = (signature.frame_size, callback.clone());
        let run = move |frame: &mut [u8]| {
            let arguments = signature.parameters.iter().map(|p| Datum::read(&p.shape, &frame[p.offset..]));
            let result = callback.call(&signature, arguments.collect())?;
            frame.fill(0);
            result.write(&signature.result, frame);
            Ok(())
        };
        Hook {
            frame_size,
            run: Box::new(run),
            report: Box::new(move |stop| reporter.report(stop)),
            unwinds: true,
        }
    }

    /// A way in for foreign code. A failure is reported, and the result is zero.
    pub fn for_foreign_caller(
        frame_size: usize,
        run: impl Fn(&mut [u8]) -> Result<(), Stop> + Send + Sync + 'static,
        report: impl Fn(Stop) + Send + Sync + 'static,
    ) -> Hook {
        Hook { frame_size, run: Box::new(run), report: Box::new(report), unwinds: false }
    }
}

unsafe extern "C" fn call_host(hook: &Hook, frame: *mut u8) {
    // SAFETY: the stub that calls this has a frame of the hook's size.
    let frame = unsafe { std::slice::from_raw_parts_mut(frame, hook.frame_size) };
    let outcome = unwind::shielded(|| catch_unwind(AssertUnwindSafe(|| (hook.run)(frame))));
    let stop = match outcome {
        Ok(Ok(())) => return,
        Ok(Err(stop)) => stop,
        Err(_) => Stop::Trap("irpy failed inside a callback".into()),
    };
    if hook.unwinds && unwind::has_landing() {
        unwind::raise(stop);
    }
    frame.fill(0);
    unwind::shielded(|| (hook.report)(stop));
}

unsafe fn text_at(text: *const c_char) -> String {
    // SAFETY: callers pass terminated strings.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

unsafe extern "C" fn trap(message: *const c_char) -> ! {
    // SAFETY: guards pass a constant string.
    unwind::raise(Stop::Trap(unsafe { text_at(message) }))
}

extern "C" fn abort() -> ! {
    unwind::raise(Stop::Trap("the program called abort".into()))
}

unsafe extern "C" fn assertion_failed(condition: *const c_char, file: *const c_char, line: u32) -> ! {
    // SAFETY: C's `assert` passes string literals.
    let message = unsafe { format!("{}:{line}: assertion failed: {}", text_at(file), text_at(condition)) };
    unwind::raise(Stop::Trap(message))
}

extern "C" fn exit(status: i32) -> ! {
    if !unwind::has_landing() {
        std::process::exit(status);
    }
    unwind::raise(Stop::Exit(status))
}

// A divisor of zero gets here only without guards, where any result will do.

extern "C" fn divide_unsigned(a: u128, b: u128) -> u128 {
    a.checked_div(b).unwrap_or(0)
}

extern "C" fn remainder_unsigned(a: u128, b: u128) -> u128 {
    a.checked_rem(b).unwrap_or(0)
}

extern "C" fn divide_signed(a: i128, b: i128) -> i128 {
    a.checked_div(b).unwrap_or(0)
}

extern "C" fn remainder_signed(a: i128, b: i128) -> i128 {
    a.checked_rem(b).unwrap_or(0)
}
