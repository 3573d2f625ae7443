//! Brings what older LLVMs wrote up to date, as LLVM 22 does. Text and bitcode both come through here.

mod attributes;
mod data_layout;
mod debug_calls;
mod intrinsics;
mod local_imports;
mod metadata;
mod old_calls;
mod splices;
mod typed_pointers;

pub use attributes::*;
pub use data_layout::modern_data_layout;
pub use intrinsics::{Outdated, Plan, only_calls};
pub use local_imports::move_local_imports;
pub use metadata::*;
pub use typed_pointers::*;
