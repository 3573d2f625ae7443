//! The intrinsics that compute each lane of their result from the same lane of their operands.

use super::scalar::{Scalar, ScalarType};
use crate::ir::Intrinsic;
use crate::num::{Direction, Float, FloatFormat, Int};

/// One result of such an intrinsic: `llvm.sadd.with.overflow` is a sum and an overflow bit.
#[derive(Clone, Copy, Debug)]
pub enum LaneIntrinsic {
    IntUnary(fn(&Int) -> Int),
    IntBinary(fn(&Int, &Int) -> Int),
    Overflows(fn(&Int, &Int) -> bool),
    Funnel(fn(&Int, &Int, &Int) -> Int),
    SaturatingShift(fn(&Int, u32) -> Int),
    /// With a second operand that makes the result poison where `is_edge` holds.
    Guarded {
        compute: fn(&Int) -> Int,
        is_edge: fn(&Int) -> bool,
    },
    ThreeWay {
        signed: bool,
    },
    FixedMultiply {
        signed: bool,
        saturating: bool,
    },
    /// `fabs` and `copysign`, which keep a NaN's payload.
    Abs,
    CopySign,
    FloatUnary(fn(Float) -> Float),
    FloatBinary(fn(Float, Float) -> Float),
    /// `minnum` and `maxnum`.
    LooseExtreme(fn(Float, Float) -> Float),
    Fma,
    MulAdd,
    Ldexp,
    Powi,
    Exponent,
    IsClass,
    ToIntSaturating {
        signed: bool,
    },
    RoundToInt(Direction),
    /// A function of the C library, for `double` and for `float`, whose last bits vary by host.
    Approximate(fn(f64, f64) -> f64, fn(f32, f32) -> f32),
}

macro_rules! approximate {
    ($method:ident) => {
        Approximate(|x, _| x.$method(), |x, _| x.$method())
    };
}

fn count(value: &Int, bits: u32) -> Int {
    Int::from_u64(value.width(), bits.into())
}

fn carryless_product(a: &Int, b: &Int) -> Int {
    (0..b.unsigned_bits())
        .filter(|&bit| b.bit(bit))
        .fold(Int::zero(a.width()), |sum, bit| sum.xor(&a.shl(bit)))
}

fn fraction(value: Float) -> Float {
    let whole = value.round_to_integral(Direction::TowardZero);
    if value.is_infinite() { Float::zero(value.format()) } else { value.sub(whole) }.copysign(value)
}

