//! Scalar replacement of aggregates: cuts each stack slot into the pieces that are loaded and stored, and
//! promotes those to SSA values.

use std::ops::Range;

use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses_with};
use crate::analysis::pointers::{Address, BulkWrite, fixed_size, object_size};
use crate::ir::*;
use crate::transform::dead_code::{delete_together, remove_unreachable_blocks, replace_inst};
use crate::transform::memory::bytes::int_of_size;
use crate::transform::memory::slots::remove_needless_slots;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::stored::{filled, load_constant, number_size};
use crate::transform::ssa::{lifetime_starts, promote_slots, unset_before};

/// Promoting a slot that held the address of another frees that one for the next round.
const MAX_ROUNDS: usize = 6;
/// How many loads and stores one copy, one fill or one access to an aggregate may become.
const MAX_PIECES: usize = 32;

/// A load, store, copy or fill of these bytes of a slot.
struct Touch {
    inst: Inst,
    bytes: Range<u64>,
    /// `None` for a copy or a fill.
    ty: Option<Type>,
    writes: bool,
}

struct Piece {
    bytes: Range<u64>,
    ty: Type,
}

/// What becomes of an access that may be out of bounds.
#[derive(Clone, Copy, PartialEq)]
pub enum Faults {
    MayVanish,
    Keep,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    run_with(ctx, layout, function, Faults::MayVanish);
}

pub fn run_with(ctx: &mut Context, layout: &DataLayout, function: Global, faults: Faults) {
    let Some(entry) = ctx[function].first else { return };
    for round in 0..MAX_ROUNDS {
        let is_candidate =
            |&it: &Inst| matches!(ctx[it].detail, Detail::Alloca { inalloca: false, swifterror: false, .. });
        let candidates: Vec<Inst> = ctx.insts(entry).filter(is_candidate).collect();
        if candidates.is_empty() {
            return;
        }
        if round == 0 {
            remove_unreachable_blocks(ctx, function);
        }
        let mut ready = Vec::new();
        for slot in candidates {
            split(ctx, layout, slot, faults, &mut ready);
        }
        if ready.is_empty() && (faults == Faults::Keep || !remove_needless_slots(ctx, layout, function)) {
            return;
        }
        if !promote_slots(ctx, function, &ready) {
            return;
        }
    }
}

/// Adds the slot, or the pieces that take its place, to `ready`.
fn split(
    ctx: &mut Context,
    layout: &DataLayout,
    slot: Inst,
    faults: Faults,
    ready: &mut Vec<Inst>,
) -> Option<()> {
    let allocated = ctx.as_alloca(slot)?.allocated;
    let (mut touches, mut leftovers) = survey(ctx, layout, slot)?;
    if faults == Faults::Keep && !touches.iter().all(|it| is_other_side_in_bounds(ctx, layout, it)) {
        return None;
    }
    let has_markers = leftovers.iter().any(|&it| ctx[it].ty == Type::VOID);
    let starts = if has_markers { lifetime_starts(ctx, slot) } else { Vec::new() };
    let is_whole = |it: &Touch| {
        ctx.as_memory_access(it.inst).is_some_and(|it| it.ty == allocated && it.pointer == slot.into())
    };
    if touches.iter().all(is_whole)
        && !ctx.is_aggregate(allocated)
        && leftovers.iter().all(|&it| ctx[it].ty == Type::VOID)
    {
        unset_before(ctx, &starts, slot);
        delete_together(ctx, &leftovers);
        ready.push(slot);
        return Some(());
    }
    let is_aggregate = |it: &&Touch| it.ty.is_some_and(|ty| ctx.is_aggregate(ty));
    let wholes: Vec<Inst> = touches.iter().filter(is_aggregate).map(|it| it.inst).collect();
    if !wholes.is_empty() {
        wholes.into_iter().try_for_each(|inst| access_by_members(ctx, layout, inst))?;
        (touches, leftovers) = survey(ctx, layout, slot)?;
    }
    let pieces = partition(ctx, &touches)?;
    if starts.len() * pieces.len() > MAX_PIECES * (touches.len() + starts.len()) {
        return None;
    }
    let within = |bytes: &Range<u64>| {
        pieces.partition_point(|it| it.bytes.end <= bytes.start)
            ..pieces.partition_point(|it| it.bytes.start < bytes.end)
    };
    check_bulk(ctx, layout, &touches, &pieces, &within)?;

    let pointer = ctx[slot].ty;
    let first = ready.len();
    ready.extend(
        pieces.iter().map(|it| Unchecked::before(ctx, slot).stack_slot(pointer, it.ty, None, Align::ONE)),
    );
    ready[first..].iter().for_each(|&piece| unset_before(ctx, &starts, piece));
    for touch in &touches {
        let parts: Vec<(&Piece, Value)> =
            within(&touch.bytes).map(|it| (&pieces[it], ready[first + it].into())).collect();
        rewrite(&mut Rewriter::new(ctx, layout, touch.inst), touch, &parts);
    }
    leftovers.push(slot);
    delete_together(ctx, &leftovers);
    Some(())
}

