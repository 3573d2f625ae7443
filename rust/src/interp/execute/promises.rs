//! Holding a value to its attributes and metadata.

use super::lanes::{settle, to_scalar};
use crate::interp::cell::{Cell, Provenance};
use crate::interp::choices::Arbitrary;
use crate::interp::code::{Promises, Role};
use crate::interp::lane_map::LaneMap;
use crate::interp::memory::Access;
use crate::interp::stop::{Outcome, undefined};
use crate::interp::world::World;
use crate::ir::fold::Scalar;
use crate::num::Int;

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Role::Argument(index) => write!(f, "argument {index} of the call"),
            Role::Parameter(index) => write!(f, "argument {index} of the function"),
            Role::Result | Role::Returned => f.write_str("the result"),
            Role::Assumed => f.write_str("the subject of an assumption"),
        }
    }
}

impl Promises {
    /// Whether any of them makes a value poison.
    pub(crate) fn can_poison(&self) -> bool {
        self.nonnull || self.align > 1 || !self.ranges.is_empty() || self.excluded_classes != 0
    }

    /// Whether poison and `undef` are undefined behaviour.
    pub(crate) fn must_be_defined(&self) -> bool {
        self.noundef || self.dereferenceable > 0 || self.dereferenceable_or_null > 0
    }

    /// The one that `value` breaks.
    fn broken_by(&self, value: &Scalar) -> Option<&'static str> {
        let within =
            |value: &Int, (low, high): &(Int, Int)| value.sub(low).cmp_unsigned(&high.sub(low)).is_lt();
        match value {
            Scalar::Int(value) if self.nonnull && value.is_zero() => Some("nonnull"),
            Scalar::Int(value) if self.align > 1 && value.low_u64() % self.align != 0 => Some("align"),
            Scalar::Int(value)
                if !self.ranges.is_empty() && !self.ranges.iter().any(|range| within(value, range)) =>
            {
                Some("range")
            }
            Scalar::Float(value) if value.class_bit() & self.excluded_classes != 0 => Some("nofpclass"),
            _ => None,
        }
    }
}

pub(super) fn check(
    value: &mut [Cell],
    lane_map: &LaneMap,
    promises: &Promises,
    role: Role,
    world: &mut World,
) -> Outcome<()> {
    let must_be_defined = promises.must_be_defined();
    for (lane, at) in lane_map.lanes() {
        let cells = &mut value[at];
        if must_be_defined {
            // Under other choices it might be poison.
            world.choices.rest_on(cells.iter().map(|cell| cell.arbitrary()).collect());
            if let Some(flaw) = cells.iter().find_map(|cell| cell.flaw()) {
                return undefined(format!("{role} is {flaw}, but is marked noundef"));
            }
        }
        if promises.can_poison() {
            let settled = settle(cells, lane, world.choices);
            cells.copy_from_slice(&settled);
            if let Some(promise) = promises.broken_by(&to_scalar(cells, lane)) {
                if must_be_defined {
                    return undefined(format!("{role} breaks its {promise}, and is marked noundef"));
                }
                let kinds = if promise == "align" { cells[0].arbitrary_bits() } else { Arbitrary::empty() };
                cells.iter_mut().for_each(|cell| *cell = cell.poisoned().resting_on(kinds));
            }
        }
        let bytes = promises.dereferenceable.max(if cells[0].bits == 0 {
            0
        } else {
            promises.dereferenceable_or_null
        });
        if bytes > 0 && world.memory.locate(cells[0], bytes, 1, Access::Read, world.choices).is_err() {
            let place = world.memory.describe(cells[0]);
            return undefined(format!("{role} is marked dereferenceable for {bytes} bytes, but is {place}"));
        }
    }
    Ok(())
}

pub(super) fn check_returned(result: &[Cell], parameter: &[Cell], world: &mut World) -> Outcome<()> {
    for (result, parameter) in result.iter().zip(parameter) {
        let is_settled = |cell: &Cell| cell.flaw().is_none() && !cell.is_any_nan();
        if is_settled(result) && is_settled(parameter) && result.bits != parameter.bits {
            world.choices.rest_on(result.arbitrary() | parameter.arbitrary());
            return undefined("the result is not the argument that is marked returned");
        }
    }
    Ok(())
}

/// An alignment that is no power of two is true only of null.
pub(super) fn check_aligned(pointer: Cell, align: Cell, offset: Cell, world: &mut World) -> Outcome<()> {
    let address =
        world.decide_by(pointer.with_provenance(Provenance::NONE), "the subject of an assumption")?;
    let address = address.wrapping_sub(world.decide_by(offset, "the offset in an assumption")?);
    let align = world.decide_by(align, "the alignment in an assumption")?;
    let is_aligned = if align.is_power_of_two() { address % align == 0 } else { address == 0 };
    if is_aligned { Ok(()) } else { undefined("the subject of an assumption breaks its align") }
}
