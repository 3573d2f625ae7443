//! Names of values, and the symbol tables that keep them unique in a function or module.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::arena::Arena;
use super::short_name::ShortName;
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
    name: Name,
    hash: u32,
}

impl Symbols {
    #[inline(always)]
    fn find(&self, names: &Arena<Name, NameData>, name: &[u8], hash: u32) -> Option<Value> {
        self.table.find(widen(hash), |it| it.hash == hash && *names[it.name] == *name).map(|it| it.value)
    }

    #[inline(always)]
    fn has_short(&self, names: &Arena<Name, NameData>, name: ShortName) -> bool {
        let hash = name.hash();
        self.table
            .find(widen(hash), |it| it.hash == hash && ShortName::of(&names[it.name]) == Some(name))
            .is_some()
    }

    #[inline(always)]
    fn insert(&mut self, symbol: Symbol) {
        // Every function has a table, so the early doublings are much of the work. This skips half of them.
        if self.table.len() == self.table.capacity() && self.table.len() < 64 {
            self.table.reserve(3 * self.table.len(), |it| widen(it.hash));
        }
        self.table.insert_unique(widen(symbol.hash), symbol, |it| widen(it.hash));
    }
}

#[inline]
fn hash_name(name: &[u8]) -> u32 {
    ShortName::of(name).map_or_else(|| FxBuildHasher.hash_one(name) as u32, ShortName::hash)
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Context {
    /// Empty when unnamed.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        self.name_id(value.into()).map_or(&[], |name| &self.names[name])
    }

    #[inline]
    fn name_id(&self, value: Value) -> Option<Name> {
        match value.kind() {
            ValueKind::Inst(id) => self.insts[id].name,
            ValueKind::Argument(id) => self.arguments[id].name,
            ValueKind::Block(id) => self.blocks[id].name,
            ValueKind::Global(id) => self.globals[id].name,
            ValueKind::Constant(_) | ValueKind::Md(_) => None,
        }
    }

    /// Whether `check_local_name` passes.
    #[inline(always)]
    pub fn is_local_name(name: &[u8]) -> bool {
        match ShortName::of(name) {
            Some(short) => !short.has_nul(),
            None => Self::check_local_name(name).is_ok(),
        }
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
        let name =
            &name[..name.len().min(if value.as_global().is_some() { usize::MAX } else { MAX_LOCAL_NAME })];
        let Some(scope) = self.scope(value) else { return self.store_name(value, name) };
        self.remove_symbol(scope, value);
        self.store_name(value, b"");
        if !name.is_empty() {
            self.give_name(scope, value, name);
        }
    }

    /// As `set_name`, for an unnamed instruction of `function` and a name that passed `check_local_name`.
    pub fn name_new_inst(&mut self, function: Global, inst: Inst, name: &[u8]) {
        let symbols = &mut self.globals[function].symbols;
        let Some(stem) = ShortName::of(name).filter(|_| self.tracker.is_idle()) else {
            return self.give_name(Scope::Function(function), inst.into(), name);
        };
        let (mut unique, mut suffix) = (stem, symbols.suffix);
        while symbols.has_short(&self.names, unique) {
            suffix = suffix.wrapping_add(1);
            let Some(next) = stem.with_suffix(suffix) else {
                return self.give_name(Scope::Function(function), inst.into(), name);
            };
            unique = next;
        }
        let (bytes, len) = unique.parts();
        let name = self.names.insert(NameData::from_buf_and_len(bytes, len));
        symbols.suffix = suffix;
        symbols.insert(Symbol { value: inst.into(), name, hash: unique.hash() });
        self.insts[inst].name = Some(name);
        self.touch();
    }

    /// Names an unnamed value, and enters it in its table. A name that is taken gets a suffix, as in LLVM.
    #[inline(never)]
    fn give_name(&mut self, scope: Scope, value: Value, name: &[u8]) {
        let (mut unique, mut hash) = (NameData::from_slice(name), hash_name(name));
        if self.find_symbol(scope, name, hash).is_some() {
            match scope {
                Scope::Module(_) => unique.push(b'.'),
                Scope::Function(_) => unique.truncate(MAX_LOCAL_NAME - "4294967295".len()),
            }
            let (stem, mut suffix) = (unique.len(), self.symbols_mut(scope).suffix);
            self.log(Change::Suffix(scope, suffix));
            while unique.len() == stem || self.find_symbol(scope, &unique, hash).is_some() {
                suffix = suffix.wrapping_add(1);
                unique.truncate(stem);
                unique.extend_from_slice(itoa::Buffer::new().format(suffix).as_bytes());
                hash = hash_name(&unique);
            }
            self.symbols_mut(scope).suffix = suffix;
        }
        let name = self.names.insert(unique);
        self.swap_name(value, Some(name));
        self.log(Change::Renamed { value, old: None });
        self.symbols_mut(scope).insert(Symbol { value, name, hash });
        self.log(Change::SymbolAdded(scope, value));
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
        symbols.find(&self.names, name, hash)
    }

    fn scope(&self, value: Value) -> Option<Scope> {
        match value.as_global() {
            Some(global) => self.globals[global].placed.then(|| Scope::Module(self.globals[global].module)),
            None => self.function_of(value).map(Scope::Function),
        }
    }

    #[inline(always)]
    pub(super) fn symbols_mut(&mut self, scope: Scope) -> &mut Symbols {
        match scope {
            Scope::Function(function) => &mut self.globals[function].symbols,
            Scope::Module(module) => &mut self.modules[module].symbols,
        }
    }

    /// Enters a value under its name, if it has one, changing the name if it is taken.
    pub(super) fn add_symbol(&mut self, scope: Scope, value: Value) {
        let Some(id) = self.name_id(value) else { return };
        let name = &self.names[id];
        let hash = hash_name(name);
        if self.find_symbol(scope, name, hash).is_some() {
            let taken = NameData::from_slice(name);
            self.store_name(value, b"");
            return self.give_name(scope, value, &taken);
        }
        self.symbols_mut(scope).insert(Symbol { value, name: id, hash });
        self.log(Change::SymbolAdded(scope, value));
    }

    #[inline]
    pub(super) fn remove_symbol(&mut self, scope: Scope, value: Value) {
        if !self.name(value).is_empty() {
            self.raw_remove_symbol(scope, value);
            self.log(Change::SymbolRemoved(scope, value));
        }
    }

    pub(super) fn raw_add_symbol(&mut self, scope: Scope, value: Value) {
        if let Some(name) = self.name_id(value) {
            let symbol = Symbol { value, name, hash: hash_name(&self.names[name]) };
            self.symbols_mut(scope).insert(symbol);
        }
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
