//! Making instructions at a position, with every check or with none.

use std::ops::DerefMut;

use smallvec::SmallVec;

use crate::error;
use crate::ir::*;

/// Checks each instruction. A call that fails changes nothing.
pub struct Builder<'c> {
    pub ctx: &'c mut Context,
    /// `After` moves along as instructions are made.
    pub position: Position,
    /// Whether constant operands give a constant.
    pub fold: bool,
    /// The `!dbg` of what is made.
    pub location: Option<Md>,
}

impl<'c> Builder<'c> {
    #[inline]
    pub fn new(ctx: &'c mut Context, position: Position) -> Self {
        Self { ctx, position, fold: true, location: None }
    }

    /// What it makes goes before `inst`, and takes its source location.
    #[inline]
    pub fn before(ctx: &'c mut Context, inst: Inst) -> Self {
        Self { location: ctx.location(inst), ..Self::new(ctx, Position::Before(inst)) }
    }

    /// The function, the block, and the instruction that follows the position.
    #[inline]
    pub fn place(&self) -> Result<(Global, Block, Option<Inst>)> {
        let detached = || error!(Value, "the builder's position is detached from any function");
        let (block, next) = self.ctx.resolve_position(self.position).ok_or_else(detached)?;
        Ok((self.ctx[block].function.ok_or_else(detached)?, block, next))
    }

    #[inline]
    pub fn function(&self) -> Result<Global> {
        Ok(self.place()?.0)
    }

    #[inline]
    pub fn module(&self) -> Result<Module> {
        Ok(self.ctx[self.function()?].module)
    }

    #[inline]
    pub fn layout(&self) -> Result<&DataLayout> {
        Ok(self.ctx.layout_of(self.function()?))
    }

    /// Makes every check, and returns the type. `given` is as for `Context::result_type`.
    #[inline]
    pub fn check(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Type> {
        let ty = self.ctx.result_type(opcode, given, operands, flags, detail)?;
        self.check_place(opcode, operands).map_err(|error| error.within(opcode))?;
        if opcode == Opcode::PtrToAddr {
            self.layout()?.check_address_width(self.ctx, self.ctx.type_of(operands[0]), ty)?;
        }
        Ok(ty)
    }

    #[inline]
    pub fn check_place(&self, opcode: Opcode, operands: &[Value]) -> Result<()> {
        let (function, block, next) = self.place()?;
        let previous = next.map_or(self.ctx[block].last, |next| self.ctx[next].previous);
        self.ctx.check_neighbours(opcode, block, previous, next)?;
        self.ctx.check_operands_in(function, opcode, operands)
    }

    /// Makes and places an instruction of type `ty`, with no check at all. Every kind of builder ends here.
    #[inline]
    pub fn insert(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Inst {
        let inst = self.ctx.create_inst(opcode, ty, operands, flags, detail);
        self.ctx.place_inst(inst, self.position);
        if self.location.is_some() {
            self.ctx.set_location(inst, self.location);
        }
        if let Position::After(_) = self.position {
            self.position = Position::After(inst);
        }
        inst
    }

    /// An instruction that is all opcode and operands, such as `extractelement`.
    #[inline]
    pub fn plain(&mut self, opcode: Opcode, operands: &[Value]) -> Result<Value> {
        self.build(opcode, Type::VOID, operands, Flags::NONE, Detail::None)
    }

    /// By default one element, at the type's preferred alignment, in the data layout's stack space.
    pub fn alloca(
        &mut self,
        ty: Type,
        count: Option<Value>,
        align: Option<Align>,
        space: Option<u64>,
    ) -> Result<Inst> {
        let layout = self.layout()?;
        let align = align.unwrap_or_else(|| layout.preferred_align_of(self.ctx, ty));
        let pointer = self.ctx.pointer_type(space.unwrap_or(layout.alloca_address_space().into()))?;
        self.stack_slot(pointer, ty, count, align)
    }

    /// A plain access at the type's own alignment.
    #[inline]
    pub fn access_to(&self, ty: Type) -> Result<Access> {
        Ok(Access::plain(self.layout()?.align_of(self.ctx, ty)))
    }

    pub fn gep(&mut self, source: Type, base: Value, indices: &[Value], flags: Flags) -> Result<Value> {
        let operands: SmallVec<[Value; 8]> = std::iter::once(base).chain(indices.iter().copied()).collect();
        self.build(Opcode::GetElementPtr, Type::VOID, &operands, flags, Detail::Gep { source })
    }

    /// An `extractvalue`, `insertvalue` or `shufflevector`.
    pub fn indexed(&mut self, opcode: Opcode, operands: &[Value], indices: &[u32]) -> Result<Value> {
        let detail = Detail::Indices(self.ctx.indices(indices));
        self.build(opcode, Type::VOID, operands, Flags::NONE, detail)
    }

    /// A direct call, with the function's calling convention.
    pub fn call(&mut self, function: Global, args: &[Value], flags: Flags) -> Result<Inst> {
        let GlobalProps { value_type, calling_convention, .. } = self.ctx[function].props;
        let site = self.ctx.call_site(CallSite { calling_convention, ..CallSite::default() });
        let operands: SmallVec<[Value; 8]> = args.iter().copied().chain([function.into()]).collect();
        self.inst(
            Opcode::Call,
            Type::VOID,
            &operands,
            flags,
            Detail::Call { function_type: value_type, site, tail: None },
        )
    }
}

impl Build for Builder<'_> {
    type Value = Result<Value>;
    type Inst = Result<Inst>;

    #[inline]
    fn context(&mut self) -> impl DerefMut<Target = Context> {
        &mut *self.ctx
    }

    #[inline]
    fn existing(&self, value: Value) -> Result<Value> {
        Ok(value)
    }

    /// `given` is as for `Context::result_type`.
    fn build(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Value> {
        let ty = self.check(opcode, given, operands, flags, detail)?;
        if self.fold && operands.iter().all(|operand| operand.is_constant()) {
            let layout = self.layout()?.clone();
            if let Some(folded) = fold::fold(self.ctx, &layout, opcode, ty, operands, flags, detail) {
                return Ok(folded);
            }
        }
        Ok(self.insert(opcode, ty, operands, flags, detail).into())
    }

    fn inst(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Inst> {
        let ty = self.check(opcode, given, operands, flags, detail)?;
        Ok(self.insert(opcode, ty, operands, flags, detail))
    }
}

/// Makes just what it is asked for, for edits that keep the IR valid themselves.
pub struct Unchecked<'c> {
    builder: Builder<'c>,
    origin: Option<Origin>,
}

impl<'c> Unchecked<'c> {
    #[inline]
    pub fn new(ctx: &'c mut Context, position: Position) -> Self {
        Self { builder: Builder::new(ctx, position), origin: None }
    }

    /// What it makes goes before `inst`, and takes its source location and its origin.
    #[inline]
    pub fn before(ctx: &'c mut Context, inst: Inst) -> Self {
        Self { origin: ctx.origin(inst).cloned(), builder: Builder::before(ctx, inst) }
    }
}

impl Build for Unchecked<'_> {
    type Value = Value;
    type Inst = Inst;

    fn context(&mut self) -> impl DerefMut<Target = Context> {
        self.builder.context()
    }

    fn existing(&self, value: Value) -> Value {
        value
    }

    fn build(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Value {
        self.inst(opcode, ty, operands, flags, detail).into()
    }

    #[inline]
    fn inst(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst {
        let inst = self.builder.insert(opcode, ty, operands, flags, detail);
        if let Some(origin) = &self.origin {
            self.builder.ctx.set_origin(inst, origin.clone());
        }
        inst
    }
}
