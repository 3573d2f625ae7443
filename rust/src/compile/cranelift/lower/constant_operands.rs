//! Products and quotients with a constant, where Cranelift's own instructions are slower than they need be.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::Lowering;
use crate::analysis::known_bits::bits_of;
use crate::ir::*;

impl Lowering<'_> {
    pub(super) fn with_constant(&mut self, inst: Inst) -> Option<clif::Value> {
        let Binary { opcode, lhs, rhs } = self.ctx.as_binary(inst)?;
        match (opcode, self.ctx[inst].ty) {
            (Opcode::Mul, Type::I32 | Type::I64) => self.multiply(lhs, self.ctx.as_int(rhs)?.to_u64()?),
            (Opcode::UDiv, Type::I64) => self.divide(lhs, self.ctx.as_int(rhs)?.to_u64()?),
            (Opcode::URem, Type::I64) => {
                let quotient = self.divide(lhs, self.ctx.as_int(rhs)?.to_u64()?)?;
                let [dividend, divisor] = [lhs, rhs].map(|it| self.value(it));
                let whole = self.builder.ins().imul(quotient, divisor);
                Some(self.builder.ins().isub(dividend, whole))
            }
            (Opcode::SDiv, Type::I32 | Type::I64) => {
                self.divide_multiple(inst, lhs, self.ctx.as_int(rhs)?.to_i64()?)
            }
            _ => None,
        }
    }

    /// By a plain shift, if the quotient's only use is as in `x % 4 == 0 ? x / 4 : y`.
    fn divide_multiple(&mut self, division: Inst, dividend: Value, divisor: i64) -> Option<clif::Value> {
        let (ctx, divisor) = (self.ctx, u64::try_from(divisor).ok().filter(|it| it.is_power_of_two())?);
        let choice = ctx.as_select(ctx.users(division).next().filter(|_| ctx.has_one_use(division))?)?;
        let (predicate, low, zero) = ctx.match_icmp(choice.condition).filter(|it| it.0.is_equality())?;
        let (tested, mask) = ctx.match_with_int(low, Opcode::And)?;
        let chosen = if predicate == IntPredicate::Eq { choice.then } else { choice.otherwise };
        if (tested, mask.to_u64(), chosen) != (dividend, Some(divisor - 1), division.into())
            || !ctx.is_zero(zero)
        {
            return None;
        }
        let dividend = self.value(dividend);
        Some(self.builder.ins().sshr_imm_u(dividend, i64::from(divisor.ilog2())))
    }

    /// By a shift and a sum, for a factor next to a power of two.
    fn multiply(&mut self, value: Value, factor: u64) -> Option<clif::Value> {
        let adds =
            Some(factor).filter(|it| (3..1 << 30).contains(it)).map(|it| (it - 1).is_power_of_two())?;
        let power = Some(if adds { factor - 1 } else { factor + 1 }).filter(|it| it.is_power_of_two())?;
        let value = self.value(value);
        let shifted = self.builder.ins().ishl_imm_u(value, i64::from(power.ilog2()));
        Some(if adds {
            self.builder.ins().iadd(value, shifted)
        } else {
            self.builder.ins().isub(shifted, value)
        })
    }

    /// After Granlund and Montgomery (1994). Some divisors need a multiplier of 65 bits, which takes three more steps.
    /// One of 64 does if the dividend has only 63, as it has once it is shifted by an even divisor's zeros.
    fn divide(&mut self, dividend: Value, divisor: u64) -> Option<clif::Value> {
        if divisor < 3 || divisor.is_power_of_two() {
            return None;
        }
        let scale = |divisor: u64| 1u128 << (64 + divisor.ilog2());
        let excess = u128::from(divisor) - scale(divisor) % u128::from(divisor);
        if excess <= 1 << divisor.ilog2() {
            return None;
        }
        let is_short = bits_of(self.ctx, dividend).is_non_negative();
        let zeros = if is_short { 0 } else { Some(divisor.trailing_zeros()).filter(|&it| it > 0)? };
        let (divisor, dividend) = (divisor >> zeros, self.value(dividend));
        let multiplier = self.with_bits(types::I64, scale(divisor).div_ceil(divisor.into()));
        let dividend = self.builder.ins().ushr_imm_u(dividend, i64::from(zeros));
        let high = self.builder.ins().umulhi(dividend, multiplier);
        Some(self.builder.ins().ushr_imm_u(high, i64::from(divisor.ilog2())))
    }
}
