//! Splits LLVM's text into tokens that borrow from it.
//!
//! Keywords are plain `Word`s: the parser matches their bytes where it expects one.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    End,
    /// Malformed text; the token's `text` says what is wrong.
    Invalid,
    Word,
    /// `i32`, with the width as its number.
    IntType,
    /// Decimal digits after an optional `-`, or `u0x`/`s0x` and hexadecimal digits.
    Integer,
    /// A decimal or hexadecimal fraction; bits after `f0x`, or after `0x` and an optional format letter; or an
    /// infinity or a NaN with its sign.
    Float,
    String,
    /// `name:` or `"name":`, which is also how a field of a metadata node starts.
    Label,
    LabelId,
    Local,
    LocalId,
    Global,
    GlobalId,
    Comdat,
    MetadataName,
    MetadataId,
    AttributeGroup,
    SummaryId,
    Ellipsis,
    Equals,
    Comma,
    Star,
    Colon,
    Bar,
    Hash,
    Bang,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Less,
    Greater,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// The offset of its first byte in the source.
    pub start: usize,
    /// Its text without sigil, quotes or colon. Escapes are still in it.
    pub text: &'a [u8],
    /// The magnitude of a decimal number, or `TOO_BIG`.
    pub number: u64,
    /// Whether it is a name in quotes, and so may hold escapes.
    pub quoted: bool,
}

/// The `number` of an integer that must be read from its text.
pub const TOO_BIG: u64 = u64::MAX;

const NAME: u8 = 1;
const WORD: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128u8 {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            classes[byte as usize] = NAME | WORD;
        } else if matches!(byte, b'-' | b'$' | b'.') {
            classes[byte as usize] = NAME;
        }
        byte += 1;
    }
    classes
};

