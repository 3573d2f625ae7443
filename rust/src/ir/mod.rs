//! The IR itself: what a context owns, and every way to change it.

mod ids;

pub use ids::*;
