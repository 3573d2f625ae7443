//! Appending to a block with the fewest steps. It makes the builder's checks, each operand's all at once.
//!
//! `None` says only that nothing was made: the builder then gives the reason, or makes it after all.

use crate::ir::*;

/// The end of a block that has a function and no terminator. It stays good while the only edits are
/// `try_append`s of what is no terminator.
pub struct OpenEnd {
    block: Block,
    pub function: Global,
    /// Those of the built-in types, as far as they were needed.
    aligns: [Option<Align>; Type::FP128.index() + 1],
}

impl OpenEnd {
    #[inline(always)]
    pub fn align_of(&mut self, ctx: &Context, ty: Type) -> Align {
        if let Some(&Some(align)) = self.aligns.get(ty.index()) { align } else { self.find_align(ctx, ty) }
    }

    #[inline(never)]
    fn find_align(&mut self, ctx: &Context, ty: Type) -> Align {
        let align = ctx.layout_of(self.function).align_of(ctx, ty);
        if let Some(known) = self.aligns.get_mut(ty.index()) {
            *known = Some(align);
        }
        align
    }
}

/// A live value that code at the open end may use.
#[derive(Clone, Copy)]
pub struct Usable {
    value: Value,
    ty: Type,
}

impl Usable {
    /// For a number of type `ty`, which any code may use.
    #[inline(always)]
    pub fn number(value: Value, ty: Type) -> Usable {
        Usable { value, ty }
    }

    #[inline(always)]
    pub fn ty(self) -> Type {
        self.ty
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        self.value
    }
}

impl Context {
    #[inline(always)]
    pub fn open_end(&self, block: Block) -> Option<OpenEnd> {
        let BlockData { function, last, .. } = self[block];
        let is_open = last.is_none_or(|last| !self[last].opcode.is_terminator());
        (is_open && !self.has_debug_records()).then_some(OpenEnd {
            block,
            function: function?,
            aligns: [None; _],
        })
    }

    #[inline(always)]
    pub fn usable(&self, end: &OpenEnd, held: Held<Value>) -> Option<Usable> {
        let value = held.id();
        let ty = if let Some(inst) = value.as_inst() {
            let InstData { block, ty, .. } = self[held.with_id(inst).live(self)?];
            if block != Some(end.block) && self[block?].function != Some(end.function) {
                return None;
            }
            ty
        } else if let Some(argument) = value.as_argument() {
            let ArgumentData { function, ty, .. } = self[held.with_id(argument).live(self)?];
            if function != Some(end.function) {
                return None;
            }
            ty
        } else {
            self.type_if_usable(end, held)?
        };
        Some(Usable { value, ty })
    }

    #[inline(never)]
    fn type_if_usable(&self, end: &OpenEnd, held: Held<Value>) -> Option<Type> {
        let value = held.live(self)?;
        let is_asm = matches!(self.constant_kind(value), Some(ConstantKind::InlineAsm(_)));
        (!is_asm && self.check_visible(value, end.function).is_ok()).then(|| self.type_of(value))
    }

    /// As `Builder::inst`, compiled into its caller. The opcode allows the flags.
    #[inline(always)]
    pub fn try_append<const N: usize>(
        &mut self,
        end: &OpenEnd,
        opcode: Opcode,
        given: Type,
        operands: [Usable; N],
        flags: Flags,
        detail: Detail,
    ) -> Option<Inst> {
        let mut values = [Value::ABSENT; N];
        for index in 0..N {
            values[index] = operands[index].value;
        }
        let ty = match self.evident_type(opcode, given, &operands, flags, detail) {
            Some(ty) => ty,
            None => self.checked_type(end, opcode, given, &{ values }, flags, detail)?,
        };
        debug_assert_eq!(Some(ty), self.checked_type(end, opcode, given, &values, flags, detail));
        self.append_inst(end.block, opcode, ty, values, flags, detail)
    }

    #[inline(never)]
    fn checked_type(
        &self,
        end: &OpenEnd,
        opcode: Opcode,
        given: Type,
        values: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Option<Type> {
        let fits_here = self.check_neighbours(opcode, end.block, self[end.block].last, None).is_ok()
            && self.check_roles_in(end.function, opcode, values).is_ok();
        // The rule of `ptrtoaddr` needs the data layout.
        if !fits_here || opcode == Opcode::PtrToAddr {
            return None;
        }
        self.known_result_type(opcode, given, values, flags, detail)
    }

    /// What `checked_type` gives, where the ids of built-in scalar types already show it.
    #[inline(always)]
    fn evident_type(
        &self,
        opcode: Opcode,
        given: Type,
        operands: &[Usable],
        flags: Flags,
        detail: Detail,
    ) -> Option<Type> {
        let is_int = |ty| (Type::I1..=Type::I128).contains(&ty);
        let is_float = |ty| (Type::HALF..=Type::FP128).contains(&ty);
        let is_scalar = |ty| (Type::PTR..=Type::FP128).contains(&ty);
        let is_plain = matches!(detail, Detail::Access(access) if access == Access::plain(access.align));
        let (is_valid, ty) = match (opcode, operands, detail) {
            (_, [a, b], _) if opcode.class() == OpcodeClass::IntBinary => {
                (a.ty == b.ty && is_int(a.ty), a.ty)
            }
            (_, [a, b], _) if opcode.class() == OpcodeClass::FloatBinary => {
                (a.ty == b.ty && is_float(a.ty), a.ty)
            }
            (Opcode::ICmp, [a, b], Detail::ICmp(_)) => (a.ty == b.ty && is_int(a.ty), Type::I1),
            (Opcode::FCmp, [a, b], Detail::FCmp(_)) => (a.ty == b.ty && is_float(a.ty), Type::I1),
            (Opcode::Select, [condition, a, b], _) => {
                (condition.ty == Type::I1 && a.ty == b.ty && is_scalar(a.ty) && flags.is_empty(), a.ty)
            }
            (Opcode::Load, [pointer], _) => (is_plain && pointer.ty == Type::PTR && is_scalar(given), given),
            (Opcode::Store, [value, pointer], _) => {
                (is_plain && pointer.ty == Type::PTR && is_scalar(value.ty), Type::VOID)
            }
            (Opcode::GetElementPtr, [base, index], Detail::Gep { source }) => {
                (base.ty == Type::PTR && is_int(index.ty) && is_scalar(source), Type::PTR)
            }
            (
                Opcode::Call,
                [args @ .., callee],
                Detail::Call { function_type, site: CallSiteId::EMPTY, .. },
            ) => {
                let Signature { ret, params, .. } = self.signature(function_type)?;
                let agrees =
                    params.len() == args.len() && args.iter().zip(params).all(|(arg, &ty)| arg.ty == ty);
                (agrees && callee.ty == Type::PTR && flags.is_empty(), *ret)
            }
            _ => return None,
        };
        is_valid.then_some(ty)
    }
}
