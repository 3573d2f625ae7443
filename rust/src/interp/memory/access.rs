//! Reading, writing and copying bytes together with their shadows and provenance.

use super::TypeTag;
use super::{Allocation, Memory, Place, shadow};
use crate::interp::cell::{Cell, Lane, Provenance, mask};
use crate::interp::choices::Arbitrary;
use crate::num::Float;

impl Allocation {
    /// The origin of the pointer last stored at exactly `offset`.
    #[inline]
    pub(super) fn pointer_at(&self, offset: usize) -> Option<Provenance> {
        let entry = *self.pointers.get(offset / 4)?;
        (entry != 0 && entry as usize % 4 == offset % 4).then_some(Provenance(entry / 4))
    }

    #[inline]
    pub(super) fn note_pointer(&mut self, offset: usize, provenance: Provenance) {
        if self.pointers.is_empty() {
            self.make_pointer_table();
        }
        self.pointers[offset / 4] = provenance.0 * 4 + offset as u64 % 4;
    }

    fn make_pointer_table(&mut self) {
        let len = self.shadow.len().div_ceil(4);
        if self.pointers.capacity() >= len {
            self.pointers.resize(len, 0);
        } else {
            self.pointers = vec![0; len];
        }
    }
}

/// The quick accesses are little-endian, and decline anything out of the ordinary.
impl Memory {
    #[inline(always)]
    fn plain_offset(&self, pointer: Cell, align_mask: u64) -> Option<(&Allocation, usize)> {
        let allocation = self.allocations.get(pointer.origin().slot())?;
        let is_aligned = (pointer.bits | allocation.align) & align_mask == 0;
        (pointer.is_plain() && allocation.key == pointer.origin() && is_aligned)
            .then_some((allocation, pointer.bits.wrapping_sub(allocation.base) as usize))
    }

    #[inline(always)]
    fn has_type<const N: usize>(&self, allocation: &Allocation, offset: usize, tag: TypeTag) -> bool {
        tag == 0
            || allocation
                .types
                .get(offset..)
                .and_then(<[_]>::first_chunk::<N>)
                .is_none_or(|types| *types == [tag; N] || *types == [0; N] || !self.excludes_any(types, tag))
    }

    #[inline(always)]
    pub(crate) fn quick_load<const N: usize>(
        &self,
        pointer: Cell,
        align_mask: u64,
        tag: TypeTag,
    ) -> Option<u64> {
        let (allocation, offset) = self.plain_offset(pointer, align_mask)?;
        if *allocation.shadow.get(offset..)?.first_chunk::<N>()? != [0; N]
            || !self.has_type::<N>(allocation, offset, tag)
        {
            return None;
        }
        let mut word = [0; 8];
        word[..N].copy_from_slice(allocation.bytes.get().get(offset..)?.first_chunk::<N>()?);
        Some(u64::from_le_bytes(word))
    }

    #[inline(always)]
    pub(crate) fn quick_load_pointer(&self, pointer: Cell, align_mask: u64, tag: TypeTag) -> Option<Cell> {
        let (allocation, offset) = self.plain_offset(pointer, align_mask)?;
        if !self.has_type::<8>(allocation, offset, tag) {
            return None;
        }
        let state = *allocation.shadow.get(offset..)?.first_chunk::<8>()?;
        let address = u64::from_le_bytes(*allocation.bytes.get().get(offset..)?.first_chunk()?);
        if state == [shadow::POINTER; 8] {
            return Some(Cell::pointer(address, allocation.pointer_at(offset)?));
        }
        (state == [0; 8] && address == 0).then_some(Cell::ZERO)
    }

    #[inline(always)]
    pub(crate) fn quick_store<const N: usize>(
        &mut self,
        pointer: Cell,
        align_mask: u64,
        tag: TypeTag,
        value: Cell,
    ) -> Option<()> {
        let (_, offset) = self.plain_offset(pointer, align_mask)?;
        let allocation = &mut self.allocations[pointer.provenance().slot()];
        let is_address = value.provenance().slot() != 0;
        if !allocation.writable || !value.is_plain() || (is_address && (N != 8 || value.label() != 0)) {
            return None;
        }
        let bytes = allocation.bytes.get_mut().get_mut(offset..)?.first_chunk_mut::<N>()?;
        bytes.copy_from_slice(&value.bits.to_le_bytes()[..N]);
        *allocation.shadow.get_mut(offset..)?.first_chunk_mut()? =
            [if is_address { shadow::POINTER } else { 0 }; N];
        allocation.retype(offset, N, tag);
        if is_address {
            allocation.note_pointer(offset, value.origin());
            self.note_store(pointer.provenance().slot(), value.provenance());
        }
        Some(())
    }
}

impl Memory {
    /// Where the bytes of a lane's cell at `index` start, and how many they are.
    fn cell_span(&self, lane: Lane, index: usize) -> (usize, usize) {
        let len = lane.cell_width(index).div_ceil(8) as usize;
        (if self.big_endian { lane.bytes() - 8 * index - len } else { 8 * index }, len)
    }

