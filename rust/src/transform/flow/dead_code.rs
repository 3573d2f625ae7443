//! Erasing instructions that nothing needs, and blocks that nothing reaches.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::{Cfg, IdSet};
use crate::ir::*;

/// Replaces the uses of `inst` and erases it.
pub fn replace_inst(ctx: &mut Context, inst: Inst, value: Value) {
    // Only in unreachable code can an instruction equal itself and nothing else.
    let value = if value == inst.into() { ctx.poison(ctx[inst].ty) } else { value };
    ctx.replace_uses(inst, value);
    ctx.delete_inst(inst);
}

/// Erases instructions that only each other use.
pub fn delete_together(ctx: &mut Context, insts: &[Inst]) {
    insts.iter().for_each(|&inst| ctx.truncate_operands(inst, 0));
    insts.iter().for_each(|&inst| ctx.delete_inst(inst));
}

#[inline]
pub fn is_trivially_dead(ctx: &Context, inst: Inst) -> bool {
    !ctx.is_used(inst) && ctx.is_removable_if_unused(inst)
}

/// Erases an unused instruction without effects, and in turn the operands that this leaves unused.
pub fn erase_if_dead(ctx: &mut Context, value: Value) {
    let mut pending: SmallVec<[Inst; 8]> = value.as_inst().into_iter().collect();
    while let Some(inst) = pending.pop() {
        if ctx.is_live(inst) && is_trivially_dead(ctx, inst) {
            pending.extend(ctx.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            ctx.delete_inst(inst);
        }
    }
}

/// Erases every instruction that no effect depends on, cycles of phis included.
pub fn erase_dead_insts(ctx: &mut Context, function: Global) {
    let (mut doubtful, mut needed): (Vec<Inst>, Vec<Inst>) =
        ctx.function_insts(function).partition(|&inst| ctx.is_removable_if_unused(inst));
    let mut dead: IdSet<Inst> = doubtful.iter().copied().collect();
    while let Some(inst) = needed.pop() {
        needed.extend(
            ctx.operands(inst).iter().filter_map(|it| it.as_inst()).filter(|&operand| dead.remove(operand)),
        );
    }
    doubtful.retain(|&inst| dead.contains(inst));
    delete_together(ctx, &doubtful);
}

pub fn is_address_taken(ctx: &Context, block: Block) -> bool {
    ctx.users(block).any(|user| user.as_constant().is_some())
}

/// A block whose address is taken stays, holding only `unreachable`.
pub fn remove_unreachable_blocks(ctx: &mut Context, function: Global) -> bool {
    remove_blocks_outside(ctx, &Cfg::new(ctx, function))
}

/// The graph of a function, once its unreachable code is gone.
pub fn reachable_cfg(ctx: &mut Context, function: Global) -> Cfg {
    let cfg = Cfg::new(ctx, function);
    if remove_blocks_outside(ctx, &cfg) { Cfg::new(ctx, function) } else { cfg }
}

fn remove_blocks_outside(ctx: &mut Context, cfg: &Cfg) -> bool {
    if cfg.reverse_postorder().len() == cfg.blocks().len() {
        return false;
    }
    let is_stub = |block: Block| {
        ctx[block].first.is_some_and(|first| ctx[first].opcode == Opcode::Unreachable)
            && is_address_taken(ctx, block)
    };
    let dead: Vec<Block> =
        cfg.blocks().iter().copied().filter(|&it| !cfg.is_reachable(it) && !is_stub(it)).collect();
    let mut trimmed = FxHashSet::default();
    for successor in dead.iter().flat_map(|&block| cfg.successors(block)) {
        if cfg.is_reachable(successor) && trimmed.insert(successor) {
            for phi in ctx.phis(successor).collect::<Vec<_>>() {
                ctx.retain_incoming(phi, |_, from| cfg.is_reachable(from));
            }
        }
    }
    let insts: Vec<Inst> = dead.iter().flat_map(|&block| ctx.insts(block)).collect();
    delete_together(ctx, &insts);
    for &block in &dead {
        if ctx.is_used(block) {
            ctx.take_debug_records(block);
            Unchecked::new(ctx, Position::End(block)).terminate(Opcode::Unreachable, &[]);
        } else {
            ctx.delete_block(block);
        }
    }
    !dead.is_empty()
}
