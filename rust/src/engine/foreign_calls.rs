//! Counts the calls that foreign code makes into a program, for a host that must know when none is running.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use crate::compile::interface::Signature;

thread_local! {
    /// How many calls this thread is in, and how many of those can hand a pointer to their caller.
    static DEPTH: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    /// Made when someone asks, and dropped as the outermost call ends.
    static TOKEN: RefCell<Option<Arc<()>>> = const { RefCell::new(None) };
}

/// The outermost call on a thread.
pub struct ForeignCall(Weak<()>);

impl ForeignCall {
    /// `None` too if foreign code could get a pointer from it, and use that after its end.
    pub fn on_this_thread() -> Option<ForeignCall> {
        let token =
            |token: &RefCell<Option<Arc<()>>>| Arc::downgrade(token.borrow_mut().get_or_insert_default());
        if matches!(DEPTH.get(), (1.., 0)) { TOKEN.try_with(token).ok().map(ForeignCall) } else { None }
    }

    pub fn is(&self, other: &ForeignCall) -> bool {
        self.0.ptr_eq(&other.0)
    }

    pub fn has_ended(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// Through its result, or through the memory behind a parameter.
pub(super) fn may_hand_out_pointers(signature: &Signature) -> bool {
    signature.result.has_pointer() || signature.parameters.iter().any(|parameter| parameter.may_write)
}

#[derive(Default)]
pub struct ForeignCalls {
    begun: AtomicU64,
    ended: AtomicU64,
}

impl ForeignCalls {
    pub(super) fn count<T>(&self, may_hand_out: bool, call: impl FnOnce() -> T) -> T {
        self.begun.fetch_add(1, SeqCst);
        let outer = DEPTH.get();
        DEPTH.set((outer.0 + 1, outer.1 + usize::from(may_hand_out)));
        let result = call();
        DEPTH.set(outer);
        if outer.0 == 0 {
            TOKEN.try_with(RefCell::take).ok();
        }
        self.ended.fetch_add(1, SeqCst);
        result
    }

    /// How many there have been; `None` while one is running.
    pub fn ended(&self) -> Option<u64> {
        let ended = self.ended.load(SeqCst);
        (self.begun.load(SeqCst) == ended).then_some(ended)
    }
}
