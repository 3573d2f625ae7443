//! The bits of an integer that are the same in every run. Nothing is cached, and the search is shallow.
//!
//! Each fact holds unless the value is poison. A fact about a vector holds in every lane.

use super::poison::is_well_defined;
use crate::ir::*;
use crate::num::Int;

/// How many instructions deep a question is followed.
const MAX_DEPTH: u32 = 6;
/// Of wider values only constants are known: each step would cost too much.
const MAX_WIDTH: u32 = 1024;
const MAX_PHI_ENTRIES: usize = 4;

/// No bit is in both masks.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct KnownBits {
    pub zeros: Int,
    pub ones: Int,
}

/// The lowest `count` bits.
pub fn low_mask(width: u32, count: u32) -> Int {
    if count >= width { Int::all_ones(width) } else { Int::all_ones(width).shl(count).not() }
}

/// The highest `count` bits.
pub fn high_mask(width: u32, count: u32) -> Int {
    low_mask(width, width.saturating_sub(count)).not()
}

/// Whether every bit of `part` is in `whole`.
pub fn is_subset(part: &Int, whole: &Int) -> bool {
    part.and(whole) == *part
}

impl KnownBits {
    pub fn unknown(width: u32) -> Self {
        Self::with_zeros(Int::zero(width))
    }

    pub fn constant(value: Int) -> Self {
        Self { zeros: value.not(), ones: value }
    }

    fn with_zeros(zeros: Int) -> Self {
        Self { ones: Int::zero(zeros.width()), zeros }
    }

    pub fn width(&self) -> u32 {
        self.zeros.width()
    }

    pub fn known(&self) -> Int {
        self.zeros.or(&self.ones)
    }

    pub fn as_constant(&self) -> Option<Int> {
        self.known().is_all_ones().then(|| self.ones.clone())
    }

    pub fn is_non_negative(&self) -> bool {
        self.zeros.is_negative()
    }

