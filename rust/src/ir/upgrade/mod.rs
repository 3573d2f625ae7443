//! Brings what older LLVMs wrote up to date, as LLVM 22 does. Text and bitcode both come through here.

mod attributes;
mod debug_calls;
mod intrinsics;
mod metadata;
mod old_calls;

pub use attributes::*;
pub use intrinsics::{Outdated, Plan, only_calls};
pub use metadata::*;
