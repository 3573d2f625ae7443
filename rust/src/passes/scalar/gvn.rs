//! Global value numbering down the dominator tree: equal computations, loads of what is known, and what a
//! branch's condition says about the code below it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::analysis::conditions::{Comparison, implied};
use crate::analysis::{DominatorTree, IdMap};
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::dead_code::{delete_together, reachable_cfg};
use crate::transform::memory::accesses::{set_pointer, simple_load};
use crate::transform::memory::available::AvailableValues;
use crate::transform::phis::incoming_index;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::{is_computation, simplify};
use crate::transform::ssa::Temporaries;

/// How many comparisons of one value are consulted, and how many parts of one condition are recorded.
const MAX_FACTS: usize = 8;

struct Numbering<'a> {
    layout: &'a DataLayout,
    dominators: &'a DominatorTree,
    available: AvailableValues<'a>,
    /// The latest instruction with each hash. In preorder, one that no longer dominates never will again.
    leaders: FxHashMap<u64, Inst>,
    /// What holds in the dominators of the present block.
    constants: FxHashMap<Value, Value>,
    comparisons: FxHashMap<Value, Vec<Comparison>>,
    /// The entries of those two, with the depth at which each was made, and whether it is a comparison.
    recorded: Vec<(u32, Value, bool)>,
    temporaries: Temporaries,
    replaced: Vec<Inst>,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let dominators = DominatorTree::from_cfg(reachable_cfg(ctx, function));
    let cfg = dominators.cfg();
    let mut numbering = Numbering {
        layout,
        dominators: &dominators,
        available: AvailableValues::new(ctx, layout, cfg),
        leaders: FxHashMap::default(),
        constants: FxHashMap::default(),
        comparisons: FxHashMap::default(),
        recorded: Vec::new(),
        temporaries: Temporaries::default(),
        replaced: Vec::new(),
    };
    // Siblings go in reverse postorder, so that a join comes after the arms that lead to it.
    let ranks: IdMap<Block, u32> = cfg.reverse_postorder().iter().copied().zip(0..).collect();
    let mut pending = vec![cfg.blocks()[0]];
    while let Some(block) = pending.pop() {
        numbering.block(ctx, function, block);
        let start = pending.len();
        pending.extend(dominators.children(block));
        pending[start..].sort_unstable_by_key(|&it| std::cmp::Reverse(ranks[it]));
    }
    delete_together(ctx, &numbering.replaced);
    numbering.temporaries.promote(ctx, function);
}

