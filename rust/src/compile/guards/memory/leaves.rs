//! The pointers within a value. Each is known by its offset, as if the value lay in memory.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::compile::objects::WORD;
use crate::ir::*;

/// A value with more pointers carries no records.
const MOST_POINTERS: usize = 256;
/// From here on, x86's address spaces are relative to a segment.
const FIRST_SEGMENT: u32 = 256;

/// One pointer: a value, and an offset in it.
pub type Leaf = (Value, u64);

/// The member of an aggregate or a vector that `offset` lies in, and where that starts.
pub fn member_at(ctx: &Context, layout: &DataLayout, ty: Type, offset: u64) -> Option<(u64, u64)> {
    let count = ctx.element_count(ty)?;
    if ctx.struct_body(ty).is_none() {
        let each = layout.size_of(ctx, ctx.element_type(ty, 0)?).max(1);
        return Some((offset / each, offset / each * each));
    }
    let (mut low, mut high) = (0, count);
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if layout.offset_of(ctx, ty, middle) <= offset { &mut low } else { &mut high }) = middle;
    }
    Some((low, layout.offset_of(ctx, ty, low)))
}

pub fn offset_of_path(ctx: &Context, layout: &DataLayout, mut ty: Type, path: &[u32]) -> u64 {
    let mut offset = 0u64;
    for &index in path {
        offset = offset.wrapping_add(layout.offset_of(ctx, ty, index.into()));
        ty = ctx.element_type(ty, index.into()).expect("a valid path");
    }
    offset
}

pub struct Leaves {
    layout: DataLayout,
    /// `None` for too many.
    known: FxHashMap<Type, Option<Arc<[u64]>>>,
    none: Arc<[u64]>,
    one: Arc<[u64]>,
    /// Whether `of` has been asked about a type with too many.
    pub has_lost_any: bool,
}

impl Leaves {
    pub fn new(layout: DataLayout) -> Leaves {
        Leaves {
            layout,
            known: FxHashMap::default(),
            none: Arc::new([]),
            one: Arc::new([0]),
            has_lost_any: false,
        }
    }

    /// Whether it is a pointer that can be checked.
    #[inline]
    pub fn is_pointer(&self, ctx: &Context, ty: Type) -> bool {
        ty == Type::PTR
            || matches!(ctx[ty].kind, TypeKind::Pointer(space)
                if space < FIRST_SEGMENT && self.layout.bit_size(ctx, ty) == 8 * WORD)
    }

    /// The offsets of its pointers, rising.
    #[inline]
    pub fn of(&mut self, ctx: &Context, ty: Type) -> Arc<[u64]> {
        self.find(ctx, ty).unwrap_or_else(|| {
            self.has_lost_any = true;
            self.none.clone()
        })
    }

    #[inline]
    pub fn has_any(&mut self, ctx: &Context, ty: Type) -> bool {
        match ctx[ty].kind {
            TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Void => false,
            _ => self.find(ctx, ty).is_none_or(|it| !it.is_empty()),
        }
    }

    /// It recurses no deeper than types nest.
    fn find(&mut self, ctx: &Context, ty: Type) -> Option<Arc<[u64]>> {
        let Some(count) = ctx.element_count(ty).filter(|_| ctx.is_sized(ty) && !ctx.is_scalable(ty)) else {
            return Some(if self.is_pointer(ctx, ty) { self.one.clone() } else { self.none.clone() });
        };
        if let Some(known) = self.known.get(&ty) {
            return known.clone();
        }
        let found = self.gather(ctx, ty, count);
        self.known.insert(ty, found.clone());
        found
    }

    fn gather(&mut self, ctx: &Context, ty: Type, count: u64) -> Option<Arc<[u64]>> {
        let (mut offsets, is_struct) = (Vec::new(), ctx.struct_body(ty).is_some());
        for index in 0..count {
            let member = ctx.element_type(ty, index)?;
            let inner = self.find(ctx, member)?;
            if inner.is_empty() && !is_struct {
                break;
            }
            let start = match is_struct {
                true => self.layout.offset_of(ctx, ty, index),
                false => index * self.layout.size_of(ctx, member),
            };
            offsets.extend(inner.iter().map(|it| start + it));
            if offsets.len() > MOST_POINTERS {
                return None;
            }
        }
        Some(offsets.into())
    }
}