    /// The offset of the byte of rank `rank` (0 is the least significant) among `len`.
    fn byte_offset(&self, rank: usize, len: usize) -> usize {
        if self.big_endian { len - 1 - rank } else { rank }
    }

    pub(crate) fn read_lane(&mut self, place: Place, lane: Lane, out: &mut [Cell]) {
        for (index, cell) in out.iter_mut().enumerate() {
            let (start, len) = self.cell_span(lane, index);
            *cell = self.read_cell(place.plus(start), len, lane);
            cell.bits &= mask(lane.cell_width(index));
        }
        if out.iter().any(|cell| cell.is_poison()) {
            out.iter_mut().for_each(|cell| *cell = cell.poisoned());
        } else if out.iter().any(|cell| cell.is_any_nan()) && !is_whole_nan(out, lane) {
            // These bytes are of a NaN in another format.
            out.iter_mut().for_each(|cell| *cell = cell.as_bits_of_a_nan());
        }
    }

    /// A lane of at most 64 bits.
    pub(crate) fn read_word(&mut self, place: Place, lane: Lane) -> Cell {
        let mut out = [Cell::ZERO];
        self.read_lane(place, lane, &mut out);
        out[0]
    }

    fn read_cell(&mut self, place: Place, len: usize, lane: Lane) -> Cell {
        let allocation = &self.allocations[place.slot];
        let (mut cell, mut undef_bytes, mut poison, mut pointer_bytes, mut nan_bytes) =
            (Cell::ZERO, 0, false, 0, 0);
        let mut is_one_nan = true;
        for rank in 0..len {
            let offset = place.offset + self.byte_offset(rank, len);
            let state = allocation.shadow[offset];
            is_one_nan &= state & shadow::STATE == nan_state(rank, len);
            cell.bits |= u64::from(allocation.bytes.get()[offset]) << (8 * rank);
            cell = cell.resting_on(Arbitrary::from_bits_truncate(state));
            match state & shadow::STATE {
                shadow::POISON => poison = true,
                shadow::UNDEF => undef_bytes |= 1 << rank,
                shadow::POINTER => pointer_bytes += 1,
                shadow::ANY_NAN | shadow::ANY_NAN_TOP => nan_bytes += 1,
                state @ (shadow::PARTIAL | shadow::PARTIAL_TOP) if self.has_loose_padding => {
                    let is_top = lane.cells() == 1 && rank == len - 1;
                    let is_of_this_type = !lane.width().is_multiple_of(8)
                        && (is_top == (state == shadow::PARTIAL_TOP) || lane.cells() > 1);
                    if !is_of_this_type {
                        cell = cell.resting_on(Arbitrary::FAST_MATH);
                    }
                }
                _ => {}
            }
        }
        let is_float = matches!(lane, Lane::Float(_));
        let whole = pointer_bytes == len
            && !is_float
            && (lane.is_pointer() || len * 8 == usize::from(self.pointer_width));
        match allocation.pointer_at(place.offset).filter(|_| whole) {
            Some(provenance) => cell = cell.with_provenance(provenance),
            None if pointer_bytes > 0 => cell = cell.resting_on(Arbitrary::ADDRESS),
            None => {}
        }
        if pointer_bytes > 0 && !(lane.is_pointer() && cell.provenance().slot() != 0) {
            self.expose_pointers_over(place, len);
        }
        if lane.is_pointer() && cell.provenance() == Provenance::NONE && cell.bits != 0 {
            cell = cell.with_provenance(Provenance::WILDCARD);
        }
        if is_one_nan && is_float {
            cell = cell.as_any_nan();
        } else if nan_bytes > 0 {
            cell = cell.resting_on(Arbitrary::NAN);
        }
        if poison { cell.poisoned() } else { cell.with_undef_bytes(undef_bytes) }
    }

    /// Exposes what the pointers that overlap these bytes point to, as they are read as numbers.
    fn expose_pointers_over(&mut self, place: Place, len: usize) {
        for offset in place.offset.saturating_sub(7)..place.offset + len {
            if let Some(provenance) = self.allocations[place.slot].pointer_at(offset) {
                self.expose(provenance);
            }
        }
    }

    pub(crate) fn write_lane(&mut self, place: Place, lane: Lane, value: &[Cell]) {
        for (index, &cell) in value.iter().enumerate() {
            let (start, len) = self.cell_span(lane, index);
            self.write_cell(place.plus(start), len, cell);
        }
        if self.is_examined && !lane.width().is_multiple_of(8) {
            let top = self.byte_offset(lane.bytes() - 1, lane.bytes());
            let states = &mut self.allocations[place.slot].shadow[place.offset..][..lane.bytes()];
            for (at, state) in states.iter_mut().enumerate().filter(|(_, it)| **it & shadow::STATE == 0) {
                *state |= if at == top { shadow::PARTIAL_TOP } else { shadow::PARTIAL };
            }
        }
    }

