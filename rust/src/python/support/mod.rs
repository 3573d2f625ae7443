//! What every binding rests on: the locked context, handles, arguments, results and errors.

pub mod args;
pub mod classes;
pub mod errors;
pub mod handle;
mod in_place;
mod lock;
mod memory;
pub mod methods;
pub mod numbers;
pub mod objects;
pub mod output;
pub mod owners;
pub mod state;
pub mod watch;
