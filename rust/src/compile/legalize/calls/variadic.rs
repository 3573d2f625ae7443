//! The `va_arg` instruction, for each platform's `va_list`. It has no branch: selections pick the address.

use crate::compile::legalize::{Legalizer, Term};
use crate::compile::passing::Convention;
use crate::ir::IntPredicate::{Sge, Sle, Ule};
use crate::ir::*;

impl Legalizer {
    pub(in crate::compile::legalize) fn next_argument<'a>(&'a self, list: Term<'a>, ty: Type) -> Term<'a> {
        let (size, align) =
            (self.layout.size_of(&self.ctx(), ty) as i64, self.layout.align_of(&self.ctx(), ty));
        let is_integer = matches!(self.ctx()[ty].kind, TypeKind::Int(_) | TypeKind::Pointer(_));
        if size > 16 || self.ctx().is_aggregate(ty) {
            return self.refuse(ty, "va_arg of an aggregate, or of over 16 bytes");
        }
        let (room, is_aligned) = ((size + 7) & -8, align.bytes() > 8);
        let load = |ty, offset: i64| self.load(ty, list.offset(offset), Access::default());
        let store = |value, offset: i64| self.store(value, list.offset(offset), Access::default());
        let step = if is_integer { room } else { 16 };
        let (stack_field, in_register) = match self.convention {
            Convention::SystemV if ty == Type::X86_FP80 => (8, None),
            Convention::SystemV => {
                let (field, end) = if is_integer { (0, 48) } else { (4, 176) };
                let used = load(Type::I32, field);
                let fits = used.icmp(Ule, end - step);
                store(fits.select(used + step, used), field);
                (8, Some((fits, load(Type::PTR, 16).offset(used.resize_unsigned(Type::I64)))))
            }
            Convention::Aapcs => {
                let (top_field, field) = if is_integer { (8, 24) } else { (16, 28) };
                let left = load(Type::I32, field);
                let start = if is_integer && is_aligned { (left + 15) & -16 } else { left };
                store(left.icmp(Sge, 0).select(left, start + step), field);
                let address = load(Type::PTR, top_field).offset(start.resize(Type::I64, true));
                (0, Some(((start + step).icmp(Sle, 0), address)))
            }
            Convention::Apple | Convention::Win64 => (0, None),
        };
        let next = load(Type::PTR, stack_field);
        let on_stack =
            if is_aligned { next.offset(-next.cast(Opcode::PtrToInt, Type::I64) & 15) } else { next };
        let (address, after) = match in_register {
            Some((fits, address)) => {
                (fits.select(address, on_stack), fits.select(next, on_stack.offset(room)))
            }
            None => (on_stack, on_stack.offset(room)),
        };
        store(after, stack_field);
        self.load(ty, address, Access::default())
    }
}
