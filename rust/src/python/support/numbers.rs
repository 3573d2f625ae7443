//! Python numbers as constants.

use num_bigint::{BigInt, Sign};

use crate::num::{Float, FloatFormat, Int, Rounding};
use crate::python::prelude::*;

/// How well a number must fit its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// An integer as signed or as unsigned; a float after rounding.
    Loose,
    Signed,
    /// A float with no rounding.
    Exact,
}

impl Fit {
    #[inline]
    pub fn of(opcode: Opcode, detail: Detail) -> Fit {
        match (opcode, detail) {
            (
                Opcode::SDiv
                | Opcode::SRem
                | Opcode::AShr
                | Opcode::SExt
                | Opcode::SiToFp
                | Opcode::GetElementPtr,
                _,
            ) => Fit::Signed,
            (_, Detail::ICmp(predicate)) if predicate.is_signed() => Fit::Signed,
            (_, Detail::AtomicRmw { operation: RmwOperation::Max | RmwOperation::Min, .. }) => Fit::Signed,
            (Opcode::FCmp, _) => Fit::Exact,
            _ => Fit::Loose,
        }
    }
}

impl Arg {
    /// The constant that a number is in `ty`, a splat in a vector. `None` is the null pointer.
    #[inline]
    pub fn constant(&self, ctx: &mut Context, ty: Type, fit: Fit) -> Result<Value> {
        let scalar = ctx.scalar_type(ty);
        match ctx[scalar].kind {
            TypeKind::Int(width) => Ok(ctx.const_int(ty, self.int(scalar, width, fit)?)),
            TypeKind::Float(format) => Ok(ctx.const_float(ty, self.float(format, fit)?)),
            TypeKind::Pointer(_) if matches!(self, Arg::None) => Ok(ctx.zero(ty)),
            _ => Err(error!(Type, "expected a value of type ", ty, ", got ", self.describe())),
        }
    }

    #[inline]
    pub fn int(&self, ty: Type, width: u32, fit: Fit) -> Result<Int> {
        // With the sign left out, a negative number takes the bits of its complement.
        let fits =
            |negative: bool, bits: u64| bits + u64::from(negative || fit == Fit::Signed) <= width.into();
        let small = |value: i64| {
            let bits = 64 - (value ^ (value >> 63)).leading_zeros();
            fits(value < 0, bits.into()).then(|| Int::from_i64(width, value))
        };
        let int = match self {
            Arg::Int(value) => small(*value),
            Arg::Bool(truth) => small(i64::from(*truth)),
            Arg::BigInt(value) => {
                let negative = value.sign() == Sign::Minus;
                let bits = if negative { (!&**value).bits() } else { value.bits() };
                fits(negative, bits).then(|| Int::from_bigint(width, value))
            }
            _ => {
                return Err(error!(
                    Type,
                    "expected an integer or a value of type ",
                    ty,
                    ", got ",
                    self.describe()
                ));
            }
        };
        let manner = if fit == Fit::Signed { " as a signed number" } else { "" };
        int.ok_or_else(|| {
            error!(Value, "expected an integer that fits ", ty, manner, ", got ", self.describe())
        })
    }

    pub fn float(&self, format: FloatFormat, fit: Fit) -> Result<Float> {
        let name = format.name();
        let (float, rounding) = match self {
            Arg::Float(value) => Float::from_f64(format, *value),
            // A `double` holds these exactly, so they are still rounded only once.
            &Arg::Int(value) if value.unsigned_abs() <= 1 << 53 => Float::from_f64(format, value as f64),
            Arg::Int(value) => Float::from_bigint(format, &BigInt::from(*value)),
            Arg::Bool(truth) => Float::from_f64(format, f64::from(*truth)),
            Arg::BigInt(value) => Float::from_bigint(format, value),
            _ => {
                return Err(error!(
                    Type,
                    "expected a number or a value of type ",
                    name,
                    ", got ",
                    self.describe()
                ));
            }
        };
        ensure!(
            rounding != Rounding::Overflow,
            Value,
            "expected a number in the range of ",
            name,
            ", got ",
            self.describe()
        );
        if fit == Fit::Exact && rounding != Rounding::Exact && !float.is_nan() {
            let given = self.describe();
            let advice = format!("; to compare with the nearest, write ctx.{name}.const({given})");
            return Err(error!(
                Value,
                "expected a number that ", name, " holds exactly, got ", given, advice
            ));
        }
        Ok(float)
    }
}

/// The constants that Python's numbers last gave, so that most need no conversion and no hashing.
#[derive(Default)]
pub struct RecentNumbers(Vec<Option<(NumberKey, Held<Constant>)>>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct NumberKey {
    bits: u64,
    is_float: bool,
    ty: Type,
    fit: Fit,
}

impl RecentNumbers {
    const SLOTS: usize = 256;

    /// As `Arg::constant`.
    #[inline(never)]
    pub fn constant(&mut self, ctx: &mut Context, number: &Arg, ty: Type, fit: Fit) -> Result<Value> {
        let (bits, is_float) = match *number {
            Arg::Int(int) => (int as u64, false),
            Arg::Float(float) => (float.to_bits(), true),
            _ => return self.remember(ctx, number, ty, fit, None),
        };
        let key = NumberKey { bits, is_float, ty, fit };
        match self.0.get(key.slot()) {
            Some(&Some((known, held))) if known == key && held.live(ctx).is_some() => Ok(held.id().into()),
            _ => self.remember(ctx, number, ty, fit, Some(key)),
        }
    }

    #[inline(never)]
    fn remember(
        &mut self,
        ctx: &mut Context,
        number: &Arg,
        ty: Type,
        fit: Fit,
        key: Option<NumberKey>,
    ) -> Result<Value> {
        let value = number.constant(ctx, ty, fit)?;
        if let (Some(key), Some(constant)) = (key, value.as_constant()) {
            self.0.resize(Self::SLOTS, None);
            self.0[key.slot()] = Some((key, ctx.hold(constant)));
        }
        Ok(value)
    }
}

impl NumberKey {
    #[inline(always)]
    fn slot(self) -> usize {
        let kind = (3 * self.ty.index() + self.fit as usize) as u64;
        let mixed =
            (self.bits ^ self.bits >> 32).wrapping_add(kind << 10).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (64 - RecentNumbers::SLOTS.ilog2())) as usize
    }
}
