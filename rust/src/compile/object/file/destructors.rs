//! Apple's systems no longer run a section of destructors, so there a constructor hands them to `__cxa_atexit`.

use crate::compile::data::{Structor, add_function};
use crate::ir::*;

/// Returns one constructor for each priority among `destructors`, which are in order.
pub fn register_at_start(
    ctx: &mut Context,
    module: Module,
    destructors: &[Structor],
) -> Result<Vec<Structor>> {
    let batches = destructors.chunk_by(|a, b| a.priority == b.priority);
    batches.map(|batch| register(ctx, module, batch)).collect()
}

fn register(ctx: &mut Context, module: Module, batch: &[Structor]) -> Result<Structor> {
    let plain = ctx.function_type(Type::VOID, &[], false)?;
    let (handler, entry) = add_function(ctx, module, "irpy.call_destructors", plain);
    let mut b = Builder::new(ctx, Position::End(entry));
    for destructor in batch.iter().rev() {
        b.inst(Opcode::Call, Type::VOID, &[destructor.function], Flags::NONE, Detail::plain_call(plain))?;
    }
    b.ret(None)?;

    let registrar_type = ctx.function_type(Type::I32, &[Type::PTR; 3], false)?;
    let mut declared = |name: &[u8], props| {
        ctx.find_global(module, name).unwrap_or_else(|| ctx.append_global(module, name, Type::PTR, props))
    };
    let registrar = declared(b"__cxa_atexit", GlobalProps::new(GlobalKind::Function, registrar_type));
    let weak =
        GlobalProps { linkage: Linkage::ExternWeak, ..GlobalProps::new(GlobalKind::Variable, Type::I8) };
    let handle = declared(b"__dso_handle", weak);
    let operands = [handler.into(), ctx.zero(Type::PTR), handle.into(), registrar.into()];
    let (constructor, entry) = add_function(ctx, module, "irpy.register_destructors", plain);
    let mut b = Builder::new(ctx, Position::End(entry));
    b.inst(Opcode::Call, Type::I32, &operands, Flags::NONE, Detail::plain_call(registrar_type))?;
    b.ret(None)?;
    Ok(Structor { priority: batch[0].priority, function: constructor.into(), key: None })
}
