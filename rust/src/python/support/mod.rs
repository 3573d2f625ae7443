//! What every binding rests on: the locked context, handles, arguments, results and errors.

#[cfg(target_os = "linux")]
mod allocator;
pub mod args;
pub mod classes;
pub mod errors;
pub mod handle;
mod lock;
pub mod numbers;
pub mod objects;
pub mod output;
pub mod state;
