//! Makes every long stretch of running code look, now and then, at the word that a signal sets.
//!
//! Recursion needs nothing here: a signal also closes the window of the check for stack overflow. Work is counted
//! in instructions. A loop whose whole work is small gets no poll, a counted one gets a poll between chunks of its
//! turns, and any other gets one at each turn.

mod bulk;
mod chunks;
mod counters;
mod work;

use rustc_hash::{FxHashMap, FxHashSet};

use self::counters::Counter;
use self::work::{LONG, Work};
use super::traps::branch_off;
use crate::analysis::{DominatorTree, Loop, LoopInfo};
use crate::compile::attributes::{add_to_function, returns_twice};
use crate::compile::data::byte_offset;
use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::compile::{Generator, Plan};
use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::*;
use crate::num::Int;
use crate::passes::{self, Pass, is_optimizable};
use crate::transform::loop_forms::{has_edge_upwards, simplify_loops};

/// With fewer turns in a chunk, a poll at each turn costs as little.
const FEWEST_TURNS: u64 = 64;
/// A function with this much work in calls polls on entry, since a tree of calls can be endless without a cycle.
const LONG_CALLS: u64 = 32 * LONG;

/// Returns whether any code polls.
pub fn insert(ctx: &mut Context, module: Module, guard: Global, plan: &Plan) -> Result<bool> {
    let mut work = Work::default();
    for function in callees_first(ctx, module) {
        checkpoint();
        let is_optimized = plan.opt_level > 0 && is_optimizable(ctx, function);
        if is_optimized && plan.opt_level >= 2 && plan.generator == Generator::Cranelift {
            bulk::cut_long_writes(ctx, function)?;
        }
        let mut planner = Planner::new(is_optimized && plan.generator == Generator::Llvm);
        let total = planner.plan(ctx, function, &work, is_optimized)?;
        work.note(function, total);
        for (chunk, turns) in planner.chunks {
            planner.polls.push(chunk.cut(ctx, turns)?);
        }
        // Backwards, so that splitting a block moves each instruction once.
        planner.polls.into_iter().rev().try_for_each(|before| poll(ctx, before, guard.into()))?;
    }
    let Some(helper) = ctx.find_global(module, helpers::POLL.as_bytes()) else { return Ok(false) };
    describe_helper(ctx, module, helpers::POLL, &[AttrKind::Cold, AttrKind::NoUnwind], &[]);
    // Stores are done by then, for whoever catches the interrupt. Loads may still leave the loop.
    let effects = MemoryEffects::READ_ONLY.with(MemoryEffects::INACCESSIBLE, 3);
    add_to_function(ctx, helper, Attribute::Int(AttrKind::Memory, effects.0));
    Ok(true)
}

/// The definitions, each after those that it calls, but for cycles.
fn callees_first(ctx: &Context, module: Module) -> Vec<Global> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending: Vec<(Global, bool)> = ctx.functions(module).map(|it| (it, false)).collect();
    while let Some((function, is_leaving)) = pending.pop() {
        if is_leaving {
            order.push(function);
        } else if !ctx.is_declaration(function) && seen.insert(function) {
            pending.push((function, true));
            pending.extend(
                ctx.function_insts(function).filter_map(|it| Some((ctx.called_function(it)?, false))),
            );
        }
    }
    order
}

struct Planner {
    /// Whether LLVM's optimiser comes later, so that it may yet find a loop to be counted.
    is_for_llvm: bool,
    /// A poll goes before each.
    polls: Vec<Inst>,
    chunks: Vec<(chunks::Chunked, u64)>,
}

impl Planner {
    fn new(is_for_llvm: bool) -> Planner {
        Planner { is_for_llvm, polls: Vec::new(), chunks: Vec::new() }
    }

