//! The stand-ins. Each has the signature of the function whose place it takes.

mod handlers;
mod keys;
mod signals;
mod storage;

use std::ops::Range;

pub fn stand_in(name: &str) -> Option<*const ()> {
    Some(match name {
        "signal" | "bsd_signal" | "ssignal" => signals::signal as *const (),
        "sysv_signal" | "__sysv_signal" => signals::signal_once as *const (),
        "sigset" => signals::set_and_unblock as *const (),
        "sigaction" | "__sigaction" => signals::set_action as *const (),
        "pthread_atfork" | "__register_atfork" => handlers::at_fork as *const (),
        "at_quick_exit" | "__cxa_at_quick_exit" => handlers::at_quick_exit as *const (),
        "quick_exit" => handlers::quick_exit as *const (),
        "pthread_key_create" | "__pthread_key_create" => keys::create as *const (),
        "pthread_key_delete" | "tss_delete" => keys::delete as *const (),
        "pthread_setspecific" => keys::set as *const (),
        "tss_create" => keys::create_for_c11 as *const (),
        "tss_set" => keys::set_for_c11 as *const (),
        "setvbuf" => storage::set_buffering as *const (),
        "setbuf" | "setbuffer" => storage::set_buffer as *const (),
        "putenv" => storage::put_in_environment as *const (),
        _ => return None,
    })
}

/// Makes the library forget every address in `range`, which is still mapped.
pub fn take_back(range: &Range<usize>) {
    signals::take_back(range);
    handlers::take_back(range);
    keys::take_back(range);
    storage::take_back(range);
}
