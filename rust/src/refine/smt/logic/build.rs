//! Constructors of terms. They fold constants, and bring what is plainly equal to one form.
//!
//! None looks deeper than `DEPTH` into its operands.

use std::ops::{Add, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, Mul, Not, Sub};

use super::terms::{Binary, Op, Sort, Term, Terms};
use crate::num::{FloatFormat, Int};

const DEPTH: u32 = 4;

impl Terms {
    pub fn truth(&self, value: bool) -> Term<'_> {
        self.node(Op::Truth(value), Sort::Bool, &[])
    }

    pub fn int(&self, value: Int) -> Term<'_> {
        let sort = Sort::Bits(value.width());
        self.node(Op::Number(value), sort, &[])
    }

    /// Wraps to the width.
    pub fn number(&self, width: u32, value: u64) -> Term<'_> {
        self.int(Int::from_u64(64, value).resize_unsigned(width))
    }

    pub fn all<'t>(&'t self, terms: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        terms.into_iter().fold(self.truth(true), BitAnd::bitand)
    }

    pub fn any<'t>(&'t self, terms: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        terms.into_iter().fold(self.truth(false), BitOr::bitor)
    }

    /// The lowest piece comes first. There is at least one.
    pub fn join<'t>(&'t self, pieces: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        pieces.into_iter().reduce(|low, high| high.concat(low)).expect("there is a piece")
    }
}

