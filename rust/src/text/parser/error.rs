//! A fault in the text, and how it is shown: place, message, source line and caret.

use std::fmt::{self, Display, Formatter};

use memchr::{memchr2, memchr2_iter};

/// A fault at a byte offset. Boxed, so that the parser's results fit in registers.
#[derive(Debug)]
pub(super) struct Fault(pub Box<(usize, String)>);

pub(super) type Parsed<T> = Result<T, Fault>;

#[cold]
#[inline(never)]
pub(super) fn fault(at: usize, message: impl Into<String>) -> Fault {
    Fault(Box::new((at, message.into())))
}

#[cold]
pub(super) fn fail<T>(at: usize, message: impl Into<String>) -> Parsed<T> {
    Err(fault(at, message))
}

/// Bytes of the user's text, fit to stand in a message: short, and free of control characters.
pub(crate) fn shown(text: &[u8]) -> String {
    const LONGEST: usize = 200;
    let start = printable(&text[..text.len().min(LONGEST)]);
    if text.len() > LONGEST { start + "..." } else { start }
}

fn printable(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub file: String,
    /// Counted from 1. Zero for bitcode, which has no lines.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    pub message: String,
    /// The source line and a caret under the column, or nothing if the input is not text.
    pub excerpt: String,
}

impl ParseError {
    pub fn without_place(file: &[u8], message: String) -> Self {
        Self {
            file: String::from_utf8_lossy(file).into_owned(),
            line: 0,
            column: 0,
            message,
            excerpt: String::new(),
        }
    }

    /// The error `message` at byte `offset` of `source`.
    pub fn at(source: &[u8], file: &[u8], offset: usize, message: String) -> Self {
        /// How many bytes of a long line are shown on either side of the caret.
        const REACH: usize = 120;
        let offset = offset.min(source.len());
        let (mut line, mut start) = (1, 0);
        for at in memchr2_iter(b'\n', b'\r', &source[..offset]) {
            line += usize::from(!source[at..].starts_with(b"\r\n"));
            start = at + 1;
        }
        let end = memchr2(b'\n', b'\r', &source[offset..]).map_or(source.len(), |length| offset + length);
        let column = 1 + String::from_utf8_lossy(&source[start..offset]).chars().count();

        let (from, to) = (start.max(offset.saturating_sub(REACH)), end.min(offset + REACH));
        let cut = |is_cut| if is_cut { "..." } else { "" };
        let before = format!("{}{}", cut(from > start), printable(&source[from..offset]));
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let excerpt = format!("{before}{}{}\n{indent}^", printable(&source[offset..to]), cut(to < end));
        Self { file: String::from_utf8_lossy(file).into_owned(), line, column, message, excerpt }
    }
}

/// The error for a fault in `source`. Quoting a file that is no text would show only junk.
pub(super) fn locate(source: &[u8], file: &[u8], offset: usize, message: String) -> ParseError {
    /// Text may have any byte in a string or a comment, but hardly this many controls so soon.
    const START: usize = 256;
    const MOST_CONTROLS: usize = 3;
    let is_control = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    if offset < START && source.iter().take(START).filter(is_control).count() > MOST_CONTROLS {
        let message = "this is binary data, not LLVM text or bitcode".to_owned();
        return ParseError { excerpt: String::new(), ..ParseError::at(source, file, 0, message) };
    }
    ParseError::at(source, file, offset, message)
}

impl Display for ParseError {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.line == 0 {
            return write!(f, "{}: error: {}", self.file, self.message);
        }
        write!(f, "{}:{}:{}: error: {}", self.file, self.line, self.column, self.message)?;
        if self.excerpt.is_empty() { Ok(()) } else { write!(f, "\n{}", self.excerpt) }
    }
}

impl std::error::Error for ParseError {}

/// The text of `source` without its byte-order mark, or else what the input is instead of text.
pub(super) fn check_encoding<'a>(source: &'a [u8], file: &[u8]) -> Result<&'a [u8], ParseError> {
    let message = match source {
        [0xef, 0xbb, 0xbf, text @ ..] => return Ok(text),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 0, 0xfe, 0xff, ..] => {
            "this text starts with the byte-order mark of UTF-16 or UTF-32; save it as UTF-8"
        }
        [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            "this text seems to be UTF-16; save it as UTF-8"
        }
        [0x7f, b'E', b'L', b'F', ..] => "this is an ELF file of machine code, not LLVM text or bitcode",
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => {
            "this is a Mach-O file of machine code, not LLVM text or bitcode"
        }
        [b'!', b'<', b'a', b'r', b'c', b'h', b'>', ..] => {
            "this is an archive, not LLVM text or bitcode; take its members out with ar"
        }
        _ => return Ok(source),
    };
    Err(ParseError { excerpt: String::new(), ..ParseError::at(source, file, 0, message.to_owned()) })
}
