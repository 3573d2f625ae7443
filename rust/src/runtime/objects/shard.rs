//! Some of one program's blocks: those that are alive, those freed lately, and spare ones.
//!
//! A shard is never dropped. At its program's end it waits for the next, so a record's home is always there.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::addresses::{self, GRAIN};
use super::record::{Kind, NO_DEPTH, Record};
use crate::compile::objects::{MOST_OWN_ENTRIES, WORD, dead};
use crate::runtime::fork::{self, ForkSafe};

/// A freed block is not used again until this many more, or this many bytes, have been freed.
const QUARANTINE_BLOCKS: usize = 512;
const QUARANTINE_BYTES: usize = 1 << 20;
/// A larger one goes back to the C library at once.
const LARGEST_HELD: usize = 1 << 16;
/// Small blocks come in steps of this many bytes, and are kept for reuse up to `MOST_SPARE` bytes in all.
const STEP: usize = 16;
const STEPS: usize = 16;
const MOST_SPARE: usize = 1 << 24;
const MOST_ROOM: usize = MOST_OWN_ENTRIES as usize;
const RECORDS_AT_ONCE: usize = 64;

static IDLE: ForkSafe<Vec<&'static Shard>> = ForkSafe::new(Vec::new());

pub struct Shard {
    /// 0, or one more than the generation of the process that holds it. A mutex would double the cost of a block.
    lock: AtomicUsize,
    blocks: UnsafeCell<Blocks>,
}

// SAFETY: `with` is the only way to the blocks.
unsafe impl Sync for Shard {}

#[derive(Default)]
pub struct Blocks {
    live: Vec<&'static Record>,
    quarantine: VecDeque<Freed>,
    quarantine_bytes: usize,
    spare: [Vec<usize>; STEPS],
    spare_bytes: usize,
    /// By half their room.
    records: [Vec<&'static Record>; MOST_ROOM / 2 + 1],
}

struct Freed {
    record: &'static Record,
    address: usize,
    /// 0 if the memory has gone back already.
    held: usize,
    forgets_entries: bool,
}

/// What to ask of the C library for a block. These sizes waste nothing in glibc.
pub fn padded(size: usize) -> usize {
    match step_of(size) {
        Some(step) => GRAIN - WORD as usize + step * STEP,
        None => size,
    }
}

fn step_of(size: usize) -> Option<usize> {
    Some(size.saturating_sub(GRAIN - WORD as usize).div_ceil(STEP)).filter(|&it| it < STEPS)
}

fn give_back(address: usize) {
    // SAFETY: callers pass a block of the C library's that nothing may use any more.
    unsafe { libc::free(std::ptr::with_exposed_provenance_mut(address)) };
}

impl Shard {
    pub fn take() -> &'static Shard {
        let make =
            || &*Box::leak(Box::new(Shard { lock: AtomicUsize::new(0), blocks: UnsafeCell::default() }));
        IDLE.with(Vec::pop).unwrap_or_else(make)
    }

    /// Of a record that is or was a block's.
    pub fn of(record: &Record) -> &'static Shard {
        debug_assert!(record.kind() == Kind::Block);
        // SAFETY: `Blocks::add` set it, and shards last.
        unsafe { &*std::ptr::with_exposed_provenance(record.home.load(Relaxed)) }
    }

    #[inline]
    pub fn with<T>(&self, work: impl FnOnce(&mut Blocks) -> T) -> T {
        let own = fork::generation() + 1;
        if self.lock.compare_exchange(0, own, Acquire, Relaxed).is_err() {
            self.wait(own);
        }
        // SAFETY: the lock is held.
        let result = work(unsafe { &mut *self.blocks.get() });
        self.lock.store(0, Release);
        result
    }

    #[cold]
    fn wait(&self, own: usize) {
        loop {
            let holder = self.lock.load(Relaxed);
            if holder != own && self.lock.compare_exchange(holder, own, Acquire, Relaxed).is_ok() {
                if holder != 0 {
                    // SAFETY: the lock is held. Its last holder was lost in a fork, perhaps halfway through a change.
                    unsafe { self.blocks.get().write(Blocks::default()) };
                }
                return;
            }
            std::thread::yield_now();
        }
    }

    /// Frees the blocks that `is_unused` picks. The rest are left to whoever has their addresses.
    pub fn retire(&'static self, is_unused: impl Fn(&Record) -> bool) {
        self.with(|blocks| {
            for record in std::mem::take(&mut blocks.live) {
                record.index.store(NO_DEPTH, Relaxed);
                if is_unused(record) {
                    blocks.remove(record, true, false);
                }
            }
            while !blocks.quarantine.is_empty() {
                blocks.release_oldest();
            }
            std::mem::take(&mut blocks.spare).into_iter().flatten().for_each(give_back);
            blocks.spare_bytes = 0;
        });
        IDLE.with(|idle| idle.push(self));
    }
}

