//! Loops: their usual form, their copies, and their counters as instructions.

pub mod expander;
pub mod loop_forms;
pub mod loop_versions;
