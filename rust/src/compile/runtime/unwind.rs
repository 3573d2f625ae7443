//! How a trap gets back to the host: it jumps to the thread's innermost `enter`.
//!
//! No signal handler is involved, and nothing is shared between threads. The jump skips only machine
//! code, C, and helpers that own nothing by then; host code runs `shielded` and is never skipped.

use std::cell::Cell;

use super::{StackGuard, jump, scratch};
use crate::compile::call::Stop;

pub(super) struct Thread {
    /// The stack pointer of the innermost `enter`, or 0.
    landing: Cell<usize>,
    /// How many blocks of dynamic `alloca` are live.
    pub scratch_blocks: Cell<usize>,
    /// The lowest address of the stack and the lowest that is safe to use; zeros until first needed.
    pub stack: Cell<(usize, usize)>,
}

thread_local! {
    pub(super) static THREAD: Thread =
        const { Thread { landing: Cell::new(0), scratch_blocks: Cell::new(0), stack: Cell::new((0, 0)) } };
    static REASON: Cell<Option<Stop>> = const { Cell::new(None) };
}

/// Runs `thunk(function, frame)`, and tells why if it was stopped.
///
/// # Safety
/// `thunk` is live code of that type, which suits `function` and `frame`.
#[inline]
pub unsafe fn enter(
    thunk: usize,
    function: usize,
    frame: *mut u8,
    guard: Option<&StackGuard>,
) -> Result<(), Stop> {
    THREAD.with(|thread| {
        if let Some(guard) = guard {
            guard.arm(thread)?;
        }
        let (outer, blocks) = (thread.landing.get(), thread.scratch_blocks.get());
        // SAFETY: the caller's promise.
        let returned = unsafe { jump::call(function, frame, thunk, thread.landing.as_ptr()) };
        thread.landing.set(outer);
        if returned { Ok(()) } else { Err(landed(blocks)) }
    })
}

#[cold]
fn landed(blocks: usize) -> Stop {
    scratch::keep(blocks);
    REASON.take().unwrap_or_else(|| Stop::Trap("the program stopped".into()))
}

pub(super) fn has_landing() -> bool {
    THREAD.with(|thread| thread.landing.get() != 0)
}

/// Runs host code, across which nothing may jump.
pub(super) fn shielded<T>(run: impl FnOnce() -> T) -> T {
    let outer = THREAD.with(|thread| thread.landing.replace(0));
    let result = run();
    THREAD.with(|thread| thread.landing.set(outer));
    result
}

/// Ends the innermost `enter`. The callers up to it must own nothing that needs dropping.
pub(super) fn raise(stop: Stop) -> ! {
    let landing = THREAD.with(|thread| thread.landing.get());
    if landing == 0 {
        eprintln!("irpy: compiled code stopped with no call to return to: {stop:?}");
        std::process::abort();
    }
    REASON.set(Some(stop));
    // SAFETY: `enter` and `shielded` keep `landing` at a live `jump::call` with no host code above it.
    unsafe { jump::abandon(landing) }
}