/// A copy piece by piece leaves out the bytes that nothing reads, and may be half done when it faults.
fn is_other_side_in_bounds(ctx: &Context, layout: &DataLayout, touch: &Touch) -> bool {
    let Some(bulk) = BulkWrite::of(ctx, touch.inst).filter(|it| it.copies) else { return true };
    let (mut other, mut end) = (if touch.writes { bulk.source } else { bulk.destination }, bulk.len);
    if let Some(address) = Address::of_gep(ctx, layout, other) {
        let offset = address.constant_offset().and_then(|it| u64::try_from(it).ok());
        (other, end) = (address.base, offset.zip(end).and_then(|(offset, len)| offset.checked_add(len)));
    }
    let may_be_read_only = !touch.writes && other.as_global().is_some();
    let is_own = other.as_inst().is_some() || other.as_global().is_some_and(|it| !ctx.is_declaration(it));
    is_own
        && !may_be_read_only
        && end.zip(object_size(ctx, layout, other)).is_some_and(|(end, size)| end <= size)
}

/// What touches the slot, and the addresses and markers that go with it. `None` if anything else uses it.
fn survey(ctx: &Context, layout: &DataLayout, slot: Inst) -> Option<(Vec<Touch>, Vec<Inst>)> {
    let size = object_size(ctx, layout, slot.into())?;
    let (mut touches, mut leftovers) = (Vec::new(), Vec::new());
    let is_understood = all_uses_with(ctx, slot, 0i64, |inst, how, offset| match how {
        PointerUse::Offset => {
            leftovers.push(inst);
            let step = Address::of_gep(ctx, layout, inst.into()).and_then(|it| it.constant_offset());
            step.and_then(|step| offset.checked_add(step)).map_or(Verdict::Reject, Verdict::Follow)
        }
        PointerUse::LifetimeMarker => {
            leftovers.push(inst);
            Verdict::Accept
        }
        _ => {
            let touch = touch_at(ctx, layout, inst, how, offset).filter(|it| it.bytes.end <= size);
            Verdict::accept_if(touch.map(|it| touches.push(it)).is_some())
        }
    });
    is_understood.then_some((touches, leftovers))
}

/// `None` for a use that is no simple access of a known size.
fn touch_at(ctx: &Context, layout: &DataLayout, inst: Inst, how: PointerUse, offset: i64) -> Option<Touch> {
    let (ty, length, writes) = match how {
        PointerUse::Load(load) if load.access.is_simple() => (Some(load.ty), None, false),
        PointerUse::Store(store) if store.access.is_simple() => (Some(ctx.type_of(store.value)), None, true),
        PointerUse::BulkSource(bulk) if !bulk.volatile => (None, bulk.len, false),
        PointerUse::BulkDestination(bulk) if !bulk.volatile => (None, bulk.len, true),
        _ => return None,
    };
    let length = length.or_else(|| fixed_size(ctx, layout, ty?)).filter(|&length| length > 0)?;
    let start = u64::try_from(offset).ok()?;
    Some(Touch { inst, bytes: start..start.checked_add(length)?, ty, writes })
}

