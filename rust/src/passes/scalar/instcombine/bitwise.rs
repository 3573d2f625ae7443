//! `and`, `or`, `xor` and shifts.

use super::compare;
use crate::analysis::known_bits::{bits_of, high_mask, is_subset, low_mask};
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::Int;
use crate::transform::emitter::Emitter;

fn apply(opcode: Opcode, a: &Int, b: &Int) -> Int {
    match opcode {
        And => a.and(b),
        Or => a.or(b),
        _ => a.xor(b),
    }
}

/// Gives `inst` a plainer first operand that agrees on the `demanded` bits.
pub fn demand(e: &mut Emitter, inst: Inst, demanded: &Int) -> Option<Value> {
    let (ctx, value) = (&*e.ctx, e.ctx.operand(inst, 0));
    let (opcode, operands) = value.as_inst().map(|it| (ctx[it].opcode, ctx.operands(it)))?;
    let plainer = match (opcode, operands) {
        (And | Or | Xor | Add, &[a, b]) => {
            // A sum's carries only go upwards.
            let seen = if opcode == Add {
                low_mask(demanded.width(), demanded.unsigned_bits())
            } else {
                demanded.clone()
            };
            let is_idle = |other| {
                Some(bits_of(ctx, other))
                    .is_some_and(|it| is_subset(&seen, if opcode == And { &it.ones } else { &it.zeros }))
            };
            [(a, b), (b, a)].into_iter().find(|&(_, other)| is_idle(other))?.0
        }
        (SExt, &[narrow])
            if ctx.has_one_use(value) && Some(demanded.unsigned_bits()) <= ctx.lane_width(narrow) =>
        {
            e.cast(ZExt, narrow, ctx.type_of(value))
        }
        _ => return None,
    };
    e.ctx.set_operand(inst, 0, plainer);
    e.ctx.set_flags(inst, Flags::NONE);
    Some(inst.into())
}

pub fn logic(e: &mut Emitter, inst: Inst) -> Option<Value> {
    let (ctx, opcode, ty) = (&*e.ctx, e.ctx[inst].opcode, e.ctx[inst].ty);
    let &[a, b] = ctx.operands(inst) else { return None };
    if let Some(constant) = ctx.as_uniform_int(b) {
        if let Some((x, first)) = ctx.match_with_int(a, opcode) {
            return Some(e.with_int(opcode, x, apply(opcode, &first, &constant), Flags::NONE));
        }
        let rewritten = match opcode {
            And => demand(e, inst, &constant),
            Or => demand(e, inst, &constant.not()),
            _ if constant.is_all_ones() => invert(e, a),
            _ => None,
        };
        if rewritten.is_some() {
            return rewritten;
        }
    } else if let Some(merged) = compare::merge(e, opcode, a, b, false).or_else(|| factor(e, opcode, a, b)) {
        return Some(merged);
    }
    let (extension, x, y) = e.narrow_pair(a, b).or_else(|| {
        // The high bits of a mask meet only zeros.
        let (narrow, mask) = (
            e.ctx.match_unary(a, ZExt).filter(|_| opcode == And && e.ctx.has_one_use(a))?,
            e.ctx.as_uniform_int(b)?,
        );
        Some((ZExt, narrow, e.int(narrow, mask.resize_unsigned(e.ctx.lane_width(narrow)?))))
    })?;
    let narrow = e.binary(opcode, x, y);
    Some(e.cast(extension, narrow, ty))
}

/// `~x`, where that takes no instruction of its own.
fn invert(e: &mut Emitter, x: Value) -> Option<Value> {
    let (ctx, inst) = (&*e.ctx, x.as_inst().filter(|_| e.ctx.has_one_use(x))?);
    let inverse = match ctx[inst].detail {
        Detail::ICmp(predicate) => Detail::ICmp(predicate.inverse()),
        Detail::FCmp(predicate) => Detail::FCmp(predicate.inverse()),
        _ => return ctx.match_with_int(x, Add).map(|(inner, addend)| e.subtract_from(addend.not(), inner)),
    };
    e.ctx.set_detail(inst, inverse);
    Some(x)
}

