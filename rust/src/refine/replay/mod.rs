//! Running both functions on one input, and judging whether the target did what the source may.
//!
//! Whatever is refuted is a real run of the target that no run of the source explains. The source runs first,
//! and the checker plays the unknown functions that it calls; in the target's run they do the same again.

mod atomics;
mod deeds;
mod follower;
mod recorder;
mod runs;
mod scene;
mod stage;
mod values;
mod witness;

pub(super) use self::recorder::Recorder;
use self::runs::{Ending, SourceRun, TargetRun};
pub(super) use self::runs::{OUT_OF_FUEL, Performance, TARGET_OUT_OF_FUEL};
pub(super) use self::stage::{Known, Stage};
use self::values::Tolerance;
use super::findings::{Counterexample, Replay};
use super::input::{Decisions, Given, Input};
use super::subject::Subject;
use crate::interp::cell::mask;
use crate::interp::choices::{LISTED_CHOICES, scramble};
use crate::interp::stop::Outcome;
use crate::interp::{Arbitrary, Choice, Choices};

/// The choices of the source are all tried if they have at most so many bits, and so are those of the target.
const SOURCE_BITS: u32 = 10;
const TARGET_BITS: u32 = 8;
const SEEDS: u64 = 4;
/// The kinds of choice that a solver can quantify over.
const EXACT: Arbitrary = Arbitrary::FREEZE.union(Arbitrary::UNDEF).union(Arbitrary::NAN);

/// The comparison on one input.
pub(super) struct Trial<'a> {
    source: &'a Subject<'a>,
    target: &'a Subject<'a>,
    input: &'a Input,
    fuel: u64,
    /// Instructions run, or their like in bytes copied.
    pub work: u64,
    /// Whether the outcome holds for every run of the target on this input.
    pub is_complete: bool,
    /// A difference that rests on choices of these kinds is left to a solver, and not excused.
    pub exact: Arbitrary,
    seeds_tried: u64,
    /// Whether a comparison had to say what the target's `undef` is.
    has_filled_undef: bool,
}

/// The script that follows the choices made, when all alternatives of the kinds `tried` are gone through.
fn next_script(made: &[Choice], tried: Arbitrary) -> Option<Vec<u64>> {
    let last = made.iter().rposition(|it| tried.contains(it.kind) && it.taken < mask(it.width))?;
    let mut script: Vec<_> = made[..=last].iter().map(|choice| choice.taken).collect();
    script[last] += 1;
    Some(script)
}

fn are_few(made: &[Choice], tried: Arbitrary, most_bits: u32) -> bool {
    let bits: u32 = made.iter().filter(|it| tried.contains(it.kind)).map(|it| it.width).sum();
    made.len() < LISTED_CHOICES && bits <= most_bits
}

fn name_of(kinds: Arbitrary) -> String {
    match kinds {
        _ if kinds.contains(Arbitrary::ADDRESS) => "the addresses of variables and allocations",
        _ if kinds.contains(Arbitrary::FAST_MATH) => "results that fast-math flags or a library leave loose",
        _ => "free choices of the source that are too many to try",
    }
    .into()
}

impl<'a> Trial<'a> {
    pub fn new(source: &'a Subject<'a>, target: &'a Subject<'a>, input: &'a Input, fuel: u64) -> Self {
        Trial {
            source,
            target,
            input,
            fuel,
            work: 0,
            is_complete: false,
            exact: EXACT,
            seeds_tried: 0,
            has_filled_undef: false,
        }
    }

    /// With `is_thorough`, every choice of the target is tried if they are few.
    pub fn judge(&mut self, is_thorough: bool) -> Replay {
        if let Some(fault) = stage::fault_in(self.input, self.source) {
            return Replay::Skipped(fault.into());
        }
        let mut decisions = self.input.target_decisions.clone();
        let is_open = decisions == Decisions::default();
        let (mut worst, mut is_counting) = (Replay::Refines, is_thorough && is_open);
        let tried = Arbitrary::FREEZE | Arbitrary::UNDEF;
        self.is_complete = true;
        for turn in 1.. {
            let (outcome, choices) = self
                .judge_decisions(&decisions)
                .unwrap_or_else(|stop| (Replay::Skipped(stop.to_string()), Choices::default()));
            match (&outcome, &worst) {
                (Replay::Refuted(_) | Replay::SourceUndefined(_), _) => return outcome,
                (Replay::Refines, _) | (_, Replay::Unconfirmed(_)) => {}
                (Replay::Skipped(_), _) if turn > 1 => self.is_complete = false,
                _ => worst = outcome,
            }
            let made = choices.made();
            let uses_undef = made.iter().any(|it| it.kind == Arbitrary::UNDEF);
            // A value computed from `undef` may differ between its uses, which no run here shows.
            self.is_complete &= Arbitrary::FREEZE.contains(choices.course())
                && (!uses_undef || self.target.freedom.is_linear);
            is_counting &= are_few(made, tried, TARGET_BITS);
            self.is_complete &= is_counting || !made.iter().any(|it| tried.contains(it.kind));
            let next = next_script(made, tried).filter(|_| is_counting).map(Decisions::Scripted);
            let has_choices = !made.is_empty() || self.has_filled_undef;
            decisions = match next {
                Some(next) => next,
                None if is_open
                    && has_choices
                    && self.seeds_tried + 1 < SEEDS
                    && !(is_counting && self.is_complete) =>
                {
                    (self.seeds_tried, is_counting) = (self.seeds_tried + 1, false);
                    Decisions::Seeded(self.seeds_tried)
                }
                None => break,
            };
        }
        self.is_complete &= matches!(worst, Replay::Refines);
        worst
    }

