//! A C function that only passes its arguments on in a frame.

use crate::compile::data::add_function;
use crate::compile::hosting::{fill_stub, table};
use crate::compile::interface::{Shape, ShapeKind, Signature};
use crate::compile::{attributes, helpers};
use crate::error;
use crate::ir::*;

/// The one import of the stub: the code to run on the frame, and its argument.
pub const ENTRY_STUB_CALL: &str = "irpy.frame_call";

/// An object that exports the function under the table's name.
pub fn entry_stub(signature: &Signature) -> Result<Vec<u8>> {
    let ctx = &mut Context::new();
    let module = ctx.create_module(ModuleProps::host(b""));
    let types =
        signature.parameters.iter().map(|it| scalar_type(ctx, &it.shape)).collect::<Result<Vec<_>>>()?;
    let result = scalar_type(ctx, &signature.result)?;
    let ty = ctx.function_type(result, &types, false)?;
    let (stub, block) = add_function(ctx, module, "irpy.entry", ty);
    if matches!(result, Type::I8 | Type::I16) {
        let extension = if signature.unsigned_result { AttrKind::ZExt } else { AttrKind::SExt };
        ctx.edit_attributes(stub.into(), |ctx, list| list.ret = attributes::flags(ctx, &[extension]));
    }
    let pair = ctx.array_type(Type::PTR, 2)?;
    let call = helpers::declare_variable(ctx, module, ENTRY_STUB_CALL, pair);
    fill_stub(ctx, stub, block, call, signature)?;
    crate::compile::legalize::legalize(ctx, module)?;
    let stub = ctx.find_global(module, b"irpy.entry").expect("legalising keeps names");
    Ok(super::image(ctx, module, 0, &[(table::NAME, stub)], false)?.0)
}

fn scalar_type(ctx: &mut Context, shape: &Shape) -> Result<Type> {
    match shape.kind {
        ShapeKind::Void => Ok(Type::VOID),
        ShapeKind::Int(width) => ctx.int_type(width.into()),
        ShapeKind::Float(format) => Ok(Type::of_format(format)),
        ShapeKind::Pointer => Ok(Type::PTR),
        ShapeKind::Vector(..) | ShapeKind::Array(..) | ShapeKind::Struct(_) => {
            Err(error!(Unsupported, "ctypes has no type for ", shape.text.clone()))
        }
    }
}
