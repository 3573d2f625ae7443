//! The instructions and intrinsics that address, read, write, allocate and free memory.

use super::objects::{Request, is_private};
use super::{Byte, Effect};
use crate::ir::{Detail, Flags, GepStep, Inst, Opcode, Value};
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes};
use crate::refine::smt::encode::operations::instructions::column;
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::{Binary, Term};

/// A copy of at most this many bytes is a load and a store.
const SHORT_COPY: u64 = 32;
/// A read goes through each longer copy by recursion.
const MOST_LONG_COPIES: usize = 24;

pub fn is_aligned(address: Term, align: u64) -> Term {
    let low = align.trailing_zeros().min(address.width());
    if low == 0 {
        return address.terms.truth(true);
    }
    let (root, offset) = address.split_offset();
    let offset = address.terms.int(offset).extract(0, low);
    root.map_or(offset, |it| it.extract(0, low) + offset).is_zero()
}

impl<'t> Run<'_, 't> {
    pub fn gep(&mut self, value: Value, flags: Flags, operands: &[Lanes<'t>]) -> Encoded<Lanes<'t>> {
        let steps = self.ctx.as_gep(value).and_then(|gep| gep.steps(self.ctx, self.layout));
        let steps: Vec<_> = steps.ok_or("scalable vectors")?.collect();
        let count = operands.iter().map(Vec::len).max().unwrap_or(1);
        // Each lane is a use of its own of an operand that is a scalar.
        let lanes = |at| {
            if at == 0 {
                column(operands, at)
            } else {
                self.renewed(&column(operands, at), crate::refine::smt::encode::Kind::Undef)
            }
        };
        Ok((0..count).map(|at| self.gep_lane(&steps, flags, &lanes(at))).collect())
    }

    fn gep_lane(&self, steps: &[GepStep], flags: Flags, lanes: &[Lane<'t>]) -> Lane<'t> {
        let (terms, zero, mut pointer) = (self.terms, self.world.address(0), lanes[0]);
        let has = |flag| terms.truth(flags.contains(flag));
        let is_inside = |it| {
            if flags.contains(Flags::INBOUNDS) { self.is_in_bounds(it, zero) } else { terms.truth(true) }
        };
        let (mut stays_inside, mut moves, mut sum) = (is_inside(pointer), terms.truth(false), zero);
        for (step, given) in steps.iter().zip(&lanes[1..]) {
            let (index, stride) = match *step {
                GepStep::Field { offset } => (zero.like(offset), zero.like(1)),
                GepStep::Element { stride, .. } => (given.bits.resize(zero.width(), true), zero.like(stride)),
            };
            let (offset, address) = (index * stride, pointer.bits);
            let is_inexact = |signed| {
                let is_cut = given.bits.width() > zero.width() && matches!(step, GepStep::Element { .. });
                let is_changed = !index.resize(given.bits.width(), signed).equals(given.bits);
                terms.truth(is_cut) & is_changed | index.product_overflows(stride, signed)
            };
            // No object wraps or takes half of all addresses, so to stay inside one is to wrap in neither way.
            let (wraps_signed, wraps_unsigned) = match flags.contains(Flags::INBOUNDS) {
                true => (terms.truth(false), offset.is_negative()),
                false => (
                    sum.sum_overflows(offset, true)
                        | !offset.is_negative().equals((address + offset).below(address)),
                    address.sum_overflows(offset, false),
                ),
            };
            pointer.poison |= given.poison
                | has(Flags::NUSW) & (is_inexact(true) | wraps_signed)
                | has(Flags::NUW) & (is_inexact(false) | wraps_unsigned);
            (pointer.bits, sum) = (address + offset, sum + offset);
            stays_inside &= is_inside(pointer);
            moves |= !index.is_zero();
        }
        pointer.poisoned_if(moves & !stays_inside)
    }

    pub fn alloca(&mut self, inst: Inst, count: Lane<'t>) -> Encoded<Lane<'t>> {
        let Detail::Alloca { allocated, align, inalloca: false, swifterror: false } = self.ctx[inst].detail
        else {
            return Err("inalloca and swifterror".into());
        };
        if self.ctx.is_scalable(allocated) {
            return Err("scalable vectors".into());
        }
        if let Some(slot) = self.make_slot(inst)? {
            return Ok(slot);
        }
        let (count, each) = (self.defined(count).bits, self.layout.size_of(self.ctx, allocated));
        let size = self.bytes_for(count, self.terms.number(64, each));
        self.allocate(Request { value: inst.into(), size, align: align.bytes(), heap_fill: None })
    }

    /// A product of any widths as a size, which is the largest if it doesn't fit.
    pub fn bytes_for(&self, count: Term<'t>, each: Term<'t>) -> Term<'t> {
        let (width, most) =
            (count.width().max(each.width()).max(self.world.pointer_bits), !self.world.address(0));
        let (count, each) = (count.resize(width, false), each.resize(width, false));
        let is_too_large =
            count.product_overflows(each, false) | most.resize(width, false).below(count * each);
        is_too_large.ite(most, count.binary(Binary::Mul, each).resize(most.width(), false))
    }

    pub fn is_accessible(&self, pointer: Lane<'t>, length: Term<'t>) -> Term<'t> {
        self.is_in_bounds(pointer, length) & self.is_alive(self.now(), self.reached, pointer.object)
    }

    /// Checks an access, and gives its pointer.
    pub fn locate(&mut self, pointer: Lane<'t>, length: Term<'t>, is_write: bool) -> Lane<'t> {
        let pointer = self.defined(pointer);
        let is_allowed = if is_write { self.is_writable(pointer.object) } else { self.terms.truth(true) };
        self.undefined_if(!(self.is_accessible(pointer, length) & is_allowed));
        self.touch(pointer, length, is_write);
        pointer
    }

    /// Does `work` only in the runs in which `condition` holds. It must end none of them.
    pub fn only_if<T>(&mut self, condition: Term<'t>, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.reached;
        self.reached &= condition;
        let result = work(self);
        self.reached = before;
        result
    }

    pub fn access(&mut self, inst: Inst, operands: Vec<Lanes<'t>>, types: &[LaneType]) -> Encoded<Lanes<'t>> {
        let (ctx, world) = (self.ctx, self.world);
        let claims = self.claims_of_metadata(inst);
        let Some(access) = ctx.as_memory_access(inst).filter(|it| it.access.is_simple()) else {
            let lanes = self.special_access(inst, operands, types)?;
            return Ok(self.hold(lanes, types, &claims));
        };
        let (size, type_tag) = (self.layout.store_size(ctx, access.ty), self.type_tag(inst)?);
        if let Some(lanes) = self.use_slot(access.pointer, &operands) {
            return Ok(self.hold(lanes, types, &claims));
        }
        let is_write = ctx[inst].opcode == Opcode::Store;
        let pointer = self.defined(operands[usize::from(is_write)][0]);
        self.undefined_if(!is_aligned(pointer.bits, access.access.align.bytes()));
        let is_empty =
            if size == 0 { !world.is_strict_about("accesses of no bytes") } else { self.terms.truth(false) };
        if is_write {
            self.only_if(!is_empty, |run| run.locate(pointer, world.address(size), true));
            self.show(&operands[0]);
            let bytes = self.bytes_of(&operands[0], access.ty)?;
            self.store(pointer, bytes.into_iter().map(|byte| Byte { type_tag, ..byte }).collect());
            return Ok(Vec::new());
        }
        // To load from a stack slot outside its lifetime may give poison, or be undefined.
        let mut is_dead = self.is_on_stack(pointer.object, 0)
            & !self.is_alive(self.now(), self.reached, pointer.object)
            & self.is_in_bounds(pointer, world.address(size));
        if !is_dead.is_false() {
            is_dead &= !world.is_strict_about("loads from dead slots");
        }
        self.only_if(!is_empty & !is_dead, |run| run.locate(pointer, world.address(size), false));
        let bytes = self.bytes_at(pointer, size)?;
        for byte in bytes.iter().filter(|_| type_tag.as_u64() != Some(0)) {
            let is_other = !byte.type_tag.is_zero() & !byte.type_tag.equals(type_tag);
            self.undefined_if(is_other & self.terms.apply("excludes", &[type_tag, byte.type_tag], 1).bit(0));
        }
        let lanes =
            self.load_lanes(&bytes, access.ty)?.into_iter().map(|it| it.poisoned_if(is_dead)).collect();
        Ok(self.hold(lanes, types, &claims))
    }

    pub fn bytes_at(&self, pointer: Lane<'t>, size: u64) -> Encoded<Vec<Byte<'t>>> {
        let read = |at| {
            self.check_size()?;
            Ok(self.read(self.now(), self.reached, pointer.object, pointer.bits + pointer.bits.like(at)))
        };
        (0..size).map(read).collect()
    }

    fn store(&mut self, at: Lane<'t>, bytes: Vec<Byte<'t>>) {
        let is_seen = !is_private(at.object);
        for (offset, byte) in (0..).zip(&bytes) {
            let is_repeated = offset > 0 && bytes[offset as usize - 1].object == byte.object;
            if !is_repeated && !(is_seen & byte.is_pointer()).is_false() {
                self.escape(byte.object, is_seen);
                self.only_if(is_seen, |run| run.may_capture(Lane { origin: byte.origin, ..at }, 15));
                self.stored_pointers
                    .push((self.reached, Lane { bits: at.bits + at.bits.like(offset), ..at }));
            }
        }
        self.record(Effect::Store { at, bytes });
    }

    pub fn length(&mut self, length: Lane<'t>) -> Term<'t> {
        let length = self.defined(length).bits;
        let length = self.bytes_for(length, length.like(1));
        self.world.wish(length.at_most(length.like(255)));
        length
    }

    pub fn fill(&mut self, to: Lane<'t>, value: Lane<'t>, length: Lane<'t>) {
        let length = self.length(length);
        self.show(&[value]);
        self.only_if(!length.is_zero(), |run| {
            let at = run.locate(to, length, true);
            run.record(Effect::Fill { at, length, byte: super::bytes::byte_of(value) });
        });
    }

    pub fn copy(&mut self, to: Lane<'t>, from: Lane<'t>, length: Lane<'t>, may_overlap: bool) -> Encoded<()> {
        let length = self.length(length);
        self.only_if(!length.is_zero(), |run| {
            let (at, from) = (run.locate(to, length, true), run.locate(from, length, false));
            if !may_overlap {
                let is_near = (at.bits - from.bits).below(length) | (from.bits - at.bits).below(length);
                run.undefined_if(at.object.equals(from.object) & is_near & !at.bits.equals(from.bits));
            }
            run.copy_bytes(at, from, length)
        })
    }

    pub fn copy_bytes(&mut self, at: Lane<'t>, from: Lane<'t>, length: Term<'t>) -> Encoded<()> {
        if let Some(size @ ..=SHORT_COPY) = length.as_u64() {
            let bytes = self.bytes_at(from, size)?;
            self.store(
                at,
                bytes.into_iter().map(|it| Byte { type_tag: it.type_tag.like(0), ..it }).collect(),
            );
            return Ok(());
        }
        self.memory.copies += 1;
        if self.memory.copies > MOST_LONG_COPIES {
            return Err(format!("over {MOST_LONG_COPIES} long copies of memory"));
        }
        // Any pointer that was ever stored may be among the bytes.
        let stored = self.memory.log.iter().filter_map(|(_, effect)| match effect {
            Effect::Store { bytes, .. } => {
                Some(bytes.iter().filter(|it| !it.is_pointer().is_false()).copied())
            }
            _ => None,
        });
        for byte in stored.flatten().collect::<Vec<_>>() {
            self.escape(byte.object, !is_private(at.object));
            self.only_if(!is_private(at.object), |run| {
                run.may_capture(Lane { origin: byte.origin, ..at }, 15)
            });
        }
        self.record(Effect::Copy { at, length, from });
        Ok(())
    }

    pub fn mark_lifetime(&mut self, pointer: Lane<'t>, starts: bool) -> Encoded<()> {
        if pointer.poison.is_true() {
            return Ok(());
        }
        if !self.is_on_stack(pointer.object, 0).is_true() {
            return Err("a lifetime marker on what may be no stack slot".into());
        }
        let object = pointer.object;
        self.record(if starts {
            Effect::Begin { object, byte: Byte::undef(self.terms) }
        } else {
            Effect::End { object }
        });
        Ok(())
    }

    pub fn free(&mut self, pointer: Lane<'t>) {
        let pointer = self.defined(pointer);
        self.only_if(!pointer.bits.is_zero(), |run| {
            let (object, start) = (pointer.object, run.start_of(pointer.object));
            let is_alive = run.is_alive(run.now(), run.reached, object);
            run.undefined_if(
                !(is_alive & run.is_on_heap(object) & run.is_writable(object) & pointer.bits.equals(start)),
            );
            run.may_free(pointer);
            run.record(Effect::End { object });
        });
    }
}
