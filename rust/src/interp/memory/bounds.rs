//! Which allocation a pointer reaches, whether an access to it is allowed, and why not.

use super::{Allocation, Memory, Region};
use crate::interp::cell::{Cell, Provenance};
use crate::interp::choices::{Arbitrary, Choices};
use crate::interp::stop::{Misuse, Outcome, Stop, undefined};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A position in a live allocation, valid until something is freed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(super) slot: usize,
    pub(super) offset: usize,
}

impl Place {
    pub fn plus(self, bytes: usize) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }

    /// How far apart two places are, if they are in one allocation.
    pub fn distance(self, other: Place) -> Option<usize> {
        (self.slot == other.slot).then(|| self.offset.abs_diff(other.offset))
    }
}

impl Memory {
    /// The allocation that `pointer` is based on, live or not, unless its slot was used again.
    fn allocation_of(&self, pointer: Cell) -> Option<&Allocation> {
        if pointer.provenance() == Provenance::WILDCARD {
            let (_, &slot) = self.exposed.range(..=pointer.bits).next_back()?;
            let allocation = &self.allocations[slot as usize];
            return (pointer.bits - allocation.base <= allocation.size).then_some(allocation);
        }
        let allocation = &self.allocations[pointer.provenance().slot()];
        (allocation.owner == pointer.provenance()).then_some(allocation)
    }

    pub(super) fn live_allocation_of(&self, pointer: Cell) -> Option<&Allocation> {
        self.allocation_of(pointer).filter(|allocation| allocation.is_live)
    }

    /// The first address and the size of the allocation, where the provenance tells.
    #[inline]
    pub(crate) fn extent(&self, provenance: Provenance) -> Option<(u64, u64)> {
        let allocation = &self.allocations[provenance.slot()];
        (allocation.owner == provenance).then_some((allocation.base, allocation.size))
    }

    /// The region and the provenance of the live allocation that starts exactly at `pointer`.
    pub(crate) fn starting_at(&self, pointer: Cell) -> Option<(Region, Provenance)> {
        let allocation = self.live_allocation_of(pointer)?;
        (allocation.base == pointer.bits && pointer.flaw().is_none())
            .then_some((allocation.region, allocation.owner))
    }

    /// Whether no other live allocation, nor null, can have this address under any layout.
    pub(crate) fn is_interior(&self, pointer: Cell) -> bool {
        self.live_allocation_of(pointer).is_some_and(|allocation| {
            let code =
                matches!(allocation.region, Region::Function(_) | Region::Label(_) | Region::Stream(_));
            pointer.bits.wrapping_sub(allocation.base) < allocation.size.max(code.into())
        })
    }

    fn may_be_merged(&self, a: Cell, b: Cell) -> bool {
        let [a, b] = [a, b].map(|pointer| &self.allocations[pointer.provenance().slot()]);
        let is_constant = |it: &Allocation| !it.writable && matches!(it.region, Region::Global(_));
        (a.is_mergeable || b.is_mergeable)
            && is_constant(a)
            && is_constant(b)
            && a.bytes.get() == b.bytes.get()
    }

