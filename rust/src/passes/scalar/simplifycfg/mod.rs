//! Simplifies the control flow: constant branches, straight chains, empty blocks, and code that cannot run.

mod flatten;
mod forward;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::{Cfg, IdMap};
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::dead_code::{is_address_taken, reachable_cfg, remove_unreachable_blocks, replace_inst};
use crate::transform::edges::{
    drop_branch_weights, keep_only_edge, merge_successor, replace_terminator, taken_edge,
};
use crate::transform::phis::remove_incoming;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::simplify_phi;

const MAX_ROUNDS: usize = 8;
/// How many neighbours of a changed block are looked at again in the same round.
const MAX_NEIGHBOURS: usize = 8;
/// A neighbour that ends in a longer switch waits for the next round, or each of its cases would have it read.
const MAX_REVISITED_OPERANDS: usize = 64;

struct Simplifier<'a> {
    ctx: &'a mut Context,
    layout: &'a DataLayout,
    function: Global,
    /// The blocks that an edge leads back to. Threading through one could give its loop two entries.
    headers: FxHashSet<Block>,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    cut_after_dead_ends(ctx, function);
    for _ in 0..MAX_ROUNDS {
        let cfg = reachable_cfg(ctx, function);
        let order = cfg.reverse_postorder();
        let mut simplifier = Simplifier { ctx, layout, function, headers: headers(&cfg) };
        let (mut pending, mut changed): (Vec<Block>, _) = (order.iter().rev().copied().collect(), false);
        while let Some(block) = pending.pop() {
            let mut has_changed = false;
            while simplifier.ctx.is_live(block) && simplifier.simplify(block) {
                has_changed = true;
            }
            if has_changed && simplifier.ctx.is_live(block) {
                let ctx = &*simplifier.ctx;
                let is_short = |end: Inst| ctx.operands(end).len() <= MAX_REVISITED_OPERANDS;
                let neighbours = ctx.predecessors(block).take(MAX_NEIGHBOURS);
                pending.extend(neighbours.filter(|&it| ctx.terminator(it).is_some_and(is_short)));
            }
            changed |= has_changed;
        }
        // Backwards, so that each edge moves once along a chain of empty blocks.
        for &block in order.iter().rev() {
            changed |= simplifier.ctx.is_live(block) && simplifier.bypass(block).is_some();
        }
        if !changed {
            return;
        }
    }
    remove_unreachable_blocks(ctx, function);
}

fn headers(cfg: &Cfg) -> FxHashSet<Block> {
    let order = cfg.reverse_postorder();
    let ranks: IdMap<Block, u32> = order.iter().copied().zip(0..).collect();
    order.iter().flat_map(|from| cfg.successors(*from).filter(|&to| ranks[to] <= ranks[*from])).collect()
}

pub fn thread_conditions(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let tested_phi = |ctx: &Context, block: Block| {
        let phi = ctx.match_inst(ctx.as_branch(ctx.terminator(block)?)?.condition, Opcode::Phi)?;
        (ctx[phi].block == Some(block)).then_some(phi)
    };
    let blocks: Vec<Block> = ctx.blocks(function).filter(|&it| tested_phi(ctx, it).is_some()).collect();
    if blocks.is_empty() {
        return;
    }
    let headers = headers(&Cfg::new(ctx, function));
    let mut simplifier = Simplifier { ctx, layout, function, headers };
    for block in blocks {
        let (is_threaded, ctx) = (simplifier.thread(block).is_some(), &mut *simplifier.ctx);
        let phi = tested_phi(ctx, block).filter(|&it| is_threaded && ctx.operands(it).len() == 2);
        if let Some(phi) = phi.filter(|&it| ctx.operand(it, 0) != it.into()) {
            replace_inst(ctx, phi, ctx.operand(phi, 0));
        }
    }
    remove_unreachable_blocks(ctx, function);
}

/// Ends a block after a call that does not return, and at an access through null.
fn cut_after_dead_ends(ctx: &mut Context, function: Global) {
    let null_is_valid = ctx.function_has(function, AttrKind::NullPointerIsValid);
    let first_dead = |inst: Inst| match ctx[inst].opcode {
        Opcode::Call if ctx.call_has(inst, AttrKind::NoReturn) && !is_musttail(ctx, inst) => ctx[inst].next,
        Opcode::Load | Opcode::Store if !null_is_valid => {
            let MemoryAccess { pointer, access, .. } = ctx.as_memory_access(inst)?;
            (!access.volatile && ctx.type_of(pointer) == Type::PTR && ctx.is_zero(pointer)).then_some(inst)
        }
        _ => None,
    };
    let found = ctx.blocks(function).filter_map(|block| ctx.insts(block).find_map(first_dead));
    for inst in found.filter(|&it| ctx[it].opcode != Opcode::Unreachable).collect::<Vec<_>>() {
        let Some(block) = ctx[inst].block else { continue };
        ctx.split_block(inst);
        ctx.terminator(block)
            .into_iter()
            .for_each(|jump| replace_terminator(ctx, jump, Opcode::Unreachable, &[]));
    }
}

