//! Terms, each stored once. A term's operands have smaller numbers than it has, so no walk needs recursion.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::checkpoint;
use crate::num::{FloatFormat, Int};

const MOST_TERMS: usize = 4_000_000;
const STEPS_BETWEEN_LOOKS: u32 = 1 << 14;
/// Past the deadline, work has this long to end in its own way.
const GRACE: Duration = Duration::from_millis(200);

/// What work on terms unwinds with, and why.
struct PastLimit(&'static str);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Sort {
    Bool,
    Bits(u32),
    Float(FloatFormat),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    Truth(bool),
    Number(Int),
    Variable(u32),
    /// An uninterpreted function from bits to bits.
    Apply(u32),
    /// Its operand, whose variables count as unmarked.
    Held,
    Not,
    And,
    Or,
    Ite,
    Equal,
    Binary(Binary),
    Less {
        signed: bool,
    },
    ProductOverflows {
        signed: bool,
    },
    Extract {
        low: u32,
    },
    Concat,
    SignExtend,
    FromBits,
    /// The bits of a float, or the second operand if it is a NaN. That operand is the bits of some NaN.
    ToBits,
    /// An operation of SMT-LIB's on floats, with its rounding.
    Float(&'static str),
    /// SMT-LIB's conversion to the term's sort, and its rounding.
    Convert(&'static str, &'static str),
}

bitflags::bitflags! {
    /// The kinds of variable in a term.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct Marks: u8 {
        /// It takes a new value at each use.
        const UNDEF = 1;
        /// It was chosen once, for all uses.
        const FROZEN = 2;
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Node {
    op: Op,
    sort: Sort,
    operands: SmallVec<[u32; 3]>,
    marks: Marks,
}

/// A name, the sorts of the operands, and the width of the result.
type Function = (Vec<u8>, Vec<Sort>, u32);

pub struct Terms {
    deadline: Instant,
    steps: Cell<u32>,
    nodes: RefCell<IndexSet<Node, FxBuildHasher>>,
    /// Names never reach the text, so they may hold anything.
    functions: RefCell<IndexSet<Function, FxBuildHasher>>,
}

#[derive(Clone, Copy)]
pub struct Term<'t> {
    pub terms: &'t Terms,
    pub(super) id: u32,
}

impl PartialEq for Term<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Term<'_> {}

impl Hash for Term<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

pub type Substitution<'t> = FxHashMap<Term<'t>, Term<'t>>;

impl Terms {
    pub fn new(deadline: Instant) -> Terms {
        Terms { deadline, steps: Cell::new(0), nodes: RefCell::default(), functions: RefCell::default() }
    }

    /// Work on terms stops by unwinding if it takes too long or makes too many, so it must all be done in here.
    pub fn within_limits<T>(work: impl FnOnce() -> T) -> Result<T, &'static str> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|stop| match stop.downcast::<PastLimit>() {
            Ok(limit) => limit.0,
            Err(other) => resume_unwind(other),
        })
    }

    fn step(&self) {
        self.steps.set((self.steps.get() + 1) % STEPS_BETWEEN_LOOKS);
        if self.steps.get() != 0 {
            return;
        }
        checkpoint();
        if Instant::now() > self.deadline + GRACE {
            resume_unwind(Box::new(PastLimit("the solver ran out of time")));
        }
        if self.count() > MOST_TERMS {
            resume_unwind(Box::new(PastLimit("the formula grew too large")));
        }
    }

    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    /// Stores a term as it is. `build.rs` has the constructors that simplify.
    pub(super) fn node<'t>(&'t self, op: Op, sort: Sort, operands: &[Term<'t>]) -> Term<'t> {
        let marks = operands.iter().map(|it| it.marks()).collect();
        self.store(Node { op, sort, operands: operands.iter().map(|it| it.id).collect(), marks })
    }

    fn store(&self, node: Node) -> Term<'_> {
        let id = self.nodes.borrow_mut().insert_full(node).0;
        Term { terms: self, id: id as u32 }
    }

    pub fn variable(&self, sort: Sort) -> Term<'_> {
        self.marked_variable(sort, Marks::empty())
    }

    pub fn marked_variable(&self, sort: Sort, marks: Marks) -> Term<'_> {
        self.store(Node { op: Op::Variable(self.count() as u32), sort, operands: SmallVec::new(), marks })
    }

    /// One name, with the same sorts, is one function.
    pub fn apply<'t>(&'t self, name: impl AsRef<[u8]>, operands: &[Term<'t>], width: u32) -> Term<'t> {
        let key = (name.as_ref().to_vec(), operands.iter().map(|it| it.sort()).collect(), width);
        let function = self.functions.borrow_mut().insert_full(key).0;
        self.node(Op::Apply(function as u32), Sort::Bits(width), operands)
    }

    /// The roots and all that they are made of, operands first. It does not enter what is not `wanted`.
    pub fn walk<'t>(&'t self, roots: &[Term<'t>], wanted: impl Fn(Term<'t>) -> bool) -> Vec<Term<'t>> {
        let (mut seen, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if wanted(term) && seen.insert(term) {
                pending.extend(term.operands());
            }
        }
        let mut found: Vec<_> = seen.into_iter().collect();
        found.sort_unstable_by_key(|it| it.id);
        found
    }

    /// Rebuilds the `wanted` parts of the roots. `replace` sees each with its new operands, and may give another.
    pub fn rewrite<'t>(
        &'t self,
        roots: &[Term<'t>],
        wanted: impl Fn(Term<'t>) -> bool,
        mut replace: impl FnMut(Term<'t>, &[Term<'t>]) -> Option<Term<'t>>,
    ) -> Vec<Term<'t>> {
        let mut done = Substitution::default();
        for term in self.walk(roots, wanted) {
            let old = term.operands();
            let new: SmallVec<[_; 3]> = old.iter().map(|it| *done.get(it).unwrap_or(it)).collect();
            match replace(term, &new) {
                Some(other) => done.insert(term, other),
                None if new != old => done.insert(term, term.with_operands(&new)),
                None => None,
            };
        }
        roots.iter().map(|it| *done.get(it).unwrap_or(it)).collect()
    }
}

