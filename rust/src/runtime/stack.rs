//! The check that turns stack overflow into a trap.
//!
//! Machine code cannot cheaply read a thread's limit. So each program has one word, the start of a
//! window of addresses known to be safe stack of some thread. A function whose frame is in the window
//! goes on; any other asks `check`, which knows the running thread's true limit.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};

use super::interrupts::watched;
use super::traps::{THREAD, raise};
use super::{Stop, TrapKind, interrupts};
use crate::compile::helpers::STACK_WINDOW;

/// Left free for the C library, callbacks and functions too small to be checked.
const RESERVE: usize = 1 << 18;
/// The most that is used of a stack without a limit.
const LARGEST_STACK: usize = 1 << 30;
/// A thread that finds itself outside a window this often moves it. Were it to do so at once, two threads in
/// one program would spend their time taking it from each other.
const MISSES_PER_MOVE: u32 = 1 << 10;

/// It lies in the program's own data.
#[repr(C)]
pub struct StackGuard {
    /// Machine code reads this word.
    window: AtomicUsize,
    /// The program's largest frame, which is in place before its function's check runs.
    largest_frame: AtomicUsize,
    /// Loops read this word.
    is_alerted: AtomicUsize,
}

pub(super) struct ThreadStack {
    /// All zeros until first needed.
    bounds: Cell<StackBounds>,
    misses: Cell<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct StackBounds {
    bottom: usize,
    /// The lowest address that is safe to use.
    pub limit: usize,
    pub top: usize,
}

impl ThreadStack {
    pub const fn unmeasured() -> ThreadStack {
        ThreadStack { bounds: Cell::new(StackBounds { bottom: 0, limit: 0, top: 0 }), misses: Cell::new(0) }
    }

    #[inline]
    pub fn bounds(&self) -> StackBounds {
        if self.bounds.get().limit == 0 {
            self.bounds.set(measure());
        }
        self.bounds.get()
    }

    /// False until the stack has been measured.
    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        let bounds = self.bounds.get();
        (bounds.bottom..bounds.top).contains(&address)
    }
}

impl StackGuard {
    pub fn set_largest_frame(&self, bytes: usize) {
        self.largest_frame.store(bytes, Relaxed);
    }

    /// Makes the program's next poll, and its next check of the stack, call the runtime.
    pub(super) fn alert(&self) {
        self.set_alerted(true);
        self.window.store(0, SeqCst);
    }

    pub(super) fn set_alerted(&self, is_alerted: bool) {
        self.is_alerted.store(is_alerted.into(), SeqCst);
    }

    /// Moves the window to just below the caller's frame.
    #[inline]
    pub(super) fn arm(&self, stack: &ThreadStack) -> Result<(), Stop> {
        let here = stack_address();
        let Some(room) = self.room(stack.bounds(), here) else {
            return Err(Stop::trap(TrapKind::Stack, "stack overflow: too little stack is left for a call"));
        };
        self.window.store(if room >= STACK_WINDOW { here - STACK_WINDOW } else { 0 }, Relaxed);
        Ok(())
    }

    /// The safe bytes below `here`. On a stack that is not the thread's own, 0: nothing is known.
    #[inline]
    fn room(&self, bounds: StackBounds, here: usize) -> Option<usize> {
        if here.wrapping_sub(bounds.bottom) > bounds.top - bounds.bottom {
            return Some(0);
        }
        here.checked_sub(bounds.limit + self.largest_frame.load(Relaxed))
    }

    /// Whether there is room. A program that is only called by others gets its window here.
    fn note_miss(&self, stack: &ThreadStack) -> bool {
        let (bounds, here) = (stack.bounds(), stack_address());
        let Some(room) = self.room(bounds, here) else { return false };
        stack.misses.set((stack.misses.get() + 1) % MISSES_PER_MOVE);
        let start = (here + STACK_WINDOW / 2).min(bounds.top).saturating_sub(STACK_WINDOW);
        if stack.misses.get() == 0 && room > 0 && start >= here - room {
            self.window.store(start, Relaxed);
        }
        true
    }
}

pub(super) extern "C" fn check(guard: &StackGuard) {
    if !THREAD.with(|thread| guard.note_miss(&thread.stack)) {
        raise(Stop::trap(TrapKind::Stack, "stack overflow"));
    }
    interrupts::take_turn().unwrap_or_else(|stop| raise(stop));
}

#[inline(always)]
pub(super) fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

#[cold]
fn measure() -> StackBounds {
    let (top, size) = thread_stack().unwrap_or((stack_address(), 2 * RESERVE));
    let size = size.min(LARGEST_STACK);
    let bottom = top - size;
    // A window may be left from an earlier thread whose stack lay here.
    watched::for_each(|guard| {
        if (bottom.saturating_sub(STACK_WINDOW)..top).contains(&guard.window.load(Relaxed)) {
            guard.window.store(0, Relaxed);
        }
    });
    StackBounds { bottom, limit: bottom + RESERVE.min(size / 2), top }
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
