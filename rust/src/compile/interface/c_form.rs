//! A function as C sees it, where that is more than its IR type says.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Role, Shape, ShapeKind, Shapes};
use crate::ir::*;
use crate::target::abi::{Stated, Unsigned};

#[derive(Debug, Serialize, Deserialize)]
pub struct CValue {
    pub shape: Arc<Shape>,
    pub is_unsigned: bool,
    /// It is above the shape's where the struct was declared with more.
    pub align: usize,
}

/// Of a function from `c_entry` or `abi="c"`, or one with `byval` or `sret`.
#[derive(Debug, Serialize, Deserialize)]
pub struct CForm {
    pub result: CValue,
    pub parameters: Vec<CValue>,
    /// Whether the function's own type is what C's convention makes of this.
    pub is_lowered: bool,
}

impl CForm {
    /// The function type in LLVM's words.
    pub fn text(&self, is_variadic: bool) -> String {
        let fixed = self.parameters.iter().map(|it| &*it.shape.text);
        let parameters: Vec<&str> = fixed.chain(is_variadic.then_some("...")).collect();
        format!("{} ({})", self.result.shape.text, parameters.join(", "))
    }

    pub(super) fn of(shapes: &mut Shapes, ctx: &Context, function: Global) -> Option<CForm> {
        let attributes = ctx.attributes_of(function);
        let role = |index| Role::of(|kind| ctx.has_attr(attributes.param(index), kind));
        let recorded = Stated::recorded(ctx, function).map(|(stated, _)| stated);
        let is_lowered = recorded.is_some();
        if !is_lowered && (0..attributes.params.len()).all(|index| role(index) == Role::Value) {
            return None;
        }
        let stated = recorded.or_else(|| Stated::of_function(ctx, function, Unsigned::default()).ok())?;
        let mut value = |ty, is_unsigned| {
            let shape = shapes.of(ctx, ty)?;
            Some(CValue { align: shape.align, shape, is_unsigned })
        };
        let result = value(stated.result, stated.unsigned.result)?;
        let parameters =
            stated.parameters.iter().enumerate().map(|(at, &ty)| value(ty, stated.is_unsigned(at)));
        let mut parameters: Vec<CValue> = parameters.collect::<Option<_>>()?;
        let own =
            (0..ctx[function].arguments.len()).filter(|&index| !is_lowered && role(index) != Role::Result);
        for (parameter, index) in parameters.iter_mut().zip(own) {
            let align = ctx.find_attr(attributes.param(index), AttrKind::Alignment).and_then(Attribute::int);
            // Clang says so of a struct with an `aligned` attribute, which moves it on x86-64's stack.
            if let (Some(align @ 16..=64), ShapeKind::Struct(_)) = (align, &parameter.shape.kind)
                && cfg!(target_arch = "x86_64")
                && parameter.shape.size > 16
                && parameter.shape.size.is_multiple_of(align as usize)
            {
                parameter.align = parameter.align.max(align as usize);
            }
        }
        Some(CForm { result, parameters, is_lowered })
    }
}