impl Blocks {
    pub fn live(&self) -> &[&'static Record] {
        &self.live
    }

    #[inline]
    pub fn spare(&mut self, size: usize) -> Option<usize> {
        let address = self.spare[step_of(size)?].pop()?;
        self.spare_bytes -= padded(size);
        Some(address)
    }

    /// `None` if memory is short.
    #[inline]
    pub fn add(
        &mut self,
        home: &Shard,
        address: usize,
        size: usize,
        has_table: bool,
    ) -> Option<&'static Record> {
        let pairs = Some(size.div_ceil(2 * WORD as usize))
            .filter(|&it| has_table && it <= MOST_ROOM / 2)
            .unwrap_or(0);
        let records = &mut self.records[pairs];
        if records.len() < 2 {
            records.extend(Record::make(RECORDS_AT_ONCE, 2 * pairs as u8).rev());
        }
        // The newest would come with its old address, and a dangling pointer would pass for a good one.
        let record = records.swap_remove(records.len().checked_sub(2)?);
        record.open(Kind::Block, address, size, true);
        record.home.store(std::ptr::from_ref(home).expose_provenance(), Relaxed);
        record.index.store(self.live.len() as u32, Relaxed);
        self.live.push(record);
        Some(record)
    }

    /// Ends a live block. Unless it `owns_memory`, that has gone back to the C library already.
    #[inline]
    pub fn remove(&mut self, record: &'static Record, owns_memory: bool, forgets_entries: bool) {
        let index = record.index.load(Relaxed) as usize;
        if self.live.get(index).is_some_and(|&it| std::ptr::eq(it, record)) {
            self.live.swap_remove(index);
            self.live.get(index).inspect(|moved| moved.index.store(index as u32, Relaxed));
        }
        let (address, mut held) = (record.start(), if owns_memory { padded(record.size()) } else { 0 });
        record.close(dead::FREED);
        if held > LARGEST_HELD {
            give_back(address);
            held = 0;
        }
        record.index.store(if held == 0 { NO_DEPTH } else { 0 }, Relaxed);
        self.quarantine.push_back(Freed { record, address, held, forgets_entries });
        self.quarantine_bytes += held;
        while self.quarantine.len() > QUARANTINE_BLOCKS || self.quarantine_bytes > QUARANTINE_BYTES {
            self.release_oldest();
        }
    }

    /// Whether a dead record's memory is still in quarantine, so that no other block can have its address.
    pub fn holds(record: &Record) -> bool {
        record.index.load(Relaxed) != NO_DEPTH
    }

    #[inline]
    fn release_oldest(&mut self) {
        let Some(Freed { record, address, held, forgets_entries }) = self.quarantine.pop_front() else {
            return;
        };
        self.quarantine_bytes -= held;
        if forgets_entries {
            record.forget_entries();
        }
        if held == 0 {
            addresses::remove(address, record);
        } else {
            addresses::cell(address, false).inspect(|cell| cell.store(0, Relaxed));
            // Foreign code may have changed the size of a block that left the program.
            match step_of(held).filter(|_| !record.has_left_program() && self.spare_bytes < MOST_SPARE) {
                Some(step) => {
                    self.spare[step].push(address);
                    self.spare_bytes += held;
                }
                None => give_back(address),
            }
        }
        self.records[usize::from(record.room()) / 2].push(record);
    }
}
