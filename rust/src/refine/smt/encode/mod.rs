//! From a pair of functions to one formula: "in this world, with these choices, the target does what the source
//! does not".
//!
//! The *world* is all that comes from outside: arguments, memory, and what unknown functions do. A *choice* is what
//! LLVM leaves open to a run. Both functions run on terms, the target first, with each effect guarded by the
//! condition of reaching it.
//!
//! One rule keeps proofs sound: every real pair of runs must be among those described. More worlds, more undefined
//! behaviour in the target and less in the source can only lose a proof. Whatever is not described is refused.

mod attributes;
mod calls;
mod comparing;
mod control;
mod lanes;
mod library;
mod memory;
mod operations;
mod paths;
mod world;

use std::collections::BTreeMap;
use std::time::Instant;

pub use self::calls::unknown::Call;
pub use self::comparing::{Encoding, encode};
pub use self::lanes::{Lane, LaneType};
pub use self::memory::objects::{ADDRESSES, Extent, OBJECT_BITS, is_outside};
pub use self::memory::{Byte, is_freed};
pub use self::world::{Bounds, Chosen, Kind, Origin, Outside, World};

use self::calls::promises::{Scope, Touch};
use self::memory::Memory;
use self::memory::objects::Local;
use self::paths::Paths;
use super::logic::{Sort, Term, Terms};
use crate::ir::{Context, DataLayout, Global};

const MOST_TERMS: usize = 400_000;

/// An error names what can't be encoded.
type Encoded<T> = Result<T, String>;

/// One function's run, so far or at its end.
struct Run<'w, 't> {
    terms: &'t Terms,
    world: &'w World<'t>,
    ctx: &'t Context,
    layout: &'t DataLayout,
    function: Global,
    /// The finished run of the target, if this is the source's.
    target: Option<&'w Run<'w, 't>>,
    /// That control has come to the instruction at hand.
    reached: Term<'t>,
    paths: Paths<'t>,
    undefined: Term<'t>,
    /// That the run went past a bound, after which nothing is known of it.
    cut: Term<'t>,
    /// That it ended in a call which unwinds.
    unwound: Term<'t>,
    /// That the source has done something to which the target has no counterpart.
    diverged: Term<'t>,
    memory: Memory<'t>,
    locals: Vec<Local<'t>>,
    /// The objects whose addresses became integers.
    exposed: Vec<Term<'t>>,
    calls: Vec<Call<'t>>,
    /// How many of the calls that were made may write.
    events: Term<'t>,
    /// The functions that are running, outermost first.
    scopes: Vec<Scope>,
    touches: Vec<Touch<'t>>,
    /// Where pointers were stored, under what condition.
    stored_pointers: Vec<(Term<'t>, Lane<'t>)>,
    /// For each parameter that has promises and was given away, the condition of that.
    given_away: BTreeMap<usize, Term<'t>>,
}

impl<'w, 't> Run<'w, 't> {
    fn new(world: &'w World<'t>, (ctx, function): (&'t Context, Global), target: Option<&'w Self>) -> Self {
        let (terms, never) = (world.terms, world.terms.truth(false));
        Run {
            terms,
            world,
            ctx,
            layout: ctx.layout_of(function),
            function,
            target,
            reached: !never,
            paths: Paths::default(),
            undefined: never,
            cut: never,
            unwound: never,
            diverged: never,
            memory: Memory::default(),
            locals: Vec::new(),
            exposed: Vec::new(),
            calls: Vec::new(),
            events: terms.number(calls::unknown::TAG_BITS, 0),
            scopes: Vec::new(),
            touches: Vec::new(),
            stored_pointers: Vec::new(),
            given_away: BTreeMap::new(),
        }
    }

    fn is_source(&self) -> bool {
        self.target.is_some()
    }

    fn undefined_if(&mut self, condition: Term<'t>) {
        self.undefined |= self.reached & self.world.settled(condition);
    }

    /// Ends the runs in which `condition` holds, and gives the condition of those.
    fn leave_if(&mut self, condition: Term<'t>) -> Term<'t> {
        let leaving = self.reached & condition;
        self.reached &= !condition;
        leaving
    }

    fn choose(&self, kind: Kind, origin: Origin, sort: Sort, key: Option<Term<'t>>) -> Term<'t> {
        self.world.choose(Chosen { is_source: self.is_source(), kind, origin, key }, sort)
    }

    /// For a promise or a freedom that is not encoded. A source without it does less, so a proof still holds.
    fn ignore_in_source(&self, what: impl FnOnce() -> String) -> Encoded<()> {
        if !self.is_source() {
            return Err(format!("{} in the target", what()));
        }
        self.world.approximate(what());
        Ok(())
    }

    fn check_size(&self) -> Encoded<()> {
        if self.terms.count() > MOST_TERMS {
            return Err("so much code".into());
        }
        if Instant::now() > self.world.bounds.deadline {
            return Err("so much code in this time".into());
        }
        Ok(())
    }
}
