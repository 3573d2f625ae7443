//! Expression nodes: their arena, their uniquing, and the order that makes operand lists canonical.

use std::cmp::Ordering;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{ScalarEvolution, Sign, Solver};
use crate::analysis::flow::loops::Loop;
use crate::ir::{Block, Type, TypeKind, Value, ValueKind};
use crate::num::Int;

/// How many nodes an expression may have, written out. Any walk over one is therefore cheap.
pub const MAX_SIZE: u32 = 256;
/// How deep an expression may nest.
pub const MAX_DEPTH: u32 = 32;
/// The highest degree of a recurrence.
pub const MAX_DEGREE: usize = 8;

/// An expression of one `ScalarEvolution`. Equal expressions are the same id.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Scev(u32);

impl Scev {
    pub const UNCOMPUTABLE: Self = Self(u32::MAX);

    pub fn is_computed(self) -> bool {
        self != Self::UNCOMPUTABLE
    }

    pub fn computed(self) -> Option<Self> {
        self.is_computed().then_some(self)
    }
}

pub type Operands = SmallVec<[Scev; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    /// Read its value with `as_constant`.
    Constant(u32),
    Truncate,
    Extend(Sign),
    Add,
    Mul,
    UDiv,
    /// `{a,+,b,+,c}`: at iteration i, a + b * C(i, 1) + c * C(i, 2).
    AddRec(Loop),
    Max(Sign),
    Min(Sign),
    PtrToInt,
    Unknown(Value),
    CouldNotCompute,
}

