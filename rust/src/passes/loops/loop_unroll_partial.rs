//! Puts before a very small counted loop another, which does four of its turns at a time with one test of the count.
//! The loop itself stays, for the last one to four turns. A scan, which ends at what it finds, is counted by the checks
//! of its accesses.

use rustc_hash::FxHashMap;

use crate::analysis::Loop;
use crate::analysis::loops::{LOOP_HINTS, VECTORIZED};
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::ir::*;
use crate::passes::scalar::instcombine;
use crate::transform::cloning::clone_blocks;
use crate::transform::edges::redirect_edges;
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
/// How many limits are taken into the count, and the instructions that go with each.
const MAX_LIMITS: usize = 3;
const LIMIT_INSTRUCTIONS: usize = 4;
const MAX_LOOPS: usize = 64;

/// What ends a loop, as far as that can be counted.
enum End {
    /// How often the latch goes back, unless another exit is taken.
    Count(Scev),
    Limits(Vec<Limit>),
}

/// A block that stays in the loop while `start + turn * step` is below `limit`, as the check of a scan's access does.
struct Limit {
    block: Block,
    start: Scev,
    step: i64,
    limit: Scev,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let (mut expander, mut chosen) = (Expander::new(&se).also_after_loops(), Vec::new());
    for l in se.loops.loops() {
        if let Some((preheader, latch, end)) = candidate(ctx, &se, l).filter(|_| chosen.len() < MAX_LOOPS)
            && let Some(jump) = ctx.terminator(preheader)
            && let Some(count) = end.sure_turns(ctx, &mut expander, jump)
        {
            // An instruction of the preheader, whose operands follow what becomes of other loops.
            let mut builder = Unchecked::before(ctx, jump);
            let count = builder.unary(Opcode::Freeze, count);
            let mask = builder.small_int_like(count, -TURNS);
            let staying = match end {
                End::Count(_) => vec![latch],
                End::Limits(limits) => limits.iter().map(|it| it.block).collect(),
            };
            chosen.push((l, latch, staying, builder.binary(Opcode::And, count, mask, Flags::NONE)));
        }
    }
    if chosen.is_empty() {
        return;
    }
    let mut temporaries = Temporaries::default();
    chosen.iter().for_each(|it| carry_results(ctx, function, &se.loops, it.0, &mut temporaries));
    chosen.into_iter().for_each(|(l, latch, staying, turns)| unroll(ctx, &se, l, latch, &staying, turns));
    temporaries.promote(ctx, function);
    instcombine::run(ctx, layout, function);
}

/// The preheader, the latch and the end.
fn candidate(ctx: &Context, se: &ScalarEvolution, l: Loop) -> Option<(Block, Block, End)> {
    const BARRING: [&[u8]; 3] = [b"llvm.loop.unroll.disable", UNROLLED, VECTORIZED];
    let (preheader, latch) = preheader_and_latch(ctx, &se.loops, l).filter(|_| se.loops.height(l) == 0)?;
    let is_quick = |&it: &Inst| {
        let opcode = ctx[it].opcode;
        !opcode.is_division()
            && !matches!(opcode, Opcode::FDiv | Opcode::FRem | Opcode::Switch)
            && (opcode != Opcode::Call || ctx.is_safe_to_speculate(it))
    };
    let insts = copyable_insts(ctx, &se.loops, l, MAX_INSTRUCTIONS + MAX_LIMITS * LIMIT_INSTRUCTIONS)?;
    let is_fit = insts.iter().all(is_quick)
        && !se.loops.has_irreducible_cycle(ctx, l)
        && !is_seldom_entered(ctx, preheader)
        && BARRING.iter().all(|it| se.loops.property(ctx, l, it).is_none());
    let (counts, exits) = is_fit.then(|| (se.with(ctx).counts(l), se.loops.exit_edges(ctx, l)))?;
    let count = counts.exits.iter().find(|it| it.0 == latch).and_then(|it| it.1.exact.computed());
    let (end, limits) = match count {
        Some(count) if matches!(se.bits(count), 8..=64) && se.size(count) <= MAX_COUNT => {
            (End::Count(count), 0)
        }
        _ => {
            let limits: Vec<Limit> = exits.iter().filter_map(|it| Limit::of(ctx, se, l, it.0)).collect();
            let count = Some(limits.len()).filter(|it| (1..=MAX_LIMITS).contains(it))?;
            (End::Limits(limits), count)
        }
    };
    let is_short = counts.total.max.as_ref().and_then(|it| it.to_u64()).is_some_and(|it| it < FEWEST_TURNS);
    // With more ways out, it is likely to end early.
    (!is_short && exits.len() <= 2 + limits && insts.len() <= MAX_INSTRUCTIONS + limits * LIMIT_INSTRUCTIONS)
        .then_some((preheader, latch, end))
}

