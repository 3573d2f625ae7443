//! Inlines small functions, and those with one caller, from the leaves of the call graph up.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::call_graph::CallGraph;
use crate::analysis::pointers::object_size;
use crate::ir::*;
use crate::transform::dead_code::remove_unreachable_blocks;
use crate::transform::inlining::{can_inline_at, inline_call, is_inlinable};

/// The most instructions in a function that is inlined anywhere, and in one that has no other use.
const SMALL: usize = 60;
const ONLY_USE: usize = 600;
/// The latter is not inlined into a caller of this size, unless an argument is known. One call costs little beside
/// such a body, and the time to compile a function grows faster than the function.
const LARGE_CALLER: usize = 1000;
/// How many instructions a caller may gain for each of its own, and beyond that.
const GROWTH: usize = 8;
const ALLOWANCE: usize = 2000;
/// The callers' allowances come out of one budget: so many instructions for each of theirs, and so many more.
/// Otherwise each link of a long chain of calls would get a copy of hundreds of others.
const SHARED_GROWTH: usize = 2;
const SHARED_ALLOWANCE: usize = 50_000;
/// How many bytes of stack slots a caller may gain.
const MAX_STACK: u64 = 4096;

#[derive(Clone, Copy)]
struct Cost {
    instructions: usize,
    stack: u64,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, functions: &[Global]) {
    let callers: FxHashSet<Global> = functions.iter().copied().collect();
    let instructions: usize = functions.iter().map(|&it| ctx.function_insts(it).count()).sum();
    let mut budget = SHARED_GROWTH * instructions + SHARED_ALLOWANCE;
    let mut costs = FxHashMap::default();
    for function in CallGraph::of(ctx, functions.iter().copied()).bottom_up().flatten() {
        if callers.contains(&function) {
            inline_into(ctx, function, &costs, &mut budget);
        }
        // A function that comes later in a cycle of calls has no cost yet, and so is not inlined.
        costs.extend(cost(ctx, layout, function).map(|it| (function, it)));
    }
}

/// `None` if it cannot be inlined.
fn cost(ctx: &Context, layout: &DataLayout, function: Global) -> Option<Cost> {
    if !is_inlinable(ctx, function) {
        return None;
    }
    let entry = ctx.insts(ctx[function].first?);
    let stack = entry.filter_map(|it| object_size(ctx, layout, it.into())).fold(0, u64::saturating_add);
    Some(Cost { instructions: ctx.function_insts(function).count(), stack })
}

fn inline_into(ctx: &mut Context, caller: Global, costs: &FxHashMap<Global, Cost>, budget: &mut usize) {
    let is_call = |&it: &Inst| {
        ctx[it].opcode == Opcode::Call && ctx.called_function(it).is_some_and(|it| costs.contains_key(&it))
    };
    let calls: Vec<Inst> = ctx.function_insts(caller).filter(is_call).collect();
    if calls.is_empty() {
        return;
    }
    let allowance = ALLOWANCE.min(*budget);
    let mut size = ctx.function_insts(caller).count();
    let mut room = Cost { instructions: GROWTH * size + allowance, stack: MAX_STACK };
    let is_known = |ctx: &Context, argument: Value| match argument.kind() {
        ValueKind::Inst(inst) => ctx[inst].opcode == Opcode::Alloca,
        kind => !matches!(kind, ValueKind::Argument(_)),
    };
    // Backwards, so that splitting a block moves each instruction once.
    for call in calls.into_iter().rev() {
        let Some(callee) = ctx.called_function(call).filter(|&it| can_inline_at(ctx, caller, call, it))
        else {
            continue;
        };
        let Some(&cost) = costs.get(&callee) else { continue };
        let is_only_use = ctx[callee].props.linkage.is_local()
            && ctx.has_one_use(callee)
            && (size < LARGE_CALLER || ctx.call_args(call).iter().any(|&it| is_known(ctx, it)));
        let is_worth_it = ctx.call_has(call, AttrKind::AlwaysInline)
            || cost.instructions <= if is_only_use { ONLY_USE } else { SMALL }
                && !ctx.call_has(call, AttrKind::Cold);
        if is_worth_it && cost.instructions <= room.instructions && cost.stack <= room.stack {
            room =
                Cost { instructions: room.instructions - cost.instructions, stack: room.stack - cost.stack };
            size += cost.instructions;
            inline_call(ctx, caller, call, callee);
        }
    }
    *budget -= allowance.saturating_sub(room.instructions);
    remove_unreachable_blocks(ctx, caller);
}