impl Kind {
    /// Operands are sorted by this first, as in LLVM's notation.
    fn rank(self) -> u8 {
        match self {
            Self::Constant(_) => 0,
            Self::Truncate => 1,
            Self::Extend(sign) => 2 + sign as u8,
            Self::Add => 4,
            Self::Mul => 5,
            Self::UDiv => 6,
            Self::AddRec(_) => 7,
            Self::Max(sign) => 8 + sign as u8,
            Self::Min(sign) => 10 + sign as u8,
            Self::PtrToInt => 12,
            Self::Unknown(_) => 13,
            Self::CouldNotCompute => 14,
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct ExprNode {
    kind: Kind,
    bits: u32,
    operands: Operands,
}

/// What follows from a node's operands.
#[derive(Clone, Copy, Default)]
struct Summary {
    size: u32,
    depth: u32,
    pointer: Option<Type>,
    /// The last block, with its position, of those that define its leaves and head its loops.
    scope: Option<(u32, Block)>,
    has_recurrence: bool,
}

#[derive(Default)]
pub(super) struct ExprArena {
    nodes: IndexMap<ExprNode, Summary, FxBuildHasher>,
    constants: IndexSet<Int, FxBuildHasher>,
}

impl ScalarEvolution {
    fn read<T>(&self, e: Scev, get: impl FnOnce(&ExprNode, &Summary) -> T) -> Option<T> {
        self.arena.borrow().nodes.get_index(e.0 as usize).map(|(node, summary)| get(node, summary))
    }

    pub fn kind(&self, e: Scev) -> Kind {
        self.read(e, |node, _| node.kind).unwrap_or(Kind::CouldNotCompute)
    }

    pub fn operands(&self, e: Scev) -> Operands {
        self.read(e, |node, _| Operands::from_slice(&node.operands)).unwrap_or_default()
    }

    pub fn operand(&self, e: Scev, index: usize) -> Scev {
        self.read(e, |node, _| node.operands[index]).unwrap_or(e)
    }

    /// Its width; for a pointer, that of an offset.
    pub fn bits(&self, e: Scev) -> u32 {
        self.read(e, |node, _| node.bits).unwrap_or(1)
    }

    /// Its type, if that is a pointer.
    pub fn pointer_type(&self, e: Scev) -> Option<Type> {
        self.read(e, |_, summary| summary.pointer)?
    }

    /// How many nodes it has, written out.
    pub fn size(&self, e: Scev) -> u32 {
        self.read(e, |_, summary| summary.size).unwrap_or(0)
    }

    pub fn has_recurrence(&self, e: Scev) -> bool {
        self.read(e, |_, summary| summary.has_recurrence).unwrap_or(false)
    }

    pub(super) fn scope(&self, e: Scev) -> Option<Block> {
        Some(self.read(e, |_, summary| summary.scope)??.1)
    }

    pub fn as_constant(&self, e: Scev) -> Option<Int> {
        let Kind::Constant(index) = self.kind(e) else { return None };
        Some(self.arena.borrow().constants[index as usize].clone())
    }

    pub fn is_zero(&self, e: Scev) -> bool {
        self.as_constant(e).is_some_and(|it| it.is_zero())
    }

    pub fn recurrence_loop(&self, e: Scev) -> Option<Loop> {
        if let Kind::AddRec(l) = self.kind(e) { Some(l) } else { None }
    }

    /// The start and step of `{start,+,step}<l>`.
    pub fn as_affine(&self, e: Scev, l: Loop) -> Option<(Scev, Scev)> {
        self.read(e, |node, _| match node.operands[..] {
            [start, step] if node.kind == Kind::AddRec(l) => Some((start, step)),
            _ => None,
        })?
    }

    /// Whether `test` holds for the expression or any part of it.
    pub fn any_part(&self, e: Scev, test: &mut impl FnMut(Scev) -> bool) -> bool {
        test(e) || self.operands(e).into_iter().any(|it| self.any_part(it, test))
    }

    /// Whether all that it names is there before the loop starts.
    pub fn is_available(&self, e: Scev, l: Loop) -> bool {
        let header = self.loops.header(l);
        e.is_computed() && self.scope(e).is_none_or(|it| self.dominators.strictly_dominates(it, header))
    }

    pub fn constant(&self, value: Int) -> Scev {
        let bits = value.width();
        let index = self.arena.borrow_mut().constants.insert_full(value).0;
        self.intern(Kind::Constant(index as u32), bits, &[])
    }

    /// A constant as wide as `like`.
    pub fn number(&self, like: Scev, value: i128) -> Scev {
        self.constant(Int::from_i128(self.bits(like), value))
    }

    /// The node as given, which must be canonical.
    pub(super) fn intern(&self, kind: Kind, bits: u32, operands: &[Scev]) -> Scev {
        let mut summary = Summary::default();
        if let Kind::AddRec(l) = kind {
            summary.scope = self.placed(self.loops.header(l));
            summary.has_recurrence = true;
        }
        for &operand in operands {
            let Some(part) = self.read(operand, |_, it| *it) else { return Scev::UNCOMPUTABLE };
            summary.size += part.size;
            summary.depth = summary.depth.max(part.depth);
            summary.pointer = summary.pointer.or(part.pointer.filter(|_| kind != Kind::PtrToInt));
            summary.scope = summary.scope.max(part.scope);
            summary.has_recurrence |= part.has_recurrence;
        }
        if summary.size >= MAX_SIZE || summary.depth >= MAX_DEPTH {
            return Scev::UNCOMPUTABLE;
        }
        self.insert(ExprNode { kind, bits, operands: operands.into() }, summary)
    }

    fn insert(&self, node: ExprNode, below: Summary) -> Scev {
        let summary = Summary { size: below.size + 1, depth: below.depth + 1, ..below };
        Scev(self.arena.borrow_mut().nodes.insert_full(node, summary).0 as u32)
    }

    fn placed(&self, block: Block) -> Option<(u32, Block)> {
        Some((self.loops.position(block).unwrap_or(u32::MAX), block))
    }
}

impl Solver<'_> {
    /// The width of the expressions for values of this type, which must be an integer or a pointer.
    pub fn bits_of(&self, ty: Type) -> Option<u32> {
        match self.ctx[ty].kind {
            TypeKind::Int(bits) => Some(bits),
            TypeKind::Pointer(space) => Some(self.layout.index_bits(space)),
            _ => None,
        }
    }

    /// The value itself, not looked into.
    pub fn unknown(&self, value: Value) -> Scev {
        let ty = self.ctx.type_of(value);
        let Some(bits) = self.bits_of(ty) else { return Scev::UNCOMPUTABLE };
        let summary = Summary {
            pointer: matches!(self.ctx[ty].kind, TypeKind::Pointer(_)).then_some(ty),
            scope: value.as_inst().and_then(|inst| self.placed(self.ctx[inst].block?)),
            ..Summary::default()
        };
        self.insert(ExprNode { kind: Kind::Unknown(value), bits, operands: Operands::new() }, summary)
    }

    /// Whether it has one value throughout a run of the loop.
    pub fn is_invariant(&self, e: Scev, l: Loop) -> bool {
        let header = self.loops.header(l);
        !self.any_part(e, &mut |part| match self.kind(part) {
            Kind::Unknown(value) => self.loops.defines(self.ctx, l, value),
            Kind::AddRec(other) => self.dominators.dominates(header, self.loops.header(other)),
            kind => kind == Kind::CouldNotCompute,
        })
    }

    /// A total order that depends on the function's text, not on the context's ids.
    pub(super) fn order(&self, a: Scev, b: Scev) -> Ordering {
        if a == b {
            return Ordering::Equal;
        }
        let (first, second) = (self.kind(a), self.kind(b));
        let by_content = || match (first, second) {
            (Kind::Constant(_), _) => {
                let key = |e| self.as_constant(e).map(|it| (it.width(), it.low_u128()));
                key(a).cmp(&key(b))
            }
            (Kind::Unknown(x), Kind::Unknown(y)) => {
                let is_pointer = |e| self.pointer_type(e).is_some();
                is_pointer(a).cmp(&is_pointer(b)).then_with(|| self.order_values(x, y))
            }
            (Kind::AddRec(x), Kind::AddRec(y)) if x != y => y.cmp(&x),
            _ => {
                let (left, right) = (self.operands(a), self.operands(b));
                left.len().cmp(&right.len()).then_with(|| {
                    let differing = left.iter().zip(&right).find(|(x, y)| x != y);
                    differing.map_or(self.bits(a).cmp(&self.bits(b)), |(&x, &y)| self.order(x, y))
                })
            }
        };
        first.rank().cmp(&second.rank()).then_with(by_content).then(a.0.cmp(&b.0))
    }

    fn order_values(&self, a: Value, b: Value) -> Ordering {
        let ctx = self.ctx;
        let key = |value: Value| match value.kind() {
            ValueKind::Global(_) => (0, 0, ctx.name(value)),
            ValueKind::Argument(argument) => (2, ctx[argument].index, &b""[..]),
            ValueKind::Inst(inst) => {
                (3, ctx[inst].block.and_then(|it| self.loops.position(it)).unwrap_or(u32::MAX), &b""[..])
            }
            _ => (1, 0, &b""[..]),
        };
        key(a).cmp(&key(b)).then_with(|| match (a.as_inst(), b.as_inst()) {
            (Some(x), Some(y)) if key(a).1 != u32::MAX => {
                if ctx.comes_before(x, y) {
                    Ordering::Less
                } else {
                    Ordering::Greater
                }
            }
            _ => Ordering::Equal,
        })
    }
}
