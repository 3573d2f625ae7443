//! What an unknown function did in the source's run, in terms that let it do the same in the target's.

use super::stage::advanced;
use super::witness::Witness;
use crate::interp::Arbitrary;
use crate::interp::cell::{Cell, Lane};
use crate::interp::code::Invocation;
use crate::interp::execute::lanes::LaneCells;
use crate::interp::memory::{Access, Region};
use crate::interp::observer::Moment;
use crate::interp::stop::{Outcome, undefined};
use crate::interp::world::World;
use crate::refine::input::{Base, Given};

/// A value that it gives.
#[derive(Clone)]
pub(super) enum Told {
    Given(Lane, Given),
    /// A pointer that it saw, moved on.
    Seen {
        sight: usize,
        offset: i64,
    },
    /// Into an object of the input that is allocated just now.
    Fresh {
        index: usize,
        offset: i64,
    },
    Argument(usize),
}

#[derive(Clone)]
pub(super) enum Written {
    Bytes(Vec<u8>),
    Value(Lane, Told),
}

/// Numbers are indices of sights.
#[derive(Clone, Default)]
pub(super) struct Deeds {
    /// What it first writes to the bytes that it `initializes`.
    pub initial_byte: u8,
    /// Each at a distance from a sight's pointer.
    pub writes: Vec<(usize, i64, Written)>,
    pub keeps: Vec<usize>,
    pub frees: Vec<usize>,
    pub result: Vec<Told>,
    /// The result might as well be another.
    pub is_loose: bool,
    /// With both, it is free to do either.
    pub hangs: bool,
    pub unwinds: bool,
}

impl Deeds {
    pub fn initialize(byte: u8, world: &mut World) -> Outcome<()> {
        let ranges = world.watches.to_initialize();
        ranges.into_iter().try_for_each(|(start, len)| world.fill(start, Cell::exact(byte.into()), len))
    }

    pub fn returns_a_shared_pointer(&self) -> bool {
        let is_shared = match &self.result[..] {
            [Told::Given(_, Given::Pointer(pointer))] => pointer.base != Base::Null,
            [Told::Seen { .. }] => true,
            _ => false,
        };
        is_shared && self.frees.is_empty() && !(self.is_loose || self.hangs || self.unwinds)
    }

    /// `pointers` are this side's, one for each sight.
    pub fn perform(
        &self,
        pointers: &[Cell],
        call: &Invocation,
        witness: &mut Witness,
        moment: &mut Moment,
    ) -> Outcome<()> {
        if self.hangs || self.unwinds {
            return witness.get_stuck();
        }
        let (regs, world) = (&mut *moment.regs, &mut *moment.world);
        let cells_of = |told: &Told, regs: &[Cell], world: &mut World| -> Outcome<LaneCells> {
            Ok(match *told {
                Told::Given(lane, ref given) => witness.stage.cells(lane, given)?,
                Told::Seen { sight, offset } => [advanced(pointers[sight], offset)][..].into(),
                Told::Fresh { index, offset } => {
                    world.memory.renew(witness.stage.objects[index]);
                    [advanced(witness.stage.objects[index], offset)][..].into()
                }
                Told::Argument(index) => {
                    regs[call.arguments[index].lane_map.span(call.arguments[index].reg)].into()
                }
            })
        };
        for (sight, offset, written) in &self.writes {
            let at = advanced(pointers[*sight], *offset);
            match written {
                Written::Bytes(bytes) => {
                    let place = world.locate(at, bytes.len() as u64, 1, Access::Write)?;
                    world.memory.write_bytes(place, bytes);
                }
                Written::Value(lane, told) => {
                    let (place, cells) = (
                        world.locate(at, lane.bytes() as u64, 1, Access::Write)?,
                        cells_of(told, regs, world)?,
                    );
                    world.memory.write_lane(place, Lane::Int(8 * lane.bytes() as u32), &cells);
                }
            }
        }
        let mut result = Vec::new();
        for told in &self.result {
            result.extend(cells_of(told, regs, world)?);
        }
        result.resize(call.result_lane_map.cells as usize, Cell::ZERO);
        let kinds = if self.is_loose { Arbitrary::FAST_MATH } else { Arbitrary::empty() };
        for (reg, cell) in regs[call.result_lane_map.span(call.result)].iter_mut().zip(result) {
            *reg = cell.resting_on(kinds);
        }
        for &sight in &self.keeps {
            if !world.watches.may_keep(pointers[sight]) {
                return undefined("an unknown function keeps a pointer, against its captures");
            }
            witness.kept.push(pointers[sight]);
        }
        for &sight in &self.frees {
            let Some(whole) = world.memory.whole(pointers[sight]) else { continue };
            match world.watches.refusal_to_free(pointers[sight], world.memory) {
                Some(why) => return undefined(why),
                None if whole.region != Region::Heap => {
                    return undefined("an unknown function frees what is no heap block");
                }
                None => _ = world.memory.release(whole.pointer.provenance()),
            }
        }
        Ok(())
    }
}
