//! The C library keeps some of the pointers that it is given, and would follow them after their program has gone.
//!
//! `residents` knows whose each address is. Stand-ins for such functions note what the library holds, which is
//! taken back as the program goes. A program that calls one for which there is no stand-in is never unloaded.

mod residents;

cfg_select! {
    all(target_os = "linux", target_env = "gnu") => {
        mod glibc;
        pub(super) use self::glibc::stand_in;
        use self::glibc::take_back;
    }
    _ => {
        pub(super) fn stand_in(_name: &str) -> Option<*const ()> {
            None
        }

        fn take_back(_range: &std::ops::Range<usize>) {}
    }
}

pub(super) use self::residents::{Residence, images_gone};
pub use self::residents::{Residency, Resident, residency_at};

#[rustfmt::skip]
const KEEPERS: &[&str] = &[
    "signal", "sigaction", "sigaltstack", "pthread_atfork", "pthread_key_create", "at_quick_exit", "thrd_create",
    "setbuf", "setvbuf", "putenv", "openlog", "fopencookie", "funopen", "timer_create", "mq_notify",
    "getaddrinfo_a", "aio_read", "aio_write", "aio_fsync", "lio_listio", "aio_read64", "aio_write64",
    "aio_fsync64", "lio_listio64", "register_printf_function", "register_printf_specifier", "register_printf_type",
];

/// Parts of mangled names. Of C++: `set_terminate`, `set_new_handler`, the start of a `thread`, `locale::global` and
/// `basic_ios::imbue`. Of Rust: the start of `main` or of a thread, `panic::set_hook` and thread-local destructors.
#[rustfmt::skip]
const MANGLED_KEEPERS: &[&str] = &[
    "St13set_terminate", "St15set_new_handler", "6thread15_M_start_threadE", "6locale6globalE", "EE5imbueERKSt6locale",
    "2rt19lang_start_internal", "9panicking8set_hook", "12thread_local11destructors", "6Thread3new",
];

/// Whether a program that calls this function must stay loaded until the process ends.
pub fn keeps_pointers_for_good(name: &[u8]) -> bool {
    let Ok(name) = str::from_utf8(name) else { return false };
    if name.starts_with("_Z") || name.starts_with("_R") {
        return MANGLED_KEEPERS.iter().any(|part| name.contains(part));
    }
    KEEPERS.contains(&name) && stand_in(name).is_none()
}
