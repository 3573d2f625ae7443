//! Floating-point constants: in decimal when LLVM's six digits read back exactly, else in hexadecimal.

use std::io::Write;

use num_bigint::BigUint;
use num_traits::ToPrimitive;

use super::Printer;
use crate::num::{Float, FloatFormat};

impl Printer<'_> {
    pub(super) fn float(&mut self, value: Float) {
        let (low, high) = (value.bits() as u64, (value.bits() >> 64) as u64);
        let (prefix, parts) = match value.format() {
            FloatFormat::Double => return self.double(f64::from_bits(low)),
            FloatFormat::Float => return self.double(widen(low as u32)),
            FloatFormat::Half => ("0xH", [(low, 4), (0, 0)]),
            FloatFormat::BFloat => ("0xR", [(low, 4), (0, 0)]),
            FloatFormat::X86Fp80 => ("0xK", [(high, 4), (low, 16)]),
            FloatFormat::Fp128 => ("0xL", [(low, 16), (high, 16)]),
            FloatFormat::PpcFp128 => ("0xM", [(low, 16), (high, 16)]),
        };
        self.put(prefix);
        parts.into_iter().for_each(|(bits, digits)| self.hex(bits, digits));
    }

    fn double(&mut self, value: f64) {
        if let Some((digits, exponent)) = exact_decimal(value.abs()) {
            self.put_if(value.is_sign_negative(), "-");
            let digit = |place: u32| b'0' + (digits / 10u32.pow(place) % 10) as u8;
            self.out.extend([digit(5), b'.', digit(4), digit(3), digit(2), digit(1), digit(0), b'0', b'e']);
            self.put(if exponent < 0 { "-" } else { "+" });
            self.put_if(exponent.abs() < 10, "0");
            self.unsigned(exponent.unsigned_abs());
        } else {
            self.put("0x");
            self.hex(value.to_bits(), (64 - value.to_bits().leading_zeros()).div_ceil(4));
        }
    }
}

/// The double that stands for a float. A signalling NaN stays one, which `as` would not ensure.
fn widen(bits: u32) -> f64 {
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return value.into();
    }
    f64::from_bits(u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29)
}

/// Six digits and the power of ten of the first, if they read back as `value`, which is not negative.
fn exact_decimal(value: f64) -> Option<(u32, i32)> {
    if value == 0.0 {
        return Some((0, 0));
    }
    if !value.is_finite() || is_far_from_six_digits(value) {
        return None;
    }
    let (digits, power) = six_digits(value);
    let read_back = if power.abs() <= 22 {
        // Both operands are exact, so the one operation rounds correctly.
        let scale = 10u128.pow(power.unsigned_abs()) as f64;
        if power < 0 { f64::from(digits) / scale } else { f64::from(digits) * scale }
    } else {
        let mut text = Vec::new();
        write!(text, "{digits}e{power}").ok()?;
        str::from_utf8(&text).ok()?.parse().ok()?
    };
    (read_back == value).then_some((digits, power + 5))
}

/// A quick test that spares most numbers the exact one.
fn is_far_from_six_digits(value: f64) -> bool {
    if !(1e-290..1e290).contains(&value) {
        return false;
    }
    let scaled = value * 10f64.powi(6 - value.log10().floor() as i32);
    (scaled - scaled.round()).abs() > 1e-4
}

/// The value as `digits * 10^power`, to six digits. LLVM first cuts the exact decimal down to a little
/// over 20 bits and only then rounds, so it sometimes misses the nearest: `1e23` prints in hexadecimal.
fn six_digits(value: f64) -> (u32, i32) {
    let (fraction, biased) = (value.to_bits() & ((1 << 52) - 1), (value.to_bits() >> 52) as i32);
    let significand = if biased == 0 { fraction } else { fraction | 1 << 52 };
    let twos = biased.max(1) - 1075 + significand.trailing_zeros() as i32;
    let odd = significand >> significand.trailing_zeros();
    let (base, count) = (if twos < 0 { 5u64 } else { 2 }, twos.unsigned_abs());
    let spare_digits = |bits: u64| (bits.saturating_sub(20) * 59 / 196) as u32;
    let (mut digits, cut) = match base.checked_pow(count).and_then(|factor| factor.checked_mul(odd)) {
        Some(exact) => {
            let cut = spare_digits((exact.ilog2() + 1).into());
            (exact / 10u64.pow(cut), cut)
        }
        None => {
            let exact = BigUint::from(base).pow(count) * odd;
            let cut = spare_digits(exact.bits());
            ((exact / BigUint::from(10u32).pow(cut)).to_u64().unwrap_or(1), cut)
        }
    };
    let mut power = twos.min(0) + cut as i32;
    while digits >= 1_000_000 {
        let rounding = if digits < 10_000_000 { 5 } else { 0 };
        (digits, power) = ((digits + rounding) / 10, power + 1);
    }
    while digits < 100_000 {
        (digits, power) = (digits * 10, power - 1);
    }
    (digits as u32, power)
}
