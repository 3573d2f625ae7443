//! Building the instructions that replace another. Nothing is checked, and what simplifies is not built.

use super::simplify::stored::load_constant;
use super::simplify::{Computation, simplify_computation};
use crate::ir::*;

pub struct Rewriter<'a> {
    pub ctx: &'a mut Context,
    pub layout: &'a DataLayout,
    /// New instructions go before it, and take its source location.
    pub before: Inst,
}

impl Folding for Rewriter<'_> {
    fn context_mut(&mut self) -> &mut Context {
        self.ctx
    }

    fn folded(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Option<Value> {
        simplify_computation(self.ctx, self.layout, Computation { opcode, ty, flags, detail }, operands)
    }

    fn place(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst {
        Unchecked::before(self.ctx, self.before).inst(opcode, ty, operands, flags, detail)
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(ctx: &'a mut Context, layout: &'a DataLayout, before: Inst) -> Self {
        Self { ctx, layout, before }
    }

    /// A plain load, or the constant that it would read.
    pub fn read(&mut self, ty: Type, pointer: Value, align: Align) -> Value {
        load_constant(self.ctx, self.layout, pointer, 0, ty)
            .unwrap_or_else(|| self.load(ty, pointer, Access::plain(align)).into())
    }

    /// `None` if the module has something else under the intrinsic's name.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Option<Value> {
        Builder::before(self.ctx, self.before).intrinsic(intrinsic, arguments).ok()
    }

    /// `a` if `a predicate b`, and else `b`, as an intrinsic. The predicate is an ordering.
    pub fn min_or_max(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
        use IntPredicate::*;
        let intrinsic = match predicate {
            Sgt | Sge => Intrinsic::Smax,
            Slt | Sle => Intrinsic::Smin,
            Ugt | Uge => Intrinsic::Umax,
            Ult | Ule => Intrinsic::Umin,
            Eq | Ne => return None,
        };
        self.intrinsic(intrinsic, &[a, b])
    }

    /// As `min_or_max`, or else as a `select`.
    pub fn extremum(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.min_or_max(predicate, a, b).unwrap_or_else(|| {
            let holds = self.icmp(predicate, a, b);
            self.select(holds, a, b)
        })
    }
}
