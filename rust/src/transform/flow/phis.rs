//! The entries of phis. A phi has one for each edge, so a predecessor may come twice.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::*;

/// A phi without entries, at the top of `block`.
pub fn insert_phi(ctx: &mut Context, block: Block, ty: Type) -> Inst {
    let top = ctx[block].first.map_or(Position::End(block), Position::Before);
    Unchecked::new(ctx, top).phi(ty)
}

/// A phi with these entries, at the top of `block`.
pub fn merge_values(ctx: &mut Context, block: Block, ty: Type, entries: &[(Value, Block)]) -> Value {
    let phi = insert_phi(ctx, block, ty);
    entries.iter().for_each(|&(value, from)| ctx.push_incoming(phi, value, from));
    phi.into()
}

/// The operand that holds a phi's value for an edge from `from`. The phi and the block's uses are searched
/// in step, since either can be long.
pub fn incoming_index(ctx: &Context, phi: Inst, from: Block) -> Option<usize> {
    let entries = ctx.operands(phi).chunks_exact(2).enumerate();
    entries.zip(ctx.uses(from)).find_map(|((entry, pair), slot)| {
        if pair[1] == from.into() {
            return Some(2 * entry);
        }
        (ctx.user(slot) == phi.into()).then(|| ctx.use_index(slot) - 1)
    })
}

/// The block that the value in this operand of a phi comes from.
pub fn incoming_block(ctx: &Context, phi: Inst, index: usize) -> Option<Block> {
    ctx.operand(phi, index + 1).as_block()
}

pub fn incoming_value(ctx: &Context, phi: Inst, from: Block) -> Option<Value> {
    incoming_index(ctx, phi, from).map(|index| ctx.operand(phi, index))
}

/// Takes the entries of one edge out of the phis of `block`. The last entry moves into the gap.
pub fn remove_incoming(ctx: &mut Context, block: Block, from: Block) {
    for phi in ctx.phis(block).collect::<SmallVec<[Inst; 8]>>() {
        if let Some(index) = incoming_index(ctx, phi, from) {
            let last = ctx.operands(phi).len() - 2;
            for offset in 0..2 {
                ctx.set_operand(phi, index + offset, ctx.operand(phi, last + offset));
            }
            ctx.truncate_operands(phi, last);
        }
    }
}

/// Gives the phis of `block` an entry for `new` with the values that they take from `like`.
pub fn add_incoming_like(ctx: &mut Context, block: Block, new: Block, like: Block) {
    for phi in ctx.phis(block).collect::<SmallVec<[Inst; 8]>>() {
        incoming_value(ctx, phi, like).into_iter().for_each(|value| ctx.push_incoming(phi, value, new));
    }
}

/// Replaces each phi that has one value besides itself, as does that of a variable which a loop only reads.
pub fn remove_needless_phis(ctx: &mut Context, function: Global) {
    let mut pending: Vec<Inst> = ctx.blocks(function).flat_map(|it| ctx.phis(it)).collect();
    let (mut queued, mut removed) = (FxHashSet::default(), Vec::new());
    while !pending.is_empty() {
        checkpoint();
        queued.clear();
        for phi in std::mem::take(&mut pending) {
            let Some(value) = only_value(ctx, phi) else { continue };
            let users = ctx.users(phi).filter_map(Value::as_inst).filter(|&it| ctx[it].opcode == Opcode::Phi);
            pending.extend(users.filter(|&it| queued.insert(it)));
            ctx.truncate_operands(phi, 0);
            ctx.replace_uses(phi, value);
            removed.push(phi);
        }
    }
    removed.into_iter().for_each(|phi| ctx.delete_inst(phi));
}

fn only_value(ctx: &Context, phi: Inst) -> Option<Value> {
    let mut values = ctx.incoming(phi).map(|it| it.0).filter(|&it| it != phi.into());
    // What a terminator gives is there only on one of its edges.
    let first = values.next().filter(|it| it.as_inst().is_none_or(|it| !ctx[it].opcode.is_terminator()))?;
    values.all(|it| it == first).then_some(first)
}
