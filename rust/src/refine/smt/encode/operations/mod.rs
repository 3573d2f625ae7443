//! Constants, instructions and intrinsics. `memory/` has the rules of those that touch it.

mod constants;
pub(super) mod floats;
pub(super) mod instructions;
mod integers;
mod intrinsics;
