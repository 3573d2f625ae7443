//! Values with operators, so that a rule reads as its formula. Each operator emits legal code.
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
    pub maker: &'a Legalizer,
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
        other.maker.int(other.ty, self)
    }
}

impl<'a> Operand<'a> for Int {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.maker.wide(other.ty, self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        let mut ctx = other.maker.edit();
        let format = ctx.float_format(ctx.scalar_type(other.ty)).expect("a float");
        Term { value: ctx.const_float(other.ty, Float::from_f64(format, self).0), ..other }
    }
}

impl Legalizer {
    pub(super) fn term(&self, value: Value) -> Term<'_> {
        Term { value, ty: self.ctx().type_of(value), maker: self }
    }

    pub(super) fn int(&self, ty: Type, number: i64) -> Term<'_> {
        Term { value: self.edit().const_i64(ty, number), ty, maker: self }
    }

    pub(super) fn wide(&self, ty: Type, number: Int) -> Term<'_> {
        Term { value: self.edit().const_int(ty, number), ty, maker: self }
    }

    /// For `void`, something that is never used.
    pub(super) fn zero(&self, ty: Type) -> Term<'_> {
        let value = self.edit().zero(if ty == Type::VOID { Type::I1 } else { ty });
        self.term(value)
    }
}

impl<'a> Term<'a> {
    pub fn width(self) -> u32 {
        self.maker.bits(self.ty)
    }

    pub fn constant(self) -> Option<Int> {
        self.maker.ctx().as_int(self.value).cloned()
    }

    pub fn is_float(self) -> bool {
        self.maker.ctx().is_fp_or_fp_vector(self.ty)
    }

    pub fn apply(self, opcode: Opcode, ty: Type) -> Self {
        self.maker.emit(Action::Inst(opcode, Detail::None), ty, &[self])
    }

    pub fn binary(self, opcode: Opcode, other: impl Operand<'a>) -> Self {
        use Opcode::*;
        let other = other.beside(self);
        let is_zero = |term: Term| term.constant().is_some_and(|it| it.is_zero());
        match opcode {
            Add | Sub | Or | Xor | Shl | LShr | AShr if is_zero(other) => self,
            Add | Or | Xor if is_zero(self) => other,
            Shl | LShr | AShr | And if is_zero(self) => self,
            And if is_zero(other) => other,
            And if other.constant().is_some_and(|it| it.is_all_ones()) => self,
            _ => self.maker.emit(Action::Inst(opcode, Detail::None), self.ty, &[self, other]),
        }
    }

    pub fn ashr(self, amount: impl Operand<'a>) -> Self {
        self.binary(Opcode::AShr, amount)
    }

    pub fn freeze(self) -> Self {
        self.apply(Opcode::Freeze, self.ty)
    }

    pub fn icmp(self, predicate: IntPredicate, other: impl Operand<'a>) -> Self {
        let action = Action::Inst(Opcode::ICmp, Detail::ICmp(predicate));
        self.maker.emit(action, Type::I1, &[self, other.beside(self)])
    }

    pub fn fcmp(self, predicate: FloatPredicate, other: impl Operand<'a>) -> Self {
        let action = Action::Inst(Opcode::FCmp, Detail::FCmp(predicate));
        self.maker.emit(action, Type::I1, &[self, other.beside(self)])
    }

    pub fn is_negative(self) -> Self {
        self.icmp(IntPredicate::Slt, 0)
    }

    pub fn is_nan(self) -> Self {
        self.fcmp(FloatPredicate::Uno, self)
    }

    pub fn select(self, then: impl Operand<'a>, otherwise: Self) -> Self {
        let then = then.beside(otherwise);
        match self.constant() {
            _ if then.value == otherwise.value => then,
            Some(bit) if bit.is_one() => then,
            Some(_) => otherwise,
            None => {
                self.maker.emit(Action::Inst(Opcode::Select, Detail::None), then.ty, &[self, then, otherwise])
            }
        }
    }

    /// An intrinsic whose result has the type of its first argument, which this is.
    pub fn call(self, intrinsic: Intrinsic, others: &[Self]) -> Self {
        self.maker.emit(Action::Intrinsic(intrinsic), self.ty, &[&[self], others].concat())
    }

    pub fn with(self, intrinsic: Intrinsic, other: impl Operand<'a>) -> Self {
        self.call(intrinsic, &[other.beside(self)])
    }

    /// `abs`, `ctlz` or `cttz`, defined for every argument.
    pub fn total(self, intrinsic: Intrinsic) -> Self {
        self.call(intrinsic, &[self.maker.zero(Type::I1)])
    }

    pub fn bitcast(self, ty: Type) -> Self {
        if self.ty == ty { self } else { self.apply(Opcode::BitCast, ty) }
    }

    /// A scalar integer made wider or narrower.
    pub fn resize(self, ty: Type, signed: bool) -> Self {
        let width = self.maker.bits(ty);
        match self.constant() {
            _ if self.ty == ty => self,
            Some(int) if signed => self.maker.wide(ty, int.resize_signed(width)),
            Some(int) => self.maker.wide(ty, int.resize_unsigned(width)),
            None if width < self.width() => self.apply(Opcode::Trunc, ty),
            None => self.apply(if signed { Opcode::SExt } else { Opcode::ZExt }, ty),
        }
    }

    pub fn unsigned(self, ty: Type) -> Self {
        self.resize(ty, false)
    }

    /// A scalar float made wider or narrower.
    pub fn convert(self, ty: Type) -> Self {
        match self.maker.bits(ty) < self.width() {
            _ if self.ty == ty => self,
            true => self.apply(Opcode::FpTrunc, ty),
            false => self.apply(Opcode::FpExt, ty),
        }
    }

    /// The address `bytes` further on.
    pub fn offset(self, bytes: impl Operand<'a>) -> Self {
        let bytes = bytes.beside(self.maker.zero(Type::I64));
        if bytes.constant().is_some_and(|it| it.is_zero()) {
            return self;
        }
        let action = Action::Inst(Opcode::GetElementPtr, Detail::Gep { source: Type::I8 });
        self.maker.emit(action, self.ty, &[self, bytes])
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
        self ^ -1
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_float() { self.apply(Opcode::FNeg, self.ty) } else { self.maker.zero(self.ty) - self }
    }
}
