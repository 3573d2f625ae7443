//! Large blocks of memory come in huge pages. An arena is written once from start to end, so with small
//! pages the faults cost a fifth of building an instruction.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

const HUGE_PAGE: usize = 2 << 20;
/// From here on, clearing one huge page costs less than the faults of the small ones.
const LARGE: usize = 768 << 10;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn is_large(size: usize, layout: Layout) -> bool {
    size >= LARGE && layout.align() <= HUGE_PAGE
}

fn whole_pages(size: usize) -> usize {
    size.next_multiple_of(HUGE_PAGE)
}

/// Zeroed memory that starts on a huge page, or null.
fn map(size: usize) -> *mut u8 {
    let (length, access) = (whole_pages(size), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: a new private mapping, from which the unaligned ends are cut.
    unsafe {
        let mapped = libc::mmap(
            null_mut(),
            length + HUGE_PAGE,
            access,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            -1,
            0,
        );
        if mapped == libc::MAP_FAILED {
            return null_mut();
        }
        let lead = whole_pages(mapped.addr()) - mapped.addr();
        let start = mapped.byte_add(lead);
        libc::munmap(mapped, lead);
        libc::munmap(start.byte_add(length), HUGE_PAGE - lead);
        libc::madvise(start, length, libc::MADV_HUGEPAGE);
        start.cast()
    }
}

// SAFETY: a block's size, which every call is given, says whether it is a mapping or the system's.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout) { map(layout.size()) } else { unsafe { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout) {
            map(layout.size())
        } else {
            unsafe { System.alloc_zeroed(layout) }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_large(layout.size(), layout) {
            unsafe { libc::munmap(block.cast(), whole_pages(layout.size())) };
        } else {
            unsafe { System.dealloc(block, layout) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (was_large, will_be_large) = (is_large(layout.size(), layout), is_large(size, layout));
        unsafe {
            if !was_large && !will_be_large {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if moved.is_null() {
                return moved;
            }
            // Between mappings the pages move, and nothing is copied.
            let (old, new, how) =
                (whole_pages(layout.size()), whole_pages(size), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
            if !(was_large && will_be_large) {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            } else if libc::mremap(block.cast(), old, new, how, moved) == libc::MAP_FAILED {
                return null_mut();
            }
            moved
        }
    }
}
