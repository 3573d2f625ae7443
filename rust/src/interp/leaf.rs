//! Values as the host passes and sees them: the lanes of a type, in order.

use super::cell::{Cell, Lane, Provenance};
use super::choices::{Arbitrary, Choices};
use super::execute::lanes::{put_scalar, settle, to_scalar};
use super::lane_map::LaneMap;
use super::memory::{HostBuffer, Memory};
use super::stop::{Outcome, unsupported};
use crate::ir::fold::Scalar;
use crate::num::{Float, Int};

#[derive(Clone, Debug)]
pub enum Leaf {
    Poison,
    Int(Int),
    Float(Float),
    /// An address of the host. The program can use it only if it came from the program.
    Address(usize),
    /// Only passed in: a pointer so many bytes into a buffer, which is lent at least until the run finishes.
    Buffer(HostBuffer, usize),
}

/// A lane that came out of a program.
#[derive(Clone, Debug)]
pub struct Observed {
    pub leaf: Leaf,
    /// The choices that the value rests on. `undef` has been chosen, and counts among them.
    pub arbitrary: Arbitrary,
    /// Whether it is a NaN whose sign and payload are arbitrary.
    pub is_any_nan: bool,
}

impl Observed {
    /// The choices that its bits rest on.
    pub fn rests_on(&self) -> Arbitrary {
        self.arbitrary | if self.is_any_nan { Arbitrary::NAN } else { Arbitrary::empty() }
    }
}

pub(super) fn import(
    leaves: &[Leaf],
    mut lanes: impl Iterator<Item = Lane>,
    memory: &mut Memory,
    lent: &mut Vec<Provenance>,
) -> Outcome<Vec<Cell>> {
    let buffers = leaves
        .iter()
        .filter_map(|leaf| if let Leaf::Buffer(buffer, _) = leaf { Some(*buffer) } else { None });
    let mut buffers = memory.borrow_buffers(&buffers.collect::<Vec<_>>(), lent)?.into_iter();
    let mut cells = Vec::with_capacity(leaves.len());
    let mismatch = || unsupported("values that don't fit the types they are passed for");
    for leaf in leaves {
        let Some(lane) = lanes.next() else { return mismatch() };
        let start = cells.len();
        cells.resize(start + lane.cells(), Cell::POISON);
        let out = &mut cells[start..];
        match (leaf, lane) {
            (Leaf::Poison, _) => {}
            (Leaf::Int(value), Lane::Int(width)) if value.width() == width => {
                put_scalar(&Scalar::Int(value.clone()), out)
            }
            (Leaf::Float(value), Lane::Float(format)) if value.format() == format => {
                put_scalar(&Scalar::Float(*value), out)
            }
            (Leaf::Address(address), Lane::Pointer(_)) => out[0] = memory.recognize(*address),
            (&Leaf::Buffer(_, offset), Lane::Pointer(_)) => {
                out[0] = buffers.next().unwrap_or_default();
                out[0].bits += offset as u64;
            }
            _ => return mismatch(),
        }
    }
    if lanes.next().is_some() { mismatch() } else { Ok(cells) }
}

pub(super) fn observe(
    value: &[Cell],
    lane_map: &LaneMap,
    memory: &mut Memory,
    choices: &mut Choices,
) -> Vec<Observed> {
    let lanes = lane_map.lanes().map(|(lane, at)| {
        let cells = settle(&value[at], lane, choices);
        let leaf = match to_scalar(&cells, lane) {
            Scalar::Poison => Leaf::Poison,
            _ if lane.is_pointer() => Leaf::Address(memory.show(cells[0])),
            Scalar::Int(value) => Leaf::Int(value),
            Scalar::Float(value) => Leaf::Float(value),
        };
        let kinds = if matches!(lane, Lane::Int(_)) { Cell::arbitrary_bits } else { Cell::arbitrary };
        Observed {
            leaf,
            arbitrary: cells.iter().copied().map(kinds).collect(),
            is_any_nan: cells[0].is_any_nan(),
        }
    });
    lanes.collect()
}
