//! The unused ranges of a stretch of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct FreeList {
    /// The end of each range, by its start. No two touch.
    by_start: BTreeMap<usize, usize>,
    /// The size and the start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub fn new(range: Range<usize>) -> FreeList {
        let mut list = FreeList::default();
        list.insert(range);
        list
    }

    pub fn largest(&self) -> usize {
        self.by_size.last().map_or(0, |&(size, _)| size)
    }

    /// Takes `size` bytes from the smallest range that has them.
    pub fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let &(available, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start..start + available);
        self.insert(start + size..start + available);
        Some(start..start + size)
    }

    /// Returns the free range that `range` has become part of.
    pub fn give_back(&mut self, mut range: Range<usize>) -> Range<usize> {
        if let Some((&start, &end)) = self.by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range.clone());
        range
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.by_start.insert(range.start, range.end);
            self.by_size.insert((range.len(), range.start));
        }
    }

    fn remove(&mut self, range: Range<usize>) {
        self.by_start.remove(&range.start);
        self.by_size.remove(&(range.len(), range.start));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::FreeList;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn ranges_never_overlap_and_all_come_back(steps in prop::collection::vec((1..40usize, any::<bool>()), 0..200)) {
            let (mut list, mut taken) = (FreeList::new(100..1100), Vec::<std::ops::Range<usize>>::new());
            for (number, frees) in steps {
                if frees && !taken.is_empty() {
                    list.give_back(taken.swap_remove(number % taken.len()));
                } else if let Some(new) = list.take(number) {
                    prop_assert!(new.len() == number && new.start >= 100 && new.end <= 1100);
                    prop_assert!(taken.iter().all(|old| old.end <= new.start || new.end <= old.start));
                    taken.push(new);
                }
            }
            taken.into_iter().for_each(|range| _ = list.give_back(range));
            prop_assert_eq!(list.largest(), 1000);
        }
    }
}
