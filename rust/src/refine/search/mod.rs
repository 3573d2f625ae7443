//! The search for an input on which one function fails to refine another.
//!
//! Few inputs are all tried. Otherwise they are drawn, with plain values before poison and `undef`.

mod drawer;
mod guide;
mod inverse;
mod numbers;
mod simplify;
mod supply;

use self::drawer::Drawer;
use self::guide::{Guide, Plan};
use self::numbers::{Constants, Random, float_of_bits, int};
pub(super) use self::simplify::simplified;
use self::supply::Supply;
use super::findings::{Findings, Replay};
use super::input::{Given, Input};
use super::replay::{OUT_OF_FUEL, TARGET_OUT_OF_FUEL, Trial, unconfirmed};
use super::subject::Subject;
use crate::interp::cell::Lane;
use crate::ir::fold::Scalar;

/// The instructions that a search may spend, for each try that it is given.
const WORK_PER_TRY: u64 = 2000;
const USUAL_FUEL: u64 = 50_000;
pub(super) const MOST_FUEL: u64 = 5_000_000;
const MOST_LONG_RUNS: u32 = 2;
const FIRST_OBJECT_BYTES: u64 = 256;
const MOST_OBJECT_BYTES: u64 = 1 << 18;

pub(super) struct Search<'a> {
    source: &'a Subject<'a>,
    target: &'a Subject<'a>,
    should_stop: &'a mut dyn FnMut() -> bool,
    findings: Findings,
    work: u64,
    budget: u64,
    long_runs: u32,
    has_few_inputs: bool,
}

impl<'a> Search<'a> {
    pub fn run(
        source: &'a Subject<'a>,
        target: &'a Subject<'a>,
        tries: u64,
        should_stop: &'a mut dyn FnMut() -> bool,
    ) -> Findings {
        let budget = tries.max(100).saturating_mul(WORK_PER_TRY);
        let mut search = Search {
            source,
            target,
            should_stop,
            findings: Findings::default(),
            work: 0,
            budget,
            long_runs: 0,
            has_few_inputs: false,
        };
        let lanes: Vec<Lane> = source.parameters(None).into_iter().map(|it| it.1).collect();
        let size = lanes.iter().try_fold(1u64, |size, lane| {
            size.checked_mul(1u64.checked_shl(lane.width()).filter(|_| !lane.is_pointer())?.checked_add(2)?)
        });
        let is_closed = [source, target].iter().all(|it| it.is_closed());
        match size.filter(|&size| size / 4 <= tries && is_closed) {
            Some(size) => search.count(&lanes, size),
            None => search.draw(tries),
        }
        search.findings
    }

    fn is_over(&mut self) -> bool {
        self.findings.counterexample.is_some() || self.work > self.budget || (self.should_stop)()
    }

    /// Returns whether the target refines the source on this input, whatever it chooses.
    fn try_input(&mut self, input: &Input, is_thorough: bool) -> bool {
        let mut trial = Trial::new(self.source, self.target, input, USUAL_FUEL);
        let mut outcome = trial.judge(is_thorough);
        self.work += trial.work;
        if let Replay::Skipped(why) = &outcome
            && self.deserves_a_long_run(why)
        {
            trial = Trial::new(self.source, self.target, input, MOST_FUEL);
            outcome = trial.judge(is_thorough);
        }
        let findings = &mut self.findings;
        findings.compared += u64::from(!matches!(outcome, Replay::SourceUndefined(_) | Replay::Skipped(_)));
        match outcome {
            Replay::Refines => return trial.is_complete,
            Replay::Refuted(found) => findings.counterexample = Some(*found),
            Replay::Unconfirmed(_) => _ = findings.approximations.insert(unconfirmed()),
            Replay::Excused(name) => _ = findings.approximations.insert(name),
            Replay::SourceUndefined(what) => {
                findings.undefined += 1;
                findings.first_undefined.get_or_insert(what);
                return true;
            }
            Replay::Skipped(why) => *findings.skipped.entry(why).or_default() += 1,
        }
        false
    }

