//! The three engines behind one trait: machine code from either generator, and the interpreter.

mod allocators;
mod bindings;
mod datum;
mod exit_handlers;
mod explaining;
mod foreign;
mod foreign_calls;
mod interpreted;
mod native;
mod symbols;

pub use datum::{Datum, Extent, Object, Pointer};
pub use foreign::ForeignEntry;
pub use foreign_calls::{ForeignCall, ForeignCalls};
pub use interpreted::{Console, Interpreted, Record};
pub use native::{Entry, Native, SharedVariable};
pub use symbols::{Symbol, Symbols};

use std::ops::Range;

use crate::compile::interface::Signature;
use crate::runtime::Stop;

fn out_of_reach(name: &[u8]) -> Stop {
    Stop::Unsupported(format!("@{} is out of Python's reach", String::from_utf8_lossy(name)))
}

/// A loaded module. Names are those of its exported definitions, and data fit their shapes.
///
/// Any thread may call, and a callback may call back in.
pub trait Engine: Send + Sync {
    fn call(&self, function: &[u8], arguments: Vec<Datum>) -> Result<Datum, Stop>;
    fn read_global(&self, global: &[u8]) -> Result<Datum, Stop>;
    fn write_global(&self, global: &[u8], value: Datum) -> Result<(), Stop>;
    fn needs_finishing(&self) -> bool;

    /// Whether the next two methods can tell anything. If not, they answer no.
    fn follows_pointers(&self) -> bool {
        false
    }

    /// A quick test, as a call ends, of whether it can have stored a pointer to a buffer that it was given, here or
    /// in a linked program. If not, the host releases the buffer at once. For machine code, its record tells.
    fn may_have_stored(&self, _buffer: &Range<usize>) -> bool {
        false
    }

    /// For each buffer, whether a pointer into it, or to its end, is stored in this program's variables or heap, or
    /// in a buffer for which that holds. It may scan them all. The host releases the others.
    ///
    /// No call from the host is running. While a thread of the program's own is, every answer is yes.
    fn points_into(&self, buffers: &[Range<usize>]) -> Vec<bool> {
        vec![false; buffers.len()]
    }

    /// Comes before `finish`, and may wait for threads that need the host.
    fn part_from_other_threads(&self) {}

    /// Runs the handlers that were given to `atexit`, then the global destructors.
    fn finish(&self) -> Result<(), Stop>;
}

/// A function of the host that stands in for a declared one.
pub trait Callback: Send + Sync {
    /// The result fits `signature.result`.
    fn call(&self, signature: &Signature, arguments: Vec<Datum>) -> Result<Datum, Stop>;

    /// The one type that it may be declared with, if it has one.
    fn signature(&self) -> Option<&Signature> {
        None
    }
}