impl LaneIntrinsic {
    /// The results of an intrinsic that works lane by lane.
    pub fn of(intrinsic: Intrinsic) -> Option<&'static [LaneIntrinsic]> {
        Self::named(intrinsic.name().strip_prefix("llvm.")?)
    }

    /// The results of `llvm.<name>`, where `name` has no type suffixes.
    pub fn named(name: &str) -> Option<&'static [LaneIntrinsic]> {
        use LaneIntrinsic::*;
        Some(match name {
            "abs" => &[Guarded { compute: Int::abs, is_edge: Int::is_signed_min }],
            "ctlz" => &[Guarded { compute: |x| count(x, x.leading_zeros()), is_edge: Int::is_zero }],
            "cttz" => &[Guarded { compute: |x| count(x, x.trailing_zeros()), is_edge: Int::is_zero }],
            "ctpop" => &[IntUnary(|x| count(x, x.count_ones()))],
            "bswap" => &[IntUnary(Int::swap_bytes)],
            "bitreverse" => &[IntUnary(Int::reverse_bits)],
            "clmul" => &[IntBinary(carryless_product)],
            "smax" => &[IntBinary(Int::smax)],
            "smin" => &[IntBinary(Int::smin)],
            "umax" => &[IntBinary(Int::umax)],
            "umin" => &[IntBinary(Int::umin)],
            "scmp" => &[ThreeWay { signed: true }],
            "ucmp" => &[ThreeWay { signed: false }],
            "fshl" => &[Funnel(Int::funnel_shl)],
            "fshr" => &[Funnel(Int::funnel_shr)],
            "sadd.sat" => &[IntBinary(Int::sadd_sat)],
            "uadd.sat" => &[IntBinary(Int::uadd_sat)],
            "ssub.sat" => &[IntBinary(Int::ssub_sat)],
            "usub.sat" => &[IntBinary(Int::usub_sat)],
            "sshl.sat" => &[SaturatingShift(Int::sshl_sat)],
            "ushl.sat" => &[SaturatingShift(Int::ushl_sat)],
            "sadd.with.overflow" => &[IntBinary(Int::add), Overflows(Int::sadd_overflows)],
            "uadd.with.overflow" => &[IntBinary(Int::add), Overflows(Int::uadd_overflows)],
            "ssub.with.overflow" => &[IntBinary(Int::sub), Overflows(Int::ssub_overflows)],
            "usub.with.overflow" => &[IntBinary(Int::sub), Overflows(Int::usub_overflows)],
            "smul.with.overflow" => &[IntBinary(Int::mul), Overflows(Int::smul_overflows)],
            "umul.with.overflow" => &[IntBinary(Int::mul), Overflows(Int::umul_overflows)],
            "smul.fix.sat" => &[FixedMultiply { signed: true, saturating: true }],
            "umul.fix.sat" => &[FixedMultiply { signed: false, saturating: true }],
            "smul.fix" => &[FixedMultiply { signed: true, saturating: false }],
            "umul.fix" => &[FixedMultiply { signed: false, saturating: false }],
            "fabs" => &[Abs],
            "copysign" => &[CopySign],
            "sqrt" => &[FloatUnary(Float::sqrt)],
            "canonicalize" => &[FloatUnary(Float::quieted)],
            "floor" => &[FloatUnary(|x| x.round_to_integral(Direction::Down))],
            "ceil" => &[FloatUnary(|x| x.round_to_integral(Direction::Up))],
            "trunc" => &[FloatUnary(|x| x.round_to_integral(Direction::TowardZero))],
            "round" => &[FloatUnary(|x| x.round_to_integral(Direction::NearestAway))],
            "rint" | "nearbyint" | "roundeven" => {
                &[FloatUnary(|x| x.round_to_integral(Direction::NearestEven))]
            }
            "lround" | "llround" => &[RoundToInt(Direction::NearestAway)],
            "lrint" | "llrint" => &[RoundToInt(Direction::NearestEven)],
            "minimum" => &[FloatBinary(Float::minimum)],
            "maximum" => &[FloatBinary(Float::maximum)],
            "minimumnum" => &[FloatBinary(Float::minimum_number)],
            "maximumnum" => &[FloatBinary(Float::maximum_number)],
            "minnum" => &[LooseExtreme(Float::minimum_number)],
            "maxnum" => &[LooseExtreme(Float::maximum_number)],
            "fma" => &[Fma],
            "fmuladd" => &[MulAdd],
            "ldexp" => &[Ldexp],
            "powi" => &[Powi],
            "frexp" => &[FloatUnary(|x| x.frexp().0), Exponent],
            "modf" => &[FloatUnary(fraction), FloatUnary(|x| x.round_to_integral(Direction::TowardZero))],
            "is.fpclass" => &[IsClass],
            "fptosi.sat" => &[ToIntSaturating { signed: true }],
            "fptoui.sat" => &[ToIntSaturating { signed: false }],
            "sin" => &[approximate!(sin)],
            "cos" => &[approximate!(cos)],
            "sincos" => &[approximate!(sin), approximate!(cos)],
            "tan" => &[approximate!(tan)],
            "asin" => &[approximate!(asin)],
            "acos" => &[approximate!(acos)],
            "atan" => &[approximate!(atan)],
            "sinh" => &[approximate!(sinh)],
            "cosh" => &[approximate!(cosh)],
            "tanh" => &[approximate!(tanh)],
            "exp" => &[approximate!(exp)],
            "exp2" => &[approximate!(exp2)],
            "log" => &[approximate!(ln)],
            "log2" => &[approximate!(log2)],
            "log10" => &[approximate!(log10)],
            "exp10" => &[Approximate(|x, _| 10f64.powf(x), |x, _| 10f32.powf(x))],
            "pow" => &[Approximate(f64::powf, f32::powf)],
            "atan2" => &[Approximate(f64::atan2, f32::atan2)],
            _ => return None,
        })
    }

    /// One result that LLVM allows, before fast-math flags. Operands of other types give poison.
    pub fn apply(self, operands: &[Scalar], result: ScalarType) -> Scalar {
        use LaneIntrinsic::*;
        use Scalar::{Float as F, Int as I, Poison};
        let width = result.bits();
        match (self, operands) {
            (IntUnary(compute), [I(a)]) => I(compute(a)),
            (IntBinary(compute), [I(a), I(b)]) => I(compute(a, b)),
            (Overflows(test), [I(a), I(b)]) => test(a, b).into(),
            (Funnel(compute), [I(a), I(b), I(amount)]) => I(compute(a, b, amount)),
            (SaturatingShift(shift), [I(a), I(b)]) => {
                b.to_shift_amount().map(|amount| shift(a, amount)).into()
            }
            (Guarded { compute, is_edge }, [I(a), I(guard)]) => {
                (guard.is_zero() || !is_edge(a)).then(|| compute(a)).into()
            }
            (ThreeWay { signed }, [I(a), I(b)]) => {
                I(Int::from_i64(width, if signed { a.cmp_signed(b) } else { a.cmp_unsigned(b) } as i64))
            }
            (FixedMultiply { .. }, _) => self.fixed_product(operands, false).into(),
            (Abs, &[F(a)]) => F(a.abs()),
            (CopySign, &[F(a), F(sign)]) => F(a.copysign(sign)),
            (FloatUnary(compute), &[F(a)]) => F(compute(a)),
            (FloatBinary(compute) | LooseExtreme(compute), &[F(a), F(b)]) => F(compute(a, b)),
            (Fma, &[F(a), F(b), F(c)]) => F(a.fma(b, c)),
            (MulAdd, &[F(a), F(b), F(c)]) => F(a.mul(b).add(c)),
            (Ldexp, [F(a), I(power)]) => F(a.ldexp(clamped(power))),
            (Powi, [F(a), I(power)]) => F(power_by_squaring(*a, clamped(power))),
            (Exponent, &[F(a)]) => I(Int::from_i64(width, a.frexp().1.into())),
            (IsClass, [F(a), I(classes)]) => (u64::from(a.class_bit()) & classes.low_u64() != 0).into(),
            (ToIntSaturating { signed }, &[F(a)]) => I(a.to_int_saturating(width, signed)),
            (RoundToInt(direction), &[F(a)]) => I(a
                .round_to_integral(direction)
                .to_int(width, true)
                .unwrap_or_else(|| Int::signed_min(width))),
            (Approximate(double, single), &[F(a)]) => F(approximate(double, single, a, a)),
            (Approximate(double, single), &[F(a), F(b)]) => F(approximate(double, single, a, b)),
            _ => Poison,
        }
    }

    /// What else than `given`, the result of `apply`, LLVM allows, apart from the bits of a NaN.
    pub fn latitude(self, operands: &[Scalar], given: &Scalar) -> Latitude {
        use LaneIntrinsic::*;
        use Scalar::Float as F;
        let other = match (self, operands, given) {
            (MulAdd, &[F(a), F(b), F(c)], _) => F(a.fma(b, c)),
            (LooseExtreme(_), &[F(a), F(b)], F(_)) if a.is_signaling() || b.is_signaling() => F(a.add(b)),
            (LooseExtreme(_), &[F(a), F(b)], &F(given)) if a.is_zero() && b == a.neg() => F(given.neg()),
            (FixedMultiply { .. }, ..) => self.fixed_product(operands, true).into(),
            (Exponent, &[F(a)], _) if !a.is_finite() => return Latitude::Any,
            (RoundToInt(direction), &[F(a)], Scalar::Int(given))
                if a.round_to_integral(direction).to_int(given.width(), true).is_none() =>
            {
                return Latitude::Any;
            }
            (Powi, [_, Scalar::Int(power)], _) if !(-1..=2).contains(&clamped(power)) => {
                return Latitude::Close;
            }
            (Approximate(..), _, F(given)) if given.format().bits() > 64 => return Latitude::Close,
            _ => return Latitude::None,
        };
        match (&other, given) {
            (F(other), F(given)) if other.is_nan() && given.is_nan() => Latitude::None,
            _ if other == *given => Latitude::None,
            _ => Latitude::Or(other),
        }
    }

    /// `None` where the product doesn't fit and doesn't saturate.
    fn fixed_product(self, operands: &[Scalar], round_up: bool) -> Option<Int> {
        let (
            Self::FixedMultiply { signed, saturating },
            [Scalar::Int(a), Scalar::Int(b), Scalar::Int(scale)],
        ) = (self, operands)
        else {
            return None;
        };
        let (width, wide) = (a.width(), 2 * a.width() + 2);
        let widen =
            |value: &Int| if signed { value.resize_signed(wide) } else { value.resize_unsigned(wide) };
        let (product, scale) = (widen(a).mul(&widen(b)), scale.low_u64() as u32);
        let rounded = if round_up { product.neg().ashr(scale).neg() } else { product.ashr(scale) };
        let limits = if signed {
            (Int::signed_min(width), Int::signed_max(width))
        } else {
            (Int::zero(width), Int::all_ones(width))
        };
        let limited = rounded.smax(&widen(&limits.0)).smin(&widen(&limits.1));
        (saturating || limited == rounded).then(|| limited.resize_unsigned(width))
    }
}

