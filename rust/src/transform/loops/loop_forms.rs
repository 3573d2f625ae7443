//! The form that loop passes rely on: a preheader, one latch, and exit blocks that only the loop leads to.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::loops::LOOP_HINTS;
use crate::analysis::scev::ScalarEvolution;
use crate::analysis::{DominatorTree, Loop, LoopInfo};
use crate::ir::*;
use crate::transform::flow::dead_code::{erase_if_dead, reachable_cfg};
use crate::transform::flow::edges::{funnel_edges, remove_edge};

/// Loops that hold more levels of loops are left alone, as each level looks at all inside it.
const MAX_HEIGHT: u32 = 8;

/// Puts the function's loops in that form, and returns their analyses if there is any. Edges that cannot be
/// split, such as those of exceptions, leave a loop short of the form.
pub fn simplify_loops(ctx: &mut Context, function: Global) -> Option<(DominatorTree, LoopInfo)> {
    if !has_several_blocks(ctx, function) {
        return None;
    }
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

/// Every cycle has an edge that goes up the function's text.
pub fn has_edge_upwards(ctx: &Context, function: Global) -> bool {
    let mut passed = FxHashSet::default();
    ctx.blocks(function)
        .any(|block| passed.insert(block) && ctx.successors(block).any(|it| passed.contains(&it)))
}

fn has_several_blocks(ctx: &Context, function: Global) -> bool {
    ctx.blocks(function).nth(1).is_some()
}

/// As `simplify_loops`, with scalar evolution too.
pub fn simplify_loops_for_evolution(
    ctx: &mut Context,
    layout: &DataLayout,
    function: Global,
) -> Option<ScalarEvolution> {
    simplify_loops(ctx, function)
        .map(|(dominators, loops)| ScalarEvolution::new(function, layout.clone(), dominators, loops))
}

/// `None` for a loop that lacks either, or holds too many levels of loops.
pub fn preheader_and_latch(ctx: &Context, loops: &LoopInfo, l: Loop) -> Option<(Block, Block)> {
    signal_point_at(l.index());
    if loops.height(l) > MAX_HEIGHT {
        return None;
    }
    loops.preheader(ctx, l).zip(loops.latch(ctx, l))
}

/// Adds a property with the value 1 to those of the loop that `backedge` closes.
pub fn set_loop_property(ctx: &mut Context, backedge: Inst, name: &[u8]) {
    let tuple =
        |fields: Vec<Field>, distinct| Node { kind: NodeKind::Tuple, distinct, fields: fields.into() };
    let one = ctx.const_i64(Type::I32, 1);
    let property = tuple(vec![Field::Md(ctx.md_string(name)), Field::Md(ctx.md_value(one))], false);
    // A loop's node starts with itself.
    let own = ctx.reserve_metadata();
    let mut fields = vec![Field::Md(own), Field::Md(ctx.md_node(property))];
    let earlier = ctx.attachment(backedge, LOOP_HINTS).and_then(|it| ctx.node(it));
    fields.splice(1..1, earlier.iter().flat_map(|it| it.fields.iter().skip(1).copied()));
    ctx.define_metadata(own, Metadata::Node(tuple(fields, true)));
    ctx.set_attachment(backedge, LOOP_HINTS, Some(own));
}

/// For a backedge that is never taken.
pub fn remove_backedge(ctx: &mut Context, latch: Block, header: Block) {
    let Some(end) = ctx.terminator(latch).filter(|&it| ctx[it].opcode == Opcode::Br) else { return };
    let condition = ctx.condition_of(end);
    remove_edge(ctx, latch, header);
    condition.into_iter().for_each(|it| erase_if_dead(ctx, it));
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
        let Some(jump) = funnel_edges(ctx, header, &sources) else { continue };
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
            changed |= funnel_edges(ctx, block, sources).is_some();
        }
    }
    changed
}
