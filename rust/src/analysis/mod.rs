//! Facts computed from a function, which never change it.

pub mod call_graph;
mod fingerprint;
mod flow;
mod id_tables;
mod library;
mod memory;
pub mod needed;
pub mod scev;
mod values;

pub use fingerprint::fingerprint;
pub use flow::cfg::Cfg;
pub use flow::dominators::DominatorTree;
pub use flow::loops::{Loop, LoopInfo};
pub use flow::{cfg, dominance, dominators, graph, loops, post_dominators};
pub use id_tables::{IdMap, IdSet};
pub use library::{libcalls, maths};
pub use memory::{alias, pointer_uses, pointers};
pub use values::{conditions, known_bits, poison};
