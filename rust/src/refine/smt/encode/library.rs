//! The functions of C's library that are encoded as what they do. Any other is called as an unknown function.

use super::calls::promises::{READ, Rights, Scope, WRITE};
use super::lanes::{Lane, LaneType, Lanes};
use super::memory::Byte;
use super::memory::objects::Request;
use super::world::{Kind, Origin};
use super::{Encoded, Run};
use crate::analysis::libcalls::may_be_builtin;
use crate::ir::payload::MemoryEffects;
use crate::ir::{AttrKind, Context, Inst, Type};
use crate::refine::smt::logic::{Sort, Term};

/// How many bytes are compared or counted, where every run is sure to get that far.
const MOST_SURE_BYTES: u64 = 128;

/// The promises that every intrinsic and library function which is encoded keeps, but for `free`.
pub(super) const ORDINARY: [AttrKind; 7] = {
    use AttrKind::*;
    [NoUnwind, WillReturn, MustProgress, NoCallback, NoRecurse, NoSync, NoFree]
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Library {
    Malloc,
    Calloc,
    Free,
    Memcpy,
    Memmove,
    Memset,
    Memcmp,
    Bcmp,
    Strlen,
}

impl Library {
    pub fn of(ctx: &Context, call: Inst) -> Option<Library> {
        let callee = ctx.called_function(call).filter(|&it| ctx.is_declaration(it))?;
        // The result and the parameters: pointer, size_t, int or void.
        let (function, signature) = match ctx.name(callee) {
            b"malloc" => (Library::Malloc, "ps"),
            b"calloc" => (Library::Calloc, "pss"),
            b"free" => (Library::Free, "vp"),
            b"memcpy" => (Library::Memcpy, "ppps"),
            b"memmove" => (Library::Memmove, "ppps"),
            b"memset" => (Library::Memset, "ppis"),
            b"memcmp" => (Library::Memcmp, "ipps"),
            b"bcmp" => (Library::Bcmp, "ipps"),
            b"strlen" => (Library::Strlen, "sp"),
            _ => return None,
        };
        let types: Vec<_> =
            [ctx[call].ty].into_iter().chain(ctx.call_args(call).iter().map(|&it| ctx.type_of(it))).collect();
        let fits = |(letter, &ty): (char, &Type)| match letter {
            'p' => ctx.is_pointer(ty),
            's' => ctx.int_width(ty).is_some_and(|it| it >= ctx.layout_of(callee).pointer_bits(0)),
            'i' => ty == Type::I32,
            _ => ty == Type::VOID,
        };
        let is_barred = !may_be_builtin(ctx, call, callee);
        (types.len() == signature.len() && signature.chars().zip(&types).all(fits) && !is_barred)
            .then_some(function)
    }

    /// What is true of every call of it, and of its result.
    pub fn promises(self) -> (Scope, Vec<AttrKind>) {
        use Library::*;
        let heap = MemoryEffects::NONE.with(MemoryEffects::INACCESSIBLE, READ | WRITE);
        let on_arguments = |memory: MemoryEffects, access| memory.with(MemoryEffects::ARGUMENTS, access);
        let read = Rights { access: READ, captures: 0, others: vec![AttrKind::NoFree] };
        let written =
            Rights { access: WRITE, captures: 15, others: vec![AttrKind::NoFree, AttrKind::Returned] };
        let (memory, parameters) = match self {
            Malloc | Calloc => (heap, Vec::new()),
            Free => (on_arguments(heap, READ | WRITE), vec![Rights { captures: 0, ..Rights::ALL }]),
            Memcpy | Memmove => (on_arguments(MemoryEffects::NONE, READ | WRITE), vec![written, read]),
            Memset => (on_arguments(MemoryEffects::NONE, WRITE), vec![written]),
            Memcmp | Bcmp | Strlen => (on_arguments(MemoryEffects::NONE, READ), vec![read.clone(), read]),
        };
        let mut scope = Scope::new(memory, &ORDINARY);
        scope.parameters = parameters;
        scope.flags.retain(|&it| self != Free || it != AttrKind::NoFree);
        (scope, Vec::from_iter(matches!(self, Malloc | Calloc).then_some(AttrKind::NoAlias)))
    }
}

impl<'t> Run<'_, 't> {
    pub(super) fn call_library(
        &mut self,
        function: Library,
        call: Inst,
        given: &[Lane<'t>],
        types: &[LaneType],
    ) -> Encoded<Lanes<'t>> {
        use Library::*;
        // Unlike the intrinsic, the function may branch on any of its arguments.
        if matches!(function, Memcpy | Memmove | Memset | Memcmp | Bcmp) {
            let is_strict = self.world.is_strict_about("poison for the C library");
            for &lane in given {
                self.only_if(is_strict, |run| run.defined(lane));
            }
        }
        match function {
            Malloc | Calloc => return Ok(vec![self.allocate_on_heap(call, given)?]),
            Free => self.free(given[0]),
            Memcpy | Memmove => self.copy(given[0], given[1], given[2], function == Memmove)?,
            Memset => self.fill(given[0], Lane::new(given[1].bits.extract(0, 8), given[1].poison), given[2]),
            Memcmp | Bcmp => return Ok(vec![self.compare_memory(given, function == Memcmp)?]),
            Strlen => return Ok(vec![self.string_length(given[0], self.width_of(types[0]))?]),
        }
        Ok(given[..types.len()].to_vec())
    }

    fn allocate_on_heap(&mut self, call: Inst, given: &[Lane<'t>]) -> Encoded<Lane<'t>> {
        let numbers: Vec<_> = given.iter().map(|&it| self.defined(it).bits).collect();
        let (each, fill) = match numbers.get(1) {
            Some(&each) => (each, Byte::plain(self.terms.number(8, 0))),
            None => (numbers[0].like(1), Byte::undef(self.terms)),
        };
        self.may_use_heap();
        let overflows = numbers[0].product_overflows(each.resize(numbers[0].width(), false), false);
        let size = overflows.ite(self.world.address(0), self.bytes_for(numbers[0], each));
        let align = u64::from(self.world.pointer_bits / 8).next_power_of_two();
        self.world.wish(size.at_most(size.like(self.most_bytes().min(4096))));
        let pointer = self.allocate(Request { value: call.into(), size, align, heap_fill: Some(fill) })?;
        Ok(Lane::select(overflows, self.pointer_at(Lane::plain(self.world.address(0))), pointer))
    }

    /// Goes through bytes while `step` gives the condition that there are more. Like a loop, it has a bound.
    fn scan(
        &mut self,
        mut goes_on: Term<'t>,
        mut step: impl FnMut(&mut Self, u64, Term<'t>) -> Encoded<Term<'t>>,
    ) -> Encoded<()> {
        let (most, mut offset, mut unsure) = (self.world.bounds.turns, 0, 0);
        while !goes_on.is_false() && unsure <= most && offset < MOST_SURE_BYTES {
            unsure += u32::from(!goes_on.is_true());
            goes_on &= step(self, offset, goes_on)?;
            offset += 1;
        }
        self.cut_loop(goes_on);
        Ok(())
    }

    fn byte_at(&mut self, pointer: Lane<'t>, offset: u64) -> Encoded<Lane<'t>> {
        let bytes = self.bytes_at(Lane { bits: pointer.bits + pointer.bits.like(offset), ..pointer }, 1)?;
        Ok(self.load_lanes(&bytes, Type::I8)?[0])
    }

    /// Only the sign of the result is known, and of `bcmp`'s only whether it is zero.
    fn compare_memory(&mut self, given: &[Lane<'t>], is_ordered: bool) -> Encoded<Lane<'t>> {
        let (length, never) = (self.length(given[2]), self.terms.truth(false));
        let pointers =
            self.only_if(!length.is_zero(), |run| [0, 1].map(|at| run.locate(given[at], length, false)));
        let (mut is_less, mut is_greater, mut poison) = (never, never, never);
        self.scan(!length.is_zero(), |run, offset, is_inside| {
            let (a, b) = (run.byte_at(pointers[0], offset)?, run.byte_at(pointers[1], offset)?);
            let decides = is_inside & !is_less & !is_greater;
            poison |= is_inside & (a.poison | b.poison);
            is_less |= decides & a.bits.below(b.bits);
            is_greater |= decides & b.bits.below(a.bits);
            Ok(length.like(offset + 1).below(length))
        })?;
        let any = self.choose(Kind::Frozen, Origin::Result, Sort::Bits(32), None);
        let is_right = if is_ordered { any.is_negative().equals(is_less) } else { !never };
        let result = (is_right & !any.is_zero()).ite(any, is_less.ite(!any.like(0), any.like(1)));
        Ok(Lane::new((is_less | is_greater).ite(result, any.like(0)), poison))
    }

    fn string_length(&mut self, pointer: Lane<'t>, width: u32) -> Encoded<Lane<'t>> {
        let (pointer, mut length) = (self.defined(pointer), self.terms.number(width, 0));
        self.scan(self.terms.truth(true), |run, offset, is_inside| {
            length = is_inside.ite(length.like(offset), length);
            run.only_if(is_inside, |run| {
                let address = pointer.bits + pointer.bits.like(offset);
                run.locate(Lane { bits: address, ..pointer }, address.like(1), false);
                let byte = run.byte_at(pointer, offset)?;
                Ok(!run.defined(Lane::new(byte.bits.is_zero().as_bit(), byte.poison)).bits.bit(0))
            })
        })?;
        Ok(Lane::plain(length))
    }
}
