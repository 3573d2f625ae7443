//! The pointers that an object holds: what machine code leaves to the runtime.
//!
//! A record that has a table may lie in a frame, and is then read only as a `Head`.

use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, offset_of};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::record::{self, Kind, Record};
use super::{Objects, addresses, slots};
use crate::compile::objects::{ENTRY_BYTES, WORD as WORD_BYTES, field};

const WORD: usize = WORD_BYTES as usize;
const LARGEST_SEARCHED: usize = 1 << 14;

#[repr(C)]
pub struct Entry {
    seal: AtomicUsize,
    record: AtomicUsize,
}

const _: () = assert!(size_of::<Entry>() == ENTRY_BYTES as usize);

impl Entry {
    /// The record that was stored here, and the pointer if the object is still the same.
    pub fn get(&self) -> Option<(&'static Record, usize)> {
        // SAFETY: an entry holds 0 or a record's address.
        let record =
            Some(self.record.load(Relaxed)).filter(|&it| it != 0).map(|it| unsafe { Record::at(it) })?;
        Some((record, self.seal.load(Relaxed) ^ record.stamp.load(Relaxed)))
    }

    /// A broken seal gives a pointer that is nowhere near.
    fn pointee(&self) -> Option<&'static Record> {
        let (record, pointer) = self.get()?;
        (record.kind() != Kind::Other && record.is_alive() && pointer.abs_diff(record.start()) < 1 << 48)
            .then_some(record)
    }

    fn set(&self, pointer: usize, record: &Record) {
        self.seal.store(pointer ^ record.stamp.load(Relaxed), Relaxed);
        self.record.store(record.address(), Relaxed);
    }

    fn copy_from(&self, other: &Entry) {
        self.seal.store(other.seal.load(Relaxed), Relaxed);
        self.record.store(other.record.load(Relaxed), Relaxed);
    }
}

/// # Safety
/// `table` is 0, or the table of a live object of that size.
unsafe fn entries_at<'a>(table: usize, size: usize) -> &'a [Entry] {
    if table == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(table), size.div_ceil(WORD)) }
}

impl Record {
    /// Its address may now be written over an older entry's pointer.
    pub(super) fn note_hidden(&self) {
        if !self.escaped.load(Relaxed) {
            self.escaped.store(true, Relaxed);
            if self.kind() == Kind::Slot {
                slots::forget_around(self);
            }
        }
    }

    /// They are kept for an exposed object too, though machine code does not trust them.
    pub(super) fn entries(&self) -> &[Entry] {
        let storage = if self.kind() == Kind::Other { 0 } else { self.storage.load(Acquire) };
        // SAFETY: the table lasts as long as its object.
        unsafe { entries_at(storage, self.size()) }
    }

