//! Writes out small innermost loops whose count is a constant. Each copy keeps its exit tests, for the
//! passes that follow to fold.

use rustc_hash::FxHashMap;

use crate::analysis::loops::LOOP_HINTS;
use crate::analysis::{Loop, LoopInfo};
use crate::ir::*;
use crate::transform::cloning::{clone_blocks, is_copyable};
use crate::transform::dead_code::{is_address_taken, remove_unreachable_blocks};
use crate::transform::edges::redirect_edges;
use crate::transform::loop_forms::{preheader_and_latch, remove_backedge, simplify_loops_for_evolution};
use crate::transform::phis::{incoming_value, remove_incoming};
use crate::transform::ssa::{Temporaries, uses_outside};

const MAX_COPIES: u64 = 16;
const MAX_INSTRUCTIONS: u64 = 256;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let candidate = |l| {
        let (_, latch) = preheader_and_latch(ctx, &se.loops, l).filter(|_| se.loops.height(l) == 0)?;
        let count =
            se.as_constant(se.with(ctx).counts(l).total.exact)?.to_u64().filter(|&it| it < MAX_COPIES)?;
        let mut insts = se.loops.blocks(l).iter().flat_map(|&it| ctx.insts(it));
        let is_fit = insts.clone().count() as u64 * (count + 1) <= MAX_INSTRUCTIONS
            && insts.all(|it| is_copyable(ctx, it) && ctx[it].opcode != Opcode::Alloca)
            && ctx[ctx.terminator(latch)?].opcode == Opcode::Br
            && !se.loops.blocks(l).iter().any(|&it| is_address_taken(ctx, it))
            && se.loops.property(ctx, l, b"llvm.loop.unroll.disable").is_none();
        is_fit.then_some((l, latch, count))
    };
    let candidates: Vec<_> = se.loops.loops().filter_map(candidate).collect();
    let mut temporaries = Temporaries::default();
    for &(l, ..) in &candidates {
        send_out_through_memory(ctx, function, &se.loops, l, &mut temporaries);
    }
    for &(l, latch, count) in &candidates {
        unroll(ctx, function, &se.loops, l, latch, count);
    }
    temporaries.promote(ctx, function);
    if !candidates.is_empty() {
        remove_unreachable_blocks(ctx, function);
    }
}

/// Each copy will then set what the code after the loop reads.
fn send_out_through_memory(
    ctx: &mut Context,
    function: Global,
    loops: &LoopInfo,
    l: Loop,
    temporaries: &mut Temporaries,
) {
    for &block in loops.blocks(l) {
        for inst in ctx.insts(block).collect::<Vec<_>>() {
            let outside = uses_outside(ctx, inst, false, |it| loops.contains(l, it));
            if let Some(end) = ctx.terminator(block).filter(|_| !outside.is_empty()) {
                let slot = temporaries.add(ctx, function, ctx[inst].ty);
                Temporaries::reload(ctx, slot, &outside);
                Temporaries::set(ctx, slot, inst.into(), end);
            }
        }
    }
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
