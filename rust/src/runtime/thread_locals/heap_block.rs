//! The memory of one copy of a variable.

use std::alloc::{Layout, alloc, dealloc};

pub(super) struct HeapBlock {
    start: *mut u8,
    layout: Layout,
}

impl HeapBlock {
    pub fn new(layout: Layout) -> Option<HeapBlock> {
        let layout = Layout::from_size_align(layout.size().max(1), layout.align()).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc(layout) };
        (!start.is_null()).then(|| HeapBlock { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.start, self.layout) }
    }
}
