//! A stack of blocks, each behind a header. One store adds or removes a block, so a chain is whole at every instruction.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::chunks::{self, Chunk, LARGEST_KEPT};

/// The most that one chain holds at a time.
pub const LIMIT: usize = 1 << 28;
const LEAST_ALIGN: usize = 16;

#[derive(Clone, Copy)]
pub struct Owner {
    /// The address of the function's state.
    pub state: usize,
    /// How far down the stack its call of `allocate` went.
    pub stack: usize,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub size: usize,
    pub align: usize,
    pub owner: Owner,
}

#[derive(Clone, Copy)]
pub struct Block {
    older: *mut Block,
    chunk: NonNull<Chunk>,
    /// Where in the chunk the next header may go.
    end: usize,
    /// The charge for this block and all below it.
    pub total: usize,
    pub owner: Owner,
}

/// No two of a chain's methods may be under way at once. One that a jump has left is no longer under way.
pub struct Chain(AtomicPtr<Block>);

impl Chain {
    pub const fn empty() -> Chain {
        Chain(AtomicPtr::new(null_mut()))
    }

    /// # Safety
    /// `address` is what `address` gave for a chain that has not been used since.
    pub unsafe fn at(address: usize) -> Chain {
        Chain(AtomicPtr::new(std::ptr::with_exposed_provenance_mut(address)))
    }

    /// That of the newest block, or 0.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.load(Acquire).expose_provenance()
    }

    /// The newest first.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        // SAFETY: each link is null or leads to a header, which stays until it is popped.
        let read = |link: *mut Block| unsafe { link.as_ref() }.copied();
        let mut link = self.0.load(Acquire);
        std::iter::from_fn(move || read(link).inspect(|block| link = block.older))
    }

    pub fn newest(&self) -> Option<Block> {
        self.blocks().next()
    }

    pub fn push(&self, Request { size, align, owner }: Request) -> Option<*mut u8> {
        let (newest, align) = (self.newest(), align.max(LEAST_ALIGN));
        let charge = size.checked_add(align + size_of::<Block>())?;
        let total = charge.checked_add(newest.map_or(0, |it| it.total)).filter(|&total| total <= LIMIT)?;
        // SAFETY: a chunk lives as long as any block in it.
        let room = newest.map_or(0, |it| unsafe { it.chunk.as_ref() }.size());
        let (chunk, offset) = match newest {
            Some(block) if block.end + charge <= room => (block.chunk, block.end),
            _ => {
                let wanted = (size_of::<Chunk>() + charge).max((2 * room).min(LARGEST_KEPT));
                (chunks::take(wanted)?, size_of::<Chunk>())
            }
        };
        // SAFETY: the chunk has `charge` unused bytes at `offset`, which is aligned for a header.
        unsafe {
            let header = chunk.byte_add(offset).cast::<Block>().as_ptr();
            let start = header.add(1).cast::<u8>().map_addr(|it| (it + align - 1) & !(align - 1));
            let end = (start.addr() + size - chunk.addr().get()).next_multiple_of(align_of::<Block>());
            header.write(Block { older: self.0.load(Acquire), chunk, end, total, owner });
            self.0.store(header, Release);
            Some(start)
        }
    }

    /// Frees the newest block, for as long as `goes` says so.
    pub fn pop_while(&self, mut goes: impl FnMut(&Block) -> bool) {
        while let Some(block) = self.newest().filter(&mut goes) {
            self.0.store(block.older, Release);
            if self.newest().is_none_or(|older| older.chunk != block.chunk) {
                // SAFETY: this was the last block in it.
                unsafe { chunks::give_back(block.chunk) };
            }
        }
    }
}
