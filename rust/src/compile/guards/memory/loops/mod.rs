//! Takes checks out of loops.
//!
//! An access that steps evenly through an innermost loop has its whole range tested once, before it. If that fails, a
//! copy of the loop runs with every check, so that the trap comes at the right turn.

mod indices;
mod premises;
pub(super) mod short_loops;
mod turns;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::premises::{Premise, Settled};
use self::turns::CountedExit;
use super::Checker;
use super::emit::Emit;
use super::uses::disguise;
use crate::analysis::Loop;
use crate::analysis::loops::CHECKED_COPY;
use crate::analysis::pointers::fixed_size;
use crate::analysis::scev::{Kind, ScalarEvolution, Scev, Sign};
use crate::compile::guards::places::Places;
use crate::ir::*;
use crate::transform::cloning::is_copyable;
use crate::transform::edges::mark_edge_unlikely;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, set_loop_property, simplify_loops_for_evolution};
use crate::transform::loop_versions::{carry_results, copy_loop};
use crate::transform::ssa::Temporaries;

const LARGEST_COPIED: usize = 400;
/// One for an outer loop, and one for the loops inside it.
const ROUNDS_OF_PREMISES: usize = 2;
const MOST_RANGES: usize = 12;
/// A loop with fewer turns gains nothing by a test.
const FEWEST_TURNS: u64 = 4;
/// Turns and steps below this can't overflow when multiplied, and offsets not when added.
const SMALL: i64 = 1 << 31;

/// The accesses from `low` to `high` bytes past a pointer, at each of its steps.
pub struct Range {
    /// Placeholders for the pointer at the first turn, and for how far it goes.
    pub first: Inst,
    pub span: Inst,
    pub low: i64,
    pub high: i64,
    pub writes: bool,
    /// Whether the loop copies its integers, which would have to be looked at if it held pointers.
    pub needs_no_table: bool,
}

#[derive(Default)]
pub struct LoopPlans {
    /// Accesses that need no check.
    pub proved: FxHashSet<Inst>,
    /// Loads from objects that are known to hold no pointer.
    pub without_tables: FxHashSet<Inst>,
    /// By the branch that chooses between a loop and its checked copy.
    pub tests: FxHashMap<Inst, Vec<Range>>,
    /// By the branch that tests them.
    pub premises: FxHashMap<Inst, Vec<Premise>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stride {
    first: Scev,
    step: Scev,
    /// Such an access does not run in the turn that leaves.
    is_after_exit: bool,
}

/// Each access with its offset and its length.
type Strides = IndexMap<Stride, Vec<(Inst, i64, u64)>, FxBuildHasher>;

impl Checker {
    pub(super) fn plan_loops(
        &mut self,
        ctx: &mut Context,
        function: Global,
        may_copy: bool,
        places: &mut Places,
    ) -> LoopPlans {
        let mut plans = LoopPlans::default();
        if !ctx.function_insts(function).any(|it| matches!(ctx[it].opcode, Opcode::Load | Opcode::Store)) {
            return plans;
        }
        let Some(mut se) = simplify_loops_for_evolution(ctx, &self.layout, function) else { return plans };
        let mut settled = Settled::default();
        for _ in 0..ROUNDS_OF_PREMISES {
            if !may_copy || !self.plan_premises(ctx, &se, (&mut plans, &mut settled), places) {
                break;
            }
            se = simplify_loops_for_evolution(ctx, &self.layout, function).expect("it still has its loops");
        }
        for block in ctx.blocks(function).filter(|&it| se.loops.innermost(it).is_some()) {
            signal_point_at(block.index());
            plans.proved.extend(ctx.insts(block).filter(|&it| self.is_always_inside(ctx, &se, it)));
        }
        let (mut expander, mut copied) = (Expander::new(&se).also_after_loops(), Vec::new());
        for l in se.loops.loops().filter(|&l| may_copy && se.loops.height(l) == 0) {
            copied.extend(self.plan_test(ctx, (&se, &mut expander), l, &plans).map(|test| (l, test)));
        }
        let mut temporaries = Temporaries::default();
        for &(l, _) in &copied {
            carry_results(ctx, function, &se.loops, l, &mut temporaries);
        }
        for (l, Test { is_sound, ranges, accesses, index_checks }) in copied {
            let (branch, copies) = copy_loop(ctx, function, &se.loops, l, is_sound);
            mark_edge_unlikely(ctx, branch, false);
            self.note_copies(ctx, se.loops.blocks(l), &copies, &mut plans, places);
            index_checks.into_iter().for_each(|check| ctx.delete_inst(check));
            if let Some(backedge) =
                se.loops.latch(ctx, l).and_then(|it| copies[&ctx.terminator(it)?.into()].as_inst())
            {
                set_loop_property(ctx, backedge, CHECKED_COPY);
            }
            plans.without_tables.extend(&accesses);
            plans.proved.extend(accesses);
            plans.tests.insert(branch, ranges);
        }
        temporaries.promote(ctx, function);
        plans
    }

