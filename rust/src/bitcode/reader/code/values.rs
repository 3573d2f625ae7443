//! The operands of instructions. Most are given by their distance back from the instruction's own id.

use crate::bitcode::reader::Reader;
use crate::bitcode::reader::constants::{Slot, State};
use crate::bitcode::reader::operands::Operands;
use crate::ir::*;
use crate::{ensure, error};

impl Reader<'_, '_> {
    /// A later value's distance wraps around.
    #[inline(always)]
    pub(super) fn id_at(&self, distance: u64) -> u32 {
        (self.values.len() as u32).wrapping_sub(distance as u32)
    }

    /// A value that comes before the instruction, or a constant.
    #[inline(always)]
    pub(super) fn earlier_value(&mut self, id: u32) -> Result<Value> {
        match self.values.get(id as usize) {
            Some(&Slot { state: State::Known(value), .. }) => Ok(value),
            Some(_) => self.constant_or_expansion(id),
            None => Err(error!(Value, "no value has the number ", id)),
        }
    }

    /// A distance, and after it a type if the value comes later.
    #[inline(always)]
    pub(super) fn typed_operand(&mut self, operands: &mut Operands) -> Result<Value> {
        let id = self.id_at(operands.take()?);
        if (id as usize) < self.values.len() {
            return self.earlier_value(id);
        }
        self.awaited_value(id, self.types.get(operands.take()?)?)
    }

    /// A distance, where the type is known. The typing rule compares the two.
    #[inline(always)]
    pub(super) fn operand(&mut self, operands: &mut Operands, ty: Type) -> Result<Value> {
        let id = self.id_at(operands.take()?);
        if ty == Type::METADATA {
            return self.metadata_operand(id.into()).map(Value::from);
        }
        self.value_of_type(id, ty)
    }

    #[inline(always)]
    pub(in crate::bitcode::reader) fn value_of_type(&mut self, id: u32, ty: Type) -> Result<Value> {
        if (id as usize) < self.values.len() { self.earlier_value(id) } else { self.awaited_value(id, ty) }
    }

    /// What the value at the distance that comes next in `operands` points to, if pointers have types.
    pub(super) fn pointee_of_next(&self, mut operands: Operands) -> Option<Type> {
        match self.values.get(self.id_at(operands.optional()?) as usize) {
            Some(slot) => slot.pointee,
            None => self.types.pointee(operands.optional()?),
        }
    }

    fn awaited_value(&mut self, id: u32, ty: Type) -> Result<Value> {
        let is_possible = self.ctx.is_first_class(ty) && !matches!(ty, Type::LABEL | Type::METADATA);
        ensure!(is_possible, Type, "no instruction has type ", ty);
        let placeholder = *self.bodies.awaited.entry(id).or_insert_with(|| self.ctx.create_placeholder(ty));
        Ok(placeholder.into())
    }

    /// Gives an instruction the next id, and the uses that awaited it.
    #[inline(always)]
    pub(super) fn define_value(&mut self, inst: Inst, pointee: Option<Type>) -> Result<()> {
        if !self.bodies.awaited.is_empty()
            && let Some(placeholder) = self.bodies.awaited.remove(&(self.values.len() as u32))
        {
            self.ctx.expect_type(inst.into(), self.ctx[placeholder].ty)?;
            self.ctx.replace_uses(placeholder, inst);
            self.ctx.delete_placeholder(placeholder);
        }
        self.values.push(Slot::known(inst.into(), pointee));
        Ok(())
    }
}