    /// Returns the work of a call, up to its first poll.
    fn plan(&mut self, ctx: &mut Context, function: Global, work: &Work, is_optimized: bool) -> Result<u64> {
        let analyses = if !has_edge_upwards(ctx, function) {
            None
        } else {
            if self.is_for_llvm {
                passes::run(ctx, ctx[function].module, Some(function), &[Pass::LoopRotate])?;
            }
            is_optimized.then(|| simplify_loops(ctx, function)).flatten().or_else(|| {
                let dominators = DominatorTree::new(ctx, function);
                let loops = LoopInfo::new(&dominators);
                Some((dominators, loops))
            })
        };
        let order = analyses.iter().flat_map(|(dominators, _)| dominators.cfg().reverse_postorder());
        let positions: FxHashMap<Block, usize> = order.copied().zip(0..).collect();
        // By the innermost loop, the work of a turn.
        let mut turns = FxHashMap::<Option<Loop>, u64>::default();
        for block in ctx.blocks(function) {
            let mut own = ctx.insts(block).map(|inst| work.of(ctx, inst)).fold(0, u64::saturating_add);
            self.polls.extend(ctx.insts(block).filter_map(|inst| after_second_return(ctx, inst)));
            if analyses
                .as_ref()
                .is_some_and(|(dominators, _)| closes_irreducible_cycle(dominators, &positions, block))
            {
                self.polls.extend(start_of(ctx, block));
                own = own.max(LONG);
            }
            let total =
                turns.entry(analyses.as_ref().and_then(|(_, loops)| loops.innermost(block))).or_default();
            *total = total.saturating_add(own);
        }
        if let Some((_, loops)) = &analyses {
            for l in loops.inner_first() {
                checkpoint_at(l.index());
                let whole = self.plan_loop(ctx, loops, l, turns[&Some(l)]);
                let total = turns.entry(loops.parent(l)).or_default();
                *total = total.saturating_add(whole);
            }
        }
        let total = turns[&None];
        if total < LONG_CALLS || !ctx.is_used(function) {
            return Ok(total);
        }
        self.polls.extend(ctx.function_insts(function).find(|&it| ctx[it].opcode != Opcode::Alloca));
        Ok(LONG)
    }

    /// Returns the loop's work.
    fn plan_loop(&mut self, ctx: &Context, loops: &LoopInfo, l: Loop, turn: u64) -> u64 {
        let (counter, most_turns) = (Counter::of(ctx, loops, l), LONG / turn.max(1));
        if let Some(count) =
            counter.as_ref().and_then(|it| it.constant_count(ctx)).filter(|&it| it <= most_turns)
        {
            return count * turn;
        }
        let is_light = most_turns >= FEWEST_TURNS;
        match is_light.then(|| chunks::Chunked::new(ctx, loops, l, counter, self.is_for_llvm)).flatten() {
            Some(chunked) => self.chunks.push((chunked, 1 << most_turns.ilog2())),
            None => self.polls.extend(start_of(ctx, loops.header(l))),
        }
        LONG
    }
}

/// Whether an edge leads back to the block from one that it does not dominate.
fn closes_irreducible_cycle(
    dominators: &DominatorTree,
    positions: &FxHashMap<Block, usize>,
    block: Block,
) -> bool {
    let Some(own) = positions.get(&block) else { return false };
    let goes_back = |from: &Block| positions.get(from).is_some_and(|it| it >= own);
    dominators.cfg().predecessors(block).filter(goes_back).any(|from| !dominators.dominates(block, from))
}

/// Where a `longjmp` to this instruction goes on. The child of a `vfork` must not run the host.
fn after_second_return(ctx: &Context, inst: Inst) -> Option<Inst> {
    let is_vfork = || ctx.called_function(inst).is_some_and(|it| ctx.name(it) == b"vfork");
    if !ctx[inst].opcode.is_call() || !returns_twice(ctx, inst) || is_vfork() {
        return None;
    }
    ctx[inst].next.or_else(|| start_of(ctx, ctx.inst_successors(inst).next()?))
}

/// `None` in the funclets of Windows, where a call needs more than this gives it.
fn start_of(ctx: &Context, block: Block) -> Option<Inst> {
    let first = ctx.first_non_phi(block)?;
    match ctx[first].opcode {
        Opcode::LandingPad => ctx[first].next,
        opcode => (!opcode.is_eh_pad()).then_some(first),
    }
}

fn poll(ctx: &mut Context, before: Inst, guard: Value) -> Result<()> {
    let mut b = Builder::before(ctx, before);
    let word = byte_offset(&mut b, guard, 8 * helpers::ALERT_WORD)?;
    let alert = b.load(Type::I64, word, Access { volatile: true, ..b.access_to(Type::I64)? })?;
    let is_alerted = b.icmp_int(IntPredicate::Ne, alert.into(), Int::zero(64))?;
    let (detour, rest) = branch_off(ctx, before, is_alerted)?;
    let mut b = Builder::new(ctx, Position::End(detour));
    call_helper(&mut b, helpers::POLL, Type::VOID, &[guard])?;
    b.br(rest).map(drop)
}