    fn run_source(&mut self, choices: Choices) -> Outcome<SourceRun<'a>> {
        let has_atomics = self.source.has_atomics || self.target.has_atomics;
        let run = SourceRun::new(self.source, self.input, choices, self.fuel, has_atomics)?;
        self.work += run.performance.work;
        Ok(run)
    }

    fn run_target(
        &mut self,
        source: &SourceRun,
        decisions: &Decisions,
        tolerance: &Tolerance,
    ) -> Outcome<TargetRun> {
        let run = source.follow(self.target, choices_for(decisions), tolerance)?;
        self.work += run.work;
        Ok(run)
    }

    fn tolerance(&self, followed: Arbitrary, decisions: &Decisions) -> Tolerance {
        let filler = match *decisions {
            Decisions::Seeded(seed @ 0..2) => seed.wrapping_neg(),
            Decisions::Seeded(seed) => scramble(seed),
            Decisions::Scripted(ref script) => script.last().copied().unwrap_or_default(),
        };
        let is_tame = self.source.freedom.is_tame && !self.input.arguments.contains(&Given::Undef);
        Tolerance { is_tame, filler, ..Tolerance::following(followed) }
    }

    /// Also gives the choices that the target made.
    fn judge_decisions(&mut self, decisions: &Decisions) -> Outcome<(Replay, Choices)> {
        // The same choices are the likeliest to give the same behaviour.
        let source = self.run_source(choices_for(decisions))?;
        match &source.ending {
            Ending::Undefined(what) => {
                return Ok((Replay::SourceUndefined(what.clone()), Choices::default()));
            }
            Ending::Unknown(why) => return Ok((Replay::Skipped(why.clone()), Choices::default())),
            _ => {}
        }
        let (exact, course) = (self.tolerance(self.exact, decisions), source.performance.choices.course());
        let mut target = self.run_target(&source, decisions, &exact)?;
        let approximation =
            source.recorder.witness.approximations.iter().chain(&target.approximations).next().cloned();
        self.has_filled_undef |= exact.has_filled_undef.get();
        self.is_complete &= !exact.is_inexact.get() && approximation.is_none() && EXACT.contains(course);
        let outcome = match (target.unknown.take(), target.difference.take(), approximation) {
            (Some(why), ..) => Replay::Skipped(why),
            (_, None, _) if exact.excused.get().is_empty() => Replay::Refines,
            (_, None, _) => Replay::Excused(name_of(exact.excused.get())),
            (.., Some(name)) => Replay::Excused(name),
            _ if !self.exact.contains(course) => Replay::Excused(name_of(course)),
            (_, Some(difference), _) => self.confirm(&source, decisions, difference)?,
        };
        Ok((outcome, target.choices))
    }

    /// The target differs from one run of the source. Does it from all?
    fn confirm(
        &mut self,
        first: &SourceRun,
        decisions: &Decisions,
        difference: (String, String),
    ) -> Outcome<Replay> {
        let input = self.input;
        let counterexample = |(source, target)| {
            Box::new(Counterexample {
                input: Input { target_decisions: decisions.clone(), ..input.clone() },
                source,
                target,
            })
        };
        if first.performance.choices.course().is_empty() {
            let loose = self.tolerance(Arbitrary::empty(), decisions);
            let target = self.run_target(first, decisions, &loose)?;
            if let Some(certain) = target.difference.filter(|_| target.approximations.is_empty()) {
                return Ok(Replay::Refuted(counterexample(certain)));
            }
        }
        let tried = Arbitrary::FREEZE
            | if self.source.freedom.is_linear { Arbitrary::UNDEF } else { Arbitrary::empty() };
        let (mut script, mut are_all_tried) = (Some(Vec::new()), true);
        while let Some(next) = script {
            let source = self.run_source(Choices::scripted(next))?;
            let (choices, tolerance) = (&source.performance.choices, self.tolerance(tried, decisions));
            if let Ending::Undefined(what) = &source.ending {
                return Ok(Replay::SourceUndefined(what.clone()));
            }
            are_all_tried = Arbitrary::FREEZE.contains(choices.course())
                && are_few(choices.made(), tried, SOURCE_BITS)
                && !matches!(source.ending, Ending::Unknown(_))
                && source.recorder.witness.approximations.is_empty();
            if !are_all_tried {
                break;
            }
            let target = self.run_target(&source, decisions, &tolerance)?;
            if target.difference.is_none() {
                self.is_complete &= !tolerance.is_inexact.get();
                if target.unknown.is_none() && tolerance.excused.get().is_empty() {
                    return Ok(Replay::Refines);
                }
                are_all_tried = false;
                break;
            }
            if !target.approximations.is_empty() {
                are_all_tried = false;
                break;
            }
            script = next_script(choices.made(), tried);
        }
        Ok(if are_all_tried { Replay::Refuted } else { Replay::Unconfirmed }(counterexample(difference)))
    }
}

fn choices_for(decisions: &Decisions) -> Choices {
    match decisions {
        Decisions::Seeded(seed) => Choices::seeded(*seed),
        Decisions::Scripted(script) => Choices::scripted(script.clone()),
    }
}

pub(super) fn unconfirmed() -> String {
    name_of(Arbitrary::FREEZE)
}
