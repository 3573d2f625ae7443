//! Sizes, alignments and offsets of types under a data layout.
//!
//! An unsized type has size 0 and alignment 1 here, a scalable one has its least size, and a size past
//! 64 bits is `u64::MAX`.

use std::sync::{Arc, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::ir::*;

#[derive(Debug)]
pub struct StructLayout {
    pub offsets: Box<[u64]>,
    /// With the padding at its end.
    pub size: u64,
    /// The greatest among its fields.
    align: u64,
}

/// Struct layouts, for the few data layouts in use.
#[derive(Default)]
pub(in crate::ir) struct LayoutCache(Vec<(DataLayout, FxHashMap<Type, Arc<StructLayout>>)>);

impl LayoutCache {
    const MAX_LAYOUTS: usize = 8;

    fn structs(&mut self, layout: &DataLayout) -> &mut FxHashMap<Type, Arc<StructLayout>> {
        let index = self.0.iter().position(|(known, _)| known == layout).unwrap_or_else(|| {
            self.0.truncate(Self::MAX_LAYOUTS - 1);
            self.0.insert(0, (layout.clone(), FxHashMap::default()));
            0
        });
        &mut self.0[index].1
    }
}

impl Context {
    fn layout_cache(&self) -> MutexGuard<'_, LayoutCache> {
        self.layouts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::ir) fn forget_layouts(&mut self) {
        self.layout_cache().0.clear();
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

impl DataLayout {
    /// The rule of `ptrtoaddr`.
    pub fn check_address_width(&self, ctx: &Context, pointer: Type, integer: Type) -> Result<()> {
        let width = self.index_bits(ctx.address_space(pointer).unwrap_or(0));
        let fits = ctx.scalar_bits(integer) == width;
        crate::ensure!(fits, Type, "ptrtoaddr of ", pointer, " gives ", width, " bits, not ", integer);
        Ok(())
    }

    /// Bytes from one element of an array to the next.
    pub fn size_of(&self, ctx: &Context, ty: Type) -> u64 {
        match ctx[ty].kind {
            TypeKind::Array { .. } => self.store_size(ctx, ty),
            _ => round_up(self.store_size(ctx, ty), self.alignments(ctx, ty).abi),
        }
    }

    /// Bytes that a store may overwrite.
    pub fn store_size(&self, ctx: &Context, ty: Type) -> u64 {
        match ctx[ty].kind {
            _ if !ctx.is_sized(ty) => 0,
            TypeKind::Array { element, len } => self.size_of(ctx, element).saturating_mul(len),
            TypeKind::Struct(_) => self.struct_layout(ctx, ty).size,
            _ => self.bit_size(ctx, ty).div_ceil(8),
        }
    }

    pub fn bit_size(&self, ctx: &Context, ty: Type) -> u64 {
        match &ctx[ty].kind {
            &TypeKind::Pointer(space) => self.pointer_bits(space).into(),
            &TypeKind::Vector { element, len, .. } => self.bit_size(ctx, element).saturating_mul(len.into()),
            TypeKind::Array { .. } | TypeKind::Struct(_) => self.store_size(ctx, ty).saturating_mul(8),
            TypeKind::TargetExt(target) => match ctx.target_info(target).layout {
                TargetLayout::Unsized => 0,
                TargetLayout::Pointer => self.pointer_bits(0).into(),
                TargetLayout::Ints { width, count } => {
                    (round_up(width.div_ceil(8).into(), self.int_align(width).abi) * 8).saturating_mul(count)
                }
                TargetLayout::Vector { bits, .. } => bits,
            },
            _ => ctx.primitive_bits(ty),
        }
    }

    #[inline(always)]
    pub fn align_of(&self, ctx: &Context, ty: Type) -> Align {
        let align_of = |ty| Align::dividing(self.alignments(ctx, ty).abi);
        let builtins = || (0..).map(Type::at).take_while(|ty| ty.is_builtin()).map(align_of).collect();
        self.builtin_aligns().get_or_init(builtins).get(ty.index()).copied().unwrap_or_else(|| align_of(ty))
    }

    /// What an `alloca` or a global gets by default.
    pub fn preferred_align_of(&self, ctx: &Context, ty: Type) -> Align {
        Align::dividing(self.alignments(ctx, ty).preferred)
    }

    /// Of a struct's field, which must exist, or of an array's or vector's element.
    pub fn offset_of(&self, ctx: &Context, ty: Type, index: u64) -> u64 {
        match ctx[ty].kind {
            TypeKind::Struct(_) => self.struct_layout(ctx, ty).offsets[index as usize],
            _ => ctx
                .element_type(ty, index)
                .map_or(0, |element| self.size_of(ctx, element).saturating_mul(index)),
        }
    }

    pub fn struct_layout(&self, ctx: &Context, ty: Type) -> Arc<StructLayout> {
        let Some(body) = ctx.struct_body(ty).filter(|_| ctx.is_sized(ty)) else {
            let fields = ctx.struct_body(ty).map_or(0, |body| body.fields.len());
            return Arc::new(StructLayout { offsets: vec![0; fields].into(), size: 0, align: 1 });
        };
        if let Some(known) = ctx.layout_cache().structs(self).get(&ty) {
            return known.clone();
        }
        let (mut size, mut align) = (0, 1);
        let place = |&field: &Type| {
            let field_align = if body.packed { 1 } else { self.alignments(ctx, field).abi };
            let offset = round_up(size, field_align);
            (size, align) = (offset.saturating_add(self.size_of(ctx, field)), align.max(field_align));
            offset
        };
        let offsets = body.fields.iter().map(place).collect();
        let layout = Arc::new(StructLayout { offsets, size: round_up(size, align), align });
        ctx.layout_cache().structs(self).insert(ty, layout.clone());
        layout
    }

    fn alignments(&self, ctx: &Context, ty: Type) -> Alignments {
        let both = |bytes| Alignments { abi: bytes, preferred: bytes };
        match &ctx[ty].kind {
            &TypeKind::Int(width) => self.int_align(width),
            &TypeKind::Float(format) => self.float_align(format.bits()),
            &TypeKind::Pointer(space) => self.pointer_align(space),
            TypeKind::Vector { .. } => self.vector_align(self.bit_size(ctx, ty)),
            TypeKind::X86Amx => both(64),
            &TypeKind::Array { element, .. } if ctx.is_sized(ty) => self.alignments(ctx, element),
            TypeKind::Struct(body) if ctx.is_sized(ty) => {
                let (fields, floor) = (self.struct_layout(ctx, ty).align, self.aggregate_align());
                let abi = if body.packed { 1 } else { fields.max(floor.abi) };
                Alignments { abi, preferred: fields.max(floor.preferred) }
            }
            TypeKind::TargetExt(target) => match ctx.target_info(target).layout {
                TargetLayout::Unsized => both(1),
                TargetLayout::Pointer => self.pointer_align(0),
                TargetLayout::Ints { width, .. } => self.int_align(width),
                TargetLayout::Vector { bits, .. } => self.vector_align(bits),
            },
            _ => both(1),
        }
    }
}
