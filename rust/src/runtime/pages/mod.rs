//! The memory of programs. Small ones share pages, as the system limits the number of mappings.
//!
//! A mapping has code in its first part and data in its second, so code reaches data by a short offset. It is
//! private, so after a `fork` each process has its own. Shared code pages never stop being executable: they
//! are writable too for as long as it takes to copy a program in.

mod free_list;

use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use region::Protection;

use self::free_list::FreeList;
use super::fork::ForkSafe;
use crate::error;
use crate::ir::Result;

/// The bytes of code in a shared mapping, and also of data.
const SHARED_PART: usize = 16 << 20;
/// A program with more code or data than this gets a mapping of its own, as does any on macOS, where no page
/// may be both writable and executable.
const LARGEST_SHARED: usize = if cfg!(target_os = "macos") { 0 } else { 1 << 20 };
/// No two programs share a line of the processor's cache.
const GRAIN: usize = 64;

static SHARED: ForkSafe<Vec<SharedMapping>> = ForkSafe::new(Vec::new());

struct Mapping(region::Allocation);

// SAFETY: it is only a range of addresses, which any thread may give back.
unsafe impl Send for Mapping {}
// SAFETY: a shared one only tells its addresses.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// The mapping, its code and its data. Pages start as zeros and cost nothing until touched.
    fn new(code_size: usize, data_size: usize) -> region::Result<(Mapping, Range<usize>, Range<usize>)> {
        let code_size = code_size.next_multiple_of(region::page::size());
        let allocation = region::alloc(code_size + data_size, Protection::READ_WRITE)?;
        let Range { start, end } = allocation.as_range();
        Ok((Mapping(allocation), start..start + code_size, start + code_size..end))
    }
}

struct SharedMapping {
    mapping: Mapping,
    free_code: FreeList,
    /// All zeros.
    free_data: FreeList,
}

/// The place of one program, given back when this goes.
pub struct Pages {
    code: Range<usize>,
    data: Range<usize>,
    code_start: usize,
    data_start: usize,
    own: Option<Mapping>,
    keeps_code_addresses: AtomicBool,
}

impl Pages {
    /// The data is all zeros.
    pub fn new(code: Layout, data: Layout) -> Result<Pages> {
        let padded =
            |it: Layout| (it.size().max(1) + it.align().saturating_sub(GRAIN)).next_multiple_of(GRAIN);
        let (code_size, data_size) = (padded(code), padded(data));
        let placed = if code_size.max(data_size) > LARGEST_SHARED {
            Mapping::new(code_size, data_size).map(|(mapping, code, data)| (Some(mapping), code, data))
        } else {
            SHARED.with(|shared| share(shared, code_size, data_size)).map(|(code, data)| (None, code, data))
        };
        let (own, code_range, data_range) = placed.map_err(|reason| {
            error!(
                Unsupported,
                format!("no memory for a program with {} bytes of globals: {reason}", data.size())
            )
        })?;
        Ok(Pages {
            code_start: code_range.start.next_multiple_of(code.align()),
            data_start: data_range.start.next_multiple_of(data.align()),
            code: code_range,
            data: data_range,
            own,
            keeps_code_addresses: AtomicBool::new(false),
        })
    }

    pub fn code_address(&self) -> usize {
        self.code_start
    }

    pub fn data_address(&self) -> usize {
        self.data_start
    }

    /// The code and the data.
    pub(super) fn ranges(&self) -> [Range<usize>; 2] {
        [self.code.clone(), self.data.clone()]
    }

    /// No later program gets the addresses of this one's code. The memory is still given back.
    pub(super) fn keep_code_addresses(&self) {
        self.keeps_code_addresses.store(true, Relaxed);
    }

    pub(super) fn data(&mut self) -> &mut [u8] {
        // SAFETY: the range is this program's, and writable.
        unsafe { std::slice::from_raw_parts_mut(self.data_start as *mut u8, self.data.end - self.data_start) }
    }

