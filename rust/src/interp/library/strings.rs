//! The `mem*` and `str*` functions, character classes, and integers from text.

use super::errno::{EINVAL, ERANGE};
use super::{LibraryFunction, advanced, function, int};
use crate::interp::cell::{Cell, Lane};
use crate::interp::memory::Access;
use crate::interp::stop::Outcome;
use crate::interp::world::World;

const WHOLE: u64 = u64::MAX;

impl World<'_> {
    fn byte(&mut self, pointer: Cell, index: usize) -> Outcome<u8> {
        let place = self.locate(advanced(pointer, index), 1, 1, Access::Read)?;
        if let &[byte] = self.memory.exact_bytes(place, 1) {
            return Ok(byte);
        }
        let cell = self.memory.read_word(place, Lane::Int(8));
        Ok(self.decide_by(cell, "a byte that the C library reads")? as u8)
    }

    /// The bytes before the first for which `ends` holds, or the first `limit`.
    fn scan(&mut self, pointer: Cell, limit: u64, ends: impl Fn(u8) -> bool) -> Outcome<Vec<u8>> {
        const CHUNK: u64 = 64;
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < limit {
            let place = self.locate(advanced(pointer, bytes.len()), 1, 1, Access::Read)?;
            let inexact;
            let mut chunk = self.memory.exact_bytes(place, (limit - bytes.len() as u64).min(CHUNK) as usize);
            if chunk.is_empty() {
                inexact = [self.byte(pointer, bytes.len())?];
                chunk = &inexact;
            }
            let end = chunk.iter().position(|&byte| ends(byte));
            let (start, read) = (advanced(pointer, bytes.len()), end.map_or(chunk.len(), |end| end + 1));
            bytes.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if !self.watches.is_empty() {
                self.watches.access(start, read as u64, Access::Read, self.memory)?;
            }
            if end.is_some() {
                break;
            }
        }
        Ok(bytes)
    }

    pub(super) fn bytes(&mut self, pointer: Cell, len: u64) -> Outcome<Vec<u8>> {
        self.scan(pointer, len, |_| false)
    }

    /// A C string without its NUL, or its first `limit` bytes.
    pub(super) fn string(&mut self, pointer: Cell, limit: u64) -> Outcome<Vec<u8>> {
        self.scan(pointer, limit, |byte| byte == 0)
    }

    pub(super) fn put_string(&mut self, to: Cell, mut text: Vec<u8>) -> Outcome<()> {
        text.push(0);
        let place = self.locate(to, text.len() as u64, 1, Access::Write)?;
        self.memory.write_bytes(place, &text);
        Ok(())
    }
}

macro_rules! class {
    ($test:expr) => {
        function("i:i", |_, args| int(u8::try_from(args[0].bits).is_ok_and(|byte| $test(&byte)).into()))
    };
}

