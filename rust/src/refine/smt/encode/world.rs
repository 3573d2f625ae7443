//! What the two runs share, and the register of their choices.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::lanes::{Lane, LaneType};
use super::memory::Byte;
use super::memory::objects::Variable;
use crate::refine::smt::logic::{Marks, Sort, Term, Terms};

#[derive(Clone, Copy)]
pub struct Bounds {
    /// How often each loop may go round, apart from turns that it is sure to take.
    pub turns: u32,
    /// Whether arguments, memory and the results of calls may be `undef`.
    pub has_undef: bool,
    pub deadline: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Each use of the value makes the choice again.
    Undef,
    /// A value of `undef` that is only tried for undefined behaviour.
    Probe,
    Frozen,
    /// A NaN's bits, or what a fast-math flag allows.
    Float,
}

/// What a choice stands for. Choices of one origin are likely to answer to each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The lane with this number, among those of all arguments.
    Argument(usize),
    Constant,
    Memory,
    Result,
    Poison,
    Nan,
    Latitude,
}

#[derive(Clone, Copy)]
pub struct Chosen<'t> {
    pub is_source: bool,
    pub kind: Kind,
    pub origin: Origin,
    /// The same in both runs, if they make the choice about the same value.
    pub key: Option<Term<'t>>,
}

/// A lane that comes from outside.
#[derive(Clone, Copy)]
pub struct Outside<'t> {
    pub ty: LaneType,
    pub lane: Lane<'t>,
    pub undef: Term<'t>,
}

pub struct World<'t> {
    pub terms: &'t Terms,
    pub bounds: Bounds,
    pub pointer_bits: u32,
    pub(super) is_null_valid: bool,
    /// Whether the target has `!tbaa`, so that bytes must keep their tags.
    pub(super) has_type_tags: bool,
    pub(super) type_tags: RefCell<IndexSet<String, FxBuildHasher>>,
    /// Whether any parameter is `returned`, so that it matters if a call gives back its argument.
    pub(super) has_returned: bool,
    pub(super) has_indirect_calls: bool,
    /// The functions of which the source promises, at every call, that they write nothing.
    pub(super) readers: FxHashSet<Vec<u8>>,
    pub arguments: Vec<Outside<'t>>,
    pub variables: RefCell<Vec<Variable<'t>>>,
    pub choices: RefCell<IndexMap<Term<'t>, Chosen<'t>, FxBuildHasher>>,
    /// See `Claim`.
    pub witnesses: RefCell<Vec<Term<'t>>>,
    /// Values that the target returns, stores or passes on.
    pub shown: RefCell<Vec<Term<'t>>>,
    /// What is true of every real world.
    pub(super) facts: RefCell<Vec<Term<'t>>>,
    /// What makes a world one that the interpreter can set up.
    pub wishes: RefCell<Vec<Term<'t>>>,
    /// What makes it plainer still: that memory holds the types that are read from it.
    pub shapes: RefCell<Vec<Term<'t>>>,
    /// The objects whose extent matters.
    pub objects_seen: RefCell<IndexSet<Term<'t>, FxBuildHasher>>,
    /// Where the formula allows a counterexample that may not be real.
    pub approximations: RefCell<BTreeSet<String>>,
    /// The bounds that a run may have met.
    pub limits: RefCell<BTreeSet<String>>,
    /// See `is_strict_about`.
    pub readings: RefCell<FxHashSet<Term<'t>>>,
    pub looks_at_addresses: Cell<bool>,
    /// Whether the formula says where the source puts an object, though it is free to put it elsewhere.
    pub places_objects: Cell<bool>,
    pub cuts_loops: Cell<bool>,
    /// The conditions under which something from outside is `undef`.
    pub undef_flags: RefCell<Vec<Term<'t>>>,
    /// Whether a value of the source rests on both `undef` and `freeze`, and the target's on `undef`.
    pub mixes_choices: Cell<bool>,
    pub(super) objects_made: Cell<u64>,
    /// A place in memory: where the two runs differ, if they do anywhere.
    pub(super) place: (Term<'t>, Term<'t>),
}

