//! LLVM's bitcode: reading what LLVM 7 to 22 write, and writing what LLVM 22 reads.

mod format;
mod reader;
mod writer;

pub use format::is_bitcode;
pub use reader::{read_fresh, read_module};
pub use writer::write_module;
