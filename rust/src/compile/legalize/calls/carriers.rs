//! Cuts an argument or a result into the legal values that LLVM would pass for it, and puts it together again.

use crate::compile::legalize::{Form, Legalizer, Term};
use crate::compile::passing::{Convention, VectorRoute, any_leaf, vector_route};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Argument,
    /// A part of an argument.
    Member,
    /// A part of an array that AArch64 keeps together.
    BlockMember,
    Result,
}

#[derive(Clone, Copy)]
pub(super) struct Carrier {
    pub ty: Type,
    /// Whether it holds a `half` or a `bfloat`.
    pub is_short: bool,
}

enum Way {
    Itself,
    /// As it is, though it is not legal: LLVM will pass it.
    Whole,
    /// The address of a value that is kept in memory.
    Address,
    /// In the low bits of this type.
    Short(Type),
    /// An integer, extended to this type.
    Widened(Type),
    /// An integer as `i64`s, of which the first two may form an `i128`.
    Words {
        count: usize,
        starts_with_pair: bool,
    },
    Parts,
    Lanes,
    /// A vector, in vectors of the type `register`; or in a `double` each, if only their lower half is used.
    Registers {
        register: Type,
        lanes_each: usize,
    },
}

impl Legalizer {
    fn way(&self, ty: Type, role: Role) -> Way {
        let is_x86 = self.convention.is_x86();
        let route = vector_route(&self.ctx(), self.convention, ty);
        match (self.form(ty), route) {
            // x86-64 keeps the halves together only for an argument that is just an `i128`.
            _ if ty == Type::I128 && (role == Role::BlockMember || (role == Role::Member && is_x86)) => {
                Way::Words { count: 2, starts_with_pair: false }
            }
            _ if self.takes_four_bytes(ty, role) => Way::Widened(Type::I32),
            (Form::Legal, _) => Way::Itself,
            _ if self.is_for_llvm && !self.has_unusual_vector(ty) => Way::Whole,
            (Form::Stored, _) => Way::Address,
            (Form::Short, _) if is_x86 && role == Role::Result => Way::Short(self.vector_type(Type::I16, 8)),
            (Form::Short, _) => Way::Short(Type::FLOAT),
            (Form::Padded(..=64), _) => Way::Widened(self.widened_type(ty)),
            (Form::Padded(_) | Form::Words(_), _) => Way::Words {
                count: self.bits(ty).div_ceil(64) as usize,
                starts_with_pair: !is_x86 && role != Role::BlockMember,
            },
            (_, Some(VectorRoute::Lanes)) => Way::Lanes,
            (Form::Lanes, Some(VectorRoute::Registers { bits, lane_bits })) => {
                let lane = self.lane_type(ty);
                let lane =
                    if matches!(lane, Type::FLOAT | Type::DOUBLE) { lane } else { self.int_type(lane_bits) };
                let register = self.vector_type(lane, (128 / lane_bits) as usize);
                Way::Registers { register, lanes_each: (bits / lane_bits) as usize }
            }
            (Form::Fields | Form::Chunks(_) | Form::Lanes, _) => Way::Parts,
        }
    }

    /// On Apple's stack, only an argument that is just an `i1`, an `i8` or an `i16` takes less.
    fn takes_four_bytes(&self, ty: Type, role: Role) -> bool {
        let is_whole = role == Role::Argument && matches!(ty, Type::I1 | Type::I8 | Type::I16);
        self.convention == Convention::Apple
            && role != Role::Result
            && !is_whole
            && self.ctx().int_width(ty).is_some_and(|width| width <= 16)
    }

    /// The role of the parts of a `ty`.
    fn within(&self, ty: Type, role: Role) -> Role {
        match role {
            Role::Argument if self.block_leaf(ty).is_some() => Role::BlockMember,
            Role::Argument => Role::Member,
            Role::Member | Role::BlockMember | Role::Result => role,
        }
    }

    /// On AArch64, the one type of all the scalars or vectors in an array.
    pub(super) fn block_leaf(&self, ty: Type) -> Option<Type> {
        let ctx = self.ctx();
        if self.convention.is_x86()
            || !matches!(ctx[ty].kind, TypeKind::Array { .. })
            || self.form(ty) != Form::Fields
        {
            return None;
        }
        let (mut leaf, mut pending) = (None, vec![ty]);
        while let Some(ty) = pending.pop() {
            let plain = if ctx.is_pointer(ty) { Type::I64 } else { ty };
            match ctx[ty].kind {
                TypeKind::Array { element, len } => pending.extend((len > 0).then_some(element)),
                TypeKind::Struct(ref body) => pending.extend(body.fields.iter()),
                _ if *leaf.get_or_insert(plain) != plain => return None,
                _ => {}
            }
        }
        leaf
    }

    fn has_unusual_vector(&self, ty: Type) -> bool {
        any_leaf(&self.ctx(), ty, &|ctx, leaf| {
            let is_mask = ctx.scalar_type(leaf) == Type::I1;
            ctx.vector_shape(leaf).is_some_and(|(length, _)| {
                vector_route(ctx, self.convention, leaf).is_none()
                    && !(is_mask && length >= 32 && length.is_power_of_two())
            })
        })
    }

