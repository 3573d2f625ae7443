//! The thread-local variables of shared libraries.
//!
//! The dynamic linker knows one by its library's number and its offset. Code gets the two as one word, a handle,
//! in place of an address. Zero stands for a weak variable that is missing.

const OFFSET_BITS: u32 = 40;

cfg_select! {
    target_os = "linux" => {
        unsafe extern "C" {
            fn __tls_get_addr(library_and_offset: &[usize; 2]) -> *mut u8;
        }

        /// `address` is what a look-up by name gave this thread. `None` if it is not thread-local.
        pub fn library_thread_local(address: usize) -> Option<usize> {
            type Search = (usize, Option<usize>);
            unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, search: *mut libc::c_void) -> i32 {
                // SAFETY: the linker describes a loaded library, and `search` is the one below.
                let (library, (address, handle)) = unsafe { (&*library, &mut *search.cast::<Search>()) };
                // SAFETY: it has that many headers.
                let headers = unsafe { std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
                let offset = address.wrapping_sub(library.dlpi_tls_data.addr());
                let is_inside = headers.iter().any(|it| it.p_type == libc::PT_TLS && (offset as u64) < it.p_memsz);
                *handle = is_inside.then_some(library.dlpi_tls_modid << OFFSET_BITS | offset);
                is_inside.into()
            }
            let mut search: Search = (address, None);
            // SAFETY: `visit` takes such a search.
            unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
            search.1
        }
    }
    _ => {
        unsafe fn __tls_get_addr(_library_and_offset: &[usize; 2]) -> *mut u8 {
            unreachable!("there are no handles here")
        }

        pub fn library_thread_local(_address: usize) -> Option<usize> {
            None
        }
    }
}

pub unsafe extern "C" fn address(handle: usize) -> *mut u8 {
    if handle == 0 {
        return std::ptr::null_mut();
    }
    // SAFETY: the handle is of a library that the program keeps loaded.
    unsafe { __tls_get_addr(&[handle >> OFFSET_BITS, handle & ((1 << OFFSET_BITS) - 1)]) }
}
