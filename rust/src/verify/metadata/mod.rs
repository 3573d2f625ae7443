//! The graph of metadata, and the named metadata that LLVM gives a meaning to.

mod attachments;
pub(super) mod debug_info;
mod debug_nodes;
pub(super) mod tbaa;

use rustc_hash::FxHashMap;

use super::{FaultPlace, Verifier};
use crate::ir::*;
use crate::num::Int;

/// How a module flag merges when modules are linked.
const REQUIRE: u64 = 3;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

/// Whether source locations may lie within some metadata. They may only where LLVM knows to update them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Locations {
    Allowed,
    Barred,
}

impl<'a> Verifier<'a> {
    /// Those of a tuple.
    pub(super) fn elements(&self, md: Md) -> Option<&'a [Field]> {
        self.ctx.node(md).filter(|node| node.kind == NodeKind::Tuple).map(|node| &*node.fields)
    }

    pub(super) fn tuple(&self, field: Field) -> Option<&'a [Field]> {
        self.elements(field.md()?)
    }

    pub(super) fn string(&self, field: Field) -> Option<&'a [u8]> {
        if let Metadata::String(text) = &self.ctx[field.md()?].content { Some(text) } else { None }
    }

    pub(super) fn wrapped(&self, field: Field) -> Option<Value> {
        if let Metadata::Value(value) = self.ctx[field.md()?].content { Some(value) } else { None }
    }

    pub(super) fn integer(&self, field: Field) -> Option<&'a Int> {
        self.ctx.as_int(self.wrapped(field)?)
    }

    pub(super) fn named(&self, name: &[u8]) -> &'a [Md] {
        self.ctx[self.module].props.named_metadata.get(name).map_or(&[], Vec::as_slice)
    }

    /// Checks each node that `root` reaches and that was not seen before.
    pub(super) fn reach(&mut self, root: Md, locations: Locations) {
        if !self.seen_metadata.insert(root) {
            return;
        }
        let mut pending = vec![root];
        while let Some(md) = pending.pop() {
            match &self.ctx[md].content {
                Metadata::Node(node) => {
                    if node.kind != NodeKind::Tuple {
                        self.run(|this| this.check_debug_node(md, node));
                    }
                    for child in node.fields.iter().filter_map(|field| field.md()) {
                        if node.kind != NodeKind::DIArgList {
                            self.report(self.check_element(child, locations));
                        }
                        if self.seen_metadata.insert(child) {
                            pending.push(child);
                        }
                    }
                }
                &Metadata::Value(value) if value.is_constant() => {
                    self.report(self.check_in_module(value));
                }
                Metadata::Reserved => {
                    self.report(Err(fault!("a metadata node is used but never defined")));
                }
                Metadata::Value(_) | Metadata::String(_) | Metadata::Dropped => {}
            }
        }
    }

    fn check_element(&self, element: Md, locations: Locations) -> Result<()> {
        let is_location = self.ctx.node(element).is_some_and(|node| node.kind == NodeKind::DILocation);
        require!(!is_location || locations == Locations::Allowed, "this metadata cannot hold a DILocation");
        let local = self.wrapped(Field::Md(element)).filter(|value| !value.is_constant());
        local.map_or(Ok(()), |value| {
            Err(fault!("a metadata node cannot hold {}, which is local to a function", value))
        })
    }

    pub(super) fn named_metadata(&mut self) {
        self.place = FaultPlace::default();
        for (name, nodes) in &self.ctx[self.module].props.named_metadata {
            let is_debug_info = name.starts_with(b"llvm.dbg.") || **name == *b"llvm.gcov";
            if self.checks_debug_info || !is_debug_info {
                nodes.iter().for_each(|&md| self.reach(md, Locations::Allowed));
            }
        }
        for name in ["llvm.ident", "llvm.commandline"] {
            let is_text =
                |&md: &Md| matches!(self.elements(md), Some(&[only]) if self.string(only).is_some());
            if !self.named(name.as_bytes()).iter().all(is_text) {
                self.report(Err(fault!("each node of !{} holds one string", name)));
            }
        }
        for &list in self.named(b"llvm.errno.tbaa") {
            self.run(|this| this.check_access_tag(list));
        }
        self.module_flags();
    }

    fn module_flags(&mut self) {
        let (mut values, mut requirements) = (FxHashMap::default(), Vec::new());
        for &flag in self.named(b"llvm.module.flags") {
            let outcome = self.read_flag(flag).and_then(|(behavior, key, value)| {
                match (behavior, self.tuple(value)) {
                    (REQUIRE, Some(&[other, wanted])) if self.string(other).is_some() => {
                        requirements.push((other, wanted))
                    }
                    (REQUIRE, _) => {
                        return Err(fault!("the module flag {} must require a key and a value", key));
                    }
                    _ => {
                        require!(values.insert(key, value).is_none(), "the module flag {} is set twice", key);
                    }
                }
                require!(
                    self.suits_flag(behavior, key, value),
                    "the module flag {} has the wrong kind of value",
                    key
                );
                Ok(())
            });
            self.report(outcome);
        }
        for (key, wanted) in requirements {
            let key = self.string(key).unwrap_or_default();
            if values.get(key) != Some(&wanted) {
                self.report(Err(fault!(
                    "the module flag {} lacks the value that another flag requires",
                    key
                )));
            }
        }
    }

    /// Its behaviour, key and value.
    pub(super) fn read_flag(&self, flag: Md) -> Result<(u64, &'a [u8], Field)> {
        let Some(&[behavior, key, value]) = self.elements(flag) else {
            return Err(fault!("a module flag is a behavior, a key and a value"));
        };
        let key = self.string(key).ok_or_else(|| fault!("the key of a module flag is a string"))?;
        let behavior = self.integer(behavior).and_then(Int::to_u64).filter(|it| (1..=MIN).contains(it));
        Ok((
            behavior.ok_or_else(|| fault!("the behavior of the module flag {} must be 1 to 8", key))?,
            key,
            value,
        ))
    }

    fn suits_flag(&self, behavior: u64, key: &[u8], value: Field) -> bool {
        let merges = match behavior {
            MIN => self.integer(value).is_some_and(|it| !it.is_negative()),
            MAX => self.integer(value).is_some(),
            APPEND | APPEND_UNIQUE => value.md().is_some_and(|md| self.ctx.node(md).is_some()),
            _ => true,
        };
        merges
            && match key {
                b"wchar_size" | b"SemanticInterposition" => self.integer(value).is_some(),
                b"Linker Options" => {
                    self.ctx[self.module].props.named_metadata.contains_key(&b"llvm.linker.options"[..])
                }
                b"CG Profile" => {
                    self.tuple(value).is_some_and(|edges| edges.iter().all(|&it| self.is_call_edge(it)))
                }
                _ => true,
            }
    }

    /// A caller, a callee and a count. Either function may be gone.
    fn is_call_edge(&self, edge: Field) -> bool {
        let ctx = self.ctx;
        let is_function = |end: Field| match end.md().map(|md| &ctx[md].content) {
            None | Some(Metadata::Dropped) => true,
            Some(&Metadata::Value(value)) => {
                let global = super::constants::strip_pointer_casts(ctx, value).as_global();
                global.is_some_and(|it| ctx[it].props.kind == GlobalKind::Function)
            }
            _ => false,
        };
        matches!(self.tuple(edge), Some(&[from, to, count]) if is_function(from) && is_function(to) && self.integer(count).is_some())
    }
}
