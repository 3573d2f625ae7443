//! Turns stack slots into values before the guards go in, so that they see through them.

use super::long_jumps;
use crate::compile::attributes::returns_twice;
use crate::ir::*;
use crate::passes::{is_optimizable, promote_faultless_slots, thread_conditions};

pub fn run(ctx: &mut Context, module: Module) {
    long_jumps::mark_declarations(ctx, module);
    ctx.functions(module).collect::<Vec<_>>().into_iter().for_each(|function| promote_in(ctx, function));
}

pub fn promote_in(ctx: &mut Context, function: Global) {
    let has_slots =
        ctx[function].first.is_some_and(|it| ctx.insts(it).any(|it| ctx[it].opcode == Opcode::Alloca));
    // Unoptimised C counts on a variable in memory to keep its value across a `longjmp`.
    let is_landing = |inst: Inst| ctx[inst].opcode.is_call() && returns_twice(ctx, inst);
    if has_slots && is_optimizable(ctx, function) && !ctx.function_insts(function).any(is_landing) {
        checkpoint();
        let layout = ctx.layout_of(function).clone();
        promote_faultless_slots(ctx, &layout, function);
        thread_conditions(ctx, &layout, function);
    }
}