    pub(super) fn set_code(&mut self, code: &[u8]) -> Result<()> {
        assert!(code.len() <= self.code.end - self.code_start);
        let copy = |while_copying: Protection| {
            protect(&self.code, while_copying)?;
            // SAFETY: the range is this program's, and now writable. Nothing runs it yet.
            unsafe { (self.code_start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
            protect(&self.code, Protection::READ_EXECUTE)
        };
        let outcome = match self.own {
            Some(_) => copy(Protection::READ_WRITE),
            None => SHARED.with(|_| copy(Protection::READ_WRITE_EXECUTE)),
        };
        #[cfg(all(target_arch = "aarch64", unix))]
        {
            unsafe extern "C" {
                fn __clear_cache(start: usize, end: usize);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(self.code.start, self.code.end) };
        }
        outcome.map_err(|reason| {
            error!(Unsupported, format!("the system refuses pages for machine code: {reason}"))
        })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let is_kept = self.keeps_code_addresses.load(Relaxed);
        if self.own.is_some() {
            if is_kept && discard(self.code.start..self.data.end) {
                std::mem::forget(self.own.take());
            }
            return;
        }
        SHARED.with(|shared| {
            let is_home = |it: &SharedMapping| it.mapping.0.as_range().contains(&self.code.start);
            let index = shared.iter().position(is_home).expect("a mapping outlives its programs");
            let SharedMapping { free_code, free_data, .. } = &mut shared[index];
            release(
                &self.code,
                if is_kept { self.code.clone() } else { free_code.give_back(self.code.clone()) },
            );
            let zeroed = release(&self.data, free_data.give_back(self.data.clone()));
            for rest in [self.data.start..zeroed.start, zeroed.end..self.data.end] {
                // SAFETY: a part of this program's data, which nothing uses any more.
                unsafe { (rest.start as *mut u8).write_bytes(0, rest.len()) };
            }
            if free_code.largest() == SHARED_PART && shared.len() > 1 {
                shared.swap_remove(index);
            }
        });
    }
}

fn share(
    shared: &mut Vec<SharedMapping>,
    code_size: usize,
    data_size: usize,
) -> region::Result<(Range<usize>, Range<usize>)> {
    let has_room =
        |it: &SharedMapping| it.free_code.largest() >= code_size && it.free_data.largest() >= data_size;
    if !shared.iter().any(has_room) {
        let (mapping, code, data) = Mapping::new(SHARED_PART, SHARED_PART)?;
        protect(&code, Protection::READ_EXECUTE)?;
        shared.push(SharedMapping {
            mapping,
            free_code: FreeList::new(code),
            free_data: FreeList::new(data),
        });
    }
    let home = shared.iter_mut().find(|it| has_room(it)).expect("one was just made");
    Ok(home.free_code.take(code_size).zip(home.free_data.take(data_size)).expect("it has room"))
}

/// Applies to every page that `range` touches.
fn protect(range: &Range<usize>, protection: Protection) -> region::Result<()> {
    // SAFETY: these are code pages of ours, and no caller takes away what running code needs.
    unsafe { region::protect(range.start as *const u8, range.len(), protection) }
}

/// Gives the system the pages that `freed` touches and that lie wholly in `free`. Returns the part of `freed`
/// which that has made zeros.
fn release(freed: &Range<usize>, free: Range<usize>) -> Range<usize> {
    let page = region::page::size();
    let start = (freed.start / page * page).max(free.start.next_multiple_of(page));
    let end = freed.end.next_multiple_of(page).min(free.end / page * page);
    if start < end && discard(start..end) {
        start.max(freed.start)..end.min(freed.end)
    } else {
        freed.start..freed.start
    }
}

#[cfg(target_os = "linux")]
fn discard(pages: Range<usize>) -> bool {
    // SAFETY: no program has any of these pages.
    unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) == 0 }
}

#[cfg(not(target_os = "linux"))]
fn discard(_pages: Range<usize>) -> bool {
    false
}
