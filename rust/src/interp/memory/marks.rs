//! What memory keeps for the sake of promises: type tags, the ages of allocations, and labelled pointers.

use super::TypeTag;
use super::{Allocation, DEAD, Memory, Place, Region, shadow};
use crate::interp::cell::{Cell, Provenance};

impl Allocation {
    #[inline]
    pub(super) fn retype(&mut self, offset: usize, len: usize, tag: TypeTag) {
        if self.types.is_empty() {
            // The host may write what it has been shown, with any type.
            if tag == 0 || (self.shown && self.region != Region::Buffer) {
                return;
            }
            self.make_type_table();
        }
        self.types[offset..offset + len].fill(tag);
    }

    #[cold]
    fn make_type_table(&mut self) {
        if self.types.capacity() >= self.shadow.len() {
            self.types.resize(self.shadow.len(), 0);
        } else {
            self.types = vec![0; self.shadow.len()];
        }
    }
}

impl Memory {
    pub(crate) fn retype(&mut self, place: Place, len: u64, tag: TypeTag) {
        self.allocations[place.slot].retype(place.offset, len as usize, tag);
    }

    /// Whether the last store to one of the bytes had a tag that excludes `tag`.
    pub(crate) fn has_other_type(&self, place: Place, len: u64, tag: TypeTag) -> bool {
        let types = self.allocations[place.slot].types.get(place.offset..place.offset + len as usize);
        types.is_some_and(|types| self.excludes_any(types, tag))
    }

    #[inline(never)]
    pub(super) fn excludes_any(&self, types: &[TypeTag], tag: TypeTag) -> bool {
        let tags = &self.type_tags;
        // An optimiser may rely on the letter of the tags, so the checker must.
        let excludes = |other| {
            tags.exclude_each_other(other, tag) && (self.is_examined || !tags.are_common_fields(other, tag))
        };
        types.chunk_by(|a, b| a == b).any(|same| excludes(same[0]))
    }

    /// Makes every access to a live allocation take the full path, or undoes one such request.
    pub(crate) fn bar_shortcuts(&mut self, provenance: Provenance, is_barred: bool) {
        let allocation = &mut self.allocations[provenance.slot()];
        if allocation.is_live && allocation.owner == provenance {
            allocation.bars = if is_barred { allocation.bars + 1 } else { allocation.bars - 1 };
            allocation.key = if allocation.bars == 0 { provenance } else { DEAD };
        }
    }

    /// A later allocation has a higher number.
    pub(crate) fn birth_of(&self, pointer: Cell) -> Option<u64> {
        Some(self.live_allocation_of(pointer)?.birth)
    }

    pub(crate) fn is_constant(&self, pointer: Cell) -> bool {
        self.live_allocation_of(pointer)
            .is_some_and(|it| !it.writable && matches!(it.region, Region::Global(_)))
    }

    pub(crate) fn discard_contents(&mut self, pointer: Cell) {
        if let Some(slot) =
            self.live_allocation_of(pointer).filter(|it| it.writable).map(|it| it.owner.slot())
        {
            self.allocations[slot].shadow.fill(shadow::POISON);
        }
    }

    #[inline]
    pub(super) fn note_pointer(&mut self, place: Place, origin: Provenance) {
        self.allocations[place.slot].note_pointer(place.offset, origin);
        let label = usize::from(origin.label());
        if label != 0 {
            if self.labelled_copies.len() <= label {
                self.labelled_copies.resize_with(label + 1, Default::default);
            }
            self.labelled_copies[label].insert(place);
        }
    }

    /// Gives `origin` to the pointers in memory that have `label`. Returns whether a whole one is anywhere but
    /// in a stack slot younger than `birth`.
    pub(crate) fn relabel_copies(&mut self, label: u8, origin: Provenance, birth: u64) -> bool {
        let Some(places) = self.labelled_copies.get_mut(usize::from(label)) else { return false };
        let mut is_kept = false;
        for place in std::mem::take(places) {
            let allocation = &self.allocations[place.slot];
            if allocation.pointer_at(place.offset).is_some_and(|it| it.label() == label) {
                let states =
                    allocation.shadow[place.offset..].iter().take(usize::from(self.pointer_width / 8));
                let is_whole = states.into_iter().all(|state| state & shadow::STATE == shadow::POINTER);
                let is_outside = allocation.region != Region::Stack || allocation.birth <= birth;
                is_kept |= is_whole && is_outside && allocation.birth != u64::MAX;
                self.note_pointer(place, origin);
            }
        }
        is_kept
    }

    /// Whether a run would find the same in both.
    pub(crate) fn holds_the_same_as(&self, other: &Memory) -> bool {
        let is_same = |(a, b): (&Allocation, &Allocation)| {
            (a.owner, a.writable) == (b.owner, b.writable)
                && a.bytes.get() == b.bytes.get()
                && (&a.shadow, &a.pointers) == (&b.shadow, &b.pointers)
        };
        self.live().count() == other.live().count() && self.live().zip(other.live()).all(is_same)
    }

    fn live(&self) -> impl Iterator<Item = &Allocation> {
        self.allocations.iter().filter(|it| it.is_live)
    }

    /// A copy that shares nothing with the host's buffers.
    pub(crate) fn snapshot(&self) -> Memory {
        let mut copy = self.clone();
        for allocation in copy.allocations.iter_mut().filter(|it| it.region == Region::Buffer) {
            allocation.bytes = super::Bytes::Owned(allocation.bytes.get().to_vec());
        }
        copy
    }
}
