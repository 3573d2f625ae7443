//! `!alias.scope` and `!noalias`: within one call, accesses that they keep apart may not meet in a write.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::interp::stop::{Outcome, undefined};
use crate::ir::{Context, Inst, Md, MdKind};

const ALIAS_SCOPE: MdKind = MdKind::fixed("alias.scope");
const NOALIAS: MdKind = MdKind::fixed("noalias");
/// Older accesses are forgotten, so that each takes a bounded time.
const REMEMBERED: usize = 128;

/// The scopes of one instruction.
pub(crate) struct Scopes {
    /// Each with its domain.
    within: Vec<(Md, Option<Md>)>,
    apart_from: Vec<Md>,
}

impl Scopes {
    pub fn of(ctx: &Context, inst: Inst) -> Option<Scopes> {
        let list = |kind| ctx.attachment(inst, kind).map_or(Vec::new(), |list| Scopes::listed(ctx, list));
        let domain = |scope| ctx.node(scope)?.fields.get(1)?.md();
        let within: Vec<_> = list(ALIAS_SCOPE).into_iter().map(|scope| (scope, domain(scope))).collect();
        let apart_from = list(NOALIAS);
        (!within.is_empty() || !apart_from.is_empty()).then_some(Scopes { within, apart_from })
    }

    pub fn listed(ctx: &Context, list: Md) -> Vec<Md> {
        ctx.node(list).map_or(Vec::new(), |node| node.fields.iter().filter_map(|it| it.md()).collect())
    }

    /// Whether, in some domain, `other` is apart from every scope that this is within.
    fn is_excluded_by(&self, other: &Scopes) -> bool {
        self.within.iter().any(|(_, domain)| {
            self.within.iter().all(|(scope, its)| its != domain || other.apart_from.contains(scope))
        })
    }

    fn names(&self, scope: Md) -> bool {
        self.apart_from.contains(&scope) || self.within.iter().any(|it| it.0 == scope)
    }
}

struct ScopedAccess {
    depth: usize,
    scopes: Arc<Scopes>,
    /// Of the allocation.
    birth: u64,
    addresses: Range<u64>,
    is_write: bool,
}

#[derive(Default)]
pub(crate) struct ScopedAccesses(VecDeque<ScopedAccess>);

impl ScopedAccesses {
    /// Forgets the accesses of the frame at `depth` that name one of `scopes`, or with none given, all.
    pub fn forget(&mut self, depth: usize, scopes: &[Md]) {
        let is_named =
            |it: &ScopedAccess| scopes.is_empty() || scopes.iter().any(|&scope| it.scopes.names(scope));
        self.0.retain(|it| it.depth < depth || (it.depth == depth && !is_named(it)));
    }

    pub fn add(
        &mut self,
        depth: usize,
        scopes: &Arc<Scopes>,
        (birth, addresses): (u64, Range<u64>),
        is_write: bool,
    ) -> Outcome<()> {
        let mut is_merged = false;
        for earlier in self.0.iter_mut().filter(|it| it.depth == depth && it.birth == birth) {
            let start = earlier.addresses.start.max(addresses.start);
            let end = earlier.addresses.end.min(addresses.end);
            if start < end
                && (is_write || earlier.is_write)
                && (scopes.is_excluded_by(&earlier.scopes) || earlier.scopes.is_excluded_by(scopes))
            {
                return undefined("the access meets an earlier one that !noalias keeps it apart from");
            }
            if start <= end && is_write == earlier.is_write && Arc::ptr_eq(scopes, &earlier.scopes) {
                earlier.addresses =
                    earlier.addresses.start.min(addresses.start)..earlier.addresses.end.max(addresses.end);
                is_merged = true;
            }
        }
        if !is_merged {
            if self.0.len() == REMEMBERED {
                self.0.pop_front();
            }
            self.0.push_back(ScopedAccess { depth, scopes: scopes.clone(), birth, addresses, is_write });
        }
        Ok(())
    }
}
