//! Whether one function refines another: the search for a counterexample, its replay, and proof.

mod describe;
mod findings;
mod freedom;
mod input;
mod pair;
mod replaceable;
mod replay;
mod search;
pub mod smt;
mod subject;
mod verdict;

pub use self::findings::{Counterexample, Findings, Replay};
pub use self::input::{
    Answer, Base, Contents, Decisions, Given, Input, Object, ObjectKind, OtherCall, Pointer,
};
pub use self::pair::Pair;
pub use self::verdict::{Effort, Outcome, Verdict, check_refinement};
