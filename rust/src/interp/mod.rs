//! The reference semantics: an interpreter that knows poison, `undef` and undefined behaviour.
//!
//! `load` turns a verified module into an `Image` of steps over registers, and its globals into a
//! `Memory`. A `Run` is one call: `execute` defines each step, and `shortcut` speeds up the common
//! ones. The arithmetic is the constant folder's.

mod cell;
mod choices;
mod code;
mod execute;
mod image;
mod lane_map;
mod leaf;
mod library;
mod load;
mod memory;
pub mod refine;
mod report;
mod run;
mod shortcut;
mod stop;
#[cfg(test)]
mod tests;
mod varargs;
mod world;

pub use choices::{Arbitrary, Choice, Choices};
pub use image::Image;
pub use leaf::{Leaf, Observed};
pub use load::{Import, load};
pub use memory::{HostBuffer, Memory};
pub use run::{Event, Run};
pub use stop::{Halt, Misuse, Outcome, Stop};
pub use world::Output;
