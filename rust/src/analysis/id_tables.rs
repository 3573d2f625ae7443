//! Sets and maps of a function's instructions or blocks.
//!
//! Those mostly have neighbouring ids, which a hash table would scatter, so that in a large function each look-up
//! would miss the processor's cache. Here neighbours share a page, and only the page's number is hashed.

use std::marker::PhantomData;
use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::ir::Id;

const SET_PAGE: usize = u64::BITS as usize;
const MAP_PAGE: usize = 16;

pub struct IdSet<K> {
    pages: FxHashMap<usize, u64>,
    key: PhantomData<K>,
}

impl<K> Default for IdSet<K> {
    fn default() -> Self {
        Self { pages: FxHashMap::default(), key: PhantomData }
    }
}

impl<K: Id> IdSet<K> {
    #[inline]
    fn page_and_bit(key: K) -> (usize, u64) {
        (key.index() / SET_PAGE, 1 << (key.index() % SET_PAGE))
    }

    #[inline]
    pub fn contains(&self, key: K) -> bool {
        let (page, bit) = Self::page_and_bit(key);
        self.pages.get(&page).is_some_and(|bits| bits & bit != 0)
    }

    /// Whether it is new.
    #[inline]
    pub fn insert(&mut self, key: K) -> bool {
        let (page, bit) = Self::page_and_bit(key);
        let bits = self.pages.entry(page).or_default();
        std::mem::replace(bits, *bits | bit) & bit == 0
    }

    /// Whether it was there.
    #[inline]
    pub fn remove(&mut self, key: K) -> bool {
        let (page, bit) = Self::page_and_bit(key);
        self.pages.get_mut(&page).is_some_and(|bits| std::mem::replace(bits, *bits & !bit) & bit != 0)
    }
}

impl<K: Id> FromIterator<K> for IdSet<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::default();
        for key in keys {
            set.insert(key);
        }
        set
    }
}

#[derive(Clone, Debug)]
pub struct IdMap<K, V> {
    /// Where each page starts in `values`.
    starts: FxHashMap<u32, u32>,
    values: Vec<Option<V>>,
    key: PhantomData<K>,
}

impl<K, V> Default for IdMap<K, V> {
    fn default() -> Self {
        Self { starts: FxHashMap::default(), values: Vec::new(), key: PhantomData }
    }
}

impl<K: Id, V> IdMap<K, V> {
    #[inline]
    fn page_and_offset(key: K) -> (u32, usize) {
        ((key.index() / MAP_PAGE) as u32, key.index() % MAP_PAGE)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        let (page, offset) = Self::page_and_offset(key);
        self.values[*self.starts.get(&page)? as usize + offset].as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let (page, offset) = Self::page_and_offset(key);
        self.values[*self.starts.get(&page)? as usize + offset].as_mut()
    }

    /// The place of the key's value, whether or not it has one.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut Option<V> {
        let (page, offset) = Self::page_and_offset(key);
        let start = *self.starts.entry(page).or_insert_with(|| {
            let start = self.values.len();
            self.values.resize_with(start + MAP_PAGE, || None);
            start as u32
        });
        &mut self.values[start as usize + offset]
    }
}

impl<K: Id, V> Index<K> for IdMap<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.get(key).expect("a key of the map")
    }
}

impl<K: Id, V> FromIterator<(K, V)> for IdMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::default();
        for (key, value) in pairs {
            *map.entry(key) = Some(value);
        }
        map
    }
}
