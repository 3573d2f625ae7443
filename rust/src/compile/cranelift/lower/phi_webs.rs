//! Chooses the phis that pass through stack slots.
//!
//! The register allocator tries to give one register to a web: a phi, what flows into it, and what is computed
//! from those in place. That takes time in the square of the web's size, so a large web is cut at a phi.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

/// The most entries that the phis of one web have in all.
const MAX_ENTRIES: usize = 2000;

/// Disjoint sets of instructions.
#[derive(Default)]
struct Webs {
    parents: FxHashMap<Inst, Inst>,
    /// For each root.
    entries: FxHashMap<Inst, usize>,
}

impl Webs {
    fn root(&mut self, member: Inst) -> Inst {
        let mut root = member;
        while let Some(&parent) = self.parents.get(&root) {
            root = parent;
        }
        let mut at = member;
        while at != root {
            at = self.parents.insert(at, root).expect("a parent");
        }
        root
    }

    /// Joins the webs of a phi and its operands, unless the result would be too large.
    fn try_join(&mut self, ctx: &Context, phi: Inst) -> bool {
        let operands = ctx.incoming(phi).filter_map(|(value, _)| value.as_inst());
        let mut roots: Vec<Inst> = operands.chain([phi]).map(|member| self.root(member)).collect();
        roots.sort_unstable();
        roots.dedup();
        let joined: usize = roots.iter().filter_map(|root| self.entries.get(root)).sum();
        let entries = joined + ctx.incoming(phi).count();
        if entries > MAX_ENTRIES {
            return false;
        }
        self.parents.extend(roots[1..].iter().map(|&root| (root, roots[0])));
        self.entries.insert(roots[0], entries);
        true
    }
}

/// `order` is the function's blocks in reverse postorder.
pub(super) fn cuts(ctx: &Context, order: &[Block]) -> FxHashSet<Inst> {
    let phis = || order.iter().flat_map(|&block| ctx.phis(block));
    if phis().map(|phi| ctx.operands(phi).len() / 2).sum::<usize>() <= MAX_ENTRIES {
        return FxHashSet::default();
    }
    let (mut webs, mut used_later) = (Webs::default(), FxHashSet::default());
    for &block in order.iter().rev() {
        for inst in std::iter::successors(ctx[block].last, |&it| ctx[it].previous) {
            if ctx[inst].opcode == Opcode::Phi {
                break;
            }
            // A result takes the place of the first operand that is not needed afterwards.
            let mut operands = ctx.operands(inst).iter().filter_map(|it| it.as_inst());
            webs.parents.extend(operands.clone().find(|it| !used_later.contains(it)).map(|it| (inst, it)));
            used_later.extend(&mut operands);
        }
    }
    phis().filter(|&phi| !webs.try_join(ctx, phi)).collect()
}
