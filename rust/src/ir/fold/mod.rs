//! The constant folder.
//!
//! A result is LLVM's, or refines it. So flags are ignored: where one is broken, the instruction is
//! poison, and any value will do. What has undefined behaviour is left as an instruction.

mod arithmetic;
mod casts;
mod elements;
mod lane_intrinsic;
mod scalar;

use smallvec::SmallVec;

pub use self::lane_intrinsic::{LaneIntrinsic, Latitude};
pub use self::scalar::{Operation, Scalar, ScalarType, Undefined, compare_floats, compare_ints, holds};
use super::*;

/// Folding spells out no more elements than this, which keeps a run of insertions from being quadratic.
pub const MAX_ELEMENTS: u64 = 1 << 12;

/// The constant that a well-typed instruction of type `ty` gives, which may be a constant expression.
/// All `operands` must be constants.
pub fn fold(
    ctx: &mut Context,
    layout: &DataLayout,
    opcode: Opcode,
    ty: Type,
    operands: &[Value],
    flags: Flags,
    detail: Detail,
) -> Option<Value> {
    let mut folder = Folder { ctx };
    let path = if let Detail::Indices(path) = detail { folder.ctx[path].to_vec() } else { Vec::new() };
    match (opcode, detail, operands) {
        (_, Detail::ICmp(predicate), &[a, b]) => folder.compare(Operation::ICmp(predicate), ty, a, b),
        (_, Detail::FCmp(predicate), &[a, b]) => folder.compare(Operation::FCmp(predicate), ty, a, b),
        (_, Detail::Gep { source }, _) => folder
            .ctx
            .fold_expr(ConstantExpr { opcode, flags, source: Some(source), in_range: None }, ty, operands)
            .ok(),
        (Opcode::BitCast, _, &[value]) => {
            folder.reinterpret(layout, value, ty).or_else(|| folder.get(opcode, ty, operands))
        }
        (Opcode::Select, _, &[condition, then, otherwise]) => folder.select(condition, then, otherwise),
        (Opcode::Freeze, _, &[value]) => folder.is_well_defined(value).then_some(value),
        (Opcode::ShuffleVector, _, &[a, b]) => folder.shuffle(ty, a, b, &path),
        (Opcode::ExtractValue, _, &[aggregate]) => {
            path.iter().try_fold(aggregate, |value, &index| folder.ctx.constant_element(value, index.into()))
        }
        (Opcode::InsertValue, _, &[aggregate, value]) => folder.insert_value(aggregate, value, &path),
        (Opcode::Call, _, [arguments @ .., callee]) => folder.call(*callee, ty, arguments),
        _ if is_expressible(opcode) => {
            let flags = flags.when(opcode.is_binary());
            folder
                .ctx
                .fold_expr(ConstantExpr { opcode, flags, source: None, in_range: None }, ty, operands)
                .ok()
        }
        _ => folder.simplify(opcode, ty, operands),
    }
}

/// Whether LLVM has a constant expression for it.
fn is_expressible(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        Add | Sub
            | Xor
            | Trunc
            | PtrToInt
            | PtrToAddr
            | IntToPtr
            | BitCast
            | AddrSpaceCast
            | GetElementPtr
            | ExtractElement
            | InsertElement
            | ShuffleVector
    )
}

impl Context {
    /// A well-typed constant expression, simplified exactly as LLVM's parser would.
    pub(super) fn fold_expr(&mut self, expr: ConstantExpr, ty: Type, operands: &[Value]) -> Result<Value> {
        let mut folder = Folder { ctx: self };
        let mut operands = SmallVec::<[Value; 4]>::from_slice(operands);
        let simpler = match (expr.opcode, expr.source) {
            (Opcode::GetElementPtr, Some(source)) => {
                let simpler = folder.address(ty, &operands, expr.in_range.is_some());
                folder.shape_indices(source, ty, &mut operands[1..])?;
                simpler
            }
            (opcode, _) => folder.simplify(opcode, ty, &operands),
        };
        simpler.map_or_else(|| self.intern_constant(ty, ConstantKind::Expr(Box::new(expr)), &operands), Ok)
    }
}

/// Its methods give `None` where they know of no simpler constant.
struct Folder<'c> {
    ctx: &'c mut Context,
}

