//! A mutex that costs nothing while the GIL is enough, which is unless some thread works without it.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::runtime::ForkAware;

/// The work that is given to it must not touch Python, so it can neither lose the GIL nor come back here. Only a
/// signal handler runs in the midst of work, once the GIL is released, and it is refused the lock.
#[derive(Default)]
pub struct Lock<T> {
    value: UnsafeCell<T>,
    mutex: ForkAware<()>,
    /// How many threads hold the mutex or wait for it. It changes only under the GIL.
    users: AtomicUsize,
    /// The thread that works without the GIL, or 0.
    worker: AtomicUsize,
}

// SAFETY: the value is used under the mutex, or under the GIL while the mutex has no user.
unsafe impl<T: Send> Sync for Lock<T> {}

/// Why waiting for the lock would never end.
pub enum Unavailable {
    HeldAtFork,
    HeldByThisThread,
}

struct User<'a>(&'a AtomicUsize);

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

fn thread_mark() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl<T: Send> Lock<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: UnsafeCell::new(value),
            mutex: ForkAware::default(),
            users: AtomicUsize::new(0),
            worker: AtomicUsize::new(0),
        }
    }

    fn announce(&self, _py: Python<'_>) -> Result<(User<'_>, &Mutex<()>), Unavailable> {
        let mutex = self.mutex.get().ok_or(Unavailable::HeldAtFork)?;
        if self.worker.load(Relaxed) == thread_mark() {
            return Err(Unavailable::HeldByThisThread);
        }
        self.users.fetch_add(1, Relaxed);
        Ok((User(&self.users), mutex))
    }

    #[cold]
    fn wait(&self, py: Python<'_>) -> Result<(MutexGuard<'_, ()>, User<'_>), Unavailable> {
        let (user, mutex) = self.announce(py)?;
        Ok((mutex.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner), user))
    }

    #[inline(always)]
    pub fn if_uncontended<R>(&self, _py: Python<'_>, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        // SAFETY: no thread can announce itself until this one lets go of the GIL.
        if self.users.load(Relaxed) == 0 { Some(work(unsafe { &mut *self.value.get() })) } else { None }
    }

    #[inline]
    pub fn with<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> R) -> Result<R, Unavailable> {
        let _held = if self.users.load(Relaxed) > 0 { Some(self.wait(py)?) } else { None };
        // SAFETY: as above, or else the mutex is held.
        Ok(work(unsafe { &mut *self.value.get() }))
    }

    /// `work` must not unwind.
    pub fn with_gil_released<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> R + Send,
    ) -> Result<R, Unavailable> {
        let (_user, mutex) = self.announce(py)?;
        Ok(py.detach(|| {
            let _guard = mutex.lock().unwrap_or_else(PoisonError::into_inner);
            self.worker.store(thread_mark(), Relaxed);
            // SAFETY: the mutex is held, and every other thread sees that it has a user.
            let result = work(unsafe { &mut *self.value.get() });
            self.worker.store(0, Relaxed);
            result
        }))
    }
}
