//! Which of Python's buffers a pointer parameter takes.

mod elements;
mod fitting;
mod format;
mod graph;
mod returned;
mod routes;
mod scalar;
mod writes;

pub use self::elements::ElementType;
pub(super) use self::elements::Elements;
pub(super) use self::returned::returned_arrays;
pub(super) use self::writes::Writes;
