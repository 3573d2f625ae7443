//! Edits that passes, guards and Python share. They take valid IR, and only those in `checked` check it.

mod calls;
pub mod checked;
pub mod cloning;
pub mod dead_code;
mod debug_info;
pub mod definitions;
pub mod demands;
pub mod edges;
pub mod expander;
pub mod extracting;
pub mod inlining;
pub mod loop_forms;
pub mod loop_versions;
pub mod memory;
mod phi_places;
pub mod phis;
pub mod regions;
pub mod rewriter;
pub mod section_bounds;
pub mod signatures;
pub mod simplify;
pub mod ssa;
pub mod startup_sections;
pub mod use_order;
pub mod worklist;
