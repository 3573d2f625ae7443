//! Scalar replacement of aggregates: cuts each stack slot into the pieces that are loaded and stored, and
//! promotes those to SSA values.

use std::ops::Range;

use crate::analysis::pointers::{Address, BulkWrite, fixed_size, is_lifetime_marker, object_size};
use crate::ir::*;
use crate::transform::dead_code::{delete_together, remove_unreachable_blocks, replace_inst};
use crate::transform::memory::available::simple_access;
use crate::transform::memory::bytes::int_of_size;
use crate::transform::memory::slots::remove_needless_slots;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::stored::{filled, load_constant, number_size};
use crate::transform::ssa::promote_slots;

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

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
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
            split(ctx, layout, slot, &mut ready);
        }
        if ready.is_empty() && !remove_needless_slots(ctx, layout, function) {
            return;
        }
        promote_slots(ctx, function, &ready);
    }
}

/// Adds the slot, or the pieces that take its place, to `ready`.
fn split(ctx: &mut Context, layout: &DataLayout, slot: Inst, ready: &mut Vec<Inst>) -> Option<()> {
    let Detail::Alloca { allocated, .. } = ctx[slot].detail else { return None };
    let (mut touches, mut leftovers) = survey(ctx, layout, slot)?;
    let is_whole =
        |it: &Touch| it.ty == Some(allocated) && ctx.operands(it.inst).last() == Some(&slot.into());
    if touches.iter().all(is_whole)
        && !ctx.is_aggregate(allocated)
        && leftovers.iter().all(|&it| ctx[it].ty == Type::VOID)
    {
        delete_together(ctx, &leftovers);
        ready.push(slot);
        return Some(());
    }
    let is_aggregate = |it: &&Touch| it.ty.is_some_and(|ty| ctx.is_aggregate(ty));
    let wholes: Vec<Inst> = touches.iter().filter(is_aggregate).map(|it| it.inst).collect();
    if !wholes.is_empty() {
        wholes.into_iter().try_for_each(|inst| by_members(ctx, layout, inst))?;
        (touches, leftovers) = survey(ctx, layout, slot)?;
    }
    let pieces = partition(ctx, &touches)?;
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
    for touch in &touches {
        let parts: Vec<(&Piece, Value)> =
            within(&touch.bytes).map(|it| (&pieces[it], ready[first + it].into())).collect();
        rewrite(&mut Rewriter::new(ctx, layout, touch.inst), touch, &parts);
    }
    leftovers.push(slot);
    delete_together(ctx, &leftovers);
    Some(())
}

/// What touches the slot, and the addresses and markers that go with it. `None` if anything else uses it.
fn survey(ctx: &Context, layout: &DataLayout, slot: Inst) -> Option<(Vec<Touch>, Vec<Inst>)> {
    let size = object_size(ctx, layout, slot.into())?;
    let (mut touches, mut leftovers, mut pending) = (Vec::new(), Vec::new(), vec![(slot, 0i64)]);
    while let Some((pointer, offset)) = pending.pop() {
        for operand in ctx.uses(pointer) {
            let (inst, index) = (ctx.user(operand).as_inst()?, ctx.use_index(operand));
            let (ty, length, writes) = match ctx[inst].opcode {
                Opcode::Load => {
                    (simple_access(ctx, inst, Opcode::Load).map(|_| Some(ctx[inst].ty))?, None, false)
                }
                Opcode::Store if index == 1 => (
                    simple_access(ctx, inst, Opcode::Store)
                        .map(|_| Some(ctx.type_of(ctx.operand(inst, 0))))?,
                    None,
                    true,
                ),
                Opcode::GetElementPtr => {
                    pending.push((
                        inst,
                        offset.checked_add(Address::of_gep(ctx, layout, inst.into())?.constant_offset()?)?,
                    ));
                    leftovers.push(inst);
                    continue;
                }
                _ if is_lifetime_marker(ctx, inst) => {
                    leftovers.push(inst);
                    continue;
                }
                _ => (None, BulkWrite::of(ctx, inst).filter(|it| !it.volatile)?.len, index == 0),
            };
            let (start, length) =
                (u64::try_from(offset).ok()?, length.or_else(|| fixed_size(ctx, layout, ty?))?);
            let end = start.checked_add(length).filter(|&end| end <= size && length > 0)?;
            touches.push(Touch { inst, bytes: start..end, ty, writes });
        }
    }
    Some((touches, leftovers))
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
fn by_members(ctx: &mut Context, layout: &DataLayout, inst: Inst) -> Option<()> {
    let (stored, pointer) = if let &[value, pointer] = ctx.operands(inst) {
        (Some(value), pointer)
    } else {
        (None, ctx.operand(inst, 0))
    };
    let (whole, align) =
        (stored.map_or(ctx[inst].ty, |it| ctx.type_of(it)), ctx[inst].detail.access()?.align);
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
        if own.len() > 2 {
            number_size(ctx, ty)?;
        }
        for pair in own.windows(2) {
            let ty = if own.len() == 2 { ty } else { int_of_size(ctx, pair[1] - pair[0]) };
            match pieces.iter().rev().take_while(|it| it.bytes.start >= pair[0]).last() {
                Some(known) if known.ty != ty => drop(number_size(ctx, known.ty).zip(number_size(ctx, ty))?),
                Some(_) => {}
                None => pieces.push(Piece { bytes: pair[0]..pair[1], ty }),
            }
        }
    }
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
            (layout.bit_size(ctx, part.ty) == 8 * (part.bytes.end - part.bytes.start)).then_some(())?;
            if !bulk.copies {
                filled(ctx, bulk.source, part.ty)?;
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
        // The other side of a copy.
        let far = |builder: &mut Rewriter, index: usize| {
            let promised = builder
                .ctx
                .find_call_attr(inst, |it| it.param(index), AttrKind::Alignment)
                .and_then(Attribute::int);
            let align = Align::dividing(promised.unwrap_or(1)).min(Align::dividing(offset));
            (builder.offset(builder.ctx.operand(inst, index), offset as i64, Flags::INBOUNDS), align)
        };
        if !touch.writes {
            let value = builder.read(piece.ty, slot, Align::ONE);
            loaded.push(value);
            if bulk.is_some() {
                let (address, align) = far(builder, 0);
                builder.store(value, address, Access::plain(align));
            }
            continue;
        }
        let value = match bulk {
            None => builder.cut(builder.ctx.operand(inst, 0), offset, piece.ty),
            Some(bulk) if !bulk.copies => filled(builder.ctx, bulk.source, piece.ty).expect("checked"),
            Some(_) => {
                let (address, align) = far(builder, 1);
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
