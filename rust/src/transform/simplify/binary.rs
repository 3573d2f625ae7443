//! Identities of the binary operators.

use super::Computation;
use crate::analysis::conditions::implied;
use crate::analysis::known_bits::{bits_of, is_subset, sign_bits};
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::{Float, Int};

pub fn simplify(ctx: &mut Context, computation: Computation, lhs: Value, rhs: Value) -> Option<Value> {
    let Computation { opcode, ty, flags, .. } = computation;
    let (lhs, rhs) = if opcode.is_commutative() && lhs.is_constant() { (rhs, lhs) } else { (lhs, rhs) };
    if opcode.class() == OpcodeClass::FloatBinary {
        return with_float(ctx, opcode, flags, lhs, rhs);
    }
    if let Some(constant) = ctx.as_uniform_int(rhs) {
        return with_int(ctx, opcode, lhs, rhs, constant);
    }
    // 0 << x, 0 >> x, 0 / x, 0 % x => 0
    // -1 >>s x => -1
    let keeps_zero = opcode.is_shift() || opcode.is_division();
    if ctx
        .as_uniform_int(lhs)
        .is_some_and(|it| (keeps_zero && it.is_zero()) || (opcode == AShr && it.is_all_ones()))
    {
        return Some(lhs);
    }
    if lhs == rhs {
        return match opcode {
            // x & x, x | x => x
            And | Or => Some(lhs),
            // x - x, x ^ x, x % x => 0
            Sub | Xor | URem | SRem => Some(ctx.zero(ty)),
            // x / x => 1
            UDiv | SDiv => Some(ctx.const_i64(ty, 1)),
            _ => None,
        };
    }
    related(ctx, opcode, lhs, rhs)
        .or_else(|| related(ctx, opcode.is_commutative().then_some(opcode)?, rhs, lhs))
}

/// `x op C`, where `rhs` is the `constant`.
fn with_int(ctx: &mut Context, opcode: Opcode, x: Value, rhs: Value, constant: Int) -> Option<Value> {
    let ty = ctx.type_of(x);
    if constant.is_zero() {
        return match opcode {
            // x * 0, x & 0 => 0
            Mul | And => Some(rhs),
            // x + 0, x - 0, x | 0, x ^ 0, x << 0, x >> 0 => x
            Add | Sub | Or | Xor | Shl | LShr | AShr => Some(x),
            _ => None,
        };
    }
    match opcode {
        // x * 1, x / 1 => x
        Mul | UDiv | SDiv if constant.is_one() => return Some(x),
        // x % 1 => 0
        URem | SRem if constant.is_one() => return Some(ctx.zero(ty)),
        And | Or => {
            let bits = bits_of(ctx, x);
            // The bits that the constant forces, and those of them that `x` has already.
            let (forced, had, opposed) = if opcode == And {
                (constant.not(), &bits.zeros, &bits.ones)
            } else {
                (constant, &bits.ones, &bits.zeros)
            };
            // x & A, x | A => x, if A changes no bit
            if is_subset(&forced, had) {
                return Some(x);
            }
            // x & A, x | A => B, if the bits that A leaves are known
            if forced.or(had).or(opposed).is_all_ones() {
                let known = forced.or(had);
                return Some(ctx.const_int(ty, if opcode == And { known.not() } else { known }));
            }
        }
        // x /u A => 0 and x %u A => x, if x <u A
        UDiv | URem if bits_of(ctx, x).bounds(false).1.cmp_unsigned(&constant).is_lt() => {
            return Some(if opcode == URem { x } else { ctx.zero(ty) });
        }
        Shl | LShr | AShr => return shifted(ctx, opcode, x, constant.to_shift_amount()?),
        _ => {}
    }
    related(ctx, opcode, x, rhs)
}

