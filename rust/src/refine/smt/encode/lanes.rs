//! Values as lists of lanes, and the rules of `undef` and `freeze`.

use super::memory::objects::{OBJECT_BITS, ORIGIN_BITS};
use super::world::{Kind, Origin, Outside};
use super::{Encoded, Run};
use crate::ir::{Context, Type, TypeKind};
use crate::num::FloatFormat;
use crate::refine::smt::logic::{Binary, Op, Sort, Term};

const MOST_LANES: usize = 1024;
const MOST_BITS: u32 = 4096;
/// How many terms are looked at to see whether a value is plainly `undef`.
const UNDEF_SEARCH: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LaneType {
    Int(u32),
    Float(FloatFormat),
    Pointer,
}

impl LaneType {
    pub(super) fn width(self, pointer_bits: u32) -> u32 {
        match self {
            LaneType::Int(width) => width,
            LaneType::Float(format) => format.bits(),
            LaneType::Pointer => pointer_bits,
        }
    }
}

/// A scalar, alone or in a vector or an aggregate. A pointer's bits are its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lane<'t> {
    pub bits: Term<'t>,
    pub poison: Term<'t>,
    /// The object that a pointer may access, or zero.
    pub object: Term<'t>,
    /// The parameter that a pointer is based on, counted from one, or zero.
    pub origin: Term<'t>,
}

pub(super) type Lanes<'t> = Vec<Lane<'t>>;

impl<'t> Lane<'t> {
    pub fn new(bits: Term<'t>, poison: Term<'t>) -> Self {
        let zero = |width| bits.terms.number(width, 0);
        Lane { bits, poison, object: zero(OBJECT_BITS), origin: zero(ORIGIN_BITS) }
    }

    pub fn plain(bits: Term<'t>) -> Self {
        Lane::new(bits, bits.terms.truth(false))
    }

    pub fn poisoned_if(self, condition: Term<'t>) -> Self {
        Lane { poison: self.poison | condition, ..self }
    }

    pub fn terms(self) -> [Term<'t>; 4] {
        [self.bits, self.poison, self.object, self.origin]
    }

    pub fn from_terms([bits, poison, object, origin]: [Term<'t>; 4]) -> Self {
        Lane { bits, poison, object, origin }
    }

    pub fn has_undef(self) -> bool {
        self.terms().iter().any(|it| it.has_undef())
    }

    pub fn select(condition: Term<'t>, then: Self, otherwise: Self) -> Self {
        let (then, otherwise) = (then.terms(), otherwise.terms());
        Lane::from_terms(std::array::from_fn(|at| condition.ite(then[at], otherwise[at])))
    }
}

/// The last of the values whose condition holds, or else the first.
pub(super) fn merge<'a, 't: 'a>(
    values: impl IntoIterator<Item = (Term<'t>, &'a Lanes<'t>)>,
) -> Option<Lanes<'t>> {
    let mut values = values.into_iter();
    let first = values.next()?.1.clone();
    Some(values.fold(first, |rest, (when, lanes)| {
        lanes.iter().zip(rest).map(|(&then, otherwise)| Lane::select(when, then, otherwise)).collect()
    }))
}

pub(super) fn lane_types(ctx: &Context, ty: Type) -> Encoded<Vec<LaneType>> {
    let (mut lanes, mut pending, mut steps) = (Vec::new(), vec![ty], 0);
    while let Some(ty) = pending.pop() {
        match ctx[ty].kind {
            TypeKind::Void => {}
            TypeKind::Int(width) if width <= MOST_BITS => lanes.push(LaneType::Int(width)),
            TypeKind::Int(_) => return Err(format!("integers of over {MOST_BITS} bits")),
            TypeKind::Float(format @ (FloatFormat::X86Fp80 | FloatFormat::PpcFp128)) => {
                return Err(format!("the type {}", format.name()));
            }
            TypeKind::Float(format) => lanes.push(LaneType::Float(format)),
            TypeKind::Pointer(0) => lanes.push(LaneType::Pointer),
            TypeKind::Pointer(_) => return Err("address spaces".into()),
            TypeKind::Vector { scalable: true, .. } => return Err("scalable vectors".into()),
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => {
                let count = ctx.element_count(ty).unwrap_or(0).min(MOST_LANES as u64 + 1);
                pending.extend((0..count).map(|_| element));
            }
            TypeKind::Struct(ref body) => pending.extend(body.fields.iter().rev()),
            TypeKind::Label | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_) => {
                return Err("labels, tokens and metadata as values".into());
            }
            TypeKind::X86Amx | TypeKind::TargetExt(_) => return Err("a target's own types".into()),
        }
        steps += 1;
        if lanes.len() > MOST_LANES || steps > 8 * MOST_LANES {
            return Err(format!("values of over {MOST_LANES} lanes"));
        }
    }
    Ok(lanes)
}

