//! What each opcode and flag means for one lane. The folder and the interpreter both compute by this.

use super::LaneIntrinsic;
use crate::ir::*;
use crate::num::{Float, FloatFormat, Int};

/// A lane's value. A pointer is its address.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Scalar {
    Poison,
    Int(Int),
    Float(Float),
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Scalar {
        Scalar::Int(Int::from_bool(value))
    }
}

impl From<Option<Int>> for Scalar {
    fn from(value: Option<Int>) -> Scalar {
        value.map_or(Scalar::Poison, Scalar::Int)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ScalarType {
    Int(u32),
    Float(FloatFormat),
}

impl ScalarType {
    pub fn bits(self) -> u32 {
        match self {
            ScalarType::Int(width) => width,
            ScalarType::Float(format) => format.bits(),
        }
    }
}

/// An operation has undefined behaviour, for this reason.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Undefined(pub &'static str);

/// Anything that works lane by lane.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// A binary operator, `fneg` or a cast other than `bitcast`.
    Opcode(Opcode),
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    /// The value that `atomicrmw` stores, from the old one and its operand.
    Update(RmwOperation),
    Intrinsic(&'static LaneIntrinsic),
    /// Only applies fast-math flags, as on a `phi` or a `select`.
    Identity,
}

impl Operation {
    /// What a `llvm.vector.reduce.*` combines the lanes with.
    pub fn of_reduction(intrinsic: Intrinsic) -> Option<Operation> {
        let name = intrinsic.name().strip_prefix("llvm.vector.reduce.")?;
        let lanewise = match name {
            "fmax" => "maxnum",
            "fmin" => "minnum",
            "fmaximum" => "maximum",
            "fminimum" => "minimum",
            _ => name,
        };
        let opcode = Opcode::from_name(name.as_bytes()).map(Operation::Opcode);
        opcode.or_else(|| Some(Operation::Intrinsic(&LaneIntrinsic::named(lanewise)?[0])))
    }

    /// A result that LLVM allows. Flags that only permit other results, such as `reassoc`, are ignored.
    pub fn apply(self, flags: Flags, operands: &[Scalar], ty: ScalarType) -> Result<Scalar, Undefined> {
        use Scalar::{Float as F, Int as I, Poison};
        let result = match (self, operands) {
            (Self::Opcode(opcode), [a, b]) if opcode.is_division() => divide(opcode, flags, a, b)?,
            (Self::Update(RmwOperation::Xchg), [_, new]) => new.clone(),
            _ if operands.contains(&Poison) => Poison,
            (Self::Opcode(opcode), [I(a), I(b)]) => int_binary(opcode, flags, a, b).into(),
            (Self::Opcode(opcode), &[F(a), F(b)]) => F(float_binary(opcode, a, b)),
            (Self::Opcode(Opcode::FNeg), &[F(a)]) => F(a.neg()),
            (Self::Opcode(opcode), [a]) => cast(opcode, flags, a, ty),
            (Self::ICmp(_), [I(a), I(b)])
                if flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative() =>
            {
                Poison
            }
            (Self::ICmp(predicate), [I(a), I(b)]) => compare_ints(predicate, a, b).into(),
            (Self::FCmp(predicate), &[F(a), F(b)]) => compare_floats(predicate, a, b).into(),
            (Self::Update(operation), [I(old), I(new)]) => I(update_int(operation, old, new)),
            (Self::Update(operation), &[F(old), F(new)]) => F(update_float(operation, old, new)),
            (Self::Intrinsic(intrinsic), _) => intrinsic.apply(operands, ty),
            (Self::Identity, [a]) => a.clone(),
            _ => unreachable!("{self:?} does not take {operands:?}"),
        };
        let is_excluded = |scalar: &Scalar| {
            matches!(scalar, F(value) if (flags.contains(Flags::NNAN) && value.is_nan())
                || (flags.contains(Flags::NINF) && value.is_infinite()))
        };
        Ok(if operands.iter().chain([&result]).any(is_excluded) { Poison } else { result })
    }

    /// Whether it only moves a float's bits about, so that a NaN keeps its payload.
    pub fn is_bitwise(self) -> bool {
        matches!(
            self,
            Self::Opcode(Opcode::FNeg)
                | Self::Identity
                | Self::Update(RmwOperation::Xchg)
                | Self::Intrinsic(LaneIntrinsic::Abs | LaneIntrinsic::CopySign)
        )
    }
}

/// Any integer operator but a division; `None` is poison.
fn int_binary(opcode: Opcode, flags: Flags, a: &Int, b: &Int) -> Option<Int> {
    let (nuw, nsw, exact) =
        (flags.contains(Flags::NUW), flags.contains(Flags::NSW), flags.contains(Flags::EXACT));
    let amount = if opcode.is_shift() { b.to_shift_amount()? } else { 0 };
    let (result, broken) = match opcode {
        Opcode::Add => (a.add(b), (nuw && a.uadd_overflows(b)) || (nsw && a.sadd_overflows(b))),
        Opcode::Sub => (a.sub(b), (nuw && a.usub_overflows(b)) || (nsw && a.ssub_overflows(b))),
        Opcode::Mul => (a.mul(b), (nuw && a.umul_overflows(b)) || (nsw && a.smul_overflows(b))),
        Opcode::Shl => {
            (a.shl(amount), (nuw && a.ushl_overflows(amount)) || (nsw && a.sshl_overflows(amount)))
        }
        Opcode::LShr => (a.lshr(amount), exact && a.trailing_zeros() < amount),
        Opcode::AShr => (a.ashr(amount), exact && a.trailing_zeros() < amount),
        Opcode::And => (a.and(b), false),
        Opcode::Or => (a.or(b), flags.contains(Flags::DISJOINT) && !a.and(b).is_zero()),
        Opcode::Xor => (a.xor(b), false),
        division_opcodes!() | float_opcodes!() | cast_opcodes!() | irregular_opcodes!() => {
            unreachable!("{opcode:?} is no integer operator")
        }
    };
    (!broken).then_some(result)
}

fn divide(opcode: Opcode, flags: Flags, dividend: &Scalar, divisor: &Scalar) -> Result<Scalar, Undefined> {
    let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
    let (a, b) = match (dividend, divisor) {
        (_, Scalar::Int(b)) if b.is_zero() => return Err(Undefined("division by zero")),
        (Scalar::Int(a), Scalar::Int(b)) if signed && a.sdiv_overflows(b) => {
            return Err(Undefined("signed division overflows"));
        }
        (Scalar::Int(a), Scalar::Int(b)) => (a, b),
        // Poison may stand for the least value.
        (_, Scalar::Int(b)) if signed && b.is_all_ones() => {
            return Err(Undefined("signed division of poison by -1"));
        }
        (_, Scalar::Int(_)) => return Ok(Scalar::Poison),
        _ => return Err(Undefined("division by poison")),
    };
    let remainder = || if signed { a.srem(b) } else { a.urem(b) };
    Ok(match opcode {
        Opcode::URem | Opcode::SRem => remainder(),
        _ if flags.contains(Flags::EXACT) && remainder().is_some_and(|rest| !rest.is_zero()) => None,
        Opcode::SDiv => a.sdiv(b),
        Opcode::UDiv => a.udiv(b),
        int_opcodes!() | float_opcodes!() | cast_opcodes!() | irregular_opcodes!() => {
            unreachable!("{opcode:?} is no division")
        }
    }
    .into())
}

fn float_binary(opcode: Opcode, a: Float, b: Float) -> Float {
    match opcode {
        Opcode::FAdd => a.add(b),
        Opcode::FSub => a.sub(b),
        Opcode::FMul => a.mul(b),
        Opcode::FDiv => a.div(b),
        Opcode::FRem => a.rem(b),
        int_opcodes!() | division_opcodes!() | cast_opcodes!() | irregular_opcodes!() => {
            unreachable!("{opcode:?} is no float operator")
        }
    }
}

fn cast(opcode: Opcode, flags: Flags, value: &Scalar, ty: ScalarType) -> Scalar {
    use Opcode::*;
    let signed = match opcode {
        SExt | SiToFp | FpToSi => true,
        Trunc | ZExt | UiToFp | FpToUi | FpTrunc | FpExt => false,
        PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast => false,
        binary_opcodes!() | irregular_opcodes!() => unreachable!("{opcode:?} is no cast"),
    };
    match (value, ty) {
        (Scalar::Int(value), _) if flags.contains(Flags::NNEG) && value.is_negative() => Scalar::Poison,
        (Scalar::Int(value), ScalarType::Int(width)) => {
            let lost = (flags.contains(Flags::NUW) && value.unsigned_bits() > width)
                || (flags.contains(Flags::NSW) && value.signed_bits() > width);
            let resize = if signed { Int::resize_signed } else { Int::resize_unsigned };
            (!lost).then(|| resize(value, width)).into()
        }
        (Scalar::Int(value), ScalarType::Float(format)) => {
            Scalar::Float(Float::from_int(format, value, signed))
        }
        (Scalar::Float(value), ScalarType::Int(width)) => value.to_int(width, signed).into(),
        (Scalar::Float(value), ScalarType::Float(format)) => Scalar::Float(value.quieted().convert(format).0),
        (Scalar::Poison, _) => Scalar::Poison,
    }
}

pub fn compare_ints(predicate: IntPredicate, a: &Int, b: &Int) -> bool {
    holds(predicate, if predicate.is_signed() { a.cmp_signed(b) } else { a.cmp_unsigned(b) })
}

/// Whether `predicate` holds of operands in this order, by its own signedness.
#[inline]
pub fn holds(predicate: IntPredicate, order: std::cmp::Ordering) -> bool {
    match predicate {
        IntPredicate::Eq => order.is_eq(),
        IntPredicate::Ne => order.is_ne(),
        IntPredicate::Ugt | IntPredicate::Sgt => order.is_gt(),
        IntPredicate::Uge | IntPredicate::Sge => order.is_ge(),
        IntPredicate::Ult | IntPredicate::Slt => order.is_lt(),
        IntPredicate::Ule | IntPredicate::Sle => order.is_le(),
    }
}

pub fn compare_floats(predicate: FloatPredicate, a: Float, b: Float) -> bool {
    let relation = a.compare(b).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
    predicate as u8 & relation != 0
}

fn update_int(operation: RmwOperation, old: &Int, new: &Int) -> Int {
    let one = Int::one(old.width());
    match operation {
        RmwOperation::Add => old.add(new),
        RmwOperation::Sub => old.sub(new),
        RmwOperation::And => old.and(new),
        RmwOperation::Nand => old.and(new).not(),
        RmwOperation::Or => old.or(new),
        RmwOperation::Xor => old.xor(new),
        RmwOperation::Max => old.smax(new),
        RmwOperation::Min => old.smin(new),
        RmwOperation::UMax => old.umax(new),
        RmwOperation::UMin => old.umin(new),
        RmwOperation::UIncWrap if old.cmp_unsigned(new).is_ge() => Int::zero(old.width()),
        RmwOperation::UIncWrap => old.add(&one),
        RmwOperation::UDecWrap if old.is_zero() || old.cmp_unsigned(new).is_gt() => new.clone(),
        RmwOperation::UDecWrap => old.sub(&one),
        RmwOperation::USubCond if old.usub_overflows(new) => old.clone(),
        RmwOperation::USubCond => old.sub(new),
        RmwOperation::USubSat => old.usub_sat(new),
        _ => unreachable!("atomicrmw {operation:?} takes no integers"),
    }
}

fn update_float(operation: RmwOperation, old: Float, new: Float) -> Float {
    match operation {
        RmwOperation::FAdd => old.add(new),
        RmwOperation::FSub => old.sub(new),
        RmwOperation::FMax => old.maximum_number(new),
        RmwOperation::FMin => old.minimum_number(new),
        RmwOperation::FMaximum => old.maximum(new),
        RmwOperation::FMinimum => old.minimum(new),
        _ => unreachable!("atomicrmw {operation:?} takes no floats"),
    }
}
