//! Whether one value refines another, and values in words.

use std::cell::Cell as Shared;

use super::stage::Stage;
use crate::interp::Arbitrary;
use crate::interp::cell::{Cell, Lane};
use crate::interp::execute::lanes::{LaneCells, to_scalar};
use crate::interp::lane_map::LaneMap;
use crate::ir::fold::Scalar;

pub(in crate::refine) type Lanes = Vec<(Lane, LaneCells)>;

pub(super) fn lanes_of(lane_map: &LaneMap, cells: &[Cell]) -> impl Iterator<Item = (Lane, LaneCells)> {
    lane_map.lanes().map(|(lane, at)| (lane, LaneCells::from_slice(&cells[at])))
}

/// How strictly values are compared, and a record of what that let pass.
#[derive(Default)]
pub(super) struct Tolerance {
    /// The source's choices of these kinds count as made; what rests on any other matches anything.
    pub followed: Arbitrary,
    /// No choice in the source decides whether a value is poison.
    pub is_tame: bool,
    /// What the target's `undef` turns out to be.
    pub filler: u64,
    /// The kinds of choice that excused a difference.
    pub excused: Shared<Arbitrary>,
    /// Whether something passed that other choices of the target might have failed.
    pub is_inexact: Shared<bool>,
    pub has_filled_undef: Shared<bool>,
}

impl Tolerance {
    pub fn following(followed: Arbitrary) -> Tolerance {
        Tolerance { followed, ..Tolerance::default() }
    }

    /// The answer, if it does not depend on the bits that are defined.
    pub fn decides(&self, lane: Lane, wanted: &[Cell], got: &[Cell]) -> Option<bool> {
        let is_poison = |cells: &[Cell]| cells.iter().any(|cell| cell.is_poison());
        let is_undef = |cells: &[Cell]| cells.iter().any(|cell| cell.undef_bytes() != 0);
        let rests_on = if matches!(lane, Lane::Int(_)) { Cell::arbitrary_bits } else { Cell::arbitrary };
        let [kinds, theirs] =
            [wanted, got].map(|cells| cells.iter().copied().map(rests_on).collect::<Arbitrary>());
        if is_poison(wanted) {
            return Some(true);
        }
        let may_be_undef = is_undef(wanted) || kinds.contains(Arbitrary::UNDEF);
        let varies_between_uses = theirs.contains(Arbitrary::UNDEF) && !may_be_undef && !kinds.is_empty();
        if varies_between_uses
            || theirs.intersects(Arbitrary::NAN | Arbitrary::FAST_MATH | Arbitrary::ADDRESS)
        {
            self.is_inexact.set(true);
        }
        if !self.followed.contains(kinds) {
            if wanted != got {
                self.excused.set(self.excused.get() | (kinds - self.followed));
            }
            return Some(!self.is_tame || !(is_poison(got) || (is_undef(got) && !may_be_undef)));
        }
        if is_poison(got) {
            return Some(false);
        }
        let has_new_undef = wanted.iter().zip(got).any(|(a, b)| b.undef_bytes() & !a.undef_bytes() != 0);
        if has_new_undef && !kinds.contains(Arbitrary::UNDEF) {
            return Some(false);
        }
        if has_new_undef {
            self.is_inexact.set(true);
            self.has_filled_undef.set(true);
        }
        None
    }

    /// For a pointer, this compares only the address.
    pub fn refines(&self, lane: Lane, wanted: &[Cell], got: &[Cell]) -> bool {
        if let Some(answer) = self.decides(lane, wanted, got) {
            return answer;
        }
        if wanted[0].is_any_nan() {
            self.is_inexact.set(self.is_inexact.get() || !got[0].is_any_nan());
            return matches!(to_scalar(got, lane), Scalar::Float(it) if it.is_nan());
        }
        wanted.iter().zip(got).enumerate().all(|(index, (&wanted, &got))| {
            let bits = got.bits & !undef_bits(got) | self.filler & undef_bits(got);
            (wanted.bits ^ bits) & !undef_bits(wanted) & crate::interp::cell::mask(lane.cell_width(index))
                == 0
        })
    }
}

fn undef_bits(cell: Cell) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| 0xff * (cell.undef_bytes() >> byte & 1)))
}

impl Stage<'_> {
    pub(super) fn describe(&self, lane: Lane, cells: &[Cell]) -> String {
        match (cells.iter().find_map(|cell| cell.flaw()), to_scalar(cells, lane)) {
            (Some(flaw), _) => flaw.into(),
            _ if lane.is_pointer() => self.describe_pointer(cells[0]),
            (_, Scalar::Int(value)) if value.width() == 1 => value.is_one().to_string(),
            (_, Scalar::Int(value)) => value.to_signed().to_string(),
            (_, Scalar::Float(value)) if value.is_nan() => format!("nan ({:#x})", value.bits()),
            (_, Scalar::Float(value)) => format!("{:?}", value.to_f64()),
            (_, Scalar::Poison) => "poison".into(),
        }
    }

    fn describe_pointer(&self, pointer: Cell) -> String {
        match self.known(pointer.provenance()) {
            Some(known) => match pointer.bits.wrapping_sub(self.start_of(known).bits) as i64 {
                0 => format!("pointer to {}", self.name_of(known)),
                offset => format!("pointer to {}{offset:+}", self.name_of(known)),
            },
            None if pointer.bits == 0 => "null".into(),
            None => format!("pointer {:#x}", pointer.bits),
        }
    }

    pub(super) fn describe_all(&self, values: &Lanes) -> String {
        values.iter().map(|(lane, cells)| self.describe(*lane, cells)).collect::<Vec<_>>().join(", ")
    }
}
