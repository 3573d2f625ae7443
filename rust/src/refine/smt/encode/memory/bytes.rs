//! Between values and their bytes in memory.

use super::Byte;
use crate::ir::{ConstantKind, Type, TypeKind, Value};
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes, lane_types, split_undef};
use crate::refine::smt::encode::world::{Kind, Origin};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::Term;

const MOST_BYTES: u64 = 4096;
/// Whether a pointer read as an integer, or an integer as a pointer, is poison.
pub const PUNNING: &str = "reading memory as another type";
/// Whether the spare bits of an `i12` are poison, and only such a type may read or replace it.
pub const SPARE_BITS: &str = "spare bits";

/// A scalar or a vector within a value: lanes of one type with no gaps.
struct Piece {
    offset: usize,
    ty: LaneType,
    count: usize,
}

fn with_undef_apart(byte: Byte) -> Byte {
    split_undef(byte.data, true).map_or(byte, |(undef, data)| Byte { undef, data, ..byte })
}

fn poison_mask(poison: Term, width: u32) -> Term {
    poison.ite(!poison.terms.number(width, 0), poison.terms.number(width, 0))
}

pub(super) fn byte_of(lane: Lane) -> Byte {
    with_undef_apart(Byte { poison: poison_mask(lane.poison, 8), ..Byte::plain(lane.bits) })
}

/// For `width` bits from `start` on, in a row of parts of `each` bits: the part, its first bit and how many.
fn slices(start: u32, width: u32, each: u32) -> impl Iterator<Item = (usize, u32, u32)> + Clone {
    (start / each..=(start + width - 1) / each).map(move |at| {
        let (low, high) = (start.max(at * each), (start + width).min((at + 1) * each));
        (at as usize, low - at * each, high - low)
    })
}

