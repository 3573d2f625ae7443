//! What is not legal on `x86_fp80` and `fp128`, in terms of what is.

use crate::compile::legalize::{Form, Legalizer, Operand, Term};
use crate::compile::passing::is_wide;
use crate::ir::FloatPredicate::{Oeq, Ogt, Olt, One};
use crate::ir::*;
use crate::num::Int;

/// Both formats have 15 bits of exponent.
const EXPONENT_MASK: i64 = 0x7fff;
/// The stored exponent of a number from 0.5 up to 1.
const HALF_EXPONENT: i64 = 16382;

impl Legalizer {
    /// A cast from or to a wide float.
    pub(super) fn convert_wide<'a>(&'a self, opcode: Opcode, value: Term<'a>, ty: Type) -> Term<'a> {
        use Opcode::*;
        let signed = matches!(opcode, FpToSi | SiToFp);
        let width = self.bits(if is_wide(ty) { value.ty } else { ty });
        let (via, is_signed_step) = match width {
            _ if width + u32::from(!signed) <= 64 => (Type::I64, true),
            _ => (Type::I128, signed),
        };
        match opcode {
            FpExt => value.convert(Type::FLOAT).convert(ty),
            FpTrunc => rounded_to_odd(value).convert(ty),
            FpToSi | FpToUi if width > 128 => self.wide_to_long_integer(value, ty),
            _ if width > 128 => long_integer_to_wide(value, ty, signed),
            FpToSi | FpToUi => {
                value.cast(if is_signed_step { FpToSi } else { FpToUi }, via).resize_unsigned(ty)
            }
            _ => value.resize(via, signed).cast(if is_signed_step { SiToFp } else { UiToFp }, ty),
        }
    }

    /// The value is scaled until it fits 127 bits, which loses none of its own, and the integer is shifted back.
    fn wide_to_long_integer<'a>(&'a self, value: Term<'a>, ty: Type) -> Term<'a> {
        let excess = (self.split_wide_exponent(value).1 - 127).call_with(Intrinsic::Smax, 0);
        let scaled = value.call_with(Intrinsic::Ldexp, (-excess).resize_unsigned(Type::I32));
        scaled.cast(Opcode::FpToSi, Type::I128).resize(ty, true) << excess.resize_unsigned(ty)
    }

    pub(in crate::compile::legalize) fn bitcast_through_memory<'a>(
        &'a self,
        value: Term<'a>,
        ty: Type,
    ) -> Term<'a> {
        let slot = self.stack_slot(Type::I128, Type::PTR);
        self.store(value, slot, Access::default());
        self.load(ty, slot, Access::default())
    }

    /// `None` for an intrinsic whose rule is that of the other floats, or that has none.
    pub(super) fn wide_intrinsic<'a>(
        &'a self,
        intrinsic: Intrinsic,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        use Intrinsic::*;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        Some(match intrinsic {
            Minimum | Maximum => {
                let is_negative = 1.0.beside(a).call_with(Copysign, a).fcmp(Olt, 0.0);
                let (wins, wins_tie) = if intrinsic == Minimum {
                    (a.fcmp(Olt, b), is_negative)
                } else {
                    (a.fcmp(Ogt, b), !is_negative)
                };
                a.fcmp(FloatPredicate::Uno, b)
                    .select(a + b, (wins | (a.fcmp(Oeq, b) & wins_tie)).select(a, b))
            }
            Powi => a.call_with(Pow, b.cast(Opcode::SiToFp, ty)),
            FptosiSat | FptouiSat => self.saturate(a, ty, intrinsic == FptosiSat),
            Frexp if self.form(ty) == Form::Fields => {
                let (fraction, exponent) = self.split_wide_exponent(a);
                self.join(ty, [fraction, exponent.resize(self.part_types(ty)[1], true)])
            }
            _ => return None,
        })
    }

    fn split_wide_exponent<'a>(&'a self, value: Term<'a>) -> (Term<'a>, Term<'a>) {
        let (width, integer) = (value.width(), self.int_type(value.width()));
        let shift = i64::from(width) - 16;
        let stored = |bits: Term<'a>| (bits >> shift).resize_unsigned(Type::I64) & EXPONENT_MASK;
        let first = stored(value.bitcast(integer));
        let is_tiny = first.icmp(IntPredicate::Eq, 0);
        let bits = is_tiny.select(value * 2f64.powi(128), value).bitcast(integer);
        let exponent = stored(bits) - is_tiny.select(HALF_EXPONENT + 128, HALF_EXPONENT.beside(first));
        let placed = |number: i64| Int::from_u128(width, (number as u128) << shift).beside(bits);
        let fraction = ((bits & !placed(EXPONENT_MASK)) | placed(HALF_EXPONENT)).bitcast(value.ty);
        let is_special = value.fcmp(Oeq, 0.0) | first.icmp(IntPredicate::Eq, EXPONENT_MASK);
        (is_special.select(value + value, fraction), is_special.select(0, exponent))
    }
}

/// The top 128 bits are converted, with the last one set if any below were, so there is one rounding.
fn long_integer_to_wide(value: Term<'_>, ty: Type, signed: bool) -> Term<'_> {
    let size = if signed { value.call_without_poison(Intrinsic::Abs) } else { value };
    let count = |zeros| size.call_without_poison(zeros).resize_unsigned(Type::I32);
    let dropped = (-count(Intrinsic::Ctlz) + (i64::from(value.width()) - 128)).call_with(Intrinsic::Smax, 0);
    let is_inexact = count(Intrinsic::Cttz).icmp(IntPredicate::Ult, dropped);
    let top = (size >> dropped.resize_unsigned(size.ty)).resize_unsigned(Type::I128)
        | is_inexact.resize_unsigned(Type::I128);
    let result = top.cast(Opcode::UiToFp, ty).call_with(Intrinsic::Ldexp, dropped);
    if signed { value.is_negative().select(-result, result) } else { result }
}

/// The value as a `double` whose last bit is set if any were lost, so that only a later rounding counts.
fn rounded_to_odd(value: Term<'_>) -> Term<'_> {
    let nearest = value.convert(Type::DOUBLE);
    let (bits, back) = (nearest.bitcast(Type::I64), nearest.convert(value.ty));
    let overshot = back.call(Intrinsic::Fabs, &[]).fcmp(Ogt, value.call(Intrinsic::Fabs, &[]));
    let odd = (bits - overshot.resize_unsigned(Type::I64)) | 1;
    back.fcmp(One, value).select(odd.bitcast(Type::DOUBLE), nearest)
}
