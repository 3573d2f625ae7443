//! The constructors of casts, which move inwards wherever that provably changes nothing.

use super::{Interval, Kind, Operands, Scev, Sign, Solver};
use crate::ir::{ConstantKind, TypeKind};

impl Solver<'_> {
    /// Truncates or extends an integer.
    pub fn resize(&self, e: Scev, sign: Sign, bits: u32) -> Scev {
        match self.bits(e).cmp(&bits) {
            _ if !e.is_computed() => e,
            _ if let Some(value) = self.as_constant(e) => self.constant(sign.resize(&value, bits)),
            std::cmp::Ordering::Less => self.extend(e, sign, bits),
            std::cmp::Ordering::Equal => e,
            std::cmp::Ordering::Greater => self.truncate(e, bits),
        }
    }

    /// `e` with all but its lowest `count` bits cleared.
    pub(super) fn low_bits(&self, e: Scev, count: u32) -> Scev {
        if count == 0 {
            return self.number(e, 0);
        }
        self.resize(self.resize(e, Sign::Unsigned, count), Sign::Unsigned, self.bits(e))
    }

    fn resize_operands(&self, e: Scev, sign: Sign, bits: u32) -> Operands {
        self.operands(e).iter().map(|&it| self.resize(it, sign, bits)).collect()
    }

    fn truncate(&self, e: Scev, bits: u32) -> Scev {
        match self.kind(e) {
            Kind::Truncate => return self.truncate(self.operand(e, 0), bits),
            Kind::Extend(sign) => return self.resize(self.operand(e, 0), sign, bits),
            kind @ (Kind::Add | Kind::Mul | Kind::AddRec(_)) => {
                return self.rebuild(kind, bits, &self.resize_operands(e, Sign::Unsigned, bits));
            }
            _ => {}
        }
        self.intern(Kind::Truncate, bits, &[e])
    }

    fn extend(&self, e: Scev, sign: Sign, bits: u32) -> Scev {
        let (kind, narrow) = (self.kind(e), self.bits(e));
        if let Kind::Extend(inner) = kind
            && (inner == sign || inner == Sign::Unsigned)
        {
            return self.extend(self.operand(e, 0), inner, bits);
        }
        let non_negative = self.range(e).is_non_negative();
        let signs: &[Sign] = if non_negative { &Sign::BOTH } else { &[sign] };
        let moved = signs.iter().find_map(|&sign| self.extend_inside(e, kind, narrow, sign, bits));
        moved.unwrap_or_else(|| {
            self.intern(Kind::Extend(if non_negative { Sign::Unsigned } else { sign }), bits, &[e])
        })
    }

    fn extend_inside(&self, e: Scev, kind: Kind, narrow: u32, sign: Sign, bits: u32) -> Option<Scev> {
        let operands = self.operands(e);
        let spread = || Some(self.rebuild(kind, bits, &self.resize_operands(e, sign, bits)));
        match kind {
            Kind::Truncate if self.range(operands[0]).get(sign).fits(narrow, sign) => {
                Some(self.resize(operands[0], sign, bits))
            }
            Kind::Add | Kind::Mul if self.wrap(e).holds(sign) => spread(),
            // `x + -1` always wraps as an unsigned sum, yet is exact when the constant is read as signed.
            Kind::Add if sign == Sign::Unsigned && self.as_constant(operands[0]).is_some() => {
                let first = self.range(operands[0]).signed;
                let total =
                    operands[1..].iter().map(|&it| self.range(it).unsigned).fold(first, Interval::plus);
                total.fits(narrow, sign).then(|| {
                    let mut wide = self.resize_operands(e, sign, bits);
                    wide[0] = self.resize(operands[0], Sign::Signed, bits);
                    self.sum(&wide)
                })
            }
            Kind::AddRec(l) if operands.len() == 2 => {
                let wrap = self.wrap(e);
                let step_sign = match sign {
                    Sign::Unsigned if wrap.unsigned => Sign::Unsigned,
                    Sign::Unsigned if wrap.unsigned_by_signed_step => Sign::Signed,
                    Sign::Signed if wrap.signed => Sign::Signed,
                    _ => return None,
                };
                let start = self.extend_start(operands[0], sign, bits, l);
                Some(self.recurrence(&[start, self.resize(operands[1], step_sign, bits)], l))
            }
            Kind::UDiv if sign == Sign::Unsigned => spread(),
            Kind::Max(own) | Kind::Min(own) if own == sign => spread(),
            _ => None,
        }
    }

    /// Extends `x + c` as `extend(x) + c` where the loop's guards show that to be exact, so that a
    /// recurrence and the one a step ahead still differ by a constant.
    fn extend_start(
        &self,
        start: Scev,
        sign: Sign,
        bits: u32,
        l: crate::analysis::flow::loops::Loop,
    ) -> Scev {
        let (offset, rest) = self.split_offset(start);
        if let Some(offset) = Sign::Signed.read(&offset).filter(|&it| it != 0 && !self.is_zero(rest))
            && self.range_at_entry(rest, l).get(sign).shifted(offset).fits(self.bits(start), sign)
        {
            return self.offset(self.resize(rest, sign, bits), offset);
        }
        self.resize(start, sign, bits)
    }

    /// A pointer as an integer of its own width. An integer is left as it is.
    pub fn address(&self, e: Scev) -> Scev {
        let Some(ty) = self.pointer_type(e) else { return e };
        let TypeKind::Pointer(space) = self.ctx[ty].kind else { return Scev::UNCOMPUTABLE };
        let bits = self.bits(e);
        if !self.layout.is_integral(space) || self.layout.pointer_bits(space) != bits {
            return Scev::UNCOMPUTABLE;
        }
        match self.kind(e) {
            Kind::Unknown(value) => match value.as_constant() {
                Some(it) if self.ctx[it].kind == ConstantKind::Null => self.number(e, 0),
                _ => self.intern(Kind::PtrToInt, bits, &[e]),
            },
            kind => self.rebuild(
                kind,
                bits,
                &self.operands(e).iter().map(|&it| self.address(it)).collect::<Operands>(),
            ),
        }
    }

    /// Applies the constructor for `kind`, which is not that of a leaf.
    pub fn rebuild(&self, kind: Kind, bits: u32, operands: &[Scev]) -> Scev {
        match kind {
            Kind::Truncate => self.resize(operands[0], Sign::Unsigned, bits),
            Kind::Extend(sign) => self.resize(operands[0], sign, bits),
            Kind::Add => self.sum(operands),
            Kind::Mul => self.product(operands),
            Kind::UDiv => self.udiv(operands[0], operands[1]),
            Kind::AddRec(l) => self.recurrence(operands, l),
            Kind::Max(_) | Kind::Min(_) => self.extremum(kind, operands),
            Kind::PtrToInt => self.address(operands[0]),
            Kind::Constant(_) | Kind::Unknown(_) | Kind::CouldNotCompute => Scev::UNCOMPUTABLE,
        }
    }
}
