//! Finishes the programs when their own code ends the process: through a library's call of `exit`, as in `errx`,
//! or on a thread with no caller to go back to.

use std::sync::{Arc, Once, Weak};

use super::fork::ForkSafe;
use super::{Resident, traps};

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
pub(super) fn exit(status: i32) -> ! {
    finish_all(status);
    std::process::exit(status)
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
