//! Memory as the list of all that was done to it. A read goes back through the list.

pub(super) mod access;
pub(super) mod bytes;
pub(super) mod objects;
mod slots;

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use self::objects::{NO_POINTER, OBJECT_BITS, ORIGIN_BITS, is_outside, is_shared};
use self::slots::Slot;
use super::Run;
use super::lanes::Lane;
use crate::ir::{Global, Md, Value};
use crate::refine::smt::logic::{Term, Terms};

pub(super) const TYPE_TAG_BITS: u32 = 12;
/// Data, three flags, an object that the world can name, an origin and a type tag.
const OUTSIDE_BYTE_BITS: u32 = 11 + (OBJECT_BITS - 1) + ORIGIN_BITS + TYPE_TAG_BITS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Byte<'t> {
    pub data: Term<'t>,
    /// A mask, since the lanes of a vector may be narrower than a byte.
    pub poison: Term<'t>,
    pub undef: Term<'t>,
    /// That of the pointer which it is part of, or `NO_POINTER`.
    pub object: Term<'t>,
    /// That of the pointer. For the last byte of an `i12` or its like, how many bits are used.
    pub origin: Term<'t>,
    /// The `!tbaa` of the store that wrote it, or zero.
    pub type_tag: Term<'t>,
}

impl<'t> Byte<'t> {
    pub(super) fn plain(data: Term<'t>) -> Self {
        let terms = data.terms;
        Byte {
            data,
            poison: data.like(0),
            undef: terms.truth(false),
            object: terms.number(OBJECT_BITS, NO_POINTER),
            origin: terms.number(ORIGIN_BITS, 0),
            type_tag: terms.number(TYPE_TAG_BITS, 0),
        }
    }

    pub(super) fn undef(terms: &'t Terms) -> Self {
        Byte { undef: terms.truth(true), ..Byte::plain(terms.number(8, 0)) }
    }

    pub fn is_pointer(self) -> Term<'t> {
        !self.object.equals(self.object.like(NO_POINTER))
    }

    pub(super) fn terms(self) -> [Term<'t>; 6] {
        [self.data, self.poison, self.undef, self.object, self.origin, self.type_tag]
    }

    pub(super) fn from_terms([data, poison, undef, object, origin, type_tag]: [Term<'t>; 6]) -> Self {
        Byte { data, poison, undef, object, origin, type_tag }
    }

    pub(super) fn select(condition: Term<'t>, then: Self, otherwise: Self) -> Self {
        let (then, otherwise) = (then.terms(), otherwise.terms());
        Byte::from_terms(std::array::from_fn(|at| condition.ite(then[at], otherwise[at])))
    }

    /// What memory holds at first.
    pub fn first_raw(object: Term<'t>, address: Term<'t>) -> Term<'t> {
        object.terms.apply("first byte", &[object, address], OUTSIDE_BYTE_BITS)
    }

    /// What the call with this tag leaves there, if the top bit is set.
    pub fn written_raw(tag: Term<'t>, object: Term<'t>, address: Term<'t>) -> Term<'t> {
        object.terms.apply("written byte", &[tag, object, address], OUTSIDE_BYTE_BITS + 1)
    }

    /// Only a call can leave a pointer to a local object.
    pub fn from_raw(raw: Term<'t>, has_undef: bool) -> Self {
        let (plain, is_written) = (Byte::plain(raw.extract(0, 8)), raw.width() > OUTSIDE_BYTE_BITS);
        let object = raw.extract(11, OBJECT_BITS - if is_written { 1 } else { 2 }).resize(OBJECT_BITS, false);
        Byte {
            poison: raw.bit(8).ite(!plain.poison, plain.poison),
            undef: raw.terms.truth(has_undef) & raw.bit(9),
            object: raw.bit(10).ite(object, plain.object),
            origin: if is_written { raw.extract(10 + OBJECT_BITS, ORIGIN_BITS) } else { plain.origin },
            type_tag: raw.extract(10 + OBJECT_BITS + ORIGIN_BITS, TYPE_TAG_BITS),
            ..plain
        }
    }
}

/// What one call of an unknown function may do to memory.
pub(super) struct Reach<'t> {
    pub tag: Term<'t>,
    /// The local objects that have escaped, each with the condition of that.
    pub escaped: Vec<(Term<'t>, Term<'t>)>,
    /// The objects of its arguments, each with the condition that it writes there.
    pub arguments: Vec<(Term<'t>, Term<'t>)>,
    pub writes_elsewhere: Term<'t>,
    pub frees: Term<'t>,
}

pub(super) fn is_among<'t>(object: Term<'t>, list: &[(Term<'t>, Term<'t>)]) -> Term<'t> {
    object.terms.any(list.iter().map(|&(other, when)| object.equals(other) & when))
}

