//! Turns branches over a few cheap instructions into straight code.

use smallvec::SmallVec;

use super::Simplifier;
use crate::analysis::loops::LOOP_HINTS;
use crate::ir::*;
use crate::transform::dead_code::erase_if_dead;
use crate::transform::edges::{
    drop_branch_weights, is_only_way_in, merge_successor, replace_terminator, unlikely_target,
};
use crate::transform::phis::{add_incoming_like, incoming_index, incoming_value, remove_incoming};
use crate::transform::rewriter::Rewriter;

/// How many instructions may run where they did not before, and how many selects may take a branch's place.
const MAX_SPECULATED: usize = 4;
const MAX_SELECTS: usize = 3;
/// The same for a second test that joins a first.
const MAX_JOINED: usize = 2;
const MAX_PHIS: usize = 16;

type Insts = SmallVec<[Inst; 4]>;

/// All but the terminator of a block that only `from` leads to, if it is cheap and harmless to run anyway.
fn speculable(ctx: &Context, block: Block, from: Block) -> Option<Insts> {
    if !is_only_way_in(ctx, from, block) {
        return None;
    }
    let insts: Insts =
        ctx.insts(block).take(MAX_SPECULATED + 1).filter(|&it| !ctx[it].opcode.is_terminator()).collect();
    let is_cheap = |&inst: &Inst| match ctx[inst].opcode {
        Opcode::FDiv | Opcode::FRem => false,
        Opcode::SDiv => {
            ctx.as_int(ctx.operand(inst, 1)).is_some_and(|it| it.is_power_of_two() && !it.is_negative())
        }
        Opcode::Call => {
            ctx.called_intrinsic(inst).is_some()
                && ctx.lane_width(inst.into()).is_some()
                && ctx.is_safe_to_speculate(inst)
        }
        opcode => !opcode.is_division() && ctx.is_safe_to_speculate(inst),
    };
    (insts.len() <= MAX_SPECULATED && insts.iter().all(is_cheap)).then_some(insts)
}

fn hoist(ctx: &mut Context, insts: &[Inst], before: Inst) {
    for &inst in insts {
        ctx.drop_ub_promises(inst);
        ctx.place_inst(inst, Position::Before(before));
    }
}

/// Each phi of `join` with what it takes from the two blocks, where that differs.
fn differences(
    ctx: &Context,
    join: Block,
    first: Block,
    second: Block,
) -> Option<SmallVec<[(Inst, Value, Value); 4]>> {
    let mut found = SmallVec::new();
    for (count, phi) in ctx.phis(join).enumerate() {
        let (a, b) = (
            incoming_value(ctx, phi, first).filter(|_| count < MAX_PHIS)?,
            incoming_value(ctx, phi, second)?,
        );
        found.extend((a != b).then_some((phi, a, b)));
    }
    Some(found)
}

impl Simplifier<'_> {
    /// A triangle or a diamond becomes selects.
    pub(super) fn flatten(&mut self, block: Block) -> Option<()> {
        let ctx = &mut *self.ctx;
        let branch = ctx.terminator(block)?;
        let Branch { condition, then, otherwise } = ctx.as_branch(branch)?;
        let arm = |side: Block| Some((ctx.match_jump(ctx.terminator(side)?)?, speculable(ctx, side, block)?));
        let (join, ends, insts) = match (arm(then), arm(otherwise)) {
            (Some((a, first)), Some((b, second))) if a == b => {
                (a, [then, otherwise], [first, second].concat())
            }
            (Some((join, insts)), _) if join == otherwise => (join, [then, block], insts.to_vec()),
            (_, Some((join, insts))) if join == then => (join, [block, otherwise], insts.to_vec()),
            _ => return None,
        };
        let differing = differences(ctx, join, ends[0], ends[1])?;
        let carries_hints = ends
            .iter()
            .any(|&it| ctx.terminator(it).is_some_and(|it| ctx.attachment(it, LOOP_HINTS).is_some()));
        if insts.len() > MAX_SPECULATED || differing.len() > MAX_SELECTS || join == block || carries_hints {
            return None;
        }
        hoist(ctx, &insts, branch);
        for (phi, a, b) in differing {
            let chosen = Rewriter::new(ctx, self.layout, branch).select(condition, a, b);
            ends.iter().for_each(|&end| {
                incoming_index(ctx, phi, end)
                    .into_iter()
                    .for_each(|index| ctx.set_operand(phi, index, chosen))
            });
        }
        if !ends.contains(&block) {
            add_incoming_like(ctx, join, block, ends[0]);
        }
        replace_terminator(ctx, branch, Opcode::Br, &[join.into()]);
        erase_if_dead(ctx, condition);
        ends.into_iter().filter(|&it| it != block).try_for_each(|arm| self.erase_orphan(arm))
    }

    /// Two tests in a row with one outcome in common become one.
    pub(super) fn join_tests(&mut self, block: Block) -> Option<()> {
        let ctx = &mut *self.ctx;
        let branch = ctx.terminator(block).filter(|&it| ctx.attachment(it, LOOP_HINTS).is_none())?;
        let Branch { condition: first, then, otherwise } = ctx.as_branch(branch)?;
        let (inner, common, second_branch, insts) =
            [(then, otherwise), (otherwise, then)].into_iter().find_map(|(inner, common)| {
                let second_branch = ctx.terminator(inner)?;
                let second = ctx.as_branch(second_branch)?;
                if (second.then == common) == (second.otherwise == common) || inner == common {
                    return None;
                }
                let insts = speculable(ctx, inner, block).filter(|it| it.len() <= MAX_JOINED)?;
                differences(ctx, common, block, inner)?.is_empty().then_some((
                    inner,
                    common,
                    second_branch,
                    insts,
                ))
            })?;
        hoist(ctx, &insts, branch);
        let Branch { condition: second, then: second_then, .. } = ctx.as_branch(second_branch)?;
        let decided = ctx.const_bool(second_then == common);
        let mut builder = Rewriter::new(ctx, self.layout, branch);
        let both = if then == inner {
            builder.select(first, second, decided)
        } else {
            builder.select(first, decided, second)
        };
        ctx.set_operand(second_branch, Branch::CONDITION, both);
        if [branch, second_branch].iter().any(|&it| unlikely_target(ctx, it) != Some(common)) {
            drop_branch_weights(ctx, second_branch);
        }
        remove_incoming(ctx, common, block);
        replace_terminator(ctx, branch, Opcode::Br, &[inner.into()]);
        merge_successor(ctx, block, inner)
    }
}
