//! Finding a name in shared libraries: those that the user gave, and the system's.

use std::ffi::{OsStr, c_void};
use std::sync::LazyLock;

use libloading::Library;

use crate::error;
use crate::ir::Result;

/// The libraries of one program, which stay loaded while it lives.
#[derive(Default)]
pub struct Libraries(Vec<Opened>);

struct Opened {
    library: Library,
    /// The same for every opening of one library.
    identity: usize,
}

impl Libraries {
    pub fn load(&mut self, path: &OsStr) -> Result<()> {
        let opened =
            open(path).map_err(|error| error!(Link, format!("cannot load the library {path:?}: {error}")))?;
        self.0.push(opened);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A look-up in a library also searches those that it needs. So this takes the first library that has the
    /// name itself; else the first whose needs have it, unless that is only the C library again.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        static C_LIBRARIES: LazyLock<[Option<usize>; 2]> =
            LazyLock::new(|| [&b"fflush"[..], b"cos"].map(|name| process_symbol(name).and_then(owner)));
        let found = || self.0.iter().filter_map(|it| Some((it.identity, address_in(&it.library, name)?)));
        let own = found().find(|&(library, address)| owner(address).is_none_or(|it| it == library));
        let needed = || found().find(|&(_, address)| !C_LIBRARIES.contains(&owner(address)));
        own.or_else(needed).map(|(_, address)| address)
    }
}

/// The address of `name` in the C library or elsewhere in the process, or among the routines that compilers
/// call where the processor lacks an operation.
pub fn system_symbol(name: &[u8]) -> Option<usize> {
    static ROUTINES: LazyLock<Vec<Library>> =
        LazyLock::new(|| open_all(&["libgcc_s.so.1", "libatomic.so.1"]));
    process_symbol(name).or_else(|| ROUTINES.iter().find_map(|library| address_in(library, name)))
}

fn open_all(names: &[&str]) -> Vec<Library> {
    names.iter().filter_map(|name| Some(open(name.as_ref()).ok()?.library)).collect()
}

fn address_in(library: &Library, name: &[u8]) -> Option<usize> {
    // SAFETY: only the address is taken.
    let symbol = unsafe { library.get::<*mut c_void>(name) }.ok()?;
    Some(*symbol as usize).filter(|&address| address != 0)
}

#[cfg(unix)]
fn open(path: &OsStr) -> std::result::Result<Opened, libloading::Error> {
    use libloading::os::unix;
    // SAFETY: the user asked for this library, initialisers and all. RTLD_NOW turns a symbol
    // that it lacks into an error here, where lazy binding would end the process later.
    unsafe {
        let handle = unix::Library::open(Some(path), unix::RTLD_NOW | unix::RTLD_LOCAL)?.into_raw();
        Ok(Opened { library: unix::Library::from_raw(handle).into(), identity: handle.addr() })
    }
}

/// The identity of the library in which `address` lies.
#[cfg(unix)]
fn owner(address: usize) -> Option<usize> {
    let mut place = std::mem::MaybeUninit::uninit();
    // SAFETY: the record is read only once filled in. Opening what is loaded already runs no code.
    unsafe {
        if libc::dladdr(address as *const c_void, place.as_mut_ptr()) == 0 {
            return None;
        }
        let handle = libc::dlopen(place.assume_init().dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if !handle.is_null() {
            libc::dlclose(handle);
        }
        Some(handle.addr())
    }
}

#[cfg(unix)]
fn process_symbol(name: &[u8]) -> Option<usize> {
    let name = std::ffi::CString::new(name).ok()?;
    // SAFETY: a look-up by a terminated name. The default scope includes what irpy itself links.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}

#[cfg(windows)]
fn open(path: &OsStr) -> std::result::Result<Opened, libloading::Error> {
    // SAFETY: the user asked for this library, initialisers and all.
    unsafe { Library::new(path) }.map(|library| Opened { library, identity: 0 })
}

/// Here a look-up searches one library only.
#[cfg(windows)]
fn owner(_address: usize) -> Option<usize> {
    None
}

/// Only the older of Windows's two C libraries exports `printf`.
#[cfg(windows)]
fn process_symbol(name: &[u8]) -> Option<usize> {
    static LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| open_all(&["ucrtbase.dll", "msvcrt.dll"]));
    LIBRARIES.iter().find_map(|library| address_in(library, name))
}
