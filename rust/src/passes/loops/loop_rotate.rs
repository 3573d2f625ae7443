//! Moves a loop's test from its top to its bottom, and puts a copy of it before the loop.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::loops::LOOP_HINTS;
use crate::ir::*;
use crate::transform::cloning::{clone_mapped, is_copyable};
use crate::transform::edges::{fold_constant_branch, merge_successor, only_predecessor};
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops};
use crate::transform::phis::{incoming_value, remove_incoming};
use crate::transform::simplify::simplify;
use crate::transform::ssa::{Temporaries, uses_outside};

/// The most instructions, beside phis, in a header that is copied.
const MAX_HEADER: usize = 16;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some((_, loops)) = simplify_loops(ctx, function) else { return };
    let candidate = |l| {
        let (header, (preheader, latch)) = (loops.header(l), preheader_and_latch(ctx, &loops, l)?);
        let Branch { then, otherwise, .. } = ctx.as_branch(ctx.terminator(header)?)?;
        let body: Vec<Inst> =
            ctx.insts(header).filter(|&it| ctx[it].opcode != Opcode::Phi).take(MAX_HEADER + 1).collect();
        let is_fit = loops.contains(l, then) != loops.contains(l, otherwise)
            && ctx.successors(latch).all(|it| it == header)
            && body.len() <= MAX_HEADER
            && ![then, otherwise].into_iter().any(|it| is_failure(ctx, it))
            && body.iter().all(|&it| is_copyable(ctx, it) && ctx[it].opcode != Opcode::Alloca)
            && ctx.match_jump(ctx.terminator(latch)?).is_some();
        is_fit.then_some((preheader, header, latch))
    };
    let candidates: Vec<_> = loops.inner_first().into_iter().filter_map(candidate).collect();
    let (mut temporaries, mut entries) = (Temporaries::default(), Vec::new());
    for &(preheader, header, _) in &candidates {
        checkpoint_at(header.index());
        entries.extend(rotate(ctx, layout, function, preheader, header, &mut temporaries));
    }
    temporaries.promote(ctx, function);
    entries.into_iter().for_each(|entry| fold_constant_branch(ctx, entry));
    for &(_, header, _) in &candidates {
        let Some((latch, jump)) =
            only_predecessor(ctx, header).and_then(|it| Some((it, ctx.terminator(it)?)))
        else {
            continue;
        };
        let hints = ctx.attachment(jump, LOOP_HINTS);
        if ctx.match_jump(jump).is_some() && merge_successor(ctx, latch, header).is_some() && hints.is_some()
        {
            ctx.terminator(latch).into_iter().for_each(|test| ctx.set_attachment(test, LOOP_HINTS, hints));
        }
    }
    if !candidates.is_empty() {
        simplify_loops(ctx, function);
    }
}

/// Whether the block only reports a failed check. Such a test is not what ends the loop.
fn is_failure(ctx: &Context, block: Block) -> bool {
    let ends = std::iter::successors(ctx.terminator(block), |&it| ctx.terminator(ctx.match_jump(it)?));
    ends.take(3).any(|end| {
        let call = ctx[end].previous.filter(|&it| ctx[it].opcode == Opcode::Call);
        ctx[end].opcode == Opcode::Unreachable && call.is_some_and(|it| ctx.call_has(it, AttrKind::Cold))
    })
}

/// Returns the branch that now enters the loop or skips it.
fn rotate(
    ctx: &mut Context,
    layout: &DataLayout,
    function: Global,
    preheader: Block,
    header: Block,
    temporaries: &mut Temporaries,
) -> Option<Inst> {
    let (jump, test) = (ctx.terminator(preheader)?, ctx.terminator(header)?);
    let insts: Vec<Inst> = ctx.insts(header).filter(|&it| it != test).collect();
    let mut first_turn = FxHashMap::default();
    for &inst in &insts {
        let value = if ctx[inst].opcode == Opcode::Phi {
            incoming_value(ctx, inst, preheader)?
        } else {
            let copy = clone_mapped(ctx, inst, &first_turn);
            ctx.place_inst(copy, Position::Before(jump));
            simplify(ctx, layout, copy).inspect(|_| ctx.delete_inst(copy)).unwrap_or(copy.into())
        };
        first_turn.insert(inst.into(), value);
    }
    for &inst in &insts {
        let outside = uses_outside(ctx, inst, false, |it| it == header);
        if !outside.is_empty() {
            let slot = temporaries.add(ctx, function, ctx[inst].ty);
            Temporaries::reload(ctx, slot, &outside);
            Temporaries::set(ctx, slot, first_turn[&inst.into()], jump);
            Temporaries::set(ctx, slot, inst.into(), test);
        }
    }
    for phi in ctx.successors(header).flat_map(|it| ctx.phis(it)).collect::<SmallVec<[Inst; 8]>>() {
        let value = incoming_value(ctx, phi, header)?;
        ctx.push_incoming(phi, first_turn.get(&value).copied().unwrap_or(value), preheader);
    }
    remove_incoming(ctx, header, preheader);
    let entry = clone_mapped(ctx, test, &first_turn);
    ctx.place_inst(entry, Position::Before(jump));
    ctx.delete_inst(jump);
    Some(entry)
}
