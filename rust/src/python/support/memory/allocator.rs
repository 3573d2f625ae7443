//! Large blocks of memory are mappings, and for the builder come in huge pages. An arena is written once from start
//! to end, so with small pages the faults cost a fifth of building an instruction.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::reserve;

const SMALL_PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// From here on, clearing one huge page costs less than the faults of the small ones.
const LARGE: usize = 768 << 10;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// How many calls of `in_small_pages` are under way. It is shared, since their work starts threads of its own.
static WANTING_SMALL_PAGES: AtomicUsize = AtomicUsize::new(0);

/// For work with many arrays, each of which would waste much of a huge page.
pub fn in_small_pages<T>(work: impl FnOnce() -> T) -> T {
    struct Done;
    impl Drop for Done {
        fn drop(&mut self) {
            WANTING_SMALL_PAGES.fetch_sub(1, Relaxed);
        }
    }
    WANTING_SMALL_PAGES.fetch_add(1, Relaxed);
    let _done = Done;
    work()
}

#[inline]
fn is_large(size: usize, layout: Layout) -> bool {
    size >= LARGE && layout.align() <= SMALL_PAGE
}

fn whole_pages(size: usize) -> usize {
    size.next_multiple_of(HUGE_PAGE)
}

/// Zeroed memory, or null. It starts on a huge page if there is room to choose.
fn map(size: usize) -> *mut u8 {
    let (length, access) = (whole_pages(size), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: a new private mapping, from which the unaligned ends are cut.
    unsafe {
        let anywhere = |length| {
            let mapped = libc::mmap(null_mut(), length, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
            if mapped == libc::MAP_FAILED { null_mut() } else { mapped }
        };
        let mapped = anywhere(length + HUGE_PAGE);
        if mapped.is_null() {
            return anywhere(length).cast();
        }
        let lead = whole_pages(mapped.addr()) - mapped.addr();
        let start = mapped.byte_add(lead);
        libc::munmap(mapped, lead);
        libc::munmap(start.byte_add(length), HUGE_PAGE - lead);
        if WANTING_SMALL_PAGES.load(Relaxed) == 0 {
            libc::madvise(start, length, libc::MADV_HUGEPAGE);
        }
        start.cast()
    }
}

/// Tries again at the cost of the reserve. `old` and `new` are the sizes of the large blocks given up and asked for.
#[inline(always)]
fn insist(old: usize, new: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let mut block = allocate();
    if block.is_null() {
        block = reserve::spend(allocate);
    }
    if old != new && !block.is_null() {
        reserve::note(whole_pages(old), whole_pages(new));
    }
    block
}

/// Between mappings the pages move, and nothing is copied.
///
/// # Safety
/// `block` is a mapping of `old` bytes, which is given up on success.
unsafe fn remap(block: *mut u8, old: usize, new: usize) -> *mut u8 {
    let (moved, old, new) = (map(new), whole_pages(old), whole_pages(new));
    // SAFETY: the caller's promise. Without room for both at once, it goes wherever the system puts it.
    let result = unsafe {
        match moved.is_null() {
            true => libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE),
            false => libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, moved),
        }
    };
    if result == libc::MAP_FAILED { null_mut() } else { result.cast() }
}

// SAFETY: a block's size, which every call is given, says whether it is a mapping or the system's.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.size() {
            size if is_large(size, layout) => insist(0, size, || map(size)),
            _ => insist(0, 0, || unsafe { System.alloc(layout) }),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match layout.size() {
            size if is_large(size, layout) => insist(0, size, || map(size)),
            _ => insist(0, 0, || unsafe { System.alloc_zeroed(layout) }),
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_large(layout.size(), layout) {
            unsafe { libc::munmap(block.cast(), whole_pages(layout.size())) };
            reserve::note(whole_pages(layout.size()), 0);
        } else {
            unsafe { System.dealloc(block, layout) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (is_large(layout.size(), layout), is_large(size, layout)) {
            (false, false) => insist(0, 0, || unsafe { System.realloc(block, layout, size) }),
            (true, true) => insist(layout.size(), size, || unsafe { remap(block, layout.size(), size) }),
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
