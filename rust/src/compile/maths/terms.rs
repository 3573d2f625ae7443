//! Arithmetic that builds IR as it is written, alike on numbers and on vectors of any length.
//!
//! Nothing here has fast-math flags, so both generators round each step as it stands.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use crate::ir::*;
use crate::num::Float;

const FITS: &str = "the routines' operands have fitting types";

#[derive(Clone, Copy)]
pub struct Term<'a, 'c> {
    builder: &'a RefCell<Builder<'c>>,
    pub value: Value,
}

/// A term, or a number that takes the type of the term beside it.
pub trait Operand: Copy {
    fn beside(self, other: Term) -> Value;
}

impl Operand for Term<'_, '_> {
    fn beside(self, _: Term) -> Value {
        self.value
    }
}

impl Operand for f64 {
    fn beside(self, other: Term) -> Value {
        let (ty, ctx) = (other.ty(), &mut *other.builder.borrow_mut().ctx);
        let format = ctx.float_format(ctx.scalar_type(ty)).expect(FITS);
        ctx.const_float(ty, Float::from_f64(format, self).0)
    }
}

impl Operand for i64 {
    fn beside(self, other: Term) -> Value {
        let ty = other.ty();
        other.builder.borrow_mut().ctx.const_i64(ty, self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $of_integers:ident $of_floats:ident,)+) => {$(
        impl<T: Operand> $name<T> for Term<'_, '_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let (opcode, other) = (if self.is_float() { Opcode::$of_floats } else { Opcode::$of_integers }, other.beside(self));
                self.build(|b| b.binary(opcode, self.value, other, Flags::NONE))
            }
        }
    )+};
}

operators! {
    Add add Add FAdd, Sub sub Sub FSub, Mul mul Mul FMul, Div div UDiv FDiv,
    BitAnd bitand And And, BitOr bitor Or Or, BitXor bitxor Xor Xor, Shl shl Shl Shl, Shr shr LShr LShr,
}

impl Neg for Term<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.build(|b| b.neg(self.value))
    }
}

impl<'a, 'c> Term<'a, 'c> {
    pub fn new(builder: &'a RefCell<Builder<'c>>, value: Value) -> Self {
        Term { builder, value }
    }

    fn build(self, make: impl FnOnce(&mut Builder<'c>) -> Result<Value>) -> Self {
        Term { value: make(&mut self.builder.borrow_mut()).expect(FITS), ..self }
    }

    fn ty(self) -> Type {
        self.builder.borrow().ctx.type_of(self.value)
    }

    pub fn lane_type(self) -> Type {
        self.builder.borrow().ctx.scalar_type(self.ty())
    }

    fn is_float(self) -> bool {
        matches!(self.lane_type(), Type::FLOAT | Type::DOUBLE)
    }

    /// The float that it is in every lane, if it is such a constant.
    pub fn uniform_number(self) -> Option<f64> {
        let ctx = &*self.builder.borrow().ctx;
        let constant = self.value.as_constant()?;
        let is_splat = ctx[constant].kind == ConstantKind::Splat;
        ctx.as_float(if is_splat { ctx.constant_operands(constant)[0] } else { self.value })
            .map(|it| it.to_f64())
    }

    /// A constant of its type.
    pub fn like(self, number: impl Operand) -> Self {
        Term { value: number.beside(self), ..self }
    }

    pub fn cast(self, opcode: Opcode, lane: Type) -> Self {
        let ty = self.ty();
        self.build(|b| b.ctx.with_scalar(ty, lane).and_then(|ty| b.cast(opcode, self.value, ty)))
    }

    pub fn to_bits(self) -> Self {
        self.cast(Opcode::BitCast, if self.lane_type() == Type::FLOAT { Type::I32 } else { Type::I64 })
    }

    /// The float that has these bits.
    pub fn to_float(self) -> Self {
        self.cast(Opcode::BitCast, if self.lane_type() == Type::I32 { Type::FLOAT } else { Type::DOUBLE })
    }

    pub fn apply(self, intrinsic: Intrinsic) -> Self {
        self.build(|b| b.intrinsic(intrinsic, &[self.value]))
    }

    /// The item of an array of `i64` that has this index.
    pub fn look_up(self, table: Global) -> Self {
        self.build(|b| {
            let place = b.gep(Type::I64, table.into(), &[self.value], Flags::NONE)?;
            b.load(Type::I64, place, b.access_to(Type::I64)?).map(Value::from)
        })
    }

    pub fn abs(self) -> Self {
        self.apply(Intrinsic::Fabs)
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand, addend: impl Operand) -> Self {
        let arguments = [self.value, factor.beside(self), addend.beside(self)];
        self.build(|b| b.intrinsic(Intrinsic::Fma, &arguments))
    }

    pub fn is(self, predicate: FloatPredicate, other: impl Operand) -> Self {
        let other = other.beside(self);
        self.build(|b| b.fcmp(predicate, self.value, other))
    }

    /// Of the bits of a float.
    pub fn has_sign(self) -> Self {
        let zero = 0.beside(self);
        self.build(|b| b.icmp(IntPredicate::Slt, self.value, zero))
    }

    /// Itself, but `other` where `condition` holds.
    pub fn unless(self, condition: Self, other: impl Operand) -> Self {
        let other = other.beside(self);
        self.build(|b| b.select(condition.value, other, self.value))
    }

    /// As `unless`, for a condition that is hard to predict. A choice between two lone floats would be a branch.
    pub fn blend(self, condition: Self, other: Self) -> Self {
        self.to_bits().unless(condition, other.to_bits()).to_float()
    }

    /// The first coefficient is the constant term. A long one takes two chains of steps, which can overlap.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let horner = |x: Self, coefficients: &mut dyn DoubleEndedIterator<Item = &f64>| {
            let last = x.like(*coefficients.next_back().expect("a coefficient"));
            coefficients.rfold(last, |sum, &coefficient| sum.fma(x, coefficient))
        };
        let [first, rest @ ..] = coefficients else { return self.like(0.0) };
        if rest.len() < 5 {
            return horner(self, &mut coefficients.iter());
        }
        // The largest term comes in last, and so is rounded only once.
        let square = self * self;
        let [even, odd] = [0, 1].map(|start| horner(square, &mut rest[start..].iter().step_by(2)));
        odd.fma(self, even).fma(self, *first)
    }
}