    pub fn leading_zeros(&self) -> u32 {
        self.zeros.not().leading_zeros()
    }

    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.not().trailing_zeros()
    }

    /// The least and the greatest value.
    pub fn bounds(&self, signed: bool) -> (Int, Int) {
        let (least, greatest) = (self.ones.clone(), self.zeros.not());
        if !signed || self.known().is_negative() {
            return (least, greatest);
        }
        let sign = Int::signed_min(self.width());
        (least.or(&sign), greatest.xor(&sign))
    }

    fn map(&self, change: impl Fn(&Int) -> Int) -> Self {
        Self { zeros: change(&self.zeros), ones: change(&self.ones) }
    }

    fn not(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros }
    }

    /// What holds of a value that is one or the other.
    fn either(&self, other: &Self) -> Self {
        Self { zeros: self.zeros.and(&other.zeros), ones: self.ones.and(&other.ones) }
    }

    /// A carry into a place is known when the least and the greatest sum agree on it.
    fn add(&self, other: &Self, carry: bool) -> Self {
        let carry = Int::from_u64(self.width(), carry.into());
        let greatest = self.zeros.not().add(&other.zeros.not()).add(&carry);
        let least = self.ones.add(&other.ones).add(&carry);
        let known = self.known().and(&other.known()).and(&least.xor(&greatest).not());
        Self { zeros: least.not().and(&known), ones: least.and(&known) }
    }

    fn shifted(&self, opcode: Opcode, amount: &Self) -> Self {
        let width = self.width();
        let Some(least) = amount.ones.to_shift_amount() else { return Self::unknown(width) };
        let more = |count: u32| count.saturating_add(least);
        match (opcode, amount.as_constant().is_some()) {
            (Opcode::Shl, true) => {
                Self { zeros: self.zeros.shl(least).or(&low_mask(width, least)), ones: self.ones.shl(least) }
            }
            (Opcode::LShr, true) => Self {
                zeros: self.zeros.lshr(least).or(&high_mask(width, least)),
                ones: self.ones.lshr(least),
            },
            (_, true) => self.map(|bits| bits.ashr(least)),
            (Opcode::Shl, false) => Self::with_zeros(low_mask(width, more(self.trailing_zeros()))),
            _ if opcode == Opcode::LShr || self.is_non_negative() => {
                Self::with_zeros(high_mask(width, more(self.leading_zeros())))
            }
            _ => Self::unknown(width),
        }
    }

    fn binary(opcode: Opcode, flags: Flags, a: Self, b: Self) -> Self {
        let width = a.width();
        let leading = |count| Self::with_zeros(high_mask(width, count));
        let stays_positive = flags.contains(Flags::NSW) && a.is_non_negative() && b.is_non_negative();
        let mut result = match opcode {
            Opcode::And => Self { zeros: a.zeros.or(&b.zeros), ones: a.ones.and(&b.ones) },
            Opcode::Or => Self { zeros: a.zeros.and(&b.zeros), ones: a.ones.or(&b.ones) },
            Opcode::Xor => {
                let (known, bits) = (a.known().and(&b.known()), a.ones.xor(&b.ones));
                Self { zeros: bits.not().and(&known), ones: bits.and(&known) }
            }
            Opcode::Add => a.add(&b, false),
            Opcode::Sub => a.add(&b.not(), true),
            Opcode::Mul => {
                let high = high_mask(width, (a.leading_zeros() + b.leading_zeros()).saturating_sub(width));
                Self::with_zeros(high.or(&low_mask(width, a.trailing_zeros() + b.trailing_zeros())))
            }
            Opcode::UDiv => leading(a.leading_zeros() + b.ones.unsigned_bits().saturating_sub(1)),
            Opcode::URem => leading(a.leading_zeros().max(b.leading_zeros())),
            Opcode::SRem => leading(a.leading_zeros()),
            Opcode::SDiv if b.is_non_negative() => leading(a.leading_zeros()),
            Opcode::Shl | Opcode::LShr | Opcode::AShr => a.shifted(opcode, &b),
            _ => Self::unknown(width),
        };
        if stays_positive && matches!(opcode, Opcode::Add | Opcode::Mul) && !result.ones.is_negative() {
            result.zeros = result.zeros.or(&Int::signed_min(width));
        }
        result
    }
}

/// `None` unless the value is an integer or a vector of them.
pub fn known_bits(ctx: &Context, value: Value) -> Option<KnownBits> {
    ctx.lane_width(value).map(|_| bits_of(ctx, value))
}

/// As `known_bits`, for a value that is an integer or a vector of them.
pub fn bits_of(ctx: &Context, value: Value) -> KnownBits {
    bits_at(ctx, value, 0)
}

fn bits_at(ctx: &Context, value: Value, depth: u32) -> KnownBits {
    if let Some(constant) = ctx.as_uniform_int(value) {
        return KnownBits::constant(constant);
    }
    let width = ctx.scalar_bits(ctx.type_of(value));
    let inst = value.as_inst().filter(|_| depth < MAX_DEPTH && width <= MAX_WIDTH);
    inst.and_then(|inst| inst_bits(ctx, inst, width, depth + 1)).unwrap_or_else(|| KnownBits::unknown(width))
}

