//! The constructors of sums, products, quotients and extrema, which fold to a canonical form.

use smallvec::{SmallVec, smallvec};

use super::ranges::Facts;
use super::{Interval, Kind, MAX_SIZE, Operands, Range, Scev, Sign, Solver};
use crate::num::Int;

impl Solver<'_> {
    pub fn add(&self, a: Scev, b: Scev) -> Scev {
        self.sum(&[a, b])
    }

    pub fn mul(&self, a: Scev, b: Scev) -> Scev {
        self.product(&[a, b])
    }

    pub fn offset(&self, e: Scev, amount: i128) -> Scev {
        self.add(e, self.number(e, amount))
    }

    pub fn negate(&self, e: Scev) -> Scev {
        self.mul(self.number(e, -1), e)
    }

    /// The difference of two pointers is that of their addresses.
    pub fn sub(&self, a: Scev, b: Scev) -> Scev {
        if self.pointer_type(b).is_some() {
            return self.sub(self.address(a), self.address(b));
        }
        self.add(a, self.negate(b))
    }

    /// The operands with those of the same kind spliced in; `None` if one could not be computed.
    fn flatten(&self, kind: Kind, operands: &[Scev]) -> Option<SmallVec<[Scev; 8]>> {
        let mut flat = SmallVec::new();
        for &operand in operands {
            if self.kind(operand.computed()?) == kind {
                flat.extend(self.operands(operand));
            } else {
                flat.push(operand);
            }
        }
        Some(flat)
    }

    /// Sorts the operands of a commutative node; one alone stands for itself.
    fn commutative(&self, kind: Kind, operands: &mut [Scev]) -> Scev {
        if let [only] = *operands {
            return only;
        }
        operands.sort_unstable_by(|&a, &b| self.order(a, b));
        self.intern(kind, self.bits(operands[0]), operands)
    }

    /// A term as its constant factor and the rest.
    pub fn split_factor(&self, term: Scev) -> (Int, Scev) {
        let bits = self.bits(term);
        if self.kind(term) == Kind::Mul
            && let Some(factor) = self.as_constant(self.operand(term, 0))
        {
            return (factor, self.commutative(Kind::Mul, &mut self.operands(term)[1..]));
        }
        (Int::one(bits), term)
    }

    /// An expression as its constant term and the rest. Two differ by a constant when their rests agree.
    pub fn split_offset(&self, e: Scev) -> (Int, Scev) {
        // Every question under a block's guards splits them all.
        self.offsets.get(e).unwrap_or_else(|| self.offsets.set(e, self.find_offset(e)))
    }

    fn find_offset(&self, e: Scev) -> (Int, Scev) {
        let mut operands = self.operands(e);
        match self.kind(e) {
            Kind::Add if let Some(offset) = self.as_constant(operands[0]) => {
                (offset, self.commutative(Kind::Add, &mut operands[1..]))
            }
            kind @ Kind::AddRec(_) => {
                let offset;
                (offset, operands[0]) = self.split_offset(operands[0]);
                (offset, self.intern(kind, self.bits(e), &operands))
            }
            _ => match self.as_constant(e) {
                Some(value) => (value, self.number(e, 0)),
                None => (Int::zero(self.bits(e)), e),
            },
        }
    }

    /// There must be at least one operand.
    pub fn sum(&self, operands: &[Scev]) -> Scev {
        let Some(flat) = self.flatten(Kind::Add, operands) else { return Scev::UNCOMPUTABLE };
        let mut constant = Int::zero(self.bits(flat[0]));
        let mut terms = SmallVec::<[(Int, Scev); 4]>::new();
        let mut recurrences = Operands::new();
        for operand in flat {
            match self.as_constant(operand) {
                Some(value) => constant = constant.add(&value),
                None if self.recurrence_loop(operand).is_some() => recurrences.push(operand),
                None => terms.push(self.split_factor(operand)),
            }
        }
        terms.sort_by(|a, b| self.order(a.1, b.1));
        let mut rest = Operands::new();
        for like in terms.chunk_by(|a, b| a.1 == b.1) {
            let factor = like[1..].iter().fold(like[0].0.clone(), |total, it| total.add(&it.0));
            if !factor.is_zero() {
                rest.push(self.scale(&factor, like[0].1));
            }
        }
        if !constant.is_zero() || rest.is_empty() && recurrences.is_empty() {
            rest.push(self.constant(constant));
        }
        if recurrences.is_empty() {
            return self.commutative(Kind::Add, &mut rest);
        }
        rest.extend(recurrences);
        self.sum_with_recurrences(rest)
    }

    /// The last loop's recurrences merge into one, whose start takes all that is there before the loop.
    fn sum_with_recurrences(&self, terms: Operands) -> Scev {
        let Some(last) = terms.iter().filter_map(|&it| self.recurrence_loop(it)).max() else {
            return Scev::UNCOMPUTABLE;
        };
        let mut columns: SmallVec<[Operands; 2]> = smallvec![Operands::new()];
        let mut varying = Operands::new();
        for term in terms {
            if self.recurrence_loop(term) == Some(last) {
                let operands = self.operands(term);
                columns.resize(columns.len().max(operands.len()), Operands::new());
                columns.iter_mut().zip(operands).for_each(|(column, it)| column.push(it));
            } else if self.is_available(term, last) {
                columns[0].push(term);
            } else {
                varying.push(term);
            }
        }
        let total = |column: &Operands| if column.len() == 1 { column[0] } else { self.sum(column) };
        let merged = self.recurrence(&columns.iter().map(total).collect::<Operands>(), last);
        if varying.is_empty() {
            return merged;
        }
        if self.recurrence_loop(merged) != Some(last) {
            varying.push(merged);
            return self.sum(&varying);
        }
        if varying.iter().any(|&it| self.recurrence_loop(it).is_some()) {
            let others = self.sum(&varying);
            varying = self.flatten(Kind::Add, &[others]).map_or(smallvec![others], |it| it[..].into());
            varying.retain(|it| !self.is_zero(*it));
        }
        varying.push(merged);
        self.commutative(Kind::Add, &mut varying)
    }

    /// A constant times an expression, spread over a sum or a recurrence.
    fn scale(&self, factor: &Int, e: Scev) -> Scev {
        if factor.is_one() || !e.is_computed() {
            return e;
        }
        if factor.is_zero() {
            return self.number(e, 0);
        }
        let scaled = || self.operands(e).iter().map(|&it| self.scale(factor, it)).collect::<Operands>();
        match self.kind(e) {
            Kind::Add => self.sum(&scaled()),
            Kind::AddRec(l) => self.recurrence(&scaled(), l),
            _ if let Some(value) = self.as_constant(e) => self.constant(value.mul(factor)),
            _ => {
                let (own, rest) = self.split_factor(e);
                if !own.is_one() {
                    return self.scale(&own.mul(factor), rest);
                }
                let mut operands = if self.kind(e) == Kind::Mul { self.operands(e) } else { smallvec![e] };
                operands.insert(0, self.constant(factor.clone()));
                self.intern(Kind::Mul, self.bits(e), &operands)
            }
        }
    }

    /// There must be at least one operand.
    pub fn product(&self, operands: &[Scev]) -> Scev {
        let Some(flat) = self.flatten(Kind::Mul, operands) else { return Scev::UNCOMPUTABLE };
        let mut factor = Int::one(self.bits(flat[0]));
        let mut rest = Operands::new();
        for operand in flat {
            match self.as_constant(operand) {
                Some(value) => factor = factor.mul(&value),
                None => rest.push(operand),
            }
        }
        if rest.is_empty() || factor.is_zero() {
            return self.constant(factor);
        }
        if let [only] = rest[..] {
            return self.scale(&factor, only);
        }
        if rest.iter().map(|&it| self.size(it)).sum::<u32>() >= MAX_SIZE {
            return Scev::UNCOMPUTABLE;
        }
        rest.sort_unstable_by(|&a, &b| self.order(a, b));
        // The last loop's first recurrence takes in the others of that loop, and all that is invariant.
        if let Some((index, last)) =
            rest.iter().enumerate().find_map(|(i, &it)| Some((i, self.recurrence_loop(it)?)))
        {
            let mut merged = rest.remove(index);
            for other in std::mem::take(&mut rest) {
                if self.recurrence_loop(merged) != Some(last) {
                    rest.push(other);
                } else if self.recurrence_loop(other) == Some(last) {
                    merged = self.multiply_recurrences(merged, other, last);
                } else if self.is_available(other, last) {
                    let operands: Operands =
                        self.operands(merged).iter().map(|&it| self.mul(it, other)).collect();
                    merged = self.recurrence(&operands, last);
                } else {
                    rest.push(other);
                }
            }
            rest.push(merged);
            if self.recurrence_loop(merged) != Some(last) {
                return self.scale(&factor, self.product(&rest));
            }
        }
        self.scale(&factor, self.commutative(Kind::Mul, &mut rest))
    }

    pub fn udiv(&self, a: Scev, b: Scev) -> Scev {
        let Some(divisor) = self.as_constant(b).filter(|it| !it.is_zero() && a.is_computed()) else {
            return self.intern(Kind::UDiv, self.bits(a), &[a, b]);
        };
        let divide = |e| self.as_constant(e).and_then(|it| it.udiv(&divisor)).map(|it| self.constant(it));
        let divides = |it: &Int| it.urem(&divisor).is_some_and(|it| it.is_zero());
        let operands = self.operands(a);
        match self.kind(a) {
            _ if divisor.is_one() => a,
            _ if let Some(quotient) = divide(a) => quotient,
            Kind::UDiv if let Some(first) = self.as_constant(operands[1]).filter(|it| !it.is_zero()) => {
                if first.umul_overflows(&divisor) {
                    return self.number(a, 0);
                }
                self.udiv(operands[0], self.constant(first.mul(&divisor)))
            }
            Kind::Mul if divides(&self.split_factor(a).0) && self.wrap(a).unsigned => {
                self.mul(self.udiv(operands[0], b), self.split_factor(a).1)
            }
            Kind::AddRec(l)
                if operands.len() == 2
                    && self.as_constant(operands[1]).is_some_and(|it| divides(&it))
                    && self.wrap(a).unsigned =>
            {
                self.recurrence(&[self.udiv(operands[0], b), self.udiv(operands[1], b)], l)
            }
            _ if self.range(a).unsigned.high < self.range(b).unsigned.low => self.number(a, 0),
            _ => self.intern(Kind::UDiv, self.bits(a), &[a, b]),
        }
    }

    pub fn urem(&self, a: Scev, b: Scev) -> Scev {
        let bits = self.bits(a);
        if let Some(modulus) = self.as_constant(b).filter(Int::is_power_of_two) {
            return self.low_bits(a, modulus.trailing_zeros());
        }
        let remainder = self.sub(a, self.mul(self.udiv(a, b), b));
        if let Some(modulus) = self.as_constant(b).and_then(|it| Sign::Unsigned.read(&it)) {
            let range = Range::reading(Interval::new(0, modulus - 1), bits, Sign::Unsigned);
            self.learn(remainder, Facts { range, wrap: Default::default() });
        }
        remainder
    }

    pub fn max(&self, sign: Sign, a: Scev, b: Scev) -> Scev {
        self.extremum(Kind::Max(sign), &[a, b])
    }

    pub fn min(&self, sign: Sign, a: Scev, b: Scev) -> Scev {
        self.extremum(Kind::Min(sign), &[a, b])
    }

    /// `kind` is a `Max` or a `Min`. There must be at least one operand.
    pub fn extremum(&self, kind: Kind, operands: &[Scev]) -> Scev {
        let (Kind::Max(sign) | Kind::Min(sign), Some(mut flat)) = (kind, self.flatten(kind, operands)) else {
            return Scev::UNCOMPUTABLE;
        };
        flat.sort_unstable_by(|&a, &b| self.order(a, b));
        flat.dedup();
        let ends = |e| match self.as_constant(e) {
            Some(value) => (value.clone(), value),
            None => self.range(e).ends(self.bits(e), sign),
        };
        // Each operand's worst and best case. One whose best is no better than another's worst can go.
        let cases: SmallVec<[(Int, Int); 4]> = flat
            .iter()
            .map(|&it| ends(it))
            .map(|(low, high)| if kind == Kind::Max(sign) { (low, high) } else { (high, low) })
            .collect();
        let better = |a: &Int, b: &Int| {
            let order = if sign == Sign::Signed { a.cmp_signed(b) } else { a.cmp_unsigned(b) };
            if kind == Kind::Max(sign) { order } else { order.reverse() }
        };
        let safest = (0..flat.len())
            .max_by(|&a, &b| better(&cases[a].0, &cases[b].0).then_with(|| better(&cases[a].1, &cases[b].1)))
            .unwrap_or(0);
        let matters = |&index: &usize| index == safest || better(&cases[index].1, &cases[safest].0).is_gt();
        self.commutative(kind, &mut (0..flat.len()).filter(matters).map(|it| flat[it]).collect::<Operands>())
    }
}
