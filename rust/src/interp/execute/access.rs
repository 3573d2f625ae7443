//! Steps on memory: addresses, whole values, atomic and masked accesses.

use super::lanes::{compute_lane, reinterpret, settle, to_scalar};
use crate::interp::cell::{Cell, Lane, Provenance, mask, sign_extend};
use crate::interp::choices::Arbitrary;
use crate::interp::code::{Addressing, Indexing, Masked, Operand, Reg};
use crate::interp::lane_map::{LaneMap, LaneRun};
use crate::interp::memory::{Access, Place};
use crate::interp::stop::Outcome;
use crate::interp::world::World;
use crate::ir::fold::{Operation, Scalar};
use crate::ir::{Flags, IntPredicate, RmwOperation};

pub(super) fn gep(step: &Indexing, regs: &mut [Cell], world: &mut World) {
    let width = u32::from(step.index_width);
    let (nusw, nuw) = (step.flags.contains(Flags::NUSW), step.flags.contains(Flags::NUW));
    let fits_signed = |value: i128| value == i128::from(sign_extend(value as u64, width));
    let fits_unsigned = |value: i128| (0..=mask(width).into()).contains(&value);
    for lane in 0..step.lanes as usize {
        let base =
            regs[step.base.at(lane).start].settled(step.base.lane.width(), Arbitrary::UNDEF, world.choices);
        // Where the bounds are unknown, as for a pointer made from an integer, they are not checked.
        let extent = if base.provenance() == Provenance::NONE {
            world.memory.extent(Provenance::NONE).or(Some((0, 0)))
        } else {
            world.memory.extent(base.provenance())
        };
        let extent = extent.filter(|_| step.flags.contains(Flags::INBOUNDS));
        let is_outside =
            |address: u64| extent.is_some_and(|(start, size)| address.wrapping_sub(start) > size);
        let (mut pointer, mut broken, mut total) = (base, base.is_poison(), 0i128);
        for term in &step.terms {
            let cells = settle(&regs[term.index.at(lane)], term.index.lane, world.choices);
            pointer = pointer.resting_on(cells.iter().map(|cell| cell.arbitrary_bits()).collect());
            let Scalar::Int(index) = to_scalar(&cells, term.index.lane) else {
                broken = true;
                continue;
            };
            if index.width() > width {
                broken |= (nusw && index.signed_bits() > width) || (nuw && index.unsigned_bits() > width);
            }
            let (index, stride) = (index.resize_signed(width).low_u64(), term.stride & mask(width));
            let offset = i128::from(sign_extend(index, width)) * i128::from(sign_extend(stride, width));
            let low = i128::from(pointer.bits & mask(width));
            total = total.saturating_add(offset);
            broken |= nusw && !(fits_signed(offset) && fits_signed(total) && fits_unsigned(low + offset));
            broken |= nuw && u128::from(index) * u128::from(stride) + low as u128 > mask(width).into();
            let address =
                pointer.bits & !mask(width) | pointer.bits.wrapping_add(offset as u64) & mask(width);
            broken |= offset != 0 && (is_outside(pointer.bits) || is_outside(address));
            pointer.bits = address;
        }
        regs[step.result.at(lane).start] = if broken { pointer.poisoned() } else { pointer };
    }
}

/// The bytes that a packed vector takes, as lanes.
fn packed_bytes(run: &LaneRun) -> (Lane, Vec<Cell>) {
    let whole = Lane::Int(run.lane.width() * run.count);
    (whole, vec![Cell::ZERO; whole.cells()])
}

pub(crate) fn read_value(place: Place, lane_map: &LaneMap, mut out: &mut [Cell], world: &mut World) {
    for run in &lane_map.runs {
        let place = place.plus(run.offset as usize);
        let cells;
        (cells, out) = out.split_at_mut(run.cells());
        if run.is_packed() {
            let (whole, mut bits) = packed_bytes(run);
            world.memory.read_lane(place, whole, &mut bits);
            reinterpret(&bits, whole, cells, run.lane, world);
            continue;
        }
        for (index, lane) in cells.chunks_mut(run.lane.cells()).enumerate() {
            world.memory.read_lane(place.plus(index * run.stride as usize), run.lane, lane);
        }
    }
}

