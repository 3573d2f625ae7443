//! Steps that only compute: the folder's arithmetic, plus `undef` and the record of choices.

use smallvec::SmallVec;

use crate::interp::cell::{Cell, Lane, Provenance, mask};
use crate::interp::choices::{Arbitrary, Choices};
use crate::interp::code::{Compute, Operand};
use crate::interp::stop::{Outcome, undefined};
use crate::interp::world::World;
use crate::ir::fold::{LaneIntrinsic, Latitude, Operation, Scalar, ScalarType, Undefined};
use crate::ir::{Flags, Opcode};
use crate::num::{Float, Int};

pub(crate) type LaneCells = SmallVec<[Cell; 2]>;

/// The value of a lane that has no `undef` left.
pub(crate) fn to_scalar(cells: &[Cell], lane: Lane) -> Scalar {
    let narrow = || cells.iter().rev().fold(0, |all, cell| all << 64 | u128::from(cell.bits));
    match lane {
        _ if cells.iter().any(|cell| cell.is_poison()) => Scalar::Poison,
        Lane::Float(format) => Scalar::Float(Float::from_bits(format, narrow())),
        _ if cells.len() <= 2 => Scalar::Int(Int::from_u128(lane.width(), narrow())),
        _ => {
            let bytes: Vec<u8> = cells.iter().flat_map(|cell| cell.bits.to_le_bytes()).collect();
            Scalar::Int(Int::from_le_bytes(lane.width(), &bytes))
        }
    }
}

pub(crate) fn put_scalar(value: &Scalar, out: &mut [Cell]) {
    let narrow = match value {
        Scalar::Poison => return out.fill(Cell::POISON),
        Scalar::Float(value) => value.bits(),
        Scalar::Int(value) if out.len() <= 2 => value.low_u128(),
        Scalar::Int(value) => {
            let mut bytes = vec![0; 8 * out.len()];
            value.write_le_bytes(&mut bytes);
            for (cell, word) in out.iter_mut().zip(bytes.as_chunks().0) {
                *cell = Cell::exact(u64::from_le_bytes(*word));
            }
            return;
        }
    };
    for (index, cell) in out.iter_mut().enumerate() {
        *cell = Cell::exact((narrow >> (64 * index)) as u64);
    }
}

/// A lane as one use of it sees it: with a value chosen for what is `undef`.
pub(crate) fn settle(cells: &[Cell], lane: Lane, choices: &mut Choices) -> LaneCells {
    let mut settled = LaneCells::from_slice(cells);
    for (index, cell) in settled.iter_mut().enumerate() {
        *cell = cell.settled(lane.cell_width(index), Arbitrary::UNDEF, choices);
    }
    settled
}

fn is_wholly_undef(cells: &[Cell], lane: Lane) -> bool {
    cells
        .iter()
        .enumerate()
        .all(|(index, cell)| cell.undef_bytes() == Cell::undef(lane.cell_width(index)).undef_bytes())
}

fn put_undef(lane: Lane, kinds: Arbitrary, out: &mut [Cell]) {
    for (index, cell) in out.iter_mut().enumerate() {
        *cell = Cell::undef(lane.cell_width(index)).resting_on(kinds);
    }
}

pub(super) fn compute(step: &Compute, regs: &mut [Cell], world: &mut World) -> Outcome<()> {
    let operands = &step.operands[..step.count.into()];
    for index in 0..step.lanes as usize {
        let mut inputs = SmallVec::<[(LaneCells, Lane); 3]>::new();
        let mut has_undef = false;
        for operand in operands {
            let cells = &regs[operand.at(index)];
            has_undef |= is_wholly_undef(cells, operand.lane);
            inputs.push((settle(cells, operand.lane, world.choices), operand.lane));
        }
        if has_undef && matches!(step.operation, Operation::Opcode(opcode) if opcode.is_division()) {
            world.decide_by(regs[operands[1].at(index).start], "the divisor")?;
        }
        let out = &mut regs[step.result.at(index)];
        compute_lane(step.operation, step.flags, &inputs, step.result.lane, out, world)?;
        if has_undef && step.flags.is_empty() && !out[0].is_poison() && spreads_undef(step.operation) {
            put_undef(step.result.lane, out[0].arbitrary(), out);
        }
    }
    Ok(())
}

