//! Intrinsics that Cranelift lacks: those that only inform an optimiser, and those on integers.

use super::legal::reports_overflow;
use super::{Action, Legalizer, Operand, Term};
use crate::ir::IntPredicate::*;
use crate::ir::Intrinsic::*;
use crate::ir::*;
use crate::num::Int;

/// A carry-less product takes three instructions for each bit.
const WIDEST_CARRYLESS: u32 = 256;

impl<'a> Term<'a> {
    /// The result of a `with.overflow` intrinsic, and whether it overflowed.
    pub(super) fn with_overflow(self, intrinsic: Intrinsic, other: Self) -> (Self, Self) {
        let ty = self.legalizer.struct_type(&[self.ty, Type::I1]);
        let pair = self.legalizer.emit(Action::Intrinsic(intrinsic), ty, &[self, other]);
        (pair.part(0), pair.part(1))
    }

    /// Twice as wide.
    fn doubled(self, signed: bool) -> Self {
        self.resize(self.legalizer.int_type(2 * self.width()), signed)
    }

    /// The least signed number if `is_low`, else the greatest.
    fn signed_limit(self, is_low: Self) -> Self {
        is_low.select(Int::signed_min(self.width()), Int::signed_max(self.width()).beside(self))
    }
}

impl Legalizer {
    pub(super) fn expand_intrinsic<'a>(
        &'a self,
        intrinsic: Intrinsic,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Term<'a> {
        let expanded = self.whole_intrinsic(intrinsic, ty, operands).or_else(|| {
            if self.has_vectors(ty, operands) {
                self.vector_intrinsic(intrinsic, ty, operands)
            } else if operands.is_empty() {
                None
            } else if self.has_floats(ty, operands) {
                self.float_intrinsic(intrinsic, ty, operands)
            } else {
                self.integer_intrinsic(intrinsic, ty, operands)
            }
        });
        expanded.unwrap_or_else(|| self.refuse(ty, intrinsic.name()))
    }

    /// The rules that are alike for every type.
    fn whole_intrinsic<'a>(
        &'a self,
        intrinsic: Intrinsic,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        Some(match intrinsic {
            _ if intrinsic.returns_first_argument() => operands[0],
            _ if intrinsic.is_only_a_hint() => self.zero(ty),
            Assume | LifetimeStart | LifetimeEnd => self.zero(ty),
            GetDynamicAreaOffset | InvariantStart | IsConstant => self.zero(ty),
            AllowRuntimeCheck | AllowUbsanCheck | ExperimentalWidenableCondition => self.int(ty, 1),
            VaEnd => self.zero(ty),
            VaCopy => self.copy(operands[0], operands[1], self.convention.va_list_size(), false),
            Objectsize => self.int(ty, if operands[1].constant()?.is_one() { 0 } else { -1 }),
            Fmuladd if !matches!(self.lane_type(ty), Type::FLOAT | Type::DOUBLE) => {
                operands[0] * operands[1] + operands[2]
            }
            LoadRelative => {
                let entry = operands[0].offset(operands[1].resize(Type::I64, true));
                operands[0].offset(self.load(Type::I32, entry, Access::default()).resize(Type::I64, true))
            }
            Memcpy
            | MemcpyInline
            | Memmove
            | MemcpyElementUnorderedAtomic
            | MemmoveElementUnorderedAtomic
            | Memset
            | MemsetInline
            | MemsetElementUnorderedAtomic => {
                let plain = if operands[1].ty == Type::I8 { Memset } else { Memmove };
                let volatile = if operands[3].ty == Type::I1 { operands[3] } else { self.zero(Type::I1) };
                let operands = [operands[0], operands[1], operands[2].resize_unsigned(Type::I64), volatile];
                self.emit(Action::Intrinsic(plain), ty, &operands)
            }
            _ => return None,
        })
    }

    fn integer_intrinsic<'a>(
        &'a self,
        intrinsic: Intrinsic,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Option<Term<'a>> {
        let [a, b, c] = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)]);
        Some(match intrinsic {
            Abs => a.is_negative().select(-a, a),
            Smin => a.icmp(Slt, b).select(a, b),
            Smax => a.icmp(Sgt, b).select(a, b),
            Umin => a.icmp(Ult, b).select(a, b),
            Umax => a.icmp(Ugt, b).select(a, b),
            Scmp => a.icmp(Sgt, b).resize_unsigned(ty) - a.icmp(Slt, b).resize_unsigned(ty),
            Ucmp => a.icmp(Ugt, b).resize_unsigned(ty) - a.icmp(Ult, b).resize_unsigned(ty),
            Ctlz | Cttz | Ctpop | Bswap | Bitreverse => self.bit_operation(intrinsic, a),
            Fshl | Fshr => funnel_shift(intrinsic == Fshl, a, b, c),
            _ if reports_overflow(intrinsic) => self.join(ty, result_and_overflow(intrinsic, a, b)),
            UaddSat | UsubSat => {
                let (result, over) = a
                    .with_overflow(if intrinsic == UaddSat { UaddWithOverflow } else { UsubWithOverflow }, b);
                over.select(if intrinsic == UaddSat { -1 } else { 0 }, result)
            }
            SaddSat | SsubSat => {
                let (result, over) = a
                    .with_overflow(if intrinsic == SaddSat { SaddWithOverflow } else { SsubWithOverflow }, b);
                over.select(a.signed_limit(a.is_negative()), result)
            }
            UshlSat => ((a << b) >> b).icmp(Ne, a).select(-1, a << b),
            SshlSat => (a << b).ashr(b).icmp(Ne, a).select(a.signed_limit(a.is_negative()), a << b),
            SmulFix | SmulFixSat | UmulFix | UmulFixSat => {
                let (signed, scale) =
                    (matches!(intrinsic, SmulFix | SmulFixSat), c.constant()?.low_u64() as i64);
                let product = a.doubled(signed) * b.doubled(signed);
                let exact = if signed { product.ashr(scale) } else { product >> scale };
                let result = exact.resize_unsigned(ty);
                match intrinsic {
                    SmulFixSat => result
                        .doubled(true)
                        .icmp(Ne, exact)
                        .select(a.signed_limit(exact.is_negative()), result),
                    UmulFixSat => result.doubled(false).icmp(Ne, exact).select(-1, result),
                    _ => result,
                }
            }
            Clmul if a.width() <= WIDEST_CARRYLESS => (0..i64::from(a.width()))
                .fold(self.zero(ty), |sum, bit| {
                    (b >> bit).resize_unsigned(Type::I1).select(sum ^ (a << bit), sum)
                }),
            Ptrmask => {
                let address = a.cast(Opcode::PtrToInt, Type::I64);
                a.offset((address & b.resize(Type::I64, true)) - address)
            }
            _ => return None,
        })
    }
}

