//! Entering and leaving a function, and holding what it does in between to its attributes.

use crate::ir::payload::MemoryEffects;
use crate::ir::{AttrKind, AttrSet, Attribute, Context, Global};
use crate::refine::smt::encode::attributes::{Claims, float_mode, name_of, promises_in};
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes, lane_types, split_undef};
use crate::refine::smt::encode::memory::Effect;
use crate::refine::smt::encode::memory::objects::{ORIGIN_BITS, Request, is_shared};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::Term;

pub const READ: u64 = 1;
pub const WRITE: u64 = 2;
pub(super) const ERRNO: usize = 2;
/// The bits of `captures(...)` for all but the result.
pub(super) const NOT_RETURNED: u32 = 4;
/// Whether `writeonly` forbids a read, and `captures` a comparison or a copy that is gone by the end.
const UNSEEN_BREACHES: &str = "breaches that no caller sees";

/// What attributes promise of one pointer.
#[derive(Clone)]
pub struct Rights {
    pub access: u64,
    pub captures: u64,
    /// The other promises.
    pub others: Vec<AttrKind>,
}

impl Rights {
    pub const ALL: Rights = Rights { access: READ | WRITE, captures: 0xff, others: Vec::new() };

    pub fn of(ctx: &Context, sets: &[AttrSet]) -> Encoded<Rights> {
        let mut rights = Rights::ALL;
        for (kind, attribute) in promises_in(ctx, sets)? {
            match kind {
                AttrKind::ReadNone => rights.access = 0,
                AttrKind::ReadOnly => rights.access &= READ,
                AttrKind::WriteOnly => rights.access &= WRITE,
                AttrKind::Captures => rights.captures &= attribute.int().unwrap_or(0),
                _ => rights.others.push(kind),
            }
        }
        Ok(rights)
    }
}

/// What attributes promise of one call, from its start to its end.
#[derive(Clone)]
pub struct Scope {
    pub memory: MemoryEffects,
    pub flags: Vec<AttrKind>,
    pub parameters: Vec<Rights>,
    pub float_mode: Option<String>,
    function: Option<Global>,
    /// The first of the local objects that were made within it.
    first_local: usize,
}

impl Scope {
    pub fn new(memory: MemoryEffects, flags: &[AttrKind]) -> Scope {
        Scope {
            memory,
            flags: flags.to_vec(),
            parameters: Vec::new(),
            float_mode: None,
            function: None,
            first_local: 0,
        }
    }

    pub fn of(ctx: &Context, sets: &[AttrSet]) -> Encoded<Scope> {
        let mut scope = Scope::new(MemoryEffects::UNKNOWN, &[]);
        for (kind, attribute) in promises_in(ctx, sets)? {
            match *attribute {
                Attribute::Int(AttrKind::Memory, effects) => {
                    scope.memory = scope.memory.intersect(MemoryEffects(effects))
                }
                _ => scope.flags.push(kind),
            }
        }
        Ok(scope)
    }
}

/// An access, kept for `noalias`.
pub struct Touch<'t> {
    when: Term<'t>,
    pointer: Lane<'t>,
    length: Term<'t>,
    is_write: bool,
}

