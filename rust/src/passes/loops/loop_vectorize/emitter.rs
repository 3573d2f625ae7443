//! The builder of the new code. It folds constants and no more, since the phis that it builds on are not yet whole.

use super::{Attempt, refuse};
use crate::ir::*;

pub struct Emitter<'a> {
    pub ctx: &'a mut Context,
    pub layout: &'a DataLayout,
    pub position: Position,
    pub location: Option<Md>,
}

impl Folding for Emitter<'_> {
    fn context_mut(&mut self) -> &mut Context {
        self.ctx
    }

    fn folded(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Option<Value> {
        let is_plain = |&it: &Value| self.ctx.as_int(it).is_some() || self.ctx.as_float(it).is_some();
        match (opcode, operands) {
            (Opcode::Add | Opcode::Sub, &[a, b]) if self.ctx.is_zero(b) => Some(a),
            (Opcode::Add, &[a, b]) if self.ctx.is_zero(a) => Some(b),
            (Opcode::Mul | Opcode::UDiv, &[a, b]) if self.ctx.is_one_value(b) => Some(a),
            (Opcode::And, &[a, b]) if self.ctx.is_all_ones_value(a) => Some(b),
            _ if operands.iter().all(is_plain) => {
                fold::fold(self.ctx, self.layout, opcode, ty, operands, flags, detail)
            }
            _ => None,
        }
    }

    fn place(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst {
        self.builder().insert(opcode, ty, operands, flags, detail)
    }
}

impl Emitter<'_> {
    fn builder(&mut self) -> Builder<'_> {
        Builder { location: self.location, ..Builder::new(self.ctx, self.position) }
    }

    pub fn number(&mut self, number: i64) -> Value {
        self.ctx.const_i64(Type::I64, number)
    }

    pub fn int_type(&mut self, bits: u32) -> Type {
        self.ctx.int_type(bits.into()).expect("a usual width")
    }

    pub fn vector_type(&mut self, lane: Type, lanes: u32) -> Type {
        self.ctx.vector_type(lane, lanes.into(), false).expect("a usual lane")
    }

    pub fn lane_count(&self, vector: Value) -> u32 {
        self.ctx.vector_shape(self.ctx.type_of(vector)).expect("a vector").0
    }

    pub fn lane_type(&self, value: Value) -> Type {
        self.ctx.scalar_type(self.ctx.type_of(value))
    }

    pub fn lane_bits(&self, value: Value) -> u32 {
        self.ctx.scalar_bits(self.ctx.type_of(value))
    }

    /// Without flags.
    pub fn apply(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        self.binary(opcode, a, b, Flags::NONE)
    }

    pub fn apply_number(&mut self, opcode: Opcode, a: Value, number: i64) -> Value {
        let b = self.small_int_like(a, number);
        self.apply(opcode, a, b)
    }

    /// An integer or a vector of them, truncated or extended.
    pub fn with_width(&mut self, value: Value, bits: u32, extension: Opcode) -> Value {
        let lane = self.int_type(bits);
        let ty = self.ctx.with_scalar(self.ctx.type_of(value), lane).expect("a usual lane");
        self.resize(extension, value, ty)
    }

    pub fn call(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Value],
        result: Option<Type>,
        flags: Flags,
    ) -> Attempt<Value> {
        let call = self.builder().intrinsic_with(intrinsic, arguments, result, flags);
        call.or_else(|_| refuse("an intrinsic cannot be declared for vectors", None))
    }

    pub fn call_on(&mut self, intrinsic: Intrinsic, a: Value, b: Value) -> Attempt<Value> {
        self.call(intrinsic, &[a, b], None, Flags::NONE)
    }

    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        let ty = self.vector_type(self.ctx.type_of(scalar), lanes);
        if self.ctx.as_int(scalar).is_some() || self.ctx.as_float(scalar).is_some() {
            return self.ctx.const_splat(ty, scalar).expect("a lane of that type");
        }
        let nothing = self.ctx.poison(ty);
        let first = self.with_lane(nothing, scalar, 0);
        self.shuffle(first, nothing, (0..lanes).map(|_| 0))
    }

    pub fn lane(&mut self, vector: Value, index: u32) -> Value {
        let operands = [vector, self.number(index.into())];
        self.inst(Opcode::ExtractElement, self.lane_type(vector), &operands, Flags::NONE, Detail::None).into()
    }

    pub fn with_lane(&mut self, vector: Value, lane: Value, index: u32) -> Value {
        let operands = [vector, lane, self.number(index.into())];
        self.inst(Opcode::InsertElement, self.ctx.type_of(vector), &operands, Flags::NONE, Detail::None)
            .into()
    }

    pub fn shuffle(&mut self, a: Value, b: Value, mask: impl IntoIterator<Item = u32>) -> Value {
        let mask: Vec<u32> = mask.into_iter().collect();
        let ty = self.vector_type(self.lane_type(a), mask.len() as u32);
        let detail = Detail::Indices(self.ctx.indices(&mask));
        self.inst(Opcode::ShuffleVector, ty, &[a, b], Flags::NONE, detail).into()
    }

    pub fn permute(&mut self, vector: Value, mask: impl IntoIterator<Item = u32>) -> Value {
        let nothing = self.ctx.poison(self.ctx.type_of(vector));
        self.shuffle(vector, nothing, mask)
    }

    /// The vector whose lanes are `picks`, each the number of a source and a lane of that.
    pub fn gather_lanes(&mut self, sources: &[Value], picks: &[(usize, u32)]) -> Value {
        let lanes = picks.len() as u32;
        let mut used = (0..sources.len()).filter(|&it| picks.iter().any(|pick| pick.0 == it));
        let first = used.next().expect("a lane");
        let mut taken: Vec<u32> =
            picks.iter().map(|&(from, lane)| if from == first { lane } else { POISON_LANE }).collect();
        let mut result = None;
        for source in used {
            let mask: Vec<u32> = picks
                .iter()
                .zip(&taken)
                .map(|(&(from, lane), &old)| if from == source { lanes + lane } else { old })
                .collect();
            taken = mask.iter().zip(0..).map(|(&it, at)| if it == POISON_LANE { it } else { at }).collect();
            result = Some(self.shuffle(result.unwrap_or(sources[first]), sources[source], mask));
        }
        result.unwrap_or_else(|| self.permute(sources[first], taken))
    }
}
