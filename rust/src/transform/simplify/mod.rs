//! Finding a constant, or a value that exists already, that can stand for an operation.
//!
//! The answer may be less poisonous than the operation, never more, and no value gains a use within one
//! computation: an `undef` could differ between the two.
//!
//! In the formulas, capitals are constants, `c` is a condition, and `ext` is `zext` or `sext`.

mod binary;
mod compare;
pub mod stored;

use smallvec::SmallVec;

use super::copying::cloning::is_musttail;
use crate::analysis::known_bits::{bits_of, sign_bits};
use crate::analysis::pointers::Address;
use crate::analysis::poison::is_well_defined;
use crate::ir::fold::fold;
use crate::ir::*;
use crate::transform::simplify::stored::load_constant;

/// An instruction without its operands.
#[derive(Clone, Copy, Debug)]
pub struct Computation {
    pub opcode: Opcode,
    pub ty: Type,
    pub flags: Flags,
    pub detail: Detail,
}

impl Computation {
    #[inline]
    pub fn of(ctx: &Context, inst: Inst) -> Self {
        let InstData { opcode, ty, flags, detail, .. } = ctx[inst];
        Self { opcode, ty, flags, detail }
    }
}

/// Whether the result follows from the operands alone. A division may still trap.
#[inline]
pub fn is_computation(opcode: Opcode) -> bool {
    matches!(opcode, pure_opcodes!() | division_opcodes!())
}

/// Whether an instruction with constant operands may give way to what they fold to.
#[inline]
pub fn is_foldable(ctx: &Context, inst: Inst) -> bool {
    match ctx[inst].opcode {
        _ if may_flush_denormals(ctx, inst) => false,
        Opcode::Load => ctx.as_load(inst).is_some_and(|load| load.access.is_simple()),
        Opcode::Call => {
            ctx.called_intrinsic(inst).is_some()
                && !is_musttail(ctx, inst)
                && ctx.site_of(inst).bundles.is_empty()
                && !ctx.call_has(inst, AttrKind::StrictFP)
                && !ctx.has_side_effects(inst)
        }
        opcode => is_computation(opcode),
    }
}

/// Whether it computes with floats in a function whose `denormal-fp-math` is not IEEE's, as the folder is.
#[inline]
pub fn may_flush_denormals(ctx: &Context, inst: Inst) -> bool {
    use Opcode::*;
    let is_float = |ty: Type| ctx.is_fp_or_fp_vector(ty);
    let computes = match ctx[inst].opcode {
        float_opcodes!() | FCmp => true,
        cast_opcodes!() => {
            ctx[inst].opcode != BitCast
                && is_float(ctx[inst].ty)
                && is_float(ctx.type_of(ctx.operand(inst, 0)))
        }
        Call => ctx.call_args(inst).iter().any(|&it| is_float(ctx.type_of(it))),
        FNeg | GetElementPtr | ICmp | Select | Freeze => false,
        ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue => false,
        int_opcodes!() | division_opcodes!() | terminator_opcodes!() => false,
        Alloca | Load | Store | Fence | CmpXchg | AtomicRmw | VaArg | Phi => false,
        LandingPad | CatchPad | CleanupPad => false,
    };
    let flushes = |attribute: &Attribute| {
        matches!(attribute, Attribute::String { key, value }
            if key.starts_with(b"denormal-fp-math") && !matches!(&**value, b"" | b"ieee" | b"ieee,ieee"))
    };
    computes
        && ctx.function_of(inst).is_some_and(|it| ctx[ctx.attributes_of(it).function].iter().any(flushes))
}

/// For an instruction in reachable code.
pub fn simplify(ctx: &mut Context, layout: &DataLayout, inst: Inst) -> Option<Value> {
    signal_point_at(inst.index());
    let value = if ctx[inst].opcode == Opcode::Phi {
        simplify_phi(ctx, inst)
    } else if is_foldable(ctx, inst) {
        let operands: SmallVec<[Value; 4]> = SmallVec::from_slice(ctx.operands(inst));
        simplify_computation(ctx, layout, Computation::of(ctx, inst), &operands)
    } else {
        None
    };
    value.filter(|&value| value != inst.into())
}

