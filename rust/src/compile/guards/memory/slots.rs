//! The records of stack slots: in the frame where nothing can keep them, and otherwise from the runtime.

use rustc_hash::FxHashMap;

use super::branches::{Branching, Container};
use super::emit::Emit;
use super::function::FunctionChecker;
use super::uses::Needs;
use crate::compile::attributes::returns_twice;
use crate::compile::objects::{self, ENTRY_BYTES, WORD, field};
use crate::ir::*;

/// A larger slot gets a table only when a pointer is stored in it, which takes the runtime.
const LARGEST_WITH_TABLE: u64 = 256;

#[derive(Default)]
pub struct Slots {
    tables: FxHashMap<Value, Value>,
    /// The runtime's, each with the placeholder of its record: those that last for the whole call, and the rest.
    early: Vec<(Value, Inst)>,
    late: Vec<(Value, Inst)>,
    /// Where the function is left, where a `longjmp` or an exception may land, and where slots are cut short.
    pub exits: Vec<Inst>,
    pub landings: Vec<Inst>,
    pub restores: Vec<Inst>,
    /// They come after all that sets up a record.
    copies: Vec<Branching>,
    returns_twice: Option<bool>,
}

impl FunctionChecker<'_> {
    fn needs(&self, slot: Value) -> Needs {
        let declared =
            slot.as_argument().map(|it| self.ctx[self.declared].arguments[self.ctx[it].index as usize]);
        let needs = self.module.needs.get(&declared.map_or(slot, Value::from)).copied().unwrap_or_default();
        let is_filled = declared.is_some() && self.module.tracks_memory;
        Needs { holds_pointers: needs.holds_pointers || is_filled, ..needs }
    }

    /// Whether it is there from the function's start to its end.
    fn is_early(&self, slot: Value) -> bool {
        slot.as_inst().is_none_or(|it| {
            self.ctx[it].block == self.ctx[self.start].block && self.ctx.operand(it, 0).is_constant()
        })
    }

    fn has_record_in_frame(&mut self, slot: Value) -> bool {
        let (needs, size) = (self.needs(slot), self.module.fixed(self.ctx, slot).map(|it| it.size));
        let is_made_once = slot.as_inst().is_none_or(|it| self.ctx[it].block == self.ctx[self.start].block);
        if needs.lasts || !is_made_once || !needs.holds_pointers {
            return !needs.lasts && is_made_once;
        }
        // After a `longjmp`, a table that had become registers could hold anything.
        let find = || self.ctx.function_insts(self.function).any(|it| returns_twice(self.ctx, it));
        size.is_some_and(|it| it <= LARGEST_WITH_TABLE) && !*self.slots.returns_twice.get_or_insert_with(find)
    }

    /// Words of the frame, and a builder at the function's start.
    fn words_in_frame(&mut self, count: u64) -> (Value, Emit<'_>) {
        let (first, start) = (self.ctx.function_insts(self.function).next().expect("a body"), self.start);
        let ty = self.ctx.array_type(Type::I64, count).expect("an array of words");
        (self.before(first).stack_slot(Type::PTR, ty, None, Align::dividing(WORD)).into(), self.before(start))
    }

    /// A word of the frame, for a helper to put a record in.
    pub fn place_for_record(&mut self) -> Value {
        let key = self.function.into();
        if !self.slots.tables.contains_key(&key) {
            let (place, _) = self.words_in_frame(1);
            self.slots.tables.insert(key, place);
        }
        self.slots.tables[&key]
    }

    /// For a slot whose record lies in the frame: its table, if it has one.
    pub fn table_in_frame(&mut self, slot: Value) -> Option<Option<Value>> {
        let is_slot = self.ctx.as_alloca(slot).is_some() || self.copied_from.contains_key(&slot);
        if !is_slot || !self.has_record_in_frame(slot) {
            return None;
        }
        if self.needs(slot).holds_pointers && !self.slots.tables.contains_key(&slot) {
            let entries = self.module.fixed(self.ctx, slot).expect("a small slot").size.div_ceil(WORD).max(1);
            let (table, mut e) = self.words_in_frame(entries * ENTRY_BYTES / WORD);
            let null = e.ctx.zero(Type::PTR);
            (0..entries).for_each(|it| e.write(null, table, (it * ENTRY_BYTES + WORD) as i64));
            self.slots.tables.insert(slot, table);
            self.fill_copy(slot, None, Some(table));
        }
        Some(self.slots.tables.get(&slot).copied())
    }

    /// A `byval` parameter starts with the entries of its original.
    fn fill_copy(&mut self, slot: Value, record: Option<Value>, table: Option<Value>) {
        let original =
            self.copied_from.get(&slot).filter(|it| !it.0.is_constant() && self.module.tracks_memory);
        let (Some(&(from, offset)), Some(fixed)) = (original, self.module.fixed(self.ctx, slot)) else {
            return;
        };
        let record = record.or_else(|| Some(self.record((slot, 0), self.start)));
        let mut e = self.before(self.start);
        let (destination, length) =
            (Container { record, table, offset: e.number(0) }, e.number(fixed.size as i64));
        let source = Container { record: Some(from), table: None, offset };
        self.slots.copies.push(Branching::CopyEntries { destination, source, length, words: None });
    }

    fn size_of_slot(&mut self, slot: Value, position: Position) -> Value {
        let mut e = Emit::at(self.ctx, self.module.module, position);
        if let Some(fixed) = self.module.fixed(e.ctx, slot) {
            return e.number(fixed.size as i64);
        }
        let Alloca { allocated, count, .. } = e.ctx.as_alloca(slot).expect("a slot");
        let count = e.widen(count);
        e.times(count, self.module.layout.size_of(e.ctx, allocated) as i64)
    }

    pub fn record_of_slot(&mut self, slot: Value) -> Value {
        let (is_early, start) = (self.is_early(slot), self.start);
        let is_sized = self.ctx.as_alloca(slot).is_none_or(|it| !self.ctx.is_scalable(it.allocated));
        if !is_sized || !self.has_record_in_frame(slot) {
            // A coroutine's slots outlive each call of it.
            if !is_sized || self.ctx.function_has(self.function, AttrKind::PresplitCoroutine) {
                return self.before(start).unknown_record();
            }
            let placeholder =
                if is_early { self.before(start) } else { self.after(slot) }.placeholder(Type::PTR);
            self.placeholders.push(placeholder);
            (if is_early { &mut self.slots.early } else { &mut self.slots.late }).push((slot, placeholder));
            self.fill_copy(slot, Some(placeholder.into()), None);
            return placeholder.into();
        }
        // A table in the frame must not by chance lie where a block's own does, or it would be read through the record.
        let last = if self.needs(slot).holds_pointers { field::OWN_ENTRIES } else { field::TABLE };
        let (record, _) = self.words_in_frame(last as u64 / WORD + 1);
        self.records.insert((slot, 0), record);
        let table = self.table_in_frame(slot).flatten().unwrap_or_else(|| self.ctx.zero(Type::PTR));
        let before = if is_early {
            start
        } else {
            slot.as_inst().and_then(|it| self.ctx[it].next).expect("an alloca")
        };
        let size = self.size_of_slot(slot, Position::Before(before));
        let mut e = self.before(before);
        let end = e.offset_by(slot, size, Flags::NONE);
        let (address, end) = (e.address(slot), e.address(end));
        for (value, place) in
            [(address, field::START), (end, field::END), (end, field::WRITABLE_END), (table, field::TABLE)]
        {
            e.write(value, record, place);
        }
        record
    }

    fn open_slot(&mut self, slot: Option<Value>, before: Inst) -> Value {
        let size = slot.map(|slot| self.size_of_slot(slot, Position::Before(before)));
        let mut e = Emit::at(self.ctx, self.module.module, Position::Before(before));
        let zero = e.number(0);
        let arguments =
            [self.module.program(&mut e), slot.map_or(zero, |it| e.address(it)), size.unwrap_or(zero)];
        e.helper(objects::OPEN_SLOT, Type::PTR, &arguments)
    }

    pub fn finish_slots(&mut self) {
        let Slots { early, late, exits, landings, restores, copies, .. } = std::mem::take(&mut self.slots);
        copies.into_iter().for_each(|copy| self.add_branching(self.start, copy));
        for &(slot, placeholder) in early.iter().chain(&late) {
            let record = self.open_slot(Some(slot), placeholder);
            self.ctx.set_operand(placeholder, 0, record);
        }
        for landing in landings.into_iter().filter(|_| self.module.has_lasting_slots).collect::<Vec<_>>() {
            self.open_slot(None, self.ctx[landing].next.expect("no terminator"));
        }
        let depth = match early.first() {
            Some(&(_, first)) => self.before(self.start).read(Type::I32, first.into(), field::DEPTH),
            None if late.is_empty() => return,
            None => self.before(self.start).helper(objects::SLOT_DEPTH, Type::I32, &[]),
        };
        for exit in exits {
            self.before(exit).helper(objects::CLOSE_SLOTS, Type::VOID, &[depth]);
        }
        for restore in restores.into_iter().filter(|_| !late.is_empty()) {
            let mark = self.ctx.operand(restore, 0).as_inst();
            if let Some(save) = mark.filter(|&it| self.ctx.called_intrinsic(it) == Some(Intrinsic::Stacksave))
            {
                let depth = self.before(save).helper(objects::SLOT_DEPTH, Type::I32, &[]);
                self.before(restore).helper(objects::CLOSE_SLOTS, Type::VOID, &[depth]);
            }
        }
    }
}
