//! One object's record, and the memory that records are cut from.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

use super::addresses;
use crate::compile::objects::{ENTRY_BYTES, LEAST_ADDRESS, NULL_RECORD, WORD, dead, field};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of null, of the unknown object, and of functions.
    Other,
    Block,
    Slot,
    Variable,
    Buffer,
}

const KIND_BITS: u8 = 7;
const EXPOSED: u8 = 8;
const ARRAY: u8 = 16;
/// The end of what is not checked.
const BOUNDLESS: usize = 1 << 62;
/// The depth of a slot that has no record.
pub const NO_DEPTH: u32 = u32::MAX;

/// Machine code on any thread reads and writes it, so every field is atomic.
#[repr(C)]
pub struct Record {
    /// Its place in its home's list.
    pub(super) index: AtomicU32,
    state: AtomicU8,
    /// How many entries follow it in memory, for the table of a small object.
    room: u8,
    pub(super) stored: AtomicBool,
    pub(super) escaped: AtomicBool,
    /// The table's memory, which stays while machine code may be reading it; or a function's body.
    pub(super) storage: AtomicUsize,
    /// A block's shard, or how deep in the stack a slot was opened.
    pub(super) home: AtomicUsize,
    writable_end: AtomicUsize,
    start: AtomicUsize,
    end: AtomicUsize,
    pub(super) table: AtomicUsize,
    pub(super) stamp: AtomicUsize,
}

const _: () = assert!(
    offset_of!(Record, start) == field::START as usize
        && offset_of!(Record, end) == field::END as usize
        && offset_of!(Record, writable_end) == field::WRITABLE_END as usize
        && offset_of!(Record, table) == field::TABLE as usize
        && offset_of!(Record, stamp) == field::STAMP as usize
        && offset_of!(Record, storage) == field::BODY as usize
        && offset_of!(Record, index) == field::DEPTH as usize
        && offset_of!(Record, stored) == field::STORED as usize
        && offset_of!(Record, escaped) == field::ESCAPED as usize
        && size_of::<Record>() == field::OWN_ENTRIES as usize
        && offset_of!(Shared, null) - offset_of!(Shared, unknown) == NULL_RECORD as usize
);

/// All threads write these records' first bytes, which the gaps put in cache lines of their own.
#[repr(C, align(64))]
struct Shared {
    first_gap: [u8; 56],
    unknown: Record,
    second_gap: [u8; 64],
    null: Record,
    third_gap: [u8; 64],
    freed: Record,
}

static SHARED: Shared = Shared {
    first_gap: [0; 56],
    unknown: Record::new(LEAST_ADDRESS as usize, BOUNDLESS, 0),
    second_gap: [0; 64],
    null: Record::new(dead::NULL, 0, 0),
    third_gap: [0; 64],
    freed: Record::new(dead::FREED, 0, 0),
};

pub fn unknown() -> &'static Record {
    &SHARED.unknown
}

/// The record of a pointer that came without one.
pub fn of_foreign(address: usize) -> &'static Record {
    if address == 0 { &SHARED.null } else { &SHARED.unknown }
}

impl Record {
    const fn new(start: usize, end: usize, room: u8) -> Record {
        Record {
            start: AtomicUsize::new(start),
            end: AtomicUsize::new(end),
            writable_end: AtomicUsize::new(end),
            table: AtomicUsize::new(0),
            stamp: AtomicUsize::new(0),
            storage: AtomicUsize::new(0),
            home: AtomicUsize::new(0),
            index: AtomicU32::new(NO_DEPTH),
            state: AtomicU8::new(0),
            room,
            stored: AtomicBool::new(false),
            escaped: AtomicBool::new(false),
        }
    }