impl<'t> World<'t> {
    pub(super) fn new(terms: &'t Terms, bounds: Bounds, pointer_bits: u32) -> Self {
        let place = [super::memory::objects::OBJECT_BITS, pointer_bits]
            .map(|width| terms.variable(Sort::Bits(width)));
        World {
            terms,
            bounds,
            pointer_bits,
            is_null_valid: false,
            has_type_tags: false,
            type_tags: RefCell::default(),
            has_returned: false,
            has_indirect_calls: false,
            readings: RefCell::default(),
            objects_seen: RefCell::default(),
            shapes: RefCell::default(),
            readers: FxHashSet::default(),
            arguments: Vec::new(),
            variables: RefCell::default(),
            choices: RefCell::default(),
            witnesses: RefCell::new(place.to_vec()),
            shown: RefCell::default(),
            facts: RefCell::default(),
            wishes: RefCell::default(),
            approximations: RefCell::default(),
            limits: RefCell::default(),
            looks_at_addresses: Cell::new(false),
            places_objects: Cell::new(false),
            cuts_loops: Cell::new(false),
            undef_flags: RefCell::default(),
            mixes_choices: Cell::new(false),
            objects_made: Cell::new(0),
            place: place.into(),
        }
    }

    pub(super) fn address(&self, value: u64) -> Term<'t> {
        self.terms.number(self.pointer_bits, value)
    }

    pub(super) fn assume(&self, fact: Term<'t>) {
        self.facts.borrow_mut().push(fact);
    }

    pub(super) fn wish(&self, wish: Term<'t>) {
        self.wishes.borrow_mut().push(wish);
    }

    pub(super) fn approximate(&self, what: impl Into<String>) {
        self.approximations.borrow_mut().insert(what.into());
    }

    /// Where the Language Reference can be read in two ways, the world picks one, so a proof holds for both.
    pub(super) fn is_strict_about(&self, question: &str) -> Term<'t> {
        let is_strict = self.terms.apply(question, &[], 1).bit(0);
        self.wish(!is_strict);
        self.readings.borrow_mut().insert(is_strict);
        is_strict
    }

    pub(super) fn outside_byte(&self, raw: Term<'t>) -> Byte<'t> {
        let byte = Byte::from_raw(raw, self.bounds.has_undef);
        self.undef_flags.borrow_mut().push(byte.undef);
        self.shapes.borrow_mut().push(byte.poison.is_zero());
        if self.has_type_tags { byte } else { Byte { type_tag: byte.type_tag.like(0), ..byte } }
    }

    pub(super) fn witness(&self, width: u32) -> Term<'t> {
        let witness = self.terms.variable(Sort::Bits(width));
        self.witnesses.borrow_mut().push(witness);
        witness
    }

    pub(super) fn choose(&self, chosen: Chosen<'t>, sort: Sort) -> Term<'t> {
        let marks = match chosen.kind {
            Kind::Undef => Marks::UNDEF,
            Kind::Frozen => Marks::FROZEN,
            Kind::Probe | Kind::Float => Marks::empty(),
        };
        let variable = self.terms.marked_variable(sort, marks);
        self.choices.borrow_mut().insert(variable, chosen);
        variable
    }

    /// The terms with each `undef` in them chosen again.
    pub(super) fn renewed(&self, roots: &[Term<'t>], kind: Kind) -> Vec<Term<'t>> {
        self.terms.rewrite(roots, Term::has_undef, |term, _| {
            let chosen = *self.choices.borrow().get(&term)?;
            Some(self.choose(Chosen { kind, ..chosen }, term.sort()))
        })
    }

    pub(super) fn settled(&self, term: Term<'t>) -> Term<'t> {
        if term.has_undef() { self.renewed(&[term], Kind::Probe)[0] } else { term }
    }
}
