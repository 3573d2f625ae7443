//! From a solver's model to an input that the interpreter can replay.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::claims::Claims;
use super::encode::{
    Byte, Call, Encoding, Extent, Lane, LaneType, OBJECT_BITS, Origin, Outside, is_freed, is_outside,
};
use super::logic::{Model, Sort, Term};
use crate::ir::fold::Scalar;
use crate::num::Float;
use crate::refine::{Answer, Base, Contents, Decisions, Given, Input, Object, ObjectKind, Pointer};

const SMALL_BYTES: u64 = 64;
/// How many of the target's choices are each tried for all of them.
const MOST_SCRIPTS: usize = 6;

/// Conditions on a world, from the plainest to the least that the interpreter needs.
pub fn wishes<'t>(encoding: &Encoding<'t>) -> Vec<Term<'t>> {
    let (world, terms) = (&encoding.world, encoding.world.terms);
    let (mut placed, mut apart, mut small) = (terms.truth(true), terms.truth(true), terms.truth(true));
    for &object in world.objects_seen.borrow().iter().filter(|_| world.pointer_bits >= 32) {
        let Extent { start, end, is_alive, is_writable, is_on_heap } = Extent::of(object, world.pointer_bits);
        let is_variable =
            terms.any(world.variables.borrow().iter().map(|it| object.equals(it.pointer.object)));
        let is_callers = is_outside(object) & !object.is_zero() & !is_variable;
        let usual = start.like(Object::usual_address(0))
            + object.resize(start.width(), false) * start.like(2 * Object::MOST_BYTES);
        let is_low =
            start.like(Object::RESERVED.end).at_most(start) & end.below(end.like(u64::from(u32::MAX)));
        placed &= is_callers.implies(is_alive & is_low & (end - start).below(start.like(Object::MOST_BYTES)));
        apart &= is_callers.implies((start - usual).below(start.like(4096)));
        small &=
            is_callers.implies((end - start).at_most(start.like(SMALL_BYTES)) & (is_writable | !is_on_heap));
    }
    let results = encoding.source_calls.iter().flat_map(|call| &call.result);
    let is_plain = |&Outside { ty, lane, .. }: &Outside<'t>| {
        let Extent { start, end, .. } = Extent::of(lane.object, world.pointer_bits);
        let is_inside =
            lane.object.is_zero().ite(lane.bits.is_zero(), start.at_most(lane.bits) & lane.bits.at_most(end));
        !lane.poison & (terms.truth(ty != LaneType::Pointer) | !is_outside(lane.object) | is_inside)
    };
    let plain = terms.all(world.arguments.iter().chain(results).map(is_plain));
    let [wishes, shapes] =
        [&world.wishes, &world.shapes].map(|list| terms.all(list.borrow().iter().copied()));
    let usual = placed & apart & wishes;
    // The interpreter sees all that poison does, but not all that `undef` does.
    let has_poison = terms.any(world.arguments.iter().map(|it| it.lane.poison));
    IndexSet::from([
        usual & shapes & small & plain,
        usual & shapes,
        usual,
        usual & has_poison,
        placed & wishes,
        placed,
    ])
    .into_iter()
    .collect()
}

/// The model's world, with several ways for the target to make its choices.
pub fn inputs<'t>(claims: &Claims<'_, 't>, model: &Model<'t>) -> Vec<Input> {
    let input = Reader { claims, model, objects: IndexSet::new() }.input();
    let world = &claims.encoding.world;
    let is_made = |origin| match origin {
        Origin::Argument(lane) => model.holds(world.arguments[lane].undef),
        Origin::Constant | Origin::Memory | Origin::Result | Origin::Poison => true,
        Origin::Nan | Origin::Latitude => false,
    };
    let made = claims.theirs.iter().filter(|it| is_made(it.1.origin) && it.0.sort() != Sort::Bool);
    let values: Vec<_> = made.map(|it| model.number(it.0)).collect();
    let repeated = IndexSet::<u64>::from_iter(values.iter().copied())
        .into_iter()
        .take(MOST_SCRIPTS)
        .map(|it| vec![it; 64]);
    let scripts = repeated.chain((values.len() > 1).then_some(values)).map(Decisions::Scripted);
    let decisions = [Decisions::default()].into_iter().chain(scripts);
    decisions.map(|target_decisions| Input { target_decisions, ..input.clone() }).collect()
}

