//! Writes out small loops whose count is a constant, innermost first. Each copy keeps its exit tests, for the
//! passes that follow to fold.

use rustc_hash::FxHashMap;

use super::licm;
use crate::analysis::loops::LOOP_HINTS;
use crate::analysis::{Loop, LoopInfo};
use crate::ir::*;
use crate::passes::scalar::{instsimplify, simplifycfg};
use crate::transform::cloning::clone_blocks;
use crate::transform::dead_code::remove_unreachable_blocks;
use crate::transform::edges::redirect_edges;
use crate::transform::loop_forms::{preheader_and_latch, remove_backedge, simplify_loops_for_evolution};
use crate::transform::loop_versions::{carry_results, copyable_insts};
use crate::transform::phis::{incoming_value, remove_incoming};
use crate::transform::ssa::Temporaries;

const MAX_COPIES: u64 = 16;
const MAX_INSTRUCTIONS: u64 = 256;

/// How many levels of a nest are written out.
const MAX_LEVELS: usize = 3;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    for _ in 0..MAX_LEVELS {
        if !unroll_innermost(ctx, layout, function) {
            return;
        }
        // The loop around is judged by what is left of the copies, and they may have much that it need not repeat.
        for pass in [instsimplify::run, simplifycfg::run, licm::run] {
            pass(ctx, layout, function);
        }
    }
}

/// Returns whether it wrote out a loop inside another.
fn unroll_innermost(ctx: &mut Context, layout: &DataLayout, function: Global) -> bool {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return false };
    let candidate = |l| {
        let (_, latch) = preheader_and_latch(ctx, &se.loops, l).filter(|_| se.loops.height(l) == 0)?;
        let counts = se.with(ctx).counts(l);
        let constants = counts.exits.iter().filter_map(|it| se.as_constant(it.1.exact)?.to_u64());
        let count = constants.min().filter(|&it| it < MAX_COPIES)?;
        let is_fit = copyable_insts(ctx, &se.loops, l, (MAX_INSTRUCTIONS / (count + 1)) as usize).is_some()
            && ctx[ctx.terminator(latch)?].opcode == Opcode::Br
            && se.loops.property(ctx, l, b"llvm.loop.unroll.disable").is_none();
        is_fit.then_some((l, latch, count))
    };
    let candidates: Vec<_> = se.loops.loops().filter_map(candidate).collect();
    let mut temporaries = Temporaries::default();
    for &(l, ..) in &candidates {
        carry_results(ctx, function, &se.loops, l, &mut temporaries);
    }
    for &(l, latch, count) in &candidates {
        unroll(ctx, function, &se.loops, l, latch, count);
    }
    temporaries.promote(ctx, function);
    if !candidates.is_empty() {
        remove_unreachable_blocks(ctx, function);
    }
    candidates.iter().any(|it| se.loops.parent(it.0).is_some())
}

fn unroll(
    ctx: &mut Context,
    function: Global,
    loops: &LoopInfo,
    l: Loop,
    latch: Block,
    count: u64,
) -> Option<()> {
    let (blocks, header, exits) = (loops.blocks(l), loops.header(l), loops.exit_edges(ctx, l));
    let carried: Vec<(Inst, Value)> =
        ctx.phis(header).filter_map(|phi| Some((phi, incoming_value(ctx, phi, latch)?))).collect();
    ctx.set_attachment(ctx.terminator(latch)?, LOOP_HINTS, None);
    let before = ctx[latch].next;
    // Each copy's latch, and the header that it goes back to at first.
    let (mut turns, mut map) = (vec![(latch, header)], FxHashMap::<Value, Value>::default());
    for _ in 0..count {
        map = carried
            .iter()
            .map(|&(phi, next)| (phi.into(), map.get(&next).copied().unwrap_or(next)))
            .collect();
        clone_blocks(ctx, blocks, function, before, &mut map);
        for &(from, exit) in &exits {
            for phi in ctx.phis(exit).collect::<Vec<_>>() {
                let value = incoming_value(ctx, phi, from)?;
                ctx.push_incoming(
                    phi,
                    map.get(&value).copied().unwrap_or(value),
                    map[&from.into()].as_block()?,
                );
            }
        }
        turns.push((map[&latch.into()].as_block()?, map[&header.into()].as_block()?));
    }
    for pair in turns.windows(2) {
        let ((latch, own), (_, next)) = (pair[0], pair[1]);
        let edges = redirect_edges(ctx, latch, own, next);
        if own == header {
            (0..edges).for_each(|_| remove_incoming(ctx, header, latch));
        }
    }
    turns.pop().map(|(latch, header)| remove_backedge(ctx, latch, header))
}
