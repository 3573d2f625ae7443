//! The objects that pointers point into: the caller's, variables, stack slots and heap blocks.
//!
//! An object is a number. Its top two bits say who can reach it, so that most pairs differ at a glance.

use super::{Byte, Effect};
use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::ir::{Context, Global, GlobalKind, GlobalSlot, Inst, Linkage, Value};
use crate::refine::smt::encode::lanes::Lane;
use crate::refine::smt::encode::library::Library;
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::{Sort, Term};

pub const ADDRESSES: &str = "the addresses of local objects";
pub const OBJECT_BITS: u32 = 12;
pub const ORIGIN_BITS: u32 = 8;
pub(super) const NO_POINTER: u64 = (1 << OBJECT_BITS) - 1;
/// This leaves half the numbers of outside objects to the world.
const MOST_OBJECTS: u64 = 1 << (OBJECT_BITS - 3);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// The caller's, and variables whose address it may have. Number zero is no object.
    Outside,
    /// A local object whose address may escape.
    Escaping,
    /// An internal variable that only the module's own code reaches.
    Hidden,
    Private,
}

fn is_of(object: Term, class: Class) -> Term {
    let top = object.extract(OBJECT_BITS - 2, 2);
    top.equals(top.like(class as u64))
}

pub fn is_outside(object: Term) -> Term {
    is_of(object, Class::Outside)
}

/// Whether it is there before the run, and after.
pub fn is_shared(object: Term) -> Term {
    is_outside(object) | is_of(object, Class::Hidden)
}

pub(super) fn is_private(object: Term) -> Term {
    is_of(object, Class::Private)
}

/// What the world says of an outside object.
pub struct Extent<'t> {
    pub start: Term<'t>,
    pub end: Term<'t>,
    pub is_alive: Term<'t>,
    pub is_writable: Term<'t>,
    pub is_on_heap: Term<'t>,
}

impl<'t> Extent<'t> {
    pub fn of(object: Term<'t>, pointer_bits: u32) -> Self {
        let ask = |name, width| object.terms.apply(name, &[object], width);
        let flags = ask("object's flags", 3);
        Extent {
            start: ask("object's start", pointer_bits),
            end: ask("object's end", pointer_bits),
            is_alive: flags.bit(0) & !object.is_zero(),
            is_writable: flags.bit(1),
            is_on_heap: flags.bit(2),
        }
    }
}

/// A global variable, or a function whose address is used.
pub struct Variable<'t> {
    pub name: Vec<u8>,
    pub is_exported: bool,
    pub pointer: Lane<'t>,
    pub size: u64,
    align: u64,
    is_constant: bool,
    /// Whether it may be larger than its type.
    is_open: bool,
    pub is_function: bool,
    /// The bytes of its initialiser that aren't plain zeros, where that says anything about this run.
    contents: Option<Vec<(u64, Byte<'t>)>>,
    is_mergeable: bool,
}

impl Variable<'_> {
    pub fn has_contents(&self) -> bool {
        self.contents.is_some()
    }
}

pub struct Local<'t> {
    pub pointer: Lane<'t>,
    pub size: Term<'t>,
    pub is_on_heap: bool,
    pub escaped: Term<'t>,
    /// That a run made it, or tried to.
    when: Term<'t>,
    fails: Term<'t>,
    align: u64,
    class: Class,
    has_markers: bool,
    name: &'t [u8],
}

impl Local<'_> {
    pub fn may_escape(&self) -> bool {
        self.class == Class::Escaping
    }
}

/// A local object that is to be made.
pub struct Request<'t> {
    /// The value that points to it.
    pub value: Value,
    pub size: Term<'t>,
    pub align: u64,
    /// What a heap block holds at first. A stack slot holds `undef`.
    pub heap_fill: Option<Byte<'t>>,
}

/// Whether only this function's own plain accesses reach the memory, and whether any may write it.
fn usage(ctx: &Context, pointer: Value) -> (bool, bool) {
    let mut is_written = false;
    let is_free = |user: Inst| Library::of(ctx, user) == Some(Library::Free);
    let is_private = all_uses(ctx, pointer, |user, usage| match usage {
        PointerUse::Offset | PointerUse::Merge => Verdict::Follow(()),
        PointerUse::Load(load) => Verdict::accept_if(load.access.is_simple()),
        PointerUse::Compare | PointerUse::BulkSource(_) | PointerUse::LifetimeMarker => Verdict::Accept,
        PointerUse::Store(_) | PointerUse::BulkDestination(_) => {
            is_written = true;
            Verdict::accept_if(ctx[user].detail.access().is_none_or(|it| it.is_simple()))
        }
        PointerUse::Argument(_) => Verdict::accept_if(is_free(user)),
        PointerUse::Other => Verdict::Reject,
    });
    (is_private, is_written || !is_private)
}