impl<'t> Term<'t> {
    pub(super) fn with_operands(self, operands: &[Term<'t>]) -> Term<'t> {
        match (self.op(), operands) {
            (Op::Held, &[a]) => a.held(),
            (Op::Not, &[a]) => !a,
            (Op::And, &[a, b]) => a & b,
            (Op::Or, &[a, b]) => a | b,
            (Op::Ite, &[condition, a, b]) => condition.ite(a, b),
            (Op::Equal, &[a, b]) => a.equals(b),
            (Op::Binary(op), &[a, b]) => a.binary(op, b),
            (Op::Less { signed }, &[a, b]) => a.less(b, signed),
            (Op::ProductOverflows { signed }, &[a, b]) => a.product_overflows(b, signed),
            (Op::Extract { low }, &[a]) => a.extract(low, self.width()),
            (Op::Concat, &[a, b]) => a.concat(b),
            (Op::SignExtend, &[a]) => a.resize(self.width(), true),
            (Op::FromBits, &[a]) if let Sort::Float(format) = self.sort() => a.as_float(format),
            (Op::Float(name), _) => Term::float(name, self.sort(), operands),
            (op, _) => self.terms.node(op, self.sort(), operands),
        }
    }

    /// A number of the same width.
    pub fn like(self, value: u64) -> Term<'t> {
        self.terms.number(self.width(), value)
    }

    fn ordered(self, other: Term<'t>) -> [Term<'t>; 2] {
        let key = |it: Term| (it.as_number().is_some(), it.id);
        if key(self) <= key(other) { [self, other] } else { [other, self] }
    }

    fn is_opposite(self, other: Term<'t>) -> bool {
        self.parts(Op::Not) == Some([other]) || other.parts(Op::Not) == Some([self])
    }

    /// The operands keep their order, so that the condition of a path starts with that of the path before it.
    fn and(self, other: Term<'t>) -> Term<'t> {
        match () {
            _ if self.is_false() || other.is_true() || self == other => self,
            _ if other.is_false() || self.is_true() => other,
            _ if self.is_opposite(other) => self.terms.truth(false),
            _ if self.parts::<2>(Op::And).is_some_and(|it| it.contains(&other)) => self,
            _ => self.terms.node(Op::And, Sort::Bool, &[self, other]),
        }
    }

    fn or(self, other: Term<'t>) -> Term<'t> {
        match (self.parts(Op::And), other.parts(Op::And)) {
            _ if self.is_true() || other.is_false() || self == other => self,
            _ if other.is_true() || self.is_false() => other,
            _ if self.is_opposite(other) => self.terms.truth(true),
            // (p & c) | (p & !c) => p
            (Some([p, c]), Some([q, d])) if p == q && c.is_opposite(d) => p,
            _ if self.parts::<2>(Op::Or).is_some_and(|it| it.contains(&other)) => self,
            _ => self.terms.node(Op::Or, Sort::Bool, &self.ordered(other)),
        }
    }

    pub fn implies(self, other: Term<'t>) -> Term<'t> {
        !self | other
    }

    pub fn ite(self, then: Term<'t>, otherwise: Term<'t>) -> Term<'t> {
        let (condition, mut then, mut otherwise) = match self.parts(Op::Not) {
            Some([opposite]) => (opposite, otherwise, then),
            None => (self, then, otherwise),
        };
        if let Some([inner, taken, _]) = then.parts(Op::Ite)
            && inner == condition
        {
            then = taken;
        }
        if let Some([inner, _, taken]) = otherwise.parts(Op::Ite)
            && inner == condition
        {
            otherwise = taken;
        }
        match () {
            _ if condition.is_true() || then == otherwise => then,
            _ if condition.is_false() => otherwise,
            _ if then.is_true() => condition | otherwise,
            _ if then.is_false() => !condition & otherwise,
            _ if otherwise.is_true() => !condition | then,
            _ if otherwise.is_false() => condition & then,
            _ => self.terms.node(Op::Ite, then.sort(), &[condition, then, otherwise]),
        }
    }

    pub fn equals(self, other: Term<'t>) -> Term<'t> {
        self.equals_within(other, DEPTH)
    }

    fn equals_within(self, other: Term<'t>, depth: u32) -> Term<'t> {
        let (terms, [a, b]) = (self.terms, self.ordered(other));
        if a == b {
            return terms.truth(true);
        }
        for (known, rest) in [(a, b), (b, a)] {
            if let Op::Truth(value) = known.op() {
                return if value { rest } else { !rest };
            }
        }
        if let Sort::Bits(_) = a.sort() {
            let ((root, offset), (other_root, other_offset)) = (a.split_offset(), b.split_offset());
            if root == other_root {
                return terms.truth(offset == other_offset);
            }
        }
        if depth > 0 && b.as_number().is_some() {
            if let Some([condition, then, otherwise]) = a.parts(Op::Ite)
                && (then.as_number().is_some() || otherwise.as_number().is_some())
            {
                return condition
                    .ite(then.equals_within(b, depth - 1), otherwise.equals_within(b, depth - 1));
            }
            if let Some([high, low]) = a.parts(Op::Concat) {
                let high = high.equals_within(b.extract(low.width(), high.width()), depth - 1);
                return high & low.equals_within(b.extract(0, low.width()), depth - 1);
            }
        }
        terms.node(Op::Equal, Sort::Bool, &[a, b])
    }

    pub fn is_zero(self) -> Term<'t> {
        self.equals(self.like(0))
    }

    pub fn is_negative(self) -> Term<'t> {
        self.bit(self.width() - 1)
    }

    pub fn bit(self, index: u32) -> Term<'t> {
        self.extract(index, 1).equals(self.terms.number(1, 1))
    }

    pub fn as_bit(self) -> Term<'t> {
        self.ite(self.terms.number(1, 1), self.terms.number(1, 0))
    }

    /// The term as a sum of something, or nothing, and a number.
    pub fn split_offset(self) -> (Option<Term<'t>>, Int) {
        if let Some([root, offset]) = self.parts(Op::Binary(Binary::Add))
            && let Some(offset) = offset.as_number()
        {
            return (Some(root), offset);
        }
        self.as_number().map_or_else(|| (Some(self), Int::zero(self.width())), |number| (None, number))
    }

    pub fn binary(self, op: Binary, other: Term<'t>) -> Term<'t> {
        use Binary::*;
        let terms = self.terms;
        let commutes = matches!(op, Add | Mul | And | Or | Xor);
        let [a, b] = if commutes { self.ordered(other) } else { [self, other] };
        if let (Some(a), Some(b)) = (a.as_number(), b.as_number()) {
            return terms.int(fold(op, &a, &b));
        }
        match (op, b.as_number()) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(number)) if number.is_zero() => return a,
            (Mul | And, Some(number)) if number.is_zero() => return b,
            (Mul | UDiv, Some(number)) if number.is_one() => return a,
            (And, Some(number)) if number.is_all_ones() => return a,
            (Or, Some(number)) if number.is_all_ones() => return b,
            (Xor, Some(number)) if number.is_all_ones() => return !a,
            // x * 2**k => x << k
            (Mul, Some(number)) if number.is_power_of_two() => {
                return a.binary(Shl, a.like(number.trailing_zeros().into()));
            }
            (And | Or, _) if a == b => return a,
            (Xor, _) if a == b => return a.like(0),
            (Add | Sub, _) => return a.sum(op, b),
            _ => {}
        }
        terms.node(Op::Binary(op), a.sort(), &[a, b])
    }

