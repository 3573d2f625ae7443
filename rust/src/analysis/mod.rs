//! Facts computed from a function, which never change it.

pub mod dominance;
pub mod graph;
