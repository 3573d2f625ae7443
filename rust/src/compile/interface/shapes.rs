//! Describes IR types and functions for callers that outlive the module.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{BufferType, CForm, Parameter, Role, Shape, ShapeKind, Signature};
use crate::compile::attributes::{Attributes, PASSING};
use crate::ir::{AttrKind, Attribute, CallingConvention, Context, Module, Type, TypeKind, Value};
use crate::text::print_type;

/// The most Python objects that one argument, result or variable may be.
pub const MOST_OBJECTS: u64 = 1 << 24;
/// The most bytes that the arguments of a call from or to Python may take.
const LARGEST_FRAME: usize = 1 << 20;
/// The most types that one shape may have inside it, written out. Named structs could make that exponential.
const MOST_TYPES: u32 = 1 << 18;

pub struct Shapes {
    module: Module,
    known: FxHashMap<Type, Option<Arc<Shape>>>,
}

impl Shapes {
    pub fn new(module: Module) -> Shapes {
        Shapes { module, known: FxHashMap::default() }
    }

    /// Of `owner`, a function or a call, taken to have the type `ty`.
    pub fn signature(&mut self, ctx: &Context, name: &[u8], owner: Value, ty: Type) -> Option<Signature> {
        let declared = ctx.signature(ty)?;
        self.signature_with(ctx, name, owner, ty, declared.ret, &declared.params)
    }

    /// As `signature`, with the types that one call of a variadic function passes.
    pub fn signature_with(
        &mut self,
        ctx: &Context,
        name: &[u8],
        owner: Value,
        ty: Type,
        result: Type,
        passed: &[Type],
    ) -> Option<Signature> {
        let attributes = Attributes::of(ctx, owner);
        let layout = &ctx[self.module].props.data_layout;
        let (mut parameters, mut end) = (Vec::new(), 0);
        for (index, &ty) in passed.iter().enumerate() {
            let shape = self.of_value(ctx, ty).filter(|shape| shape.size <= LARGEST_FRAME)?;
            let promised = |kind| {
                let attribute = attributes.parameter(index, kind)?;
                attribute.int().or_else(|| Some(layout.size_of(ctx, attribute.ty()?)))
            };
            let kinds = [AttrKind::ByVal, AttrKind::StructRet, AttrKind::Dereferenceable];
            let offset = end;
            end += shape.size.next_multiple_of(8);
            parameters.push(Parameter {
                name: String::new(),
                shape,
                unsigned: attributes.parameter(index, AttrKind::ZExt).is_some(),
                offset,
                buffer_type: None,
                element_type: None,
                may_write: false,
                passing: passing(|kind| attributes.parameter(index, kind)),
                least_bytes: kinds.into_iter().filter_map(promised).max().unwrap_or(0),
                align: attributes.parameter(index, AttrKind::Alignment).and_then(Attribute::int).unwrap_or(1),
                role: Role::of(|kind| attributes.parameter(index, kind).is_some()),
            });
        }
        let result = self.of_value(ctx, result)?;
        let argument_records =
            Some(end.max(result.size).max(8)).filter(|&it| it <= LARGEST_FRAME)?.next_multiple_of(8);
        let result_records =
            argument_records + if parameters.iter().any(|it| it.shape.has_pointer()) { end } else { 0 };
        let convention = owner.as_global().map(|function| ctx[function].props.calling_convention);
        let c_form = owner.as_global().and_then(|function| CForm::of(self, ctx, function)).map(Box::new);
        Some(Signature {
            c_form,
            name: String::from_utf8_lossy(name).into_owned(),
            text: spell(ctx, ty),
            parameters,
            frame_size: result_records
                + if result.has_pointer() { result.size.next_multiple_of(8) } else { 0 },
            argument_records,
            result_records,
            result,
            returned_arrays: Vec::new(),
            result_passing: passing(|kind| attributes.result(kind)),
            is_variadic: ctx.signature(ty)?.vararg,
            has_c_convention: convention == Some(CallingConvention::C),
            convention: convention.map(|it| it.0),
            unsigned_result: attributes.result(AttrKind::ZExt).is_some(),
        })
    }