    /// A few runs get more fuel: where only the target was slow, and may never end, or where no run has ended yet.
    fn deserves_a_long_run(&mut self, why: &str) -> bool {
        let slow_runs = self.findings.skipped.get(OUT_OF_FUEL).copied().unwrap_or(0);
        let is_hopeless = self.findings.compared == 0
            && (slow_runs >= 8 || self.has_few_inputs || self.work * 2 > self.budget);
        let is_deserving = why == TARGET_OUT_OF_FUEL || (why == OUT_OF_FUEL && is_hopeless);
        self.long_runs += u32::from(is_deserving);
        is_deserving && self.long_runs <= MOST_LONG_RUNS
    }

    /// Each lane is a digit of a number, whose last two values are poison and `undef`.
    fn count(&mut self, lanes: &[Lane], size: u64) {
        self.has_few_inputs = size < 8;
        let mut is_proof =
            [self.source, self.target].iter().all(|it| it.freedom.is_pure && it.freedom.ignores_globals);
        let digits = |mut number: u64| {
            lanes.iter().map(move |&lane| {
                let values = 1u64 << lane.width();
                let digit = number % (values + 2);
                number /= values + 2;
                (lane, digit, digit.checked_sub(values).map_or(0, |flaw| flaw + 1))
            })
        };
        for worst_flaw in 0..3 {
            for number in (0..size).filter(|&it| digits(it).map(|it| it.2).max().unwrap_or(0) == worst_flaw) {
                if self.is_over() {
                    return;
                }
                let arguments = digits(number).map(|(lane, digit, flaw)| match (flaw, lane) {
                    (2, _) => Given::Undef,
                    (1, _) => Given::Scalar(Scalar::Poison),
                    (_, Lane::Float(format)) => {
                        Given::Scalar(Scalar::Float(float_of_bits(format, digit.into())))
                    }
                    _ => Given::Scalar(Scalar::Int(int(lane.width(), digit.into()))),
                });
                is_proof &= self.try_input(
                    &Input { arguments: arguments.collect(), ..Input::default() },
                    is_proof || size < 1024,
                );
            }
        }
        self.findings.is_exhaustive = is_proof;
    }

    fn draw(&mut self, tries: u64) {
        let (constants, mut guide) = (Constants::of([self.source, self.target]), Guide::default());
        let (mut random, mut object_bytes) = (Random(0), FIRST_OBJECT_BYTES);
        let is_pure = self.source.freedom.is_pure && self.target.freedom.is_pure;
        for number in 0..tries {
            if self.is_over() {
                return;
            }
            let allows_flaws = number >= (tries / 8).min(500) || self.work > self.budget / 8;
            let suggested = guide.suggest(&constants, &mut random).filter(|_| number % 3 == 2);
            let runs = !is_pure || suggested.is_some() || number % 8 < 2 || number < 64;
            let plan = suggested.unwrap_or_else(|| Plan {
                seed: random.next(),
                follows_target: number % 4 == 1,
                allows_flaws,
                ..Plan::default()
            });
            let subject = if plan.follows_target { self.target } else { self.source };
            let supply = Supply::new(&plan, &constants, object_bytes);
            let Ok(drawn) = Drawer::draw(subject, self.source, &plan, supply, runs) else {
                continue;
            };
            self.work += drawn.work;
            let compared = self.findings.compared;
            self.try_input(&drawn.input, false);
            // Objects grow at once while that is all that helps, and later only a little, since large ones are slow.
            let most = if self.findings.compared * 8 <= number { MOST_OBJECT_BYTES } else { 4096 };
            if self.findings.compared == compared && (object_bytes..most).contains(&drawn.wanted_bytes) {
                object_bytes = drawn.wanted_bytes.next_power_of_two();
            }
            guide.learn(plan, drawn.log);
        }
    }
}
