//! Passes over the loops of one function.

pub mod indvars;
pub mod licm;
pub mod loop_deletion;
pub mod loop_idiom;
pub mod loop_load_elim;
pub mod loop_reduce;
pub mod loop_rotate;
pub mod loop_simplify;
pub mod loop_unroll;
pub mod loop_unroll_partial;
pub mod loop_unswitch;
pub mod loop_vectorize;
