//! The chain that the frames on a thread's own stack share.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, compiler_fence};

use super::chain::{Chain, Owner, Request};
use crate::runtime::stack::stack_address;

/// An empty block that no frame owns. It holds the first chunk until the call from the host ends.
const FLOOR: Request = Request { size: 0, align: 1, owner: Owner { state: 0, stack: usize::MAX } };

/// Only a frame for which `is_free` has held may use it: no work on the chain lies suspended below that frame.
pub struct OwnStack {
    chain: Chain,
    /// Where on the stack the chain is being worked on, or 0.
    busy_at: AtomicUsize,
}

impl OwnStack {
    pub const fn empty() -> OwnStack {
        OwnStack { chain: Chain::empty(), busy_at: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.chain.address() == 0
    }

    /// False in a signal handler that has interrupted work on the chain. Work that lay deeper was left by a jump.
    pub(super) fn is_free(&self, here: usize) -> bool {
        self.busy_at.load(Relaxed) <= here
    }

    #[inline]
    fn work<T>(&self, work: impl FnOnce(&Chain) -> T) -> T {
        self.busy_at.store(stack_address(), Relaxed);
        compiler_fence(SeqCst);
        let result = work(&self.chain);
        compiler_fence(SeqCst);
        self.busy_at.store(0, Relaxed);
        result
    }

    /// First it frees what a library's `longjmp` or an exception has left behind: the blocks of frames that lay
    /// deeper, or where a new one now lies.
    pub(super) fn push(&self, request: Request, is_new: bool, will_be_cut: fn() -> bool) -> Option<*mut u8> {
        let now = request.owner;
        self.work(|chain| {
            chain.pop_while(
                |it| if it.owner.state == now.state { is_new } else { it.owner.stack < now.stack },
            );
            if self.is_empty() && will_be_cut() {
                chain.push(FLOOR);
            }
            chain.push(request)
        })
    }

    /// Frees the newest `count` blocks of the frame with this state, and any that its callees have left.
    pub(super) fn release(&self, state: usize, count: usize) {
        self.work(|chain| {
            let first = chain.blocks().filter(|it| it.owner.state == state).nth(count - 1);
            chain.pop_while(|it| first.is_some_and(|first| it.total >= first.total));
        });
    }

    /// A function's state lies in its frame. The floor has none.
    pub(super) fn release_below(&self, stack: usize) {
        self.work(|chain| chain.pop_while(|it| (1..stack).contains(&it.owner.state)));
    }

    pub(super) fn held(&self) -> usize {
        self.work(|chain| chain.newest().map_or(0, |it| it.total))
    }

    /// Frees what has come since `held` gave `earlier`.
    pub(super) fn cut(&self, earlier: usize) {
        self.work(|chain| chain.pop_while(|it| it.total > earlier));
    }
}
