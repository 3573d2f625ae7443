//! Address space held back, so that running out of memory can be an error.
//!
//! Rust ends the process when an allocation fails. So a mapping that is never touched stays large enough for
//! the large blocks to double once more. An allocation that fails takes its place and goes on, and the next
//! checkpoint stops the work unless the reserve can be had again.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use crate::ir::URGENT;

/// For the small allocations between two checkpoints.
const SLACK: usize = 4 << 20;
/// No step makes more of the largest blocks double at once.
const MOST_DOUBLINGS: usize = 4;

static IS_SHORT: AtomicBool = AtomicBool::new(false);
/// The process that has a thread at work on what follows, or 0. A forked child so knows a lock that is not its own.
static LOCK: AtomicU32 = AtomicU32::new(0);
static START: AtomicUsize = AtomicUsize::new(0);
static SIZE: AtomicUsize = AtomicUsize::new(0);
/// The bytes in large blocks, and a bound on the largest.
static TOTAL: AtomicUsize = AtomicUsize::new(0);
static LARGEST: AtomicUsize = AtomicUsize::new(0);

fn locked<T>(work: impl FnOnce() -> T) -> T {
    let process = std::process::id();
    while LOCK.swap(process, Acquire) == process {
        std::thread::yield_now();
    }
    let result = work();
    LOCK.store(0, Release);
    result
}

fn wanted() -> usize {
    let (total, largest) = (TOTAL.load(Relaxed), LARGEST.load(Relaxed));
    SLACK + (total + largest).min(MOST_DOUBLINGS * largest)
}

/// It counts against the limits on address space and on committed memory, and takes no page.
fn map_untouched(size: usize) -> *mut libc::c_void {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new private mapping.
    unsafe { libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) }
}

/// A failure leaves the reserve as it was.
fn resize(size: usize) -> bool {
    let (start, old) = (START.load(Relaxed) as *mut libc::c_void, SIZE.load(Relaxed));
    // SAFETY: the mapping is the reserve's own, and nothing points into it.
    let start = unsafe {
        match (old, size) {
            (0, 0) => null_mut(),
            (0, _) => map_untouched(size),
            (_, 0) => {
                libc::munmap(start, old);
                null_mut()
            }
            _ => libc::mremap(start, old, size, libc::MREMAP_MAYMOVE),
        }
    };
    if start != libc::MAP_FAILED {
        START.store(start.addr(), Relaxed);
        SIZE.store(size, Relaxed);
    }
    start != libc::MAP_FAILED
}

fn adjust() -> bool {
    let (size, wanted) = (SIZE.load(Relaxed), wanted());
    let is_whole = (wanted..4 * wanted).contains(&size) || resize(wanted);
    IS_SHORT.store(!is_whole, Relaxed);
    is_whole
}

/// Notes that a large block of `old` bytes now has `new`; 0 for none.
pub(super) fn note(old: usize, new: usize) {
    locked(|| {
        let total = TOTAL.load(Relaxed) + new - old;
        TOTAL.store(total, Relaxed);
        LARGEST.store(LARGEST.load(Relaxed).max(new).min(total), Relaxed);
        if !adjust() && new > old {
            URGENT.store(true, Relaxed);
        }
    });
}

/// Gives up the reserve for an allocation that has failed, and tries that again.
#[cold]
pub(super) fn spend(allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    locked(|| {
        resize(0);
        IS_SHORT.store(true, Relaxed);
        URGENT.store(true, Relaxed);
        allocate()
    })
}

/// Whether the reserve was lacking when last looked at.
#[inline(always)]
pub fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// Whether there is none at all, so that even a small allocation may end the process.
pub fn is_spent() -> bool {
    SIZE.load(Relaxed) == 0
}

/// Whether the reserve is whole. If it can't be, it is at least enough for small work, where that is to be had.
#[cold]
pub fn replenish() -> bool {
    locked(|| {
        let is_whole = adjust();
        if !is_whole && is_spent() && !resize(SLACK) {
            URGENT.store(true, Relaxed);
        }
        is_whole
    })
}

/// Whether so much could be allocated beside the reserve.
pub fn has_room_for(bytes: usize) -> bool {
    let probe = map_untouched(bytes);
    // SAFETY: the mapping was just made.
    probe != libc::MAP_FAILED && unsafe { libc::munmap(probe, bytes) } == 0
}
