//! How each operation is spelled as an opcode, a type, operands and a detail, for every kind of builder.

use std::ops::DerefMut;

use crate::ir::*;
use crate::num::Int;

/// The operations that all builders share. A builder supplies only its policy, in `build` and `inst`:
/// `Builder` checks and folds constants, `Unchecked` does neither, the optimiser's simplifies, and the
/// legaliser's spells what the machine lacks in what it has.
pub trait Build {
    /// What a computation gives. It need not be a new instruction.
    type Value;
    /// What an access, a phi or a terminator gives.
    type Inst;

    fn context(&mut self) -> impl DerefMut<Target = Context>;

    /// The result of an operation that needs no instruction.
    fn existing(&self, value: Value) -> Self::Value;

    /// Any computation, whose result has type `ty`.
    fn build(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Self::Value;

    /// Any instruction, never folded.
    fn inst(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Self::Inst;

    /// `fneg` or `freeze`.
    fn unary(&mut self, opcode: Opcode, value: Value) -> Self::Value {
        let ty = self.context().type_of(value);
        self.build(opcode, ty, &[value], Flags::NONE, Detail::None)
    }

    #[inline]
    fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value, flags: Flags) -> Self::Value {
        let ty = self.context().type_of(lhs);
        self.build(opcode, ty, &[lhs, rhs], flags, Detail::None)
    }

    /// A constant of the type of `like`, an integer or a vector of them.
    fn int_like(&mut self, like: Value, number: Int) -> Value {
        let mut ctx = self.context();
        let ty = ctx.type_of(like);
        ctx.const_int(ty, number)
    }

    /// As `int_like`, for a number that fits any width.
    fn small_int_like(&mut self, like: Value, number: i64) -> Value {
        let mut ctx = self.context();
        let ty = ctx.type_of(like);
        ctx.const_i64(ty, number)
    }

    fn binary_int(&mut self, opcode: Opcode, lhs: Value, rhs: Int, flags: Flags) -> Self::Value {
        let rhs = self.int_like(lhs, rhs);
        self.binary(opcode, lhs, rhs, flags)
    }

    fn shift(&mut self, opcode: Opcode, value: Value, amount: u32, flags: Flags) -> Self::Value {
        let amount = self.small_int_like(value, amount.into());
        self.binary(opcode, value, amount, flags)
    }

    /// `minuend - value`
    fn subtract_from(&mut self, minuend: Int, value: Value) -> Self::Value {
        let minuend = self.int_like(value, minuend);
        self.binary(Opcode::Sub, minuend, value, Flags::NONE)
    }

    /// Of integers or floats.
    fn neg(&mut self, value: Value) -> Self::Value {
        let ty = self.context().type_of(value);
        if self.context().is_fp_or_fp_vector(ty) {
            return self.unary(Opcode::FNeg, value);
        }
        let zero = self.context().zero(ty);
        self.binary(Opcode::Sub, zero, value, Flags::NONE)
    }

    fn not(&mut self, value: Value) -> Self::Value {
        let ones = self.small_int_like(value, -1);
        self.binary(Opcode::Xor, value, ones, Flags::NONE)
    }

    fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Self::Value {
        let ty = comparison_type(&mut self.context(), lhs);
        self.build(Opcode::ICmp, ty, &[lhs, rhs], Flags::NONE, Detail::ICmp(predicate))
    }

    fn icmp_int(&mut self, predicate: IntPredicate, lhs: Value, rhs: Int) -> Self::Value {
        let rhs = self.int_like(lhs, rhs);
        self.icmp(predicate, lhs, rhs)
    }

    fn fcmp(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Self::Value {
        let ty = comparison_type(&mut self.context(), lhs);
        self.build(Opcode::FCmp, ty, &[lhs, rhs], Flags::NONE, Detail::FCmp(predicate))
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Self::Value {
        let ty = self.context().type_of(then);
        self.build(Opcode::Select, ty, &[condition, then, otherwise], Flags::NONE, Detail::None)
    }

    /// A value that has the type already is left as it is.
    fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Self::Value {
        if self.context().type_of(value) == ty {
            return self.existing(value);
        }
        self.build(opcode, ty, &[value], Flags::NONE, Detail::None)
    }

    /// Truncates an integer or a float, or widens it with `extension`: `zext`, `sext` or `fpext`.
    fn resize(&mut self, extension: Opcode, value: Value, ty: Type) -> Self::Value {
        let ctx = self.context();
        let narrows = ctx.primitive_bits(ty) < ctx.primitive_bits(ctx.type_of(value));
        drop(ctx);
        let truncation = if extension == Opcode::FpExt { Opcode::FpTrunc } else { Opcode::Trunc };
        self.cast(if narrows { truncation } else { extension }, value, ty)
    }

    /// `pointer` moved by a number of bytes, which is a scalar.
    fn offset_by(&mut self, pointer: Value, bytes: Value, flags: Flags) -> Self::Value {
        if self.context().is_zero(bytes) {
            return self.existing(pointer);
        }
        let ty = self.context().type_of(pointer);
        self.build(Opcode::GetElementPtr, ty, &[pointer, bytes], flags, Detail::Gep { source: Type::I8 })
    }

    fn offset(&mut self, pointer: Value, bytes: i64, flags: Flags) -> Self::Value {
        let bytes = self.context().const_i64(Type::I64, bytes);
        self.offset_by(pointer, bytes, flags)
    }

    /// The member of type `ty` at the end of `path`.
    fn extract_value(&mut self, ty: Type, aggregate: Value, path: &[u32]) -> Self::Value {
        let detail = Detail::Indices(self.context().indices(path));
        self.build(Opcode::ExtractValue, ty, &[aggregate], Flags::NONE, detail)
    }

    fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Self::Value {
        let ty = self.context().type_of(aggregate);
        let detail = Detail::Indices(self.context().indices(path));
        self.build(Opcode::InsertValue, ty, &[aggregate, member], Flags::NONE, detail)
    }

    /// A phi with no entries yet.
    fn phi(&mut self, ty: Type) -> Self::Inst {
        self.inst(Opcode::Phi, ty, &[], Flags::NONE, Detail::None)
    }

    /// An `alloca` whose address has the type `pointer`. By default it holds one `allocated`.
    fn stack_slot(
        &mut self,
        pointer: Type,
        allocated: Type,
        count: Option<Value>,
        align: Align,
    ) -> Self::Inst {
        let count = count.unwrap_or_else(|| self.context().const_i64(Type::I32, 1));
        let detail = Detail::Alloca { allocated, align, inalloca: false, swifterror: false };
        self.inst(Opcode::Alloca, pointer, &[count], Flags::NONE, detail)
    }

    #[inline]
    fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Self::Inst {
        self.inst(Opcode::Load, ty, &[pointer], Flags::NONE, Detail::Access(access))
    }

    #[inline]
    fn store(&mut self, value: Value, pointer: Value, access: Access) -> Self::Inst {
        self.inst(Opcode::Store, Type::VOID, &[value, pointer], Flags::NONE, Detail::Access(access))
    }

    /// A terminator that is all opcode and operands.
    #[inline]
    fn terminate(&mut self, opcode: Opcode, operands: &[Value]) -> Self::Inst {
        self.inst(opcode, Type::VOID, operands, Flags::NONE, Detail::None)
    }

    fn br(&mut self, block: Block) -> Self::Inst {
        self.terminate(Opcode::Br, &[block.into()])
    }

    fn cond_br(&mut self, condition: Value, then: Block, otherwise: Block) -> Self::Inst {
        self.terminate(Opcode::Br, &[condition, then.into(), otherwise.into()])
    }

    fn ret(&mut self, value: Option<Value>) -> Self::Inst {
        self.terminate(Opcode::Ret, value.as_slice())
    }
}

fn comparison_type(ctx: &mut Context, operand: Value) -> Type {
    ctx.with_scalar(ctx.type_of(operand), Type::I1).expect("i1 is a valid lane")
}