fn shifted(ctx: &mut Context, opcode: Opcode, x: Value, amount: u32) -> Option<Value> {
    let undone = if opcode == Shl {
        ctx.match_shift(x, LShr).or(ctx.match_shift(x, AShr))
    } else {
        ctx.match_shift(x, Shl)
    };
    // (x << A) >> A, (x >> A) << A => x, if the first shift lost nothing
    if let Some((original, _)) = undone.filter(|&(_, by)| by == amount) {
        let has = |flag| ctx.flags_of(x).contains(flag);
        let lossless = match opcode {
            Shl => has(Flags::EXACT) || bits_of(ctx, original).trailing_zeros() >= amount,
            LShr => has(Flags::NUW) || bits_of(ctx, original).leading_zeros() >= amount,
            _ => has(Flags::NSW) || sign_bits(ctx, original) > amount,
        };
        if lossless {
            return Some(original);
        }
    }
    // x << A, x >> A => 0, if only zeros remain
    let bits = bits_of(ctx, x);
    let empty = if opcode == Shl { bits.trailing_zeros() } else { bits.leading_zeros() };
    (empty > 0 && empty + amount >= bits.width()).then(|| ctx.zero(ctx.type_of(x)))
}

/// Where `a` is computed from `b`.
fn related(ctx: &mut Context, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
    let ty = ctx.type_of(a);
    match opcode {
        // ~x & x => 0
        And if ctx.match_not(a) == Some(b) => Some(ctx.zero(ty)),
        // ~x + x, ~x | x, ~x ^ x => -1
        Add | Or | Xor if ctx.match_not(a) == Some(b) => Some(ctx.const_i64(ty, -1)),
        // (x - y) + y => x
        Add => ctx.match_binary(a, Sub).filter(|&(_, taken)| taken == b).map(|(x, _)| x),
        // (x + y) - x, x - (x - y) => y
        Sub => {
            let twice_taken = || ctx.match_binary(b, Sub).filter(|&(x, _)| x == a).map(|(_, y)| y);
            ctx.match_partner(a, Add, b).or_else(twice_taken)
        }
        // (x ^ y) ^ x => y
        Xor => ctx.match_partner(a, Xor, b),
        And | Or => {
            // (x & y) & x => x & y, and likewise |
            if ctx.match_partner(a, opcode, b).is_some() {
                return Some(a);
            }
            // (x | y) & x, (x & y) | x => x
            if ctx.match_partner(a, if opcode == And { Or } else { And }, b).is_some() {
                return Some(b);
            }
            // a & b => a or false, if comparison a decides b; likewise | with true
            // `b` matters only where `a` is true for an `and`, and false for an `or`.
            let ((predicate, lhs, rhs), question) = (ctx.match_icmp(a)?, ctx.match_icmp(b)?);
            let fact = (if opcode == And { predicate } else { predicate.inverse() }, lhs, rhs);
            let answer = implied(ctx, fact, question)?;
            Some(if answer == (opcode == And) { a } else { ctx.const_i64(ty, answer.into()) })
        }
        // (x * y) / y => x and (x * y) % y => 0, if the product does not wrap
        UDiv | SDiv | URem | SRem => {
            let promise = if matches!(opcode, UDiv | URem) { Flags::NUW } else { Flags::NSW };
            let factor = ctx.match_partner(a, Mul, b).filter(|_| ctx.flags_of(a).contains(promise))?;
            Some(if matches!(opcode, UDiv | SDiv) { factor } else { ctx.zero(ty) })
        }
        _ => None,
    }
}

/// The value of a float constant, or of every lane of a vector.
fn uniform_float(ctx: &Context, value: Value) -> Option<Float> {
    let constant = value.as_constant()?;
    match ctx[constant].kind {
        ConstantKind::Splat => ctx.as_float(ctx.constant_operands(constant)[0]),
        ConstantKind::Zero => ctx.float_format(ctx.scalar_type(ctx[constant].ty)).map(Float::zero),
        _ => ctx.as_float(value),
    }
}

fn with_float(ctx: &Context, opcode: Opcode, flags: Flags, x: Value, rhs: Value) -> Option<Value> {
    let constant = uniform_float(ctx, rhs).filter(|it| it.format() != crate::num::FloatFormat::PpcFp128)?;
    match opcode {
        // x + -0.0, x - 0.0 => x
        // `-0.0 + 0.0` is `0.0`, so only the other zero changes nothing.
        FAdd | FSub if constant.is_zero() => {
            (constant.is_negative() == (opcode == FAdd) || flags.contains(Flags::NSZ)).then_some(x)
        }
        // x * 0.0 => 0.0, if neither NaN nor the sign of zero matters
        FMul if constant.is_zero() => flags.contains(Flags::NNAN | Flags::NSZ).then_some(rhs),
        // x * 1.0, x / 1.0 => x
        FMul | FDiv => (constant == Float::from_f64(constant.format(), 1.0).0).then_some(x),
        _ => None,
    }
}
