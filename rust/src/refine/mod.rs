//! Whether one function refines another: the search for a counterexample, and its replay.

mod findings;
mod input;
pub mod old;

pub use self::findings::{Counterexample, Findings, Replay};
pub use self::input::{
    Answer, Base, Contents, Decisions, Given, Input, Object, ObjectKind, OtherCall, Pointer,
};
