//! What someone outside can see at one moment of the source's run: some values, and the memory in reach.

use rustc_hash::FxHashSet;

use super::stage::{Known, Stage, advanced};
use super::values::{Lanes, Tolerance};
use crate::interp::cell::{Cell, Lane, Provenance};
use crate::interp::memory::{Access, RawBytes, Region};
use crate::interp::promises::Watches;
use crate::interp::{Arbitrary, Memory};

/// How much of one allocation is seen, and how many are.
const VISIBLE_BYTES: u64 = 1 << 20;
const MOST_SIGHTS: usize = 512;

/// How the one outside comes by a pointer.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::refine) enum Route {
    /// It is this one of the values.
    Value(usize),
    /// The same, but it gets only a copy of so many bytes.
    Copy(usize, u64),
    /// It is stored in an earlier sight, at this offset of its bytes.
    Inside(usize, usize),
    Known(Known),
    /// An earlier call kept it.
    Kept(usize),
}

/// One allocation, as it is reached through one pointer.
pub(in crate::refine) struct Sight {
    pub route: Route,
    pub pointer: Cell,
    /// The distance from `pointer` to the first byte.
    pub start: i64,
    pub size: u64,
    /// Empty if it may not be read.
    bytes: RawBytes,
    pub is_writable: bool,
    /// Any call may read it, whatever it has promised.
    is_constant: bool,
}

#[derive(Default)]
pub(in crate::refine) struct Scene {
    pub values: Lanes,
    pub sights: Vec<Sight>,
}

/// The first thing in which a moment of the target fails to refine a scene.
pub(super) enum Mismatch {
    Values,
    Memory { sight: usize, offset: i64, lane: Lane, wanted: Cell, got: Cell },
    Freed { sight: usize },
}

/// One side at the moment of a comparison.
pub(super) struct Side<'s, 'a> {
    pub stage: &'s Stage<'a>,
    pub memory: &'s mut Memory,
    pub kept: &'s [Cell],
}

impl Scene {
    /// `copies` are the values that are passed `byval`, with their sizes.
    pub(super) fn take(
        values: Lanes,
        copies: &[(usize, u64)],
        roots: impl Iterator<Item = (Route, Cell)>,
        memory: &Memory,
        watches: &Watches,
    ) -> Scene {
        let pointers = values.iter().enumerate().filter(|(_, (lane, _))| lane.is_pointer());
        let passed = pointers.map(|(index, (_, cells))| match copies.iter().find(|it| it.0 == index) {
            Some(&(_, size)) => (Route::Copy(index, size), cells[0]),
            None => (Route::Value(index), cells[0]),
        });
        let mut pending: std::collections::VecDeque<_> = passed.chain(roots).collect();
        let (mut sights, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((route, pointer)) = pending.pop_front().filter(|_| sights.len() < MOST_SIGHTS) {
            let is_certain = pointer.is_plain() && pointer.provenance().slot() != 0;
            let Some(whole) = memory.whole(pointer).filter(|_| is_certain) else { continue };
            let allows = |access| watches.refusal(pointer, access, memory).is_none();
            let (start, size, is_readable, is_writable) = match route {
                Route::Copy(_, size) => (0, size, true, false),
                _ if !matches!(route, Route::Value(_)) && seen.contains(&pointer.origin()) => continue,
                _ if watches.is_claimed_by_another(pointer) => continue,
                _ => {
                    seen.insert(pointer.origin());
                    let start = whole.pointer.bits.wrapping_sub(pointer.bits) as i64;
                    (start, whole.size, allows(Access::Read), whole.is_writable && allows(Access::Write))
                }
            };
            let is_same_on_both_sides = matches!(route, Route::Known(_)) && !whole.is_writable && size > 256;
            let len = if is_readable && !is_same_on_both_sides { size.min(VISIBLE_BYTES) } else { 0 };
            let bytes = memory.raw_bytes(advanced(pointer, start), len);
            pending
                .extend(bytes.pointers.iter().map(|&(at, inner)| (Route::Inside(sights.len(), at), inner)));
            let (size, is_constant) = (size.min(VISIBLE_BYTES), memory.is_constant(pointer));
            sights.push(Sight { route, pointer, start, size, bytes, is_writable, is_constant });
        }
        Scene { values, sights }
    }

    pub(super) fn bytes_seen(&self) -> u64 {
        self.sights.iter().map(|sight| 64 + sight.bytes.len() as u64).sum()
    }

    /// Whether other values or bytes than these would refine it.
    pub(super) fn is_vague(&self) -> bool {
        let has_vague_byte = |Sight { bytes, .. }: &Sight| {
            (0..bytes.len()).any(|at| !bytes.is_part_of_a_pointer(at) && !bytes.byte(at).is_plain())
        };
        self.values.iter().flat_map(|it| &it.1).any(|it| !it.is_plain())
            || self.sights.iter().any(has_vague_byte)
    }

    /// Returns the other side's pointer for each sight.
    pub(super) fn compare(
        &self,
        source: &Stage,
        values: &Lanes,
        side: &mut Side,
        tolerance: &Tolerance,
    ) -> Result<Vec<Cell>, Mismatch> {
        let is_refined = |((lane, wanted), (other, got)): (&(Lane, _), &(Lane, _))| match lane {
            _ if lane != other => false,
            Lane::Pointer(_) => {
                pointer_refines(*lane, first(wanted), first(got), source, side.stage, tolerance)
            }
            _ => tolerance.refines(*lane, &wanted[..], &got[..]),
        };
        let is_copy =
            |index| self.sights.iter().any(|it| matches!(it.route, Route::Copy(at, _) if at == index));
        let mut pairs = self.values.iter().zip(values).enumerate();
        if self.values.len() != values.len() || !pairs.all(|(index, pair)| is_copy(index) || is_refined(pair))
        {
            return Err(Mismatch::Values);
        }
        let mut pointers: Vec<Cell> = Vec::new();
        for (index, sight) in self.sights.iter().enumerate() {
            let pointer = match sight.route {
                Route::Value(at) | Route::Copy(at, _) => values[at].1[0],
                Route::Inside(outer, at) => {
                    let place = advanced(pointers[outer], self.sights[outer].start + at as i64);
                    read_pointer(place, side.memory).unwrap_or(Cell::POISON)
                }
                Route::Known(known) => side.stage.start_of(known),
                Route::Kept(at) => *side.kept.get(at).ok_or(Mismatch::Values)?,
            };
            pointers.push(pointer);
            let whole = side.memory.whole(pointer);
            // Of a local object, the other side may have a larger one, or a part.
            let is_shifted = whole.is_some_and(|whole| {
                matches!(sight.route, Route::Value(_))
                    && whole.size == sight.size
                    && advanced(pointer, sight.start).bits != whole.pointer.bits
                    && !matches!(whole.region, Region::Global(_))
            });
            if is_shifted {
                return Err(Mismatch::Values);
            }
            if whole.is_none() && pointer.provenance().slot() != 0 && sight.is_writable && sight.size > 0 {
                return Err(Mismatch::Freed { sight: index });
            }
            sight.compare(index, pointer, source, side, tolerance)?;
        }
        Ok(pointers)
    }

    /// Where a sight is, for messages.
    pub(super) fn name_of(&self, sight: usize, stage: &Stage) -> String {
        let sight = &self.sights[sight];
        match (stage.known(sight.pointer.provenance()), sight.route) {
            (Some(known), _) => stage.name_of(known),
            (_, Route::Value(_) | Route::Copy(..)) => "the object".into(),
            _ => "an object that has escaped".into(),
        }
    }
}

fn first(cells: &crate::interp::execute::lanes::LaneCells) -> Cell {
    cells[0]
}

fn read_pointer(at: Cell, memory: &mut Memory) -> Option<Cell> {
    let lane = Lane::Pointer(memory.pointer_width);
    let place = memory.locate(at, lane.bytes() as u64, 1, Access::Read, &mut Default::default()).ok()?;
    Some(memory.read_word(place, lane))
}

impl Sight {
    pub(super) fn is_read(&self) -> bool {
        self.bytes.len() > 0 && !self.is_constant && !matches!(self.route, Route::Copy(..))
    }

