//! Keeps in a register what one turn of an innermost loop stores and the next one loads, as in `a[i] = f(a[i - 1])`.

use crate::analysis::Loop;
use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::pointers::fixed_size;
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::ir::*;
use crate::transform::dead_code::erase_dead_insts;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::loop_versions::copyable_insts;
use crate::transform::memory::accesses::{simple_load, simple_store};
use crate::transform::phis::merge_values;

const MAX_INSTRUCTIONS: usize = 128;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let (mut expander, mut aliases, mut carried) = (Expander::new(&se), AliasAnalysis::new(), Vec::new());
    for l in se.loops.loops().filter(|&it| se.loops.height(it) == 0) {
        let Some((preheader, latch)) = preheader_and_latch(ctx, &se.loops, l) else { continue };
        let Some(mut writers) = copyable_insts(ctx, &se.loops, l, MAX_INSTRUCTIONS) else { continue };
        writers.retain(|&it| ctx.may_write_memory(it));
        let (header, end) = (se.loops.header(l), ctx.terminator(preheader).expect("a jump"));
        // The first turn's load will come before the loop, so it must be sure to run.
        let sure = ctx.insts(header).take_while(|&it| ctx.will_return(it) && !ctx.may_throw(it));
        for load in sure.filter(|&it| simple_load(ctx, it).is_some()).collect::<Vec<_>>() {
            if let Some((store, start)) = provider(ctx, &se, &mut aliases, (l, latch), load, &writers)
                && let Some(start) = expander.try_expand(ctx, start, end)
            {
                let Load { ty, access, .. } = ctx.as_load(load).expect("a load");
                let first = Unchecked::before(ctx, end).load(ty, start, access);
                carried.push((load, store, first, [preheader, header, latch]));
            }
        }
    }
    for &(load, store, first, [preheader, header, latch]) in &carried {
        let entries = [(first.into(), preheader), (ctx.operand(store, Store::VALUE), latch)];
        let phi = merge_values(ctx, header, ctx[load].ty, &entries);
        ctx.replace_uses(load, phi);
    }
    if !carried.is_empty() {
        erase_dead_insts(ctx, function);
    }
}

/// The one store that writes to the load's array, if it always writes what the next turn reads. With the load's first
/// address.
fn provider(
    ctx: &Context,
    se: &ScalarEvolution,
    aliases: &mut AliasAnalysis,
    (l, latch): (Loop, Block),
    load: Inst,
    writers: &[Inst],
) -> Option<(Inst, Scev)> {
    let (solver, Load { pointer, ty, .. }) = (se.with(ctx), ctx.as_load(load)?);
    let mut near = writers
        .iter()
        .filter(|&&it| aliases.may_write(ctx, &se.layout, it, Location { pointer, size: None }));
    let store = *near.next().filter(|_| near.next().is_none())?;
    let written = simple_store(ctx, store)
        .filter(|it| ctx.type_of(it.value) == ty && ctx.type_of(it.pointer) == ctx.type_of(pointer))?;
    let (start, step) = se.as_affine(solver.of(pointer), l)?;
    let is_next = se.as_constant(step)?.abs().to_u64()? >= fixed_size(ctx, &se.layout, ty)?
        && solver.sub(solver.of(written.pointer), solver.of(pointer)) == step
        && se.dominators.dominates(ctx[store].block?, latch)
        && ctx.predecessors(se.loops.header(l)).count() == 2;
    is_next.then_some((store, start))
}
