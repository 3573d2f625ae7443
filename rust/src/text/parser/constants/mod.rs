//! Values as operands, and constants other than expressions.

mod expressions;

use super::code::instructions::Operands;
use super::error::{Fault, Parsed};
use super::{Parser, literal};
use crate::error;
use crate::ir::*;
use crate::text::lexer::{Kind, Token};

impl Parser<'_, '_> {
    /// An operand of type `ty`.
    pub(super) fn value(&mut self, ty: Type) -> Parsed<Value> {
        match self.token.kind {
            _ if ty == Type::METADATA => self.metadata(true).map(Value::from),
            Kind::Local | Kind::LocalId => self.local(ty),
            _ => self.constant(ty),
        }
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// Values between commas, up to and including the token `close`.
    pub(super) fn typed_values(&mut self, close: Kind, values: &mut Operands) -> Parsed<()> {
        self.list(close, |parser| parser.typed_value().map(|value| values.push(value)))
    }

    pub(super) fn typed_constant(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Value> {
        let at = self.token.start;
        match (self.token.kind, self.word()) {
            (Kind::Integer, _) => {
                let width = self.ctx.int_width(ty).ok_or_else(|| self.misfit(ty))?;
                if width > 128 {
                    self.spend(at, width as usize / 8)?;
                }
                let number = literal::integer(&self.take(), width);
                Ok(self.ctx.const_int(ty, number))
            }
            (Kind::Global | Kind::GlobalId, _) => self.global(ty).map(Value::from),
            (Kind::Float, _) | (_, b"inf" | b"nan" | b"qnan") => {
                let format = self.ctx.float_format(ty).ok_or_else(|| self.misfit(ty))?;
                let number = literal::float(self.token.text, format)
                    .map_err(|reason| self.misfit_because(ty, &format!(", {reason}")))?;
                self.advance();
                Ok(self.ctx.const_float(ty, number))
            }
            (_, word @ (b"null" | b"true" | b"false" | b"none")) => {
                let fits = match word {
                    b"null" => self.ctx.is_pointer(ty),
                    b"none" => ty == Type::TOKEN,
                    _ => ty == Type::I1,
                };
                if !fits {
                    return Err(self.misfit(ty));
                }
                self.advance();
                Ok(if word == b"true" { self.ctx.const_bool(true) } else { self.ctx.zero(ty) })
            }
            (_, word @ (b"poison" | b"undef")) => {
                self.build(at, |ctx| ctx.check_constant_type(ty))?;
                self.advance();
                Ok(if word == b"undef" { self.ctx.undef(ty) } else { self.ctx.poison(ty) })
            }
            (_, b"zeroinitializer") => {
                self.build(at, |ctx| ctx.check_zero_type(ty))?;
                self.spend(at, self.ctx.int_width(ty).unwrap_or(0) as usize / 8)?;
                self.advance();
                Ok(self.ctx.zero(ty))
            }
            _ => {
                let value = self.nested(|parser| parser.compound_constant(ty))?;
                self.build(at, |ctx| ctx.expect_type(value, ty)).map(|_| value)
            }
        }
    }

    /// The fault of a current token that cannot start a constant of type `ty`.
    #[cold]
    fn misfit(&self, ty: Type) -> Fault {
        let lacks_point = self.at(Kind::Integer) && self.ctx.float_format(ty).is_some();
        self.misfit_because(ty, if lacks_point { ", which needs a decimal point" } else { "" })
    }

    #[cold]
    fn misfit_because(&self, ty: Type, hint: &str) -> Fault {
        let (found, hint) = (self.spelling(self.token.start), hint.to_owned());
        self.blame(self.token.start, error!(Type, "`", found, "` is no constant of type ", ty, hint))
    }

    fn compound_constant(&mut self, ty: Type) -> Parsed<Value> {
        let at = self.token.start;
        if matches!(self.token.kind, Kind::OpenBracket | Kind::OpenBrace | Kind::Less) {
            return self.aggregate(ty);
        }
        if let Some(opcode) = Opcode::from_name(self.word()) {
            return self.expression(opcode);
        }
        if self.eat_word("c") {
            let bytes = self.string()?;
            self.build(at, |ctx| ctx.const_string(&bytes))
        } else if self.eat_word("splat") {
            let lane = self.parenthesized(Self::typed_constant)?;
            self.build(at, |ctx| ctx.const_splat(ty, lane))
        } else if self.eat_word("blockaddress") {
            let block = self.parenthesized(|parser| {
                let function = parser.global(ty)?;
                parser.expect(Kind::Comma)?;
                parser.addressed_block(function)
            })?;
            self.build(at, |ctx| ctx.block_address(block))
        } else if self.eat_word("dso_local_equivalent") {
            let function = self.global(ty)?;
            self.globals.must_be_functions.push((function, at));
            self.build(at, |ctx| ctx.const_wrapper(ConstantKind::DsoLocalEquivalent, &[function.into()]))
        } else if self.eat_word("no_cfi") {
            let global = self.global(ty)?;
            self.build(at, |ctx| ctx.const_wrapper(ConstantKind::NoCfi, &[global.into()]))
        } else if self.eat_word("ptrauth") {
            self.signed_pointer(at)
        } else if matches!(self.token.kind, Kind::Local | Kind::LocalId) {
            Err(self.unexpected("a constant"))
        } else {
            Err(self.unexpected("a value"))
        }
    }

    fn aggregate(&mut self, ty: Type) -> Parsed<Value> {
        let at = self.token.start;
        let (open, close, packed) = match &self.ctx[ty].kind {
            TypeKind::Array { .. } => (Kind::OpenBracket, Kind::CloseBracket, false),
            TypeKind::Vector { .. } => (Kind::Less, Kind::Greater, false),
            TypeKind::Struct(body) => (Kind::OpenBrace, Kind::CloseBrace, body.packed),
            _ => return Err(self.misfit(ty)),
        };
        if packed {
            self.expect(Kind::Less)?;
        }
        self.expect(open)?;
        if self.ctx.element_count(ty) == Some(0) && self.eat(Kind::CloseBracket) {
            // LLVM reads `[]` so.
            return Ok(self.ctx.poison(ty));
        }
        if let Some(bytes) = self.plain_numbers(ty, close) {
            return self.build(at, |ctx| ctx.const_data(ty, bytes.into()));
        }
        let mut elements = Operands::new();
        self.list(close, |parser| parser.typed_constant().map(|element| elements.push(element)))?;
        if packed {
            self.expect(Kind::Greater)?;
        }
        self.build(at, |ctx| ctx.const_aggregate(ty, &elements))
    }

    /// The packed elements up to `close`, if all are plain numbers; otherwise nothing is read. This makes no
    /// constant for each element.
    fn plain_numbers(&mut self, ty: Type, close: Kind) -> Option<Vec<u8>> {
        let size = self.ctx.packed_element_size(ty)?;
        let format = self.ctx.float_format(self.ctx.element_type(ty, 0)?);
        let bits = |ty: Token, number: Token| match format {
            Some(format) if number.kind == Kind::Float && ty.text == format.name().as_bytes() => {
                literal::float(number.text, format)
                    .ok()
                    .filter(|_| ty.kind == Kind::Word)
                    .map(|it| it.bits() as u64)
            }
            None if (ty.kind, ty.number, number.kind) == (Kind::IntType, 8 * size as u64, Kind::Integer) => {
                literal::small_integer(&number).map(|it| it as u64)
            }
            _ => None,
        };
        let (mut lexer, mut element, mut bytes) = (self.lexer.clone(), self.token, Vec::new());
        let mut next = || lexer.next_token_out_of_line();
        loop {
            checkpoint_at(element.start);
            bytes.extend_from_slice(&bits(element, next())?.to_le_bytes()[..size]);
            let separator = next().kind;
            element = next();
            if separator == close {
                (self.lexer, self.token) = (lexer, element);
                return Some(bytes);
            }
            if separator != Kind::Comma {
                return None;
            }
        }
    }

    /// What follows `ptrauth`.
    fn signed_pointer(&mut self, at: usize) -> Parsed<Value> {
        let mut operands = self.constant_operands()?;
        let defaults = [Type::I64, Type::PTR, Type::PTR];
        if let Some(missing) = operands.len().checked_sub(2).and_then(|given| defaults.get(given..)) {
            operands.extend(missing.iter().map(|&ty| self.ctx.zero(ty)));
        }
        self.build(at, |ctx| {
            ctx.check_signed_pointer(&operands)?;
            ctx.const_wrapper(ConstantKind::PtrAuth, &operands)
        })
    }

    /// Typed constants in parentheses.
    pub(super) fn constant_operands(&mut self) -> Parsed<Operands> {
        let mut operands = Operands::new();
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |parser| parser.typed_constant().map(|operand| operands.push(operand)))?;
        Ok(operands)
    }
}
