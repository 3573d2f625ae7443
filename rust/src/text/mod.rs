//! LLVM's text format: reading and writing it.

pub mod lexer;
pub mod printer;
mod render;

pub use printer::*;
pub use render::{render, render_parts};
