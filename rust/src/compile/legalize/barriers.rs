//! Inline assembly with no instructions, which C uses only to hold back an optimiser.

use crate::ir::*;

/// Such a call, and the argument that it gives back if it has a result.
pub(super) struct Barrier(Option<Value>);

impl Barrier {
    pub(super) fn of(ctx: &Context, inst: Inst) -> Option<Barrier> {
        let Call { callee, args, .. } = ctx.as_call(inst)?;
        let Some(ConstantKind::InlineAsm(asm)) = ctx.constant_kind(callee) else { return None };
        let constraints =
            str::from_utf8(&asm.constraints).ok().filter(|_| asm.assembly.trim_ascii().is_empty())?;
        let operands: Vec<&str> =
            constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')).collect();
        // A named register may be read for its own sake, and an input that is tied to an output is copied there.
        let is_inert = |it: &&str| !it.contains(|it: char| it == '{' || it.is_ascii_digit());
        match (&operands[..], ctx[inst].ty) {
            (_, Type::VOID) => operands.iter().all(is_inert).then_some(Barrier(None)),
            ([output, "0", others @ ..], ty) => {
                let is_copy = is_inert(output) && !output.contains('*') && others.iter().all(is_inert);
                args.first().filter(|&&it| is_copy && ctx.type_of(it) == ty).map(|&it| Barrier(Some(it)))
            }
            _ => None,
        }
    }
}

/// Each becomes a fence for its own thread, which takes no instruction.
pub(super) fn replace(ctx: &mut Context, module: Module) -> Result<()> {
    let code = ctx.functions(module).flat_map(|function| ctx.function_insts(function));
    for call in code.filter(|&it| Barrier::of(ctx, it).is_some()).collect::<Vec<_>>() {
        if let Some(Barrier(Some(result))) = Barrier::of(ctx, call) {
            ctx.replace_uses(call, result);
        }
        let (ordering, scope) = (Some(AtomicOrdering::SeqCst), ctx.sync_scope(b"singlethread")?);
        let fence = Detail::Access(Access { ordering, scope, ..Access::default() });
        Builder::new(ctx, Position::Before(call)).inst(Opcode::Fence, Type::VOID, &[], Flags::NONE, fence)?;
        ctx.delete_inst(call);
    }
    Ok(())
}
