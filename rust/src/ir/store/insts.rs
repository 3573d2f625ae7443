//! Instruction records, and the writes to their fields.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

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
    /// The `!dbg` attachment.
    pub location: Option<Md>,
    /// The other attachments.
    pub attachments: Attachments,
    pub(super) order: u32,
    pub(super) operands: Operands,
    pub(super) first_use: Option<Use>,
    pub(super) name: Option<Name>,
}

impl InstData {
    #[inline(always)]
    fn detached(opcode: Opcode, ty: Type, operands: Operands, flags: Flags, detail: Detail) -> InstData {
        InstData {
            opcode,
            flags,
            ty,
            detail,
            block: None,
            previous: None,
            next: None,
            location: None,
            attachments: Attachments::EMPTY,
            order: 0,
            operands,
            first_use: None,
            name: None,
        }
    }
}

/// The line of a user's program that built an instruction.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Origin {
    pub file: String,
    pub line: u32,
}

/// Empty, and so free, until the first origin is set.
#[derive(Clone, Default)]
pub(super) struct Origins {
    distinct: IndexSet<Origin, FxBuildHasher>,
    by_inst: Vec<Option<u32>>,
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
        let inst = self.insert_inst(InstData::detached(opcode, ty, operands, flags, detail));
        self.log(Change::Created(inst.into()));
        for (index, &value) in values.iter().enumerate() {
            self.link_use(operands.slot(index), inst.into(), value);
        }
        inst
    }

    /// As `create_inst` and `place_inst`, writing each field once. The context has no debug records.
    #[inline(always)]
    pub(in crate::ir) fn append_inst<const N: usize>(
        &mut self,
        block: Block,
        opcode: Opcode,
        ty: Type,
        values: [Value; N],
        flags: Flags,
        detail: Detail,
    ) -> Option<Inst> {
        let previous = self.blocks[block].last;
        let order = self.order_after(previous)?;
        let operands = self.raw_link_new_run(self.insts.next_id().into(), values);
        let detached = InstData::detached(opcode, ty, operands, flags, detail);
        let inst = self.insert_inst(InstData { block: Some(block), previous, order, ..detached });
        self.blocks[block].last = Some(inst);
        match previous {
            Some(previous) => self.insts[previous].next = Some(inst),
            None => self.blocks[block].first = Some(inst),
        }
        if self.log(Change::Created(inst.into())) {
            self.log_linked(inst);
        }
        Some(inst)
    }

    #[inline(never)]
    fn log_linked(&mut self, inst: Inst) {
        for slot in self.insts[inst].operands.slots() {
            self.log(Change::UseLinked(slot));
        }
        self.log(Change::InstLinked(inst));
    }

    #[inline(always)]
    fn insert_inst(&mut self, data: InstData) -> Inst {
        let inst = self.insts.insert(data);
        if let Some(origin) = self.origins.by_inst.get_mut(inst.index()) {
            *origin = None;
        }
        inst
    }

    /// Erases an instruction that nothing but itself uses. Its debug records pass to the next one, and
    /// metadata that names it gets poison.
    pub fn delete_inst(&mut self, inst: Inst) {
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

    #[inline]
    pub fn set_location(&mut self, inst: Inst, location: Option<Md>) {
        let old = std::mem::replace(&mut self.insts[inst].location, location);
        self.log(Change::Location(inst, old));
    }

    #[inline]
    pub fn set_attachments(&mut self, inst: Inst, attachments: Attachments) {
        let old = std::mem::replace(&mut self.insts[inst].attachments, attachments);
        self.log(Change::Attachments(inst, old));
    }

    pub fn origin(&self, inst: Inst) -> Option<&Origin> {
        let index = (*self.origins.by_inst.get(inst.index())?)?;
        self.origins.distinct.get_index(index as usize)
    }

    /// For an instruction just made; no revert undoes it.
    pub fn set_origin(&mut self, inst: Inst, origin: Origin) {
        let Origins { distinct, by_inst } = &mut self.origins;
        if by_inst.len() <= inst.index() {
            by_inst.resize(inst.index() + 1, None);
        }
        by_inst[inst.index()] = Some(distinct.insert_full(origin).0 as u32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_stay_small() {
        assert_eq!(size_of::<InstData>(), 60);
        assert_eq!(size_of::<Option<Value>>(), 4);
        assert!(size_of::<Change>() <= 24);
    }
}
