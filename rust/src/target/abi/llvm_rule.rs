//! Whether a signature with an aggregate means the same to LLVM as to C.
//!
//! LLVM knows nothing of C's rules for aggregates: it gives each scalar inside one a register or a stack slot of its
//! own. Both signatures are placed here as LLVM would place them, and each scalar's two places are compared.

use super::aapcs64::{self, Aapcs64};
use super::c_types::{is_vector, leaves};
use super::{CAbi, Passing, Piece, Stated, Unsigned, layout_of, system_v};
use crate::ir::*;

/// A larger aggregate is returned through memory by both rules, and is not taken apart as an argument.
const LARGEST_COMPARED: u64 = 1 << 12;

/// Where C and LLVM first disagree.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Difference {
    Result,
    Parameter(usize),
    /// C lacks one of the types, or lays it out otherwise, so nothing shows that they agree.
    Unknown,
}

/// A signature that nobody has lowered, with a value in the place of each `byval` or `sret` pointer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unlowered {
    pub result: Type,
    /// All that a call passes.
    pub parameters: Vec<Type>,
    pub fixed_count: Option<usize>,
    pub is_sret: bool,
    /// The positions of the `byval` parameters, in order.
    pub byval: Vec<usize>,
}

/// Where a byte travels.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Place {
    /// Bytes into the integer registers, taken as one row.
    Integer(u64),
    /// The same, with 16 for each vector register.
    Vector(u64),
    X87(u64),
    Stack(u64),
    /// Behind a pointer.
    Memory,
    /// Changed on the way, as is a vector whose lanes LLVM widens.
    Converted,
}

impl Place {
    fn plus(self, bytes: u64) -> Place {
        match self {
            Place::Integer(at) => Place::Integer(at + bytes),
            Place::Vector(at) => Place::Vector(at + bytes),
            Place::X87(at) => Place::X87(at + bytes),
            Place::Stack(at) => Place::Stack(at + bytes),
            Place::Memory | Place::Converted => self,
        }
    }
}

/// The bytes of a value from an offset on, and the place of the first.
type Run = (u64, Place);

impl CAbi {
    /// Whether it is the type that clang gives a `long double _Complex`. A struct of C has a name.
    fn is_x87_complex(self, ctx: &mut Context, ty: Type) -> bool {
        matches!(self, CAbi::SystemV(_))
            && ctx.is_aggregate(ty)
            && ctx.struct_type(&[Type::X86_FP80; 2], false).is_ok_and(|complex| complex == ty)
    }

    /// `None` if the two rules agree.
    pub fn difference(self, ctx: &mut Context, module: Module, signature: &Unlowered) -> Option<Difference> {
        let &Unlowered { result, ref parameters, fixed_count, is_sret, ref byval } = signature;
        let layout = &layout_of(ctx, module);
        // C returns a complex `long double` as LLVM does, and like a real one it takes no argument's register.
        let result = if !is_sret && self.is_x87_complex(ctx, result) { Type::X86_FP80 } else { result };
        // A lone scalar that C lacks takes the registers of one that it has.
        let mut usual = |ty: Type| match ctx[ty].kind {
            TypeKind::Int(2..64) if !matches!(ty, Type::I8 | Type::I16 | Type::I32) => Type::I64,
            TypeKind::Pointer(_) => Type::PTR,
            TypeKind::Vector { .. } => ctx.vector_type(Type::I64, 2, false).unwrap_or(ty),
            _ => ty,
        };
        let (result, parameters) = (usual(result), parameters.iter().map(|&ty| usual(ty)).collect());
        let stated = Stated { result, parameters, fixed_count, unsigned: Unsigned::default() };
        let Ok(lowering) = self.lower(ctx, module, stated) else { return Some(Difference::Unknown) };
        let start = || Placer { ctx, layout, abi: self, integers: 0, vectors: 0, stack: 0, is_extra: false };
        let (mut by_llvm, mut by_c) = (start(), start());
        let agree = |ty: Type, llvm: &[Run], c: &[Run]| {
            if llvm == [(0, Place::Memory)] {
                return llvm == c;
            }
            let in_c =
                |offset: u64| c.iter().rfind(|run| run.0 <= offset).map(|run| run.1.plus(offset - run.0));
            // LLVM leaves the upper bits of an `i1` as they are, and C reads the byte.
            let has_bit = ctx.is_aggregate(ty) && leaves(ctx, layout, ty).iter().any(|it| it.ty == Type::I1);
            !has_bit
                && llvm
                    .iter()
                    .all(|&(offset, place)| place != Place::Converted && in_c(offset) == Some(place))
        };
        if result != Type::VOID {
            let written = if is_sret { Passing::Indirect } else { Passing::Direct(None) };
            let (llvm, c) = (by_llvm.result(result, &written), by_c.result(result, &lowering.result));
            if (is_sret || lowering.result != Passing::Direct(None)) && !agree(result, &llvm, &c) {
                return Some(Difference::Result);
            }
        }
        for (index, (&ty, passing)) in lowering.stated.parameters.iter().zip(&lowering.parameters).enumerate()
        {
            let is_extra = fixed_count.is_some_and(|count| index >= count);
            (by_llvm.is_extra, by_c.is_extra) = (is_extra, is_extra);
            let is_alike = if byval.binary_search(&index).is_ok() {
                // Where C copies it to the stack too, a stated alignment is taken to be the struct's own.
                let align =
                    if let &Passing::OnStack(align) = passing { align } else { layout.align_of(ctx, ty) };
                let start =
                    by_llvm.parameter(ty, &Passing::OnStack(Align::dividing(align.bytes().max(8))))[0].1;
                by_c.parameter(ty, passing).iter().all(|&(offset, place)| place == start.plus(offset))
            } else {
                layout.size_of(ctx, ty) <= LARGEST_COMPARED
                    && agree(ty, &by_llvm.parameter(ty, &Passing::Direct(None)), &by_c.parameter(ty, passing))
            };
            if !is_alike {
                return Some(Difference::Parameter(index));
            }
        }
        None
    }
}

