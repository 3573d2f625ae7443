//! Strength reduction: an address that takes a multiplication in every iteration of an innermost loop becomes
//! a pointer that is stepped. Addresses a constant apart share one.

use crate::analysis::scev::Scev;
use crate::ir::*;
use crate::transform::dead_code::erase_dead_insts;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::memory::accesses::set_pointer;
use crate::transform::rewriter::Rewriter;

/// Each pointer holds a register throughout the loop.
const MAX_POINTERS: usize = 4;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let (mut expander, mut changed) = (Expander::new(&se), false);
    for l in se.loops.loops().filter(|&it| se.loops.height(it) == 0) {
        let Some((_, latch)) = preheader_and_latch(ctx, &se.loops, l) else { continue };
        let always_run = se.loops.blocks(l).iter().filter(|&&it| se.dominators.dominates(it, latch));
        let accesses = always_run
            .flat_map(|&it| ctx.insts(it))
            .filter(|&it| matches!(ctx[it].opcode, Opcode::Load | Opcode::Store));
        let mut pointers = Vec::<Scev>::new();
        for access in accesses.collect::<Vec<_>>() {
            let solver = se.with(ctx);
            let address = ctx
                .as_memory_access(access)
                .map(|it| it.pointer)
                .filter(|&it| ctx.match_inst(it, Opcode::GetElementPtr).is_some());
            let Some(e) = address.map(|it| solver.of(it)) else { continue };
            // A machine scales an index by these for nothing.
            let is_free = |step| {
                se.as_constant(step).is_some_and(|it| matches!(it.abs().to_u64(), Some(1 | 2 | 4 | 8)))
            };
            let (offset, base) = solver.split_offset(e);
            if se.as_affine(e, l).is_none_or(|(_, step)| is_free(step))
                || !pointers.contains(&base) && pointers.len() == MAX_POINTERS
            {
                continue;
            }
            if let (Some(offset), Some(pointer)) = (offset.to_i64(), expander.try_expand(ctx, base, access)) {
                let address = Rewriter::new(ctx, layout, access).offset(pointer, offset, Flags::NONE);
                set_pointer(ctx, access, address);
                pointers.extend(Some(base).filter(|it| !pointers.contains(it)));
                changed = true;
            }
        }
    }
    if changed {
        erase_dead_insts(ctx, function);
    }
}
