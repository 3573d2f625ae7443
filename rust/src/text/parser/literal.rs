//! The values of integer and floating-point tokens.

use num_bigint::{BigInt, BigUint, Sign};

use crate::num::{Float, FloatFormat, Int, Rounding};
use crate::text::lexer::{TOO_BIG, Token};

/// The value of an `Integer` token.
pub(super) fn big_integer(token: &Token) -> BigInt {
    let hexadecimal = |digits| BigUint::parse_bytes(digits, 16).unwrap_or_default();
    match token.text {
        [b'u', b'0', b'x', digits @ ..] => hexadecimal(digits).into(),
        [b's', b'0', b'x', digits @ ..] => {
            // The highest set bit is the sign.
            let bits = hexadecimal(digits);
            match bits.bits() {
                0 => BigInt::ZERO,
                width => BigInt::from(bits) - (BigInt::from(1) << width),
            }
        }
        [b'-', digits @ ..] => BigInt::from_biguint(Sign::Minus, decimal(digits)),
        digits => decimal(digits).into(),
    }
}

/// Halving keeps a very long number from taking quadratic time.
fn decimal(digits: &[u8]) -> BigUint {
    if digits.len() <= 2000 {
        return BigUint::parse_bytes(digits, 10).unwrap_or_default();
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    decimal(high) * BigUint::from(10u8).pow(low.len() as u32) + decimal(low)
}

/// The value of an `Integer` token, if it is small enough to be a field or a count.
pub(super) fn small_integer(token: &Token) -> Option<i128> {
    match (token.number, token.text) {
        (TOO_BIG, text) if text.len() > 1000 => None,
        (TOO_BIG, _) => big_integer(token).try_into().ok(),
        (number, [b'-', ..]) => Some(-i128::from(number)),
        (number, _) => Some(number.into()),
    }
}

/// An `Integer` token wrapped to `width` bits, as LLVM wraps it.
#[inline]
pub(super) fn integer(token: &Token, width: u32) -> Int {
    match (token.number, token.text) {
        (TOO_BIG, _) => Int::from_bigint(width, &big_integer(token)),
        (number, [b'-', ..]) => Int::from_i128(width, -i128::from(number)),
        (number, _) => Int::from_u64(width, number),
    }
}

/// An `Integer` token at `width` bits, if it fits them as a signed or an unsigned number.
pub(super) fn fitting_integer(token: &Token, width: u32) -> Option<Int> {
    let value = big_integer(token);
    let needed = if value.sign() == Sign::Minus { (!&value).bits() + 1 } else { value.bits() };
    (needed <= width.into()).then(|| Int::from_bigint(width, &value))
}

fn hexadecimal(digits: &[u8]) -> Option<u128> {
    digits.iter().try_fold(0u128, |value, &digit| {
        Some(value.checked_mul(16)? | u128::from(char::from(digit).to_digit(16)?))
    })
}

/// A `Float` token as a number of `format`, or else why it is none.
#[inline]
pub(super) fn float(text: &[u8], format: FloatFormat) -> Result<Float, &'static str> {
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let magnitude = match unsigned {
        [b'f', b'0', b'x', digits @ ..] => {
            let bits = hexadecimal(digits).filter(|_| 4 * digits.len() == format.bits() as usize);
            Float::from_bits(
                format,
                bits.ok_or("which needs a hexadecimal digit for every four of its bits")?,
            )
        }
        b"inf" => Float::infinity(format),
        b"nan" | b"qnan" => Float::nan(format),
        [b'n' | b's', ..] => nan(unsigned, format).ok_or("whose NaNs have no such payload")?,
        [b'0', b'x', ..] if unsigned.contains(&b'.') => rounded(unsigned, format)?,
        [b'0', b'x', ..] => return exact(text, format).ok_or("which must hold these bits exactly"),
        // Where LLVM 22 takes a decimal, it means what it means there.
        _ => exact(unsigned, format).map_or_else(|| rounded(unsigned, format), Ok)?,
    };
    Ok(match format {
        _ if !text.starts_with(b"-") => magnitude,
        // A second half that is zero stays positive.
        FloatFormat::PpcFp128 if magnitude.bits() >> 64 == 0 => {
            Float::from_bits(format, magnitude.bits() | 1 << 63)
        }
        _ => magnitude.neg(),
    })
}

