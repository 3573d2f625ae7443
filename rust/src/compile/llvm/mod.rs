//! Rewrites what llvmlite's LLVM would not compile as `llc-22` does.

mod startup_arrays;
mod tail_copies;

pub use startup_arrays::fill_startup_arrays;
pub use tail_copies::copy_tail_arguments;