    /// Checks an access of `size` bytes. `align` is a power of two.
    pub(crate) fn locate(
        &self,
        pointer: Cell,
        size: u64,
        align: u64,
        access: Access,
        choices: &mut Choices,
    ) -> Outcome<Place> {
        choices.rest_on(pointer.arbitrary());
        let refuse = |misuse: Option<Misuse>, why: String| {
            let verb = if access == Access::Read { "read" } else { "write" };
            let unit = if size == 1 { "byte" } else { "bytes" };
            let what = format!("{verb} of {size} {unit} {why}");
            match misuse {
                Some(misuse) => Err(Stop::Misuse(misuse, what).into()),
                None => undefined(what),
            }
        };
        if let Some(flaw) = pointer.flaw() {
            return match self.allocation_of(pointer) {
                Some(allocation) if pointer.bits.wrapping_sub(allocation.base) > allocation.size => refuse(
                    Some(Misuse::Bounds),
                    format!("through a {flaw} pointer, out of bounds at {}", self.describe(pointer)),
                ),
                _ => refuse(None, format!("through a pointer that is {flaw}")),
            };
        }
        let Some(allocation) = self.live_allocation_of(pointer) else {
            let (misuse, why) = match pointer.provenance() {
                Provenance::NONE => {
                    (Misuse::Null, format!("through a null pointer, at address {:#x}", pointer.bits))
                }
                Provenance::WILDCARD => {
                    // Null plus an offset is such a pointer once it has been stored and loaded.
                    let is_near_null = (pointer.bits as i64).unsigned_abs() < super::FIRST_ADDRESS;
                    let misuse = if is_near_null { Misuse::Null } else { Misuse::Bounds };
                    (misuse, format!("out of bounds, at {}", self.describe(pointer)))
                }
                other if other == other.stale() => (
                    Misuse::Freed,
                    "through a copy of an argument whose captures kept only its address".into(),
                ),
                _ => (Misuse::Freed, format!("after free, at {}", self.describe(pointer))),
            };
            return refuse(Some(misuse), why);
        };
        let offset = pointer.bits.wrapping_sub(allocation.base);
        if offset > allocation.size || size > allocation.size - offset {
            return refuse(Some(Misuse::Bounds), format!("out of bounds, at {}", self.describe(pointer)));
        }
        if pointer.bits & (align - 1) != 0 {
            return refuse(None, format!("misaligned for align {align}, at {}", self.describe(pointer)));
        }
        if allocation.align & (align - 1) != 0 {
            choices.rest_on(Arbitrary::ADDRESS);
        }
        if access == Access::Write && !allocation.writable {
            let (misuse, why) = match allocation.region {
                Region::Stack => (Misuse::Freed, "outside the slot's lifetime"),
                Region::Buffer => (Misuse::ReadOnly, "to read-only memory"),
                _ => (Misuse::ReadOnly, "to a constant"),
            };
            return refuse(Some(misuse), format!("{why}, at {}", self.describe(pointer)));
        }
        Ok(Place { slot: allocation.owner.slot(), offset: offset as usize })
    }

    /// Where `pointer` points, in words.
    pub(crate) fn describe(&self, pointer: Cell) -> String {
        let Some(allocation) = self.allocation_of(pointer) else {
            return match pointer.provenance().slot() {
                0 if pointer.bits == 0 => "null".into(),
                0 => format!("address {:#x}, which is in no allocation", pointer.bits),
                _ => "an address in freed memory".into(),
            };
        };
        let freed = if allocation.is_live { "" } else { "freed " };
        let size = allocation.size;
        let what = match allocation.region {
            Region::Stack => format!("a {freed}stack slot of {size} bytes"),
            Region::Heap => format!("a {freed}heap block of {size} bytes"),
            Region::Buffer => format!("a {freed}buffer of {size} bytes"),
            Region::Global(name) => format!("@{} ({size} bytes)", self.names[name as usize]),
            Region::Function(_) => "a function".into(),
            Region::Label(_) => "a block".into(),
            Region::Stream(_) => "a FILE".into(),
        };
        format!("offset {} of {what}", pointer.bits.wrapping_sub(allocation.base) as i64)
    }

    /// `ADDRESS`, unless two pointers compare the same way, unsigned, under every layout of memory.
    pub(crate) fn order_rests_on(&self, a: Cell, b: Cell, equality: bool) -> Arbitrary {
        let within = |pointer: Cell| {
            self.extent(pointer.provenance())
                .is_some_and(|(base, size)| pointer.bits.wrapping_sub(base) <= size)
        };
        let fixed = match (a.provenance().slot(), b.provenance().slot()) {
            _ if !a.provenance().is_movable() && !b.provenance().is_movable() => true,
            _ if a.provenance() == b.provenance() => equality || (within(a) && within(b)),
            (0, _) => a.bits == 0 && within(b),
            (_, 0) => b.bits == 0 && within(a),
            _ => equality && self.is_interior(a) && self.is_interior(b) && !self.may_be_merged(a, b),
        };
        if fixed { Arbitrary::empty() } else { Arbitrary::ADDRESS }
    }
}
