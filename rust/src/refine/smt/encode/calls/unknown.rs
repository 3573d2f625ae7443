//! Calls of unknown functions.
//!
//! Each call has a *tag*, and all that it does is a function of that tag: its result, what it writes, and its
//! *deeds*, such as unwinding. An attribute makes some deeds undefined behaviour. Each call of the target has a tag
//! of its own. A call of the source takes the tag of the one that answers to it, and else any that the world likes.

use super::promises::{ERRNO, NOT_RETURNED, READ, Rights, Scope, WRITE};
use crate::analysis::libcalls::is_known_to_llvm;
use crate::ir::AttrKind;
use crate::ir::payload::MemoryEffects;
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes};
use crate::refine::smt::encode::memory::objects::{OBJECT_BITS, ORIGIN_BITS, is_shared};
use crate::refine::smt::encode::memory::{Effect, Reach, is_among};
use crate::refine::smt::encode::world::{Kind, Origin, Outside};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::{Sort, Term};

pub const TAG_BITS: u32 = 10;
const MOST_CALLS: usize = 200;

pub(super) struct Callee<'t> {
    /// Empty if the call is indirect, or stands for an instruction.
    pub name: Vec<u8>,
    /// Its type and convention, in words.
    pub shape: String,
    pub pointer: Option<Term<'t>>,
    pub scope: Scope,
    /// The promises about its result.
    pub result: Vec<AttrKind>,
    /// For each argument that is `byval`, the size.
    pub copied: Vec<Option<u64>>,
    pub is_tail: bool,
}

pub struct Call<'t> {
    callee: Callee<'t>,
    arguments: Vec<Lanes<'t>>,
    /// Whether it may write, so that its place among such calls matters.
    is_event: bool,
    events_before: Term<'t>,
    moment: usize,
    pub escaped: Vec<(Term<'t>, Term<'t>)>,
    pub when: Term<'t>,
    pub tag: Term<'t>,
    pub result: Vec<Outside<'t>>,
}

impl<'t> Call<'t> {
    fn does(&self, deed: &str) -> Term<'t> {
        self.tag.terms.apply(deed, &[self.tag], 1).bit(0)
    }

    pub fn never_returns(&self) -> Term<'t> {
        self.does("never returns")
    }

    pub fn frees(&self) -> Term<'t> {
        self.does(AttrKind::NoFree.name())
    }

    pub fn is_instruction(&self) -> bool {
        self.callee.name.is_empty() && self.callee.pointer.is_none()
    }

    fn accesses(&self, place: &str, access: u64) -> Term<'t> {
        self.does(&format!("access {access} to {place}"))
    }

    fn may_access_argument(&self, index: usize, access: u64) -> bool {
        let allowed = self.callee.scope.memory.access(MemoryEffects::ARGUMENTS)
            & self.callee.scope.parameters[index].access;
        allowed & access != 0 && self.callee.copied[index].is_none()
    }

    /// The lanes of its arguments that may be pointers, but for those that are `byval`.
    pub fn pointers(&self) -> Vec<(usize, Lane<'t>)> {
        let lanes = self
            .arguments
            .iter()
            .enumerate()
            .flat_map(|(index, lanes)| lanes.iter().map(move |&it| (index, it)));
        lanes
            .filter(|(index, lane)| lane.object.as_u64() != Some(0) && self.callee.copied[*index].is_none())
            .collect()
    }
}

