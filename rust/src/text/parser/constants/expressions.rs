//! Constant expressions, which the context folds as LLVM's parser does.

use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::code::instructions::Operands;
use crate::text::parser::error::{Parsed, fail};
use crate::text::parser::{Parser, literal};

impl Parser<'_, '_> {
    /// The current token is the opcode.
    pub fn expression(&mut self, opcode: Opcode) -> Parsed<Value> {
        use Opcode::*;
        let at = self.take().start;
        let mut expr = ConstantExpr { opcode, flags: Flags::NONE, source: None, in_range: None };
        let mut given = Type::VOID;
        let operands = match opcode {
            GetElementPtr => self.address_expression(&mut expr)?,
            Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast => {
                self.parenthesized(|parser| {
                    let value = parser.typed_constant()?;
                    parser.expect_word("to")?;
                    given = parser.ty()?;
                    Ok(Operands::from_slice(&[value]))
                })?
            }
            Add | Sub | Xor | ExtractElement | InsertElement | ShuffleVector => {
                expr.flags = self.flags();
                self.constant_operands()?
            }
            _ => {
                return fail(
                    at,
                    format!("LLVM 22 has no constant expression `{}`: use an instruction", opcode.name()),
                );
            }
        };
        if let (ShuffleVector, &[_, _, mask]) = (opcode, &*operands) {
            self.spend_on_mask(at, mask)?;
        }
        self.build(at, |ctx| ctx.const_expr(expr, given, &operands))
    }

    fn address_expression(&mut self, expr: &mut ConstantExpr) -> Parsed<Operands> {
        expr.flags = self.flags();
        let mut bounds = None;
        if self.eat_word("inrange") {
            bounds = Some(self.parenthesized(|parser| {
                let start = parser.expect_token(Kind::Integer)?;
                parser.expect(Kind::Comma)?;
                Ok((start, parser.expect_token(Kind::Integer)?))
            })?);
        }
        self.expect(Kind::OpenParen)?;
        let (at, source) = (self.token.start, self.ty()?);
        if self.ctx.is_scalable(source) {
            return fail(at, "a constant getelementptr cannot step over a scalable type");
        }
        expr.source = Some(source);
        let mut operands = Operands::new();
        while self.eat(Kind::Comma) {
            operands.push(self.typed_constant()?);
        }
        self.expect(Kind::CloseParen)?;
        if let (Some((start, end)), Some(&base)) = (bounds, operands.first()) {
            let width = self.layout.index_bits(self.ctx.address_space(self.ctx.type_of(base)).unwrap_or(0));
            self.spend(start.start, width as usize / 4)?;
            let (low, high) = (literal::integer(&start, width), literal::integer(&end, width));
            if low.cmp_signed(&high).is_ge() {
                return fail(start.start, "the end of `inrange` must be greater than its start");
            }
            expr.in_range = Some((low, high));
        }
        Ok(operands)
    }
}