impl Limit {
    fn of(ctx: &Context, se: &ScalarEvolution, l: Loop, block: Block) -> Option<Limit> {
        let (branch, solver) = (ctx.as_branch(ctx.terminator(block)?)?, se.with(ctx));
        let (predicate, value, limit) = ctx.match_icmp(branch.condition)?;
        let stays = if se.loops.contains(l, branch.then) { predicate } else { predicate.inverse() };
        if stays != IntPredicate::Ult || ctx.type_of(value) != Type::I64 {
            return None;
        }
        let ((start, step), limit) = (se.as_affine(solver.of(value), l)?, solver.of(limit).computed()?);
        let step = se.as_constant(step)?.to_i64().filter(|&it| it > 0)?;
        (solver.is_invariant(limit, l) && se.size(start) + se.size(limit) <= MAX_COUNT).then_some(Limit {
            block,
            start,
            step,
            limit,
        })
    }
}

impl End {
    /// In so many turns, from the first, it does not come.
    fn sure_turns(&self, ctx: &mut Context, expander: &mut Expander<'_>, before: Inst) -> Option<Value> {
        let limits = match self {
            End::Count(count) => return expander.try_expand(ctx, *count, before),
            End::Limits(limits) => limits,
        };
        let mut least = None;
        for it in limits {
            let [start, limit] = [it.start, it.limit].map(|it| expander.try_expand(ctx, it, before));
            let mut builder = Unchecked::before(ctx, before);
            // A limit that is poison, and never tested, must not spoil another.
            let [start, limit] = [start?, limit?].map(|it| builder.unary(Opcode::Freeze, it));
            let (distance, step) = (
                builder.binary(Opcode::Sub, limit, start, Flags::NONE),
                builder.small_int_like(start, it.step),
            );
            let (steps, zero) =
                (builder.binary(Opcode::UDiv, distance, step, Flags::NONE), builder.small_int_like(start, 0));
            let is_below = builder.icmp(IntPredicate::Ult, start, limit);
            let turns = builder.select(is_below, steps, zero);
            least = Some(least.map_or(turns, |others| {
                let is_less = builder.icmp(IntPredicate::Ult, turns, others);
                builder.select(is_less, turns, others)
            }));
        }
        least
    }
}

/// `turns` is a multiple of `TURNS`, and in so many no block of `staying` leaves the loop.
fn unroll(ctx: &mut Context, se: &ScalarEvolution, l: Loop, latch: Block, staying: &[Block], turns: Value) {
    let (function, header, blocks) = (se.function, se.loops.header(l), se.loops.blocks(l));
    let side_exits: Vec<_> =
        se.loops.exit_edges(ctx, l).into_iter().filter(|it| !staying.contains(&it.0)).collect();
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
        let block_copy = |block: Block| copy_of(block.into()).as_block().expect("a block");
        for &block in staying {
            let next = ctx.successors(block).find(|&it| se.loops.contains(l, it)).expect("a way on");
            ctx.delete_inst(ctx.terminator(block_copy(block)).expect("a branch"));
            Unchecked::new(ctx, Position::End(block_copy(block))).br(block_copy(next));
        }
        last = ctx.add_block(function, b"", Some(rest));
        redirect_edges(ctx, block_copy(latch), copies[0], last);
        ctx.set_attachment(ctx.terminator(block_copy(latch)).expect("a branch"), LOOP_HINTS, None);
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