    /// Keeps the constant part of a sum outermost, so that addresses with one root can be told apart.
    fn sum(self, op: Binary, other: Term<'t>) -> Term<'t> {
        let node = |op, operands: [Term<'t>; 2]| self.terms.node(Op::Binary(op), self.sort(), &operands);
        let ((a, offset), (b, other_offset)) = (self.split_offset(), other.split_offset());
        let offset = self.terms.int(fold(op, &offset, &other_offset));
        let root = match (a, b) {
            (None, None) => return offset,
            (Some(a), None) => a,
            (None, Some(b)) if op == Binary::Add => b,
            (None, Some(b)) => node(op, [self.like(0), b]),
            (Some(a), Some(b)) if op == Binary::Add => node(op, a.ordered(b)),
            (Some(a), Some(b)) if a == b => return offset,
            // (x + y) - x => y
            (Some(a), Some(b)) => match a.parts(Op::Binary(Binary::Add)) {
                Some([x, y]) if x == b => y,
                Some([y, x]) if x == b => y,
                _ => node(op, [a, b]),
            },
        };
        if offset == self.like(0) { root } else { node(Binary::Add, [root, offset]) }
    }

    pub fn less(self, other: Term<'t>, signed: bool) -> Term<'t> {
        match (self.as_number(), other.as_number()) {
            _ if self == other => self.terms.truth(false),
            (Some(a), Some(b)) => {
                self.terms.truth(if signed { a.cmp_signed(&b) } else { a.cmp_unsigned(&b) }.is_lt())
            }
            (_, Some(b)) if !signed && b.is_zero() => self.terms.truth(false),
            _ => self.terms.node(Op::Less { signed }, Sort::Bool, &[self, other]),
        }
    }

    pub fn below(self, other: Term<'t>) -> Term<'t> {
        self.less(other, false)
    }

    pub fn at_most(self, other: Term<'t>) -> Term<'t> {
        !other.below(self)
    }

    pub fn sum_overflows(self, other: Term<'t>, signed: bool) -> Term<'t> {
        let [a, b] = self.ordered(other);
        match signed {
            _ if b == b.like(0) => self.terms.truth(false),
            true => a.is_negative().equals(b.is_negative()) & !(a + b).is_negative().equals(a.is_negative()),
            false => (a + b).below(a),
        }
    }

    pub fn difference_overflows(self, other: Term<'t>, signed: bool) -> Term<'t> {
        let keeps_sign = |it: Term<'t>| it.is_negative().equals(self.is_negative());
        if signed { !keeps_sign(other) & !keeps_sign(self - other) } else { self.below(other) }
    }

    pub fn product_overflows(self, other: Term<'t>, signed: bool) -> Term<'t> {
        let [a, b] = self.ordered(other);
        match (a.as_number(), b.as_number()) {
            (Some(a), Some(b)) => {
                self.terms.truth(if signed { a.smul_overflows(&b) } else { a.umul_overflows(&b) })
            }
            (_, Some(number)) if number.is_zero() => self.terms.truth(false),
            (_, Some(number)) if number.is_power_of_two() && !(signed && number.is_negative()) => {
                !a.extract(0, a.width() - number.trailing_zeros()).resize(a.width(), signed).equals(a)
            }
            _ => self.terms.node(Op::ProductOverflows { signed }, Sort::Bool, &[a, b]),
        }
    }

    pub fn extract(self, mut low: u32, width: u32) -> Term<'t> {
        let mut whole = self;
        loop {
            let operands = whole.operands();
            (whole, low) = match (whole.op(), &operands[..]) {
                _ if width == whole.width() => return whole,
                (Op::Number(number), _) => return self.terms.int(number.extract(low, width)),
                (Op::Extract { low: start }, &[inner]) => (inner, start + low),
                (Op::Concat, &[_, part]) | (Op::SignExtend, &[part]) if low + width <= part.width() => {
                    (part, low)
                }
                (Op::Concat, &[part, below]) if low >= below.width() => (part, low - below.width()),
                _ => return self.terms.node(Op::Extract { low }, Sort::Bits(width), &[whole]),
            };
        }
    }

    pub fn concat(self, low: Term<'t>) -> Term<'t> {
        let width = self.width() + low.width();
        match (self.op(), low.op()) {
            (Op::Number(high), Op::Number(low)) => self.terms.int(Int::concat(width, [&low, &high])),
            (Op::Extract { low: upper }, Op::Extract { low: lower })
                if upper == lower + low.width() && self.operands() == low.operands() =>
            {
                self.operands()[0].extract(lower, width)
            }
            _ => self.terms.node(Op::Concat, Sort::Bits(width), &[self, low]),
        }
    }

    pub fn resize(self, width: u32, signed: bool) -> Term<'t> {
        match self.as_number() {
            _ if width <= self.width() => self.extract(0, width),
            _ if !signed => self.terms.number(width - self.width(), 0).concat(self),
            Some(number) => self.terms.int(number.resize_signed(width)),
            None => self.terms.node(Op::SignExtend, Sort::Bits(width), &[self]),
        }
    }

    pub fn as_float(self, format: FloatFormat) -> Term<'t> {
        self.as_float_within(format, DEPTH)
    }

    fn as_float_within(self, format: FloatFormat, depth: u32) -> Term<'t> {
        match (self.op(), &self.operands()[..]) {
            (Op::ToBits, &[float, _]) if float.sort() == Sort::Float(format) => float,
            (Op::Ite, &[condition, a, b]) if depth > 0 && [a.op(), b.op()].contains(&Op::ToBits) => {
                condition.ite(a.as_float_within(format, depth - 1), b.as_float_within(format, depth - 1))
            }
            _ => self.terms.node(Op::FromBits, Sort::Float(format), &[self]),
        }
    }

    pub fn to_bits(self, nan: Term<'t>) -> Term<'t> {
        self.terms.node(Op::ToBits, nan.sort(), &[self, nan])
    }

    pub fn float(name: &'static str, sort: Sort, operands: &[Term<'t>]) -> Term<'t> {
        let mut operands = operands.to_vec();
        if matches!(name, "fp.add RNE" | "fp.mul RNE" | "fp.fma RNE" | "fp.eq") {
            operands[..2].sort_by_key(|it| it.id);
        }
        operands[0].terms.node(Op::Float(name), sort, &operands)
    }

    pub fn convert(self, name: &'static str, rounding: &'static str, sort: Sort) -> Term<'t> {
        self.terms.node(Op::Convert(name, rounding), sort, &[self])
    }
}

/// As SMT-LIB defines it, for a zero divisor and a long shift too.
fn fold(op: Binary, a: &Int, b: &Int) -> Int {
    let (zero, ones) = (Int::zero(a.width()), Int::all_ones(a.width()));
    let negated_if = |value: Int, negate: bool| if negate { value.neg() } else { value };
    match op {
        Binary::Add => a.add(b),
        Binary::Sub => a.sub(b),
        Binary::Mul => a.mul(b),
        Binary::UDiv => a.udiv(b).unwrap_or(ones),
        Binary::URem => a.urem(b).unwrap_or_else(|| a.clone()),
        Binary::SDiv => {
            negated_if(fold(Binary::UDiv, &a.abs(), &b.abs()), a.is_negative() != b.is_negative())
        }
        Binary::SRem => negated_if(fold(Binary::URem, &a.abs(), &b.abs()), a.is_negative()),
        Binary::Shl => b.to_shift_amount().map_or(zero, |amount| a.shl(amount)),
        Binary::LShr => b.to_shift_amount().map_or(zero, |amount| a.lshr(amount)),
        Binary::AShr => a.ashr(b.to_shift_amount().unwrap_or(a.width() - 1)),
        Binary::And => a.and(b),
        Binary::Or => a.or(b),
        Binary::Xor => a.xor(b),
    }
}

impl<'t> Not for Term<'t> {
    type Output = Term<'t>;

    fn not(self) -> Term<'t> {
        match self.op() {
            Op::Truth(value) => self.terms.truth(!value),
            Op::Number(value) => self.terms.int(value.not()),
            Op::Not => self.operands()[0],
            _ => self.terms.node(Op::Not, self.sort(), &[self]),
        }
    }
}

impl<'t> BitAnd for Term<'t> {
    type Output = Term<'t>;

    fn bitand(self, other: Term<'t>) -> Term<'t> {
        if self.sort() == Sort::Bool { self.and(other) } else { self.binary(Binary::And, other) }
    }
}

impl<'t> BitOr for Term<'t> {
    type Output = Term<'t>;

    fn bitor(self, other: Term<'t>) -> Term<'t> {
        if self.sort() == Sort::Bool { self.or(other) } else { self.binary(Binary::Or, other) }
    }
}

impl BitAndAssign for Term<'_> {
    fn bitand_assign(&mut self, other: Self) {
        *self = *self & other;
    }
}

impl BitOrAssign for Term<'_> {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident,)+) => {$(
        impl<'t> $operator for Term<'t> {
            type Output = Term<'t>;

            fn $method(self, other: Term<'t>) -> Term<'t> {
                self.binary(Binary::$op, other)
            }
        }
    )+};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, BitXor bitxor Xor, }
