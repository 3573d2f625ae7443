//! Folding casts.

use super::{Folder, MAX_ELEMENTS, Operation};
use crate::ir::*;
use crate::num::{Float, Int};

impl Folder<'_> {
    pub(super) fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Option<Value> {
        use Opcode::*;
        let from = self.ctx.type_of(value);
        match self.ctx.constant_kind(value) {
            _ if from == ty => return Some(value),
            Some(ConstantKind::Poison) => return Some(self.ctx.poison(ty)),
            // These can't give every value.
            Some(ConstantKind::Undef) if matches!(opcode, ZExt | SExt | UiToFp | SiToFp) => {
                return Some(self.ctx.zero(ty));
            }
            Some(ConstantKind::Undef) => return Some(self.ctx.undef(ty)),
            _ if self.ctx.is_zero(value) && opcode != AddrSpaceCast && ty != Type::X86_AMX => {
                return Some(self.ctx.zero(ty));
            }
            _ => {}
        }
        if let Some((inner, &[source])) = self.expression(value) {
            let merged = self.merge_casts(inner, opcode, [self.ctx.type_of(source), from, ty])?;
            return self.get(merged, ty, &[source]);
        }
        let is_listed = matches!(
            self.ctx.constant_kind(value),
            Some(ConstantKind::Aggregate | ConstantKind::Data(_) | ConstantKind::Splat)
        );
        if is_listed && self.ctx.vector_shape(from) == self.ctx.vector_shape(ty) {
            return self.map_lanes(ty, &[value], |folder, ty, lane| folder.get(opcode, ty, lane));
        }
        if opcode == BitCast {
            self.bitcast(value, ty)
        } else {
            self.compute(Operation::Opcode(opcode), ty, &[value])
        }
    }

    /// The one cast that does the work of two, if no data layout is needed to tell.
    fn merge_casts(&self, first: Opcode, second: Opcode, types: [Type; 3]) -> Option<Opcode> {
        use Opcode::*;
        let [from, middle, to] = types.map(|ty| self.ctx.vector_shape(ty).is_some());
        let is_int = |ty| self.ctx.int_width(ty).is_some();
        Some(match (first, second) {
            (BitCast, BitCast) => BitCast,
            _ if from != middle || middle != to => return None,
            (Trunc | PtrToInt, Trunc) => first,
            (AddrSpaceCast, AddrSpaceCast) if types[0] == types[2] => BitCast,
            (AddrSpaceCast, AddrSpaceCast) => AddrSpaceCast,
            (BitCast, Trunc | IntToPtr) if is_int(types[0]) => second,
            _ => return None,
        })
    }

    /// What LLVM's parser does, which never depends on the byte order.
    fn bitcast(&mut self, value: Value, ty: Type) -> Option<Value> {
        let from = self.ctx.type_of(value);
        let lane = self.splat_lane(value).and_then(|lane| self.bits_of(lane))?;
        let (is_vector, to_vector) =
            (self.ctx.vector_shape(from).is_some(), self.ctx.vector_shape(ty).is_some());
        if lane.is_all_ones() && self.ctx.scalar_bits(ty) > 0 && ty != Type::X86_AMX {
            Some(self.number(ty, Int::all_ones(self.ctx.scalar_bits(ty))))
        } else if is_vector {
            None
        } else if to_vector {
            let single = self.ctx.vector_type(from, 1, false).ok()?;
            let single = self.ctx.const_splat(single, value).ok()?;
            self.get(Opcode::BitCast, ty, &[single])
        } else {
            let has_float_side = |it| self.ctx.float_format(it).is_some_and(|format| format.is_ieee());
            let is_int = |it| self.ctx.int_width(it).is_some();
            ((has_float_side(from) && is_int(ty)) || (is_int(from) && has_float_side(ty)))
                .then(|| self.number(ty, lane))
        }
    }

    /// A `bitcast` of numbers, in the byte order of `layout`.
    pub(super) fn reinterpret(&mut self, layout: &DataLayout, value: Value, ty: Type) -> Option<Value> {
        let (from, lane_type) = (self.ctx.type_of(value), self.ctx.scalar_type(ty));
        let (total, width) = (u32::try_from(self.ctx.primitive_bits(ty)).ok()?, self.ctx.scalar_bits(ty));
        let is_odd = |it| {
            matches!(self.ctx.scalar_type(it), Type::PPC_FP128 | Type::X86_AMX) || self.ctx.is_scalable(it)
        };
        if total == 0
            || total > MAX_INT_WIDTH
            || u64::from(total / width) > MAX_ELEMENTS
            || is_odd(from)
            || is_odd(ty)
        {
            return None;
        }
        let lanes = if self.ctx.vector_shape(from).is_some() { self.elements(value)? } else { vec![value] };
        let mut pieces = lanes.into_iter().map(|lane| self.bits_of(lane)).collect::<Option<Vec<_>>>()?;
        if layout.is_big_endian() {
            pieces.reverse();
        }
        let whole = Int::concat(total, &pieces);
        let mut lanes: Vec<_> = (0..total / width)
            .map(|index| self.number(lane_type, whole.extract(index * width, width)))
            .collect();
        if layout.is_big_endian() {
            lanes.reverse();
        }
        if ty == lane_type { lanes.pop() } else { self.ctx.const_aggregate(ty, &lanes).ok() }
    }

    fn bits_of(&self, value: Value) -> Option<Int> {
        let of_float = |number: Float| Int::from_u128(number.format().bits(), number.bits());
        self.ctx.as_int(value).cloned().or_else(|| self.ctx.as_float(value).map(of_float))
    }

    /// The integer or float with these bits, or a splat of it.
    fn number(&mut self, ty: Type, bits: Int) -> Value {
        match self.ctx.float_format(self.ctx.scalar_type(ty)) {
            Some(format) => self.ctx.const_float(ty, Float::from_bits(format, bits.low_u128())),
            None => self.ctx.const_int(ty, bits),
        }
    }
}
