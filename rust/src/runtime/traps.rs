//! How a trap gets back to the host: it jumps to the thread's innermost `enter`.
//!
//! The jump skips only machine code, C, and helpers that own nothing by then. Where there is no `enter`, or the host's
//! frames lie in between, the outermost compiled call returns zero to its foreign caller, and the trap is deferred.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::stack::{StackGuard, ThreadStack};
use super::unwinding::backtrace::Survey;
use super::unwinding::{early_return, jump};
use super::{Stop, Trap, TrapKind, deferred, host, interrupts, scratch};

pub(super) struct Thread {
    /// The stack pointer of the innermost `enter`, or 0.
    landing: AtomicUsize,
    pub has_deferred: Cell<bool>,
    pub scratch: scratch::OwnStack,
    pub stack: ThreadStack,
}

impl Thread {
    #[inline]
    pub fn landing(&self) -> usize {
        self.landing.load(Relaxed)
    }

    /// Returns the one before.
    #[inline]
    fn set_landing(&self, landing: usize) -> usize {
        let before = self.landing();
        self.landing.store(landing, Relaxed);
        before
    }
}

thread_local! {
    pub(super) static THREAD: Thread =
        const { Thread { landing: AtomicUsize::new(0), has_deferred: Cell::new(false), scratch: scratch::OwnStack::empty(), stack: ThreadStack::unmeasured() } };
    /// It is full only during a jump, and with no destructor it lasts as long as its thread.
    static REASON: Cell<Option<ManuallyDrop<Stop>>> = const { Cell::new(None) };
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
        match guard {
            Some(guard) => guard.arm(&thread.stack).and_then(|()| interrupts::take_turn())?,
            // `scratch` needs them, and may run in a signal handler, where they can't be measured.
            None => _ = thread.stack.bounds(),
        }
        let (outer, held) = (thread.landing(), if thread.scratch.is_empty() { 0 } else { scratch::depth() });
        // SAFETY: the caller's promise.
        let returned = unsafe { jump::call(function, frame, thunk, thread.landing.as_ptr()) };
        let landing = thread.set_landing(outer);
        if !thread.scratch.is_empty() {
            scratch::cut(held);
        }
        let outcome = if returned { Ok(()) } else { Err(landed(landing)) };
        if thread.has_deferred.get() || host::has_reports() {
            deferred::settle(landing, outcome)
        } else {
            outcome
        }
    })
}

/// `stack` is where the stack ends now that the trap has landed.
#[cold]
fn landed(stack: usize) -> Stop {
    super::objects::close_slots_left_behind(stack);
    let mut stop = REASON
        .take()
        .map_or_else(|| Stop::trap(TrapKind::Other, "the program stopped"), ManuallyDrop::into_inner);
    if let Stop::Trap(trap) = &mut stop {
        trap.explain();
    }
    stop
}

pub(super) fn has_landing() -> bool {
    THREAD.with(|thread| thread.landing() != 0)
}

/// Whether `address` is in this thread's stack, in a frame older than the innermost `enter`.
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
pub(super) fn lies_beyond_landing(address: usize) -> bool {
    THREAD.with(|thread| {
        let (landing, bounds) = (thread.landing(), thread.stack.bounds());
        bounds.limit < landing && landing < address && address <= bounds.top
    })
}

/// Runs host code, across which nothing may jump.
pub(super) fn shielded<T>(run: impl FnOnce() -> T) -> T {
    let outer = THREAD.with(|thread| thread.set_landing(0));
    let result = run();
    THREAD.with(|thread| thread.set_landing(outer));
    result
}

/// As `raise`, for a helper that compiled code has called directly. `place` is one of that program's `Places`, and
/// `what` starts the message.
pub(super) fn raise_at(place: u32, kind: TrapKind, what: String) -> ! {
    let mut trap = Trap::new(kind, what);
    trap.place = Some(place);
    raise(Stop::Trap(trap))
}