impl<'t> Run<'_, 't> {
    /// A new object, at any address that is aligned and leaves room for it.
    fn new_object(&self, class: Class, align: u64) -> Encoded<Lane<'t>> {
        let (world, low) = (self.world, align.trailing_zeros());
        let number = world.objects_made.get() + 1;
        world.objects_made.set(number);
        if number >= MOST_OBJECTS || low + 3 >= world.pointer_bits {
            return Err("so many or so widely aligned objects".into());
        }
        let high = self.terms.variable(Sort::Bits(world.pointer_bits - low));
        let start = if low == 0 { high } else { high.concat(self.terms.number(low, 0)) };
        let object = self.terms.number(OBJECT_BITS, (class as u64) << (OBJECT_BITS - 2) | number);
        Ok(Lane { object, ..Lane::plain(start) })
    }

    /// Objects up to this size leave room for each other.
    pub fn most_bytes(&self) -> u64 {
        1 << (self.world.pointer_bits - 4)
    }

    pub fn pointer_to(&mut self, global: Global, depth: u32) -> Encoded<Lane<'t>> {
        if let Some(&pointer) = self.memory.globals.get(&global) {
            return Ok(pointer);
        }
        let (ctx, props, world) = (self.ctx, &self.ctx[global].props, self.world);
        let is_function = match props.kind {
            GlobalKind::Alias | GlobalKind::IFunc => return Err(format!("an {}", props.kind.name())),
            _ if matches!(props.linkage, Linkage::ExternWeak | Linkage::Appending) => {
                return Err(format!("the linkage {}", props.linkage.name()));
            }
            GlobalKind::Function => true,
            GlobalKind::Variable => false,
        };
        let is_exported = !props.linkage.is_local();
        if is_function && !ctx.is_declaration(global) || !is_function && !ctx.is_sized(props.value_type) {
            return Err("the address of a defined function or of a variable with no size".into());
        }
        let (is_private, is_written) = if is_exported { (false, true) } else { usage(ctx, global.into()) };
        let is_constant = is_function || props.constant || !is_written && !props.externally_initialized;
        if !is_exported && !is_constant {
            // The solver compares what it holds at the end, which a caller may have no way to see.
            world.approximate("internal variables");
        }
        let is_known =
            !ctx.is_interposable(global) && !props.externally_initialized && (is_constant || !is_exported);
        let initializer = ctx.global_operand(global, GlobalSlot::Initializer).filter(|_| is_known);
        let contents = initializer.map(|value| self.initial_bytes(value, depth + 1)).transpose()?;
        let (size, align) = match is_function {
            true => (1, props.align.map_or(1, |it| it.bytes())),
            false => (
                self.layout.size_of(ctx, props.value_type),
                props.align.unwrap_or_else(|| self.layout.align_of(ctx, props.value_type)).bytes(),
            ),
        };
        // A declaration may stand for something larger.
        let is_open = !is_function && (ctx.is_declaration(global) || ctx.is_interposable(global));
        let unnamed = || ctx.globals(ctx[global].module).take_while(|&it| it != global).count();
        let name = Some(ctx.name(global).to_vec()).filter(|it| !it.is_empty());
        let name = name.unwrap_or_else(|| format!("\0{}", unnamed()).into_bytes());
        let class = if is_private { Class::Hidden } else { Class::Outside };

        let mut variables = world.variables.borrow_mut();
        let namesake = variables.iter().find(|it| it.name == name);
        let same = namesake.filter(|it| {
            let is_aligned = it.align == align || it.align > align && !is_open;
            (it.is_exported, it.size, it.is_constant, it.is_open, &it.contents)
                == (is_exported, size, is_constant, is_open, &contents)
                && is_aligned
                && is_of(it.pointer.object, class).is_true()
        });
        let pointer = match same {
            Some(variable) => variable.pointer,
            None if namesake.is_some() || size > self.most_bytes() => {
                return Err(format!("the variable @{} as it is declared", name.escape_ascii()));
            }
            None => {
                let pointer = self.new_object(class, align)?;
                let extent = self.extent(pointer.object);
                let (room, wanted) = (extent.end - extent.start, world.address(size));
                world.assume(extent.start.equals(pointer.bits) & extent.is_alive & !extent.is_on_heap);
                world.assume(extent.is_writable.equals(self.terms.truth(!is_constant)));
                world.assume(if is_open { wanted.at_most(room) } else { room.equals(wanted) });
                let is_mergeable =
                    is_constant && (props.unnamed_addr.is_some() || !props.constant && !is_function);
                variables.push(Variable {
                    name,
                    is_exported,
                    pointer,
                    size,
                    align,
                    is_constant,
                    is_open,
                    is_function,
                    contents,
                    is_mergeable,
                });
                pointer
            }
        };
        self.memory.globals.insert(global, pointer);
        Ok(pointer)
    }

    /// A source's object shares the number and address of a like one of the target's, which is one way to place it.
    pub fn allocate(&mut self, request: Request<'t>) -> Encoded<Lane<'t>> {
        let (ctx, terms, Request { value, size, align, heap_fill }) = (self.ctx, self.terms, request);
        let limit = format!("each allocation has at most 2**{} bytes", self.most_bytes().ilog2());
        self.cut_short(size.like(self.most_bytes()).below(size), limit);
        let class = if usage(ctx, value).0 { Class::Private } else { Class::Escaping };
        let starts = |user| ctx.called_intrinsic(user) == Some(crate::ir::Intrinsic::LifetimeStart);
        let has_markers = ctx.uses(value).filter_map(|it| ctx.user(it).as_inst()).any(starts);
        let (is_on_heap, name) = (heap_fill.is_some(), ctx.name(value));
        let alike = self.target.iter().flat_map(|it| &it.locals).filter(|it| {
            (it.class, it.is_on_heap) == (class, is_on_heap)
                && it.align >= align
                && !it.size.equals(size).is_false()
                && self.locals.iter().all(|own| own.pointer != it.pointer)
        });
        let (pointer, fails) = match alike.min_by_key(|it| (it.size != size, it.name != name)) {
            Some(other) => {
                self.world.places_objects.set(true);
                self.diverged |= self.reached & other.when & !other.size.equals(size);
                (other.pointer, other.when & other.fails)
            }
            // A target may remove an allocation, so one that only the source has succeeds.
            None if is_on_heap && !self.is_source() => {
                (self.new_object(class, align)?, terms.variable(Sort::Bool))
            }
            None => (self.new_object(class, align)?, terms.truth(false)),
        };
        self.world.wish(!fails);
        self.world
            .assume(self.reached.implies(!pointer.bits.is_zero() & !pointer.bits.sum_overflows(size, false)));
        let (when, escaped) = (self.reached, terms.truth(false));
        self.locals.push(Local {
            pointer,
            size,
            is_on_heap,
            escaped,
            when,
            fails,
            align,
            class,
            has_markers,
            name,
        });
        if !has_markers {
            // No pointer to it exists in a run that doesn't come here.
            let byte = heap_fill.unwrap_or_else(|| Byte::undef(terms));
            let when = if class == Class::Private { terms.truth(true) } else { when };
            self.memory.log.push((when, Effect::Begin { object: pointer.object, byte }));
        }
        Ok(Lane::select(fails, self.pointer_at(Lane::plain(self.world.address(0))), pointer))
    }

    /// A pointer made of an integer. The world says which object it may access, if any.
    pub fn pointer_at(&self, address: Lane<'t>) -> Lane<'t> {
        let is_null = self.terms.truth(!self.world.is_null_valid) & address.bits.is_zero();
        let ask = |name, width| self.terms.apply(name, &[address.bits], width);
        let object = ask("object at", OBJECT_BITS - 1).resize(OBJECT_BITS, false);
        let pointer = Lane { object, origin: ask("origin at", ORIGIN_BITS), ..address };
        Lane::select(is_null, Lane::new(address.bits, address.poison), pointer)
    }

    fn extent(&self, object: Term<'t>) -> Extent<'t> {
        let (world, extent) = (self.world, Extent::of(object, self.world.pointer_bits));
        let Extent { start, end, .. } = extent;
        let is_placed = self.terms.truth(world.is_null_valid) | !start.is_zero();
        let fits = start.at_most(end) & !(end - start).is_negative() & is_placed;
        world.assume(object.is_zero().ite(start.is_zero() & end.is_zero(), fits));
        world.objects_seen.borrow_mut().insert(object);
        extent
    }

    /// Asks `local` of each local object that it may be, and `shared` if it may be none of them.
    fn by_object(
        &self,
        object: Term<'t>,
        local: impl Fn(&Local<'t>) -> Term<'t>,
        shared: impl FnOnce() -> Term<'t>,
    ) -> Term<'t> {
        if let Some(known) = self.locals.iter().find(|it| it.pointer.object == object) {
            return local(known);
        }
        let possible = self.locals.iter().map(|it| (object.equals(it.pointer.object), it));
        possible.filter(|it| !it.0.is_false()).fold(shared(), |rest, (is_it, it)| is_it.ite(local(it), rest))
    }

    fn ask_variable<T>(&self, object: Term<'t>, ask: impl FnOnce(&Variable<'t>) -> T) -> Option<T> {
        self.world.variables.borrow().iter().find(|it| it.pointer.object == object).map(ask)
    }

    /// Whether `length` bytes from the pointer on lie in its object, dead or alive.
    pub(super) fn is_in_bounds(&self, pointer: Lane<'t>, length: Term<'t>) -> Term<'t> {
        let address = pointer.bits;
        let fits = |start, size: Term<'t>| match (size.as_u64(), length.as_u64()) {
            (Some(bytes), Some(wanted)) if wanted > bytes => self.terms.truth(false),
            (Some(_), Some(_)) => (address - start).at_most(size - length),
            _ => (address - start).at_most(size) & length.at_most(size - (address - start)),
        };
        let shared = || match self.ask_variable(pointer.object, |it| (it.pointer.bits, it.size, it.is_open)) {
            Some((start, size, false)) => fits(start, self.world.address(size)),
            _ => {
                let Extent { start, end, .. } = self.extent(pointer.object);
                start.at_most(address) & address.at_most(end) & length.at_most(end - address)
            }
        };
        self.by_object(pointer.object, |it| fits(it.pointer.bits, it.size), shared)
    }

    pub(super) fn start_of(&self, object: Term<'t>) -> Term<'t> {
        self.by_object(object, |it| it.pointer.bits, || self.extent(object).start)
    }

    fn end_of(&self, object: Term<'t>) -> Term<'t> {
        self.by_object(object, |it| it.pointer.bits + it.size, || self.extent(object).end)
    }

    fn flag(
        &self,
        object: Term<'t>,
        variable: fn(&Variable) -> bool,
        other: fn(Extent<'t>) -> Term<'t>,
    ) -> Term<'t> {
        let known = self.ask_variable(object, variable).map(|it| self.terms.truth(it));
        known.unwrap_or_else(|| other(Extent::of(object, self.world.pointer_bits)))
    }

    pub fn is_writable(&self, object: Term<'t>) -> Term<'t> {
        self.by_object(
            object,
            |_| self.terms.truth(true),
            || self.flag(object, |it| !it.is_constant, |it| it.is_writable),
        )
    }

    pub fn is_on_heap(&self, object: Term<'t>) -> Term<'t> {
        self.by_object(
            object,
            |it| self.terms.truth(it.is_on_heap),
            || self.flag(object, |_| false, |it| it.is_on_heap),
        )
    }

    pub(super) fn is_alive_at_first(&self, object: Term<'t>) -> Term<'t> {
        self.by_object(object, |_| self.terms.truth(false), || self.flag(object, |_| true, |it| it.is_alive))
    }

    /// Whether it is a stack slot, among the local objects from this one on.
    pub fn is_on_stack(&self, object: Term<'t>, first: usize) -> Term<'t> {
        self.terms.any(
            self.locals[first..]
                .iter()
                .filter(|it| !it.is_on_heap)
                .map(|it| object.equals(it.pointer.object)),
        )
    }

    /// The numbers that stand in a term for an object.
    fn named_in(&self, object: Term<'t>) -> Vec<Term<'t>> {
        self.terms.walk(&[object], |it| it.sort() == object.sort())
    }

    pub fn is_constant_variable(&self, object: Term<'t>) -> Term<'t> {
        let named = self.named_in(object).into_iter();
        self.terms.any(
            named
                .filter(|&it| self.ask_variable(it, |it| it.is_constant) == Some(true))
                .map(|it| object.equals(it)),
        )
    }

    /// Read through a pointer from outside, a constant holds anything, and so what it does hold among the rest.
    pub(super) fn first_byte(&self, object: Term<'t>, address: Term<'t>) -> Byte<'t> {
        let mut byte = self.world.outside_byte(Byte::first_raw(object, address));
        for named in self.named_in(object) {
            let look_up = |variable: &Variable<'t>| {
                let (offset, zero) = (address - variable.pointer.bits, Byte::plain(self.terms.number(8, 0)));
                let contents = variable.contents.as_ref().filter(|_| variable.is_constant)?;
                let wanted = contents.iter().filter(|it| offset.as_u64().is_none_or(|at| at == it.0));
                Some(
                    wanted.fold(zero, |rest, &(at, byte)| {
                        Byte::select(offset.equals(offset.like(at)), byte, rest)
                    }),
                )
            };
            if let Some(Some(known)) = self.ask_variable(named, look_up) {
                byte = Byte::select(object.equals(named), known, byte);
            }
        }
        byte
    }

    /// From here on, unknown functions may reach the object if `condition` holds.
    pub fn escape(&mut self, object: Term<'t>, condition: Term<'t>) {
        let (object, when) = (self.world.settled(object), self.reached & condition);
        for local in self.locals.iter_mut().filter(|it| it.may_escape()) {
            local.escaped |= when & object.equals(local.pointer.object);
        }
    }

    /// A pointer to an object that only one run has can be passed or returned by neither, if they are to agree.
    pub fn is_local_to_both(&self, other: &Run<'_, 't>, object: Term<'t>) -> Term<'t> {
        let shared = self.locals.iter().filter(|own| other.locals.iter().any(|it| it.pointer == own.pointer));
        self.terms.any(shared.map(|it| object.equals(it.pointer.object)))
    }

    pub fn escaped(&self) -> Vec<(Term<'t>, Term<'t>)> {
        self.locals
            .iter()
            .filter(|it| !it.escaped.is_false())
            .map(|it| (it.pointer.object, it.escaped))
            .collect()
    }

    /// For a pointer whose address becomes an integer.
    pub fn expose(&mut self, pointer: Lane<'t>, with_provenance: bool) {
        self.escape(pointer.object, self.terms.truth(with_provenance));
        self.may_capture(pointer, if with_provenance { 15 } else { 3 });
        if !self.exposed.contains(&pointer.object) && pointer.object.as_u64() != Some(0) {
            self.exposed.iter().for_each(|&other| self.keep_apart(pointer.object, other));
            self.keep_apart(pointer.object, pointer.object.like(0));
            self.exposed.push(pointer.object);
        }
    }

    /// For the operands of any `icmp`.
    pub fn compare_addresses(&mut self, a: Lane<'t>, b: Lane<'t>) {
        if a.object != b.object {
            self.keep_apart(a.object, b.object);
        }
        for (pointer, other) in [(a, b), (b, a)] {
            self.may_capture(pointer, if other.bits.as_u64() == Some(0) { 1 } else { 3 });
            // No address can rest on that of a private object, so the source may put one out of the way of each.
            let is_free = |it: &&Local| {
                self.target
                    .is_some_and(|target| target.locals.iter().all(|taken| taken.pointer != it.pointer))
            };
            if let Some(own) = self
                .locals
                .iter()
                .filter(is_free)
                .find(|it| it.pointer.object == pointer.object && !it.may_escape())
            {
                self.world.places_objects.set(true);
                let is_apart = own.size.below(self.world.settled(other.bits) - own.pointer.bits);
                self.world
                    .assume((self.reached & is_shared(self.world.settled(other.object))).implies(is_apart));
            }
        }
    }

    /// Objects that are alive at one time don't overlap. This is only said of those whose addresses are looked at.
    fn keep_apart(&self, a: Term<'t>, b: Term<'t>) {
        let (terms, (a, b)) = (self.terms, (self.world.settled(a), self.world.settled(b)));
        self.world.looks_at_addresses.set(true);
        if !(is_outside(a) & is_outside(b)).is_true() {
            self.world.approximate(ADDRESSES);
        }
        let [(start, end), (other_start, other_end)] = [a, b].map(|it| (self.start_of(it), self.end_of(it)));
        let is_there = |object| self.is_alive(self.now(), self.reached, object);
        let may_merge = |object: Term<'t>| {
            let variables = self.world.variables.borrow();
            terms
                .any(variables.iter().filter(|it| it.is_mergeable).map(|it| object.equals(it.pointer.object)))
        };
        let are_merged = may_merge(a) & !self.is_writable(b) | may_merge(b) & !self.is_writable(a);
        let mut applies = self.reached & !a.equals(b) & is_there(a) & is_there(b) & !are_merged;
        // A place that the source takes from the target is apart from others only if it is so in the target.
        if let Some(target) = self.target {
            let is_taken =
                |object: Term<'t>| terms.any(target.locals.iter().map(|it| object.equals(it.pointer.object)));
            let is_own = |object| !is_shared(object) & !is_taken(object);
            let is_marked =
                |object| target.by_object(object, |it| terms.truth(it.has_markers), || terms.truth(false));
            let lasts =
                |object| target.is_alive(target.now(), terms.truth(true), object) & !is_marked(object);
            applies &= is_own(a) | is_own(b) | is_shared(a) & is_shared(b) | lasts(a) & lasts(b);
        }
        let is_empty = start.equals(end) | other_start.equals(other_end);
        self.world.assume(applies.implies(is_empty | end.at_most(other_start) | other_end.at_most(start)));
    }
}