/// Whether an operand that can be anything makes the result anything.
fn spreads_undef(operation: Operation) -> bool {
    match operation {
        Operation::Opcode(opcode) => {
            matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Xor | Opcode::Trunc)
        }
        Operation::ICmp(predicate) => predicate.is_equality(),
        _ => false,
    }
}

/// `inputs` are settled.
pub(super) fn compute_lane(
    operation: Operation,
    flags: Flags,
    inputs: &[(LaneCells, Lane)],
    lane: Lane,
    out: &mut [Cell],
    world: &mut World,
) -> Outcome<()> {
    let mut scalars: SmallVec<[Scalar; 3]> =
        inputs.iter().map(|(cells, lane)| to_scalar(cells, *lane)).collect();
    let mut kinds = operand_choices(operation, inputs, world);
    if matches!(operation, Operation::Opcode(opcode) if opcode.is_division()) {
        // Under other choices the division might be undefined.
        let is_signed = matches!(operation, Operation::Opcode(Opcode::SDiv | Opcode::SRem));
        let by_minus_one = is_signed && matches!(&scalars[1], Scalar::Int(divisor) if divisor.is_all_ones());
        world.choices.rest_on(if by_minus_one {
            kinds
        } else {
            inputs[1].0.iter().map(|cell| cell.arbitrary_bits()).collect()
        });
    }
    let ty = if let Lane::Float(format) = lane {
        ScalarType::Float(format)
    } else {
        ScalarType::Int(lane.width())
    };
    let apply =
        |scalars: &[Scalar]| operation.apply(flags, scalars, ty).or_else(|Undefined(why)| undefined(why));
    let mut result = apply(&scalars)?;
    let either = if world.memory.is_examined { Arbitrary::FREEZE } else { Arbitrary::FAST_MATH };
    let mut vary = |result: &mut Scalar, other: Scalar, kinds: &mut Arbitrary| {
        *kinds |= either;
        if world.choices.choose(either, 1) == 1 {
            *result = other;
        }
    };
    let mut is_open = false;
    if let Operation::Intrinsic(intrinsic) = operation
        && result != Scalar::Poison
    {
        match intrinsic.latitude(&scalars, &result) {
            Latitude::None => {}
            Latitude::Or(other) => vary(&mut result, other, &mut kinds),
            Latitude::Close => kinds |= Arbitrary::FAST_MATH,
            Latitude::Any => is_open = true,
        }
    }
    // Arithmetic may leave a NaN signaling, and these may then return a NaN.
    if world.memory.is_examined
        && matches!(operation, Operation::Intrinsic(LaneIntrinsic::LooseExtreme(_)))
        && inputs.iter().any(|(cells, _)| cells[0].is_any_nan())
    {
        kinds |= Arbitrary::FAST_MATH;
    }
    if flags.contains(Flags::NSZ) {
        let unflipped = result.clone();
        for index in 0..scalars.len() {
            if let Scalar::Float(zero) = scalars[index]
                && zero.is_zero()
            {
                scalars[index] = Scalar::Float(zero.neg());
                match apply(&scalars)? {
                    other if other == unflipped => scalars[index] = Scalar::Float(zero),
                    other => vary(&mut result, other, &mut kinds),
                }
            }
        }
        if let Scalar::Float(zero) = result
            && zero.is_zero()
        {
            vary(&mut result, Scalar::Float(zero.neg()), &mut kinds);
        }
    }
    let rewrites = Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN;
    if flags.intersects(rewrites) {
        kinds |= Arbitrary::FAST_MATH;
    }
    let mut any_nan = false;
    if let Scalar::Float(nan) = &mut result
        && nan.is_nan()
    {
        any_nan = !operation.is_bitwise() || inputs[0].0[0].is_any_nan();
        if !operation.is_bitwise() {
            let choice = world.choices.choose(Arbitrary::NAN, 2);
            let payload = if choice & 2 == 0 { *nan } else { Float::nan(nan.format()) };
            *nan = if choice & 1 == 0 { payload } else { payload.neg() };
        }
    }
    put_scalar(&result, out);
    if is_open {
        put_undef(lane, kinds, out);
        freeze(lane, out, world.choices);
    }
    for cell in out.iter_mut() {
        *cell = if any_nan { cell.as_any_nan() } else { *cell }.resting_on(kinds);
    }
    if let Operation::Opcode(opcode) = operation {
        carry_provenance(opcode, inputs[0].0[0], inputs[0].1, lane, out, world);
    }
    Ok(())
}

