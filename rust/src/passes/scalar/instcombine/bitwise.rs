//! `and`, `or`, `xor` and shifts.

use super::compare;
use crate::analysis::known_bits::{bits_of, high_mask, is_subset, low_mask};
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::Int;
use crate::transform::rewriter::Rewriter;

fn apply(opcode: Opcode, a: &Int, b: &Int) -> Int {
    match opcode {
        And => a.and(b),
        Or => a.or(b),
        _ => a.xor(b),
    }
}

/// Gives `inst` a plainer first operand that agrees on the `demanded` bits.
pub fn simplify_for_bits(builder: &mut Rewriter, inst: Inst, demanded: &Int) -> Option<Value> {
    let (ctx, value) = (&*builder.ctx, *builder.ctx.operands(inst).first()?);
    let (opcode, operands) = value.as_inst().map(|it| (ctx[it].opcode, ctx.operands(it)))?;
    let plainer = match (opcode, operands) {
        // x op y => x, if y changes none of those bits
        (And | Or | Xor | Add, &[a, b]) => {
            // A sum's carries only go upwards.
            let seen = if opcode == Add {
                low_mask(demanded.width(), demanded.unsigned_bits())
            } else {
                demanded.clone()
            };
            let is_idle = |other| {
                let bits = bits_of(ctx, other);
                is_subset(&seen, if opcode == And { &bits.ones } else { &bits.zeros })
            };
            [(a, b), (b, a)].into_iter().find(|&(_, other)| is_idle(other))?.0
        }
        // sext(x) => zext(x), if none of the added bits is demanded
        (SExt, &[narrow])
            if ctx.has_one_use(value) && Some(demanded.unsigned_bits()) <= ctx.lane_width(narrow) =>
        {
            builder.cast(ZExt, narrow, ctx.type_of(value))
        }
        _ => return None,
    };
    builder.ctx.set_operand(inst, 0, plainer);
    builder.ctx.set_flags(inst, Flags::NONE);
    Some(inst.into())
}

pub fn logic(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, ty) = (&*builder.ctx, builder.ctx[inst].ty);
    let Binary { opcode, lhs: a, rhs: b } = ctx.as_binary(inst)?;
    if let Some(constant) = ctx.as_uniform_int(b) {
        // (x op A) op B => x op (A op B)
        if let Some((x, first)) = ctx.match_with_int(a, opcode) {
            return Some(builder.binary_int(opcode, x, apply(opcode, &first, &constant), Flags::NONE));
        }
        let rewritten = match opcode {
            And => simplify_for_bits(builder, inst, &constant),
            Or => simplify_for_bits(builder, inst, &constant.not()),
            _ if constant.is_all_ones() => invert(builder, a),
            _ => None,
        };
        if rewritten.is_some() {
            return rewritten;
        }
    } else if let Some(merged) =
        compare::merge(builder, opcode, a, b, false).or_else(|| factor(builder, opcode, a, b))
    {
        return Some(merged);
    }
    // ext(x) op ext(y) => ext(x op y)
    // zext(x) & A => zext(x & trunc(A))
    let (extension, x, y) = builder.narrow_pair(a, b).or_else(|| {
        // The high bits of a mask meet only zeros.
        let (narrow, mask) = (
            builder.ctx.match_unary(a, ZExt).filter(|_| opcode == And && builder.ctx.has_one_use(a))?,
            builder.ctx.as_uniform_int(b)?,
        );
        Some((ZExt, narrow, builder.int_like(narrow, mask.resize_unsigned(builder.ctx.lane_width(narrow)?))))
    })?;
    let narrow = builder.binary(opcode, x, y, Flags::NONE);
    Some(builder.cast(extension, narrow, ty))
}

/// `~x`, where that takes no instruction of its own.
fn invert(builder: &mut Rewriter, x: Value) -> Option<Value> {
    let (ctx, inst) = (&*builder.ctx, x.as_inst().filter(|_| builder.ctx.has_one_use(x))?);
    let inverse = match ctx[inst].detail {
        // ~(x < y) => x >= y, and likewise for each predicate
        Detail::ICmp(predicate) => Detail::ICmp(predicate.inverse()),
        Detail::FCmp(predicate) => Detail::FCmp(predicate.inverse()),
        // ~(x + A) => ~A - x
        _ => {
            return ctx
                .match_with_int(x, Add)
                .map(|(inner, addend)| builder.subtract_from(addend.not(), inner));
        }
    };
    builder.ctx.set_detail(inst, inverse);
    Some(x)
}

