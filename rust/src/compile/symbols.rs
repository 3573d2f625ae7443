//! Finds what a module only declares: in the user's symbols, then the libraries, then the process.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::sync::Arc;

use libloading::Library;
use rustc_hash::FxHashMap;

use super::call::{Callback, Pointer};
use super::interface::writes::Writes;
use crate::ir::{Context, GlobalKind, Module, Result};
use crate::{ensure, error};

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
        let library =
            open(path).map_err(|error| error!(Link, format!("cannot load the library {path:?}: {error}")))?;
        self.libraries.push(library);
        Ok(())
    }

    /// What the user gave for `name`, which comes before anything else.
    pub fn given(&self, name: &[u8]) -> Option<&Symbol> {
        self.given.get(name)
    }

    /// Checks that what the user gave suits the module's declarations.
    pub(super) fn check(&self, ctx: &Context, module: Module) -> Result<()> {
        let writes = std::cell::LazyCell::new(|| Writes::new(ctx, module));
        for global in ctx.globals(module).filter(|&it| !ctx[it].props.linkage.is_local()) {
            let Some(symbol) = self.given(ctx.name(global)) else { continue };
            ensure!(
                ctx.is_declaration(global),
                Link,
                "symbols= gives ",
                global,
                ", but the module defines it"
            );
            let is_function = ctx[global].props.kind == GlobalKind::Function;
            match symbol {
                Symbol::Callback(_) => {
                    ensure!(
                        is_function,
                        Link,
                        global,
                        " is a variable, but symbols= gives a callable for it"
                    );
                }
                Symbol::Address(Pointer { extent: Some(extent), .. }) => {
                    ensure!(!is_function, Link, global, " is a function, but symbols= gives a buffer for it");
                    let size = super::data::size_and_align(ctx, global).0;
                    ensure!(
                        extent.bytes as u64 >= size,
                        Link,
                        global,
                        " takes ",
                        size,
                        " bytes, but its buffer has ",
                        extent.bytes
                    );
                    let is_safe = extent.writable || ctx[global].props.constant || !writes.may_write(global);
                    ensure!(
                        is_safe,
                        Link,
                        "the module may write to ",
                        global,
                        ", but its buffer is read-only"
                    );
                }
                Symbol::Address(_) => {}
            }
        }
        Ok(())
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

#[cfg(unix)]
fn open(path: &OsStr) -> std::result::Result<Library, libloading::Error> {
    use libloading::os::unix;
    // SAFETY: the user asked for this library, initialisers and all. RTLD_NOW turns a symbol
    // that it lacks into an error here, where lazy binding would end the process later.
    unsafe { unix::Library::open(Some(path), unix::RTLD_NOW | unix::RTLD_LOCAL) }.map(Library::from)
}

#[cfg(windows)]
fn open(path: &OsStr) -> std::result::Result<Library, libloading::Error> {
    // SAFETY: the user asked for this library, initialisers and all.
    unsafe { Library::new(path) }
}

/// The address of `name` in the C library. Only the older of Windows's two exports `printf`.
#[cfg(windows)]
pub(super) fn process_symbol(name: &[u8]) -> Option<usize> {
    static LIBRARIES: std::sync::LazyLock<Vec<Library>> = std::sync::LazyLock::new(|| {
        ["ucrtbase.dll", "msvcrt.dll"].iter().filter_map(|name| open(name.as_ref()).ok()).collect()
    });
    LIBRARIES.iter().find_map(|library| address_in(library, name))
}

/// The address of `name` in the C and maths libraries, or elsewhere in the process.
#[cfg(unix)]
pub(super) fn process_symbol(name: &[u8]) -> Option<usize> {
    let name = std::ffi::CString::new(name).ok()?;
    // SAFETY: a look-up by a terminated name. The default scope includes what irpy itself links.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}

fn address_in(library: &Library, name: &[u8]) -> Option<usize> {
    // SAFETY: only the address is taken.
    let symbol = unsafe { library.get::<*mut c_void>(name) }.ok()?;
    Some(*symbol as usize).filter(|&address| address != 0)
}
