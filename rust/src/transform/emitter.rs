//! Building the instructions that replace another. Nothing is checked, and what simplifies is not built.

use super::simplify::{Operation, simplify_operation};
use crate::ir::*;
use crate::num::Int;

pub struct Emitter<'a> {
    pub ctx: &'a mut Context,
    pub layout: &'a DataLayout,
    /// New instructions go before it, and take its source location.
    pub before: Inst,
}

impl<'a> Emitter<'a> {
    pub fn new(ctx: &'a mut Context, layout: &'a DataLayout, before: Inst) -> Self {
        Self { ctx, layout, before }
    }

    pub fn insert(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Inst {
        let mut builder = Builder::new(self.ctx, Position::Before(self.before));
        builder.location = builder.ctx[self.before].location;
        let inst = builder.insert(opcode, ty, operands, flags, detail);
        if let Some(origin) = self.ctx.origin(self.before).cloned() {
            self.ctx.set_origin(inst, origin);
        }
        inst
    }

    pub fn emit(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Value {
        simplify_operation(self.ctx, self.layout, Operation { opcode, ty, flags, detail }, operands)
            .unwrap_or_else(|| self.insert(opcode, ty, operands, flags, detail).into())
    }

    /// A constant of the type of `like`.
    pub fn int(&mut self, like: Value, value: Int) -> Value {
        self.ctx.const_int(self.ctx.type_of(like), value)
    }

    pub fn flagged(&mut self, opcode: Opcode, lhs: Value, rhs: Value, flags: Flags) -> Value {
        self.emit(opcode, self.ctx.type_of(lhs), &[lhs, rhs], flags, Detail::None)
    }

    pub fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Value {
        self.flagged(opcode, lhs, rhs, Flags::NONE)
    }

    pub fn with_int(&mut self, opcode: Opcode, lhs: Value, rhs: Int, flags: Flags) -> Value {
        let rhs = self.int(lhs, rhs);
        self.flagged(opcode, lhs, rhs, flags)
    }

    pub fn shift(&mut self, opcode: Opcode, value: Value, amount: u32, flags: Flags) -> Value {
        let amount = self.ctx.const_i64(self.ctx.type_of(value), amount.into());
        self.flagged(opcode, value, amount, flags)
    }

    /// `minuend - value`
    pub fn subtract_from(&mut self, minuend: Int, value: Value) -> Value {
        let minuend = self.int(value, minuend);
        self.binary(Opcode::Sub, minuend, value)
    }

    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.ctx.zero(self.ctx.type_of(value));
        self.binary(Opcode::Sub, zero, value)
    }

    pub fn not(&mut self, value: Value) -> Value {
        let ones = self.ctx.const_i64(self.ctx.type_of(value), -1);
        self.binary(Opcode::Xor, value, ones)
    }

    pub fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        let ty = self.ctx.with_scalar(self.ctx.type_of(lhs), Type::I1).expect("i1 is a valid lane");
        self.emit(Opcode::ICmp, ty, &[lhs, rhs], Flags::NONE, Detail::ICmp(predicate))
    }

    pub fn icmp_int(&mut self, predicate: IntPredicate, lhs: Value, rhs: Int) -> Value {
        let rhs = self.int(lhs, rhs);
        self.icmp(predicate, lhs, rhs)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(
            Opcode::Select,
            self.ctx.type_of(then),
            &[condition, then, otherwise],
            Flags::NONE,
            Detail::None,
        )
    }

    /// A value that has the type already is left as it is.
    pub fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Value {
        if self.ctx.type_of(value) == ty {
            value
        } else {
            self.emit(opcode, ty, &[value], Flags::NONE, Detail::None)
        }
    }

    /// Truncates an integer, or widens it with `extension`.
    pub fn resize(&mut self, extension: Opcode, value: Value, ty: Type) -> Value {
        let narrows = self.ctx.scalar_bits(ty) < self.ctx.scalar_bits(self.ctx.type_of(value));
        self.cast(if narrows { Opcode::Trunc } else { extension }, value, ty)
    }

    /// `pointer` moved by a number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: i64, flags: Flags) -> Value {
        let (ty, index) = (self.ctx.type_of(pointer), self.ctx.const_i64(Type::I64, bytes));
        self.emit(Opcode::GetElementPtr, ty, &[pointer, index], flags, Detail::Gep { source: Type::I8 })
    }

    pub fn load(&mut self, ty: Type, pointer: Value, align: Align) -> Value {
        self.emit(Opcode::Load, ty, &[pointer], Flags::NONE, Detail::Access(Access::plain(align)))
    }

    pub fn store(&mut self, value: Value, pointer: Value, align: Align) -> Inst {
        self.insert(
            Opcode::Store,
            Type::VOID,
            &[value, pointer],
            Flags::NONE,
            Detail::Access(Access::plain(align)),
        )
    }

    /// One `allocated`, whose address has the type `pointer`.
    pub fn alloca(&mut self, pointer: Type, allocated: Type, align: Align) -> Inst {
        let one = self.ctx.const_i64(Type::I32, 1);
        let detail = Detail::Alloca { allocated, align, inalloca: false, swifterror: false };
        self.insert(Opcode::Alloca, pointer, &[one], Flags::NONE, detail)
    }

    /// An integer plus `step`, or a pointer moved by so many bytes.
    pub fn advance(&mut self, value: Value, step: Value) -> Value {
        let ty = self.ctx.type_of(value);
        if !self.ctx.is_pointer(ty) {
            return self.binary(Opcode::Add, value, step);
        }
        self.emit(Opcode::GetElementPtr, ty, &[value, step], Flags::NONE, Detail::Gep { source: Type::I8 })
    }

    /// `None` if the module has something else under the intrinsic's name.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Option<Value> {
        let mut builder = Builder::new(self.ctx, Position::Before(self.before));
        builder.location = builder.ctx[self.before].location;
        builder.intrinsic(intrinsic, arguments).ok()
    }

    /// `a` if `a predicate b`, and else `b`, as an intrinsic. The predicate is an ordering.
    pub fn min_or_max(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
        use IntPredicate::*;
        let intrinsic = match predicate {
            Sgt | Sge => Intrinsic::Smax,
            Slt | Sle => Intrinsic::Smin,
            Ugt | Uge => Intrinsic::Umax,
            Ult | Ule => Intrinsic::Umin,
            Eq | Ne => return None,
        };
        self.intrinsic(intrinsic, &[a, b])
    }

    /// As `min_or_max`, or else as a `select`.
    pub fn extremum(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.min_or_max(predicate, a, b).unwrap_or_else(|| {
            let holds = self.icmp(predicate, a, b);
            self.select(holds, a, b)
        })
    }
}
