//! Iterated dominance frontiers, in time that follows the answer and not the graph.
//!
//! The frontier of a node is the targets, no deeper than it, of the join edges that leave its subtree
//! (Sreedhar and Gao, "A Linear Time Algorithm for Placing phi-Nodes", 1995). With the edges in the
//! tree's preorder those are a range, and a tree of least depths finds them without a walk.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::dominance::Dominance;
use super::graph::Edges;

#[derive(Clone, Debug)]
pub(super) struct Frontiers {
    targets: Vec<u32>,
    /// For each node, the join edges that start in its subtree.
    ranges: Vec<Range<u32>>,
    /// A complete binary tree over `targets`, rooted at 1: the least depth of an edge below each entry.
    /// An edge is as deep as its target, and deeper than any node whose range has an earlier edge to that, so a
    /// range gives each target once.
    least_depths: Vec<u32>,
}

impl Frontiers {
    pub fn new(successors: &Edges, tree: &Dominance) -> Self {
        let (mut targets, mut ranges) = (Vec::new(), vec![0..0; successors.node_count()]);
        // Where the ranges of the open nodes start, and the latest edge to each node.
        let (mut starts, mut latest) = (Vec::new(), vec![None; successors.node_count()]);
        let mut depths = Vec::new();
        for &node in tree.preorder() {
            let start = targets.len() as u32;
            starts.truncate(tree.depth(node) as usize);
            starts.push(start);
            for &to in successors.of(node).iter().filter(|&&to| tree.parent(to) != Some(node)) {
                let earlier = latest[to as usize].replace(targets.len() as u32);
                let sharing = earlier.map_or(0, |edge| starts.partition_point(|&it| it <= edge));
                depths.push(tree.depth(to).max(sharing as u32));
                targets.push(to);
            }
            ranges[node as usize] = start..targets.len() as u32;
        }
        for &node in tree.preorder().iter().rev() {
            if let Some(parent) = tree.parent(node) {
                ranges[parent as usize].end = ranges[parent as usize].end.max(ranges[node as usize].end);
            }
        }
        let leaves = targets.len().next_power_of_two();
        let mut least_depths = vec![u32::MAX; 2 * leaves];
        least_depths[leaves..][..depths.len()].copy_from_slice(&depths);
        for entry in (1..leaves).rev() {
            least_depths[entry] = least_depths[2 * entry].min(least_depths[2 * entry + 1]);
        }
        Self { targets, ranges, least_depths }
    }

    /// The frontier of one node, in ascending order.
    pub fn of(&self, tree: &Dominance, node: u32) -> Vec<u32> {
        let (mut found, whole) = (Vec::new(), 0..self.least_depths.len() as u32 / 2);
        self.search(1, whole, &self.ranges[node as usize], tree.depth(node), &mut |target| {
            found.push(target);
            Some(())
        });
        found.sort_unstable();
        found
    }

    /// In ascending order. `None` if more than `max_edges` edges are found.
    pub fn iterated(
        &self,
        tree: &Dominance,
        roots: impl Iterator<Item = u32>,
        mut max_edges: usize,
    ) -> Option<Vec<u32>> {
        let mut queued: FxHashSet<u32> = roots.collect();
        let mut deepest_first: BinaryHeap<_> = queued.iter().map(|&node| (tree.depth(node), node)).collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        // The ranges of deeper nodes, which have given all that a shallower one could find in them.
        let mut searched = BTreeMap::new();
        while let Some((depth, node)) = deepest_first.pop() {
            let Range { start, end } = self.ranges[node as usize];
            let mut visit = |target: u32| {
                max_edges = max_edges.checked_sub(1)?;
                if seen.insert(target) {
                    found.push(target);
                    if queued.insert(target) {
                        deepest_first.push((tree.depth(target), target));
                    }
                }
                Some(())
            };
            let (mut from, whole) = (start, 0..self.least_depths.len() as u32 / 2);
            while from < end {
                let next = searched.range(from..end).next().map(|(&start, &end)| (start, end));
                let (gap_end, resume) = next.unwrap_or((end, end));
                self.search(1, whole.clone(), &(from..gap_end), depth, &mut visit)?;
                from = resume;
                if next.is_some() {
                    searched.remove(&gap_end);
                }
            }
            if start < end {
                searched.insert(start, end);
            }
        }
        found.sort_unstable();
        Some(found)
    }

    /// Visits the targets in `wanted`, no deeper than `depth`, below the entry that covers `span`, until a visit
    /// gives `None`.
    fn search(
        &self,
        entry: usize,
        span: Range<u32>,
        wanted: &Range<u32>,
        depth: u32,
        visit: &mut impl FnMut(u32) -> Option<()>,
    ) -> Option<()> {
        if self.least_depths[entry] > depth || span.end <= wanted.start || wanted.end <= span.start {
            return Some(());
        }
        if span.len() == 1 {
            return visit(self.targets[span.start as usize]);
        }
        let middle = span.start.midpoint(span.end);
        self.search(2 * entry, span.start..middle, wanted, depth, visit)?;
        self.search(2 * entry + 1, middle..span.end, wanted, depth, visit)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn frontiers_match_their_definition(
            pairs in prop::collection::vec((0..12u32, 0..12u32), 0..36),
            roots in prop::collection::vec(0..12u32, 0..4),
        ) {
            let edges = Edges::from_pairs(12, pairs.iter().copied());
            let tree = Dominance::new(&edges, &edges.reversed(), 0);
            let (mut expected, mut pending) = (BTreeSet::new(), roots.clone());
            while let Some(node) = pending.pop() {
                for &(from, to) in pairs.iter().filter(|&&(from, _)| tree.is_reachable(from)) {
                    let leaves = tree.dominates(node, from) && (node == to || !tree.dominates(node, to));
                    if leaves && expected.insert(to) {
                        pending.push(to);
                    }
                }
            }
            let found = Frontiers::new(&edges, &tree).iterated(&tree, roots.into_iter(), usize::MAX);
            prop_assert_eq!(found, Some(Vec::from_iter(expected)));
        }
    }
}