impl Numbering<'_> {
    fn block(&mut self, ctx: &mut Context, function: Global, block: Block) {
        self.enter(ctx, block);
        let (mut rest, mut position) = (ctx[block].first, 0);
        while let Some(inst) = rest {
            rest = ctx[inst].next;
            if !self.constants.is_empty() && ctx[inst].opcode != Opcode::Phi {
                (0..ctx.operands(inst).len()).for_each(|index| self.substitute(ctx, inst, index));
            }
            let is_event = self.available.settle(ctx, block, position, inst);
            let mut value = simplify(ctx, self.layout, inst)
                .or_else(|| self.decided(ctx, inst))
                .or_else(|| self.leader(ctx, block, inst));
            if is_event && value.is_none() && simple_load(ctx, inst).is_some() {
                value = self.forward(ctx, function, block, position, inst);
            }
            if let Some(value) = value {
                ctx.replace_uses(inst, value);
                self.replaced.push(inst);
                if is_event {
                    self.available.forget(block, position);
                }
            }
            position += usize::from(is_event);
        }
        let successors = self.dominators.cfg().successors(block);
        if !self.constants.is_empty()
            && let (1, Some(successor)) = (successors.len(), successors.clone().next())
        {
            for phi in ctx.phis(successor).collect::<SmallVec<[Inst; 8]>>() {
                incoming_index(ctx, phi, block)
                    .into_iter()
                    .for_each(|index| self.substitute(ctx, phi, index));
            }
        }
    }

    fn substitute(&self, ctx: &mut Context, inst: Inst, index: usize) {
        if let Some(&constant) = self.constants.get(&ctx.operand(inst, index)) {
            ctx.set_operand(inst, index, constant);
        }
    }

    /// Drops the facts of the blocks that were left, and records those of the only edge into `block`.
    fn enter(&mut self, ctx: &mut Context, block: Block) {
        let depth = self.dominators.depth(block);
        while let Some((_, value, is_comparison)) = self.recorded.pop_if(|it| it.0 >= depth) {
            if is_comparison {
                self.comparisons.get_mut(&value).and_then(Vec::pop);
            } else {
                self.constants.remove(&value);
            }
        }
        let mut predecessors = self.dominators.cfg().predecessors(block);
        let branch = predecessors
            .next()
            .filter(|_| predecessors.len() == 0)
            .and_then(|it| ctx.as_branch(ctx.terminator(it)?));
        let mut pending: SmallVec<[(Value, bool); 4]> =
            branch.map(|it| (it.condition, it.then == block)).into_iter().collect();
        for _ in 0..MAX_FACTS {
            let Some((condition, truth)) = pending.pop() else { return };
            self.equate(depth, condition, ctx.const_bool(truth));
            pending.extend(
                ctx.match_logical(condition, truth).into_iter().flat_map(|(a, b)| [(a, truth), (b, truth)]),
            );
            if let Some((predicate, lhs, rhs)) = ctx.match_icmp(condition) {
                let predicate = if truth { predicate } else { predicate.inverse() };
                if predicate == IntPredicate::Eq && ctx.as_int(rhs).is_some() {
                    self.equate(depth, lhs, rhs);
                }
                self.comparisons.entry(lhs).or_default().push((predicate, lhs, rhs));
                self.recorded.push((depth, lhs, true));
            }
        }
    }

    fn equate(&mut self, depth: u32, value: Value, constant: Value) {
        if !value.is_constant() && !self.constants.contains_key(&value) {
            self.constants.insert(value, constant);
            self.recorded.push((depth, value, false));
        }
    }

    fn decided(&self, ctx: &mut Context, inst: Inst) -> Option<Value> {
        let question = ctx.match_icmp(inst.into()).filter(|_| ctx[inst].ty == Type::I1)?;
        let facts = [question.1, question.2].into_iter().filter_map(|it| self.comparisons.get(&it));
        let answer = facts
            .flat_map(|it| it.iter().rev().take(MAX_FACTS))
            .find_map(|&fact| implied(ctx, fact, question))?;
        Some(ctx.const_bool(answer))
    }

    /// An equal instruction that dominates this one, made fit to stand for it.
    fn leader(&mut self, ctx: &mut Context, block: Block, inst: Inst) -> Option<Value> {
        let InstData { opcode, ty, detail, .. } = ctx[inst];
        let is_pure_call = opcode == Opcode::Call
            && !matches!(ty, Type::VOID | Type::TOKEN)
            && !is_musttail(ctx, inst)
            && !ctx.may_read_memory(inst)
            && !ctx.may_write_memory(inst)
            && !ctx.call_has(inst, AttrKind::Convergent);
        if !is_computation(opcode) && opcode != Opcode::Phi && !is_pure_call {
            return None;
        }
        let mut operands = SmallVec::<[Value; 4]>::from_slice(ctx.operands(inst));
        // Ids order the operands for the hash alone, so they decide nothing.
        if opcode.is_commutative() {
            operands.sort_unstable();
        }
        let hash = FxBuildHasher.hash_one((
            opcode,
            ty,
            detail,
            &operands[..],
            (opcode == Opcode::Phi).then_some(block),
        ));
        let is_equal = |&leader: &Inst| {
            let is_swapped = || {
                opcode.is_commutative()
                    && ctx.is_same_operation(leader, inst)
                    && ctx.operands(leader).iter().eq(ctx.operands(inst).iter().rev())
            };
            let is_in_reach =
                |own: Block| own == block || opcode != Opcode::Phi && self.dominators.dominates(own, block);
            ctx[leader].block.is_some_and(is_in_reach)
                && (ctx.is_identical_when_defined(leader, inst) || is_swapped())
        };
        let Some(leader) = self.leaders.get(&hash).copied().filter(is_equal) else {
            self.leaders.insert(hash, inst);
            return None;
        };
        ctx.intersect_flags(leader, inst);
        Some(leader.into())
    }

    /// The value of a load. Where paths bring different ones, it is left to read a temporary.
    fn forward(
        &mut self,
        ctx: &mut Context,
        function: Global,
        block: Block,
        position: usize,
        load: Inst,
    ) -> Option<Value> {
        let (sources, ty) = (self.available.sources(ctx, block, position)?, ctx[load].ty);
        let first = sources[0].1;
        let is_one = sources.iter().all(|it| it.1 == first);
        if !is_one && (ctx.is_aggregate(ty) || sources.iter().any(|it| ctx.type_of(it.1.value) != ty)) {
            return None;
        }
        for &(_, source) in &sources {
            match ctx.match_inst(source.value, Opcode::Load) {
                Some(earlier) if ctx[earlier].ty == ty => ctx.intersect_flags(earlier, load),
                Some(earlier) => ctx.drop_poison_flags(earlier),
                None => {}
            }
        }
        if is_one {
            return Some(Rewriter::new(ctx, self.layout, load).cut(first.value, first.offset, ty));
        }
        let slot = self.temporaries.add(ctx, function, ty);
        for (from, source) in sources {
            let end = ctx.terminator(from?)?;
            Temporaries::set(ctx, slot, source.value, end);
        }
        set_pointer(ctx, load, slot);
        None
    }
}
