//! Names of values, kept unique in a function or module.

mod short_name;
pub(super) mod symbol_table;

use std::mem::replace;

use smallvec::SmallVec;

use self::short_name::ShortName;
use self::symbol_table::SymbolTable;
use super::arena::Arena;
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

impl Context {
    /// Empty when unnamed.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        self.name_id(value.into()).map_or(&[], |name| &self.names[name])
    }

    #[inline]
    fn name_id(&self, value: Value) -> Option<Name> {
        match value.kind() {
            ValueKind::Inst(id) => self.extras.names.get(id),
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

    /// As `set_name`, for an unnamed block or instruction of `function`.
    #[inline(always)]
    pub fn name_new(&mut self, value: Value, function: Option<Global>, name: &[u8]) {
        if name.is_empty() {
            return;
        }
        if self.tracker.is_idle()
            && let Some(function) = function
            && let Some(id) = self.globals[function].symbols.add_short(&mut self.names, value, name)
        {
            self.swap_name(value, Some(id));
            return self.touch();
        }
        self.set_name(value, name);
    }

    /// Names an unnamed value, and enters it in its table. A name that is taken gets a suffix, as in LLVM.
    #[inline(never)]
    fn give_name(&mut self, scope: Scope, value: Value, name: &[u8]) {
        let (symbols, names) = self.symbols_mut(scope);
        let (mut unique, old_suffix) = (NameData::from_slice(name), symbols.suffix);
        symbols.expect(names, name);
        if symbols.find(names, name).is_some() {
            match scope {
                Scope::Module(_) => unique.push(b'.'),
                Scope::Function(_) => unique.truncate(MAX_LOCAL_NAME - "4294967295".len()),
            }
            let stem = unique.len();
            symbols.expect(names, &unique);
            symbols.catch_up(names);
            while unique.len() == stem || symbols.find(names, &unique).is_some() {
                symbols.suffix = symbols.suffix.wrapping_add(1);
                unique.truncate(stem);
                unique.extend_from_slice(itoa::Buffer::new().format(symbols.suffix).as_bytes());
            }
            self.log(Change::Suffix(scope, old_suffix));
        }
        let name = self.names.insert(unique);
        self.swap_name(value, Some(name));
        self.log(Change::Renamed { value, old: None });
        let (symbols, names) = self.symbols_mut(scope);
        symbols.insert(names, value, name);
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
        self.modules[module].symbols.find(&self.names, name)?.as_global()
    }

    pub fn find_local(&self, function: Global, name: &[u8]) -> Option<Value> {
        self.globals[function].symbols.find(&self.names, name)
    }

    fn scope(&self, value: Value) -> Option<Scope> {
        match value.as_global() {
            Some(global) => self.globals[global].placed.then(|| Scope::Module(self.globals[global].module)),
            None => self.function_of(value).map(Scope::Function),
        }
    }

    #[inline(always)]
    pub(super) fn symbols_mut(&mut self, scope: Scope) -> (&mut SymbolTable, &Arena<Name, NameData>) {
        match scope {
            Scope::Function(function) => (&mut self.globals[function].symbols, &self.names),
            Scope::Module(module) => (&mut self.modules[module].symbols, &self.names),
        }
    }

    /// Enters a value under its name, if it has one, changing the name if it is taken.
    pub(super) fn add_symbol(&mut self, scope: Scope, value: Value) {
        let Some(id) = self.name_id(value) else { return };
        let (symbols, names) = self.symbols_mut(scope);
        symbols.expect(names, &names[id]);
        if symbols.find(names, &names[id]).is_some() {
            let taken = names[id].clone();
            self.store_name(value, b"");
            return self.give_name(scope, value, &taken);
        }
        symbols.insert(names, value, id);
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
            let (symbols, names) = self.symbols_mut(scope);
            symbols.insert(names, value, name);
        }
    }

    pub(super) fn raw_remove_symbol(&mut self, scope: Scope, value: Value) {
        if let Some(name) = self.name_id(value) {
            let (symbols, names) = self.symbols_mut(scope);
            symbols.remove(names, value, name);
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
    #[inline(always)]
    fn swap_name(&mut self, value: Value, name: Option<Name>) -> Option<Name> {
        let old = match value.kind() {
            ValueKind::Inst(id) => self.extras.names.replace(id, name),
            ValueKind::Argument(id) => replace(&mut self.arguments[id].name, name),
            ValueKind::Block(id) => replace(&mut self.blocks[id].name, name),
            ValueKind::Global(id) => replace(&mut self.globals[id].name, name),
            ValueKind::Constant(_) | ValueKind::Md(_) => unreachable!("constants and metadata have no names"),
        }?;
        self.names.set_live(old, false);
        Some(old)
    }
}
