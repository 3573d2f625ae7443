//! LLVM's floating-point formats, their values as bits, and conversions between them.

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::ToPrimitive;
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float as _, FloatConvert, Status, StatusAnd};

use super::Int;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[cfg_attr(feature = "codegen", derive(serde::Serialize, serde::Deserialize))]
pub enum FloatFormat {
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    /// The sum of two doubles, the larger in the low 64 bits.
    PpcFp128,
}

impl FloatFormat {
    pub const ALL: [FloatFormat; 7] =
        [Self::Half, Self::BFloat, Self::Float, Self::Double, Self::X86Fp80, Self::Fp128, Self::PpcFp128];

    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }

    /// The type's name in LLVM's text.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Half => "half",
            Self::BFloat => "bfloat",
            Self::Float => "float",
            Self::Double => "double",
            Self::X86Fp80 => "x86_fp80",
            Self::Fp128 => "fp128",
            Self::PpcFp128 => "ppc_fp128",
        }
    }

    /// The significand's bits, its leading one included.
    #[inline]
    pub const fn precision(self) -> u32 {
        match self {
            Self::Half => 11,
            Self::BFloat => 8,
            Self::Float => 24,
            Self::Double => 53,
            Self::X86Fp80 => 64,
            Self::Fp128 => 113,
            Self::PpcFp128 => 106,
        }
    }

    /// The exponent of the largest finite value.
    pub const fn max_exponent(self) -> i32 {
        match self {
            Self::Half => 15,
            Self::BFloat | Self::Float => 127,
            Self::Double | Self::PpcFp128 => 1023,
            Self::X86Fp80 | Self::Fp128 => 16383,
        }
    }

    /// The exponent of the smallest normal value.
    pub const fn min_exponent(self) -> i32 {
        match self {
            Self::PpcFp128 => -1022 + 53,
            _ => 1 - self.max_exponent(),
        }
    }

    /// Whether operations give the one result that IEEE 754 defines. For `ppc_fp128` they are
    /// only close, so nothing should fold or run them.
    pub const fn is_ieee(self) -> bool {
        !matches!(self, Self::PpcFp128)
    }
}

/// What a conversion did to a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rounding {
    Exact,
    Inexact,
    /// A finite value became infinite.
    Overflow,
}

/// A value of some format. Equality is of bits: a NaN equals itself, and 0.0 is not -0.0.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Float {
    format: FloatFormat,
    // Two words, as `u128` would raise the alignment, and so the size.
    low: u64,
    high: u64,
}

/// Evaluates `$body` with `$soft` naming the type that computes for `$format`.
macro_rules! with_soft {
    ($format:expr, $soft:ident => $body:expr) => {{
        use rustc_apfloat::ieee;
        match $format {
            FloatFormat::Half => {
                type $soft = ieee::Half;
                $body
            }
            FloatFormat::BFloat => {
                type $soft = ieee::BFloat;
                $body
            }
            FloatFormat::Float => {
                type $soft = ieee::Single;
                $body
            }
            FloatFormat::Double => {
                type $soft = ieee::Double;
                $body
            }
            FloatFormat::X86Fp80 => {
                type $soft = ieee::X87DoubleExtended;
                $body
            }
            FloatFormat::Fp128 | FloatFormat::PpcFp128 => {
                type $soft = ieee::Quad;
                $body
            }
        }
    }};
}
pub(super) use with_soft;

impl Float {
    /// From the bits that `bitcast` to an integer gives; any beyond the format are dropped.
    #[inline]
    pub fn from_bits(format: FloatFormat, bits: u128) -> Float {
        let bits = bits & (u128::MAX >> (128 - format.bits()));
        Float { format, low: bits as u64, high: (bits >> 64) as u64 }
    }

    #[inline]
    pub fn format(self) -> FloatFormat {
        self.format
    }