/// The choices that a result rests on through its operands.
fn operand_choices(operation: Operation, inputs: &[(LaneCells, Lane)], world: &World) -> Arbitrary {
    let cells = || inputs.iter().flat_map(|(cells, _)| cells.iter().copied());
    if cells().all(|cell| cell.marks == 0) {
        return Arbitrary::empty();
    }
    let values: Arbitrary = cells().map(Cell::arbitrary).collect();
    let bits: Arbitrary = cells().map(Cell::arbitrary_bits).collect();
    let (a, lane) = (inputs[0].0[0], inputs[0].1);
    let b = inputs.get(1).map_or(a, |(cells, _)| cells[0]);
    match operation {
        Operation::Intrinsic(LaneIntrinsic::CopySign) => {
            values | inputs[1].0.iter().map(|cell| cell.arbitrary_bits()).collect()
        }
        // Of a NaN's bits, only whether it is signaling shows.
        Operation::Intrinsic(LaneIntrinsic::IsClass) if matches!(b.bits & 3, 1 | 2) => bits,
        _ if matches!(lane, Lane::Float(_)) => values,
        Operation::ICmp(predicate) if !predicate.is_signed() => {
            values | world.memory.order_rests_on(a, b, predicate.is_equality())
        }
        Operation::Opcode(Opcode::Sub) if a.provenance() == b.provenance() => values,
        // These pass an address on as one.
        Operation::Opcode(Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::AddrSpaceCast) => values,
        _ => bits,
    }
}

fn carry_provenance(opcode: Opcode, source: Cell, from: Lane, to: Lane, out: &mut [Cell], world: &mut World) {
    match opcode {
        Opcode::IntToPtr if out[0].bits != 0 => out[0] = out[0].with_provenance(Provenance::WILDCARD),
        Opcode::AddrSpaceCast => out[0] = out[0].with_provenance(source.origin()),
        Opcode::PtrToInt | Opcode::PtrToAddr if source.provenance().slot() != 0 => {
            if opcode == Opcode::PtrToInt {
                world.memory.expose(source.provenance());
            }
            out[0] = if from.width() == to.width() {
                out[0].with_provenance(source.origin())
            } else {
                out[0].resting_on(source.arbitrary_bits())
            };
        }
        _ => {}
    }
}

pub(super) fn freeze(lane: Lane, cells: &mut [Cell], choices: &mut Choices) {
    for (index, cell) in cells.iter_mut().enumerate() {
        let width = lane.cell_width(index);
        let open = if cell.is_poison() { Cell::undef(width).resting_on(cell.arbitrary()) } else { *cell };
        *cell = open.settled(width, Arbitrary::FREEZE, choices);
    }
}

