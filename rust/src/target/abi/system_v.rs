//! The System V convention for x86-64 (its section 3.2.3), for code that assumes no AVX.
//!
//! A value of up to 16 bytes is cut into words of 8, and each goes in an integer or an SSE register. If one finds
//! no register, the whole value goes on the stack. Where several IR types would do for a word, it gets clang's, so
//! that a module links with what clang wrote.

use super::c_types::{Leaf, is_vector, leaves, members};
use super::{CAbi, Passing, Piece, Stated, extension};
use crate::ir::*;
use crate::num::FloatFormat;

pub const INTEGER_REGISTERS: usize = 6;
pub const SSE_REGISTERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SystemV {
    Standard,
    /// Both pass `<1 x i64>` as an integer.
    Apple,
    FreeBsd,
}

/// Of two classes in one word, the later wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    Sse,
    Integer,
    X87,
    Memory,
}

struct Classifier<'a> {
    ctx: &'a mut Context,
    layout: &'a DataLayout,
    variant: SystemV,
}

impl SystemV {
    /// How the result and each parameter travel.
    pub(super) fn classify(
        self,
        ctx: &mut Context,
        layout: &DataLayout,
        stated: &Stated,
    ) -> Result<(Passing, Vec<Passing>)> {
        let mut classifier = Classifier { ctx, layout, variant: self };
        let result = classifier.result(stated.result, stated.unsigned.result)?;
        let mut free = [INTEGER_REGISTERS - usize::from(result == Passing::Indirect), SSE_REGISTERS];
        let parameters = stated.parameters.iter().enumerate();
        let parameters =
            parameters.map(|(at, &ty)| classifier.parameter(ty, stated.is_unsigned(at), &mut free));
        Ok((result, parameters.collect::<Result<_>>()?))
    }
}

