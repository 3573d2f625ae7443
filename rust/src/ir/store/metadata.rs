//! Metadata: uniqued strings and nodes, distinct nodes, and wrappers that follow their values.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::tracker::Change;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Field {
    Null,
    Int(u64),
    Md(Md),
}

impl Field {
    #[inline]
    pub fn md(self) -> Option<Md> {
        if let Self::Md(md) = self { Some(md) } else { None }
    }

    #[inline]
    pub fn int(self) -> Option<u64> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub distinct: bool,
    pub fields: Box<[Field]>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Metadata {
    String(Text),
    Value(Value),
    Node(Node),
    /// It wrapped a global or constant that is gone: `null` as a field, `!{}` as an operand.
    Dropped,
    /// An id handed out ahead of its definition, for cycles and forward references.
    Reserved,
}

impl Metadata {
    fn is_uniqued(&self) -> bool {
        matches!(self, Self::String(_) | Self::Node(Node { distinct: false, .. }))
    }
}

#[derive(Clone)]
pub struct MdData {
    pub content: Metadata,
    /// Of the content, when it is in the uniquing table.
    hash: u64,
    pub(super) first_use: Option<Use>,
}

impl Context {
    /// The equal string, uniqued node or wrapper if there is one, else a new one.
    pub fn intern_metadata(&mut self, content: Metadata) -> Md {
        let hash = hash_content(&content);
        self.find_hashed(&content, hash).unwrap_or_else(|| {
            let md = self.metadata.insert(MdData { content, hash, first_use: None });
            self.set_metadata_listed(md, true);
            self.log(Change::Created(md.into()));
            md
        })
    }

    pub fn find_metadata(&self, content: &Metadata) -> Option<Md> {
        self.find_hashed(content, hash_content(content))
    }

    fn find_hashed(&self, content: &Metadata, hash: u64) -> Option<Md> {
        match content {
            Metadata::Value(value) => self.wrappers.get(value).map(|wrappers| wrappers[0]),
            _ if !content.is_uniqued() => None,
            _ => self.metadata_table.find(hash, |&md| self.metadata[md].content == *content).copied(),
        }
    }

    pub fn md_string(&mut self, text: &[u8]) -> Md {
        self.intern_metadata(Metadata::String(text.into()))
    }

    pub fn md_value(&mut self, value: impl Into<Value>) -> Md {
        self.intern_metadata(Metadata::Value(value.into()))
    }

    pub fn md_node(&mut self, node: Node) -> Md {
        self.intern_metadata(Metadata::Node(node))
    }

    pub fn reserve_metadata(&mut self) -> Md {
        self.intern_metadata(Metadata::Reserved)
    }

    /// Defines or redefines `md` in place. It is not merged with an equal one: ask `find_metadata` first.
    pub fn define_metadata(&mut self, md: Md, content: Metadata) {
        let old = self.raw_set_metadata(md, content);
        if self.transaction_depth() > 0 {
            self.log(Change::Metadata(md, Box::new(old)));
        }
        self.touch();
    }

    /// Defines `md`, unless another string or uniqued node has this content: that one is then returned.
    pub fn define_unless_known(&mut self, md: Md, content: Metadata) -> Option<Md> {
        let known = self.find_metadata(&content);
        if known.is_none() {
            self.define_metadata(md, content);
        }
        known
    }

    /// Nothing may refer to it.
    pub fn delete_metadata(&mut self, md: Md) {
        self.set_metadata_listed(md, false);
        self.kill(md.into());
    }

    #[inline]
    pub fn node(&self, md: Md) -> Option<&Node> {
        if let Metadata::Node(node) = &self.metadata[md].content { Some(node) } else { None }
    }

    #[inline]
    pub fn is_named_by_metadata(&self, value: impl Into<Value>) -> bool {
        !self.wrappers.is_empty() && self.wrappers.contains_key(&value.into())
    }

    /// Makes all metadata that names `from` name `to`.
    #[inline]
    pub fn redirect_metadata(&mut self, from: Value, to: Value) {
        if from != to && self.is_named_by_metadata(from) {
            self.redefine_wrappers(from, Metadata::Value(to));
        }
    }

    /// Before `value` is erased.
    #[inline]
    pub(super) fn orphan_wrappers(&mut self, value: Value) {
        if self.is_named_by_metadata(value) {
            let local = !value.is_constant() && value.as_block().is_none();
            let poison = local.then(|| self.poison(self.type_of(value)));
            self.redefine_wrappers(value, poison.map_or(Metadata::Dropped, Metadata::Value));
        }
    }

    fn redefine_wrappers(&mut self, value: Value, content: Metadata) {
        while let Some(&md) = self.wrappers.get(&value).and_then(|wrappers| wrappers.last()) {
            self.define_metadata(md, content.clone());
        }
    }

    pub(super) fn raw_set_metadata(&mut self, md: Md, content: Metadata) -> Metadata {
        self.set_metadata_listed(md, false);
        self.metadata[md].hash = hash_content(&content);
        let old = std::mem::replace(&mut self.metadata[md].content, content);
        self.set_metadata_listed(md, true);
        old
    }

    pub(super) fn set_metadata_listed(&mut self, md: Md, listed: bool) {
        let MdData { ref content, hash, .. } = self.metadata[md];
        if let Metadata::Value(value) = *content {
            let wrappers = self.wrappers.entry(value).or_default();
            if listed {
                wrappers.push(md);
            } else if let Some(index) = wrappers.iter().rposition(|&it| it == md) {
                wrappers.remove(index);
            }
            if wrappers.is_empty() {
                self.wrappers.remove(&value);
            }
        } else if content.is_uniqued() {
            if listed {
                self.metadata_table.insert_unique(hash, md, |&it| self.metadata[it].hash);
            } else if let Ok(entry) = self.metadata_table.find_entry(hash, |&it| it == md) {
                entry.remove();
            }
        }
    }
}

fn hash_content(content: &Metadata) -> u64 {
    if content.is_uniqued() { FxBuildHasher.hash_one(content) } else { 0 }
}
