//! How a value of each type is held in values that the machine has.

use std::rc::Rc;

use super::{Legalizer, Term};
use crate::ir::*;
use crate::num::{FloatFormat, Int};

pub(super) const SIMD_BITS: u32 = 128;
/// How many scalars, or words of an integer, one value is taken apart into.
pub(super) const MOST_PARTS: u64 = 4096;

/// The parts of a value. They may have parts in turn.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Form {
    /// It is its own one part.
    Legal,
    /// An array or struct: its elements.
    Fields,
    /// One of more than `MOST_PARTS` scalars: its address.
    Stored,
    /// A vector that fills this many SIMD registers.
    Chunks(u32),
    /// Any other vector: its lanes.
    Lanes,
    /// A `half` or `bfloat`: its bits as an `i16`.
    Short,
    /// An integer, zero-extended to this width.
    Padded(u32),
    /// An integer of this many `i64`s, the least significant first.
    Words(u32),
}

#[inline]
pub(super) fn form(ctx: &Context, ty: Type) -> Form {
    match ctx[ty].kind {
        TypeKind::Int(1 | 8 | 16 | 32 | 64 | 128) => Form::Legal,
        TypeKind::Int(width @ ..128) => Form::Padded(width.next_power_of_two().max(8)),
        TypeKind::Int(width) if width % 64 == 0 => Form::Words(width / 64),
        TypeKind::Int(width) => Form::Padded(width.next_multiple_of(64)),
        TypeKind::Float(FloatFormat::Half | FloatFormat::BFloat) => Form::Short,
        TypeKind::Array { .. } | TypeKind::Struct(_) if count_parts(ctx, ty) > MOST_PARTS => Form::Stored,
        TypeKind::Array { .. } | TypeKind::Struct(_) => Form::Fields,
        TypeKind::Vector { .. } => match register_count(ctx, ty) {
            0 => Form::Lanes,
            1 => Form::Legal,
            count => Form::Chunks(count),
        },
        TypeKind::Float(_) | TypeKind::Pointer(_) | TypeKind::Void | TypeKind::Label | TypeKind::Metadata => {
            Form::Legal
        }
        // `check_support` lets no value have these.
        TypeKind::Token | TypeKind::X86Amx | TypeKind::TargetExt(_) | TypeKind::Function(_) => Form::Legal,
    }
}

pub fn is_stored(ctx: &Context, ty: Type) -> bool {
    form(ctx, ty) == Form::Stored
}

/// Counting may stop once `MOST_PARTS` is passed.
pub(super) fn count_parts(ctx: &Context, ty: Type) -> u64 {
    match ctx[ty].kind {
        TypeKind::Int(width) => width.div_ceil(64).into(),
        TypeKind::Vector { element, len, .. } => count_parts(ctx, element) * u64::from(len),
        TypeKind::Array { element, len } => count_parts(ctx, element).saturating_mul(len).max(1),
        TypeKind::Struct(ref body) => {
            let add = |sum: u64, &field| {
                Some(sum.saturating_add(count_parts(ctx, field))).filter(|&it| it <= MOST_PARTS)
            };
            body.fields.iter().try_fold(0, add).map_or(u64::MAX, |sum| sum.max(1))
        }
        _ => 1,
    }
}

/// How many SIMD registers a vector fills exactly, or 0.
pub(super) fn register_count(ctx: &Context, ty: Type) -> u32 {
    let (lane, bits) = (ctx.scalar_type(ty), ctx.primitive_bits(ty));
    let suits = matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE);
    if suits && bits.is_multiple_of(SIMD_BITS.into()) { (bits / u64::from(SIMD_BITS)) as u32 } else { 0 }
}

impl Legalizer {
    pub(super) fn form(&self, ty: Type) -> Form {
        form(&self.ctx(), ty)
    }

    pub(super) fn register_count(&self, ty: Type) -> usize {
        register_count(&self.ctx(), ty) as usize
    }

    /// Of any scalar or vector, pointers included.
    pub(super) fn bits(&self, ty: Type) -> u32 {
        self.layout.bit_size(&self.ctx(), ty) as u32
    }

    pub(super) fn int_type(&self, width: u32) -> Type {
        self.edit().int_type(width.into()).expect("a width within the limit on parts")
    }

    pub(super) fn vector_type(&self, lane: Type, count: usize) -> Type {
        self.edit().vector_type(lane, count as u64, false).expect("a vector of scalars")
    }

    pub(super) fn struct_type(&self, fields: &[Type]) -> Type {
        self.edit().struct_type(fields, false).expect("a shallow struct")
    }

