//! Proof by SMT: which questions to ask of a solver, in what order, and what its answers amount to.

// A term is hashed by its number alone, not by the store that it points to.
#![allow(clippy::mutable_key_type)]

mod claims;
mod encode;
mod inputs;
mod logic;

use std::time::{Duration, Instant};

use self::claims::Claims;
use self::encode::{ADDRESSES, Bounds, Encoding, encode};
use self::logic::{Claim, Decision, Model, Term, Terms};
pub use self::logic::{Query, Reply, Session, Solver};
use super::{Counterexample, Pair, Replay};
use crate::ir::{Context, Global};

/// Loops are unrolled further while the solver keeps up.
const TURNS: [u32; 5] = [1, 2, 4, 8, 16];
/// Unrolling twice as far is taken to cost this many times as much.
const GROWTH: u32 = 4;
const TIME_TO_ENCODE: Duration = Duration::from_secs(2);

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

/// What the solver has shown of an input, beyond what the interpreter can.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Certainty {
    None,
    /// No choice of the source explains the target's run.
    OfChoices,
    /// Nor does any placing of its objects.
    OfEveryLayout,
}

type Function<'a> = (&'a Context, Global);

struct Prover<'a, 's> {
    source: Function<'a>,
    target: Function<'a>,
    session: &'a mut Session<'s>,
    /// Or why the interpreter can't run them.
    pair: Result<&'a Pair<'a>, &'a String>,
    /// Whether the solver has found a difference, replayed or not.
    has_doubt: bool,
    cuts_loops: bool,
}

/// Whether a solver could be asked about the pair.
pub fn covers(source: Function, target: Function) -> bool {
    let deadline = Instant::now() + TIME_TO_ENCODE;
    let (terms, bounds) = (Terms::new(deadline), Bounds { turns: 1, has_undef: false, deadline });
    Terms::within_limits(|| encode(&terms, source, target, bounds).is_ok()).unwrap_or(false)
}

pub fn prove<'a>(
    source: Function<'a>,
    target: Function<'a>,
    session: &'a mut Session,
    pair: Result<&'a Pair<'a>, &'a String>,
) -> Proof {
    let mut prover = Prover { source, target, session, pair, has_doubt: false, cuts_loops: false };
    let mut best = None;
    for turns in TURNS {
        let before = prover.session.time_left();
        let proof =
            Terms::within_limits(|| prover.within(turns)).unwrap_or_else(|why| Proof::None(why.into()));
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
        let (terms, more_terms) = (Terms::new(deadline), Terms::new(deadline));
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
            Decision::Open(why, model) => Err(model
                .and_then(|it| self.replayed(&claims, &it, Certainty::None).ok())
                .unwrap_or(Proof::None(why))),
        }
    }

    /// Looks for the plainest world that fails, and has the interpreter run it.
    fn refutation<'t>(&mut self, claims: &Claims<'_, 't>, claim: &Claim<'t>, first: Model<'t>) -> Proof {
        let mut wishes = inputs::wishes(claims.encoding).into_iter();
        let (mut first, mut obstacle) = (Some(first), None);
        while let Some(model) = self.next_world(claims, claim, &mut wishes).or_else(|| first.take()) {
            let certainty = self.certainty(claims, &model);
            match self.replayed(claims, &model, certainty) {
                Ok(proof) => return proof,
                Err(why) => obstacle = obstacle.or(Some(why)),
            }
        }
        let approximations = Vec::from_iter(claims.encoding.world.approximations.take()).join(", ");
        let note = if approximations.is_empty() { "" } else { "; the solver approximates " };
        let why = obstacle.unwrap_or_default();
        Proof::None(format!("the solver's counterexample did not replay ({why}){note}{approximations}"))
    }

    fn next_world<'t>(
        &mut self,
        claims: &Claims<'_, 't>,
        claim: &Claim<'t>,
        wishes: &mut impl Iterator<Item = Term<'t>>,
    ) -> Option<Model<'t>> {
        wishes.find_map(|wish| {
            let mut plainer = claim.within(wish.substituted(&claims.guess));
            match self.session.with_share(3, |it| plainer.decide(it, &claims.watched)) {
                Decision::Fails(model) => Some(model),
                Decision::Holds | Decision::Open(..) => None,
            }
        })
    }

    /// For a world in which every choice of the source fails.
    fn certainty<'t>(&mut self, claims: &Claims<'_, 't>, model: &Model<'t>) -> Certainty {
        let Encoding { world, facts, .. } = claims.encoding;
        let approximations = world.approximations.borrow();
        if approximations.iter().any(|it| it != ADDRESSES)
            || world.readings.borrow().iter().any(|&it| model.holds(it))
        {
            return Certainty::None;
        }
        if world.looks_at_addresses.get() && !world.places_objects.get() {
            let given = world
                .arguments
                .iter()
                .flat_map(|it| [it.lane.bits, it.lane.poison, it.lane.object, it.undef]);
            let agrees =
                world.terms.all(given.map(|it| it.equals(model.value(it)))) & *facts & !claims.failure;
            if let Ok(None) = self.session.with_share(3, |it| it.satisfy(agrees, &[])) {
                return Certainty::OfEveryLayout;
            }
        }
        if approximations.is_empty() { Certainty::OfChoices } else { Certainty::None }
    }

    /// An error says why the interpreter does not confirm it.
    fn replayed<'t>(
        &self,
        claims: &Claims<'_, 't>,
        model: &Model<'t>,
        certainty: Certainty,
    ) -> Result<Proof, String> {
        let (pair, mut why) = (self.pair?, String::new());
        let replay =
            if certainty == Certainty::OfEveryLayout { Pair::replay_as_placed } else { Pair::replay };
        for input in inputs::inputs(claims, model) {
            why = match replay(pair, &input) {
                Replay::Refuted(found) => return Ok(Proof::Refuted(found)),
                Replay::Unconfirmed(found) if certainty != Certainty::None => {
                    return Ok(Proof::Refuted(found));
                }
                Replay::Unconfirmed(_) => "another choice of the source may explain it".into(),
                Replay::Excused(what) => format!("it rests on {what}"),
                Replay::Refines => "the interpreter sees no difference".into(),
                Replay::SourceUndefined(what) => return Err(format!("the source is undefined: {what}")),
                Replay::Skipped(why) => return Err(why),
            };
            if self.session.time_left().is_zero() {
                break;
            }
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
            && let Ok(proof) = self.replayed(&claims, &model, Certainty::None)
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
