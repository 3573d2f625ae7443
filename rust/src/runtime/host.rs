//! What the runtime needs of the language that calls it, and the reports that wait for that language to run.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Stop;
use super::fork::ForkSafe;

pub struct Host {
    /// The address of a function in the host's interpreter.
    pub code: usize,
    /// Whether the host runs code on this thread.
    pub knows_thread: fn() -> bool,
    /// On such a thread: raises the failure there as soon as the foreign code in between has returned.
    pub raise_soon: fn(Stop),
    /// After that, if libffi made the call: raises it at once, where the host's caller expects that.
    pub tell_ctypes: fn(),
    /// Asks the host to call `take_reports` when it next runs. It waits for no other thread.
    pub remind: fn(),
    /// On the main thread: runs the host's handlers for the signals that have come.
    pub handle_signals: fn() -> Result<(), Stop>,
}

pub static HOST: OnceLock<Host> = OnceLock::new();

/// A thread that traps again and again, while the host can't run, must not fill the memory.
const MOST_REPORTS: usize = 1000;

/// The reports, and how many more there were.
static REPORTS: ForkSafe<(Vec<Stop>, usize)> = ForkSafe::new((Vec::new(), 0));
static HAS_REPORTS: AtomicBool = AtomicBool::new(false);

static RUNS_ALONE: AtomicBool = AtomicBool::new(false);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Says whether the process exists only to run one program, as an executable would. Then a trap on another thread is
/// printed at once, since `main` may be waiting for that thread. Returns whether one was since the last call.
pub fn set_runs_alone(runs_alone: bool) -> bool {
    RUNS_ALONE.store(runs_alone, Relaxed);
    HAS_FAILED.swap(false, Relaxed)
}

pub(super) fn runs_alone() -> bool {
    RUNS_ALONE.load(Relaxed)
}

/// The status with which a program that asks for `status` ends the process.
pub(super) fn final_status(status: i32) -> i32 {
    if HAS_FAILED.load(Relaxed) { 1 } else { status }
}

pub(super) fn tell_ctypes() {
    HOST.get().inspect(|host| (host.tell_ctypes)());
}

pub(super) fn knows_thread() -> bool {
    HOST.get().is_some_and(|host| (host.knows_thread)())
}

/// For a failure that no caller awaits. It waits for no other thread.
pub fn report(stop: Stop) {
    if runs_alone() && print(&stop) {
        return HAS_FAILED.store(true, Relaxed);
    }
    // Dropping a failure may run the host's code, so it happens after the lock is free.
    let _surplus = REPORTS.with(|(reports, more)| {
        if reports.len() == MOST_REPORTS {
            *more += 1;
            return Some(stop);
        }
        reports.push(stop);
        None
    });
    HAS_REPORTS.store(true, Relaxed);
    remind();
}

/// Returns false for a failure that only the host has words for.
pub(super) fn print(stop: &Stop) -> bool {
    use std::io::Write;
    let Stop::Trap(trap) = stop else { return false };
    writeln!(std::io::stderr(), "irpy: error: {}", trap.message).ok();
    true
}

#[inline]
pub(super) fn has_reports() -> bool {
    HAS_REPORTS.load(Relaxed)
}

pub(super) fn remind() {
    HOST.get().inspect(|host| (host.remind)());
}

pub fn take_reports() -> Vec<Stop> {
    HAS_REPORTS.store(false, Relaxed);
    let (mut reports, more) = REPORTS.with(std::mem::take);
    if let Some(last) = reports.last_mut() {
        last.note_others(more);
    }
    reports
}
