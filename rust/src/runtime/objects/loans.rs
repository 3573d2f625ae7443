//! The record of a buffer that the host lends to checked code.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::record::{Kind, Record};
use crate::compile::objects::dead;
use crate::runtime::fork::ForkSafe;

const RECORDS_AT_ONCE: usize = 8;
/// A thread with more gives them to the others.
const MOST_KEPT: usize = 64;

static SHARED: ForkSafe<Vec<&'static Record>> = ForkSafe::new(Vec::new());

struct Spare(Vec<&'static Record>);

impl Drop for Spare {
    fn drop(&mut self) {
        SHARED.with(|shared| shared.append(&mut self.0));
    }
}

thread_local! {
    static SPARE: RefCell<Spare> = const { RefCell::new(Spare(Vec::new())) };
}

/// A dead record with no room for a table.
#[inline]
pub(super) fn take_record() -> Option<&'static Record> {
    SPARE.try_with(|spare| spare.borrow_mut().0.pop()).ok().flatten().or_else(take_shared)
}

#[cold]
fn take_shared() -> Option<&'static Record> {
    SHARED.with(|shared| shared.pop()).or_else(|| {
        let mut made: Vec<_> = Record::make(RECORDS_AT_ONCE, 0).collect();
        let record = made.pop();
        SHARED.with(|shared| shared.append(&mut made));
        record
    })
}

#[inline]
pub(super) fn give_back(record: &'static Record) {
    record.close(dead::RELEASED);
    let keep = |spare: &RefCell<Spare>| {
        let own = &mut spare.borrow_mut().0;
        (own.len() < MOST_KEPT).then(|| own.push(record))
    };
    if SPARE.try_with(keep).ok().flatten().is_none() {
        SHARED.with(|shared| shared.push(record));
    }
}

/// Checked code can use the buffer while this lives.
pub struct Loan {
    record: &'static Record,
    /// Whether the record is in `LASTING`, which counts its loans.
    is_lasting: bool,
}

type Key = (usize, usize, bool);

/// The records of buffers that outlast a call. A later loan of the same buffer shares the record, so that the
/// pointers stored by any of those calls stay checked.
static LASTING: ForkSafe<BTreeMap<Key, (&'static Record, usize)>> = ForkSafe::new(BTreeMap::new());
/// How many of them there are in each class of addresses, so that most loans take no lock.
static CROWDS: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; 1024];

fn crowd(address: usize) -> &'static AtomicU32 {
    &CROWDS[(address >> 4 ^ address >> 14) % CROWDS.len()]
}

fn key(record: &Record) -> Key {
    (record.start(), record.size(), record.is_writable())
}

pub(super) fn lasting_records(span: &Range<usize>) -> Vec<&'static Record> {
    let keys = (span.start, span.len(), false)..=(span.start, span.len(), true);
    LASTING.with(|lasting| lasting.range(keys).map(|(_, &(record, _))| record).collect())
}

impl Loan {
    /// `None` if memory is short.
    #[inline]
    pub fn new(address: usize, bytes: usize, is_writable: bool) -> Option<Loan> {
        // An empty buffer may have any address, even one that marks a dead record.
        let start = address.max(dead::RELEASED + 1);
        if crowd(start).load(Relaxed) != 0
            && let Some(shared) = Loan::join((start, bytes, is_writable))
        {
            return Some(shared);
        }
        let record = take_record()?;
        record.open(Kind::Buffer, start, bytes, is_writable);
        Some(Loan { record, is_lasting: false })
    }

    #[cold]
    fn join(key: Key) -> Option<Loan> {
        LASTING.with(|lasting| {
            let (record, loans) = lasting.get_mut(&key)?;
            *loans += 1;
            Some(Loan { record, is_lasting: true })
        })
    }

    pub fn make_lasting(&mut self) {
        if !self.is_lasting {
            let record = self.record;
            self.is_lasting =
                LASTING.with(|it| std::ptr::eq(it.entry(key(record)).or_insert((record, 1)).0, record));
            crowd(record.start()).fetch_add(self.is_lasting.into(), Relaxed);
        }
    }

    /// The word to pass beside a pointer into it.
    #[inline]
    pub fn word(&self) -> usize {
        self.record.address()
    }

    /// Whether a pointer into it may lie anywhere in memory.
    #[inline]
    pub fn may_be_stored(&self) -> bool {
        self.record.stored.load(Relaxed) || self.record.has_left_program()
    }

    /// Returns whether it was the last.
    #[cold]
    fn leave(&self) -> bool {
        let key = key(self.record);
        let is_last = LASTING.with(|lasting| {
            let is_last =
                lasting.get_mut(&key).is_none_or(|(_, loans)| std::mem::replace(loans, *loans - 1) == 1);
            is_last && lasting.remove(&key).is_some()
        });
        crowd(key.0).fetch_sub(is_last.into(), Relaxed);
        is_last
    }
}

impl Drop for Loan {
    #[inline]
    fn drop(&mut self) {
        if !self.is_lasting || self.leave() {
            self.record.forget_entries();
            give_back(self.record);
        }
    }
}
