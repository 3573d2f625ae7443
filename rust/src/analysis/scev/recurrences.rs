//! Recurrences: making them, multiplying them, and their values at an iteration and after their loops.

use super::{Kind, MAX_DEGREE, MAX_SIZE, Operands, Scev, Sign, Solver};
use crate::analysis::flow::loops::Loop;
use crate::num::Int;

fn choose(n: usize, k: usize) -> i128 {
    (0..k as i128).fold(1, |total, i| total * (n as i128 - i) / (i + 1))
}

/// `k!` as its odd part and its number of factors of two.
pub(super) fn split_factorial(k: usize) -> (u64, u32) {
    let factorial: u64 = (1..=k as u64).product();
    (factorial >> factorial.trailing_zeros(), factorial.trailing_zeros())
}

/// What an odd number must be multiplied by to give one. Newton's method doubles the right bits.
pub(super) fn inverse(odd: &Int) -> Int {
    let two = Int::from_u64(odd.width(), 2);
    (0..odd.width().ilog2()).fold(odd.clone(), |guess, _| guess.mul(&two.sub(&odd.mul(&guess))))
}

impl Solver<'_> {
    /// `{a,+,b,+,...}<l>`. Each operand must be there before the loop starts, but the last may be a
    /// recurrence of the same loop.
    pub fn recurrence(&self, operands: &[Scev], l: Loop) -> Scev {
        let mut operands = Operands::from_slice(operands);
        if let [_, .., last] = operands[..]
            && self.recurrence_loop(last) == Some(l)
        {
            operands.pop();
            operands.extend(self.operands(last));
        }
        while operands.len() > 1 && self.is_zero(operands[operands.len() - 1]) {
            operands.pop();
        }
        match operands[..] {
            _ if operands.len() > MAX_DEGREE + 1 || operands.iter().any(|&it| !self.is_available(it, l)) => {
                Scev::UNCOMPUTABLE
            }
            [start] => start,
            _ => self.intern(Kind::AddRec(l), self.bits(operands[0]), &operands),
        }
    }

    /// What a recurrence gains from one iteration to the next.
    pub fn step(&self, recurrence: Scev) -> Scev {
        let l = self.recurrence_loop(recurrence);
        l.map_or(Scev::UNCOMPUTABLE, |l| self.recurrence(&self.operands(recurrence)[1..], l))
    }

    /// The recurrence one iteration ahead.
    pub fn advanced(&self, recurrence: Scev) -> Scev {
        self.add(recurrence, self.step(recurrence))
    }

    /// Uses C(n, i) C(n, j) = sum over k of C(k, i) C(i, k - j) C(n, k).
    pub(super) fn multiply_recurrences(&self, a: Scev, b: Scev, l: Loop) -> Scev {
        let (left, right) = (self.operands(a), self.operands(b));
        let degree = left.len() + right.len() - 2;
        if degree > MAX_DEGREE || self.size(a) * self.size(b) > 2 * MAX_SIZE {
            return Scev::UNCOMPUTABLE;
        }
        let mut columns = vec![Operands::new(); degree + 1];
        for (i, &x) in left.iter().enumerate() {
            for (j, &y) in right.iter().enumerate() {
                let both = self.mul(x, y);
                for (k, column) in columns.iter_mut().enumerate().take(i + j + 1).skip(i.max(j)) {
                    column.push(self.mul(self.number(a, choose(k, i) * choose(i, k - j)), both));
                }
            }
        }
        self.recurrence(&columns.iter().map(|it| self.sum(it)).collect::<Operands>(), l)
    }

    /// C(n, k) modulo 2**bits, for an unsigned `n` of any width.
    fn binomial(&self, n: Scev, k: usize, bits: u32) -> Scev {
        let resize = |e, bits| self.resize(e, Sign::Unsigned, bits);
        match k {
            0 => self.constant(Int::one(bits)),
            1 => resize(n, bits),
            // Halving the even one of n and n - 1 first needs no wider type.
            2 if self.bits(n) > 1 => {
                let odd = self.offset(self.add(resize(n, bits), resize(resize(n, 1), bits)), -1);
                self.mul(resize(self.udiv(n, self.number(n, 2)), bits), odd)
            }
            _ => {
                let (odd, twos) = split_factorial(k);
                let wide = resize(n, (bits + twos).next_power_of_two());
                let falling =
                    self.product(&(0..k as i128).map(|i| self.offset(wide, -i)).collect::<Operands>());
                let quotient = resize(self.udiv(falling, self.number(wide, 1 << twos)), bits);
                self.mul(quotient, self.constant(inverse(&Int::from_u64(bits, odd))))
            }
        }
    }

    /// A recurrence's value once its loop's backedge has been taken `iteration` times.
    pub fn at_iteration(&self, recurrence: Scev, iteration: Scev) -> Scev {
        let (mut terms, bits) = (self.operands(recurrence), self.bits(recurrence));
        for (k, term) in terms.iter_mut().enumerate().skip(1) {
            *term = self.mul(*term, self.binomial(iteration, k, bits));
        }
        self.sum(&terms)
    }

    /// `e` as seen from inside `scope`, or from outside all loops: the recurrences of other loops have
    /// ended, and become their last values where those are known.
    pub fn at_scope(&self, e: Scev, scope: Option<Loop>) -> Scev {
        let has_ended = |l| !scope.is_some_and(|scope| self.loops.encloses(l, scope));
        if !self.has_recurrence(e)
            || !self.any_part(e, &mut |it| self.recurrence_loop(it).is_some_and(has_ended))
        {
            return e;
        }
        if let Some(known) = self.scoped.get((e, scope)) {
            return known;
        }
        let seen = self.nested(|| {
            let kind = self.kind(e);
            if let Kind::AddRec(l) = kind
                && has_ended(l)
            {
                return self.at_scope(self.at_iteration(e, self.counts(l).total.exact), scope);
            }
            let operands: Operands = self.operands(e).iter().map(|&it| self.at_scope(it, scope)).collect();
            self.rebuild(kind, self.bits(e), &operands)
        });
        let seen = seen.and_then(Scev::computed).unwrap_or(e);
        // A count that is still being worked out may give a better answer later.
        if self.unsettled.get() == 0 || !self.has_recurrence(seen) || self.nesting.get() > 2 {
            self.scoped.set((e, scope), seen);
        }
        seen
    }

    /// The value of `e` in the loop's last iteration, in terms of what is there before the loop.
    pub fn exit_value(&self, e: Scev, l: Loop) -> Scev {
        let last = self.at_scope(e, self.loops.parent(l));
        if self.is_invariant(last, l) { last } else { Scev::UNCOMPUTABLE }
    }
}
