//! Checked edits. One that fails has changed nothing.
//!
//! They keep every instruction well typed, and every use within one function and module. Detached code
//! may use, and be used by, anything; it is checked when it is put back. Dominance, and whether a block is
//! complete, are left to the verifier, since a series of edits has to pass through states that break them.

mod annotations;
mod checked_replace;
mod erase;
mod fields;
mod globals;
mod moves;
mod operands;
mod replace;
mod split;
mod symbols;
