//! A `getelementptr`, and the one walk from its indices to bytes.

use smallvec::SmallVec;

use crate::ir::*;

/// An instruction or a constant expression. Its base and indices may be vectors.
#[derive(Clone, Copy, Debug)]
pub struct Gep<'a> {
    pub source: Type,
    pub base: Value,
    pub indices: &'a [Value],
}

/// What one index adds to the address.
#[derive(Clone, Copy, Debug)]
pub enum GepStep {
    /// The start of a struct's field.
    Field { offset: u64 },
    /// `index * stride`, with a signed index.
    Element {
        index: Value,
        stride: u64,
        /// The element's type, if it is a vector's lane. Lanes can lie closer in memory than `stride`.
        lane: Option<Type>,
    },
}

/// `constant + sum(index * stride)` bytes, modulo `2**64`.
#[derive(Clone, Debug, Default)]
pub struct GepOffset {
    pub constant: i64,
    /// Each index that is no plain integer, with its stride.
    pub scaled: SmallVec<[(Value, u64); 2]>,
}

impl<'a> Gep<'a> {
    pub const BASE: usize = 0;

    #[inline]
    pub fn new(source: Type, operands: &'a [Value]) -> Option<Self> {
        operands.split_first().map(|(&base, indices)| Self { source, base, indices })
    }

    /// One step for each index. `None` if the sizes depend on `vscale`.
    #[inline]
    pub fn steps(self, ctx: &Context, layout: &DataLayout) -> Option<impl Iterator<Item = GepStep>> {
        if ctx.is_scalable(self.source) {
            return None;
        }
        // The first index counts whole values of the source type; each later one goes into the last type.
        let mut reached = None;
        Some(self.indices.iter().map(move |&index| {
            let (element, lane) = match reached.map(|ty: Type| (ty, &ctx[ty].kind)) {
                None => (self.source, None),
                Some((_, &TypeKind::Array { element, .. })) => (element, None),
                Some((_, &TypeKind::Vector { element, .. })) => (element, Some(element)),
                Some((ty, TypeKind::Struct(body))) => {
                    let field = ctx.as_uniform_int(index).map_or(0, |field| field.low_u64());
                    reached = Some(body.fields[field as usize]);
                    return GepStep::Field { offset: layout.offset_of(ctx, ty, field) };
                }
                Some(_) => unreachable!("a getelementptr is well typed"),
            };
            reached = Some(element);
            GepStep::Element { index, stride: layout.size_of(ctx, element), lane }
        }))
    }

    /// The steps added up. `None` if the sizes depend on `vscale`.
    pub fn offset(self, ctx: &Context, layout: &DataLayout) -> Option<GepOffset> {
        let mut sum = GepOffset::default();
        for step in self.steps(ctx, layout)? {
            match step {
                GepStep::Field { offset } => sum.constant = sum.constant.wrapping_add_unsigned(offset),
                GepStep::Element { index, stride, .. } => match ctx.as_int(index) {
                    Some(count) => {
                        let bytes = count.resize_signed(64).low_u64().wrapping_mul(stride);
                        sum.constant = sum.constant.wrapping_add_unsigned(bytes);
                    }
                    None => sum.scaled.push((index, stride)),
                },
            }
        }
        Some(sum)
    }
}

impl Context {
    #[inline]
    pub fn as_gep(&self, value: impl Into<Value>) -> Option<Gep<'_>> {
        let value = value.into();
        if let Some(inst) = value.as_inst() {
            let Detail::Gep { source } = self[inst].detail else { return None };
            return Gep::new(source, self.operands(inst));
        }
        let ConstantKind::Expr(expr) = self.constant_kind(value)? else { return None };
        Gep::new(expr.source?, self.constant_operands(value.as_constant()?))
    }
}
