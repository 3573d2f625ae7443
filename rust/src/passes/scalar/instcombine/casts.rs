//! Truncations and extensions, and arithmetic that can be done in the narrower type.

use super::bitwise::simplify_for_bits;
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
        let frees_one = self.ctx.has_one_use(a) || (b.as_inst().is_some() && self.ctx.has_one_use(b));
        if !frees_one {
            return None;
        }
        Some((extension, x, self.unextended(b, extension, x)?))
    }
}

pub fn combine(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, InstData { opcode, ty, .. }) = (&*builder.ctx, builder.ctx[inst].clone());
    let source = ctx.as_cast(inst)?.source;
    let (from, to) = (ctx.lane_width(source)?, ctx.scalar_bits(ty));
    match (opcode, ctx.match_extension(source), ctx.match_unary(source, Trunc)) {
        // trunc(ext(x)) => x, trunc(x) or ext(x)
        (Trunc, Some((extension, original)), _) => Some(builder.resize(extension, original, ty)),
        // trunc(trunc(x)) => trunc(x)
        (Trunc, _, Some(original)) => Some(builder.cast(Trunc, original, ty)),
        // trunc(x op y) => trunc(x) op trunc(y), if that is no longer
        (Trunc, ..)
            if saving(ctx, source, to, 0).is_some_and(|saved| saved >= 0) && ctx.has_one_use(source) =>
        {
            Some(narrowed(builder, source, ty, 0))
        }
        (Trunc, ..) => simplify_for_bits(builder, inst, &low_mask(from, to)),
        // sext(sext(x)) => sext(x)
        // ext(zext(x)) => zext(x)
        (_, Some((inner, original)), _) if inner == opcode || inner == ZExt => {
            Some(builder.cast(inner, original, ty))
        }
        (_, _, Some(original)) => {
            let lost = ctx.lane_width(original)? - from;
            let is_lossless = if opcode == ZExt {
                bits_of(ctx, original).leading_zeros() >= lost
            } else {
                sign_bits(ctx, original) > lost
            };
            // ext(trunc(x)) => x, trunc(x) or ext(x), if the truncation lost nothing
            if is_lossless {
                return Some(builder.resize(opcode, original, ty));
            }
            // zext(trunc(x)) => x & MASK
            if opcode == ZExt && ctx.type_of(original) == ty {
                return Some(builder.binary_int(And, original, low_mask(to, from), Flags::NONE));
            }
            None
        }
        // sext(x) => zext(x), if x is not negative
        (SExt, ..) if bits_of(ctx, source).is_non_negative() => {
            Some(builder.build(ZExt, ty, &[source], Flags::NNEG, Detail::None))
        }
        _ => None,
    }
}

/// The operands whose low `width` bits decide those of the result, if nothing else uses it.
fn narrowable(ctx: &Context, value: Value, width: u32, depth: u32) -> Option<[Value; 2]> {
    if depth >= MAX_DEPTH || !ctx.has_one_use(value) {
        return None;
    }
    let lost = ctx.lane_width(value)? - width;
    if let Some(select) = ctx.as_select(value) {
        return Some([select.then, select.otherwise]);
    }
    let Binary { opcode, lhs, rhs } = ctx.as_binary(value)?;
    let is_short = || ctx.match_shift(value, opcode).is_some_and(|(_, amount)| amount < width);
    let is_narrowable = match opcode {
        Add | Sub | Mul | And | Or | Xor => true,
        Shl => is_short(),
        LShr => is_short() && bits_of(ctx, lhs).leading_zeros() >= lost,
        AShr => is_short() && sign_bits(ctx, lhs) > lost,
        _ => false,
    };
    is_narrowable.then_some([lhs, rhs])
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
    let (Some([a, b]), Some(inst)) = (narrowable(ctx, value, ctx.scalar_bits(ty), depth), value.as_inst())
    else {
        return builder.cast(Trunc, value, ty);
    };
    let [a, b] = [a, b].map(|it| narrowed(builder, it, ty, depth + 1));
    match builder.ctx.as_select(inst) {
        Some(select) => builder.select(select.condition, a, b),
        None => builder.binary(builder.ctx[inst].opcode, a, b, Flags::NONE),
    }
}