pub(super) fn named(name: &str) -> Option<LibraryFunction> {
    match name {
        "memcpy" => {
            function("p:ppn", |w, args| w.copy(args[0], args[1], args[2].bits, false).map(|()| args[0]))
        }
        "memmove" => {
            function("p:ppn", |w, args| w.copy(args[0], args[1], args[2].bits, true).map(|()| args[0]))
        }
        "mempcpy" => function("p:ppn", |w, args| {
            w.copy(args[0], args[1], args[2].bits, false).map(|()| advanced(args[0], args[2].bits as usize))
        }),
        "memset" => function("p:pin", |w, args| {
            w.fill(args[0], Cell::exact(args[1].bits & 0xff), args[2].bits).map(|()| args[0])
        }),
        "bzero" => function("v:pn", |w, args| w.fill(args[0], Cell::ZERO, args[1].bits).map(|()| Cell::ZERO)),
        "memcmp" | "bcmp" => function("i:ppn", |world, args| {
            if args[2].bits > 0 {
                world.locate(args[0], args[2].bits, 1, Access::Read)?;
                world.locate(args[1], args[2].bits, 1, Access::Read)?;
            }
            compare(world, args, args[2].bits, false, |byte| byte)
        }),
        "memchr" => function("p:pin", |world, args| {
            let before = world.scan(args[0], args[2].bits, |byte| byte == args[1].bits as u8)?.len();
            found(args[0], Some(before).filter(|&before| (before as u64) < args[2].bits))
        }),
        "memrchr" => function("p:pin", |w, args| {
            found(args[0], memchr::memrchr(args[1].bits as u8, &w.bytes(args[0], args[2].bits)?))
        }),
        "strlen" => function("i:p", |world, args| int(world.string(args[0], WHOLE)?.len() as i64)),
        "strnlen" => function("i:pn", |world, args| int(world.string(args[0], args[1].bits)?.len() as i64)),
        "strcmp" | "strcoll" => {
            function("i:pp", |world, args| compare(world, args, WHOLE, true, |byte| byte))
        }
        "strncmp" => function("i:ppn", |world, args| compare(world, args, args[2].bits, true, |byte| byte)),
        "strcasecmp" => {
            function("i:pp", |w, args| compare(w, args, WHOLE, true, |byte| byte.to_ascii_lowercase()))
        }
        "strncasecmp" => function("i:ppn", |w, args| {
            compare(w, args, args[2].bits, true, |byte| byte.to_ascii_lowercase())
        }),
        "strcpy" => {
            function("p:pp", |world, args| copy_string(world, args[0], args[1], WHOLE).map(|_| args[0]))
        }
        "stpcpy" => function("p:pp", |world, args| copy_string(world, args[0], args[1], WHOLE)),
        "strncpy" => function("p:ppn", |world, args| {
            let len = world.string(args[1], args[2].bits)?.len();
            world.copy(args[0], args[1], len as u64, false)?;
            world.fill(advanced(args[0], len), Cell::ZERO, args[2].bits - len as u64).map(|()| args[0])
        }),
        "strcat" => function("p:pp", |world, args| append(world, args, WHOLE)),
        "strncat" => function("p:ppi", |world, args| append(world, args, args[2].bits)),
        "strchr" => function("p:pi", |world, args| {
            let before = world.scan(args[0], WHOLE, |byte| byte == 0 || byte == args[1].bits as u8)?.len();
            found(args[0], (world.byte(args[0], before)? == args[1].bits as u8).then_some(before))
        }),
        "strrchr" => function("p:pi", |world, args| {
            let mut text = world.string(args[0], WHOLE)?;
            text.push(0);
            found(args[0], memchr::memrchr(args[1].bits as u8, &text))
        }),
        "strstr" => function("p:pp", |w, args| {
            found(args[0], memchr::memmem::find(&w.string(args[0], WHOLE)?, &w.string(args[1], WHOLE)?))
        }),
        "strspn" => function("i:pp", |world, args| int(span(world, args[0], args[1], true)? as i64)),
        "strcspn" => function("i:pp", |world, args| int(span(world, args[0], args[1], false)? as i64)),
        "strpbrk" => function("p:pp", |world, args| {
            let before = span(world, args[0], args[1], false)?;
            found(args[0], (world.byte(args[0], before)? != 0).then_some(before))
        }),
        "strtok" => function("p:pp", |world, args| {
            let state = world.memory.library_variable("strtok")?;
            next_token(world, args[0], args[1], state)
        }),
        "strtok_r" => function("p:ppp", |world, args| next_token(world, args[0], args[1], args[2])),
        "atoi" | "atol" | "atoll" => {
            function("i:p", |world, args| parse_integer(world, args[0], Cell::ZERO, 10, true))
        }
        "strtol" | "strtoll" => {
            function("i:ppi", |w, args| parse_integer(w, args[0], args[1], args[2].bits as u32, true))
        }
        "strtoul" | "strtoull" => {
            function("i:ppi", |w, args| parse_integer(w, args[0], args[1], args[2].bits as u32, false))
        }
        "atof" => function("d:p", |world, args| {
            Ok(Cell::exact(parse_real::<f64>(world, args[0], Cell::ZERO)?.to_bits()))
        }),
        "strtod" => function("d:pp", |world, args| {
            Ok(Cell::exact(parse_real::<f64>(world, args[0], args[1])?.to_bits()))
        }),
        "strtof" => function("f:pp", |w, args| {
            Ok(Cell::exact(parse_real::<f32>(w, args[0], args[1])?.to_bits().into()))
        }),
        "toupper" => function("i:i", |_, args| map_character(args[0], u8::to_ascii_uppercase)),
        "tolower" => function("i:i", |_, args| map_character(args[0], u8::to_ascii_lowercase)),
        "isalnum" => class!(u8::is_ascii_alphanumeric),
        "isalpha" => class!(u8::is_ascii_alphabetic),
        "isdigit" => class!(u8::is_ascii_digit),
        "isxdigit" => class!(u8::is_ascii_hexdigit),
        "islower" => class!(u8::is_ascii_lowercase),
        "isupper" => class!(u8::is_ascii_uppercase),
        "ispunct" => class!(u8::is_ascii_punctuation),
        "isspace" => class!(is_space),
        _ => None,
    }
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ')
}

