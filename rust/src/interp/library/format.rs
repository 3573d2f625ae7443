//! The format language of `printf`, as glibc writes it in the C locale.

use super::decimal;
use crate::interp::cell::{Cell, Lane, mask, sign_extend};
use crate::interp::memory::Access;
use crate::interp::stop::{Outcome, over_limit, undefined, unsupported};
use crate::interp::varargs::VaList;
use crate::interp::world::World;
use crate::num::{Float, FloatFormat};

/// The most that one call may write, and so the largest width or precision.
const TEXT_LIMIT: usize = 1 << 26;

#[derive(Default)]
struct Directive {
    left: bool,
    zeros: bool,
    alternate: bool,
    /// What goes before a number that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    /// Of an integer argument.
    bits: u32,
    long_double: bool,
}

struct Formatter<'a, 'w> {
    world: &'a mut World<'w>,
    format: &'a [u8],
    cursor: Cell,
    text: Vec<u8>,
}

/// The text for the format string at `format` and the variadic arguments at `cursor`.
pub(super) fn format(world: &mut World, format: Cell, cursor: Cell) -> Outcome<Vec<u8>> {
    let format = world.string(format, u64::MAX)?;
    let mut formatter = Formatter { world, format: &format, cursor, text: Vec::new() };
    while let Some(byte) = formatter.take(|_| true) {
        if byte == b'%' {
            let directive = formatter.directive()?;
            formatter.convert(directive)?;
        } else {
            formatter.text.push(byte);
        }
    }
    Ok(formatter.text)
}