#[inline(always)]
fn is(class: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// Resolves `\\` and `\XX`; any other backslash stands for itself.
pub fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    let Some(first) = memchr(b'\\', text) else { return Cow::Borrowed(text) };
    let mut bytes = Vec::with_capacity(text.len());
    bytes.extend_from_slice(&text[..first]);
    let mut rest = &text[first..];
    let digit = |byte: u8| char::from(byte).to_digit(16).map_or(0, |value| value as u8);
    loop {
        let (byte, length) = match *rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a [u8],
    position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], position: usize) -> Self {
        Self { source, position }
    }

    /// The offset just past the latest token.
    pub fn position(&self) -> usize {
        self.position
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.source.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn skip(&self, mut at: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while at < self.source.len() && wanted(self.source[at]) {
            at += 1;
        }
        at
    }

    /// The end and value of the decimal digits from `start` on.
    #[inline(always)]
    fn digits(&self, start: usize) -> (usize, u64) {
        let (mut at, mut number) = (start, 0u64);
        while let digit @ b'0'..=b'9' = self.byte(at) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            at += 1;
        }
        (at, if at - start > 19 { TOO_BIG } else { number })
    }

    #[inline(always)]
    fn token(&mut self, kind: Kind, start: usize, text: (usize, usize), end: usize) -> Token<'a> {
        self.position = end;
        Token { kind, start, text: &self.source[text.0..text.1], number: 0, quoted: false }
    }

    #[cold]
    fn invalid(&mut self, start: usize, problem: &'static str) -> Token<'a> {
        self.position = self.source.len();
        Token { kind: Kind::Invalid, start, text: problem.as_bytes(), number: 0, quoted: false }
    }

    /// As `next_token`, for the places that are not worth a copy of it.
    #[inline(never)]
    pub fn next_token_out_of_line(&mut self) -> Token<'a> {
        self.next_token()
    }

    #[inline(always)]
    pub fn next_token(&mut self) -> Token<'a> {
        let mut start = self.position;
        let kind = loop {
            let Some(&byte) = self.source.get(start) else {
                return self.token(Kind::End, start, (start, start), start);
            };
            if byte <= b' ' && matches!(byte, b' ' | b'\n' | b'\t' | b'\r' | 0) {
                start += 1;
                continue;
            }
            match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => return self.word(start),
                b'0'..=b'9' | b'-' | b'+' => return self.number(start),
                b'%' => return self.variable(start, Kind::Local, Kind::LocalId),
                b'@' => return self.variable(start, Kind::Global, Kind::GlobalId),
                b'!' => return self.metadata(start),
                b'"' => return self.string(start),
                b'$' | b'.' => return self.comdat_or_dots(start),
                b'#' if self.byte(start + 1).is_ascii_digit() => return self.id(Kind::AttributeGroup, start),
                b'^' if self.byte(start + 1).is_ascii_digit() => return self.id(Kind::SummaryId, start),
                b';' => {
                    let rest = &self.source[start..];
                    start += memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                }
                b'/' if self.byte(start + 1) == b'*' => {
                    match memmem::find(&self.source[start + 2..], b"*/") {
                        Some(length) => start += length + 4,
                        None => return self.invalid(start, "this comment is never closed"),
                    }
                }
                b'=' => break Kind::Equals,
                b',' => break Kind::Comma,
                b'*' => break Kind::Star,
                b':' => break Kind::Colon,
                b'|' => break Kind::Bar,
                b'#' => break Kind::Hash,
                b'(' => break Kind::OpenParen,
                b')' => break Kind::CloseParen,
                b'[' => break Kind::OpenBracket,
                b']' => break Kind::CloseBracket,
                b'{' => break Kind::OpenBrace,
                b'}' => break Kind::CloseBrace,
                b'<' => break Kind::Less,
                b'>' => break Kind::Greater,
                0xef if self.source[start..].starts_with("\u{feff}".as_bytes()) => {
                    return self.invalid(start, "a byte-order mark may only stand at the start of the text");
                }
                0x80.. => return self.invalid(start, "a character beyond ASCII may only stand in quotes"),
                _ => return self.invalid(start, "unexpected character"),
            }
        };
        self.token(kind, start, (start, start + 1), start + 1)
    }

    /// The label from `start` on, if name characters lead from `from` to a colon.
    #[inline(always)]
    fn label(&mut self, start: usize, from: usize) -> Option<Token<'a>> {
        let end = self.skip(from, |byte| is(NAME, byte));
        (self.byte(end) == b':').then(|| self.token(Kind::Label, start, (start, end), end + 1))
    }

    #[inline(always)]
    fn word(&mut self, start: usize) -> Token<'a> {
        let end = self.skip(start + 1, |byte| is(WORD, byte));
        if let Some(label) = self.label(start, end) {
            return label;
        }
        match self.source[start..end] {
            [b'i', b'0'..=b'9', ..] => {
                let (end, number) = self.digits(start + 1);
                Token { number, ..self.token(Kind::IntType, start, (start, end), end) }
            }
            [b'u' | b's', b'0', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                if !self.source[start + 3..end].iter().all(u8::is_ascii_hexdigit) {
                    return self.invalid(start, "malformed hexadecimal integer");
                }
                Token { number: TOO_BIG, ..self.token(Kind::Integer, start, (start, end), end) }
            }
            [b'f', b'0', b'x', ..] => self.token(Kind::Float, start, (start, end), end),
            _ => self.token(Kind::Word, start, (start, end), end),
        }
    }

    #[inline(always)]
    fn number(&mut self, start: usize) -> Token<'a> {
        let sign = self.source[start];
        let first_digit = start + usize::from(!sign.is_ascii_digit());
        let (end, number) = self.digits(first_digit);
        let after = self.byte(end);
        if end > first_digit && sign != b'+' && !is(NAME, after) && after != b':' {
            return Token { number, ..self.token(Kind::Integer, start, (start, end), end) };
        }
        if after == b':' && sign.is_ascii_digit() {
            return self.small(Kind::LabelId, start, (start, end), end + 1, number);
        }
        if sign != b'+'
            && let Some(label) = self.label(start, end)
        {
            return label;
        }
        if let Some(float) = self.newer_float(start, first_digit) {
            return float;
        }
        if end == first_digit || (sign == b'+' && after != b'.') {
            return self.invalid(start, "malformed number");
        }
        match after {
            b'.' => self.fraction(start, end + 1),
            b'x' if self.source[start..end] == *b"0" => {
                let digits = end + 1 + usize::from(matches!(self.byte(end + 1), b'K'..=b'M' | b'H' | b'R'));
                match self.skip(digits, |byte| byte.is_ascii_hexdigit()) {
                    end if end == digits => self.invalid(start, "expected hexadecimal digits after 0x"),
                    end => self.token(Kind::Float, start, (start, end), end),
                }
            }
            _ => Token { number, ..self.token(Kind::Integer, start, (start, end), end) },
        }
    }

    fn fraction(&mut self, start: usize, after_point: usize) -> Token<'a> {
        let end = self.skip_exponent(self.digits(after_point).0, b'e');
        self.token(Kind::Float, start, (start, end), end)
    }

    fn skip_exponent(&self, at: usize, letter: u8) -> usize {
        let digits = at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-'));
        let has_one = self.byte(at).to_ascii_lowercase() == letter && self.byte(digits).is_ascii_digit();
        if has_one { self.digits(digits).0 } else { at }
    }

    /// `-inf`, `+qnan`, `+snan(0x1)` or `-0x1.8p3`, whose sign ends at `unsigned`.
    #[inline(never)]
    fn newer_float(&mut self, start: usize, unsigned: usize) -> Option<Token<'a>> {
        let is_in_word = |byte| is(WORD, byte);
        let mut end = self.skip(unsigned, is_in_word);
        match (&self.source[unsigned..end], self.byte(end)) {
            ([b'0', b'x', _, ..], b'.') => {
                end = self.skip_exponent(self.skip(end + 1, |byte| byte.is_ascii_hexdigit()), b'p');
            }
            (b"nan" | b"snan", b'(') => {
                end = self.skip(end + 1, is_in_word);
                end += usize::from(self.byte(end) == b')');
            }
            (b"inf" | b"nan" | b"qnan", _) => {}
            _ => return None,
        }
        Some(self.token(Kind::Float, start, (start, end), end))
    }

    /// A token whose number must fit 32 bits.
    #[inline(always)]
    fn small(
        &mut self,
        kind: Kind,
        start: usize,
        text: (usize, usize),
        end: usize,
        number: u64,
    ) -> Token<'a> {
        if number > u64::from(u32::MAX) {
            return self.invalid(start, "this number is too large: the limit is 4294967295");
        }
        Token { number, ..self.token(kind, start, text, end) }
    }

    /// A sigil and digits.
    #[inline(always)]
    fn id(&mut self, kind: Kind, start: usize) -> Token<'a> {
        let (end, number) = self.digits(start + 1);
        self.small(kind, start, (start + 1, end), end, number)
    }

    #[inline(always)]
    fn variable(&mut self, start: usize, named: Kind, numbered: Kind) -> Token<'a> {
        match self.byte(start + 1) {
            b'0'..=b'9' => self.id(numbered, start),
            _ => self.name(start, named),
        }
    }

    /// A sigil and a name, bare or quoted.
    #[inline(always)]
    fn name(&mut self, start: usize, kind: Kind) -> Token<'a> {
        match self.byte(start + 1) {
            b'"' => match memchr(b'"', &self.source[start + 2..]) {
                Some(length) => self.quoted_name(kind, start, start + 2, length, 1),
                None => self.invalid(start, "this name's quote is never closed"),
            },
            byte if is(NAME, byte) && !byte.is_ascii_digit() => {
                let end = self.skip(start + 2, |byte| is(NAME, byte));
                self.token(kind, start, (start + 1, end), end)
            }
            _ => self.invalid(start, "expected a name after this sign"),
        }
    }

    fn quoted_name(
        &mut self,
        kind: Kind,
        start: usize,
        text: usize,
        length: usize,
        tail: usize,
    ) -> Token<'a> {
        let name = &self.source[text..text + length];
        if memchr2(0, b'\\', name).is_some() && unescape(name).contains(&0) {
            return self.invalid(start, "a name cannot hold a NUL character");
        }
        Token { quoted: true, ..self.token(kind, start, (text, text + length), text + length + tail) }
    }

    fn string(&mut self, start: usize) -> Token<'a> {
        let Some(length) = memchr(b'"', &self.source[start + 1..]) else {
            return self.invalid(start, "this string is never closed");
        };
        let end = start + 1 + length;
        match self.byte(end + 1) {
            b':' => self.quoted_name(Kind::Label, start, start + 1, length, 2),
            _ => self.token(Kind::String, start, (start + 1, end), end + 1),
        }
    }

    #[inline(always)]
    fn metadata(&mut self, start: usize) -> Token<'a> {
        if self.byte(start + 1).is_ascii_digit() {
            return self.id(Kind::MetadataId, start);
        }
        match self.skip(start + 1, |byte| is(NAME, byte) || byte == b'\\') {
            end if end == start + 1 => self.token(Kind::Bang, start, (start, end), end),
            end => self.token(Kind::MetadataName, start, (start + 1, end), end),
        }
    }

    fn comdat_or_dots(&mut self, start: usize) -> Token<'a> {
        if let Some(label) = self.label(start, start) {
            return label;
        }
        match self.source[start..] {
            [b'$', ..] => self.name(start, Kind::Comdat),
            [b'.', b'.', b'.', ..] => self.token(Kind::Ellipsis, start, (start, start + 3), start + 3),
            _ => self.invalid(start, "unexpected character"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Kind::*;
    use super::*;

    fn tokens(source: &str) -> Vec<(Kind, &str)> {
        let mut lexer = Lexer::new(source.as_bytes(), 0);
        std::iter::repeat_with(|| lexer.next_token())
            .take_while(|token| token.kind != End)
            .map(|token| (token.kind, str::from_utf8(token.text).unwrap()))
            .collect()
    }

    #[test]
    fn a_colon_makes_a_label_of_anything() {
        let labels = [(Label, "i32"), (LabelId, "7"), (Label, "-1.x"), (Label, "$a"), (Label, "a b")];
        assert_eq!(tokens("i32: 7: -1.x: $a: \"a b\":"), labels);
    }

    #[test]
    fn numbers_end_where_llvm_ends_them() {
        let numbers = [(Integer, "-5"), (Float, "1.e+3"), (Float, "0xK1F"), (Integer, "4"), (Word, "x")];
        assert_eq!(tokens("-5 1.e+3 ; note\r0xK1F /* note */ 4x"), numbers);
    }

    #[test]
    fn only_whole_escapes_are_resolved() {
        assert_eq!(*unescape(br"a\\\41\4\"), *br"a\A\4\");
    }
}
