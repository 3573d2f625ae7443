//! Checked construction of instructions at a position. A call that fails changes nothing.

use smallvec::SmallVec;

use crate::error;
use crate::ir::*;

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

    /// Any instruction, or the constant that it folds to.
    pub fn build(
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

    /// Any instruction, never folded.
    pub fn inst(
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

    /// Makes an instruction of type `ty` with no check at all.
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

    /// An instruction that is all opcode and operands, such as `select`, `freeze` or `extractelement`.
    #[inline]
    pub fn plain(&mut self, opcode: Opcode, operands: &[Value]) -> Result<Value> {
        self.build(opcode, Type::VOID, operands, Flags::NONE, Detail::None)
    }

    #[inline]
    pub fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value, flags: Flags) -> Result<Value> {
        self.build(opcode, Type::VOID, &[lhs, rhs], flags, Detail::None)
    }

    pub fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Result<Value> {
        self.build(Opcode::ICmp, Type::VOID, &[lhs, rhs], Flags::NONE, Detail::ICmp(predicate))
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Result<Value> {
        self.build(Opcode::FCmp, Type::VOID, &[lhs, rhs], Flags::NONE, Detail::FCmp(predicate))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Result<Value> {
        self.plain(Opcode::Select, &[condition, then, otherwise])
    }

    pub fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Result<Value> {
        self.build(opcode, ty, &[value], Flags::NONE, Detail::None)
    }

    /// A phi with no entries yet.
    pub fn phi(&mut self, ty: Type) -> Result<Inst> {
        self.inst(Opcode::Phi, ty, &[], Flags::NONE, Detail::None)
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
        let count = count.unwrap_or_else(|| self.ctx.const_i64(Type::I32, 1));
        let detail = Detail::Alloca { allocated: ty, align, inalloca: false, swifterror: false };
        self.inst(Opcode::Alloca, pointer, &[count], Flags::NONE, detail)
    }

    /// A plain access at the type's own alignment.
    #[inline]
    pub fn access_to(&self, ty: Type) -> Result<Access> {
        Ok(Access::plain(self.layout()?.align_of(self.ctx, ty)))
    }

    #[inline]
    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Result<Inst> {
        self.inst(Opcode::Load, ty, &[pointer], Flags::NONE, Detail::Access(access))
    }

    #[inline]
    pub fn store(&mut self, value: Value, pointer: Value, access: Access) -> Result<Inst> {
        self.inst(Opcode::Store, Type::VOID, &[value, pointer], Flags::NONE, Detail::Access(access))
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

    /// A terminator that is all opcode and operands.
    #[inline]
    pub fn terminate(&mut self, opcode: Opcode, operands: &[Value]) -> Result<Inst> {
        self.inst(opcode, Type::VOID, operands, Flags::NONE, Detail::None)
    }

    pub fn br(&mut self, block: Block) -> Result<Inst> {
        self.terminate(Opcode::Br, &[block.into()])
    }

    pub fn cond_br(&mut self, condition: Value, then: Block, otherwise: Block) -> Result<Inst> {
        self.terminate(Opcode::Br, &[condition, then.into(), otherwise.into()])
    }

    pub fn ret(&mut self, value: Option<Value>) -> Result<Inst> {
        self.terminate(Opcode::Ret, value.as_slice())
    }
}
