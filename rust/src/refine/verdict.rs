//! The checker: it searches, then proves, and says exactly what it has shown.

use std::time::{Duration, Instant};

use super::smt::{Proof, Session, Solver, covers, prove};
use super::{Counterexample, Findings, Pair};
use crate::ir::{Context, Global, checkpoint};
use crate::text::render;

/// Where there is a solver, the search gets one in this many parts of a time that they share.
const SEARCH_SHARE: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Outcome {
    Proved,
    Bounded,
    Tested,
    Refuted,
    Unknown,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["proved", "bounded", "tested", "refuted", "unknown"][self as usize]
    }
}

pub struct Verdict {
    pub outcome: Outcome,
    pub reason: String,
    pub counterexample: Option<Counterexample>,
    /// The time that went into proving, if that was tried.
    pub proving: Option<Duration>,
}

pub struct Effort<'s> {
    pub tries: u64,
    pub time: Duration,
    /// Whether the search takes its time out of `time`. Otherwise only `tries` limits it.
    pub is_search_timed: bool,
    /// Or why there is none.
    pub solver: Result<&'s mut dyn Solver, String>,
}

/// The functions are of one type, in verified modules that have data layouts.
pub fn check_refinement(source: (&Context, Global), target: (&Context, Global), effort: Effort) -> Verdict {
    let start = Instant::now();
    let pair = Pair::new(source, target).map_err(|error| render(source.0, &error));
    let search_time = effort.time / if effort.solver.is_ok() { SEARCH_SHARE } else { 1 };
    let mut should_stop = || {
        checkpoint();
        effort.is_search_timed && start.elapsed() > search_time
    };
    let searched = pair.as_ref().ok().filter(|_| effort.tries > 0);
    let mut findings = searched.map(|pair| pair.search(effort.tries, &mut should_stop)).unwrap_or_default();
    let verdict = |outcome, reason| Verdict { outcome, reason, counterexample: None, proving: None };
    if let Some(found) = findings.counterexample.take() {
        return Verdict {
            counterexample: Some(found),
            ..verdict(Outcome::Refuted, "the search found a difference".into())
        };
    }
    // The interpreter runs past promises and freedoms that it does not model, and the encoding refuses them.
    if findings.is_exhaustive && covers(source, target) {
        return verdict(
            Outcome::Proved,
            format!("every input was tried{}", vacuity(findings.is_source_always_undefined())),
        );
    }

    let (proof_start, is_tried) = (Instant::now(), effort.solver.is_ok());
    let proof = effort.solver.map_or_else(Proof::None, |solver| {
        let deadline = if effort.is_search_timed { start } else { proof_start } + effort.time;
        prove(source, target, &mut Session { solver, deadline }, pair.as_ref())
    });
    let verdict = match proof {
        Proof::Whole { is_vacuous } => {
            verdict(Outcome::Proved, format!("a solver proved it{}", vacuity(is_vacuous)))
        }
        Proof::Bounded(limits) => {
            verdict(Outcome::Bounded, format!("a solver proved it for runs in which {limits}"))
        }
        Proof::Refuted(found) => Verdict {
            counterexample: Some(pair.as_ref().map_or(*found.clone(), |pair| pair.simplified(*found))),
            ..verdict(Outcome::Refuted, "a solver found a difference, and the interpreter replayed it".into())
        },
        Proof::None(why) => {
            let is_tested = findings.compared > 0 || findings.is_source_always_undefined();
            let searched = pair.as_ref().map_or_else(String::clone, |_| describe(&findings));
            verdict(
                if is_tested { Outcome::Tested } else { Outcome::Unknown },
                format!("{searched}; no proof: {why}"),
            )
        }
    };
    Verdict { proving: is_tried.then(|| proof_start.elapsed()), ..verdict }
}

fn vacuity(is_vacuous: bool) -> &'static str {
    if is_vacuous { "; the source is undefined on every input" } else { "" }
}

fn describe(findings: &Findings) -> String {
    let mut parts = vec![match (findings.compared, &findings.first_undefined) {
        (0, Some(what)) if findings.is_source_always_undefined() => {
            format!("the source is undefined on all {} inputs tried ({what})", findings.undefined)
        }
        (0, _) => "no runs were compared".into(),
        (1, _) => "1 run was compared".into(),
        (count, _) => format!("{count} runs were compared"),
    }];
    parts.extend(findings.skipped.iter().map(|(why, count)| format!("{count} skipped ({why})")));
    parts.extend(findings.approximations.iter().map(|what| format!("approximated: {what}")));
    parts.join(", ")
}
