//! The first iteration in which a comparison fails.

use super::counts::Count;
use super::guards::Relation;
use super::ranges::Facts;
use super::recurrences::inverse;
use super::{Interval, Kind, MAX_BITS, Range, Scev, Sign, Solver, Wrap};
use crate::analysis::flow::loops::Loop;
use crate::analysis::values::conditions::Comparison;
use crate::ir::IntPredicate::*;
use crate::ir::fold::compare_ints;
use crate::ir::*;
use crate::num::Int;

/// How many iterations of a recurrence of constants are tried, where no formula applies.
const MAX_TRIED: u64 = 1 << 12;

#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub l: Loop,
    pub block: Block,
    /// The loop can end in no other way.
    pub is_sole: bool,
    /// And it must end.
    pub is_finite: bool,
}

/// An affine recurrence on its way to a bound.
#[derive(Clone, Copy)]
struct Approach {
    start: Scev,
    /// How far it moves in each iteration, whichever way that is.
    stride: Scev,
    bound: Scev,
    sign: Sign,
    upward: bool,
}

impl Approach {
    fn before(&self, strict: bool) -> IntPredicate {
        let less = match (self.sign, strict) {
            (Sign::Signed, true) => Slt,
            (Sign::Signed, false) => Sle,
            (Sign::Unsigned, true) => Ult,
            (Sign::Unsigned, false) => Ule,
        };
        if self.upward { less } else { less.swapped() }
    }
}

