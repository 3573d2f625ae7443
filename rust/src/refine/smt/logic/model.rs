//! A solver's values for the variables and functions of a formula. What it leaves out is zero.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::terms::{Op, Sort, Substitution, Term};
use crate::num::Int;

#[derive(Clone, Default)]
pub struct Model<'t> {
    values: Substitution<'t>,
    /// For each function, its operands and result wherever the formula applies it.
    tables: BTreeMap<u32, Vec<(Vec<Term<'t>>, Term<'t>)>>,
    results: FxHashMap<(u32, Vec<Term<'t>>), Term<'t>>,
}

impl<'t> Model<'t> {
    pub(super) fn new(valued: &[Term<'t>], numbers: Vec<Int>) -> Self {
        let constant = |(&term, number): (&Term<'t>, Int)| match term.sort() {
            Sort::Bool => (term, term.terms.truth(!number.is_zero())),
            _ => (term, term.terms.int(number.resize_unsigned(term.width()))),
        };
        let mut model =
            Model { values: valued.iter().zip(numbers).map(constant).collect(), ..Model::default() };
        for term in valued {
            if let Op::Apply(function) = term.op() {
                let operands: Vec<_> =
                    term.operands().iter().map(|it| *model.values.get(it).unwrap_or(it)).collect();
                if model.results.insert((function, operands.clone()), model.values[term]).is_none() {
                    model.tables.entry(function).or_default().push((operands, model.values[term]));
                }
            }
        }
        model
    }

    /// The terms with values in place of all variables but the `open` ones.
    pub fn fill(&self, roots: &[Term<'t>], is_open: impl Fn(Term<'t>) -> bool) -> Vec<Term<'t>> {
        let Some(terms) = roots.first().map(|it| it.terms) else { return Vec::new() };
        terms.rewrite(
            roots,
            |_| true,
            |term, operands| match term.op() {
                _ if let Some(&value) = self.values.get(&term) => Some(value),
                Op::Variable(_) if is_open(term) => None,
                Op::Variable(_) if term.sort() == Sort::Bool => Some(terms.truth(false)),
                Op::Variable(_) => Some(term.like(0)),
                Op::Apply(function) if operands.iter().all(|it| it.as_number().is_some()) => {
                    Some(self.results.get(&(function, operands.to_vec())).copied().unwrap_or(term.like(0)))
                }
                Op::Apply(function) => {
                    let rows = self.tables.get(&function).into_iter().flatten();
                    Some(rows.fold(term.like(0), |rest, (known, result)| {
                        terms.all(known.iter().zip(operands).map(|(a, b)| a.equals(*b))).ite(*result, rest)
                    }))
                }
                _ => None,
            },
        )
    }

    /// Floats are not folded, so a term that rests on one has a value only if it was watched.
    pub fn value(&self, term: Term<'t>) -> Term<'t> {
        self.values.get(&term).copied().unwrap_or_else(|| self.fill(&[term], |_| false)[0])
    }

    pub fn holds(&self, term: Term<'t>) -> bool {
        self.value(term).is_true()
    }

    pub fn int(&self, term: Term<'t>) -> Int {
        self.value(term).as_number().unwrap_or_else(|| Int::zero(term.width()))
    }

    pub fn number(&self, term: Term<'t>) -> u64 {
        self.int(term).low_u64()
    }

    /// The rows of the function that `application` applies.
    pub fn table(&self, application: Term<'t>) -> &[(Vec<Term<'t>>, Term<'t>)] {
        let Op::Apply(function) = application.op() else { return &[] };
        self.tables.get(&function).map_or(&[], Vec::as_slice)
    }
}
