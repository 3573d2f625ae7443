//! Control flow: graphs, dominance and loops.

pub mod cfg;
pub mod dominance;
pub mod dominators;
mod frontier;
pub mod graph;
pub mod loops;
pub mod post_dominators;
