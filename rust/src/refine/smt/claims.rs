//! From an encoding to a claim: which variables are the source's choices, and how each is likely to be made.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::{Chosen, Encoding, Kind, Origin};
use super::logic::{Choice, Claim, Decision, Session, Sort, Substitution, Term};
use crate::num::FloatFormat;

const MOST_CANDIDATES: usize = 24;
const MOST_OF_A_KIND: usize = 12;

type Listed<'t> = Vec<(Term<'t>, Chosen<'t>)>;

pub struct Claims<'e, 't> {
    pub encoding: &'e Encoding<'t>,
    pub failure: Term<'t>,
    /// The choices that the failure rests on, in the order in which they were made.
    own: Listed<'t>,
    pub theirs: Listed<'t>,
    witnesses: Vec<Term<'t>>,
    /// The flags by which something from outside is `undef`, of those that the failure rests on.
    undef_flags: Vec<Term<'t>>,
    /// The likeliest way to make the source's choices.
    pub guess: Substitution<'t>,
    /// What an input is made of, beside variables.
    pub watched: Vec<Term<'t>>,
}

fn zero(like: Term) -> Term {
    if like.sort() == Sort::Bool { like.terms.truth(false) } else { like.like(0) }
}

/// The sign and payload of a float of another width, where a NaN of this format has them.
fn as_nan(bits: Term, format: FloatFormat) -> Option<Term> {
    let own = FloatFormat::ALL.into_iter().find(|it| it.bits() == bits.width())?.precision() - 1;
    let length = format.precision() - 1;
    let payload = bits.extract(0, own).concat(bits.terms.number(length, 0)).extract(own, length);
    Some(bits.extract(bits.width() - 1, 1).concat(payload.resize(format.bits() - 1, false)))
}

/// Choices of one group answer to each other in order.
fn group((variable, chosen): &(Term, Chosen)) -> (Origin, Sort, Kind) {
    (chosen.origin, variable.sort(), chosen.kind)
}