pub(crate) fn write_value(place: Place, lane_map: &LaneMap, mut value: &[Cell], world: &mut World) {
    if lane_map.has_padding {
        let padding = if world.memory.has_loose_padding { Cell::POISON } else { Cell::undef(8) };
        world.memory.fill(place, lane_map.size as usize, padding);
    }
    for run in &lane_map.runs {
        let place = place.plus(run.offset as usize);
        let cells;
        (cells, value) = value.split_at(run.cells());
        if run.is_packed() {
            let (whole, mut bits) = packed_bytes(run);
            // Poison is kept by the byte. Lest it spread to other lanes, it becomes a value; a source may keep it.
            let mut cells = cells.to_vec();
            if !world.memory.has_loose_padding && !cells.iter().all(|cell| cell.is_poison()) {
                cells
                    .iter_mut()
                    .filter(|it| it.is_poison())
                    .for_each(|it| *it = Cell::ZERO.resting_on(Arbitrary::UNDEF));
            }
            reinterpret(&cells, run.lane, &mut bits, whole, world);
            world.memory.write_lane(place, whole, &bits);
            continue;
        }
        for (index, lane) in cells.chunks(run.lane.cells()).enumerate() {
            world.memory.write_lane(place.plus(index * run.stride as usize), run.lane, lane);
        }
    }
}

/// `atomicrmw`. The old value is already in `to`.
pub(super) fn update(
    place: Place,
    (to, value): (Reg, Operand),
    lane_map: &LaneMap,
    operation: RmwOperation,
    regs: &mut [Cell],
    world: &mut World,
) -> Outcome<()> {
    let mut new = regs[lane_map.span(value.reg)].to_vec();
    if operation != RmwOperation::Xchg {
        let lane = value.lane;
        for (old, new) in regs[lane_map.span(to)].chunks(lane.cells()).zip(new.chunks_mut(lane.cells())) {
            let inputs = [old, new].map(|cells| (settle(cells, lane, world.choices), lane));
            compute_lane(Operation::Update(operation), Flags::NONE, &inputs, lane, new, world)?;
        }
    }
    write_value(place, lane_map, &new, world);
    Ok(())
}

/// `cmpxchg`.
pub(super) fn exchange(
    place: Place,
    to: Reg,
    (expected, new): (Operand, Reg),
    may_fail_spuriously: bool,
    regs: &mut [Cell],
    world: &mut World,
) -> Outcome<()> {
    let (lane, old) = (expected.lane, Operand { reg: to, ..expected }.at(0));
    world.memory.read_lane(place, lane, &mut regs[old.clone()]);
    let inputs = [old.clone(), expected.at(0)].map(|at| (settle(&regs[at], lane, world.choices), lane));
    let success = &mut regs[old.end..=old.end];
    compute_lane(Operation::ICmp(IntPredicate::Eq), Flags::NONE, &inputs, Lane::Int(1), success, world)?;
    // A target fails only a few times, or a loop around it would never end.
    let may_fail = may_fail_spuriously && (world.memory.has_loose_padding || world.choices.made().len() < 4);
    if may_fail && success[0].bits != 0 {
        success[0].bits ^= world.choices.choose(Arbitrary::FREEZE, 1);
        success[0] = success[0].resting_on(Arbitrary::FREEZE);
    }
    if world.decide_by(success[0], "what cmpxchg compares")? != 0 {
        world.memory.write_lane(place, lane, &regs[Operand { reg: new, ..expected }.at(0)]);
    }
    Ok(())
}

pub(super) fn masked(step: &Masked, regs: &mut [Cell], world: &mut World) -> Outcome<()> {
    let (lane, size) = (step.value.lane, step.value.lane.bytes() as u64);
    // Every lane is located first, so that an access that fails has no effect.
    let mut places = smallvec::SmallVec::<[_; 16]>::new();
    for index in 0..step.lanes as usize {
        let switch = regs[step.mask as usize + index].settled(1, Arbitrary::UNDEF, world.choices);
        if world.decide_by(switch, "a lane of the mask")? == 0 {
            continue;
        }
        let (pointer, offset) = match step.addressing {
            Addressing::PerLane => (regs[step.pointer as usize + index], 0),
            Addressing::Consecutive => (regs[step.pointer as usize], index as u64 * size),
            Addressing::Compressed => (regs[step.pointer as usize], places.len() as u64 * size),
        };
        let pointer = Cell { bits: pointer.bits.wrapping_add(offset), ..pointer };
        let align = 1 << (step.align | offset).trailing_zeros();
        let place =
            world.locate(pointer, size, align, if step.is_store { Access::Write } else { Access::Read })?;
        places.push((index, place));
    }
    for (index, place) in places {
        if step.is_store {
            world.memory.write_lane(place, lane, &regs[step.value.at(index)]);
        } else {
            world.memory.read_lane(place, lane, &mut regs[step.value.at(index)]);
        }
    }
    Ok(())
}
