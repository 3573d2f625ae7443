//! Walking the stack, and leaving its frames otherwise than by a return.

pub(super) mod backtrace;
pub(super) mod cxx_exceptions;
pub(super) mod early_return;
pub(super) mod jump;
pub(super) mod raising;
