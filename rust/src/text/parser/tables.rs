//! What the text's names and numbers stand for.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::text::lexer::{Kind, Token, unescape};

/// What follows a sigil.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Name(Cow<'a, [u8]>),
    Number(u32),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(token: &Token<'a>) -> Self {
        match token.kind {
            Kind::LocalId | Kind::GlobalId | Kind::LabelId => Self::Number(token.number as u32),
            _ => Self::Name(name_of(token)),
        }
    }
}

#[inline(always)]
pub(super) fn name_of<'a>(token: &Token<'a>) -> Cow<'a, [u8]> {
    if token.quoted { unescape(token.text) } else { Cow::Borrowed(token.text) }
}

/// A map from numbers. Those that a text of this length could reach by counting index a vector, so a
/// huge number costs no memory.
pub(super) struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: FxHashMap<u32, T>,
    dense_limit: usize,
}

impl<T: Copy> Numbered<T> {
    pub fn for_text(length: usize) -> Self {
        Self { dense: Vec::new(), sparse: FxHashMap::default(), dense_limit: length / 8 }
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<T> {
        match self.dense.get(number as usize) {
            Some(&entry) => entry,
            None if (number as usize) < self.dense_limit => None,
            None => self.sparse.get(&number).copied(),
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, number: u32, item: T) {
        let index = number as usize;
        if index >= self.dense.len() {
            if index >= self.dense_limit {
                self.sparse.insert(number, item);
                return;
            }
            self.dense.resize((2 * index + 16).min(self.dense_limit), None);
        }
        self.dense[index] = Some(item);
    }

    #[inline]
    pub fn remove(&mut self, number: u32) {
        match self.dense.get_mut(number as usize) {
            Some(entry) => *entry = None,
            None => {
                self.sparse.remove(&number);
            }
        }
    }
}

/// Something that may be used before it is defined.
#[derive(Clone, Copy)]
pub(super) struct Symbol<T> {
    pub item: T,
    /// Where it was first used, until it is defined.
    pub awaited_at: Option<usize>,
}

impl<T> Symbol<T> {
    pub fn defined(item: T) -> Self {
        Self { item, awaited_at: None }
    }

    pub fn awaited(item: T, at: usize) -> Self {
        Self { item, awaited_at: Some(at) }
    }
}

pub(super) type Symbols<'a, T> = FxHashMap<Key<'a>, Symbol<T>>;

/// The earliest use of something that was never defined.
pub(super) fn first_undefined<T>(symbols: &Symbols<T>) -> Option<usize> {
    symbols.values().filter_map(|symbol| symbol.awaited_at).min()
}
