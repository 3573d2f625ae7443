//! Where pointers point, and what is done with them.

pub mod alias;
pub mod pointer_uses;
pub mod pointers;
