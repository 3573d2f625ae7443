//! Turns stack slots into values before the guards go in, so that they see through them.

use super::frames::escapes;
use super::long_jumps;
use crate::compile::attributes::returns_twice;
use crate::compile::data::static_size;
use crate::ir::*;
use crate::passes::{is_optimizable, promote_faultless_slots, thread_conditions};
use crate::transform::phis::remove_needless_phis;

/// A larger slot may be meant to take its room only on the path that needs it.
const LARGEST_MOVED: u64 = 256;

pub fn run(ctx: &mut Context, module: Module) {
    long_jumps::mark_declarations(ctx, module);
    ctx.functions(module).collect::<Vec<_>>().into_iter().for_each(|function| promote_in(ctx, function));
}

pub fn promote_in(ctx: &mut Context, function: Global) {
    let has_slots = ctx.function_insts(function).any(|it| ctx[it].opcode == Opcode::Alloca);
    // Unoptimised C counts on a variable in memory to keep its value across a `longjmp`.
    let is_landing = |inst: Inst| ctx[inst].opcode.is_call() && returns_twice(ctx, inst);
    if has_slots && is_optimizable(ctx, function) && !ctx.function_insts(function).any(is_landing) {
        checkpoint();
        let layout = ctx.layout_of(function).clone();
        move_late_slots(ctx, &layout, function);
        promote_faultless_slots(ctx, &layout, function);
        thread_conditions(ctx, &layout, function);
    }
    // Such a phi would hide from the guards that a pointer or an array stays the same in a loop.
    if is_optimizable(ctx, function) {
        remove_needless_phis(ctx, function);
    }
}

/// Many front ends make a variable's slot where it is declared, and only those of the entry block are promoted.
fn move_late_slots(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(start) = ctx.function_insts(function).next() else { return };
    let is_movable = |&it: &Inst| {
        ctx[it].opcode == Opcode::Alloca
            && ctx[it].block != ctx[function].first
            && static_size(ctx, layout, it).is_some_and(|size| size <= LARGEST_MOVED)
            && !escapes(ctx, it)
    };
    let late: Vec<Inst> = ctx.function_insts(function).filter(is_movable).collect();
    // That ends the life of the slots made since its `llvm.stacksave`.
    let restores = |it: Inst| ctx.called_intrinsic(it) == Some(Intrinsic::Stackrestore);
    if !late.is_empty() && !ctx.function_insts(function).any(restores) {
        late.into_iter().for_each(|it| ctx.place_inst(it, Position::Before(start)));
    }
}
