//! A directed graph over dense indices, stored as one array of edges for each direction.

/// For each node, the nodes it leads to.
#[derive(Clone, Debug, Default)]
pub struct Edges {
    /// Where each node's targets end; they start where the previous node's end.
    ends: Vec<u32>,
    targets: Vec<u32>,
}

impl Edges {
    /// Adds the next node, with edges to `targets`.
    pub fn push(&mut self, targets: impl IntoIterator<Item = u32>) {
        self.targets.extend(targets);
        self.ends.push(self.targets.len() as u32);
    }

    /// A graph of `count` nodes; each node's edges keep their order in `pairs`.
    pub fn from_pairs(count: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut ends = vec![0u32; count];
        pairs.clone().for_each(|(from, _)| ends[from as usize] += 1);
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut targets = vec![0; total as usize];
        for (from, to) in pairs {
            let end = &mut ends[from as usize];
            targets[*end as usize] = to;
            *end += 1;
        }
        Self { ends, targets }
    }

    pub fn node_count(&self) -> usize {
        self.ends.len()
    }

    pub fn of(&self, node: u32) -> &[u32] {
        let start = node.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.targets[start as usize..self.ends[node as usize] as usize]
    }

    /// The same graph with every edge turned round.
    pub fn reversed(&self) -> Self {
        let nodes = 0..self.node_count() as u32;
        Self::from_pairs(
            self.node_count(),
            nodes.flat_map(|from| self.of(from).iter().map(move |&to| (to, from))),
        )
    }

    /// Walks depth first from `root`, visiting each node once.
    pub fn depth_first(&self, root: u32, mut visit: impl FnMut(Visit)) {
        let mut seen = vec![false; self.node_count()];
        let mut path = vec![(root, self.of(root).iter())];
        seen[root as usize] = true;
        visit(Visit::Enter { node: root, parent: root });
        while let Some((parent, rest)) = path.last_mut() {
            let parent = *parent;
            if let Some(&node) = rest.find(|&&node| !seen[node as usize]) {
                seen[node as usize] = true;
                visit(Visit::Enter { node, parent });
                path.push((node, self.of(node).iter()));
            } else {
                visit(Visit::Leave(parent));
                path.pop();
            }
        }
    }

    /// The nodes that `root` reaches, each before its successors apart from back edges.
    pub fn reverse_postorder(&self, root: u32) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.node_count());
        self.depth_first(root, |visit| {
            if let Visit::Leave(node) = visit {
                order.push(node);
            }
        });
        order.reverse();
        order
    }

    /// The strongly connected components, by Kosaraju's algorithm: for each, its nodes in postorder. A component
    /// comes after all that it leads to.
    pub fn components(&self) -> Edges {
        let (count, mut rooted) = (self.node_count() as u32, self.clone());
        rooted.push(0..count);
        let (order, sources) = (&rooted.reverse_postorder(count)[1..], self.reversed());
        let (mut components, mut found, mut pending) = (vec![None; count as usize], 0, Vec::new());
        for &first in order {
            if components[first as usize].is_some() {
                continue;
            }
            found += 1;
            pending.push(first);
            while let Some(node) = pending.pop() {
                if components[node as usize].is_none() {
                    components[node as usize] = Some(found);
                    pending.extend(sources.of(node));
                }
            }
        }
        let members = order.iter().rev().filter_map(|&node| Some((found - components[node as usize]?, node)));
        Edges::from_pairs(found as usize, members)
    }
}

/// A step of a depth-first walk. The root is its own parent.
#[derive(Clone, Copy, Debug)]
pub enum Visit {
    Enter { node: u32, parent: u32 },
    Leave(u32),
}