impl<'t> Reach<'t> {
    /// Whether the callee can have a pointer to the object.
    pub fn knows(&self, object: Term<'t>) -> Term<'t> {
        let is_passed = object.terms.any(self.arguments.iter().map(|it| object.equals(it.0)));
        is_outside(object) | is_among(object, &self.escaped) | is_passed
    }

    fn may_write(&self, object: Term<'t>) -> Term<'t> {
        self.writes_elsewhere & (is_shared(object) | is_among(object, &self.escaped))
            | is_among(object, &self.arguments)
    }
}

pub(super) enum Effect<'t> {
    Store { at: Lane<'t>, bytes: Vec<Byte<'t>> },
    Fill { at: Lane<'t>, length: Term<'t>, byte: Byte<'t> },
    Copy { at: Lane<'t>, length: Term<'t>, from: Lane<'t> },
    Begin { object: Term<'t>, byte: Byte<'t> },
    End { object: Term<'t> },
    Call(Reach<'t>),
}

#[derive(Default)]
pub(super) struct Memory<'t> {
    /// Each effect with the condition that it happens. A moment is a length of this list.
    pub log: Vec<(Term<'t>, Effect<'t>)>,
    pub copies: usize,
    pub globals: FxHashMap<Global, Lane<'t>>,
    pub type_tags: FxHashMap<Md, u64>,
    pub slots: Vec<Slot<'t>>,
    pub slot_pointers: FxHashSet<Value>,
    reads: RefCell<FxHashMap<(usize, [Term<'t>; 3]), Byte<'t>>>,
}

/// All addresses with the same two roots share one subtraction.
fn is_same_address<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    match (a.split_offset(), b.split_offset()) {
        ((Some(x), offset), (Some(y), other)) if offset != other => {
            (x - y).equals(a.terms.int(other.sub(&offset)))
        }
        ((Some(x), _), (Some(y), _)) => x.equals(y),
        _ => a.equals(b),
    }
}

impl<'t> Run<'_, 't> {
    pub(super) fn now(&self) -> usize {
        self.memory.log.len()
    }

    pub(super) fn record(&mut self, effect: Effect<'t>) {
        self.memory.log.push((self.reached, effect));
    }

    /// A byte at some moment, for runs in which `path` holds.
    pub(super) fn read(
        &self,
        moment: usize,
        path: Term<'t>,
        object: Term<'t>,
        address: Term<'t>,
    ) -> Byte<'t> {
        let key = (moment, [path, object, address]);
        if let Some(&byte) = self.memory.reads.borrow().get(&key) {
            return byte;
        }
        let (implied, mut layers) = (self.implied_by(path), Vec::new());
        for (index, (when, effect)) in self.memory.log[..moment].iter().enumerate().rev() {
            let when = if implied.contains(when) { self.terms.truth(true) } else { *when };
            let is_within =
                |at: &Lane<'t>, length| object.equals(at.object) & (address - at.bits).below(length);
            let mut layer = |hits: Term<'t>, byte: &dyn Fn() -> Byte<'t>| {
                if !hits.is_false() {
                    layers.push((when & hits, byte()));
                }
            };
            match effect {
                Effect::Store { at, .. } if object.equals(at.object).is_false() => {}
                Effect::Store { at, bytes } => {
                    for (offset, &byte) in (0..).zip(bytes) {
                        let is_there = is_same_address(address, at.bits + at.bits.like(offset));
                        layer(object.equals(at.object) & is_there, &|| byte);
                    }
                }
                Effect::Fill { at, length, byte } => layer(is_within(at, *length), &|| *byte),
                Effect::Copy { at, length, from } => layer(is_within(at, *length), &|| {
                    let byte = self.read(index, path, from.object, from.bits + (address - at.bits));
                    Byte { type_tag: byte.type_tag.like(0), ..byte }
                }),
                Effect::Begin { object: begun, byte } => layer(object.equals(*begun), &|| *byte),
                Effect::End { .. } => {}
                Effect::Call(reach) => {
                    let raw = Byte::written_raw(reach.tag, object, address);
                    layer(reach.may_write(object) & self.is_writable(object) & raw.is_negative(), &|| {
                        let byte = self.world.outside_byte(raw);
                        self.world
                            .assume((when & path & byte.is_pointer()).implies(reach.knows(byte.object)));
                        byte
                    });
                }
            }
            if layers.last().is_some_and(|it| it.0.is_true()) {
                break;
            }
        }
        let under = |older, &(hits, byte): &(Term<'t>, Byte<'t>)| Byte::select(hits, byte, older);
        let byte = layers.iter().rev().fold(self.first_byte(object, address), under);
        self.memory.reads.borrow_mut().insert(key, byte);
        byte
    }

    pub(super) fn is_alive(&self, moment: usize, path: Term<'t>, object: Term<'t>) -> Term<'t> {
        let implied = self.implied_by(path);
        self.memory.log[..moment].iter().fold(self.is_alive_at_first(object), |is_alive, (when, effect)| {
            let when = if implied.contains(when) { self.terms.truth(true) } else { *when };
            match effect {
                Effect::Begin { object: begun, .. } => is_alive | when & object.equals(*begun),
                Effect::End { object: ended } => is_alive & !(when & object.equals(*ended)),
                Effect::Call(reach) => {
                    let frees = reach.frees & reach.knows(object) & self.is_on_heap(object);
                    is_alive & !(when & frees & is_freed(reach.tag, object).bit(0))
                }
                Effect::Store { .. } | Effect::Fill { .. } | Effect::Copy { .. } => is_alive,
            }
        })
    }
}

/// One bit: whether the call with this tag frees the object, if it frees any.
pub fn is_freed<'t>(tag: Term<'t>, object: Term<'t>) -> Term<'t> {
    tag.terms.apply("is freed", &[tag, object], 1)
}
