//! Where a stack slot needs phis when it becomes a value, found within a budget.
//!
//! There are two ways, and either can be long where the other is short: the frontier of the blocks that set the
//! slot, and the merges that it lives across. Both give spare phis, which the caller prunes.

use rustc_hash::FxHashSet;

use crate::analysis::DominatorTree;
use crate::ir::Block;

/// Each slot may take this many steps, and this many for each block that sets or reads it. A step is an edge.
const FREE_STEPS: usize = 128;
const STEPS_PER_USE: usize = 8;
/// Slots that take more share a budget: so many steps for each instruction, and so many more.
const STEPS_PER_INSTRUCTION: usize = 8;
const ALLOWANCE: usize = 500_000;

/// The reachable blocks that use one slot.
#[derive(Clone, Default)]
pub struct SlotUses {
    pub setters: Vec<Block>,
    /// Those that read it before they set it.
    pub readers: Vec<Block>,
}

pub struct PhiPlaces<'a> {
    dominators: &'a DominatorTree,
    budget: usize,
}

impl<'a> PhiPlaces<'a> {
    pub fn new(dominators: &'a DominatorTree, instructions: usize) -> Self {
        Self { dominators, budget: STEPS_PER_INSTRUCTION * instructions + ALLOWANCE }
    }

    /// `None` if the budget has run out.
    pub fn of(&mut self, uses: &SlotUses) -> Option<Vec<Block>> {
        if uses.readers.is_empty() {
            return Some(Vec::new());
        }
        let mut steps = FREE_STEPS + STEPS_PER_USE * (uses.setters.len() + uses.readers.len());
        loop {
            let frontier = self.dominators.iterated_frontier(&uses.setters, steps);
            if let Some(places) = frontier.or_else(|| self.live_merges(uses, steps)) {
                return Some(places);
            }
            steps *= 2;
            self.budget = self.budget.checked_sub(steps)?;
        }
    }

    fn live_merges(&self, uses: &SlotUses, mut steps: usize) -> Option<Vec<Block>> {
        let mut seen: FxHashSet<Block> = uses.setters.iter().chain(&uses.readers).copied().collect();
        let (mut pending, mut merges) = (uses.readers.clone(), Vec::new());
        while let Some(block) = pending.pop() {
            let predecessors = self.dominators.cfg().predecessors(block);
            steps = steps.checked_sub(predecessors.len())?;
            if predecessors.len() > 1 {
                merges.push(block);
            }
            pending.extend(predecessors.filter(|&it| self.dominators.is_reachable(it) && seen.insert(it)));
        }
        Some(merges)
    }
}
