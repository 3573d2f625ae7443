//! Comparisons of integers, and pairs of them.

use crate::analysis::conditions::{Region, orderings, predicate_between};
use crate::analysis::known_bits::bits_of;
use crate::ir::IntPredicate::*;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::Int;
use crate::transform::rewriter::Rewriter;

pub fn combine(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (predicate, a, b) = builder.ctx.match_icmp(inst.into())?;
    if !builder.ctx.is_int_or_int_vector(builder.ctx.type_of(a)) {
        return None;
    }
    // ext(x) cmp ext(y) => x cmp y
    for (predicate, a, b) in [(predicate, a, b), (predicate.swapped(), b, a)] {
        if let Some((extension, x)) = builder.ctx.match_extension(a)
            && let Some(y) = builder.unextended(b, extension, x)
        {
            return Some(builder.icmp(
                if extension == ZExt { predicate.unsigned() } else { predicate },
                x,
                y,
            ));
        }
    }
    let ctx = &*builder.ctx;
    if let Some(constant) = ctx.as_uniform_int(b) {
        return against_constant(builder, predicate, a, constant);
    }
    // ext(x) cmp ext(y) => x cmp ext(y), if x is the wider
    if let (Some((first, x)), Some((second, y))) = (ctx.match_extension(a), ctx.match_extension(b))
        && ctx.lane_width(x) != ctx.lane_width(y)
        && ctx.has_one_use(a)
        && ctx.has_one_use(b)
    {
        let (wider, ty, narrower) = if ctx.lane_width(x) > ctx.lane_width(y) {
            (first, ctx.type_of(x), second)
        } else {
            (second, ctx.type_of(y), first)
        };
        if wider == narrower || narrower == ZExt {
            let (x, y) = (builder.cast(first, x, ty), builder.cast(second, y, ty));
            return Some(builder.icmp(if wider == ZExt { predicate.unsigned() } else { predicate }, x, y));
        }
    }
    // x + y == x, x ^ y == x => y == 0
    let cancels = |sum, x| [Add, Xor].into_iter().find_map(|opcode| ctx.match_partner(sum, opcode, x));
    let rest = cancels(a, b).or_else(|| cancels(b, a)).filter(|_| predicate.is_equality())?;
    Some(builder.icmp_int(predicate, rest, Int::zero(ctx.lane_width(rest)?)))
}

fn against_constant(
    builder: &mut Rewriter,
    predicate: IntPredicate,
    x: Value,
    constant: Int,
) -> Option<Value> {
    let (ctx, width) = (&*builder.ctx, constant.width());
    let region = Region::satisfying(predicate, &constant)?;
    // c == true => c
    // c == false => ~c
    if width == 1 {
        return Some(if region.first.is_one() { x } else { builder.not(x) });
    }
    // x <= A => x < A + 1, x <u 1 => x == 0, and the like
    let (plain, bound) = plainest(&region, predicate.is_signed())?;
    if (plain, &bound) != (predicate, &constant) {
        return Some(builder.icmp_int(plain, x, bound));
    }
    // x + A cmp B => x cmp B - A, if nothing wraps
    if let Some((inner, addend)) = ctx.match_with_int(x, Add) {
        let is_exact = if predicate.is_signed() {
            ctx.flags_of(x).contains(Flags::NSW) && !constant.ssub_overflows(&addend)
        } else {
            predicate.is_equality()
                || (ctx.flags_of(x).contains(Flags::NUW) && !constant.usub_overflows(&addend))
        };
        // An induction variable is best compared after its step.
        return (is_exact && ctx.has_one_use(x))
            .then(|| builder.icmp_int(predicate, inner, constant.sub(&addend)));
    }
    // x <s A => x <u A, if neither is negative
    if !predicate.is_equality() {
        let is_unsigned =
            predicate.is_signed() && !constant.is_negative() && bits_of(ctx, x).is_non_negative();
        return is_unsigned.then(|| builder.icmp_int(predicate.unsigned(), x, constant));
    }
    // x ^ A == B => x == B ^ A
    if let Some((inner, mask)) = ctx.match_with_int(x, Xor) {
        return Some(builder.icmp_int(predicate, inner, constant.xor(&mask)));
    }
    // A - x == B => x == A - B
    if let Some((minuend, inner)) = ctx.match_binary(x, Sub)
        && let Some(minuend) = ctx.as_uniform_int(minuend)
    {
        return Some(builder.icmp_int(predicate, inner, minuend.sub(&constant)));
    }
    if !constant.is_zero() {
        return None;
    }
    // x - y == 0, x ^ y == 0 => x == y
    if let Some((a, b)) = ctx.match_binary(x, Sub).or(ctx.match_binary(x, Xor)).filter(|_| ctx.has_one_use(x))
    {
        return Some(builder.icmp(predicate, a, b));
    }
    // x %s 2**A == 0 => x & (2**A - 1) == 0
    if let Some((inner, divisor)) =
        ctx.match_with_int(x, SRem).filter(|it| it.1.is_power_of_two() && ctx.has_one_use(x))
    {
        let low = builder.binary_int(And, inner, divisor.sub(&Int::one(width)), Flags::NONE);
        return Some(builder.icmp_int(predicate, low, constant));
    }
    // x * A == 0 => x == 0, if A is odd
    if let Some((inner, _)) = ctx.match_with_int(x, Mul).filter(|it| it.1.bit(0)) {
        return Some(builder.icmp_int(predicate, inner, constant));
    }
    // x >>u A == 0 => x <u 2**A
    let (inner, amount) = ctx.match_shift(x, LShr).filter(|it| ctx.has_one_use(x) && it.1 > 0)?;
    Some(builder.icmp_int(if predicate == Eq { Ult } else { Uge }, inner, Int::one(width).shl(amount)))
}

