//! The records of instructions, other than calls and those that touch memory. `ir::typing` judges their operands.

use smallvec::SmallVec;

use super::Draft;
use crate::bitcode::format::codes::code;
use crate::bitcode::format::{decode_signed, operations};
use crate::bitcode::reader::Reader;
use crate::bitcode::reader::operands::{Operands, unknown_record};
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::{ensure, error};

impl Draft {
    /// Sets the opcode, and the flags if the record goes on.
    #[inline(always)]
    fn finish_as(&mut self, opcode: Opcode, record: &mut Operands) -> Result<()> {
        self.opcode = opcode;
        operations::flags(opcode, record.or_zero()).map(|flags| self.flags = flags)
    }
}

impl Reader<'_, '_> {
    #[inline(always)]
    pub(super) fn instruction(
        &mut self,
        function: Global,
        code: u64,
        record: &mut Operands,
        draft: &mut Draft,
    ) -> Result<()> {
        let opcode = match code {
            code::LOAD | code::ATOMIC_LOAD => return self.load(code == code::ATOMIC_LOAD, record, draft),
            code::STORE | code::ATOMIC_STORE => return self.store(code == code::ATOMIC_STORE, record, draft),
            code::GEP => return self.address(record, draft),
            code::ALLOCA => return self.alloca(record, draft),
            code::FENCE => return self.fence(record, draft),
            code::CMPXCHG => return self.compare_exchange(record, draft),
            code::ATOMIC_RMW | code::OLD_ATOMIC_RMW => return self.read_modify_write(code, record, draft),
            code::CALL => return self.call(record, draft),
            code::INVOKE => return self.invoke(record, draft),
            code::CALL_BR => return self.call_br(record, draft),
            code::BINARY => {
                let ty = self.push_pair(record, draft)?;
                operations::binary_opcode(record.take()?, self.ctx.is_fp_or_fp_vector(ty))?
            }
            code::COMPARE => {
                self.push_pair(record, draft)?;
                let opcode;
                (opcode, draft.detail) = operations::comparison(record.take()?)?;
                opcode
            }
            code::CAST => {
                self.push_typed(record, draft)?;
                self.give_type(record, draft)?;
                operations::cast_opcode(record.take()?)?
            }
            code::UNARY => {
                self.push_typed(record, draft)?;
                ensure!(record.take()? == 0, Value, "the only unary operation is fneg");
                FNeg
            }
            code::FREEZE | code::RESUME => {
                draft.pointee = self.pointee_of_next(*record);
                self.push_typed(record, draft)?;
                if code == code::FREEZE { Freeze } else { Resume }
            }
            code::SELECT => {
                draft.pointee = self.pointee_of_next(*record);
                self.push_pair(record, draft)?;
                draft.operands.insert(0, self.typed_operand(record)?);
                Select
            }
            code::PHI => self.phi(record, draft)?,
            code::RET => {
                let ty = if record.is_empty() { Type::VOID } else { self.push_typed(record, draft)? };
                let result = self.ctx.signature_of(function).ret;
                ensure!(
                    ty == result,
                    Type,
                    "ret: expected ",
                    result,
                    ", which the function returns, got ",
                    ty
                );
                Ret
            }
            code::BR => {
                if let &[_, _, condition] = record.0 {
                    draft.operands.push(self.operand(&mut Operands(&[condition]), Type::I1)?);
                    self.push_blocks(&record.rest()[..2], draft)?;
                } else {
                    self.push_blocks(record.several(1)?, draft)?;
                }
                Br
            }
            code::UNREACHABLE => Unreachable,
            _ => self.rare_instruction(code, record, draft)?,
        };
        draft.finish_as(opcode, record)
    }