impl Formatter<'_, '_> {
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let (&first, rest) = self.format.split_first().filter(|(first, _)| wanted(**first))?;
        self.format = rest;
        Some(first)
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.take(|next| next == byte).is_some()
    }

    fn word(&mut self, lane: Lane) -> Outcome<Cell> {
        let place = self.world.next_argument(&mut self.cursor, lane.bytes() as u64, 1)?;
        Ok(self.world.memory.read_word(place, lane))
    }

    fn integer(&mut self, bits: u32) -> Outcome<u64> {
        let cell = self.word(Lane::Int(bits.max(32)))?;
        Ok(self.world.decide_by(cell, "an argument to print, or a part of it,")? & mask(bits))
    }

    fn float(&mut self, long_double: bool) -> Outcome<Float> {
        let (format, size) = match self.world.va_list {
            VaList::SystemV if long_double => (FloatFormat::X86Fp80, 16),
            VaList::Aapcs if long_double => (FloatFormat::Fp128, 16),
            _ => (FloatFormat::Double, 8),
        };
        let place = self.world.next_argument(&mut self.cursor, size, if size == 16 { 16 } else { 1 })?;
        let (lane, mut cells) = (Lane::Float(format), [Cell::ZERO; 2]);
        self.world.memory.read_lane(place, lane, &mut cells[..lane.cells()]);
        let [low, high] =
            cells.map(|cell| self.world.decide_by(cell, "an argument to print, or a part of it,"));
        Ok(Float::from_bits(format, u128::from(high?) << 64 | u128::from(low?)))
    }

    /// Digits, or `*` for the next argument.
    fn number(&mut self) -> Outcome<i64> {
        let mut number = 0i64;
        if self.skip(b'*') {
            return Ok(sign_extend(self.integer(32)?, 32));
        }
        while let Some(digit) = self.take(|byte| byte.is_ascii_digit()) {
            number = number.saturating_mul(10).saturating_add((digit - b'0').into());
        }
        Ok(number)
    }

    fn directive(&mut self) -> Outcome<Directive> {
        let mut directive = Directive::default();
        while let Some(flag) = self.take(|byte| b"-+ #0'".contains(&byte)) {
            match flag {
                b'-' => directive.left = true,
                b'0' => directive.zeros = true,
                b'#' => directive.alternate = true,
                b'+' => directive.plus = "+",
                b' ' if directive.plus.is_empty() => directive.plus = " ",
                _ => {}
            }
        }
        let width = self.number()?;
        (directive.left, directive.width) = (directive.left || width < 0, width.unsigned_abs() as usize);
        if self.skip(b'.') {
            directive.precision = usize::try_from(self.number()?).ok();
        }
        directive.bits = match self.take(|byte| b"hlLqjzt".contains(&byte)) {
            None => 32,
            Some(b'h') if self.skip(b'h') => 8,
            Some(b'h') => 16,
            Some(b'l') if self.skip(b'l') => 64,
            Some(b'l' | b'z' | b't') => self.world.memory.pointer_width.into(),
            Some(length) => {
                directive.long_double = length == b'L';
                64
            }
        };
        Ok(directive)
    }

    fn convert(&mut self, mut directive: Directive) -> Outcome<()> {
        let Some(conversion) = self.take(|_| true) else {
            return undefined("a format string ends inside a directive");
        };
        let digits = if conversion == b's' { 0 } else { directive.precision.unwrap_or(0) };
        if self.text.len().saturating_add(directive.width.max(digits)) > TEXT_LIMIT {
            return over_limit(format!("one call may format at most {TEXT_LIMIT} bytes"));
        }
        let start = self.text.len();
        match conversion {
            b'%' => self.text.push(b'%'),
            b'd' | b'i' => {
                let value = sign_extend(self.integer(directive.bits)?, directive.bits);
                let sign = if value < 0 { "-" } else { directive.plus };
                self.digits(directive, sign, value.unsigned_abs().to_string());
            }
            b'u' | b'o' | b'x' | b'X' | b'b' => {
                let value = self.integer(directive.bits)?;
                let (prefix, digits) = match conversion {
                    b'u' => ("", value.to_string()),
                    b'o' => ("", format!("{value:o}")),
                    b'b' => ("0b", format!("{value:b}")),
                    _ => ("0x", format!("{value:x}")),
                };
                if conversion == b'o' && directive.alternate {
                    let needed = digits.len() + usize::from(value != 0);
                    if !directive.zeros
                        || directive.precision.is_some()
                        || directive.left
                        || needed > directive.width
                    {
                        directive.precision = directive.precision.max(Some(needed));
                    }
                }
                let prefix = if directive.alternate && value != 0 { prefix } else { "" };
                self.digits(directive, prefix, digits);
            }
            b'p' => match self.integer(self.world.memory.pointer_width.into())? {
                0 => self.padded(Directive { zeros: false, ..directive }, "", b"(nil)"),
                address => self.digits(directive, "0x", format!("{address:x}")),
            },
            b'c' | b's' if directive.bits != 32 => return unsupported("wide characters in a format string"),
            b'c' => {
                let character = self.integer(8)? as u8;
                self.padded(Directive { zeros: false, ..directive }, "", &[character]);
            }
            b's' => {
                let pointer = self.word(self.world.pointer_lane())?;
                let string =
                    self.world.string(pointer, directive.precision.map_or(u64::MAX, |limit| limit as u64))?;
                self.padded(Directive { zeros: false, ..directive }, "", &string);
            }
            b'n' => {
                let (pointer, lane) = (self.word(self.world.pointer_lane())?, Lane::Int(directive.bits));
                let place = self.world.locate(pointer, lane.bytes() as u64, 1, Access::Write)?;
                self.world.memory.write_lane(
                    place,
                    lane,
                    &[Cell::exact(start as u64 & mask(directive.bits))],
                );
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                let value = self.float(directive.long_double)?;
                self.real(directive, conversion.to_ascii_lowercase(), value);
            }
            b'$' => return unsupported("numbered arguments in a format string"),
            _ => {
                return undefined(format!(
                    "'%{}' is no directive of a format string",
                    conversion.escape_ascii()
                ));
            }
        }
        if conversion.is_ascii_uppercase() {
            self.text[start..].make_ascii_uppercase();
        }
        Ok(())
    }

    fn digits(&mut self, directive: Directive, prefix: &str, digits: String) {
        let Some(precision) = directive.precision else {
            return self.padded(directive, prefix, digits.as_bytes());
        };
        let digits = digits.trim_start_matches('0');
        let body = "0".repeat(precision.saturating_sub(digits.len())) + digits;
        self.padded(Directive { zeros: false, ..directive }, prefix, body.as_bytes());
    }

    fn real(&mut self, directive: Directive, style: u8, value: Float) {
        let sign = if value.is_negative() { "-" } else { directive.plus };
        if !value.is_finite() {
            let word = if value.is_nan() { b"nan" } else { b"inf" };
            return self.padded(Directive { zeros: false, ..directive }, sign, word);
        }
        let body = decimal::magnitude(value, style, directive.precision, directive.alternate);
        let base = if style == b'a' { "0x" } else { "" };
        self.padded(directive, &format!("{sign}{base}"), body.as_bytes());
    }

    fn padded(&mut self, directive: Directive, prefix: &str, body: &[u8]) {
        let padding = directive.width.saturating_sub(prefix.len() + body.len());
        let pad = |byte, wanted| std::iter::repeat_n(byte, if wanted { padding } else { 0 });
        self.text.extend(pad(b' ', !directive.left && !directive.zeros));
        self.text.extend_from_slice(prefix.as_bytes());
        self.text.extend(pad(b'0', !directive.left && directive.zeros));
        self.text.extend_from_slice(body);
        self.text.extend(pad(b' ', directive.left));
    }
}
