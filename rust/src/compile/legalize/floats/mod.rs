//! `half` and `bfloat`, conversions that the machine lacks, and intrinsics on floats.
//!
//! The short formats compute in `double`. It has over twice their precision, so rounding a second time
//! changes no sum, product, quotient or root.

mod wide;

use super::routines::Routine;
use super::{Action, Form, Legalizer, Operand, Term};
use crate::compile::passing::is_wide;
use crate::ir::FloatPredicate::{Oeq, Oge, Ole, Olt, One};
use crate::ir::IntPredicate::{Eq, Ne, Sge, Ugt, Ult};
use crate::ir::*;
use crate::num::{Float, FloatFormat, Int};

const SIGN: i64 = 0x8000;

impl Legalizer {
    pub(super) fn has_floats(&self, ty: Type, operands: &[Term<'_>]) -> bool {
        self.ctx().float_format(ty).is_some() || operands.first().is_some_and(|first| first.is_float())
    }

    fn format(&self, ty: Type) -> FloatFormat {
        self.ctx().float_format(ty).expect("a float")
    }

    pub(super) fn float_operation<'a>(
        &'a self,
        opcode: Opcode,
        detail: Detail,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Term<'a> {
        let a = operands[0];
        match opcode {
            _ if opcode.is_cast() && (is_wide(a.ty) || is_wide(ty)) => self.convert_wide(opcode, a, ty),
            Opcode::FNeg => self.join(ty, [a.part(0) ^ SIGN]),
            Opcode::FpExt => self.short_to_float(a).convert(ty),
            Opcode::FpTrunc => {
                let fraction_bits = self.int(Type::I64, i64::from(self.format(ty).precision()) - 1);
                self.join(
                    ty,
                    [self.call_routine(
                        Routine::Narrow,
                        Type::I16,
                        &[a.convert(Type::DOUBLE), fraction_bits],
                    )],
                )
            }
            Opcode::FpToSi | Opcode::FpToUi => self.float_to_int(a, ty, opcode == Opcode::FpToSi),
            Opcode::SiToFp | Opcode::UiToFp => self.int_to_float(a, ty, opcode == Opcode::SiToFp),
            Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FRem | Opcode::FCmp => {
                self.compute_in_double(Action::Inst(opcode, detail), ty, operands)
            }
            _ => self.refuse(ty, opcode),
        }
    }

