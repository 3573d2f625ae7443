//! From IR to running code: guards, legalisation, Cranelift, and the calls that every engine shares.
//!
//! Everything here works on a private copy of a verified module. `Interface` describes it to callers;
//! `prepare` binds its symbols and adds guards and entry points; then either LLVM takes its text, or `jit`
//! runs `legalize`, `lower` and `machine` on it. `Native` calls the result. `object` writes a file instead.

mod attributes;
pub mod call;
mod cranelift;
mod data;
mod foreign;
mod interface;
mod interpreted;
mod jit;
mod legalize;
mod memory;
mod native;
mod object;
mod prepare;
mod runtime;
mod symbols;

pub use foreign::ForeignEntry;
pub use interface::{Interface, Variable};
pub use interpreted::{Console, Interpreted, Record};
pub use native::{Entry, Image, Native};
pub use object::emit_object;
pub use prepare::{Options, Prepared};
pub use runtime::flush_c_streams;
pub use symbols::{Symbol, Symbols};
