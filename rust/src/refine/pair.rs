//! A source and a target, loaded to be run side by side.

use super::findings::{Counterexample, Findings, Replay};
use super::input::Input;
use super::replay::Trial;
use super::search::{MOST_FUEL, Search, simplified};
use super::subject::Subject;
use crate::interp::Arbitrary;
use crate::ir::{Context, Global, Result};

pub struct Pair<'a> {
    source: Subject<'a>,
    target: Subject<'a>,
}

impl<'a> Pair<'a> {
    /// The functions are of one type, in verified modules.
    pub fn new(source: (&'a Context, Global), target: (&'a Context, Global)) -> Result<Self> {
        let (source, target) = Subject::load_both(source, target)?;
        Ok(Pair { source, target })
    }

    /// Every input is tried if there are at most four times `tries`. A counterexample comes simplified.
    pub fn search(&self, tries: u64, should_stop: &mut dyn FnMut() -> bool) -> Findings {
        let mut findings = Search::run(&self.source, &self.target, tries, should_stop);
        findings.counterexample = findings.counterexample.map(|found| self.simplified(found));
        findings
    }

    pub fn replay(&self, input: &Input) -> Replay {
        Trial::new(&self.source, &self.target, input, MOST_FUEL).judge(true)
    }

    /// For an input on which a solver has shown that the runs differ wherever their objects lie.
    pub fn replay_as_placed(&self, input: &Input) -> Replay {
        let mut trial = Trial::new(&self.source, &self.target, input, MOST_FUEL);
        trial.exact |= Arbitrary::ADDRESS;
        trial.judge(true)
    }

    /// One with plainer values, if there is any that needs no solver to be believed.
    pub fn simplified(&self, found: Counterexample) -> Counterexample {
        const BUDGET: u64 = 2 * MOST_FUEL;
        let mut first = Trial::new(&self.source, &self.target, &found.input, MOST_FUEL);
        first.judge(false);
        let (fuel, mut work) = (first.work.saturating_mul(4).clamp(10_000, MOST_FUEL), 0);
        simplified(found, &self.source.parameters(None), &mut |input| {
            let mut trial = Trial::new(&self.source, &self.target, input, fuel);
            let outcome = (work < BUDGET).then(|| trial.judge(false))?;
            work += trial.work;
            if let Replay::Refuted(found) = outcome { Some(*found) } else { None }
        })
    }
}
