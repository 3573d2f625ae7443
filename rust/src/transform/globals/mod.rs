//! Edits that reach across a module.

pub mod extracting;
pub mod section_bounds;
pub mod signatures;
pub mod startup_sections;
