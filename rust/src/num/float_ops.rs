//! Floating-point arithmetic, rounding to nearest with ties to even.
//!
//! A NaN result is the same on every host: the first NaN operand, quieted, or else `Float::nan`.

use std::cmp::Ordering;

use num_bigint::BigUint;
use rustc_apfloat::{Float as _, Round};

use super::float::{Float, FloatFormat, with_soft};

/// Which integer a value between two goes to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Down,
    Up,
    TowardZero,
    NearestAway,
    NearestEven,
}

/// Defines an operation that the hardware does for `float` and `double`.
macro_rules! arithmetic {
    ($name:ident, $operator:tt) => {
        #[inline]
        pub fn $name(self, other: Float) -> Float {
            let result: Float = match self.format() {
                FloatFormat::Float => (self.as_f32() $operator other.as_f32()).into(),
                FloatFormat::Double => (self.to_f64() $operator other.to_f64()).into(),
                format => with_soft!(format, S => {
                    Float::from_soft(format, (self.soft::<S>() $operator other.soft::<S>()).value)
                }),
            };
            result.settle_nan(&[self, other])
        }
    };
}

// Operators would suggest that `==` is the IEEE comparison, and that formats may be mixed.
#[expect(clippy::should_implement_trait)]
impl Float {
    fn as_f32(self) -> f32 {
        f32::from_bits(self.bits() as u32)
    }

    /// `self`, computed from `operands`, with the bits that this module promises for a NaN.
    #[inline]
    pub fn settle_nan(self, operands: &[Float]) -> Float {
        if !self.is_nan() {
            return self;
        }
        let first = operands.iter().find(|operand| operand.is_nan());
        first.map_or_else(|| Float::nan(self.format()), |nan| nan.quieted())
    }

    arithmetic!(add, +);
    arithmetic!(sub, -);
    arithmetic!(mul, *);
    arithmetic!(div, /);
    arithmetic!(rem, %);

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: Float, addend: Float) -> Float {
        let result: Float = match self.format() {
            FloatFormat::Float => self.as_f32().mul_add(factor.as_f32(), addend.as_f32()).into(),
            FloatFormat::Double => self.to_f64().mul_add(factor.to_f64(), addend.to_f64()).into(),
            format => with_soft!(format, S => {
                Float::from_soft(format, self.soft::<S>().mul_add(factor.soft(), addend.soft()).value)
            }),
        };
        result.settle_nan(&[self, factor, addend])
    }

    pub fn sqrt(self) -> Float {
        let format = self.format();
        let result = match (format, self.to_scaled()) {
            (FloatFormat::Float, _) => self.as_f32().sqrt().into(),
            (FloatFormat::Double, _) => self.to_f64().sqrt().into(),
            _ if self.is_zero() => self,
            _ if self.is_negative() => Float::nan(format),
            (_, None) => self,
            (_, Some((significand, exponent))) => {
                // Enough bits for any precision, and a last one to say that the root goes on.
                let shift = 240 + (exponent & 1);
                let square = BigUint::from(significand) << shift;
                let root = square.sqrt();
                let inexact = u8::from(&root * &root != square);
                Float::from_scaled(format, &(root * 2u8 + inexact), (exponent - shift) / 2 - 1).0
            }
        };
        result.settle_nan(&[self])
    }

    /// Flips the sign and nothing else, even of a NaN.
    #[inline]
    pub fn neg(self) -> Float {
        let format = self.format();
        let second_sign = if format.is_ieee() { 0 } else { 1 << 63 };
        Float::from_bits(format, self.bits() ^ (1 << (format.bits() - 1)) ^ second_sign)
    }

    #[inline]
    pub fn abs(self) -> Float {
        if self.is_negative() { self.neg() } else { self }
    }

    pub fn copysign(self, sign: Float) -> Float {
        if self.is_negative() == sign.is_negative() { self } else { self.neg() }
    }

    /// The IEEE comparison: `None` if either is a NaN.
    #[inline]
    pub fn compare(self, other: Float) -> Option<Ordering> {
        match self.format() {
            FloatFormat::Float => self.as_f32().partial_cmp(&other.as_f32()),
            FloatFormat::Double => self.to_f64().partial_cmp(&other.to_f64()),
            format => with_soft!(format, S => self.soft::<S>().partial_cmp(&other.soft())),
        }
    }

    /// The operand on the `wanted` side, with -0.0 below 0.0; `None` if either is a NaN.
    fn extreme(self, other: Float, wanted: Ordering) -> Option<Float> {
        let order = self.compare(other)?.then(other.is_negative().cmp(&self.is_negative()));
        Some(if order == wanted { self } else { other })
    }

    /// `llvm.minimum`: a NaN wins.
    pub fn minimum(self, other: Float) -> Float {
        let nan = || if self.is_nan() { self } else { other }.quieted();
        self.extreme(other, Ordering::Less).unwrap_or_else(nan)
    }

    /// `llvm.maximum`: a NaN wins.
    pub fn maximum(self, other: Float) -> Float {
        self.neg().minimum(other.neg()).neg()
    }

    /// `llvm.minimumnum`: a number wins.
    pub fn minimum_number(self, other: Float) -> Float {
        let number = || if other.is_nan() { self } else { other }.quieted();
        self.extreme(other, Ordering::Less).unwrap_or_else(number)
    }

    /// `llvm.maximumnum`: a number wins.
    pub fn maximum_number(self, other: Float) -> Float {
        self.neg().minimum_number(other.neg()).neg()
    }

    pub fn round_to_integral(self, direction: Direction) -> Float {
        let round = match direction {
            Direction::Down => Round::TowardNegative,
            Direction::Up => Round::TowardPositive,
            Direction::TowardZero => Round::TowardZero,
            Direction::NearestAway => Round::NearestTiesToAway,
            Direction::NearestEven => Round::NearestTiesToEven,
        };
        let format = self.format();
        with_soft!(format, S => Float::from_soft(format, self.soft::<S>().round_to_integral(round).value))
            .settle_nan(&[self])
    }

    /// `self` times 2^`exponent`.
    pub fn ldexp(self, exponent: i32) -> Float {
        let format = self.format();
        with_soft!(format, S => Float::from_soft(format, self.soft::<S>().scalbn(exponent)))
            .settle_nan(&[self])
    }

    /// A fraction in [0.5, 1) and its power of two; the power is 0 for zero, infinity and NaN.
    pub fn frexp(self) -> (Float, i32) {
        match self.to_scaled() {
            None | Some((0, _)) => (self.quieted(), 0),
            Some((significand, exponent)) => {
                let power = exponent + 128 - significand.leading_zeros() as i32;
                (self.ldexp(-power), power)
            }
        }
    }

    /// The value's one bit in the masks of `llvm.is.fpclass` and `nofpclass`.
    pub fn class_bit(self) -> u32 {
        if self.is_nan() {
            return if self.is_signaling() { 1 } else { 2 };
        }
        let distance_from_zero = match self {
            _ if self.is_zero() => 0,
            _ if self.is_subnormal() => 1,
            _ if self.is_infinite() => 3,
            _ => 2,
        };
        if self.is_negative() { 32 >> distance_from_zero } else { 64 << distance_from_zero }
    }
}
