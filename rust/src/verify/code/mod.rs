//! The rules for a function's body, and for each kind of instruction in it.

mod body;
mod calls;
mod convergence;
mod exceptions;
mod intrinsics;
mod managed;
