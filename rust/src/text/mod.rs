//! LLVM's text format: reading and writing it.

pub mod lexer;
mod parser;
pub mod printer;
mod render;
mod snapshot;

pub use parser::*;
pub use printer::*;
pub use render::{render, render_parts};
pub use snapshot::Snapshot;
