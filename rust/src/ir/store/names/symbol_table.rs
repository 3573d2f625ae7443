//! The names in use in one function or module.
//!
//! A front end that calls every value `tmp` gets `tmp1`, `tmp2` and so on. Each has a new number, so while no name
//! ends in a number of the user's own, they cannot clash. They then wait in a list until the table is next changed
//! for a name that ends in a digit.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::NameData;
use super::short_name::ShortName;
use crate::ir::store::arena::Arena;
use crate::ir::{Name, Value};

type Names = Arena<Name, NameData>;

#[derive(Clone, Default)]
pub(in crate::ir::store) struct SymbolTable {
    table: HashTable<NamedValue>,
    waiting: Vec<(Value, Name)>,
    has_own_numbers: bool,
    /// The last number that was tried to make a name unique.
    pub suffix: u32,
}

#[derive(Clone, Copy)]
struct NamedValue {
    value: Value,
    name: Name,
    hash: u32,
}

#[inline]
fn hash_name(name: &[u8]) -> u32 {
    ShortName::of(name).map_or_else(|| FxBuildHasher.hash_one(name) as u32, ShortName::hash)
}

/// The table reads both ends of a hash.
#[inline(always)]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline(always)]
fn ends_in_digit(name: &[u8]) -> bool {
    name.last().is_some_and(u8::is_ascii_digit)
}

impl SymbolTable {
    /// Slow for a name that ends in a digit, unless `expect` came first or no instruction was named since.
    pub fn find(&self, names: &Names, name: &[u8]) -> Option<Value> {
        let hash = hash_name(name);
        let entered = self.table.find(widen(hash), |it| it.hash == hash && *names[it.name] == *name);
        let waiting = if ends_in_digit(name) { &self.waiting[..] } else { &[] };
        entered.map(|it| it.value).or_else(|| Some(waiting.iter().find(|it| *names[it.1] == *name)?.0))
    }

    /// Comes before a name, or that name with a suffix, is entered.
    #[inline]
    pub fn expect(&mut self, names: &Names, name: &[u8]) {
        if ends_in_digit(name) {
            self.has_own_numbers = true;
            self.catch_up(names);
        }
    }

    #[inline]
    pub fn catch_up(&mut self, names: &Names) {
        while let Some((value, name)) = self.waiting.pop() {
            self.insert(names, value, name);
        }
    }

    pub fn insert(&mut self, names: &Names, value: Value, name: Name) {
        self.enter(NamedValue { value, name, hash: hash_name(&names[name]) });
    }

    #[inline(always)]
    fn enter(&mut self, symbol: NamedValue) {
        // Every function has a table, so the early doublings are much of the work. This skips half of them.
        if self.table.len() == self.table.capacity() && self.table.len() < 64 {
            self.table.reserve(3 * self.table.len(), |it| widen(it.hash));
        }
        self.table.insert_unique(widen(symbol.hash), symbol, |it| widen(it.hash));
    }

    pub fn remove(&mut self, names: &Names, value: Value, name: Name) {
        if ends_in_digit(&names[name]) {
            self.catch_up(names);
        }
        if let Ok(entry) = self.table.find_entry(widen(hash_name(&names[name])), |it| it.value == value) {
            entry.remove();
        }
    }

    #[inline(always)]
    fn has_short(&self, names: &Names, name: ShortName, hash: u32) -> bool {
        for symbol in self.table.iter_hash(widen(hash)) {
            if symbol.hash == hash && ShortName::of(&names[symbol.name]) == Some(name) {
                return true;
            }
        }
        false
    }

    /// Stores and enters a local name, with a suffix if it is taken. `None`, with nothing done, if that is not short.
    #[inline(always)]
    pub fn add_short(&mut self, names: &mut Names, value: Value, name: &[u8]) -> Option<Name> {
        let stem = ShortName::of(name)?;
        self.expect(names, name);
        let (mut unique, mut hash, mut suffix) = (stem, stem.hash(), self.suffix);
        while self.has_short(names, unique, hash) {
            suffix = suffix.checked_add(1)?;
            unique = stem.with_suffix(suffix)?;
            if !self.has_own_numbers {
                let id = names.insert(unique.into());
                self.waiting.push((value, id));
                self.suffix = suffix;
                return Some(id);
            }
            hash = unique.hash();
        }
        let id = names.insert(unique.into());
        self.enter(NamedValue { value, name: id, hash });
        self.suffix = suffix;
        Some(id)
    }
}
