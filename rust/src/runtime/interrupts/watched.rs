//! The guards that machine code reads, in a list that a signal handler may walk.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::runtime::StackGuard;
use crate::runtime::fork::ForkSafe;

/// Slots are used again, and never freed.
struct GuardSlot {
    guard: AtomicPtr<StackGuard>,
    older: Option<&'static GuardSlot>,
}

static NEWEST: AtomicPtr<GuardSlot> = AtomicPtr::new(std::ptr::null_mut());
static VACANT: ForkSafe<Vec<&'static GuardSlot>> = ForkSafe::new(Vec::new());
/// How many walks are under way.
static WALKERS: AtomicUsize = AtomicUsize::new(0);

fn newest() -> Option<&'static GuardSlot> {
    // SAFETY: null, or a slot that was leaked.
    unsafe { NEWEST.load(SeqCst).as_ref() }
}

/// A guard is in the list while this lives.
pub struct Watch(&'static GuardSlot);

impl Watch {
    /// # Safety
    /// The guard outlives the result.
    pub unsafe fn new(guard: &StackGuard) -> Watch {
        let slot = VACANT.with(|vacant| {
            vacant.pop().unwrap_or_else(|| {
                let slot: &'static GuardSlot =
                    Box::leak(Box::new(GuardSlot { guard: AtomicPtr::default(), older: newest() }));
                NEWEST.store(std::ptr::from_ref(slot).cast_mut(), SeqCst);
                slot
            })
        });
        slot.guard.store(std::ptr::from_ref(guard).cast_mut(), SeqCst);
        Watch(slot)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.guard.store(std::ptr::null_mut(), SeqCst);
        while WALKERS.load(SeqCst) != 0 {
            std::thread::yield_now();
        }
        VACANT.with(|vacant| vacant.push(self.0));
    }
}

pub(in crate::runtime) fn for_each(visit: impl Fn(&StackGuard)) {
    WALKERS.fetch_add(1, SeqCst);
    for slot in std::iter::successors(newest(), |slot| slot.older) {
        // SAFETY: a watch outlasts every walk that may have seen its guard.
        unsafe { slot.guard.load(SeqCst).as_ref() }.inspect(|guard| visit(guard));
    }
    WALKERS.fetch_sub(1, SeqCst);
}

/// In the child of a fork, where the other threads are gone.
#[cfg(unix)]
pub(in crate::runtime) fn forget_walkers() {
    WALKERS.store(0, SeqCst);
}
