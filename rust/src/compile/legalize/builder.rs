//! The builder that makes only legal code.

use std::ops::DerefMut;

use smallvec::SmallVec;

use super::{Action, Legalizer, Term};
use crate::ir::*;

pub(super) struct LegalBuilder<'a>(&'a Legalizer);

impl Legalizer {
    pub(super) fn builder(&self) -> LegalBuilder<'_> {
        LegalBuilder(self)
    }

    /// Makes instructions as they are, and gives the value that `make` does.
    pub(super) fn verbatim<V: Into<Value>>(&self, make: impl FnOnce(&mut Unchecked) -> V) -> Term<'_> {
        let value = make(&mut Unchecked::new(&mut self.edit(), self.position.get()));
        self.term(value.into())
    }
}

impl<'a> Build for LegalBuilder<'a> {
    type Value = Term<'a>;
    type Inst = Term<'a>;

    fn context(&mut self) -> impl DerefMut<Target = Context> {
        self.0.edit()
    }

    fn existing(&self, value: Value) -> Term<'a> {
        self.0.term(value)
    }

    fn build(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Term<'a> {
        let known = trivial_result(&mut self.0.edit(), opcode, ty, operands);
        match known {
            Some(value) => self.existing(value),
            None => self.inst(opcode, ty, operands, flags, detail),
        }
    }

    /// Flags only promise, so they are dropped.
    fn inst(&mut self, opcode: Opcode, ty: Type, operands: &[Value], _: Flags, detail: Detail) -> Term<'a> {
        let operands: SmallVec<[Term; 4]> = operands.iter().map(|&value| self.0.term(value)).collect();
        self.0.emit(Action::Inst(opcode, detail), ty, &operands)
    }
}

/// Rules are written for any width, and meet many zero words and constant conditions. The optimiser's
/// simplifier won't do here: it may reach back to a value whose type is not legal.
fn trivial_result(ctx: &mut Context, opcode: Opcode, ty: Type, operands: &[Value]) -> Option<Value> {
    use Opcode::*;
    let is_zero = |value| ctx.as_int(value).is_some_and(|it| it.is_zero());
    match (opcode, operands) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, &[a, b]) if is_zero(b) => Some(a),
        (Add | Or | Xor, &[a, b]) if is_zero(a) => Some(b),
        (Shl | LShr | AShr | And, &[a, _]) if is_zero(a) => Some(a),
        (And, &[_, b]) if is_zero(b) => Some(b),
        (And, &[a, b]) => ctx.as_int(b)?.is_all_ones().then_some(a),
        (Select, &[_, then, otherwise]) if then == otherwise => Some(then),
        (Select, &[condition, then, otherwise]) => {
            Some(if ctx.as_int(condition)?.is_one() { then } else { otherwise })
        }
        (Trunc | ZExt | SExt, &[value]) => {
            let (int, width) = (ctx.as_int(value)?, ctx.scalar_bits(ty));
            let resized = if opcode == SExt { int.resize_signed(width) } else { int.resize_unsigned(width) };
            Some(ctx.const_int(ty, resized))
        }
        _ => None,
    }
}
