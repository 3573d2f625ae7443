//! The gate: the context's storage, and the only code that can write to it.
//!
//! Anyone may read a record (`ctx[inst].opcode`). Each write here keeps use lists, symbol tables and
//! interning tables right, and logs its undoing while a transaction is open. The writes trust their
//! stated preconditions; the checked edits are built on them, outside this folder.

mod arena;
mod constants;
mod context;
mod globals;
mod insts;
mod invariants;
mod lists;
mod metadata;
mod names;
mod pools;
mod tracker;
mod types;
mod uses;

pub use arena::Generation;
pub use constants::*;
pub use context::{Context, Stats, Stored};
pub use globals::*;
pub use insts::debug_records::{DebugRecord, RecordKind};
pub use insts::stencil::{Stencil, StencilOperand};
pub use insts::{InstData, Origin};
pub use lists::Position;
pub use metadata::*;
pub use names::MAX_LOCAL_NAME;
pub use pools::*;
pub use types::*;