    fn compute_in_double<'a>(&'a self, action: Action, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
        let widen = |&it: &Term<'a>| if it.is_float() { it.convert(Type::DOUBLE) } else { it };
        let operands: Vec<_> = operands.iter().map(widen).collect();
        match self.form(ty) {
            Form::Short => self.emit(action, Type::DOUBLE, &operands).convert(ty),
            _ => self.emit(action, ty, &operands),
        }
    }

    fn short_to_float<'a>(&'a self, value: Term<'a>) -> Term<'a> {
        let bits = value.part(0).resize_unsigned(Type::I32);
        if value.ty == Type::BFLOAT {
            return (bits << 16).bitcast(Type::FLOAT);
        }
        let magnitude = bits & (SIGN - 1);
        // Scaling moves the exponent's bias, and normalises what was subnormal.
        let finite = ((magnitude << 13).bitcast(Type::FLOAT) * 2f64.powi(112)).bitcast(Type::I32);
        let unsigned = magnitude.icmp(Ult, 0x7c00).select(finite, (magnitude << 13) | 0x7f80_0000);
        (unsigned | ((bits & SIGN) << 16)).bitcast(Type::FLOAT)
    }

    fn float_to_int<'a>(&'a self, value: Term<'a>, ty: Type, signed: bool) -> Term<'a> {
        let value = if self.form(value.ty) == Form::Short { value.convert(Type::FLOAT) } else { value };
        match self.bits(ty) {
            64 if !signed => return value.cast(Opcode::FpToUi, ty),
            ..=64 => return value.cast(Opcode::FpToSi, Type::I64).resize_unsigned(ty),
            _ => {}
        }
        let bits = value.convert(Type::DOUBLE).bitcast(Type::I64);
        let significand = (bits & ((1 << 52) - 1)) | (1 << 52);
        let exponent = ((bits >> 52) & 0x7ff) - 1075;
        let (up, down) = (exponent.call_with(Intrinsic::Smax, 0), (-exponent).call_with(Intrinsic::Smax, 0));
        let size = (significand >> down.call_with(Intrinsic::Umin, 63)).resize_unsigned(ty)
            << up.resize_unsigned(ty);
        if signed { bits.is_negative().select(-size, size) } else { size }
    }

    fn int_to_float<'a>(&'a self, value: Term<'a>, ty: Type, signed: bool) -> Term<'a> {
        // The one rounding happens in the machine's conversion, or else in narrowing an exact double.
        let (kept, via) = if self.form(ty) == Form::Short { (53, Type::DOUBLE) } else { (64, ty) };
        let width = i64::from(value.width());
        if width <= kept {
            return value.resize(Type::I64, signed).cast(Opcode::SiToFp, via).convert(ty);
        }
        let size = if signed { value.call_without_poison(Intrinsic::Abs) } else { value };
        let zeros = size.call_without_poison(Intrinsic::Ctlz).resize_unsigned(Type::I64);
        let dropped = (-zeros + (width - kept)).call_with(Intrinsic::Smax, 0);
        let is_inexact =
            size.call_without_poison(Intrinsic::Cttz).resize_unsigned(Type::I64).icmp(Ult, dropped);
        let top = (size >> dropped.resize_unsigned(size.ty)).resize_unsigned(Type::I64)
            | is_inexact.resize_unsigned(Type::I64);
        let scale = ((dropped.call_with(Intrinsic::Umin, 1023) + 1023) << 52).bitcast(Type::DOUBLE);
        let result = (top.cast(Opcode::UiToFp, via).convert(Type::DOUBLE) * scale).convert(ty);
        if signed { value.is_negative().select(-result, result) } else { result }
    }

    /// `None` for an intrinsic that has no rule.
    pub(super) fn float_intrinsic<'a>(
        &'a self,
        intrinsic: Intrinsic,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        use Intrinsic::*;
        let [a, b, c] = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)]);
        let is_short = self.form(a.ty) == Form::Short;
        if let Some(result) = is_wide(a.ty).then(|| self.wide_intrinsic(intrinsic, ty, operands)).flatten() {
            return Some(result);
        }
        Some(match intrinsic {
            IsFpclass => self.classify(a, b.constant()?.low_u64()),
            Fabs => self.join(ty, [a.part(0) & (SIGN - 1)]),
            Copysign => self.join(ty, [(a.part(0) & (SIGN - 1)) | (b.part(0) & SIGN)]),
            Fma => fused_to_odd([a, b, c].map(|it| it.convert(Type::DOUBLE))).convert(ty),
            Sincos => self.join(ty, [a.call(Sin, &[]), a.call(Cos, &[])]),
            Modf => {
                let whole = a.call(Trunc, &[]);
                self.join(ty, [a.fcmp(Oeq, whole).select(0.0, a - whole).call_with(Copysign, a), whole])
            }
            Frexp => {
                let (fraction, exponent) = split_exponent(a.convert(Type::DOUBLE));
                self.join(ty, [fraction.convert(a.ty), exponent.resize(self.part_types(ty)[1], true)])
            }
            FptosiSat | FptouiSat => self.saturate(a.convert(Type::DOUBLE), ty, intrinsic == FptosiSat),
            ConvertToFp16 => a.convert(Type::HALF).bitcast(ty),
            ConvertFromFp16 => a.bitcast(Type::HALF).convert(ty),
            Lround | Llround => a.call(Round, &[]).cast(Opcode::FpToSi, ty),
            Lrint | Llrint => a.call(Rint, &[]).cast(Opcode::FpToSi, ty),
            _ if is_short && self.form(ty) != Form::Fields => {
                self.compute_in_double(Action::Intrinsic(intrinsic), ty, operands)
            }
            Minnum | Minimumnum | Maxnum | Maximumnum => {
                let of_numbers =
                    a.call_with(if matches!(intrinsic, Minnum | Minimumnum) { Minimum } else { Maximum }, b);
                let quiet = a.is_nan().select(of_numbers, a);
                b.is_nan().select(quiet, a.is_nan().select(b, of_numbers))
            }
            Canonicalize => a.is_nan().select(a + a, a),
            Powi => a.convert(Type::DOUBLE).call_with(Pow, b.cast(Opcode::SiToFp, Type::DOUBLE)).convert(ty),
            Ldexp if b.width() < 32 => a.call_with(Ldexp, b.resize(Type::I32, true)),
            Ldexp => a.call_with(
                Ldexp,
                b.call_with(Smax, -1 << 20).call_with(Smin, 1 << 20).resize_unsigned(Type::I32),
            ),
            _ => return None,
        })
    }

    pub(super) fn saturate<'a>(&'a self, value: Term<'a>, ty: Type, signed: bool) -> Term<'a> {
        let width = self.bits(ty);
        let bound = 2f64.powi((width - u32::from(signed)) as i32);
        let (opcode, lowest, least, most) = match signed {
            true => (Opcode::FpToSi, -bound, Int::signed_min(width), Int::signed_max(width)),
            false => (Opcode::FpToUi, 0.0, Int::zero(width), Int::all_ones(width)),
        };
        let inside = value.fcmp(Oge, bound).select(most, value.cast(opcode, ty));
        value.is_nan().select(0, value.fcmp(Ole, lowest).select(least, inside))
    }

    fn classify<'a>(&'a self, value: Term<'a>, wanted: u64) -> Term<'a> {
        let format = self.format(value.ty);
        let bits = value.bitcast(self.int_type(format.bits()));
        let size = bits & Int::signed_max(format.bits());
        let number = |number: u128| Int::from_u128(format.bits(), number).beside(bits);
        // `x86_fp80` stores the leading bit of its significand.
        let fraction_bits = format.precision() - u32::from(format != FloatFormat::X86Fp80);
        let [infinity, normal, quiet] =
            [Float::infinity(format).bits(), 1 << fraction_bits, 1 << (format.precision() - 2)].map(number);
        let is_wanted = |class: u32| self.int(Type::I1, (wanted >> class & 1) as i64);
        // Classes 2 to 5 are the negative ones, from infinity to zero; 9 to 6 are their mirror.
        let signed = |class: u32| bits.is_negative().select(is_wanted(class), is_wanted(11 - class));
        let tiny = size.icmp(Eq, 0).select(signed(5), signed(4));
        let number =
            size.icmp(Ult, normal).select(tiny, size.icmp(Ult, infinity).select(signed(3), signed(2)));
        let nan = (size & quiet).icmp(Ne, 0).select(is_wanted(1), is_wanted(0));
        size.icmp(Ugt, infinity).select(nan, number)
    }
}