    pub(super) fn buffer_type(&mut self, ctx: &Context, ty: Type) -> Option<BufferType> {
        let (mut item, mut dimensions, mut lanes) = (self.of(ctx, ty)?, Vec::new(), None);
        let align = item.align;
        while let ShapeKind::Array(inner, count) | ShapeKind::Vector(inner, count) = &item.kind
            && !item.has_packed_lanes()
        {
            let with_padding = item.size.checked_div(inner.size).unwrap_or(*count);
            lanes = Some(*count).filter(|&count| count != with_padding && dimensions.is_empty());
            dimensions.push(with_padding);
            item = inner.clone();
        }
        Some(BufferType { item, dimensions, lanes, align, text: spell(ctx, ty) })
    }

    fn of_value(&mut self, ctx: &Context, ty: Type) -> Option<Arc<Shape>> {
        self.of(ctx, ty).filter(|shape| shape.objects <= MOST_OBJECTS)
    }

    pub(super) fn of(&mut self, ctx: &Context, ty: Type) -> Option<Arc<Shape>> {
        if let Some(known) = self.known.get(&ty) {
            return known.clone();
        }
        let shape = self.describe(ctx, ty).map(Arc::new);
        self.known.insert(ty, shape.clone());
        shape
    }

    fn describe(&mut self, ctx: &Context, ty: Type) -> Option<Shape> {
        let layout = &ctx[self.module].props.data_layout;
        let kind = match &ctx[ty].kind {
            TypeKind::Void => ShapeKind::Void,
            _ if !ctx.is_sized(ty) || ctx.is_scalable(ty) => return None,
            &TypeKind::Int(width) => ShapeKind::Int(width),
            &TypeKind::Float(format) => ShapeKind::Float(format),
            TypeKind::Pointer(_) if layout.bit_size(ctx, ty) == 64 => ShapeKind::Pointer,
            &TypeKind::Vector { element, len, .. } => ShapeKind::Vector(self.of(ctx, element)?, len as usize),
            &TypeKind::Array { element, len } => ShapeKind::Array(self.of(ctx, element)?, len as usize),
            TypeKind::Struct(body) => {
                let field =
                    |(&field, index)| Some((layout.offset_of(ctx, ty, index) as usize, self.of(ctx, field)?));
                ShapeKind::Struct(body.fields.iter().zip(0..).map(field).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        let inner = match &kind {
            ShapeKind::Vector(item, count) | ShapeKind::Array(item, count) => {
                item.objects.saturating_mul(*count as u64)
            }
            ShapeKind::Struct(fields) => {
                fields.iter().fold(0u64, |sum, (_, it)| sum.saturating_add(it.objects))
            }
            _ => 0,
        };
        let inner_types = match &kind {
            ShapeKind::Vector(item, _) | ShapeKind::Array(item, _) => item.types,
            ShapeKind::Struct(fields) => {
                fields.iter().fold(0u32, |sum, (_, it)| sum.saturating_add(it.types))
            }
            _ => 0,
        };
        if inner_types >= MOST_TYPES {
            return None;
        }
        let size = layout.size_of(ctx, ty) as usize;
        Some(Shape {
            kind,
            array: ctx.as_ndarray(ty),
            size,
            align: layout.align_of(ctx, ty).bytes() as usize,
            objects: inner.saturating_add(1),
            types: inner_types + 1,
            text: spell(ctx, ty),
        })
    }
}

/// A bit for each of `PASSING` that is present; `None` with `byval`, where the type matters too.
fn passing<'a>(find: impl Fn(AttrKind) -> Option<&'a Attribute>) -> Option<u8> {
    let bits = PASSING.iter().fold(0, |bits, &kind| bits << 1 | u8::from(find(kind).is_some()));
    find(AttrKind::ByVal).is_none().then_some(bits)
}

pub(super) fn spell(ctx: &Context, ty: Type) -> String {
    String::from_utf8_lossy(&print_type(ctx, ty)).into_owned()
}
