//! Holding a call to what its attributes say of memory, for as long as it runs.
//!
//! A pointer that a promise is about gets a label, which every pointer based on it inherits. When the call
//! ends, the copies that are left get back the label that the argument came with.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ScopedAccesses;
use crate::interp::cell::{Cell, Provenance, mask};
use crate::interp::code::Reg;
use crate::interp::memory::{Access, Memory, Place};
use crate::interp::stop::{Outcome, undefined};
use crate::ir::attributes::payload::{Captures, MemoryEffects};

/// Calls nested deeper than this many watched ones go unwatched, so that an access takes a bounded time.
const MOST_WATCHES: usize = 32;
const MOST_HIDDEN_SLOTS: usize = 64;
const PROVENANCE: u64 = 12;

/// What is promised of one pointer argument.
#[derive(Clone, PartialEq)]
pub(crate) struct PointerPromise {
    pub reg: Reg,
    pub index: u32,
    /// The accesses allowed, as in `MemoryEffects`.
    pub accesses: u64,
    pub captures: Captures,
    pub is_noalias: bool,
    pub may_free: bool,
    /// The callee gets a copy of what it points to.
    pub is_by_value: bool,
    pub is_dead_on_return: bool,
    pub initializes: Box<[(i64, i64)]>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct CallPromise {
    pub memory: MemoryEffects,
    pub may_free: bool,
    pub is_tail: bool,
    /// Whether the callee is an unknown function that the checker plays.
    pub is_played: bool,
    pub pointers: Vec<PointerPromise>,
}

struct Watch {
    promise: Arc<CallPromise>,
    /// Allocations born later are the call's own.
    birth: u64,
    /// Its labels are those above this one, one for each of `promise.pointers`.
    last_outer_label: u8,
    /// The slots of a tail call's caller.
    hidden: SmallVec<[Provenance; 4]>,
    /// The host has run since, and its pointers carry no label.
    has_met_the_host: bool,
}

/// A bit for each of 64 bytes.
#[derive(Clone, Copy, Default)]
struct Touched {
    through_it: u64,
    otherwise: u64,
    written: u64,
}

struct Labelled {
    /// As it was passed.
    pointer: Cell,
    /// By address over 64.
    touched: FxHashMap<u64, Touched>,
}

#[derive(Default)]
pub(crate) struct Watches {
    watches: Vec<Watch>,
    /// Label `n` is at `n - 1`.
    labelled: Vec<Labelled>,
    /// How many calls inside the last watched one are unwatched.
    unwatched: usize,
    /// How many watches restrict memory other than that of their arguments.
    restricting: usize,
    /// By address over 64, a bit for each write-only byte that has been written, and so may be read.
    written: FxHashMap<u64, u64>,
    pub scoped: ScopedAccesses,
}

impl CallPromise {
    fn restricts_other_memory(&self) -> bool {
        self.memory.access(MemoryEffects::OTHER) != 3
    }
}

impl Watch {
    fn pointers(&self) -> impl Iterator<Item = (u8, &PointerPromise)> {
        self.promise.pointers.iter().enumerate().map(|(at, it)| (self.last_outer_label + 1 + at as u8, it))
    }
}

impl Watches {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.watches.is_empty()
    }

    /// Whether no access at all may take a shortcut.
    #[inline]
    pub fn must_see_every_access(&self) -> bool {
        self.restricting > 0
    }

    pub fn are_all_kept(&self) -> bool {
        self.unwatched == 0
    }

    pub fn meet_the_host(&mut self) {
        self.watches.iter_mut().for_each(|watch| watch.has_met_the_host = true);
    }

    /// `slots` are those of the current frame.
    pub fn begin(
        &mut self,
        promise: &Arc<CallPromise>,
        regs: &mut [Cell],
        slots: &[Provenance],
        memory: &mut Memory,
    ) {
        // Labels mean something to one run only.
        let is_taken = self.is_empty() && memory.is_watched;
        let is_full = self.watches.len() == MOST_WATCHES
            || self.labelled.len() + promise.pointers.len() > u8::MAX.into();
        if self.unwatched > 0 || is_taken || is_full {
            self.unwatched += 1;
            return;
        }
        memory.is_watched = true;
        let hidden = if promise.is_tail { &slots[..slots.len().min(MOST_HIDDEN_SLOTS)] } else { &[] };
        hidden.iter().for_each(|&slot| memory.bar_shortcuts(slot, true));
        self.restricting += usize::from(promise.restricts_other_memory());
        self.watches.push(Watch {
            promise: promise.clone(),
            birth: memory.births,
            last_outer_label: self.labelled.len() as u8,
            hidden: hidden.into(),
            has_met_the_host: false,
        });
        for promised in &promise.pointers {
            let pointer = regs[promised.reg as usize];
            self.labelled.push(Labelled { pointer, touched: FxHashMap::default() });
            if pointer.provenance().slot() != 0 {
                regs[promised.reg as usize] = pointer.with_label(self.labelled.len() as u8);
            }
            if promised.is_noalias {
                memory.bar_shortcuts(pointer.provenance(), true);
            }
        }
    }

