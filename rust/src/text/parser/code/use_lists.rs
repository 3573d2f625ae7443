//! `uselistorder` directives, which are checked and then discarded.

use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::Parser;
use crate::text::parser::error::{Parsed, fail};
use crate::text::parser::tables::Key;

impl Parser<'_, '_> {
    /// `uselistorder i32 %x, { 1, 0 }`
    pub fn use_list_order(&mut self) -> Parsed<()> {
        self.advance();
        let value = self.typed_value()?;
        self.permutation(value)
    }

    /// `uselistorder_bb @f, %block, { 1, 0 }`
    pub fn block_use_list_order(&mut self) -> Parsed<()> {
        self.advance();
        let is_global = matches!(self.token.kind, Kind::Global | Kind::GlobalId);
        let symbol =
            self.globals.symbols.get(&Key::of(&self.token)).filter(|it| is_global && it.awaited_at.is_none());
        let Some(function) = symbol.map(|it| it.item).filter(|&it| self.ctx[it].first.is_some()) else {
            return Err(self.unexpected("a function that is defined above"));
        };
        self.advance();
        self.expect(Kind::Comma)?;
        let block = self.addressed_block(function)?;
        self.permutation(block.into())
    }

    fn permutation(&mut self, value: Value) -> Parsed<()> {
        self.expect(Kind::Comma)?;
        let at = self.token.start;
        self.expect(Kind::OpenBrace)?;
        let mut order = Vec::new();
        self.list(Kind::CloseBrace, |parser| parser.u32().map(|index| order.push(index)))?;
        let is_identity = |order: &[u32]| order.iter().zip(0..).all(|(&index, place)| index == place);
        let changes = !is_identity(&order);
        order.sort_unstable();
        if !changes || !is_identity(&order) {
            return fail(at, "expected the numbers from 0 up, each once, in another order");
        }
        // LLVM counts differently where constants or phis are the users, so only the rest is checked.
        let is_counted_alike = |user: Value| match user.kind() {
            ValueKind::Inst(inst) => value.as_block().is_none() || self.ctx[inst].opcode != Opcode::Phi,
            _ => user.as_constant().is_none(),
        };
        let users: Vec<_> = self.ctx.users(value).take(order.len() + 1).collect();
        let is_checked = value.as_constant().is_none() && value.as_metadata().is_none();
        if is_checked && users.len() != order.len() && users.into_iter().all(is_counted_alike) {
            return fail(at, "expected one number for each use of the value");
        }
        Ok(())
    }
}
