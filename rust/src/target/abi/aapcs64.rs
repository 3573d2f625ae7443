//! Arm's procedure call standard for AArch64 (its section 6.8), and Apple's variant.
//!
//! Up to four floats or vectors of one kind take a vector register each. Any other aggregate of up to 16 bytes takes
//! integer registers, and a larger one goes by address. LLVM keeps the members of an array in consecutive
//! registers or else on the stack, so no registers are counted here.

use rustc_hash::FxHashSet;

use super::c_types::{is_vector, leaves};
use super::{Passing, Piece, Stated, extension};
use crate::ir::*;

/// Of each kind.
pub const REGISTERS: usize = 8;
const MOST_MEMBERS: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Aapcs64 {
    Standard,
    /// The caller extends small integers, and arguments lie on the stack at their own alignment.
    Apple,
}

impl Aapcs64 {
    /// How the result and each parameter travel.
    pub(super) fn classify(
        self,
        ctx: &mut Context,
        layout: &DataLayout,
        stated: &Stated,
    ) -> Result<(Passing, Vec<Passing>)> {
        let result = self.result(ctx, layout, stated.result, stated.unsigned.result)?;
        let parameters = stated.parameters.iter().enumerate();
        let parameters = parameters.map(|(at, &ty)| self.parameter(ctx, layout, ty, stated.is_unsigned(at)));
        Ok((result, parameters.collect::<Result<_>>()?))
    }

    fn direct(self, ty: Type, is_unsigned: bool) -> Passing {
        Passing::Direct(extension(ty, is_unsigned).filter(|_| self == Aapcs64::Apple))
    }

    fn result(self, ctx: &mut Context, layout: &DataLayout, ty: Type, is_unsigned: bool) -> Result<Passing> {
        let size = layout.size_of(ctx, ty);
        Ok(match size {
            ..=16 if !ctx.is_aggregate(ty) => self.direct(ty, is_unsigned),
            0 => Passing::pieces(Vec::new()),
            _ if homogeneous(ctx, layout, ty).is_some() => Passing::Direct(None),
            1..=8 => Passing::as_one(ctx.int_type(size * 8)?),
            9..=16 if layout.align_of(ctx, ty).bytes() == 16 => Passing::as_one(Type::I128),
            9..=16 => Passing::as_one(ctx.array_type(Type::I64, 2)?),
            17.. => Passing::Indirect,
        })
    }

    fn parameter(
        self,
        ctx: &mut Context,
        layout: &DataLayout,
        ty: Type,
        is_unsigned: bool,
    ) -> Result<Passing> {
        let (size, align) = (layout.size_of(ctx, ty), layout.align_of(ctx, ty).bytes());
        if let Some((lanes, _)) = ctx.vector_shape(ty) {
            return Ok(match size {
                ..=4 => Passing::as_one(Type::I32),
                17.. => Passing::Indirect,
                _ if lanes.is_power_of_two() => Passing::Direct(None),
                _ => Passing::as_one(ctx.vector_type(Type::I32, size / 4, false)?),
            });
        }
        if !ctx.is_aggregate(ty) {
            return Ok(self.direct(ty, is_unsigned));
        }
        if let Some((mut member, count)) = homogeneous(ctx, layout, ty) {
            if let Some((lanes, _)) = ctx.vector_shape(member) {
                member = ctx.vector_type(ctx.scalar_type(member), lanes.next_power_of_two().into(), false)?;
            }
            let pieces = vec![Piece { offset: 0, ty: ctx.array_type(member, count)? }];
            let stack_align = (self == Aapcs64::Standard).then_some(align.max(8));
            return Ok(Passing::Pieces { pieces, stack_align });
        }
        let word = if has_only_pointers(ctx, ty) { Type::PTR } else { Type::I64 };
        Ok(match size {
            0 => Passing::pieces(Vec::new()),
            1..=8 => Passing::as_one(word),
            9..=16 if align == 16 => Passing::as_one(Type::I128),
            9..=16 => Passing::as_one(ctx.array_type(word, 2)?),
            17.. => Passing::Indirect,
        })
    }
}

/// The first member and their number, if all are floats of one size or short vectors of one size, with no padding.
fn homogeneous(ctx: &Context, layout: &DataLayout, ty: Type) -> Option<(Type, u64)> {
    let size = layout.size_of(ctx, ty);
    if !ctx.is_aggregate(ty) || size > MOST_MEMBERS * 16 || has_empty_array(ctx, layout, ty) {
        return None;
    }
    let kind = |ty: Type| match (is_vector(ctx, ty), layout.size_of(ctx, ty)) {
        (true, size @ (8 | 16)) => Some((true, size)),
        (false, size) if ctx.float_format(ty).is_some() => Some((false, size)),
        _ => None,
    };
    let leaves = leaves(ctx, layout, ty);
    let (first, count) = (leaves.first()?.ty, leaves.len() as u64);
    let is_uniform = leaves.iter().all(|leaf| kind(leaf.ty) == kind(first));
    (is_uniform && count <= MOST_MEMBERS && count * kind(first)?.1 == size).then_some((first, count))
}

fn has_only_pointers(ctx: &Context, ty: Type) -> bool {
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop() {
        if ty != Type::PTR && (!ctx.is_aggregate(ty) || ctx[ty].kind.parts().next().is_none()) {
            return false;
        }
        pending.extend(ctx[ty].kind.parts().filter(|&part| seen.insert(part)));
    }
    true
}

/// An array of no elements ends a struct's claim to vector registers, unless it is inside an empty struct.
fn has_empty_array(ctx: &Context, layout: &DataLayout, ty: Type) -> bool {
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop() {
        match ctx[ty].kind {
            TypeKind::Array { len: 0, .. } => return true,
            TypeKind::Struct(_) if layout.size_of(ctx, ty) == 0 => {}
            _ => pending.extend(ctx[ty].kind.parts().filter(|&part| seen.insert(part))),
        }
    }
    false
}
