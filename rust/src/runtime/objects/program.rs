//! One program's objects: its globals' records, its blocks, and what becomes of them at its end.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::loans::{give_back, take_record};
use super::record::{self, Kind, Known, Record};
use super::shard::Shard;
use crate::compile::objects::{Described, Manifest, WORD};
use crate::runtime::stack::stack_address;

/// So that threads seldom meet.
const SHARDS: usize = 4;

/// What the loader found for an import.
pub enum Imported {
    Foreign,
    Buffer {
        bytes: usize,
        is_writable: bool,
    },
    /// The word from another program's `share`.
    Variable(usize),
    /// The body of another program's function.
    Body(usize),
}

/// Machine code has its address, so it must stay where it is.
pub struct Objects {
    shards: [OnceLock<&'static Shard>; SHARDS],
    /// In the manifest's order, and whether each is this program's own.
    globals: Vec<(&'static Record, bool)>,
    pub(super) stores_pointers: bool,
    leaves_stale_entries: AtomicBool,
    pub(super) has_addresses_as_numbers: bool,
    loses_pointers: bool,
    has_thread_locals: bool,
    has_links: bool,
    /// Whether a pointer has gone into a buffer too large to search.
    pub(super) stored_may_have_left: AtomicBool,
    /// Whether a pointer to a buffer may lie where no scan looks.
    pub(super) hides_buffers: AtomicBool,
}

impl Objects {
    /// Fills in the program's array of records.
    ///
    /// # Safety
    /// `array` is the one that `manifest` describes, and no code of the program's runs yet, or after the result is gone.
    pub unsafe fn new(manifest: &Manifest, array: usize, imported: impl Fn(u32) -> Imported) -> Box<Objects> {
        // SAFETY: the caller's promise.
        let words: &[AtomicUsize] = unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(array), 1 + manifest.globals.len())
        };
        let describe = |(described, word): (&Described, &AtomicUsize)| {
            let (record, is_own) = make_record(described, word.load(Relaxed), array, &imported)
                .unwrap_or((record::unknown(), false));
            word.store(record.address(), Relaxed);
            (record, is_own)
        };
        let objects = Box::new(Objects {
            shards: Default::default(),
            globals: manifest.globals.iter().zip(&words[1..]).map(describe).collect(),
            stores_pointers: manifest.stores_pointers,
            leaves_stale_entries: AtomicBool::new(manifest.leaves_stale_entries),
            has_addresses_as_numbers: manifest.has_addresses_as_numbers || manifest.has_links,
            loses_pointers: manifest.loses_pointers,
            has_thread_locals: manifest.has_thread_locals,
            has_links: manifest.has_links,
            stored_may_have_left: AtomicBool::new(false),
            hides_buffers: AtomicBool::new(manifest.loses_pointers),
        });
        words[0].store(std::ptr::from_ref(&*objects).expose_provenance(), Relaxed);
        objects
    }

    /// Notes the pointers that variables start with, once they are in place.
    pub fn start(&self, manifest: &Manifest) {
        for initial in &manifest.initial_pointers {
            let [container, target] =
                [initial.container, initial.target].map(|it| self.globals[it as usize].0);
            if container.kind() == Kind::Variable {
                let offset = initial.offset as usize;
                // SAFETY: the variable has a pointer there.
                let pointer = unsafe {
                    std::ptr::with_exposed_provenance::<usize>(container.start() + offset).read_unaligned()
                };
                container.note(offset, pointer, target);
            }
        }
    }

    /// The word for another program that imports the global with this number.
    pub fn share(&self, global: u32) -> usize {
        let (record, _) = self.globals[global as usize];
        record.escaped.store(true, Relaxed);
        record.address()
    }

    /// For a pointer that the host has read from a variable.
    pub fn known_at(&self, global: u32, offset: usize, pointer: usize) -> Option<Known> {
        let entry =
            self.globals[global as usize].0.entries().get(offset / WORD as usize).and_then(|it| it.get());
        let word = entry.filter(|&(_, sealed)| sealed == pointer).map_or(0, |(record, _)| record.address());
        // SAFETY: it is a record's address, or 0.
        unsafe { Known::of(pointer, word) }
    }