/// When a term is `undef`, and what it is otherwise, if its form shows that. With `wholly`, all bits must be open.
pub(super) fn split_undef<'t>(term: Term<'t>, wholly: bool) -> Option<(Term<'t>, Term<'t>)> {
    fn split<'t>(term: Term<'t>, wholly: bool, budget: &mut u32) -> Option<(Term<'t>, Term<'t>)> {
        *budget = budget.checked_sub(1)?;
        let mut part = |term| split(term, wholly, budget);
        match (term.op(), &term.operands()[..]) {
            _ if !term.has_undef() => Some((term.terms.truth(false), term)),
            (Op::Variable(_), _) => Some((term.terms.truth(true), term.like(0))),
            (Op::Extract { .. }, [whole]) if whole.is_variable() => {
                Some((term.terms.truth(true), term.like(0)))
            }
            (Op::Extract { low }, &[whole]) => {
                let [condition, a, b] = whole.parts(Op::Ite)?;
                part(condition.ite(a.extract(low, term.width()), b.extract(low, term.width())))
            }
            (Op::Ite, &[condition, a, b]) if !condition.has_undef() => match (part(a)?, part(b)?) {
                (a, b) if a.0.is_true() => Some((condition | b.0, b.1)),
                (a, b) => Some((condition.ite(a.0, b.0), condition.ite(a.1, b.1))),
            },
            (Op::Concat, &[high, low]) if !wholly => {
                let (high, low) = (part(high)?, part(low)?);
                Some((high.0 | low.0, high.1.concat(low.1)))
            }
            (Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Xor)), &[a, b])
                if !a.has_undef() || !b.has_undef() =>
            {
                let (a, b) = (part(a)?, part(b)?);
                Some((a.0 | b.0, a.1.binary(op, b.1)))
            }
            _ => None,
        }
    }
    split(term, wholly, &mut { UNDEF_SEARCH })
}

impl<'t> Run<'_, 't> {
    pub(super) fn width_of(&self, ty: LaneType) -> u32 {
        ty.width(self.world.pointer_bits)
    }

    pub(super) fn poison(&self, ty: LaneType) -> Lane<'t> {
        Lane::new(self.terms.number(self.width_of(ty), 0), self.terms.truth(true))
    }

    pub(super) fn undef(&self, width: u32, origin: Origin) -> Term<'t> {
        self.choose(Kind::Undef, origin, Sort::Bits(width), None)
    }

    pub(super) fn received(&self, outside: Outside<'t>, origin: Origin) -> Lane<'t> {
        let Outside { lane, undef, .. } = outside;
        self.world.undef_flags.borrow_mut().push(undef);
        Lane { bits: undef.ite(self.undef(lane.bits.width(), origin), lane.bits), ..lane }
    }

    pub(super) fn renewed(&self, lanes: &[Lane<'t>], kind: Kind) -> Lanes<'t> {
        if !lanes.iter().any(|lane| lane.has_undef()) {
            return lanes.to_vec();
        }
        let roots: Vec<_> = lanes.iter().flat_map(|lane| lane.terms()).collect();
        self.world.renewed(&roots, kind).as_chunks().0.iter().map(|&terms| Lane::from_terms(terms)).collect()
    }

    /// The one value of a lane that must be neither poison nor `undef`.
    pub(super) fn defined(&mut self, lane: Lane<'t>) -> Lane<'t> {
        let mut single = |term: Term<'t>| {
            let (varies, value) = split_undef(term, false).unwrap_or_else(|| {
                let value = self.world.settled(term);
                (!value.equals(self.world.settled(term)), value)
            });
            self.undefined_if(varies);
            value
        };
        let (bits, object) = (single(lane.bits), single(lane.object));
        self.undefined_if(lane.poison);
        Lane { object, origin: self.world.settled(lane.origin), ..Lane::plain(bits) }
    }

    pub(super) fn freeze(&self, lanes: &[Lane<'t>]) -> Lanes<'t> {
        let freeze = |lane: Lane<'t>| {
            let any = self.choose(Kind::Frozen, Origin::Poison, lane.bits.sort(), Some(lane.bits));
            Lane::select(lane.poison, Lane::plain(any), Lane { poison: self.terms.truth(false), ..lane })
        };
        self.renewed(lanes, Kind::Frozen).into_iter().map(freeze).collect()
    }

    /// Notes values of the target that a choice of the source may have to match.
    pub(super) fn show(&self, lanes: &[Lane<'t>]) {
        if !self.is_source() {
            self.world.shown.borrow_mut().extend(lanes.iter().map(|lane| lane.bits));
        }
    }
}
