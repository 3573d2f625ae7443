//! Selects, phis and branches, and operations on a choice between constants.

use smallvec::SmallVec;

use super::compare;
use crate::analysis::conditions::predicate_between;
use crate::analysis::loops::only;
use crate::analysis::poison::is_well_defined;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::transform::edges::drop_branch_weights;
use crate::transform::phis::{insert_phi, merge_values};
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::{Computation, is_computation, simplify_computation};

/// Longer phis are not looked through.
const MAX_ENTRIES: usize = 16;

pub fn branch(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let inverted = builder.ctx.match_not(builder.ctx.match_cond_br(inst)?.0)?;
    builder.ctx.set_operand(inst, 0, inverted);
    builder.ctx.swap_successors(inst).ok().map(|()| inst.into())
}

pub fn select(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, ty) = (&*builder.ctx, builder.ctx[inst].ty);
    let (condition, then, otherwise) = ctx.match_select(inst.into())?;
    let inner = |value| ctx.match_select(value).filter(|it| it.0 == condition);
    let plainer = match (ctx.match_not(condition), inner(then), inner(otherwise)) {
        (Some(inverted), ..) => Some([inverted, otherwise, then]),
        (_, Some(it), _) => Some([condition, it.1, otherwise]),
        (.., Some(it)) => Some([condition, then, it.2]),
        _ => None,
    };
    if let Some(operands) = plainer {
        builder.ctx.set_operands(inst, &operands);
        drop_branch_weights(builder.ctx, inst);
        return Some(inst.into());
    }
    ctx.lane_width(then).filter(|_| ctx.vector_shape(ty) == ctx.vector_shape(ctx.type_of(condition)))?;
    if let (Some(a), Some(b)) = (ctx.as_uniform_int(then), ctx.as_uniform_int(otherwise)) {
        let (set, is_inverted) = if b.is_zero() { (a, false) } else { (a.is_zero().then_some(b)?, true) };
        let extension = if set.is_one() { ZExt } else { set.is_all_ones().then_some(SExt)? };
        let is_free = ctx.has_one_use(condition)
            && condition.as_inst().is_some_and(|it| matches!(ctx[it].opcode, ICmp | FCmp));
        (!is_inverted || is_free || set.width() == 1).then_some(())?;
        let truth = if is_inverted { builder.not(condition) } else { condition };
        return Some(builder.cast(extension, truth, ty));
    }
    for (truth, opcode) in [(true, And), (false, Or)] {
        if let Some((a, b)) = ctx.match_logical(inst.into(), truth) {
            let is_safe = is_well_defined(ctx, b);
            return compare::merge(builder, opcode, a, b, true)
                .or_else(|| is_safe.then(|| builder.binary(opcode, a, b, Flags::NONE)));
        }
    }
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
    let first = ctx
        .incoming(phi)
        .next()?
        .0
        .as_inst()
        .filter(|_| (4..=2 * MAX_ENTRIES).contains(&ctx.operands(phi).len()))?;
    let InstData { opcode, .. } = ctx[first];
    (matches!(opcode, ZExt | SExt | ICmp)
        || opcode.class() == OpcodeClass::IntBinary && !opcode.is_division())
    .then_some(())?;
    let is_alike = |&it: &Inst| {
        ctx.has_one_use(it)
            && ctx.is_same_operation(it, first)
            && ctx.type_of(ctx.operand(it, 0)) == ctx.type_of(ctx.operand(first, 0))
    };
    let parts: SmallVec<[(Inst, Block); 4]> = ctx
        .incoming(phi)
        .map(|(value, from)| Some((value.as_inst().filter(is_alike)?, from)))
        .collect::<Option<_>>()?;
    // Any other operand must exist here, as a constant does.
    only(parts.iter().map(|it| &ctx.operands(it.0)[1..]))
        .filter(|rest| rest.iter().all(|it| it.is_constant()))?;
    let before = ctx.first_non_phi(block).filter(|&it| !ctx[it].opcode.is_eh_pad())?;
    let (mut operands, computation) =
        (SmallVec::<[Value; 2]>::from_slice(ctx.operands(first)), Computation::of(ctx, first));
    let flags = parts.iter().fold(computation.flags, |all, it| all & ctx[it.0].flags);
    let merged = insert_phi(builder.ctx, block, ctx.type_of(operands[0]));
    parts
        .into_iter()
        .for_each(|(part, from)| builder.ctx.push_incoming(merged, builder.ctx.operand(part, 0), from));
    (operands[0], builder.before) = (merged.into(), before);
    Some(builder.inst(opcode, computation.ty, &operands, flags, computation.detail).into())
}

/// An operation whose one variable operand is a choice between constants becomes a choice between its results.
pub fn distribute(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, computation) = (&*builder.ctx, Computation::of(builder.ctx, inst));
    let is_lanewise =
        is_computation(computation.opcode) && !matches!(computation.opcode, Select | Freeze | GetElementPtr);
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
        (Select, &[condition, then, otherwise]) if ctx.has_one_use(chosen) || computation.opcode == ICmp => {
            (condition, then, otherwise)
        }
        (opcode @ (ZExt | SExt), &[condition])
            if ctx.type_of(condition) == Type::I1 && !computation.opcode.is_cast() =>
        {
            let ty = ctx[choice].ty;
            (condition, builder.ctx.const_i64(ty, if opcode == ZExt { 1 } else { -1 }), builder.ctx.zero(ty))
        }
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
    (!matches!(computation.opcode, InsertValue | InsertElement | ShuffleVector)).then_some(())?;
    let (then, otherwise) = (
        result(builder, then).filter(|_| builder.ctx.type_of(condition) == Type::I1)?,
        result(builder, otherwise)?,
    );
    Some(builder.select(condition, then, otherwise))
}
