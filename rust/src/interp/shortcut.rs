//! The hot loop: quick forms of the common steps, for scalars of at most 64 bits.
//!
//! A shortcut only covers the ordinary case. At poison, undef, a NaN, a broken flag or a doubtful
//! access it declines, and the step itself runs; so it never decides what any of those mean.

use std::cmp::Ordering;

use super::cell::{Cell, Lane, mask, sign_extend};
use super::code::{Code, Compute, Indexing, Promises, Reg, Step};
use super::lane_map::LaneMap;
use super::memory::Memory;
use crate::ir::fold::{Operation, holds};
use crate::ir::{Flags, Opcode};
use crate::num::FloatFormat;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[rustfmt::skip]
enum Kind {
    #[default]
    Decline,
    Nothing, Move, Select, Defined,
    Add, Sub, Mul, CheckedAdd, CheckedSub, CheckedMul, Shl, LShr, AShr, And, Or, Xor,
    UDiv, SDiv, URem, SRem, Trunc, ZExt, SExt, Unsigned, Signed, SamePointer,
    AddDouble, SubDouble, MulDouble, DivDouble, CompareDouble,
    AddFloat, SubFloat, MulFloat, DivFloat, CompareFloat,
    Gep, Load1, Load2, Load4, Load8, LoadPointer, Store1, Store2, Store4, Store8,
    Jump, Branch,
}