    /// Gives the copies of the instructions in `blocks` what is known of their originals.
    pub(super) fn note_copies(
        &mut self,
        ctx: &Context,
        blocks: &[Block],
        copies: &FxHashMap<Value, Value>,
        plans: &mut LoopPlans,
        places: &mut Places,
    ) {
        let insts = blocks.iter().flat_map(|&it| ctx.insts(it));
        for (inst, copy) in insts.filter_map(|it| Some((it, copies.get(&it.into())?.as_inst()?))) {
            places.add_copy(ctx, copy, inst);
            for set in [&mut self.escaping_casts, &mut plans.proved, &mut plans.without_tables] {
                if set.contains(&inst) {
                    set.insert(copy);
                }
            }
        }
    }

    fn can_copy(&self, ctx: &Context, se: &ScalarEvolution, l: Loop) -> bool {
        let insts = || se.loops.blocks(l).iter().flat_map(|&it| ctx.insts(it));
        let is_quiet = |it: Inst| match ctx[it].opcode {
            Opcode::Alloca => false,
            Opcode::Call => !self.callee(ctx, it).may_free(&self.freeing),
            _ => true,
        };
        insts().nth(LARGEST_COPIED).is_none()
            && insts().all(|it| is_copyable(ctx, it) && is_quiet(it))
            && !se.loops.has_irreducible_cycle(ctx, l)
    }

    /// The blocks whose accesses are worth a test before the loop.
    fn tested_blocks(ctx: &Context, se: &ScalarEvolution, l: Loop) -> Vec<Block> {
        let (solver, blocks) = (se.with(ctx), se.loops.blocks(l));
        let latch = se.loops.latch(ctx, l).expect("it was found");
        // An access under `if (i > 0)` may well lie outside its object at some turns.
        let depends_on_turn = |&block: &Block| {
            let branch = ctx.terminator(block).and_then(|it| ctx.as_branch(it));
            let branch =
                branch.filter(|it| se.loops.contains(l, it.then) && se.loops.contains(l, it.otherwise));
            let is_from_data = |it| {
                solver.any_part(solver.of(it), &mut |part| {
                matches!(solver.kind(part), Kind::Unknown(value) if se.loops.defines(ctx, l, value))
            })
            };
            branch
                .and_then(|it| ctx.as_icmp(it.condition))
                .filter(|it| [it.lhs, it.rhs].iter().any(|&it| !solver.is_invariant(solver.of(it), l)))
                .is_some_and(|it| !is_from_data(it.lhs) && !is_from_data(it.rhs))
        };
        let takes_conditional = !blocks.iter().any(depends_on_turn);
        blocks.iter().copied().filter(|&it| takes_conditional || se.dominators.dominates(it, latch)).collect()
    }

    fn strides(
        &self,
        ctx: &Context,
        se: &ScalarEvolution,
        (l, blocks): (Loop, &[Block]),
        exit: CountedExit,
        plans: &LoopPlans,
    ) -> Strides {
        let (solver, mut strides) = (se.with(ctx), Strides::default());
        for &block in blocks {
            for inst in ctx.insts(block).filter(|it| !plans.proved.contains(it)) {
                let Some(access) =
                    ctx.as_memory_access(inst).filter(|it| ctx.type_of(it.pointer) == Type::PTR)
                else {
                    continue;
                };
                let address = solver.of(access.pointer);
                let (start, step) = match se.as_affine(address, l) {
                    Some(affine) => affine,
                    None if address.is_computed() && solver.is_invariant(address, l) => {
                        (address, solver.number(address, 0))
                    }
                    None => continue,
                };
                let (offset, first) = solver.split_offset(start);
                let is_small = |it: &i64| it.unsigned_abs() < SMALL as u64;
                let length =
                    fixed_size(ctx, &self.layout, access.ty).filter(|&it| (1..SMALL as u64).contains(&it));
                if let (Some(offset), Some(length), 64) =
                    (offset.to_i64().filter(is_small), length, se.bits(step))
                {
                    let stride = Stride { first, step, is_after_exit: exit.precedes(se, block) };
                    strides.entry(stride).or_default().push((inst, offset, length));
                }
            }
        }
        strides
    }

