//! How long Python's buffers stay with a program, and what a pointer from a program keeps alive.
//!
//! A buffer that the program can't have stored is released as its call ends. Any other goes to the program's
//! `Keeper`, which asks the engine about it whenever no call is running.

mod call;
mod keeper;
mod lent;
mod loans;
mod owners;

pub use call::Call;
pub use keeper::{Keeper, Membership};
pub use owners::{Source, object_of};
