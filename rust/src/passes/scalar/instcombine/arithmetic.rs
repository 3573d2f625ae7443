//! Sums, products and quotients of integers.

use crate::analysis::known_bits::bits_of;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::Int;
use crate::transform::rewriter::Rewriter;

pub fn combine(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let Binary { opcode, lhs: a, rhs: b } = builder.ctx.as_binary(inst)?;
    let flags = builder.ctx[inst].flags;
    match (opcode, builder.ctx.as_uniform_int(b)) {
        // x + y, x - y => x ^ y, for one bit
        (Add | Sub, _) if builder.ctx.lane_width(a) == Some(1) => {
            Some(builder.binary(Xor, a, b, Flags::NONE))
        }
        // x * y => x & y, for one bit
        (Mul, _) if builder.ctx.lane_width(a) == Some(1) => Some(builder.binary(And, a, b, Flags::NONE)),
        (Add, Some(constant)) => add_constant(builder, a, constant, flags),
        // x + -y => x - y
        (Add, None) => [(a, b), (b, a)].into_iter().find_map(|(x, y)| {
            builder.ctx.match_neg(y).map(|negated| builder.binary(Sub, x, negated, Flags::NONE))
        }),
        // x - A => x + -A
        (Sub, Some(constant)) => Some(builder.binary_int(
            Add,
            a,
            constant.neg(),
            (flags & Flags::NSW).when(!constant.is_signed_min()),
        )),
        (Sub, None) => subtract(builder, a, b),
        (Mul, Some(constant)) => multiply_by_constant(builder, a, constant, flags),
        // -x * -y => x * y
        (Mul, None) => builder
            .ctx
            .match_neg(a)
            .zip(builder.ctx.match_neg(b))
            .map(|(x, y)| builder.binary(Mul, x, y, Flags::NONE)),
        (_, divisor) => divide(builder, opcode, flags, a, b, divisor),
    }
}

fn add_constant(builder: &mut Rewriter, x: Value, constant: Int, flags: Flags) -> Option<Value> {
    let ctx = &*builder.ctx;
    // (x + A) + B => x + (A + B)
    if let Some((inner, first)) = ctx.match_with_int(x, Add) {
        let exact = Flags::NSW.when(!first.sadd_overflows(&constant))
            | Flags::NUW.when(!first.uadd_overflows(&constant));
        return Some(builder.binary_int(Add, inner, first.add(&constant), flags & ctx.flags_of(x) & exact));
    }
    // (A - x) + B => (A + B) - x
    if let Some((minuend, taken)) = ctx.match_binary(x, Sub)
        && let Some(minuend) = ctx.as_uniform_int(minuend)
    {
        return Some(builder.subtract_from(minuend.add(&constant), taken));
    }
    // ~x + A => (A - 1) - x
    let inverted = ctx.match_not(x)?;
    Some(builder.subtract_from(constant.sub(&Int::one(constant.width())), inverted))
}

fn subtract(builder: &mut Rewriter, a: Value, b: Value) -> Option<Value> {
    let ctx = &*builder.ctx;
    if let Some(minuend) = ctx.as_uniform_int(a) {
        // A - (x + B) => (A - B) - x
        if let Some((x, addend)) = ctx.match_with_int(b, Add) {
            return Some(builder.subtract_from(minuend.sub(&addend), x));
        }
        // A - (B - x) => x + (A - B)
        if let Some((inner, x)) = ctx.match_binary(b, Sub)
            && let Some(inner) = ctx.as_uniform_int(inner)
        {
            return Some(builder.binary_int(Add, x, minuend.sub(&inner), Flags::NONE));
        }
        // -(x - y) => y - x
        if let Some((x, y)) = ctx.match_binary(b, Sub).filter(|_| minuend.is_zero() && ctx.has_one_use(b)) {
            return Some(builder.binary(Sub, y, x, Flags::NONE));
        }
        // A - ~x => x + (A + 1)
        if let Some(x) = ctx.match_not(b) {
            return Some(builder.binary_int(Add, x, minuend.add(&Int::one(minuend.width())), Flags::NONE));
        }
        // -1 - x => ~x
        return minuend.is_all_ones().then(|| builder.not(b));
    }
    // x - -y => x + y
    if let Some(negated) = ctx.match_neg(b) {
        return Some(builder.binary(Add, a, negated, Flags::NONE));
    }
    // x - (x + y), (x - y) - x => -y
    if let Some(rest) =
        ctx.match_partner(b, Add, a).or(ctx.match_binary(a, Sub).filter(|it| it.0 == b).map(|it| it.1))
    {
        return Some(builder.neg(rest));
    }
    // (x + y) - (x + z) => y - z
    let (x, y) = ctx.match_binary(a, Add)?;
    let (kept, other) = [(x, y), (y, x)]
        .into_iter()
        .find_map(|(shared, kept)| Some((kept, ctx.match_partner(b, Add, shared)?)))?;
    Some(builder.binary(Sub, kept, other, Flags::NONE))
}

