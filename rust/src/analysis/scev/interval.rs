//! Intervals of mathematical integers, and the pair of them that bounds a bit pattern.

use crate::ir::IntPredicate;
use crate::num::Int;

/// How a bit pattern is read as a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub const BOTH: [Self; 2] = [Self::Unsigned, Self::Signed];

    pub fn of(predicate: IntPredicate) -> Self {
        if predicate.is_signed() { Self::Signed } else { Self::Unsigned }
    }

    pub fn resize(self, value: &Int, bits: u32) -> Int {
        match self {
            Self::Unsigned => value.resize_unsigned(bits),
            Self::Signed => value.resize_signed(bits),
        }
    }

    pub fn least(self, bits: u32) -> Int {
        if self == Self::Signed { Int::signed_min(bits) } else { Int::zero(bits) }
    }

    pub fn greatest(self, bits: u32) -> Int {
        self.least(bits).not()
    }

    /// `None` when it is too large for an interval.
    pub fn read(self, value: &Int) -> Option<i128> {
        let bits = if self == Self::Signed { value.signed_bits() } else { value.unsigned_bits() };
        (bits < 127).then(|| self.resize(value, 128).low_u128() as i128)
    }
}

/// Both ends are included. `i128::MIN` and `i128::MAX` stand for no bound, which lets types of any
/// width use machine arithmetic.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const ANY: Self = Self::new(i128::MIN, i128::MAX);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub const fn exactly(value: i128) -> Self {
        Self::new(value, value)
    }

    /// All that a type holds.
    pub fn of_type(bits: u32, sign: Sign) -> Self {
        match sign {
            Sign::Unsigned => Self::new(0, if bits < 127 { (1 << bits) - 1 } else { i128::MAX }),
            Sign::Signed if bits < 128 => Self::new(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            Sign::Signed => Self::ANY,
        }
    }

    pub fn is_bounded(self) -> bool {
        self.low != i128::MIN && self.high != i128::MAX
    }

    pub fn fits(self, bits: u32, sign: Sign) -> bool {
        let all = Self::of_type(bits, sign);
        self.is_bounded() && all.low <= self.low && self.high <= all.high
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high && self.is_bounded()).then_some(self.low)
    }

    pub fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    fn span(self) -> u128 {
        self.high.abs_diff(self.low)
    }

    pub fn plus(self, other: Self) -> Self {
        let end = |a: i128, b: i128, open| {
            let sum = a.checked_add(b).filter(|it| it.unsigned_abs() < i128::MAX as u128);
            sum.filter(|_| a != open && b != open).unwrap_or(open)
        };
        Self::new(end(self.low, other.low, i128::MIN), end(self.high, other.high, i128::MAX))
    }

    pub fn shifted(self, offset: i128) -> Self {
        self.plus(Self::exactly(offset))
    }

    pub fn negated(self) -> Self {
        let low = if self.high == i128::MAX { i128::MIN } else { self.high.saturating_neg() };
        Self::new(low, self.low.saturating_neg())
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.negated())
    }

    pub fn times(self, other: Self) -> Self {
        let corners = || {
            let products = [
                self.low.checked_mul(other.low)?,
                self.low.checked_mul(other.high)?,
                self.high.checked_mul(other.low)?,
                self.high.checked_mul(other.high)?,
            ];
            Some(Self::new(products.into_iter().min()?, products.into_iter().max()?))
        };
        corners().filter(|it| it.is_bounded() && self.is_bounded() && other.is_bounded()).unwrap_or(Self::ANY)
    }

    /// Contradictory bounds describe code that never runs, so keeping `self` is then as good as any.
    pub fn meet(self, other: Self) -> Self {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    /// What these numbers become when they are cut to a type and read back.
    fn wrapped(self, bits: u32, sign: Sign) -> Self {
        let all = Self::of_type(bits, sign);
        if self.fits(bits, sign) {
            return self;
        }
        let lap = |end: i128| end.checked_sub(all.low).map(|it| it >> bits);
        if bits < 127 && self.is_bounded() && lap(self.low).is_some() && lap(self.low) == lap(self.high) {
            let cut = |end: i128| ((end - all.low) & ((1 << bits) - 1)) + all.low;
            return Self::new(cut(self.low), cut(self.high));
        }
        all
    }
}

/// Bounds on a bit pattern, in both readings.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub unsigned: Interval,
    pub signed: Interval,
}

