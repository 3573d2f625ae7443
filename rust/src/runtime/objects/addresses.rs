//! From a block's address to its record, for a pointer that has lost it. A tree of three levels, with no lock.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::record::Record;

/// No two blocks start within one stretch of this many bytes.
pub const GRAIN: usize = 32;
const LEAF_BITS: u32 = 14;
const BRANCH_BITS: u32 = 15;
const ROOT_BITS: u32 = 14;

type Leaf = [AtomicUsize; 1 << LEAF_BITS];
type Branch = [AtomicPtr<Leaf>; 1 << BRANCH_BITS];

static ROOT: [AtomicPtr<Branch>; 1 << ROOT_BITS] = [const { AtomicPtr::new(null_mut()) }; 1 << ROOT_BITS];

/// `T` is an array of atomics.
#[inline]
fn child<T>(link: &AtomicPtr<T>, may_grow: bool) -> Option<&'static T> {
    let node = match link.load(Acquire) {
        node if node.is_null() && may_grow => grow(link),
        node => node,
    };
    // SAFETY: a node is never freed, and all zeros are a valid one.
    unsafe { node.as_ref() }
}

#[cold]
fn grow<T>(link: &AtomicPtr<T>) -> *mut T {
    let Ok(mut pages) = region::alloc(size_of::<T>(), region::Protection::READ_WRITE) else {
        return null_mut();
    };
    if link.compare_exchange(null_mut(), pages.as_mut_ptr(), AcqRel, Acquire).is_ok() {
        std::mem::forget(pages);
    }
    link.load(Acquire)
}

/// With `may_grow`, it is `None` only if memory is short.
#[inline]
pub fn cell(address: usize, may_grow: bool) -> Option<&'static AtomicUsize> {
    let key = address / GRAIN;
    let branch = child(&ROOT[(key >> (LEAF_BITS + BRANCH_BITS)) % ROOT.len()], may_grow)?;
    let leaf = child(&branch[(key >> LEAF_BITS) % branch.len()], may_grow)?;
    Some(&leaf[key % leaf.len()])
}

#[inline]
pub fn record_in(cell: &AtomicUsize) -> Option<&'static Record> {
    // SAFETY: a cell holds 0 or a record's address.
    Some(cell.load(Relaxed)).filter(|&it| it != 0).map(|it| unsafe { Record::at(it) })
}

pub fn live_block(address: usize) -> Option<&'static Record> {
    record_in(cell(address, false)?).filter(|record| record.start() == address && record.is_alive())
}

/// Clears the cell, unless a later block has taken it.
pub fn remove(address: usize, record: &Record) {
    if let Some(cell) = cell(address, false).filter(|it| it.load(Relaxed) == record.address()) {
        cell.compare_exchange(record.address(), 0, Relaxed, Relaxed).ok();
    }
}
