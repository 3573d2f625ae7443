//! Atomic accesses and fences that another thread could tell from weaker ones.

use rustc_hash::FxHashSet;

use super::stage::Known;
use crate::ir::{AtomicOrdering, Context, Detail, Inst};

/// Memory that another thread can reach, as both sides know it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reachable {
    Known(Known),
    Kept(usize),
}

/// An offset in such memory, and whether it is written.
pub(super) type Touch = (Reachable, u64, bool);

struct Ordered {
    /// `None` for a fence.
    touch: Option<Touch>,
    ordering: AtomicOrdering,
    /// Of a `cmpxchg` that fails.
    failure: AtomicOrdering,
    /// Empty for the whole system.
    scope: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Atomics {
    /// Those stronger than `unordered`, in order.
    ordered: Vec<Ordered>,
    atomic: FxHashSet<Touch>,
    plain: FxHashSet<Touch>,
    /// Given to a copy, a fill or a library function, whose plain accesses are not listed.
    pub in_bulk: FxHashSet<Reachable>,
}

fn covers(strong: AtomicOrdering, weak: AtomicOrdering) -> bool {
    strong >= weak && (strong, weak) != (AtomicOrdering::Release, AtomicOrdering::Acquire)
}

impl Ordered {
    fn covers(&self, other: &Ordered) -> bool {
        let is_as_wide = self.scope.is_empty() || self.scope == other.scope || other.scope == b"singlethread";
        self.touch == other.touch
            && covers(self.ordering, other.ordering)
            && covers(self.failure, other.failure)
            && is_as_wide
    }

    fn describe(&self) -> String {
        let what = match self.touch {
            None => "fence",
            Some((_, _, true)) => "write",
            Some((_, _, false)) => "load",
        };
        format!("makes a {} {what}", self.ordering.name())
    }
}

impl Atomics {
    /// Notes an access, or with no `touch` a fence.
    pub fn add(&mut self, ctx: &Context, inst: Inst, touch: Option<Touch>) {
        let Some(access) = ctx[inst].detail.access() else { return };
        let Some(ordering) = access.ordering else { return self.plain.extend(touch) };
        self.atomic.extend(touch);
        if ordering > AtomicOrdering::Unordered {
            let failure = if let Detail::CmpXchg { failure, .. } = ctx[inst].detail {
                failure
            } else {
                AtomicOrdering::Monotonic
            };
            self.ordered.push(Ordered { touch, ordering, failure, scope: ctx[access.scope].to_vec() });
        }
    }

    /// What the source does, and what the target does instead. One fence may stand for several in a row.
    pub fn difference(&self, target: &Atomics) -> Option<(String, String)> {
        let is_plain = |touch: &Touch| self.plain.contains(touch) || self.in_bulk.contains(&touch.0);
        if target.plain.iter().any(|touch| self.atomic.contains(touch) && !is_plain(touch)) {
            let atomic = "accesses memory that another thread can reach only atomically";
            return Some((atomic.into(), "makes a plain access there".into()));
        }
        let (mut next, mut after_fences) = (0, 0);
        for wanted in &self.ordered {
            let from = if wanted.touch.is_some() { next.max(after_fences) } else { next };
            let Some(found) = target.ordered[from..].iter().position(|it| it.covers(wanted)) else {
                return Some((wanted.describe(), "makes none as strong in its place".into()));
            };
            *(if wanted.touch.is_some() { &mut next } else { &mut after_fences }) =
                (from + found + 1).max(after_fences);
        }
        None
    }
}
