//! `exit` and its kin raise in the host. Where a program's own code does end the process, through a library's call
//! of `exit` or on a thread with no caller to go back to, the programs are finished first.

#[cfg(unix)]
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Once, Weak};

use crate::runtime::fork::ForkSafe;
use crate::runtime::{Resident, Stop, host, traps};

/// Oldest first.
static PROGRAMS: ForkSafe<Vec<Weak<dyn Resident>>> = ForkSafe::new(Vec::new());

pub fn finish_at_process_exit(program: Weak<dyn Resident>) {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(hook_into_exit);
    PROGRAMS.with(|all| {
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
            all.reserve(all.len());
        }
        all.push(program);
    });
}

/// Ends the process for a program that called `exit`.
pub(in crate::runtime) fn exit(status: i32) -> ! {
    finish_all(status);
    host::take_reports().iter().for_each(|stop| _ = host::print(stop));
    std::process::exit(host::final_status(status))
}

fn has_caller() -> bool {
    traps::has_landing() || (cfg!(target_os = "linux") && host::knows_thread())
}

/// Takes the place of `exit`.
pub(in crate::runtime) extern "C" fn exit_call(status: i32) -> ! {
    if has_caller() { traps::raise(Stop::Exit(status)) } else { exit(status) }
}

/// The process in which the host runs. A child that a program has forked is another, and has no use for the host.
#[cfg(unix)]
static HOSTS_PROCESS: AtomicU32 = AtomicU32::new(0);

#[cfg(unix)]
pub(in crate::runtime) fn note_process() {
    if !traps::has_landing() {
        HOSTS_PROCESS.store(std::process::id(), Relaxed);
    }
}

#[cfg(unix)]
pub(in crate::runtime) fn exit_at_once(status: i32) -> ! {
    // SAFETY: it takes any status.
    unsafe { libc::_exit(host::final_status(status)) }
}

/// Takes the place of `_exit`.
#[cfg(unix)]
pub(in crate::runtime) extern "C" fn exit_at_once_call(status: i32) -> ! {
    if host::runs_alone() || HOSTS_PROCESS.load(Relaxed) != std::process::id() || !has_caller() {
        exit_at_once(status);
    }
    traps::raise(Stop::ExitAtOnce(status))
}

fn finish_all(status: i32) {
    while let Some(program) = PROGRAMS.with(Vec::pop) {
        let program: Option<Arc<dyn Resident>> = program.upgrade();
        program.inspect(|it| it.finish_with_process(status));
    }
}

/// The host's own exit has finished those programs that it safely could.
extern "C" fn on_library_exit(status: i32, _: usize) {
    if traps::has_landing() {
        traps::shielded(|| finish_all(status));
    }
}

fn hook_into_exit() {
    cfg_select! {
        all(target_os = "linux", target_env = "gnu") => {
            unsafe extern "C" {
                fn on_exit(handler: extern "C" fn(i32, usize), argument: usize) -> i32;
            }
            // SAFETY: Python never unloads an extension, so the handler stays.
            unsafe { on_exit(on_library_exit, 0) };
        }
        _ => {
            extern "C" fn without_status() {
                on_library_exit(0, 0);
            }
            // SAFETY: as above.
            unsafe { libc::atexit(without_status) };
        }
    }
}
