//! Names of values, and the symbol tables that keep them unique in a function or module.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::tracker::Change;
use crate::ensure;
use crate::ir::*;

/// LLVM cuts longer names of arguments, blocks and instructions.
pub const MAX_LOCAL_NAME: usize = 1024;

pub(super) type NameData = SmallVec<[u8; 16]>;

#[derive(Clone, Copy)]
pub(super) enum Scope {
    Function(Global),
    Module(Module),
}

#[derive(Clone, Default)]
pub(super) struct Symbols {
    table: HashTable<Symbol>,
    /// The last number that was tried to make a name unique.
    pub suffix: u32,
}

#[derive(Clone, Copy)]
struct Symbol {
    value: Value,
    hash: u32,
}

fn hash_name(name: &[u8]) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Context {
    /// Empty when unnamed.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        let name = match value.into().kind() {
            ValueKind::Inst(id) => self.insts[id].name,
            ValueKind::Argument(id) => self.arguments[id].name,
            ValueKind::Block(id) => self.blocks[id].name,
            ValueKind::Global(id) => self.globals[id].name,
            ValueKind::Constant(_) | ValueKind::Md(_) => None,
        };
        name.map_or(&[], |name| &self.names[name])
    }

    #[inline]
    pub fn check_local_name(name: &[u8]) -> Result<()> {
        ensure!(name.len() <= MAX_LOCAL_NAME, Value, "a local name has at most 1024 bytes, got ", name.len());
        Self::check_name(name)
    }

    #[inline]
    pub fn check_name(name: &[u8]) -> Result<()> {
        ensure!(!name.contains(&0), Value, "a name cannot hold a NUL, got ", name);
        Ok(())
    }

    /// Names an argument, block, global or instruction; a name that is taken gets a suffix. The name
    /// should have passed `check_name`.
    pub fn set_name(&mut self, value: impl Into<Value>, name: &[u8]) {
        let value = value.into();
        if self.name(value) == name {
            return;
        }
        let scope = self.scope(value);
        if let Some(scope) = scope {
            self.remove_symbol(scope, value);
        }
        let limit = if value.as_global().is_some() { usize::MAX } else { MAX_LOCAL_NAME };
        self.store_name(value, &name[..name.len().min(limit)]);
        if let Some(scope) = scope {
            self.add_symbol(scope, value);
        }
    }

    /// Gives `to` the name of `from`, which is left unnamed.
    pub fn take_name(&mut self, to: impl Into<Value>, from: impl Into<Value>) {
        let from = from.into();
        let name = NameData::from_slice(self.name(from));
        self.set_name(from, b"");
        self.set_name(to, &name);
    }

    pub fn find_global(&self, module: Module, name: &[u8]) -> Option<Global> {
        self.find_symbol(Scope::Module(module), name, hash_name(name))?.as_global()
    }

    pub fn find_local(&self, function: Global, name: &[u8]) -> Option<Value> {
        self.find_symbol(Scope::Function(function), name, hash_name(name))
    }

    fn find_symbol(&self, scope: Scope, name: &[u8], hash: u32) -> Option<Value> {
        let symbols = match scope {
            Scope::Function(function) => &self.globals[function].symbols,
            Scope::Module(module) => &self.modules[module].symbols,
        };
        let found = symbols.table.find(widen(hash), |it| it.hash == hash && self.name(it.value) == name);
        found.map(|symbol| symbol.value)
    }

    fn scope(&self, value: Value) -> Option<Scope> {
        match value.as_global() {
            Some(global) => self.globals[global].placed.then(|| Scope::Module(self.globals[global].module)),
            None => self.function_of(value).map(Scope::Function),
        }
    }

    pub(super) fn symbols_mut(&mut self, scope: Scope) -> &mut Symbols {
        match scope {
            Scope::Function(function) => &mut self.globals[function].symbols,
            Scope::Module(module) => &mut self.modules[module].symbols,
        }
    }

    /// Enters a value under its name, if it has one, changing the name if it is taken.
    pub(super) fn add_symbol(&mut self, scope: Scope, value: Value) {
        let name = self.name(value);
        if name.is_empty() {
            return;
        }
        let mut hash = hash_name(name);
        if self.find_symbol(scope, name, hash).is_some() {
            let mut unique = NameData::from_slice(name);
            match scope {
                Scope::Module(_) => unique.push(b'.'),
                Scope::Function(_) => unique.truncate(MAX_LOCAL_NAME - "4294967295".len()),
            }
            let stem = unique.len();
            let old_suffix = self.symbols_mut(scope).suffix;
            self.log(Change::Suffix(scope, old_suffix));
            loop {
                let suffix = &mut self.symbols_mut(scope).suffix;
                *suffix = suffix.wrapping_add(1);
                unique.truncate(stem);
                unique.extend_from_slice(itoa::Buffer::new().format(*suffix).as_bytes());
                hash = hash_name(&unique);
                if self.find_symbol(scope, &unique, hash).is_none() {
                    break;
                }
            }
            self.store_name(value, &unique);
        }
        self.insert_symbol(scope, Symbol { value, hash });
        self.log(Change::SymbolAdded(scope, value));
    }

    #[inline]
    pub(super) fn remove_symbol(&mut self, scope: Scope, value: Value) {
        if !self.name(value).is_empty() {
            self.raw_remove_symbol(scope, value);
            self.log(Change::SymbolRemoved(scope, value));
        }
    }

    fn insert_symbol(&mut self, scope: Scope, symbol: Symbol) {
        self.symbols_mut(scope).table.insert_unique(widen(symbol.hash), symbol, |it| widen(it.hash));
    }

    pub(super) fn raw_add_symbol(&mut self, scope: Scope, value: Value) {
        self.insert_symbol(scope, Symbol { value, hash: hash_name(self.name(value)) });
    }

    pub(super) fn raw_remove_symbol(&mut self, scope: Scope, value: Value) {
        let hash = widen(hash_name(self.name(value)));
        if let Ok(entry) = self.symbols_mut(scope).table.find_entry(hash, |it| it.value == value) {
            entry.remove();
        }
    }

    /// Changes the name of a value that is in no symbol table.
    #[inline]
    pub(super) fn store_name(&mut self, value: Value, name: &[u8]) {
        if name.is_empty() && self.name(value).is_empty() {
            return;
        }
        let new = (!name.is_empty()).then(|| self.names.insert(NameData::from_slice(name)));
        let old = self.swap_name(value, new);
        if !self.log(Change::Renamed { value, old })
            && let Some(old) = old
        {
            self.names.release(old);
        }
    }

    pub(super) fn undo_rename(&mut self, value: Value, old: Option<Name>) {
        if let Some(old) = old {
            self.names.set_live(old, true);
        }
        if let Some(new) = self.swap_name(value, old) {
            self.names.release(new);
        }
    }

    /// Returns the name that it had, now dead.
    fn swap_name(&mut self, value: Value, name: Option<Name>) -> Option<Name> {
        let slot = match value.kind() {
            ValueKind::Inst(id) => &mut self.insts[id].name,
            ValueKind::Argument(id) => &mut self.arguments[id].name,
            ValueKind::Block(id) => &mut self.blocks[id].name,
            ValueKind::Global(id) => &mut self.globals[id].name,
            ValueKind::Constant(_) | ValueKind::Md(_) => unreachable!("constants and metadata have no names"),
        };
        let old = std::mem::replace(slot, name)?;
        self.names.set_live(old, false);
        Some(old)
    }
}
