//! Heap blocks from `new_ndarray`, which only the host frees.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Fill, Memory};
use crate::interp::cell::{Cell, Provenance};
use crate::interp::choices::Arbitrary;
use crate::interp::stop::Outcome;

/// As from `calloc`.
const ALIGN: u64 = 16;

/// A live array, as the host names it.
#[derive(Clone, Copy)]
pub struct ArrayBlock(Provenance);

#[derive(Clone, Default)]
pub(super) struct Arrays {
    slots: FxHashSet<usize>,
    /// Those that the host has yet to take.
    new: Vec<(ArrayBlock, usize)>,
}

impl Memory {
    pub(crate) fn allocate_array(&mut self, bytes: u64) -> Outcome<Cell> {
        // With no bytes, it would have no address in the host.
        let pointer = self.allocate_heap(bytes.max(1), ALIGN, Fill::Zero)?;
        self.arrays.slots.insert(pointer.provenance().slot());
        self.arrays.new.push((ArrayBlock(pointer.provenance()), bytes as usize));
        Ok(pointer)
    }

    pub(crate) fn is_array(&self, block: Provenance) -> bool {
        self.arrays.slots.contains(&block.slot())
    }

    /// Each with where its bytes lie in the host, until it is released.
    pub fn take_new_arrays(&mut self) -> Vec<(ArrayBlock, Range<usize>)> {
        let place = |(array, bytes): (ArrayBlock, usize)| {
            let start = self.allocations[array.0.slot()].bytes.get().as_ptr() as usize;
            (array, start..start + bytes)
        };
        std::mem::take(&mut self.arrays.new).into_iter().map(place).collect()
    }

    /// The choices that its items rest on, if the host has seen it.
    pub fn array_rests_on(&self, ArrayBlock(block): ArrayBlock) -> Arbitrary {
        if self.allocations[block.slot()].shown { self.contents_rest_on(block) } else { Arbitrary::empty() }
    }

    pub fn release_array(&mut self, ArrayBlock(block): ArrayBlock) {
        self.arrays.slots.remove(&block.slot());
        self.release(block);
    }
}
