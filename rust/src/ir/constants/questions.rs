//! Questions about a constant, and its other forms: elements, bytes, an instruction.

use crate::ir::*;
use crate::num::{Float, Int};
use crate::{ensure, error};

/// How many elements are listed at once for a constant that does not hold each of them.
const MAX_IMPLIED_ELEMENTS: u64 = 1 << 24;

impl Context {
    /// Whether it is 1 or 1.0, in every lane if it is a vector.
    pub fn is_one_value(&self, value: Value) -> bool {
        self.is_number_that(value, Int::is_one, |float| {
            float.bits() == Float::from_f64(float.format(), 1.0).0.bits()
        })
    }

    /// Whether it is a number, or a vector of them, with every bit set.
    pub fn is_all_ones_value(&self, value: Value) -> bool {
        self.is_number_that(value, Int::is_all_ones, |float| {
            float.bits().count_ones() == float.format().bits()
        })
    }

    fn is_number_that(&self, value: Value, int: fn(&Int) -> bool, float: fn(Float) -> bool) -> bool {
        let Some(constant) = value.as_constant() else { return false };
        match &self[constant].kind {
            ConstantKind::Int(number) => int(number),
            ConstantKind::Float(number) => float(*number),
            ConstantKind::Splat => self.is_number_that(self.constant_operands(constant)[0], int, float),
            _ => false,
        }
    }

    /// The one value in every lane of a constant vector.
    pub fn splat_value(&mut self, value: Value) -> Option<Value> {
        use ConstantKind::{Poison, Splat, Undef, Zero};
        let is_vector = self.vector_shape(self.type_of(value)).is_some();
        let is_uniform = matches!(self.constant_kind(value), Some(Splat | Zero | Undef | Poison));
        if is_vector && is_uniform { self.constant_element(value, 0) } else { None }
    }

    /// `None` for a scalar, an expression or a scalable vector.
    pub fn constant_elements(&mut self, value: Value) -> Result<Option<Vec<Value>>> {
        let ty = self.type_of(value);
        let (Some(kind), Some(count)) = (self.constant_kind(value), self.element_count(ty)) else {
            return Ok(None);
        };
        if matches!(self.vector_shape(ty), Some((_, true))) {
            return Ok(None);
        }
        let listable =
            matches!(kind, ConstantKind::Aggregate | ConstantKind::Data(_)) || count <= MAX_IMPLIED_ELEMENTS;
        ensure!(listable, Value, ty, " has too many elements to list; ask for one with element()");
        Ok((0..count).map(|index| self.constant_element(value, index)).collect())
    }

    /// A detached instruction that computes what a constant expression does.
    pub fn constant_as_inst(&mut self, constant: Constant) -> Option<Inst> {
        let ConstantKind::Expr(expr) = &self[constant].kind else { return None };
        let ConstantExpr { opcode, flags, source, .. } = **expr;
        let mut operands = self.constant_operands(constant).to_vec();
        let mut detail = source.map_or(Detail::None, |source| Detail::Gep { source });
        if opcode == Opcode::ShuffleVector {
            let mask = self.shuffle_mask(operands.pop()?).ok()?;
            detail = Detail::Indices(self.indices(&mask));
        }
        Some(self.create_inst(opcode, self[constant].ty, &operands, flags, detail))
    }

    /// The mask of a `shufflevector` as its text shows it.
    pub fn mask_constant(&mut self, shuffle: Inst) -> Result<Value> {
        let ty = self.with_scalar(self[shuffle].ty, Type::I32)?;
        let mask = self.indices_of(shuffle).to_vec();
        let lane = |lane| {
            if lane == POISON_LANE {
                self.poison(Type::I32)
            } else {
                self.const_i64(Type::I32, i64::from(lane))
            }
        };
        let lanes: Vec<Value> = mask.into_iter().map(lane).collect();
        if self.is_scalable(ty) { self.const_splat(ty, lanes[0]) } else { self.const_aggregate(ty, &lanes) }
    }

    /// Whether it is a splat that LLVM would hold as packed data.
    pub fn is_packed_splat(&self, constant: Constant) -> bool {
        let ConstantData { ref kind, ty, .. } = self[constant];
        let is_number = |lane| self.as_int(lane).is_some() || self.as_float(lane).is_some();
        *kind == ConstantKind::Splat
            && self.packed_element_size(ty).is_some()
            && !self.is_scalable(ty)
            && is_number(self.constant_operands(constant)[0])
    }

    /// The little-endian bytes of packed data or of a packed splat.
    pub fn packed_bytes(&mut self, value: Value) -> Result<Vec<u8>> {
        if let Some(ConstantKind::Data(bytes)) = self.constant_kind(value) {
            return Ok(bytes.to_vec());
        }
        let lanes = self.constant_elements(value)?.unwrap_or_default();
        self.pack(self.type_of(value), &lanes)
            .ok_or_else(|| error!(Type, "expected packed data, got ", value))
    }
}
