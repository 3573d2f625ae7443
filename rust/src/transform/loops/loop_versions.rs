//! Two copies of a loop, and a branch before them that picks one.

use rustc_hash::FxHashMap;

use crate::analysis::{Loop, LoopInfo};
use crate::ir::*;
use crate::transform::copying::cloning::{clone_blocks, is_copyable};
use crate::transform::flow::dead_code::is_address_taken;
use crate::transform::flow::edges::{only_predecessor, unlikely_target};
use crate::transform::flow::phis::incoming_value;
use crate::transform::ssa::{Temporaries, uses_outside};

/// The loop's instructions, if there are at most so many and all may be there twice.
pub fn copyable_insts(ctx: &Context, loops: &LoopInfo, l: Loop, most: usize) -> Option<Vec<Inst>> {
    let insts: Vec<Inst> = loops.blocks(l).iter().flat_map(|&it| ctx.insts(it)).take(most + 1).collect();
    let is_fit = insts.len() <= most
        && insts.iter().all(|&it| is_copyable(ctx, it) && ctx[it].opcode != Opcode::Alloca)
        && !loops.blocks(l).iter().any(|&it| is_address_taken(ctx, it));
    is_fit.then_some(insts)
}

/// Whether an edge shortly before the preheader is said to be unlikely, as is that to a loop's fallback.
pub fn is_seldom_entered(ctx: &Context, preheader: Block) -> bool {
    const FURTHEST: usize = 4;
    let is_unlikely = |block: Block| {
        ctx.predecessors(block)
            .all(|it| ctx.terminator(it).and_then(|it| unlikely_target(ctx, it)) == Some(block))
            && ctx.predecessors(block).next().is_some()
    };
    std::iter::successors(Some(preheader), |&it| only_predecessor(ctx, it)).take(FURTHEST).any(is_unlikely)
}

/// Puts what the loop computes for later code in temporaries, which its copies then set too. It comes before any
/// loop of the function is copied.
pub fn carry_results(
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

/// Returns the branch that leads to the loop if `condition` holds and else to its copy, and what became of each value.
/// Each gets a new preheader, without phis.
pub fn copy_loop(
    ctx: &mut Context,
    function: Global,
    loops: &LoopInfo,
    l: Loop,
    condition: Value,
) -> (Inst, FxHashMap<Value, Value>) {
    let (header, exits) = (loops.header(l), loops.exit_edges(ctx, l));
    let old = ctx.predecessors(header).find(|&it| !loops.contains(l, it)).expect("a preheader");
    let (first, second) = (ctx.split_edge(old, header), ctx.add_block(function, b"", None));
    let mut copies = FxHashMap::default();
    clone_blocks(ctx, loops.blocks(l), function, None, &mut copies);
    let copy_of = |value: Value| copies.get(&value).copied().unwrap_or(value);
    let block_copy = |block: Block| copy_of(block.into()).as_block().expect("a block");
    for phi in ctx.phis(block_copy(header)).collect::<Vec<_>>() {
        ctx.operand_indices(phi, first.into()).into_iter().for_each(|it| ctx.set_operand(phi, it, second));
    }
    for (from, exit) in exits {
        for phi in ctx.phis(exit).collect::<Vec<_>>() {
            let value = incoming_value(ctx, phi, from).expect("an entry for each edge");
            ctx.push_incoming(phi, copy_of(value), block_copy(from));
        }
    }
    Unchecked::new(ctx, Position::End(second)).br(block_copy(header));
    ctx.delete_inst(ctx.terminator(old).expect("a branch"));
    (Unchecked::new(ctx, Position::End(old)).cond_br(condition, first, second), copies)
}
