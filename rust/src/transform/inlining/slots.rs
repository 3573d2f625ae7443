//! A callee's fixed slots are made once in the caller, so each run of the copy must find them `undef` again.

use rustc_hash::FxHashSet;

use crate::analysis::pointers::{BulkWrite, object_size};
use crate::ir::*;
use crate::transform::ssa::lifetime_starts;

/// Whether an `alloca` can be made once, at the start of any function.
pub fn is_fixed_slot(ctx: &Context, function: Global, inst: Inst) -> bool {
    ctx[inst].opcode == Opcode::Alloca
        && ctx[inst].block == ctx[function].first
        && object_size(ctx, ctx.layout_of(function), inst.into()).is_some()
}

/// The fixed slots in which a copy of the function might see what an earlier run left.
pub fn stale_slots(ctx: &Context, function: Global) -> FxHashSet<Inst> {
    let (mut untouched, mut stale) = (FxHashSet::default(), FxHashSet::default());
    for inst in ctx[function].first.into_iter().flat_map(|entry| ctx.insts(entry)) {
        for slot in ctx.operands(inst).iter().filter_map(|it| it.as_inst()) {
            if untouched.remove(&slot) && !overwrites(ctx, function, inst, slot) {
                stale.insert(slot);
            }
        }
        if is_fixed_slot(ctx, function, inst) {
            untouched.insert(inst);
        }
    }
    stale.extend(untouched.into_iter().filter(|&it| ctx.is_used(it)));
    stale.retain(|&slot| {
        matches!(ctx[slot].detail, Detail::Alloca { swifterror: false, .. })
            && lifetime_starts(ctx, slot).is_empty()
    });
    stale
}

fn overwrites(ctx: &Context, function: Global, inst: Inst, slot: Inst) -> bool {
    let (layout, slot) = (ctx.layout_of(function), Value::from(slot));
    let written = match (ctx.as_store(inst), BulkWrite::of(ctx, inst)) {
        (Some(store), _) if store.pointer == slot && ctx.is_sized(ctx.type_of(store.value)) => {
            Some(layout.store_size(ctx, ctx.type_of(store.value)))
        }
        (_, Some(bulk)) if bulk.destination == slot && bulk.source != slot => bulk.len,
        _ => None,
    };
    written >= object_size(ctx, layout, slot)
}
