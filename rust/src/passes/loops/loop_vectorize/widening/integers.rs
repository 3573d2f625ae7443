//! Widens integers in the narrowest lanes that give the bits which are asked for.

use super::Widener;
use crate::analysis::scev::{Interval, Sign};
use crate::ir::*;
use crate::passes::loops::loop_vectorize::Attempt;
use crate::passes::loops::loop_vectorize::integers::{Formula, Integer};

pub fn extension(sign: Sign) -> Opcode {
    if sign == Sign::Signed { Opcode::SExt } else { Opcode::ZExt }
}

impl Widener<'_, '_> {
    pub(super) fn integer(&self, value: Value) -> Integer {
        self.plan.integers.get(value).expect("an integer of a usual width")
    }

    /// The lowest `bits` of an integer that has at least so many.
    pub(super) fn low_bits(&mut self, value: Value, bits: u32) -> Attempt<Value> {
        let integer = self.integer(value);
        if let Formula::Invariant = integer.formula {
            return Ok(self.splat(value, bits));
        }
        if let Some(&known) = self.part.vectors.get(&(value, bits)) {
            return Ok(known);
        }
        let (exact, sign) = self.plan.integers.fit(integer.range, integer.floor, integer.bits);
        let is_free = matches!(integer.formula, Formula::Induction);
        let width = integer.floor.max(if is_free { bits } else { bits.min(exact) });
        let vector = if width == bits {
            self.compute(value.as_inst().expect("it varies"), integer, width)?
        } else {
            let vector = self.low_bits(value, width)?;
            self.with_width(vector, integer.range, bits, sign)
        };
        self.part.vectors.insert((value, bits), vector);
        Ok(vector)
    }

    /// Says in a truncation's flags if it loses nothing, since the machine's narrowing saturates.
    fn with_width(&mut self, vector: Value, range: Interval, bits: u32, sign: Sign) -> Value {
        if bits >= self.e.lane_bits(vector) {
            return self.e.with_width(vector, bits, extension(sign));
        }
        let lane = self.e.int_type(bits);
        let ty = self.e.vector_type(lane, self.plan.lanes);
        let flags = Flags::NUW.when(range.fits(bits, Sign::Unsigned))
            | Flags::NSW.when(range.fits(bits, Sign::Signed));
        self.e.build(Opcode::Trunc, ty, &[vector], flags, Detail::None)
    }

    /// As `low_bits`, or else the integer extended.
    pub(super) fn resized(&mut self, value: Value, bits: u32, sign: Sign) -> Attempt<Value> {
        let own = self.e.lane_bits(value);
        let vector = if bits < own { self.low_bits(value, bits)? } else { self.vector(value)? };
        Ok(self.e.with_width(vector, bits, extension(sign)))
    }

    fn pair(&mut self, a: Value, b: Value, bits: u32) -> Attempt<(Value, Value)> {
        Ok((self.low_bits(a, bits)?, self.low_bits(b, bits)?))
    }

    /// For a formula that uses each twice, which would see two values of an `undef`.
    fn frozen_pair(&mut self, a: Value, b: Value, bits: u32) -> Attempt<(Value, Value)> {
        let (a, b) = self.pair(a, b, bits)?;
        Ok((self.e.unary(Opcode::Freeze, a), self.e.unary(Opcode::Freeze, b)))
    }

