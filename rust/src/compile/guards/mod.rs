//! What turns a program's mistakes into traps, and keeps its frames small.

pub mod exits;
pub mod frames;
mod long_jumps;
pub mod memory;
pub mod places;
pub mod pointer_calls;
pub mod polls;
pub mod promote;
pub mod stack;
pub mod traps;

pub(super) use exits::describe_exit;
