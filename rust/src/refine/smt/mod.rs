//! Proof by SMT: which questions to ask of a solver, in what order, and what its answers amount to.

mod claims;
mod encode;
mod inputs;
mod logic;

use self::claims::Claims;
use self::encode::{Bounds, Encoding, encode};
use self::logic::{Claim, Decision, Model, Terms};
pub use self::logic::{Query, Reply, Session, Solver};
use super::{Counterexample, Input, Replay};
use crate::ir::{Context, Global};

/// Loops are unrolled further while the solver keeps up.
const TURNS: [u32; 5] = [1, 2, 4, 8, 16];
/// Unrolling twice as far is taken to cost this many times as much.
const GROWTH: u32 = 4;

pub enum Proof {
    /// With whether the source was seen to be undefined on every input.
    Whole {
        is_vacuous: bool,
    },
    /// Within these bounds.
    Bounded(String),
    Refuted(Box<Counterexample>),
    /// Why there is none.
    None(String),
}

type Function<'a> = (&'a Context, Global);

struct Prover<'a, 's> {
    source: Function<'a>,
    target: Function<'a>,
    session: &'a mut Session<'s>,
    replay: &'a dyn Fn(&Input) -> Replay,
    /// Whether the solver has found a difference, replayed or not.
    has_doubt: bool,
    cuts_loops: bool,
}

pub fn prove<'a>(
    source: Function<'a>,
    target: Function<'a>,
    session: &'a mut Session,
    replay: &'a dyn Fn(&Input) -> Replay,
) -> Proof {
    let mut prover = Prover { source, target, session, replay, has_doubt: false, cuts_loops: false };
    let mut best = None;
    for turns in TURNS {
        let before = prover.session.time_left();
        let proof = prover.within(turns);
        let left = prover.session.time_left();
        match (proof, best) {
            (proof @ (Proof::Whole { .. } | Proof::Refuted(_)), _) => return proof,
            (Proof::None(_), Some(earlier @ Proof::Bounded(_))) if !prover.has_doubt => return earlier,
            (proof, _) if !prover.cuts_loops || (before - left) * GROWTH > left => return proof,
            (proof, _) => best = Some(proof),
        }
    }
    best.unwrap_or_else(|| Proof::None("nothing was asked".into()))
}

impl Prover<'_, '_> {
    /// First without `undef` from outside, which is easier, and gives plainer counterexamples.
    fn within(&mut self, turns: u32) -> Proof {
        self.cuts_loops = false;
        let deadline = self.session.deadline;
        let (terms, more_terms) = (Terms::default(), Terms::default());
        let (source, target) = (self.source, self.target);
        let encode = |terms, has_undef| encode(terms, source, target, Bounds { turns, has_undef, deadline });
        let plain = match encode(&terms, false) {
            Ok(encoding) => encoding,
            Err(what) => return Proof::None(format!("the proof does not cover {what}")),
        };
        if let Err(proof) = self.settle(&plain) {
            return proof;
        }
        let partly =
            |why| Proof::None(format!("there is a proof for inputs without undef, but with it {why}"));
        let whole = match encode(&more_terms, true) {
            Ok(encoding) => encoding,
            Err(what) => return partly(format!("the proof does not cover {what}")),
        };
        match self.settle(&whole) {
            Err(Proof::None(why)) => partly(why),
            Err(proof) => proof,
            Ok(()) => self.extent(&plain, &whole),
        }
    }

    /// `Ok` if no run within the bounds differs.
    fn settle(&mut self, encoding: &Encoding) -> Result<(), Proof> {
        let claims = Claims::new(encoding, encoding.premise & encoding.differs);
        let Some(mut claim) = claims.plain() else { return Ok(()) };
        match claim.decide(self.session, &claims.watched) {
            Decision::Holds
                if encoding.world.mixes_choices.get() && !claims.holds_when_frozen_first(self.session) =>
            {
                Err(Proof::None("the source's choices for freeze and undef could not be told apart".into()))
            }
            Decision::Holds => Ok(()),
            Decision::Fails(model) => {
                self.has_doubt = true;
                Err(self.refutation(&claims, &claim, model))
            }
            Decision::Open(why, model) => {
                Err(model.and_then(|it| self.replayed(&claims, &it, false).ok()).unwrap_or(Proof::None(why)))
            }
        }
    }

