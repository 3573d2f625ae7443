//! Registers tables in the way that suits the unwinder of this process.

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

use super::batches::Batches;
use crate::runtime::fork::ForkSafe;

unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

/// This also keeps a fork from happening while we have the unwinder's own lock.
static BATCHES: ForkSafe<Batches> = ForkSafe::new(Batches::new());

/// # Safety
/// As for `Registration::new`.
pub unsafe fn add(code: usize, table: usize) {
    let keeps_list = *KEEPS_LIST;
    // SAFETY: the caller's promise.
    BATCHES.with(|batches| unsafe { if keeps_list { batches.add(code, table) } else { __register_frame(table) } });
}

/// # Safety
/// The table was added, and is still there.
pub unsafe fn remove(code: usize, table: usize) {
    // SAFETY: the caller's promise.
    BATCHES.with(|batches| unsafe { if *KEEPS_LIST { batches.remove(code, table) } else { __deregister_frame(table) } });
}

/// Whether the unwinder is GCC's, and from before version 13, which added this routine for `bfloat`.
static KEEPS_LIST: LazyLock<bool> = LazyLock::new(|| {
    let mut place = std::mem::MaybeUninit::uninit();
    // SAFETY: the record is read only once filled in. The library is one that irpy links, so it is loaded, and stays.
    unsafe {
        if libc::dladdr(__register_frame as *const c_void, place.as_mut_ptr()) == 0 {
            return false;
        }
        let path = place.assume_init().dli_fname;
        let library = libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        CStr::from_ptr(path).to_string_lossy().contains("libgcc_s")
            && !library.is_null()
            && libc::dlsym(library, c"__truncsfbf2".as_ptr()).is_null()
    }
});
