//! Casts that change the width of lanes, in steps that double or halve it.
//!
//! A step is left as a cast of half a register, or of two registers side by side, for which lowering has instructions.

use crate::analysis::known_bits::bits_of;
use crate::compile::legalize::forms::SIMD_BITS;
use crate::compile::legalize::{Legalizer, Term};
use crate::ir::*;
use crate::num::Int;

impl Legalizer {
    /// `None` for a cast that must go lane by lane, or that keeps the width.
    pub(in crate::compile::legalize) fn convert_in_registers<'a>(
        &'a self,
        opcode: Opcode,
        value: Term<'a>,
        ty: Type,
        flags: Flags,
    ) -> Option<Term<'a>> {
        use Opcode::*;
        let count = self.lane_count(ty);
        let is_worth_it = value.is_in_registers() || self.is_short(value.ty) && self.register_count(ty) > 0;
        if !count.is_power_of_two() || !self.fits_registers(ty) || !is_worth_it {
            return None;
        }
        let (from, to) = (value.lane_bits(), self.bits(self.lane_type(ty)));
        let integers = |width| self.vector_type(self.int_type(width), count);
        Some(match (opcode, from, to) {
            (ZExt | SExt, ..) => self.double_lanes(opcode, value, integers(2 * from)).cast(opcode, ty),
            (FpExt | SiToFp | UiToFp, 32, 64) => self.double_lanes(opcode, value, ty),
            (SiToFp | UiToFp, ..32, _) => value.resize(integers(32), opcode == SiToFp).cast(SiToFp, ty),
            (FpTrunc | FpToSi, 64, 32) => self.halve_doubles(opcode, value, ty),
            (FpToSi | FpToUi, _, ..32) => {
                let fits = if opcode == FpToSi { Flags::NSW } else { Flags::NUW };
                self.truncate(value.cast(FpToSi, integers(32)), ty, fits)
            }
            (Trunc, ..) => self.truncate(value, ty, flags),
            _ => return None,
        })
    }

    fn double_lanes<'a>(&'a self, opcode: Opcode, value: Term<'a>, ty: Type) -> Term<'a> {
        let wide = self.register_type(ty);
        let half = self.lane_count(wide) as u32;
        let halves = value.registers().into_iter().flat_map(|register| [(register, 0), (register, half)]);
        let registers = halves.take(self.register_count(ty).max(1)).map(|(register, first)| {
            self.insert(opcode, wide, &[self.pick(register, register, first..first + half)], Detail::None)
        });
        self.join_registers(ty, registers.collect())
    }

    fn halve_doubles<'a>(&'a self, opcode: Opcode, value: Term<'a>, ty: Type) -> Term<'a> {
        let half = self.vector_type(self.lane_type(ty), 2);
        let halves: Vec<Term> =
            value.parts().map(|it| self.insert(opcode, half, &[it], Detail::None)).collect();
        let joined =
            |pair: &[Term<'a>]| if let [a, b] = *pair { self.pick(a, b, 0..4) } else { self.padded(pair[0]) };
        self.join_registers(ty, halves.chunks(2).map(joined).collect())
    }

    /// From 32 bits to 8, a clamp is made one at each step. Lowering drops those that the step does by itself.
    fn clamp_late<'a>(&'a self, value: Term<'a>, ty: Type, flags: Flags) -> Option<Term<'a>> {
        if (value.lane_bits(), self.lane_type(ty)) != (32, Type::I8) || !flags.intersects(Flags::NO_WRAP) {
            return None;
        }
        let is_signed = !flags.contains(Flags::NUW);
        let inner = |it: Term| Some(self.term(self.ctx().match_clamp(it.value, 8, is_signed)?));
        let whole =
            self.join_registers(value.ty, value.registers().into_iter().map(inner).collect::<Option<_>>()?);
        let clamp = |it: Term<'a>, least: i64, greatest: i64| {
            it.call_with(Intrinsic::Smax, least).call_with(Intrinsic::Smin, greatest)
        };
        let shorts = self.truncate(
            clamp(whole, -0x8000, 0x7fff),
            self.vector_type(Type::I16, self.lane_count(ty)),
            Flags::NSW,
        );
        Some(self.truncate(
            if is_signed { clamp(shorts, -128, 127) } else { clamp(shorts, 0, 255) },
            ty,
            flags,
        ))
    }

    /// The machine's narrowing saturates, so the lanes must fit first. `nuw` and `nsw` say that they do.
    fn truncate<'a>(&'a self, value: Term<'a>, ty: Type, mut flags: Flags) -> Term<'a> {
        let (mut registers, to) = (value.registers(), self.bits(self.lane_type(ty)));
        if let Some(narrow) = self.clamp_late(value, ty, flags) {
            return narrow;
        }
        for from in [64, 32, 16].into_iter().filter(|it| (to + 1..=value.lane_bits()).contains(it)) {
            let lanes = 2 * SIMD_BITS / from;
            let narrow = self.vector_type(self.int_type(from / 2), lanes as usize);
            if from < 64 && !flags.intersects(Flags::NO_WRAP) {
                for register in &mut registers {
                    if bits_of(&self.ctx(), register.value).leading_zeros() < from - to {
                        *register = *register & Int::all_ones(to).resize_unsigned(from);
                    }
                }
                flags = Flags::NUW;
            }
            let halve = |pair: &[Term<'a>]| {
                let (a, b) = (pair[0], pair[pair.len() - 1]);
                if from == 64 {
                    return self.pick(a.bitcast(narrow), b.bitcast(narrow), (0..lanes).map(|at| 2 * at));
                }
                let both = self.pick(a, b, 0..lanes).value;
                self.verbatim(|builder| builder.inst(Opcode::Trunc, narrow, &[both], flags, Detail::None))
            };
            registers = registers.chunks(2).map(halve).collect();
        }
        self.join_registers(ty, registers)
    }
}
