//! Locks for which a forked child never waits in vain, whatever other threads were doing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// Held while any `ForkSafe` is in use, and by a thread that forks.
static BUSY: Mutex<()> = Mutex::new(());

/// How many forks lie between the first process and this one.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(super) fn generation() -> usize {
    GENERATION.load(Relaxed)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For short work on state of the whole process: a fork waits for it to end.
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

/// For work too long for a fork to wait for. What a thread held at the fork is lost to the child.
pub struct ForkAware<T> {
    mutex: Mutex<T>,
    /// The last process in which the mutex was known to be of use.
    generation: AtomicUsize,
}

impl<T: Default> Default for ForkAware<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> ForkAware<T> {
    pub fn new(value: T) -> Self {
        #[cfg(unix)]
        make_forks_wait();
        Self { mutex: Mutex::new(value), generation: AtomicUsize::new(GENERATION.load(Relaxed)) }
    }

    /// `None` if it is lost.
    pub fn get(&self) -> Option<&Mutex<T>> {
        let is_current = || self.generation.load(Relaxed) == GENERATION.load(Relaxed);
        if !is_current() {
            // One at a time, so that no thread takes another's attempt for the parent's hold.
            let _busy = lock(&BUSY);
            if !is_current() && matches!(self.mutex.try_lock(), Err(TryLockError::WouldBlock)) {
                return None;
            }
            self.generation.store(GENERATION.load(Relaxed), Relaxed);
        }
        Some(&self.mutex)
    }

    pub fn lock(&self) -> Option<MutexGuard<'_, T>> {
        self.get().map(lock)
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
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        super::interrupts::watched::forget_walkers();
        super::become_main_thread();
        after();
    }
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handlers take and give back one lock, and this library is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) });
}
