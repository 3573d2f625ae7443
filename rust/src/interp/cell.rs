//! What a register holds: 64 bits, and what is known about them beyond their value.
//!
//! A value of any type is a row of cells. A lane (a scalar, alone or inside a vector or an
//! aggregate) takes one cell for each 64 bits, the low bits first.

use super::choices::{Arbitrary, Choices};
use crate::num::FloatFormat;

/// The allocation that a pointer may access: a slot and its generation, in 40 bits.
///
/// In a cell and in memory, 8 more bits hold the label of the argument that the pointer is based on, if a
/// promise about that is being watched. Both together are its origin.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub(crate) struct Provenance(pub u64);

impl Provenance {
    /// Of null, and of numbers that never were pointers.
    pub const NONE: Provenance = Provenance(0);
    /// Of a pointer made from an integer: any allocation whose address was ever taken as one.
    pub const WILDCARD: Provenance = Provenance(1 << 24);
    pub const LAST_GENERATION: u64 = 0xfffe;
    /// Of an allocation whose address is given, and so no arbitrary choice.
    pub const FIXED_GENERATION: u64 = 0xffff;

    pub fn new(slot: usize, generation: u64) -> Provenance {
        Provenance(generation << 24 | slot as u64)
    }

    /// Zero, which no allocation has, for `NONE` and `WILDCARD`.
    #[inline]
    pub fn slot(self) -> usize {
        self.0 as usize & 0xff_ffff
    }

    pub fn generation(self) -> u64 {
        self.0 >> 24 & 0xffff
    }

    /// Whether it is of an allocation that might have had another address.
    pub fn is_movable(self) -> bool {
        self.slot() != 0 && self.generation() != Provenance::FIXED_GENERATION
    }

    /// Like that of an allocation that was freed long ago.
    pub fn stale(self) -> Provenance {
        Provenance::new(self.slot(), 0)
    }

    #[inline]
    pub fn label(self) -> u8 {
        (self.0 >> 40) as u8
    }

    #[inline]
    pub fn unlabelled(self) -> Provenance {
        Provenance(self.0 & ((1 << 40) - 1))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(crate) struct Cell {
    /// Zero past the lane's width.
    pub bits: u64,
    /// From the low end: `Arbitrary`, `POISON`, `ANY_NAN`, a bit for each `undef` byte, and the
    /// provenance. An integer with provenance is an address, and otherwise exact.
    pub marks: u64,
}

const POISON: u64 = 1 << 5;
/// A float that is a NaN under every choice, though its sign and payload are arbitrary.
const ANY_NAN: u64 = 1 << 6;
const UNDEF_BYTES: u64 = 0xff << 8;

impl Cell {
    pub const ZERO: Cell = Cell::exact(0);
    pub const POISON: Cell = Cell { bits: 0, marks: POISON };

    #[inline]
    pub const fn exact(bits: u64) -> Cell {
        Cell { bits, marks: 0 }
    }

    pub fn undef(width: u32) -> Cell {
        Cell::ZERO.with_undef_bytes(0xff >> (8 - width.div_ceil(8)))
    }

    #[inline]
    pub fn pointer(address: u64, provenance: Provenance) -> Cell {
        Cell { bits: address, marks: provenance.0 << 16 }
    }

    /// Whether the cell is only its bits and its provenance.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.marks as u16 == 0
    }

    #[inline]
    pub fn is_poison(self) -> bool {
        self.marks & POISON != 0
    }

    #[inline]
    pub fn is_any_nan(self) -> bool {
        self.marks & ANY_NAN != 0
    }

    #[inline]
    pub fn undef_bytes(self) -> u8 {
        (self.marks >> 8) as u8
    }

    #[inline]
    pub fn provenance(self) -> Provenance {
        self.origin().unlabelled()
    }

    #[inline]
    pub fn origin(self) -> Provenance {
        Provenance(self.marks >> 16)
    }

    #[inline]
    pub fn label(self) -> u8 {
        self.origin().label()
    }

    pub fn with_label(self, label: u8) -> Cell {
        self.with_provenance(Provenance(self.provenance().0 | u64::from(label) << 40))
    }

    /// The choices that the value rests on, where a pointer's address and a NaN's bits don't matter.
    #[inline]
    pub fn arbitrary(self) -> Arbitrary {
        Arbitrary::from_bits_truncate(self.marks as u8)
    }

    /// The choices that `bits` rest on.
    pub fn arbitrary_bits(self) -> Arbitrary {
        let mut kinds = self.arbitrary();
        kinds.set(Arbitrary::ADDRESS, kinds.contains(Arbitrary::ADDRESS) || self.provenance().is_movable());
        kinds.set(Arbitrary::NAN, kinds.contains(Arbitrary::NAN) || self.is_any_nan());
        kinds
    }

    /// "poison" or "undef", if the cell is not well defined.
    pub fn flaw(self) -> Option<&'static str> {
        if self.is_poison() { Some("poison") } else { (self.undef_bytes() != 0).then_some("undef") }
    }

    #[inline]
    pub fn resting_on(self, kinds: Arbitrary) -> Cell {
        Cell { marks: self.marks | u64::from(kinds.bits()), ..self }
    }

    /// Poison that remembers its bits and provenance, for messages.
    pub fn poisoned(self) -> Cell {
        Cell { marks: self.marks & !(ANY_NAN | UNDEF_BYTES) | POISON, ..self }
    }

    pub fn as_any_nan(self) -> Cell {
        Cell { marks: self.marks | ANY_NAN, ..self }
    }

    /// A number that rests on which NaN was chosen, and need not be a NaN itself.
    pub fn as_bits_of_a_nan(self) -> Cell {
        Cell { marks: self.marks & !ANY_NAN, ..self }.resting_on(Arbitrary::NAN)
    }

    pub fn with_undef_bytes(self, bytes: u8) -> Cell {
        Cell { marks: self.marks & !UNDEF_BYTES | u64::from(bytes) << 8, ..self }
    }

    pub fn with_provenance(self, provenance: Provenance) -> Cell {
        Cell { marks: self.marks & 0xffff | provenance.0 << 16, ..self }
    }

    /// The cell, `width` bits wide, with a value chosen for its `undef` bytes.
    #[inline]
    pub fn settled(self, width: u32, kind: Arbitrary, choices: &mut Choices) -> Cell {
        if self.undef_bytes() == 0 {
            return self;
        }
        let open = (0..8).filter(|byte| self.undef_bytes() >> byte & 1 == 1);
        let open = open.fold(0u64, |mask, byte| mask | 0xff << (8 * byte));
        let bits = self.bits & !open | choices.choose(kind, width) & open;
        Cell { bits, ..self }.with_undef_bytes(0).resting_on(kind)
    }
}

/// The type of a lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Lane {
    Int(u32),
    Float(FloatFormat),
    /// Of so many bits, at most 64.
    Pointer(u8),
}

impl Lane {
    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Lane::Int(width) => width,
            Lane::Float(format) => format.bits(),
            Lane::Pointer(width) => width.into(),
        }
    }

    #[inline]
    pub fn cells(self) -> usize {
        self.width().div_ceil(64) as usize
    }

    #[inline]
    pub fn bytes(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// How many bits the lane's cell at `index` holds.
    #[inline]
    pub fn cell_width(self, index: usize) -> u32 {
        (self.width() - 64 * index as u32).min(64)
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Lane::Pointer(_))
    }
}

/// The low `width` bits, for a width from 1 to 64.
#[inline]
pub(crate) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

#[inline]
pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}
