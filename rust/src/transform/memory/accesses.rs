//! Loads and stores that may be moved, merged or dropped: those that are neither volatile nor atomic.

use crate::ir::*;

#[inline]
pub fn simple_load(ctx: &Context, inst: Inst) -> Option<Load> {
    ctx.as_load(inst).filter(|load| load.access.is_simple())
}

#[inline]
pub fn simple_store(ctx: &Context, inst: Inst) -> Option<Store> {
    ctx.as_store(inst).filter(|store| store.access.is_simple())
}

/// Gives a load or a store another address.
pub fn set_pointer(ctx: &mut Context, access: Inst, pointer: Value) {
    let index = if ctx[access].opcode == Opcode::Store { Store::POINTER } else { Load::POINTER };
    ctx.set_operand(access, index, pointer);
}
