//! Edits that passes, guards and Python share. They take valid IR, and check nothing.

pub mod cloning;
pub mod dead_code;
pub mod demands;
pub mod edges;
pub mod expander;
pub mod inlining;
pub mod loop_forms;
pub mod memory;
mod phi_places;
pub mod phis;
pub mod rewriter;
pub mod section_bounds;
pub mod simplify;
pub mod ssa;
pub mod startup_sections;
pub mod use_order;
pub mod worklist;
