//! Stack slots that need not exist: those never read, and copies of constants.

use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::analysis::pointers::{BulkWrite, object_size};
use crate::ir::*;
use crate::transform::flow::dead_code::{delete_together, erase_if_dead};

/// All that is done with a slot whose address goes nowhere else.
#[derive(Default)]
struct Usage {
    addresses: Vec<Inst>,
    markers: Vec<Inst>,
    writes: Vec<Inst>,
    reads: Vec<Inst>,
}

fn usage(ctx: &Context, slot: Inst) -> Option<Usage> {
    let mut usage = Usage::default();
    let is_understood = all_uses(ctx, slot, |user, how| {
        match how {
            PointerUse::Offset => {
                usage.addresses.push(user);
                return Verdict::Follow(());
            }
            PointerUse::Load(load) if load.access.is_simple() => usage.reads.push(user),
            PointerUse::Store(store) if store.access.is_simple() => usage.writes.push(user),
            PointerUse::BulkSource(bulk) if !bulk.volatile => usage.reads.push(user),
            PointerUse::BulkDestination(bulk) if !bulk.volatile => usage.writes.push(user),
            PointerUse::LifetimeMarker => usage.markers.push(user),
            _ => return Verdict::Reject,
        }
        Verdict::Accept
    });
    is_understood.then_some(usage)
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
    let (bulk, align) = (BulkWrite::of(ctx, copy)?, ctx.as_alloca(slot)?.align);
    let (source, size) = (bulk.source.as_global()?, object_size(ctx, layout, slot.into())?);
    let fits = bulk.destination == slot.into() && bulk.len == Some(size) && ctx[source].ty == ctx[slot].ty;
    (fits && ctx[source].props.constant && ctx.is_dereferenceable(bulk.source, size, align, layout))
        .then_some(bulk.source)
}