impl<'t> Run<'_, 't> {
    pub(super) fn call_unknown(
        &mut self,
        mut callee: Callee<'t>,
        mut arguments: Vec<Lanes<'t>>,
        types: &[LaneType],
    ) -> Encoded<Lanes<'t>> {
        let (terms, world) = (self.terms, self.world);
        if self.calls.len() >= MOST_CALLS {
            return Err(format!("over {MOST_CALLS} calls"));
        }
        if !self.is_source() && world.readers.contains(&callee.name) {
            callee.scope.memory = callee.scope.memory.intersect(MemoryEffects::READ_ONLY);
        }
        for (lanes, size) in arguments.iter_mut().zip(&callee.copied) {
            if let &Some(size) = size {
                let size = self.bytes_for(terms.number(64, size), terms.number(64, 1));
                lanes[0] = self.only_if(!size.is_zero(), |run| run.locate(lanes[0], size, false));
            }
            self.show(lanes);
        }
        let mut call = Call {
            is_event: callee.scope.memory.may_write(),
            callee,
            arguments,
            events_before: self.events,
            moment: self.now(),
            escaped: self.escaped(),
            when: self.reached,
            tag: terms.number(TAG_BITS, self.calls.len() as u64),
            result: Vec::new(),
        };
        call.tag = self.tag_of(&call)?;
        if call.is_event {
            self.events = self.reached.ite(self.events + self.events.like(1), self.events);
        }
        let Callee { name, pointer, scope, result, .. } = &call.callee;
        let is_plain = scope.memory == MemoryEffects::UNKNOWN && result.is_empty() && pointer.is_none();
        if !is_plain || is_known_to_llvm(name) || !self.locals.is_empty() {
            world.approximate("what unknown functions do");
        }
        self.forbid_deeds(&call);
        let reach = self.reach_of(&call);
        // The interpreter's callee writes wherever it may.
        let allowed = reach.arguments.iter().map(|it| it.1).chain([reach.writes_elsewhere]);
        world.shapes.borrow_mut().extend(allowed.filter(|it| !it.is_false()));
        let result = self.result_of(&mut call, &reach, types);
        for (index, pointer) in call.pointers() {
            if call.callee.scope.parameters[index].captures != 0 {
                self.escape(pointer.object, call.does(&format!("captures {index}")));
                self.give_away(pointer, call.does(&format!("captures {index}")));
            }
        }
        if call.is_event {
            self.record(Effect::Call(reach));
        }
        let flags = &call.callee.scope.flags;
        let unless = |kind, deed: Term<'t>| terms.truth(!flags.contains(&kind)) & deed;
        self.leave_if(unless(AttrKind::WillReturn, call.never_returns()));
        let unwound = self.leave_if(unless(AttrKind::NoUnwind, call.does("unwinds")));
        self.unwound |= unwound;
        world.wish(!call.does("unwinds"));
        if flags.contains(&AttrKind::NoReturn) {
            self.undefined_if(terms.truth(true));
            self.reached = terms.truth(false);
        }
        self.calls.push(call);
        Ok(result)
    }

    fn tag_of(&mut self, call: &Call<'t>) -> Encoded<Term<'t>> {
        let (terms, world) = (self.terms, self.world);
        let is_alike = |other: &&Call<'t>| {
            let (a, b) = (&other.callee, &call.callee);
            let is_named_alike = if a.pointer.is_some() {
                b.pointer.is_some()
            } else {
                b.pointer.is_none() && a.name == b.name
            };
            is_named_alike && a.shape == b.shape && other.is_event == call.is_event
        };
        let new =
            |width| if self.is_source() { world.witness(width) } else { terms.variable(Sort::Bits(width)) };
        // The first event that differs is a failure by itself, so all events can share one place.
        let place = if call.is_event { world.place } else { (new(OBJECT_BITS), new(world.pointer_bits)) };
        let (mut tag, mut is_answered) =
            (if self.is_source() { new(TAG_BITS) } else { call.tag }, terms.truth(false));
        for earlier in self.calls.iter().filter(is_alike).filter(|_| !call.is_event).rev() {
            let is_same = self.is_refined_by(call, self, earlier, place)
                & self.is_refined_by(earlier, self, call, place);
            tag = (earlier.when & is_same.held()).ite(earlier.tag, tag);
            self.check_size()?;
        }
        if let Some(target) = self.target {
            for other in target.calls.iter().filter(is_alike).rev() {
                let answers = other.when & self.is_refined_by(call, target, other, place);
                // The tag leads to branches, so it is one for all uses.
                let answers = answers.held();
                (tag, is_answered) = (answers.ite(other.tag, tag), is_answered | answers);
                self.check_size()?;
            }
            // A target that was cut short may yet have made the call.
            let is_known = !target.cut | call.events_before.below(target.events);
            self.diverged |= self.reached & terms.truth(call.is_event) & !is_answered & is_known;
        }
        Ok(tag)
    }

    /// Whether the callee sees in `theirs`, a call of `other`, only what it may see in `own`, as far as `place` shows.
    fn is_refined_by(
        &self,
        own: &Call<'t>,
        other: &Run<'_, 't>,
        theirs: &Call<'t>,
        (object, address): (Term<'t>, Term<'t>),
    ) -> Term<'t> {
        let (terms, memory) = (self.terms, own.callee.scope.memory);
        let mut refines =
            own.callee.pointer.zip(theirs.callee.pointer).map_or(terms.truth(true), |(a, b)| a.equals(b));
        if own.is_event || memory.with(MemoryEffects::ARGUMENTS, 0).may_read() {
            refines &= own.events_before.equals(theirs.events_before);
        }
        for (index, (a, b)) in own.arguments.iter().zip(&theirs.arguments).enumerate() {
            if refines.is_false() {
                return refines;
            }
            refines &= match own.callee.copied[index] {
                None => self.lanes_refine(a, b),
                Some(size) => {
                    let wanted = self.read(own.moment, own.when, a[0].object, a[0].bits + address);
                    let got = other.read(theirs.moment, theirs.when, b[0].object, b[0].bits + address);
                    address.below(address.like(size)).implies(self.byte_refines(wanted, got))
                }
            };
        }
        let passed = own.pointers().into_iter().filter(|it| own.may_access_argument(it.0, READ));
        let mut is_read = terms.any(passed.map(|it| object.equals(it.1.object)));
        if (memory.access(MemoryEffects::OTHER) | memory.access(ERRNO)) & READ != 0 {
            is_read |= is_shared(object)
                | (is_among(object, &own.escaped) | is_among(object, &theirs.escaped))
                    & self.is_local_to_both(other, object);
        }
        if (refines & is_read).is_false() {
            return refines;
        }
        refines
            & is_read.implies(self.memory_refines(
                (own.moment, own.when),
                other,
                (theirs.moment, theirs.when),
                (object, address),
            ))
    }

    /// The callee is held to the call's attributes, and to those of every function that is running.
    fn forbid_deeds(&mut self, call: &Call<'t>) {
        use AttrKind::*;
        let (terms, own) = (self.terms, &call.callee.scope);
        let mut breaks = terms.truth(!own.flags.contains(&Speculatable)) & call.does("is undefined");
        for (depth, scope) in [own].into_iter().chain(&self.scopes).enumerate() {
            for &kind in &scope.flags {
                breaks |= match kind {
                    WillReturn => call.never_returns(),
                    NoUnwind => call.does("unwinds"),
                    MustProgress => call.never_returns() & !call.accesses("1", WRITE),
                    NoRecurse | NoCallback if depth > 0 => {
                        call.does(NoCallback.name()) & call.does(NoRecurse.name())
                    }
                    NoFree | NoSync => call.does(kind.name()),
                    NoReturn => continue,
                    _ if depth == 0 => call.does(kind.name()),
                    _ => continue,
                };
            }
            for (place, access) in
                (0..MemoryEffects::LOCATIONS.len()).flat_map(|it| [(it, READ), (it, WRITE)])
            {
                if place != MemoryEffects::ARGUMENTS && scope.memory.access(place) & access == 0 {
                    breaks |= call.accesses(&place.to_string(), access);
                }
            }
        }
        // To free is to write.
        breaks |= terms.truth(!call.is_event) & call.frees();
        breaks |=
            terms.any(call.callee.result.iter().map(|kind| call.does(&format!("result {}", kind.name()))));
        // It may reach what a `noalias` parameter does, by another way.
        let is_exclusive = |it: &Rights| it.others.contains(&NoAlias);
        for (index, _) in self
            .scopes
            .iter()
            .take(1)
            .flat_map(|it| it.parameters.iter().enumerate())
            .filter(|it| is_exclusive(it.1))
        {
            let reaches = own.memory.access(MemoryEffects::OTHER) != 0 || !call.pointers().is_empty();
            breaks |= terms.truth(reaches) & call.does(&format!("aliases parameter {index}"));
        }
        for (&index, &is_given_away) in &self.given_away {
            let rights = &self.scopes[0].parameters[index];
            let uses = |how: u64| is_given_away & call.does(&format!("use {how} of parameter {index}"));
            for access in [READ, WRITE].into_iter().filter(|it| rights.access & it == 0) {
                breaks |= uses(access) & call.accesses(&MemoryEffects::OTHER.to_string(), access);
            }
            breaks |= terms.truth(rights.others.contains(&NoFree)) & uses(0) & call.frees();
        }
        if call.callee.is_tail {
            let escaped = call.escaped.iter().map(|&(object, when)| when & self.is_on_stack(object, 0));
            breaks |= terms.any(escaped)
                & (call.accesses("3", READ) | call.accesses("3", WRITE))
                & call.does("uses the caller's stack");
        }
        self.undefined_if(breaks);
        for (index, pointer) in call.pointers() {
            self.forbid_deeds_with(call, index, pointer);
        }
    }

    fn forbid_deeds_with(&mut self, call: &Call<'t>, index: usize, pointer: Lane<'t>) {
        let (terms, rights) = (self.terms, &call.callee.scope.parameters[index]);
        let does = |deed: &str| call.does(&format!("{deed} {index}"));
        let mut breaks = terms.truth(rights.captures == 0) & does("captures");
        for access in [READ, WRITE] {
            let accesses = call.accesses(&format!("argument {index}"), access);
            if !call.may_access_argument(index, access) {
                breaks |= accesses;
                continue;
            }
            self.only_if(accesses, |run| run.check_rights(pointer, access == WRITE));
            breaks |= accesses & terms.truth(call.callee.is_tail) & self.is_on_stack(pointer.object, 0);
        }
        for bit in 0..8 {
            let is_barred = |it: &Rights| it.captures >> bit & 1 == 0;
            let is_inherited = terms.truth(bit >= NOT_RETURNED) & self.comes_from(pointer.origin, is_barred);
            breaks |=
                (terms.truth(is_barred(rights)) | is_inherited) & does(&format!("captures part {bit} of"));
        }
        let keeps = |it: &Rights| it.others.contains(&AttrKind::NoFree);
        breaks |= (terms.truth(keeps(rights)) | self.comes_from(pointer.origin, keeps))
            & call.frees()
            & does("frees");
        let others = rights.others.iter().filter(|it| !matches!(it, AttrKind::NoFree | AttrKind::Returned));
        breaks |= terms.any(others.map(|kind| does(kind.name())));
        self.undefined_if(breaks);
    }

    fn reach_of(&self, call: &Call<'t>) -> Reach<'t> {
        let (terms, scope) = (self.terms, &call.callee.scope);
        let writes = |(index, pointer): (usize, Lane<'t>)| {
            let is_allowed = terms.truth(call.may_access_argument(index, WRITE));
            (pointer.object.held(), is_allowed & call.accesses(&format!("argument {index}"), WRITE))
        };
        let elsewhere =
            [MemoryEffects::OTHER, ERRNO].into_iter().filter(|&it| scope.memory.access(it) & WRITE != 0);
        Reach {
            tag: call.tag,
            escaped: call.escaped.clone(),
            arguments: call.pointers().into_iter().map(writes).collect(),
            writes_elsewhere: terms.any(elsewhere.map(|place| call.accesses(&place.to_string(), WRITE))),
            frees: terms.truth(!scope.flags.contains(&AttrKind::NoFree)) & call.frees(),
        }
    }

    fn result_of(&mut self, call: &mut Call<'t>, reach: &Reach<'t>, types: &[LaneType]) -> Lanes<'t> {
        let (terms, world, tag) = (self.terms, self.world, call.tag);
        let mut lanes = Vec::new();
        for (index, &ty) in types.iter().enumerate() {
            let ask = |what: &str, width| terms.apply(format!("{what} of result {index}"), &[tag], width);
            let mut lane = Lane::new(ask("bits", self.width_of(ty)), ask("poison", 1).bit(0));
            if ty == LaneType::Pointer {
                (lane.object, lane.origin) =
                    (ask("object", OBJECT_BITS - 1).resize(OBJECT_BITS, false), ask("origin", ORIGIN_BITS));
                world.assume(self.reached.implies(reach.knows(lane.object)));
            }
            let outside =
                Outside { ty, lane, undef: terms.truth(world.bounds.has_undef) & ask("undef", 1).bit(0) };
            call.result.push(outside);
            lanes.push(self.received(outside, Origin::Result));
        }
        let returned = terms.apply("returned argument", &[tag], 32);
        for (index, given) in call.arguments.iter().enumerate().filter(|_| world.has_returned) {
            let is_returned = returned.equals(returned.like(index as u64 + 1));
            if given.iter().map(|it| it.bits.sort()).eq(lanes.iter().map(|it| it.bits.sort())) {
                let given = self.renewed(given, Kind::Undef);
                lanes = given
                    .into_iter()
                    .zip(lanes)
                    .map(|(given, lane)| Lane::select(is_returned, given, lane))
                    .collect();
            }
            if call.callee.scope.parameters[index].others.contains(&AttrKind::Returned) {
                self.undefined_if(!is_returned);
            }
        }
        lanes
    }
}
