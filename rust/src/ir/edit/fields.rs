//! Checked changes to names, flags and details.

use crate::ir::*;
use crate::{ensure, error};

impl Context {
    /// A local name that is taken gets a suffix. A global's is an error, since it is the symbol.
    pub fn rename(&mut self, value: Value, name: &[u8]) -> Result<()> {
        if self.name(value) == name {
            return Ok(());
        }
        match value.kind() {
            ValueKind::Global(global) => {
                Self::check_name(name)?;
                if self[global].props.kind != GlobalKind::Variable && !self.is_declaration(global) {
                    self.check_definable(name)?;
                }
                if self[global].placed {
                    self.check_name_is_free(self[global].module, name)?;
                }
            }
            ValueKind::Inst(inst) if self[inst].ty == Type::VOID => {
                return Err(error!(Value, "an instruction with no result cannot be named: ", inst));
            }
            ValueKind::Inst(_) | ValueKind::Argument(_) | ValueKind::Block(_) => {
                Self::check_local_name(name)?
            }
            ValueKind::Constant(_) | ValueKind::Md(_) => {
                return Err(error!(Value, value, " cannot be named"));
            }
        }
        self.set_name(value, name);
        Ok(())
    }

    pub fn checked_set_flags(&mut self, inst: Inst, flags: Flags) -> Result<()> {
        self.check_typing_with(inst, self.operands(inst), flags, self[inst].detail)?;
        self.set_flags(inst, flags);
        Ok(())
    }

    /// Changes the detail, if the instruction stays well typed and keeps its type.
    pub fn edit_detail(&mut self, inst: Inst, edit: impl FnOnce(&mut Detail)) -> Result<()> {
        let mut detail = self[inst].detail;
        edit(&mut detail);
        self.checked_set_detail(inst, detail)
    }

    pub fn checked_set_detail(&mut self, inst: Inst, detail: Detail) -> Result<()> {
        self.check_typing_with(inst, self.operands(inst), self[inst].flags, detail)?;
        self.set_detail(inst, detail);
        Ok(())
    }

    /// As `edit_detail`, for how an instruction touches memory.
    pub fn edit_access(&mut self, inst: Inst, edit: impl FnOnce(&mut Access)) -> Result<()> {
        self.edit_detail(inst, |detail| {
            if let Detail::Access(access)
            | Detail::CmpXchg { access, .. }
            | Detail::AtomicRmw { access, .. } = detail
            {
                edit(access);
            }
        })
    }

    /// An access that stops being atomic loses its sync scope.
    pub fn set_ordering(&mut self, inst: Inst, ordering: Option<AtomicOrdering>) -> Result<()> {
        self.edit_access(inst, |access| {
            access.ordering = ordering;
            if ordering.is_none() {
                access.scope = SyncScope::EMPTY;
            }
        })
    }

    pub fn set_sync_scope(&mut self, inst: Inst, name: &[u8]) -> Result<()> {
        self.atomically(|ctx| {
            let scope = ctx.sync_scope(name)?;
            ctx.edit_access(inst, |access| access.scope = scope)
        })
    }

    /// The new mask has as many lanes as the old.
    pub fn set_mask(&mut self, shuffle: Inst, mask: &[u32]) -> Result<()> {
        self.atomically(|ctx| {
            let detail = Detail::Indices(ctx.indices(mask));
            ctx.checked_set_detail(shuffle, detail)
        })
    }

    pub fn set_mask_constant(&mut self, shuffle: Inst, mask: Value) -> Result<()> {
        let ty = self.with_scalar(self[shuffle].ty, Type::I32)?;
        self.expect_type(mask, ty).map_err(|error| error.within(Opcode::ShuffleVector))?;
        let lanes = self.shuffle_mask(mask)?;
        self.set_mask(shuffle, &lanes)
    }

    /// `None` lets the pointer take any buffer.
    pub fn checked_set_buffer_type(&mut self, argument: Argument, ty: Option<Type>) -> Result<()> {
        if let Some(ty) = ty {
            ensure!(
                self.is_pointer(self[argument].ty),
                Type,
                "only a pointer has a buffer type, not ",
                argument
            );
            ensure!(
                self.is_sized(ty) && !self.is_scalable(ty),
                Type,
                "expected a type of fixed size for a buffer, got ",
                ty
            );
        }
        self.set_buffer_type(argument, ty);
        Ok(())
    }
}