/// Two operations with something in common become one fewer.
fn factor(builder: &mut Rewriter, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
    let ctx = &*builder.ctx;
    if !ctx.has_one_use(a) || !ctx.has_one_use(b) {
        return None;
    }
    // ~x & ~y => ~(x | y)
    // ~x | ~y => ~(x & y)
    // ~x ^ ~y => x ^ y
    if let (Some(x), Some(y)) = (ctx.match_not(a), ctx.match_not(b)) {
        let dual = builder.binary(
            match opcode {
                And => Or,
                Or => And,
                _ => Xor,
            },
            x,
            y,
            Flags::NONE,
        );
        return Some(if opcode == Xor { dual } else { builder.not(dual) });
    }
    // (x << A) | (x >>u (WIDTH - A)) => fshl(x, x, A), and likewise ^
    if opcode != And
        && let Some(rotated) = [(a, b), (b, a)].into_iter().find_map(|(high, low)| {
            let ((x, left), (y, right)) = (ctx.match_shift(high, Shl)?, ctx.match_shift(low, LShr)?);
            (x == y && Some(left + right) == ctx.lane_width(x) && matches!(left + right, 8 | 16 | 32 | 64))
                .then_some((x, ctx.as_binary(high)?.rhs))
        })
    {
        return builder.intrinsic(Intrinsic::Fshl, &[rotated.0, rotated.0, rotated.1]);
    }
    // (x | y) & (x | z) => x | (y & z)
    // (x & y) | (x & z) => x & (y | z), and likewise ^
    let outer = if opcode == And { Or } else { And };
    let (x, y) = ctx.match_binary(a, outer)?;
    let (shared, first, second) = [(x, y), (y, x)]
        .into_iter()
        .find_map(|(shared, own)| Some((shared, own, ctx.match_partner(b, outer, shared)?)))?;
    let rest = builder.binary(opcode, first, second, Flags::NONE);
    Some(builder.binary(outer, shared, rest, Flags::NONE))
}

pub fn shift(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, InstData { opcode, flags, ty, .. }) = (&*builder.ctx, builder.ctx[inst].clone());
    let (Binary { lhs: x, rhs: by, .. }, width) = (ctx.as_binary(inst)?, ctx.scalar_bits(ty));
    // x >>s y => x >>u y, if x is not negative
    if opcode == AShr && bits_of(ctx, x).is_non_negative() {
        return Some(builder.binary(LShr, x, by, flags));
    }
    let (_, amount) = ctx.match_shift(inst.into(), opcode)?;
    // (x << A) << B => x << (A + B), and likewise >>
    if let Some((inner, first)) = ctx.match_shift(x, opcode) {
        return Some(match first + amount {
            total if total < width => builder.shift(opcode, inner, total, flags & ctx.flags_of(x)),
            _ if opcode == AShr => builder.shift(AShr, inner, width - 1, Flags::NONE),
            _ => builder.ctx.zero(ty),
        });
    }
    let undone = |first: Opcode| ctx.match_shift(x, first).filter(|it| it.1 == amount).map(|it| it.0);
    match opcode {
        // (x >> A) << A => x & (-1 << A)
        Shl if let Some(inner) = undone(LShr).or(undone(AShr)) => {
            Some(builder.binary_int(And, inner, high_mask(width, width - amount), Flags::NONE))
        }
        // (x * A) << B => x * (A << B)
        Shl if let Some((inner, factor)) = ctx.match_with_int(x, Mul) => {
            Some(builder.binary_int(Mul, inner, factor.shl(amount), Flags::NONE))
        }
        Shl => simplify_for_bits(builder, inst, &low_mask(width, width - amount)),
        // (x << A) >>u A => x & (-1 >>u A)
        LShr if let Some(inner) = undone(Shl) => {
            Some(builder.binary_int(And, inner, low_mask(width, width - amount), Flags::NONE))
        }
        // (ext(x) << A) >>s A => sext(x), if the extension added A bits
        AShr if let Some((_, narrow)) = undone(Shl)
            .and_then(|it| ctx.match_extension(it))
            .filter(|it| ctx.lane_width(it.1) == Some(width - amount)) =>
        {
            Some(builder.cast(SExt, narrow, ty))
        }
        // zext(x) >>u A => zext(x >>u A)
        // sext(x) >>s A => sext(x >>s A)
        _ if let Some((extension, narrow)) =
            ctx.match_extension(x).filter(|it| (it.0 == ZExt) == (opcode == LShr) && ctx.has_one_use(x)) =>
        {
            let most =
                ctx.lane_width(narrow).map(|it| it - 1).filter(|&it| amount <= it || opcode == AShr)?;
            let shifted = builder.shift(opcode, narrow, amount.min(most), Flags::NONE);
            Some(builder.cast(extension, shifted, ty))
        }
        _ => simplify_for_bits(builder, inst, &high_mask(width, width - amount)),
    }
}