/// `a * b + c` for an exact product, rounded to odd, so that a later rounding is the only one that counts.
fn fused_to_odd<'a>([a, b, c]: [Term<'a>; 3]) -> Term<'a> {
    let product = a * b;
    let sum = product + c;
    // Knuth's two-sum gives what the addition lost.
    let added = sum - product;
    let lost = (product - (sum - added)) + (c - added);
    let bits = sum.bitcast(Type::I64);
    let overshot = (bits ^ lost.bitcast(Type::I64)) >> 63;
    lost.fcmp(One, 0.0).select(((bits - overshot) | 1).bitcast(Type::DOUBLE), sum)
}

/// `frexp` of a double.
fn split_exponent(value: Term<'_>) -> (Term<'_>, Term<'_>) {
    let size = value.call(Intrinsic::Fabs, &[]);
    let is_tiny = size.fcmp(Olt, f64::MIN_POSITIVE);
    let bits = is_tiny.select(value * 2f64.powi(64), value).bitcast(Type::I64);
    let exponent = ((bits >> 52) & 0x7ff) - is_tiny.select(1086, 1022.beside(bits));
    let fraction = ((bits & !(0x7ff << 52)) | (1022 << 52)).bitcast(Type::DOUBLE);
    let is_special = size.fcmp(Oeq, 0.0) | size.bitcast(Type::I64).icmp(Sge, 0x7ff << 52);
    (is_special.select(value + value, fraction), is_special.select(0, exponent))
}
