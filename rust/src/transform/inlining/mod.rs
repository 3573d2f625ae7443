//! Putting a copy of a function's body in the place of a call. Whether that pays is for the caller to judge.

mod body;
mod building;

use self::body::{Body, Destination, is_fixed_slot, start_of};
pub use self::building::{CheckedBodies, inline_at};
use super::cloning::is_copyable;
use super::dead_code::{is_address_taken, replace_inst};
use super::demands::Demands;
use super::edges::redirect_edges;
use crate::ir::*;

/// Whether a copy of the function's body would mean the same in another function.
pub fn is_inlinable(ctx: &Context, function: Global) -> bool {
    let (props, attributes) = (&ctx[function].props, ctx.attributes_of(function));
    let bars = |&set: &AttrSet| ctx[set].iter().any(|it| Demands::of(it).no_inlining);
    let is_barred = ctx[function].first.is_none()
        || ctx.is_interposable(function)
        || props.gc.is_some()
        || ctx.signature_of(function).vararg
        || ctx.global_operand(function, GlobalSlot::Personality).is_some()
        || bars(&attributes.function)
        || attributes.params.iter().any(bars)
        || ctx.blocks(function).any(|it| is_address_taken(ctx, it));
    let suits = |inst: Inst| match ctx[inst].opcode {
        Opcode::Alloca => is_fixed_slot(ctx, function, inst),
        _ => can_move(ctx, inst) && ctx.called_function(inst) != Some(function),
    };
    !is_barred && ctx.function_insts(function).all(suits)
}

/// Whether a copy of an instruction would mean the same in another function.
fn can_move(ctx: &Context, inst: Inst) -> bool {
    use Intrinsic::{
        Addressofreturnaddress, ExperimentalDeoptimize, Frameaddress, Localescape, Returnaddress,
    };
    let sees_frame = matches!(
        ctx.called_intrinsic(inst),
        Some(Frameaddress | Returnaddress | Addressofreturnaddress | Localescape | ExperimentalDeoptimize)
    );
    is_copyable(ctx, inst) && !sees_frame
}

/// The attributes on which two functions must agree for code to move between them.
fn settings(ctx: &Context, function: Global) -> impl Iterator<Item = &Attribute> {
    ctx[ctx.attributes_of(function).function].iter().filter(|it| Demands::of(it).same_in_caller)
}

/// Whether this call can take the body of `callee`, which is inlinable.
pub fn can_inline_at(ctx: &Context, caller: Global, call: Inst, callee: Global) -> bool {
    // Where there is debug info, the calls that come along need a location.
    let lacks_location = ctx.location(call).is_none()
        && ctx.attachments_of(caller.into()).iter().any(|it| it.0 == MdKind::DBG);
    let site = ctx.site_of(call);
    settings(ctx, caller).eq(settings(ctx, callee))
        && site.bundles.is_empty()
        && site.calling_convention == ctx[callee].props.calling_convention
        && is_copyable(ctx, call)
        && !lacks_location
        && !ctx.call_has(call, AttrKind::NoInline)
}

/// For a call that `can_inline_at` accepts. If the callee never returns, the code after it is left unreachable.
pub fn inline_call(ctx: &mut Context, caller: Global, call: Inst, callee: Global) {
    let (Some(head), Some(next)) = (ctx[call].block, ctx[call].next) else { return };
    let args: Vec<Value> =
        (0..ctx[callee].arguments.len()).map(|index| passed_argument(ctx, call, index)).collect();
    let rest = ctx.split_block(next);
    let (body, block) = (Body::of(ctx, callee), ctx.add_block(caller, b"", Some(rest)));
    let to =
        Destination { function: caller, block, before: None, location: ctx.location(call), origin: None };
    let exits = body.copy(ctx, &to, &args);
    redirect_edges(ctx, head, rest, block);
    match to.join(ctx, &exits, rest, ctx[call].ty) {
        Some(result) => replace_inst(ctx, call, result),
        None => ctx.delete_inst(call),
    }
    weaken_promises(ctx, caller, callee, &body);
}

/// The caller's `mustprogress` does not cover the loops that it gains.
fn weaken_promises(ctx: &mut Context, caller: Global, callee: Global, body: &Body) {
    if body.has_branches()
        && ctx.function_has(caller, AttrKind::MustProgress)
        && !ctx.function_has(callee, AttrKind::MustProgress)
    {
        ctx.edit_attributes(caller.into(), |ctx, list| {
            let others = ctx[list.function].iter().filter(|it| it.kind() != Some(AttrKind::MustProgress));
            list.function = ctx.attr_set(others.cloned().collect());
        });
    }
}

/// The argument, or for `byval` a copy of what it points to.
fn passed_argument(ctx: &mut Context, call: Inst, index: usize) -> Value {
    let (argument, find) =
        (ctx.call_args(call)[index], |kind| ctx.find_call_attr(call, |it| it.param(index), kind));
    let Some(ty) = find(AttrKind::ByVal).and_then(Attribute::ty) else { return argument };
    let align = find(AttrKind::Alignment).and_then(Attribute::int);
    copy_byval(&mut Builder::before(ctx, call), argument, ty, align).unwrap_or(argument)
}

/// A new stack slot, to which the `ty` at `pointer` is copied.
fn copy_byval(builder: &mut Builder, pointer: Value, ty: Type, align: Option<u64>) -> Result<Value> {
    let (layout, start) = (builder.layout()?.clone(), start_of(builder.ctx, builder.function()?));
    let ctx = &mut *builder.ctx;
    let align = Align::dividing(align.unwrap_or(1)).max(layout.preferred_align_of(ctx, ty));
    let (size, volatile) = (ctx.const_i64(Type::I64, layout.size_of(ctx, ty) as i64), ctx.const_bool(false));
    let pointer_type = ctx.type_of(pointer);
    let copy = Unchecked::new(ctx, start).stack_slot(pointer_type, ty, None, align).into();
    builder.intrinsic(Intrinsic::Memcpy, &[copy, pointer, size, volatile]).map(|_| copy)
}
