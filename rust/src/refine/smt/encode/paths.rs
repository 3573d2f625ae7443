//! Which conditions of reaching a place plainly follow from which, so that a read can stop at a store before it.

use std::cell::RefCell;
use std::iter::successors;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Run;
use crate::refine::smt::logic::{Op, Term};

type Implied<'t> = Rc<FxHashSet<Term<'t>>>;

#[derive(Default)]
pub(super) struct Paths<'t> {
    /// For the condition of several paths that join, that of the place where they parted.
    forks: FxHashMap<Term<'t>, Term<'t>>,
    /// The bytes of one access all ask about one path.
    latest: RefCell<Option<(Term<'t>, Implied<'t>)>>,
}

impl<'t> Run<'_, 't> {
    /// The path, and ever earlier ones that it continues.
    fn earlier(&self, path: Term<'t>) -> impl Iterator<Item = Term<'t>> {
        successors(Some(path), |it| {
            it.parts(Op::And).map(|[before, _]| before).or(self.paths.forks.get(it).copied())
        })
    }

    pub(super) fn implied_by(&self, path: Term<'t>) -> Implied<'t> {
        let mut latest = self.paths.latest.borrow_mut();
        latest.take_if(|it| it.0 != path);
        let all = || (path, Rc::new(self.earlier(path).chain([self.terms.truth(true)]).collect()));
        latest.get_or_insert_with(all).1.clone()
    }

    /// Goes on from the end of any of the paths.
    pub(super) fn join(&mut self, paths: &[Term<'t>]) {
        // From the last back, the branches of an `if` or a `switch` fold into the condition before it.
        self.reached = self.terms.any(paths.iter().rev().copied());
        let fork = paths.iter().map(|&it| Some(it)).reduce(|fork, path| {
            let implied = self.implied_by(path?);
            self.earlier(fork?).find(|it| implied.contains(it))
        });
        // No chain may lead back to where it started.
        if let Some(Some(fork)) = fork
            && !self.implied_by(fork).contains(&self.reached)
        {
            self.paths.forks.entry(self.reached).or_insert(fork);
        }
    }
}
