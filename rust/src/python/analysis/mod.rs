//! Analyses, passes and the search for counterexamples.

pub mod analyses;
pub mod graphs;
pub mod passes;
pub mod refinement;
pub mod scev;
