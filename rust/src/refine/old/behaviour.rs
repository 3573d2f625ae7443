//! What a caller can see of a run, and whether one run refines another.

use crate::interp::cell::{Cell, Lane};
use crate::interp::choices::{Arbitrary, Choices};
use crate::interp::execute::lanes::to_scalar;
use crate::ir::fold::Scalar;

#[derive(PartialEq, Eq)]
pub(super) enum Ending {
    Returned,
    Trapped,
    Exited(i32),
    Undefined(String),
}

#[derive(PartialEq, Eq, Clone, Copy)]
pub(super) enum Part<'a> {
    Result,
    Call(&'a [u8]),
    /// What an argument of a call points to.
    Pointee(&'a [u8]),
    Variable(&'a [u8]),
    Buffer(usize),
}

/// The lanes of a value, or the bytes of some memory. A pointer is an integer that both sides agree on.
#[derive(Default)]
pub(super) struct Row {
    pub lanes: Vec<Lane>,
    pub cells: Vec<Cell>,
}

pub(super) struct Behaviour<'a> {
    pub ending: Ending,
    /// Each call, followed by the memory that it could read.
    pub calls: Vec<(Part<'a>, Row)>,
    pub output: Vec<u8>,
    /// The result and the memory, if it returned.
    pub state: Vec<(Part<'a>, Row)>,
    pub choices: Choices,
}

#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    /// Choices of these kinds count as made; what rests on any other matches anything.
    pub followed: Arbitrary,
    pub is_tame: bool,
}

/// What the source does, and what the target does instead.
type Difference = (String, String);

impl Behaviour<'_> {
    pub fn difference(&self, target: &Behaviour, tolerance: Tolerance) -> Option<Difference> {
        if !tolerance.followed.contains(self.choices.course()) {
            return None;
        }
        if self.ending != target.ending {
            return Some((self.describe_ending(), target.describe_ending()));
        }
        if !self.calls.iter().map(|call| call.0).eq(target.calls.iter().map(|call| call.0)) {
            return Some((self.describe_calls(), target.describe_calls()));
        }
        if self.output != target.output {
            let describe = |it: &Behaviour| format!("prints \"{}\"", it.output.escape_ascii());
            return Some((describe(self), describe(target)));
        }
        let mut rows = self.calls.iter().zip(&target.calls).chain(self.state.iter().zip(&target.state));
        rows.find_map(|((part, wanted), (_, got))| {
            let is_wrong = |((lane, wanted), (_, got))| !refines(lane, wanted, got, tolerance);
            let at = wanted.values().zip(got.values()).position(is_wrong)?;
            Some((wanted.describe(*part, at), got.describe(*part, at)))
        })
    }

    fn describe_ending(&self) -> String {
        match &self.ending {
            Ending::Returned => self.state[0].1.describe(Part::Result, 0),
            Ending::Trapped => "traps".into(),
            Ending::Exited(status) => format!("exits with {status}"),
            Ending::Undefined(what) => format!("has undefined behaviour: {what}"),
        }
    }

    fn describe_calls(&self) -> String {
        let calls = self.calls.iter().filter(|it| matches!(it.0, Part::Call(_)));
        let calls: Vec<_> = calls.take(8).map(|(part, row)| row.describe(*part, 0)).collect();
        if calls.is_empty() { "calls nothing".into() } else { calls.join(", ") }
    }
}

fn refines(lane: Lane, wanted: &[Cell], got: &[Cell], tolerance: Tolerance) -> bool {
    let is_poison = |cells: &[Cell]| cells.iter().any(|cell| cell.is_poison());
    let is_undef = |cells: &[Cell]| cells.iter().any(|cell| cell.undef_bytes() != 0);
    let is_float = matches!(lane, Lane::Float(_));
    let rests_on = if is_float { Cell::arbitrary } else { Cell::arbitrary_bits };
    let kinds: Arbitrary = wanted.iter().copied().map(rests_on).collect();
    if is_poison(wanted) {
        return true;
    }
    if !tolerance.followed.contains(kinds) {
        return !(is_poison(got) && tolerance.is_tame);
    }
    if is_poison(got) || is_undef(wanted) {
        return !is_poison(got);
    }
    if is_undef(got) {
        return kinds.contains(Arbitrary::UNDEF);
    }
    if is_float && wanted[0].is_any_nan() {
        return matches!(to_scalar(got, lane), Scalar::Float(it) if it.is_nan());
    }
    let is_unnamed = lane.is_pointer() && got[0].arbitrary().contains(Arbitrary::ADDRESS);
    is_unnamed || wanted.iter().zip(got).all(|(a, b)| a.bits == b.bits)
}

impl Row {
    fn values(&self) -> impl Iterator<Item = (Lane, &[Cell])> {
        self.lanes.iter().scan(0, |next, &lane| {
            *next += lane.cells();
            Some((lane, &self.cells[*next - lane.cells()..*next]))
        })
    }

    fn describe(&self, part: Part, at: usize) -> String {
        let all = || self.values().map(describe_lane).collect::<Vec<_>>().join(", ");
        let byte = || self.values().nth(at).map(describe_lane).unwrap_or_default();
        match part {
            Part::Result if self.lanes.len() > 1 => format!("returns ({})", all()),
            Part::Result => format!("returns {}", all()).trim_end().into(),
            Part::Call(name) => format!("calls @{}({})", name.escape_ascii(), all()),
            Part::Pointee(name) => {
                format!("passes @{} a pointer to {} in byte {at}", name.escape_ascii(), byte())
            }
            Part::Variable(name) => format!("leaves {} in byte {at} of @{}", byte(), name.escape_ascii()),
            Part::Buffer(index) => format!("leaves {} in byte {at} of buffer {index}", byte()),
        }
    }
}

fn describe_lane((lane, cells): (Lane, &[Cell])) -> String {
    match (cells.iter().find_map(|cell| cell.flaw()), to_scalar(cells, lane)) {
        (Some(flaw), _) => flaw.into(),
        _ if lane.is_pointer() => format!("pointer {:#x}", cells[0].bits),
        (_, Scalar::Int(value)) if value.width() == 1 => value.is_one().to_string(),
        (_, Scalar::Int(value)) => value.to_signed().to_string(),
        (_, Scalar::Float(value)) if value.is_nan() => format!("nan ({:#x})", value.bits()),
        (_, Scalar::Float(value)) => format!("{:?}", value.to_f64()),
        (_, Scalar::Poison) => "poison".into(),
    }
}
