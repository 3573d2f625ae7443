//! What one comparison says about another.

use crate::ir::{Context, IntPredicate, Value};
use crate::num::Int;

/// `lhs predicate rhs`
pub type Comparison = (IntPredicate, Value, Value);

/// Some integers but not all: those from `first` up to `last`, wrapping round if need be.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Region {
    pub first: Int,
    pub last: Int,
}

impl Region {
    /// Every `x` for which `x predicate bound` holds; `None` if that is all of them or none.
    pub fn satisfying(predicate: IntPredicate, bound: &Int) -> Option<Self> {
        use IntPredicate::*;
        let width = bound.width();
        let least = if predicate.is_signed() { Int::signed_min(width) } else { Int::zero(width) };
        match predicate {
            Eq => Some(Self { first: bound.clone(), last: bound.clone() }),
            Ule | Sle => (*bound != least.not()).then(|| Self { first: least, last: bound.clone() }),
            Uge | Sge => (*bound != least).then(|| Self { first: bound.clone(), last: least.not() }),
            Ne | Ugt | Sgt | Ult | Slt => Some(Self::satisfying(predicate.inverse(), bound)?.complement()),
        }
    }

    pub fn complement(&self) -> Self {
        let one = Int::one(self.first.width());
        Self { first: self.last.add(&one), last: self.first.sub(&one) }
    }

    /// One less than the number of members.
    pub fn span(&self) -> Int {
        self.last.sub(&self.first)
    }

    fn has(&self, value: &Int) -> bool {
        value.sub(&self.first).cmp_unsigned(&self.span()).is_le()
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.has(&other.last)
            && other.first.sub(&self.first).cmp_unsigned(&other.last.sub(&self.first)).is_le()
    }

    /// The members of either, if `next` starts just after this one ends and they leave some number out.
    pub fn followed_by(&self, next: &Self) -> Option<Self> {
        let outside = self.complement();
        (next.first == outside.first && outside.contains(next) && *next != outside)
            .then(|| Self { first: self.first.clone(), last: next.last.clone() })
    }

    /// The members of both, if they make one region and neither contains the other.
    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let (earlier, later) = match (self.has(&other.first), other.has(&self.first)) {
            (true, false) => (self, other),
            (false, true) => (other, self),
            _ => return None,
        };
        (!earlier.contains(later)).then(|| Self { first: later.first.clone(), last: earlier.last.clone() })
    }
}

/// The ways that two integers can be ordered in which the predicate holds, a bit for each: equal, and
/// then less or greater as unsigned with less or greater as signed.
pub fn orderings(predicate: IntPredicate) -> u8 {
    use IntPredicate::*;
    match predicate {
        Eq => 0b00001,
        Ult => 0b00110,
        Ugt => 0b11000,
        Slt => 0b01010,
        Sgt => 0b10100,
        Ne | Uge | Ule | Sge | Sle => 0b11111 ^ orderings(predicate.inverse()),
    }
}

/// The predicate with which `comparison` compares `lhs` to `rhs`, if those are its operands.
pub fn predicate_between((predicate, a, b): Comparison, lhs: Value, rhs: Value) -> Option<IntPredicate> {
    if (a, b) == (lhs, rhs) { Some(predicate) } else { ((b, a) == (lhs, rhs)).then(|| predicate.swapped()) }
}

/// The answer to `question` wherever `fact` holds, if that settles it.
pub fn implied(ctx: &Context, fact: Comparison, question: Comparison) -> Option<bool> {
    let (asked, lhs, rhs) = question;
    if let Some(known) = predicate_between(fact, lhs, rhs) {
        let common = orderings(known) & orderings(asked);
        return (common == 0 || common == orderings(known)).then_some(common != 0);
    }
    if fact.1 != lhs {
        return None;
    }
    let known = Region::satisfying(fact.0, &ctx.as_uniform_int(fact.2)?)?;
    let asked = Region::satisfying(asked, &ctx.as_uniform_int(rhs)?)?;
    if asked.contains(&known) { Some(true) } else { asked.complement().contains(&known).then_some(false) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::fold::compare_ints;

    fn numbers() -> impl Iterator<Item = Int> + Clone {
        (0..8).map(|number| Int::from_u64(3, number))
    }

    fn members(holds: impl Fn(&Int) -> bool) -> u8 {
        numbers().filter(holds).map(|number| 1 << number.low_u64()).sum()
    }

    #[test]
    fn regions_are_the_sets_that_they_stand_for() {
        let mut regions = Vec::new();
        for (&predicate, bound) in
            IntPredicate::ALL.iter().flat_map(|it| numbers().map(move |bound| (it, bound)))
        {
            let set = members(|x| compare_ints(predicate, x, &bound));
            match Region::satisfying(predicate, &bound) {
                Some(region) => regions.push((region, set)),
                None => assert!(set == 0 || set == u8::MAX),
            }
        }
        for (a, in_a) in &regions {
            assert_eq!(members(|x| a.has(x)), *in_a);
            for (b, in_b) in &regions {
                assert_eq!(a.contains(b), in_a & in_b == *in_b);
                assert!(a.overlap(b).is_none_or(|both| members(|x| both.has(x)) == in_a & in_b));
            }
        }
    }
}
