//! Host code that machine code calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::unwinding::backtrace::is_called_by_libffi;
use super::{Stop, TrapKind, deferred, host, interrupts, traps};

/// What a stub reads: it calls `code(argument, frame)`, with the arguments in the frame, and finds the result
/// there.
#[repr(C)]
pub struct FrameCall {
    pub code: usize,
    pub argument: usize,
}

pub struct Hook {
    pub frame_size: usize,
    pub run: Box<HookFunction>,
    /// Whether a failure may skip the C frames between here and the nearest `enter`. If not, the result is zero,
    /// and the failure is deferred.
    pub unwinds: bool,
}

type HookFunction = dyn Fn(&mut [u8]) -> Result<(), Stop> + Send + Sync;

impl Hook {
    /// It is of use while this hook stays where it is.
    pub fn frame_call(&self) -> FrameCall {
        FrameCall { code: call as *const () as usize, argument: std::ptr::from_ref(self).expose_provenance() }
    }
}

unsafe extern "C" fn call(hook: &Hook, frame: *mut u8) {
    // SAFETY: the stub that calls this has a frame of the hook's size.
    let frame = unsafe { std::slice::from_raw_parts_mut(frame, hook.frame_size) };
    let outcome = traps::shielded(|| catch_unwind(AssertUnwindSafe(|| (hook.run)(frame))));
    let stop = match outcome {
        Ok(Ok(())) if !hook.unwinds => return,
        Ok(Ok(())) => match interrupts::take_turn() {
            Ok(()) => return,
            Err(stop) => stop,
        },
        Ok(Err(stop)) => stop,
        Err(_) => Stop::trap(TrapKind::Other, "irpy failed inside a callback"),
    };
    // Only with unwind tables can a call end that no `enter` began.
    if hook.unwinds && (cfg!(target_os = "linux") || traps::has_landing()) {
        traps::raise(stop);
    }
    frame.fill(0);
    deferred::defer(stop);
    if !traps::has_landing() && is_called_by_libffi() {
        host::tell_ctypes();
    }
}
