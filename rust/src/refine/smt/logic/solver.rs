//! What is asked of a solver, and within what time.

use std::time::{Duration, Instant};

use super::model::Model;
use super::terms::Term;
use super::text::script;
use crate::num::Int;

pub struct Query {
    /// SMT-LIB's declarations and assertions, with no `check-sat`.
    pub text: String,
    /// The terms whose values are wanted.
    pub names: Vec<String>,
    pub time: Duration,
}

pub enum Reply {
    /// A value for each name, in any width. Truth is 1.
    Satisfiable(Vec<Int>),
    Unsatisfiable,
    /// Why there is no answer.
    Unknown(String),
}

pub trait Solver {
    /// Returns within the query's time.
    fn solve(&mut self, query: Query) -> Reply;
}

pub struct Session<'s> {
    pub solver: &'s mut dyn Solver,
    pub deadline: Instant,
}

impl Session<'_> {
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Lets `work` have only one in `parts` of the time that is left.
    pub fn with_share<T>(&mut self, parts: u32, work: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.deadline;
        self.deadline = whole.min(Instant::now() + self.time_left() / parts);
        let result = work(self);
        self.deadline = whole;
        result
    }

    /// A model if there is one. An error says why that is not known.
    pub fn satisfy<'t>(
        &mut self,
        formula: Term<'t>,
        watched: &[Term<'t>],
    ) -> Result<Option<Model<'t>>, String> {
        self.satisfy_quantified(formula, &[], watched)
    }

    pub(super) fn satisfy_quantified<'t>(
        &mut self,
        formula: Term<'t>,
        bound: &[Vec<Term<'t>>],
        watched: &[Term<'t>],
    ) -> Result<Option<Model<'t>>, String> {
        if formula.is_false() {
            return Ok(None);
        }
        if self.time_left().is_zero() {
            return Err("the solver ran out of time".into());
        }
        let (text, valued) = script(formula, bound, watched).map_err(|error| error.to_string())?;
        let names = valued.iter().map(Term::to_string).collect();
        match self.solver.solve(Query { text, names, time: self.time_left() }) {
            Reply::Satisfiable(numbers) if numbers.len() == valued.len() => {
                Ok(Some(Model::new(&valued, numbers)))
            }
            Reply::Satisfiable(_) => Err("the solver's model is incomplete".into()),
            Reply::Unsatisfiable => Ok(None),
            Reply::Unknown(why) => Err(why),
        }
    }
}
