//! A `Contents` as bytes.

pub mod elf;
pub mod mach_o;
