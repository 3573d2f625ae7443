//! Building one instruction for a user, with each check made once.
//!
//! An operand is looked at when it is taken, and carries what that showed. Whatever is not evident from it is
//! left to `Builder`, which has every rule and every message.

use smallvec::SmallVec;

use crate::ir::*;

/// A live value, with its type.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub ty: Type,
    status: Status,
}

/// A whole word, so that an operand is two words with no padding, and stays in registers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
enum Status {
    /// Any instruction at the site may use it.
    Usable,
    Unchecked,
}

impl Operand {
    /// For a constant of type `ty` that names nothing of a module, such as a number.
    #[inline(always)]
    pub fn number(value: Value, ty: Type) -> Operand {
        Operand::new(value, ty, true)
    }

    #[inline(always)]
    fn new(value: Value, ty: Type, is_usable: bool) -> Operand {
        Operand { value, ty, status: if is_usable { Status::Usable } else { Status::Unchecked } }
    }
}

#[inline]
fn values(operands: &[Operand]) -> SmallVec<[Value; 8]> {
    let mut values = SmallVec::new();
    for operand in operands {
        values.push(operand.value);
    }
    values
}

#[inline(always)]
fn are_usable(operands: &[Operand]) -> bool {
    operands.iter().all(|operand| operand.status == Status::Usable)
}

/// Where an instruction is about to go.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub function: Global,
    pub block: Block,
    pub position: Position,
    /// Whether the position is the end of a block that has no terminator.
    pub is_open_end: bool,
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
        if let Some(inst) = value.as_inst() {
            let InstData { block: home, ty, .. } = ctx[held.with_id(inst).live(ctx)?];
            if home == Some(block) || ctx.function_of(inst) == Some(function) {
                return Some(Operand::new(value, ty, true));
            }
        } else if let Some(argument) = value.as_argument() {
            let ArgumentData { function: home, ty, .. } = ctx[held.with_id(argument).live(ctx)?];
            return Some(Operand::new(value, ty, home == Some(function)));
        } else if let Some(block) = value.as_block() {
            let home = ctx[held.with_id(block).live(ctx)?].function;
            return Some(Operand::new(value, Type::LABEL, home == Some(function)));
        }
        let (ty, is_usable) = look_at(ctx, held, function)?;
        if !is_usable && limbo.is_some() && is_dropped(ctx, value, limbo) {
            return Some(Operand::number(ctx.poison(ty), ty));
        }
        Some(Operand::new(value, ty, is_usable))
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
        let Place { function, block, is_open_end, .. } = self.place;
        if !is_open_end || !are_usable(operands) {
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
        let is_plain = self.place.is_open_end && are_usable(operands);
        let known =
            if is_plain { self.ctx.recall_intrinsic(module, intrinsic, operands, result) } else { None };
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
        operands.push(Operand::new(function.into(), ty, true));
        self.build(Opcode::Call, Type::VOID, operands, flags, Detail::plain_call(function_type))
    }
}

/// The type of any value that is live, and whether code in `function` may use it.
#[inline(never)]
fn look_at(ctx: &Context, held: Held<Value>, function: Global) -> Option<(Type, bool)> {
    let value = held.live(ctx)?;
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
