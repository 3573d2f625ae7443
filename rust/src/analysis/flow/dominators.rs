//! Dominance between a function's blocks, edges, values and uses.
//!
//! As in LLVM, everything dominates unreachable code, which itself dominates nothing that is reachable.

use std::sync::OnceLock;

use super::cfg::{Blocks, Cfg};
use super::dominance::Dominance;
use super::frontier::Frontiers;
use crate::ir::{Block, Context, Global, Inst, Opcode, Value};

/// A snapshot of the blocks and edges. Instructions may come and go meanwhile.
#[derive(Clone, Debug)]
pub struct DominatorTree {
    cfg: Cfg,
    tree: Dominance,
    /// For each block, how many edges reach it from blocks that it does not dominate.
    entry_counts: OnceLock<Vec<u32>>,
    frontiers: OnceLock<Frontiers>,
}

impl DominatorTree {
    pub fn new(ctx: &Context, function: Global) -> Self {
        Self::from_cfg(Cfg::new(ctx, function))
    }

    pub fn from_cfg(cfg: Cfg) -> Self {
        let tree = match cfg.blocks() {
            [] => Dominance::default(),
            _ => Dominance::new(cfg.successor_edges(), cfg.predecessor_edges(), 0),
        };
        Self { cfg, tree, entry_counts: OnceLock::new(), frontiers: OnceLock::new() }
    }

    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// The same tree over the indices of `cfg`.
    pub fn dominance(&self) -> &Dominance {
        &self.tree
    }

    #[inline]
    fn reachable_index(&self, block: Block) -> Option<u32> {
        self.cfg.index(block).filter(|&index| self.tree.is_reachable(index))
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.reachable_index(block).is_some()
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        Some(self.cfg.block(self.tree.parent(self.cfg.index(block)?)?))
    }

    /// In layout order.
    pub fn children(&self, block: Block) -> impl Blocks {
        self.cfg.resolve(self.cfg.index(block).map_or(&[][..], |index| self.tree.children(index)))
    }

    /// The reachable blocks, each directly before those that it dominates.
    pub fn preorder(&self) -> impl Blocks {
        self.cfg.resolve(self.tree.preorder())
    }

    /// 0 for the entry, and for an unreachable block.
    pub fn depth(&self, block: Block) -> u32 {
        self.cfg.index(block).map_or(0, |index| self.tree.depth(index))
    }

    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.reachable_index(b).is_none_or(|b| self.cfg.index(a).is_some_and(|a| self.tree.dominates(a, b)))
    }

    pub fn strictly_dominates(&self, a: Block, b: Block) -> bool {
        a != b && self.dominates(a, b)
    }

    /// Whether every path to `block` takes the edge from `from` to `to`, which must exist. One of two
    /// parallel edges dominates nothing.
    pub fn dominates_edge_target(&self, from: Block, to: Block, block: Block) -> bool {
        let Some(block) = self.reachable_index(block) else { return true };
        let (Some(from), Some(to)) = (self.cfg.index(from), self.cfg.index(to)) else { return false };
        let entry_counts = self.entry_counts.get_or_init(|| {
            let sources = |to| self.cfg.predecessor_edges().of(to).iter();
            let count = |to| sources(to).filter(|&&from| !self.tree.dominates(to, from)).count() as u32;
            (0..self.cfg.blocks().len() as u32).map(count).collect()
        });
        self.tree.dominates(to, block) && !self.tree.dominates(to, from) && entry_counts[to as usize] == 1
    }

    /// Whether `value` is available just before `inst`. Only an instruction can fail to be.
    #[inline]
    pub fn dominates_inst(&self, ctx: &Context, value: Value, inst: Inst) -> bool {
        let Some(definition) = value.as_inst() else { return true };
        let Some(block) = ctx[inst].block else { return false };
        if ctx[definition].block == Some(block) {
            ctx.comes_before(definition, inst) || !self.is_reachable(block)
        } else {
            self.reaches_end_of(ctx, definition, block)
        }
    }

    /// Whether `value` may be the operand of `user` at `index`. A phi reads on the edge from its block.
    #[inline]
    pub fn dominates_operand(&self, ctx: &Context, value: Value, user: Inst, index: usize) -> bool {
        let Some(definition) = value.as_inst().filter(|_| ctx[user].opcode == Opcode::Phi) else {
            return self.dominates_inst(ctx, value, user);
        };
        // A phi's operands are pairs of a value and a block.
        let Some(from) = ctx.operands(user).get(index | 1).and_then(|it| it.as_block()) else { return false };
        let is_its_own_edge =
            || ctx[definition].block == Some(from) && normal_target(ctx, definition) == ctx[user].block;
        self.reaches_end_of(ctx, definition, from) || is_its_own_edge()
    }

    /// The result of an `invoke` exists only past its normal edge.
    fn reaches_end_of(&self, ctx: &Context, definition: Inst, block: Block) -> bool {
        match (ctx[definition].block, normal_target(ctx, definition)) {
            (Some(home), Some(normal)) => self.dominates_edge_target(home, normal, block),
            (Some(home), None) => self.dominates(home, block),
            (None, _) => false,
        }
    }

    fn frontiers(&self) -> &Frontiers {
        self.frontiers.get_or_init(|| Frontiers::new(self.cfg.successor_edges(), &self.tree))
    }

    /// The blocks where its dominance ends, in layout order.
    pub fn frontier(&self, block: Block) -> Vec<Block> {
        let found = self.reachable_index(block).map(|index| self.frontiers().of(&self.tree, index));
        self.cfg.resolve(&found.unwrap_or_default()).collect()
    }

    /// The blocks, in layout order, where values set in `definitions` first meet: where phis go. `None` if
    /// the search passes more than `max_edges` edges, or more than that lead to those blocks.
    pub fn iterated_frontier(&self, definitions: &[Block], max_edges: usize) -> Option<Vec<Block>> {
        let roots = definitions.iter().filter_map(|&block| self.cfg.index(block));
        let found = self.frontiers().iterated(&self.tree, roots, max_edges)?;
        let entries: usize = found.iter().map(|&index| self.cfg.predecessor_edges().of(index).len()).sum();
        (entries <= max_edges).then(|| self.cfg.resolve(&found).collect())
    }
}

#[inline]
fn normal_target(ctx: &Context, inst: Inst) -> Option<Block> {
    if ctx[inst].opcode == Opcode::Invoke { ctx.inst_successors(inst).next() } else { None }
}
