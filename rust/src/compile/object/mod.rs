//! Cranelift's code as an object: a file for a linker, or an image for irpy's loader.

mod eh_frame;
mod entry_stub;
mod file;
mod image;

pub use entry_stub::{ENTRY_STUB_CALL, entry_stub};
pub use file::object_file;
pub use image::{assembly, image};

use crate::error;
use crate::ir::Error;

fn failed(reason: impl std::fmt::Display) -> Error {
    error!(Unsupported, format!("cannot write the object: {reason}"))
}