impl Classifier<'_> {
    fn size_of(&self, ty: Type) -> u64 {
        self.layout.size_of(self.ctx, ty)
    }

    fn is_scalar(&self, ty: Type) -> bool {
        !self.ctx.is_aggregate(ty) && !is_vector(self.ctx, ty)
    }

    fn result(&mut self, ty: Type, is_unsigned: bool) -> Result<Passing> {
        if self.is_scalar(ty) {
            return Ok(Passing::Direct(extension(ty, is_unsigned)));
        }
        let (classes, size) = (self.classes(ty), self.size_of(ty));
        Ok(match classes[0] {
            Class::Memory if self.ctx.is_aggregate(ty) => Passing::Indirect,
            Class::Memory if size == 8 => Passing::Direct(None),
            // Clang leaves it whole, for LLVM to cut so; but with AVX, LLVM would not.
            Class::Memory => {
                let lane = self.ctx.scalar_type(ty);
                let ty = self.ctx.vector_type(lane, 16 / self.size_of(lane), false)?;
                Passing::pieces((0..size).step_by(16).map(|offset| Piece { offset, ty }).collect())
            }
            Class::Padding | Class::Sse | Class::Integer | Class::X87 => self.in_registers(ty, classes)?,
        })
    }

    /// `free` counts the integer and the SSE registers that are left.
    fn parameter(&mut self, ty: Type, is_unsigned: bool, free: &mut [usize; 2]) -> Result<Passing> {
        let classes = self.classes(ty);
        let needed =
            [Class::Integer, Class::Sse].map(|class| classes.iter().filter(|&&it| it == class).count());
        let fits = classes[0] < Class::X87 && needed[0] <= free[0] && needed[1] <= free[1];
        if fits {
            *free = [free[0] - needed[0], free[1] - needed[1]];
        }
        let size = self.size_of(ty);
        if self.is_scalar(ty) || (is_vector(self.ctx, ty) && size == 16) {
            return Ok(Passing::Direct(extension(ty, is_unsigned)));
        }
        if fits {
            return self.in_registers(ty, classes);
        }
        // With no register left for it, an integer takes the same place as a copy does.
        if free[0] == 0 && size <= 8 {
            return Ok(Passing::as_one(self.ctx.int_type(size * 8)?));
        }
        let align = CAbi::SystemV(self.variant).align_of(self.ctx, self.layout, ty);
        Ok(Passing::OnStack(Align::dividing(align.bytes().max(8))))
    }

    /// The class of each word. A vector or float of 16 bytes has one register, and counts in the first.
    fn classes(&self, ty: Type) -> [Class; 2] {
        if self.size_of(ty) > 16 || !self.is_aligned(ty, 0) {
            return [Class::Memory; 2];
        }
        let mut classes = [Class::Padding; 2];
        for leaf in leaves(self.ctx, self.layout, ty) {
            let word = &mut classes[leaf.offset as usize / 8];
            *word = self.class_of_leaf(leaf.ty).max(*word);
            if leaf.ty == Type::I128 {
                classes[1] = Class::Integer;
            }
        }
        if classes[1] == Class::Memory { [Class::Memory; 2] } else { classes }
    }

    fn class_of_leaf(&self, ty: Type) -> Class {
        match self.ctx[ty].kind {
            TypeKind::Float(FloatFormat::X86Fp80) => Class::X87,
            TypeKind::Float(_) => Class::Sse,
            TypeKind::Vector { .. } if self.size_of(ty) <= 4 => Class::Integer,
            TypeKind::Vector { element: Type::DOUBLE, len: 1, .. } => Class::Memory,
            TypeKind::Vector { element: Type::I64, len: 1, .. } if self.variant != SystemV::Standard => {
                Class::Integer
            }
            TypeKind::Vector { .. } => Class::Sse,
            _ => Class::Integer,
        }
    }

    /// Whether each member lies at its own alignment, which packing can undo.
    fn is_aligned(&self, ty: Type, offset: u64) -> bool {
        let has_members = self.ctx.is_aggregate(ty) && self.size_of(ty) > 0;
        offset.is_multiple_of(self.layout.align_of(self.ctx, ty).bytes())
            && (!has_members
                || members(self.ctx, self.layout, ty)
                    .all(|(at, member)| self.is_aligned(member, offset + at)))
    }

    fn in_registers(&mut self, ty: Type, classes: [Class; 2]) -> Result<Passing> {
        let leaves = leaves(self.ctx, self.layout, ty);
        if let [only] = &leaves[..]
            && self.size_of(only.ty) == 16
        {
            return Ok(if only.ty == ty { Passing::Direct(None) } else { Passing::as_one(only.ty) });
        }
        let mut pieces = Vec::new();
        for (class, offset) in classes.into_iter().zip([0, 8]) {
            let inside: Vec<&Leaf> = leaves.iter().filter(|leaf| leaf.offset / 8 == offset / 8).collect();
            let ty = match class {
                Class::Integer => self.integer_word(&inside, offset, self.size_of(ty))?,
                Class::Sse => self.sse_word(ty, offset)?,
                Class::Padding | Class::X87 | Class::Memory => continue,
            };
            pieces.push(Piece { offset, ty });
        }
        // As a struct, the two must have the second at offset 8.
        if let [low, high] = &mut pieces[..]
            && self.size_of(low.ty).next_multiple_of(self.layout.align_of(self.ctx, high.ty).bytes()) != 8
        {
            low.ty = if classes[0] == Class::Sse { Type::DOUBLE } else { Type::I64 };
        }
        Ok(Passing::pieces(pieces))
    }

    /// A lone integer or pointer keeps its type.
    fn integer_word(&mut self, inside: &[&Leaf], offset: u64, size: u64) -> Result<Type> {
        match inside {
            [only] if only.offset == offset && only.ty == Type::I1 => Ok(Type::I8),
            [only] if only.offset == offset && self.is_scalar(only.ty) => Ok(only.ty),
            _ => self.ctx.int_type((size - offset).min(8) * 8),
        }
    }

    fn sse_word(&mut self, ty: Type, offset: u64) -> Result<Type> {
        let rest = self.size_of(ty) - offset;
        let float_at = |at: u64| if at < rest { self.float_at(ty, offset + at) } else { None };
        let Some(first) = float_at(0).filter(|&first| first != Type::DOUBLE) else { return Ok(Type::DOUBLE) };
        let is_short = |ty: Type| self.size_of(ty) == 2;
        let (lane, count) = match (float_at(2).filter(|_| is_short(first)), float_at(4)) {
            (None, None) => return Ok(first),
            (Some(_), None) => (first, 2),
            (_, Some(Type::FLOAT)) if first == Type::FLOAT => (first, 2),
            (Some(_), Some(_)) => (first, 4),
            (None, Some(last)) if is_short(first) && is_short(last) => (first, 4),
            (None, Some(_)) => (Type::HALF, 4),
        };
        self.ctx.vector_type(lane, count, false)
    }

    /// The float that starts at `offset`. Padding after an array counts as more of its elements.
    fn float_at(&self, mut ty: Type, mut offset: u64) -> Option<Type> {
        loop {
            (offset, ty) = match self.ctx[ty].kind {
                TypeKind::Float(_) if offset == 0 => return Some(ty),
                TypeKind::Array { element, .. } => (offset.checked_rem(self.size_of(element))?, element),
                TypeKind::Struct(_) => {
                    let (start, member) =
                        members(self.ctx, self.layout, ty).filter(|it| it.0 <= offset).last()?;
                    (offset - start, member)
                }
                _ => return None,
            };
        }
    }
}
