//! Wide integers and soft floats: what each operation computes.

mod float;
mod float_ops;
mod int;
mod int_ops;
#[cfg(test)]
mod tests;

pub use float::{Float, FloatFormat, Rounding};
pub use float_ops::Direction;
pub use int::Int;
