//! Post-dominance: dominance in the reversed graph, from one exit that every block leads to.

use super::dominance::Dominance;
use super::frontier::Frontiers;
use super::graph::Edges;
use crate::analysis::Cfg;
use crate::ir::Block;

/// A snapshot. The exit follows each block without successors, and the last block of each endless loop.
#[derive(Clone, Debug)]
pub struct PostDominatorTree {
    cfg: Cfg,
    /// Over the indices of `cfg`, with the exit after them.
    tree: Dominance,
    frontiers: Frontiers,
}

impl PostDominatorTree {
    pub fn new(cfg: Cfg) -> Self {
        let mut backward = cfg.predecessor_edges().clone();
        backward.push(last_blocks(cfg.successor_edges()));
        let tree = Dominance::new(&backward, &backward.reversed(), cfg.blocks().len() as u32);
        Self { frontiers: Frontiers::new(&backward, &tree), tree, cfg }
    }

    /// Whether every path from `b` to the exit passes `a`.
    pub fn post_dominates(&self, a: Block, b: Block) -> bool {
        self.cfg.index(a).zip(self.cfg.index(b)).is_some_and(|(a, b)| self.tree.dominates(a, b))
    }

    /// `None` where only the exit post-dominates the block.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.cfg.blocks().get(self.tree.parent(self.cfg.index(block)?)? as usize).copied()
    }

    pub fn children(&self, block: Block) -> Vec<Block> {
        self.cfg.resolve(self.cfg.index(block).map_or(&[][..], |index| self.tree.children(index))).collect()
    }

    /// The blocks whose branches decide whether this one runs, in layout order.
    pub fn frontier(&self, block: Block) -> Vec<Block> {
        let found = self.cfg.index(block).map(|index| self.frontiers.of(&self.tree, index));
        self.cfg.resolve(&found.unwrap_or_default()).collect()
    }
}

/// The last node of each component that no edge leaves.
fn last_blocks(successors: &Edges) -> Vec<u32> {
    let components = successors.components();
    // A component comes after all that it leads to, so an edge leaves it just if its target was met before.
    let (mut is_met, mut lasts) = (vec![false; successors.node_count()], Vec::new());
    for members in (0..components.node_count() as u32).map(|it| components.of(it)) {
        if !members.iter().flat_map(|&it| successors.of(it)).any(|&to| is_met[to as usize]) {
            lasts.extend(members.iter().max());
        }
        members.iter().for_each(|&it| is_met[it as usize] = true);
    }
    lasts
}
