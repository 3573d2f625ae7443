//! A vector of records whose slots are reused, with a generation that tells the tenants apart.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::ir::{Id, MAX_OBJECTS};

/// Which tenant of a slot a handle means.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Generation(u32);

/// Set in a slot's state while it is erased or free. The other bits count how often it was freed.
const DEAD: u32 = 1;

#[derive(Clone)]
pub(super) struct Arena<I, T> {
    records: Vec<T>,
    states: Vec<u32>,
    free: Vec<u32>,
    live: usize,
    id: PhantomData<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { records: Vec::new(), states: Vec::new(), free: Vec::new(), live: 0, id: PhantomData }
    }
}

impl<I: Id, T> Arena<I, T> {
    #[inline(always)]
    pub fn insert(&mut self, record: T) -> I {
        self.live += 1;
        if let Some(index) = self.free.pop() {
            self.records[index as usize] = record;
            self.states[index as usize] &= !DEAD;
            return I::from_index(index as usize);
        }
        let index = self.records.len();
        assert!(index < MAX_OBJECTS - 1, "a context holds at most 2**29 objects of a kind");
        self.records.push(record);
        self.states.push(0);
        I::from_index(index)
    }

    /// Whether so many more records would lie side by side at the end, with no free slot passed over.
    pub fn can_extend(&self, count: usize) -> bool {
        self.free.is_empty() && self.records.len() + count < MAX_OBJECTS - 1
    }

    /// For an arena that `can_extend`.
    #[inline]
    pub fn extend(&mut self, records: impl ExactSizeIterator<Item = T>) {
        self.live += records.len();
        self.records.extend(records);
        self.states.resize(self.records.len(), 0);
    }

    /// What `insert` will return.
    #[inline(always)]
    pub fn next_id(&self) -> I {
        I::from_index(if let Some(&index) = self.free.last() { index as usize } else { self.records.len() })
    }

    #[inline]
    pub fn set_live(&mut self, id: I, live: bool) {
        debug_assert!(self.is_live(id) != live);
        self.states[id.index()] ^= DEAD;
        self.live = if live { self.live + 1 } else { self.live - 1 };
    }

    /// Frees a dead slot. One that has run out of generations is never used again.
    #[inline]
    pub fn release(&mut self, id: I) {
        debug_assert!(!self.is_live(id));
        if let Some(next) = self.states[id.index()].checked_add(2) {
            self.states[id.index()] = next;
            offer(&mut self.free, id.index() as u32);
        }
    }

    #[inline]
    pub fn is_live(&self, id: I) -> bool {
        self.states[id.index()] & DEAD == 0
    }

    /// No live tenant has the generation of a dead slot.
    #[inline]
    pub fn generation(&self, id: I) -> Generation {
        Generation(self.states[id.index()])
    }

    pub fn ids(&self) -> impl Iterator<Item = I> {
        (0..self.records.len()).map(I::from_index).filter(|&id| self.is_live(id))
    }

    pub fn live(&self) -> usize {
        self.live
    }

    pub fn live_bytes(&self) -> usize {
        self.live * (size_of::<T>() + size_of::<u32>())
    }

    /// More than every index in use.
    pub fn bound(&self) -> usize {
        self.records.len()
    }
}

/// Adds to a list of free slots. With no memory for that the slot is lost, so that a revert can still finish.
#[inline]
pub(super) fn offer(free: &mut Vec<u32>, slot: u32) {
    if free.try_reserve(1).is_ok() {
        free.push(slot);
    }
}

impl Generation {
    #[inline]
    pub fn is_live(self) -> bool {
        self.0 & DEAD == 0
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.records[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.records[id.index()]
    }
}
