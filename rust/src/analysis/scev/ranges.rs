//! The range of an expression, and whether its arithmetic wraps.

use super::{Interval, Kind, Range, Scev, Sign, Solver};
use crate::analysis::values::known_bits::{bits_of, sign_bits};
use crate::ir::*;

const RANGE: MdKind = MdKind::fixed("range");

/// In which readings a sum, product or recurrence equals its value as a mathematical integer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Wrap {
    pub unsigned: bool,
    pub signed: bool,
    /// A recurrence that is read as unsigned, while its step is read as signed.
    pub unsigned_by_signed_step: bool,
}

impl Wrap {
    pub fn holds(self, sign: Sign) -> bool {
        if sign == Sign::Signed { self.signed } else { self.unsigned }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub range: Range,
    pub wrap: Wrap,
}

impl Facts {
    fn both(self, other: Facts, bits: u32) -> Facts {
        let wrap = Wrap {
            unsigned: self.wrap.unsigned || other.wrap.unsigned,
            signed: self.wrap.signed || other.wrap.signed,
            unsigned_by_signed_step: self.wrap.unsigned_by_signed_step || other.wrap.unsigned_by_signed_step,
        };
        Facts { range: self.range.meet(other.range, bits), wrap }
    }
}

impl From<Range> for Facts {
    fn from(range: Range) -> Facts {
        Facts { range, wrap: Wrap::default() }
    }
}

impl Solver<'_> {
    pub fn range(&self, e: Scev) -> Range {
        self.facts(e).range
    }

    pub fn wrap(&self, e: Scev) -> Wrap {
        self.facts(e).wrap
    }

    pub(super) fn learn(&self, e: Scev, facts: Facts) {
        if e.is_computed() {
            self.learnt.set(e, self.learnt.get(e).map_or(facts, |known| known.both(facts, self.bits(e))));
            self.facts.forget(e);
        }
    }

    fn facts(&self, e: Scev) -> Facts {
        if let Some(known) = self.facts.get(e) {
            return known;
        }
        let derived = match self.kind(e) {
            Kind::AddRec(_) => self.recurrence_facts(e),
            _ => self.derive(e, &mut |operand| self.range(operand)),
        };
        if self.unsettled.get() > 0 && self.has_recurrence(e) {
            self.provisional.borrow_mut().push(e);
        }
        self.facts.set(e, self.learnt.get(e).map_or(derived, |it| derived.both(it, self.bits(e))))
    }

    /// What follows from the ranges that `range_of` gives its operands.
    pub(super) fn derive(&self, e: Scev, range_of: &mut dyn FnMut(Scev) -> Range) -> Facts {
        let (bits, operands) = (self.bits(e), self.operands(e));
        let full = Range::full(bits);
        let ranges: smallvec::SmallVec<[Range; 4]> = operands.iter().map(|&it| range_of(it)).collect();
        let fold = |read: &dyn Fn(Range) -> Interval, combine: fn(Interval, Interval) -> Interval| {
            ranges.iter().map(|&it| read(it)).reduce(combine).unwrap_or(Interval::ANY)
        };
        match self.kind(e) {
            kind @ (Kind::Add | Kind::Mul) => {
                let combine = if kind == Kind::Add { Interval::plus } else { Interval::times };
                let [unsigned, signed] = Sign::BOTH.map(|sign| fold(&|it| it.get(sign), combine));
                let mixed = fold(&|it| it.tightest(Sign::Unsigned), combine);
                let range = [unsigned, signed, mixed]
                    .into_iter()
                    .fold(full, |all, it| all.meet(Range::wrapping(it, bits), bits));
                let (unsigned, signed) =
                    (unsigned.fits(bits, Sign::Unsigned), signed.fits(bits, Sign::Signed));
                Facts { range, wrap: Wrap { unsigned, signed, ..Wrap::default() } }
            }
            Kind::Constant(_) => self.as_constant(e).map_or(full, |it| Range::of_constant(&it)).into(),
            Kind::Truncate => Range::wrapping(ranges[0].unsigned, bits)
                .meet(Range::wrapping(ranges[0].signed, bits), bits)
                .into(),
            Kind::Extend(sign) => Range::reading(ranges[0].get(sign), bits, sign).into(),
            Kind::UDiv if ranges[0].unsigned.is_bounded() => {
                let (a, b) = (ranges[0].unsigned, ranges[1].unsigned);
                Range::reading(
                    Interval::new(a.low / b.high.max(1), a.high / b.low.max(1)),
                    bits,
                    Sign::Unsigned,
                )
                .into()
            }
            Kind::Max(sign) => {
                let greater = |a: Interval, b: Interval| Interval::new(a.low.max(b.low), a.high.max(b.high));
                Range::reading(fold(&|it| it.get(sign), greater), bits, sign).into()
            }
            Kind::Min(sign) => {
                let lesser = |a: Interval, b: Interval| Interval::new(a.low.min(b.low), a.high.min(b.high));
                Range::reading(fold(&|it| it.get(sign), lesser), bits, sign).into()
            }
            Kind::PtrToInt => ranges[0].into(),
            Kind::Unknown(value) if self.pointer_type(e).is_none() => self.value_range(value, bits).into(),
            Kind::Unknown(value) if self.ctx.is_zero(value) => {
                Range::wrapping(Interval::exactly(0), bits).into()
            }
            Kind::UDiv | Kind::Unknown(_) | Kind::AddRec(_) | Kind::CouldNotCompute => full.into(),
        }
    }

