//! Spellings from after LLVM 22. Those that LLVM 22 has a meaning for are read as that, and the rest are named.

use super::Parser;
use super::error::{Fault, Parsed, fault};
use crate::ir::*;
use crate::text::lexer::Kind;

/// Each mode of `denormal_fpenv`, and its name in `"denormal-fp-math"`.
const DENORMAL_MODES: [(&str, &str); 4] = [
    ("ieee", "ieee"),
    ("preservesign", "preserve-sign"),
    ("positivezero", "positive-zero"),
    ("dynamic", "dynamic"),
];

/// `what` starts the sentence.
pub(super) fn too_new(at: usize, what: &str) -> Fault {
    fault(
        at,
        format!("{what} came after LLVM 22, which has nothing that means the same; irpy holds LLVM 22's IR"),
    )
}

fn string_attribute(key: &str, value: &str) -> Attribute {
    Attribute::String { key: key.as_bytes().into(), value: value.as_bytes().into() }
}

impl Parser<'_, '_> {
    /// The fault of a current token that only a later LLVM knows.
    pub(super) fn newer_word(&self) -> Option<Fault> {
        let noun = match self.word() {
            b"noipa" | b"flatten" => "attribute",
            [b'b', width @ ..] if !width.is_empty() && width.iter().all(u8::is_ascii_digit) => "byte type",
            _ => return None,
        };
        Some(too_new(self.token.start, &format!("the {noun} `{}`", self.spelling(self.token.start))))
    }

    /// Whether a fast-math flag is among those that were read, or comes next.
    pub(super) fn has_fast_math(&self, read: Flags) -> bool {
        !((read | Flags::from_word(self.word()).unwrap_or(Flags::NONE)) & Flags::FAST).is_empty()
    }

    /// Reads a function attribute that is a string in LLVM 22, and says whether one came.
    pub(super) fn newer_function_attribute(&mut self, attributes: &mut Vec<Attribute>) -> Parsed<bool> {
        if self.eat_word("nooutline") {
            attributes.push(string_attribute("nooutline", ""));
        } else if self.eat_word("denormal_fpenv") {
            self.parenthesized(|parser| parser.denormal_environment(attributes))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `dynamic, float: preservesign|ieee`, or either half.
    fn denormal_environment(&mut self, attributes: &mut Vec<Attribute>) -> Parsed<()> {
        if !self.eat_label("float") {
            attributes.push(string_attribute("denormal-fp-math", &self.denormal_modes()?));
            if !self.eat(Kind::Comma) {
                return Ok(());
            }
            if !self.eat_label("float") {
                return Err(self.unexpected("`float:`"));
            }
        }
        attributes.push(string_attribute("denormal-fp-math-f32", &self.denormal_modes()?));
        Ok(())
    }

    /// The mode of results, and perhaps another for operands.
    fn denormal_modes(&mut self) -> Parsed<String> {
        let results = self.one_of(&DENORMAL_MODES)?;
        let operands = if self.eat(Kind::Bar) { self.one_of(&DENORMAL_MODES)? } else { results };
        Ok(format!("{results},{operands}"))
    }
}
