//! The runtime can't take variadic arguments, so each `raise_` has C format its message first.

use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::ir::*;
use crate::{ensure, error};

pub fn format_messages(ctx: &mut Context, module: Module, raise: Global) -> Result<()> {
    let expected = ctx.function_type(Type::VOID, &[Type::PTR; 2], true)?;
    ensure!(ctx[raise].props.value_type == expected, Unsupported, raise, " must have the type ", expected);
    let is_call = |&it: &Inst| ctx[it].opcode == Opcode::Call && ctx.called_function(it) == Some(raise);
    let calls: Vec<Inst> =
        ctx.functions(module).flat_map(|it| ctx.function_insts(it)).filter(is_call).collect();
    let ty = ctx.function_type(Type::I32, &[Type::PTR, Type::I64, Type::PTR], true)?;
    let format = ctx.declare(module, helpers::FORMAT.as_bytes(), ty)?;
    let (nowhere, no_room) = (ctx.zero(Type::PTR), ctx.zero(Type::I64));
    let (zero, one) = (ctx.zero(Type::I32), ctx.const_i64(Type::I64, 1));
    for call in calls {
        let arguments = ctx.call_args(call).to_vec();
        let mut b = Builder::before(ctx, call);
        let length = b.call(format, &[&[nowhere, no_room], &arguments[1..]].concat(), Flags::NONE)?;
        let length = b.intrinsic(Intrinsic::Smax, &[length.into(), zero])?;
        let length = b.cast(Opcode::ZExt, length, Type::I64)?;
        let room = b.binary(Opcode::Add, length, one, Flags::NONE)?;
        let message = call_helper(&mut b, helpers::NEW_MESSAGE, Type::PTR, &[room])?.into();
        b.call(format, &[&[message, room], &arguments[1..]].concat(), Flags::NONE)?;
        call_helper(&mut b, helpers::RAISE_MESSAGE, Type::VOID, &[arguments[0], message])?;
        ctx.delete_inst(call);
    }
    for name in [helpers::FORMAT, helpers::NEW_MESSAGE] {
        describe_helper(ctx, module, name, &[AttrKind::Cold, AttrKind::NoUnwind], &[]);
    }
    crate::compile::guards::describe_exit(ctx, module, helpers::RAISE_MESSAGE);
    if ctx.is_used(raise) {
        return Err(error!(Unsupported, raise, " can only be called directly, with call"));
    }
    ctx.erase_global(raise)
}