impl Folder<'_> {
    /// The simpler constant, or else the expression if there is one.
    fn get(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Option<Value> {
        if !is_expressible(opcode) {
            return self.simplify(opcode, ty, operands);
        }
        self.ctx
            .fold_expr(
                ConstantExpr { opcode, flags: Flags::NONE, source: None, in_range: None },
                ty,
                operands,
            )
            .ok()
    }

    fn simplify(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Option<Value> {
        match (opcode, operands) {
            (_, &[a, b]) if opcode.is_binary() => self.binary(opcode, ty, a, b),
            (_, &[value]) if opcode.is_cast() => self.cast(opcode, value, ty),
            (Opcode::FNeg, &[value]) => self.negate(ty, value),
            (Opcode::ExtractElement, &[vector, index]) => self.extract_lane(ty, vector, index),
            (Opcode::InsertElement, &[vector, value, index]) => self.insert_lane(vector, value, index),
            (Opcode::ShuffleVector, &[a, b, mask]) => {
                let mask = self.ctx.shuffle_mask(mask).ok()?;
                self.shuffle(ty, a, b, &mask)
            }
            _ => None,
        }
    }

    /// The opcode and operands of a constant expression.
    fn expression(&self, value: Value) -> Option<(Opcode, &[Value])> {
        let ConstantKind::Expr(expr) = self.ctx.constant_kind(value)? else { return None };
        Some((expr.opcode, self.ctx.constant_operands(value.as_constant()?)))
    }

    /// Whether no part of it can be `undef` or poison.
    fn is_well_defined(&self, value: Value) -> bool {
        value.as_constant().is_none_or(|constant| match self.ctx[constant].kind {
            ConstantKind::Undef | ConstantKind::Poison | ConstantKind::Expr(_) => false,
            _ => self.ctx.constant_operands(constant).iter().all(|&part| self.is_well_defined(part)),
        })
    }

    /// `operation` on plain numbers or poison.
    fn compute(&mut self, operation: Operation, ty: Type, operands: &[Value]) -> Option<Value> {
        let scalar = |&value: &Value| match self.ctx.constant_kind(value)? {
            ConstantKind::Int(number) => Some(Scalar::Int(number.clone())),
            ConstantKind::Float(number) if number.format().is_ieee() => Some(Scalar::Float(*number)),
            ConstantKind::Poison => Some(Scalar::Poison),
            _ => None,
        };
        let scalars = operands.iter().map(scalar).collect::<Option<SmallVec<[_; 3]>>>()?;
        let result_type = match self.ctx[ty].kind {
            TypeKind::Int(width) => ScalarType::Int(width),
            TypeKind::Float(format) if format.is_ieee() => ScalarType::Float(format),
            _ => return None,
        };
        let result = operation.apply(Flags::NONE, &scalars, result_type).ok()?;
        if let Operation::Intrinsic(intrinsic) = operation
            && (matches!(intrinsic, LaneIntrinsic::Approximate(..))
                || intrinsic.latitude(&scalars, &result) != Latitude::None)
        {
            return None;
        }
        Some(match result {
            Scalar::Int(number) => self.ctx.const_int(ty, number),
            Scalar::Float(number) => self.ctx.const_float(ty, number),
            Scalar::Poison => self.ctx.poison(ty),
        })
    }

    /// A call of an intrinsic whose result is the same on every target.
    fn call(&mut self, callee: Value, ty: Type, arguments: &[Value]) -> Option<Value> {
        let intrinsic = Intrinsic::from_name(self.ctx.name(callee.as_global()?))?;
        if let Some(operation) = Operation::of_reduction(intrinsic) {
            let (&vector, start) = arguments.split_last()?;
            let mut lanes = start.iter().copied().chain(self.elements(vector)?);
            let first = lanes.next()?;
            return lanes.try_fold(first, |all, lane| self.compute(operation, ty, &[all, lane]));
        }
        let mut results = SmallVec::<[Value; 2]>::new();
        let is_struct = self.ctx.struct_body(ty).is_some();
        for (index, result) in (0..).zip(LaneIntrinsic::of(intrinsic)?) {
            let ty = if is_struct { self.ctx.element_type(ty, index)? } else { ty };
            results.push(self.map_lanes(ty, arguments, |folder, ty, lanes| {
                folder.compute(Operation::Intrinsic(result), ty, lanes)
            })?);
        }
        if is_struct { self.ctx.const_aggregate(ty, &results).ok() } else { results.pop() }
    }
}
