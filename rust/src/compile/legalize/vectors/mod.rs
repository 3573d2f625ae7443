//! Vectors: register by register where SIMD has the operation, and otherwise lane by lane.

mod intrinsics;

use super::forms::SIMD_BITS;
use super::{Action, Form, Legalizer, Term};
use crate::compile::passing::is_wide;
use crate::ir::*;

impl<'a> Term<'a> {
    pub(super) fn lanes(self) -> Vec<Self> {
        let legalizer = self.legalizer;
        match legalizer.form(self.ty) {
            Form::Lanes => self.parts().collect(),
            Form::Chunks(_) => self.parts().flat_map(Term::lanes).collect(),
            _ => (0..legalizer.lane_count(self.ty)).map(|index| self.lane(index)).collect(),
        }
    }

    pub(super) fn lane(self, index: usize) -> Self {
        let legalizer = self.legalizer;
        let per_register = legalizer.lane_count(self.ty) / legalizer.register_count(self.ty).max(1);
        match legalizer.form(self.ty) {
            Form::Lanes => self.part(index),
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
        if let Some(result) = self.with_masks(action, ty, operands) {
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

    /// Keeps comparisons, and the logic and selections on them, in SIMD registers.
    fn with_masks<'a>(&'a self, action: Action, ty: Type, operands: &[Term<'a>]) -> Option<Term<'a>> {
        use Opcode::*;
        let Action::Inst(opcode, detail) = action else { return None };
        let mask_of = |term: Term| self.masks.borrow().get(&term.value).map(|&mask| self.term(mask));
        let a = operands[0];
        let mask = match opcode {
            ICmp | FCmp if self.register_count(a.ty) > 0 => {
                let lane = self.int_type(self.bits(self.lane_type(a.ty)));
                let count = (SIMD_BITS / self.bits(lane)) as usize;
                let chunks = a.parts().zip(operands[1].parts()).map(|(x, y)| {
                    let bits = self.insert(opcode, self.vector_type(Type::I1, count), &[x, y], detail);
                    let wide = self.vector_type(lane, count);
                    self.verbatim(|builder| builder.cast(SExt, bits.value, wide))
                });
                self.join(self.vector_type(lane, self.lane_count(ty)), chunks)
            }
            And | Or | Xor => {
                let mask = mask_of(a)?;
                let constant = self.ctx().as_uniform_int(operands[1].value);
                let other = constant.map(|bit| self.int(mask.ty, -(bit.low_u64() as i64)));
                mask.binary(opcode, other.or(mask_of(operands[1])).filter(|other| other.ty == mask.ty)?)
            }
            SExt => return mask_of(a).filter(|mask| mask.ty == ty),
            ZExt => return mask_of(a).filter(|mask| mask.ty == ty).map(|mask| mask & 1),
            Select => {
                let mask =
                    mask_of(a).filter(|mask| self.register_count(mask.ty) == self.register_count(ty))?;
                let chunks =
                    mask.parts().zip(operands[1].parts().zip(operands[2].parts())).map(|(mask, (x, y))| {
                        let narrow = self.vector_type(Type::I1, self.lane_count(x.ty));
                        self.verbatim(|builder| {
                            let bits = builder.cast(Trunc, mask.value, narrow);
                            builder.select(bits, x.value, y.value)
                        })
                    });
                return Some(self.join(ty, chunks));
            }
            _ => return None,
        };
        // Cranelift drops these lanes if only the mask is used.
        let bits = self.join(ty, mask.lanes().into_iter().map(|lane| lane.resize_unsigned(Type::I1)));
        self.masks.borrow_mut().insert(bits.value, mask.value);
        Some(bits)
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
        if self.register_count(ty) == 0 || self.register_count(a.ty) == 0 {
            return self.vector(ty, mask.iter().map(lane).collect());
        }
        let sources: Vec<_> = a.parts().chain(b.parts()).collect();
        let size = self.lane_count(sources[0].ty) as u32;
        let chunks = mask.chunks(size as usize).map(|mask| {
            let used = || mask.iter().filter(|&&at| at != POISON_LANE).map(|at| at / size);
            let (first, last) = (used().min().unwrap_or(0), used().max().unwrap_or(0));
            if used().any(|source| source != first && source != last) {
                return self.vector(sources[0].ty, mask.iter().map(lane).collect());
            }
            let local = |&at: &u32| if at / size == first { at % size } else { size + at % size };
            let indices = self.edit().indices(&mask.iter().map(local).collect::<Vec<_>>());
            let operands = [sources[first as usize], sources[last as usize]];
            self.insert(Opcode::ShuffleVector, operands[0].ty, &operands, Detail::Indices(indices))
        });
        self.join(ty, chunks)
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