fn inst_bits(ctx: &Context, inst: Inst, width: u32, depth: u32) -> Option<KnownBits> {
    let InstData { opcode, flags, .. } = ctx[inst];
    let of = |value| bits_at(ctx, value, depth);
    // Where one unknown operand hides everything, the other need not be searched.
    let informative = |value| Some(of(value)).filter(|bits| !(bits.zeros.is_zero() && bits.ones.is_zero()));
    Some(match (opcode, ctx.operands(inst)) {
        (Opcode::Add | Opcode::Sub | Opcode::Xor, &[lhs, rhs]) => {
            KnownBits::binary(opcode, flags, informative(lhs)?, of(rhs))
        }
        (_, &[lhs, rhs]) if opcode.class() == OpcodeClass::IntBinary => {
            KnownBits::binary(opcode, flags, of(lhs), of(rhs))
        }
        (Opcode::Trunc, &[source]) => of(source).map(|bits| bits.resize_unsigned(width)),
        (Opcode::SExt, &[source]) => of(source).map(|bits| bits.resize_signed(width)),
        (Opcode::ZExt, &[source]) => {
            let narrow = of(source);
            let zeros = narrow.zeros.not().resize_unsigned(width).not();
            KnownBits { zeros, ones: narrow.ones.resize_unsigned(width) }
        }
        (Opcode::Select, &[_, then, otherwise]) => informative(then)?.either(&of(otherwise)),
        (Opcode::Freeze, &[value]) if is_well_defined(ctx, value) => of(value),
        (Opcode::Phi, _) => {
            let entries = phi_values(ctx, inst)?.map(|value| bits_at(ctx, value, depth.max(MAX_DEPTH - 1)));
            entries.reduce(|a, b| a.either(&b))?
        }
        (Opcode::Call, _) => match (ctx.called_intrinsic(inst)?, ctx.call_args(inst)) {
            (Intrinsic::Ctpop | Intrinsic::Ctlz | Intrinsic::Cttz, _) => {
                KnownBits::with_zeros(low_mask(width, width.ilog2() + 1).not())
            }
            (Intrinsic::Smin | Intrinsic::Smax | Intrinsic::Umin | Intrinsic::Umax, &[lhs, rhs]) => {
                informative(lhs)?.either(&of(rhs))
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn phi_values(ctx: &Context, phi: Inst) -> Option<impl Iterator<Item = Value>> {
    (ctx.operands(phi).len() <= 2 * MAX_PHI_ENTRIES).then(|| ctx.incoming(phi).map(|(value, _)| value))
}

/// How many of the highest bits of an integer are equal: at least one.
pub fn sign_bits(ctx: &Context, value: Value) -> u32 {
    sign_bits_at(ctx, value, 0)
}

fn sign_bits_at(ctx: &Context, value: Value, depth: u32) -> u32 {
    let width = ctx.scalar_bits(ctx.type_of(value));
    let by_structure = value.as_inst().filter(|_| depth < MAX_DEPTH).and_then(|inst| {
        let of = |value| sign_bits_at(ctx, value, depth + 1);
        let least = |first, second| match of(first) {
            1 => 1,
            count => count.min(of(second)),
        };
        let width_of = |value| ctx.scalar_bits(ctx.type_of(value));
        let amount = |value| ctx.as_uniform_int(value)?.to_shift_amount();
        Some(match (ctx[inst].opcode, ctx.operands(inst)) {
            (Opcode::SExt, &[source]) => of(source) + (width - width_of(source)),
            (Opcode::Trunc, &[source]) => of(source).saturating_sub(width_of(source) - width),
            (Opcode::AShr, &[lhs, rhs]) => of(lhs) + amount(rhs).unwrap_or(0),
            (Opcode::Shl, &[lhs, rhs]) => of(lhs).saturating_sub(amount(rhs)?),
            (Opcode::SRem, &[lhs, _]) => of(lhs),
            (Opcode::And, &[_, mask]) if mask.is_constant() && !bits_of(ctx, mask).ones.is_negative() => {
                return None;
            }
            (Opcode::And | Opcode::Or | Opcode::Xor, &[lhs, rhs]) => least(lhs, rhs),
            (Opcode::Add | Opcode::Sub, &[lhs, rhs]) => least(lhs, rhs) - 1,
            (Opcode::Mul, &[lhs, rhs]) => (of(lhs) + of(rhs)).saturating_sub(width + 1),
            (Opcode::Select, &[_, then, otherwise]) => least(then, otherwise),
            (Opcode::Phi, _) => {
                let deeper = (depth + 1).max(MAX_DEPTH - 1);
                phi_values(ctx, inst)?.map(|value| sign_bits_at(ctx, value, deeper)).min()?
            }
            _ => return None,
        })
    });
    let count = by_structure.unwrap_or_else(|| {
        let bits = bits_at(ctx, value, depth);
        bits.leading_zeros().max(bits.ones.not().leading_zeros())
    });
    count.clamp(1, width)
}