impl<'t> Term<'t> {
    fn read<T>(self, read: impl FnOnce(&Node) -> T) -> T {
        self.terms.step();
        read(&self.terms.nodes.borrow()[self.id as usize])
    }

    pub fn op(self) -> Op {
        self.read(|node| node.op.clone())
    }

    pub fn sort(self) -> Sort {
        self.read(|node| node.sort)
    }

    pub fn marks(self) -> Marks {
        self.read(|node| node.marks)
    }

    pub fn operands(self) -> SmallVec<[Term<'t>; 3]> {
        self.read(|node| node.operands.iter().map(|&id| Term { id, ..self }).collect())
    }

    /// Its operands, if it is this operation.
    pub fn parts<const COUNT: usize>(self, op: Op) -> Option<[Term<'t>; COUNT]> {
        self.read(|node| {
            (node.op == op).then(|| std::array::from_fn(|at| Term { id: node.operands[at], ..self }))
        })
    }

    pub fn width(self) -> u32 {
        match self.sort() {
            Sort::Bool => 1,
            Sort::Bits(width) => width,
            Sort::Float(format) => format.bits(),
        }
    }

    pub fn is_variable(self) -> bool {
        self.read(|node| matches!(node.op, Op::Variable(_)))
    }

    pub fn has_undef(self) -> bool {
        self.marks().contains(Marks::UNDEF)
    }

    /// The same value, in which `undef` no longer takes new values.
    pub fn held(self) -> Term<'t> {
        if !self.has_undef() {
            return self;
        }
        let (sort, marks) = (self.sort(), self.marks() - Marks::UNDEF);
        self.terms.store(Node { op: Op::Held, sort, operands: smallvec::smallvec![self.id], marks })
    }

    pub fn as_number(self) -> Option<Int> {
        if let Op::Number(number) = self.op() { Some(number) } else { None }
    }

    pub fn as_u64(self) -> Option<u64> {
        self.as_number()?.to_u64()
    }

    pub fn is_true(self) -> bool {
        self.read(|node| node.op == Op::Truth(true))
    }

    pub fn is_false(self) -> bool {
        self.read(|node| node.op == Op::Truth(false))
    }

    pub fn substituted(self, substitution: &Substitution<'t>) -> Term<'t> {
        self.terms.rewrite(&[self], |_| true, |term, _| substitution.get(&term).copied())[0]
    }
}
