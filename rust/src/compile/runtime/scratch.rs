//! Memory for dynamic and very large `alloca`s: a stack of heap blocks for each thread.
//!
//! A function's state is the number of blocks it holds. A trap frees those of the frames it skips.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::RefCell;

use super::unwind::{THREAD, raise};
use crate::compile::call::Stop;

/// The most that one thread holds at a time.
const LIMIT: usize = 1 << 28;
/// What a block is charged on top of its size, so that endless empty ones meet the limit too.
const OVERHEAD: usize = 64;

struct Block {
    start: *mut u8,
    layout: Layout,
    /// The charge for this block and all below it.
    total: usize,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: allocated in `push` with this layout.
        unsafe { dealloc(self.start, self.layout) }
    }
}

thread_local! {
    static BLOCKS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

fn push(blocks: &mut Vec<Block>, size: usize, align: usize) -> Option<*mut u8> {
    let below = blocks.last().map_or(0, |block| block.total);
    let total = size.checked_add(below + align + OVERHEAD).filter(|&total| total <= LIMIT)?;
    let layout = Layout::from_size_align(size.max(1), align).ok()?;
    // SAFETY: the size is not zero.
    let start = Some(unsafe { alloc(layout) }).filter(|start| !start.is_null())?;
    blocks.push(Block { start, layout, total });
    THREAD.with(|thread| thread.scratch_blocks.set(blocks.len()));
    Some(start)
}

pub(super) extern "C" fn allocate(held: &mut usize, size: usize, align: usize) -> *mut u8 {
    let Some(start) = BLOCKS.with_borrow_mut(|blocks| push(blocks, size, align)) else {
        let message =
            format!("stack overflow: an alloca of {size} bytes passes the limit of {} MiB", LIMIT >> 20);
        raise(Stop::Trap(message))
    };
    *held += 1;
    start
}

pub(super) extern "C" fn restore(held: &mut usize, earlier: usize) {
    if *held > earlier {
        keep(THREAD.with(|thread| thread.scratch_blocks.get()).saturating_sub(*held - earlier));
        *held = earlier;
    }
}

/// Frees all but the oldest `count` blocks.
pub(super) fn keep(count: usize) {
    BLOCKS.with_borrow_mut(|blocks| {
        blocks.truncate(count);
        THREAD.with(|thread| thread.scratch_blocks.set(blocks.len()));
    });
}