    fn compare(
        &self,
        sight: usize,
        pointer: Cell,
        source: &Stage,
        side: &mut Side,
        tolerance: &Tolerance,
    ) -> Result<(), Mismatch> {
        let (wanted, start) = (&self.bytes, advanced(pointer, self.start));
        let got = side.memory.raw_bytes(start, wanted.len() as u64);
        if wanted.is_plainly(&got) {
            return Ok(());
        }
        let lane = Lane::Pointer(side.memory.pointer_width);
        for &(at, wanted) in &wanted.pointers {
            let Some(got) = read_pointer(advanced(start, at as i64), side.memory) else { continue };
            if !pointer_refines(lane, wanted, got, source, side.stage, tolerance) {
                return Err(Mismatch::Memory { sight, offset: at as i64, lane, wanted, got });
            }
        }
        for at in 0..got.len() {
            if wanted.is_same_plain_byte(&got, at) || wanted.is_part_of_a_pointer(at) {
                continue;
            }
            let (byte, other, lane) = (wanted.byte(at), got.byte(at), Lane::Int(8));
            let certain = if wanted.has_spare_bits(&got, at) { Lane::Int(1) } else { lane };
            let is_refined = if byte.is_any_nan() {
                !other.is_poison()
            } else {
                tolerance.refines(certain, &[byte], &[other])
            };
            if !is_refined {
                return Err(Mismatch::Memory { sight, offset: at as i64, lane, wanted: byte, got: other });
            }
        }
        Ok(())
    }
}

/// A pointer to what only the source knows stands for any pointer but null; what it points to is compared apart.
fn pointer_refines(
    lane: Lane,
    wanted: Cell,
    got: Cell,
    source: &Stage,
    target: &Stage,
    tolerance: &Tolerance,
) -> bool {
    if wanted.provenance().slot() == 0 {
        return tolerance.refines(lane, &[wanted], &[got]);
    }
    if let Some(answer) = tolerance.decides(lane, &[wanted], &[got]) {
        return answer;
    }
    let Some(known) = source.known(wanted.provenance()) else {
        tolerance.is_inexact.set(true);
        return got.provenance() != Provenance::NONE || got.arbitrary().contains(Arbitrary::ADDRESS);
    };
    let expected =
        advanced(target.start_of(known), wanted.bits.wrapping_sub(source.start_of(known).bits) as i64);
    let is_same_address = (expected.bits ^ got.bits) & crate::interp::cell::mask(lane.width()) == 0;
    let is_as_good =
        [expected.provenance(), Provenance::WILDCARD].contains(&got.provenance()) || got.bits == 0;
    wanted.undef_bytes() != 0 || (is_same_address && is_as_good)
}