fn map_character(character: Cell, map: fn(&u8) -> u8) -> Outcome<Cell> {
    Ok(Cell::exact(u8::try_from(character.bits).map_or(character.bits, |byte| map(&byte).into())))
}

fn found(start: Cell, offset: Option<usize>) -> Outcome<Cell> {
    Ok(offset.map_or(Cell::ZERO, |offset| advanced(start, offset)))
}

fn compare(world: &mut World, args: &[Cell], limit: u64, to_nul: bool, fold: fn(u8) -> u8) -> Outcome<Cell> {
    for index in 0..limit as usize {
        // Optimisers turn `memcmp` into loads and back, so the checker needs it as defined as they are.
        if world.memory.is_examined && !to_nul {
            for &pointer in &args[..2] {
                let place = world.locate(advanced(pointer, index), 1, 1, Access::Read)?;
                if world.memory.read_word(place, Lane::Int(8)).flaw().is_some() {
                    return Ok(Cell::POISON);
                }
            }
        }
        let (a, b) = (fold(world.byte(args[0], index)?), fold(world.byte(args[1], index)?));
        if a != b || (to_nul && a == 0) {
            return int(i64::from(a) - i64::from(b));
        }
    }
    int(0)
}

/// Returns a pointer to the NUL that it wrote.
fn copy_string(world: &mut World, to: Cell, from: Cell, limit: u64) -> Outcome<Cell> {
    let text = world.string(from, limit)?;
    let end = advanced(to, text.len());
    world.put_string(to, text).map(|()| end)
}

fn append(world: &mut World, args: &[Cell], limit: u64) -> Outcome<Cell> {
    let end = advanced(args[0], world.string(args[0], WHOLE)?.len());
    copy_string(world, end, args[1], limit).map(|_| args[0])
}

/// How many bytes at the start of `text` are all in `set`, or all outside it.
fn span(world: &mut World, text: Cell, set: Cell, inside: bool) -> Outcome<usize> {
    let set = world.string(set, WHOLE)?;
    Ok(world.scan(text, WHOLE, |byte| byte == 0 || set.contains(&byte) != inside)?.len())
}

fn store_pointer(world: &mut World, to: Cell, pointer: Cell) -> Outcome<()> {
    if to.bits != 0 {
        let place = world.locate(to, world.pointer_bytes(), 1, Access::Write)?;
        world.memory.write_lane(place, world.pointer_lane(), &[pointer]);
    }
    Ok(())
}

