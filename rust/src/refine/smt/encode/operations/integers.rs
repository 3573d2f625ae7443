//! Arithmetic on one lane of integers.

use crate::ir::{Flags, IntPredicate, Intrinsic, Opcode};
use crate::num::Int;
use crate::refine::smt::encode::lanes::Lane;
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::{Binary, Term};

fn signed_min(like: Term) -> Term {
    like.terms.int(Int::signed_min(like.width()))
}

fn is_long_shift(amount: Term) -> Term {
    amount.like(u64::from(amount.width()) - 1).below(amount)
}

/// Whether the exact result of a sum, difference, product or left shift doesn't fit.
pub fn overflows<'t>(op: Binary, a: Term<'t>, b: Term<'t>, signed: bool) -> Term<'t> {
    match op {
        Binary::Add => a.sum_overflows(b, signed),
        Binary::Sub => a.difference_overflows(b, signed),
        Binary::Mul => a.product_overflows(b, signed),
        _ => !a.binary(op, b).binary(if signed { Binary::AShr } else { Binary::LShr }, b).equals(a),
    }
}

fn saturated<'t>(op: Binary, a: Term<'t>, b: Term<'t>, signed: bool) -> Term<'t> {
    let limit = match (signed, op) {
        (true, _) => a.is_negative().ite(signed_min(a), !signed_min(a)),
        (false, Binary::Sub) => a.like(0),
        (false, _) => !a.like(0),
    };
    overflows(op, a, b, signed).ite(limit, a.binary(op, b))
}

/// How many zeros come before the first one, with the bits taken in this order.
fn count_zeros<'t>(
    value: Term<'t>,
    order: impl DoubleEndedIterator<Item = u32> + ExactSizeIterator,
) -> Term<'t> {
    let all = value.like(value.width().into());
    order.enumerate().rev().fold(all, |rest, (count, bit)| value.bit(bit).ite(value.like(count as u64), rest))
}

fn count_ones(value: Term) -> Term {
    let (width, narrow) = (value.width(), value.width().ilog2() + 1);
    let bits = (0..width).map(|bit| value.extract(bit, 1).resize(narrow, false));
    bits.fold(value.terms.number(narrow, 0), |sum, bit| sum + bit).resize(width, false)
}

impl<'t> Run<'_, 't> {
    pub(super) fn int_binary(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        x: Lane<'t>,
        y: Lane<'t>,
    ) -> Encoded<Lane<'t>> {
        let op = match opcode {
            Opcode::Add => Binary::Add,
            Opcode::Sub => Binary::Sub,
            Opcode::Mul => Binary::Mul,
            Opcode::UDiv => Binary::UDiv,
            Opcode::SDiv => Binary::SDiv,
            Opcode::URem => Binary::URem,
            Opcode::SRem => Binary::SRem,
            Opcode::Shl => Binary::Shl,
            Opcode::LShr => Binary::LShr,
            Opcode::AShr => Binary::AShr,
            Opcode::And => Binary::And,
            Opcode::Or => Binary::Or,
            Opcode::Xor => Binary::Xor,
            _ => return Err(opcode.name().into()),
        };
        let (a, b) = (x.bits, y.bits);
        let (bits, mut poison) = (a.binary(op, b), x.poison | y.poison);
        if opcode.is_division() {
            self.undefined_if(y.poison | b.is_zero());
        }
        if matches!(op, Binary::SDiv | Binary::SRem) {
            self.undefined_if(b.equals(!b.like(0)) & (x.poison | a.equals(signed_min(a))));
        }
        if opcode.is_shift() {
            poison |= is_long_shift(b);
        }
        for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
            if flags.contains(flag) {
                poison |= overflows(op, a, b, signed);
            }
        }
        if flags.contains(Flags::EXACT) {
            poison |= !match op {
                Binary::UDiv => a.binary(Binary::URem, b).is_zero(),
                Binary::SDiv => a.binary(Binary::SRem, b).is_zero(),
                _ => bits.binary(Binary::Shl, b).equals(a),
            };
        }
        if flags.contains(Flags::DISJOINT) {
            poison |= !(a & b).is_zero();
        }
        Ok(Lane::new(bits, poison))
    }

    pub fn icmp(&mut self, predicate: IntPredicate, flags: Flags, x: Lane<'t>, y: Lane<'t>) -> Lane<'t> {
        use IntPredicate::*;
        self.compare_addresses(x, y);
        let (a, b, signed) = (x.bits, y.bits, predicate.is_signed());
        let holds = match predicate {
            Eq => a.equals(b),
            Ne => !a.equals(b),
            Ult | Slt => a.less(b, signed),
            Ugt | Sgt => b.less(a, signed),
            Uge | Sge => !a.less(b, signed),
            Ule | Sle => !b.less(a, signed),
        };
        let breaks_flag =
            self.terms.truth(flags.contains(Flags::SAMESIGN)) & !a.is_negative().equals(b.is_negative());
        Lane::new(holds.as_bit(), x.poison | y.poison | breaks_flag)
    }

    /// One lane of an intrinsic's result, which has `width` bits. `None` for an intrinsic of another kind.
    pub(super) fn int_intrinsic(
        &self,
        intrinsic: Intrinsic,
        lanes: &[Lane<'t>],
        width: u32,
    ) -> Option<Lane<'t>> {
        use Intrinsic::*;
        let terms = self.terms;
        let mut poison = terms.any(lanes.iter().map(|it| it.poison));
        let a = lanes.first()?.bits;
        let b = lanes.get(1).map_or(a, |it| it.bits);
        let signed = matches!(intrinsic, Smax | Smin | Scmp | SaddSat | SsubSat | SshlSat);
        let bits = match intrinsic {
            Abs => {
                poison |= b.bit(0) & a.equals(signed_min(a));
                a.is_negative().ite(a.like(0) - a, a)
            }
            Ctlz | Cttz => {
                poison |= b.bit(0) & a.is_zero();
                if intrinsic == Ctlz { count_zeros(a, (0..width).rev()) } else { count_zeros(a, 0..width) }
            }
            Ctpop => count_ones(a),
            Bswap => terms.join((0..width / 8).rev().map(|byte| a.extract(8 * byte, 8))),
            Bitreverse => terms.join((0..width).rev().map(|bit| a.extract(bit, 1))),
            Clmul => (0..width).fold(a.like(0), |sum, bit| {
                sum ^ b.bit(bit).ite(a.binary(Binary::Shl, a.like(bit.into())), a.like(0))
            }),
            Smax | Umax => a.less(b, signed).ite(b, a),
            Smin | Umin => a.less(b, signed).ite(a, b),
            Scmp | Ucmp => {
                let zero = terms.number(width, 0);
                a.less(b, signed).ite(!zero, b.less(a, signed).ite(zero.like(1), zero))
            }
            Fshl | Fshr => {
                let amount =
                    lanes[2].bits.binary(Binary::URem, a.like(width.into())).resize(2 * width, false);
                match intrinsic {
                    Fshl => a.concat(b).binary(Binary::Shl, amount).extract(width, width),
                    _ => a.concat(b).binary(Binary::LShr, amount).extract(0, width),
                }
            }
            SaddSat | UaddSat => saturated(Binary::Add, a, b, signed),
            SsubSat | UsubSat => saturated(Binary::Sub, a, b, signed),
            SshlSat | UshlSat => {
                poison |= is_long_shift(b);
                saturated(Binary::Shl, a, b, signed)
            }
            Ptrmask => return Some(Lane { bits: a & b, poison, ..lanes[0] }),
            _ => return None,
        };
        Some(Lane::new(bits, poison))
    }
}
