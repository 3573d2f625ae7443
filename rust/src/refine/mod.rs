//! Whether one function refines another: the search for a counterexample, and its replay.

mod describe;
mod findings;
mod freedom;
mod input;
mod pair;
mod replay;
mod search;
mod subject;

pub use self::findings::{Counterexample, Findings, Replay};
pub use self::input::{
    Answer, Base, Contents, Decisions, Given, Input, Object, ObjectKind, OtherCall, Pointer,
};
pub use self::pair::Pair;
