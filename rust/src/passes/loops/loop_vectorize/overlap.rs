//! Which accesses must lie apart, for all loads of some turns to come before all of their stores.

use std::ops::RangeInclusive;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::body::Body;
use super::cells::Cell;
use super::{Attempt, refuse};
use crate::analysis::alias::{AliasAnalysis, AliasResult, Footprint, Location};
use crate::analysis::scev::Scev;
use crate::ir::*;

const MOST_TESTS: usize = 32;

/// A base and a step.
pub type Stream = (Scev, Scev);

/// What is left to test at run time.
#[derive(Default)]
pub struct Overlaps {
    /// For two bases whose cells move in step, the values that the first less the second must not have.
    pub distances: IndexMap<(Scev, Scev), RangeInclusive<i64>, FxBuildHasher>,
    /// Streams that must not meet at all.
    pub streams: IndexSet<(Stream, Stream), FxBuildHasher>,
}

impl Overlaps {
    pub fn of(ctx: &Context, body: &Body, cells: &[Cell], lanes: u32) -> Attempt<Overlaps> {
        let footprint = |cell: &Cell| {
            let pointer = ctx.as_memory_access(cell.first_access()).expect("an access").pointer;
            Footprint::new(ctx, &body.se.layout, Location { pointer, size: None })
        };
        let footprints: Vec<Footprint> = cells.iter().map(footprint).collect();
        let (mut overlaps, mut aliases) = (Overlaps::default(), AliasAnalysis::new());
        for (index, written) in cells.iter().enumerate().filter(|(_, it)| !it.stores.is_empty()) {
            for (at, other) in cells.iter().enumerate().filter(|&(at, it)| at > index || it.stores.is_empty())
            {
                if aliases.compare(ctx, &footprints[index], &footprints[at]) != AliasResult::No {
                    overlaps.add(body, written, other, lanes)?;
                }
            }
        }
        if overlaps.distances.len() + overlaps.streams.len() > MOST_TESTS {
            return refuse("too many arrays may overlap; noalias would say that they do not", None);
        }
        Ok(overlaps)
    }

    fn add(&mut self, body: &Body, written: &Cell, other: &Cell, lanes: u32) -> Attempt<()> {
        let Some(stride) = written.stride.filter(|_| written.step == other.step) else {
            self.streams.insert(((written.base, written.step), (other.base, other.step)));
            return Ok(());
        };
        let position = |inst: Option<&Inst>| body.insts.iter().position(|it| Some(it) == inst);
        let last = i64::from(lanes) - 1;
        // By how many turns `other` must not follow a store to the same bytes.
        let first = match other.stores.is_empty() {
            true => i64::from(position(other.loads.last()) < position(written.stores.first())),
            false => -last,
        };
        let clash = |turns: i64| {
            let level = turns * stride + other.offset - written.offset;
            level - written.size + 1..=level + other.size - 1
        };
        if written.base != other.base {
            let known = self.distances.entry((written.base, other.base)).or_insert(clash(first));
            *known = hull(&hull(known, &clash(first)), &clash(last));
        } else if (first..=last).any(|turns| clash(turns).contains(&0)) {
            return refuse("a turn touches what an earlier turn stores", other.first_access());
        }
        Ok(())
    }
}

fn hull(a: &RangeInclusive<i64>, b: &RangeInclusive<i64>) -> RangeInclusive<i64> {
    *a.start().min(b.start())..=*a.end().max(b.end())
}
