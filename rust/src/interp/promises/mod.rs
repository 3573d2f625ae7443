//! Promises about what code does, as opposed to what a value is: which memory a call touches, which
//! accesses never meet, and that a call ends.

mod scopes;
mod watches;

pub(crate) use self::scopes::{ScopedAccesses, Scopes};
pub(crate) use self::watches::{CallPromise, PointerPromise, Watches};
