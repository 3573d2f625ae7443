//! Edits that passes, guards and Python share. They take valid IR, and check nothing.

pub mod available;
pub mod bytes;
pub mod emitter;
pub mod expander;
pub mod promote;
pub mod simplify;
pub mod slots;
pub mod util;
