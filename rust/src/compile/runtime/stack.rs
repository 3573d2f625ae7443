//! The check that turns stack overflow into a trap.
//!
//! Machine code cannot cheaply read a thread's limit. So each program has one word, the start of a
//! window of addresses known to be safe stack of the thread that entered last. A function whose frame
//! is in the window goes on; any other asks `check`, which knows the running thread's true limit.

use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::unwind::{THREAD, Thread, raise};
use crate::compile::call::Stop;

/// The size of the window.
pub const STACK_WINDOW: usize = 1 << 19;
/// Left free for the C library, callbacks and functions too small to be checked.
const RESERVE: usize = 1 << 18;
/// The most that is used of a stack without a limit.
const LARGEST_STACK: usize = 1 << 30;

#[derive(Default)]
#[repr(C)]
pub struct StackGuard {
    /// Machine code reads this word.
    window: AtomicUsize,
    /// The program's largest frame, which is in place before its function's check runs.
    largest_frame: AtomicUsize,
}

impl StackGuard {
    pub fn set_largest_frame(&self, bytes: usize) {
        self.largest_frame.store(bytes, Relaxed);
    }

    /// Moves the window to just below the caller's frame.
    #[inline]
    pub(super) fn arm(&self, thread: &Thread) -> Result<(), Stop> {
        let here = stack_address();
        let Some(room) = self.room(thread, here) else {
            return Err(Stop::Trap("stack overflow: too little stack is left for a call".into()));
        };
        self.window.store(if room >= STACK_WINDOW { here - STACK_WINDOW } else { 0 }, Relaxed);
        Ok(())
    }

    /// The safe bytes below `here`. On a stack that is not the thread's own, 0: nothing is known.
    #[inline]
    fn room(&self, thread: &Thread, here: usize) -> Option<usize> {
        let (mut bottom, mut limit) = thread.stack.get();
        if limit == 0 {
            (bottom, limit) = measure();
            thread.stack.set((bottom, limit));
        }
        if here.wrapping_sub(bottom) > LARGEST_STACK {
            return Some(0);
        }
        here.checked_sub(limit + self.largest_frame.load(Relaxed))
    }
}

pub(super) unsafe extern "C" fn check(guard: &StackGuard, message: *const c_char) {
    if THREAD.with(|thread| guard.room(thread, stack_address())).is_none() {
        // SAFETY: guards pass a constant string.
        raise(Stop::Trap(unsafe { super::text_at(message) }));
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

#[cold]
fn measure() -> (usize, usize) {
    let (top, size) = thread_stack().unwrap_or((stack_address(), 2 * RESERVE));
    let size = size.min(LARGEST_STACK);
    (top - size, top - size + RESERVE.min(size / 2))
}

/// The top and the size of the running thread's stack.
#[cfg(not(any(target_os = "macos", windows)))]
fn thread_stack() -> Option<(usize, usize)> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut bottom, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only once filled in, and destroyed after.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (status == 0).then_some((bottom as usize + size, size))
    }
}

#[cfg(target_os = "macos")]
fn thread_stack() -> Option<(usize, usize)> {
    // SAFETY: both only read facts of the running thread.
    unsafe {
        let thread = libc::pthread_self();
        Some((libc::pthread_get_stackaddr_np(thread) as usize, libc::pthread_get_stacksize_np(thread)))
    }
}

#[cfg(windows)]
fn thread_stack() -> Option<(usize, usize)> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThreadStackLimits(bottom: &mut usize, top: &mut usize);
    }
    let (mut bottom, mut top) = (0, 0);
    GetCurrentThreadStackLimits(&mut bottom, &mut top);
    Some((top, top - bottom))
}
