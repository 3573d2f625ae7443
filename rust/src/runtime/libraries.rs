//! Finding a name in shared libraries: those that the user gave, and the system's.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString, c_void};
use std::sync::LazyLock;

use libloading::Library;

use crate::error;
use crate::ir::Result;

/// The libraries of one program, which stay loaded while it lives.
#[derive(Default)]
pub struct Libraries {
    opened: Vec<Opened>,
    /// Those that were running before the first was opened.
    earlier_threads: BTreeSet<OsString>,
}

fn running_threads() -> BTreeSet<OsString> {
    std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten().map(|it| it.file_name()).collect()
}

impl Drop for Libraries {
    /// A thread that has started since may be a library's own, as OpenMP's are, and would lose its code.
    fn drop(&mut self) {
        if !self.opened.is_empty() && !running_threads().is_subset(&self.earlier_threads) {
            std::mem::forget(std::mem::take(&mut self.opened));
        }
    }
}

struct Opened {
    library: Library,
    /// The same for every opening of one library.
    identity: usize,
}

impl Libraries {
    pub fn load(&mut self, path: &OsStr) -> Result<()> {
        if self.opened.is_empty() {
            self.earlier_threads = running_threads();
        }
        let opened =
            open(path).map_err(|error| error!(Link, format!("cannot load the library {path:?}: {error}")))?;
        self.opened.push(opened);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.opened.is_empty()
    }

    /// A look-up in a library also searches those that it needs. So this takes the first library that has the
    /// name itself; else the first whose needs have it, unless that is only the C library again.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        static C_LIBRARIES: LazyLock<[Option<usize>; 2]> =
            LazyLock::new(|| [&b"fflush"[..], b"cos"].map(|name| process_symbol(name).and_then(owner)));
        let found =
            || self.opened.iter().filter_map(|it| Some((it.identity, address_in(&it.library, name)?)));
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
    process_symbol(name)
        .or_else(|| ROUTINES.iter().find_map(|library| address_in(library, name)))
        .or_else(|| processor_model(name))
}

/// What `__builtin_cpu_supports` reads. libgcc has it under an old version only, which a plain look-up skips.
fn processor_model(name: &[u8]) -> Option<usize> {
    let name = [c"__cpu_model", c"__cpu_indicator_init"].into_iter().find(|it| it.to_bytes() == name)?;
    cfg_select! {
        all(target_os = "linux", target_env = "gnu") => {
            // SAFETY: a look-up by terminated names, in a library that irpy itself links.
            let address = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), c"GCC_4.8.0".as_ptr()) };
            (!address.is_null()).then_some(address as usize)
        }
        _ => { let _ = name; None }
    }
}

/// Whether `address` lies in a part of a library that can't be run.
#[cfg(target_os = "linux")]
pub fn is_library_data(mut address: usize) -> bool {
    const CODE: i32 = 1;
    const DATA: i32 = 2;
    unsafe extern "C" fn search(library: *mut libc::dl_phdr_info, _: usize, address: *mut c_void) -> i32 {
        // SAFETY: the system passes a library's record, and the word that it was given.
        let (library, address) = unsafe { (&*library, *address.cast::<usize>()) };
        // SAFETY: the record has that many headers.
        let mut parts = (0..library.dlpi_phnum.into()).map(|index| unsafe { &*library.dlpi_phdr.add(index) });
        let offset = (address as u64).wrapping_sub(library.dlpi_addr);
        parts
            .find(|it| it.p_type == libc::PT_LOAD && offset.wrapping_sub(it.p_vaddr) < it.p_memsz)
            .map_or(0, |it| if it.p_flags & libc::PF_X == 0 { DATA } else { CODE })
    }
    // SAFETY: `search` takes this word, which outlives the call.
    let found = unsafe { libc::dl_iterate_phdr(Some(search), (&raw mut address).cast()) };
    found == DATA || (found != CODE && super::library_thread_local(address).is_some())
}

#[cfg(not(target_os = "linux"))]
pub fn is_library_data(_address: usize) -> bool {
    false
}

/// The address of `name` in the library in which `address` lies.
#[cfg(unix)]
pub(super) fn symbol_beside(address: usize, name: &std::ffi::CStr) -> Option<usize> {
    let library = owner(address).filter(|&it| it != 0)?;
    // SAFETY: a library's identity is its handle, and the caller has an address in it, so it is loaded.
    Some(unsafe { libc::dlsym(library as *mut c_void, name.as_ptr()) } as usize).filter(|&it| it != 0)
}

#[cfg(windows)]
pub(super) fn symbol_beside(_address: usize, _name: &std::ffi::CStr) -> Option<usize> {
    None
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
