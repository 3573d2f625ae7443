//! Vectors: register by register where SIMD has the operation, and otherwise lane by lane.

mod arithmetic;
mod conversions;
mod intrinsics;
mod masks;
mod registers;

use super::{Action, Form, Legalizer, Term};
use crate::compile::passing::is_wide;
use crate::ir::*;

impl<'a> Term<'a> {
    pub(super) fn lanes(self) -> Vec<Self> {
        let legalizer = self.legalizer;
        match legalizer.form(self.ty) {
            Form::Lanes if self.holder().is_none() => self.parts().collect(),
            Form::Chunks(_) => self.parts().flat_map(Term::lanes).collect(),
            _ => (0..legalizer.lane_count(self.ty)).map(|index| self.lane(index)).collect(),
        }
    }

    pub(super) fn lane(self, index: usize) -> Self {
        let legalizer = self.legalizer;
        let per_register = legalizer.lane_count(self.ty) / legalizer.register_count(self.ty).max(1);
        match legalizer.form(self.ty) {
            Form::Lanes => legalizer.held_lane(self, index).unwrap_or_else(|| self.part(index)),
            Form::Chunks(_) => self.part(index / per_register).lane(index % per_register),
            _ if self.value.is_constant() => {
                let lane = legalizer.edit().constant_element(self.value, index as u64);
                legalizer.term(lane.expect("a plain constant"))
            }
            _ => {
                let operands = [self, legalizer.int(Type::I32, index as i64)];
                legalizer.insert(
                    Opcode::ExtractElement,
                    legalizer.lane_type(self.ty),
                    &operands,
                    Detail::None,
                )
            }
        }
    }
}

impl Legalizer {
    pub(super) fn has_vectors(&self, ty: Type, operands: &[Term<'_>]) -> bool {
        operands.iter().map(|operand| operand.ty).chain([ty]).any(|ty| self.lane_count(ty) > 0)
    }

    pub(super) fn vector<'a>(&'a self, ty: Type, lanes: Vec<Term<'a>>) -> Term<'a> {
        match self.form(ty) {
            Form::Lanes => self.join(ty, lanes),
            Form::Chunks(count) => {
                let chunks = self.part_types(ty).into_iter().zip(lanes.chunks(lanes.len() / count as usize));
                self.join(ty, chunks.map(|(ty, lanes)| self.vector(ty, lanes.to_vec())))
            }
            _ => lanes.into_iter().zip(0..).fold(self.zero(ty), |vector, (lane, index)| {
                self.insert(
                    Opcode::InsertElement,
                    ty,
                    &[vector, lane, self.int(Type::I32, index)],
                    Detail::None,
                )
            }),
        }
    }

    /// An operation in which each lane of the result rests on the same lane of the operands alone.
    pub(super) fn lane_by_lane<'a>(&'a self, action: Action, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
        if let Some(result) = self.in_registers(action, ty, operands) {
            return result;
        }
        let form = self.form(ty);
        let is_alike = |it: &Term| self.lane_count(it.ty) == 0 || self.form(it.ty) == form;
        let by_chunks = matches!(form, Form::Chunks(_)) && operands.iter().all(is_alike);
        let columns: Vec<Vec<Term>> = operands
            .iter()
            .map(|&operand| match self.lane_count(operand.ty) {
                0 => vec![operand],
                _ if by_chunks => operand.parts().collect(),
                _ => operand.lanes(),
            })
            .collect();
        let compute = |ty: Type, index: usize| {
            let row: Vec<_> = columns.iter().map(|column| column[index.min(column.len() - 1)]).collect();
            self.emit(action, ty, &row)
        };
        if by_chunks {
            return self.join(ty, self.part_types(ty).into_iter().zip(0..).map(|(ty, at)| compute(ty, at)));
        }
        if form != Form::Fields {
            return self
                .vector(ty, (0..self.lane_count(ty)).map(|at| compute(self.lane_type(ty), at)).collect());
        }
        // A struct of vectors.
        let fields = self.part_types(ty);
        let row_type = self.struct_type(&fields.iter().map(|&it| self.lane_type(it)).collect::<Vec<_>>());
        let rows: Vec<_> = (0..columns[0].len()).map(|index| compute(row_type, index)).collect();
        let field = |(ty, index)| self.vector(ty, rows.iter().map(|row| row.part(index)).collect());
        self.join(ty, fields.into_iter().zip(0..).map(field))
    }

