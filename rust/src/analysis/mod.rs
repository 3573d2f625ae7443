//! Facts computed from a function, which never change it.

pub mod cfg;
pub mod dominance;
pub mod dominators;
mod frontier;
pub mod graph;

pub use cfg::Cfg;
pub use dominators::DominatorTree;
