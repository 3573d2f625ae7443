//! Which IR types are types of C, and the scalars that they are made of.

use rustc_hash::FxHashSet;

use super::{CAbi, Stated};
use crate::ir::*;
use crate::num::FloatFormat;
use crate::{ensure, error};

/// Past this, compilers disagree on how a vector is returned.
const LARGEST_VECTOR: u64 = 64;
/// No stack holds more.
const LARGEST_VALUE: u64 = 1 << 31;

/// A scalar or a vector inside a value.
pub struct Leaf {
    pub offset: u64,
    pub ty: Type,
    /// For `extractvalue`; empty if it is the value itself.
    pub path: Vec<u32>,
}

/// In the order of their offsets. There are no more of them than bytes, so `ty` should be small.
pub fn leaves(ctx: &Context, layout: &DataLayout, ty: Type) -> Vec<Leaf> {
    let (mut found, mut pending) = (Vec::new(), vec![Leaf { offset: 0, ty, path: Vec::new() }]);
    while let Some(part) = pending.pop() {
        if !ctx.is_aggregate(part.ty) {
            found.push(part);
        } else if layout.size_of(ctx, part.ty) > 0 {
            let first = pending.len();
            pending.extend(members(ctx, layout, part.ty).zip(0..).map(|((offset, ty), index)| Leaf {
                offset: part.offset + offset,
                ty,
                path: [&part.path[..], &[index]].concat(),
            }));
            pending[first..].reverse();
        }
    }
    found
}

/// The offset and the type of each member of an aggregate.
pub fn members(ctx: &Context, layout: &DataLayout, ty: Type) -> impl Iterator<Item = (u64, Type)> {
    (0..ctx.element_count(ty).unwrap_or(0))
        .filter_map(move |index| Some((layout.offset_of(ctx, ty, index), ctx.element_type(ty, index)?)))
}

pub fn is_vector(ctx: &Context, ty: Type) -> bool {
    ctx.vector_shape(ty).is_some()
}

/// Refuses a signature with a type that C lacks, or that the data layout places otherwise than C does.
pub fn check(ctx: &Context, layout: &DataLayout, abi: CAbi, stated: &Stated) -> Result<()> {
    let unlike_c = |what: Part| {
        error!(Unsupported, "the module's data layout differs from that of C for ", abi.name(), " on ", what)
    };
    if layout.is_big_endian() || layout.pointer_bits(0) != 64 || layout.alloca_address_space() != 0 {
        return Err(unlike_c("pointers or the byte order".into()));
    }
    let result = Some(stated.result).filter(|&ty| ty != Type::VOID);
    let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
    for ty in stated.parameters.iter().copied().chain(result) {
        ensure!(
            ctx.type_facts(ty).depth <= MAX_DEPTH,
            Value,
            ty,
            " is nested more than ",
            MAX_DEPTH,
            " deep"
        );
        ensure!(ctx.is_sized(ty) && !ctx.is_scalable(ty), Unsupported, "C has no type for ", ty);
        ensure!(layout.size_of(ctx, ty) < LARGEST_VALUE, Unsupported, ty, " is too large to pass by value");
        pending.push((ty, false));
    }
    while let Some((ty, is_member)) = pending.pop() {
        if !seen.insert((ty, is_member)) {
            continue;
        }
        if ctx.is_aggregate(ty) {
            if layout.aggregate_align().abi > 1 {
                return Err(unlike_c(ty.into()));
            }
            pending.extend(ctx[ty].kind.parts().map(|member| (member, true)));
            continue;
        }
        let size = layout.size_of(ctx, ty);
        ensure!(is_of_c(ctx, abi, ty, size), Unsupported, "C for ", abi.name(), " has no type for ", ty);
        let c_align = size.min(abi.greatest_align().unwrap_or(size));
        if is_member && layout.align_of(ctx, ty).bytes() != c_align {
            return Err(unlike_c(ty.into()));
        }
    }
    Ok(())
}

fn is_of_c(ctx: &Context, abi: CAbi, ty: Type, size: u64) -> bool {
    use FloatFormat::*;
    match ctx[ty].kind {
        TypeKind::Int(1 | 8 | 16 | 32 | 64 | 128) | TypeKind::Pointer(0) => true,
        TypeKind::Float(Half | BFloat | Float | Double | Fp128) => true,
        TypeKind::Float(X86Fp80) => matches!(abi, CAbi::SystemV(_)),
        TypeKind::Vector { element, .. } => {
            let is_lane = matches!(
                ctx[element].kind,
                TypeKind::Int(8 | 16 | 32 | 64) | TypeKind::Float(Half | BFloat | Float | Double)
            );
            is_lane && size <= LARGEST_VECTOR
        }
        _ => false,
    }
}
