//! What each step does, in full.

pub(crate) mod access;
pub(crate) mod lanes;
mod promises;
mod rounding;
mod stack;

pub use self::stack::STACK_LIMIT;
pub(crate) use self::stack::{Frame, Stack};
use super::cell::Cell;
use super::choices::Arbitrary;
use super::code::{Effect, Invocation, Operand, Reg, Role, Step};
use super::memory::{Access, Region};
use super::stop::{Outcome, Stop, undefined, unsupported};
use super::world::World;
use crate::ir::fold::Scalar;

/// Where a run goes after a step.
pub(crate) enum Flow<'a> {
    Next,
    Edge(u32),
    Call(&'a Invocation),
    Return { from: Reg, cells: u32 },
}

pub(crate) fn execute<'a>(
    step: &'a Step,
    regs: &mut [Cell],
    stack: &mut Stack,
    world: &mut World,
) -> Outcome<Flow<'a>> {
    match *step {
        Step::Nothing => {}
        Step::Move(it) => regs.copy_within(it.from as usize..(it.from + it.cells) as usize, it.to as usize),
        Step::Compute(ref compute) => lanes::compute(compute, regs, world)?,
        Step::Select { to, condition, then, otherwise, lanes, cells } => {
            for lane in 0..lanes {
                let [to, then, otherwise] = [to, then, otherwise].map(|reg| (reg + lane * cells) as usize);
                lanes::select(
                    regs[(condition + lane) as usize],
                    [then, otherwise],
                    to,
                    cells as usize,
                    regs,
                    world.choices,
                );
            }
        }
        Step::Freeze { to, from, ref lane_map } => {
            regs.copy_within(lane_map.span(from), to as usize);
            for (lane, at) in lane_map.lanes() {
                lanes::freeze(lane, &mut regs[to as usize..][at], world.choices);
            }
        }
        Step::BitCast { to, from, bits } => {
            let span = |it: Operand| {
                it.reg as usize
                    ..it.reg as usize + (bits / u64::from(it.lane.width())) as usize * it.lane.cells()
            };
            let source = smallvec::SmallVec::<[Cell; 8]>::from_slice(&regs[span(from)]);
            lanes::reinterpret(&source, from.lane, &mut regs[span(to)], to.lane, world);
        }
        Step::ExtractLane { to, vector, index, lanes } => {
            let (picked, kinds) = lanes::lane_index(index, lanes, regs, world.choices);
            for cell in 0..vector.lane.cells() {
                let value = picked.map_or(Cell::POISON, |lane| regs[vector.at(lane).start + cell]);
                regs[to as usize + cell] = value.resting_on(kinds);
            }
        }
        Step::InsertLane { vector, from, index, lanes } => {
            let (picked, kinds) = lanes::lane_index(index, lanes, regs, world.choices);
            if let Some(lane) = picked {
                regs.copy_within(from as usize..from as usize + vector.lane.cells(), vector.at(lane).start);
            }
            for cell in &mut regs[vector.reg as usize..vector.at(lanes as usize - 1).end] {
                *cell = if picked.is_some() { *cell } else { Cell::POISON }.resting_on(kinds);
            }
        }
        Step::Gep(ref gep) => access::gep(gep, regs, world),
        Step::Check { reg, ref lane_map, ref promises, role } => {
            promises::check(&mut regs[lane_map.span(reg)], lane_map, promises, role, world)?;
            if matches!(role, Role::Returned)
                && promises.dereferenceable > 0
                && stack.own_slots().contains(&regs[reg as usize].provenance())
            {
                return undefined(
                    "the result is marked dereferenceable, but points to the function's own stack",
                );
            }
        }
        Step::Alloca { to, count, size, align, alive } => {
            let mut total = size;
            for (index, &cell) in regs[count.at(0)].iter().enumerate() {
                let bits = world.decide_by(cell, "the count of an alloca")?;
                if index == 0 {
                    total = size.saturating_mul(bits);
                } else if bits != 0 {
                    total = size.saturating_mul(u64::MAX);
                }
            }
            regs[to as usize] = stack.allocate(total, align, world.memory)?;
            if !alive {
                world.memory.set_lifetime(regs[to as usize], false);
            }
        }
        Step::ReadArgument { reg, size } => {
            let pointer = regs[reg as usize];
            if !world.watches.is_empty() {
                world.memory.locate(pointer, size, 1, Access::Read, world.choices)?;
                world.watches.track(pointer, size, Access::Read, world.memory)?;
            }
        }
        Step::CopyParameter { reg, size, align } => {
            let copy = stack.allocate(size, align, world.memory)?;
            world.copy_argument(copy, regs[reg as usize], size)?;
            regs[reg as usize] = copy;
        }
        Step::Load { to, pointer, ref lane_map, align, .. }
            if !world.watches.is_empty()
                && world.watches.hides(regs[pointer as usize], lane_map.size, world.memory) =>
        {
            world.memory.locate(regs[pointer as usize], lane_map.size, align, Access::Read, world.choices)?;
            regs[lane_map.span(to)].fill(Cell::POISON);
        }
        Step::Load { to, pointer, ref lane_map, align, tag } if lane_map.size > 0 => {
            let place = world.locate(regs[pointer as usize], lane_map.size, align, Access::Read)?;
            if tag != 0 && world.memory.has_other_type(place, lane_map.size, tag) {
                let place = world.memory.describe(regs[pointer as usize]);
                return undefined(format!("the load's !tbaa excludes that of the last store, at {place}"));
            }
            access::read_value(place, lane_map, &mut regs[lane_map.span(to)], world);
        }
        Step::Store { from, pointer, ref lane_map, align, tag } if lane_map.size > 0 => {
            let place = world.locate(regs[pointer as usize], lane_map.size, align, Access::Write)?;
            world.memory.retype(place, lane_map.size, tag);
            access::write_value(place, lane_map, &regs[lane_map.span(from)], world);
        }
        Step::Load { .. } | Step::Store { .. } => {}
        Step::Update { to, pointer, value, ref lane_map, align, operation } => {
            let place = world.locate(regs[pointer as usize], lane_map.size, align, Access::Write)?;
            access::read_value(place, lane_map, &mut regs[lane_map.span(to)], world);
            access::update(place, (to, value), lane_map, operation, regs, world)?;
        }
        Step::Exchange { to, pointer, expected, new, align, may_fail_spuriously } => {
            let place =
                world.locate(regs[pointer as usize], expected.lane.bytes() as u64, align, Access::Write)?;
            access::exchange(place, to, (expected, new), may_fail_spuriously, regs, world)?;
        }
        Step::Masked(ref masked) => access::masked(masked, regs, world)?,
        Step::VaArg { to, list, ref lane_map } => {
            let mut cursor = world.va_cursor(regs[list as usize])?;
            let place = world.next_argument(&mut cursor, lane_map.size, lane_map.align)?;
            access::read_value(place, lane_map, &mut regs[lane_map.span(to)], world);
            world.set_va_cursor(regs[list as usize], cursor)?;
        }
        Step::Effect { effect, to, arguments, lanes } => {
            for lane in 0..lanes {
                let arguments = arguments.map(|reg| regs[(reg + lane) as usize]);
                if let Some(result) = perform(effect, arguments, stack, world)? {
                    regs[(to + lane) as usize] = result;
                }
            }
        }
        Step::Call(ref call) => return Ok(Flow::Call(call)),
        Step::Return { from, cells } => return Ok(Flow::Return { from, cells }),
        Step::Jump { edge } => return Ok(Flow::Edge(edge)),
        Step::Branch { condition, then, otherwise } => {
            let taken = world.decide_by(regs[condition as usize], "the condition of a branch")? != 0;
            return Ok(Flow::Edge(if taken { then } else { otherwise }));
        }
        Step::Switch { condition, ref cases, default } => {
            for &cell in &regs[condition.at(0)] {
                world.decide_by(cell, "the condition of a switch")?;
            }
            let Scalar::Int(value) = lanes::to_scalar(&regs[condition.at(0)], condition.lane) else {
                unreachable!("poison was refused");
            };
            let found = cases.binary_search_by(|(case, _)| case.cmp_unsigned(&value));
            return Ok(Flow::Edge(found.map_or(default, |index| cases[index].1)));
        }
        Step::IndirectJump { address, ref targets } => {
            let address = regs[address as usize];
            world.choices.rest_on(address.arbitrary());
            let region = world.memory.starting_at(address).map(|(region, _)| region);
            return match targets.iter().find(|(label, _)| region == Some(Region::Label(*label))) {
                Some(&(_, edge)) => Ok(Flow::Edge(edge)),
                None => undefined("the address is that of none of the blocks listed"),
            };
        }
        Step::Undefined(why) => return undefined(why),
        Step::AssumeAligned { pointer, align, offset } => {
            let cell = regs[offset.reg as usize];
            let offset =
                Cell { bits: super::cell::sign_extend(cell.bits, offset.lane.cell_width(0)) as u64, ..cell };
            promises::check_aligned(regs[pointer as usize], regs[align as usize], offset, world)?;
        }
        Step::Watch(ref promise) => world.watches.begin(promise, regs, stack.own_slots(), world.memory),
        Step::EndWatch { result, cells } => {
            world.watches.end(&mut regs[result as usize..][..cells as usize], world.memory)?;
        }
        Step::Scoped { pointer, size, access, ref scopes } => {
            let extent = (regs[pointer as usize], regs[size as usize].bits);
            world.watches.scoped_access(stack.frames.len(), scopes, extent, access, world.memory)?;
        }
        Step::ForgetScopes(ref scopes) => world.watches.scoped.forget(stack.frames.len(), scopes),
        Step::Returned { result, parameter, cells } => {
            let [result, parameter] = [result, parameter].map(|reg| &regs[reg as usize..][..cells as usize]);
            promises::check_returned(result, parameter, world)?;
        }
        Step::Flush { value, lanes } => {
            (0..lanes as usize)
                .for_each(|at| lanes::flush(value.lane, &mut regs[value.at(at)], world.choices));
        }
        Step::Loosen { reg, cells, unless_zero } => {
            let cells = regs[reg as usize..][..cells as usize].iter_mut();
            cells
                .filter(|cell| !unless_zero || cell.bits != 0)
                .for_each(|it| *it = it.resting_on(Arbitrary::FAST_MATH));
        }
        Step::Round(ref rounded) => rounding::round(rounded, regs, world)?,
        Step::Approximation(_) => {}
        Step::Unsupported(ref what) => return unsupported(&**what),
    }
    Ok(Flow::Next)
}

