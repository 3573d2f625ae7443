//! Gives each loop a preheader, one latch, and exit blocks that only it leads to.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::analysis::loops::only;
use crate::analysis::scev::ScalarEvolution;
use crate::analysis::{DominatorTree, Loop, LoopInfo};
use crate::ir::*;
use crate::transform::util::{LOOP_HINTS, incoming_value, insert_phi, reachable_cfg, remove_incoming};

/// Loops that hold more levels of loops are left alone, as each level looks at all inside it.
pub const MAX_HEIGHT: u32 = 8;

pub fn run(ctx: &mut Context, _: &DataLayout, function: Global) {
    simplified(ctx, function);
}

/// The analyses of the function in that form, if it has a loop. Edges that cannot be split, such as those
/// of exceptions, leave a loop short of the form.
pub fn simplified(ctx: &mut Context, function: Global) -> Option<(DominatorTree, LoopInfo)> {
    ctx[ctx[function].first?].next?;
    let analyse = |ctx: &mut Context| {
        let dominators = DominatorTree::from_cfg(reachable_cfg(ctx, function));
        let loops = LoopInfo::new(&dominators);
        (!loops.is_empty()).then_some((dominators, loops))
    };
    let mut analyses = analyse(ctx)?;
    for step in [funnel_headers, dedicate_exits] {
        if step(ctx, &analyses.0, &analyses.1) {
            analyses = analyse(ctx)?;
        }
    }
    Some(analyses)
}

pub fn evolution(ctx: &mut Context, layout: &DataLayout, function: Global) -> Option<ScalarEvolution> {
    simplified(ctx, function)
        .map(|(dominators, loops)| ScalarEvolution::new(function, layout.clone(), dominators, loops))
}

/// The preheader and the latch of a loop that has both, and is not too high.
pub fn frame(ctx: &Context, loops: &LoopInfo, l: Loop) -> Option<(Block, Block)> {
    (loops.height(l) <= MAX_HEIGHT).then(|| loops.preheader(ctx, l).zip(loops.latch(ctx, l)))?
}

fn funnel_headers(ctx: &mut Context, dominators: &DominatorTree, loops: &LoopInfo) -> bool {
    let mut splits = Vec::new();
    for l in loops.loops() {
        let header = loops.header(l);
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            dominators.cfg().predecessors(header).partition(|&it| loops.contains(l, it));
        splits.extend(loops.preheader(ctx, l).is_none().then_some((header, entries, false)));
        splits.extend((latches.len() > 1).then_some((header, latches, true)));
    }
    let mut changed = false;
    for (header, sources, are_latches) in splits {
        let Some(jump) = funnel(ctx, header, &sources) else { continue };
        changed = true;
        for &latch in sources.iter().filter(|_| are_latches) {
            if let Some((end, hints)) =
                ctx.terminator(latch).and_then(|end| Some((end, ctx.attachment(end, LOOP_HINTS)?)))
            {
                ctx.set_attachment(end, LOOP_HINTS, None);
                ctx.set_attachment(jump, LOOP_HINTS, Some(hints));
            }
        }
    }
    changed
}

fn dedicate_exits(ctx: &mut Context, dominators: &DominatorTree, loops: &LoopInfo) -> bool {
    let (cfg, mut changed) = (dominators.cfg(), false);
    for &block in cfg.reverse_postorder().iter().filter(|&&it| cfg.predecessors(it).len() > 1) {
        let mut by_loop = IndexMap::<Loop, Vec<Block>, FxBuildHasher>::default();
        for from in cfg.predecessors(block) {
            loops
                .innermost(from)
                .filter(|&l| !loops.contains(l, block))
                .into_iter()
                .for_each(|l| by_loop.entry(l).or_default().push(from));
        }
        for sources in by_loop.values().filter(|it| it.len() < cfg.predecessors(block).len()) {
            changed |= funnel(ctx, block, sources).is_some();
        }
    }
    changed
}

/// Leads the edges from `sources`, which has a block once for each, through a new block. Returns its jump.
fn funnel(ctx: &mut Context, block: Block, sources: &[Block]) -> Option<Inst> {
    let can_split = |&from: &Block| {
        ctx.terminator(from)
            .is_some_and(|it| matches!(ctx[it].opcode, Opcode::Br | Opcode::Switch | Opcode::Invoke))
    };
    (!ctx[ctx.first_non_phi(block)?].opcode.is_eh_pad() && sources.iter().all(can_split)).then_some(())?;
    let new = ctx.add_block(ctx[block].function?, b"", Some(block));
    for phi in ctx.phis(block).collect::<SmallVec<[Inst; 8]>>() {
        let values: Vec<Value> = sources.iter().filter_map(|&from| incoming_value(ctx, phi, from)).collect();
        let merged = only(values.iter().copied()).unwrap_or_else(|| {
            let merged = insert_phi(ctx, new, ctx[phi].ty);
            values.iter().zip(sources).for_each(|(&value, &from)| ctx.push_incoming(merged, value, from));
            merged.into()
        });
        ctx.push_incoming(phi, merged, new);
    }
    for &from in sources {
        remove_incoming(ctx, block, from);
        let end = ctx.terminator(from)?;
        ctx.operand_indices(end, block.into()).into_iter().for_each(|index| ctx.set_operand(end, index, new));
    }
    Some(Builder::new(ctx, Position::End(new)).insert(
        Opcode::Br,
        Type::VOID,
        &[block.into()],
        Flags::NONE,
        Detail::None,
    ))
}
