//! Comparisons of integers and pointers whose answer is known.

use crate::analysis::conditions::{Comparison, orderings};
use crate::analysis::known_bits::{KnownBits, bits_of, sign_bits};
use crate::analysis::pointers::{Address, is_lifetime_marker, object_size};
use crate::ir::IntPredicate::*;
use crate::ir::fold::compare_ints;
use crate::ir::*;
use crate::num::Int;

pub fn simplify(ctx: &mut Context, layout: &DataLayout, ty: Type, comparison: Comparison) -> Option<Value> {
    let (predicate, lhs, rhs) = match comparison {
        (predicate, lhs, rhs) if lhs.is_constant() => (predicate.swapped(), rhs, lhs),
        _ => comparison,
    };
    let answer = if lhs == rhs {
        // x == x => true, x < x => false, and the like
        orderings(predicate) & orderings(Eq) != 0
    } else if ctx.is_pointer(ctx.type_of(lhs)) && predicate.is_equality() {
        are_pointers_equal(ctx, layout, lhs, rhs)? == (predicate == Eq)
    } else if let Some(answer) = compare_within_object(ctx, layout, (predicate, lhs, rhs)) {
        answer
    } else {
        if !ctx.is_int_or_int_vector(ctx.type_of(lhs)) {
            return None;
        }
        // ext(c) != 0 => c, and the like
        if let Some(truth) = tested_truth(ctx, predicate, lhs, rhs) {
            return Some(truth);
        }
        // x < y => true, if all that x can be is less than all that y can be; and the like
        compare_bounds(ctx, predicate, lhs, rhs)?
    };
    Some(ctx.const_i64(ty, answer.into()))
}

/// The `i1` that `lhs` is, or is extended from, if the comparison holds exactly when that is true.
fn tested_truth(ctx: &Context, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Value> {
    let (extension, truth) = ctx.match_extension(lhs).unwrap_or((Opcode::ZExt, lhs));
    let bound = ctx.as_uniform_int(rhs).filter(|_| ctx.lane_width(truth) == Some(1))?;
    let holds = |value| compare_ints(predicate, &Int::from_i64(bound.width(), value), &bound);
    (holds(if extension == Opcode::ZExt { 1 } else { -1 }) && !holds(0)).then_some(truth)
}

/// The least and the greatest that a value with these `bits` can be.
fn bounds(ctx: &Context, value: Value, bits: &KnownBits, signed: bool) -> (Int, Int) {
    let (least, greatest) = bits.bounds(signed);
    if let Some((_, divisor)) = ctx.match_with_int(value, Opcode::URem)
        && !divisor.is_negative()
        && !divisor.is_zero()
    {
        return (Int::zero(bits.width()), divisor.sub(&Int::one(bits.width())));
    }
    if !signed || bits.known().is_negative() || value.as_inst().is_none() {
        return (least, greatest);
    }
    let floor = Int::signed_min(bits.width()).ashr(sign_bits(ctx, value) - 1);
    (least.smax(&floor), greatest.smin(&floor.not()))
}

fn compare_bounds(ctx: &Context, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<bool> {
    let (a, b) = (bits_of(ctx, lhs), bits_of(ctx, rhs));
    if predicate.is_equality() && !a.ones.and(&b.zeros).or(&a.zeros.and(&b.ones)).is_zero() {
        return Some(predicate == Ne);
    }
    let signed = predicate.is_signed() || predicate.is_equality();
    let ((a_least, a_greatest), (b_least, b_greatest)) =
        (bounds(ctx, lhs, &a, signed), bounds(ctx, rhs, &b, signed));
    if predicate.is_equality() {
        let apart = a_greatest.cmp_signed(&b_least).is_lt() || b_greatest.cmp_signed(&a_least).is_lt();
        return apart.then_some(predicate == Ne);
    }
    // An ordering that gives one answer at both extremes gives it everywhere between.
    let answer = compare_ints(predicate, &a_least, &b_greatest);
    (answer == compare_ints(predicate, &a_greatest, &b_least)).then_some(answer)
}

/// ptrtoint(slot + A) < ptrtoint(slot + B) => A < B, for offsets within the slot or at its end.
fn compare_within_object(
    ctx: &Context,
    layout: &DataLayout,
    (predicate, lhs, rhs): Comparison,
) -> Option<bool> {
    let [a, b] = [ctx.match_unary(lhs, Opcode::PtrToInt)?, ctx.match_unary(rhs, Opcode::PtrToInt)?];
    if ctx.type_of(lhs) != Type::I64 || ctx.type_of(a) != Type::PTR || layout.pointer_bits(0) != 64 {
        return None;
    }
    let [a, b] = [a, b].map(|it| Address::of(ctx, layout, it));
    let size = object_size(ctx, layout, a.base).filter(|_| a.base == b.base && a.bits == 64)?;
    let [a, b] = [a.constant_offset()?, b.constant_offset()?];
    let is_known = a.max(b) as u64 <= size && a.min(b) >= 0 && !predicate.is_signed();
    is_known.then(|| compare_ints(predicate, &Int::from_i64(64, a), &Int::from_i64(64, b)))
}

fn are_pointers_equal(ctx: &Context, layout: &DataLayout, lhs: Value, rhs: Value) -> Option<bool> {
    let (a, b) = (Address::of(ctx, layout, lhs), Address::of(ctx, layout, rhs));
    // p + A == p + B => A == B
    if a.base == b.base {
        return a.exact_distance_to(&b).map(|distance| distance == 0);
    }
    // One past the end of an object may be the start of the next.
    let is_inside = |address: &Address| {
        let offset = address.constant_offset().and_then(|offset| u64::try_from(offset).ok());
        offset.zip(object_size(ctx, layout, address.base)).is_some_and(|(offset, size)| offset < size)
    };
    let is_never_null = |address: &Address| {
        let null_is_valid = |function| ctx.function_has(function, AttrKind::NullPointerIsValid);
        is_inside(address) && !ctx.function_of(address.base).is_some_and(null_is_valid)
    };
    // p == q, p == null => false, for pointers inside different objects
    let differ = ctx.type_of(lhs) == Type::PTR
        && match (ctx.is_zero(lhs), ctx.is_zero(rhs)) {
            (_, true) => is_never_null(&a),
            (true, _) => is_never_null(&b),
            _ => is_inside(&a) && is_inside(&b) && have_own_addresses(ctx, a.base, b.base),
        };
    differ.then_some(false)
}

/// Of two variables or stack slots.
fn have_own_addresses(ctx: &Context, a: Value, b: Value) -> bool {
    /// A slot with more uses is not searched for lifetime markers.
    const MAX_USES: usize = 64;
    let may_share = |object: Value| match object.kind() {
        ValueKind::Global(global) => ctx[global].props.unnamed_addr == Some(UnnamedAddr::Global),
        ValueKind::Inst(slot) => {
            let is_in_entry = ctx[slot].block.is_some_and(|block| ctx[block].previous.is_none());
            let mut users = ctx.users(slot).filter_map(Value::as_inst).enumerate();
            !is_in_entry || users.any(|(count, user)| count == MAX_USES || is_lifetime_marker(ctx, user))
        }
        _ => true,
    };
    a.is_constant() != b.is_constant() || !(may_share(a) || may_share(b))
}
