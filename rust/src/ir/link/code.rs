//! Copying the body of a function.

use smallvec::SmallVec;

use super::Importer;
use crate::ir::*;

impl Importer<'_> {
    /// The copy has its blocks already.
    pub(super) fn copy_body(&mut self, function: Global, copy: Global) -> Result<()> {
        self.locals = Default::default();
        for index in 0..self.to[copy].arguments.len() {
            let (argument, new) = (self.source()[function].arguments[index], self.to[copy].arguments[index]);
            self.locals.insert(argument.into(), new.into());
            self.copy_name(argument.into(), new.into());
            if let Some(ty) = self.source()[argument].buffer_type {
                let ty = self.ty(ty)?;
                self.to.set_buffer_type(new, Some(ty));
            }
        }
        let blocks: Vec<(Block, Block)> = self.source().blocks(function).zip(self.to.blocks(copy)).collect();
        let (mut insts, mut deferred) = (Vec::new(), Vec::new());
        for &(block, new_block) in &blocks {
            let mut rest = self.source()[block].first;
            while let Some(inst) = rest {
                checkpoint_at(inst.index());
                insts.push((inst, self.copy_inst(inst, new_block, &mut deferred)?));
                rest = self.source()[inst].next;
            }
        }
        for (new, index, operand) in deferred {
            let operand = self.locals.get(&operand).copied().map_or_else(|| self.value(operand), Ok)?;
            self.to.set_operand(new, index, operand);
        }
        for (inst, new) in insts {
            self.copy_annotations(inst, new)?;
        }
        for (block, new) in blocks {
            self.copy_debug_records(block.into(), new.into())?;
            self.keep_order_of_edges(block);
        }
        Ok(())
    }

    /// Operands that are, or may name, a later instruction are left to the caller.
    fn copy_inst(
        &mut self,
        inst: Inst,
        block: Block,
        deferred: &mut Vec<(Inst, usize, Value)>,
    ) -> Result<Inst> {
        let InstData { opcode, flags, ty, detail, .. } = self.source()[inst];
        let mut operands = SmallVec::<[Value; 8]>::from_slice(self.source().operands(inst));
        let mut later = SmallVec::<[(usize, Value); 2]>::new();
        for (index, operand) in operands.iter_mut().enumerate() {
            *operand = match operand.kind() {
                ValueKind::Constant(_) | ValueKind::Global(_) | ValueKind::Block(_) => {
                    self.value(*operand)?
                }
                _ => self.locals.get(operand).copied().unwrap_or_else(|| {
                    later.push((index, *operand));
                    Value::ABSENT
                }),
            };
        }
        let (ty, detail) = (self.ty(ty)?, self.detail(detail)?);
        let new = self.to.create_inst(opcode, ty, &operands, flags, detail);
        self.to.place_inst(new, Position::End(block));
        self.copy_name(inst.into(), new.into());
        self.locals.insert(inst.into(), new.into());
        deferred.extend(later.into_iter().map(|(index, operand)| (new, index, operand)));
        Ok(new)
    }

    fn copy_annotations(&mut self, inst: Inst, new: Inst) -> Result<()> {
        let (location, attachments) = (self.source().location(inst), self.source().inst_attachments(inst));
        if let Some(location) = location {
            let location = self.md(location)?;
            self.to.set_location(new, Some(location));
        }
        if !attachments.is_empty() {
            let attachments = self.attachments(attachments)?;
            self.to.set_attachments(new, attachments);
        }
        if let Some(origin) = self.source().origin(inst).cloned() {
            self.to.set_origin(new, origin);
        }
        self.copy_debug_records(inst.into(), new.into())
    }

    fn copy_debug_records(&mut self, place: Value, new: Value) -> Result<()> {
        if self.source().has_debug_records() {
            let mut records: Vec<DebugRecord> = self.source().debug_records(place).cloned().collect();
            for field in records.iter_mut().flat_map(|record| &mut record.fields) {
                *field = self.md(*field)?;
            }
            self.to.set_debug_records(new, records);
        }
        Ok(())
    }

    /// `; preds =` follows the use list, so the copy's has to be in the same order.
    fn keep_order_of_edges(&mut self, block: Block) {
        let source = self.source();
        let copied_use =
            |slot| Some((self.locals.get(&source.user(slot))?.as_inst()?, source.use_index(slot)));
        let edges: SmallVec<[(Inst, usize); 8]> = source.uses(block).filter_map(copied_use).collect();
        if edges.len() > 1 {
            edges.into_iter().rev().for_each(|(user, index)| self.to.renew_use(user, index));
        }
    }
}
