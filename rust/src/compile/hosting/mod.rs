//! What makes a module a program for irpy's loader: its imports, its ways in, and its thread-local data.

pub mod calls;
pub mod debugging;
pub mod fatal_errors;
mod imports;
pub mod names;
pub mod recursion;
pub mod table;
pub mod thread_locals;

pub use imports::{Import, ImportKind, bind_imports, fill_stub};