    #[inline]
    pub fn bits(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    pub fn zero(format: FloatFormat) -> Float {
        Float::from_bits(format, 0)
    }

    pub fn infinity(format: FloatFormat) -> Float {
        Float::from_f64(format, f64::INFINITY).0
    }

    /// The positive, quiet NaN without a payload.
    pub fn nan(format: FloatFormat) -> Float {
        Float::nan_with(format, false, 1 << 127).0
    }

    /// The larger half of a `ppc_fp128`, which decides its class; any other value as it is.
    #[inline]
    fn leading(self) -> Float {
        match self.format {
            FloatFormat::PpcFp128 => Float::from_bits(FloatFormat::Double, self.bits()),
            _ => self,
        }
    }

    /// The value for `with_soft`. A `ppc_fp128` is rounded to an `fp128`.
    pub(super) fn soft<S: rustc_apfloat::Float>(self) -> S {
        if self.format.is_ieee() {
            return S::from_bits(self.bits());
        }
        let part = |bits| Float::from(f64::from_bits(bits)).convert(FloatFormat::Fp128).0;
        let (leading, rest) = (part(self.low), part(self.high));
        let alone = rest.is_zero() || !leading.is_finite();
        S::from_bits(if alone { leading } else { leading.add(rest) }.bits())
    }

    pub(super) fn from_soft<S: rustc_apfloat::Float>(format: FloatFormat, value: S) -> Float {
        if format.is_ieee() {
            Float::from_bits(format, value.to_bits())
        } else {
            Float::from_bits(FloatFormat::Fp128, value.to_bits()).convert(format).0
        }
    }

    fn from_rounded<S: rustc_apfloat::Float>(format: FloatFormat, result: StatusAnd<S>) -> (Float, Rounding) {
        let rounding = if result.status.contains(Status::OVERFLOW) {
            Rounding::Overflow
        } else if result.status.contains(Status::INEXACT) {
            Rounding::Inexact
        } else {
            Rounding::Exact
        };
        (Float::from_soft(format, result.value), rounding)
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        let leading = self.leading();
        leading.bits() >> (leading.format.bits() - 1) == 1
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        let leading = self.leading();
        leading.bits() << (129 - leading.format.bits()) == 0
    }

    #[inline]
    pub fn is_nan(self) -> bool {
        match self.format {
            FloatFormat::Float => f32::from_bits(self.low as u32).is_nan(),
            FloatFormat::Double | FloatFormat::PpcFp128 => f64::from_bits(self.low).is_nan(),
            format => with_soft!(format, S => self.soft::<S>().is_nan()),
        }
    }

    pub fn is_infinite(self) -> bool {
        let leading = self.leading();
        with_soft!(leading.format, S => leading.soft::<S>().is_infinite())
    }

    pub fn is_finite(self) -> bool {
        !self.is_nan() && !self.is_infinite()
    }

    pub fn is_subnormal(self) -> bool {
        let leading = self.leading();
        with_soft!(leading.format, S => leading.soft::<S>().is_denormal())
    }

    pub fn is_signaling(self) -> bool {
        self.is_nan() && self.nan_fraction() >> 127 == 0
    }

    /// A NaN's quiet bit and payload, moved to the top.
    fn nan_fraction(self) -> u128 {
        let leading = self.leading();
        leading.bits() << (129 - leading.format.precision())
    }

    fn nan_with(format: FloatFormat, negative: bool, fraction: u128) -> (Float, Rounding) {
        let layout = if format.is_ieee() { format } else { FloatFormat::Double };
        let fraction_bits = layout.precision() - 1;
        let kept = fraction >> (128 - fraction_bits);
        let exact = kept != 0 && fraction << fraction_bits == 0;
        // An empty fraction would spell infinity.
        let kept = if kept == 0 { 1 << (fraction_bits - 2) } else { kept };
        let sign = 1u128 << (layout.bits() - 1);
        let bits = if negative { sign } else { 0 } | (sign - (1 << fraction_bits)) | kept;
        (Float::from_bits(format, bits), if exact { Rounding::Exact } else { Rounding::Inexact })
    }

    /// A NaN with its quiet bit set; any other value as it is.
    pub fn quieted(self) -> Float {
        if !self.is_nan() {
            return self;
        }
        Float::nan_with(self.format, self.is_negative(), self.nan_fraction() | 1 << 127).0
    }

    /// Rounds to nearest, ties to even. A NaN keeps its sign, its quiet bit and the start of its
    /// payload, as in LLVM's text; `fpext` and `fptrunc` take it `quieted`.
    pub fn convert(self, format: FloatFormat) -> (Float, Rounding) {
        if format == self.format {
            return (self, Rounding::Exact);
        }
        if self.is_nan() {
            return Float::nan_with(format, self.is_negative(), self.nan_fraction());
        }
        match (self.format, format) {
            (FloatFormat::Float, FloatFormat::Double) => {
                (f64::from(f32::from_bits(self.low as u32)).into(), Rounding::Exact)
            }
            (FloatFormat::Double, FloatFormat::Float) => {
                let value = f64::from_bits(self.low);
                let rounding = match value as f32 {
                    narrow if f64::from(narrow) == value => Rounding::Exact,
                    narrow if narrow.is_infinite() => Rounding::Overflow,
                    _ => Rounding::Inexact,
                };
                ((value as f32).into(), rounding)
            }
            (_, FloatFormat::PpcFp128) => self.convert(FloatFormat::Fp128).0.split_in_doubles(),
            _ => {
                // Every other format fits in `fp128`, so only the second step rounds.
                let quad: Quad = with_soft!(self.format, S => self.soft::<S>().convert(&mut false).value);
                with_soft!(format, S => {
                    Float::from_rounded::<S>(format, quad.convert(&mut false))
                })
            }
        }
    }

    fn split_in_doubles(self) -> (Float, Rounding) {
        let (leading, rounding) = self.convert(FloatFormat::Double);
        let (rest, rounding) = match rounding {
            Rounding::Inexact => self.sub(leading.convert(self.format).0).convert(leading.format),
            _ => (Float::zero(leading.format), rounding),
        };
        (Float { format: FloatFormat::PpcFp128, low: leading.low, high: rest.low }, rounding)
    }

    /// See `convert`.
    #[inline]
    pub fn from_f64(format: FloatFormat, value: f64) -> (Float, Rounding) {
        Float::from(value).convert(format)
    }

    /// See `convert`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.convert(FloatFormat::Double).0.low)
    }

