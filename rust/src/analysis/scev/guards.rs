//! The comparisons that hold wherever a block runs, and what they prove.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Interval, Kind, Range, Scev, Sign, Solver};
use crate::analysis::flow::loops::{Loop, only};
use crate::analysis::values::conditions::orderings;
use crate::ir::IntPredicate::*;
use crate::ir::*;

/// How many dominators are searched, and how many comparisons kept.
const MAX_BLOCKS: usize = 48;
const MAX_GUARDS: usize = 24;
/// How many of them may be the exit tests of earlier loops, which would crowd out the rest in a row of loops.
const MAX_EXIT_TESTS: usize = 4;

/// `lhs predicate rhs`, on integers.
pub type Relation = (IntPredicate, Scev, Scev);
pub(super) type Guards = Vec<Relation>;

impl Solver<'_> {
    /// Those that hold at the start of `block`. For a header, they hold on entry to its loop.
    pub(super) fn guards(&self, block: Block) -> Arc<Guards> {
        if let Some(known) = self.guards.get(block) {
            return known;
        }
        // Translating a condition may ask for these again.
        self.guards.set(block, Arc::default());
        let (ctx, mut conditions, mut exit_tests) = (self.ctx, Vec::new(), 0);
        for child in std::iter::successors(Some(block), |&it| self.dominators.parent(it)).take(MAX_BLOCKS) {
            let Some(parent) = self.dominators.parent(child) else { break };
            let cfg = self.dominators.cfg();
            let entry = only(
                cfg.predecessors(child).take(MAX_BLOCKS).filter(|&it| !self.dominators.dominates(child, it)),
            );
            if entry == Some(parent)
                && cfg.predecessors(child).len() <= MAX_BLOCKS
                && let Some(Branch { condition, then, otherwise }) =
                    ctx.terminator(parent).and_then(|it| ctx.as_branch(it))
                && then != otherwise
            {
                let is_exit = self.loops.innermost(parent).is_some_and(|l| !self.loops.contains(l, child));
                exit_tests += usize::from(is_exit);
                if !is_exit || exit_tests <= MAX_EXIT_TESTS {
                    conditions.push((condition, child == then));
                }
            }
            conditions.extend(
                self.assumptions().get(&parent).into_iter().flatten().take(MAX_GUARDS).map(|&it| (it, true)),
            );
        }
        conditions.reverse();
        let (mut guards, mut budget) = (Guards::new(), 4 * MAX_GUARDS);
        while guards.len() < MAX_GUARDS
            && budget > 0
            && let Some((condition, holds)) = conditions.pop()
        {
            budget -= 1;
            if let Some((a, b)) = ctx.match_logical(condition, holds) {
                conditions.extend([(b, holds), (a, holds)]);
            } else if let Some(inner) = ctx.match_not(condition) {
                conditions.push((inner, !holds));
            } else if let Some((predicate, lhs, rhs)) = ctx.match_icmp(condition) {
                let sides = self.nested(|| [lhs, rhs].map(|it| self.address(self.of(it))));
                if let Some([lhs, rhs]) = sides.filter(|sides| sides.iter().all(|it| it.is_computed())) {
                    guards.push((if holds { predicate } else { predicate.inverse() }, lhs, rhs));
                }
            }
        }
        self.guards.set(block, Arc::new(guards))
    }

    fn assumptions(&self) -> &FxHashMap<Block, Vec<Value>> {
        self.assumptions.get_or_init(|| {
            let (ctx, mut found) = (self.ctx, FxHashMap::<_, Vec<_>>::default());
            for inst in ctx.function_insts(self.function).filter(|&it| ctx[it].ty == Type::VOID) {
                if let (Some(Intrinsic::Assume | Intrinsic::ExperimentalGuard), Some(block)) =
                    (ctx.called_intrinsic(inst), ctx[inst].block)
                    && let &[condition, ..] = ctx.call_args(inst)
                {
                    found.entry(block).or_default().push(condition);
                }
            }
            found
        })
    }

    pub fn range_at_entry(&self, e: Scev, l: Loop) -> Range {
        match self.kind(e) {
            Kind::Constant(_) => self.range(e),
            _ => self.range_given(e, &self.guards(self.loops.header(l))),
        }
    }

    fn range_given(&self, e: Scev, guards: &[Relation]) -> Range {
        let (bits, mut range) = (self.bits(e), self.range(e));
        if guards.is_empty() || matches!(self.kind(e), Kind::Constant(_) | Kind::CouldNotCompute) {
            return range;
        }
        if !matches!(self.kind(e), Kind::Unknown(_) | Kind::AddRec(_)) {
            range = range.meet(self.derive(e, &mut |operand| self.range_given(operand, guards)).range, bits);
        }
        let (offset, rest) = self.split_offset(e);
        // Outer guards come last, and `!=` only trims the end of what they leave.
        for (predicate, side, other) in guards.iter().rev().chain(guards).flat_map(|&it| both_ways(it)) {
            let (own, side_rest) = self.split_offset(side);
            if side_rest == rest
                && let Some(shift) = Sign::Signed.read(&offset.sub(&own))
            {
                let moved = |range: Range, by: i128| {
                    let [a, b] = Sign::BOTH.map(|sign| Range::wrapping(range.get(sign).shifted(by), bits));
                    a.meet(b, bits)
                };
                let allowed = moved(range, -shift).satisfying(predicate, self.range(other), bits);
                range = range.meet(moved(allowed, shift), bits);
            }
        }
        range
    }

    /// Whether `relation` is known to hold at the start of `block`. Both sides are integers.
    pub fn holds_at(&self, (predicate, a, b): Relation, block: Block) -> bool {
        if !a.is_computed() || !b.is_computed() {
            return false;
        }
        let guards = self.guards(block);
        let implies = |known: IntPredicate| orderings(known) & !orderings(predicate) == 0;
        let is_stated =
            |&guard: &Relation| both_ways(guard).iter().any(|&(it, x, y)| (x, y) == (a, b) && implies(it));
        match predicate {
            _ if a == b => implies(Eq),
            _ if guards.iter().any(is_stated) => true,
            Eq => self.range_given(self.sub(a, b), &guards).unsigned.single() == Some(0),
            Ne => {
                let difference = self.range_given(self.sub(a, b), &guards);
                Sign::BOTH.iter().any(|&sign| !difference.get(sign).contains(0))
                    || [Ult, Ugt, Slt, Sgt].iter().any(|&order| self.holds_at((order, a, b), block))
            }
            Ult | Slt => self.gap(Sign::of(predicate), a, b, &guards) >= 1,
            Ule | Sle => self.gap(Sign::of(predicate), a, b, &guards) >= 0,
            Ugt | Uge | Sgt | Sge => self.holds_at((predicate.swapped(), b, a), block),
        }
    }

    /// A number that `b - a`, as mathematical integers, is known to reach.
    fn gap(&self, sign: Sign, a: Scev, b: Scev, guards: &[Relation]) -> i128 {
        // Each range takes a walk over the guards, and most guards ask for the same few.
        let ranges = RefCell::new(FxHashMap::<Scev, Range>::default());
        let both = |e| *ranges.borrow_mut().entry(e).or_insert_with(|| self.range_given(e, guards));
        let range = |e| both(e).get(sign);
        let mut best = range(b).minus(range(a)).low;
        // How far `to` lies above `from`, if they differ by a constant and no wrap comes between.
        let exact = |from: Scev, to: Scev| {
            let ((x, rest), (y, other)) = (self.split_offset(from), self.split_offset(to));
            let shift = Sign::Signed.read(&y.sub(&x)).filter(|_| rest == other)?;
            let fits = |it: Interval| it.fits(self.bits(to), sign);
            (shift == 0 || fits(range(from).shifted(shift)) || fits(range(to).shifted(-shift)))
                .then_some(shift)
        };
        best = best.max(exact(a, b).unwrap_or(i128::MIN));
        let is_within = |part, whole, kind| self.kind(whole) == kind && self.operands(whole).contains(&part);
        if is_within(a, b, Kind::Max(sign)) || is_within(b, a, Kind::Min(sign)) {
            best = best.max(0);
        }
        for (predicate, x, y) in guards.iter().flat_map(|&it| both_ways(it)) {
            let least = match predicate {
                Ult | Slt => 1,
                Ule | Sle | Eq => 0,
                _ => continue,
            };
            let own = if predicate == Eq { sign } else { Sign::of(predicate) };
            if self.bits(x) > self.bits(a)
                || own != sign && both(if own == Sign::Signed { x } else { y }).signed.low < 0
            {
                continue;
            }
            let [x, y] = [x, y].map(|it| self.resize(it, own, self.bits(a)));
            if let Some(below) = exact(a, x)
                && let Some(above) = exact(y, b)
            {
                best = best.max(below.saturating_add(least).saturating_add(above));
            }
        }
        best
    }
}

fn both_ways((predicate, a, b): Relation) -> [Relation; 2] {
    [(predicate, a, b), (predicate.swapped(), b, a)]
}
