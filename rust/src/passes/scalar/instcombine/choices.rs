//! Selects, phis and branches, and operations on a choice between constants.

use smallvec::SmallVec;

use super::compare;
use crate::analysis::conditions::predicate_between;
use crate::analysis::poison::is_well_defined;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::transform::edges::drop_branch_weights;
use crate::transform::phis::merge_values;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::{Computation, is_computation, may_flush_denormals, simplify_computation};

/// Longer phis are not looked through.
const MAX_ENTRIES: usize = 16;

pub fn branch(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    // br ~c, a, b => br c, b, a
    let inverted = builder.ctx.match_not(builder.ctx.as_branch(inst)?.condition)?;
    builder.ctx.set_operand(inst, Branch::CONDITION, inverted);
    builder.ctx.swap_successors(inst).ok().map(|()| inst.into())
}

pub fn select(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, ty) = (&*builder.ctx, builder.ctx[inst].ty);
    let crate::ir::Select { condition, then, otherwise } = ctx.as_select(inst)?;
    let inner = |value| ctx.as_select(value).filter(|it| it.condition == condition);
    let plainer = match (ctx.match_not(condition), inner(then), inner(otherwise)) {
        // ~c ? x : y => c ? y : x
        (Some(inverted), ..) => Some([inverted, otherwise, then]),
        // c ? (c ? x : y) : z => c ? x : z
        (_, Some(it), _) => Some([condition, it.then, otherwise]),
        // c ? x : (c ? y : z) => c ? x : z
        (.., Some(it)) => Some([condition, then, it.otherwise]),
        _ => None,
    };
    if let Some(operands) = plainer {
        builder.ctx.set_operands(inst, &operands);
        drop_branch_weights(builder.ctx, inst);
        return Some(inst.into());
    }
    if !ctx.is_int_or_int_vector(ty) || ctx.vector_shape(ty) != ctx.vector_shape(ctx.type_of(condition)) {
        return None;
    }
    // c ? 1 : 0 => zext(c)
    // c ? -1 : 0 => sext(c), and with ~c where the zero comes first
    if let (Some(a), Some(b)) = (ctx.as_uniform_int(then), ctx.as_uniform_int(otherwise)) {
        let (set, is_inverted) = if b.is_zero() { (a, false) } else { (a.is_zero().then_some(b)?, true) };
        let extension = if set.is_one() { ZExt } else { set.is_all_ones().then_some(SExt)? };
        let is_free = ctx.has_one_use(condition)
            && condition.as_inst().is_some_and(|it| matches!(ctx[it].opcode, ICmp | FCmp));
        if is_inverted && !is_free && set.width() != 1 {
            return None;
        }
        let truth = if is_inverted { builder.not(condition) } else { condition };
        return Some(builder.cast(extension, truth, ty));
    }
    // c ? x : false => c & x
    // c ? true : x => c | x, if x is never poison
    for (truth, opcode) in [(true, And), (false, Or)] {
        if let Some((a, b)) = ctx.match_logical(inst.into(), truth) {
            let is_safe = is_well_defined(ctx, b);
            return compare::merge(builder, opcode, a, b, true)
                .or_else(|| is_safe.then(|| builder.binary(opcode, a, b, Flags::NONE)));
        }
    }
    // x < y ? x : y => min(x, y), and likewise max
    let predicate = predicate_between(
        ctx.match_icmp(condition).filter(|_| ctx.has_one_use(condition))?,
        then,
        otherwise,
    )?;
    builder.min_or_max(predicate, then, otherwise)
}

