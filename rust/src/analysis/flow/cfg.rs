//! A function's control-flow graph, with its blocks numbered in layout order.

use super::graph::Edges;
use crate::analysis::IdMap;
use crate::ir::{Block, Context, Global, checkpoint_at};

/// A snapshot: it does not follow edits. A block that it does not know has no edges and is unreachable.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    blocks: Vec<Block>,
    indices: IdMap<Block, u32>,
    successors: Edges,
    predecessors: Edges,
    reverse_postorder: Vec<Block>,
    reachable: Vec<bool>,
}

impl Cfg {
    /// Takes any function, valid or not. Edges to blocks outside it are left out.
    pub fn new(ctx: &Context, function: Global) -> Self {
        let blocks: Vec<Block> = ctx.blocks(function).collect();
        if blocks.is_empty() {
            return Self::default();
        }
        let indices: IdMap<Block, u32> = blocks.iter().copied().zip(0..).collect();
        let mut successors = Edges::default();
        for &block in &blocks {
            checkpoint_at(block.index());
            successors.push(ctx.successors(block).filter_map(|to| indices.get(to).copied()));
        }
        let order = successors.reverse_postorder(0);
        let mut reachable = vec![false; blocks.len()];
        order.iter().for_each(|&index| reachable[index as usize] = true);
        let reverse_postorder = order.iter().map(|&index| blocks[index as usize]).collect();
        Self {
            predecessors: successors.reversed(),
            blocks,
            indices,
            successors,
            reverse_postorder,
            reachable,
        }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Its place in `blocks`; the entry's is 0.
    #[inline]
    pub fn index(&self, block: Block) -> Option<u32> {
        self.indices.get(block).copied()
    }

    #[inline]
    pub fn block(&self, index: u32) -> Block {
        self.blocks[index as usize]
    }

    /// One for each edge, in the terminator's order.
    pub fn successors(&self, block: Block) -> impl Blocks {
        self.resolve(self.index(block).map_or(&[][..], |index| self.successors.of(index)))
    }

    /// One for each edge, in layout order.
    pub fn predecessors(&self, block: Block) -> impl Blocks {
        self.resolve(self.index(block).map_or(&[][..], |index| self.predecessors.of(index)))
    }

    /// The reachable blocks, each before its successors apart from back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    pub fn has_cycle(&self) -> bool {
        let mut is_passed = vec![false; self.blocks().len()];
        let place = |block| self.index(block).expect("a block of the function") as usize;
        self.reverse_postorder().iter().any(|&block| {
            is_passed[place(block)] = true;
            self.successors(block).any(|it| is_passed[place(it)])
        })
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.index(block).is_some_and(|index| self.reachable[index as usize])
    }

    pub fn successor_edges(&self) -> &Edges {
        &self.successors
    }

    pub fn predecessor_edges(&self) -> &Edges {
        &self.predecessors
    }

    pub(super) fn resolve<'a>(&'a self, indices: &'a [u32]) -> impl Blocks + 'a {
        indices.iter().map(|&index| self.block(index))
    }
}

/// A list of blocks.
pub trait Blocks: DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone {}

impl<T: DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone> Blocks for T {}
