//! `Build` for the builders that check nothing, and build only what does not fold.

use std::ops::DerefMut;

use crate::ir::*;

/// The policy of such a builder: what it folds, and where it puts the rest.
pub trait Folding {
    fn context_mut(&mut self) -> &mut Context;

    /// A value that exists already, or a constant, that stands for the computation.
    fn folded(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Option<Value>;

    fn place(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst;
}

impl<T: Folding> Build for T {
    type Value = Value;
    type Inst = Inst;

    fn context(&mut self) -> impl DerefMut<Target = Context> {
        self.context_mut()
    }

    fn existing(&self, value: Value) -> Value {
        value
    }

    fn build(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Value {
        self.folded(opcode, ty, operands, flags, detail)
            .unwrap_or_else(|| self.place(opcode, ty, operands, flags, detail).into())
    }

    fn inst(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst {
        self.place(opcode, ty, operands, flags, detail)
    }
}
