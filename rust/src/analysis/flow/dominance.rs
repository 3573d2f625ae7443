//! Dominance in any graph, by Lengauer and Tarjan's algorithm ("A Fast Algorithm for Finding
//! Dominators in a Flowgraph", 1979) with path compression: O(e log n), without recursion.

use super::graph::{Edges, Visit};

const NONE: u32 = u32::MAX;

/// A dominator tree over dense indices, numbered so that a query takes constant time.
#[derive(Clone, Debug, Default)]
pub struct Dominance {
    parents: Vec<u32>,
    children: Edges,
    /// For each node, its place in `preorder` and the place past its last descendant.
    spans: Vec<(u32, u32)>,
    preorder: Vec<u32>,
    depths: Vec<u32>,
}

impl Dominance {
    pub fn new(successors: &Edges, predecessors: &Edges, root: u32) -> Self {
        let count = successors.node_count();
        let parents = immediate_dominators(successors, predecessors, root);
        let links = parents.iter().zip(0..).filter(|&(&parent, _)| parent != NONE);
        let children = Edges::from_pairs(count, links.map(|(&parent, node)| (parent, node)));
        let (mut spans, mut preorder) = (vec![(NONE, 0); count], Vec::with_capacity(count));
        let mut depths = vec![0; count];
        children.depth_first(root, |visit| match visit {
            Visit::Enter { node, parent } => {
                depths[node as usize] = depths[parent as usize] + u32::from(node != root);
                spans[node as usize].0 = preorder.len() as u32;
                preorder.push(node);
            }
            Visit::Leave(node) => spans[node as usize].1 = preorder.len() as u32,
        });
        Self { parents, children, spans, preorder, depths }
    }

    pub fn is_reachable(&self, node: u32) -> bool {
        self.spans[node as usize].0 != NONE
    }

    /// `None` for the root and for unreachable nodes.
    pub fn parent(&self, node: u32) -> Option<u32> {
        Some(self.parents[node as usize]).filter(|&parent| parent != NONE)
    }

    /// 0 for the root and for unreachable nodes.
    pub fn depth(&self, node: u32) -> u32 {
        self.depths[node as usize]
    }

    pub fn children(&self, node: u32) -> &[u32] {
        self.children.of(node)
    }

    /// The reachable nodes, each directly before those it dominates.
    pub fn preorder(&self) -> &[u32] {
        &self.preorder
    }

    /// Whether every path from the root to `b` passes `a`, which holds when there is no such path.
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        let ((start, end), place) = (self.spans[a as usize], self.spans[b as usize].0);
        place == NONE || (start..end).contains(&place)
    }
}

/// The part of the search tree that is processed so far. Nodes go by their preorder numbers.
struct SearchForest {
    ancestor: Vec<u32>,
    /// The node of least semidominator on the path that `ancestor` skips.
    best: Vec<u32>,
    semi: Vec<u32>,
    path: Vec<u32>,
}

impl SearchForest {
    /// The node of least semidominator between `node` and the root of its tree, the root excluded.
    fn least_on_path(&mut self, node: u32) -> u32 {
        let mut top = node as usize;
        while self.ancestor[top] != NONE && self.ancestor[self.ancestor[top] as usize] != NONE {
            self.path.push(top as u32);
            top = self.ancestor[top] as usize;
        }
        while let Some(below) = self.path.pop() {
            let below = below as usize;
            if self.semi[self.best[top] as usize] < self.semi[self.best[below] as usize] {
                self.best[below] = self.best[top];
            }
            self.ancestor[below] = self.ancestor[top];
            top = below;
        }
        self.best[node as usize]
    }
}

fn immediate_dominators(successors: &Edges, predecessors: &Edges, root: u32) -> Vec<u32> {
    let mut number = vec![NONE; successors.node_count()];
    let (mut nodes, mut parents) = (Vec::new(), Vec::new());
    successors.depth_first(root, |visit| {
        if let Visit::Enter { node, parent } = visit {
            number[node as usize] = nodes.len() as u32;
            nodes.push(node);
            parents.push(number[parent as usize]);
        }
    });

    let count = nodes.len();
    let own: Vec<u32> = (0..count as u32).collect();
    let mut forest =
        SearchForest { ancestor: vec![NONE; count], best: own.clone(), semi: own, path: Vec::new() };
    let mut dominator = vec![0; count];
    // Linked lists of the nodes that share a semidominator.
    let (mut first_waiting, mut next_waiting) = (vec![NONE; count], vec![NONE; count]);
    for current in (1..count).rev() {
        for &source in predecessors.of(nodes[current]) {
            if number[source as usize] != NONE {
                let least = forest.least_on_path(number[source as usize]);
                forest.semi[current] = forest.semi[current].min(forest.semi[least as usize]);
            }
        }
        let (semi, parent) = (forest.semi[current] as usize, parents[current]);
        next_waiting[current] = std::mem::replace(&mut first_waiting[semi], current as u32);
        forest.ancestor[current] = parent;
        let mut waiting = std::mem::replace(&mut first_waiting[parent as usize], NONE);
        while waiting != NONE {
            let least = forest.least_on_path(waiting);
            dominator[waiting as usize] = if forest.semi[least as usize] < parent { least } else { parent };
            waiting = next_waiting[waiting as usize];
        }
    }

    let mut result = vec![NONE; number.len()];
    for current in 1..count {
        if dominator[current] != forest.semi[current] {
            dominator[current] = dominator[dominator[current] as usize];
        }
        result[nodes[current] as usize] = nodes[dominator[current] as usize];
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn dominance(count: u32, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Dominance {
        let edges = Edges::from_pairs(count as usize, pairs);
        Dominance::new(&edges, &edges.reversed(), 0)
    }

    proptest! {
        #[test]
        fn a_dominator_cuts_off_what_it_dominates(pairs in prop::collection::vec((0..12u32, 0..12u32), 0..30)) {
            let tree = dominance(12, pairs.iter().copied());
            for a in 0..12 {
                let without = Edges::from_pairs(12, pairs.iter().copied().filter(|&(_, to)| to != a));
                let reached = without.reverse_postorder(0);
                for b in 0..12 {
                    prop_assert_eq!(tree.dominates(a, b), a == 0 || !reached.contains(&b));
                }
            }
        }
    }

    #[test]
    fn long_chains_need_no_stack() {
        let count = 200_000;
        let tree = dominance(count, (1..count).flat_map(|node| [(node - 1, node), (count - 1, node)]));
        assert_eq!(tree.parent(count - 1), Some(count - 2));
    }
}
