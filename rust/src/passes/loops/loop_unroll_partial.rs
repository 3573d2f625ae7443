//! Puts before a very small counted loop another, which does four of its turns at a time with one test of the count.
//! The loop itself stays, for the last one to four turns.

use rustc_hash::FxHashMap;

use crate::analysis::Loop;
use crate::analysis::loops::VECTORIZED;
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::ir::*;
use crate::passes::scalar::instcombine;
use crate::transform::cloning::clone_blocks;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, set_loop_property, simplify_loops_for_evolution};
use crate::transform::loop_versions::{carry_results, copyable_insts, is_seldom_entered};
use crate::transform::phis::{incoming_index, incoming_value, insert_phi, merge_values};
use crate::transform::rewriter::Rewriter;
use crate::transform::ssa::Temporaries;

const UNROLLED: &[u8] = b"llvm.loop.unroll.runtime.disable";
const TURNS: i64 = 4;
/// In a larger loop, counting takes little of the time.
const MAX_INSTRUCTIONS: usize = 16;
/// A loop that never has so many turns is left alone.
const FEWEST_TURNS: u64 = 16;
/// The most nodes in the expression of the count.
const MAX_COUNT: u32 = 16;
const MAX_LOOPS: usize = 64;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let (mut expander, mut chosen) = (Expander::new(&se).also_after_loops(), Vec::new());
    for l in se.loops.loops() {
        if let Some((preheader, latch, count)) = candidate(ctx, &se, l).filter(|_| chosen.len() < MAX_LOOPS)
            && let Some(end) = ctx.terminator(preheader)
            && let Some(count) = expander.try_expand(ctx, count, end)
        {
            // An instruction of the preheader, whose operands follow what becomes of other loops.
            let mut builder = Unchecked::before(ctx, end);
            let count = builder.unary(Opcode::Freeze, count);
            let mask = builder.small_int_like(count, -TURNS);
            chosen.push((l, latch, builder.binary(Opcode::And, count, mask, Flags::NONE)));
        }
    }
    if chosen.is_empty() {
        return;
    }
    let mut temporaries = Temporaries::default();
    chosen.iter().for_each(|it| carry_results(ctx, function, &se.loops, it.0, &mut temporaries));
    chosen.into_iter().for_each(|(l, latch, turns)| unroll(ctx, &se, l, latch, turns));
    temporaries.promote(ctx, function);
    instcombine::run(ctx, layout, function);
}

/// The preheader, the latch, and how often that goes back unless another exit is taken.
fn candidate(ctx: &Context, se: &ScalarEvolution, l: Loop) -> Option<(Block, Block, Scev)> {
    const BARRING: [&[u8]; 3] = [b"llvm.loop.unroll.disable", UNROLLED, VECTORIZED];
    let (preheader, latch) = preheader_and_latch(ctx, &se.loops, l).filter(|_| se.loops.height(l) == 0)?;
    let is_quick = |&it: &Inst| {
        let opcode = ctx[it].opcode;
        !opcode.is_division()
            && !matches!(opcode, Opcode::FDiv | Opcode::FRem | Opcode::Switch)
            && (opcode != Opcode::Call || ctx.is_safe_to_speculate(it))
    };
    let is_fit = copyable_insts(ctx, &se.loops, l, MAX_INSTRUCTIONS)?.iter().all(is_quick)
        && ctx.successors(latch).any(|it| !se.loops.contains(l, it))
        // With more ways out, it is likely to end early.
        && se.loops.exit_edges(ctx, l).len() <= 2
        && !se.loops.has_irreducible_cycle(ctx, l)
        && !is_seldom_entered(ctx, preheader)
        && BARRING.iter().all(|it| se.loops.property(ctx, l, it).is_none());
    let counts = is_fit.then(|| se.with(ctx).counts(l))?;
    let count = counts.exits.iter().find(|it| it.0 == latch)?.1.exact.computed()?;
    let is_short = counts.total.max.as_ref().and_then(|it| it.to_u64()).is_some_and(|it| it < FEWEST_TURNS);
    (!is_short && matches!(se.bits(count), 8..=64) && se.size(count) <= MAX_COUNT)
        .then_some((preheader, latch, count))
}

/// `turns` is a multiple of `TURNS`, and the latch goes back at least so often.
fn unroll(ctx: &mut Context, se: &ScalarEvolution, l: Loop, latch: Block, turns: Value) {
    let (function, header, blocks) = (se.function, se.loops.header(l), se.loops.blocks(l));
    let side_exits: Vec<_> = se.loops.exit_edges(ctx, l).into_iter().filter(|it| it.0 != latch).collect();
    let preheader = ctx.predecessors(header).find(|&it| it != latch).expect("a way in");
    let rest = ctx.split_edge(preheader, header);
    let top = ctx.add_block(function, b"", Some(rest));
    let phis: Vec<Inst> = ctx.phis(header).collect();
    let outer: Vec<Inst> = phis.iter().map(|&it| insert_phi(ctx, top, ctx[it].ty)).collect();
    let done = insert_phi(ctx, top, ctx.type_of(turns));

    let (mut values, mut last): (Vec<Value>, _) = (outer.iter().map(|&it| it.into()).collect(), top);
    for _ in 0..TURNS {
        let mut map: FxHashMap<Value, Value> = phis.iter().map(|&it| it.into()).zip(values).collect();
        let copies = clone_blocks(ctx, blocks, function, Some(rest), &mut map);
        let copy_of = |value: Value| map.get(&value).copied().unwrap_or(value);
        for &(from, exit) in &side_exits {
            for phi in ctx.phis(exit).collect::<Vec<_>>() {
                let value = incoming_value(ctx, phi, from).expect("an entry for each edge");
                ctx.push_incoming(phi, copy_of(value), copy_of(from.into()).as_block().expect("a block"));
            }
        }
        Unchecked::new(ctx, Position::End(last)).br(copies[0]);
        last = copy_of(latch.into()).as_block().expect("a block");
        ctx.delete_inst(ctx.terminator(last).expect("a branch"));
        values = phis.iter().map(|&it| copy_of(incoming_value(ctx, it, latch).expect("an entry"))).collect();
    }

    let (zero, mut builder) = (ctx.zero(ctx.type_of(turns)), Unchecked::new(ctx, Position::End(last)));
    let step = builder.small_int_like(turns, TURNS);
    let next = builder.binary(Opcode::Add, done.into(), step, Flags::NUW);
    let goes_on = builder.icmp(IntPredicate::Ult, next, turns);
    let back = builder.cond_br(goes_on, top, rest);
    ctx.push_incoming(done, zero, preheader);
    ctx.push_incoming(done, next, last);
    for ((&phi, &outer), value) in phis.iter().zip(&outer).zip(values) {
        let index = incoming_index(ctx, phi, rest).expect("an entry for each edge");
        let entries = [(ctx.operand(phi, index), preheader), (value, last)];
        entries.iter().for_each(|&(value, from)| ctx.push_incoming(outer, value, from));
        let resumed = merge_values(ctx, rest, ctx[phi].ty, &entries);
        ctx.set_operand(phi, index, resumed);
    }
    let jump = ctx.terminator(preheader).expect("a jump");
    let mut builder = Rewriter::new(ctx, &se.layout, jump);
    let is_long = builder.icmp(IntPredicate::Ne, turns, zero);
    builder.cond_br(is_long, top, rest);
    ctx.delete_inst(jump);
    // So that a second run leaves both loops alone.
    for branch in [back, ctx.terminator(latch).expect("a branch")] {
        set_loop_property(ctx, branch, UNROLLED);
    }
}