    fn compute(&mut self, inst: Inst, integer: Integer, bits: u32) -> Attempt<Value> {
        use Intrinsic::*;
        Ok(match integer.formula {
            Formula::Invariant => unreachable!("it varies"),
            Formula::Induction => self.counter(inst, bits),
            Formula::Opaque => self.widen(inst)?,
            Formula::Extend(sign, source) => self.resized(source, bits, sign)?,
            Formula::Truncate(source) => self.low_bits(source, bits)?,
            Formula::Choice => self.choice(inst, &mut |this, arm| this.low_bits(arm, bits))?,
            Formula::Modular(opcode, a, b) => {
                let (a, b) = self.pair(a, b, bits)?;
                self.e.apply(opcode, a, b)
            }
            Formula::ShiftLeft(a, amount) => {
                let a = self.low_bits(a, bits)?;
                if amount < bits {
                    self.e.shift(Opcode::Shl, a, amount, Flags::NONE)
                } else {
                    self.e.small_int_like(a, 0)
                }
            }
            Formula::ShiftRight(sign, a, amount) => self.shift_right(sign, a, amount, integer, bits)?,
            Formula::Divide(opcode, a, b) => {
                let possible_bits = (self.integer(a).range.high as u64 + 1).next_power_of_two() - 1;
                let (a, b) = self.pair(a, b, bits)?;
                // The mask changes nothing, but shows the legaliser that a shorter formula will do.
                let a = self.e.apply_number(Opcode::And, a, possible_bits as i64);
                self.e.apply(opcode, a, b)
            }
            Formula::Extremum(intrinsic, a, b) => {
                let (width, sign) = self.plan.integers.common_fit(self.integer(a), self.integer(b));
                let intrinsic = match (intrinsic, sign) {
                    (Smin, Sign::Unsigned) if bits == width => Umin,
                    (Smax, Sign::Unsigned) if bits == width => Umax,
                    _ => intrinsic,
                };
                let (a, b) = self.pair(a, b, bits)?;
                self.e.call_on(intrinsic, a, b)?
            }
            Formula::Abs(a) => {
                let (a, may_be_poison) = (self.low_bits(a, bits)?, self.e.ctx.const_bool(false));
                self.e.call_on(Abs, a, may_be_poison)?
            }
            Formula::Saturating(intrinsic, a, b) => {
                let (a, b) = self.pair(a, b, bits)?;
                self.e.call_on(intrinsic, a, b)?
            }
            // |a - b| => max(a, b) - min(a, b)
            Formula::Distance(sign, a, b) => {
                let (a, b) = self.frozen_pair(a, b, bits)?;
                let (greater, less) = if sign == Sign::Signed { (Smax, Smin) } else { (Umax, Umin) };
                let (greater, less) = (self.e.call_on(greater, a, b)?, self.e.call_on(less, a, b)?);
                self.e.apply(Opcode::Sub, greater, less)
            }
            // (a + b + 1) >> 1 => (a | b) - ((a ^ b) >> 1)
            Formula::Average(a, b) => {
                let (a, b) = self.frozen_pair(a, b, bits)?;
                let (either, differing) = (self.e.apply(Opcode::Or, a, b), self.e.apply(Opcode::Xor, a, b));
                let half = self.e.shift(Opcode::LShr, differing, 1, Flags::NONE);
                self.e.apply(Opcode::Sub, either, half)
            }
        })
    }

    /// Shifts in a lane that holds either the whole operand, or all the bits that come down into the result.
    fn shift_right(
        &mut self,
        sign: Sign,
        value: Value,
        amount: u32,
        result: Integer,
        bits: u32,
    ) -> Attempt<Value> {
        let operand = self.integer(value);
        let reach = (bits + amount).next_power_of_two();
        let (whole, reading) = match sign == Sign::Signed || operand.range.low >= 0 {
            true => self.plan.integers.fit(operand.range, bits.max(amount + 1), operand.bits),
            false => (operand.bits, sign),
        };
        let is_arithmetic = reach > whole && reading == Sign::Signed && operand.range.low < 0;
        let vector = self.low_bits(value, whole.min(reach))?;
        let shifted = self.e.shift(
            if is_arithmetic { Opcode::AShr } else { Opcode::LShr },
            vector,
            amount,
            Flags::NONE,
        );
        Ok(self.with_width(shifted, if reach > whole { result.range } else { Interval::ANY }, bits, sign))
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Attempt<Value> {
        let (bits, sign) = self.plan.integers.common_fit(self.integer(a), self.integer(b));
        let (a, b) = self.pair(a, b, bits)?;
        Ok(self.e.icmp(if sign == Sign::Unsigned { predicate.unsigned() } else { predicate }, a, b))
    }

    /// Only signed lanes of 32 bits convert in one step on every machine.
    pub(super) fn convert_to_floats(&mut self, sign: Sign, value: Value, ty: Type) -> Attempt<Value> {
        let Integer { bits, range, .. } = self.integer(value);
        let keeps_value = range.fits(32, Sign::Signed) && (sign == Sign::Signed || range.low >= 0);
        if bits < 32 || keeps_value || self.plan.assumptions.small.contains(&value) {
            let vector = self.resized(value, 32, sign)?;
            return Ok(self.e.cast(Opcode::SiToFp, vector, ty));
        }
        let vector = self.vector(value)?;
        Ok(self.e.cast(if sign == Sign::Signed { Opcode::SiToFp } else { Opcode::UiToFp }, vector, ty))
    }
}