    pub(super) fn lane_type(&self, ty: Type) -> Type {
        self.ctx().scalar_type(ty)
    }

    /// 0 for what is no vector.
    pub(super) fn lane_count(&self, ty: Type) -> usize {
        self.ctx().vector_shape(ty).map_or(0, |(len, _)| len as usize)
    }

    pub(super) fn part_types(&self, ty: Type) -> Vec<Type> {
        match self.form(ty) {
            Form::Legal => vec![ty],
            Form::Fields | Form::Lanes => {
                let ctx = self.ctx();
                (0..ctx.element_count(ty).unwrap_or(0)).filter_map(|at| ctx.element_type(ty, at)).collect()
            }
            Form::Chunks(count) => {
                let chunk = self.vector_type(self.lane_type(ty), self.lane_count(ty) / count as usize);
                vec![chunk; count as usize]
            }
            Form::Stored => vec![Type::PTR],
            Form::Short => vec![Type::I16],
            Form::Padded(width) => vec![self.int_type(width)],
            Form::Words(count) => vec![Type::I64; count as usize],
        }
    }

    /// The value of type `ty` that has these parts.
    pub(super) fn join<'a>(&'a self, ty: Type, parts: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        let parts: Rc<[Value]> = parts.into_iter().map(|part| part.value).collect();
        if self.form(ty) == Form::Legal {
            return self.term(parts[0]);
        }
        let whole = self.edit().create_placeholder(ty).into();
        self.parts.borrow_mut().insert(whole, parts);
        self.term(whole)
    }

    /// The value whose legal pieces `next` gives, one by one.
    pub(super) fn assemble<'a>(&'a self, ty: Type, next: &mut dyn FnMut(Type) -> Term<'a>) -> Term<'a> {
        match self.form(ty) {
            Form::Legal => next(ty),
            _ => self.join(ty, self.part_types(ty).into_iter().map(|part| self.assemble(part, next))),
        }
    }

    fn parts_of(&self, whole: Term<'_>) -> Rc<[Value]> {
        if self.form(whole.ty) == Form::Legal {
            return Rc::new([whole.value]);
        }
        if whole.holder().is_some() {
            return whole.lanes().iter().map(|lane| lane.value).collect();
        }
        if !whole.value.is_constant() {
            return self.parts.borrow()[&whole.value].clone();
        }
        if self.form(whole.ty) == Form::Stored {
            return Rc::new([self.store_constant(self.term(whole.value))]);
        }
        let types = self.part_types(whole.ty).into_iter().zip(0..);
        types.map(|(ty, index)| self.constant_part(whole, ty, index)).collect()
    }

    /// Undefined parts are zero, which keeps the padding of integers clear.
    fn constant_part(&self, whole: Term<'_>, ty: Type, index: u32) -> Value {
        let (form, lanes) = (self.form(whole.ty), self.lane_count(ty) as u32);
        let ctx = &mut *self.edit();
        if ctx.is_undef_or_poison(whole.value) {
            return ctx.zero(ty);
        }
        let bits = match (ctx.as_int(whole.value), ctx.as_float(whole.value), form) {
            (Some(int), _, Form::Padded(width)) => int.resize_unsigned(width),
            (Some(int), ..) => int.extract(64 * index, 64),
            (_, Some(float), _) => Int::from_u128(16, float.bits()),
            (.., Form::Chunks(_)) => {
                let picked = (index * lanes..(index + 1) * lanes).map(u64::from);
                let lanes: Vec<_> = picked.filter_map(|at| ctx.constant_element(whole.value, at)).collect();
                return ctx.const_aggregate(ty, &lanes).expect("the lanes of a plain constant");
            }
            _ => return ctx.constant_element(whole.value, index.into()).expect("a plain constant"),
        };
        ctx.const_int(ty, bits)
    }
}

impl<'a> Term<'a> {
    pub(super) fn parts(self) -> impl DoubleEndedIterator<Item = Term<'a>> + ExactSizeIterator {
        let parts = self.legalizer.parts_of(self);
        (0..parts.len()).map(move |index| self.legalizer.term(parts[index]))
    }

    pub(super) fn part(self, index: usize) -> Term<'a> {
        self.legalizer.term(self.legalizer.parts_of(self)[index])
    }

    /// The legal pieces, in the order that `assemble` takes them.
    pub(super) fn leaves(self) -> Vec<Term<'a>> {
        match self.legalizer.form(self.ty) {
            Form::Legal => vec![self],
            _ => self.parts().flat_map(Term::leaves).collect(),
        }
    }
}
