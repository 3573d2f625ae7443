//! Stack slots that need not exist: those never read, and copies of constants.

use crate::analysis::pointers::{BulkWrite, is_lifetime_marker, object_size};
use crate::ir::*;
use crate::transform::dead_code::{delete_together, erase_if_dead};

/// All that is done with a slot whose address goes nowhere else.
#[derive(Default)]
struct Usage {
    addresses: Vec<Inst>,
    markers: Vec<Inst>,
    writes: Vec<Inst>,
    reads: Vec<Inst>,
}

fn usage(ctx: &Context, slot: Inst) -> Option<Usage> {
    let (mut usage, mut pending) = (Usage::default(), vec![slot]);
    while let Some(pointer) = pending.pop() {
        for operand in ctx.uses(pointer) {
            let (user, index) = (ctx.user(operand).as_inst()?, ctx.use_index(operand));
            let is_simple = ctx[user].detail.access().is_some_and(Access::is_simple);
            match (ctx[user].opcode, BulkWrite::of(ctx, user).filter(|it| !it.volatile)) {
                (Opcode::GetElementPtr, _) if ctx[user].ty == ctx[slot].ty => {
                    usage.addresses.push(user);
                    pending.push(user);
                }
                (Opcode::Load, _) if is_simple => usage.reads.push(user),
                (Opcode::Store, _) if is_simple && index == 1 => usage.writes.push(user),
                (_, Some(_)) => if index == 0 { &mut usage.writes } else { &mut usage.reads }.push(user),
                _ if is_lifetime_marker(ctx, user) => usage.markers.push(user),
                _ => return None,
            }
        }
    }
    Some(usage)
}

/// The function must have no unreachable code. Returns whether any slot went.
pub fn remove_needless_slots(ctx: &mut Context, layout: &DataLayout, function: Global) -> bool {
    let slots: Vec<Inst> =
        ctx.function_insts(function).filter(|&it| ctx[it].opcode == Opcode::Alloca).collect();
    let (mut orphans, mut changed) = (Vec::new(), false);
    for slot in slots.into_iter().rev() {
        let Some(Usage { addresses, markers, writes, reads }) = usage(ctx, slot) else { continue };
        if reads.is_empty() {
            let doomed = [&[slot][..], &addresses, &markers, &writes].concat();
            orphans
                .extend(doomed.iter().flat_map(|&it| ctx.operands(it)).filter(|it| it.as_inst().is_some()));
            delete_together(ctx, &doomed);
            changed = true;
        } else if let &[copy] = &writes[..]
            && let Some(source) = copied_constant(ctx, layout, slot, copy)
        {
            delete_together(ctx, &[&markers[..], &writes].concat());
            ctx.replace_uses(slot, source);
            ctx.delete_inst(slot);
            changed = true;
        }
    }
    orphans.into_iter().for_each(|it| erase_if_dead(ctx, it));
    changed
}

/// The constant variable that fills the whole slot, and can stand for it.
fn copied_constant(ctx: &Context, layout: &DataLayout, slot: Inst, copy: Inst) -> Option<Value> {
    let (bulk, Detail::Alloca { align, .. }) = (BulkWrite::of(ctx, copy)?, ctx[slot].detail) else {
        return None;
    };
    let (source, size) = (bulk.source.as_global()?, object_size(ctx, layout, slot.into())?);
    let fits = bulk.destination == slot.into() && bulk.len == Some(size) && ctx[source].ty == ctx[slot].ty;
    (fits && ctx[source].props.constant && ctx.is_dereferenceable(bulk.source, size, align, layout))
        .then_some(bulk.source)
}