fn next_token(world: &mut World, mut text: Cell, delimiters: Cell, state: Cell) -> Outcome<Cell> {
    if text.bits == 0 {
        let place = world.locate(state, world.pointer_bytes(), 1, Access::Read)?;
        text = world.memory.read_word(place, world.pointer_lane());
    }
    let token = advanced(text, span(world, text, delimiters, true)?);
    let len = span(world, token, delimiters, false)?;
    let delimited = world.byte(token, len)? != 0;
    world.fill(advanced(token, len), Cell::ZERO, delimited.into())?;
    store_pointer(world, state, advanced(token, len + usize::from(delimited)))?;
    Ok(if len == 0 { Cell::ZERO } else { token })
}

/// The word that may hold a number, and where it starts.
fn number_text(world: &mut World, text: Cell) -> Outcome<(usize, Vec<u8>)> {
    let start = world.scan(text, WHOLE, |byte| !is_space(&byte))?.len();
    let ends = |byte: u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte);
    Ok((start, world.scan(advanced(text, start), WHOLE, ends)?))
}

fn parse_integer(world: &mut World, text: Cell, end: Cell, base: u32, signed: bool) -> Outcome<Cell> {
    let (start, word) = number_text(world, text)?;
    let unsigned = word.strip_prefix(b"-").or(word.strip_prefix(b"+")).unwrap_or(&word);
    let (base, digits) = match (base, unsigned) {
        (0 | 16, [b'0', b'x' | b'X', next, ..]) if next.is_ascii_hexdigit() => (16, &unsigned[2..]),
        (0, [b'0', ..]) => (8, unsigned),
        (0, _) => (10, unsigned),
        (2..=36, _) => (base, unsigned),
        _ => (world.set_errno(EINVAL).map(|()| 10)?, &[][..]),
    };
    let values = digits.iter().map_while(|&byte| char::from(byte).to_digit(base));
    let count = values.clone().count();
    let magnitude =
        values.fold(0i128, |all, digit| (all * i128::from(base) + i128::from(digit)).min(1 << 64));
    let consumed = if count == 0 { 0 } else { start + word.len() - digits.len() + count };
    store_pointer(world, end, advanced(text, consumed))?;
    let value = if word.starts_with(b"-") { -magnitude } else { magnitude };
    if if signed { i64::try_from(value).is_err() } else { magnitude >> 64 != 0 } {
        world.set_errno(ERANGE)?;
    }
    int(match signed {
        true => value.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        false if magnitude >> 64 != 0 => -1,
        false => value as i64,
    })
}

/// Decimal numbers, infinity and NaN.
fn parse_real<F: std::str::FromStr + Default + Copy + Into<f64>>(
    world: &mut World,
    text: Cell,
    end: Cell,
) -> Outcome<F> {
    let (start, word) = number_text(world, text)?;
    let word = String::from_utf8_lossy(&word).to_ascii_lowercase();
    let signless = |text: &'_ str| text.len() - usize::from(text.starts_with(['+', '-']));
    let digits_end = |from: usize| from + word[from..].bytes().take_while(u8::is_ascii_digit).count();
    let first = word.len() - signless(&word);
    if word[first..].starts_with("0x") {
        return crate::interp::stop::unsupported("reading a hexadecimal float from a string");
    }
    let mut mantissa = digits_end(first);
    if word[mantissa..].starts_with('.') {
        mantissa = digits_end(mantissa + 1);
    }
    let exponent =
        word[mantissa..].strip_prefix('e').map_or(mantissa, |rest| digits_end(word.len() - signless(rest)));
    let spelled = ["infinity", "inf", "nan"].iter().find(|name| word[first..].starts_with(**name));
    let lengths = [spelled.map_or(exponent, |name| first + name.len()), mantissa];
    let parsed = lengths.into_iter().find_map(|len| Some((word[..len].parse().ok()?, start + len)));
    let (value, consumed): (F, usize) = parsed.unwrap_or_default();
    let least = if size_of::<F>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let is_zero = word[first..mantissa].bytes().all(|byte| matches!(byte, b'0' | b'.'));
    if spelled.is_none() && !is_zero && !(least..f64::INFINITY).contains(&value.into().abs()) {
        world.set_errno(ERANGE)?;
    }
    store_pointer(world, end, advanced(text, consumed))?;
    Ok(value)
}
