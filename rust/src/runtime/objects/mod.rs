//! The records by which checked code knows its objects. `compile/objects.rs` has their form.
//!
//! A record's memory is never unmapped or put to another use, so a stale one is always safe to read.

mod addresses;
mod arena;
mod faults;
mod heap;
mod loans;
mod mailbox;
mod program;
mod record;
mod scanning;
mod shard;
mod slots;
mod table;

pub use loans::Loan;
pub use program::{Imported, Objects};
pub use record::Known;
pub(super) use slots::close_slots_left_behind;

use super::keeping::keeping_registers;
use crate::compile::objects::*;

pub(super) fn helper(name: &str) -> Option<*const ()> {
    Some(match name {
        UNKNOWN => std::ptr::from_ref(record::unknown()).cast(),
        BAD_ACCESS => faults::bad_access as *const (),
        NOTE_STORE => keeping_registers!(table::note_store),
        COPY_ENTRIES => table::copy_entries as *const (),
        COPY_ENTRIES_ASIDE => keeping_registers!(table::copy_entries),
        NOTE_READ => keeping_registers!(table::note_read),
        EXPOSE => table::expose_pointer as *const (),
        ALLOCATE => heap::allocate as *const (),
        ALLOCATE_ARRAY => heap::allocate_array as *const (),
        REALLOCATE => heap::reallocate as *const (),
        FREE => heap::free as *const (),
        #[cfg(target_os = "linux")]
        USABLE_SIZE => heap::usable_size as *const (),
        #[cfg(target_os = "linux")]
        "getline" => heap::read_line as *const (),
        #[cfg(target_os = "linux")]
        "getdelim" | "__getdelim" => heap::read_up_to as *const (),
        OPEN_SLOT => slots::open as *const (),
        SLOT_DEPTH => slots::depth as *const (),
        CLOSE_SLOTS => slots::close as *const (),
        SEND => mailbox::send as *const (),
        RECEIVE => mailbox::receive as *const (),
        _ => return None,
    })
}
