//! Aggregates that are too large to take apart. Each is kept in memory that nothing changes while it is in use.

use crate::compile::data::add_constant;
use crate::compile::legalize::{Action, Form, Legalizer, Term};
use crate::ir::*;

impl Legalizer {
    pub(in crate::compile::legalize) fn copy<'a>(
        &'a self,
        to: Term<'a>,
        from: Term<'a>,
        bytes: u64,
        is_volatile: bool,
    ) -> Term<'a> {
        let intrinsic = if from.ty == Type::I8 { Intrinsic::Memset } else { Intrinsic::Memmove };
        let (bytes, is_volatile) =
            (self.int(Type::I64, bytes as i64), self.int(Type::I1, is_volatile.into()));
        self.emit(Action::Intrinsic(intrinsic), Type::VOID, &[to, from, bytes, is_volatile])
    }

    fn stored_size(&self, ty: Type) -> u64 {
        self.layout.store_size(&self.ctx(), ty)
    }

    /// The address of a constant.
    pub(in crate::compile::legalize) fn store_constant<'a>(&'a self, constant: Term<'a>) -> Value {
        if !self.is_blank(constant) {
            return add_constant(&mut self.edit(), self.module, constant.value);
        }
        let slot = self.stack_slot(constant.ty, Type::PTR);
        self.store_stored(constant, slot, false);
        slot.value
    }

    fn is_blank(&self, value: Term<'_>) -> bool {
        self.ctx().is_zero(value.value) || self.ctx().is_undef_or_poison(value.value)
    }

    pub(in crate::compile::legalize) fn load_stored<'a>(
        &'a self,
        ty: Type,
        address: Term<'a>,
        is_volatile: bool,
    ) -> Term<'a> {
        let slot = self.stack_slot(ty, Type::PTR);
        self.copy(slot, address, self.stored_size(ty), is_volatile);
        self.join(ty, [slot])
    }

    pub(in crate::compile::legalize) fn store_stored<'a>(
        &'a self,
        value: Term<'a>,
        address: Term<'a>,
        is_volatile: bool,
    ) {
        let source = if self.is_blank(value) { self.zero(Type::I8) } else { value.part(0) };
        self.copy(address, source, self.stored_size(value.ty), is_volatile);
    }

    /// The member at `path`, or else the aggregate with `new` in its place.
    pub(in crate::compile::legalize) fn access_stored<'a>(
        &'a self,
        aggregate: Term<'a>,
        path: &[u32],
        new: Option<Term<'a>>,
    ) -> Term<'a> {
        let (mut ty, mut offset) = (aggregate.ty, 0);
        for &index in path {
            let ctx = self.ctx();
            offset += self.layout.offset_of(&ctx, ty, index.into());
            ty = ctx.element_type(ty, index.into()).expect("a valid path");
        }
        let Some(new) = new else {
            let address = aggregate.part(0).offset(offset as i64);
            return match self.form(ty) {
                Form::Stored => self.join(ty, [address]),
                _ => self.load(ty, address, Access::default()),
            };
        };
        let is_spent = self.spent.borrow_mut().remove(&aggregate.value);
        let slot = if is_spent { aggregate.part(0) } else { self.stack_slot(aggregate.ty, Type::PTR) };
        if !is_spent {
            self.store_stored(aggregate, slot, false);
        }
        self.store(new, slot.offset(offset as i64), Access::default());
        self.join(aggregate.ty, [slot])
    }

    /// Lets a chain of `insertvalue`s fill one slot: `result`, which `inst` made, may be changed by its only user.
    pub(in crate::compile::legalize) fn note_if_spent(&self, inst: Inst, result: Term<'_>) {
        let ctx = self.ctx();
        let is_next_link = |user: Value| user.as_inst().is_some_and(|it| ctx[it].block == ctx[inst].block);
        if matches!(ctx[inst].opcode, Opcode::InsertValue | Opcode::Load)
            && ctx.has_one_use(inst)
            && ctx.users(inst).all(is_next_link)
        {
            self.spent.borrow_mut().insert(result.value);
        }
    }

    /// Gives a phi a slot of its own, which the top of its block fills from another. Returns that other, for the
    /// predecessors to fill.
    pub(in crate::compile::legalize) fn split_stored_phi(&self, phi: Inst) -> Inst {
        let (ty, block) = (self.ctx()[phi].ty, self.ctx()[phi].block.expect("a placed phi"));
        self.position.set(Position::Before(self.ctx().first_non_phi(block).expect("a terminator")));
        let handover = self.stack_slot(ty, Type::PTR);
        let whole = self.load_stored(ty, handover, false);
        self.edit().replace_uses(phi, whole.value);
        handover.value.as_inst().expect("an alloca")
    }
}
