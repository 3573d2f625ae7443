//! Accesses to memory of types that the machine lacks. None touches a byte that the original would not.

mod stored;

use super::routines::Routine;
use super::{Action, Form, Legalizer, Term};
use crate::ir::*;

impl Legalizer {
    pub(super) fn load<'a>(&'a self, ty: Type, address: Term<'a>, access: Access) -> Term<'a> {
        self.builder().load(ty, address.value, access)
    }

    pub(super) fn store<'a>(&'a self, value: Term<'a>, address: Term<'a>, access: Access) {
        self.builder().store(value.value, address.value, access);
    }

    /// A new `alloca` at the start of the function, as a pointer of type `pointer`.
    pub(super) fn stack_slot(&self, allocated: Type, pointer: Type) -> Term<'_> {
        let first = self.ctx().function_insts(self.function()).next().expect("a body");
        let slot = Unchecked::new(&mut self.edit(), Position::Before(first)).stack_slot(
            Type::PTR,
            allocated,
            None,
            Align::dividing(16),
        );
        self.term(slot.into()).cast(Opcode::AddrSpaceCast, pointer)
    }

    pub(super) fn access_memory<'a>(
        &'a self,
        opcode: Opcode,
        detail: Detail,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Term<'a> {
        let access = detail.access().expect("an access");
        if let Some(result) = self.access_short(access, ty, operands) {
            return result;
        }
        let is_double_word = |ty: Type| access.ordering.is_some() && self.bits(ty) == 128;
        match (detail, operands) {
            (_, &[address]) if self.form(ty) == Form::Stored => {
                self.load_stored(ty, address, access.volatile)
            }
            (Detail::Access(_), &[value, address]) if self.form(value.ty) == Form::Stored => {
                self.store_stored(value, address, access.volatile);
                self.zero(ty)
            }
            // Only `cmpxchg` takes 128 bits in one step.
            (_, &[address]) if is_double_word(ty) => {
                let (zero, ordering) = (self.zero(Type::I128), AtomicOrdering::SeqCst);
                let access = Access { ordering: Some(ordering), ..access };
                let exchange =
                    Action::Inst(Opcode::CmpXchg, Detail::CmpXchg { access, failure: ordering, weak: false });
                self.emit(exchange, self.struct_type(&[Type::I128, Type::I1]), &[address, zero, zero])
                    .part(0)
                    .bitcast(ty)
            }
            (Detail::Access(_), &[value, address]) if is_double_word(value.ty) => {
                let routine =
                    Routine::Update { operation: RmwOperation::Xchg, ty: Type::I128, pointer: address.ty };
                self.call_routine(routine, Type::I128, &[address, value.bitcast(Type::I128)])
            }
            (Detail::AtomicRmw { operation, .. }, &[address, value]) => {
                let routine = Routine::Update { operation, ty, pointer: address.ty };
                self.call_routine(routine, ty, &[address, value])
            }
            (_, &[address]) => self.load_parts(ty, address, access),
            (_, &[value, address]) => {
                self.store_parts(value, address, access);
                self.zero(ty)
            }
            _ => self.refuse(ty, opcode),
        }
    }

    /// The type whose bits a value goes to memory as, if its own parts don't lie at whole bytes or must go
    /// in one step.
    fn image_type(&self, ty: Type, access: Access) -> Option<Type> {
        let is_packed = self.form(ty) == Form::Lanes
            && (access.ordering.is_some() || !self.bits(self.lane_type(ty)).is_multiple_of(8));
        is_packed.then(|| self.int_type(self.bits(ty)))
    }

    /// The types and offsets of what is loaded or stored.
    fn pieces(&self, ty: Type) -> Vec<(Type, i64)> {
        let types = match self.form(ty) {
            Form::Fields => {
                let offset = |index| self.layout.offset_of(&self.ctx(), ty, index) as i64;
                return self.part_types(ty).into_iter().zip((0..).map(offset)).collect();
            }
            Form::Padded(_) => {
                let bytes = self.bits(ty).div_ceil(8);
                let rest = [(4, Type::I32), (2, Type::I16), (1, Type::I8)].into_iter();
                let words = std::iter::repeat_n(Type::I64, bytes as usize / 8);
                words.chain(rest.filter(|&(size, _)| bytes & size != 0).map(|(_, ty)| ty)).collect()
            }
            _ => self.part_types(ty),
        };
        let mut end = 0;
        let place = |ty: Type| {
            let start = end;
            end += i64::from(self.bits(ty) / 8);
            (ty, start)
        };
        types.into_iter().map(place).collect()
    }

    fn load_parts<'a>(&'a self, ty: Type, address: Term<'a>, access: Access) -> Term<'a> {
        if let Some(image) = self.image_type(ty, access) {
            return self.load(image, address, access).bitcast(ty);
        }
        let load = |(ty, offset)| self.load(ty, address.offset(offset), moved(access, offset));
        let pieces: Vec<_> = self.pieces(ty).into_iter().map(load).collect();
        if !matches!(self.form(ty), Form::Padded(_)) {
            return self.join(ty, pieces);
        }
        let (mut words, zero) = (pieces, self.zero(Type::I64));
        let tail = words.split_off(words.iter().take_while(|piece| piece.ty == Type::I64).count());
        let append = |higher: Term<'a>, piece: &Term<'a>| {
            (higher << i64::from(piece.width())) | piece.resize_unsigned(Type::I64)
        };
        words.push(tail.iter().rev().fold(zero, append));
        self.join_words(ty, words, zero)
    }

    fn store_parts<'a>(&'a self, value: Term<'a>, address: Term<'a>, access: Access) {
        if let Some(image) = self.image_type(value.ty, access) {
            return self.store(value.bitcast(image), address, access);
        }
        let is_padded = matches!(self.form(value.ty), Form::Padded(_));
        let parts = if is_padded { value.words(false) } else { value.parts().collect() };
        for (index, (ty, offset)) in self.pieces(value.ty).into_iter().enumerate() {
            let piece = match is_padded {
                true => (parts[offset as usize / 8] >> (offset % 8 * 8)).resize_unsigned(ty),
                false => parts[index],
            };
            self.store(piece, address.offset(offset), moved(access, offset));
        }
    }
}

fn moved(access: Access, offset: i64) -> Access {
    Access { align: access.align.min(Align::dividing(offset as u64)), ..access }
}