    /// Computes the ranges in the loop's preheader.
    fn plan_test(
        &self,
        ctx: &mut Context,
        (se, expander): (&ScalarEvolution, &mut Expander<'_>),
        l: Loop,
        plans: &LoopPlans,
    ) -> Option<Test> {
        let (preheader, _) = preheader_and_latch(ctx, &se.loops, l).filter(|_| self.can_copy(ctx, se, l))?;
        let (exit, end) = (CountedExit::of(se.with(ctx), l)?, ctx.terminator(preheader)?);
        let blocks = Checker::tested_blocks(ctx, se, l);
        let mut strides = self.strides(ctx, se, (l, &blocks), exit, plans);
        let is_short = se.with(ctx).range(exit.count).get(Sign::Unsigned).high < FEWEST_TURNS.into();
        // Each degree of a recurrence would cost every turn of an outer loop a phi.
        let is_costly =
            |e: Scev| se.any_part(e, &mut |it| se.recurrence_loop(it).is_some() && se.operands(it).len() > 2);
        let arrays = indices::arrays_of(ctx, &self.layout, &se.loops, l);
        let in_arrays: FxHashSet<Inst> = arrays.values().flatten().map(|it| it.0).collect();
        strides.retain(|it, accesses| {
            accesses.retain(|it| !in_arrays.contains(&it.0));
            !accesses.is_empty() && !is_costly(it.first)
        });
        if is_short
            || is_costly(exit.count)
            || ctx[end].opcode != Opcode::Br
            || arrays.is_empty() && strides.keys().all(|it| se.is_zero(it.step))
        {
            return None;
        }
        let mut test = Test {
            is_sound: ctx.const_bool(true),
            ranges: Vec::new(),
            accesses: Vec::new(),
            index_checks: Vec::new(),
        };
        if exit.is_doubtful(se) {
            let (predicate, [a, b]) = exit.condition(ctx, se, l)?;
            let (a, b) = (expander.try_expand(ctx, a, end)?, expander.try_expand(ctx, b, end)?);
            test.is_sound = Emit::at(ctx, self.module, Position::Before(end)).icmp(predicate, a, b);
        }
        let count = expander.try_expand(ctx, exit.count, end)?;
        for (steps, checks) in indices::of_loop(ctx, se, (l, &blocks), exit, is_costly) {
            let Some(are_inside) = steps.test(ctx, self.module, expander, count, end) else { continue };
            test.is_sound = Emit::at(ctx, self.module, Position::Before(end)).and(test.is_sound, are_inside);
            test.index_checks.extend(checks);
        }
        let mut reaches = Vec::new();
        for (array, accesses) in arrays {
            reaches.push((array.reach(&mut Emit::at(ctx, self.module, Position::Before(end))), accesses));
        }
        for (stride, accesses) in strides.into_iter().take(MOST_RANGES) {
            let first =
                expander.try_expand(ctx, stride.first, end).filter(|&it| ctx.type_of(it) == Type::PTR);
            let Some((first, step)) = first.zip(expander.try_expand(ctx, stride.step, end)) else { continue };
            let mut e = Emit::at(ctx, self.module, Position::Before(end));
            let (span, cannot_overflow) = span(&mut e, count, step, stride.is_after_exit);
            reaches.push(([first, span, cannot_overflow], accesses));
        }
        for ([first, mut span, cannot_overflow], accesses) in reaches {
            let mut e = Emit::at(ctx, self.module, Position::Before(end));
            // A known span just makes the range longer.
            let known =
                e.ctx.as_int(span).and_then(|it| it.to_i64()).filter(|it| it.unsigned_abs() < SMALL as u64);
            if known.is_some() {
                span = e.number(0);
            }
            test.is_sound = e.and(test.is_sound, cannot_overflow);
            let [first, span] = [first, span].map(|value| {
                let holder = e.placeholder(e.ctx.type_of(value));
                e.ctx.set_operand(holder, 0, value);
                holder
            });
            let is_disguise =
                |&it: &Inst| ctx[it].opcode == Opcode::Load && disguise(ctx, &self.layout, it).is_some();
            test.ranges.push(Range {
                first,
                span,
                low: accesses.iter().map(|it| it.1).fold(i64::MAX, i64::min) + known.unwrap_or(0).min(0),
                high: accesses.iter().map(|it| it.1 + it.2 as i64).fold(i64::MIN, i64::max)
                    + known.unwrap_or(0).max(0),
                writes: accesses.iter().any(|it| ctx[it.0].opcode != Opcode::Load),
                needs_no_table: self.tracks_memory && accesses.iter().any(|it| is_disguise(&it.0)),
            });
            test.accesses.extend(accesses.iter().map(|it| it.0));
        }
        (!test.ranges.is_empty()).then_some(test)
    }
}

struct Test {
    /// Whether the ranges are what they seem.
    is_sound: Value,
    ranges: Vec<Range>,
    accesses: Vec<Inst>,
    /// The checks of indices that `is_sound` shows to pass.
    index_checks: Vec<Inst>,
}

/// The distance from the first turn's address to the last one's, and whether that is exact.
pub fn span(e: &mut Emit<'_>, count: Value, step: Value, is_after_exit: bool) -> (Value, Value) {
    let count = e.widen(count);
    let last = e.plus(count, -i64::from(is_after_exit));
    let cannot_overflow = match e.ctx.as_int(step).and_then(|it| it.to_i64()) {
        Some(0) => return (step, e.ctx.const_bool(true)),
        Some(known) => {
            e.compare(IntPredicate::Ult, last, ((SMALL * SMALL) as u64 / known.unsigned_abs()) as i64)
        }
        None => {
            let biased = e.plus(step, SMALL);
            let (few, short) =
                (e.compare(IntPredicate::Ult, last, SMALL), e.compare(IntPredicate::Ult, biased, 2 * SMALL));
            e.and(few, short)
        }
    };
    (e.binary(Opcode::Mul, last, step, Flags::NONE), cannot_overflow)
}
