//! Operands and use lists.
//!
//! A user's operands are one run of slots in a pool. Each slot is also a node in the doubly linked
//! list of its value's uses; a new use goes at the head, as in LLVM.

use super::arena::offer;
use super::tracker::Change;
use crate::ir::*;

/// A run of slots. It is packed, which saves four bytes in every instruction.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed)]
pub(super) struct Operands {
    start: u32,
    pub count: u32,
    size_class: u8,
}

impl Operands {
    /// A run with no room to spare, of at most `EXACT_RUNS` slots.
    #[inline(always)]
    pub fn exact(start: usize, count: usize) -> Operands {
        Operands { start: start as u32, count: count as u32, size_class: count as u8 }
    }

    #[inline(always)]
    pub fn shifted(self, by: usize) -> Operands {
        Operands { start: self.start + by as u32, ..self }
    }

    #[inline]
    fn capacity(self) -> usize {
        let class = usize::from(self.size_class);
        if class <= EXACT_RUNS { class } else { 1 << (class - EXACT_RUNS) }
    }

    #[inline]
    pub fn slot(self, index: usize) -> Use {
        debug_assert!(index < self.capacity());
        Use::at(self.start as usize + index)
    }

    pub fn slots(self) -> impl DoubleEndedIterator<Item = Use> {
        (0..self.count as usize).map(move |index| self.slot(index))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub user: Value,
    pub previous: Option<Use>,
    pub next: Option<Use>,
}

/// Runs up to this length are exact; longer ones are powers of two.
pub(super) const EXACT_RUNS: usize = 8;
const MOST_SLOTS: usize = u32::MAX as usize;

#[derive(Clone, Default)]
pub(super) struct UsePool {
    values: Vec<Value>,
    links: Vec<Link>,
    /// The starts of free runs, by size class.
    free: Vec<Vec<u32>>,
    linked: usize,
}

impl UsePool {
    #[inline]
    fn size_class(capacity: usize) -> usize {
        if capacity <= EXACT_RUNS { capacity } else { EXACT_RUNS + capacity.ilog2() as usize }
    }

    /// A run of `count` absent operands.
    #[inline(always)]
    pub fn allocate(&mut self, count: usize) -> Operands {
        let capacity = if count <= EXACT_RUNS { count } else { count.next_power_of_two() };
        let start = match self.free.get_mut(Self::size_class(capacity)).and_then(Vec::pop) {
            Some(start) => start,
            None => {
                let start = self.values.len();
                assert!(start + capacity < MOST_SLOTS, "a context holds at most 2**32 operands");
                for _ in 0..capacity {
                    self.values.push(Value::ABSENT);
                    self.links.push(Link { user: Value::ABSENT, previous: None, next: None });
                }
                start as u32
            }
        };
        Operands { start, count: count as u32, size_class: Self::size_class(capacity) as u8 }
    }

    /// Whether `allocate` would give just `count` new slots.
    #[inline(always)]
    pub fn can_extend(&self, count: usize) -> bool {
        count <= EXACT_RUNS
            && self.free.get(count).is_none_or(Vec::is_empty)
            && self.values.len() < MOST_SLOTS - EXACT_RUNS
    }

    /// Where `count` more slots would start, if they fit.
    pub fn room_at_end(&self, count: usize) -> Option<usize> {
        Some(self.values.len()).filter(|start| start + count < MOST_SLOTS)
    }

    /// Adds slots at the end, of which `linked` are in use lists already.
    #[inline]
    pub fn extend(
        &mut self,
        values: impl Iterator<Item = Value>,
        links: impl Iterator<Item = Link>,
        linked: usize,
    ) {
        self.values.extend(values);
        self.links.extend(links);
        self.linked += linked;
    }

    pub fn release(&mut self, run: Operands) {
        if run.size_class > 0 {
            self.values[run.start as usize..][..run.count as usize].fill(Value::ABSENT);
            let class = usize::from(run.size_class);
            if self.free.len() <= class {
                self.free.resize_with(class + 1, Vec::new);
            }
            offer(&mut self.free[class], run.start);
        }
    }

    #[inline]
    pub fn values(&self, run: Operands) -> &[Value] {
        &self.values[run.start as usize..][..run.count as usize]
    }

    pub fn linked(&self) -> usize {
        self.linked
    }