    /// Ends the innermost watch, even if it fails.
    pub fn end(&mut self, result: &mut [Cell], memory: &mut Memory) -> Outcome<()> {
        if self.unwatched > 0 {
            self.unwatched -= 1;
            return Ok(());
        }
        let Some(watch) = self.watches.pop() else { return Ok(()) };
        memory.is_watched = !self.is_empty();
        if self.is_empty() && !self.written.is_empty() {
            self.written = FxHashMap::default();
        }
        self.restricting -= usize::from(watch.promise.restricts_other_memory());
        watch.hidden.iter().for_each(|&slot| memory.bar_shortcuts(slot, false));
        let mut outcome = Ok(());
        for (label, promised) in watch.pointers() {
            let labelled = &self.labelled[usize::from(label) - 1];
            let (passed, index) = (labelled.pointer, promised.index);
            let (elsewhere, by_result) = (promised.captures.0 >> 4, promised.captures.0 & 15);
            // A copy that may keep only its address reaches nothing.
            let outliving = |captures: u64| match captures & PROVENANCE {
                0 => passed.provenance().stale(),
                _ => passed.origin(),
            };
            let is_stored = memory.relabel_copies(label, outliving(elsewhere), watch.birth);
            let mut is_returned = false;
            for cell in result.iter_mut().filter(|cell| cell.label() == label) {
                is_returned |= !cell.is_poison();
                *cell = cell.with_provenance(outliving(elsewhere | by_result));
            }
            if (is_stored && elsewhere == 0) || (is_returned && elsewhere | by_result == 0) {
                outcome =
                    undefined(format!("a copy of argument {index} outlives the call, against its captures"));
            }
            let is_written = |offset: i64| {
                let address = passed.bits.wrapping_add_signed(offset);
                labelled.touched.get(&(address / 64)).is_some_and(|it| it.written >> (address % 64) & 1 == 1)
            };
            let is_known = passed.provenance().slot() != 0;
            if is_known && !promised.initializes.iter().all(|&(start, end)| (start..end).all(is_written)) {
                outcome =
                    undefined(format!("the call does not write all that it initializes of argument {index}"));
            }
            if promised.is_dead_on_return {
                memory.discard_contents(passed);
            }
            if promised.is_noalias {
                memory.bar_shortcuts(passed.provenance(), false);
            }
        }
        self.labelled.truncate(watch.last_outer_label.into());
        outcome
    }

    /// For a run that has stopped.
    pub fn abandon(&mut self, memory: &mut Memory) {
        self.unwatched = 0;
        while !self.is_empty() {
            _ = self.end(&mut [], memory);
        }
    }