/// The scalars in an aggregate, each with its path and offset.
fn members(ctx: &Context, layout: &DataLayout, whole: Type) -> Option<Vec<(Vec<u32>, u64, Type)>> {
    let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), 0, whole)]);
    for _ in 0..4 * MAX_PIECES {
        let Some((path, offset, ty)) = pending.pop() else {
            return Some(found).filter(|it| it.len() <= MAX_PIECES);
        };
        if !ctx.is_aggregate(ty) {
            found.push((path, offset, ty));
            continue;
        }
        for index in (0..ctx.element_count(ty).filter(|&it| it <= MAX_PIECES as u64)?).rev() {
            pending.push((
                [&path[..], &[index as u32]].concat(),
                offset + layout.offset_of(ctx, ty, index),
                ctx.element_type(ty, index)?,
            ));
        }
    }
    None
}

/// Loads or stores an aggregate one scalar at a time.
fn access_by_members(ctx: &mut Context, layout: &DataLayout, inst: Inst) -> Option<()> {
    let MemoryAccess { pointer, ty: whole, access: Access { align, .. } } = ctx.as_memory_access(inst)?;
    let stored = ctx.as_store(inst).map(|store| store.value);
    let (members, mut loaded) = (members(ctx, layout, whole)?, ctx.poison(whole));
    let mut builder = Rewriter::new(ctx, layout, inst);
    for (path, offset, ty) in members {
        let (address, align) =
            (builder.offset(pointer, offset as i64, Flags::INBOUNDS), align.min(Align::dividing(offset)));

        if let Some(stored) = stored {
            let member = builder.extract_value(ty, stored, &path);
            builder.store(member, address, Access::plain(align));
        } else {
            let member = builder.read(ty, address, align);
            loaded = builder.insert_value(loaded, member, &path);
        }
    }
    replace_inst(ctx, inst, loaded);
    Some(())
}