/// For a foldable operation.
pub fn simplify_computation(
    ctx: &mut Context,
    layout: &DataLayout,
    computation: Computation,
    operands: &[Value],
) -> Option<Value> {
    let Computation { opcode, ty, flags, detail } = computation;
    if let (Opcode::Load, &[pointer]) = (opcode, operands) {
        return load_constant(ctx, layout, pointer, 0, ty);
    }
    if operands.iter().all(|operand| operand.is_constant())
        && let Some(folded) = fold(ctx, layout, opcode, ty, operands, flags, detail)
    {
        return Some(folded);
    }
    let spreads_poison =
        opcode.is_cast() || (opcode.is_binary() && !opcode.is_division()) || opcode == Opcode::ICmp;
    // x op poison => poison
    if spreads_poison && operands.iter().any(|&operand| ctx.is_poison(operand)) {
        return Some(ctx.poison(ty));
    }
    match (opcode, operands, detail) {
        // ptrtoint(p + A) - ptrtoint(p + B) => A - B
        (Opcode::Sub, &[lhs, rhs], _) if let Some(distance) = pointer_distance(ctx, layout, lhs, rhs) => {
            Some(ctx.const_i64(ty, distance))
        }
        (_, &[lhs, rhs], _) if opcode.is_binary() => binary::simplify(ctx, computation, lhs, rhs),
        (_, &[lhs, rhs], Detail::ICmp(predicate)) => {
            compare::simplify(ctx, layout, ty, (predicate, lhs, rhs))
        }
        (_, _, Detail::FCmp(FloatPredicate::False)) => Some(ctx.zero(ty)),
        (_, _, Detail::FCmp(FloatPredicate::True)) => Some(ctx.const_i64(ty, 1)),
        (_, &[source], _) if opcode.is_cast() => simplify_cast(ctx, layout, computation, source),
        // -(-x) => x
        (Opcode::FNeg, &[source], _) => ctx.match_unary(source, Opcode::FNeg),
        // freeze(x) => x, if x is never undef or poison
        (Opcode::Freeze, &[source], _) => is_well_defined(ctx, source).then_some(source),
        (Opcode::Select, &[condition, then, otherwise], _) => {
            simplify_select(ctx, condition, then, otherwise)
        }
        // gep(T, p, 0, 0) => p
        (Opcode::GetElementPtr, [base, indices @ ..], _) => {
            (ctx.type_of(*base) == ty && indices.iter().all(|&index| ctx.is_zero(index))).then_some(*base)
        }
        // extract(insert(a, x, I), I) => x
        // extract(insert(a, x, J), I) => extract(a, I)
        (Opcode::ExtractValue, &[aggregate], Detail::Indices(path)) => inserted_member(ctx, aggregate, path),
        (Opcode::ExtractElement, &[vector, index], _) => inserted_lane(ctx, vector, index),
        _ => None,
    }
}

pub fn simplify_phi(ctx: &mut Context, phi: Inst) -> Option<Value> {
    let (mut common, mut undef, mut poison) = (None, None, None);
    for (value, _) in ctx.incoming(phi).filter(|&(value, _)| value != phi.into()) {
        if ctx.is_poison(value) {
            poison = Some(value);
        } else if ctx.is_undef_or_poison(value) {
            undef = Some(value);
        } else if *common.get_or_insert(value) != value {
            return None;
        }
    }
    // phi(undef, poison) => undef
    let Some(common) = common else { return undef.or(poison) };
    // phi(x, x) => x
    if undef.is_none() && poison.is_none() {
        return Some(common);
    }
    // phi(x, undef), phi(x, poison) => x
    // The value must exist on the edges that didn't bring it, and poison cannot stand for undef.
    let exists_everywhere = common.as_inst().is_none_or(|inst| {
        !ctx[inst].opcode.is_terminator()
            && ctx[inst].block.is_some_and(|block| ctx[block].previous.is_none())
    });
    (exists_everywhere && (undef.is_none() || is_well_defined(ctx, common))).then_some(common)
}

