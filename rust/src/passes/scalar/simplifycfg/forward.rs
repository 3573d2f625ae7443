//! Leads edges past blocks that only pass control on.

use smallvec::SmallVec;

use super::Simplifier;
use crate::analysis::loops::LOOP_HINTS;
use crate::ir::fold::compare_ints;
use crate::ir::*;
use crate::transform::phis::{incoming_block, incoming_value, remove_incoming};

/// The edges into a block, as terminators and operand indices, if all can be led elsewhere.
fn edges_into(ctx: &Context, block: Block) -> Option<SmallVec<[(Inst, usize); 4]>> {
    let mut edges = SmallVec::new();
    for slot in ctx.uses(block) {
        let user = ctx.user(slot).as_inst()?;
        match ctx[user].opcode {
            Opcode::Phi => {}
            Opcode::Br | Opcode::Switch if ctx[user].block.is_some() => {
                edges.push((user, ctx.use_index(slot)))
            }
            _ => return None,
        }
    }
    Some(edges)
}

/// Whether the block's values are used only in it, and by phis on the edges out of it.
fn keeps_its_values(ctx: &Context, block: Block) -> bool {
    ctx.insts(block).flat_map(|inst| ctx.uses(inst)).all(|slot| {
        ctx.user(slot).as_inst().is_some_and(|user| match ctx[user].opcode {
            Opcode::Phi => incoming_block(ctx, user, ctx.use_index(slot)) == Some(block),
            _ => ctx[user].block == Some(block),
        })
    })
}

/// What each phi of `target` would take from `from`, if that went there without passing `block`. `None` if
/// `from` goes there already with other values.
fn passed_values(
    ctx: &Context,
    from: Block,
    block: Block,
    target: Block,
) -> Option<SmallVec<[(Inst, Value); 4]>> {
    let passed = |phi| {
        let mut value = incoming_value(ctx, phi, block)?;
        if let Some(own) = value.as_inst().filter(|&it| ctx[it].block == Some(block)) {
            value = incoming_value(ctx, Some(own).filter(|&it| ctx[it].opcode == Opcode::Phi)?, from)?;
        }
        incoming_value(ctx, phi, from).is_none_or(|it| it == value).then_some((phi, value))
    };
    ctx.phis(target).map(passed).collect()
}

fn reroute(ctx: &mut Context, (terminator, index): (Inst, usize), block: Block, target: Block) -> Option<()> {
    let from = ctx[terminator].block?;
    passed_values(ctx, from, block, target)?
        .into_iter()
        .for_each(|(phi, value)| ctx.push_incoming(phi, value, from));
    remove_incoming(ctx, block, from);
    ctx.set_operand(terminator, index, target);
    Some(())
}

impl Simplifier<'_> {
    /// Removes a block that has only phis and a jump.
    pub(super) fn bypass(&mut self, block: Block) -> Option<()> {
        let ctx = &mut *self.ctx;
        let jump = ctx.first_non_phi(block)?;
        let target =
            ctx.match_jump(jump).filter(|&it| it != block && Some(block) != ctx[self.function].first)?;
        let (edges, hints) = (edges_into(ctx, block)?, ctx.attachment(jump, LOOP_HINTS));
        let can_move = |&(terminator, _): &(Inst, usize)| {
            let has_other_hints = hints.is_some() && ctx.attachment(terminator, LOOP_HINTS).is_some();
            !has_other_hints
                && ctx[terminator].block.is_some_and(|from| passed_values(ctx, from, block, target).is_some())
        };
        // A loop keeps its one way in and its one way back.
        let is_funnel = edges.len() > 1 && (self.headers.contains(&target) || self.headers.contains(&block));
        if is_funnel || !keeps_its_values(ctx, block) || !edges.iter().all(can_move) {
            return None;
        }
        for edge in edges {
            reroute(ctx, edge, block, target)?;
            hints.iter().for_each(|&it| ctx.set_attachment(edge.0, LOOP_HINTS, Some(it)));
        }
        self.erase_orphan(block)
    }

    /// Where a block only tests a phi, the edges that bring a constant go straight to the outcome.
    pub(super) fn thread(&mut self, block: Block) -> Option<()> {
        let ctx = &mut *self.ctx;
        let (branch, first) = (ctx.terminator(block)?, ctx.first_non_phi(block)?);
        let Branch { condition, then, otherwise } =
            ctx.as_branch(branch).filter(|_| !self.headers.contains(&block))?;
        let (tested, comparison) = match ctx.match_icmp(condition) {
            _ if first == branch => (condition, None),
            Some((predicate, lhs, rhs)) if condition == first.into() && ctx[first].next == Some(branch) => {
                (lhs, Some((predicate, ctx.as_int(rhs)?.clone())))
            }
            _ => return None,
        };
        let phi = ctx.match_inst(tested, Opcode::Phi).filter(|&it| ctx[it].block == Some(block))?;
        if !ctx.incoming(phi).any(|(value, _)| value.is_constant()) || !keeps_its_values(ctx, block) {
            return None;
        }
        let mut moved = None;
        for edge in edges_into(ctx, block)? {
            let known = ctx[edge.0].block.and_then(|from| ctx.as_int(incoming_value(ctx, phi, from)?));
            let holds = known.map(|known| {
                comparison.as_ref().map_or(known.is_one(), |(it, bound)| compare_ints(*it, known, bound))
            });
            let target = holds
                .map(|holds| if holds { then } else { otherwise })
                .filter(|it| *it != block && !self.headers.contains(it));
            moved = target.and_then(|target| reroute(ctx, edge, block, target)).or(moved);
        }
        moved
    }
}
