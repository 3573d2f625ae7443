//! Memory as the refinement checker needs it: objects at addresses of its choice, and bytes in the raw.

use std::ops::Range;

use super::{Allocation, Bytes, Memory, Place, Region, shadow};
use crate::interp::cell::{Cell, Provenance};
use crate::interp::choices::Arbitrary;
use crate::interp::stop::{Outcome, over_limit};

/// A live allocation.
#[derive(Clone, Copy)]
pub(crate) struct Whole {
    /// To its first byte.
    pub pointer: Cell,
    pub place: Place,
    pub size: u64,
    pub region: Region,
    pub is_writable: bool,
}

/// A copy of some bytes, with all that is known of them.
#[derive(Clone, Default)]
pub(crate) struct RawBytes {
    bytes: Vec<u8>,
    shadow: Vec<u8>,
    /// The whole pointers among them, by offset.
    pub pointers: Vec<(usize, Cell)>,
}

impl RawBytes {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether both are the same plain data.
    pub fn is_plainly(&self, other: &RawBytes) -> bool {
        self.bytes == other.bytes
            && self.shadow == other.shadow
            && self.shadow.iter().fold(0, |a, b| a | b) == 0
    }

    pub fn is_same_plain_byte(&self, other: &RawBytes, at: usize) -> bool {
        self.shadow[at] == 0 && other.shadow.get(at) == Some(&0) && self.bytes[at] == other.bytes[at]
    }

    pub fn is_part_of_a_pointer(&self, at: usize) -> bool {
        self.shadow[at] & shadow::STATE == shadow::POINTER
    }

    /// Whether only the byte's lowest bit is sure to be of its value, such as an `i12`, and of the other's.
    pub fn has_spare_bits(&self, other: &RawBytes, at: usize) -> bool {
        let [own, theirs] = [self, other].map(|it| it.shadow[at] & shadow::STATE);
        matches!(own, shadow::PARTIAL | shadow::PARTIAL_TOP) && own != theirs
    }

    /// As an `i8`.
    pub fn byte(&self, at: usize) -> Cell {
        let state = self.shadow[at];
        let cell = Cell::exact(self.bytes[at].into()).resting_on(Arbitrary::from_bits_truncate(state));
        match state & shadow::STATE {
            shadow::POISON => cell.poisoned(),
            shadow::UNDEF => cell.with_undef_bytes(1),
            shadow::POINTER => cell.resting_on(Arbitrary::ADDRESS),
            shadow::ANY_NAN | shadow::ANY_NAN_TOP => cell.resting_on(Arbitrary::NAN).as_any_nan(),
            _ => cell,
        }
    }

    /// The runs of bytes that are no part of a pointer, each xored with `flips`. What is not plain counts as zero.
    pub fn flipped(&self, flips: u8) -> Vec<(usize, Vec<u8>)> {
        let (mut runs, mut start) = (Vec::new(), 0);
        let is_pointer = |state: &u8| state & shadow::STATE == shadow::POINTER;
        for states in self.shadow.chunk_by(|a, b| is_pointer(a) == is_pointer(b)) {
            if !is_pointer(&states[0]) {
                let bytes = self.bytes[start..].iter().zip(states);
                runs.push((
                    start,
                    bytes.map(|(byte, &state)| if state == 0 { byte ^ flips } else { flips }).collect(),
                ));
            }
            start += states.len();
        }
        runs
    }
}

impl Memory {
    /// An allocation whose address is no arbitrary choice. The caller keeps it clear of all others.
    pub(crate) fn allocate_at(&mut self, address: u64, bytes: &[u8], region: Region) -> Outcome<Cell> {
        let owner = Provenance::new(self.allocations.len(), Provenance::FIXED_GENERATION);
        if owner.slot() != self.allocations.len() {
            return over_limit("the address space is full");
        }
        self.births += 1;
        if region == Region::Heap {
            self.heap_used += bytes.len() as u64 + super::ALLOCATION_OVERHEAD;
        }
        self.allocations.push(Allocation {
            key: owner,
            is_live: true,
            birth: self.births,
            bytes: Bytes::Owned(bytes.to_vec()),
            shadow: vec![0; bytes.len()],
            size: bytes.len() as u64,
            region,
            writable: true,
            ..Allocation::new(owner, address, 0)
        });
        self.expose(owner);
        Ok(Cell::pointer(address, owner))
    }

    /// Gives null some bytes to point to.
    pub(crate) fn make_null_valid(&mut self, size: usize) {
        self.allocations[0] = Allocation {
            is_live: true,
            bytes: Bytes::Owned(vec![0; size]),
            shadow: vec![0; size],
            size: size as u64,
            region: Region::Buffer,
            writable: true,
            ..Allocation::new(Provenance::NONE, 0, 0)
        };
    }

    /// Counts an allocation as made just now.
    pub(crate) fn renew(&mut self, pointer: Cell) {
        self.births += 1;
        self.allocations[pointer.provenance().slot()].birth = self.births;
    }

    pub(crate) fn whole(&self, pointer: Cell) -> Option<Whole> {
        let allocation = self.live_allocation_of(pointer)?;
        Some(Whole {
            pointer: Cell::pointer(allocation.base, allocation.owner).with_label(pointer.label()),
            place: Place { slot: allocation.owner.slot(), offset: 0 },
            size: allocation.size,
            region: allocation.region,
            is_writable: allocation.writable,
        })
    }

    /// The bytes at these distances from `pointer`, or those of them that are before the allocation's end.
    pub(crate) fn raw_bytes(&self, pointer: Cell, len: u64) -> RawBytes {
        let Some(allocation) = self.live_allocation_of(pointer) else { return RawBytes::default() };
        let start = pointer.bits.wrapping_sub(allocation.base).min(allocation.size);
        let range: Range<usize> = start as usize..start.saturating_add(len).min(allocation.size) as usize;
        let (bytes, shadow) = (&allocation.bytes.get()[range.clone()], &allocation.shadow[range.clone()]);
        let (mut pointers, width) = (Vec::new(), usize::from(self.pointer_width / 8));
        let entries =
            allocation.pointers.iter().enumerate().take(range.end.div_ceil(4)).skip(range.start / 4);
        for (index, &entry) in entries.filter(|it| *it.1 != 0) {
            let at = (4 * index + entry as usize % 4).wrapping_sub(range.start);
            let Some(states) = shadow.get(at..).and_then(|rest| rest.get(..width)) else { continue };
            if states.iter().all(|state| state & shadow::STATE == shadow::POINTER) {
                let next = |all: u64, &byte: &u8| all << 8 | u64::from(byte);
                let word = bytes[at..at + width].iter();
                let address = if self.big_endian { word.fold(0, next) } else { word.rev().fold(0, next) };
                let kinds = Arbitrary::from_bits_truncate(states[0]);
                pointers.push((at, Cell::pointer(address, Provenance(entry / 4)).resting_on(kinds)));
            }
        }
        RawBytes { bytes: bytes.to_vec(), shadow: shadow.to_vec(), pointers }
    }
}
