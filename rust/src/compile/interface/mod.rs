//! What a module offers its callers: the functions and variables that it exports, with their types.

mod buffers;
mod c_form;
mod c_function;
pub(super) mod foreign;
mod needs;
mod shapes;
mod signature;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

pub use self::buffers::ElementType;
use self::buffers::{Elements, Writes, returned_arrays};
pub use self::c_form::{CForm, CValue};
pub use self::c_function::CFunctionType;
pub use self::needs::{Need, NeedKind, Needs};
pub use self::shapes::Shapes;
pub use self::signature::{BufferType, Parameter, ReturnedArray, Role, Shape, ShapeKind, Signature};
use crate::ir::{Context, Global, GlobalKind, GlobalSlot, Module, Text};

#[derive(Serialize, Deserialize)]
pub struct Variable {
    /// `None` if its type has none, or it is thread-local.
    pub shape: Option<Arc<Shape>>,
    pub is_constant: bool,
}

impl Variable {
    /// Its shape, if Python can hold its value.
    pub fn value_shape(&self) -> Option<&Shape> {
        self.shape.as_deref().filter(|shape| shape.objects <= shapes::MOST_OBJECTS)
    }
}

/// Everything defined that is neither `internal` nor `private`, in the module's order.
#[derive(Default, Serialize, Deserialize)]
pub struct Interface {
    /// `None` where Python has no form for an argument or the result.
    pub functions: IndexMap<Text, Option<Arc<Signature>>, FxBuildHasher>,
    pub variables: IndexMap<Text, Variable, FxBuildHasher>,
}

impl Interface {
    pub fn new(ctx: &Context, module: Module) -> Interface {
        let (mut interface, mut shapes) = (Interface::default(), Shapes::new(module));
        let writes = std::cell::LazyCell::new(|| Writes::new(ctx, module));
        let elements = std::cell::LazyCell::new(|| Elements::new(ctx, module));
        for global in ctx.globals(module) {
            let name = ctx.name(global);
            let is_hidden =
                name.is_empty() || name.starts_with(b"llvm.") || ctx[global].props.linkage.is_local();
            let Some(definition) = definition(ctx, global).filter(|_| !is_hidden) else { continue };
            let props = &ctx[definition].props;
            if props.kind == GlobalKind::Variable {
                let shape = shapes.of(ctx, props.value_type).filter(|_| props.thread_local.is_none());
                interface.variables.insert(name.into(), Variable { shape, is_constant: props.constant });
                continue;
            }
            let mut signature = shapes.signature(ctx, name, definition.into(), props.value_type);
            let parameters = signature.iter_mut().flat_map(|signature| &mut signature.parameters);
            for (parameter, &argument) in parameters.zip(&ctx[definition].arguments) {
                parameter.name = String::from_utf8_lossy(ctx.name(argument)).into_owned();
                parameter.buffer_type = ctx[argument].buffer_type.and_then(|ty| shapes.buffer_type(ctx, ty));
                if ctx.is_pointer(ctx[argument].ty) && ctx[argument].buffer_type.is_none() {
                    parameter.element_type = elements.behind(argument);
                }
                let is_memory = ctx.is_pointer(ctx[argument].ty) || parameter.shape.has_array();
                parameter.may_write = is_memory && writes.may_write(argument);
            }
            if let Some(signature) = signature.as_mut().filter(|it| it.result.has_array()) {
                signature.returned_arrays = returned_arrays(ctx, definition, &signature.result);
            }
            interface.functions.insert(name.into(), signature.map(Arc::new));
        }
        interface
    }
}

/// The defined function or variable that a global is, or is an alias of.
pub fn definition(ctx: &Context, mut global: Global) -> Option<Global> {
    while ctx[global].props.kind == GlobalKind::Alias {
        global = ctx.global_operand(global, GlobalSlot::Initializer)?.as_global()?;
    }
    (!ctx.is_declaration(global) && ctx[global].props.kind != GlobalKind::IFunc).then_some(global)
}