    /// The nearest value to `1.5e3` or `0x1.8p3`, with ties to even.
    pub fn parse(format: FloatFormat, text: &str) -> Option<(Float, Rounding)> {
        with_soft!(format, S => {
            let parsed = S::from_str_r(text, rustc_apfloat::Round::NearestTiesToEven).ok()?;
            let (value, rounding) = Float::from_rounded::<S>(format, parsed);
            // A `ppc_fp128` has less range than the `fp128` that it was read as.
            Some(match rounding {
                _ if value.is_infinite() => (value, Rounding::Overflow),
                _ if value.is_zero() && !parsed.value.is_zero() => (value, Rounding::Inexact),
                _ => (value, rounding),
            })
        })
    }

    /// Rounds to nearest, ties to even.
    pub fn from_bigint(format: FloatFormat, value: &BigInt) -> (Float, Rounding) {
        let (magnitude, rounding) = Float::from_scaled(format, value.magnitude(), 0);
        (if value.sign() == Sign::Minus { magnitude.neg() } else { magnitude }, rounding)
    }

    /// `significand` times 2^`exponent`, rounded. The result must not be subnormal.
    pub(super) fn from_scaled(
        format: FloatFormat,
        significand: &BigUint,
        exponent: i32,
    ) -> (Float, Rounding) {
        if !format.is_ieee() {
            let (quad, first) = Float::from_scaled(FloatFormat::Fp128, significand, exponent);
            let (pair, second) = quad.convert(format);
            return (pair, if second == Rounding::Exact { first } else { second });
        }
        // Rounding needs only two bits past the precision, the last set if any later one is.
        let dropped = significand.bits().saturating_sub(u64::from(format.precision()) + 2);
        let sticky = significand.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let leading = (significand >> dropped).to_u128().unwrap_or(0) | u128::from(sticky);
        let exponent = exponent.saturating_add(dropped.min(1 << 20) as i32);
        let (rounded, rounding) = with_soft!(format, S => {
            Float::from_rounded(format, S::from_u128(leading).map(|value| value.scalbn(exponent)))
        });
        (rounded, if rounded.is_infinite() { Rounding::Overflow } else { rounding })
    }

    /// `sitofp` or `uitofp`.
    pub fn from_int(format: FloatFormat, value: &Int, signed: bool) -> Float {
        let small = if signed { value.to_i64() } else { value.to_u64().and_then(|v| v.to_i64()) };
        match (format, small) {
            (FloatFormat::Float, Some(small)) => (small as f32).into(),
            (FloatFormat::Double, Some(small)) => (small as f64).into(),
            _ if signed => Float::from_bigint(format, &value.to_signed()).0,
            _ => Float::from_bigint(format, &value.to_unsigned().into()).0,
        }
    }

    /// The magnitude of a finite value, as a significand and the power of two that scales it.
    pub fn to_scaled(self) -> Option<(u128, i32)> {
        let quad = self.convert(FloatFormat::Fp128).0.abs().bits();
        let fraction = quad & ((1 << 112) - 1);
        match (quad >> 112) as i32 {
            0x7fff => None,
            0 => Some((fraction, -16382 - 112)),
            biased => Some((fraction | 1 << 112, biased - 16383 - 112)),
        }
    }

    /// `fptosi` or `fptoui`: rounds toward zero, and gives `None` if that doesn't fit.
    pub fn to_int(self, width: u32, signed: bool) -> Option<Int> {
        let (significand, exponent) = self.to_scaled()?;
        let whole = significand.unbounded_shr((-exponent).max(0) as u32);
        let shift = exponent.max(0) as u32;
        let negative = self.is_negative() && whole != 0;
        if 128 - whole.leading_zeros() + shift > width || (negative && !signed) {
            return None;
        }
        let magnitude = Int::from_u128(width, whole).shl(shift);
        let value = if negative { magnitude.neg() } else { magnitude };
        (!signed || value.is_negative() == negative).then_some(value)
    }

    /// `llvm.fptosi.sat` or `llvm.fptoui.sat`.
    pub fn to_int_saturating(self, width: u32, signed: bool) -> Int {
        self.to_int(width, signed).unwrap_or_else(|| match (signed, self.is_negative()) {
            _ if self.is_nan() => Int::zero(width),
            (true, true) => Int::signed_min(width),
            (true, false) => Int::signed_max(width),
            (false, true) => Int::zero(width),
            (false, false) => Int::all_ones(width),
        })
    }
}

impl From<f32> for Float {
    #[inline]
    fn from(value: f32) -> Float {
        Float::from_bits(FloatFormat::Float, value.to_bits().into())
    }
}

impl From<f64> for Float {
    #[inline]
    fn from(value: f64) -> Float {
        Float::from_bits(FloatFormat::Double, value.to_bits().into())
    }
}
