//! Tables in batches, for the unwinder of GCC 12 and earlier.
//!
//! That unwinder looks only at the entry which starts nearest below an address, so a batch is all the programs
//! whose code starts in one span of addresses. To change a batch is to register the new one and then withdraw
//! the old, so that a thread which is unwinding always finds its tables.

use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::time::{Duration, Instant};

const SPAN: usize = 1 << 16;
/// The unwinder reads a record for a moment after it has given up its lock. So one that it has used is kept for
/// this long after it is withdrawn.
const GRACE: Duration = Duration::from_secs(10);

/// Room for the unwinder's own record of an entry, which takes up to seven words.
type Words = [usize; 8];

unsafe extern "C" {
    fn __register_frame_info_table(tables: *const usize, record: NonNull<Words>);
    fn __deregister_frame_info(tables: *const usize) -> *mut Words;
}

struct UnwindRecord(NonNull<Words>);

// SAFETY: it owns its words, as a box does.
unsafe impl Send for UnwindRecord {}

impl UnwindRecord {
    fn new() -> UnwindRecord {
        UnwindRecord(NonNull::from(Box::leak(Box::default())))
    }

    /// Of one that is withdrawn. Its first word is the lowest address, which the first search works out.
    fn was_used(&self) -> bool {
        // SAFETY: the unwinder no longer writes to it.
        unsafe { self.0.as_ref()[0] != usize::MAX }
    }
}

impl Drop for UnwindRecord {
    fn drop(&mut self) {
        // SAFETY: `new` made the box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

struct Batch {
    /// `empty_table()`, the tables, and null.
    list: Vec<usize>,
    record: UnwindRecord,
}

/// The unwinder never withdraws a list that starts with four zero bytes, as the address of a table may.
fn empty_table() -> usize {
    static ENDS: [u32; 2] = [0; 2];
    let addresses = ENDS.each_ref().map(|end| std::ptr::from_ref(end).expose_provenance());
    if addresses[0] as u32 == 0 { addresses[1] } else { addresses[0] }
}

pub struct Batches {
    by_span: BTreeMap<usize, Batch>,
    withdrawn: VecDeque<(Instant, UnwindRecord)>,
}

impl Batches {
    pub const fn new() -> Batches {
        Batches { by_span: BTreeMap::new(), withdrawn: VecDeque::new() }
    }

    /// # Safety
    /// As for `Registration::new`.
    pub unsafe fn add(&mut self, code: usize, table: usize) {
        let list = [&[empty_table()], self.tables(code), &[table, 0]].concat();
        // SAFETY: the caller's promise, and the same of the others when they were added.
        unsafe { self.replace(code, Some(list)) };
    }

    pub fn remove(&mut self, code: usize, table: usize) {
        let tables = self.tables(code);
        let Some(index) = tables.iter().position(|&it| it == table) else { return };
        let rest = || [&[empty_table()], &tables[..index], &tables[index + 1..], &[0]].concat();
        let list = (tables.len() > 1).then(rest);
        // SAFETY: the others are still there.
        unsafe { self.replace(code, list) };
    }

    fn tables(&self, code: usize) -> &[usize] {
        self.by_span.get(&(code / SPAN)).map_or(&[], |batch| &batch.list[1..batch.list.len() - 1])
    }

    /// # Safety
    /// Each table of the list stays until it is removed.
    unsafe fn replace(&mut self, code: usize, list: Option<Vec<usize>>) {
        let old = match list.map(|list| Batch { list, record: UnwindRecord::new() }) {
            Some(new) => {
                // SAFETY: the caller's promise. The list and the record stay where they are until withdrawn.
                unsafe { __register_frame_info_table(new.list.as_ptr(), new.record.0) };
                self.by_span.insert(code / SPAN, new)
            }
            None => self.by_span.remove(&(code / SPAN)),
        };
        let Some(Batch { list, record }) = old else { return };
        // SAFETY: it was registered above.
        unsafe { __deregister_frame_info(list.as_ptr()) };
        if record.was_used() {
            while self.withdrawn.pop_front_if(|(since, _)| since.elapsed() > GRACE).is_some() {}
            self.withdrawn.push_back((Instant::now(), record));
        }
    }
}
