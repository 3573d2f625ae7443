//! Memory for dynamic and very large `alloca`s: a stack of heap blocks for each thread.
//!
//! A function's state is the number of blocks it holds. A trap frees those of the frames it skips, and so
//! does the program's `setjmp`. Those that a library's `setjmp` leaves behind go at the next chance.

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
    owner: Owner,
}

#[derive(Clone, Copy)]
struct Owner {
    /// The address of the function's state.
    state: usize,
    /// How far down the stack its call of `allocate` went.
    stack: usize,
}

thread_local! {
    static BLOCKS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

fn push(blocks: &mut Vec<Block>, size: usize, align: usize, owner: Owner) -> Option<*mut u8> {
    let below = blocks.last().map_or(0, |block| block.total);
    let total = size.checked_add(below + align + OVERHEAD).filter(|&total| total <= LIMIT)?;
    let memory = HeapBlock::new(Layout::from_size_align(size, align).ok()?)?;
    let start = memory.start();
    blocks.push(Block { _memory: memory, total, owner });
    THREAD.with(|thread| thread.scratch_blocks.set(blocks.len()));
    Some(start)
}

/// Whether the frame of `earlier` is gone: it lay deeper in this thread's stack, or a new one has its place.
fn is_abandoned(earlier: Owner, now: Owner, is_new: bool) -> bool {
    let is_one_stack = || {
        let bounds = THREAD.with(|thread| thread.stack.bounds());
        bounds.limit < earlier.stack && now.stack < bounds.top
    };
    if earlier.state == now.state { is_new } else { earlier.stack < now.stack && is_one_stack() }
}

pub(super) extern "C" fn allocate(held: &mut usize, size: usize, align: usize) -> *mut u8 {
    let marker = 0u8;
    let owner = Owner { state: std::ptr::from_mut(held).addr(), stack: (&raw const marker).addr() };
    let start = BLOCKS.with_borrow_mut(|blocks| {
        while blocks.pop_if(|block| is_abandoned(block.owner, owner, *held == 0)).is_some() {}
        push(blocks, size, align, owner)
    });
    let Some(start) = start else {
        let message =
            format!("stack overflow: an alloca of {size} bytes passes the limit of {} MiB", LIMIT >> 20);
        raise(Stop::Trap(message))
    };
    *held += 1;
    start
}

pub(super) extern "C" fn restore(held: &mut usize, earlier: usize) {
    if *held > earlier {
        let state = std::ptr::from_mut(held).addr();
        let first = BLOCKS.with_borrow(|blocks| {
            let mut own = blocks.iter().enumerate().rev().filter(|(_, block)| block.owner.state == state);
            own.nth(*held - earlier - 1).map(|(index, _)| index)
        });
        first.into_iter().for_each(keep);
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
