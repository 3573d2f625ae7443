//! Folding operators, comparisons and `select`.

use super::{Folder, Operation, compare_ints, holds};
use crate::ir::*;
use crate::num::{Float, Int};

impl Folder<'_> {
    fn is_undef(&self, value: Value) -> bool {
        self.ctx.constant_kind(value) == Some(&ConstantKind::Undef)
    }

    pub(super) fn binary(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Option<Value> {
        let shape = self.ctx.vector_shape(ty);
        if !opcode.is_division() || self.division_is_defined(opcode, a, b) {
            if self.is_identity(opcode, a) && opcode.is_commutative() {
                return Some(b);
            } else if self.is_identity(opcode, b) {
                return Some(a);
            } else if self.ctx.is_poison(a) || self.ctx.is_poison(b) {
                return Some(self.ctx.poison(ty));
            } else if (self.is_undef(a) || self.is_undef(b)) && shape.is_none_or(|(_, scalable)| scalable) {
                return self.with_undef(opcode, ty, a, b);
            }
        }
        let folded = match shape {
            Some(_) => self.map_lanes(ty, &[a, b], |folder, ty, lanes| folder.get(opcode, ty, lanes)),
            None => self.compute(Operation::Opcode(opcode), ty, &[a, b]),
        };
        folded.or_else(|| self.symbolic(opcode, ty, a, b))
    }

    fn division_is_defined(&self, opcode: Opcode, dividend: Value, divisor: Value) -> bool {
        let may_overflow = matches!(opcode, Opcode::SDiv | Opcode::SRem)
            && self.ctx.as_uniform_int(dividend).is_none_or(|it| it.is_signed_min());
        self.ctx.as_uniform_int(divisor).is_some_and(|it| !(it.is_zero() || may_overflow && it.is_all_ones()))
    }

    /// Whether `value`, on the right, leaves the other operand as it is.
    fn is_identity(&self, opcode: Opcode, value: Value) -> bool {
        use Opcode::*;
        self.ctx.as_uniform_int(value).is_some_and(|number| match opcode {
            Add | Sub | Or | Xor | Shl | LShr | AShr => number.is_zero(),
            Mul | UDiv | SDiv => number.is_one(),
            And => number.is_all_ones(),
            _ => false,
        })
    }

    fn with_undef(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Option<Value> {
        use Opcode::*;
        let both = a == b;
        let is_odd = |value| self.ctx.as_uniform_int(value).is_some_and(|number| number.bit(0));
        Some(match opcode {
            Xor if both => self.ctx.zero(ty),
            Shl | LShr | AShr if self.is_undef(b) => self.ctx.poison(ty),
            Mul if is_odd(a) || is_odd(b) => self.ctx.undef(ty),
            Add | Sub | Xor => self.ctx.undef(ty),
            Or | And | Mul | UDiv | SDiv | URem | SRem | FAdd | FSub | FMul | FDiv | FRem if both => {
                self.ctx.undef(ty)
            }
            Or => self.ctx.const_i64(ty, -1),
            And | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr => self.ctx.zero(ty),
            FAdd | FSub | FMul | FDiv | FRem => {
                let format = self.ctx.float_format(self.ctx.scalar_type(ty))?;
                self.ctx.const_float(ty, Float::nan(format))
            }
            _ => return None,
        })
    }

    /// The rules for an operand that is an expression, such as an address.
    fn symbolic(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Option<Value> {
        match (opcode, self.ctx.as_int(b)) {
            (Opcode::And | Opcode::Mul, Some(number)) if number.is_zero() => return Some(b),
            (Opcode::Or, Some(number)) if number.is_all_ones() => return Some(b),
            (_, None) if opcode.is_commutative() && self.ctx.as_int(a).is_some() => {
                return self.get(opcode, ty, &[b, a]);
            }
            _ => {}
        }
        match self.expression(a) {
            Some((inner, &[first, second])) if inner == opcode && opcode.is_commutative() => {
                let rest = self.get(opcode, ty, &[second, b])?;
                if self.expression(rest).is_none_or(|(it, _)| it != opcode) {
                    return self.get(opcode, ty, &[first, rest]);
                }
            }
            None if opcode.is_commutative() && self.expression(b).is_some() => {
                return self.binary(opcode, ty, b, a);
            }
            _ => {}
        }
        if ty == Type::I1 && matches!(opcode, Opcode::Add | Opcode::Sub) {
            self.get(Opcode::Xor, ty, &[a, b])
        } else {
            None
        }
    }

    pub(super) fn negate(&mut self, ty: Type, value: Value) -> Option<Value> {
        self.map_lanes(ty, &[value], |folder, ty, lanes| match folder.ctx.as_float(lanes[0]) {
            Some(number) => Some(folder.ctx.const_float(ty, number.neg())),
            None => folder.ctx.is_undef_or_poison(lanes[0]).then_some(lanes[0]),
        })
    }

    /// `operation` is `ICmp` or `FCmp`.
    pub(super) fn compare(&mut self, operation: Operation, ty: Type, a: Value, b: Value) -> Option<Value> {
        // A vector that is `undef` as a whole decides even the lanes where the other is poison.
        let is_whole =
            self.ctx.vector_shape(ty).is_some() && !self.ctx.is_poison(a) && !self.ctx.is_poison(b);
        if let Some(undef) = [a, b].into_iter().find(|&it| is_whole && self.is_undef(it)) {
            let other =
                if self.is_undef(a) && self.is_undef(b) { undef } else { self.ctx.zero(self.ctx.type_of(a)) };
            if (a, b) != (undef, other) {
                return self.compare(operation, ty, undef, other);
            }
        }
        if let Operation::ICmp(predicate @ (IntPredicate::Uge | IntPredicate::Ult)) = operation
            && is_whole
            && self.ctx.is_zero(b)
        {
            return Some(self.ctx.const_i64(ty, (predicate == IntPredicate::Uge).into()));
        }
        self.map_lanes(ty, &[a, b], |folder, ty, lanes| {
            let (a, b) = (lanes[0], lanes[1]);
            let has_undef = folder.is_undef(a) || folder.is_undef(b);
            let answer = match operation {
                Operation::FCmp(FloatPredicate::False) => false,
                Operation::FCmp(FloatPredicate::True) => true,
                _ if folder.ctx.is_poison(a) || folder.ctx.is_poison(b) => {
                    return Some(folder.ctx.poison(ty));
                }
                Operation::ICmp(predicate) if has_undef && (predicate.is_equality() || a == b) => {
                    return Some(folder.ctx.undef(ty));
                }
                // `undef` may equal the other operand, or be a NaN.
                Operation::ICmp(predicate) if has_undef || a == b => {
                    holds(predicate, std::cmp::Ordering::Equal)
                }
                Operation::FCmp(predicate) if has_undef => predicate >= FloatPredicate::Uno,
                Operation::ICmp(predicate) => {
                    folder.relate(predicate, a, b).or_else(|| folder.relate(predicate.swapped(), b, a))?
                }
                _ => return folder.compute(operation, ty, lanes),
            };
            Some(folder.ctx.const_bool(answer))
        })
    }

    fn relate(&self, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        let ctx = &*self.ctx;
        if let (Some(a), Some(b)) = (ctx.as_int(a), ctx.as_int(b)) {
            return Some(compare_ints(predicate, a, b));
        }
        if ctx.is_zero(b) && matches!(predicate, IntPredicate::Uge | IntPredicate::Ult) {
            return Some(predicate == IntPredicate::Uge);
        }
        let global = a
            .as_global()
            .filter(|&it| matches!(ctx[it].props.kind, GlobalKind::Variable | GlobalKind::Function))?;
        if ctx.is_zero(b) && !predicate.is_signed() {
            let is_nonnull = !ctx[global].props.linkage.may_be_null() && ctx[global].ty == Type::PTR;
            return is_nonnull.then(|| compare_ints(predicate, &Int::one(1), &Int::zero(1)));
        }
        let differ =
            predicate.is_equality() && self.has_own_address(global) && self.has_own_address(b.as_global()?);
        differ.then_some(predicate == IntPredicate::Ne)
    }

    /// Whether no other global can lie at its address.
    fn has_own_address(&self, global: Global) -> bool {
        let props = &self.ctx[global].props;
        let takes_room = match props.kind {
            GlobalKind::Function => true,
            GlobalKind::Variable => self.ctx.layout_of(global).size_of(self.ctx, props.value_type) > 0,
            GlobalKind::Alias | GlobalKind::IFunc => false,
        };
        takes_room && !props.linkage.is_interposable() && props.unnamed_addr != Some(UnnamedAddr::Global)
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Value> {
        let ty = self.ctx.type_of(then);
        if let Some(holds) = self.ctx.as_uniform_int(condition) {
            return Some(if holds.is_one() { then } else { otherwise });
        }
        if self.ctx.type_of(condition) != Type::I1 && !self.ctx.is_undef_or_poison(condition) {
            return self.map_lanes(ty, &[condition, then, otherwise], |folder, _, lanes| {
                folder.select(lanes[0], lanes[1], lanes[2])
            });
        }
        match self.ctx.constant_kind(condition) {
            Some(ConstantKind::Poison) => Some(self.ctx.poison(ty)),
            Some(ConstantKind::Undef) if self.ctx.is_undef_or_poison(then) => Some(then),
            Some(ConstantKind::Undef) => Some(otherwise),
            _ if self.ctx.is_poison(then) => Some(otherwise),
            _ => (then == otherwise || self.ctx.is_poison(otherwise)).then_some(then),
        }
    }
}
