//! What checked code and the runtime agree on about objects.
//!
//! Beside each pointer travels the address of its object's *record*. An object that holds pointers has a *table*,
//! with an entry for each of its words: the record of the pointer that was stored there, and a *seal*, which is that
//! pointer xor the record's stamp. An entry counts only while its seal fits, so nothing has to clear it.

use serde::{Deserialize, Serialize};

/// Where a record has each field. One that lies in a function's frame has only those from `WRITABLE_END` to `TABLE`.
///
/// What a read needs comes last, so that it can share a cache line with a small block's first entries.
pub mod field {
    /// Of a slot, in 32 bits: how many older ones its thread has.
    pub const DEPTH: i64 = 0;
    /// A byte: whether a pointer to it has been in memory.
    pub const STORED: i64 = 6;
    /// A byte: whether its address has gone where no record follows.
    pub const ESCAPED: i64 = 7;
    /// Of a function: the code that takes records too.
    pub const BODY: i64 = 8;
    /// As `END`, or 0 if the object is read-only.
    pub const WRITABLE_END: i64 = 24;
    /// The object's address, or one of `super::dead`.
    pub const START: i64 = 32;
    /// The address after it, or 0.
    pub const END: i64 = 40;
    /// Null if there is none, or if foreign code may write to the object.
    pub const TABLE: i64 = 48;
    pub const STAMP: i64 = 56;
    /// The table of a small block.
    pub const OWN_ENTRIES: i64 = 64;
}

/// The starts of records that have no object. Their end is 0.
pub mod dead {
    pub const NULL: usize = 0;
    pub const FREED: usize = 1;
    pub const RETURNED: usize = 2;
    pub const RELEASED: usize = 3;
}

pub const WORD: u64 = 8;
/// The seal, then the record.
pub const ENTRY_BYTES: u64 = 16;
/// The most entries that lie right after a block's record.
pub const MOST_OWN_ENTRIES: u64 = 8;
/// No system maps anything below this.
pub const LEAST_ADDRESS: u64 = 4096;

/// The record of every pointer whose object is not known. That of null lies `NULL_RECORD` bytes after it.
pub const UNKNOWN: &str = "irpy.unknown_object";
pub const NULL_RECORD: i64 = 128;

/// `void (ptr sites, i64 address, i64 length, i64 start, i64 end)`, which does not return.
pub const BAD_ACCESS: &str = "irpy.bad_access";
/// `void (ptr program, ptr container, i64 offset, i64 pointer, ptr record)`, for a container with no table.
pub const NOTE_STORE: &str = "irpy.note_store";
/// `void (ptr program, ptr destination, i64 offset, ptr source, i64 offset, i64 length)`
pub const COPY_ENTRIES: &str = "irpy.copy_entries";
/// The same, for where it is seldom called.
pub const COPY_ENTRIES_ASIDE: &str = "irpy.copy_entries_aside";
/// `void (ptr container, i64 offset, i64 length)`: the pointers there are being read as numbers.
pub const NOTE_READ: &str = "irpy.note_read";
/// `void (ptr record, i64 address)`: foreign code gets this pointer.
pub const EXPOSE: &str = "irpy.expose";
/// `ptr (ptr program, ptr place_for_record, i64 size, i64 align, i64 is_zeroed)`
pub const ALLOCATE: &str = "irpy.allocate";
/// `ptr (ptr program, ptr place_for_record, i64 size)`, for `ndarray::ALLOCATE`.
pub const ALLOCATE_ARRAY: &str = "irpy.allocate_array";
/// `ptr (ptr program, ptr place_for_record, i64 size, ptr block, ptr record, i64 place)`
pub const REALLOCATE: &str = "irpy.reallocate";
/// `void (ptr program, ptr block, ptr record, i64 place)`
pub const FREE: &str = "irpy.free";
/// `i64 (ptr block)`
pub const USABLE_SIZE: &str = "irpy.usable_size";
/// `ptr (ptr program, i64 address, i64 size)`: a record that outlives the slot. With no address, it only ends
/// the slots of frames that a jump has skipped.
pub const OPEN_SLOT: &str = "irpy.open_slot";
/// `i32 ()`: the depth that the next slot would have.
pub const SLOT_DEPTH: &str = "irpy.slot_depth";
/// `void (i32 depth)`, which ends the slots from that depth on.
pub const CLOSE_SLOTS: &str = "irpy.close_slots";
/// `void (i64 number, i64 pointer, ptr record)` and `ptr (i64 number, i64 pointer)`: the slow way for a record to
/// reach a function whose signature can't grow, or its caller.
pub const SEND: &str = "irpy.send_record";
pub const RECEIVE: &str = "irpy.receive_record";
/// How many pointers can go that way at once.
pub const MOST_SENT: usize = 32;

/// One of the accesses that a check stands for.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Site {
    pub place: u32,
    /// It is added to the address, and `length` to the length.
    pub offset: i32,
    pub length: u32,
    pub flags: u32,
}

impl Site {
    pub const WRITES: u32 = 1;
    pub const CALLS: u32 = 2;
    /// The next site belongs to the same check.
    pub const HAS_NEXT: u32 = 4;
}

/// The globals that have records. The program has an array of words: its handle, and then each of these globals'
/// address, which the runtime replaces by its record.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub globals: Vec<Described>,
    pub initial_pointers: Vec<InitialPointer>,
    /// The exported variables that have records: the number in the interface, and in `globals`.
    pub exported: Vec<(u32, u32)>,
    pub stores_pointers: bool,
    /// Whether it turns pointers into integers that may become pointers again.
    pub has_addresses_as_numbers: bool,
    /// Whether it may write an address to memory and leave an older entry there. A dead object's entries must then
    /// stop counting once its address can be used again.
    pub leaves_stale_entries: bool,
    /// Whether it moves pointers that no record follows and nothing notes, so that nothing can be known to be unused.
    pub loses_pointers: bool,
    pub has_thread_locals: bool,
    pub has_links: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Described {
    Variable {
        size: u64,
        is_writable: bool,
    },
    /// Its word is its body's address. A call checks the stamp, which is `key` plus the array's address.
    Function {
        key: u64,
    },
    /// The import with this number.
    ImportedVariable {
        import: u32,
    },
    ImportedFunction {
        import: u32,
        key: u64,
    },
}

/// `container` starts with a pointer into `target` at this offset.
#[derive(Serialize, Deserialize)]
pub struct InitialPointer {
    pub container: u32,
    pub offset: u64,
    pub target: u32,
}