    pub(super) fn pointees(&self) -> impl Iterator<Item = &'static Record> {
        self.entries().iter().filter_map(Entry::pointee)
    }

    /// With no memory for a table, the object counts as foreign.
    fn make_table(&'static self) {
        if self.storage.load(Acquire) != 0 || self.kind() == Kind::Other {
            return;
        }
        // SAFETY: plain allocation.
        let table = unsafe { libc::calloc(self.size().div_ceil(WORD), size_of::<Entry>()) };
        if table.is_null() {
            return expose(self);
        }
        if self.storage.compare_exchange(0, table.expose_provenance(), AcqRel, Acquire).is_err() {
            // SAFETY: another thread was first, and none has seen this one.
            unsafe { libc::free(table) };
        } else if !self.is_exposed() {
            self.table.store(table.expose_provenance(), Release);
        }
    }

    /// Its table is not searched when it ends, since each call would pay for its whole size.
    fn is_large_buffer(&self) -> bool {
        self.kind() == Kind::Buffer && self.size() > LARGEST_SEARCHED
    }

    /// What it points to may have been read through an address that escaped, or by the buffer's owner.
    pub(super) fn drop_table(&self) {
        if !self.is_large_buffer() && (self.escaped.load(Relaxed) || self.kind() == Kind::Buffer) {
            self.pointees().for_each(|it| it.escaped.store(true, Relaxed));
        }
        let storage = self.storage.load(Relaxed);
        self.storage.store(0, Relaxed);
        self.table.store(0, Relaxed);
        if storage != self.own_entries() && self.kind() != Kind::Other {
            // SAFETY: `make_table` allocated it, and its object is gone.
            unsafe { libc::free(std::ptr::with_exposed_provenance_mut(storage)) };
        }
    }

    /// For a block that has moved to `new`. A large table moves too, as copying it each time would be quadratic.
    pub(super) fn hand_table_to(&'static self, new: &'static Record) {
        let storage = self.storage.load(Relaxed);
        if new.kind() == Kind::Other {
            return expose(self);
        }
        if self.is_exposed() {
            new.set_exposed();
        }
        if storage == 0 || storage == self.own_entries() || new.storage.load(Relaxed) != 0 {
            return new.make_table_like(self);
        }
        new.set_table(self.resized_table(new.size()));
        self.set_table(0);
        if new.storage.load(Relaxed) == 0 {
            new.set_exposed();
        }
    }

    /// For a block that has got another size in its place.
    pub(super) fn resize(&'static self, size: usize) {
        if self.storage.load(Relaxed) != 0 {
            self.set_table(self.resized_table(size));
        }
        self.set_size(size);
    }

    fn set_table(&self, table: usize) {
        self.storage.store(table, Relaxed);
        self.table.store(if self.is_exposed() { 0 } else { table }, Relaxed);
    }

    /// Its entries, in a table for an object of `size` that takes the place of the old. If memory is short there is
    /// none, and the object counts as foreign.
    fn resized_table(&'static self, size: usize) -> usize {
        let (old, had, needs) = (self.storage.load(Relaxed), self.entries().len(), size.div_ceil(WORD));
        let allocated =
            std::ptr::with_exposed_provenance_mut(if old == self.own_entries() { 0 } else { old });
        // SAFETY: `allocated` is null or the table's own block. The new one has room for `needs` entries.
        unsafe {
            let new = libc::realloc(allocated, needs * size_of::<Entry>()).cast::<Entry>();
            if new.is_null() {
                expose(self);
                libc::free(allocated);
                return 0;
            }
            if allocated.is_null() {
                new.copy_from_nonoverlapping(self.entries().as_ptr(), had.min(needs));
            }
            new.add(had.min(needs)).write_bytes(0, needs.saturating_sub(had));
            new.expose_provenance()
        }
    }

    fn make_table_like(&'static self, old: &Record) {
        if old.entries().iter().any(|it| it.get().is_some()) {
            self.make_table();
        }
        self.entries().iter().zip(old.entries()).for_each(|(to, from)| to.copy_from(from));
    }

    /// `pointer`, whose record is `pointee`, is stored at `offset` in this object.
    pub(super) fn note(&'static self, offset: usize, pointer: usize, pointee: &'static Record) {
        if pointee.address() != record::of_foreign(pointer).address() {
            self.make_table();
        }
        if self.is_exposed() {
            expose(pointee);
        }
        if let Some(entry) = self.entries().get(offset / WORD) {
            entry.set(pointer, pointee);
        }
        pointee.stored.store(true, Relaxed);
    }
}

/// Foreign code has the object, and so all that it points to. What is stored there later is exposed in its turn.
pub fn expose(record: &'static Record) {
    let (mut next, mut pending) = (Some(record), Vec::new());
    while let Some(record) = next {
        if record.kind() != Kind::Other && !record.is_exposed() {
            record.set_exposed();
            pending.extend(record.pointees().filter(|it| !it.is_exposed()));
        }
        next = pending.pop();
    }
}

pub extern "C" fn expose_pointer(record: &'static Record, address: usize) {
    match record.kind() {
        Kind::Other => addresses::live_block(address).into_iter().for_each(expose),
        _ => expose(record),
    }
}