    /// The label among those of `watch` that `pointer` is based on, and the promise about it.
    fn basis<'w>(&self, watch: &'w Watch, pointer: Cell) -> Option<(u8, &'w PointerPromise)> {
        let last = watch.last_outer_label + watch.promise.pointers.len() as u8;
        let mut label = pointer.label();
        while label > last {
            label = self.labelled.get(usize::from(label) - 1)?.pointer.label().min(label - 1);
        }
        let at = label.checked_sub(watch.last_outer_label)?.checked_sub(1)?;
        Some((label, &watch.promise.pointers[usize::from(at)]))
    }

    /// Why the promises forbid such an access, whatever came before it.
    pub fn refusal(&self, pointer: Cell, access: Access, memory: &Memory) -> Option<String> {
        let birth = memory.birth_of(pointer)?;
        let (bit, verb) = if access == Access::Read { (1, "reads") } else { (2, "writes") };
        let is_constant = access == Access::Read && memory.is_constant(pointer);
        self.watches.iter().filter(|watch| birth <= watch.birth).find_map(|watch| {
            let effects = watch.promise.memory;
            let of_arguments = effects.access(MemoryEffects::ARGUMENTS);
            let allowed = match self.basis(watch, pointer) {
                Some((_, promised)) if promised.accesses & bit == 0 && !is_constant => {
                    let word = ["readnone", "readonly", "writeonly"][promised.accesses as usize];
                    return Some(format!(
                        "a call {verb} through argument {}, which is {word}",
                        promised.index
                    ));
                }
                Some(_) => of_arguments,
                None if is_unclear(watch, pointer) => effects.access(MemoryEffects::OTHER) | of_arguments,
                None => effects.access(MemoryEffects::OTHER),
            };
            if watch.hidden.contains(&pointer.provenance()) {
                return Some(format!(
                    "a tail call {verb} its caller's stack, at {}",
                    memory.describe(pointer)
                ));
            }
            (allowed & bit == 0 && !is_constant)
                .then(|| format!("a call that is memory({effects}) {verb} {}", memory.describe(pointer)))
        })
    }

    fn is_write_only(&self, pointer: Cell, memory: &Memory) -> bool {
        self.refusal(pointer, Access::Read, memory).is_some()
            && self.refusal(pointer, Access::Write, memory).is_none()
    }

    /// Whether these bytes are write-only, and not all written yet. A load of them gives poison.
    #[cold]
    pub fn hides(&self, pointer: Cell, size: u64, memory: &Memory) -> bool {
        let is_written = |at: u64| self.written.get(&(at / 64)).is_some_and(|it| it >> (at % 64) & 1 == 1);
        self.is_write_only(pointer, memory) && !(0..size).all(|it| is_written(pointer.bits.wrapping_add(it)))
    }

    /// Checks and records an access that is otherwise allowed.
    #[cold]
    pub fn access(&mut self, pointer: Cell, size: u64, access: Access, memory: &Memory) -> Outcome<()> {
        if let Some(why) = self.refusal(pointer, access, memory)
            && (!self.is_write_only(pointer, memory) || self.hides(pointer, size, memory))
        {
            return undefined(why);
        }
        if access == Access::Write && self.is_write_only(pointer, memory) {
            let (mut at, end) = (pointer.bits, pointer.bits + size);
            while at < end {
                let count = (64 - at % 64).min(end - at);
                *self.written.entry(at / 64).or_default() |= mask(count as u32) << (at % 64);
                at += count;
            }
        }
        self.track(pointer, size, access, memory)
    }

    /// The part of `access` that is about `noalias` and `initializes`.
    pub fn track(&mut self, pointer: Cell, size: u64, access: Access, memory: &Memory) -> Outcome<()> {
        for watch in self.watches.iter().filter(|_| size > 0) {
            let basis = self.basis(watch, pointer).map(|(label, _)| label);
            for (label, promised) in watch.pointers() {
                let (labelled, is_based) = (&mut self.labelled[usize::from(label) - 1], basis == Some(label));
                let is_tracked = promised.is_noalias || (is_based && !promised.initializes.is_empty());
                if is_tracked
                    && labelled.pointer.provenance() == pointer.provenance()
                    && (is_based || !is_unclear(watch, pointer))
                    && let Some(word) =
                        labelled.touch(promised, pointer.bits..pointer.bits + size, access, is_based)
                {
                    let (index, place) = (promised.index, memory.describe(pointer));
                    return undefined(format!("an access at {place} breaks the {word} of argument {index}"));
                }
            }
        }
        Ok(())
    }

    /// Why the promises forbid freeing the block.
    pub fn refusal_to_free(&self, pointer: Cell, memory: &Memory) -> Option<String> {
        let birth = memory.birth_of(pointer)?;
        let forbids = |watch: &Watch| {
            !watch.promise.may_free || self.basis(watch, pointer).is_some_and(|(_, it)| !it.may_free)
        };
        if self.watches.iter().any(|watch| birth <= watch.birth && forbids(watch)) {
            return Some(format!("a call frees {}, against its nofree", memory.describe(pointer)));
        }
        self.refusal(pointer, Access::Write, memory)
    }

    /// Whether a `noalias` argument that `pointer` is not based on points into the same allocation.
    pub fn is_claimed_by_another(&self, pointer: Cell) -> bool {
        self.watches.iter().any(|watch| {
            let basis = self.basis(watch, pointer).map(|(label, _)| label);
            watch.pointers().any(|(label, promised)| {
                let theirs = self.labelled[usize::from(label) - 1].pointer;
                promised.is_noalias && basis != Some(label) && theirs.provenance() == pointer.provenance()
            })
        })
    }

    /// Whether a copy of `pointer` may be kept in memory, with all its rights, beyond the calls under way.
    pub fn may_keep(&self, pointer: Cell) -> bool {
        let allows = |(_, promised): (u8, &PointerPromise)| promised.captures.0 >> 4 == 15;
        self.watches.iter().all(|watch| self.basis(watch, pointer).is_none_or(allows))
    }

    /// What all calls under way allow. The arguments are those of the innermost.
    pub fn allowed_effects(&self) -> MemoryEffects {
        self.watches.iter().rev().enumerate().fold(MemoryEffects::UNKNOWN, |all, (depth, watch)| {
            let own = watch.promise.memory;
            let either = own.access(MemoryEffects::ARGUMENTS) | own.access(MemoryEffects::OTHER);
            // What an outer call has allocated itself is free for all.
            let outer = own.with(MemoryEffects::ARGUMENTS, 3).with(MemoryEffects::OTHER, either);
            all.intersect(if depth == 0 { own } else { outer })
        })
    }

    /// `pointer` as it is once the innermost watch has ended.
    pub fn outside_innermost(&self, pointer: Cell) -> Cell {
        match self.watches.last().and_then(|watch| self.basis(watch, pointer)) {
            Some((label, _)) => pointer.with_label(self.labelled[usize::from(label) - 1].pointer.label()),
            None => pointer,
        }
    }

    /// The bytes that the innermost call must write before it reads them.
    pub fn to_initialize(&self) -> Vec<(Cell, u64)> {
        let pointers = self.watches.last().into_iter().flat_map(Watch::pointers);
        let ranges = pointers.flat_map(|(label, promised)| {
            let pointer = self.labelled[usize::from(label) - 1].pointer.with_label(label);
            promised.initializes.iter().map(move |&(start, end)| {
                (Cell { bits: pointer.bits.wrapping_add_signed(start), ..pointer }, end.abs_diff(start))
            })
        });
        ranges.collect()
    }

    /// Records an access that has scopes. One that is not allowed anyway is left to fail by itself.
    pub fn scoped_access(
        &mut self,
        depth: usize,
        scopes: &Arc<super::Scopes>,
        (pointer, size): (Cell, u64),
        access: Access,
        memory: &Memory,
    ) -> Outcome<()> {
        let place: Outcome<Place> = memory.locate(pointer, size, 1, access, &mut Default::default());
        match memory.birth_of(pointer).filter(|_| place.is_ok() && size > 0) {
            Some(birth) => self.scoped.add(
                depth,
                scopes,
                (birth, pointer.bits..pointer.bits + size),
                access == Access::Write,
            ),
            None => Ok(()),
        }
    }
}

