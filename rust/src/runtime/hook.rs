//! Host code that machine code calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Stop, TrapKind, traps};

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
    /// Told of a failure that has no caller to go back to. The result is then zero.
    pub report: Box<dyn Fn(Stop) + Send + Sync>,
    /// Whether a failure may skip the C frames between here and the nearest `enter`.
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
        Ok(Ok(())) => return,
        Ok(Err(stop)) => stop,
        Err(_) => Stop::trap(TrapKind::Other, "irpy failed inside a callback"),
    };
    if hook.unwinds && traps::has_landing() {
        traps::raise(stop);
    }
    frame.fill(0);
    traps::shielded(|| (hook.report)(stop));
}