    /// Makes `count` dead records, each with `room` entries after it. There are none if memory is short.
    pub(super) fn make(count: usize, room: u8) -> impl DoubleEndedIterator<Item = &'static Record> {
        let each = size_of::<Record>() + usize::from(room) * ENTRY_BYTES as usize;
        // The second half of a record then starts a cache line, which its first entries fill.
        let lead = if room == 0 { 0 } else { field::START as usize };
        let memory = super::arena::take(lead + count * each);
        (0..if memory.is_null() { 0 } else { count }).map(move |number| {
            // SAFETY: each has its own aligned part of the memory, which is never freed.
            let record = unsafe {
                let place = memory.add(lead + number * each).cast::<Record>();
                place.write(Record::new(dead::FREED, 0, room));
                &*place
            };
            record.stamp.store(record.address(), Relaxed);
            record.forget_entries();
            record
        })
    }

    /// # Safety
    /// `address` is a record's.
    pub(super) unsafe fn at(address: usize) -> &'static Record {
        // SAFETY: the caller's promise; records last as long as the process.
        unsafe { &*std::ptr::with_exposed_provenance(address) }
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub(super) fn start(&self) -> usize {
        self.start.load(Relaxed)
    }

    pub(super) fn size(&self) -> usize {
        self.end.load(Relaxed).saturating_sub(self.start())
    }

    pub(super) fn room(&self) -> u8 {
        self.room
    }

    pub(super) fn is_writable(&self) -> bool {
        self.writable_end.load(Relaxed) != 0
    }

    pub(super) fn is_alive(&self) -> bool {
        self.start() > dead::RELEASED
    }

    pub(super) fn kind(&self) -> Kind {
        use Kind::*;
        [Other, Block, Slot, Variable, Buffer, Other, Other, Other]
            [usize::from(self.state.load(Relaxed) & KIND_BITS)]
    }

    /// Whether foreign code may read it, write it or free it at any time.
    pub(super) fn is_exposed(&self) -> bool {
        self.state.load(Relaxed) & EXPOSED != 0
    }

    pub(super) fn set_exposed(&self) {
        self.state.store(self.state.load(Relaxed) | EXPOSED, Relaxed);
        self.table.store(0, Relaxed);
    }

    /// Whether it is a block from `new_ndarray`, which the program may not free.
    pub(super) fn is_array(&self) -> bool {
        self.state.load(Relaxed) & ARRAY != 0
    }

    /// Such a block may outlive its program.
    pub(super) fn set_array(&self) {
        self.state.store(self.state.load(Relaxed) | ARRAY, Relaxed);
        self.escaped.store(true, Relaxed);
    }

    pub(super) fn has_left_program(&self) -> bool {
        self.escaped.load(Relaxed) || self.is_exposed()
    }

    pub(super) fn own_entries(&self) -> usize {
        self.address() + size_of::<Record>()
    }

    /// Gives a dead record an object.
    #[inline]
    pub(super) fn open(&self, kind: Kind, start: usize, size: usize, is_writable: bool) {
        self.start.store(start, Relaxed);
        self.end.store(start + size, Relaxed);
        self.writable_end.store(if is_writable { start + size } else { 0 }, Relaxed);
        self.state.store(kind as u8, Relaxed);
        self.stored.store(false, Relaxed);
        self.escaped.store(false, Relaxed);
        let words = size.div_ceil(WORD as usize);
        if size >= WORD as usize && words <= usize::from(self.room) {
            let entries = std::ptr::with_exposed_provenance_mut::<[usize; 2]>(self.own_entries());
            // SAFETY: it has room for that many, and nothing reads the table of a dead record.
            (0..words).for_each(|word| unsafe { (&raw mut (*entries.add(word))[1]).write_volatile(0) });
            self.storage.store(self.own_entries(), Relaxed);
            self.table.store(self.own_entries(), Relaxed);
        }
    }

    /// Of a live block.
    pub(super) fn set_size(&self, size: usize) {
        self.end.store(self.start() + size, Relaxed);
        self.writable_end.store(self.start() + size, Relaxed);
    }

    pub(super) fn open_function(&self, body: usize, stamp: usize) {
        self.open(Kind::Other, LEAST_ADDRESS as usize, BOUNDLESS, false);
        self.storage.store(body, Relaxed);
        self.stamp.store(stamp, Relaxed);
    }

    /// `reason` is one of `dead`.
    #[inline]
    pub(super) fn close(&self, reason: usize) {
        if self.storage.load(Relaxed) != 0 {
            self.drop_table();
        }
        self.end.store(0, Relaxed);
        self.writable_end.store(0, Relaxed);
        self.start.store(reason, Relaxed);
    }

    /// Breaks the seal of every entry that names this record.
    #[inline]
    pub(super) fn forget_entries(&self) {
        let next =
            self.stamp.load(Relaxed).wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(self.address() | 1);
        self.stamp.store(next, Relaxed);
    }
}

/// A pointer's object as the host keeps it between calls.
#[derive(Clone, Copy, Debug)]
pub struct Known {
    record: usize,
    start: usize,
    stamp: usize,
    /// For when the record has ended. A buffer may outlive that.
    otherwise: usize,
}

impl Known {
    /// For a pointer that has left its program, with the word that came beside it.
    ///
    /// # Safety
    /// `word` is 0 or a record's address.
    pub unsafe fn of(address: usize, word: usize) -> Option<Known> {
        // SAFETY: the caller's promise.
        let given = (word != 0).then(|| unsafe { Record::at(word) }).filter(|it| it.kind() != Kind::Other);
        let Some(record) = given else {
            addresses::live_block(address).inspect(|block| block.escaped.store(true, Relaxed));
            return None;
        };
        record.escaped.store(true, Relaxed);
        // Foreign code may have resized an exposed block.
        let may_change = record.kind() == Kind::Block && record.is_exposed() && record.is_alive();
        let (start, stamp) = (record.start(), record.stamp.load(Relaxed));
        let otherwise =
            if record.kind() == Kind::Buffer && record.is_alive() { unknown() } else { &SHARED.freed };
        (!may_change).then(|| Known { record: word, start, stamp, otherwise: otherwise.address() })
    }

    /// The word to pass beside the pointer now.
    pub fn word(self) -> usize {
        // SAFETY: `of` took it from a record.
        let record = unsafe { Record::at(self.record) };
        let is_same = record.start() == self.start && record.stamp.load(Relaxed) == self.stamp;
        if is_same { self.record } else { self.otherwise }
    }
}