pub extern "C" fn note_store(
    program: &Objects,
    container: &'static Record,
    offset: usize,
    pointer: usize,
    pointee: &'static Record,
) {
    if container.kind() == Kind::Other {
        program.note_foreign_store(pointee);
    } else {
        if container.is_large_buffer() {
            program.stored_may_have_left.store(true, Relaxed);
        }
        container.note(offset, pointer, pointee);
    }
}

/// The fields of a record that even one in a frame has.
#[repr(C)]
pub struct Head {
    _others: UnsafeCell<MaybeUninit<[u8; field::START as usize]>>,
    start: AtomicUsize,
    end: AtomicUsize,
    table: AtomicUsize,
}

const _: () =
    assert!(offset_of!(Head, end) == field::END as usize && offset_of!(Head, table) == field::TABLE as usize);

impl Head {
    fn size(&self) -> usize {
        self.end.load(Relaxed).saturating_sub(self.start.load(Relaxed))
    }

    fn entries(&self) -> &[Entry] {
        // SAFETY: the access that this is for has been checked, so the object is alive.
        unsafe { entries_at(self.table.load(Acquire), self.size()) }
    }

    /// The pointer that starts in the object's word with this number, and its offset.
    fn pointer_in(&self, word: usize) -> Option<(usize, usize, &'static Record)> {
        let (record, pointer) = self.entries().get(word)?.get()?;
        let mut offsets = (word * WORD..(word + 1) * WORD).filter(|at| at + WORD <= self.size());
        let start = std::ptr::with_exposed_provenance::<u8>(self.start.load(Relaxed));
        // SAFETY: the eight bytes lie within the live object.
        let offset =
            offsets.find(|&at| unsafe { start.add(at).cast::<usize>().read_unaligned() } == pointer)?;
        Some((offset, pointer, record))
    }
}

/// It comes before the copy of the bytes, and after their checks.
pub unsafe extern "C" fn copy_entries(
    program: &Objects,
    destination: *const Head,
    target: usize,
    source: &Head,
    first: usize,
    length: usize,
) {
    // SAFETY: machine code passes a record.
    let head = unsafe { &*destination };
    let theirs = source.entries();
    if length < WORD {
        return;
    }
    if theirs.is_empty() || first % WORD != target % WORD && !std::ptr::eq(head, source) {
        let overwritten =
            head.entries().iter().skip(target / WORD).take((target % WORD + length - WORD) / WORD + 1);
        // Reading first spares the pages that were never written.
        overwritten.filter(|it| it.get().is_some()).for_each(|it| it.record.store(0, Relaxed));
    }
    if theirs.is_empty() {
        return;
    }
    let (words, ours) = (first / WORD..(first + length - WORD) / WORD + 1, head.entries());
    let count = words.len();
    if first % WORD == target % WORD
        && let (Some(theirs), Some(ours)) =
            (theirs.get(words.clone()), ours.get(target / WORD..target / WORD + count))
    {
        let pairs = ours.iter().zip(theirs);
        return match target <= first {
            true => pairs.for_each(|(to, from)| to.copy_from(from)),
            false => pairs.rev().for_each(|(to, from)| to.copy_from(from)),
        };
    }
    for step in 0..count {
        let word = if target <= first { words.start + step } else { words.end - 1 - step };
        let Some((offset, pointer, record)) = source.pointer_in(word) else { continue };
        let Some(distance) = offset.checked_sub(first).filter(|it| it + WORD <= length) else { continue };
        match head.entries().get((target + distance) / WORD) {
            Some(entry) => entry.set(pointer, record),
            // SAFETY: a destination in a frame always has a table, so this one is a whole record.
            None => note_store(
                program,
                unsafe { Record::at(destination.addr()) },
                target + distance,
                pointer,
                record,
            ),
        }
    }
}

/// An entry that no longer counts is cleared, so that it brings no further call.
pub extern "C" fn note_read(container: &Head, first: usize, length: usize) {
    let entries = container.entries();
    for (word, entry) in entries.iter().enumerate().take((first + length).div_ceil(WORD)).skip(first / WORD) {
        match container.pointer_in(word) {
            Some((_, _, record)) => record.note_hidden(),
            None => entry.record.store(0, Relaxed),
        }
    }
}
