//! The arrays that programs make, on any engine. Each belongs to the innermost call from the host on its thread, and
//! is freed when that ends, unless the host has taken a share in it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::unwinding::raising::raise_exception;
use super::{TrapKind, traps};
use crate::ir::ndarray;

/// An array's items, which go with the last reference to this.
pub struct ArrayMemory {
    pub span: Range<usize>,
    _owner: Box<dyn Send + Sync>,
}

#[derive(Default)]
struct Arrays {
    /// The oldest first.
    starts: Vec<usize>,
    by_start: BTreeMap<usize, Arc<ArrayMemory>>,
}

thread_local! {
    static ARRAYS: RefCell<Arrays> = RefCell::default();
}

/// Until some program makes an array, calls need not look at their thread's.
static HAS_ANY_BEEN_MADE: AtomicBool = AtomicBool::new(false);

#[inline]
fn with_arrays<T>(work: impl FnOnce(&mut Arrays) -> T) -> Option<T> {
    HAS_ANY_BEEN_MADE.load(Relaxed).then(|| ARRAYS.try_with(|it| work(&mut it.borrow_mut())).ok()).flatten()
}

/// Owns the arrays that this thread makes while it lives.
pub struct ArrayScope(usize);

impl ArrayScope {
    #[inline]
    pub fn open() -> ArrayScope {
        ArrayScope(with_arrays(|arrays| arrays.starts.len()).unwrap_or(0))
    }
}

impl Drop for ArrayScope {
    #[inline]
    fn drop(&mut self) {
        with_arrays(|Arrays { starts, by_start }| {
            if starts.len() > self.0 {
                starts.drain(self.0..).for_each(|start| drop(by_start.remove(&start)));
            }
        });
    }
}

impl ArrayMemory {
    /// Gives the memory to the innermost scope. Dropping `owner` frees it. No other live array starts where it does.
    pub fn add(span: Range<usize>, owner: Box<dyn Send + Sync>) {
        HAS_ANY_BEEN_MADE.store(true, Relaxed);
        let mut array = Some(Arc::new(ArrayMemory { span: span.clone(), _owner: owner }));
        with_arrays(|arrays| {
            arrays.starts.push(span.start);
            arrays.by_start.extend(array.take().map(|array| (span.start, array)));
        });
        // On a thread that is ending, nothing would tell when the program has done with it.
        std::mem::forget(array);
    }

    /// The array that holds all of `span`, among those of the calls under way on this thread.
    pub fn around(span: &Range<usize>) -> Option<Arc<ArrayMemory>> {
        let nearest =
            with_arrays(|it| it.by_start.range(..=span.start).next_back().map(|(_, it)| it.clone()));
        nearest.flatten().filter(|it| span.end <= it.span.end)
    }
}

struct PlainBlock(usize);

impl Drop for PlainBlock {
    fn drop(&mut self) {
        // SAFETY: `allocate` got it from `calloc`, and this is its one owner.
        unsafe { libc::free(std::ptr::with_exposed_provenance_mut(self.0)) };
    }
}

/// For unchecked code.
pub(super) extern "C" fn allocate(bytes: usize) -> *mut c_void {
    // SAFETY: plain allocation.
    let block = unsafe { libc::calloc(bytes.max(1), 1) };
    adopt(block, bytes, PlainBlock)
}

/// Makes an array of a new block, or raises if that is null.
pub(super) fn adopt<T: Send + Sync + 'static>(
    block: *mut c_void,
    bytes: usize,
    owner: impl FnOnce(usize) -> T + Copy,
) -> *mut c_void {
    if block.is_null() {
        raise_exception("MemoryError".into(), ndarray::describe_lack_of_memory(bytes as u64));
    }
    let start = block.expose_provenance();
    ask_for_huge_pages(start..start + bytes);
    ArrayMemory::add(start..start + bytes, Box::new(owner(start)));
    block
}

/// Otherwise page faults take longer than filling a large array does.
fn ask_for_huge_pages(span: Range<usize>) {
    const LEAST_BYTES: usize = 4 << 20;
    #[cfg(target_os = "linux")]
    if span.len() >= LEAST_BYTES {
        let start = span.start.next_multiple_of(region::page::size());
        // SAFETY: this advice changes no contents, and the pages are mapped.
        unsafe {
            libc::madvise(std::ptr::with_exposed_provenance_mut(start), span.end - start, libc::MADV_HUGEPAGE)
        };
    }
}

/// It takes null too.
pub(super) extern "C" fn free_early(start: usize) {
    with_arrays(|Arrays { starts, by_start }| {
        if by_start.remove(&start).is_some() {
            starts.iter().rposition(|&it| it == start).map(|index| starts.remove(index));
        }
    });
}

pub(super) extern "C" fn outer_stride(stride: i64, size: i64, axis: i64) -> i64 {
    match ndarray::outer_stride(stride, size, axis) {
        Ok(stride) => stride,
        Err(message) => raise_exception("ValueError".into(), message),
    }
}

pub(super) extern "C" fn bad_index(place: usize, index: i64, size: i64, axis: i64) -> ! {
    traps::raise_at(place as u32, TrapKind::Bounds, ndarray::describe_bad_index(index, size, axis))
}
