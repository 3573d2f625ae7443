//! Truncations and extensions, and arithmetic that can be done in the narrower type.

use super::bitwise::demand;
use crate::analysis::known_bits::{bits_of, low_mask, sign_bits};
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::transform::rewriter::Rewriter;

const MAX_DEPTH: u32 = 5;

impl Rewriter<'_> {
    /// `value` as `extension` would make it from the type of `like`: its source, or a constant that fits.
    pub(super) fn unextended(&mut self, value: Value, extension: Opcode, like: Value) -> Option<Value> {
        let (ctx, width) = (&*self.ctx, self.ctx.lane_width(like)?);
        if let Some(constant) = ctx.as_uniform_int(value) {
            let needed = if extension == SExt { constant.signed_bits() } else { constant.unsigned_bits() };
            return (needed <= width).then(|| self.int_like(like, constant.resize_unsigned(width)));
        }
        let (own, source) = ctx.match_extension(value)?;
        (ctx.type_of(source) == ctx.type_of(like)
            && (own == extension || ctx.flags_of(value).contains(Flags::NNEG)))
        .then_some(source)
    }

    /// Two operands before the extension that they share, if using those lets one extension go.
    pub(super) fn narrow_pair(&mut self, a: Value, b: Value) -> Option<(Opcode, Value, Value)> {
        let (extension, x) = self.ctx.match_extension(a)?;
        (self.ctx.has_one_use(a) || b.as_inst().is_some() && self.ctx.has_one_use(b)).then_some(())?;
        Some((extension, x, self.unextended(b, extension, x)?))
    }
}

pub fn combine(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, InstData { opcode, ty, .. }) = (&*builder.ctx, builder.ctx[inst].clone());
    let source = ctx.operand(inst, 0);
    let (from, to) = (ctx.lane_width(source)?, ctx.scalar_bits(ty));
    match (opcode, ctx.match_extension(source), ctx.match_unary(source, Trunc)) {
        (Trunc, Some((extension, original)), _) => Some(builder.resize(extension, original, ty)),
        (Trunc, _, Some(original)) => Some(builder.cast(Trunc, original, ty)),
        (Trunc, ..)
            if saving(ctx, source, to, 0).is_some_and(|saved| saved >= 0) && ctx.has_one_use(source) =>
        {
            Some(narrowed(builder, source, ty, 0))
        }
        (Trunc, ..) => demand(builder, inst, &low_mask(from, to)),
        (_, Some((inner, original)), _) if inner == opcode || inner == ZExt => {
            Some(builder.cast(inner, original, ty))
        }
        (_, _, Some(original)) => {
            let lost = ctx.lane_width(original)? - from;
            if if opcode == ZExt {
                bits_of(ctx, original).leading_zeros() >= lost
            } else {
                sign_bits(ctx, original) > lost
            } {
                return Some(builder.resize(opcode, original, ty));
            }
            if opcode == ZExt && ctx.type_of(original) == ty {
                return Some(builder.binary_int(And, original, low_mask(to, from), Flags::NONE));
            }
            None
        }
        (SExt, ..) if bits_of(ctx, source).is_non_negative() => {
            Some(builder.build(ZExt, ty, &[source], Flags::NNEG, Detail::None))
        }
        _ => None,
    }
}

/// The operands whose low `width` bits decide those of the result, if nothing else uses it.
fn narrowable(ctx: &Context, value: Value, width: u32, depth: u32) -> Option<&[Value]> {
    let inst = value.as_inst().filter(|_| depth < MAX_DEPTH && ctx.has_one_use(value))?;
    let (operands, lost) = (ctx.operands(inst), ctx.lane_width(value)? - width);
    let is_short = |opcode| ctx.match_shift(value, opcode).is_some_and(|it| it.1 < width);
    let is_small = |&it: &Value| bits_of(ctx, it).leading_zeros() >= lost;
    match ctx[inst].opcode {
        Add | Sub | Mul | And | Or | Xor => Some(operands),
        Select => Some(&operands[1..]),
        Shl if is_short(Shl) => Some(operands),
        LShr if is_short(LShr) && is_small(&operands[0]) => Some(operands),
        AShr if is_short(AShr) && sign_bits(ctx, operands[0]) > lost => Some(operands),
        _ => None,
    }
}

/// How many instructions computing `value` in `width` bits saves, beyond the truncation at its top. `None` if
/// it is only to be truncated.
fn saving(ctx: &Context, value: Value, width: u32, depth: u32) -> Option<i32> {
    let of_operand = |&it: &Value| match ctx.match_extension(it).map(|it| it.1).or(ctx.match_unary(it, Trunc))
    {
        _ if it.is_constant() => 0,
        Some(source) => i32::from(ctx.has_one_use(it)) - i32::from(ctx.lane_width(source) != Some(width)),
        None => saving(ctx, it, width, depth + 1).unwrap_or(-1),
    };
    Some(narrowable(ctx, value, width, depth)?.iter().map(of_operand).sum())
}

fn narrowed(builder: &mut Rewriter, value: Value, ty: Type, depth: u32) -> Value {
    let ctx = &*builder.ctx;
    if let Some((extension, source)) =
        ctx.match_extension(value).or(ctx.match_unary(value, Trunc).map(|it| (ZExt, it)))
    {
        return builder.resize(extension, source, ty);
    }
    let (Some(&[a, b]), Some(inst)) = (narrowable(ctx, value, ctx.scalar_bits(ty), depth), value.as_inst())
    else {
        return builder.cast(Trunc, value, ty);
    };
    let [a, b] = [a, b].map(|it| narrowed(builder, it, ty, depth + 1));
    match builder.ctx[inst].opcode {
        Select => builder.select(builder.ctx.operand(inst, 0), a, b),
        opcode => builder.binary(opcode, a, b, Flags::NONE),
    }
}
