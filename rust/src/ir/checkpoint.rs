//! Places in long work at which the host may stop it, as for Ctrl-C or a lack of memory.
//!
//! The host stops work by unwinding. So a checkpoint stands only between whole writes to a context, where
//! reverting the open transaction leaves it as it was.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The steps of a loop between two looks at the clock. It is prime, since ids often rise by a fixed step.
const STRIDE: usize = 251;
/// Less than this is always to be had.
const SMALL: usize = 1 << 20;

pub struct Watcher {
    /// Is told how many bytes are about to be allocated at once.
    pub memory: fn(usize),
    pub signals: fn(),
}

pub static WATCHER: OnceLock<Watcher> = OnceLock::new();
/// Set to have the watcher asked at the very next step.
pub static URGENT: AtomicBool = AtomicBool::new(false);

#[cold]
fn ask(bytes: usize) {
    if let Some(watcher) = WATCHER.get() {
        (watcher.memory)(bytes);
        (watcher.signals)();
    }
}

#[cold]
fn ask_for_signals() {
    WATCHER.get().inspect(|watcher| (watcher.signals)());
}

#[inline]
pub fn checkpoint() {
    ask(0);
}

/// For each step of a loop. Any number that varies from step to step will do, such as an id.
#[inline(always)]
pub fn checkpoint_at(step: usize) {
    if step % STRIDE == STRIDE - 1 || URGENT.load(Relaxed) {
        ask(0);
    }
}

/// As `checkpoint_at`, in code that also serves edits outside a transaction. Only signals stop work here, and the host
/// looks for those only in work that it can undo.
#[inline(always)]
pub fn signal_point_at(step: usize) {
    if step % STRIDE == STRIDE - 1 {
        ask_for_signals();
    }
}

/// For an allocation that may be far larger than any before it.
#[inline]
pub fn checkpoint_for(bytes: usize) {
    if bytes >= SMALL {
        ask(bytes);
    }
}
