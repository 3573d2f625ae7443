//! Counts the calls that foreign code makes into a program, for a host that must know when none is running.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

#[derive(Default)]
pub struct ForeignCalls {
    begun: AtomicU64,
    ended: AtomicU64,
}

impl ForeignCalls {
    pub(super) fn count<T>(&self, call: impl FnOnce() -> T) -> T {
        self.begun.fetch_add(1, SeqCst);
        let result = call();
        self.ended.fetch_add(1, SeqCst);
        result
    }

    /// How many there have been; `None` while one is running.
    pub fn ended(&self) -> Option<u64> {
        let ended = self.ended.load(SeqCst);
        (self.begun.load(SeqCst) == ended).then_some(ended)
    }
}
