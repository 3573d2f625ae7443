//! LLVM 22.1.0 copies the `byval` arguments of a tail call straight over the caller's own, even those that it has yet
//! to read. So each is first copied to a slot of its own.

use crate::compile::attributes::Attributes;
use crate::ir::*;

pub fn copy_tail_arguments(ctx: &mut Context, module: Module) -> Result<()> {
    let is_jump = |&inst: &Inst| match ctx[inst].detail {
        Detail::Call { tail: Some(TailKind::MustTail), .. } => true,
        Detail::Call { tail: Some(TailKind::Tail), site, .. } => {
            ctx[site].calling_convention.promises_tail_calls()
        }
        _ => false,
    };
    let jumps: Vec<Inst> =
        ctx.functions(module).flat_map(|it| ctx.function_insts(it)).filter(is_jump).collect();
    for call in jumps {
        keep_result_address(ctx, ctx.function_of(call).expect("a placed call"));
        for index in 0..ctx.call_args(call).len() {
            copy_argument(ctx, call, index)?;
        }
    }
    Ok(())
}

/// LLVM jumps only if the callee gets the very `sret` argument. Unless that is `noundef`, the optimiser may move a
/// guard's `freeze` up to it, and pass the frozen one.
fn keep_result_address(ctx: &mut Context, caller: Global) {
    ctx.edit_attributes(caller.into(), |ctx, list| {
        for set in list.params.iter_mut() {
            let has = |kind| ctx[*set].iter().any(|it| it.kind() == Some(kind));
            if has(AttrKind::StructRet) && !has(AttrKind::NoUndef) {
                *set = ctx.attr_set(
                    ctx[*set].iter().cloned().chain([Attribute::Flag(AttrKind::NoUndef)]).collect(),
                );
            }
        }
    });
}

fn copy_argument(ctx: &mut Context, call: Inst, index: usize) -> Result<()> {
    let attributes = Attributes::of_call(ctx, call);
    let Some(ty) = attributes.copied_type(index) else { return Ok(()) };
    let stated = attributes.parameter(index, AttrKind::Alignment).and_then(Attribute::int);
    let (caller, source) = (ctx.function_of(call).expect("a placed call"), ctx.call_args(call)[index]);
    let layout = ctx.layout_of(caller);
    let (size, align) = (layout.size_of(ctx, ty), layout.align_of(ctx, ty).bytes().max(stated.unwrap_or(1)));
    let space = ctx.address_space(ctx.type_of(source)).map(u64::from);
    let first = ctx.function_insts(caller).next().expect("a body");
    let slot =
        Builder::new(ctx, Position::Before(first)).alloca(ty, None, Some(Align::dividing(align)), space)?;
    // Volatile, or the optimiser would pass the original again.
    let arguments: [Value; 4] =
        [slot.into(), source, ctx.const_i64(Type::I64, size as i64), ctx.const_bool(true)];
    Builder::new(ctx, Position::Before(call)).intrinsic(Intrinsic::Memcpy, &arguments)?;
    ctx.set_operand(call, index, arguments[0]);
    Ok(())
}