impl Simplifier<'_> {
    fn simplify(&mut self, block: Block) -> bool {
        let ctx = &*self.ctx;
        let Some(terminator) = ctx.terminator(block) else { return false };
        if Some(block) != ctx[self.function].first && ctx.predecessors(block).next().is_none() {
            return self.erase_orphan(block).is_some();
        }
        let outcome = match ctx[terminator].opcode {
            Opcode::Br if let Some(target) = ctx.match_jump(terminator) => self.absorb(block, target),
            Opcode::Br => self
                .decide(terminator)
                .or_else(|| self.flatten(block))
                .or_else(|| self.join_tests(block))
                .or_else(|| self.thread(block)),
            Opcode::Switch => self.decide(terminator).or_else(|| self.trim_switch(block, terminator)),
            Opcode::Unreachable => self.trim_dead_end(terminator),
            _ => None,
        };
        outcome.is_some()
    }

    /// One that holds a token is left for the end of the round, when all its users go too.
    fn erase_orphan(&mut self, block: Block) -> Option<()> {
        let ctx = &mut *self.ctx;
        if is_address_taken(ctx, block) || ctx.insts(block).any(|it| ctx[it].ty == Type::TOKEN) {
            return None;
        }
        for successor in ctx.successors(block).collect::<SmallVec<[Block; 4]>>() {
            remove_incoming(ctx, successor, block);
        }
        while let Some(inst) = ctx[block].last {
            if ctx.is_used(inst) {
                let poison = ctx.poison(ctx[inst].ty);
                ctx.replace_uses(inst, poison);
            }
            ctx.delete_inst(inst);
        }
        ctx.delete_block(block);
        Some(())
    }

    fn absorb(&mut self, block: Block, target: Block) -> Option<()> {
        let ctx = &mut *self.ctx;
        if is_dead_end(ctx, target) && ctx[target].first != ctx[block].first {
            let jump = ctx.terminator(block)?;
            replace_terminator(ctx, jump, Opcode::Unreachable, &[]);
            return Some(());
        }
        merge_successor(ctx, block, target)
    }

    /// A branch or switch that has only one way to go.
    fn decide(&mut self, terminator: Inst) -> Option<()> {
        let ctx = &mut *self.ctx;
        if let Some(phi) = ctx
            .match_inst(ctx.condition_of(terminator)?, Opcode::Phi)
            .filter(|&it| ctx[it].block == ctx[terminator].block)
            && let Some(value) = simplify_phi(ctx, phi)
        {
            replace_inst(ctx, phi, value);
        }
        let condition = ctx.condition_of(terminator)?;
        let mut ways = ctx.inst_successors(terminator).filter(|&it| !is_dead_end(ctx, it));
        let first = ways.next().or_else(|| ctx.inst_successors(terminator).next())?;
        let only = (ctx.is_undef_or_poison(condition) || ways.all(|it| it == first)).then_some(first);
        drop(ways);
        let target = taken_edge(ctx, terminator, condition).or(only)?;
        keep_only_edge(ctx, terminator, target);
        Some(())
    }

    /// Drops the cases that go where the default does, and makes a branch of a single case.
    fn trim_switch(&mut self, block: Block, switch: Inst) -> Option<()> {
        let ctx = &mut *self.ctx;
        let Switch { condition, default } = ctx.as_switch(switch)?;
        let (dropped, kept): (Vec<_>, Vec<_>) = ctx.cases(switch).partition(|&(_, target)| target == default);
        if dropped.is_empty() && kept.len() != 1 {
            return None;
        }
        dropped.iter().for_each(|_| remove_incoming(ctx, default, block));
        if let [(case, target)] = kept[..] {
            let is_equal = Rewriter::new(ctx, self.layout, switch).icmp(IntPredicate::Eq, condition, case);
            replace_terminator(ctx, switch, Opcode::Br, &[is_equal, target.into(), default.into()]);
        } else {
            let cases = kept.into_iter().flat_map(|(case, target)| [case, target.into()]);
            ctx.set_operands(
                switch,
                &[condition, default.into()].into_iter().chain(cases).collect::<Vec<_>>(),
            );
            drop_branch_weights(ctx, switch);
        }
        Some(())
    }

    /// What is sure to run into `unreachable` never runs.
    fn trim_dead_end(&mut self, end: Inst) -> Option<()> {
        let ctx = &mut *self.ctx;
        let last = ctx[end].previous?;
        (ctx.will_return(last) && !ctx.may_throw(last) && !ctx[last].opcode.is_eh_pad() && !ctx.is_used(last))
            .then(|| ctx.delete_inst(last))
    }
}

fn is_dead_end(ctx: &Context, block: Block) -> bool {
    ctx[block].first.is_some_and(|it| ctx[it].opcode == Opcode::Unreachable)
}
