//! Takes out of an innermost loop the branches that go the same way at every turn, by making a copy for each way.
//!
//! Branches with one way that is seldom taken, or that leaves the loop, are all tested at once. They share one copy,
//! which keeps them.

use crate::analysis::{Loop, LoopInfo};
use crate::ir::*;
use crate::transform::dead_code::remove_unreachable_blocks;
use crate::transform::edges::{fold_constant_branch, mark_edge_unlikely, unlikely_target};
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops};
use crate::transform::loop_versions::{carry_results, copy_loop, copyable_insts, is_seldom_entered};
use crate::transform::rewriter::Rewriter;
use crate::transform::ssa::Temporaries;

/// For each round, the most instructions in a loop that is copied.
const LARGEST: [usize; 3] = [200, 100, 40];
/// How many instructions a function may gain in all.
const MAX_GROWTH: usize = 2000;

struct Plan {
    l: Loop,
    /// The end of the preheader.
    entry: Inst,
    /// Each with the value that its condition has in the loop that stays.
    branches: Vec<(Inst, bool)>,
    /// Whether they have one condition, which may as well go the other way.
    is_open: bool,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let mut room = MAX_GROWTH;
    for largest in LARGEST {
        let Some((_, loops)) = simplify_loops(ctx, function) else { return };
        let plans: Vec<Plan> =
            loops.loops().filter_map(|l| plan(ctx, &loops, l, largest, &mut room)).collect();
        if plans.is_empty() {
            return;
        }
        let (mut temporaries, mut decided) = (Temporaries::default(), Vec::new());
        let tests: Vec<Value> = plans.iter().map(|it| test(ctx, layout, it)).collect();
        plans.iter().for_each(|it| carry_results(ctx, function, &loops, it.l, &mut temporaries));
        plans
            .iter()
            .zip(tests)
            .for_each(|(plan, test)| decided.extend(unswitch(ctx, function, &loops, plan, test)));
        temporaries.promote(ctx, function);
        decided.into_iter().for_each(|branch| fold_constant_branch(ctx, branch));
        remove_unreachable_blocks(ctx, function);
    }
}

fn plan(ctx: &Context, loops: &LoopInfo, l: Loop, largest: usize, room: &mut usize) -> Option<Plan> {
    let (preheader, _) = preheader_and_latch(ctx, loops, l).filter(|_| loops.height(l) == 0)?;
    let (mut expected, mut open, mut exits) = (Vec::new(), Vec::new(), 0);
    for end in loops.blocks(l).iter().filter_map(|&it| ctx.terminator(it)) {
        let Some(Branch { condition, then, otherwise }) = ctx.as_branch(end) else { continue };
        if condition.is_constant() || loops.defines(ctx, l, condition) || then == otherwise {
            continue;
        }
        let exit = [then, otherwise].into_iter().find(|&it| !loops.contains(l, it));
        exits += usize::from(exit.is_some());
        match exit.or_else(|| unlikely_target(ctx, end)) {
            Some(rare) => expected.push((end, rare != then)),
            None => open.push((end, true)),
        }
    }
    // One test that leaves the loop costs too little to be worth a copy.
    let is_open = expected.len() == exits && exits < 2;
    let first = open.first().and_then(|it| ctx.condition_of(it.0));
    open.retain(|it| ctx.condition_of(it.0) == first);
    let branches = if is_open { open } else { expected };
    if branches.is_empty()
        || is_seldom_entered(ctx, preheader)
        || loops.property(ctx, l, b"llvm.loop.unswitch.nontrivial.disable").is_some()
    {
        return None;
    }
    *room -= copyable_insts(ctx, loops, l, largest.min(*room))?.len();
    Some(Plan { l, entry: ctx.terminator(preheader)?, branches, is_open })
}

/// Whether the loop that stays is the one to run. It is an instruction of the preheader.
fn test(ctx: &mut Context, layout: &DataLayout, plan: &Plan) -> Value {
    let mut all_hold = ctx.const_bool(true);
    for &(branch, truth) in &plan.branches[..if plan.is_open { 1 } else { plan.branches.len() }] {
        let condition = ctx.operand(branch, Branch::CONDITION);
        let mut builder = Rewriter::new(ctx, layout, plan.entry);
        // The loop may never reach a branch on poison.
        let condition =
            builder.inst(Opcode::Freeze, Type::I1, &[condition], Flags::NONE, Detail::None).into();
        let holds = if truth { condition } else { builder.not(condition) };
        all_hold = builder.binary(Opcode::And, holds, all_hold, Flags::NONE);
    }
    all_hold
}

/// Returns the branches whose conditions are now constants.
fn unswitch(ctx: &mut Context, function: Global, loops: &LoopInfo, plan: &Plan, test: Value) -> Vec<Inst> {
    let (choice, copies) = copy_loop(ctx, function, loops, plan.l, test);
    let mut decided = plan.branches.clone();
    if plan.is_open || plan.branches.len() == 1 {
        decided.extend(
            plan.branches.iter().filter_map(|&(it, truth)| Some((copies[&it.into()].as_inst()?, !truth))),
        );
    }
    if !plan.is_open {
        mark_edge_unlikely(ctx, choice, false);
    }
    for &(branch, truth) in &decided {
        let truth = ctx.const_bool(truth);
        ctx.set_operand(branch, Branch::CONDITION, truth);
    }
    decided.into_iter().map(|it| it.0).collect()
}
