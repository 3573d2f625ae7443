//! The pages that hold one program's code and data, given back when the program goes.
#![allow(unsafe_code)]

use std::collections::TryReserveError;

use cranelift_jit::{ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider};

use crate::error;
use crate::ir::Result;

/// No system's pages are larger.
const LARGEST_PAGE: usize = 1 << 16;

/// One mapping, code first, so that code reaches data by a short offset. Pages start as zeros and
/// cost nothing until touched.
pub struct Memory {
    arena: ArenaMemoryProvider,
    code: (usize, usize),
    data: (usize, usize),
}

// SAFETY: a shared `Memory` only tells addresses.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(code_size: usize, data_size: usize, data_align: usize) -> Result<Memory> {
        let refused = |error: &dyn std::fmt::Display| {
            error!(Unsupported, format!("no memory for a program with {data_size} bytes of globals: {error}"))
        };
        let padded = data_size + data_align;
        let mut arena = ArenaMemoryProvider::new_with_size(code_size + padded + 2 * LARGEST_PAGE)
            .map_err(|error| refused(&error))?;
        // The arena reserves without committing, and panics if the system then refuses the pages.
        probe(padded).map_err(|error| refused(&error))?;
        let mut allocate = |size: usize, kind| arena.allocate(size.max(1), 1, kind).map_err(|e| refused(&e));
        let code = allocate(code_size, JITMemoryKind::Executable)? as usize;
        let data = allocate(padded, JITMemoryKind::Writable)? as usize;
        Ok(Memory { arena, code: (code, code_size), data: (data.next_multiple_of(data_align), data_size) })
    }

    pub fn code_address(&self) -> usize {
        self.code.0
    }

    pub fn data_address(&self) -> usize {
        self.data.0
    }

    /// Lets `fill` write the code and the data, then makes the code executable and read-only.
    pub fn fill(mut self, fill: impl FnOnce(&mut [u8], &mut [u8]) -> Result<()>) -> Result<Memory> {
        // SAFETY: both ranges were allocated in `new`, are disjoint, and are still writable.
        let [code, data] = [self.code, self.data]
            .map(|(start, size)| unsafe { std::slice::from_raw_parts_mut(start as *mut u8, size) });
        fill(code, data)?;
        self.arena.finalize(BranchProtection::None).map_err(|error| error!(Internal, error.to_string()))?;
        Ok(self)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: every callable keeps its program, and so this memory, alive.
        unsafe { self.arena.free_memory() }
    }
}

/// Asks whether the system would commit `size` bytes.
fn probe(size: usize) -> std::result::Result<(), TryReserveError> {
    let mut bytes = Vec::<u8>::new();
    let outcome = bytes.try_reserve_exact(if size < 1 << 24 { 0 } else { size });
    std::hint::black_box(bytes);
    outcome
}
