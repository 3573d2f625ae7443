//! Edits that rest on what memory holds.

pub mod accesses;
pub mod available;
pub mod bytes;
pub mod slots;