impl<'e, 't> Claims<'e, 't> {
    pub fn new(encoding: &'e Encoding<'t>, failure: Term<'t>) -> Self {
        let (world, mut watched) = (&encoding.world, Vec::new());
        let parts: FxHashSet<_> = world.terms.walk(&[failure], |_| true).into_iter().collect();
        let choices = world.choices.borrow();
        let present =
            choices.iter().filter(|it| parts.contains(it.0)).map(|(&variable, &chosen)| (variable, chosen));
        let (own, theirs) = present.partition(|it| it.1.is_source);
        let among = |list: &[Term<'t>]| list.iter().copied().filter(|it| parts.contains(it)).collect();
        let (witnesses, undef_flags) = (among(&world.witnesses.borrow()), among(&world.undef_flags.borrow()));
        let guess = Substitution::default();
        let mut claims =
            Claims { encoding, failure, own, theirs, witnesses, undef_flags, guess, watched: Vec::new() };
        claims.guess = claims.in_order(|_| true);
        watched.extend(encoding.source_calls.iter().flat_map(|call| [call.when, call.tag]));
        let guessed = |term, _: &[Term<'t>]| claims.guess.get(&term).copied();
        claims.watched = world.terms.rewrite(&watched, |_| true, guessed);
        claims
    }

    /// `None` if the encoding has `undef` from outside and that changes nothing.
    pub fn plain(&self) -> Option<Claim<'t>> {
        let terms = self.failure.terms;
        let claim = self.claim(self.failure, &self.own);
        if !self.encoding.world.bounds.has_undef {
            return Some(claim);
        }
        // The worlds with no `undef` have been seen to.
        let is_new = terms.any(self.undef_flags.iter().copied());
        let is_simple = self.undef_flags.iter().all(|it| it.is_variable());
        (!is_new.is_false()).then(|| if is_simple { claim.within(is_new) } else { claim })
    }

    fn claim(&self, failure: Term<'t>, own: &[(Term<'t>, Chosen<'t>)]) -> Claim<'t> {
        let choice = |it: &(Term<'t>, Chosen<'t>)| Choice { variable: it.0, candidates: self.candidates(it) };
        let choices = own.iter().map(choice).collect();
        let alike = |it: &(Term<'t>, Chosen<'t>)| {
            let shown = self
                .shown(it)
                .into_iter()
                .next()
                .filter(|_| matches!(it.1.origin, Origin::Nan | Origin::Poison | Origin::Constant));
            (it.0, shown.or_else(|| self.relatives(it).next()).unwrap_or(self.guess[&it.0]))
        };
        Claim::new(
            failure,
            choices,
            self.witnesses.clone(),
            &[self.guess.clone(), own.iter().map(alike).collect()],
        )
    }

    /// The target's choices of the same origin and sort.
    fn relatives(&self, (variable, chosen): &(Term<'t>, Chosen<'t>)) -> impl Iterator<Item = Term<'t>> {
        self.theirs
            .iter()
            .filter(|it| it.1.origin == chosen.origin && it.0.sort() == variable.sort())
            .map(|it| it.0)
    }

    /// What the target shows that would do for the choice, last first.
    fn shown(&self, (variable, chosen): &(Term<'t>, Chosen<'t>)) -> Vec<Term<'t>> {
        let fitted = |&value: &Term<'t>| match (chosen.origin, chosen.key.map(Term::sort)) {
            _ if value.sort() == variable.sort() => Some(value),
            (Origin::Nan, Some(Sort::Float(format))) => as_nan(value, format),
            _ => None,
        };
        self.encoding.world.shown.borrow().iter().rev().filter_map(fitted).take(MOST_OF_A_KIND).collect()
    }

    /// Each choice as the target makes the one about the same value, or else the one in the same place.
    fn in_order(&self, is_usable: impl Fn(&Chosen) -> bool) -> Substitution<'t> {
        let mut groups = FxHashMap::<_, (Listed, usize)>::default();
        for choice in self.theirs.iter().filter(|it| is_usable(&it.1)) {
            groups.entry(group(choice)).or_default().0.push(*choice);
        }
        let guess = |choice @ (variable, chosen): &(Term<'t>, Chosen<'t>)| {
            let (others, seen) = groups.entry(group(choice)).or_default();
            let at = *seen;
            *seen += 1;
            let is_same = |it: &&(Term, Chosen)| chosen.key.is_some() && it.1.key == chosen.key;
            let other = others
                .get(at)
                .filter(is_same)
                .or_else(|| others.iter().find(is_same))
                .or(others.get(at))
                .or(others.last());
            let relative = || {
                self.theirs.iter().find(|it| {
                    is_usable(&it.1) && it.1.origin == chosen.origin && it.0.sort() == variable.sort()
                })
            };
            let value = match (other.or_else(relative), chosen.origin) {
                // Probes come in pairs, and are of use if they differ.
                _ if chosen.kind == Kind::Probe && at >= others.len() && at % 2 == 1 => !zero(*variable),
                (Some(other), _) => other.0,
                (None, Origin::Argument(lane)) if chosen.kind != Kind::Probe => {
                    self.encoding.world.arguments[lane].lane.bits
                }
                (None, _) => zero(*variable),
            };
            (*variable, value)
        };
        self.own.iter().map(guess).collect()
    }

    fn candidates(&self, choice: &(Term<'t>, Chosen<'t>)) -> Vec<Term<'t>> {
        let (variable, sort) = (choice.0, choice.0.sort());
        let arguments = self.encoding.world.arguments.iter().map(|it| it.lane.bits);
        let others = self.theirs.iter().map(|it| it.0).chain(arguments).filter(|it| it.sort() == sort);
        let mut found = IndexSet::from([self.guess[&variable]]);
        found.extend(self.relatives(choice).take(MOST_OF_A_KIND));
        found.extend(self.shown(choice).into_iter().take(MOST_OF_A_KIND / 2));
        found.extend([zero(variable), !zero(variable)]);
        found.extend(others.take(MOST_CANDIDATES));
        found.into_iter().take(MOST_CANDIDATES).collect()
    }

    /// Whether the claim holds even though the source must freeze before it knows what the target's `undef` gives.
    pub fn holds_when_frozen_first(&self, session: &mut Session) -> bool {
        let (frozen, later): (Listed, Listed) = self.own.iter().partition(|it| it.1.kind == Kind::Frozen);
        let mut fixed = self.in_order(|it| it.kind != Kind::Undef);
        fixed.retain(|variable, _| frozen.iter().any(|it| it.0 == *variable));
        let mut claim = self.claim(self.failure.substituted(&fixed), &later);
        if matches!(session.with_share(2, |it| claim.decide(it, &[])), Decision::Holds) {
            return true;
        }
        let uses = self.theirs.iter().filter(|it| it.1.kind == Kind::Undef).copied().collect();
        let groups = [frozen, uses, later].map(|list: Listed| list.into_iter().map(|it| it.0).collect());
        self.witnesses.is_empty() && session.excludes(self.failure, groups)
    }
}
