//! The records of instructions that touch or address memory.

use super::Draft;
use crate::bitcode::format::codes::code;
use crate::bitcode::format::operations::{self, ORDERINGS, RMW_OPERATIONS, alloca};
use crate::bitcode::format::properties::alignment;
use crate::bitcode::reader::Reader;
use crate::bitcode::reader::operands::Operands;
use crate::ir::*;
use crate::{ensure, error};

impl Reader<'_, '_> {
    pub(super) fn alloca(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        let (allocated, count_type) = (self.types.get(record.take()?)?, self.types.get(record.take()?)?);
        // This one operand is given by its id.
        draft.operands.push(self.value_of_type(record.take()? as u32, count_type)?);
        let bits = record.take()?;
        ensure!(bits & alloca::STATES_TYPE != 0, Value, "an alloca does not state its type");
        let layout = &self.props.data_layout;
        let align = match alignment(bits & 31 | (bits >> 8) << 5)? {
            Some(align) => align,
            None => layout.preferred_align_of(self.ctx, allocated),
        };
        draft.given =
            self.ctx.pointer_type(record.optional().unwrap_or(layout.alloca_address_space().into()))?;
        let (inalloca, swifterror) = (bits & alloca::INALLOCA != 0, bits & alloca::SWIFTERROR != 0);
        draft.detail = Detail::Alloca { allocated, align, inalloca, swifterror };
        (draft.opcode, draft.pointee) = (Opcode::Alloca, Some(allocated));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn load(&mut self, is_atomic: bool, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::Load;
        self.push_typed(record, draft)?;
        self.give_type(record, draft)?;
        self.access(draft.given, is_atomic, record).map(|access| draft.detail = Detail::Access(access))
    }

    #[inline(always)]
    pub(super) fn store(&mut self, is_atomic: bool, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::Store;
        let pointer = self.typed_operand(record)?;
        let ty = self.push_typed(record, draft)?;
        draft.operands.push(pointer);
        self.access(ty, is_atomic, record).map(|access| draft.detail = Detail::Access(access))
    }

    #[inline(always)]
    fn access(&mut self, ty: Type, is_atomic: bool, record: &mut Operands) -> Result<Access> {
        let align =
            alignment(record.take()?)?.unwrap_or_else(|| self.props.data_layout.align_of(self.ctx, ty));
        let volatile = record.flag()?;
        let access = if is_atomic { self.atomic(record)? } else { Access::default() };
        Ok(Access { align, volatile, ..access })
    }

    /// An ordering and a scope.
    fn atomic(&mut self, record: &mut Operands) -> Result<Access> {
        let (ordering, id) = (ORDERINGS.member(record.take()?)?, record.take()?);
        let name = match &self.bodies.sync_scopes {
            Some(names) => names.get(id as usize).map(|name| &**name),
            None => [b"singlethread".as_slice(), b""].get(id as usize).copied(),
        };
        let name = name.ok_or_else(|| error!(Value, "no sync scope has the number ", id))?;
        let (scope, length) = (self.ctx.sync_scope(name)?, name.len());
        self.allowance.spend(length)?;
        Ok(Access { ordering: Some(ordering), scope, ..Access::default() })
    }

    /// Before LLVM 13, a `cmpxchg` or `atomicrmw` was aligned to the size of its value.
    fn atomic_alignment(&self, record: &mut Operands, ty: Type) -> Result<Align> {
        Ok(alignment(record.or_zero())?
            .unwrap_or_else(|| Align::dividing(self.props.data_layout.store_size(self.ctx, ty))))
    }

    pub(super) fn fence(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::Fence;
        self.atomic(record).map(|access| draft.detail = Detail::Access(access))
    }

    pub(super) fn compare_exchange(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        self.push_typed(record, draft)?;
        let ty = self.push_pair(record, draft)?;
        let (volatile, access) = (record.flag()?, self.atomic(record)?);
        let (failure, weak) = (ORDERINGS.member(record.take()?)?, record.flag()?);
        let access = Access { align: self.atomic_alignment(record, ty)?, volatile, ..access };
        (draft.opcode, draft.detail) = (Opcode::CmpXchg, Detail::CmpXchg { access, failure, weak });
        Ok(())
    }

    pub(super) fn read_modify_write(
        &mut self,
        code: u64,
        record: &mut Operands,
        draft: &mut Draft,
    ) -> Result<()> {
        let pointee = self.pointee_of_next(*record);
        self.push_typed(record, draft)?;
        let value = match code {
            // The type only matters for a value that comes later.
            code::OLD_ATOMIC_RMW => self.operand(record, pointee.unwrap_or(Type::VOID))?,
            _ => self.typed_operand(record)?,
        };
        draft.operands.push(value);
        let (operation, volatile, access) =
            (RMW_OPERATIONS.member(record.take()?)?, record.flag()?, self.atomic(record)?);
        let access =
            Access { align: self.atomic_alignment(record, self.ctx.type_of(value))?, volatile, ..access };
        (draft.opcode, draft.detail) = (Opcode::AtomicRmw, Detail::AtomicRmw { access, operation });
        Ok(())
    }

    /// `getelementptr`
    #[inline(always)]
    pub(super) fn address(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        draft.opcode = Opcode::GetElementPtr;
        draft.flags = operations::flags(Opcode::GetElementPtr, record.take()?)?;
        let source = self.types.get(record.take()?)?;
        ensure!(source != Type::VOID, Type, "getelementptr: cannot step over void");
        draft.detail = Detail::Gep { source };
        while !record.is_empty() {
            draft.operands.push(self.typed_operand(record)?);
        }
        if self.types.has_typed_pointers() {
            draft.pointee =
                draft.operands.get(1..).and_then(|indices| self.ctx.indexed_type(source, indices).ok());
        }
        Ok(())
    }
}
