//! Memory as the host sees it: the buffers that it lends, and the pointers that cross over.

use super::{Allocation, Bytes, HostBuffer, Memory, Region, shadow};
use crate::interp::cell::{Cell, Provenance};
use crate::interp::choices::Arbitrary;
use crate::interp::stop::Outcome;

/// A lent buffer's address in the program is as aligned as in the host, up to this.
const KEPT_ALIGNMENT: u64 = 256;

impl Memory {
    /// Makes allocations of `buffers`, one for any that overlap, and adds them to `lent`.
    /// Returns a pointer to each buffer.
    pub(crate) fn borrow_buffers(
        &mut self,
        buffers: &[HostBuffer],
        lent: &mut Vec<Provenance>,
    ) -> Outcome<Vec<Cell>> {
        let mut order: Vec<usize> = (0..buffers.len()).collect();
        order.sort_by_key(|&index| (buffers[index].is_writable(), buffers[index].address()));
        let mut groups: Vec<(HostBuffer, Vec<usize>)> = Vec::new();
        for index in order {
            if let Some((whole, members)) = groups.last_mut()
                && let Some(merged) = whole.merged(buffers[index])
            {
                *whole = merged;
                members.push(index);
            } else {
                groups.push((buffers[index], vec![index]));
            }
        }
        // In the caller's order, so that the host's addresses don't decide the program's.
        groups.sort_by_key(|(_, members)| members.iter().min().copied());
        let mut pointers = vec![Cell::ZERO; buffers.len()];
        for (whole, members) in groups {
            let slot = match self.known_loan(whole) {
                Some(slot) => slot,
                None => self.allocate_buffer(whole)?,
            };
            self.note_loan(whole, slot, members.iter().map(|&index| buffers[index]));
            self.shown.insert(whole.address(), slot as u32);
            let allocation = &self.allocations[slot];
            lent.push(allocation.owner);
            for index in members {
                let offset = (buffers[index].address() - whole.address()) as u64;
                pointers[index] = Cell::pointer(allocation.base + offset, allocation.owner);
            }
        }
        Ok(pointers)
    }

    fn allocate_buffer(&mut self, buffer: HostBuffer) -> Outcome<usize> {
        let skew = buffer.address() as u64 % KEPT_ALIGNMENT;
        let slot = self.take_slot(buffer.len() as u64, KEPT_ALIGNMENT, skew)?;
        let allocation = &mut self.allocations[slot];
        (allocation.bytes, allocation.shadow) = (Bytes::Lent(buffer), vec![0; buffer.len()]);
        (allocation.region, allocation.writable) = (Region::Buffer, buffer.is_writable());
        (allocation.shown, allocation.was_stored) = (true, false);
        Ok(slot)
    }

    /// The choices that an allocation's bytes rest on. Poison counts as `undef`.
    pub(crate) fn contents_rest_on(&self, provenance: Provenance) -> Arbitrary {
        let states = &self.allocations[provenance.slot()].shadow;
        if states.iter().fold(0, |all, state| all | state) == 0 {
            return Arbitrary::empty();
        }
        let kinds = states.iter().map(|&state| {
            Arbitrary::from_bits_truncate(state)
                | match state & shadow::STATE {
                    shadow::POISON | shadow::UNDEF => Arbitrary::UNDEF,
                    shadow::POINTER => Arbitrary::ADDRESS,
                    shadow::ANY_NAN | shadow::ANY_NAN_TOP => Arbitrary::NAN,
                    _ => Arbitrary::empty(),
                }
        });
        kinds.collect()
    }

    /// Where the bytes at `pointer` really are, for a callback or a caller to use. A pointer to no
    /// live bytes keeps its made-up address.
    pub(crate) fn show(&mut self, pointer: Cell) -> usize {
        let within = |allocation: &&Allocation| pointer.bits.wrapping_sub(allocation.base) <= allocation.size;
        let Some(slot) =
            self.live_allocation_of(pointer).filter(within).map(|allocation| allocation.owner.slot())
        else {
            return pointer.bits as usize;
        };
        let allocation = &mut self.allocations[slot];
        if allocation.size == 0 {
            let provenance = allocation.owner;
            self.expose(provenance);
            return pointer.bits as usize;
        }
        let start = allocation.bytes.get().as_ptr() as usize;
        allocation.types = Vec::new();
        if !std::mem::replace(&mut allocation.shown, true) {
            self.shown.insert(start, slot as u32);
            // The host may write these bytes unseen.
            allocation
                .shadow
                .iter_mut()
                .filter(|state| **state == shadow::UNDEF)
                .for_each(|state| *state = 0);
        }
        start.wrapping_add(pointer.bits.wrapping_sub(allocation.base) as usize)
    }

    /// The inverse of `show`. Any other address of the host gives a pointer to nothing.
    pub(crate) fn recognize(&self, address: usize) -> Cell {
        let known = self.shown.range(..=address).next_back().and_then(|(start, &slot)| {
            let (allocation, offset) = (&self.allocations[slot as usize], (address - start) as u64);
            (offset <= allocation.size).then(|| Cell::pointer(allocation.base + offset, allocation.owner))
        });
        known.unwrap_or_else(|| match address as u64 & u64::MAX >> (64 - self.pointer_width) {
            0 => Cell::ZERO,
            address => Cell::pointer(address, Provenance::WILDCARD),
        })
    }
}