/// The pieces, in order. Accesses that overlap in different ways must all be of plain numbers.
fn partition(ctx: &mut Context, touches: &[Touch]) -> Option<Vec<Piece>> {
    let mut typed: Vec<(u64, u64, Type)> =
        touches.iter().filter_map(|it| Some((it.bytes.start, it.bytes.end, it.ty?))).collect();
    // The sort is stable, so types keep the order of their uses, and ids never decide.
    typed.sort_by_key(|it| (it.0, it.1));
    typed.dedup();
    let mut cuts: Vec<u64> = touches.iter().flat_map(|it| [it.bytes.start, it.bytes.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut pieces: Vec<Piece> = Vec::new();
    for (start, end, ty) in typed {
        let own = &cuts[cuts.partition_point(|&it| it < start)..cuts.partition_point(|&it| it <= end)];
        if own.len() > 2 && number_size(ctx, ty).is_none() {
            return None;
        }
        for pair in own.windows(2) {
            let ty = if own.len() == 2 { ty } else { int_of_size(ctx, pair[1] - pair[0]) };
            match pieces.iter().rev().take_while(|it| it.bytes.start >= pair[0]).last() {
                Some(known)
                    if known.ty == ty || [known.ty, ty].iter().all(|&it| number_size(ctx, it).is_some()) => {}
                Some(_) => return None,
                None => pieces.push(Piece { bytes: pair[0]..pair[1], ty }),
            }
        }
    }
    cover_copied_gaps(ctx, touches, pieces)
}

/// Adds pieces for the bytes that are copied out and never loaded or stored. Leaving them out of the copy would
/// keep what was there, and that may be poison where they are only `undef`.
fn cover_copied_gaps(ctx: &mut Context, touches: &[Touch], mut pieces: Vec<Piece>) -> Option<Vec<Piece>> {
    let mut cuts: Vec<u64> = touches.iter().flat_map(|it| [it.bytes.start, it.bytes.end]).collect();
    cuts.sort_unstable();
    let mut copies: Vec<&Range<u64>> =
        touches.iter().filter(|it| it.ty.is_none() && !it.writes).map(|it| &it.bytes).collect();
    copies.sort_by_key(|it| it.start);
    let (mut gaps, mut at) = (Vec::new(), 0);
    for copy in copies {
        at = at.max(copy.start);
        while at < copy.end {
            let next = pieces.get(pieces.partition_point(|it| it.bytes.end <= at));
            if let Some(piece) = next.filter(|it| it.bytes.start <= at) {
                at = piece.bytes.end;
                continue;
            }
            if gaps.len() > MAX_PIECES {
                return None;
            }
            let room = cuts[cuts.partition_point(|&it| it <= at)] - at;
            let size = 1 << room.min(8).ilog2();
            gaps.push(Piece { bytes: at..at + size, ty: int_of_size(ctx, size) });
            at += size;
        }
    }
    pieces.append(&mut gaps);
    pieces.sort_by_key(|it| it.bytes.start);
    Some(pieces)
}

/// Checks that every copy and fill can be made piece by piece.
fn check_bulk(
    ctx: &mut Context,
    layout: &DataLayout,
    touches: &[Touch],
    pieces: &[Piece],
    within: &dyn Fn(&Range<u64>) -> Range<usize>,
) -> Option<()> {
    let bulks: Vec<(&Touch, BulkWrite)> =
        touches.iter().filter_map(|it| Some((it, BulkWrite::of(ctx, it.inst)?))).collect();
    let is_copied_out = bulks.iter().any(|(touch, _)| !touch.writes);
    for (touch, bulk) in &bulks {
        let parts = Some(&pieces[within(&touch.bytes)]).filter(|it| it.len() <= MAX_PIECES)?;
        for part in parts {
            // An `i1` has bits in memory that a load would not carry along.
            if layout.bit_size(ctx, part.ty) != 8 * (part.bytes.end - part.bytes.start) {
                return None;
            }
            if !bulk.copies && filled(ctx, bulk.source, part.ty).is_none() {
                return None;
            }
        }
        // Bytes that pass from one copy to another may be poison one by one, which no wider value can hold.
        let is_plain = !bulk.copies
            || parts.iter().all(|it| {
                load_constant(ctx, layout, bulk.source, it.bytes.start - touch.bytes.start, it.ty).is_some()
            });
        let covered: u64 = parts.iter().map(|it| it.bytes.end - it.bytes.start).sum();
        if touch.writes && is_copied_out && !(is_plain && covered == touch.bytes.end - touch.bytes.start) {
            return None;
        }
    }
    Some(())
}

fn rewrite(builder: &mut Rewriter, touch: &Touch, parts: &[(&Piece, Value)]) {
    let (inst, bulk) = (touch.inst, BulkWrite::of(builder.ctx, touch.inst));
    let mut loaded = Vec::new();
    for &(piece, slot) in parts {
        let offset = piece.bytes.start - touch.bytes.start;
        let other_side = |builder: &mut Rewriter, index: usize| {
            let promised = builder
                .ctx
                .find_call_attr(inst, |it| it.param(index), AttrKind::Alignment)
                .and_then(Attribute::int);
            let align = Align::dividing(promised.unwrap_or(1)).min(Align::dividing(offset));
            (builder.offset(builder.ctx.call_args(inst)[index], offset as i64, Flags::INBOUNDS), align)
        };
        if !touch.writes {
            let value = builder.read(piece.ty, slot, Align::ONE);
            loaded.push(value);
            if bulk.is_some() {
                let (address, align) = other_side(builder, BulkWrite::DESTINATION);
                builder.store(value, address, Access::plain(align));
            }
            continue;
        }
        let value = match bulk {
            None => builder.cut(
                builder.ctx.as_store(inst).expect("a write that is no call").value,
                offset,
                piece.ty,
            ),
            Some(bulk) if !bulk.copies => filled(builder.ctx, bulk.source, piece.ty).expect("checked"),
            Some(_) => {
                let (address, align) = other_side(builder, BulkWrite::SOURCE);
                builder.read(piece.ty, address, align)
            }
        };
        builder.store(value, slot, Access::plain(Align::ONE));
    }
    if let (Some(ty), false) = (touch.ty, touch.writes) {
        let value = builder.join(&loaded, ty);
        builder.ctx.replace_uses(inst, value);
    }
    builder.ctx.delete_inst(inst);
}
