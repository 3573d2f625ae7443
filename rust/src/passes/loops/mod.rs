//! Passes over the loops of one function.

pub mod indvars;
pub mod licm;
pub mod loop_deletion;
pub mod loop_reduce;
pub mod loop_rotate;
pub mod loop_simplify;
pub mod loop_unroll;
pub mod loop_vectorize;
