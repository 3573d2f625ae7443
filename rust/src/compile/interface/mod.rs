//! What a module offers its callers: the functions and variables that it exports, with their types.

pub mod writes;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::writes::Writes;
use super::attributes::Attributes;
use super::call::{BufferType, Parameter, Shape, ShapeKind, Signature};
use crate::ir::{
    AttrKind, CallingConvention, Context, Global, GlobalKind, GlobalSlot, Module, Text, Type, TypeKind, Value,
};
use crate::text::print_type;

/// The most Python objects that one argument, result or variable may be.
pub const MOST_OBJECTS: u64 = 1 << 24;
/// The most bytes that the arguments of a call from or to Python may take.
const LARGEST_FRAME: usize = 1 << 20;

pub struct Variable {
    /// `None` if Python has no form for it, or it is thread-local.
    pub shape: Option<Arc<Shape>>,
    pub is_constant: bool,
}

/// Everything defined that is neither `internal` nor `private`, in the module's order.
#[derive(Default)]
pub struct Interface {
    /// `None` where Python has no form for an argument or the result.
    pub functions: IndexMap<Text, Option<Arc<Signature>>, FxBuildHasher>,
    pub variables: IndexMap<Text, Variable, FxBuildHasher>,
}

impl Interface {
    pub fn new(ctx: &Context, module: Module) -> Interface {
        let (mut interface, mut shapes) = (Interface::default(), Shapes::new(module));
        let writes = std::cell::LazyCell::new(|| Writes::new(ctx, module));
        for global in ctx.globals(module) {
            let name = ctx.name(global);
            let is_hidden =
                name.is_empty() || name.starts_with(b"llvm.") || ctx[global].props.linkage.is_local();
            let Some(definition) = definition(ctx, global).filter(|_| !is_hidden) else { continue };
            let props = &ctx[definition].props;
            if props.kind == GlobalKind::Variable {
                let shape = shapes.of_value(ctx, props.value_type).filter(|_| props.thread_local.is_none());
                interface.variables.insert(name.into(), Variable { shape, is_constant: props.constant });
                continue;
            }
            let mut signature = shapes.signature(ctx, name, definition.into(), props.value_type);
            let parameters = signature.iter_mut().flat_map(|signature| &mut signature.parameters);
            for (parameter, &argument) in parameters.zip(&ctx[definition].arguments) {
                parameter.name = String::from_utf8_lossy(ctx.name(argument)).into_owned();
                parameter.buffer_type = ctx[argument].buffer_type.and_then(|ty| shapes.buffer_type(ctx, ty));
                parameter.may_write = ctx.is_pointer(ctx[argument].ty) && writes.may_write(argument);
            }
            interface.functions.insert(name.into(), signature.map(Arc::new));
        }
        interface
    }
}

/// The defined function or variable that a global is, or is an alias of.
pub(super) fn definition(ctx: &Context, mut global: Global) -> Option<Global> {
    while ctx[global].props.kind == GlobalKind::Alias {
        global = ctx.global_operand(global, GlobalSlot::Initializer)?.as_global()?;
    }
    (!ctx.is_declaration(global) && ctx[global].props.kind != GlobalKind::IFunc).then_some(global)
}

pub(super) struct Shapes {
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
                may_write: false,
                least_bytes: kinds.into_iter().filter_map(promised).max().unwrap_or(0),
            });
        }
        let result = self.of_value(ctx, result)?;
        Some(Signature {
            name: String::from_utf8_lossy(name).into_owned(),
            text: spell(ctx, ty),
            parameters,
            frame_size: Some(end.max(result.size).max(8))
                .filter(|&it| it <= LARGEST_FRAME)?
                .next_multiple_of(8),
            result,
            has_c_convention: owner
                .as_global()
                .is_some_and(|it| ctx[it].props.calling_convention == CallingConvention::C),
            unsigned_result: attributes.result(AttrKind::ZExt).is_some(),
        })
    }

    fn buffer_type(&mut self, ctx: &Context, ty: Type) -> Option<BufferType> {
        let (mut item, mut dimensions) = (ty, Vec::new());
        while ctx.struct_body(item).is_none()
            && let Some(count) = ctx.element_count(item)
        {
            dimensions.push(count as usize);
            item = ctx.element_type(item, 0)?;
        }
        let align = ctx[self.module].props.data_layout.align_of(ctx, item).bytes() as usize;
        Some(BufferType { item: self.of(ctx, item)?, dimensions, align, text: spell(ctx, ty) })
    }

    fn of_value(&mut self, ctx: &Context, ty: Type) -> Option<Arc<Shape>> {
        self.of(ctx, ty).filter(|shape| shape.objects <= MOST_OBJECTS)
    }

    fn of(&mut self, ctx: &Context, ty: Type) -> Option<Arc<Shape>> {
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
        let size = layout.size_of(ctx, ty) as usize;
        Some(Shape { kind, size, objects: inner.saturating_add(1), text: spell(ctx, ty) })
    }
}

fn spell(ctx: &Context, ty: Type) -> String {
    String::from_utf8_lossy(&print_type(ctx, ty)).into_owned()
}
