//! A sequence of instructions laid out as the arenas hold it, so that a copy takes little more than adding offsets.

use super::order::labels_after;
use crate::ir::store::uses::{EXACT_RUNS, Link, Operands};
use crate::ir::*;

/// Its instructions and their slots are numbered from zero.
#[derive(Default)]
pub struct Stencil {
    records: Vec<InstData>,
    /// What each slot uses, if that is in the stencil.
    used: Vec<Inst>,
    links: Vec<Link>,
    /// The other slots, each with the index of its input.
    open_slots: Vec<(u32, u32)>,
}

pub enum StencilOperand {
    /// An earlier instruction of the stencil.
    Own(usize),
    Input(u32),
}

impl Stencil {
    pub const MOST_OPERANDS: usize = EXACT_RUNS;

    pub fn count(&self) -> usize {
        self.records.len()
    }

    /// Adds an instruction like `model`.
    pub fn push(&mut self, model: &InstData, operands: impl ExactSizeIterator<Item = StencilOperand>) {
        assert!(operands.len() <= Self::MOST_OPERANDS);
        let (inst, run) = (Inst::at(self.count()), Operands::exact(self.used.len(), operands.len()));
        for (slot, operand) in run.slots().zip(operands) {
            let (used, next) = match operand {
                StencilOperand::Own(index) => (Inst::at(index), self.records[index].first_use.replace(slot)),
                StencilOperand::Input(input) => {
                    self.open_slots.push((slot.index() as u32, input));
                    (inst, None)
                }
            };
            if let Some(next) = next {
                self.links[next.index()].previous = Some(slot);
            }
            self.used.push(used);
            self.links.push(Link { user: inst.into(), previous: None, next });
        }
        self.records.push(InstData::detached(model.opcode, model.ty, run, model.flags, model.detail));
    }
}

impl Context {
    /// As `append_inst` for each instruction of a stencil that has some. Gives the first; the others have the ids after
    /// it. `None`, with nothing done, where they must be made one by one.
    pub fn append_stencil(&mut self, block: Block, stencil: &Stencil, inputs: &[Value]) -> Option<Inst> {
        let (count, before) = (stencil.count(), self.blocks[block].last);
        if !self.tracker.is_idle() || self.has_debug_records() || !self.insts.can_extend(count) {
            return None;
        }
        let label = labels_after(before.map_or(0, |it| self.insts[it].order), count)?;
        let (first_inst, first_slot) = (self.insts.bound(), self.uses.room_at_end(stencil.used.len())?);
        let inst_at = |index: usize| Inst::at(first_inst + index);
        let shift = |slot: Option<Use>| slot.map(|slot| Use::at(first_slot + slot.index()));
        self.insts.extend(stencil.records.iter().enumerate().map(|(index, record)| InstData {
            block: Some(block),
            previous: if index == 0 { before } else { Some(inst_at(index - 1)) },
            next: Some(inst_at(index + 1)),
            order: label(index),
            operands: record.operands.shifted(first_slot),
            first_use: shift(record.first_use),
            ..*record
        }));
        let (first, last) = (inst_at(0), inst_at(count - 1));
        self.insts[last].next = None;
        match before {
            Some(before) => self.insts[before].next = Some(first),
            None => self.blocks[block].first = Some(first),
        }
        self.blocks[block].last = Some(last);

        let moved = |&Link { user, previous, next }: &Link| Link {
            user: user.as_inst().map_or(user, |user| inst_at(user.index()).into()),
            previous: shift(previous),
            next: shift(next),
        };
        let used = stencil.used.iter().map(|used| inst_at(used.index()).into());
        self.uses.extend(
            used,
            stencil.links.iter().map(moved),
            stencil.used.len() - stencil.open_slots.len(),
        );
        for &(slot, input) in &stencil.open_slots {
            self.raw_link_use(Use::at(first_slot + slot as usize), inputs[input as usize], None);
        }
        self.note_append();
        Some(first)
    }
}