impl<'t> Run<'_, 't> {
    pub(super) fn open_scope(&mut self, scope: Scope) -> Encoded<()> {
        for &kind in scope
            .flags
            .iter()
            .filter(|it| matches!(it, AttrKind::Speculatable | AttrKind::NoCreateUndefOrPoison))
        {
            self.ignore_in_source(|| name_of(kind))?;
        }
        self.scopes.push(Scope { first_local: self.locals.len(), ..scope });
        Ok(())
    }

    /// For a function that is inlined: only the outermost one's parameters are followed.
    pub(super) fn ignore_rights(&self, rights: &Rights) -> Encoded<()> {
        if rights.access != Rights::ALL.access
            || rights.captures != Rights::ALL.captures
            || !rights.others.is_empty()
        {
            self.ignore_in_source(|| "promises about a pointer that a defined function is given".into())?;
        }
        Ok(())
    }

    /// Gives the arguments as the function's body sees them.
    pub fn enter(&mut self, function: Global, arguments: Vec<Lanes<'t>>) -> Encoded<Vec<Lanes<'t>>> {
        let (ctx, attributes, is_outermost) =
            (self.ctx, self.ctx.attributes_of(function), self.scopes.is_empty());
        let mut scope = Scope { function: Some(function), ..Scope::of(ctx, &[attributes.function])? };
        scope.float_mode = float_mode(ctx, attributes.function);
        let is_again = |it: &Scope| it.function == scope.function && it.flags.contains(&AttrKind::NoRecurse);
        self.undefined_if(self.terms.truth(self.scopes.iter().any(is_again)));
        if ctx.has_attr(attributes.function, AttrKind::NullPointerIsValid) && !self.world.is_null_valid {
            self.world.approximate(name_of(AttrKind::NullPointerIsValid));
            if self.is_source() {
                return Err(name_of(AttrKind::NullPointerIsValid));
            }
        }
        for index in 0..arguments.len() {
            let mut rights = Rights::of(ctx, &[attributes.param(index)])?;
            rights.others.retain(|&kind| kind != AttrKind::Returned);
            if !is_outermost || index >= (1 << ORIGIN_BITS) - 1 {
                self.ignore_rights(&rights)?;
                continue;
            }
            for &kind in &rights.others {
                use AttrKind::*;
                // `encode` has seen that the target claims no memory dead which the source doesn't.
                if !matches!(kind, NoAlias | NoFree | Writable | DeadOnReturn | DeadOnUnwind) {
                    self.ignore_in_source(|| name_of(kind))?;
                }
            }
            scope.parameters.push(rights);
        }
        self.open_scope(scope)?;

        let mut received = Vec::new();
        for (index, (lanes, &parameter)) in arguments.into_iter().zip(&ctx[function].arguments).enumerate() {
            let (set, types) = (attributes.param(index), lane_types(ctx, ctx[parameter].ty)?);
            let mut lanes = self.hold(lanes, &types, &Claims::of(ctx, &[set]));
            if ctx.has_attr(set, AttrKind::Writable) && ctx.has_attr(set, AttrKind::Dereferenceable) {
                self.undefined_if(!self.is_writable(lanes[0].object));
            }
            if let Some(ty) = ctx.find_attr(set, AttrKind::ByVal).and_then(Attribute::ty) {
                let stated = ctx.find_attr(set, AttrKind::Alignment).and_then(Attribute::int);
                let align = stated.unwrap_or_else(|| self.layout.align_of(ctx, ty).bytes());
                let size = self
                    .bytes_for(self.terms.number(64, self.layout.size_of(ctx, ty)), self.terms.number(64, 1));
                let from = self.defined(lanes[0]);
                self.undefined_if(!size.is_zero() & !self.is_accessible(from, size));
                lanes[0] =
                    self.allocate(Request { value: parameter.into(), size, align, heap_fill: None })?;
                self.copy_bytes(lanes[0], from, size)?;
            }
            for (lane, _) in
                lanes.iter_mut().zip(types).filter(|it| is_outermost && it.1 == LaneType::Pointer)
            {
                lane.origin = lane.origin.like(index as u64 + 1);
            }
            received.push(lanes);
        }
        Ok(received)
    }

    /// Gives the result as the caller sees it.
    pub fn leave(
        &mut self,
        function: Global,
        arguments: &[Lanes<'t>],
        result: Lanes<'t>,
        types: &[LaneType],
    ) -> Encoded<Lanes<'t>> {
        let (ctx, attributes, always) = (self.ctx, self.ctx.attributes_of(function), self.terms.truth(true));
        let is_outermost = self.scopes.len() == 1;
        if !is_outermost {
            self.ignore_rights(&Rights::of(ctx, &[attributes.ret])?)?;
        }
        for (_, given) in
            arguments.iter().enumerate().filter(|it| ctx.has_attr(attributes.param(it.0), AttrKind::Returned))
        {
            for (&given, &lane) in given.iter().zip(&result) {
                let Some((is_undef, bits)) =
                    split_undef(given.bits, false).filter(|_| given.bits.sort() == lane.bits.sort())
                else {
                    self.ignore_in_source(|| name_of(AttrKind::Returned))?;
                    continue;
                };
                let differs =
                    lane.poison.ite(self.world.is_strict_about("returned poison"), !lane.bits.equals(bits));
                self.undefined_if(!is_undef & !given.poison & differs);
            }
        }
        if is_outermost {
            self.check_captures(&result);
            result.iter().for_each(|lane| self.escape(lane.object, always));
        }
        let ended: Vec<_> = self.locals[self.scopes[self.scopes.len() - 1].first_local..]
            .iter()
            .filter(|it| !it.is_on_heap)
            .map(|it| it.pointer.object)
            .collect();
        ended.into_iter().for_each(|object| self.record(Effect::End { object }));
        self.close_scope();
        Ok(self.hold(result, types, &Claims::of(ctx, &[attributes.ret])))
    }

    pub(super) fn close_scope(&mut self) {
        let never_returns = self.scopes.pop().is_some_and(|it| it.flags.contains(&AttrKind::NoReturn));
        self.undefined_if(self.terms.truth(never_returns));
    }

    /// Whether the pointer is based on a parameter of which `test` holds.
    pub(super) fn comes_from(&self, origin: Term<'t>, test: impl Fn(&Rights) -> bool) -> Term<'t> {
        let parameters = (1..).zip(self.scopes.iter().take(1).flat_map(|it| &it.parameters));
        self.terms
            .any(parameters.filter(|it| test(it.1)).map(|(number, _)| origin.equals(origin.like(number))))
    }

    fn check_captures(&mut self, result: &[Lane<'t>]) {
        for lane in result {
            self.undefined_if(
                !lane.poison
                    & !lane.object.is_zero()
                    & self.comes_from(lane.origin, |it| it.captures & 15 == 0),
            );
            self.may_break(!lane.poison & self.comes_from(lane.origin, |it| it.captures & 15 != 15));
        }
        let is_promised = |rights: &Rights| rights.captures >> NOT_RETURNED == 0;
        if self.scopes[0].parameters.iter().any(is_promised) {
            for (when, at) in self.stored_pointers.clone() {
                let byte = self.read(self.now(), self.reached, at.object, at.bits);
                let is_kept =
                    when & is_shared(at.object) & self.is_alive(self.now(), self.reached, at.object);
                let is_pointer = byte.is_pointer() & byte.poison.is_zero() & !byte.undef;
                self.undefined_if(is_kept & is_pointer & self.comes_from(byte.origin, is_promised));
            }
        }
    }

    /// For what breaks a promise on the stricter reading.
    fn may_break(&mut self, condition: Term<'t>) {
        if !condition.is_false() {
            self.undefined_if(condition & self.world.is_strict_about(UNSEEN_BREACHES));
        }
    }

    /// For a use that may capture these `parts` of a pointer, as bits of `captures(...)`.
    pub fn may_capture(&mut self, pointer: Lane<'t>, parts: u64) {
        self.may_break(self.comes_from(pointer.origin, |it| it.captures >> NOT_RETURNED & parts != parts));
        if parts == 15 {
            self.give_away(pointer, self.terms.truth(true));
        }
    }

    /// Later calls may use the pointer, and the promises of the parameter that it is based on cover them.
    pub(super) fn give_away(&mut self, Lane { origin, .. }: Lane<'t>, condition: Term<'t>) {
        for (index, rights) in self.scopes.iter().take(1).flat_map(|it| it.parameters.iter().enumerate()) {
            if rights.access != READ | WRITE || rights.others.contains(&AttrKind::NoFree) {
                let when = self.reached & condition & origin.equals(origin.like(index as u64 + 1));
                *self.given_away.entry(index).or_insert(when) |= when;
            }
        }
    }

    pub fn may_free(&mut self, pointer: Lane<'t>) {
        let is_promised = self.scopes.iter().any(|it| it.flags.contains(&AttrKind::NoFree));
        // `nofree` concerns what was there before the call.
        self.undefined_if(self.terms.truth(is_promised) & is_shared(pointer.object));
        self.undefined_if(self.comes_from(pointer.origin, |it| it.others.contains(&AttrKind::NoFree)));
        let size = self.world.address(self.most_bytes());
        self.touch(pointer, size, true);
        self.may_use_heap();
    }

    pub fn may_use_heap(&mut self) {
        let is_barred =
            self.scopes.iter().any(|it| it.memory.access(MemoryEffects::INACCESSIBLE) != READ | WRITE);
        self.may_break(self.terms.truth(is_barred));
    }

    /// Holds an access, by the function or by one that it calls, to `memory(...)`, `readonly` and their like.
    pub(super) fn check_rights(&mut self, pointer: Lane<'t>, is_write: bool) {
        let (terms, wanted) = (self.terms, if is_write { WRITE } else { READ });
        // To read what may be written is no more than doubtful.
        let is_certain = |access: u64| access & wanted == 0 && (is_write || access == 0);
        self.undefined_if(self.comes_from(pointer.origin, |it| is_certain(it.access)));
        self.may_break(self.comes_from(pointer.origin, |it| it.access & wanted == 0));
        for index in 0..self.scopes.len() {
            let Scope { memory, first_local, .. } = self.scopes[index];
            if memory == MemoryEffects::UNKNOWN {
                continue;
            }
            let (arguments, other) =
                (memory.access(MemoryEffects::ARGUMENTS), memory.access(MemoryEffects::OTHER));
            let is_counted =
                !self.is_on_stack(pointer.object, first_local) & !self.is_constant_variable(pointer.object);
            let is_argument = !pointer.origin.is_zero();
            let by_place = |of_argument: bool, of_other: bool| {
                is_argument.ite(terms.truth(of_argument), terms.truth(of_other))
            };
            let other_or_errno = other | memory.access(ERRNO);
            let (certain, doubtful) = match index {
                0 => (
                    by_place(is_certain(arguments), is_certain(other_or_errno)),
                    by_place(arguments & wanted == 0, other & wanted == 0),
                ),
                _ => (
                    terms.truth(is_certain(arguments | other_or_errno)),
                    terms.truth(arguments & other & wanted == 0),
                ),
            };
            self.undefined_if(is_shared(pointer.object) & is_counted & certain);
            self.may_break(is_counted & doubtful);
        }
    }

    pub fn touch(&mut self, pointer: Lane<'t>, length: Term<'t>, is_write: bool) {
        self.check_rights(pointer, is_write);
        let is_exclusive = |rights: &Rights| rights.others.contains(&AttrKind::NoAlias);
        if !self.scopes.first().is_some_and(|it| it.parameters.iter().any(is_exclusive)) {
            return;
        }
        let clashes = self.touches.iter().filter(|it| it.is_write || is_write).map(|other| {
            let (a, b) = (pointer, other.pointer);
            let is_promised =
                self.comes_from(a.origin, is_exclusive) | self.comes_from(b.origin, is_exclusive);
            let may_clash = is_promised & !a.origin.equals(b.origin) & a.object.equals(b.object);
            if may_clash.is_false() {
                return may_clash;
            }
            may_clash & other.when & ((a.bits - b.bits).below(other.length) | (b.bits - a.bits).below(length))
        });
        self.undefined_if(self.terms.any(clashes));
        self.touches.push(Touch { when: self.reached, pointer, length, is_write });
    }
}