/// Hands out registers and stack slots as LLVM does.
struct Placer<'a> {
    ctx: &'a Context,
    layout: &'a DataLayout,
    abi: CAbi,
    /// How many registers and bytes are taken.
    integers: u64,
    vectors: u64,
    stack: u64,
    /// Whether the argument is one of a variadic function's extra ones.
    is_extra: bool,
}

impl Placer<'_> {
    fn is_x86(&self) -> bool {
        matches!(self.abi, CAbi::SystemV(_))
    }

    fn is_integer(&self, ty: Type) -> bool {
        matches!(self.ctx[ty].kind, TypeKind::Int(_) | TypeKind::Pointer(_))
    }

    fn size_of(&self, ty: Type) -> u64 {
        self.layout.size_of(self.ctx, ty)
    }

    /// Whether a vector lies in its register as it does in memory.
    fn is_kept_whole(&self, ty: Type) -> bool {
        !is_vector(self.ctx, ty)
            || matches!((self.size_of(ty), self.is_x86()), (..=16, true) | (8 | 16, false))
    }

    /// On x86-64, a vector of one lane is its lane, and an `i128` in an aggregate is two unrelated words.
    fn scalars(&self, pieces: &[Piece]) -> Vec<Piece> {
        let mut scalars = Vec::new();
        for piece in pieces {
            for leaf in leaves(self.ctx, self.layout, piece.ty) {
                let offset = piece.offset + leaf.offset;
                match self.ctx[leaf.ty].kind {
                    TypeKind::Int(128) if self.is_x86() && leaf.ty != piece.ty => {
                        scalars.extend([offset, offset + 8].map(|offset| Piece { offset, ty: Type::I64 }));
                    }
                    TypeKind::Vector { element, len: 1, .. } if self.is_x86() => {
                        scalars.push(Piece { offset, ty: element });
                    }
                    _ => scalars.push(Piece { offset, ty: leaf.ty }),
                }
            }
        }
        scalars
    }

    fn result(&mut self, ty: Type, passing: &Passing) -> Vec<Run> {
        let in_registers = match passing {
            Passing::Direct(_) if self.size_of(ty) <= LARGEST_COMPARED => {
                self.returned(&[Piece { offset: 0, ty }])
            }
            Passing::Pieces { pieces, .. } => self.returned(pieces),
            Passing::Direct(_) | Passing::OnStack(_) | Passing::Indirect => None,
        };
        in_registers.unwrap_or_else(|| {
            // AArch64 has a register apart for the address.
            self.integers += u64::from(self.is_x86());
            vec![(0, Place::Memory)]
        })
    }

    /// `None` if the registers for results are too few.
    fn returned(&self, pieces: &[Piece]) -> Option<Vec<Run>> {
        let (mut integers, mut vectors, mut x87, mut runs) = (0, 0, 0, Vec::new());
        let all = aapcs64::REGISTERS as u64;
        let take = |taken: &mut u64, count: u64, most: u64| {
            *taken += count;
            (*taken <= most).then(|| *taken - count)
        };
        for Piece { offset, ty } in self.scalars(pieces) {
            let place = if self.is_integer(ty) {
                let count = self.size_of(ty).div_ceil(8);
                if !self.is_x86() {
                    integers = u64::next_multiple_of(integers, count);
                }
                Place::Integer(8 * take(&mut integers, count, if self.is_x86() { 3 } else { all })?)
            } else if !self.is_x86() {
                Place::Vector(16 * take(&mut vectors, 1, all)?)
            } else if ty == Type::X86_FP80 || (vectors >= 2 && matches!(ty, Type::FLOAT | Type::DOUBLE)) {
                Place::X87(16 * take(&mut x87, 1, 2)?)
            } else {
                let most = match ty {
                    Type::HALF | Type::BFLOAT => 3,
                    _ if is_vector(self.ctx, ty) => 4,
                    _ => 2,
                };
                Place::Vector(16 * take(&mut vectors, 1, most)?)
            };
            runs.push((offset, if self.is_kept_whole(ty) { place } else { Place::Converted }));
        }
        Some(runs)
    }

    fn parameter(&mut self, ty: Type, passing: &Passing) -> Vec<Run> {
        match passing {
            Passing::Direct(_) => self.argument(Piece { offset: 0, ty }, None),
            Passing::Pieces { pieces, stack_align } => {
                pieces.iter().flat_map(|&piece| self.argument(piece, *stack_align)).collect()
            }
            Passing::OnStack(align) => {
                vec![(0, self.on_stack(self.size_of(ty).next_multiple_of(8), align.bytes()))]
            }
            Passing::Indirect => {
                self.scalar(Type::PTR);
                vec![(0, Place::Memory)]
            }
        }
    }

    fn argument(&mut self, piece: Piece, stack_align: Option<u64>) -> Vec<Run> {
        let scalars = self.scalars(&[piece]);
        let is_block = !self.is_x86()
            && matches!(self.ctx[piece.ty].kind, TypeKind::Array { .. })
            && scalars.iter().all(|it| it.ty == scalars[0].ty);
        let Some(&Piece { ty, .. }) = scalars.first().filter(|_| is_block) else {
            return scalars.into_iter().map(|it| (it.offset, self.scalar(it.ty))).collect();
        };
        let (size, is_integer) = (self.size_of(ty), self.is_integer(ty));
        let is_stacked = self.is_extra && self.abi == CAbi::Aapcs64(Aapcs64::Apple);
        let (taken, each) =
            if is_integer { (&mut self.integers, size.div_ceil(8)) } else { (&mut self.vectors, 1) };
        let fits = *taken + each * scalars.len() as u64 <= aapcs64::REGISTERS as u64 && !is_stacked;
        if fits || (is_integer && size < 8) {
            return scalars.into_iter().map(|it| (it.offset, self.scalar(it.ty))).collect();
        }
        *taken = aapcs64::REGISTERS as u64;
        let least = if self.abi == CAbi::Aapcs64(Aapcs64::Apple) && !self.is_extra { 1 } else { 8 };
        let start = self.on_stack(size * scalars.len() as u64, stack_align.unwrap_or(size).max(least));
        scalars.into_iter().map(|it| (it.offset, start.plus(it.offset - piece.offset))).collect()
    }

    fn scalar(&mut self, ty: Type) -> Place {
        let (size, is_apple) = (self.size_of(ty), self.abi == CAbi::Aapcs64(Aapcs64::Apple));
        let [integers, vectors] = match self.abi {
            _ if is_apple && self.is_extra => [0, 0],
            CAbi::SystemV(_) => [system_v::INTEGER_REGISTERS, system_v::SSE_REGISTERS].map(|it| it as u64),
            CAbi::Aapcs64(_) => [aapcs64::REGISTERS as u64; 2],
        };
        if !self.is_kept_whole(ty) {
            return Place::Converted;
        }
        if self.is_integer(ty) {
            let count = size.div_ceil(8);
            if self.abi == CAbi::Aapcs64(Aapcs64::Standard) {
                self.integers = self.integers.next_multiple_of(count);
            }
            if self.integers + count <= integers {
                self.integers += count;
                return Place::Integer(8 * (self.integers - count));
            }
            if !self.is_x86() {
                self.integers = self.integers.max(integers);
            }
        } else if ty != Type::X86_FP80 && self.vectors < vectors {
            self.vectors += 1;
            return Place::Vector(16 * (self.vectors - 1));
        }
        let slot = match self.abi {
            CAbi::SystemV(_) if is_vector(self.ctx, ty) => 16,
            _ if is_apple && !self.is_extra => size,
            _ => size.max(8),
        };
        self.on_stack(slot, slot)
    }

    fn on_stack(&mut self, size: u64, align: u64) -> Place {
        let start = self.stack.next_multiple_of(align);
        self.stack = start + size;
        Place::Stack(start)
    }
}
