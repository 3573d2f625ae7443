//! Integers of any width: storage, conversions and tests. `int_ops` has the arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint};
use num_traits::{One, ToPrimitive, Zero};

/// A bit pattern of a fixed, non-zero width. As in LLVM, operations say whether it is signed.
///
/// Operands of a binary operation must have one width. Up to 128 bits nothing is allocated.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Int(Repr);

/// Bits past the width are zero. `u128` would raise the alignment, and so the size.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
enum Repr {
    Narrow { width: u32, low: u64, high: u64 },
    Wide { width: u32, bits: Box<BigUint> },
}

pub(super) fn wide_mask(width: u32) -> BigUint {
    (BigUint::one() << width) - 1u8
}

impl Int {
    /// Truncates or zero-extends `value`.
    #[inline]
    pub fn from_u64(width: u32, value: u64) -> Int {
        Int::from_u128(width, value.into())
    }

    /// Truncates or sign-extends `value`.
    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Int {
        Int::from_i128(width, value.into())
    }

    /// Truncates or zero-extends `value`.
    #[inline]
    pub fn from_u128(width: u32, value: u128) -> Int {
        if width > 128 {
            return Int::from_biguint(width, value.into());
        }
        let bits = value & (u128::MAX >> (128 - width));
        Int(Repr::Narrow { width, low: bits as u64, high: (bits >> 64) as u64 })
    }

    /// Truncates or sign-extends `value`.
    #[inline]
    pub fn from_i128(width: u32, value: i128) -> Int {
        if width > 128 {
            return Int::from_bigint(width, &value.into());
        }
        Int::from_u128(width, value as u128)
    }

    /// An `i1`.
    #[inline]
    pub fn from_bool(value: bool) -> Int {
        Int::from_u64(1, value.into())
    }

    /// Truncates or zero-extends the number that `bytes` spell.
    pub fn from_le_bytes(width: u32, bytes: &[u8]) -> Int {
        if width > 128 {
            return Int::from_biguint(width, BigUint::from_bytes_le(bytes));
        }
        let mut padded = [0; 16];
        let count = bytes.len().min(16);
        padded[..count].copy_from_slice(&bytes[..count]);
        Int::from_u128(width, u128::from_le_bytes(padded))
    }

    /// `value` modulo 2^`width`.
    pub fn from_biguint(width: u32, mut value: BigUint) -> Int {
        if width <= 128 {
            let mut digits = value.iter_u64_digits().map(u128::from);
            let low = digits.next().unwrap_or(0);
            return Int::from_u128(width, low | digits.next().unwrap_or(0) << 64);
        }
        if value.bits() > width.into() {
            value &= wide_mask(width);
        }
        Int(Repr::Wide { width, bits: Box::new(value) })
    }

    /// `value` modulo 2^`width`.
    pub fn from_bigint(width: u32, value: &BigInt) -> Int {
        let magnitude = Int::from_biguint(width, value.magnitude().clone());
        if value.sign() == num_bigint::Sign::Minus { magnitude.neg() } else { magnitude }
    }

    #[inline]
    pub fn zero(width: u32) -> Int {
        Int::from_u64(width, 0)
    }

    #[inline]
    pub fn one(width: u32) -> Int {
        Int::from_u64(width, 1)
    }

    #[inline]
    pub fn all_ones(width: u32) -> Int {
        Int::from_i64(width, -1)
    }

    /// The sign bit alone.
    pub fn signed_min(width: u32) -> Int {
        Int::one(width).shl(width - 1)
    }

    pub fn signed_max(width: u32) -> Int {
        Int::all_ones(width).lshr(1)
    }

    #[inline]
    pub fn width(&self) -> u32 {
        match self.0 {
            Repr::Narrow { width, .. } | Repr::Wide { width, .. } => width,
        }
    }

    /// The unsigned value, if the width is at most 128.
    #[inline]
    pub(super) fn narrow(&self) -> Option<u128> {
        match self.0 {
            Repr::Narrow { low, high, .. } => Some(u128::from(high) << 64 | u128::from(low)),
            Repr::Wide { .. } => None,
        }
    }

    /// The signed value, if the width is at most 128.
    #[inline]
    pub(super) fn narrow_signed(&self) -> Option<i128> {
        let bits = self.narrow()?;
        let spare = 128 - self.width();
        Some(((bits << spare) as i128) >> spare)
    }

