//! Memory for dynamic and very large `alloca`s: a stack of heap blocks for each thread.
//!
//! A function's state is the number of blocks it holds. A trap frees those of the frames it skips.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::RefCell;

use super::Stop;
use super::traps::{THREAD, raise};

/// The most that one thread holds at a time.
const LIMIT: usize = 1 << 28;
/// What a block is charged on top of its size, so that endless empty ones meet the limit too.
const OVERHEAD: usize = 64;

pub(super) struct HeapBlock {
    start: *mut u8,
    layout: Layout,
}

impl HeapBlock {
    pub fn new(layout: Layout) -> Option<HeapBlock> {
        let layout = Layout::from_size_align(layout.size().max(1), layout.align()).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc(layout) };
        (!start.is_null()).then(|| HeapBlock { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.start, self.layout) }
    }
}

struct Block {
    _memory: HeapBlock,
    /// The charge for this block and all below it.
    total: usize,
}

thread_local! {
    static BLOCKS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

fn push(blocks: &mut Vec<Block>, size: usize, align: usize) -> Option<*mut u8> {
    let below = blocks.last().map_or(0, |block| block.total);
    let total = size.checked_add(below + align + OVERHEAD).filter(|&total| total <= LIMIT)?;
    let memory = HeapBlock::new(Layout::from_size_align(size, align).ok()?)?;
    let start = memory.start();
    blocks.push(Block { _memory: memory, total });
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

pub(super) extern "C" fn depth() -> usize {
    THREAD.with(|thread| thread.scratch_blocks.get())
}

pub(super) extern "C" fn cut(count: usize) {
    if depth() > count {
        keep(count);
    }
}

/// Frees all but the oldest `count` blocks.
pub(super) fn keep(count: usize) {
    BLOCKS.with_borrow_mut(|blocks| {
        blocks.truncate(count);
        THREAD.with(|thread| thread.scratch_blocks.set(blocks.len()));
    });
}
