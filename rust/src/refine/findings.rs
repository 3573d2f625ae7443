//! What a replay or a search found.

use std::collections::{BTreeMap, BTreeSet};

use super::input::Input;

/// A real run of the target, and in words how it differs from the source's.
#[derive(Clone, Debug)]
pub struct Counterexample {
    pub input: Input,
    pub source: String,
    pub target: String,
}

/// The outcome of one input.
#[derive(Clone, Debug)]
pub enum Replay {
    /// No run of the source explains the target's.
    Refuted(Box<Counterexample>),
    /// The source's run differs, but it made free choices, too many to try. It is a counterexample if a solver
    /// shows that no `freeze`, `undef` or NaN of the source gives the target's behaviour.
    Unconfirmed(Box<Counterexample>),
    /// The runs differ in something that rests on the approximation with this name.
    Excused(String),
    Refines,
    /// The source has this undefined behaviour, which allows anything.
    SourceUndefined(String),
    /// Why the runs could not be compared.
    Skipped(String),
}

#[derive(Clone, Default, Debug)]
pub struct Findings {
    pub counterexample: Option<Counterexample>,
    /// Inputs on which both functions ran and were compared.
    pub compared: u64,
    /// Inputs on which the source is undefined.
    pub undefined: u64,
    /// The source's undefined behaviour on the first of those.
    pub first_undefined: Option<String>,
    /// How many inputs were left out, for each reason.
    pub skipped: BTreeMap<String, u64>,
    /// What excused a difference, or was not modelled.
    pub approximations: BTreeSet<String>,
    /// Every argument, poison and `undef` too, and every choice of the target was tried; nothing was skipped
    /// or approximated, and no memory was read. With no counterexample, that is a proof.
    pub is_exhaustive: bool,
}

impl Findings {
    pub fn is_source_always_undefined(&self) -> bool {
        self.undefined > 0 && self.compared == 0 && self.skipped.is_empty()
    }
}