struct Reader<'a, 't> {
    claims: &'a Claims<'a, 't>,
    model: &'a Model<'t>,
    /// The caller's objects that something points to.
    objects: IndexSet<Term<'t>>,
}

impl<'t> Reader<'_, 't> {
    fn value(&self, term: Term<'t>) -> Term<'t> {
        self.model.value(term.substituted(&self.claims.guess))
    }

    fn number(&self, term: Term<'t>) -> u64 {
        self.value(term).as_u64().unwrap_or(0)
    }

    fn distance(&self, from: Term<'t>, to: Term<'t>) -> i64 {
        self.value(to - from).as_number().map_or(0, |it| it.resize_signed(64).low_u64() as i64)
    }

    fn extent(&self, object: Term<'t>) -> Extent<'t> {
        Extent::of(object, self.claims.encoding.world.pointer_bits)
    }

    fn input(mut self) -> Input {
        let (encoding, model) = (self.claims.encoding, self.model);
        let arguments = encoding.world.arguments.iter().map(|it| self.given(it, None)).collect();
        let mut input = Input { arguments, ..Input::default() };
        for (call, watched) in encoding.source_calls.iter().zip(self.claims.watched.chunks(2)) {
            if model.holds(watched[0]) && !call.is_instruction() {
                input.answers.push(self.answer(call, model.value(watched[1])));
            }
        }
        for variable in
            encoding.world.variables.borrow().iter().filter(|it| it.is_exported && !it.has_contents())
        {
            let contents = self.contents(variable.pointer, variable.size);
            input.variables.extend(
                (!contents.bytes.is_empty() && !variable.is_function)
                    .then(|| (variable.name.clone(), contents)),
            );
        }
        while let Some(&object) = self.objects.get_index(input.objects.len()) {
            let extent = self.extent(object);
            let kind = match [extent.is_writable, extent.is_on_heap].map(|it| model.holds(it)) {
                [false, _] => ObjectKind::ReadOnly,
                [true, false] => ObjectKind::Plain,
                [true, true] => ObjectKind::Heap,
            };
            let size = self.number(extent.end - extent.start).min(Object::MOST_BYTES);
            let address = Some(self.number(extent.start)).filter(|&it| it >= Object::RESERVED.end);
            let address = address.unwrap_or_else(|| Object::usual_address(input.objects.len()));
            let contents = self.contents(Lane { object, ..Lane::plain(extent.start) }, size);
            input.objects.push(Object { address, kind, contents });
        }
        input
    }

    fn given(&mut self, &Outside { ty, lane, undef }: &Outside<'t>, call: Option<&Call<'t>>) -> Given {
        let bits = self.model.int(self.value(lane.bits));
        match ty {
            _ if self.value(lane.poison).is_true() => Given::Scalar(Scalar::Poison),
            _ if self.value(undef).is_true() => Given::Undef,
            LaneType::Int(_) => Given::Scalar(Scalar::Int(bits)),
            LaneType::Float(format) => {
                Given::Scalar(Scalar::Float(Float::from_bits(format, bits.low_u128())))
            }
            LaneType::Pointer => Given::Pointer(self.pointer(lane.object, lane.bits, call)),
        }
    }

    fn pointer(&mut self, object: Term<'t>, address: Term<'t>, call: Option<&Call<'t>>) -> Pointer {
        let (encoding, object) = (self.claims.encoding, self.value(object));
        let variables = encoding.world.variables.borrow();
        let passed = call.into_iter().flat_map(Call::pointers).find(|it| self.value(it.1.object) == object);
        let escaped = call.into_iter().flat_map(|it| &it.escaped).filter(|it| self.value(it.1).is_true());
        let local = escaped.enumerate().find(|it| it.1.0 == object).map(|it| it.0);
        let (base, start) = match variables.iter().find(|it| it.pointer.object == object) {
            Some(variable) => (Base::Global(variable.name.clone()), variable.pointer.bits),
            None if (is_outside(object) & !object.is_zero()).is_true() => {
                (Base::Object(self.objects.insert_full(object).0), self.extent(object).start)
            }
            None => match (passed, local.zip(encoding.source_locals.iter().find(|it| it.object == object))) {
                (Some((index, lane)), _) if !object.is_zero().is_true() => (Base::Argument(index), lane.bits),
                (_, Some((index, lane))) => (Base::Local(index), lane.bits),
                _ => (Base::Null, address.like(0)),
            },
        };
        Pointer { base, offset: self.distance(start, address) }
    }

    /// The values in bytes that are listed by address: a pointer takes all of its own, and anything else one.
    fn values(&mut self, bytes: &BTreeMap<u64, Byte<'t>>, call: Option<&Call<'t>>) -> Vec<(u64, Given)> {
        let world = &self.claims.encoding.world;
        let (size, mut values, mut next) = (u64::from(world.pointer_bits / 8), Vec::new(), 0);
        for (&address, byte) in bytes {
            let same = (0..size)
                .map(|at| bytes.get(&address.wrapping_add(at)).filter(|it| it.object == byte.object));
            let given = match same.collect::<Option<Vec<_>>>() {
                _ if address < next => continue,
                _ if byte.poison.as_u64() != Some(0) => Given::Scalar(Scalar::Poison),
                _ if byte.undef.is_true() => Given::Undef,
                Some(mut parts) if byte.is_pointer().is_true() => {
                    if self.claims.encoding.is_big_endian {
                        parts.reverse();
                    }
                    next = address.saturating_add(size);
                    Given::Pointer(self.pointer(
                        byte.object,
                        world.terms.join(parts.iter().map(|it| it.data)),
                        call,
                    ))
                }
                _ => Given::Scalar(Scalar::Int(self.model.int(byte.data))),
            };
            values.push((address, given));
        }
        values
    }

    fn contents(&mut self, start: Lane<'t>, size: u64) -> Contents {
        let (has_undef, first) = (self.claims.encoding.world.bounds.has_undef, self.number(start.bits));
        let rows = self
            .model
            .table(Byte::first_raw(start.object, start.bits))
            .iter()
            .filter(|it| it.0[0] == start.object);
        let bytes =
            rows.map(|(key, raw)| (self.number(key[1]).wrapping_sub(first), Byte::from_raw(*raw, has_undef)));
        let bytes: BTreeMap<_, _> = bytes.filter(|it| it.0 < size.min(Object::MOST_BYTES)).collect();
        let mut contents =
            Contents { bytes: vec![0; size.min(Object::MOST_BYTES) as usize], values: Vec::new() };
        for (offset, given) in self.values(&bytes, None) {
            match given {
                Given::Scalar(Scalar::Int(byte)) => contents.bytes[offset as usize] = byte.low_u64() as u8,
                given => contents.values.push((offset, given)),
            }
        }
        contents
    }

    fn answer(&mut self, call: &Call<'t>, tag: Term<'t>) -> Answer {
        let (world, model) = (&self.claims.encoding.world, self.model);
        let (any_object, any_address) =
            (world.terms.number(OBJECT_BITS, 0), world.terms.number(world.pointer_bits, 0));
        let mut answer =
            Answer { never_returns: self.value(call.never_returns()).is_true(), ..Answer::default() };
        answer.result = call.result.iter().map(|it| self.given(it, Some(call))).collect();
        let mut written = BTreeMap::<u64, BTreeMap<u64, Byte>>::new();
        for (key, raw) in model.table(Byte::written_raw(tag, any_object, any_address)) {
            if key[0] == tag && raw.is_negative().is_true() {
                let byte = Byte::from_raw(*raw, world.bounds.has_undef);
                written.entry(self.number(key[1])).or_default().insert(self.number(key[2]), byte);
            }
        }
        for (object, bytes) in written {
            for (address, given) in self.values(&bytes, Some(call)) {
                answer.writes.push((
                    self.pointer(any_object.like(object), any_address.like(address), Some(call)),
                    given,
                ));
            }
        }
        answer.writes.retain(|it| it.0.base != Base::Null);
        let frees = self.value(call.frees()).is_true();
        for (key, _) in model
            .table(is_freed(tag, any_object))
            .iter()
            .filter(|it| frees && it.0[0] == tag && it.1.bit(0).is_true())
        {
            let local = self.claims.encoding.source_locals.iter().find(|it| it.object == key[1]);
            let start = local.map_or(self.extent(key[1]).start, |it| it.bits);
            answer.frees.push(self.pointer(key[1], start, Some(call)));
        }
        answer
    }
}
