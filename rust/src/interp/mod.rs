//! The reference semantics: an interpreter that knows poison, `undef` and undefined behaviour.
//!
//! `load` turns a verified module into an `Image` of steps over registers, and its globals into a
//! `Memory`. A `Run` is one call: `execute` defines each step, and `shortcut` speeds up the common
//! ones. The arithmetic is the constant folder's.

pub(crate) mod cell;
pub(crate) mod choices;
pub(crate) mod code;
pub(crate) mod execute;
pub(crate) mod image;
pub(crate) mod lane_map;
mod leaf;
mod library;
mod load;
pub(crate) mod memory;
pub(crate) mod observer;
mod progress;
pub(crate) mod promises;
mod report;
mod run;
mod shortcut;
pub(crate) mod stop;
#[cfg(test)]
mod tests;
mod varargs;
pub(crate) mod world;

pub use choices::{Arbitrary, Choice, Choices, RoundingMode};
pub use image::Image;
pub use leaf::{Leaf, Observed};
pub(crate) use library::is_in_the_library;
pub(crate) use load::{Examination, INVARIANT_MEMORY, load_to_examine};
pub use load::{Import, load};
pub use memory::ArrayBlock;
pub use memory::{HostBuffer, Memory};
pub use run::{Event, Run};
pub use stop::{Halt, Misuse, Outcome, Stop};
pub use world::Output;