/// How far LLVM leaves a result open.
#[derive(Clone, PartialEq, Debug)]
pub enum Latitude {
    None,
    /// One other result is as good.
    Or(Scalar),
    /// The rounding is open.
    Close,
    Any,
}

fn clamped(value: &Int) -> i32 {
    let limit = if value.is_negative() { i32::MIN } else { i32::MAX };
    value.to_i64().and_then(|value| value.try_into().ok()).unwrap_or(limit)
}

fn power_by_squaring(base: Float, power: i32) -> Float {
    let one = Float::from_f64(base.format(), 1.0).0;
    let (mut result, mut square) = (one, base);
    for bit in 0..32 - power.unsigned_abs().leading_zeros() {
        if power.unsigned_abs() >> bit & 1 == 1 {
            result = result.mul(square);
        }
        square = square.mul(square);
    }
    if power < 0 { one.div(result) } else { result }
}

fn approximate(double: fn(f64, f64) -> f64, single: fn(f32, f32) -> f32, a: Float, b: Float) -> Float {
    let result: Float = match a.format() {
        FloatFormat::Half | FloatFormat::BFloat | FloatFormat::Float => {
            single(a.to_f64() as f32, b.to_f64() as f32).into()
        }
        _ => double(a.to_f64(), b.to_f64()).into(),
    };
    result.convert(a.format()).0.settle_nan(&[a, b])
}
