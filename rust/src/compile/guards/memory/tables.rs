//! Pointers that go through memory, and the entries that keep their records there.

use super::branches::{Branching, Container};
use super::emit::Emit;
use super::function::FunctionChecker;
use super::uses::{Disguise, disguise};
use crate::analysis::pointers::fixed_size;
use crate::compile::objects::{self, WORD, field};
use crate::ir::*;

/// A copy of more words than this has its entries copied by the runtime.
const MOST_COPIED_INLINE: u64 = 4;

impl FunctionChecker<'_> {
    pub fn visit_access(&mut self, inst: Inst) {
        let MemoryAccess { pointer, ty, access } = self.ctx.as_memory_access(inst).expect("an access");
        let (opcode, is_proved) = (self.ctx[inst].opcode, self.plans.proved.contains(&inst));
        let length = fixed_size(self.ctx, &self.module.layout, ty).unwrap_or(1);
        if !is_proved {
            self.check(inst, pointer, length, opcode != Opcode::Load);
        }
        if opcode != Opcode::Load || !access.is_simple() {
            self.flush_checks();
        }
        if !self.module.tracks_memory {
            return;
        }
        if opcode == Opcode::Load {
            return self.follow_disguise(inst, length);
        }
        if let Some(load) = self.copies.remove(&inst) {
            let Load { pointer: source, access: read, .. } = self.ctx.as_load(load).expect("a load");
            let (length, is_aligned) =
                (self.before(inst).number(length as i64), access.align.min(read.align).bytes() >= WORD);
            return self.copy_entries(inst, [pointer, source], length, is_aligned);
        }
        let (value, before) = match opcode {
            Opcode::Store => (self.ctx.operand(inst, Store::VALUE), inst),
            _ if !self.module.leaves.has_any(self.ctx, ty) => return,
            _ => {
                // The old pointer's entry is read before the new one's is written.
                let next = self.ctx[inst].next.expect("no terminator");
                self.record((inst.into(), 0), next);
                (*self.ctx.operands(inst).last().expect("a value"), next)
            }
        };
        for &offset in self.module.leaves.of(self.ctx, ty).iter() {
            if !self.ctx.is_zero(value) && !self.ctx.is_undef_or_poison(value) {
                self.store_entry(inst, (value, offset), before);
            } else if let Some(container) = self.container(inst, offset, before) {
                self.add_branching(before, Branching::ClearEntry { container });
            }
        }
    }

    fn follow_disguise(&mut self, load: Inst, length: u64) {
        match disguise(self.ctx, &self.module.layout, load)
            .filter(|_| !self.plans.without_tables.contains(&load))
        {
            Some(Disguise::Copied(store)) => _ = self.copies.insert(store, load),
            Some(Disguise::Lost) => {
                self.flush_checks();
                self.lose_pointers(load, self.ctx.operand(load, Load::POINTER), length);
            }
            None => {}
        }
    }

    /// So many bytes at `pointer` are read as numbers.
    pub fn lose_pointers(&mut self, before: Inst, pointer: Value, length: u64) {
        if self.module.tracks_memory
            && length > 0
            && let Some(mut container) = self.container_at(pointer, before)
        {
            container.record = Some(self.record((pointer, 0), before));
            self.add_branching(before, Branching::NoteRead { container, length });
        }
    }

    fn store_entry(&mut self, access: Inst, (value, offset): (Value, u64), before: Inst) {
        let (record, container) =
            (self.record((value, offset), before), self.container(access, offset, before));
        let container = container.unwrap_or_else(|| self.foreign_container(before));
        let mut e = self.before(before);
        let pointer = e.pointer_in(value, offset);
        let pointer = e.frozen_address(pointer);
        self.add_branching(before, Branching::StoreEntry { container, pointer, record });
    }

    fn foreign_container(&mut self, before: Inst) -> Container {
        let mut e = self.before(before);
        Container { record: Some(e.unknown_record()), table: None, offset: e.number(0) }
    }

    /// The object that `access` touches, at `past` bytes after its address; `None` if it never has a table.
    pub fn container(&mut self, access: Inst, past: u64, before: Inst) -> Option<Container> {
        let pointer = self.ctx.as_memory_access(access).expect("an access").pointer;
        let mut container = self.container_at(pointer, before)?;
        container.offset = self.before(before).plus(container.offset, past as i64);
        Some(container)
    }

    fn container_at(&mut self, pointer: Value, before: Inst) -> Option<Container> {
        if !self.module.leaves.is_pointer(self.ctx, self.ctx.type_of(pointer)) {
            return None;
        }
        let (origin, _) = self.origin((pointer, 0));
        let (record, table) = match self.table_in_frame(origin) {
            Some(table) => (None, Some(table?)),
            None if self.is_constant_without_pointers(origin) => return None,
            None => (Some(Some(self.record((pointer, 0), before)).filter(|it| !it.is_constant())?), None),
        };
        let offset = self.offset_in_object(pointer, before);
        Some(Container { record, table, offset })
    }

    fn is_constant_without_pointers(&mut self, origin: Value) -> bool {
        let props = origin.as_global().map(|it| &self.ctx[it].props).filter(|it| it.constant);
        props.is_some_and(|it| {
            self.module.fixed(self.ctx, origin).is_some()
                && !self.module.leaves.has_any(self.ctx, it.value_type)
        })
    }

    /// The table of the pointer's object, which may be null; `None` if it always is.
    pub fn table(&mut self, pointer: Value, before: Inst) -> Option<Value> {
        let container = self.container_at(pointer, before)?;
        Some(container.table(&mut self.before(before)))
    }

    /// Goes with a copy of `length` bytes.
    pub fn copy_entries(&mut self, before: Inst, [to, from]: [Value; 2], length: Value, is_aligned: bool) {
        let known = self.ctx.as_int(length).and_then(|it| it.to_u64());
        if !self.module.tracks_memory || known.is_some_and(|it| it < WORD) {
            return;
        }
        let Some(mut source) = self.container_at(from, before) else { return };
        let mut destination = self.container_at(to, before).unwrap_or_else(|| self.foreign_container(before));
        let words =
            known.filter(|&it| is_aligned && it.is_multiple_of(WORD) && it <= MOST_COPIED_INLINE * WORD);
        if words.is_none() || destination.table.is_none() {
            source.record = Some(self.record((from, 0), before));
            destination.record = destination.record.or_else(|| Some(self.record((to, 0), before)));
        }
        let words = words.map(|it| it / WORD);
        self.add_branching(before, Branching::CopyEntries { destination, source, length, words });
    }
}

impl Container {
    pub fn table(&self, e: &mut Emit<'_>) -> Value {
        self.table
            .unwrap_or_else(|| e.read(Type::PTR, self.record.expect("a record or a table"), field::TABLE))
    }

    pub fn entry(&self, e: &mut Emit<'_>, table: Value) -> Value {
        let start = e.with_number(Opcode::And, self.offset, -(WORD as i64));
        let distance = e.times(start, (objects::ENTRY_BYTES / WORD) as i64);
        e.offset_by(table, distance, Flags::NONE)
    }
}