/// A denormal stays, or becomes a zero with its sign or with none.
pub(super) fn flush(lane: Lane, cells: &mut [Cell], choices: &mut Choices) {
    let Scalar::Float(value) = to_scalar(cells, lane) else { return };
    if value.is_subnormal() && cells.iter().all(|cell| cell.flaw().is_none()) {
        let (zero, kinds) = (Float::zero(value.format()), cells[0].arbitrary() | Arbitrary::FREEZE);
        let outcomes = [value, zero, zero, zero.copysign(value)];
        put_scalar(&Scalar::Float(outcomes[choices.choose(Arbitrary::FREEZE, 2) as usize]), cells);
        cells.iter_mut().for_each(|cell| *cell = cell.resting_on(kinds));
    }
}

/// Copies `cells` cells from `then` or `otherwise`.
pub(super) fn select(
    condition: Cell,
    sources: [usize; 2],
    to: usize,
    cells: usize,
    regs: &mut [Cell],
    choices: &mut Choices,
) {
    let condition = condition.settled(1, Arbitrary::UNDEF, choices);
    let from = sources[usize::from(condition.bits == 0)];
    for index in 0..cells {
        let chosen = if condition.is_poison() { Cell::POISON } else { regs[from + index] };
        regs[to + index] = chosen.resting_on(condition.arbitrary());
    }
}

/// The lane that `index` picks, if it is below `lanes`, and the choices that this rests on.
pub(super) fn lane_index(
    index: Operand,
    lanes: u32,
    regs: &[Cell],
    choices: &mut Choices,
) -> (Option<usize>, Arbitrary) {
    let cells = settle(&regs[index.at(0)], index.lane, choices);
    let picked = match to_scalar(&cells, index.lane) {
        Scalar::Int(value) => value.to_u64().filter(|&value| value < lanes.into()),
        _ => None,
    };
    (picked.map(|value| value as usize), cells.iter().map(|cell| cell.arbitrary_bits()).collect())
}

/// Reads the bits of some lanes as other lanes. A lane is poison if any of its bits is.
pub(crate) fn reinterpret(source: &[Cell], from: Lane, out: &mut [Cell], to: Lane, world: &mut World) {
    let (from_count, to_count) = (source.len() / from.cells(), out.len() / to.cells());
    let big_endian = world.memory.big_endian;
    let ordered = |index: usize, count: usize| if big_endian { count - 1 - index } else { index };
    let mut pieces = (0..from_count).flat_map(|lane| {
        let cells = &source[ordered(lane, from_count) * from.cells()..][..from.cells()];
        cells.iter().enumerate().map(|(index, &cell)| (cell, from.cell_width(index)))
    });
    // The cell being read, its width, and how many of its bits are used up.
    let (mut piece, mut piece_width, mut used) = (Cell::ZERO, 0, 0);
    for lane in 0..to_count {
        let cells = &mut out[ordered(lane, to_count) * to.cells()..][..to.cells()];
        let mut poison = false;
        for (index, cell) in cells.iter_mut().enumerate() {
            let (width, mut filled, mut undef_bytes) = (to.cell_width(index), 0, 0u8);
            *cell = Cell::ZERO;
            while filled < width {
                if used == piece_width {
                    ((piece, piece_width), used) = (pieces.next().unwrap_or((Cell::ZERO, 64)), 0);
                }
                let count = (width - filled).min(piece_width - used);
                // `undef` is kept by the byte, so it must be chosen where bytes don't line up.
                if (used | filled | count) % 8 != 0 {
                    piece = piece.settled(piece_width, Arbitrary::UNDEF, world.choices);
                }
                undef_bytes |= ((u64::from(piece.undef_bytes()) >> (used / 8) & mask(count.div_ceil(8)))
                    << (filled / 8)) as u8;
                cell.bits |= (piece.bits >> used & mask(count)) << filled;
                *cell = cell.resting_on(piece.arbitrary_bits());
                poison |= piece.is_poison();
                (used, filled) = (used + count, filled + count);
            }
            *cell = cell.with_undef_bytes(undef_bytes);
        }
        if poison {
            cells.iter_mut().for_each(|cell| *cell = cell.poisoned());
        }
    }
}
