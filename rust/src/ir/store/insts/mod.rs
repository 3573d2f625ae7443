//! Instruction records, and the writes to their fields.

pub(super) mod debug_records;
mod order;
mod side_table;
pub(super) mod stencil;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use self::order::label_after;
use self::side_table::SideTable;
use super::tracker::Change;
use super::uses::Operands;
use crate::ir::*;

#[derive(Clone)]
pub struct InstData {
    pub opcode: Opcode,
    pub flags: Flags,
    pub ty: Type,
    pub detail: Detail,
    /// `None` while detached.
    pub block: Option<Block>,
    pub previous: Option<Inst>,
    pub next: Option<Inst>,
    pub(super) order: u32,
    pub(super) operands: Operands,
    pub(super) first_use: Option<Use>,
}

impl InstData {
    #[inline(always)]
    pub(super) fn detached(
        opcode: Opcode,
        ty: Type,
        operands: Operands,
        flags: Flags,
        detail: Detail,
    ) -> InstData {
        InstData {
            opcode,
            flags,
            ty,
            detail,
            block: None,
            previous: None,
            next: None,
            order: 0,
            operands,
            first_use: None,
        }
    }
}

/// The line of a user's program that built an instruction.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Origin {
    pub file: String,
    pub line: u32,
}

/// What only some instructions have.
#[derive(Clone, Default)]
pub(super) struct Extras {
    pub names: SideTable<Option<Name>>,
    pub locations: SideTable<Option<Md>>,
    pub attachments: SideTable<Attachments>,
    origins: SideTable<Option<u32>>,
    distinct_origins: IndexSet<Origin, FxBuildHasher>,
}

impl Extras {
    /// For the next instruction in this slot. The name has gone already.
    pub fn clear(&mut self, inst: Inst) {
        self.locations.replace(inst, None);
        self.attachments.replace(inst, Attachments::EMPTY);
        self.origins.replace(inst, None);
    }
}

impl Context {
    /// A detached, unnamed instruction. Nothing is checked: `infer` does that.
    pub fn create_inst(
        &mut self,
        opcode: Opcode,
        ty: Type,
        values: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Inst {
        let operands = self.uses.allocate(values.len());
        let inst = self.insts.insert(InstData::detached(opcode, ty, operands, flags, detail));
        self.log(Change::Created(inst.into()));
        for (index, &value) in values.iter().enumerate() {
            self.link_use(operands.slot(index), inst.into(), value);
        }
        inst
    }

    /// As `create_inst` and `place_inst` at the end of `block`, writing each field once.
    #[inline(always)]
    pub fn append_inst(
        &mut self,
        block: Block,
        opcode: Opcode,
        ty: Type,
        values: impl ExactSizeIterator<Item = Value>,
        flags: Flags,
        detail: Detail,
    ) -> Inst {
        let (inst, home) = (self.insts.next_id(), &mut self.blocks[block]);
        let previous = home.last;
        let (label, link) = match previous {
            Some(previous) => {
                let InstData { order, next, .. } = &mut self.insts[previous];
                (*order, next)
            }
            None => (0, &mut home.first),
        };
        let (Some(order), true) = (label_after(label), self.uses.can_extend(values.len())) else {
            return self.create_at_end(block, opcode, ty, values, flags, detail);
        };
        *link = Some(inst);
        home.last = Some(inst);
        let operands = self.raw_link_new_run(inst.into(), values);
        let detached = InstData::detached(opcode, ty, operands, flags, detail);
        self.insts.insert(InstData { block: Some(block), previous, order, ..detached });
        self.note_append();
        if !self.tracker.is_idle() || self.has_debug_records() {
            self.finish_appending(block, inst);
        }
        inst
    }

    #[cold]
    fn create_at_end(
        &mut self,
        block: Block,
        opcode: Opcode,
        ty: Type,
        values: impl Iterator<Item = Value>,
        flags: Flags,
        detail: Detail,
    ) -> Inst {
        let inst = self.create_inst(opcode, ty, &values.collect::<SmallVec<[Value; 8]>>(), flags, detail);
        self.place_inst(inst, Position::End(block));
        inst
    }

    /// The steps that few appended instructions need.
    #[inline(never)]
    fn finish_appending(&mut self, block: Block, inst: Inst) {
        self.log(Change::Created(inst.into()));
        for slot in self.insts[inst].operands.slots() {
            self.log(Change::UseLinked(slot));
        }
        self.log(Change::InstLinked(inst));
        if self.insts[inst].opcode != Opcode::Phi {
            self.move_debug_records(block.into(), inst.into());
        }
    }

    /// Erases an instruction that nothing but itself uses. Its debug records pass to the next one, and
    /// metadata that names it gets poison.
    pub fn delete_inst(&mut self, inst: Inst) {
        signal_point_at(inst.index());
        self.detach_inst(inst);
        for slot in self.insts[inst].operands.slots() {
            self.unlink_use(slot);
        }
        self.retire(inst.into());
    }

    /// The last steps of erasing any value that has no place, operands or uses left.
    pub(super) fn retire(&mut self, value: Value) {
        assert!(!self.is_used(value), "a value was erased while in use");
        self.orphan_wrappers(value);
        self.store_name(value, b"");
        self.kill(value.into());
    }

    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        let old = std::mem::replace(&mut self.insts[inst].flags, flags);
        self.log(Change::Flags(inst, old));
    }

    #[inline]
    pub fn set_detail(&mut self, inst: Inst, detail: Detail) {
        let old = std::mem::replace(&mut self.insts[inst].detail, detail);
        self.log(Change::Detail(inst, old));
    }

    /// Unless this holds, no instruction has either.
    pub fn may_have_attachments_or_origins(&self) -> bool {
        !self.extras.attachments.is_unused() || !self.extras.origins.is_unused()
    }

    /// The `!dbg` attachment.
    #[inline]
    pub fn location(&self, inst: Inst) -> Option<Md> {
        self.extras.locations.get(inst)
    }

    /// The attachments other than `!dbg`.
    #[inline]
    pub fn inst_attachments(&self, inst: Inst) -> Attachments {
        self.extras.attachments.get(inst)
    }

    #[inline]
    pub fn set_location(&mut self, inst: Inst, location: Option<Md>) {
        let old = self.extras.locations.replace(inst, location);
        self.log(Change::Location(inst, old));
    }

    #[inline]
    pub fn set_attachments(&mut self, inst: Inst, attachments: Attachments) {
        let old = self.extras.attachments.replace(inst, attachments);
        self.log(Change::Attachments(inst, old));
    }

    #[inline]
    pub fn origin(&self, inst: Inst) -> Option<&Origin> {
        self.extras.distinct_origins.get_index(self.extras.origins.get(inst)? as usize)
    }

    /// For an instruction just made; no revert undoes it.
    pub fn set_origin(&mut self, inst: Inst, origin: Origin) {
        let index = self.extras.distinct_origins.insert_full(origin).0;
        self.extras.origins.replace(inst, Some(index as u32));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_stay_small() {
        assert_eq!(size_of::<InstData>(), 48);
        assert_eq!(size_of::<Option<Value>>(), 4);
        assert!(size_of::<Change>() <= 24);
    }
}