impl Solver<'_> {
    /// The loop goes on while the comparison holds.
    pub(super) fn count_comparison(&self, (predicate, lhs, rhs): Comparison, exit: Exit) -> Count {
        let seen = |value| self.at_scope(self.address(self.of(value)), self.loops.innermost(exit.block));
        let (a, b) = (seen(lhs), seen(rhs));
        if !a.is_computed() || !b.is_computed() || self.bits(a) > MAX_BITS {
            Count::UNKNOWN
        } else if self.is_invariant(a, exit.l) {
            self.count_relation((predicate.swapped(), b, a), Some(rhs), exit)
        } else {
            self.count_relation((predicate, a, b), Some(lhs), exit)
        }
    }

    /// `carrier` is the value on the left, whose flags may tell that it does not wrap.
    pub(super) fn count_relation(&self, relation: Relation, carrier: Option<Value>, exit: Exit) -> Count {
        let ((predicate, a, b), header) = (relation, self.loops.header(exit.l));
        let first = |e| match self.recurrence_loop(e) {
            Some(own) if own == exit.l => self.operand(e, 0),
            _ if self.is_invariant(e, exit.l) => e,
            _ => Scev::UNCOMPUTABLE,
        };
        if self.holds_at((predicate.inverse(), first(a), first(b)), header) {
            return self.counted(self.number(a, 0), exit.l);
        }
        if self.holds_at(relation, header) {
            return Count::NEVER;
        }
        // An extension on both sides can go.
        if let Kind::Extend(sign) = self.kind(a)
            && let narrow = self.operand(a, 0)
            && self.range_at_entry(b, exit.l).get(sign).fits(self.bits(narrow), sign)
        {
            let is_unsigned = sign == Sign::Unsigned && predicate.is_signed();
            let predicate = if is_unsigned { predicate.unsigned() } else { predicate };
            let carrier = carrier
                .and_then(|it| Some(self.ctx.match_extension(it)?.1))
                .filter(|&it| self.of(it) == narrow);
            return self.count_relation(
                (predicate, narrow, self.resize(b, sign, self.bits(narrow))),
                carrier,
                exit,
            );
        }
        let solved = match predicate {
            Ne => {
                self.count_until_zero(self.sub(a, b), carrier.filter(|_| self.is_invariant(b, exit.l)), exit)
            }
            Eq => None,
            _ => self.count_ordered(relation, carrier, exit),
        };
        solved.or_else(|| self.try_iterations(relation, exit.l)).unwrap_or(Count::UNKNOWN)
    }

    fn try_iterations(&self, (predicate, a, b): Relation, l: Loop) -> Option<Count> {
        let numbers = |e: Scev| match self.recurrence_loop(e) {
            Some(own) if own == l => self.operands(e).iter().map(|&it| self.as_constant(it)).collect(),
            _ => self.as_constant(e).map(|it| vec![it]),
        };
        let mut sides: [Vec<Int>; 2] = [numbers(a)?, numbers(b)?];
        for turn in 0..MAX_TRIED {
            if !compare_ints(predicate, &sides[0][0], &sides[1][0]) {
                return Some(self.counted(self.constant(Int::from_u64(self.bits(a).max(32), turn)), l));
            }
            for terms in &mut sides {
                (1..terms.len()).for_each(|index| terms[index - 1] = terms[index - 1].add(&terms[index]));
            }
        }
        None
    }

    fn count_until_zero(&self, difference: Scev, carrier: Option<Value>, exit: Exit) -> Option<Count> {
        let (l, bits) = (exit.l, self.bits(difference));
        if self.is_invariant(difference, l) && exit.is_finite {
            return Some(self.counted(self.number(difference, 0), l));
        }
        if let Kind::Extend(_) = self.kind(difference) {
            return self.count_until_zero(self.operand(difference, 0), None, exit);
        }
        let (start, step) = self.as_affine(difference, l)?;
        let steps = self.range_at_entry(step, l).signed;
        let upward = steps.low > 0;
        let (distance, stride) = if upward { (self.negate(start), step) } else { (start, self.negate(step)) };
        let constant = self.as_constant(stride);
        let is_exact = |value| Sign::BOTH.iter().any(|&sign| self.moves_exactly(value, l, sign, upward));
        // Missing zero would take it all the way round, or round for ever.
        let cannot_miss = exit.is_sole && carrier.is_some_and(is_exact)
            || exit.is_finite && constant.as_ref().is_some_and(Int::is_power_of_two);
        if (upward || steps.high < 0) && cannot_miss {
            return Some(self.counted(self.udiv(distance, stride), l));
        }
        // stride * n = distance, modulo the type: the odd part of the stride has an inverse.
        let stride = constant?;
        let twos = stride.trailing_zeros();
        if self.trailing_zeros(distance) < twos
            && !exit.is_finite
            && !self.is_multiple_at_entry(distance, twos, l)
        {
            return self.as_constant(distance).map(|_| Count::NEVER);
        }
        let scaled = self.mul(distance, self.constant(inverse(&stride.lshr(twos))));
        Some(self.counted(self.udiv(scaled, self.constant(Int::one(bits).shl(twos))), l))
    }

    fn is_multiple_at_entry(&self, e: Scev, twos: u32, l: Loop) -> bool {
        let (bits, guards) = (self.bits(e), self.guards(self.loops.header(l)));
        let is_multiple = |term: Scev| {
            let (factor, rest) = self.split_factor(term);
            let needed = twos.saturating_sub(factor.trailing_zeros());
            let is_remainder =
                |it: Scev| (needed..bits).take(16).any(|count| it == self.low_bits(rest, count));
            self.trailing_zeros(term) >= twos
                || guards.iter().any(|&(it, a, b)| it == Eq && self.is_zero(b) && is_remainder(a))
        };
        if self.kind(e) == Kind::Add { self.operands(e).into_iter().all(is_multiple) } else { is_multiple(e) }
    }

    fn count_ordered(
        &self,
        (predicate, moving, bound): Relation,
        carrier: Option<Value>,
        exit: Exit,
    ) -> Option<Count> {
        let (l, bits, sign) = (exit.l, self.bits(moving), Sign::of(predicate));
        let (start, step) = self.as_affine(moving, l)?;
        let (upward, strict) =
            (matches!(predicate, Ult | Ule | Slt | Sle), matches!(predicate, Ult | Ugt | Slt | Sgt));
        let mut stride = if upward { step } else { self.negate(step) };
        let is_flagged = carrier.is_some_and(|it| self.moves_exactly(it, l, sign, upward));
        if self.range_at_entry(stride, l).signed.low < 1 {
            // Standing still or going backwards, a loop that must end without wrapping ends at once.
            let is_harmless = is_flagged
                && exit.is_finite
                && (sign == Sign::Signed || self.range(stride).is_non_negative());
            if !is_harmless {
                return None;
            }
            stride = self.max(Sign::Signed, stride, self.number(stride, 1));
        }
        let (strides, bounds) =
            (self.range_at_entry(stride, l).signed, self.range_at_entry(bound, l).get(sign));
        let overshoot = Interval::new(0, strides.high.saturating_sub(strict.into()));
        let stays_in_type =
            if upward { bounds.plus(overshoot) } else { bounds.minus(overshoot) }.fits(bits, sign);
        let is_bound_fixed = self.is_available(bound, l);
        let would_be_endless = exit.is_finite
            && is_bound_fixed
            && self.as_constant(stride).is_some_and(|it| it.is_power_of_two());
        let cannot_wrap = stays_in_type || would_be_endless || strict && strides.high == 1;
        if !cannot_wrap && !is_flagged {
            return None;
        }
        if cannot_wrap || exit.is_sole {
            let wrap = Wrap {
                signed: sign == Sign::Signed,
                unsigned_by_signed_step: sign == Sign::Unsigned,
                unsigned: false,
            };
            self.learn(moving, Facts { range: Range::full(bits), wrap });
        }
        let starts = self.range_at_entry(start, l).get(sign);
        let span = if upward { bounds.minus(starts) } else { starts.minus(bounds) }.shifted((!strict).into());
        let most = span.is_bounded().then(|| (span.high.max(0) as u128).div_ceil(strides.low.max(1) as u128));
        let most = most.map(|it| Int::from_u128(bits + 1, it));
        if !is_bound_fixed {
            return Some(Count { max: most, ..Count::UNKNOWN });
        }
        let mut approach = Approach { start, stride, bound, sign, upward };
        if !strict {
            // Only a wider type can count to one past the last value of this one.
            let has_room = exit.is_sole || bounds.shifted(if upward { 1 } else { -1 }).fits(bits, sign);
            if !has_room {
                let [start, stride, bound] = [start, stride, bound].map(|it| self.resize(it, sign, 2 * bits));
                approach = Approach { start, stride, bound, sign: Sign::Signed, upward };
            }
            approach.bound = self.offset(approach.bound, if upward { 1 } else { -1 });
        }
        let has_begun = !strict && self.holds_at((predicate, start, bound), self.loops.header(l));
        let count = self.counted(self.steps_to_reach(approach, has_begun, l), l);
        Some(Count { max: count.max.into_iter().chain(most).min_by_key(Int::to_unsigned), ..count })
    }

    /// `has_begun` says that the start is known not to lie past the bound.
    fn steps_to_reach(&self, approach: Approach, has_begun: bool, l: Loop) -> Scev {
        let (Approach { start, stride, bound, sign, upward }, header) = (approach, self.loops.header(l));
        let distance = |from, to| if upward { self.sub(to, from) } else { self.sub(from, to) };
        // A rotated loop has tested the value one step before its start.
        let previous = if upward { self.sub(start, stride) } else { self.add(start, stride) };
        let is_unit = self.as_constant(stride).is_some_and(|it| it.is_one());
        if self.holds_at((approach.before(true), previous, bound), header)
            && (is_unit || self.holds_at((approach.before(true), previous, start), header))
        {
            return self.udiv(self.offset(distance(previous, bound), -1), stride);
        }
        let end = if has_begun || self.holds_at((approach.before(false), start, bound), header) {
            bound
        } else if upward {
            self.max(sign, bound, start)
        } else {
            self.min(sign, bound, start)
        };
        let distance = distance(start, end);
        let rounded = self
            .range_at_entry(distance, l)
            .unsigned
            .plus(self.range_at_entry(stride, l).unsigned)
            .shifted(-1);
        if is_unit || rounded.fits(self.bits(start), Sign::Unsigned) {
            return self.udiv(self.offset(self.add(distance, stride), -1), stride);
        }
        let first = self.min(Sign::Unsigned, distance, self.number(distance, 1));
        self.add(first, self.udiv(self.sub(distance, first), stride))
    }
}