fn funnel_shift<'a>(is_left: bool, high: Term<'a>, low: Term<'a>, amount: Term<'a>) -> Term<'a> {
    let width = i64::from(high.width());
    let unmoved = if is_left { high } else { low };
    if width == 1 {
        return unmoved;
    }
    if let Some(amount) = amount.constant() {
        let amount = (amount.to_unsigned() % width as u64).iter_u64_digits().next().unwrap_or(0) as i64;
        let left = if is_left { amount } else { width - amount };
        return if amount == 0 { unmoved } else { (high << left) | (low >> (width - left)) };
    }
    let amount =
        if width & (width - 1) == 0 { amount & (width - 1) } else { amount.binary(Opcode::URem, width) };
    // Two steps, since one shift by the whole width would be poison.
    let rest = (width - 1).beside(amount) - amount;
    if is_left { (high << amount) | ((low >> 1) >> rest) } else { ((high << 1) << rest) | (low >> amount) }
}

fn result_and_overflow<'a>(intrinsic: Intrinsic, a: Term<'a>, b: Term<'a>) -> [Term<'a>; 2] {
    let signed = intrinsic == SmulWithOverflow;
    let result = match intrinsic {
        UaddWithOverflow | SaddWithOverflow => a + b,
        UsubWithOverflow | SsubWithOverflow => a - b,
        _ => {
            let exact = a.doubled(signed) * b.doubled(signed);
            let result = exact.resize_unsigned(a.ty);
            return [result, result.doubled(signed).icmp(Ne, exact)];
        }
    };
    let overflows = match intrinsic {
        UaddWithOverflow => result.icmp(Ult, a),
        UsubWithOverflow => a.icmp(Ult, b),
        SaddWithOverflow => ((a ^ result) & (b ^ result)).is_negative(),
        _ => ((a ^ b) & (a ^ result)).is_negative(),
    };
    [result, overflows]
}
