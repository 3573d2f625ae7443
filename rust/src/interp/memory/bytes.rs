//! The bytes of an allocation: the interpreter's own, or a buffer that the caller lends.
#![allow(unsafe_code)]

use std::ptr::NonNull;

/// Memory of the host that a program may use, and no byte more.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct HostBuffer {
    start: NonNull<u8>,
    len: usize,
    writable: bool,
}

// SAFETY: `new` requires memory that any thread may use.
unsafe impl Send for HostBuffer {}
// SAFETY: as above.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    /// # Safety
    /// The `len` bytes at `address` must stay readable from any thread, and writable if `writable`,
    /// for as long as they are lent to a `Memory`.
    pub unsafe fn new(address: usize, len: usize, writable: bool) -> HostBuffer {
        match NonNull::new(std::ptr::with_exposed_provenance_mut(address)) {
            Some(start) => HostBuffer { start, len, writable },
            None => HostBuffer { start: NonNull::dangling(), len: 0, writable },
        }
    }

    pub fn address(&self) -> usize {
        self.start.as_ptr() as usize
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_writable(&self) -> bool {
        self.writable
    }

    /// Both as one buffer, if they share a byte and are alike in being writable.
    pub(super) fn merged(self, later: HostBuffer) -> Option<HostBuffer> {
        let gap = later.address().checked_sub(self.address())?;
        (gap < self.len && self.writable == later.writable)
            .then(|| HostBuffer { len: self.len.max(gap + later.len), ..self })
    }
}

#[derive(Clone)]
pub(super) enum Bytes {
    Owned(Vec<u8>),
    Lent(HostBuffer),
}

impl Bytes {
    #[inline]
    pub fn get(&self) -> &[u8] {
        match self {
            Bytes::Owned(bytes) => bytes,
            // SAFETY: the contract of `HostBuffer::new`.
            Bytes::Lent(buffer) => unsafe { std::slice::from_raw_parts(buffer.start.as_ptr(), buffer.len) },
        }
    }

    /// Empty for a buffer that is not writable.
    #[inline]
    pub fn get_mut(&mut self) -> &mut [u8] {
        match self {
            Bytes::Owned(bytes) => bytes,
            Bytes::Lent(HostBuffer { writable: false, .. }) => &mut [],
            // SAFETY: the contract of `HostBuffer::new`. Buffers may overlap, but `Memory` never
            // holds a slice of one allocation while it writes to another.
            Bytes::Lent(buffer) => unsafe {
                std::slice::from_raw_parts_mut(buffer.start.as_ptr(), buffer.len)
            },
        }
    }
}
