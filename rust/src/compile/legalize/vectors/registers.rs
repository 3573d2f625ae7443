//! Vectors that fill no whole register, yet need not be taken apart: masks, and short vectors such as `<4 x i8>`.
//!
//! Their form is `Lanes`, but those that SIMD made are *held*, and their lanes are only taken out on demand. A short
//! vector is held in the low lanes of a register. A vector of `i1` is held as integers of all ones or all zeros.

use crate::compile::legalize::forms::SIMD_BITS;
use crate::compile::legalize::{Action, Legalizer, Term, legal, values_of};
use crate::ir::*;

impl<'a> Term<'a> {
    pub(in crate::compile::legalize) fn holder(self) -> Option<Self> {
        self.legalizer.held.borrow().get(&self.value).map(|&it| self.legalizer.term(it))
    }

    pub(super) fn lane_bits(self) -> u32 {
        self.legalizer.bits(self.legalizer.lane_type(self.ty))
    }

    /// Whether its lanes are in SIMD registers as they are.
    pub(super) fn is_in_registers(self) -> bool {
        self.legalizer.register_count(self.ty) > 0
            || self.legalizer.is_short(self.ty) && self.holder().is_some()
    }

    /// Of a vector that `fits_registers`.
    pub(super) fn registers(self) -> Vec<Self> {
        let legalizer = self.legalizer;
        if !legalizer.is_short(self.ty) {
            return self.parts().collect();
        }
        let ty = legalizer.register_type(self.ty);
        vec![self.holder().unwrap_or_else(|| {
            if !self.value.is_constant() {
                return legalizer.vector(ty, self.lanes());
            }
            let lanes: Vec<Value> =
                values_of(&self.lanes()).into_iter().cycle().take(legalizer.lane_count(ty)).collect();
            let constant =
                legalizer.edit().const_aggregate(ty, &lanes).expect("the lanes of a plain constant");
            legalizer.term(constant)
        })]
    }
}

impl Legalizer {
    pub(in crate::compile::legalize) fn is_short(&self, ty: Type) -> bool {
        let count = self.lane_count(ty);
        count > 1
            && count.is_power_of_two()
            && matches!(self.lane_type(ty), Type::I8 | Type::I16 | Type::I32 | Type::FLOAT)
            && self.bits(ty) < SIMD_BITS
    }

    pub(super) fn fits_registers(&self, ty: Type) -> bool {
        self.register_count(ty) > 0 || self.is_short(ty)
    }

    /// A whole register of this type's lanes.
    pub(super) fn register_type(&self, ty: Type) -> Type {
        let lane = self.lane_type(ty);
        self.vector_type(lane, (SIMD_BITS / self.bits(lane)) as usize)
    }

    pub(super) fn hold<'a>(&'a self, ty: Type, holder: Term<'a>) -> Term<'a> {
        let whole = self.edit().create_placeholder(ty).into();
        self.held.borrow_mut().insert(whole, holder.value);
        self.term(whole)
    }

    pub(super) fn join_registers<'a>(&'a self, ty: Type, registers: Vec<Term<'a>>) -> Term<'a> {
        if self.is_short(ty) { self.hold(ty, registers[0]) } else { self.join(ty, registers) }
    }

    /// A `shufflevector` as it is.
    pub(super) fn pick<'a>(&'a self, a: Term<'a>, b: Term<'a>, mask: impl Iterator<Item = u32>) -> Term<'a> {
        let mask: Vec<u32> = mask.collect();
        let (ty, indices) = (self.vector_type(self.lane_type(a.ty), mask.len()), self.edit().indices(&mask));
        self.insert(Opcode::ShuffleVector, ty, &[a, b], Detail::Indices(indices))
    }

    /// The register whose low lanes are an instruction's short vector.
    pub(super) fn padded<'a>(&'a self, short: Term<'a>) -> Term<'a> {
        let (count, all) =
            (self.lane_count(short.ty) as u32, self.lane_count(self.register_type(short.ty)) as u32);
        self.pick(short, short, (0..all).map(|at| if at < count { at } else { POISON_LANE }))
    }

    /// A plain load or store of a short vector, in one step.
    pub(in crate::compile::legalize) fn access_short<'a>(
        &'a self,
        access: Access,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        match *operands {
            _ if !access.is_simple() => None,
            [address] if self.is_short(ty) => Some(
                self.hold(ty, self.padded(self.insert(Opcode::Load, ty, &[address], Detail::Access(access)))),
            ),
            [value, address] if self.is_short(value.ty) => {
                let register = value.holder()?;
                let short = self.pick(register, register, 0..self.lane_count(value.ty) as u32);
                Some(self.insert(Opcode::Store, ty, &[short, address], Detail::Access(access)))
            }
            _ => None,
        }
    }

    /// Computes on short vectors in whole registers, where the machine can.
    pub(super) fn on_short_vectors<'a>(
        &'a self,
        action: Action,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        let is_alike = |it: &Term| {
            self.lane_count(it.ty) == 0 || self.is_short(it.ty) && self.bits(it.ty) == self.bits(ty)
        };
        if !self.is_short(ty)
            || !operands.iter().all(is_alike)
            || operands.iter().all(|it| it.holder().is_none())
        {
            return None;
        }
        let whole = |&it: &Term<'a>| if self.lane_count(it.ty) == 0 { it } else { it.registers()[0] };
        let (operands, register): (Vec<Term>, Type) =
            (operands.iter().map(whole).collect(), self.register_type(ty));
        let is_legal = legal::is_legal(&self.ctx(), action, register, &values_of(&operands));
        is_legal.then(|| self.hold(ty, self.emit(action, register, &operands)))
    }

    /// `None` unless the vector is held.
    pub(super) fn held_lane<'a>(&'a self, vector: Term<'a>, index: usize) -> Option<Term<'a>> {
        Some(vector.holder()?.lane(index).cast(Opcode::Trunc, self.lane_type(vector.ty)))
    }
}
