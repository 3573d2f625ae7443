//! What every `Instruction` can do.

pub mod details;
mod operands;

use crate::python::prelude::*;
use crate::python::support::args::flags;

facts! { PyInstruction:
    /// Its mnemonic.
    opcode(ctx, inst) => ctx[inst].opcode.name();
    /// The values that it uses.
    operands(ctx, inst) => Output::list(ctx, ctx.counted_operands(inst));
    /// `None` while it is detached.
    block(ctx, inst) => ctx[inst].block;
    /// `None` while it, or its block, is detached.
    function(ctx, inst) => ctx.function_of(inst);
    /// The instruction before it in its block.
    previous(ctx, inst) => ctx[inst].previous;
    /// The instruction after it in its block.
    next(ctx, inst) => ctx[inst].next;
    /// Its optional flags, fast-math ones too. `inbounds` implies `nusw`, which is then not listed.
    flags(ctx, inst) => ctx[inst].flags;
    /// The blocks that it may go on to, one for each edge.
    successors(ctx, inst) => Output::list(ctx, ctx.inst_successors(inst));
    /// Whether it ends a block.
    is_terminator(ctx, inst) => ctx[inst].opcode.is_terminator();
    /// Whether its first two operands can be exchanged with no other change.
    is_commutative(ctx, inst) => ctx.is_commutative(inst);
    /// Whether it may read memory.
    may_read_memory(ctx, inst) => ctx.may_read_memory(inst);
    /// Whether it may write memory.
    may_write_memory(ctx, inst) => ctx.may_write_memory(inst);
    /// Whether it may write memory, throw or never finish.
    has_side_effects(ctx, inst) => ctx.has_side_effects(inst);
    /// Whether it is harmless to run it where it would not have run.
    is_safe_to_speculate(ctx, inst) => ctx.is_safe_to_speculate(inst);
}

impl State {
    /// Sets the operand at `place`, among all operands. A Python number takes the type of the old one.
    #[inline]
    pub fn assign(&mut self, inst: Inst, place: usize, value: &Arg) -> Result<()> {
        let InstData { opcode, detail, .. } = self[inst];
        let ty = self.type_of(self.operand_at(inst, place));
        let value = self.operand(value, ty, Fit::of(opcode, detail)).map_err(|error| error.within(opcode))?;
        self.checked_set_operand(inst, place, value)
    }

    #[inline]
    pub fn operand_at(&self, inst: Inst, place: usize) -> Value {
        self.ir.operand(inst, place)
    }
}

actions! { PyInstruction:
    /// Replaces one of its `operands`.
    set_operand(ctx, inst, index, value) => {
        let place = ctx.operand_place(inst, index.count("an operand index")?)?;
        ctx.assign(inst, place, &value)
    };
    /// Replaces one of its `successors`. Phis are left as they are.
    set_successor(ctx, inst, index, block) => {
        let block = ctx.get(&block)?;
        ctx.set_successor(inst, index.count("a successor index")?, block)
    };
    /// Exchanges the operands of a commutative operation or a comparison, whose predicate turns with them.
    swap_operands(ctx, inst) => ctx.swap_operands(inst);
    /// Keeps only the flags and metadata that `other` has too, so that it can stand for both.
    intersect_flags(ctx, inst, other) => ctx.get(&other).map(|other| ctx.intersect_flags(inst, other));
    /// Puts it, or moves it, just before another instruction.
    insert_before(ctx, inst, other) => ctx.get(&other).and_then(|other| ctx.move_inst(inst, Position::Before(other)));
    /// Puts it, or moves it, just after another instruction.
    insert_after(ctx, inst, other) => ctx.get(&other).and_then(|other| ctx.move_inst(inst, Position::After(other)));
    /// Puts it, or moves it, at the end of a block.
    insert_at_end(ctx, inst, block) => ctx.get(&block).and_then(|block| ctx.move_inst(inst, Position::End(block)));
    /// Takes it out of its block. It keeps its operands and its uses.
    detach(ctx, inst) => {
        ctx.detach_inst(inst);
        Ok(())
    };
    /// Erases it. Raises `InUseError`, naming the users, while it has any.
    erase(ctx, inst) => ctx.erase_inst(inst);
}

#[pymethods]
impl PyInstruction {
    #[setter]
    fn set_flags(slf: &Bound<'_, Self>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let flags = flags(Some(value), "flags")?;
        slf.edit(|ctx, inst| ctx.checked_set_flags(inst, flags?))
    }

    /// A detached, unnamed copy, with the same flags, attributes, bundles and metadata.
    #[pyo3(name = "clone")]
    fn copy<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.make(|ctx, inst| Ok(ctx.clone_inst(inst)))
    }

    /// Whether the two differ at most in their names and metadata.
    fn is_identical_to<'py>(slf: &Bound<'py, Self>, other: Arg) -> Reply<'py> {
        slf.read(|ctx, inst| Ok(ctx.is_identical(inst, ctx.get(&other)?)))
    }

    /// Whether the two differ at most in their flags, names and metadata.
    fn is_identical_to_when_defined<'py>(slf: &Bound<'py, Self>, other: Arg) -> Reply<'py> {
        slf.read(|ctx, inst| Ok(ctx.is_identical_when_defined(inst, ctx.get(&other)?)))
    }

    /// Whether it comes before another instruction of its block. This takes constant time.
    fn comes_before<'py>(slf: &Bound<'py, Self>, other: Arg) -> Reply<'py> {
        slf.read(|ctx, inst| ctx.checked_comes_before(inst, ctx.get(&other)?))
    }
}
