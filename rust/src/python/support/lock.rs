//! A mutex that costs nothing while the GIL is enough, which is unless some thread works without it.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::MutexExt;

/// The work that is given to it must not touch Python, so it can neither lose the GIL nor come back here.
#[derive(Default)]
pub struct Lock<T> {
    value: UnsafeCell<T>,
    mutex: Mutex<()>,
    /// How many threads hold the mutex or wait for it. It changes only under the GIL.
    users: AtomicUsize,
}

// SAFETY: the value is used under the mutex, or under the GIL while the mutex has no user.
unsafe impl<T: Send> Sync for Lock<T> {}

struct User<'a>(&'a AtomicUsize);

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl<T: Send> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { value: UnsafeCell::new(value), mutex: Mutex::new(()), users: AtomicUsize::new(0) }
    }

    fn announce(&self, _py: Python<'_>) -> User<'_> {
        self.users.fetch_add(1, Relaxed);
        User(&self.users)
    }

    #[inline(always)]
    pub fn if_uncontended<R>(&self, _py: Python<'_>, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        // SAFETY: no thread can announce itself until this one lets go of the GIL.
        if self.users.load(Relaxed) == 0 { Some(work(unsafe { &mut *self.value.get() })) } else { None }
    }

    #[inline]
    pub fn with<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> R) -> R {
        let is_contended = self.users.load(Relaxed) > 0;
        let _user = is_contended.then(|| self.announce(py));
        let _guard =
            is_contended.then(|| self.mutex.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner));
        // SAFETY: as above, or else the mutex is held.
        work(unsafe { &mut *self.value.get() })
    }

    pub fn with_gil_released<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> R + Send) -> R {
        let _user = self.announce(py);
        py.detach(|| {
            let _guard = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: the mutex is held, and every other thread sees that it has a user.
            work(unsafe { &mut *self.value.get() })
        })
    }
}