impl Kind {
    fn is_access_or_comparison(self) -> bool {
        use Kind::*;
        matches!(self, Load1 | Load2 | Load4 | Load8 | LoadPointer | Store1 | Store2 | Store4 | Store8)
            || matches!(self, Unsigned | Signed)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Shortcut {
    kind: Kind,
    /// 1 for the first step of an instruction, 0 for the others.
    pub fuel: u8,
    /// Of the operands, or of a `getelementptr`'s index.
    width: u8,
    /// Flags; or for a comparison, a bit each for less, equal and greater.
    options: u8,
    /// For a store, its type tag.
    to: Reg,
    a: Reg,
    /// For a load, its type tag.
    b: Reg,
    /// A third register, a result's width, a stride or an alignment's mask.
    c: u32,
}

const NUW: u8 = Flags::NUW.bits() as u8;
const NSW: u8 = Flags::NSW.bits() as u8;
const SAMESIGN: u8 = Flags::SAMESIGN.bits() as u8;

impl Shortcut {
    /// `memory` says whether memory is little-endian.
    pub fn of(step: &Step, memory: bool) -> Shortcut {
        let plain = |kind, to, a, b, c| Some(Shortcut { kind, to, a, b, c, ..Shortcut::default() });
        let found = match *step {
            Step::Nothing => plain(Kind::Nothing, 0, 0, 0, 0),
            Step::Move(it) if it.cells == 1 => plain(Kind::Move, it.to, it.from, 0, 0),
            Step::Select { to, condition, then, otherwise, lanes: 1, cells: 1 } => {
                plain(Kind::Select, to, condition, then, otherwise)
            }
            Step::Freeze { to, from, ref lane_map } if lane_map.cells == 1 => {
                plain(Kind::Defined, to, from, 0, 0)
            }
            Step::Check { reg, ref lane_map, ref promises, .. }
                if lane_map.cells == 1
                    && **promises == (Promises { noundef: true, ..Promises::default() }) =>
            {
                plain(Kind::Defined, reg, reg, 0, 0)
            }
            Step::Compute(ref compute) => of_compute(compute),
            Step::Gep(ref gep) => of_gep(gep),
            Step::Load { to, pointer, ref lane_map, align, tag } if memory => access_kind(lane_map, false)
                .and_then(|kind| plain(kind, to, pointer, tag.into(), (align - 1) as u32)),
            Step::Store { from, pointer, ref lane_map, align, tag } if memory => access_kind(lane_map, true)
                .and_then(|kind| plain(kind, tag.into(), pointer, from, (align - 1) as u32)),
            Step::Jump { edge } => plain(Kind::Jump, 0, 0, edge, 0),
            Step::Branch { condition, then, otherwise } => plain(Kind::Branch, 0, condition, then, otherwise),
            _ => None,
        };
        found.unwrap_or_default()
    }
}

fn access_kind(lane_map: &LaneMap, is_store: bool) -> Option<Kind> {
    let lane = lane_map.only_lane()?;
    let (load, store) = match lane.width() {
        64 if lane.is_pointer() => (Kind::LoadPointer, Kind::Store8),
        _ if lane.is_pointer() => return None,
        8 => (Kind::Load1, Kind::Store1),
        16 => (Kind::Load2, Kind::Store2),
        32 => (Kind::Load4, Kind::Store4),
        64 => (Kind::Load8, Kind::Store8),
        _ => return None,
    };
    Some(if is_store { store } else { load })
}

fn of_gep(gep: &Indexing) -> Option<Shortcut> {
    let [term] = &gep.terms[..] else { return None };
    let fits = gep.lanes == 1 && gep.index_width == 64 && term.index.lane.width() <= 64;
    fits.then_some(Shortcut {
        kind: Kind::Gep,
        fuel: 0,
        width: term.index.lane.width() as u8,
        options: gep.flags.bits() as u8,
        to: gep.result.reg,
        a: gep.base.reg,
        b: term.index.reg,
        c: term.stride.try_into().ok()?,
    })
}

fn of_compute(compute: &Compute) -> Option<Shortcut> {
    let [a, b, _] = compute.operands;
    let flags = compute.flags;
    if compute.lanes != 1
        || a.lane.cells() != 1
        || compute.result.lane.cells() != 1
        || flags.intersects(Flags::FAST)
    {
        return None;
    }
    let by_format = |double, float| match a.lane {
        Lane::Float(FloatFormat::Double) => Some(double),
        Lane::Float(FloatFormat::Float) => Some(float),
        _ => None,
    };
    let mut options = flags.bits() as u8;
    let kind = match compute.operation {
        Operation::ICmp(predicate) => {
            let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
            options |= (0..3).map(|bit| u8::from(holds(predicate, orders[bit])) << bit).sum::<u8>();
            match a.lane {
                Lane::Pointer(_) if predicate.is_signed() || !flags.is_empty() => return None,
                Lane::Pointer(_) => Kind::SamePointer,
                _ if predicate.is_signed() => Kind::Signed,
                _ => Kind::Unsigned,
            }
        }
        Operation::FCmp(predicate) => {
            options = predicate as u8 >> 2 & 1 | (predicate as u8 & 3) << 1;
            by_format(Kind::CompareDouble, Kind::CompareFloat)?
        }
        Operation::Opcode(opcode) => match opcode {
            Opcode::Add if flags.is_empty() => Kind::Add,
            Opcode::Sub if flags.is_empty() => Kind::Sub,
            Opcode::Mul if flags.is_empty() => Kind::Mul,
            Opcode::Add => Kind::CheckedAdd,
            Opcode::Sub => Kind::CheckedSub,
            Opcode::Mul => Kind::CheckedMul,
            Opcode::Shl => Kind::Shl,
            Opcode::LShr => Kind::LShr,
            Opcode::AShr => Kind::AShr,
            Opcode::And => Kind::And,
            Opcode::Or => Kind::Or,
            Opcode::Xor => Kind::Xor,
            Opcode::UDiv => Kind::UDiv,
            Opcode::SDiv => Kind::SDiv,
            Opcode::URem => Kind::URem,
            Opcode::SRem => Kind::SRem,
            Opcode::Trunc => Kind::Trunc,
            Opcode::ZExt => Kind::ZExt,
            Opcode::SExt => Kind::SExt,
            Opcode::FAdd => by_format(Kind::AddDouble, Kind::AddFloat)?,
            Opcode::FSub => by_format(Kind::SubDouble, Kind::SubFloat)?,
            Opcode::FMul => by_format(Kind::MulDouble, Kind::MulFloat)?,
            Opcode::FDiv => by_format(Kind::DivDouble, Kind::DivFloat)?,
            _ => return None,
        },
        _ => return None,
    };
    let (width, to, c) = (a.lane.width() as u8, compute.result.reg, compute.result.lane.width());
    Some(Shortcut {
        kind,
        fuel: 0,
        width,
        options,
        to,
        a: a.reg,
        b: if compute.count > 1 { b.reg } else { a.reg },
        c,
    })
}

/// Runs shortcuts from `pc` while `budget` lasts. Returns the step that it stopped at, which has
/// not been paid for. If `IS_CAUTIOUS`, it also stops at each access and comparison.
#[inline(never)]
pub(crate) fn run<const IS_CAUTIOUS: bool>(
    code: &Code,
    regs: &mut [Cell],
    memory: &mut Memory,
    mut pc: usize,
    budget: &mut i64,
) -> usize {
    let mut left = *budget;
    loop {
        let op = &code.shortcuts[pc];
        if left < op.fuel.into()
            || (IS_CAUTIOUS && op.kind.is_access_or_comparison())
            || attempt(op, code, regs, memory, &mut pc, &mut left).is_none()
        {
            *budget = left;
            return pc;
        }
        left -= i64::from(op.fuel);
    }
}

/// Makes an edge's moves, and returns the step that it leads to.
#[inline(always)]
pub(crate) fn follow(code: &Code, edge: u32, regs: &mut [Cell], budget: &mut i64) -> usize {
    let edge = &code.edges[edge as usize];
    for &(to, from) in &code.moves[edge.moves.start as usize..edge.moves.end as usize] {
        regs[to as usize] = regs[from as usize];
    }
    *budget -= i64::from(edge.phis);
    edge.target as usize
}

#[inline(always)]
fn attempt(
    op: &Shortcut,
    code: &Code,
    regs: &mut [Cell],
    memory: &mut Memory,
    pc: &mut usize,
    budget: &mut i64,
) -> Option<()> {
    let (width, options) = (u32::from(op.width), op.options);
    let signed = |bits| sign_extend(bits, width);
    let related = |order: Ordering| Some(u64::from(options >> (order as i8 + 1) & 1));
    // Computes on two numbers. What they rest on passes to the result.
    macro_rules! numbers {
        (|$a:pat_param, $b:pat_param| $result:expr) => {{
            let (a, b) = (regs[op.a as usize], regs[op.b as usize]);
            let marks = a.marks | b.marks;
            if marks >= Cell::POISON.marks {
                return None;
            }
            let ($a, $b) = (a.bits, b.bits);
            regs[op.to as usize] = Cell { bits: $result?, marks };
        }};
    }
    // With the operands at the top of a word, its overflow is theirs.
    macro_rules! checked {
        ($wrapping:ident, $checked:ident, $b_shift:expr) => {
            numbers!(|a, b| {
                let (top, other) = (a << (64 - width), $b_shift);
                let fits = (options & NUW == 0 || top.$checked(b << other).is_some())
                    && (options & NSW == 0 || (top as i64).$checked(signed(b) << other).is_some());
                fits.then(|| a.$wrapping(b) & mask(width))
            })
        };
    }
    macro_rules! divide {
        (|$a:ident, $b:ident| $result:expr) => {{
            let (a, b) = (regs[op.a as usize], regs[op.b as usize]);
            if a.marks | b.marks != 0 || b.bits == 0 || b.bits == mask(width) {
                return None;
            }
            let ($a, $b) = (a.bits, b.bits);
            regs[op.to as usize] = Cell::exact($result? as u64 & mask(width));
        }};
    }
    macro_rules! float {
        ($ty:ty, $operator:tt) => {
            numbers!(|a, b| {
                let result = <$ty>::from_bits(a as _) $operator <$ty>::from_bits(b as _);
                (!result.is_nan()).then(|| result.to_bits().into())
            })
        };
    }
    macro_rules! load {
        ($bytes:literal) => {
            regs[op.to as usize] =
                Cell::exact(memory.quick_load::<$bytes>(regs[op.a as usize], op.c.into(), op.b as u16)?)
        };
    }
    macro_rules! store {
        ($bytes:literal) => {
            memory.quick_store::<$bytes>(
                regs[op.a as usize],
                op.c.into(),
                op.to as u16,
                regs[op.b as usize],
            )?
        };
    }
    let keeps = |wide: u64, narrow: u64, wide_signed: i64, narrow_signed: i64| {
        (options & NUW == 0 || wide == narrow) && (options & NSW == 0 || wide_signed == narrow_signed)
    };
    let shifts_right = |a: u64, b: u64| b < width.into() && (options == 0 || a >> b << b == a);
    let same_sign = |a: u64, b: u64| options & SAMESIGN == 0 || signed(a ^ b) >= 0;
    match op.kind {
        Kind::Decline => return None,
        Kind::Nothing => {}
        Kind::Move => regs[op.to as usize] = regs[op.a as usize],
        Kind::Defined => regs[op.to as usize] = Some(regs[op.a as usize]).filter(|cell| cell.is_plain())?,
        Kind::Select => {
            let condition = Some(regs[op.a as usize]).filter(|cell| cell.marks == 0)?;
            regs[op.to as usize] = regs[if condition.bits != 0 { op.b } else { op.c } as usize];
        }
        Kind::Add => numbers!(|a, b| Some(a.wrapping_add(b) & mask(width))),
        Kind::Sub => numbers!(|a, b| Some(a.wrapping_sub(b) & mask(width))),
        Kind::Mul => numbers!(|a, b| Some(a.wrapping_mul(b) & mask(width))),
        Kind::CheckedAdd => checked!(wrapping_add, checked_add, 64 - width),
        Kind::CheckedSub => checked!(wrapping_sub, checked_sub, 64 - width),
        Kind::CheckedMul => checked!(wrapping_mul, checked_mul, 0),
        Kind::Shl => numbers!(|a, b| {
            if b >= width.into() {
                return None;
            }
            let result = a << b & mask(width);
            keeps(a, result >> b, signed(a), signed(result) >> b).then_some(result)
        }),
        Kind::LShr => numbers!(|a, b| shifts_right(a, b).then(|| a >> b)),
        Kind::AShr => numbers!(|a, b| shifts_right(a, b).then(|| (signed(a) >> b) as u64 & mask(width))),
        Kind::And => numbers!(|a, b| Some(a & b)),
        Kind::Or => numbers!(|a, b| (options == 0 || a & b == 0).then_some(a | b)),
        Kind::Xor => numbers!(|a, b| Some(a ^ b)),
        Kind::UDiv => divide!(|a, b| (options == 0 || a % b == 0).then(|| a / b)),
        Kind::SDiv => {
            divide!(|a, b| (options == 0 || signed(a) % signed(b) == 0).then(|| signed(a) / signed(b)))
        }
        Kind::URem => divide!(|a, b| Some(a % b)),
        Kind::SRem => divide!(|a, b| Some(signed(a) % signed(b))),
        Kind::Trunc => numbers!(|a, _| {
            let result = a & mask(op.c);
            keeps(a, result, signed(a), sign_extend(result, op.c)).then_some(result)
        }),
        Kind::ZExt => numbers!(|a, _| (options == 0 || signed(a) >= 0).then_some(a)),
        Kind::SExt => numbers!(|a, _| Some(signed(a) as u64 & mask(op.c))),
        Kind::Unsigned => numbers!(|a, b| related(a.cmp(&b)).filter(|_| same_sign(a, b))),
        Kind::Signed => numbers!(|a, b| related(signed(a).cmp(&signed(b))).filter(|_| same_sign(a, b))),
        Kind::SamePointer => {
            let (a, b) = (regs[op.a as usize], regs[op.b as usize]);
            let is_equality = options == 0b010 || options == 0b101;
            if !a.is_plain() || !b.is_plain() || !memory.order_rests_on(a, b, is_equality).is_empty() {
                return None;
            }
            regs[op.to as usize] = Cell::exact(related(a.bits.cmp(&b.bits))?);
        }
        Kind::AddDouble => float!(f64, +),
        Kind::SubDouble => float!(f64, -),
        Kind::MulDouble => float!(f64, *),
        Kind::DivDouble => float!(f64, /),
        Kind::AddFloat => float!(f32, +),
        Kind::SubFloat => float!(f32, -),
        Kind::MulFloat => float!(f32, *),
        Kind::DivFloat => float!(f32, /),
        Kind::CompareDouble => numbers!(|a, b| related(f64::from_bits(a).partial_cmp(&f64::from_bits(b))?)),
        Kind::CompareFloat => {
            numbers!(|a, b| related(f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32))?));
        }
        Kind::Gep => {
            // From within an allocation to within it, only `nuw` can be broken.
            let (base, index) = (regs[op.a as usize], regs[op.b as usize]);
            let (start, size) = memory.extent(base.provenance())?;
            let offset = signed(index.bits).checked_mul(op.c.into())?;
            let address = base.bits.wrapping_add_signed(offset);
            let within = base.bits.wrapping_sub(start) <= size && address.wrapping_sub(start) <= size;
            if !within || !base.is_plain() || index.marks != 0 || (offset < 0 && options & NUW != 0) {
                return None;
            }
            regs[op.to as usize] = Cell { bits: address, ..base };
        }
        Kind::Load1 => load!(1),
        Kind::Load2 => load!(2),
        Kind::Load4 => load!(4),
        Kind::Load8 => load!(8),
        Kind::LoadPointer => {
            regs[op.to as usize] = memory.quick_load_pointer(regs[op.a as usize], op.c.into(), op.b as u16)?
        }
        Kind::Store1 => store!(1),
        Kind::Store2 => store!(2),
        Kind::Store4 => store!(4),
        Kind::Store8 => store!(8),
        Kind::Jump => {
            *pc = follow(code, op.b, regs, budget);
            return Some(());
        }
        Kind::Branch => {
            let condition = Some(regs[op.a as usize]).filter(|cell| cell.marks == 0)?;
            *pc = follow(code, if condition.bits != 0 { op.b } else { op.c }, regs, budget);
            return Some(());
        }
    }
    *pc += 1;
    Some(())
}
