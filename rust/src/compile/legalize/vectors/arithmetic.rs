//! Operations on one register that SIMD lacks, spelled in those that it has.

use crate::analysis::known_bits::bits_of;
use crate::compile::legalize::{Action, Legalizer, Term};
use crate::ir::FloatPredicate::Olt;
use crate::ir::Intrinsic::*;
use crate::ir::*;
use crate::num::Int;

impl<'a> Term<'a> {
    fn uniform(self) -> Option<Int> {
        self.legalizer.ctx().as_uniform_int(self.value)
    }

    /// The type with as many lanes, which are integers of this width.
    fn integers(self, width: u32) -> Type {
        self.legalizer.vector_type(self.legalizer.int_type(width), self.legalizer.lane_count(self.ty))
    }

    fn as_integers(self) -> Self {
        self.bitcast(self.integers(self.lane_bits()))
    }

    fn as_bytes(self) -> Self {
        self.bitcast(self.legalizer.register_type(Type::I8))
    }

    /// Of unsigned lanes, in twice their width.
    fn whole_product(self, other: Self) -> Self {
        let wide = self.integers(2 * self.lane_bits());
        self.resize_unsigned(wide) * other.resize_unsigned(wide)
    }
}

impl Legalizer {
    /// `None` for what goes lane by lane.
    pub(super) fn in_one_register<'a>(&'a self, action: Action, operands: &[Term<'a>]) -> Option<Term<'a>> {
        let (a, width) = (operands[0], operands[0].lane_bits());
        let top = i64::from(width) - 1;
        Some(match (action, operands) {
            (Action::Inst(Opcode::Mul, _), &[_, b]) => a.whole_product(b).resize_unsigned(a.ty),
            (Action::Inst(Opcode::Shl, _), &[_, b]) if width == 32 => -(a * self.negative_power_of_two(b)),
            (Action::Inst(opcode, _), &[_, b]) if opcode.is_division() && width <= 32 => {
                let divisor = b.uniform().filter(|it| !it.is_zero())?;
                let quotient = match opcode {
                    Opcode::UDiv | Opcode::URem => {
                        let zeros = bits_of(&self.ctx(), a.value).leading_zeros();
                        let short =
                            (width == 16 && zeros >= 2).then(|| self.divide_short(a, divisor.low_u64()));
                        short.flatten().unwrap_or_else(|| self.divide(a, divisor.low_u64(), zeros > 0))
                    }
                    _ => {
                        let size = self.divide(a.call_without_poison(Abs), divisor.abs().low_u64(), true);
                        let sign = if divisor.is_negative() { !a.ashr(top) } else { a.ashr(top) };
                        (size ^ sign) - sign
                    }
                };
                if matches!(opcode, Opcode::UDiv | Opcode::SDiv) { quotient } else { a - quotient * b }
            }
            (Action::Intrinsic(Smin), &[_, b]) => a.icmp(IntPredicate::Slt, b).select(a, b),
            (Action::Intrinsic(Smax), &[_, b]) => a.icmp(IntPredicate::Sgt, b).select(a, b),
            (Action::Intrinsic(Umin), &[_, b]) => a.icmp(IntPredicate::Ult, b).select(a, b),
            (Action::Intrinsic(Umax), &[_, b]) => a.icmp(IntPredicate::Ugt, b).select(a, b),
            (Action::Intrinsic(it @ (Fshl | Fshr)), &[_, b, amount]) => {
                let amount = (amount.uniform()?.low_u64() % u64::from(width)) as i64;
                match (amount, if it == Fshl { amount } else { top + 1 - amount }) {
                    (0, _) if it == Fshl => a,
                    (0, _) => b,
                    (_, left) => (a << left) | (b >> (top + 1 - left)),
                }
            }
            (Action::Intrinsic(Ctpop), _) => {
                // These two forms of a sum of neighbours are one instruction each.
                let bytes = a.as_bytes().call(Ctpop, &[]).bitcast(self.register_type(Type::I16));
                let mut counts = (bytes & 0xff) + (bytes >> 8);
                if width > 16 {
                    let shorts = counts.bitcast(self.register_type(Type::I32));
                    counts = ((shorts << 16).ashr(16) + shorts.ashr(16)).bitcast(a.ty);
                }
                if width > 32 { (counts + (counts >> 32)) & 0xff } else { counts }
            }
            (Action::Intrinsic(Bswap), _) => {
                self.pick(a.as_bytes(), a.as_bytes(), (0..16).map(|at| at ^ (width / 8 - 1))).bitcast(a.ty)
            }
            (Action::Intrinsic(Copysign), &[_, sign]) => ((a.as_integers() & Int::signed_max(width))
                | (sign.as_integers() & Int::signed_min(width)))
            .bitcast(a.ty),
            (Action::Intrinsic(Minnum | Minimumnum), &[_, b]) => self.extreme_number(a, b, false),
            (Action::Intrinsic(Maxnum | Maximumnum), &[_, b]) => self.extreme_number(a, b, true),
            _ => return None,
        })
    }

    /// `-(2**exponent)` in lanes of 32 bits, by way of a float. Without the sign, the greatest would not convert.
    fn negative_power_of_two<'a>(&'a self, exponent: Term<'a>) -> Term<'a> {
        let bits = (exponent << 23) + i64::from((-1f32).to_bits() as i32);
        bits.bitcast(self.register_type(Type::FLOAT)).cast(Opcode::FpToSi, exponent.ty)
    }

    /// After Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994). A dividend that
    /// `is_small` is at most half of the type's range.
    fn divide<'a>(&'a self, dividend: Term<'a>, divisor: u64, is_small: bool) -> Term<'a> {
        let (width, shift) = (dividend.lane_bits(), divisor.next_power_of_two().ilog2());
        if divisor.is_power_of_two() {
            return dividend >> i64::from(shift);
        }
        let factor = (1u128 << (width + shift - u32::from(is_small))) / u128::from(divisor) + 1;
        let factor = self.wide_int(dividend.ty, Int::from_u128(128, factor).resize_unsigned(width));
        let high = (dividend.whole_product(factor) >> i64::from(width)).resize_unsigned(dividend.ty);
        // The factor of a large dividend has one more bit, which is added here.
        (if is_small { high } else { high + ((dividend - high) >> 1) }) >> i64::from(shift - 1)
    }

    /// For 16-bit lanes below `2**14`, by a rounded fixed-point product, which is one instruction. The factor is
    /// too low by less than the half that rounding adds, and each remainder is worth more than that half.
    fn divide_short<'a>(&'a self, dividend: Term<'a>, divisor: u64) -> Option<Term<'a>> {
        let shift = Some(divisor.ilog2()).filter(|&it| it < 15 && !divisor.is_power_of_two())?;
        let factor = self.int(dividend.ty, ((1 << (15 + shift)) / divisor) as i64);
        let wide = dividend.integers(32);
        let rounded = (dividend.resize(wide, true) * factor.resize(wide, true) + 0x4000).ashr(15);
        Some(self.convert_in_registers(Opcode::Trunc, rounded, dividend.ty, Flags::NSW)? >> i64::from(shift))
    }

    /// As for scalars, a NaN is passed over and `-0.0` is less than `0.0`.
    fn extreme_number<'a>(&'a self, a: Term<'a>, b: Term<'a>, is_greatest: bool) -> Term<'a> {
        // One instruction on x86. It gives `y` for a NaN or a tie.
        let pick =
            |x: Term<'a>, y: Term<'a>| if is_greatest { y.fcmp(Olt, x) } else { x.fcmp(Olt, y) }.select(x, y);
        let wins_ties = |it: Term| {
            let lane = self.edit().splat_value(it.value);
            let number = lane.and_then(|it| self.ctx().as_float(it));
            number.is_some_and(|it| !it.is_nan() && (!it.is_zero() || it.is_negative() != is_greatest))
        };
        if let Some((x, y)) =
            [(a, b), (b, a)].into_iter().find(|it| it.1.value.is_constant() && wins_ties(it.1))
        {
            return pick(x, y);
        }
        let (first, second) = (pick(a, b), pick(b, a).as_integers());
        let (bits, lacks_b) = (first.as_integers(), b.is_nan().resize(second.ty, true));
        let extreme = if is_greatest { second & (bits | lacks_b) } else { second | (bits & !lacks_b) };
        a.is_nan().select(first, extreme.bitcast(a.ty))
    }
}
