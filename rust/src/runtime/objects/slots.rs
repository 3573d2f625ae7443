//! Records for the stack slots whose addresses may outlive their functions.
//!
//! They end in order, so a thread keeps them in one list. A slot on any other stack, such as a coroutine's, gets none.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use super::Objects;
use super::record::{self, Kind, NO_DEPTH, Record};
use crate::compile::objects::dead;
use crate::runtime::fork::ForkSafe;
use crate::runtime::stack::stack_address;
use crate::runtime::traps::THREAD;

/// The entries that lie right after a slot's record.
const ROOM: u8 = 16;
/// A record is not used again until this many more slots have ended.
const RESTING: usize = 64;
/// Where entries may go stale, those of this many ended slots still count, unless a new slot overlaps theirs.
const REMEMBERED: usize = 8;
const RECORDS_AT_ONCE: usize = 16;

/// From threads that have ended.
static SPARE: ForkSafe<Vec<&'static Record>> = ForkSafe::new(Vec::new());

#[derive(Default)]
struct Slots {
    open: Vec<&'static Record>,
    /// Oldest first.
    resting: VecDeque<&'static Record>,
    /// With their addresses.
    remembered: Vec<(&'static Record, usize, usize)>,
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.close_while(|_, _| true);
        SPARE.with(|spare| spare.extend(self.resting.drain(..)));
    }
}

thread_local! {
    static SLOTS: RefCell<Slots> =
        const { RefCell::new(Slots { open: Vec::new(), resting: VecDeque::new(), remembered: Vec::new() }) };
}

/// `None` on another stack, and in a signal handler that has interrupted this.
#[inline]
fn with_slots<T>(work: impl FnOnce(&mut Slots) -> T) -> Option<T> {
    if !THREAD.with(|thread| thread.stack.contains(stack_address())) {
        return None;
    }
    SLOTS.try_with(|slots| slots.try_borrow_mut().ok().map(|mut slots| work(&mut slots))).ok()?
}

impl Slots {
    #[inline]
    fn close_while(&mut self, has_ended: impl Fn(usize, &Record) -> bool) {
        while let Some(&record) = self.open.last().filter(|it| has_ended(self.open.len() - 1, it)) {
            self.open.pop();
            if record.stored.load(Relaxed) {
                self.remembered.push((record, record.start(), record.start() + record.size()));
                if self.remembered.len() > RESTING {
                    self.remembered.drain(..RESTING - REMEMBERED);
                }
            }
            record.close(dead::RETURNED);
            self.resting.push_back(record);
        }
    }

    fn forget_around(&mut self, start: usize, end: usize) {
        let mut too_many = self.remembered.len().saturating_sub(REMEMBERED);
        self.remembered.retain(|&(record, first, last)| {
            let stays = too_many == 0 && (last < start || end < first);
            too_many = too_many.saturating_sub(1);
            if !stays && !record.is_alive() {
                record.forget_entries();
            }
            stays
        });
    }

    #[cold]
    fn add_records(&mut self) {
        let mut found = SPARE.with(|spare| spare.split_off(spare.len().saturating_sub(RECORDS_AT_ONCE)));
        if found.is_empty() {
            found.extend(Record::make(RECORDS_AT_ONCE, ROOM));
        }
        found.into_iter().for_each(|record| self.resting.push_front(record));
    }
}

pub extern "C" fn open(program: &Objects, address: usize, size: usize) -> &'static Record {
    let here = stack_address();
    let open = |slots: &mut Slots| {
        // A library's `longjmp` or handler has skipped the frames that lay deeper.
        slots.close_while(|_, record| record.home.load(Relaxed) < here);
        if address == 0 {
            return None;
        }
        // Off the stack, memory is given again only once its slot has ended, as with an array in a loop.
        if !THREAD.with(|thread| thread.stack.contains(address)) {
            let overlaps = |it: &&Record| it.start() <= address && address < it.start() + it.size().max(1);
            if let Some(distance) = slots.open.iter().rev().take(REMEMBERED).position(overlaps) {
                let first = slots.open.len() - 1 - distance;
                slots.close_while(|index, _| index >= first);
            }
        }
        if slots.resting.len() <= RESTING {
            slots.add_records();
        }
        let record = slots.resting.pop_front()?;
        if program.has_addresses_as_numbers {
            slots.forget_around(address, address + size);
        }
        if program.leaves_stale_entries() {
            record.forget_entries();
        }
        record.open(Kind::Slot, address, size, true);
        record.home.store(here, Relaxed);
        record.index.store(slots.open.len() as u32, Relaxed);
        slots.open.push(record);
        Some(record)
    };
    with_slots(open).flatten().unwrap_or(record::unknown())
}

/// For a slot whose address is about to go where no record follows.
pub fn forget_around(slot: &Record) {
    with_slots(|slots| slots.forget_around(slot.start(), slot.start() + slot.size()));
}

pub extern "C" fn depth() -> u32 {
    with_slots(|slots| slots.open.len() as u32).unwrap_or(NO_DEPTH)
}

pub extern "C" fn close(depth: u32) {
    if depth != NO_DEPTH {
        with_slots(|slots| slots.close_while(|index, _| index >= depth as usize));
    }
}

/// Ends the slots of the frames that a trap has skipped. `landing` is where the stack now ends.
pub fn close_slots_left_behind(landing: usize) {
    with_slots(|slots| slots.close_while(|_, record| record.home.load(Relaxed) < landing));
}
