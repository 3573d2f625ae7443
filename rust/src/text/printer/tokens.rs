//! The smallest pieces of text: words, numbers, names and strings.

use std::fmt::Display;
use std::io::Write;

use super::Printer;
use crate::ir::{checkpoint_at, checkpoint_for};

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// The bytes of a name that needs no quotes.
const BARE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
        byte += 1;
    }
    table
};

impl Printer<'_> {
    #[inline(always)]
    pub(super) fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub(super) fn put_if(&mut self, condition: bool, text: &str) {
        if condition {
            self.put(text);
        }
    }

    /// A space, then the word.
    #[inline]
    pub(super) fn word(&mut self, word: &str) {
        self.put(" ");
        self.put(word);
    }

    pub(super) fn display(&mut self, value: impl Display) {
        write!(self.out, "{value}").expect("writing to a vector cannot fail");
    }

    #[inline]
    pub(super) fn unsigned(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        if rest >= 100_000_000 {
            return self.put(itoa::Buffer::new().format(rest));
        }
        // Eight bytes are one store, where a slice of unknown length would be a call.
        let (mut digits, mut end) = (0u64, self.out.len());
        loop {
            digits = digits << 8 | (u64::from(b'0') + rest % 10);
            (rest, end) = (rest / 10, end + 1);
            if rest == 0 {
                break;
            }
        }
        self.out.extend_from_slice(&digits.to_le_bytes());
        self.out.truncate(end);
    }

    #[inline]
    pub(super) fn signed(&mut self, number: i64) {
        self.put_if(number < 0, "-");
        self.unsigned(number.unsigned_abs());
    }

    /// The low `count` digits of `bits`.
    pub(super) fn hex(&mut self, bits: u64, count: u32) {
        self.out.extend((0..count).rev().map(|place| HEX_DIGITS[(bits >> (4 * place) & 15) as usize]));
    }

    /// The items, with commas between them.
    #[inline]
    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if self.out.len() > self.limit {
                break;
            }
            checkpoint_at(index);
            self.put_if(index > 0, ", ");
            write(self, item);
        }
    }

    /// A name, without its sigil.
    #[inline]
    pub(super) fn name(&mut self, name: &[u8]) {
        let starts_well = name.first().is_some_and(|first| !first.is_ascii_digit());
        if starts_well && name.iter().all(|&byte| BARE[usize::from(byte)]) {
            self.out.extend_from_slice(name);
        } else {
            self.string(name);
        }
    }

    /// The name of an attachment or of named metadata, which is never quoted.
    pub(super) fn metadata_name(&mut self, name: &[u8]) {
        self.put("!");
        for (index, &byte) in name.iter().enumerate() {
            if (BARE[usize::from(byte)] || byte == b'$') && !(index == 0 && byte.is_ascii_digit()) {
                self.out.push(byte);
            } else {
                self.escape(byte);
            }
        }
    }

    pub(super) fn string(&mut self, text: &[u8]) {
        // Each byte may become three, in a buffer that doubles.
        checkpoint_for(6 * text.len());
        self.put("\"");
        let mut rest = &text[..text.len().min(self.limit)];
        let is_special = |&byte: &u8| !(b' '..=b'~').contains(&byte) || byte == b'"' || byte == b'\\';
        while let Some(index) = rest.iter().position(is_special) {
            self.out.extend_from_slice(&rest[..index]);
            match rest[index] {
                b'\\' => self.put("\\\\"),
                byte => self.escape(byte),
            }
            rest = &rest[index + 1..];
        }
        self.out.extend_from_slice(rest);
        self.put("\"");
    }

    /// A string that LLVM writes with no escapes at all. So does this, if it would be read back the same.
    pub(super) fn verbatim_string(&mut self, text: &[u8]) {
        match str::from_utf8(text) {
            Ok(text) if !text.contains(['"', '\\', '\n', '\r', '\0']) => {
                self.display(format_args!("\"{text}\""))
            }
            _ => self.string(text),
        }
    }

    fn escape(&mut self, byte: u8) {
        let digit = |nibble: u8| HEX_DIGITS[usize::from(nibble)];
        self.out.extend_from_slice(&[b'\\', digit(byte >> 4), digit(byte & 15)]);
    }
}
