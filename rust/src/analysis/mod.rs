//! Facts computed from a function, which never change it.

pub mod alias;
pub mod call_graph;
pub mod cfg;
pub mod conditions;
pub mod dominance;
pub mod dominators;
mod fingerprint;
mod frontier;
pub mod graph;
mod id_tables;
pub mod known_bits;
pub mod libcalls;
mod library_names;
pub mod loops;
pub mod maths;
pub mod needed;
mod patterns;
pub mod pointer_uses;
pub mod pointers;
pub mod poison;
pub mod post_dominators;
pub mod scev;

pub use cfg::Cfg;
pub use dominators::DominatorTree;
pub use fingerprint::fingerprint;
pub use id_tables::{IdMap, IdSet};
pub use loops::{Loop, LoopInfo};