    /// Looks for the plainest world that fails, and has the interpreter run it.
    fn refutation<'t>(&mut self, claims: &Claims<'_, 't>, claim: &Claim<'t>, first: Model<'t>) -> Proof {
        let is_exact = claims.encoding.world.approximations.borrow().is_empty();
        for wish in inputs::wishes(claims.encoding) {
            let mut plainer = claim.within(wish.substituted(&claims.guess));
            if let Decision::Fails(model) =
                self.session.with_share(3, |it| plainer.decide(it, &claims.watched))
                && let Ok(proof) = self.replayed(claims, &model, is_exact)
            {
                return proof;
            }
        }
        self.replayed(claims, &first, is_exact).unwrap_or_else(|why| {
            let approximations = Vec::from_iter(claims.encoding.world.approximations.take()).join(", ");
            let note =
                if is_exact { String::new() } else { format!("; the solver approximates {approximations}") };
            Proof::None(format!("the solver's counterexample did not replay ({why}){note}"))
        })
    }

    /// With `is_certain`, the solver has shown that no choice of the source explains the target in this world.
    fn replayed<'t>(
        &self,
        claims: &Claims<'_, 't>,
        model: &Model<'t>,
        is_certain: bool,
    ) -> Result<Proof, String> {
        let mut why = String::new();
        let is_certain =
            is_certain && !claims.encoding.world.readings.borrow().iter().any(|&it| model.holds(it));
        for input in inputs::inputs(claims, model) {
            why = match (self.replay)(&input) {
                Replay::Refuted(found) => return Ok(Proof::Refuted(found)),
                Replay::Unconfirmed(found) if is_certain => return Ok(Proof::Refuted(found)),
                Replay::Unconfirmed(_) => "another choice of the source may explain it".into(),
                Replay::Excused(what) => format!("it rests on {what}"),
                Replay::Refines => "the interpreter sees no difference".into(),
                Replay::SourceUndefined(what) => return Err(format!("the source is undefined: {what}")),
                Replay::Skipped(why) => return Err(why),
            };
        }
        Err(why)
    }

    /// How much it says that no run within the bounds differs.
    fn extent(&mut self, plain: &Encoding, whole: &Encoding) -> Proof {
        let is_cut = whole.premise & (whole.source_cut | whole.target_cut);
        if let Ok(None) = self.session.with_share(3, |it| it.satisfy(is_cut, &[])) {
            let is_vacuous =
                matches!(self.session.with_share(8, |it| it.satisfy(plain.premise, &[])), Ok(None));
            return Proof::Whole { is_vacuous };
        }
        self.cuts_loops = whole.world.cuts_loops.get();
        let limits = Vec::from_iter(whole.world.limits.take()).join(", and ");
        // Where one side ends and the other goes on, it may go on for ever.
        let claims = Claims::new(plain, plain.premise & !plain.source_cut.equals(plain.target_cut));
        let is_plain = claims.failure & inputs::wishes(plain)[0];
        if self.cuts_loops
            && let Ok(Some(model)) = self
                .session
                .with_share(6, |it| it.satisfy(is_plain.substituted(&claims.guess), &claims.watched))
            && let Ok(proof) = self.replayed(&claims, &model, false)
        {
            return proof;
        }
        match self.session.satisfy(plain.premise & !plain.source_cut & !plain.target_cut, &[]) {
            Ok(Some(_)) => Proof::Bounded(limits),
            Ok(None) => Proof::None(format!("no run of both ends where {limits}")),
            Err(why) => Proof::None(why),
        }
    }
}