impl Range {
    pub fn full(bits: u32) -> Self {
        Self {
            unsigned: Interval::of_type(bits, Sign::Unsigned),
            signed: Interval::of_type(bits, Sign::Signed),
        }
    }

    pub fn of_constant(value: &Int) -> Self {
        let exact = Sign::Signed.read(value).map_or(Interval::ANY, Interval::exactly);
        Self::wrapping(exact, value.width())
    }

    /// The patterns of these numbers, modulo the type.
    pub fn wrapping(numbers: Interval, bits: u32) -> Self {
        Self { unsigned: numbers.wrapped(bits, Sign::Unsigned), signed: numbers.wrapped(bits, Sign::Signed) }
    }

    /// The patterns whose reading lies in `numbers`.
    pub fn reading(numbers: Interval, bits: u32, sign: Sign) -> Self {
        let mut range = Self::full(bits);
        let own = if sign == Sign::Signed { &mut range.signed } else { &mut range.unsigned };
        *own = own.meet(numbers);
        range.meet(range, bits)
    }

    pub fn get(self, sign: Sign) -> Interval {
        if sign == Sign::Signed { self.signed } else { self.unsigned }
    }

    /// Both readings give the same number.
    pub fn is_non_negative(self) -> bool {
        self.signed.low >= 0
    }

    /// The narrower reading, which is as good as the other for arithmetic modulo the type.
    pub fn tightest(self, preferred: Sign) -> Interval {
        match self.unsigned.span().cmp(&self.signed.span()) {
            std::cmp::Ordering::Less => self.unsigned,
            std::cmp::Ordering::Equal if self.signed.high >= 0 => self.get(preferred),
            _ => self.signed,
        }
    }

    pub fn meet(self, other: Self, bits: u32) -> Self {
        let (unsigned, signed) = (self.unsigned.meet(other.unsigned), self.signed.meet(other.signed));
        Self {
            unsigned: unsigned.meet(signed.wrapped(bits, Sign::Unsigned)),
            signed: signed.meet(unsigned.wrapped(bits, Sign::Signed)),
        }
    }

    /// The part of it for which `predicate` can hold against something in `other`.
    pub fn satisfying(self, predicate: IntPredicate, other: Self, bits: u32) -> Self {
        use IntPredicate::*;
        let sign = Sign::of(predicate);
        let allowed = match predicate {
            Eq => return self.meet(other, bits),
            Ne => {
                let trim = |own: Interval, other: Interval| match other.single() {
                    Some(it) if it == own.low && it < own.high => Interval::new(it + 1, own.high),
                    Some(it) if it == own.high && it > own.low => Interval::new(own.low, it - 1),
                    _ => own,
                };
                let (unsigned, signed) =
                    (trim(self.unsigned, other.unsigned), trim(self.signed, other.signed));
                return self.meet(Self { unsigned, signed }, bits);
            }
            Ult | Slt => Interval::new(i128::MIN, -1),
            Ule | Sle => Interval::new(i128::MIN, 0),
            Ugt | Sgt => Interval::new(1, i128::MAX),
            Uge | Sge => Interval::new(0, i128::MAX),
        };
        self.meet(Self::reading(other.get(sign).plus(allowed), bits, sign), bits)
    }

    /// The least and greatest values, as patterns.
    pub fn ends(self, bits: u32, sign: Sign) -> (Int, Int) {
        let Interval { low, high } = self.get(sign);
        (
            if low == i128::MIN { sign.least(bits) } else { Int::from_i128(bits, low) },
            if high == i128::MAX { sign.greatest(bits) } else { Int::from_i128(bits, high) },
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn wrapping_keeps_every_number(low in any::<i128>(), scale in 0..127u32, length in 0..40i128, bits in 1..140u32) {
            let low = (low >> scale).clamp(i128::MIN + 1, i128::MAX - 50);
            let range = Range::wrapping(Interval::new(low, low + length), bits);
            for value in (low..=low + length).map(|it| Int::from_i128(bits, it)) {
                let (least, greatest) = range.ends(bits, Sign::Unsigned);
                prop_assert!(least.cmp_unsigned(&value).is_le() && value.cmp_unsigned(&greatest).is_le());
                let (least, greatest) = range.ends(bits, Sign::Signed);
                prop_assert!(least.cmp_signed(&value).is_le() && value.cmp_signed(&greatest).is_le());
            }
        }
    }
}
