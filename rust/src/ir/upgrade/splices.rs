//! The old `llvm.vector.splice`, whose offset chose by its sign between what are now two intrinsics.

use crate::ir::*;
use crate::{ensure, error};

/// The type of the vectors, if this is its name and its function type.
pub fn spliced_type(ctx: &Context, name: &[u8], ty: Type) -> Option<Type> {
    let suffix =
        name.strip_prefix(b"llvm.vector.splice").or(name.strip_prefix(b"llvm.experimental.vector.splice"))?;
    let Signature { ret, params, vararg } = ctx.signature(ty)?;
    let is_old =
        matches!(suffix, [] | [b'.', b'v' | b'n', ..]) && !vararg && **params == [*ret, *ret, Type::I32];
    ctx.vector_shape(*ret).filter(|_| is_old).map(|_| *ret)
}

/// As in LLVM, the call loses its name, its flags, its attributes and its metadata.
pub fn rewrite_splice(ctx: &mut Context, module: Module, call: Inst, ty: Type) -> Result<()> {
    ensure!(ctx[call].opcode == Opcode::Call, Value, "llvm.vector.splice cannot be invoked");
    let (vectors, given) = (ctx.call_args(call)[..2].to_vec(), ctx.call_args(call)[2]);
    let offset = ctx.as_int(given).and_then(|it| it.to_i64());
    let offset =
        offset.ok_or_else(|| error!(Value, "expected a constant as the offset of a splice, got ", given))?;
    let intrinsic = if offset < 0 { Intrinsic::VectorSpliceRight } else { Intrinsic::VectorSpliceLeft };
    let function = ctx.declare_intrinsic(module, intrinsic, &[ty])?;
    let operands = [vectors[0], vectors[1], ctx.const_i64(Type::I32, offset.abs()), function.into()];
    ctx.set_operands(call, &operands);
    ctx.set_name(call, b"");
    ctx.set_flags(call, Flags::NONE);
    ctx.set_attachments(call, Attachments::EMPTY);
    ctx.set_detail(call, Detail::plain_call(ctx[function].props.value_type));
    Ok(())
}
