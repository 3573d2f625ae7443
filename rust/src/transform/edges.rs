//! Edges between blocks: asking where they lead, dropping them, and leading them elsewhere.

use smallvec::SmallVec;

use super::dead_code::{erase_if_dead, is_address_taken, replace_inst};
use super::phis::{incoming_value, merge_values, remove_incoming};
use crate::analysis::loops::{LOOP_HINTS, only};
use crate::ir::*;

const PROFILE: MdKind = MdKind::fixed("prof");

/// The source of the only edge into `block`.
pub fn only_predecessor(ctx: &Context, block: Block) -> Option<Block> {
    let mut predecessors = ctx.predecessors(block);
    predecessors.next().filter(|_| predecessors.next().is_none())
}

/// Whether `target` is another block, which nothing but one edge from `from` leads to.
pub fn is_only_way_in(ctx: &Context, from: Block, target: Block) -> bool {
    target != from && only_predecessor(ctx, target) == Some(from) && !is_address_taken(ctx, target)
}

/// Where a conditional `br` or a `switch` goes when its condition is `constant`.
pub fn taken_edge(ctx: &Context, terminator: Inst, constant: Value) -> Option<Block> {
    let int = ctx.as_int(constant)?;
    if ctx[terminator].opcode == Opcode::Switch {
        let case = ctx.cases(terminator).find(|&(case, _)| case == constant);
        return case.map(|(_, target)| target).or(ctx.operand(terminator, 1).as_block());
    }
    ctx.match_cond_br(terminator).map(|(_, then, otherwise)| if int.is_one() { then } else { otherwise })
}

/// For a terminator whose edges have changed.
pub fn drop_branch_weights(ctx: &mut Context, terminator: Inst) {
    if ctx.attachment(terminator, PROFILE).is_some() {
        ctx.set_attachment(terminator, PROFILE, None);
    }
}

/// Puts a `br` or `unreachable` in the place of a terminator. Phis are left as they are.
pub fn replace_terminator(ctx: &mut Context, old: Inst, opcode: Opcode, operands: &[Value]) {
    let new = Unchecked::before(ctx, old).terminate(opcode, operands);
    if let (Opcode::Br, Some(hints)) = (opcode, ctx.attachment(old, LOOP_HINTS)) {
        ctx.set_attachment(new, LOOP_HINTS, Some(hints));
    }
    ctx.delete_inst(old);
}

/// Makes a `br` or `switch` go only to `target`, which is one of its successors.
pub fn keep_only_edge(ctx: &mut Context, terminator: Inst, target: Block) {
    let Some(block) = ctx[terminator].block else { return };
    let mut kept = false;
    for successor in ctx.inst_successors(terminator).collect::<SmallVec<[Block; 4]>>() {
        if successor != target || std::mem::replace(&mut kept, true) {
            remove_incoming(ctx, successor, block);
        }
    }
    let condition = ctx.operand(terminator, 0);
    replace_terminator(ctx, terminator, Opcode::Br, &[target.into()]);
    erase_if_dead(ctx, condition);
}

/// Appends `target` to `block`, which jumps to it, if nothing else leads there.
pub fn merge_successor(ctx: &mut Context, block: Block, target: Block) -> Option<()> {
    if !is_only_way_in(ctx, block, target) {
        return None;
    }
    while let Some(phi) = ctx[target].first.filter(|&it| ctx[it].opcode == Opcode::Phi) {
        replace_inst(ctx, phi, ctx.operand(phi, 0));
    }
    ctx.delete_inst(ctx.terminator(block)?);
    ctx.move_tail(ctx[target].first?, block);
    ctx.replace_uses(target, block);
    ctx.delete_block(target);
    Some(())
}

/// Leads the edges from `sources`, which has a block once for each, through a new block. Returns its jump.
pub fn funnel_edges(ctx: &mut Context, block: Block, sources: &[Block]) -> Option<Inst> {
    let can_split = |&from: &Block| {
        ctx.terminator(from)
            .is_some_and(|it| matches!(ctx[it].opcode, Opcode::Br | Opcode::Switch | Opcode::Invoke))
    };
    if ctx[ctx.first_non_phi(block)?].opcode.is_eh_pad() || !sources.iter().all(can_split) {
        return None;
    }
    let new = ctx.add_block(ctx[block].function?, b"", Some(block));
    for phi in ctx.phis(block).collect::<SmallVec<[Inst; 8]>>() {
        let entries: Vec<_> =
            sources.iter().filter_map(|&from| Some((incoming_value(ctx, phi, from)?, from))).collect();
        let merged = only(entries.iter().map(|&(value, _)| value))
            .unwrap_or_else(|| merge_values(ctx, new, ctx[phi].ty, &entries));
        ctx.push_incoming(phi, merged, new);
    }
    for &from in sources {
        remove_incoming(ctx, block, from);
        let end = ctx.terminator(from)?;
        ctx.operand_indices(end, block.into()).into_iter().for_each(|index| ctx.set_operand(end, index, new));
    }
    Some(Unchecked::new(ctx, Position::End(new)).br(block))
}