fn perform(
    effect: Effect,
    [a, b, c]: [Cell; 3],
    stack: &mut Stack,
    world: &mut World,
) -> Outcome<Option<Cell>> {
    match effect {
        Effect::Copy { may_overlap } => {
            let len = world.decide_by(c, "the length")?;
            world.copy(a, b, len, may_overlap)?;
        }
        Effect::Fill => {
            let len = world.decide_by(c, "the length")?;
            world.fill(a, b, len)?;
        }
        Effect::Lifetime { alive } => world.memory.set_lifetime(a, alive),
        Effect::Assume if world.decide_by(a, "an assumption")? == 0 => {
            return undefined("an assumption is false");
        }
        Effect::Assume => {}
        Effect::Trap => return Err(Stop::Trap(super::Halt::Trap, "llvm.trap was called".into()).into()),
        Effect::StackSave => return Ok(Some(stack.save())),
        Effect::StackRestore => stack.restore(a, world.memory)?,
        Effect::VaStart => world.va_start(a, stack.variadic_arguments())?,
        Effect::VaCopy => world.va_copy(a, b)?,
        Effect::MaskPointer => {
            // `c` holds the bits that a mask of the index's width leaves alone.
            let [a, b] = [a, b].map(|cell| cell.settled(64, Arbitrary::UNDEF, world.choices));
            let masked = Cell { bits: a.bits & (b.bits | c.bits), ..a }
                .resting_on(b.arbitrary_bits() | a.arbitrary_bits());
            return Ok(Some(if b.is_poison() { masked.poisoned() } else { masked }));
        }
    }
    Ok(None)
}
