//! Edges between blocks: asking where they lead, dropping them, and leading them elsewhere.

use smallvec::SmallVec;

use super::calls::invoke_to_call;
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
    if let Some(switch) = ctx.as_switch(terminator) {
        let case = ctx.cases(terminator).find(|&(case, _)| case == constant);
        return Some(case.map_or(switch.default, |(_, target)| target));
    }
    ctx.as_branch(terminator).map(|branch| if int.is_one() { branch.then } else { branch.otherwise })
}

/// Makes a jump of a `br` or `switch` whose condition is a constant.
pub fn fold_constant_branch(ctx: &mut Context, terminator: Inst) {
    let target = ctx.condition_of(terminator).and_then(|it| taken_edge(ctx, terminator, it));
    if let Some(target) = target {
        keep_only_edge(ctx, terminator, target);
    }
}

/// Makes the edges from `from` to `old` lead to `new`, and counts them. Phis are left as they are.
pub fn redirect_edges(ctx: &mut Context, from: Block, old: Block, new: Block) -> usize {
    let Some(terminator) = ctx.terminator(from) else { return 0 };
    let indices = ctx.operand_indices(terminator, old.into());
    indices.iter().for_each(|&index| ctx.set_operand(terminator, index, new));
    indices.len()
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
    let condition = ctx.condition_of(terminator);
    replace_terminator(ctx, terminator, Opcode::Br, &[target.into()]);
    if let Some(condition) = condition {
        erase_if_dead(ctx, condition);
    }
}

/// Removes every edge from `from` to `to`, with their entries in phis. One that the terminator can't do without
/// leads to `unreachable`. Not for the terminators of funclets.
pub fn remove_edge(ctx: &mut Context, from: Block, to: Block) {
    let (Some(end), Some(function)) = (ctx.terminator(from), ctx[from].function) else { return };
    ctx.remove_phi_entries(to, from);
    let operands = ctx.operands(end).to_vec();
    match ctx[end].opcode {
        Opcode::Br => {
            let other = ctx.inst_successors(end).find(|&it| it != to).map(Value::from);
            let opcode = if other.is_some() { Opcode::Br } else { Opcode::Unreachable };
            return replace_terminator(ctx, end, opcode, other.as_slice());
        }
        Opcode::Invoke if ctx.unwind_block(end) == Some(to) => return invoke_to_call(ctx, end),
        Opcode::Switch => {
            let cases = operands[2..].chunks_exact(2).filter(|case| case[1] != to.into()).flatten();
            ctx.set_operands(end, &operands[..2].iter().chain(cases).copied().collect::<Vec<_>>());
        }
        Opcode::IndirectBr => {
            ctx.set_operands(end, &operands.into_iter().filter(|&it| it != to.into()).collect::<Vec<_>>());
        }
        _ => {}
    }
    drop_branch_weights(ctx, end);
    if ctx.inst_successors(end).any(|it| it == to) {
        let dead_end = ctx.add_block(function, b"", ctx[from].next);
        Unchecked::new(ctx, Position::End(dead_end)).terminate(Opcode::Unreachable, &[]);
        redirect_edges(ctx, from, to, dead_end);
    }
}

/// Appends `target` to `block`, which jumps to it, if nothing else leads there.
pub fn merge_successor(ctx: &mut Context, block: Block, target: Block) -> Option<()> {
    if !is_only_way_in(ctx, block, target) {
        return None;
    }
    while let Some(phi) = ctx[target].first.filter(|&it| ctx[it].opcode == Opcode::Phi) {
        replace_inst(ctx, phi, incoming_value(ctx, phi, block)?);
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
        redirect_edges(ctx, from, block, new);
    }
    Some(Unchecked::new(ctx, Position::End(new)).br(block))
}

/// How many times as likely one edge must be for the other to count as unlikely.
const LIKELY: u64 = 1000;

/// The edge that a `br` takes if its condition has this `truth`.
pub fn mark_edge_unlikely(ctx: &mut Context, branch: Inst, truth: bool) {
    let weight = |it: bool| if it == truth { 1 } else { 2 * LIKELY as i64 };
    let [then, otherwise] = [true, false].map(|it| ctx.const_i64(Type::I32, weight(it)));
    let fields =
        [ctx.md_string(b"branch_weights"), ctx.md_value(then), ctx.md_value(otherwise)].map(Field::Md);
    let weights = ctx.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields: fields.into() });
    ctx.set_attachment(branch, PROFILE, Some(weights));
}

/// The target that a branch's weights say it seldom goes to.
pub fn unlikely_target(ctx: &Context, branch: Inst) -> Option<Block> {
    let (Branch { then, otherwise, .. }, weights) =
        (ctx.as_branch(branch)?, ctx.node(ctx.attachment(branch, PROFILE)?)?);
    let [first, second] = weights.fields.last_chunk()?.map(|field| match ctx[field.md()?].content {
        Metadata::Value(weight) => ctx.as_int(weight)?.to_u64(),
        _ => None,
    });
    let is_rare = |own: u64, other: u64| own.saturating_mul(LIKELY) < other;
    is_rare(first?, second?).then_some(then).or(is_rare(second?, first?).then_some(otherwise))
}