    /// The rules that take no lane out of a register.
    fn in_registers<'a>(&'a self, action: Action, ty: Type, operands: &[Term<'a>]) -> Option<Term<'a>> {
        let converted = || match action {
            Action::Inst(opcode, _) if opcode.is_cast() => {
                self.convert_in_registers(opcode, operands[0], ty, Flags::NONE)
            }
            _ => None,
        };
        let is_one_register = operands[0].ty == ty && self.register_count(ty) == 1;
        if self.lane_count(ty) == 0 {
            return None;
        }
        self.with_masks(action, ty, operands)
            .or_else(converted)
            .or_else(|| self.on_short_vectors(action, ty, operands))
            .or_else(|| is_one_register.then(|| self.in_one_register(action, operands))?)
    }

    pub(super) fn extract_lane<'a>(&'a self, vector: Term<'a>, index: Term<'a>) -> Term<'a> {
        let (index, count) = (index.resize_unsigned(Type::I32), self.lane_count(vector.ty));
        match index.constant() {
            Some(index) => vector.lane(index.low_u64() as usize % count),
            None => {
                let lanes = vector.lanes();
                let pick = |others, (&lane, at)| index.icmp(IntPredicate::Eq, at).select(lane, others);
                lanes[1..].iter().zip(1i64..).fold(lanes[0], pick)
            }
        }
    }

    pub(super) fn insert_lane<'a>(&'a self, vector: Term<'a>, lane: Term<'a>, index: Term<'a>) -> Term<'a> {
        let (index, count) = (index.resize_unsigned(Type::I32), self.lane_count(vector.ty));
        let Some(at) = index.constant().map(|index| index.low_u64() as usize % count) else {
            let pick = |(old, at): (Term<'a>, i64)| index.icmp(IntPredicate::Eq, at).select(lane, old);
            return self.vector(vector.ty, vector.lanes().into_iter().zip(0..).map(pick).collect());
        };
        let mut parts: Vec<_> = vector.parts().collect();
        if self.form(vector.ty) == Form::Lanes {
            parts[at] = lane;
        } else {
            let per_register = count / parts.len();
            let chunk = &mut parts[at / per_register];
            let operands = [*chunk, lane, self.int(Type::I32, (at % per_register) as i64)];
            *chunk = self.insert(Opcode::InsertElement, chunk.ty, &operands, Detail::None);
        }
        self.join(vector.ty, parts)
    }

    pub(super) fn shuffle<'a>(&'a self, ty: Type, a: Term<'a>, b: Term<'a>, mask: &[u32]) -> Term<'a> {
        let count = self.lane_count(a.ty);
        let lane = |&at: &u32| match at {
            POISON_LANE => self.zero(self.lane_type(ty)),
            _ => [a, b][at as usize / count].lane(at as usize % count),
        };
        if !self.fits_registers(ty) || !(a.is_in_registers() || b.is_in_registers()) {
            return self.vector(ty, mask.iter().map(lane).collect());
        }
        let sources = [a.registers(), b.registers()].concat();
        let size = self.lane_count(sources[0].ty);
        // The register that a lane comes from, and its place there.
        let place =
            |at: usize| (at / count * sources.len() / 2 + at % count / size, (at % count % size) as u32);
        let registers = mask.chunks(size).map(|mask| {
            let places: Vec<_> = (0..size)
                .map(|at| mask.get(at).filter(|&&it| it != POISON_LANE).map(|&it| place(it as usize)))
                .collect();
            self.gather_from(&sources, &places)
        });
        self.join_registers(ty, registers.collect())
    }

    /// One register from lanes of `sources`, which it takes in one at a time.
    fn gather_from<'a>(&'a self, sources: &[Term<'a>], places: &[Option<(usize, u32)>]) -> Term<'a> {
        let mut used: Vec<usize> = places.iter().flatten().map(|it| it.0).collect();
        used.sort_unstable();
        used.dedup();
        let Some((&first, others)) = used.split_first() else { return self.zero(sources[0].ty) };
        let own = |place: &Option<(usize, u32)>, source| place.filter(|it| it.0 == source).map(|it| it.1);
        let mut taken: Vec<u32> = places.iter().map(|it| own(it, first).unwrap_or(POISON_LANE)).collect();
        let mut result = sources[first];
        if others.is_empty() && taken.iter().zip(0..).any(|(&lane, at)| lane != at && lane != POISON_LANE) {
            return self.pick(result, result, taken.into_iter());
        }
        for &source in others {
            let mask = places
                .iter()
                .zip(&taken)
                .map(|(it, &old)| own(it, source).map_or(old, |it| places.len() as u32 + it));
            result = self.pick(result, sources[source], mask.clone());
            taken = mask.zip(0..).map(|(lane, at)| if lane == POISON_LANE { lane } else { at }).collect();
        }
        result
    }

    pub(super) fn bitcast<'a>(&'a self, value: Term<'a>, ty: Type) -> Term<'a> {
        let as_integer = |ty: Type| self.int_type(self.bits(ty));
        let is_vector = |ty: Type| self.lane_count(ty) > 0;
        match (self.form(value.ty), self.form(ty)) {
            _ if value.ty == ty => value,
            _ if is_wide(value.ty) || is_wide(ty) => self.bitcast_through_memory(value, ty),
            // Only a vector of one pointer and a pointer differ here.
            _ if self.ctx().address_space(ty).is_some() => {
                if is_vector(ty) {
                    self.join(ty, [value])
                } else {
                    value.part(0)
                }
            }
            (Form::Short, _) => value.part(0).bitcast(ty),
            (_, Form::Short) => self.join(ty, [value.bitcast(Type::I16)]),
            (Form::Chunks(_), Form::Chunks(_)) => {
                self.join(ty, value.parts().zip(self.part_types(ty)).map(|(chunk, ty)| chunk.bitcast(ty)))
            }
            _ if is_vector(value.ty) => {
                let lanes: Vec<_> =
                    value.lanes().into_iter().map(|it| it.bitcast(as_integer(it.ty))).collect();
                self.concatenate(&lanes).bitcast(ty)
            }
            _ => {
                let (mut lanes, lane) = (Vec::new(), self.lane_type(ty));
                self.cut(value.bitcast(as_integer(ty)), self.bits(lane), &mut lanes);
                self.vector(ty, lanes.into_iter().map(|bits| bits.bitcast(lane)).collect())
            }
        }
    }

    /// One integer of all the pieces, the least significant first. Halving keeps the work near linear.
    pub(super) fn concatenate<'a>(&'a self, pieces: &[Term<'a>]) -> Term<'a> {
        if let [only] = pieces {
            return *only;
        }
        let (low, high) = pieces.split_at(pieces.len().next_power_of_two() / 2);
        let (low, high) = (self.concatenate(low), self.concatenate(high));
        let ty = self.int_type(low.width() + high.width());
        low.resize_unsigned(ty) | (high.resize_unsigned(ty) << i64::from(low.width()))
    }

    fn cut<'a>(&'a self, value: Term<'a>, width: u32, pieces: &mut Vec<Term<'a>>) {
        let low = (value.width() / width).next_power_of_two() / 2 * width;
        if low == 0 {
            return pieces.push(value);
        }
        self.cut(value.resize_unsigned(self.int_type(low)), width, pieces);
        self.cut(
            (value >> i64::from(low)).resize_unsigned(self.int_type(value.width() - low)),
            width,
            pieces,
        );
    }
}
