//! LLVM's text format: reading and writing it.

pub mod lexer;
