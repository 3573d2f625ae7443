//! Why a module could not become a program.

use super::call::Stop;

#[derive(Debug)]
pub enum Error {
    /// The backend lacks a feature, or the module is past one of its limits.
    Unsupported(String),
    /// A symbol or library is missing, or is of the wrong kind.
    Link(String),
    /// A global constructor did not finish.
    Stopped(Stop),
    /// A bug in irpy or in Cranelift.
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;
