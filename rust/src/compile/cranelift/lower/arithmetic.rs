//! Instructions and intrinsics that only compute.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use smallvec::SmallVec;

use super::{Lowered, Lowering, little_endian};
use crate::ir::*;

impl Lowering<'_> {
    pub(super) fn compute(&mut self, inst: Inst) -> clif::Value {
        let (ctx, data) = (self.ctx, &self.ctx[inst]);
        if let Some(result) = self.compute_wide(inst) {
            return result;
        }
        let lane = |index: Value| ctx.as_int(index).expect("a constant lane").low_u64() as u8;
        match (data.opcode, data.detail, ctx.operands(inst)) {
            (opcode, _, &[source]) if opcode.is_cast() => self.cast(inst, source),
            (opcode, _, &[lhs, rhs]) if opcode.is_binary() => self.binary(opcode, lhs, rhs),
            (Opcode::Freeze, _, &[source]) => self.value(source),
            (Opcode::FNeg, _, &[source]) => {
                let source = self.value(source);
                self.builder.ins().fneg(source)
            }
            (Opcode::ExtractElement, _, &[vector, index]) => {
                let vector = self.value(vector);
                self.builder.ins().extractlane(vector, lane(index))
            }
            (Opcode::InsertElement, _, &[vector, element, index]) => {
                let [vector, element] = [vector, element].map(|it| self.value(it));
                self.builder.ins().insertlane(vector, element, lane(index))
            }
            (Opcode::Select, _, &[condition, then, otherwise]) => {
                if ctx.type_of(condition) != Type::I1 {
                    return self.blend(Select { condition, then, otherwise });
                }
                let [condition, then, otherwise] = [condition, then, otherwise].map(|it| self.value(it));
                self.select(condition, then, otherwise)
            }
            (_, Detail::ICmp(predicate), &[lhs, rhs])
                if let Some(mask) = self.compare_biased(predicate, lhs, rhs) =>
            {
                mask
            }
            (_, Detail::ICmp(predicate), &[lhs, rhs]) => {
                let [lhs, rhs] = [lhs, rhs].map(|it| self.value(it));
                self.builder.ins().icmp(int_condition(predicate), lhs, rhs)
            }
            (_, Detail::FCmp(predicate), &[lhs, rhs]) => {
                let [lhs, rhs] = [lhs, rhs].map(|it| self.value(it));
                self.compare_floats(predicate, lhs, rhs)
            }
            (opcode, ..) => unreachable!("{opcode:?} was not legalised"),
        }
    }

    fn select(&mut self, condition: clif::Value, then: clif::Value, otherwise: clif::Value) -> clif::Value {
        if self.builder.func.dfg.value_type(then) != clif::types::I128 {
            return self.builder.ins().select(condition, then, otherwise);
        }
        // By halves, or Cranelift's optimiser makes a 128-bit minimum or maximum, which it can't lower.
        let (then, otherwise) = (self.builder.ins().isplit(then), self.builder.ins().isplit(otherwise));
        let low = self.builder.ins().select(condition, then.0, otherwise.0);
        let high = self.builder.ins().select(condition, then.1, otherwise.1);
        self.builder.ins().iconcat(low, high)
    }

    fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> clif::Value {
        if let Some(result) = self.fused_operation(opcode, lhs, rhs) {
            return result;
        }
        let (ty, a) = (self.type_of(lhs), self.value(lhs));
        // All lanes of a vector are shifted by one number.
        let is_uniform = ty.is_vector() && opcode.is_shift();
        let b = match self.ctx.as_uniform_int(rhs).map(|amount| amount.low_u128()) {
            Some(amount) if is_uniform => self.with_bits(types::I32, amount),
            None if is_uniform => self.value(self.ctx.match_splat(rhs).expect("one amount")),
            Some(64) if ty == types::I128 && matches!(opcode, Opcode::Shl | Opcode::LShr) => {
                let ((low, high), zero) = (self.builder.ins().isplit(a), self.with_bits(types::I64, 0));
                let (low, high) = if opcode == Opcode::Shl { (zero, low) } else { (high, zero) };
                return self.builder.ins().iconcat(low, high);
            }
            _ => self.value(rhs),
        };
        let routine = match (opcode, ty) {
            (Opcode::UDiv, types::I128) => "__udivti3",
            (Opcode::SDiv, types::I128) => "__divti3",
            (Opcode::URem, types::I128) => "__umodti3",
            (Opcode::SRem, types::I128) => "__modti3",
            (Opcode::FRem, types::F32) => "fmodf",
            (Opcode::FRem, _) => "fmod",
            _ => "",
        };
        if !routine.is_empty() {
            return self.call_library(routine.into(), &[a, b], ty);
        }
        let ins = self.builder.ins();
        match opcode {
            Opcode::Add => ins.iadd(a, b),
            Opcode::Sub => ins.isub(a, b),
            Opcode::Mul => ins.imul(a, b),
            Opcode::UDiv => ins.udiv(a, b),
            Opcode::SDiv => ins.sdiv(a, b),
            Opcode::URem => ins.urem(a, b),
            Opcode::SRem => ins.srem(a, b),
            Opcode::Shl => ins.ishl(a, b),
            Opcode::LShr => ins.ushr(a, b),
            Opcode::AShr => ins.sshr(a, b),
            Opcode::And => ins.band(a, b),
            Opcode::Or => ins.bor(a, b),
            Opcode::Xor => ins.bxor(a, b),
            Opcode::FAdd => ins.fadd(a, b),
            Opcode::FSub => ins.fsub(a, b),
            Opcode::FMul => ins.fmul(a, b),
            Opcode::FDiv => ins.fdiv(a, b),
            Opcode::FRem | cast_opcodes!() | irregular_opcodes!() => {
                unreachable!("{opcode:?} has no operator")
            }
        }
    }

    fn cast(&mut self, inst: Inst, source: Value) -> clif::Value {
        if let Some(result) = self.cast_vector(inst, source) {
            return result;
        }
        let (data, a) = (&self.ctx[inst], self.value(source));
        let ty = self.type_of(inst);
        match data.opcode {
            Opcode::Trunc if data.ty == Type::I1 => {
                let byte = self.resize(a, ty, false);
                self.builder.ins().band_imm_u(byte, 1)
            }
            Opcode::SExt if self.ctx.type_of(source) == Type::I1 => {
                let bit = self.resize(a, ty, false);
                self.builder.ins().ineg(bit)
            }
            Opcode::Trunc | Opcode::ZExt => self.resize(a, ty, false),
            Opcode::SExt => self.resize(a, ty, true),
            // The plain conversions trap where LLVM gives poison.
            Opcode::FpToSi => self.builder.ins().fcvt_to_sint_sat(ty, a),
            Opcode::FpToUi => self.builder.ins().fcvt_to_uint_sat(ty, a),
            Opcode::UiToFp if !data.flags.contains(Flags::NNEG) => self.builder.ins().fcvt_from_uint(ty, a),
            Opcode::SiToFp | Opcode::UiToFp => self.builder.ins().fcvt_from_sint(ty, a),
            Opcode::FpExt => self.builder.ins().fpromote(ty, a),
            Opcode::FpTrunc => self.builder.ins().fdemote(ty, a),
            Opcode::BitCast
            | Opcode::AddrSpaceCast
            | Opcode::PtrToInt
            | Opcode::PtrToAddr
            | Opcode::IntToPtr => self.reinterpret(a, ty),
            binary_opcodes!() | irregular_opcodes!() => unreachable!("{:?} is no cast", data.opcode),
        }
    }

    pub(super) fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        match self.builder.func.dfg.value_type(value) == ty {
            true => value,
            false => self.builder.ins().bitcast(ty, little_endian(), value),
        }
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        use FloatPredicate::*;
        let is_vector = self.builder.func.dfg.value_type(a).is_vector();
        let has_all = self.is_x86() && !is_vector;
        let condition = match predicate {
            // Only in this form does Cranelift see a minimum or a maximum.
            Ogt if is_vector => return self.compare_floats(Olt, b, a),
            Oeq => FloatCC::Equal,
            Ogt => FloatCC::GreaterThan,
            Oge => FloatCC::GreaterThanOrEqual,
            Olt => FloatCC::LessThan,
            Ole => FloatCC::LessThanOrEqual,
            Ord => FloatCC::Ordered,
            Uno => FloatCC::Unordered,
            Une => FloatCC::NotEqual,
            Ugt if has_all => FloatCC::UnorderedOrGreaterThan,
            Uge if has_all => FloatCC::UnorderedOrGreaterThanOrEqual,
            Ult if has_all => FloatCC::UnorderedOrLessThan,
            Ule if has_all => FloatCC::UnorderedOrLessThanOrEqual,
            One | False => {
                let [less, greater] = [Olt, Ogt].map(|side| self.compare_floats(side, a, b));
                let ins = self.builder.ins();
                return if predicate == One { ins.bor(less, greater) } else { ins.band(less, greater) };
            }
            Ueq | Ugt | Uge | Ult | Ule | True => {
                let inverse = self.compare_floats(predicate.inverse(), a, b);
                let ins = self.builder.ins();
                return if is_vector { ins.bnot(inverse) } else { ins.bxor_imm_u(inverse, 1) };
            }
        };
        self.builder.ins().fcmp(condition, a, b)
    }

    pub(super) fn compute_intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic) -> Lowered {
        use Intrinsic::*;
        let operands = self.ctx.call_args(inst);
        let arguments: SmallVec<[clif::Value; 3]> = operands.iter().map(|&value| self.value(value)).collect();
        let [a, b, c] = [0, 1, 2].map(|index| arguments[index.min(arguments.len() - 1)]);
        let pair = |(result, overflow)| Lowered::Pair(result, overflow);
        let ins = self.builder.ins();
        Lowered::Value(match intrinsic {
            UaddWithOverflow => return pair(ins.uadd_overflow(a, b)),
            SaddWithOverflow => return pair(ins.sadd_overflow(a, b)),
            UsubWithOverflow => return pair(ins.usub_overflow(a, b)),
            SsubWithOverflow => return pair(ins.ssub_overflow(a, b)),
            UmulWithOverflow => return pair(ins.umul_overflow(a, b)),
            SmulWithOverflow => return pair(ins.smul_overflow(a, b)),
            UaddSat => ins.uadd_sat(a, b),
            SaddSat => ins.sadd_sat(a, b),
            UsubSat => ins.usub_sat(a, b),
            SsubSat => ins.ssub_sat(a, b),
            Abs => ins.iabs(a),
            Smin => ins.smin(a, b),
            Smax => ins.smax(a, b),
            Umin => ins.umin(a, b),
            Umax => ins.umax(a, b),
            Ctlz => ins.clz(a),
            Cttz => ins.ctz(a),
            Ctpop => ins.popcnt(a),
            Bswap => ins.bswap(a),
            Bitreverse => ins.bitrev(a),
            Fshl => ins.rotl(a, c),
            Fshr => ins.rotr(a, c),
            Sqrt => ins.sqrt(a),
            Fabs => ins.fabs(a),
            Copysign => ins.fcopysign(a, b),
            Floor => ins.floor(a),
            Ceil => ins.ceil(a),
            Trunc => ins.trunc(a),
            Rint | Nearbyint | Roundeven => ins.nearest(a),
            Minimum => ins.fmin(a, b),
            Maximum => ins.fmax(a, b),
            Fma => ins.fma(a, b, c),
            Fmuladd if self.env.isa.has_native_fma() => ins.fma(a, b, c),
            Fmuladd => {
                let product = ins.fmul(a, b);
                self.builder.ins().fadd(product, c)
            }
            VectorReduceOr => ins.vany_true(a),
            VectorReduceAnd => ins.vall_true(a),
            // These are named after functions of the maths library.
            Round | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Exp | Exp2
            | Exp10 | Log | Log2 | Log10 | Pow | Ldexp => {
                let (name, ty) = (&intrinsic.name()["llvm.".len()..], self.type_of(inst));
                self.call_library(
                    format!("{name}{}", if ty == types::F32 { "f" } else { "" }),
                    &arguments,
                    ty,
                )
            }
            _ => unreachable!("{intrinsic:?} was not legalised"),
        })
    }
}

fn int_condition(predicate: IntPredicate) -> IntCC {
    match predicate {
        IntPredicate::Eq => IntCC::Equal,
        IntPredicate::Ne => IntCC::NotEqual,
        IntPredicate::Ugt => IntCC::UnsignedGreaterThan,
        IntPredicate::Uge => IntCC::UnsignedGreaterThanOrEqual,
        IntPredicate::Ult => IntCC::UnsignedLessThan,
        IntPredicate::Ule => IntCC::UnsignedLessThanOrEqual,
        IntPredicate::Sgt => IntCC::SignedGreaterThan,
        IntPredicate::Sge => IntCC::SignedGreaterThanOrEqual,
        IntPredicate::Slt => IntCC::SignedLessThan,
        IntPredicate::Sle => IntCC::SignedLessThanOrEqual,
    }
}
