//! Erases loops that end and have no effect, and opens those whose backedge is never taken.

use crate::analysis::Loop;
use crate::analysis::loops::only;
use crate::analysis::scev::Solver;
use crate::ir::*;
use crate::transform::cloning::is_copyable;
use crate::transform::dead_code::{is_address_taken, remove_unreachable_blocks};
use crate::transform::edges::redirect_edges;
use crate::transform::loop_forms::{preheader_and_latch, remove_backedge, simplify_loops_for_evolution};
use crate::transform::phis::{add_incoming_like, incoming_value, remove_incoming};
use crate::transform::ssa::uses_outside;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let (mut skipped, mut opened, mut last_skipped) = (Vec::new(), Vec::new(), None);
    for l in se.loops.loops() {
        let solver = se.with(ctx);
        let Some((preheader, latch)) = preheader_and_latch(ctx, &se.loops, l)
            .filter(|_| last_skipped.is_none_or(|it| !se.loops.encloses(it, l)))
        else {
            continue;
        };
        if let Some(exit) = exit_of_needless_loop(ctx, solver, l) {
            skipped.push((preheader, se.loops.header(l), exit));
            last_skipped = Some(l);
        } else if solver.counts(l).total.max.as_ref().is_some_and(|it| it.is_zero()) {
            opened.push((latch, se.loops.header(l)));
        }
    }
    for &(latch, header) in &opened {
        remove_backedge(ctx, latch, header);
    }
    for &(preheader, header, (from, exit)) in &skipped {
        add_incoming_like(ctx, exit, preheader, from);
        remove_incoming(ctx, header, preheader);
        redirect_edges(ctx, preheader, header, exit);
    }
    if !skipped.is_empty() || !opened.is_empty() {
        remove_unreachable_blocks(ctx, function);
    }
}

/// An edge out of a loop that can be skipped.
fn exit_of_needless_loop(ctx: &Context, solver: Solver, l: Loop) -> Option<(Block, Block)> {
    let loops = &solver.loops;
    let is_idle = |inst| {
        !ctx.has_side_effects(inst)
            && is_copyable(ctx, inst)
            && uses_outside(ctx, inst, true, |it| loops.contains(l, it)).is_empty()
    };
    if !loops.blocks(l).iter().all(|&block| ctx.insts(block).all(is_idle) && !is_address_taken(ctx, block)) {
        return None;
    }
    let edges = loops.exit_edges(ctx, l);
    let exit = only(edges.iter().map(|it| it.1))?;
    let agrees = |phi| only(edges.iter().map(|&(from, _)| incoming_value(ctx, phi, from))).is_some();
    let is_finite = |inner| loops.must_progress(ctx, inner) || solver.counts(inner).total.max.is_some();
    (ctx.phis(exit).all(agrees) && loops.nest(l).all(is_finite) && !loops.has_irreducible_cycle(ctx, l))
        .then_some(edges[0])
}
