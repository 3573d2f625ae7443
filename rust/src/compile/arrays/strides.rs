//! Gives a loop over arrays a copy for when their items lie side by side. LLVM's vectoriser tests a stride only
//! against 1, which a stride in bytes seldom is.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::analysis::Loop;
use crate::analysis::scev::{Kind, ScalarEvolution};
use crate::ir::ndarray::STRIDES;
use crate::ir::*;
use crate::passes::is_optimizable;
use crate::transform::cloning::is_copyable;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::loop_versions::{carry_results, copy_loop};
use crate::transform::ssa::Temporaries;

const LARGEST_COPIED: usize = 1000;

/// Each stride with the size of its array's items.
type Strides = IndexMap<Value, usize, FxBuildHasher>;

pub fn specialize(ctx: &mut Context, module: Module) -> Result<()> {
    let layout = ctx[module].props.data_layout.clone();
    let has_strides = |&it: &Global| ctx.function_insts(it).any(|it| item_size(ctx, it).is_some());
    for function in
        ctx.functions(module).filter(|&it| is_optimizable(ctx, it)).filter(has_strides).collect::<Vec<_>>()
    {
        checkpoint();
        let Some(se) = simplify_loops_for_evolution(ctx, &layout, function) else { continue };
        let loops: Vec<_> = se.loops.loops().filter_map(|l| Some((l, strides_of(ctx, &se, l)?))).collect();
        let mut temporaries = Temporaries::default();
        loops.iter().for_each(|&(l, _)| carry_results(ctx, se.function, &se.loops, l, &mut temporaries));
        loops.iter().try_for_each(|(l, strides)| assume_strides(ctx, &se, *l, strides))?;
        temporaries.promote(ctx, function);
    }
    Ok(())
}

/// Of the array whose stride this is.
fn item_size(ctx: &Context, inst: Inst) -> Option<usize> {
    let is_field = ctx[inst].opcode == Opcode::ExtractValue;
    let (path, _) =
        is_field.then(|| ctx.indices_of(inst))?.split_last_chunk::<2>().filter(|it| it.1[0] == STRIDES)?;
    let whole = ctx.type_of(ctx.operand(inst, 0));
    let array = path.iter().try_fold(whole, |ty, &index| ctx.element_type(ty, index.into()))?;
    Some(ctx.as_ndarray(array)?.item.bytes())
}

/// `None` for a loop that would gain nothing. One with several exits still has its checks.
fn strides_of(ctx: &Context, se: &ScalarEvolution, l: Loop) -> Option<Strides> {
    let insts = || se.loops.blocks(l).iter().flat_map(|&it| ctx.insts(it));
    let (preheader, _) = preheader_and_latch(ctx, &se.loops, l).filter(|_| se.loops.height(l) == 0)?;
    let can_copy = ctx[ctx.terminator(preheader)?].opcode == Opcode::Br
        && se.loops.exit_edges(ctx, l).len() == 1
        && insts().nth(LARGEST_COPIED).is_none()
        && insts().all(|it| is_copyable(ctx, it) && ctx[it].opcode != Opcode::Alloca);
    let stride = |inst: Inst| {
        let (_, step) = se.as_affine(se.with(ctx).of(ctx.as_memory_access(inst)?.pointer), l)?;
        let Kind::Unknown(stride) = se.kind(step) else { return None };
        Some((stride, item_size(ctx, stride.as_inst()?)?))
    };
    can_copy.then(|| insts().filter_map(stride).collect::<Strides>()).filter(|it| !it.is_empty())
}

fn assume_strides(ctx: &mut Context, se: &ScalarEvolution, l: Loop, strides: &Strides) -> Result<()> {
    let undecided = ctx.const_bool(true);
    let (branch, _) = copy_loop(ctx, se.function, &se.loops, l, undecided);
    let (mut b, mut are_all_unit) = (Builder::before(ctx, branch), undecided);
    for (&stride, &size) in strides {
        let size = b.ctx.const_i64(Type::I64, size as i64);
        let is_unit = b.icmp(IntPredicate::Eq, stride, size)?;
        are_all_unit = b.binary(Opcode::And, is_unit, are_all_unit, Flags::NONE)?;
        for inst in se.loops.blocks(l).iter().flat_map(|&it| b.ctx.insts(it)).collect::<Vec<_>>() {
            b.ctx.operand_indices(inst, stride).into_iter().for_each(|it| b.ctx.set_operand(inst, it, size));
        }
    }
    let are_all_unit = b.unary(Opcode::Freeze, are_all_unit)?;
    ctx.set_operand(branch, Branch::CONDITION, are_all_unit);
    Ok(())
}
