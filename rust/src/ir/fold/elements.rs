//! Folding what picks or places an element: vector and aggregate instructions, and `getelementptr`.

use smallvec::SmallVec;

use super::{Folder, MAX_ELEMENTS};
use crate::ir::*;

impl Folder<'_> {
    /// What every lane of a vector holds; a scalar as it is.
    pub(super) fn splat_lane(&mut self, value: Value) -> Option<Value> {
        match self.ctx.constant_kind(value) {
            _ if self.ctx.vector_shape(self.ctx.type_of(value)).is_none() => Some(value),
            Some(ConstantKind::Splat | ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => {
                self.ctx.constant_element(value, 0)
            }
            _ => None,
        }
    }

    /// The length of a fixed vector or an aggregate that may be spelled out.
    fn listable(&self, ty: Type) -> Option<u64> {
        self.ctx
            .element_count(ty)
            .filter(|&count| count <= MAX_ELEMENTS && self.ctx.vector_shape(ty).is_none_or(|it| !it.1))
    }

    pub(super) fn elements(&mut self, value: Value) -> Option<Vec<Value>> {
        (0..self.listable(self.ctx.type_of(value))?).map(|index| self.element(value, index)).collect()
    }

    /// A lane of an expression is another expression; a scalar stands for every lane.
    fn element(&mut self, value: Value, index: u64) -> Option<Value> {
        let ty = self.ctx.type_of(value);
        let Some(element) = self.ctx.element_type(ty, index) else { return Some(value) };
        self.ctx.constant_element(value, index).or_else(|| {
            let index = self.ctx.const_i64(Type::I32, index as i64);
            self.get(Opcode::ExtractElement, element, &[value, index])
        })
    }

    /// Applies `fold` to scalars, or to each lane of vectors. It is given the type of a result's lane.
    pub(super) fn map_lanes(
        &mut self,
        ty: Type,
        operands: &[Value],
        fold: impl Fn(&mut Self, Type, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let lane_type = self.ctx.scalar_type(ty);
        if lane_type == ty {
            return fold(self, ty, operands);
        }
        if let Some(lanes) =
            operands.iter().map(|&it| self.splat_lane(it)).collect::<Option<SmallVec<[_; 3]>>>()
        {
            let lane = fold(self, lane_type, &lanes)?;
            return self.ctx.const_splat(ty, lane).ok();
        }
        // A list that is already spelled out costs no more than its length again.
        let is_list = |&it: &Value| {
            matches!(self.ctx.constant_kind(it), Some(ConstantKind::Data(_) | ConstantKind::Aggregate))
        };
        let count =
            if operands.iter().any(is_list) { self.ctx.element_count(ty) } else { self.listable(ty) }?;
        let results = (0..count).map(|index| {
            let lanes =
                operands.iter().map(|&it| self.element(it, index)).collect::<Option<SmallVec<[_; 3]>>>()?;
            fold(self, lane_type, &lanes)
        });
        let results = results.collect::<Option<Vec<_>>>()?;
        self.ctx.const_aggregate(ty, &results).ok()
    }

    /// The lane that a constant index picks, or `Some(None)` if it is past a fixed vector's end.
    fn picked_lane(&self, vector: Value, index: Value) -> Option<Option<u64>> {
        let (len, scalable) = self.ctx.vector_shape(self.ctx.type_of(vector))?;
        let lane = self.ctx.as_int(index)?.to_u64().filter(|&lane| lane < len.into());
        (lane.is_some() || !scalable).then_some(lane)
    }

    pub(super) fn extract_lane(&mut self, ty: Type, vector: Value, index: Value) -> Option<Value> {
        if self.ctx.is_poison(vector) || self.ctx.is_undef_or_poison(index) {
            return Some(self.ctx.poison(ty));
        } else if self.ctx.is_undef_or_poison(vector) {
            return Some(self.ctx.undef(ty));
        }
        let Some(lane) = self.picked_lane(vector, index)? else { return Some(self.ctx.poison(ty)) };
        match (self.ctx.constant_kind(vector), self.expression(vector)) {
            (Some(ConstantKind::Expr(expr)), Some((Opcode::GetElementPtr, operands))) => {
                let (expr, mut operands) = ((**expr).clone(), operands.to_vec());
                for operand in &mut operands {
                    let lane_type = self.ctx.scalar_type(self.ctx.type_of(*operand));
                    if lane_type != self.ctx.type_of(*operand) {
                        *operand = self.get(Opcode::ExtractElement, lane_type, &[*operand, index])?;
                    }
                }
                self.ctx.fold_expr(expr, ty, &operands).ok()
            }
            (_, Some((Opcode::InsertElement, &[rest, value, at]))) => match self.ctx.as_int(at)?.to_u64() {
                Some(at) if at == lane => Some(value),
                _ => self.get(Opcode::ExtractElement, ty, &[rest, index]),
            },
            _ => self.ctx.constant_element(vector, lane),
        }
    }

    pub(super) fn insert_lane(&mut self, vector: Value, value: Value, index: Value) -> Option<Value> {
        let ty = self.ctx.type_of(vector);
        if self.ctx.is_undef_or_poison(index) {
            return Some(self.ctx.poison(ty));
        } else if self.ctx.is_zero(vector) && self.ctx.is_zero(value) {
            return Some(vector);
        }
        match self.picked_lane(vector, index)? {
            Some(lane) => self.insert_value(vector, value, &[lane as u32]),
            None => Some(self.ctx.poison(ty)),
        }
    }

    pub(super) fn insert_value(&mut self, aggregate: Value, value: Value, path: &[u32]) -> Option<Value> {
        let Some((&index, rest)) = path.split_first() else { return Some(value) };
        let mut elements = self.elements(aggregate)?;
        elements[index as usize] = self.insert_value(elements[index as usize], value, rest)?;
        self.ctx.const_aggregate(self.ctx.type_of(aggregate), &elements).ok()
    }

    pub(super) fn shuffle(&mut self, ty: Type, a: Value, b: Value, mask: &[u32]) -> Option<Value> {
        let (len, scalable) = self.ctx.vector_shape(self.ctx.type_of(a))?;
        if mask.iter().all(|&pick| pick == POISON_LANE) {
            return Some(self.ctx.poison(ty));
        } else if scalable {
            let lane = self.element(a, 0)?;
            return self.ctx.const_splat(ty, lane).ok();
        }
        let lanes = mask.iter().map(|&pick| match [a, b].get((pick / len) as usize) {
            Some(&source) if pick != POISON_LANE => self.element(source, (pick % len).into()),
            _ => Some(self.ctx.undef(self.ctx.scalar_type(ty))),
        });
        let lanes = lanes.collect::<Option<Vec<_>>>()?;
        self.ctx.const_aggregate(ty, &lanes).ok()
    }

    /// A `getelementptr` that goes nowhere. One with `inrange` still says something.
    pub(super) fn address(&mut self, ty: Type, operands: &[Value], has_range: bool) -> Option<Value> {
        let (&base, indices) = operands.split_first()?;
        let stays =
            indices.iter().all(|&index| self.ctx.is_zero(index) || self.ctx.is_undef_or_poison(index));
        match self.ctx.constant_kind(base) {
            Some(ConstantKind::Poison) => Some(self.ctx.poison(ty)),
            Some(ConstantKind::Undef) => Some(self.ctx.undef(ty)),
            _ if !stays || (has_range && !indices.is_empty()) => None,
            _ if self.ctx.type_of(base) == ty => Some(base),
            _ => self.ctx.const_splat(ty, base).ok(),
        }
    }

    /// In a `getelementptr` of vectors, a field's index is a scalar and every other index a vector.
    pub(super) fn shape_indices(&mut self, source: Type, ty: Type, indices: &mut [Value]) -> Result<()> {
        if self.ctx.vector_shape(ty).is_none() {
            return Ok(());
        }
        for position in 0..indices.len() {
            let (index, outer) = (indices[position], self.ctx.indexed_type(source, &indices[..position])?);
            let index_type = self.ctx.type_of(index);
            if position > 0 && self.ctx.struct_body(outer).is_some() {
                indices[position] = self.splat_lane(index).unwrap_or(index);
            } else if self.ctx.vector_shape(index_type).is_none() {
                let lanes = self.ctx.with_scalar(ty, index_type)?;
                indices[position] = self.ctx.const_splat(lanes, index)?;
            }
        }
        Ok(())
    }
}
