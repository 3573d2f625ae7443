//! A function's body, and each kind of instruction in it.

pub(super) mod assembly;
mod body;
mod calls;
pub(super) mod instructions;
mod memory;
mod use_lists;