    /// For a pointer that the host writes to a variable.
    ///
    /// # Safety
    /// `word` is 0 or a record's address.
    pub unsafe fn note_write(&self, global: u32, offset: usize, pointer: usize, word: usize) {
        let container = self.globals[global as usize].0;
        // SAFETY: the caller's promise.
        let pointee = if word == 0 { record::of_foreign(pointer) } else { unsafe { Record::at(word) } };
        container.note(offset, pointer, pointee);
    }

    #[inline]
    pub(super) fn shard(&self) -> &'static Shard {
        self.shards[(stack_address() >> 23) % SHARDS].get_or_init(Shard::take)
    }

    #[inline]
    pub(super) fn leaves_stale_entries(&self) -> bool {
        self.leaves_stale_entries.load(Relaxed)
    }

    /// A pointer goes to memory of unknown extent, which may yet be the program's own.
    pub(super) fn note_foreign_store(&self, pointee: &Record) {
        let raise = |flag: &AtomicBool| {
            if !flag.load(Relaxed) {
                flag.store(true, Relaxed);
            }
        };
        raise(&self.leaves_stale_entries);
        pointee.note_hidden();
        if self.has_thread_locals && pointee.kind() == Kind::Buffer {
            raise(&self.hides_buffers);
        }
    }

    pub(super) fn for_each_object(&self, mut visit: impl FnMut(&'static Record)) {
        self.globals.iter().for_each(|&(record, _)| visit(record));
        for shard in self.shards.iter().filter_map(OnceLock::get) {
            shard.with(|blocks| blocks.live().iter().for_each(|&record| visit(record)));
        }
    }
}

fn make_record(
    described: &Described,
    address: usize,
    array: usize,
    imported: impl Fn(u32) -> Imported,
) -> Option<(&'static Record, bool)> {
    let own =
        |open: &dyn Fn(&Record)| take_record().inspect(|record| open(record)).map(|record| (record, true));
    let function = |body, key: u64| own(&|it| it.open_function(body, (key as usize).wrapping_add(array)));
    match *described {
        Described::Variable { size, is_writable } => {
            own(&|it| it.open(Kind::Variable, address, size as usize, is_writable))
        }
        Described::Function { key } => function(address, key),
        Described::ImportedFunction { import, key } => match imported(import) {
            Imported::Body(body) => function(body, key),
            _ => None,
        },
        Described::ImportedVariable { import } => match imported(import) {
            Imported::Buffer { bytes, is_writable } => {
                own(&|it| it.open(Kind::Buffer, address, bytes, is_writable))
            }
            // SAFETY: it came from `share`, and that program outlives this one.
            Imported::Variable(word) => Some((unsafe { Record::at(word) }, false)),
            _ => None,
        },
    }
}

impl Drop for Objects {
    /// Frees each block whose address can't have left the program.
    fn drop(&mut self) {
        let (mut pending, mut is_read_by_others) = (Vec::new(), self.stored_may_have_left.load(Relaxed));
        for &(record, is_own) in &self.globals {
            if !is_own || record.kind() == Kind::Buffer {
                record.escaped.store(true, Relaxed);
            }
        }
        self.for_each_object(|record| pending.extend(Some(record).filter(|it| it.escaped.load(Relaxed))));
        while let Some(record) = pending.pop() {
            // Another program may have read a pointer that has been overwritten since.
            is_read_by_others |= self.has_links && record.entries().iter().any(|it| it.get().is_some());
            pending.extend(record.pointees().filter(|it| !it.escaped.swap(true, Relaxed)));
        }
        let is_unused = |record: &Record| {
            !(self.loses_pointers
                || record.has_left_program()
                || is_read_by_others && record.stored.load(Relaxed))
        };
        self.shards.iter().filter_map(OnceLock::get).for_each(|shard| shard.retire(is_unused));
        self.globals.iter().filter(|(_, is_own)| *is_own).for_each(|&(record, _)| give_back(record));
    }
}
