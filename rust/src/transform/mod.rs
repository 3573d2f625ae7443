//! Edits that passes, guards and Python share. They take valid IR, and only those in `checked` check it.

pub mod checked;
mod copying;
mod flow;
mod globals;
pub mod inlining;
mod loops;
pub mod memory;
pub mod regions;
pub mod rewriter;
pub mod simplify;
pub mod ssa;
pub mod use_order;
pub mod worklist;

pub use copying::{cloning, demands};
pub use flow::{dead_code, edges, phis};
pub use globals::{extracting, section_bounds, signatures, startup_sections};
pub use loops::{expander, loop_forms, loop_versions};
pub use ssa::definitions;
