//! The functions that machine code finds in irpy: those that guards call, and stand-ins for some of C's.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use super::keeping::keeping_registers;
use super::stand_ins::process_exit;
use super::unwinding::raising;
use super::{Stop, TrapKind, arrays, interrupts, scratch, stack, thread_locals, traps};
use crate::compile::helpers::{
    ALLOCA, BAD_INDEX, CHECK_CALLEE, CHECK_STACK, CUT_SCRATCH, FORMAT, FREE_ARRAY, Fault,
    LIBRARY_THREAD_LOCAL, NEW_MESSAGE, POLL, RAISE_MESSAGE, RELEASE_BELOW, RESTORE, SCRATCH_DEPTH,
    THREAD_LOCAL, TRAP,
};
use crate::ir::ndarray;

/// The address of a helper that takes the place of anything else of that name in the process.
pub fn helper(name: &[u8]) -> Option<usize> {
    let address = match std::str::from_utf8(name).ok()? {
        TRAP => trap as *const (),
        BAD_INDEX => arrays::bad_index as *const (),
        ndarray::OUTER_STRIDE => arrays::outer_stride as *const (),
        ndarray::ALLOCATE => arrays::allocate as *const (),
        CHECK_CALLEE => check_callee as *const (),
        FREE_ARRAY => arrays::free_early as *const (),
        FORMAT => libc::snprintf as *const (),
        NEW_MESSAGE => raising::new_message as *const (),
        RAISE_MESSAGE => raising::raise_message as *const (),
        CHECK_STACK => keeping_registers!(stack::check),
        POLL => keeping_registers!(interrupts::poll),
        RELEASE_BELOW => scratch::release_below as *const (),
        ALLOCA => scratch::allocate as *const (),
        RESTORE => scratch::restore as *const (),
        SCRATCH_DEPTH => scratch::depth as *const (),
        CUT_SCRATCH => scratch::cut as *const (),
        #[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => {
            super::stand_ins::long_jump::long_jump as *const ()
        }
        THREAD_LOCAL => thread_locals::address as *const (),
        LIBRARY_THREAD_LOCAL => thread_locals::libraries::address as *const (),
        #[cfg(unix)]
        "pthread_create" => super::threads::create as *const (),
        "abort" => abort as *const (),
        "__assert_fail" => assertion_failed as *const (),
        "__stack_chk_fail" => stack_smashed as *const (),
        "exit" => process_exit::exit_call as *const (),
        #[cfg(unix)]
        "_exit" | "_Exit" => process_exit::exit_at_once_call as *const (),
        "__udivti3" => divide_unsigned as *const (),
        "__umodti3" => remainder_unsigned as *const (),
        "__divti3" => divide_signed as *const (),
        "__modti3" => remainder_signed as *const (),
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        name if let Some(address) = super::stand_ins::fatal_errors::stand_in(name) => address,
        name => super::objects::helper(name).or_else(|| super::kept_pointers::stand_in(name))?,
    };
    Some(address as usize)
}

/// Writes out what C's streams have buffered.
pub fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

pub(super) unsafe fn text_at(text: *const c_char) -> String {
    // SAFETY: callers pass terminated strings.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

extern "C" fn check_callee(place: usize, callee: usize, position: i64) {
    thread_local! {
        /// The bounds of the code that was last called, and how many images had gone by then.
        static KNOWN: Cell<(usize, usize, usize)> = const { Cell::new((0, 0, 0)) };
    }
    let ((start, end, gone_then), gone) = (KNOWN.get(), super::kept_pointers::images_gone());
    // Null has a trap of its own.
    if ((start..end).contains(&callee) && gone == gone_then) || callee == 0 {
        return;
    }
    if let Some(code) = super::residency_at(callee).and_then(|it| it.code()) {
        return KNOWN.set((code.start, code.end, gone));
    }
    traps::raise_at(place as u32, TrapKind::Other, describe_call_of_c(position))
}

fn describe_call_of_c(position: i64) -> String {
    let what = match position {
        ..0 => "may pass an aggregate".into(),
        0 => "passes the result".into(),
        _ => format!("passes argument {position}"),
    };
    format!("call of C, which {what} otherwise than LLVM does (declare it with abi=\"c\"), through a pointer")
}

extern "C" fn trap(number: usize) -> ! {
    let (fault, place) = Fault::decode(number);
    let (kind, what) = match fault {
        Fault::DivisionByZero => (TrapKind::Division, "division by zero"),
        Fault::DivisionOverflow => (TrapKind::Division, "overflow in division"),
        Fault::Unreachable => (TrapKind::Unreachable, "reached unreachable"),
        Fault::Trap => (TrapKind::Trap, "called llvm.trap"),
        Fault::DebugTrap => (TrapKind::Trap, "called llvm.debugtrap"),
        Fault::SanitizerTrap => (TrapKind::Trap, "called llvm.ubsantrap"),
    };
    traps::raise_at(place, kind, what.into())
}

extern "C" fn abort() -> ! {
    traps::raise(Stop::trap(TrapKind::Abort, "the program called abort"))
}

extern "C" fn stack_smashed() -> ! {
    traps::raise(Stop::trap(TrapKind::Bounds, "the program wrote past a variable on its stack"))
}

unsafe extern "C" fn assertion_failed(condition: *const c_char, file: *const c_char, line: u32) -> ! {
    // SAFETY: C's `assert` passes string literals.
    let message = unsafe { format!("{}:{line}: assertion failed: {}", text_at(file), text_at(condition)) };
    traps::raise(Stop::trap(TrapKind::Assertion, message))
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
