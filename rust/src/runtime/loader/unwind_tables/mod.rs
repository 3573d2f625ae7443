//! Makes each program's `.eh_frame` known to the unwinder, so that backtraces and exceptions pass through it.
//!
//! From GCC 13 on, the unwinder keeps a tree, and each table is registered by itself. Before that it keeps a
//! list, which it walks for every removal and every frame, so there the tables of neighbours go in as one batch.

cfg_select! {
    all(target_os = "linux", target_env = "gnu") => {
        mod batches;
        mod libgcc;
        use self::libgcc::{add, remove};
    }
    _ => {
        unsafe fn add(_code: usize, _table: usize) {}
        unsafe fn remove(_code: usize, _table: usize) {}
    }
}

pub struct Registration {
    code: usize,
    table: usize,
}

impl Registration {
    /// # Safety
    /// `table` is a relocated `.eh_frame` that ends in four zero bytes, and it outlives the result. It describes
    /// the code of one program, which starts at `code`.
    pub unsafe fn new(code: usize, table: usize) -> Registration {
        // SAFETY: the caller's promise.
        unsafe { add(code, table) };
        Registration { code, table }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: `new` added it.
        unsafe { remove(self.code, self.table) };
    }
}
