//! Places in long work at which the host may stop it, as for Ctrl-C or a lack of memory.
//!
//! The host stops work by unwinding. So a checkpoint stands only between whole writes to a context, where
//! reverting the open transaction leaves it as it was.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The steps of a loop between two looks at the clock.
const STRIDE: usize = 256;
/// Less than this is always to be had.
const SMALL: usize = 1 << 20;

/// Is told how many bytes are about to be allocated at once.
pub type Watcher = fn(usize);

pub static WATCHER: OnceLock<Watcher> = OnceLock::new();
/// Set to have the watcher asked at the very next step.
pub static URGENT: AtomicBool = AtomicBool::new(false);

#[cold]
fn ask(bytes: usize) {
    WATCHER.get().inspect(|watcher| watcher(bytes));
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

/// For an allocation that may be far larger than any before it.
#[inline]
pub fn checkpoint_for(bytes: usize) {
    if bytes >= SMALL {
        ask(bytes);
    }
}
