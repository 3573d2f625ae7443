//! From IR to running code: guards, legalisation, Cranelift, and the calls that every engine shares.

pub mod call;
mod error;
pub mod memory;
pub mod runtime;
mod symbols;

pub use error::{Error, Result};
pub use symbols::{Symbol, Symbols};
