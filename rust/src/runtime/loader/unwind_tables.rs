//! Makes a program's `.eh_frame` known to the unwinder, so that C++ exceptions can pass through it.
//!
//! Before GCC 13 the unwinder keeps a list, and dropping many programs would take quadratic time. So it is told
//! nothing until the process has a program that may throw.

use std::collections::BTreeSet;

use crate::runtime::fork::ForkSafe;

/// The tables that it has not been told of, or `None` once it is told of all. This also keeps a fork from
/// happening while the unwinder's own lock is taken.
static WAITING: ForkSafe<Option<BTreeSet<usize>>> = ForkSafe::new(Some(BTreeSet::new()));

cfg_select! {
    all(target_os = "linux", target_env = "gnu") => {
        unsafe extern "C" {
            fn __register_frame(table: usize);
            fn __deregister_frame(table: usize);
        }
    }
    _ => {
        unsafe fn __register_frame(_table: usize) {}
        unsafe fn __deregister_frame(_table: usize) {}
    }
}

pub fn expect_exceptions() {
    // SAFETY: the promises that were made to `Registration::new`.
    WAITING.with(|waiting| {
        waiting.take().into_iter().flatten().for_each(|table| unsafe { __register_frame(table) })
    });
}

pub struct Registration(usize);

impl Registration {
    /// # Safety
    /// `table` is a relocated `.eh_frame` that ends in four zero bytes, and it outlives the result.
    pub unsafe fn new(table: usize) -> Registration {
        WAITING.with(|waiting| match waiting {
            Some(tables) => _ = tables.insert(table),
            // SAFETY: the caller's promise.
            None => unsafe { __register_frame(table) },
        });
        Registration(table)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        WAITING.with(|waiting| match waiting {
            Some(tables) => _ = tables.remove(&self.0),
            // SAFETY: every table is registered by now.
            None => unsafe { __deregister_frame(self.0) },
        });
    }
}