    pub(super) fn carriers(&self, ty: Type, role: Role) -> Vec<Carrier> {
        let all = |ty: Type, count: usize| vec![Carrier { ty, is_short: false }; count];
        let inner = self.within(ty, role);
        let of_each = |types: Vec<Type>| types.into_iter().flat_map(|it| self.carriers(it, inner)).collect();
        match self.way(ty, role) {
            _ if ty == Type::VOID => Vec::new(),
            Way::Itself | Way::Whole => all(ty, 1),
            Way::Address => all(Type::PTR, 1),
            Way::Short(ty) => vec![Carrier { ty, is_short: true }],
            Way::Widened(carrier) => all(carrier, 1),
            Way::Words { count, starts_with_pair: true } => {
                [all(Type::I128, 1), all(Type::I64, count - 2)].concat()
            }
            Way::Words { count, .. } => all(Type::I64, count),
            Way::Parts => of_each(self.part_types(ty)),
            Way::Lanes => of_each(vec![self.lane_type(ty); self.lane_count(ty)]),
            Way::Registers { register, lanes_each } => {
                let carrier = if lanes_each < self.lane_count(register) { Type::DOUBLE } else { register };
                all(carrier, self.lane_count(ty).div_ceil(lanes_each))
            }
        }
    }

    pub(super) fn send<'a>(&'a self, value: Term<'a>, role: Role, signed: bool) -> Vec<Term<'a>> {
        let inner = self.within(value.ty, role);
        let each = |part| self.send(part, inner, false);
        match self.way(value.ty, role) {
            Way::Itself => vec![value],
            Way::Whole => {
                let slot = self.stack_slot(value.ty, Type::PTR);
                self.store(value, slot, Access::default());
                vec![self.keep(|builder| builder.load(value.ty, slot.value, Access::default()))]
            }
            Way::Address => vec![value.part(0)],
            Way::Short(Type::FLOAT) => vec![value.part(0).resize_unsigned(Type::I32).bitcast(Type::FLOAT)],
            Way::Short(register) => vec![self.vector(register, vec![value.part(0)])],
            Way::Widened(carrier) => vec![value.resize(carrier, signed)],
            Way::Words { starts_with_pair, .. } => {
                let mut words = value.words(signed);
                if starts_with_pair {
                    let pair = self.join_words(Type::I128, words.drain(..2).collect(), self.zero(Type::I64));
                    words.insert(0, pair);
                }
                words
            }
            Way::Parts => value.parts().flat_map(each).collect(),
            Way::Lanes => value.lanes().into_iter().flat_map(each).collect(),
            Way::Registers { register, lanes_each } => {
                let lane = self.lane_type(register);
                let fill = |lanes: &[Term<'a>]| {
                    let vector =
                        self.vector(register, lanes.iter().map(|&it| self.recast(it, lane)).collect());
                    if lanes_each == self.lane_count(register) {
                        return vector;
                    }
                    vector.bitcast(self.vector_type(Type::DOUBLE, 2)).lane(0)
                };
                value.lanes().chunks(lanes_each).map(fill).collect()
            }
        }
    }

    pub(super) fn receive<'a>(
        &'a self,
        ty: Type,
        role: Role,
        carriers: &mut dyn Iterator<Item = Term<'a>>,
    ) -> Term<'a> {
        let inner = self.within(ty, role);
        let mut next = || carriers.next().expect("a carrier for each piece");
        match self.way(ty, role) {
            Way::Itself => next(),
            Way::Whole => {
                let (slot, whole) = (self.stack_slot(ty, Type::PTR), next());
                self.keep(|builder| builder.store(whole.value, slot.value, Access::default()));
                self.load(ty, slot, Access::default())
            }
            Way::Address => self.join(ty, [next()]),
            Way::Short(Type::FLOAT) => self.join(ty, [next().bitcast(Type::I32).resize_unsigned(Type::I16)]),
            Way::Short(_) => self.join(ty, [next().lane(0)]),
            Way::Widened(_) => next().resize_unsigned(ty),
            Way::Words { count, .. } => {
                let mut words = Vec::new();
                while words.len() < count {
                    words.extend(next().words(false));
                }
                self.join_words(ty, words, self.zero(Type::I64))
            }
            Way::Parts => {
                let parts = self.part_types(ty).into_iter();
                self.join(ty, parts.map(|part| self.receive(part, inner, carriers)))
            }
            Way::Lanes => {
                let lanes =
                    (0..self.lane_count(ty)).map(|_| self.receive(self.lane_type(ty), inner, carriers));
                self.vector(ty, lanes.collect())
            }
            Way::Registers { register, lanes_each } => {
                let (mut lanes, count) = (Vec::new(), self.lane_count(ty));
                while lanes.len() < count {
                    let mut vector = next();
                    if vector.ty == Type::DOUBLE {
                        vector =
                            self.vector(self.vector_type(Type::DOUBLE, 2), vec![vector]).bitcast(register);
                    }
                    let used = 0..lanes_each.min(count - lanes.len());
                    lanes.extend(used.map(|index| self.recast(vector.lane(index), self.lane_type(ty))));
                }
                self.vector(ty, lanes)
            }
        }
    }

    /// A lane as a lane of another type, of which one is an integer.
    fn recast<'a>(&'a self, lane: Term<'a>, ty: Type) -> Term<'a> {
        match (lane.ty, ty) {
            (Type::PTR, _) => lane.cast(Opcode::PtrToInt, ty),
            (_, Type::PTR) => lane.cast(Opcode::IntToPtr, ty),
            _ if lane.width() == self.bits(ty) => lane.bitcast(ty),
            _ => lane.resize_unsigned(ty),
        }
    }

    /// Makes an instruction that is to stay, whatever its types.
    fn keep(&self, make: impl FnOnce(&mut Unchecked) -> Inst) -> Term<'_> {
        let made = self.verbatim(make);
        self.kept.borrow_mut().extend(made.value.as_inst());
        made
    }
}