impl<'t> Run<'_, 't> {
    fn pieces(&self, ty: Type) -> Encoded<Vec<Piece>> {
        let (ctx, mut pieces, mut pending) = (self.ctx, Vec::new(), vec![(0, ty)]);
        lane_types(ctx, ty)?;
        if self.layout.store_size(ctx, ty) > MOST_BYTES {
            return Err(format!("accesses of over {MOST_BYTES} bytes"));
        }
        while let Some((offset, ty)) = pending.pop() {
            if ctx.is_aggregate(ty) {
                pending.extend(
                    self.members(ty).into_iter().rev().map(|(start, member)| (offset + start, member)),
                );
            } else {
                let lanes = lane_types(ctx, ty)?;
                pieces.push(Piece { offset: offset as usize, ty: lanes[0], count: lanes.len() });
            }
        }
        Ok(pieces)
    }

    /// Of a struct, or of an array that isn't long.
    fn members(&self, ty: Type) -> Vec<(u64, Type)> {
        let ctx = self.ctx;
        match &ctx[ty].kind {
            TypeKind::Struct(body) => {
                (0..).zip(&body.fields).map(|(at, &it)| (self.layout.offset_of(ctx, ty, at), it)).collect()
            }
            &TypeKind::Array { element, len } => {
                (0..len).map(|at| (at * self.layout.size_of(ctx, element), element)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Puts bytes or lanes from the order of memory into that of significance, or back.
    fn in_order<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.layout.is_big_endian() {
            items.reverse();
        }
        items
    }

    /// Padding is `undef`.
    pub(super) fn bytes_of(&self, mut lanes: &[Lane<'t>], ty: Type) -> Encoded<Vec<Byte<'t>>> {
        let (terms, pieces) = (self.terms, self.pieces(ty)?);
        let mut bytes = vec![Byte::undef(terms); self.layout.store_size(self.ctx, ty) as usize];
        for Piece { offset, ty, count } in pieces {
            let (own, width) = (self.in_order(lanes[..count].to_vec()), self.width_of(ty));
            let total = width * count as u32;
            let byte = |start: u32| {
                let used = 8.min(total - start);
                let slices = slices(start, used, width);
                let data =
                    terms.join(slices.clone().map(|(at, low, count)| own[at].bits.extract(low, count)));
                let mut poison = terms.join(slices.map(|(at, _, count)| poison_mask(own[at].poison, count)));
                if used < 8 {
                    poison = poison_mask(self.world.is_strict_about(SPARE_BITS), 8 - used).concat(poison);
                }
                let (byte, lane) =
                    (Byte { poison, ..Byte::plain(data.resize(8, false)) }, own[(start / width) as usize]);
                if ty != LaneType::Pointer {
                    return with_undef_apart(Byte { origin: byte.origin.like(u64::from(used % 8)), ..byte });
                }
                let address = split_undef(lane.bits, false).map_or(lane.bits, |it| it.1);
                let is_null = lane.object.is_zero() & address.is_zero();
                with_undef_apart(Byte {
                    object: is_null.ite(byte.object, lane.object),
                    origin: lane.origin,
                    ..byte
                })
            };
            let made = self.in_order((0..total).step_by(8).map(byte).collect());
            bytes[offset..offset + made.len()].copy_from_slice(&made);
            lanes = &lanes[count..];
        }
        Ok(bytes)
    }

    pub fn load_lanes(&mut self, bytes: &[Byte<'t>], ty: Type) -> Encoded<Lanes<'t>> {
        let mut lanes = Vec::new();
        for Piece { offset, ty, count } in self.pieces(ty)? {
            let (width, total) = (self.width_of(ty), self.width_of(ty) * count as u32);
            let own = self.in_order(bytes[offset..offset + total.div_ceil(8) as usize].to_vec());
            let mut is_foreign = self.terms.truth(false);
            if total % 8 != 0 {
                let used = own[own.len() - 1].origin;
                is_foreign =
                    self.world.is_strict_about(SPARE_BITS) & !used.equals(used.like(u64::from(total % 8)));
            }
            let read = (0..total)
                .step_by(width as usize)
                .map(|start| self.lane_at(&own, start, ty).poisoned_if(is_foreign));
            let read = read.collect();
            lanes.extend(self.in_order(read));
        }
        Ok(self.renewed(&lanes, Kind::Undef))
    }

    fn lane_at(&mut self, bytes: &[Byte<'t>], start: u32, ty: LaneType) -> Lane<'t> {
        let (terms, world, width) = (self.terms, self.world, self.width_of(ty));
        let slices = slices(start, width, 8).map(|(at, low, count)| (bytes[at], low, count));
        let own: Vec<_> = slices.clone().map(|it| it.0).collect();
        let data = terms.join(slices.clone().map(|(byte, low, count)| byte.data.extract(low, count)));
        let poison =
            terms.any(slices.clone().map(|(byte, low, count)| !byte.poison.extract(low, count).is_zero()));
        let (open, mut done) = (self.undef(width, Origin::Memory), 0);
        let bits = match own.iter().all(|byte| byte.undef == own[0].undef) {
            true => own[0].undef.ite(open, data),
            false => terms.join(slices.map(|(byte, low, count)| {
                done += count;
                byte.undef.ite(open.extract(done - count, count), byte.data.extract(low, count))
            })),
        };
        let lane = Lane::new(bits, poison);
        let is_punned = match ty {
            LaneType::Pointer => {
                !terms.all(own.iter().map(|it| it.is_pointer() & it.object.equals(own[0].object)))
            }
            _ => terms.any(own.iter().map(|it| it.is_pointer() & !it.undef)),
        };
        let is_strict = if is_punned.is_false() { is_punned } else { world.is_strict_about(PUNNING) };
        if ty == LaneType::Pointer {
            let is_plain = terms.all(own.iter().map(|it| !it.is_pointer())) & data.is_zero();
            world.shapes.borrow_mut().push(self.reached.implies(!is_punned | is_plain));
            let made = self.pointer_at(Lane::plain(data)).poisoned_if(is_strict & !is_plain);
            let pointer = Lane::select(
                is_punned,
                made,
                Lane { object: own[0].object, origin: own[0].origin, ..Lane::plain(data) },
            );
            return Lane { bits, ..pointer }.poisoned_if(poison);
        }
        world.shapes.borrow_mut().push(self.reached.implies(!is_punned));
        for byte in own.iter().filter(|it| !it.is_pointer().is_false()) {
            self.escape(byte.object, terms.truth(true));
            self.only_if(byte.is_pointer(), |run| run.may_capture(Lane { origin: byte.origin, ..lane }, 15));
        }
        lane.poisoned_if(is_strict & is_punned)
    }

    /// The bytes of an initialiser that aren't plain zeros.
    pub(super) fn initial_bytes(&mut self, value: Value, depth: u32) -> Encoded<Vec<(u64, Byte<'t>)>> {
        let (ctx, zero) = (self.ctx, Byte::plain(self.terms.number(8, 0)));
        let (mut found, mut pending) = (Vec::new(), vec![(0, value)]);
        while let Some((offset, value)) = pending.pop() {
            let ty = ctx.type_of(value);
            match (ctx.constant_kind(value), value.as_constant()) {
                (Some(ConstantKind::Zero), _) => {}
                (Some(ConstantKind::Aggregate), Some(constant)) if ctx.is_aggregate(ty) => {
                    let members = self.members(ty).into_iter().zip(ctx.constant_operands(constant));
                    pending.extend(members.map(|((start, _), &member)| (offset + start, member)));
                }
                _ => {
                    let lanes = self.constant(value, depth)?;
                    found.extend((offset..).zip(self.bytes_of(&lanes, ty)?).filter(|it| it.1 != zero));
                }
            }
            if found.len() + pending.len() > MOST_BYTES as usize {
                return Err(format!("initialisers of over {MOST_BYTES} bytes"));
            }
        }
        Ok(found)
    }
}
