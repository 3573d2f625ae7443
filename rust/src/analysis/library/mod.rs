//! What is known of the C library's functions.

pub mod libcalls;
mod library_names;
pub mod maths;
