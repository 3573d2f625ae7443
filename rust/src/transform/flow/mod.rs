//! Edits of edges, and of the phis, calls and dead code that go with them.

pub(super) mod calls;
pub mod dead_code;
pub mod edges;
pub mod phis;