/// A phi of one operation, used nowhere else, becomes that operation on a phi.
pub fn phi(builder: &mut Rewriter, phi: Inst) -> Option<Value> {
    let (ctx, block) = (&*builder.ctx, builder.ctx[phi].block?);
    if !(2..=MAX_ENTRIES).contains(&(ctx.operands(phi).len() / 2)) {
        return None;
    }
    let first = ctx.incoming(phi).next()?.0.as_inst()?;
    let Computation { opcode, ty, mut flags, detail } = Computation::of(ctx, first);
    let is_cheap = matches!(opcode, ZExt | SExt | ICmp)
        || (opcode.class() == OpcodeClass::IntBinary && !opcode.is_division());
    let (&varying, fixed) = ctx.operands(first).split_first()?;
    // Any other operand must exist here, as a constant does.
    if !is_cheap || !fixed.iter().all(|it| it.is_constant()) {
        return None;
    }
    let (source_type, mut entries) = (ctx.type_of(varying), SmallVec::<[(Value, Block); 4]>::new());
    for (value, from) in ctx.incoming(phi) {
        let part = value.as_inst().filter(|&it| ctx.has_one_use(it) && ctx.is_same_operation(it, first))?;
        let (&source, rest) = ctx.operands(part).split_first()?;
        if ctx.type_of(source) != source_type || rest != fixed {
            return None;
        }
        flags &= ctx[part].flags;
        entries.push((source, from));
    }
    let before = ctx.first_non_phi(block).filter(|&it| !ctx[it].opcode.is_eh_pad())?;
    // phi(x op C, y op C) => phi(x, y) op C
    let mut operands = SmallVec::<[Value; 2]>::from_slice(fixed);
    operands.insert(0, merge_values(builder.ctx, block, source_type, &entries));
    builder.before = before;
    Some(builder.inst(opcode, ty, &operands, flags, detail).into())
}

/// An operation whose one variable operand is a choice between constants becomes a choice between its results.
pub fn distribute(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, computation) = (&*builder.ctx, Computation::of(builder.ctx, inst));
    let is_lanewise = is_computation(computation.opcode)
        && !may_flush_denormals(ctx, inst)
        && !matches!(computation.opcode, Select | Freeze | GetElementPtr);
    let mut variables = ctx.operands(inst).iter().enumerate().filter(|it| is_lanewise && !it.1.is_constant());
    let (index, &chosen) = variables.next().filter(|_| variables.next().is_none())?;
    let (choice, mut operands) = (chosen.as_inst()?, SmallVec::<[Value; 3]>::from_slice(ctx.operands(inst)));
    let mut result = |builder: &mut Rewriter, constant: Value| {
        operands[index] = Some(constant).filter(|it| it.is_constant())?;
        simplify_computation(builder.ctx, builder.layout, computation, &operands).filter(|it| {
            it.as_constant().is_some_and(|it| !matches!(builder.ctx[it].kind, ConstantKind::Expr(_)))
        })
    };
    let (condition, then, otherwise) = match (ctx[choice].opcode, ctx.operands(choice)) {
        // f(c ? A : B) => c ? f(A) : f(B)
        (Select, &[condition, then, otherwise]) if ctx.has_one_use(chosen) || computation.opcode == ICmp => {
            (condition, then, otherwise)
        }
        // f(zext(c)) => c ? f(1) : f(0), and with -1 for sext
        (opcode @ (ZExt | SExt), &[condition])
            if ctx.type_of(condition) == Type::I1 && !computation.opcode.is_cast() =>
        {
            let ty = ctx[choice].ty;
            (condition, builder.ctx.const_i64(ty, if opcode == ZExt { 1 } else { -1 }), builder.ctx.zero(ty))
        }
        // f(phi(A, B)) => phi(f(A), f(B))
        (Phi, entries) if ctx.has_one_use(chosen) && entries.len() <= 2 * MAX_ENTRIES => {
            let (block, entries): (_, SmallVec<[_; 4]>) =
                (ctx[choice].block?, ctx.incoming(choice).collect());
            let results: SmallVec<[_; 4]> = entries
                .into_iter()
                .map(|(value, from)| Some((result(builder, value)?, from)))
                .collect::<Option<_>>()?;
            return Some(merge_values(builder.ctx, block, computation.ty, &results));
        }
        _ => return None,
    };
    // A poison condition spoils all of a `select`, but only one part of what these give.
    if matches!(computation.opcode, InsertValue | InsertElement | ShuffleVector) {
        return None;
    }
    let (then, otherwise) = (
        result(builder, then).filter(|_| builder.ctx.type_of(condition) == Type::I1)?,
        result(builder, otherwise)?,
    );
    Some(builder.select(condition, then, otherwise))
}