/// `nan(0x1)` or `snan(0x1)`. The payload is without the quiet bit.
fn nan(text: &[u8], format: FloatFormat) -> Option<Float> {
    let is_quiet = !text.starts_with(b"s");
    let digits = text[usize::from(!is_quiet)..].strip_prefix(b"nan(0x")?.strip_suffix(b")")?;
    let (infinity, quiet) = (Float::infinity(format).bits(), Float::nan(format).bits());
    let payload = hexadecimal(digits).filter(|&it| !digits.is_empty() && it < quiet ^ infinity)?;
    (is_quiet || payload != 0)
        .then(|| Float::from_bits(format, payload | if is_quiet { quiet } else { infinity }))
}

/// The nearest number to a decimal or hexadecimal fraction that has no sign.
fn rounded(text: &[u8], format: FloatFormat) -> Result<Float, &'static str> {
    /// Rounding takes time in the square of the length.
    const LONGEST: usize = 1000;
    if text.len() > LONGEST {
        return Err("since a number that needs rounding may have at most 1,000 characters");
    }
    let number = str::from_utf8(text).ok().and_then(|text| Float::parse(format, text));
    match number.ok_or("since it is no well-formed number")? {
        (_, Rounding::Overflow) => Err("which holds no number so large"),
        (number, Rounding::Inexact) if number.is_zero() => Err("which holds no number so small"),
        (number, _) => Ok(number),
    }
}

/// As LLVM 22 reads it: `None` if it is of another format or would be rounded.
fn exact(text: &[u8], format: FloatFormat) -> Option<Float> {
    let word = |digits| u64::try_from(hexadecimal(digits)?).ok().map(u128::from);
    let written = match text {
        [b'0', b'x', b'K', digits @ ..] => {
            let (exponent, significand) = digits.split_at(digits.len().min(4));
            Float::from_bits(FloatFormat::X86Fp80, word(exponent)? << 64 | word(significand)?)
        }
        [b'0', b'x', letter @ (b'L' | b'M'), digits @ ..] => {
            let (low, high) = digits.split_at(if digits.len() < 16 { 0 } else { 16 });
            let format = if *letter == b'L' { FloatFormat::Fp128 } else { FloatFormat::PpcFp128 };
            Float::from_bits(format, word(high)? << 64 | word(low)?)
        }
        [b'0', b'x', letter @ (b'H' | b'R'), digits @ ..] => {
            let format = if *letter == b'H' { FloatFormat::Half } else { FloatFormat::BFloat };
            Float::from_bits(format, u16::try_from(word(digits)?).ok()?.into())
        }
        [b'0', b'x', digits @ ..] => Float::from_bits(FloatFormat::Double, word(digits)?),
        _ => {
            let value: f64 = str::from_utf8(text).ok()?.parse().ok()?;
            Float::from_bits(FloatFormat::Double, value.to_bits().into())
        }
    };
    if written.format() == format {
        return Some(written);
    }
    if written.format() != FloatFormat::Double || format.bits() > 64 {
        return None;
    }
    if written.is_nan() {
        return narrow_nan(written.bits(), format);
    }
    let (narrow, rounding) = written.convert(format);
    (rounding == Rounding::Exact).then_some(narrow)
}

/// A double NaN in a narrower format. Unlike a conversion, this leaves a signaling NaN as it is.
fn narrow_nan(bits: u128, format: FloatFormat) -> Option<Float> {
    let (payload, dropped) = (bits & ((1 << 52) - 1), 53 - format.precision());
    let sign = bits >> 63 << (format.bits() - 1);
    (payload.trailing_zeros() >= dropped)
        .then(|| Float::from_bits(format, sign | Float::infinity(format).bits() | payload >> dropped))
}
