//! Trees that grow at their leaves, and are climbed in logarithmic time.
//!
//! Beside its parent, each node has one longer jump, as in Myers, "An Applicative Random-Access Stack".

/// Nodes are numbered as they are added, so an ancestor has a smaller number.
#[derive(Default)]
pub(super) struct Forest(Vec<Node>);

/// A root is its own parent.
#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    jump: u32,
    depth: u32,
}

impl Forest {
    #[inline]
    pub fn add(&mut self, parent: Option<usize>) -> usize {
        let new = self.0.len();
        self.0.push(parent.map_or(Node { parent: new as u32, jump: new as u32, depth: 0 }, |parent| {
            let near = self.0[parent];
            let far = self.0[near.jump as usize];
            let are_alike = near.depth - far.depth == far.depth - self.0[far.jump as usize].depth;
            let parent = parent as u32;
            Node { parent, jump: if are_alike { far.jump } else { parent }, depth: near.depth + 1 }
        }));
        new
    }

    #[inline]
    pub fn depth(&self, node: usize) -> usize {
        self.0[node].depth as usize
    }

    #[inline]
    pub fn parent(&self, node: usize) -> Option<usize> {
        Some(self.0[node].parent as usize).filter(|&parent| parent != node)
    }

    /// Climbs while the next node passes. If a node passes, so must all those between it and `node`.
    #[inline]
    pub fn climb(&self, mut node: usize, passes: impl Fn(usize) -> bool) -> usize {
        while let Some(parent) = self.parent(node).filter(|&parent| passes(parent)) {
            let jump = self.0[node].jump as usize;
            node = if passes(jump) { jump } else { parent };
        }
        node
    }

    pub fn is_at_or_below(&self, node: usize, ancestor: usize) -> bool {
        self.climb(node, |it| it >= ancestor) == ancestor
    }

    /// The lowest, unless they are in two trees.
    #[inline]
    pub fn common_ancestor(&self, mut a: usize, mut b: usize) -> Option<usize> {
        while a != b {
            let (early, late) = (a.min(b), a.max(b));
            (a, b) = (early, self.parent(self.climb(late, |it| it > early))?);
        }
        Some(a)
    }
}
