//! The memory of records, which is never given back.

use crate::runtime::fork::ForkSafe;

/// Code that follows pointers reads records all over, so beyond the first piece they lie in huge pages.
const FIRST_PIECE: usize = 1 << 18;
const HUGE_PAGE: usize = 1 << 21;
const LINE: usize = 64;

/// What is left of the newest piece.
static REST: ForkSafe<std::ops::Range<usize>> = ForkSafe::new(0..0);

/// Null if memory is short. `bytes` is far less than a piece.
pub fn take(bytes: usize) -> *mut u8 {
    let bytes = bytes.next_multiple_of(LINE);
    let start = REST.with(|rest| {
        if rest.len() < bytes {
            *rest = new_piece(rest.end == 0)?;
        }
        rest.start += bytes;
        Some(rest.start - bytes)
    });
    std::ptr::with_exposed_provenance_mut(start.unwrap_or(0))
}

fn new_piece(is_first: bool) -> Option<std::ops::Range<usize>> {
    let (size, align) = if is_first { (FIRST_PIECE, LINE) } else { (HUGE_PAGE, HUGE_PAGE) };
    let mut pages = region::alloc(size + align, region::Protection::READ_WRITE).ok()?;
    let start = pages.as_mut_ptr::<u8>().expose_provenance().next_multiple_of(align);
    std::mem::forget(pages);
    #[cfg(target_os = "linux")]
    if !is_first {
        // SAFETY: advice about pages that were just mapped.
        unsafe { libc::madvise(std::ptr::with_exposed_provenance_mut(start), size, libc::MADV_HUGEPAGE) };
    }
    Some(start..start + size)
}