/// Ends the innermost call from the host or, failing that, from foreign code. The helpers that have led here must
/// own nothing that needs dropping.
pub(super) fn raise(mut stop: Stop) -> ! {
    extern "C" fn hand_over(stack: usize) {
        deferred::defer(left_foreign_call(stack));
    }
    extern "C" fn hand_over_to_libffi(stack: usize) {
        hand_over(stack);
        host::tell_ctypes();
    }
    /// The signal may have stopped the host halfway.
    extern "C" fn report(stack: usize) {
        host::report(left_foreign_call(stack));
    }
    let landing = THREAD.with(Thread::landing);
    let Survey { calls, caller, is_in_signal_handler, is_caller_libffi } = Survey::new(landing);
    if caller.is_none() && landing == 0 {
        eprintln!("irpy: compiled code stopped with no call to return to: {stop:?}");
        std::process::abort();
    }
    match &mut stop {
        Stop::Trap(trap) if trap.stack.is_empty() => trap.backtrace = calls,
        _ => drop(calls),
    }
    REASON.set(Some(ManuallyDrop::new(stop)));
    // SAFETY: `enter` and `shielded` keep `landing` at a live `jump::call`, and the survey has found the caller's
    // frame live. No host code lies below either.
    unsafe {
        match caller {
            None => jump::abandon(landing),
            Some(caller) if is_in_signal_handler && landing == 0 => early_return::return_to(&caller, report),
            Some(caller) if is_caller_libffi && landing == 0 => {
                early_return::return_to(&caller, hand_over_to_libffi)
            }
            Some(caller) => early_return::return_to(&caller, hand_over),
        }
    }
}

/// `stack` is the foreign caller's stack pointer.
fn left_foreign_call(stack: usize) -> Stop {
    scratch::release_below(stack);
    landed(stack)
}

/// The start of every exception, in the Itanium C++ ABI.
#[repr(C)]
pub(super) struct Exception {
    _class: u64,
    cleanup: Option<unsafe extern "C" fn(reason: i32, exception: *mut Exception)>,
}

/// A personality routine that makes a trap of an exception which nothing below `enter` has caught.
pub(super) unsafe extern "C" fn catch_exception(
    _version: i32,
    actions: i32,
    class: u64,
    exception: *mut Exception,
    frame: *mut std::ffi::c_void,
) -> i32 {
    const UNCAUGHT: &str = "the program threw an exception, and did not catch it";
    const SEARCHING: i32 = 1;
    const FORCED: i32 = 8;
    const CAUGHT: i32 = 1;
    const END_OF_STACK: i32 = 5;
    const HANDLER_FOUND: i32 = 6;
    const GO_ON: i32 = 8;
    if actions & FORCED != 0 {
        // SAFETY: the unwinder is at a frame of `jump::call`, which never resumes, as its thread is ending.
        unsafe { end_stack_at(frame) };
        scratch::cut(0);
        THREAD.with(|thread| thread.set_landing(0));
        return GO_ON;
    }
    if !has_landing() {
        return END_OF_STACK;
    }
    // SAFETY: the unwinder passes a live exception.
    let thrown = unsafe { super::unwinding::cxx_exceptions::Thrown::new(class, exception.cast()) };
    if actions & SEARCHING != 0 {
        if thrown.is_some_and(|it| it.terminate()) {
            raise(Stop::trap(TrapKind::Exception, "the program's terminate handler returned"));
        }
        return HANDLER_FOUND;
    }
    if let Some(message) = thrown.and_then(|it| it.catch()).map(|text| format!("{UNCAUGHT}: {text}")) {
        raise(Stop::trap(TrapKind::Exception, message));
    }
    // SAFETY: the unwinder passes a live exception, which its catcher is to delete.
    unsafe { (*exception).cleanup.inspect(|cleanup| cleanup(CAUGHT, exception)) };
    raise(Stop::trap(TrapKind::Exception, UNCAUGHT))
}

/// Clears the frame's return address, so that `pthread_exit` unwinds no host code.
unsafe fn end_stack_at(frame: *mut std::ffi::c_void) {
    cfg_select! {
        target_os = "linux" => {
            const FRAME_POINTER: i32 = if cfg!(target_arch = "x86_64") { 6 } else { 29 };
            // SAFETY: on both architectures, the return address follows the word that the frame pointer points to.
            unsafe { (super::unwinding::backtrace::_Unwind_GetGR(frame, FRAME_POINTER) as *mut usize).add(1).write(0) };
        }
        _ => { let _ = frame; }
    }
}
