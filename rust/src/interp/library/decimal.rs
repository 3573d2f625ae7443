//! Floats as `printf` writes them: exact digits, rounded to nearest with ties to even.

use num_bigint::BigUint;
use num_traits::Pow;

use crate::num::{Float, FloatFormat};

/// A finite magnitude, as all its decimal digits and how many of them are before the point.
struct Digits {
    digits: Vec<u8>,
    point: i64,
}

impl Digits {
    fn of((significand, exponent): (u128, i32)) -> Digits {
        if significand == 0 {
            return Digits { digits: Vec::new(), point: 1 };
        }
        let zeros = significand.trailing_zeros();
        let (odd, exponent) = (BigUint::from(significand >> zeros), exponent + zeros as i32);
        // Halving is multiplying by five and moving the point.
        let whole = if exponent < 0 {
            odd * BigUint::from(5u8).pow(exponent.unsigned_abs())
        } else {
            odd << exponent
        };
        let digits = whole.to_radix_be(10);
        Digits { point: digits.len() as i64 + i64::from(exponent.min(0)), digits }
    }

    fn round_to(&mut self, kept: i64) {
        let Ok(kept) = usize::try_from(kept) else { return self.digits.clear() };
        if kept >= self.digits.len() {
            return;
        }
        let odd = kept > 0 && self.digits[kept - 1] % 2 == 1;
        let next = self.digits[kept];
        let up = next > 5 || (next == 5 && (odd || self.digits[kept + 1..].iter().any(|&digit| digit != 0)));
        self.digits.truncate(kept);
        if up {
            while self.digits.pop_if(|digit| *digit == 9).is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => (self.digits, self.point) = (vec![1], self.point + 1),
            }
        }
    }

    fn text(&self, positions: std::ops::Range<i64>) -> String {
        let digit = |position| usize::try_from(position).ok().and_then(|index| self.digits.get(index));
        positions.map(|position| char::from(b'0' + digit(position).unwrap_or(&0))).collect()
    }
}

fn join(whole: &str, fraction: &str, keep_point: bool) -> String {
    let point = if keep_point || !fraction.is_empty() { "." } else { "" };
    format!("{whole}{point}{fraction}")
}

/// The magnitude of a finite `value` in the style `e`, `f`, `g` or `a`, without `0x`.
pub(super) fn magnitude(value: Float, style: u8, precision: Option<usize>, alternate: bool) -> String {
    let scaled = value.to_scaled().unwrap_or_default();
    if style == b'a' {
        return hexadecimal(value.format(), scaled, precision, alternate);
    }
    let mut number = Digits::of(scaled);
    let mut precision = precision.unwrap_or(6) as i64;
    let mut fixed = style == b'f';
    if style == b'g' {
        let significant = precision.max(1);
        number.round_to(significant);
        fixed = (-3..=significant).contains(&number.point);
        precision = significant - if fixed { number.point } else { 1 };
    }
    number.round_to(precision + if fixed { number.point } else { 1 });
    let point = if fixed { number.point } else { 1 };
    let fraction = number.text(point..point + precision);
    let fraction = if style == b'g' && !alternate { fraction.trim_end_matches('0') } else { &fraction };
    let text = join(&number.text(point.min(1) - 1..point), fraction, alternate);
    if fixed { text } else { format!("{text}e{:+03}", number.point - 1) }
}

fn hexadecimal(
    format: FloatFormat,
    (significand, exponent): (u128, i32),
    precision: Option<usize>,
    alternate: bool,
) -> String {
    // As in glibc, the first digit holds the bits left over by whole digits of fraction.
    let (digits, leading_bits) = ((format.precision() - 1) / 4, (format.precision() as i32 - 1) % 4);
    let top = exponent + 127 - significand.leading_zeros() as i32;
    let power = if significand == 0 { 0 } else { top.max(format.min_exponent()) - leading_bits };
    let mut bits = significand.unbounded_shr((power - 4 * digits as i32 - exponent).max(0) as u32);
    let kept = precision.map_or(digits, |precision| precision.min(digits as usize) as u32);
    if kept < digits {
        let dropped = 4 * (digits - kept);
        bits = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    }
    let (bits, power) = if bits >> (4 * kept) > 15 { (bits >> 4, power + 4) } else { (bits, power) };
    let text = format!("{bits:0width$x}", width = kept as usize + 1);
    let fraction = match precision {
        Some(precision) => format!("{}{}", &text[1..], "0".repeat(precision - kept as usize)),
        None => text[1..].trim_end_matches('0').into(),
    };
    format!("{}p{power:+}", join(&text[..1], &fraction, alternate))
}