    pub fn live_bytes(&self) -> usize {
        self.linked * (size_of::<Value>() + size_of::<Link>())
    }
}

impl Context {
    /// An instruction's operands, in the order that `opcode.rs` gives.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        self.uses.values(self.insts[inst].operands)
    }

    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.operands(inst)[index]
    }

    /// Latest first. A phi's mention of a block counts; metadata and debug records do not.
    #[inline]
    pub fn uses<V: Into<Value>>(&self, value: V) -> impl Iterator<Item = Use> + Clone + use<'_, V> {
        std::iter::successors(self.first_use(value.into()), |slot| self.uses.links[slot.index()].next)
    }

    /// The instruction, constant or global behind each use, so one may come twice.
    #[inline]
    pub fn users<V: Into<Value>>(&self, value: V) -> impl Iterator<Item = Value> + Clone + use<'_, V> {
        self.uses(value).map(|slot| self.user(slot))
    }

    #[inline]
    pub fn is_used(&self, value: impl Into<Value>) -> bool {
        self.first_use(value.into()).is_some()
    }

    #[inline]
    pub fn has_one_use(&self, value: impl Into<Value>) -> bool {
        self.first_use(value.into()).is_some_and(|slot| self.uses.links[slot.index()].next.is_none())
    }

    #[inline]
    pub fn user(&self, slot: Use) -> Value {
        self.uses.links[slot.index()].user
    }

    #[inline]
    pub fn used_value(&self, slot: Use) -> Value {
        self.uses.values[slot.index()]
    }

    pub(super) fn previous_use(&self, slot: Use) -> Option<Use> {
        self.uses.links[slot.index()].previous
    }

    /// Which operand of its user the slot is.
    #[inline]
    pub fn use_index(&self, slot: Use) -> usize {
        let run = match self.user(slot).kind() {
            ValueKind::Inst(inst) => self.insts[inst].operands,
            ValueKind::Constant(constant) => self.constants[constant].operands,
            ValueKind::Global(global) => self.globals[global].operands,
            _ => unreachable!("only instructions, constants and globals have operands"),
        };
        slot.index() - run.start as usize
    }

    /// Does not check types.
    #[inline]
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) {
        let run = self.insts[inst].operands;
        assert!(index < run.count as usize);
        self.set_use(run.slot(index), value.into());
    }

    /// The user must be an instruction or a global: a constant is rebuilt, not changed.
    #[inline]
    pub fn set_use(&mut self, slot: Use, value: Value) {
        if self.used_value(slot) != value {
            let user = self.user(slot);
            debug_assert!(user.as_constant().is_none());
            self.unlink_use(slot);
            self.link_use(slot, user, value);
        }
    }

    /// Makes an operand the latest use of its value.
    pub fn renew_use(&mut self, inst: Inst, index: usize) {
        let (slot, value) = (self.insts[inst].operands.slot(index), self.operand(inst, index));
        self.unlink_use(slot);
        self.link_use(slot, inst.into(), value);
    }

    /// Makes `push_operand` quicker, for an instruction that has never had an operand.
    #[inline]
    pub fn reserve_operands(&mut self, inst: Inst, count: usize) {
        if self.tracker.is_idle() && self.insts[inst].operands.capacity() == 0 {
            self.insts[inst].operands = Operands { count: 0, ..self.uses.allocate(count) };
        }
    }

    /// Adds an operand at the end, in amortised constant time.
    pub fn push_operand(&mut self, inst: Inst, value: impl Into<Value>) {
        let from = self.insts[inst].operands;
        if self.tracker.is_idle() && (from.count as usize) < from.capacity() {
            let slot = from.slot(from.count as usize);
            self.insts[inst].operands.count += 1;
            self.uses.links[slot.index()].user = inst.into();
            self.raw_link_use(slot, value.into(), None);
            return self.touch();
        }
        if from.count as usize == from.capacity() {
            let to = self.uses.allocate((2 * from.count as usize).max(4));
            self.raw_move_operands(inst, Operands { count: from.count, ..to });
            if !self.log(Change::OperandsMoved { inst, from }) {
                self.uses.release(from);
            }
        }
        self.set_operand_count(inst, from.count + 1);
        self.link_use(self.insts[inst].operands.slot(from.count as usize), inst.into(), value.into());
    }

    /// Keeps only the first `count` operands.
    pub fn truncate_operands(&mut self, inst: Inst, count: usize) {
        signal_point_at(inst.index());
        let run = self.insts[inst].operands;
        if count < run.count as usize {
            for index in count..run.count as usize {
                self.unlink_use(run.slot(index));
            }
            self.set_operand_count(inst, count as u32);
        }
    }

    /// Replaces the whole list, touching only the slots that differ.
    pub fn set_operands(&mut self, inst: Inst, values: &[Value]) {
        self.truncate_operands(inst, values.len());
        let kept = self.operands(inst).len();
        for (index, &value) in values.iter().enumerate() {
            if index < kept {
                self.set_operand(inst, index, value);
            } else {
                self.push_operand(inst, value);
            }
        }
    }

    fn set_operand_count(&mut self, inst: Inst, count: u32) {
        self.log(Change::OperandCount { inst, count: self.insts[inst].operands.count });
        self.insts[inst].operands.count = count;
    }

    #[inline(always)]
    pub(super) fn link_use(&mut self, slot: Use, user: Value, value: Value) {
        self.uses.links[slot.index()].user = user;
        if value != Value::ABSENT {
            self.raw_link_use(slot, value, None);
            self.log(Change::UseLinked(slot));
        }
    }

    /// A run of values, none of them absent, at the end of a pool that `can_extend`.
    #[inline(always)]
    pub(super) fn raw_link_new_run(
        &mut self,
        user: Value,
        values: impl ExactSizeIterator<Item = Value>,
    ) -> Operands {
        let (start, count) = (self.uses.values.len(), values.len());
        self.uses.linked += count;
        for (index, value) in values.enumerate() {
            let slot = Use::at(start + index);
            let next = match value.as_inst() {
                Some(inst) => self.insts[inst].first_use.replace(slot),
                None if let Some(argument) = value.as_argument() => {
                    self.arguments[argument].first_use.replace(slot)
                }
                None => self.replace_first_use(value, slot),
            };
            if let Some(next) = next {
                self.uses.links[next.index()].previous = Some(slot);
            }
            self.uses.values.push(value);
            self.uses.links.push(Link { user, previous: None, next });
        }
        Operands::exact(start, count)
    }

    #[inline(never)]
    fn replace_first_use(&mut self, value: Value, slot: Use) -> Option<Use> {
        self.pointer_to_next(value, None).replace(slot)
    }

    #[inline]
    pub(super) fn unlink_use(&mut self, slot: Use) {
        let value = self.used_value(slot);
        if value != Value::ABSENT {
            let after = self.raw_unlink_use(slot);
            self.log(Change::UseUnlinked { slot, value, after });
        }
    }

    /// The slot's user must be set already.
    #[inline(always)]
    pub(super) fn raw_link_use(&mut self, slot: Use, value: Value, after: Option<Use>) {
        let next = self.pointer_to_next(value, after).replace(slot);
        if let Some(next) = next {
            self.uses.links[next.index()].previous = Some(slot);
        }
        let link = &mut self.uses.links[slot.index()];
        (link.previous, link.next) = (after, next);
        self.uses.values[slot.index()] = value;
        self.uses.linked += 1;
    }

    /// Returns the use that it followed. A constant keeps its operands readable, as it may be readmitted.
    #[inline]
    pub(super) fn raw_unlink_use(&mut self, slot: Use) -> Option<Use> {
        let Link { user, previous, next } = self.uses.links[slot.index()];
        *self.pointer_to_next(self.used_value(slot), previous) = next;
        if let Some(next) = next {
            self.uses.links[next.index()].previous = previous;
        }
        if user.as_constant().is_none() {
            self.uses.values[slot.index()] = Value::ABSENT;
        }
        self.uses.linked -= 1;
        previous
    }

    /// Moves operands to another run, each keeping its place in its use list, and returns the old run.
    pub(super) fn raw_move_operands(&mut self, inst: Inst, to: Operands) -> Operands {
        let from = std::mem::replace(&mut self.insts[inst].operands, to);
        for (old, new) in from.slots().zip(to.slots()) {
            let value = self.used_value(old);
            let after = self.raw_unlink_use(old);
            self.uses.links[new.index()].user = inst.into();
            self.raw_link_use(new, value, after);
        }
        from
    }

    #[inline(always)]
    pub(in crate::ir) fn first_use(&self, value: Value) -> Option<Use> {
        match value.kind() {
            ValueKind::Inst(id) => self.insts[id].first_use,
            ValueKind::Constant(id) => self.constants[id].first_use,
            ValueKind::Argument(id) => self.arguments[id].first_use,
            ValueKind::Block(id) => self.blocks[id].first_use,
            ValueKind::Global(id) => self.globals[id].first_use,
            ValueKind::Md(id) => self.metadata[id].first_use,
        }
    }

    #[inline(always)]
    fn pointer_to_next(&mut self, value: Value, after: Option<Use>) -> &mut Option<Use> {
        if let Some(after) = after {
            return &mut self.uses.links[after.index()].next;
        }
        match value.kind() {
            ValueKind::Inst(id) => &mut self.insts[id].first_use,
            ValueKind::Constant(id) => &mut self.constants[id].first_use,
            ValueKind::Argument(id) => &mut self.arguments[id].first_use,
            ValueKind::Block(id) => &mut self.blocks[id].first_use,
            ValueKind::Global(id) => &mut self.globals[id].first_use,
            ValueKind::Md(id) => &mut self.metadata[id].first_use,
        }
    }
}
