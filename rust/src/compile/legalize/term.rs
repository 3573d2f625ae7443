//! Values with operators, so that a rule reads as its formula. Each is short for a call of the builder.
//!
//! `+`, `-`, `*` and `-x` suit both integers and floats; `>>` is logical.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use super::{Action, Legalizer};
use crate::ir::*;
use crate::num::{Float, Int};

#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub value: Value,
    pub ty: Type,
    pub legalizer: &'a Legalizer,
}

/// A term, or a number that takes the type of the term beside it.
pub(super) trait Operand<'a> {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.legalizer.int(other.ty, self)
    }
}

impl<'a> Operand<'a> for Int {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.legalizer.wide_int(other.ty, self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        let mut ctx = other.legalizer.edit();
        let format = ctx.float_format(ctx.scalar_type(other.ty)).expect("a float");
        Term { value: ctx.const_float(other.ty, Float::from_f64(format, self).0), ..other }
    }
}

impl Legalizer {
    pub(super) fn term(&self, value: Value) -> Term<'_> {
        Term { value, ty: self.ctx().type_of(value), legalizer: self }
    }

    pub(super) fn int(&self, ty: Type, number: i64) -> Term<'_> {
        Term { value: self.edit().const_i64(ty, number), ty, legalizer: self }
    }

    pub(super) fn wide_int(&self, ty: Type, number: Int) -> Term<'_> {
        Term { value: self.edit().const_int(ty, number), ty, legalizer: self }
    }

    /// For `void`, something that is never used.
    pub(super) fn zero(&self, ty: Type) -> Term<'_> {
        let value = self.edit().zero(if ty == Type::VOID { Type::I1 } else { ty });
        self.term(value)
    }
}

impl<'a> Term<'a> {
    pub fn width(self) -> u32 {
        self.legalizer.bits(self.ty)
    }

    pub fn constant(self) -> Option<Int> {
        self.legalizer.ctx().as_int(self.value).cloned()
    }

    pub fn is_float(self) -> bool {
        self.legalizer.ctx().is_fp_or_fp_vector(self.ty)
    }

    pub fn cast(self, opcode: Opcode, ty: Type) -> Self {
        self.legalizer.builder().cast(opcode, self.value, ty)
    }

    pub fn binary(self, opcode: Opcode, other: impl Operand<'a>) -> Self {
        self.legalizer.builder().binary(opcode, self.value, other.beside(self).value, Flags::NONE)
    }

    pub fn ashr(self, amount: impl Operand<'a>) -> Self {
        self.binary(Opcode::AShr, amount)
    }

    pub fn freeze(self) -> Self {
        self.legalizer.builder().unary(Opcode::Freeze, self.value)
    }

    pub fn icmp(self, predicate: IntPredicate, other: impl Operand<'a>) -> Self {
        self.legalizer.builder().icmp(predicate, self.value, other.beside(self).value)
    }

    pub fn fcmp(self, predicate: FloatPredicate, other: impl Operand<'a>) -> Self {
        self.legalizer.builder().fcmp(predicate, self.value, other.beside(self).value)
    }

    pub fn is_negative(self) -> Self {
        self.icmp(IntPredicate::Slt, 0)
    }

    pub fn is_nan(self) -> Self {
        self.fcmp(FloatPredicate::Uno, self)
    }

    pub fn select(self, then: impl Operand<'a>, otherwise: Self) -> Self {
        self.legalizer.builder().select(self.value, then.beside(otherwise).value, otherwise.value)
    }

    /// An intrinsic whose result has the type of its first argument, which this is.
    pub fn call(self, intrinsic: Intrinsic, others: &[Self]) -> Self {
        self.legalizer.emit(Action::Intrinsic(intrinsic), self.ty, &[&[self], others].concat())
    }

    pub fn call_with(self, intrinsic: Intrinsic, other: impl Operand<'a>) -> Self {
        self.call(intrinsic, &[other.beside(self)])
    }

    /// `abs`, `ctlz` or `cttz`, defined for every argument.
    pub fn call_without_poison(self, intrinsic: Intrinsic) -> Self {
        self.call(intrinsic, &[self.legalizer.zero(Type::I1)])
    }

    pub fn bitcast(self, ty: Type) -> Self {
        self.cast(Opcode::BitCast, ty)
    }

    /// An integer made wider or narrower.
    pub fn resize(self, ty: Type, signed: bool) -> Self {
        self.legalizer.builder().resize(if signed { Opcode::SExt } else { Opcode::ZExt }, self.value, ty)
    }

    pub fn resize_unsigned(self, ty: Type) -> Self {
        self.resize(ty, false)
    }

    /// A float made wider or narrower.
    pub fn convert(self, ty: Type) -> Self {
        self.legalizer.builder().resize(Opcode::FpExt, self.value, ty)
    }

    /// The address `bytes` further on.
    pub fn offset(self, bytes: impl Operand<'a>) -> Self {
        let bytes = bytes.beside(self.legalizer.zero(Type::I64));
        self.legalizer.builder().offset_by(self.value, bytes.value, Flags::NONE)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $int:ident $float:ident,)+) => {$(
        impl<'a, O: Operand<'a>> $operator<O> for Term<'a> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                self.binary(if self.is_float() { Opcode::$float } else { Opcode::$int }, other)
            }
        }
    )+};
}

operators! {
    Add add Add FAdd,
    Sub sub Sub FSub,
    Mul mul Mul FMul,
    BitAnd bitand And And,
    BitOr bitor Or Or,
    BitXor bitxor Xor Xor,
    Shl shl Shl Shl,
    Shr shr LShr LShr,
}

impl Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.legalizer.builder().not(self.value)
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.legalizer.builder().neg(self.value)
    }
}
