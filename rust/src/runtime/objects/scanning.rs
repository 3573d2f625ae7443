//! Finds the buffers that a program's variables and heap still point to.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Objects;
use super::loans::lasting_records;
use super::record::{Kind, Record};
use crate::compile::objects::WORD as WORD_BYTES;

const WORD: usize = WORD_BYTES as usize;
/// Above these, a pointer may carry a tag.
const ADDRESS_BITS: u32 = 48;
/// A variable up to this size is read even if it has never held a pointer that had a record.
const ALWAYS_READ: usize = 1 << 16;
/// A larger block that has left the program is judged by its table alone.
const LARGEST_COPIED: usize = 1 << 26;

struct Search<'a> {
    spans: &'a [Range<usize>],
    /// The spans' numbers by their starts, each with the furthest end so far.
    order: Vec<(usize, usize)>,
    found: Vec<bool>,
    /// Found, and not yet searched themselves.
    pending: Vec<usize>,
    /// Whether any of them may be stored as a number, where there is no table.
    as_numbers: bool,
}

impl Objects {
    /// For each buffer, whether something points into it or to its end. No code of the program's may be running.
    pub fn points_into(&self, spans: &[Range<usize>]) -> Vec<bool> {
        if self.hides_buffers.load(Relaxed) {
            return vec![true; spans.len()];
        }
        let mut search = Search::new(spans);
        self.for_each_object(|record| search.read(record));
        while let Some(buffer) = search.pending.pop() {
            lasting_records(&spans[buffer]).into_iter().for_each(|record| search.read(record));
        }
        search.found
    }
}

impl<'a> Search<'a> {
    fn new(spans: &'a [Range<usize>]) -> Self {
        let mut order: Vec<(usize, usize)> = (0..spans.len()).map(|number| (number, 0)).collect();
        order.sort_by_key(|&(number, _)| spans[number].start);
        order.iter_mut().fold(0, |furthest, (number, end)| {
            *end = spans[*number].end.max(furthest);
            *end
        });
        let as_numbers = spans.iter().flat_map(lasting_records).any(Record::has_left_program);
        Search { spans, order, found: vec![false; spans.len()], pending: Vec::new(), as_numbers }
    }

    fn mark(&mut self, address: usize) {
        let before = &self.order[..self.order.partition_point(|it| self.spans[it.0].start <= address)];
        for &(number, _) in before.iter().rev().take_while(|&&(_, furthest)| address <= furthest) {
            if address <= self.spans[number].end && !std::mem::replace(&mut self.found[number], true) {
                self.pending.push(number);
            }
        }
    }

    fn read(&mut self, record: &Record) {
        let (start, size, kind) = (record.start(), record.size(), record.kind());
        let may_hold_one = !record.entries().is_empty()
            || self.as_numbers && kind != Kind::Buffer && !record.is_array()
            || kind == Kind::Variable && size <= ALWAYS_READ;
        if kind == Kind::Other || !record.is_writable() || !may_hold_one {
            return;
        }
        if kind != Kind::Block || !record.has_left_program() {
            // SAFETY: the object is alive, and no code that could write to it is running.
            let bytes = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), size) };
            return self.read_bytes(record, bytes);
        }
        match Some(size).filter(|&it| it <= LARGEST_COPIED).and_then(|size| copy_if_mapped(start, size)) {
            Some(bytes) => self.read_bytes(record, &bytes),
            None => {
                record.pointees().filter(|it| it.kind() == Kind::Buffer).for_each(|it| self.mark(it.start()))
            }
        }
    }

    fn read_bytes(&mut self, record: &Record, bytes: &[u8]) {
        for (number, entry) in record.entries().iter().enumerate() {
            // Such a pointer may lie outside its buffer, and at any alignment.
            if let Some((buffer, pointer)) = entry.get().filter(|(it, _)| it.kind() == Kind::Buffer)
                && bytes[number * WORD..].windows(WORD).take(WORD).any(|it| it == pointer.to_ne_bytes())
            {
                self.mark(buffer.start());
            }
        }
        for &word in bytes.as_chunks().0 {
            self.mark(usize::from_ne_bytes(word) & ((1 << ADDRESS_BITS) - 1));
        }
    }
}

/// Foreign code may have freed the block, so the system reads it.
#[cfg(target_os = "linux")]
fn copy_if_mapped(start: usize, size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0u8; size];
    let to = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: size };
    let from = libc::iovec { iov_base: std::ptr::without_provenance_mut(start), iov_len: size };
    // SAFETY: it writes only to `bytes`, and fails if the source can't be read.
    (unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) } == size as isize).then_some(bytes)
}

#[cfg(not(target_os = "linux"))]
fn copy_if_mapped(_start: usize, _size: usize) -> Option<Vec<u8>> {
    None
}