fn multiply_by_constant(builder: &mut Rewriter, x: Value, factor: Int, flags: Flags) -> Option<Value> {
    let ctx = &*builder.ctx;
    let shifted =
        || ctx.match_shift(x, Shl).map(|(inner, amount)| (inner, Int::one(factor.width()).shl(amount)));
    // (x * A) * B => x * (A * B)
    // (x << A) * B => x * (B << A)
    if let Some((inner, first)) = ctx.match_with_int(x, Mul).or_else(shifted) {
        let exact = Flags::NSW.when(!first.smul_overflows(&factor) && !first.is_signed_min())
            | Flags::NUW.when(!first.umul_overflows(&factor));
        return Some(builder.binary_int(Mul, inner, first.mul(&factor), flags & ctx.flags_of(x) & exact));
    }
    // x * 2**A => x << A
    if factor.is_power_of_two() {
        return Some(builder.shift(
            Shl,
            x,
            factor.trailing_zeros(),
            flags - Flags::NSW.when(factor.is_signed_min()),
        ));
    }
    // -x * A => x * -A
    if let Some(negated) = ctx.match_neg(x) {
        return Some(builder.binary_int(Mul, negated, factor.neg(), Flags::NONE));
    }
    // x * -1 => -x
    factor.is_all_ones().then(|| builder.neg(x))
}

fn divide(
    builder: &mut Rewriter,
    opcode: Opcode,
    flags: Flags,
    a: Value,
    b: Value,
    divisor: Option<Int>,
) -> Option<Value> {
    let ctx = &*builder.ctx;
    let power = divisor.as_ref().filter(|it| it.is_power_of_two()).map(Int::trailing_zeros);
    match (opcode, power) {
        // x /u 2**A => x >>u A
        (UDiv, Some(power)) => Some(builder.shift(LShr, a, power, flags)),
        // x %u 2**A => x & (2**A - 1)
        (URem, Some(_)) => {
            divisor.map(|it| builder.binary_int(And, a, it.sub(&Int::one(it.width())), Flags::NONE))
        }
        // x /s -1 => -x
        (SDiv, _) if divisor.as_ref().is_some_and(Int::is_all_ones) => Some(builder.neg(a)),
        // x %s -1 => 0
        (SRem, _) if divisor.as_ref().is_some_and(Int::is_all_ones) => Some(builder.ctx.zero(ctx.type_of(a))),
        // x /s 2**A => x >>s A, if exact
        (SDiv, Some(power)) if flags == Flags::EXACT && !divisor.as_ref()?.is_negative() => {
            Some(builder.shift(AShr, a, power, flags))
        }
        // x /s y => x /u y, and likewise %, if neither is negative
        (SDiv | SRem, _) => {
            let is_unsigned = bits_of(ctx, b).is_non_negative() && bits_of(ctx, a).is_non_negative();
            is_unsigned.then(|| builder.binary(if opcode == SDiv { UDiv } else { URem }, a, b, flags))
        }
        // zext(x) /u zext(y) => zext(x /u y), and likewise %
        _ => {
            let (ty, (ZExt, x, y)) = (ctx.type_of(a), builder.narrow_pair(a, b)?) else { return None };
            let narrow = builder.binary(opcode, x, y, flags);
            Some(builder.cast(ZExt, narrow, ty))
        }
    }
}
