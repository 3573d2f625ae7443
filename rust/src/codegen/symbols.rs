//! Finds what a module only declares: in the user's symbols, then the libraries, then the process.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::sync::Arc;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rustc_hash::FxHashMap;

use super::call::{Callback, Pointer};
use crate::error;
use crate::ir::Result;

#[derive(Clone)]
pub enum Symbol {
    /// A C function or, if it has an extent, a buffer.
    Address(Pointer),
    Callback(Arc<dyn Callback>),
}

/// The names one program can link against. It keeps their libraries loaded.
#[derive(Default)]
pub struct Symbols {
    given: FxHashMap<Box<[u8]>, Symbol>,
    libraries: Vec<Library>,
}

impl Symbols {
    pub fn define(&mut self, name: &[u8], symbol: Symbol) {
        self.given.insert(name.into(), symbol);
    }

    pub fn load_library(&mut self, path: &OsStr) -> Result<()> {
        // SAFETY: the user asked for this library, initialisers and all. RTLD_NOW turns a symbol
        // that it lacks into an error here, where lazy binding would end the process later.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }
            .map_err(|error| error!(Link, format!("cannot load the library {path:?}: {error}")))?;
        self.libraries.push(library);
        Ok(())
    }

    /// What the user gave for `name`, which comes before anything else.
    pub fn given(&self, name: &[u8]) -> Option<&Symbol> {
        self.given.get(name)
    }

    pub fn resolve(&self, name: &[u8]) -> Option<Symbol> {
        if let Some(symbol) = self.given(name) {
            return Some(symbol.clone());
        }
        // A leading 1 is LLVM's mark for a name that is not to be mangled.
        let name = name.strip_prefix(b"\x01").unwrap_or(name);
        let address = self.libraries.iter().find_map(|library| address_in(library, name));
        address.or_else(|| process_symbol(name)).map(|address| Symbol::Address(Pointer::bare(address)))
    }
}

/// The address of `name` in the C and maths libraries, or elsewhere in the process.
pub(super) fn process_symbol(name: &[u8]) -> Option<usize> {
    let name = std::ffi::CString::new(name).ok()?;
    // SAFETY: a look-up by a terminated name. The default scope includes what irpy itself links.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}

fn address_in(library: &Library, name: &[u8]) -> Option<usize> {
    // SAFETY: only the address is taken.
    let symbol = unsafe { library.get::<*mut c_void>(name) }.ok()?;
    Some(symbol.into_raw() as usize).filter(|&address| address != 0)
}
