//! Follows links that should end but may loop, visiting each node once however many chains share it.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(super) struct Chains<T> {
    ends: FxHashMap<T, Option<T>>,
}

impl<T> Default for Chains<T> {
    fn default() -> Self {
        Self { ends: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Chains<T> {
    /// The last node of the chain from `start`, or `None` if it loops. `next` must be the same each time.
    pub fn end(&mut self, start: T, next: impl Fn(T) -> Option<T>) -> Option<T> {
        let (mut path, mut node) = (Vec::new(), start);
        let end = loop {
            if let Some(&known) = self.ends.get(&node) {
                break known;
            }
            let Some(following) = next(node) else { break Some(node) };
            // Coming back here before the end is known is a loop.
            self.ends.insert(node, None);
            path.push(std::mem::replace(&mut node, following));
        };
        self.ends.extend(path.into_iter().map(|node| (node, end)));
        end
    }
}
