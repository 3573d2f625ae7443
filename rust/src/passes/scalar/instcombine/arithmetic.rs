//! Sums, products and quotients of integers.

use crate::analysis::known_bits::bits_of;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::Int;
use crate::transform::emitter::Emitter;

pub fn combine(e: &mut Emitter, inst: Inst) -> Option<Value> {
    let (InstData { opcode, flags, .. }, &[a, b]) = (e.ctx[inst].clone(), e.ctx.operands(inst)) else {
        return None;
    };
    match (opcode, e.ctx.as_uniform_int(b)) {
        (Add | Sub, _) if e.ctx.lane_width(a) == Some(1) => Some(e.binary(Xor, a, b)),
        (Mul, _) if e.ctx.lane_width(a) == Some(1) => Some(e.binary(And, a, b)),
        (Add, Some(constant)) => add_constant(e, a, constant, flags),
        (Add, None) => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(x, y)| e.ctx.match_neg(y).map(|negated| e.binary(Sub, x, negated))),
        (Sub, Some(constant)) => {
            Some(e.with_int(Add, a, constant.neg(), (flags & Flags::NSW).when(!constant.is_signed_min())))
        }
        (Sub, None) => subtract(e, a, b),
        (Mul, Some(constant)) => scale(e, a, constant, flags),
        (Mul, None) => e.ctx.match_neg(a).zip(e.ctx.match_neg(b)).map(|(x, y)| e.binary(Mul, x, y)),
        (_, divisor) => divide(e, opcode, flags, a, b, divisor),
    }
}

fn add_constant(e: &mut Emitter, x: Value, constant: Int, flags: Flags) -> Option<Value> {
    let ctx = &*e.ctx;
    if let Some((inner, first)) = ctx.match_with_int(x, Add) {
        let exact = Flags::NSW.when(!first.sadd_overflows(&constant))
            | Flags::NUW.when(!first.uadd_overflows(&constant));
        return Some(e.with_int(Add, inner, first.add(&constant), flags & ctx.flags_of(x) & exact));
    }
    if let Some((minuend, taken)) = ctx.match_binary(x, Sub)
        && let Some(minuend) = ctx.as_uniform_int(minuend)
    {
        return Some(e.subtract_from(minuend.add(&constant), taken));
    }
    let inverted = ctx.match_not(x)?;
    Some(e.subtract_from(constant.sub(&Int::one(constant.width())), inverted))
}

fn subtract(e: &mut Emitter, a: Value, b: Value) -> Option<Value> {
    let ctx = &*e.ctx;
    if let Some(minuend) = ctx.as_uniform_int(a) {
        if let Some((x, addend)) = ctx.match_with_int(b, Add) {
            return Some(e.subtract_from(minuend.sub(&addend), x));
        }
        if let Some((inner, x)) = ctx.match_binary(b, Sub)
            && let Some(inner) = ctx.as_uniform_int(inner)
        {
            return Some(e.with_int(Add, x, minuend.sub(&inner), Flags::NONE));
        }
        if let Some((x, y)) = ctx.match_binary(b, Sub).filter(|_| minuend.is_zero() && ctx.has_one_use(b)) {
            return Some(e.binary(Sub, y, x));
        }
        if let Some(x) = ctx.match_not(b) {
            return Some(e.with_int(Add, x, minuend.add(&Int::one(minuend.width())), Flags::NONE));
        }
        return minuend.is_all_ones().then(|| e.not(b));
    }
    if let Some(negated) = ctx.match_neg(b) {
        return Some(e.binary(Add, a, negated));
    }
    if let Some(rest) =
        ctx.match_partner(b, Add, a).or(ctx.match_binary(a, Sub).filter(|it| it.0 == b).map(|it| it.1))
    {
        return Some(e.neg(rest));
    }
    let (x, y) = ctx.match_binary(a, Add)?;
    let (kept, other) = [(x, y), (y, x)]
        .into_iter()
        .find_map(|(shared, kept)| Some((kept, ctx.match_partner(b, Add, shared)?)))?;
    Some(e.binary(Sub, kept, other))
}

fn scale(e: &mut Emitter, x: Value, factor: Int, flags: Flags) -> Option<Value> {
    let ctx = &*e.ctx;
    let shifted =
        || ctx.match_shift(x, Shl).map(|(inner, amount)| (inner, Int::one(factor.width()).shl(amount)));
    if let Some((inner, first)) = ctx.match_with_int(x, Mul).or_else(shifted) {
        let exact = Flags::NSW.when(!first.smul_overflows(&factor) && !first.is_signed_min())
            | Flags::NUW.when(!first.umul_overflows(&factor));
        return Some(e.with_int(Mul, inner, first.mul(&factor), flags & ctx.flags_of(x) & exact));
    }
    if factor.is_power_of_two() {
        return Some(e.shift(
            Shl,
            x,
            factor.trailing_zeros(),
            flags - Flags::NSW.when(factor.is_signed_min()),
        ));
    }
    if let Some(negated) = ctx.match_neg(x) {
        return Some(e.with_int(Mul, negated, factor.neg(), Flags::NONE));
    }
    factor.is_all_ones().then(|| e.neg(x))
}

fn divide(
    e: &mut Emitter,
    opcode: Opcode,
    flags: Flags,
    a: Value,
    b: Value,
    divisor: Option<Int>,
) -> Option<Value> {
    let ctx = &*e.ctx;
    let power = divisor.as_ref().filter(|it| it.is_power_of_two()).map(Int::trailing_zeros);
    match (opcode, power) {
        (UDiv, Some(power)) => Some(e.shift(LShr, a, power, flags)),
        (URem, Some(_)) => divisor.map(|it| e.with_int(And, a, it.sub(&Int::one(it.width())), Flags::NONE)),
        (SDiv, _) if divisor.as_ref().is_some_and(Int::is_all_ones) => Some(e.neg(a)),
        (SRem, _) if divisor.as_ref().is_some_and(Int::is_all_ones) => Some(e.ctx.zero(ctx.type_of(a))),
        (SDiv, Some(power)) if flags == Flags::EXACT && !divisor.as_ref()?.is_negative() => {
            Some(e.shift(AShr, a, power, flags))
        }
        (SDiv | SRem, _) => {
            let is_unsigned = bits_of(ctx, b).is_non_negative() && bits_of(ctx, a).is_non_negative();
            is_unsigned.then(|| e.flagged(if opcode == SDiv { UDiv } else { URem }, a, b, flags))
        }
        _ => {
            let (ty, (ZExt, x, y)) = (ctx.type_of(a), e.narrow_pair(a, b)?) else { return None };
            let narrow = e.flagged(opcode, x, y, flags);
            Some(e.cast(ZExt, narrow, ty))
        }
    }
}