/// Whether a pointer without one of the watch's labels may be based on an argument all the same.
fn is_unclear(watch: &Watch, pointer: Cell) -> bool {
    watch.has_met_the_host || pointer.provenance() == Provenance::WILDCARD
}

impl Labelled {
    /// Returns the attribute that the access breaks.
    fn touch(
        &mut self,
        promised: &PointerPromise,
        addresses: std::ops::Range<u64>,
        access: Access,
        is_based: bool,
    ) -> Option<&'static str> {
        for chunk in addresses.start / 64..addresses.end.div_ceil(64) {
            let bits_of = |start: u64, end: u64| {
                let (start, end) = (start.max(chunk * 64), end.min(chunk * 64 + 64));
                if start < end { mask((end - start) as u32) << (start % 64) } else { 0 }
            };
            let (bits, touched) =
                (bits_of(addresses.start, addresses.end), self.touched.entry(chunk).or_default());
            *(if is_based { &mut touched.through_it } else { &mut touched.otherwise }) |= bits;
            if access == Access::Write {
                touched.written |= bits;
            }
            if touched.through_it & touched.otherwise & touched.written != 0 {
                return Some("noalias");
            }
            let at = |offset| self.pointer.bits.wrapping_add_signed(offset);
            let is_unwritten =
                |&(start, end): &(i64, i64)| bits_of(at(start), at(end)) & bits & !touched.written != 0;
            if is_based && promised.initializes.iter().any(is_unwritten) {
                return Some("initializes");
            }
        }
        None
    }
}