    pub(super) fn big(&self) -> Cow<'_, BigUint> {
        match &self.0 {
            Repr::Narrow { .. } => Cow::Owned(self.low_u128().into()),
            Repr::Wide { bits, .. } => Cow::Borrowed(bits),
        }
    }

    /// The low 128 bits.
    #[inline]
    pub fn low_u128(&self) -> u128 {
        self.narrow().unwrap_or_else(|| {
            let digits = self.big().iter_u64_digits().take(2).collect::<Vec<_>>();
            digits.iter().rev().fold(0, |all, &digit| all << 64 | u128::from(digit))
        })
    }

    /// The low 64 bits.
    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.low_u128() as u64
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        self.narrow().map_or_else(|| self.big().to_u64(), |bits| bits.try_into().ok())
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        self.narrow_signed().map_or_else(|| self.to_signed().to_i64(), |bits| bits.try_into().ok())
    }

    pub fn to_unsigned(&self) -> BigUint {
        self.big().into_owned()
    }

    pub fn to_signed(&self) -> BigInt {
        if self.is_negative() { -BigInt::from(self.neg().to_unsigned()) } else { self.to_unsigned().into() }
    }

    /// The value as a shift amount, if it is less than the width.
    #[inline]
    pub fn to_shift_amount(&self) -> Option<u32> {
        self.to_u64().filter(|&amount| amount < self.width().into()).map(|amount| amount as u32)
    }

    /// Fills `out` with the unsigned value, truncated or zero-extended.
    pub fn write_le_bytes(&self, out: &mut [u8]) {
        let mut write = |bytes: &[u8]| {
            let count = bytes.len().min(out.len());
            out[..count].copy_from_slice(&bytes[..count]);
            out[count..].fill(0);
        };
        match self.narrow() {
            Some(bits) => write(&bits.to_le_bytes()),
            None => write(&self.big().to_bytes_le()),
        }
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.narrow().map_or_else(|| self.big().is_zero(), |bits| bits == 0)
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        self.narrow().map_or_else(|| self.big().is_one(), |bits| bits == 1)
    }

    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.count_ones() == self.width()
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.width() - 1)
    }

    pub fn is_signed_min(&self) -> bool {
        self.trailing_zeros() == self.width() - 1
    }

    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// The bit at `index`, which must be less than the width.
    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        self.narrow().map_or_else(|| self.big().bit(index.into()), |bits| bits >> index & 1 == 1)
    }

    #[inline]
    pub fn count_ones(&self) -> u32 {
        self.narrow().map_or_else(|| self.big().count_ones() as u32, u128::count_ones)
    }

    /// How many bits the unsigned value needs.
    #[inline]
    pub fn unsigned_bits(&self) -> u32 {
        self.narrow().map_or_else(|| self.big().bits() as u32, |bits| 128 - bits.leading_zeros())
    }

    /// How many bits the signed value needs, its sign included.
    pub fn signed_bits(&self) -> u32 {
        1 + if self.is_negative() { self.not().unsigned_bits() } else { self.unsigned_bits() }
    }

    pub fn leading_zeros(&self) -> u32 {
        self.width() - self.unsigned_bits()
    }

    pub fn trailing_zeros(&self) -> u32 {
        let wide = || self.big().trailing_zeros().map_or(u32::MAX, |count| count as u32);
        self.narrow().map_or_else(wide, u128::trailing_zeros).min(self.width())
    }

    #[inline]
    pub fn cmp_unsigned(&self, other: &Int) -> Ordering {
        match (self.narrow(), other.narrow()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => self.big().cmp(&other.big()),
        }
    }

    #[inline]
    pub fn cmp_signed(&self, other: &Int) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.cmp_unsigned(other))
    }

    /// Zero-extends or truncates.
    #[inline]
    pub fn resize_unsigned(&self, width: u32) -> Int {
        match self.narrow() {
            Some(bits) => Int::from_u128(width, bits),
            None => Int::from_biguint(width, self.to_unsigned()),
        }
    }

    /// Sign-extends or truncates.
    #[inline]
    pub fn resize_signed(&self, width: u32) -> Int {
        match self.narrow_signed() {
            Some(bits) => Int::from_i128(width, bits),
            None => Int::from_bigint(width, &self.to_signed()),
        }
    }
}
