//! Dead stores: those overwritten in their block before any read, those to a slot just before the function
//! returns, those of what memory already holds, and those to slots that are never read.

use crate::analysis::alias::{AliasAnalysis, Footprint, Location, Mode, Reach};
use crate::analysis::pointers::{BulkWrite, object_size};
use crate::ir::*;
use crate::transform::dead_code::{erase_if_dead, remove_unreachable_blocks};
use crate::transform::memory::accesses::simple_store;
use crate::transform::memory::available::recent_value;
use crate::transform::memory::slots::remove_needless_slots;

/// How many later writes are remembered.
const MAX_PENDING: usize = 32;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    remove_unreachable_blocks(ctx, function);
    let (mut aliases, mut orphans) = (AliasAnalysis::new(), Vec::new());
    let whole_slots = ctx[function].first.into_iter().flat_map(|entry| ctx.insts(entry)).filter_map(|slot| {
        let size = object_size(ctx, layout, slot.into())?;
        Some(Footprint::new(ctx, layout, Location { pointer: slot.into(), size: Some(size) }))
    });
    let whole_slots: Vec<Footprint> = whole_slots.take(MAX_PENDING).collect();
    for block in ctx.blocks(function).collect::<Vec<_>>() {
        let returns = ctx.terminator(block).is_some_and(|it| ctx[it].opcode == Opcode::Ret);
        // The bytes whose present contents nothing will see.
        let mut doomed = if returns { whole_slots.clone() } else { Vec::new() };
        let mut rest = ctx[block].last;
        while let Some(inst) = rest {
            rest = ctx[inst].previous;
            let is_plain =
                simple_store(ctx, inst).is_some() || BulkWrite::of(ctx, inst).is_some_and(|it| !it.volatile);
            if is_plain && let Reach::Only(written) = Reach::of(ctx, layout, inst, Mode::Write) {
                if doomed.iter().any(|it| it.offset_of(&written).is_some())
                    || changes_nothing(ctx, layout, &mut aliases, inst)
                {
                    orphans.extend_from_slice(ctx.operands(inst));
                    ctx.delete_inst(inst);
                    continue;
                }
                doomed.drain(..doomed.len().saturating_sub(MAX_PENDING));
                doomed.push(written);
            }
            let may_leave = ctx.may_throw(inst) || !ctx.will_return(inst);
            if may_leave || ctx.may_read_memory(inst) {
                let reads = Reach::of(ctx, layout, inst, Mode::Read);
                doomed.retain(|it| {
                    (!may_leave
                        || aliases.is_private(ctx, it) && ctx.match_inst(it.object, Opcode::Alloca).is_some())
                        && !aliases.reaches(ctx, layout, &reads, it)
                });
            }
        }
    }
    orphans.into_iter().for_each(|it| erase_if_dead(ctx, it));
    remove_needless_slots(ctx, layout, function);
}

fn changes_nothing(ctx: &mut Context, layout: &DataLayout, aliases: &mut AliasAnalysis, store: Inst) -> bool {
    let Some(Store { value, pointer, .. }) = ctx.as_store(store) else { return false };
    let is_just_loaded = ctx.match_inst(value, Opcode::Load).is_some_and(|load| {
        let mut between = std::iter::successors(Some(load), |&it| ctx[it].next).take(MAX_PENDING);
        ctx.as_load(load).is_some_and(|it| it.pointer == pointer)
            && between.find(|&it| it == store || ctx.may_write_memory(it)) == Some(store)
    });
    is_just_loaded || recent_value(ctx, layout, aliases, store, pointer, ctx.type_of(value)) == Some(value)
}
