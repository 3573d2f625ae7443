//! State of the whole process that a forked child finds whole, whatever other threads were doing.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Held while any `ForkSafe` is in use, and by a thread that forks.
static BUSY: Mutex<()> = Mutex::new(());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct ForkSafe<T>(Mutex<T>);

impl<T> ForkSafe<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// `work` must not use another `ForkSafe`.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        #[cfg(unix)]
        make_forks_wait();
        let _busy = lock(&BUSY);
        work(&mut lock(&self.0))
    }
}

#[cfg(unix)]
fn make_forks_wait() {
    thread_local! {
        static HELD: std::cell::Cell<Option<MutexGuard<'static, ()>>> = const { std::cell::Cell::new(None) };
    }
    extern "C" fn before() {
        HELD.try_with(|held| held.set(Some(lock(&BUSY)))).ok();
    }
    extern "C" fn after() {
        HELD.try_with(|held| held.set(None)).ok();
    }
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handlers take and give back one lock, and this library is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
}
