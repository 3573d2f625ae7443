//! Building one instruction for a user, with each check made once.
//!
//! An operand is looked at once, when it is taken. Whatever is not evident from that is left to `Builder`, which
//! has every rule and every message.

use smallvec::SmallVec;

use crate::ir::*;

/// A live value, with its type. Only `Site::take` gives one that names something of a module.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub ty: Type,
}

#[inline]
fn values(operands: &[Operand]) -> SmallVec<[Value; 8]> {
    let mut values = SmallVec::new();
    for operand in operands {
        values.push(operand.value);
    }
    values
}

/// Where an instruction is about to go.
#[derive(Clone, Copy)]
pub struct Place {
    pub function: Global,
    pub block: Block,
    pub position: Position,
    /// Whether the position is the end of a block that has no terminator, where all the operands so far may be used.
    pub is_plain: bool,
    /// If the instruction is to be dropped, the block that holds those that were.
    pub limbo: Option<Block>,
}

/// A builder for one instruction.
pub struct Site<'c> {
    pub ctx: &'c mut Context,
    pub(super) place: Place,
    pub(super) fold: bool,
    pub(super) location: Option<Md>,
}

impl Site<'_> {
    #[inline(always)]
    pub fn reborrow(&mut self) -> Site<'_> {
        Site { ctx: self.ctx, ..*self }
    }

    #[inline(always)]
    pub fn builder(&mut self) -> Builder<'_> {
        Builder { ctx: self.ctx, position: self.place.position, fold: self.fold, location: self.location }
    }

    #[inline(always)]
    pub fn function(&self) -> Global {
        self.place.function
    }

    #[inline(always)]
    pub fn layout(&self) -> &DataLayout {
        self.ctx.layout_of(self.place.function)
    }

    /// `None` if it was erased.
    #[inline(always)]
    pub fn take(&mut self, held: Held<Value>) -> Option<Operand> {
        let (ctx, value, Place { function, block, limbo, .. }) = (&mut *self.ctx, held.id(), self.place);
        // Each kind that is common goes straight to its arena.
        let (ty, is_usable) = if let Some(inst) = value.as_inst() {
            let InstData { block: home, ty, .. } = ctx[held.with_id(inst).live(ctx)?];
            (ty, home == Some(block) || home.is_some_and(|home| ctx[home].function == Some(function)))
        } else if let Some(argument) = value.as_argument() {
            let ArgumentData { function: home, ty, .. } = ctx[held.with_id(argument).live(ctx)?];
            (ty, home == Some(function))
        } else {
            look_at(ctx, held, function)?
        };
        if !is_usable {
            if limbo.is_some() && is_dropped(ctx, value, limbo) {
                return Some(Operand { value: ctx.poison(ty), ty });
            }
            self.place.is_plain = false;
        }
        Some(Operand { value, ty })
    }

    /// An instruction, or the constant that it folds to. `given` is as for `Context::result_type`.
    #[inline(always)]
    pub fn build(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Operand],
        flags: Flags,
        detail: Detail,
    ) -> Result<Value> {
        if operands.iter().all(|operand| operand.value.is_constant()) {
            return fold(self.builder(), opcode, given, operands, flags, detail);
        }
        self.inst(opcode, given, operands, flags, detail)
    }

    /// An instruction that is never folded.
    #[inline(always)]
    pub fn inst(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Operand],
        flags: Flags,
        detail: Detail,
    ) -> Result<Value> {
        let Place { function, block, is_plain, .. } = self.place;
        if !is_plain {
            return insert(self.builder(), opcode, given, operands, flags, detail);
        }
        let ty = match self.ctx.evident_type(function, opcode, given, operands, flags, detail) {
            Some(ty) => ty,
            None => check(self.builder(), opcode, given, operands, flags, detail)?,
        };
        debug_assert_eq!(Some(ty), {
            self.builder().check(opcode, given, &values(operands), flags, detail).ok()
        });
        let values = operands.iter().map(|operand| operand.value);
        let inst = self.ctx.append_inst(block, opcode, ty, values, flags, detail);
        if self.location.is_some() {
            self.ctx.set_location(inst, self.location);
        }
        Ok(inst.into())
    }

    /// As `Builder::intrinsic_with`.
    #[inline(always)]
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        operands: &mut SmallVec<[Operand; 8]>,
        result: Option<Type>,
        flags: Flags,
    ) -> Result<Value> {
        let module = self.ctx[self.place.function].module;
        let known = if self.place.is_plain {
            self.ctx.recall_intrinsic(module, intrinsic, operands, result)
        } else {
            None
        };
        let Some((function, rests_on_types)) = known else {
            return self.builder().intrinsic_with(intrinsic, &values(operands), result, flags);
        };
        let (ty, function_type) = (self.ctx[function].ty, self.ctx[function].props.value_type);
        let ret = self.ctx.signature_of(function).ret;
        if !rests_on_types || !flags.is_empty() && !self.ctx.takes_fast_math(ret) {
            self.builder()
                .check_intrinsic_call(intrinsic, &values(operands), ret, flags)
                .map_err(|error| error.within(intrinsic.name()))?;
        }
        operands.push(Operand { value: function.into(), ty });
        self.build(Opcode::Call, Type::VOID, operands, flags, Detail::plain_call(function_type))
    }
}

/// The type of any value that is live, and whether code in `function` may use it.
#[inline(never)]
fn look_at(ctx: &Context, held: Held<Value>, function: Global) -> Option<(Type, bool)> {
    let value = held.id();
    if let Some(block) = value.as_block() {
        return Some((Type::LABEL, ctx[held.with_id(block).live(ctx)?].function == Some(function)));
    }
    if let Some(global) = value.as_global() {
        let GlobalData { ty, module, placed, .. } = ctx[held.with_id(global).live(ctx)?];
        return Some((ty, placed && module == ctx[function].module));
    }
    held.live(ctx)?;
    Some((ctx.type_of(value), ctx.asm_type(value).is_none() && ctx.check_visible(value, function).is_ok()))
}

/// Poison stands in for the result of a dropped instruction.
#[cold]
fn is_dropped(ctx: &Context, value: Value, limbo: Option<Block>) -> bool {
    value.as_inst().is_some_and(|inst| ctx[inst].block == limbo && ctx[inst].ty != Type::VOID)
}

#[cold]
fn fold(
    mut builder: Builder,
    opcode: Opcode,
    given: Type,
    operands: &[Operand],
    flags: Flags,
    detail: Detail,
) -> Result<Value> {
    builder.build(opcode, given, &values(operands), flags, detail)
}

#[cold]
fn insert(
    mut builder: Builder,
    opcode: Opcode,
    given: Type,
    operands: &[Operand],
    flags: Flags,
    detail: Detail,
) -> Result<Value> {
    builder.inst(opcode, given, &values(operands), flags, detail).map(Value::from)
}

/// As `Builder::check`, for usable operands at an open end. Few opcodes have more to ask of their place.
#[inline(never)]
fn check(
    mut builder: Builder,
    opcode: Opcode,
    given: Type,
    operands: &[Operand],
    flags: Flags,
    detail: Detail,
) -> Result<Type> {
    let values = values(operands);
    if opcode.is_terminator() || matches!(opcode, Opcode::Phi | Opcode::PtrToAddr) {
        builder.check(opcode, given, &values, flags, detail)
    } else {
        builder.ctx.result_type(opcode, given, &values, flags, detail)
    }
}
