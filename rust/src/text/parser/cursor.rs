//! Looking at tokens, and the small pieces of syntax that every part of the grammar uses.

use std::borrow::Cow;

use super::error::{Fault, Parsed, fail, fault, shown};
use super::{Parser, literal};
use crate::ir::{self, Align, Keyword, MAX_DEPTH};
use crate::text::lexer::{Kind, Token, unescape};
use crate::text::render;

pub(super) const BASE_ALLOWANCE: usize = 64 << 20;

impl<'a> Parser<'a, '_> {
    /// Moves to the next token.
    #[inline(never)]
    pub(super) fn advance(&mut self) {
        self.token = self.lexer.next_token();
    }

    /// Moves past the current token, and returns it.
    #[inline(always)]
    pub(super) fn take(&mut self) -> Token<'a> {
        let token = self.token;
        self.advance();
        token
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.lexer.clone().next_token_out_of_line()
    }

    #[inline(always)]
    pub(super) fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// The current token's text if it is a word, else nothing.
    #[inline(always)]
    pub(super) fn word(&self) -> &'a [u8] {
        if self.at(Kind::Word) { self.token.text } else { &[] }
    }

    #[inline(always)]
    pub(super) fn at_word(&self, word: &str) -> bool {
        self.at(Kind::Word) && self.token.text == word.as_bytes()
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, kind: Kind) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(describe(kind))) }
    }

    #[inline(always)]
    pub(super) fn expect_token(&mut self, kind: Kind) -> Parsed<Token<'a>> {
        let token = self.token;
        self.expect(kind).map(|()| token)
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    /// The fault of finding the current token in place of `wanted`.
    #[cold]
    pub(super) fn unexpected(&self, wanted: &str) -> Fault {
        if let Some(fault) = self.newer_word() {
            return fault;
        }
        let message = match self.token.kind {
            Kind::Invalid => shown(self.token.text),
            Kind::End => format!("expected {wanted}, found the end of the text"),
            _ => format!("expected {wanted}, found `{}`", self.spelling(self.token.start)),
        };
        fault(self.token.start, message)
    }

    /// The token at `start` as it is written, for a message.
    #[cold]
    pub(super) fn spelling(&self, start: usize) -> String {
        let mut lexer = crate::text::lexer::Lexer::new(self.source, start);
        lexer.next_token_out_of_line();
        shown(&self.source[start..lexer.position()])
    }

    /// An error of the IR as a fault at `at`.
    #[cold]
    pub(super) fn blame(&self, at: usize, error: ir::Error) -> Fault {
        fault(at, render(self.ctx, &error))
    }

    /// Calls into the IR, and reports its error at `at`.
    #[inline(always)]
    pub(super) fn build<T>(
        &mut self,
        at: usize,
        make: impl FnOnce(&mut ir::Context) -> ir::Result<T>,
    ) -> Parsed<T> {
        make(self.ctx).map_err(|error| self.blame(at, error))
    }

    #[inline(always)]
    pub(super) fn eat_keyword<K: Keyword>(&mut self) -> Option<K> {
        let keyword = K::from_word(self.word())?;
        self.advance();
        Some(keyword)
    }

    pub(super) fn keyword<K: Keyword>(&mut self) -> Parsed<K> {
        self.eat_keyword().ok_or_else(|| self.unexpected(&format!("one of {}", K::WORDS.join(", "))))
    }

    /// A number from `least` to `most`.
    #[inline]
    pub(super) fn number_within(&mut self, least: i128, most: i128) -> Parsed<i128> {
        let value = self.at(Kind::Integer).then(|| literal::small_integer(&self.token)).flatten();
        match value {
            Some(value) if (least..=most).contains(&value) => {
                self.advance();
                Ok(value)
            }
            _ => Err(self.unexpected(&format!("a number from {least} to {most}"))),
        }
    }

    #[inline]
    pub(super) fn unsigned(&mut self, most: u64) -> Parsed<u64> {
        self.number_within(0, most.into()).map(|value| value as u64)
    }

    pub(super) fn u32(&mut self) -> Parsed<u32> {
        self.unsigned(u32::MAX.into()).map(|value| value as u32)
    }

    pub(super) fn i64(&mut self) -> Parsed<i64> {
        self.number_within(i64::MIN.into(), i64::MAX.into()).map(|value| value as i64)
    }

    pub(super) fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        Ok(unescape(self.expect_token(Kind::String)?.text))
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Parsed<Align> {
        let at = self.token.start;
        let bytes = self.unsigned(u64::MAX)?;
        Align::new(bytes).map_err(|error| self.blame(at, error))
    }

    pub(super) fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::OpenParen)?;
        let result = inner(self)?;
        self.expect(Kind::CloseParen)?;
        Ok(result)
    }

    /// Items between commas, possibly none, up to and including the token `close`.
    #[inline(always)]
    pub(super) fn list(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if !self.at(close) {
            for index in 0.. {
                ir::checkpoint_at(index);
                item(self)?;
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
        }
        if self.eat(close) { Ok(()) } else { Err(self.unexpected(&format!("`,` or {}", describe(close)))) }
    }

    /// Guards against a short text that asks for much memory.
    pub(super) fn spend(&mut self, at: usize, bytes: usize) -> Parsed<()> {
        let message =
            "wide integers and shuffle masks may take at most 64 MiB, and 16 bytes for each of the text";
        self.allowance = self.allowance.checked_sub(bytes).ok_or_else(|| fault(at, message))?;
        Ok(())
    }

    /// Guards every recursion of the grammar.
    #[inline]
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth > MAX_DEPTH {
            return fail(
                self.token.start,
                format!("types, constants and metadata nest at most {MAX_DEPTH} deep"),
            );
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::End => "the end of the text",
        Kind::Invalid | Kind::Word => "a keyword",
        Kind::IntType => "an integer type",
        Kind::Integer => "an integer",
        Kind::Float => "a floating-point number",
        Kind::String => "a string",
        Kind::Label | Kind::LabelId => "a name and a colon",
        Kind::Local | Kind::LocalId => "a local name",
        Kind::Global | Kind::GlobalId => "a global name",
        Kind::Comdat => "a comdat's name",
        Kind::MetadataName => "a metadata name",
        Kind::MetadataId => "a metadata number",
        Kind::AttributeGroup => "an attribute group",
        Kind::SummaryId => "a summary entry",
        Kind::Ellipsis => "`...`",
        Kind::Equals => "`=`",
        Kind::Comma => "`,`",
        Kind::Star => "`*`",
        Kind::Colon => "`:`",
        Kind::Bar => "`|`",
        Kind::Hash => "`#`",
        Kind::Bang => "`!`",
        Kind::OpenParen => "`(`",
        Kind::CloseParen => "`)`",
        Kind::OpenBracket => "`[`",
        Kind::CloseBracket => "`]`",
        Kind::OpenBrace => "`{`",
        Kind::CloseBrace => "`}`",
        Kind::Less => "`<`",
        Kind::Greater => "`>`",
    }
}
