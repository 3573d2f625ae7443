//! Makes a program's `.eh_frame` known to the unwinder, so that C++ exceptions can pass through it.

use crate::runtime::fork::ForkSafe;

/// The unwinder has a lock of its own, which a forked child must not find taken.
static UNWINDER: ForkSafe<()> = ForkSafe::new(());

#[cfg(all(target_os = "linux", target_env = "gnu"))]
unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

pub struct Registration(usize);

impl Registration {
    /// # Safety
    /// `table` is a relocated `.eh_frame` that ends in four zero bytes, and it outlives the result.
    pub unsafe fn new(table: usize) -> Registration {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: the caller's promise.
        UNWINDER.with(|()| unsafe { __register_frame(table) });
        Registration(table)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it was registered in `new`.
        UNWINDER.with(|()| unsafe { __deregister_frame(self.0) });
    }
}
