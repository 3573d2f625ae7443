//! The IR itself: what a context owns, and every way to change it.

mod ids;
mod layout_spec;

pub use ids::*;
pub use layout_spec::{Alignments, DataLayout, host_triple};