/// The one comparison with a constant that tests for `region`: an equality if possible, and else strict.
fn plainest(region: &Region, prefers_signed: bool) -> Option<(IntPredicate, Int)> {
    let (outside, width) = (region.complement(), region.first.width());
    if region.first == region.last || outside.first == outside.last {
        return Some(if region.first == region.last {
            (Eq, region.first.clone())
        } else {
            (Ne, outside.first)
        });
    }
    let orders = [(Int::zero(width), Ult), (Int::signed_min(width), Slt)];
    [&orders[usize::from(prefers_signed)], &orders[usize::from(!prefers_signed)]].into_iter().find_map(
        |(least, less)| {
            let below = (region.first == *least).then(|| (*less, outside.first.clone()));
            below.or_else(|| (outside.first == *least).then(|| (less.swapped(), outside.last.clone())))
        },
    )
}

/// One comparison for the `and`, `or` or `xor` of two. If `is_lazy`, poison in `b` must not spread, so only
/// comparisons of the same operands merge.
pub fn merge(builder: &mut Rewriter, opcode: Opcode, a: Value, b: Value, is_lazy: bool) -> Option<Value> {
    let ctx = &*builder.ctx;
    let (first, second) = (ctx.match_icmp(a)?, ctx.match_icmp(b)?);
    // (x < y) | (x == y) => x <= y, and the like
    if let Some(other) = predicate_between(second, first.1, first.2) {
        let (x, y) = (orderings(first.0), orderings(other));
        let joint = match opcode {
            And => x & y,
            Or => x | y,
            _ => x ^ y,
        };
        return IntPredicate::ALL
            .iter()
            .find(|&&it| orderings(it) == joint)
            .map(|&it| builder.icmp(it, first.1, first.2));
    }
    if opcode == Xor
        || !ctx.has_one_use(a)
        || !ctx.has_one_use(b)
        || ctx.type_of(first.1) != ctx.type_of(second.1)
    {
        return None;
    }
    let bounds = [ctx.as_uniform_int(first.2)?, ctx.as_uniform_int(second.2)?];
    // An `or` is the inverse of the `and` of the inverses.
    let [p, q] = [first.0, second.0].map(|it| if opcode == And { it } else { it.inverse() });
    // (x == 0) & (y == 0) => (x | y) == 0
    if first.1 != second.1 {
        if is_lazy || (p, q) != (Eq, Eq) || !bounds.iter().all(Int::is_zero) {
            return None;
        }
        let any = builder.binary(Or, first.1, second.1, Flags::NONE);
        return Some(builder.icmp(first.0, any, first.2));
    }
    // (x >= A) & (x <= B) => x - A <=u B - A, or a plainer test of that range
    let (x, y) = (Region::satisfying(p, &bounds[0])?, Region::satisfying(q, &bounds[1])?);
    let both = x.overlap(&y).or_else(|| {
        x.complement()
            .followed_by(&y.complement())
            .or(y.complement().followed_by(&x.complement()))
            .map(|it| it.complement())
    })?;
    let region = if opcode == And { both } else { both.complement() };
    if let Some((predicate, bound)) = plainest(&region, false) {
        return Some(builder.icmp_int(predicate, first.1, bound));
    }
    let moved = builder.binary_int(Add, first.1, region.first.neg(), Flags::NONE);
    Some(builder.icmp_int(Ule, moved, region.span()))
}
