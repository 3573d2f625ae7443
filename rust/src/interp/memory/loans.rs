//! Which of the host's buffers stay with a program after a run, since it has stored a pointer to them.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Allocation, Bytes, HostBuffer, Memory, Region, shadow};
use crate::interp::cell::Provenance;

#[derive(Clone, Default)]
pub(super) struct Loans {
    by_buffer: FxHashMap<HostBuffer, Loan>,
    /// The parts of the loans that are kept.
    kept_spans: FxHashSet<Range<usize>>,
    /// How many runs are under way.
    runs: usize,
}

#[derive(Clone)]
struct Loan {
    provenance: Provenance,
    /// The runs that were given it. What came through `symbols` has one user for good.
    users: usize,
    is_kept: bool,
    /// The buffers, as the host knows them, that overlap to make it.
    parts: FxHashSet<Range<usize>>,
}

impl Memory {
    pub(in crate::interp) fn begin_run(&mut self) {
        self.loans.runs += 1;
    }

    pub(in crate::interp) fn end_run(&mut self) {
        self.loans.runs -= 1;
    }

    /// The allocation that `buffer` has already, so that old and new pointers to it are equal.
    pub(super) fn known_loan(&mut self, buffer: HostBuffer) -> Option<usize> {
        let loan = self.loans.by_buffer.get(&buffer)?;
        if loan.users == 0 {
            // The host may have written to it since.
            let states = self.allocations[loan.provenance.slot()].shadow.iter_mut();
            states.filter(|state| **state & shadow::STATE != shadow::POINTER).for_each(|state| *state = 0);
        }
        Some(loan.provenance.slot())
    }

    pub(super) fn note_loan(
        &mut self,
        whole: HostBuffer,
        slot: usize,
        parts: impl Iterator<Item = HostBuffer>,
    ) {
        let provenance = self.allocations[slot].owner;
        let new = || Loan { provenance, users: 0, is_kept: false, parts: FxHashSet::default() };
        let loan = self.loans.by_buffer.entry(whole).or_insert_with(new);
        loan.users += 1;
        loan.parts.extend(parts.map(|part| part.address()..part.address() + part.len()));
    }

    /// A pointer to `target` is being stored in the allocation at `slot`. A lone run's stack ends with the run.
    #[inline]
    pub(super) fn note_store(&mut self, slot: usize, target: Provenance) {
        if self.allocations[slot].region != Region::Stack || self.loans.runs > 1 {
            self.allocations[target.slot()].was_stored = true;
        }
    }

    /// Ends one use of a buffer. With `may_keep`, the host holds it for as long as `keeps` says.
    pub(in crate::interp) fn give_back(&mut self, provenance: Provenance, may_keep: bool) {
        let allocation = &self.allocations[provenance.slot()];
        let Bytes::Lent(buffer) = allocation.bytes else { return };
        let Some(loan) = self.loans.by_buffer.get_mut(&buffer) else { return };
        loan.users -= 1;
        loan.is_kept |= may_keep && (allocation.was_stored || allocation.exposed);
        if loan.is_kept {
            self.loans.kept_spans.extend(loan.parts.iter().cloned());
        } else if loan.users == 0 {
            self.loans.by_buffer.remove(&buffer);
            self.release(provenance);
        }
    }

    /// Whether the buffer at these addresses of the host has outlasted its run.
    pub fn keeps(&self, span: &Range<usize>) -> bool {
        self.loans.kept_spans.contains(span)
    }

    /// Gives up the kept buffers that no variable, heap block or other such buffer points to. While a run is
    /// under way it does nothing.
    pub fn release_unused_buffers(&mut self) {
        if self.loans.runs > 0 {
            return;
        }
        let idle = self.loans.by_buffer.values().filter(|loan| loan.users == 0);
        let mut unused: FxHashSet<usize> = idle.map(|loan| loan.provenance.slot()).collect();
        let exposed = unused.iter().map(|&slot| &self.allocations[slot]).filter(|it| it.exposed);
        let exposed: BTreeMap<u64, &Allocation> = exposed.map(|it| (it.base, it)).collect();
        let mut pending: Vec<usize> = (0..self.allocations.len()).filter(|it| !unused.contains(it)).collect();
        while let Some(slot) = pending.pop().filter(|_| !unused.is_empty()) {
            let holder = &self.allocations[slot];
            // An address that was once a number may have lost its provenance.
            let words = if exposed.is_empty() { &[][..] } else { holder.bytes.get() };
            let by_address =
                words.chunks_exact(usize::from(self.pointer_width).div_ceil(8)).filter_map(|word| {
                    let address = self.address_in(word);
                    let (base, target) = exposed.range(..=address).next_back()?;
                    (address - base <= target.size).then_some(target.owner)
                });
            for target in holder.stored_pointers().chain(by_address) {
                if self.allocations[target.slot()].key == target && unused.remove(&target.slot()) {
                    pending.push(target.slot());
                }
            }
        }
        self.loans.by_buffer.retain(|_, loan| !unused.contains(&loan.provenance.slot()));
        let kept = self.loans.by_buffer.values().filter(|loan| loan.is_kept);
        self.loans.kept_spans = kept.flat_map(|loan| loan.parts.iter().cloned()).collect();
        let mut unused = Vec::from_iter(unused);
        unused.sort_unstable();
        unused.into_iter().for_each(|slot| _ = self.release(self.allocations[slot].owner));
    }

    fn address_in(&self, word: &[u8]) -> u64 {
        let append = |address: u64, byte: &u8| address << 8 | u64::from(*byte);
        if self.big_endian { word.iter().fold(0, append) } else { word.iter().rev().fold(0, append) }
    }
}

impl Allocation {
    fn stored_pointers(&self) -> impl Iterator<Item = Provenance> {
        self.pointers.iter().enumerate().filter_map(|(index, &entry)| {
            let state = self.shadow.get(4 * index + entry as usize % 4)?;
            (entry != 0 && state & shadow::STATE == shadow::POINTER)
                .then_some(Provenance(entry / 4).unlabelled())
        })
    }
}