    fn write_cell(&mut self, place: Place, len: usize, cell: Cell) {
        let is_address = cell.provenance().slot() != 0 && !cell.is_poison();
        let state = match cell {
            _ if cell.is_poison() => shadow::POISON,
            _ if cell.is_any_nan() => shadow::ANY_NAN,
            _ if is_address => shadow::POINTER,
            _ => 0,
        };
        for rank in 0..len {
            let offset = place.offset + self.byte_offset(rank, len);
            let allocation = &mut self.allocations[place.slot];
            let state = if state == shadow::ANY_NAN { nan_state(rank, len) } else { state };
            let state = if cell.undef_bytes() >> rank & 1 == 1 { shadow::UNDEF } else { state };
            allocation.bytes.get_mut()[offset] = (cell.bits >> (8 * rank)) as u8;
            allocation.shadow[offset] = state | cell.arbitrary().bits();
        }
        if is_address {
            self.note_pointer(place, cell.origin());
            self.note_store(place.slot, cell.provenance());
        }
    }

    /// Sets `len` bytes to `byte`, which may be poison or undef.
    pub(crate) fn fill(&mut self, place: Place, len: usize, byte: Cell) {
        if len == 0 {
            return;
        }
        self.write_cell(place, 1, byte);
        let allocation = &mut self.allocations[place.slot];
        let (range, state) = (place.offset..place.offset + len, allocation.shadow[place.offset]);
        allocation.bytes.get_mut()[range.clone()].fill(byte.bits as u8);
        allocation.shadow[range].fill(state);
    }

    pub(crate) fn write_bytes(&mut self, place: Place, bytes: &[u8]) {
        let allocation = &mut self.allocations[place.slot];
        let range = place.offset..place.offset + bytes.len();
        allocation.bytes.get_mut()[range.clone()].copy_from_slice(bytes);
        allocation.shadow[range].fill(0);
    }

    /// The bytes from `place` on, up to the first that is not exact or the allocation's end, and
    /// at most `limit`.
    pub(crate) fn exact_bytes(&self, place: Place, limit: usize) -> &[u8] {
        let allocation = &self.allocations[place.slot];
        let exact = allocation.shadow[place.offset..].iter().take(limit).take_while(|&&state| state == 0);
        &allocation.bytes.get()[place.offset..][..exact.count()]
    }

    /// Copies as `memmove` does, keeping poison, undef and pointers.
    pub(crate) fn copy(&mut self, to: Place, from: Place, len: usize) {
        if len == 0 {
            return;
        }
        let (source, target) = (from.offset..from.offset + len, to.offset..to.offset + len);
        let origin = &self.allocations[from.slot];
        let mut pointers = smallvec::SmallVec::<[(usize, Provenance); 8]>::new();
        if !origin.pointers.is_empty() {
            let is_pointer = |offset: usize| origin.shadow[offset] & shadow::STATE == shadow::POINTER;
            let starts = source.clone().filter(|&offset| is_pointer(offset));
            pointers
                .extend(starts.filter_map(|offset| Some((offset - from.offset, origin.pointer_at(offset)?))));
            // A pointer that is copied in pieces can only come back by its address.
            if is_pointer(from.offset) && origin.pointer_at(from.offset).is_none() {
                self.expose_pointers_over(from, 1);
            }
        }
        match self.allocations.get_disjoint_mut([from.slot, to.slot]) {
            Ok([origin, destination]) => {
                destination.shadow[target.clone()].copy_from_slice(&origin.shadow[source.clone()]);
                if origin.region == destination.region && origin.region == super::Region::Buffer {
                    // The host's buffers may overlap.
                    let bytes = origin.bytes.get()[source].to_vec();
                    destination.bytes.get_mut()[target].copy_from_slice(&bytes);
                } else {
                    destination.bytes.get_mut()[target].copy_from_slice(&origin.bytes.get()[source]);
                }
            }
            Err(_) => {
                let allocation = &mut self.allocations[to.slot];
                allocation.shadow.copy_within(source.clone(), to.offset);
                allocation.bytes.get_mut().copy_within(source, to.offset);
            }
        }
        let destination = &mut self.allocations[to.slot];
        for offset in to.offset..if destination.pointers.is_empty() { 0 } else { to.offset + len } {
            if destination.pointer_at(offset).is_some() {
                destination.pointers[offset / 4] = 0;
            }
        }
        for (offset, provenance) in pointers {
            self.note_pointer(to.plus(offset), provenance);
            self.note_store(to.slot, provenance);
        }
    }
}

/// The state of the byte of rank `rank` among the `len` of a computed NaN.
fn nan_state(rank: usize, len: usize) -> u8 {
    if rank == len - 1 { shadow::ANY_NAN_TOP } else { shadow::ANY_NAN }
}

fn is_whole_nan(cells: &[Cell], lane: Lane) -> bool {
    let Lane::Float(format) = lane else { return false };
    let bits = cells.iter().rev().fold(0, |bits, cell| bits << 64 | u128::from(cell.bits));
    cells.iter().all(|cell| cell.is_any_nan()) && Float::from_bits(format, bits).is_nan()
}
