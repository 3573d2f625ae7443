//! Brings what older LLVMs wrote up to date, as LLVM 22's parser does.

mod debug_calls;
mod intrinsics;
mod metadata;
mod old_calls;
