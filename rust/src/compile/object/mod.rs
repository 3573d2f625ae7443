//! Cranelift's code as an object: a file for a linker, or an image for irpy's loader.
//!
//! `file` and `image` each fill in a `Contents`, `tables` adds to it for unwinders and debuggers, and `formats`
//! turns it into bytes.

mod contents;
mod entry_stub;
mod file;
mod formats;
mod image;
mod tables;

pub use entry_stub::{ENTRY_STUB_CALL, entry_stub};
pub use file::{keep_variables_in_sections, object_file};
pub use image::{assembly, image};

use crate::error;
use crate::ir::Error;

fn failed(reason: impl std::fmt::Display) -> Error {
    error!(Unsupported, format!("cannot write the object: {reason}"))
}