    fn recurrence_facts(&self, e: Scev) -> Facts {
        let (bits, Some(l)) = (self.bits(e), self.recurrence_loop(e)) else { return Range::full(1).into() };
        let most = self.counts(l).total.max.as_ref().and_then(|it| Sign::Unsigned.read(it));
        let (start, step) =
            (self.range_at_entry(self.operand(e, 0), l), self.range_at_entry(self.step(e), l));
        let travel = most.map_or(Interval::ANY, |most| step.signed.times(Interval::new(0, most)));
        let [unsigned, signed] = Sign::BOTH.map(|sign| start.get(sign).plus(travel));
        let learnt = self.learnt.get(e).map_or(Wrap::default(), |it| it.wrap);
        let by_signed_step = learnt.unsigned_by_signed_step || unsigned.fits(bits, Sign::Unsigned);
        let wrap = Wrap {
            unsigned: by_signed_step && step.is_non_negative(),
            signed: learnt.signed || signed.fits(bits, Sign::Signed),
            unsigned_by_signed_step: by_signed_step,
        };
        let mut range = Range::wrapping(unsigned, bits).meet(Range::wrapping(signed, bits), bits);
        // What never wraps, and moves one way, stays on that side of its start.
        let low = if step.signed.low >= 0 { 0 } else { i128::MIN };
        let direction = Interval::new(low, if step.signed.high <= 0 { 0 } else { i128::MAX });
        for (sign, _) in
            [(Sign::Signed, wrap.signed), (Sign::Unsigned, by_signed_step)].into_iter().filter(|it| it.1)
        {
            range = range.meet(Range::reading(start.get(sign).plus(direction), bits, sign), bits);
        }
        Facts { range, wrap }
    }

    fn value_range(&self, value: Value, bits: u32) -> Range {
        let known = bits_of(self.ctx, value);
        let mut range = Range::full(bits);
        let mut narrow = |low: Option<i128>, high: Option<i128>, sign| {
            let numbers = Interval::new(low.unwrap_or(i128::MIN), high.unwrap_or(i128::MAX));
            range = range.meet(Range::reading(numbers, bits, sign), bits);
        };
        for sign in Sign::BOTH {
            let (least, greatest) = known.bounds(sign == Sign::Signed);
            narrow(sign.read(&least), sign.read(&greatest), sign);
            if let Some((low, high)) = self.promised_range(value).filter(|(low, end)| low != end) {
                let (low, high) = (sign.read(&low), sign.read(&high.sub(&crate::num::Int::one(bits))));
                if low.is_some() && low <= high {
                    narrow(low, high, sign);
                }
            }
        }
        let signed = Interval::of_type(bits + 1 - sign_bits(self.ctx, value), Sign::Signed);
        narrow(Some(signed.low), Some(signed.high), Sign::Signed);
        range
    }

    /// From `!range` or the `range` attribute. The end is not included.
    fn promised_range(&self, value: Value) -> Option<(crate::num::Int, crate::num::Int)> {
        let ctx = self.ctx;
        let attribute = match value.kind() {
            ValueKind::Argument(it) => ctx.find_attr(
                ctx.attributes_of(ctx[it].function?).param(ctx[it].index as usize),
                AttrKind::Range,
            ),
            ValueKind::Inst(inst) if let Some(md) = ctx.attachment(inst, RANGE) => {
                let number = |field: Field| match ctx[field.md()?].content {
                    Metadata::Value(it) if ctx.type_of(it) == ctx[inst].ty => ctx.as_int(it).cloned(),
                    _ => None,
                };
                let &[low, end] = &*ctx.node(md)?.fields else { return None };
                return number(low).zip(number(end));
            }
            ValueKind::Inst(inst) if ctx[inst].opcode.is_call() => {
                ctx.find_call_attr(inst, |it| it.ret, AttrKind::Range)
            }
            _ => None,
        };
        if let Attribute::Range(bounds) = attribute? { Some((**bounds).clone()) } else { None }
    }

    /// How many of its lowest bits are always zero.
    pub(super) fn trailing_zeros(&self, e: Scev) -> u32 {
        let (bits, operands) = (self.bits(e), self.operands(e));
        let each = operands.iter().map(|&it| self.trailing_zeros(it));
        let count = match self.kind(e) {
            Kind::Constant(_) => self.as_constant(e).map_or(0, |it| it.trailing_zeros()),
            Kind::Mul => each.sum(),
            Kind::Unknown(value) if self.pointer_type(e).is_none() => {
                bits_of(self.ctx, value).trailing_zeros()
            }
            Kind::UDiv | Kind::Unknown(_) | Kind::CouldNotCompute => 0,
            _ => each.min().unwrap_or(0),
        };
        count.min(bits)
    }
}