/// Two operations with something in common become one fewer.
fn factor(e: &mut Emitter, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
    let ctx = &*e.ctx;
    (ctx.has_one_use(a) && ctx.has_one_use(b)).then_some(())?;
    if let (Some(x), Some(y)) = (ctx.match_not(a), ctx.match_not(b)) {
        let dual = e.binary(
            match opcode {
                And => Or,
                Or => And,
                _ => Xor,
            },
            x,
            y,
        );
        return Some(if opcode == Xor { dual } else { e.not(dual) });
    }
    if opcode != And
        && let Some(rotated) = [(a, b), (b, a)].into_iter().find_map(|(high, low)| {
            let ((x, left), (y, right)) = (ctx.match_shift(high, Shl)?, ctx.match_shift(low, LShr)?);
            (x == y && Some(left + right) == ctx.lane_width(x) && matches!(left + right, 8 | 16 | 32 | 64))
                .then_some((x, ctx.operand(high.as_inst()?, 1)))
        })
    {
        return e.intrinsic(Intrinsic::Fshl, &[rotated.0, rotated.0, rotated.1]);
    }
    let outer = if opcode == And { Or } else { And };
    let (x, y) = ctx.match_binary(a, outer)?;
    let (shared, first, second) = [(x, y), (y, x)]
        .into_iter()
        .find_map(|(shared, own)| Some((shared, own, ctx.match_partner(b, outer, shared)?)))?;
    let rest = e.binary(opcode, first, second);
    Some(e.binary(outer, shared, rest))
}

pub fn shift(e: &mut Emitter, inst: Inst) -> Option<Value> {
    let (ctx, InstData { opcode, flags, ty, .. }) = (&*e.ctx, e.ctx[inst].clone());
    let (x, width) = (ctx.operand(inst, 0), ctx.scalar_bits(ty));
    if opcode == AShr && bits_of(ctx, x).is_non_negative() {
        return Some(e.flagged(LShr, x, ctx.operand(inst, 1), flags));
    }
    let (_, amount) = ctx.match_shift(inst.into(), opcode)?;
    if let Some((inner, first)) = ctx.match_shift(x, opcode) {
        return Some(match first + amount {
            total if total < width => e.shift(opcode, inner, total, flags & ctx.flags_of(x)),
            _ if opcode == AShr => e.shift(AShr, inner, width - 1, Flags::NONE),
            _ => e.ctx.zero(ty),
        });
    }
    let undone = |first: Opcode| ctx.match_shift(x, first).filter(|it| it.1 == amount).map(|it| it.0);
    match opcode {
        Shl if let Some(inner) = undone(LShr).or(undone(AShr)) => {
            Some(e.with_int(And, inner, high_mask(width, width - amount), Flags::NONE))
        }
        Shl if let Some((inner, factor)) = ctx.match_with_int(x, Mul) => {
            Some(e.with_int(Mul, inner, factor.shl(amount), Flags::NONE))
        }
        Shl => demand(e, inst, &low_mask(width, width - amount)),
        LShr if let Some(inner) = undone(Shl) => {
            Some(e.with_int(And, inner, low_mask(width, width - amount), Flags::NONE))
        }
        AShr if let Some((_, narrow)) = undone(Shl)
            .and_then(|it| ctx.match_extension(it))
            .filter(|it| ctx.lane_width(it.1) == Some(width - amount)) =>
        {
            Some(e.cast(SExt, narrow, ty))
        }
        _ if let Some((extension, narrow)) =
            ctx.match_extension(x).filter(|it| (it.0 == ZExt) == (opcode == LShr) && ctx.has_one_use(x)) =>
        {
            let most =
                ctx.lane_width(narrow).map(|it| it - 1).filter(|&it| amount <= it || opcode == AShr)?;
            let shifted = e.shift(opcode, narrow, amount.min(most), Flags::NONE);
            Some(e.cast(extension, shifted, ty))
        }
        _ => demand(e, inst, &high_mask(width, width - amount)),
    }
}
