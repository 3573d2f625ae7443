//! Keeps comparisons, and the logic and selections on them, in SIMD registers.

use crate::compile::legalize::forms::SIMD_BITS;
use crate::compile::legalize::{Action, Legalizer, Term};
use crate::ir::*;

impl Legalizer {
    fn is_mask(&self, ty: Type) -> bool {
        self.lane_count(ty) > 0 && self.lane_type(ty) == Type::I1
    }

    /// A vector of `i1` that is held or is a constant, as integers of so many bits.
    fn mask<'a>(&'a self, bits: Term<'a>, width: u32) -> Option<Term<'a>> {
        let ty = self.vector_type(self.int_type(width), self.lane_count(bits.ty));
        if !self.fits_registers(ty) {
            return None;
        }
        if bits.value.is_constant() {
            let lanes: Vec<Value> = bits
                .lanes()
                .iter()
                .map(|it| {
                    self.int(self.lane_type(ty), -i64::from(it.constant().is_some_and(|it| it.is_one())))
                        .value
                })
                .collect();
            let constant = self.edit().const_aggregate(ty, &lanes).ok()?;
            return Some(self.term(constant));
        }
        let mask = bits.holder()?;
        let narrowed = (width < mask.lane_bits())
            .then(|| self.convert_in_registers(Opcode::Trunc, mask, ty, Flags::NSW));
        Some(narrowed.flatten().unwrap_or_else(|| mask.resize(ty, true)))
    }

    /// All at the narrowest width that one of them is held at.
    fn masks<'a, const N: usize>(&'a self, bits: [Term<'a>; N]) -> Option<[Term<'a>; N]> {
        let width = bits.iter().filter_map(|it| Some(it.holder()?.lane_bits())).min()?;
        bits.iter().map(|&it| self.mask(it, width)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The `i1`s that a register of a mask stands for. Lowering makes no code for this.
    fn as_bits<'a>(&'a self, register: Term<'a>) -> Term<'a> {
        let ty = self.vector_type(Type::I1, self.lane_count(register.ty));
        self.verbatim(|builder| builder.cast(Opcode::Trunc, register.value, ty))
    }

    pub(super) fn with_masks<'a>(
        &'a self,
        action: Action,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        use Opcode::*;
        let Action::Inst(opcode, detail) = action else { return None };
        let width = self.bits(self.lane_type(ty));
        let mask = match (opcode, operands) {
            (ICmp | FCmp, &[a, b]) if a.is_in_registers() || b.is_in_registers() => {
                let mask_type = self.vector_type(self.int_type(a.lane_bits()), self.lane_count(ty));
                let wide = self.register_type(mask_type);
                let registers = a.registers().into_iter().zip(b.registers()).map(|(x, y)| {
                    let bits = self.insert(
                        opcode,
                        self.vector_type(Type::I1, self.lane_count(wide)),
                        &[x, y],
                        detail,
                    );
                    self.verbatim(|builder| builder.cast(SExt, bits.value, wide))
                });
                self.join_registers(mask_type, registers.collect())
            }
            (Trunc, &[a]) if width == 1 && a.is_in_registers() => {
                return Some((a & 1).icmp(IntPredicate::Ne, 0));
            }
            _ if !self.is_mask(operands[0].ty) => return None,
            (And | Or | Xor, &[a, b]) => self.masks([a, b]).map(|[a, b]| a.binary(opcode, b))?,
            (Select, &[condition, a, b]) if width == 1 => {
                let [a, b] = self.masks([a, b]).or_else(|| {
                    let width = condition.holder()?.lane_bits();
                    Some([self.mask(a, width)?, self.mask(b, width)?])
                })?;
                condition.select(a, b)
            }
            (Select, &[condition, a, b]) if self.fits_registers(ty) => {
                let arms = a.registers().into_iter().zip(b.registers());
                let registers =
                    self.mask(condition, width)?.registers().into_iter().zip(arms).map(|(mask, (x, y))| {
                        self.insert(Select, x.ty, &[self.as_bits(mask), x, y], Detail::None)
                    });
                return Some(self.join_registers(ty, registers.collect()));
            }
            (SExt, &[a]) => return self.mask(a, width),
            (ZExt, &[a]) => return self.mask(a, width).map(|it| it & 1),
            (SiToFp | UiToFp, &[a]) if self.fits_registers(ty) => {
                return self
                    .mask(a, 32)
                    .map(|it| if opcode == UiToFp { it & 1 } else { it }.cast(SiToFp, ty));
            }
            _ => return None,
        };
        Some(self.hold(ty, mask))
    }

    /// `llvm.vector.reduce.or` or `llvm.vector.reduce.and` of a mask.
    pub(super) fn reduce_mask<'a>(&'a self, intrinsic: Intrinsic, bits: Term<'a>) -> Option<Term<'a>> {
        let opcode = match intrinsic {
            Intrinsic::VectorReduceOr => Opcode::Or,
            Intrinsic::VectorReduceAnd => Opcode::And,
            _ => return None,
        };
        let mask = bits.holder().filter(|it| self.is_mask(bits.ty) && self.register_count(it.ty) > 0)?;
        let register = mask.parts().reduce(|a, b| a.binary(opcode, b))?;
        Some(self.insert_action(Action::Intrinsic(intrinsic), Type::I1, &[self.as_bits(register)]))
    }

    /// `llvm.masked.load` or `llvm.masked.store` under a mask that is held, register by register.
    pub(super) fn access_masked<'a>(
        &'a self,
        intrinsic: Intrinsic,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        let (address, bits, data) = match (intrinsic, operands) {
            (Intrinsic::MaskedLoad, &[address, bits, data])
            | (Intrinsic::MaskedStore, &[data, address, bits]) => (address, bits, data),
            _ => return None,
        };
        if self.register_count(data.ty) == 0 || bits.holder().is_none() {
            return None;
        }
        let (action, register) = (Action::Intrinsic(intrinsic), self.register_type(data.ty));
        let addresses = (0i64..).step_by(SIMD_BITS as usize / 8).map(|it| address.offset(it));
        let places = self.mask(bits, data.lane_bits())?.parts().map(|it| self.as_bits(it)).zip(addresses);
        if intrinsic == Intrinsic::MaskedStore {
            for ((bits, address), value) in places.zip(data.parts()) {
                self.insert_action(action, Type::VOID, &[value, address, bits]);
            }
            return Some(self.zero(Type::VOID));
        }
        let poison = self.edit().poison(register);
        let loads = places
            .map(|(bits, address)| self.insert_action(action, register, &[address, bits, self.term(poison)]));
        let loaded = self.join(data.ty, loads);
        let is_rest_free = self.ctx().is_poison(data.value);
        Some(if is_rest_free { loaded } else { bits.select(loaded, data) })
    }

    /// `None` unless the vector is held.
    pub(in crate::compile::legalize) fn freeze_held<'a>(&'a self, vector: Term<'a>) -> Option<Term<'a>> {
        let frozen = vector.holder()?.freeze();
        Some(if self.is_mask(vector.ty) { frozen.is_negative() } else { self.hold(vector.ty, frozen) })
    }
}
