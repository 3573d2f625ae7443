//! How often a loop's backedge is taken, from the conditions of its exits.

use std::sync::Arc;

use super::comparisons::Exit;
use super::{Kind, Scev, Sign, Solver};
use crate::analysis::flow::loops::{CHECKED_COPY, Loop, only};
use crate::ir::*;
use crate::num::Int;

/// How many `and`s and `or`s deep a condition is followed.
const MAX_LOGIC: u32 = 4;
/// A loop with more exits is not counted.
const MAX_EXITS: usize = 64;

/// How many times the backedge is taken before some exit is.
#[derive(Clone, Debug)]
pub struct Count {
    /// Unsigned, and of any width.
    pub exact: Scev,
    pub max: Option<Int>,
    /// The exit is never taken.
    pub(super) never: bool,
}

impl Count {
    pub(super) const UNKNOWN: Count = Count { exact: Scev::UNCOMPUTABLE, max: None, never: false };
    pub(super) const NEVER: Count = Count { exact: Scev::UNCOMPUTABLE, max: None, never: true };
}

#[derive(Debug)]
pub struct LoopCounts {
    pub total: Count,
    /// For each block that can leave the loop, as if no other could.
    pub exits: Vec<(Block, Count)>,
}

impl Solver<'_> {
    pub fn counts(&self, l: Loop) -> Arc<LoopCounts> {
        if let Some(known) = self.counts.get(l) {
            return known;
        }
        let unknown = Arc::new(LoopCounts { total: Count::UNKNOWN, exits: Vec::new() });
        // A phi that stands for itself would hide what the count rests on.
        if self.open_phis.get() > 0 {
            return unknown;
        }
        self.counts.set(l, unknown.clone());
        match self.unsettled(|| self.nested(|| self.count_loop(l))) {
            Some(counts) => self.counts.set(l, Arc::new(counts)),
            None => {
                self.counts.forget(l);
                unknown
            }
        }
    }

    fn count_loop(&self, l: Loop) -> LoopCounts {
        let (ctx, loops) = (self.ctx, &self.loops);
        let mut exiting: Vec<Block> = loops.exit_edges(ctx, l).into_iter().map(|(from, _)| from).collect();
        exiting.dedup();
        if exiting.len() > MAX_EXITS {
            return LoopCounts { total: Count::UNKNOWN, exits: Vec::new() };
        }
        let insts = || loops.blocks(l).iter().flat_map(|&block| ctx.insts(block));
        let is_sole = exiting.len() == 1 && insts().all(|it| !ctx.may_throw(it) && ctx.will_return(it));
        let is_finite = is_sole
            && (ctx.function_has(self.function, AttrKind::WillReturn)
                || loops.must_progress(ctx, l) && !insts().any(|it| ctx.has_side_effects(it)));
        let latches: Vec<Block> =
            self.dominators.cfg().predecessors(loops.header(l)).filter(|&it| loops.contains(l, it)).collect();
        // Such a loop seldom runs, and has an exit for every access.
        let is_checked_copy = loops.property(ctx, l, CHECKED_COPY).is_some();
        let count_exit = |block: Block| {
            if is_checked_copy && self.dominators.cfg().successors(block).any(|it| self.stops(it)) {
                return (block, Count::UNKNOWN);
            }
            let count = self.count_exit(Exit { l, block, is_sole, is_finite });
            let is_always_tested = latches.iter().all(|&latch| self.dominators.dominates(block, latch));
            (block, if is_always_tested || count.never { count } else { Count::UNKNOWN })
        };
        let exits: Vec<_> = exiting.into_iter().map(count_exit).collect();
        let total = exits.iter().fold(Count::NEVER, |total, (_, count)| self.earlier(total, count.clone()));
        LoopCounts { total, exits }
    }

    /// Whether the block, or the one that it jumps to, never ends.
    fn stops(&self, block: Block) -> bool {
        let last = only(self.dominators.cfg().successors(block)).unwrap_or(block);
        self.ctx.terminator(last).is_some_and(|it| self.ctx[it].opcode == Opcode::Unreachable)
    }

    fn earlier(&self, a: Count, b: Count) -> Count {
        if a.never || b.never {
            return if a.never { b } else { a };
        }
        let bits = self.bits(a.exact).max(self.bits(b.exact));
        let exact = match [a.exact, b.exact].into_iter().find(|&it| self.is_zero(it)) {
            Some(zero) => zero,
            None => self.extremum(
                Kind::Min(Sign::Unsigned),
                &[a.exact, b.exact].map(|it| self.resize(it, Sign::Unsigned, bits)),
            ),
        };
        Count { exact, max: a.max.into_iter().chain(b.max).min_by_key(Int::to_unsigned), never: false }
    }

    /// A count with the bound that its range gives.
    pub(super) fn counted(&self, exact: Scev, l: Loop) -> Count {
        if !self.is_available(exact, l) {
            return Count::UNKNOWN;
        }
        let max = self
            .as_constant(exact)
            .unwrap_or_else(|| self.range_at_entry(exact, l).ends(self.bits(exact), Sign::Unsigned).1);
        Count { exact, max: Some(max), never: false }
    }

    fn count_exit(&self, exit: Exit) -> Count {
        let (ctx, stays) = (self.ctx, |block| self.loops.contains(exit.l, block));
        let Some(terminator) = ctx.terminator(exit.block) else { return Count::UNKNOWN };
        if let Some(Branch { condition, then, .. }) = ctx.as_branch(terminator) {
            return self.count_condition(condition, stays(then), exit, MAX_LOGIC);
        }
        if let Some(switch) = ctx.as_switch(terminator)
            && stays(switch.default)
            && let Some((case, _)) = only(ctx.cases(terminator).filter(|&(_, target)| !stays(target)))
        {
            return self.count_comparison((IntPredicate::Ne, switch.condition, case), exit);
        }
        Count::UNKNOWN
    }

    /// The loop goes on while `condition` is `stays`.
    fn count_condition(&self, condition: Value, stays: bool, exit: Exit, depth: u32) -> Count {
        let ctx = self.ctx;
        if let Some(known) = ctx.as_int(condition) {
            return if known.is_one() == stays {
                Count::NEVER
            } else {
                self.counted(self.constant(Int::zero(1)), exit.l)
            };
        }
        let parts = |(a, b): (Value, Value)| {
            [a, b].map(|part| {
                self.count_condition(
                    part,
                    stays,
                    Exit { is_sole: false, is_finite: false, ..exit },
                    depth - 1,
                )
            })
        };
        let count = match ctx.match_icmp(condition) {
            Some((predicate, lhs, rhs)) => {
                self.count_comparison((if stays { predicate } else { predicate.inverse() }, lhs, rhs), exit)
            }
            None if depth == 0 => Count::UNKNOWN,
            None if let Some(inner) = ctx.match_not(condition) => {
                self.count_condition(inner, !stays, exit, depth - 1)
            }
            // With a constant that decides, the other part is not what ends the loop.
            None if let Some((is_and, (a, b))) =
                [true, false].into_iter().find_map(|it| Some((it, ctx.match_logical(condition, it)?)))
                && let Some((known, other)) =
                    [(a, b), (b, a)].into_iter().find(|it| ctx.as_int(it.0).is_some()) =>
            {
                let is_neutral = ctx.is_one_value(known) == is_and;
                self.count_condition(if is_neutral { other } else { known }, stays, exit, depth - 1)
            }
            None if let Some([a, b]) = ctx.match_logical(condition, stays).map(parts) => self.earlier(a, b),
            None if let Some([a, b]) = ctx.match_logical(condition, !stays).map(parts) => {
                if a.never || b.never {
                    Count::NEVER
                } else if a.exact == b.exact && a.exact.is_computed() {
                    a
                } else {
                    Count::UNKNOWN
                }
            }
            None => self.count_overflow(condition, stays, exit).unwrap_or(Count::UNKNOWN),
        };
        if count.exact.is_computed() || count.never {
            return count;
        }
        let simulated = self.simulate(condition, stays, exit.l);
        simulated.map_or(count, |turns| self.counted(self.constant(Int::from_u64(32, turns)), exit.l))
    }

    /// For the overflow bit of a sum or difference with a constant.
    fn count_overflow(&self, condition: Value, stays: bool, exit: Exit) -> Option<Count> {
        use Intrinsic::*;
        let ctx = self.ctx;
        let call = ctx.as_extract_value(condition).filter(|it| it.path == [1])?.aggregate.as_inst()?;
        let (sign, adds) = match ctx.called_intrinsic(call)? {
            UaddWithOverflow => (Sign::Unsigned, true),
            SaddWithOverflow => (Sign::Signed, true),
            UsubWithOverflow => (Sign::Unsigned, false),
            SsubWithOverflow => (Sign::Signed, false),
            _ => return None,
        };
        let &[varying, amount] = ctx.call_args(call) else { return None };
        let amount = ctx.as_int(amount)?;
        let rises = adds != (sign == Sign::Signed && amount.is_negative());
        let end = if rises { sign.greatest(amount.width()) } else { sign.least(amount.width()) };
        let last_safe = self.constant(if adds { end.sub(amount) } else { end.add(amount) });
        let beyond = if sign == Sign::Signed { IntPredicate::Sgt } else { IntPredicate::Ugt };
        let overflows = if rises { beyond } else { beyond.swapped() };
        let relation = (if stays { overflows } else { overflows.inverse() }, self.of(varying), last_safe);
        Some(self.count_relation(relation, None, exit))
    }
}
