//! Operations on vectors that are more than the scalar one with another type.
//!
//! A short vector, such as the half of a register that is to be widened, lies in the low lanes of a whole one.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::{Lowered, Lowering};
use crate::analysis::scev::Sign;
use crate::compile::data;
use crate::ir::*;

const REGISTER_BITS: u64 = 128;

impl Lowering<'_> {
    pub(super) fn shuffle(&mut self, inst: Inst) -> Lowered {
        let (ctx, mask) = (self.ctx, self.ctx.indices_of(inst));
        if let Some(scalar) = ctx.match_splat(inst.into()) {
            let (ty, scalar) = (self.type_of(inst), self.value(scalar));
            return Lowered::Value(self.builder.ins().splat(ty, scalar));
        }
        let [a, b] = [0, 1].map(|index| self.value(ctx.operand(inst, index)));
        // Two registers side by side, to be narrowed into one.
        if ctx.primitive_bits(ctx[inst].ty) > REGISTER_BITS {
            return Lowered::Pair(a, b);
        }
        let (ty, count) =
            (self.type_of(inst), ctx.element_count(ctx.type_of(ctx.operand(inst, 0))).unwrap_or(0) as u32);
        let used = || mask.iter().zip(0..).filter(|it| *it.0 != POISON_LANE);
        if used().all(|(&lane, at)| lane == at && lane < count) {
            return Lowered::Value(a);
        }
        let b = if used().all(|(&lane, _)| lane < count) { a } else { b };
        let size = ty.lane_type().bytes();
        let first_bytes = mask.iter().cycle().zip(0..ty.lane_count()).map(|(&lane, at)| match lane {
            POISON_LANE => at * size,
            _ if lane < count => lane * size,
            _ => (lane - count) * size + if a == b { 0 } else { ty.bytes() },
        });
        let bytes: Vec<u8> = first_bytes.flat_map(|first| first as u8..(first + size) as u8).collect();
        let mask = self.builder.func.dfg.immediates.push(bytes.into());
        let bytes_a = self.reinterpret(a, types::I8X16);
        let bytes_b = if a == b { bytes_a } else { self.reinterpret(b, types::I8X16) };
        let shuffled = self.builder.ins().shuffle(bytes_a, bytes_b, mask);
        Lowered::Value(self.reinterpret(shuffled, ty))
    }

    pub(super) fn blend(&mut self, Select { condition, then, otherwise }: Select) -> clif::Value {
        let ty = self.type_of(then);
        let [mask, a, b] = [condition, then, otherwise].map(|it| self.value(it));
        let dfg = &self.builder.func.dfg;
        let comparison = if ty.lane_type().is_float() { clif::Opcode::Fcmp } else { clif::Opcode::Icmp };
        // Cranelift makes minimums and maximums of these, and knows that each lane is all ones or all zeros.
        let is_evident = dfg.value_def(mask).inst().is_some_and(|it| dfg.insts[it].opcode() == comparison);
        let typed = self.reinterpret(mask, ty);
        if self.ctx.is_zero(otherwise) && (ty.lane_type().is_int() || !is_evident) {
            return self.builder.ins().band(typed, a);
        }
        if is_evident || !self.env.isa.has_blendv_lowering(types::I8X16) {
            return self.builder.ins().bitselect(typed, a, b);
        }
        let [mask, a, b] = [mask, a, b].map(|it| self.reinterpret(it, types::I8X16));
        let blended = self.builder.ins().blendv(mask, a, b);
        self.reinterpret(blended, ty)
    }

    /// x86 compares only signed lanes. Cranelift's own way round that takes four instructions, and this at most three.
    pub(super) fn compare_biased(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Option<clif::Value> {
        let ty = Some(self.type_of(lhs)).filter(|it| it.is_vector() && self.is_x86())?;
        let (greater, less) = match predicate {
            IntPredicate::Ugt => (lhs, rhs),
            IntPredicate::Ult => (rhs, lhs),
            _ => return None,
        };
        let tops = (1..=ty.lane_count()).fold(0u128, |tops, lane| tops | 1 << (lane * ty.lane_bits() - 1));
        let [greater, less] = [greater, less].map(|it| {
            if self.ctx.as_uniform_int(it).is_some() {
                return self.with_bits(ty, data::vector_bits(self.ctx, self.layout, it) ^ tops);
            }
            let (value, tops) = (self.value(it), self.with_bits(ty, tops));
            self.builder.ins().bxor(value, tops)
        });
        Some(self.builder.ins().icmp(IntCC::SignedGreaterThan, greater, less))
    }

    /// `None` for a cast that is as for scalars.
    pub(super) fn cast_vector(&mut self, inst: Inst, source: Value) -> Option<clif::Value> {
        use Opcode::*;
        let (ctx, InstData { opcode, ty, flags, .. }) = (self.ctx, &self.ctx[inst]);
        ctx.vector_shape(*ty)?;
        let (from, to) = (ctx.scalar_bits(ctx.type_of(source)), ctx.scalar_bits(*ty));
        if *opcode == Trunc && to > 1 {
            if let Some((a, b)) = match_rounded_product(ctx, source).filter(|_| *flags == Flags::NSW) {
                let (a, b) = (self.value(a), self.value(b));
                return Some(match self.env.isa.has_x86_pmulhrsw_lowering() {
                    true => self.builder.ins().x86_pmulhrsw(a, b),
                    false => self.builder.ins().sqmul_round_sat(a, b),
                });
            }
            let sign = if flags.contains(Flags::NUW) { Sign::Unsigned } else { Sign::Signed };
            let Lowered::Pair(a, b) = self.values[&source] else { unreachable!("two registers") };
            let [a, b] = [(a, 0), (b, 1)].map(|(register, index)| {
                let whole = source
                    .as_inst()
                    .and_then(|it| ctx.match_clamp(ctx.operand(it, index), to, sign == Sign::Signed));
                whole.map_or(register, |it| self.value(it))
            });
            return Some(if sign == Sign::Signed {
                self.builder.ins().snarrow(a, b)
            } else {
                self.builder.ins().unarrow(a, b)
            });
        }
        let a = self.value(source);
        Some(match (opcode, from, to) {
            // Between a vector of `i1` and its mask, nothing changes.
            (Trunc | SExt, 1, _) | (Trunc, _, 1) => a,
            (ZExt, 16, _) if let Some(words) = self.bytes_to_words(source) => words,
            (ZExt | SExt, ..) => {
                let half =
                    source.as_inst().filter(|&it| ctx.indices_of(it).first().is_some_and(|&lane| lane > 0));
                let whole = half.map(|it| self.value(ctx.operand(it, 0)));
                if let (Some(whole), ZExt, 8, true) = (whole, opcode, from, self.is_x86()) {
                    return Some(self.beside_zeros(whole));
                }
                let ins = self.builder.ins();
                match (whole, opcode) {
                    (Some(whole), SExt) => ins.swiden_high(whole),
                    (Some(whole), _) => ins.uwiden_high(whole),
                    (None, SExt) => ins.swiden_low(a),
                    (None, _) => ins.uwiden_low(a),
                }
            }
            (FpExt, ..) => self.builder.ins().fvpromote_low(a),
            (FpTrunc, ..) => self.builder.ins().fvdemote(a),
            (SiToFp, 32, 64) => {
                let wide = self.builder.ins().swiden_low(a);
                self.builder.ins().fcvt_from_sint(types::F64X2, wide)
            }
            (UiToFp, 32, 64) => {
                let wide = self.builder.ins().uwiden_low(a);
                self.builder.ins().fcvt_from_uint(types::F64X2, wide)
            }
            (FpToSi, 32, 32) => self.truncate_floats(a, types::I32X4),
            // See `late_patterns.rs`.
            (FpToSi, 64, 32) if self.is_x86() => self.builder.ins().x86_cvtt2dq(types::I32X4, a),
            (FpToSi, 64, 32) => {
                let (wide, zero) = (self.truncate_floats(a, types::I64X2), self.with_bits(types::I64X2, 0));
                self.builder.ins().snarrow(wide, zero)
            }
            _ => return None,
        })
    }

    /// As `uwiden_high` of bytes, which would make its zeros anew each time.
    fn beside_zeros(&mut self, bytes: clif::Value) -> clif::Value {
        let mask: Vec<u8> = (8..16).flat_map(|at| [at, 16 + at]).collect();
        let (mask, zeros) =
            (self.builder.func.dfg.immediates.push(mask.into()), self.with_bits(types::I8X16, 0));
        let pairs = self.builder.ins().shuffle(bytes, zeros, mask);
        self.reinterpret(pairs, types::I16X8)
    }

    /// Extends in one step a half of a register that was itself extended from bytes.
    fn bytes_to_words(&mut self, half: Value) -> Option<clif::Value> {
        let ctx = self.ctx;
        let origin = |half: Value| {
            let shuffle = ctx.match_inst(half, Opcode::ShuffleVector)?;
            Some((ctx.operand(shuffle, 0), ctx.indices_of(shuffle)[0]))
        };
        let (shorts, first_short) = origin(half).filter(|_| self.env.isa.has_x86_pshufb_lowering())?;
        let (bytes, first_byte) = origin(ctx.match_unary(shorts, Opcode::ZExt)?)?;
        // A byte of the mask with its top bit set gives zero.
        let lanes =
            (0..4).map(|lane| u128::from(0x8080_8000 | (first_byte + first_short + lane)) << (32 * lane));
        let (bytes, mask) = (self.value(bytes), self.with_bits(types::I8X16, lanes.sum()));
        let words = self.builder.ins().x86_pshufb(bytes, mask);
        Some(self.reinterpret(words, types::I32X4))
    }

    /// What does not fit is poison, so it need not saturate.
    fn truncate_floats(&mut self, floats: clif::Value, ty: clif::Type) -> clif::Value {
        match self.is_x86() {
            true => self.builder.ins().x86_cvtt2dq(ty, floats),
            false => self.builder.ins().fcvt_to_sint_sat(ty, floats),
        }
    }

    /// A sum or a difference that ends a formula for which there is one instruction.
    pub(super) fn fused_operation(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Option<clif::Value> {
        let ctx = self.ctx;
        let width = ctx.vector_shape(ctx.type_of(lhs)).and(ctx.lane_width(lhs))?;
        match opcode {
            // (a | b) - ((a ^ b) >> 1) => the average, rounded up
            Opcode::Sub if width <= 16 => {
                let (either, (differing, amount)) =
                    (ctx.match_binary(lhs, Opcode::Or)?, ctx.match_shift(rhs, Opcode::LShr)?);
                if amount != 1 || ctx.match_binary(differing, Opcode::Xor)? != either {
                    return None;
                }
                let (a, b) = (self.value(either.0), self.value(either.1));
                Some(self.builder.ins().avg_round(a, b))
            }
            Opcode::Add if width == 16 || width == 32 => {
                let products = ctx.match_binary(lhs, Opcode::Mul).zip(ctx.match_binary(rhs, Opcode::Mul));
                let (low, high) = match products {
                    Some(((a_even, b_even), (a_odd, b_odd))) => {
                        let (a, b) = (match_pairs(ctx, a_even, a_odd)?, match_pairs(ctx, b_even, b_odd)?);
                        let (a, b) = (self.widened_halves(a), self.widened_halves(b));
                        (self.builder.ins().imul(a.0, b.0), self.builder.ins().imul(a.1, b.1))
                    }
                    None => self.widened_halves(match_pairs(ctx, lhs, rhs)?),
                };
                Some(self.builder.ins().iadd_pairwise(low, high))
            }
            _ => None,
        }
    }

    fn widened_halves(&mut self, (pairs, sign): (Value, Sign)) -> (clif::Value, clif::Value) {
        let (ty, pairs) = (self.type_of(pairs), self.value(pairs));
        let narrow = self.reinterpret(pairs, ty.split_lanes().expect("lanes of 16 or 32 bits"));
        match sign {
            Sign::Signed => (self.builder.ins().swiden_low(narrow), self.builder.ins().swiden_high(narrow)),
            Sign::Unsigned => (self.builder.ins().uwiden_low(narrow), self.builder.ins().uwiden_high(narrow)),
        }
    }

    /// `None` for any load or store but that of a short vector.
    pub(super) fn access_short(&mut self, inst: Inst) -> Option<Option<Lowered>> {
        let (ctx, MemoryAccess { pointer, ty, .. }) = (self.ctx, self.ctx.as_memory_access(inst)?);
        let bits = ctx.vector_shape(ty).map(|_| ctx.primitive_bits(ty)).filter(|&it| it < REGISTER_BITS)?;
        let scalar = clif::Type::int(bits as u16).expect("a short vector");
        let (address, register) = (self.value(pointer), scalar.by(128 / bits as u32).expect("a register"));
        if let Some(Store { value, .. }) = ctx.as_store(inst) {
            let value = self.value(value);
            let value = self.reinterpret(value, register);
            let low = self.builder.ins().extractlane(value, 0);
            self.builder.ins().store(super::memory::PLAIN, low, address, 0);
            return Some(None);
        }
        let low = self.builder.ins().load(scalar, super::memory::PLAIN, address, 0);
        let value = self.builder.ins().scalar_to_vector(register, low);
        Some(Some(Lowered::Value(self.reinterpret(value, self.type_of(inst)))))
    }
}

/// The vector whose lanes have `even` as their low halves and `odd` as their high ones, and how those are extended.
fn match_pairs(ctx: &Context, even: Value, odd: Value) -> Option<(Value, Sign)> {
    let half = ctx.lane_width(even)? / 2;
    let shifted = |value, opcode| ctx.match_shift(value, opcode).filter(|it| it.1 == half).map(|it| it.0);
    if let Some(pairs) = shifted(odd, Opcode::AShr) {
        return (shifted(shifted(even, Opcode::AShr)?, Opcode::Shl)? == pairs)
            .then_some((pairs, Sign::Signed));
    }
    let (pairs, mask) = ctx.match_with_int(even, Opcode::And)?;
    (mask.to_u64() == Some((1 << half) - 1) && shifted(odd, Opcode::LShr)? == pairs)
        .then_some((pairs, Sign::Unsigned))
}

/// The 16-bit factors of two registers side by side that are `(a * b + 0x4000) >> 15` in 32 bits.
fn match_rounded_product(ctx: &Context, both: Value) -> Option<(Value, Value)> {
    let factors = |register: Value, first_lane: u32| {
        let (sum, amount) = ctx.match_shift(register, Opcode::AShr)?;
        let (product, half) = ctx.match_with_int(sum, Opcode::Add)?;
        let (a, b) = ctx.match_binary(product, Opcode::Mul)?;
        let whole = |factor: Value| {
            let taken = ctx.match_inst(ctx.match_unary(factor, Opcode::SExt)?, Opcode::ShuffleVector)?;
            (ctx.lane_width(taken.into()) == Some(16) && ctx.indices_of(taken)[0] == first_lane)
                .then(|| ctx.operand(taken, 0))
        };
        whole(a).zip(whole(b)).filter(|_| amount == 15 && half.to_u64() == Some(0x4000))
    };
    let both = both.as_inst()?;
    factors(ctx.operand(both, 0), 0).filter(|&it| factors(ctx.operand(both, 1), 4) == Some(it))
}
