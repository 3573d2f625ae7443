//! Scalar evolution: integers and pointers as closed forms of their loops' iteration numbers, after
//! Bachmann, Wang and Zima, "Chains of Recurrences" (1994).
//!
//! Two rules keep it sound under poison. `of(v)` equals `v` whenever `v` is not poison. And what is
//! recorded about an *expression* (its range, that it does not wrap) holds in every run without
//! undefined behaviour, whichever instruction it came from. So `nsw` and `nuw` are never copied onto
//! an expression, which other instructions share: they are used when that very value is extended or
//! decides a branch.

mod arithmetic;
mod casts;
mod comparisons;
mod counts;
mod evaluate;
mod expr;
mod guards;
mod interval;
mod notation;
mod phis;
mod ranges;
mod recurrences;
mod simulate;
mod translate;

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use counts::{Count, LoopCounts};
pub use evaluate::Unevaluated;
pub use expr::{Kind, MAX_DEGREE, MAX_DEPTH, MAX_SIZE, Operands, Scev};
pub use guards::Relation;
pub use interval::{Interval, Range, Sign};
pub use notation::Named;
pub use ranges::Wrap;

use super::DominatorTree;
use super::flow::loops::{Loop, LoopInfo};
use crate::ir::*;
use crate::num::Int;

/// How many questions may wait on one another, such as a count on a range on another loop's count.
const MAX_NESTING: u32 = 24;

/// Wider integers are not looked into.
pub const MAX_BITS: u32 = 1024;

/// Remembered answers. No borrow outlives a call, so computing one answer may ask for others.
struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn get(&self, key: K) -> Option<V> {
        self.0.borrow().get(&key).cloned()
    }

    fn set(&self, key: K, value: V) -> V {
        self.0.borrow_mut().insert(key, value.clone());
        value
    }

    fn forget(&self, key: K) {
        self.0.borrow_mut().remove(&key);
    }
}

/// The expressions of one function, and what is known of them.
///
/// It stays valid while the function's edges stay, none of its instructions is erased or moved, and
/// every edit keeps its behaviour.
pub struct ScalarEvolution {
    pub function: Global,
    pub layout: DataLayout,
    pub dominators: DominatorTree,
    pub loops: LoopInfo,
    arena: RefCell<expr::ExprArena>,
    values: Memo<Value, Scev>,
    scoped: Memo<(Scev, Option<Loop>), Scev>,
    offsets: Memo<Scev, (Int, Scev)>,
    facts: Memo<Scev, ranges::Facts>,
    /// What was learnt about an expression from outside it, such as from its loop's exit test.
    learnt: Memo<Scev, ranges::Facts>,
    /// How many counts and phis are being worked out. What is found meanwhile is true, but may be bettered.
    unsettled: Cell<u32>,
    open_phis: Cell<u32>,
    /// The expressions whose facts, and the values whose expressions, were found meanwhile.
    provisional: RefCell<Vec<Scev>>,
    journal: RefCell<Vec<Value>>,
    counts: Memo<Loop, Arc<LoopCounts>>,
    guards: Memo<Block, Arc<guards::Guards>>,
    assumptions: OnceCell<FxHashMap<Block, Vec<Value>>>,
    nesting: Cell<u32>,
}

impl ScalarEvolution {
    /// `dominators` and `loops` must be those of `function` as it is now.
    pub fn new(function: Global, layout: DataLayout, dominators: DominatorTree, loops: LoopInfo) -> Self {
        Self {
            function,
            layout,
            dominators,
            loops,
            arena: RefCell::default(),
            values: Memo::default(),
            scoped: Memo::default(),
            offsets: Memo::default(),
            facts: Memo::default(),
            learnt: Memo::default(),
            provisional: RefCell::default(),
            journal: RefCell::default(),
            unsettled: Cell::new(0),
            open_phis: Cell::new(0),
            counts: Memo::default(),
            guards: Memo::default(),
            assumptions: OnceCell::new(),
            nesting: Cell::new(0),
        }
    }

    pub fn with<'a>(&'a self, ctx: &'a Context) -> Solver<'a> {
        Solver { ctx, evolution: self }
    }

    /// Runs `work`, and then forgets what it found that a finished count or phi could improve.
    fn unsettled<T>(&self, work: impl FnOnce() -> T) -> T {
        let (first_fact, first_value) = (self.provisional.borrow().len(), self.journal.borrow().len());
        self.unsettled.update(|depth| depth + 1);
        let result = work();
        self.unsettled.update(|depth| depth - 1);
        self.provisional.borrow_mut().drain(first_fact..).for_each(|e| self.facts.forget(e));
        if self.open_phis.get() == 0 {
            let mut is_stuck =
                |e| matches!(self.kind(e), Kind::Extend(_) | Kind::UDiv) && self.has_recurrence(e);
            for value in self.journal.borrow_mut().drain(first_value..) {
                if self.values.get(value).is_some_and(|e| self.any_part(e, &mut is_stuck)) {
                    self.values.forget(value);
                }
            }
        }
        result
    }

    /// As `unsettled`, while a phi stands for itself.
    fn tentatively<T>(&self, work: impl FnOnce() -> T) -> T {
        self.unsettled(|| {
            self.open_phis.update(|depth| depth + 1);
            let result = work();
            self.open_phis.update(|depth| depth - 1);
            result
        })
    }

    /// Runs a question that may raise others; `None` when too many are open already.
    fn nested<T>(&self, answer: impl FnOnce() -> T) -> Option<T> {
        let depth = self.nesting.get();
        (depth < MAX_NESTING).then(|| {
            self.nesting.set(depth + 1);
            let result = answer();
            self.nesting.set(depth);
            result
        })
    }
}

/// An analysis beside its context: what answers questions and builds expressions.
///
/// Operands of a constructor must have one width, and only a sum's or a recurrence's first may be a
/// pointer. Each gives `Scev::UNCOMPUTABLE` when an operand is that, or the result would be too large.
#[derive(Clone, Copy)]
pub struct Solver<'a> {
    ctx: &'a Context,
    evolution: &'a ScalarEvolution,
}

impl Deref for Solver<'_> {
    type Target = ScalarEvolution;

    fn deref(&self) -> &ScalarEvolution {
        self.evolution
    }
}
