//! Calls into and out of a program, described without reference to an engine or to the IR's context.

mod datum;
mod engine;
mod format;
mod signature;

pub(super) use datum::write_bits;
pub use datum::{Datum, Extent, Pointer};
pub use engine::{Callback, Engine, Stop};
pub use signature::{BufferType, Parameter, Shape, ShapeKind, Signature};
