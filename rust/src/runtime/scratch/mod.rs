//! Memory for dynamic and very large `alloca`s.
//!
//! Frames on a thread's own stack end in order, so they share one chain of blocks, which a trap or a `longjmp`
//! cuts short. Any other frame, such as a coroutine's, has a chain to itself. Nothing here takes a lock or calls
//! `malloc`, and a signal handler may enter it, or jump out of it, at any instruction.

mod chain;
mod chunks;
mod lone_frames;
mod own_stack;

use self::chain::{LIMIT, Owner, Request};
pub(super) use self::own_stack::OwnStack;
use super::stack::stack_address;
use super::traps::{THREAD, has_landing, raise};
use super::{Stop, TrapKind};

/// What `depth` gives where the thread's chain must be left alone.
const NO_DEPTH: usize = usize::MAX;

/// A frame's state is 0 while it holds nothing. If odd, the other bits count its blocks in the thread's chain. If
/// even, it is the address of the newest in its own.
fn shared_blocks(state: usize) -> Option<usize> {
    (state % 2 == 1).then_some(state / 2)
}

pub(super) extern "C" fn allocate(state: &mut usize, size: usize, align: usize) -> *mut u8 {
    let owner = Owner { state: std::ptr::from_mut(state).addr(), stack: stack_address() };
    let (request, is_new) = (Request { size, align, owner }, *state == 0);
    let start = THREAD.with(|thread| {
        let may_share = is_new && thread.stack.contains(owner.stack) && thread.scratch.is_free(owner.stack);
        if !may_share && shared_blocks(*state).is_none() {
            // SAFETY: machine code changes its state only through this module.
            return unsafe { lone_frames::push(state, request) };
        }
        let start = thread.scratch.push(request, is_new, has_landing)?;
        *state = (*state | 1) + 2;
        Some(start)
    });
    start.unwrap_or_else(|| {
        let message =
            format!("stack overflow: an alloca of {size} bytes passes the limit of {} MiB", LIMIT >> 20);
        raise(Stop::trap(TrapKind::Stack, message))
    })
}

pub(super) extern "C" fn restore(state: &mut usize, earlier: usize) {
    match shared_blocks(*state) {
        _ if *state == earlier || *state == 0 => {}
        Some(held) if held > earlier / 2 => {
            *state = earlier;
            let address = std::ptr::from_mut(state).addr();
            THREAD.with(|thread| thread.scratch.release(address, held - earlier / 2));
        }
        Some(_) => {}
        // SAFETY: as in `allocate`.
        None => unsafe { lone_frames::restore(state, earlier) },
    }
}

pub(super) extern "C" fn depth() -> usize {
    let here = stack_address();
    THREAD.with(|thread| match thread.stack.contains(here) && thread.scratch.is_free(here) {
        true => thread.scratch.held(),
        false => NO_DEPTH,
    })
}

pub(super) extern "C" fn cut(depth: usize) {
    THREAD.with(|thread| {
        if depth != NO_DEPTH && thread.stack.contains(stack_address()) {
            thread.scratch.cut(depth);
        }
    });
}

/// Frees the blocks of the frames that lay below `stack`, which a trap or an exception has left.
pub(super) extern "C" fn release_below(stack: usize) {
    THREAD.with(|thread| {
        if thread.stack.contains(stack) && !thread.scratch.is_empty() && thread.scratch.is_free(stack) {
            thread.scratch.release_below(stack);
        }
    });
}

/// Spreads addresses over `count` places, which is a power of two.
fn place_of(address: usize, count: usize) -> usize {
    address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - count.ilog2())
}
