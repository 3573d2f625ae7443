//! Deciding "for every world there are choices with which nothing fails".
//!
//! Solvers are weak at quantifiers, so this looks for instances: ways to make each choice as a term over the world.
//! If no world makes all of them fail, the claim holds. A world that does is either a counterexample, or shows
//! which instance to add.

use rustc_hash::FxHashSet;

use super::model::Model;
use super::solver::Session;
use super::terms::{Sort, Substitution, Term};

/// The rounds after which the solver's own quantifiers get a turn.
const QUANTIFY_AT: [usize; 2] = [5, 24];
const MOST_ROUNDS: usize = 600;
/// How many of the latest worlds a new instance is made to suit, if it can.
const WORLDS_SUITED: usize = 6;

#[derive(Clone)]
pub struct Choice<'t> {
    pub variable: Term<'t>,
    /// Terms over the world that are likely to do, the likeliest first. There is at least one.
    pub candidates: Vec<Term<'t>>,
}

#[derive(Clone)]
pub struct Claim<'t> {
    failure: Term<'t>,
    choices: Vec<Choice<'t>>,
    /// Variables of the world that are picked after the choices, such as an address at which memory differs.
    witnesses: Vec<Term<'t>>,
    /// That every instance so far fails.
    all_fail: Term<'t>,
    /// Each instance has its own witnesses. The first has the originals.
    copies: Vec<Substitution<'t>>,
}

pub enum Decision<'t> {
    Holds,
    /// In this world, every way to make the choices fails.
    Fails(Model<'t>),
    /// Why there is no decision, and a world in which all instances failed.
    Open(String, Option<Model<'t>>),
}

impl<'t> Claim<'t> {
    /// Each guess gives a term for every choice.
    pub fn new(
        failure: Term<'t>,
        choices: Vec<Choice<'t>>,
        witnesses: Vec<Term<'t>>,
        guesses: &[Substitution<'t>],
    ) -> Self {
        let all_fail = failure.terms.truth(true);
        let mut claim = Claim { failure, choices, witnesses, all_fail, copies: Vec::new() };
        for (index, guess) in guesses.iter().enumerate() {
            if !guesses[..index].contains(guess) {
                claim.add_instance(guess.clone());
            }
        }
        claim
    }

    /// The same claim, of the worlds in which `condition` holds.
    pub fn within(&self, condition: Term<'t>) -> Self {
        Claim { all_fail: self.all_fail & condition, ..self.clone() }
    }

    fn add_instance(&mut self, mut instance: Substitution<'t>) {
        let renewed = |it: Term<'t>| if self.copies.is_empty() { it } else { it.terms.variable(it.sort()) };
        let copy: Substitution = self.witnesses.iter().map(|&it| (it, renewed(it))).collect();
        instance.extend(&copy);
        self.all_fail &= self.failure.substituted(&instance);
        if self.copies.is_empty() || !copy.is_empty() {
            self.copies.push(copy);
        }
    }

    /// The `watched` terms have values in the model. No choice is in them.
    pub fn decide(&mut self, session: &mut Session, watched: &[Term<'t>]) -> Decision<'t> {
        let mut last = None;
        self.refine(session, watched, &mut last).unwrap_or_else(|why| Decision::Open(why, last))
    }

    fn refine(
        &mut self,
        session: &mut Session,
        watched: &[Term<'t>],
        last: &mut Option<Model<'t>>,
    ) -> Result<Decision<'t>, String> {
        let terms = self.failure.terms;
        let variables: Vec<_> = self.choices.iter().map(|it| it.variable).collect();
        let open: FxHashSet<_> = variables.iter().copied().collect();
        let mut worlds = Vec::new();
        for round in 0..MOST_ROUNDS {
            let mut answer = Err(String::new());
            if QUANTIFY_AT.contains(&round) && self.witnesses.is_empty() {
                let (formula, bound) = (self.all_fail & self.failure, [variables.clone()]);
                answer = session.with_share(3, |it| it.satisfy_quantified(formula, &bound, watched));
            }
            let Some(model) = answer.or_else(|_| session.satisfy(self.all_fail, watched))? else {
                return Ok(Decision::Holds);
            };
            if variables.is_empty() {
                return Ok(Decision::Fails(model));
            }
            *last = Some(model.clone());
            let failures: Vec<_> = self.copies.iter().map(|copy| self.failure.substituted(copy)).collect();
            let succeeds = !terms.any(model.fill(&failures, |it| open.contains(&it)));
            let Some(escape) = session.satisfy(succeeds, &[])? else { return Ok(Decision::Fails(model)) };
            worlds.push((model, succeeds));
            let instance = self.generalized(session, &worlds, &escape)?;
            self.add_instance(instance);
        }
        Err("the source has too many free choices".into())
    }

    /// An instance that succeeds in the last world, as `escape` does, and if possible in many others.
    fn generalized(
        &self,
        session: &mut Session,
        worlds: &[(Model<'t>, Term<'t>)],
        escape: &Model<'t>,
    ) -> Result<Substitution<'t>, String> {
        let terms = self.failure.terms;
        let selectors: Vec<_> = self.choices.iter().map(|_| terms.variable(Sort::Bits(8))).collect();
        let latest = &worlds[worlds.len().saturating_sub(WORLDS_SUITED)..];
        let only_last = &worlds[worlds.len() - 1..];
        let attempts = [(latest, false), (latest, true), (only_last, false), (only_last, true)];
        for (worlds, allows_numbers) in attempts.into_iter().take(if latest.len() > 1 { 4 } else { 2 }) {
            // The variable itself stands for a number, which is the same in all worlds.
            let options = |choice: &Choice<'t>| {
                let number = allows_numbers.then_some(choice.variable);
                choice.candidates.iter().copied().chain(number).collect::<Vec<_>>()
            };
            let selected = |(choice, selector): (&Choice<'t>, &Term<'t>)| {
                let options = options(choice);
                let numbered = (0..).zip(&options).skip(1);
                numbered.fold(options[0], |rest, (at, &option)| {
                    selector.equals(selector.like(at)).ite(option, rest)
                })
            };
            let selected: Vec<_> = self.choices.iter().zip(&selectors).map(selected).collect();
            let open: FxHashSet<_> =
                self.choices.iter().map(|it| it.variable).chain(selectors.clone()).collect();
            let suits = terms.all(worlds.iter().map(|(world, succeeds)| {
                let values = world.fill(&selected, |it| open.contains(&it));
                succeeds.substituted(&self.choices.iter().map(|it| it.variable).zip(values).collect())
            }));
            let Ok(Some(found)) = session.with_share(4, |it| it.satisfy(suits, &[])) else { continue };
            let picked = |(choice, &selector): (&Choice<'t>, &Term<'t>)| {
                let options = options(choice);
                let option = *options.get(found.number(selector) as usize).unwrap_or(&options[0]);
                (choice.variable, if option == choice.variable { found.value(option) } else { option })
            };
            return Ok(self.choices.iter().zip(&selectors).map(picked).collect());
        }
        Ok(self.choices.iter().map(|it| (it.variable, escape.value(it.variable))).collect())
    }
}

impl Session<'_> {
    /// Whether no world has it that for all `first` there is a `between` with which all `last` give `failure`.
    pub fn excludes<'t>(&mut self, failure: Term<'t>, [first, between, last]: [Vec<Term<'t>>; 3]) -> bool {
        matches!(self.satisfy_quantified(failure, &[first, between, last], &[]), Ok(None))
    }
}
