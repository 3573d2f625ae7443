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

/// While it lasts, its thread is at work: it must not touch Python.
pub struct Guard<'a, T> {
    pub value: &'a mut T,
    turn: Turn<'a>,
}

/// The mutex, if it was needed.
pub struct Turn<'a>(Option<Box<(MutexGuard<'a, ()>, User<'a>)>>);

impl Turn<'_> {
    #[inline(always)]
    pub fn end(self) {
        if let Some(held) = self.0 {
            drop(held);
        }
    }
}

impl<'a, T> Guard<'a, T> {
    /// The value must not be used once the turn has ended.
    #[inline(always)]
    pub(super) fn into_parts(self) -> (&'a mut T, Turn<'a>) {
        (self.value, self.turn)
    }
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

    /// The value, unless another thread has the lock or waits for it.
    #[inline(always)]
    pub fn if_uncontended<'a>(&'a self, _py: Python<'a>) -> Option<Guard<'a, T>> {
        // SAFETY: no thread can announce itself until this one lets go of the GIL.
        if self.users.load(Relaxed) == 0 {
            Some(Guard { value: unsafe { &mut *self.value.get() }, turn: Turn(None) })
        } else {
            None
        }
    }

    #[inline]
    pub fn lock<'a>(&'a self, py: Python<'a>) -> Result<Guard<'a, T>, Unavailable> {
        if let Some(guard) = self.if_uncontended(py) {
            return Ok(guard);
        }
        let held = Some(Box::new(self.wait(py)?));
        // SAFETY: the mutex is held.
        Ok(Guard { value: unsafe { &mut *self.value.get() }, turn: Turn(held) })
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
