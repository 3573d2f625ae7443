//! Edits of a set of blocks as a whole. One that fails leaves the function half edited.

mod duplicating;
mod outlining;

pub use self::duplicating::{duplicate, version_loop};
pub use self::outlining::outline;

pub type Region = indexmap::IndexSet<crate::ir::Block, rustc_hash::FxBuildHasher>;