fn simplify_cast(
    ctx: &mut Context,
    layout: &DataLayout,
    computation: Computation,
    source: Value,
) -> Option<Value> {
    use Opcode::*;
    let Computation { opcode, ty, .. } = computation;
    if ctx.type_of(source) == ty {
        return Some(source);
    }
    let inner = ctx.as_cast(source).filter(|inner| ctx.type_of(inner.source) == ty)?;
    let (original, between, flags) = (inner.source, ctx.type_of(source), ctx.flags_of(source));
    let lost = || ctx.scalar_bits(ty) - ctx.scalar_bits(between);
    let restores = match (inner.opcode, opcode) {
        // trunc(ext(x)), bitcast(bitcast(x)), fptrunc(fpext(x)) => x
        (ZExt | SExt, Trunc) | (BitCast, BitCast) | (FpExt, FpTrunc) => true,
        // ext(trunc(x)) => x, if the truncation lost nothing
        (Trunc, ZExt) => flags.contains(Flags::NUW) || bits_of(ctx, original).leading_zeros() >= lost(),
        (Trunc, SExt) => flags.contains(Flags::NSW) || sign_bits(ctx, original) > lost(),
        // ptrtoint(inttoptr(x)) => x
        // The other way round would change which object the pointer may reach.
        (IntToPtr, PtrToInt) => {
            let space = ctx.address_space(ctx.scalar_type(between))?;
            layout.is_integral(space) && ctx.scalar_bits(ty) <= layout.pointer_bits(space)
        }
        _ => false,
    };
    restores.then_some(original)
}

fn simplify_select(ctx: &Context, condition: Value, then: Value, otherwise: Value) -> Option<Value> {
    // true ? x : y => x
    if let Some(known) = ctx.as_uniform_int(condition) {
        return Some(if known.is_one() { then } else { otherwise });
    }
    // c ? x : x, c ? x : poison => x
    for (kept, other) in [(then, otherwise), (otherwise, then)] {
        if kept == other
            || ctx.is_poison(other)
            || (ctx.is_undef_or_poison(other) && is_well_defined(ctx, kept))
        {
            return Some(kept);
        }
    }
    // Equal pointers may reach different objects, so this is for integers.
    if !ctx.is_int_or_int_vector(ctx.type_of(then)) {
        return None;
    }
    // c ? true : false, c ? c : false, c ? true : c => c
    if ctx.type_of(then) == ctx.type_of(condition) {
        let is = |value: Value, truth| {
            value == condition || ctx.as_uniform_int(value).is_some_and(|it| it.is_one() == truth)
        };
        if is(then, true) && is(otherwise, false) {
            return Some(condition);
        }
    }
    // x == y ? x : y => y
    let (predicate, lhs, rhs) = ctx.match_icmp(condition)?;
    let compares_arms = (lhs, rhs) == (then, otherwise) || (rhs, lhs) == (then, otherwise);
    (compares_arms && predicate.is_equality()).then_some(if predicate == IntPredicate::Eq {
        otherwise
    } else {
        then
    })
}

/// How many insertions an extraction looks back through.
const MAX_INSERTIONS: usize = 64;

fn inserted_member(ctx: &mut Context, mut aggregate: Value, path: Indices) -> Option<Value> {
    for _ in 0..MAX_INSERTIONS {
        let Some(insert) = ctx.as_insert_value(aggregate) else { break };
        if *insert.path == ctx[path] {
            return Some(insert.member);
        }
        if insert.path.iter().zip(&ctx[path]).all(|(a, b)| a == b) {
            return None;
        }
        aggregate = insert.aggregate;
    }
    if !aggregate.is_constant() {
        return None;
    }
    let path: SmallVec<[u32; 4]> = SmallVec::from_slice(&ctx[path]);
    path.into_iter().try_fold(aggregate, |part, index| ctx.constant_element(part, index.into()))
}

fn inserted_lane(ctx: &mut Context, mut vector: Value, index: Value) -> Option<Value> {
    let lane = ctx.as_int(index)?.to_u64()?;
    for _ in 0..MAX_INSERTIONS {
        let Some(insert) = ctx.as_insert_element(vector) else { break };
        if ctx.as_int(insert.index)?.to_u64()? == lane {
            return Some(insert.element);
        }
        vector = insert.vector;
    }
    ctx.constant_element(vector, lane)
}

/// Of two addresses that are exactly as wide as their pointers' offsets.
fn pointer_distance(ctx: &Context, layout: &DataLayout, lhs: Value, rhs: Value) -> Option<i64> {
    let (to, from) = (ctx.match_unary(lhs, Opcode::PtrToInt)?, ctx.match_unary(rhs, Opcode::PtrToInt)?);
    let from = Address::of(ctx, layout, Some(from).filter(|&it| ctx.type_of(it) == Type::PTR)?);
    let is_exact = ctx.int_width(ctx.type_of(lhs)) == Some(from.bits) && layout.pointer_bits(0) == from.bits;
    from.exact_distance_to(&Address::of(ctx, layout, to)).filter(|_| is_exact && from.bits <= 64)
}