    fn rare_instruction(&mut self, code: u64, record: &mut Operands, draft: &mut Draft) -> Result<Opcode> {
        Ok(match code {
            code::SWITCH => {
                self.push_with_type(record, draft)?;
                self.push_blocks(record.several(1)?, draft)?;
                while let Some(id) = record.optional() {
                    draft.operands.push(self.earlier_value(id as u32)?);
                    self.push_blocks(record.several(1)?, draft)?;
                }
                Switch
            }
            code::INDIRECT_BR => {
                self.push_with_type(record, draft)?;
                self.push_blocks(record.rest(), draft)?;
                IndirectBr
            }
            code::VA_ARG => {
                self.push_with_type(record, draft)?;
                self.give_type(record, draft)?;
                VaArg
            }
            code::EXTRACT_ELEMENT => {
                self.push_typed(record, draft)?;
                self.push_typed(record, draft)?;
                ExtractElement
            }
            code::INSERT_ELEMENT => {
                let vector = self.push_typed(record, draft)?;
                draft.operands.push(self.operand(record, self.ctx.scalar_type(vector))?);
                self.push_typed(record, draft)?;
                InsertElement
            }
            code::SHUFFLE => {
                self.push_pair(record, draft)?;
                let mask = self.typed_operand(record)?;
                draft.detail = self.mask_detail(draft.operands[0], mask)?;
                ShuffleVector
            }
            code::EXTRACT_VALUE | code::INSERT_VALUE => {
                self.push_typed(record, draft)?;
                if code == code::INSERT_VALUE {
                    self.push_typed(record, draft)?;
                }
                let path: SmallVec<[u32; 4]> = record.rest().iter().map(|&index| index as u32).collect();
                draft.detail = Detail::Indices(self.ctx.indices(&path));
                if code == code::INSERT_VALUE { InsertValue } else { ExtractValue }
            }
            code::LANDING_PAD => {
                self.give_type(record, draft)?;
                draft.detail = Detail::LandingPad { cleanup: record.flag()? };
                for _ in 0..record.take()? {
                    // Whether it is a filter shows in its type.
                    record.take()?;
                    self.push_typed(record, draft)?;
                }
                LandingPad
            }
            code::CLEANUP_RET..=code::CATCH_SWITCH => self.funclet(code, record, draft)?,
            _ => return Err(unknown_record(code, "a function")),
        })
    }

    /// The instructions of Windows' exception handling.
    fn funclet(&mut self, code: u64, record: &mut Operands, draft: &mut Draft) -> Result<Opcode> {
        draft.operands.push(self.operand(record, Type::TOKEN)?);
        Ok(match code {
            code::CLEANUP_RET | code::CATCH_RET => {
                self.push_blocks(record.rest(), draft)?;
                if code == code::CATCH_RET { CatchRet } else { CleanupRet }
            }
            code::CATCH_SWITCH => {
                let count = record.take()?;
                self.push_blocks(record.several(count)?, draft)?;
                let unwind = record.optional();
                self.push_blocks(unwind.as_slice(), draft)?;
                draft.detail = Detail::CatchSwitch { unwinds: unwind.is_some() };
                CatchSwitch
            }
            _ => {
                for _ in 0..record.take()? {
                    self.push_typed(record, draft)?;
                }
                if code == code::CATCH_PAD { CatchPad } else { CleanupPad }
            }
        })
    }

    fn phi(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<Opcode> {
        self.give_type(record, draft)?;
        for pair in record.several(record.0.len() as u64 & !1)?.chunks_exact(2) {
            let (id, from) = (self.id_at(decode_signed(pair[0]) as u64), self.block(pair[1])?);
            let value = self.incoming_value(id, draft.given, from)?;
            draft.operands.extend_from_slice(&[value, from.into()]);
        }
        Ok(Phi)
    }

    pub(super) fn mask_detail(&mut self, vector: Value, mask: Value) -> Result<Detail> {
        self.check_mask(vector, mask)?;
        let lanes = self.ctx.shuffle_mask(mask).map_err(|_| error!(Type, "expected a mask, got ", mask))?;
        Ok(Detail::Indices(self.ctx.indices(&lanes)))
    }

    /// Returns the operand's type.
    #[inline(always)]
    pub(super) fn push_typed(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<Type> {
        let value = self.typed_operand(record)?;
        draft.operands.push(value);
        Ok(self.ctx.type_of(value))
    }

    /// Two operands of one type, which is returned.
    #[inline(always)]
    pub(super) fn push_pair(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<Type> {
        let ty = self.push_typed(record, draft)?;
        draft.operands.push(self.operand(record, ty)?);
        Ok(ty)
    }

    /// An operand whose type always comes before it.
    fn push_with_type(&mut self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        let ty = self.types.get(record.take()?)?;
        self.operand(record, ty).map(|value| draft.operands.push(value))
    }

    #[inline(always)]
    pub(super) fn push_blocks(&self, indices: &[u64], draft: &mut Draft) -> Result<()> {
        indices.iter().try_for_each(|&index| self.block(index).map(|block| draft.operands.push(block.into())))
    }

    /// The type of the result.
    #[inline(always)]
    pub(super) fn give_type(&self, record: &mut Operands, draft: &mut Draft) -> Result<()> {
        let id = record.take()?;
        (draft.given, draft.pointee) = (self.types.get(id)?, self.types.pointee(id));
        Ok(())
    }
}
