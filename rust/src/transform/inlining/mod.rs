//! Putting a copy of a function's body in the place of a call. Whether that pays is for the caller to judge.

mod body;
mod building;
mod slots;
mod unwinding;

use self::body::{Body, Destination, start_of};
pub use self::building::{CheckedBodies, check_inlining, inline_at};
use self::slots::is_fixed_slot;
use super::copying::cloning::is_copyable;
use super::copying::demands::Demands;
use super::flow::dead_code::is_address_taken;
use super::flow::edges::{redirect_edges, replace_terminator};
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
    is_copyable(ctx, inst) && !sees_frame(ctx, inst)
}

/// Whether what it does depends on which function's frame it runs in.
pub fn sees_frame(ctx: &Context, inst: Inst) -> bool {
    use Intrinsic::{
        Addressofreturnaddress, ExperimentalDeoptimize, Frameaddress, Localescape, Returnaddress, Sponentry,
        Stackaddress,
    };
    matches!(
        ctx.called_intrinsic(inst),
        Some(
            Frameaddress
                | Returnaddress
                | Addressofreturnaddress
                | Localescape
                | ExperimentalDeoptimize
                | Sponentry
                | Stackaddress
        )
    )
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

/// For a call that `can_inline_at` or `check_inlining` accepts. Gives the value that takes its place. If the callee
/// never returns, the code after it is left unreachable.
pub fn inline_call(ctx: &mut Context, caller: Global, call: Inst, callee: Global) -> Option<Value> {
    // First of all, since a function may be inlined into itself.
    let body = Body::of(ctx, callee);
    let args: Vec<Value> =
        (0..ctx[callee].arguments.len()).map(|index| passed_argument(ctx, call, index)).collect();
    let stack = body.grows_stack().then(|| save_stack(&mut Builder::before(ctx, call)).ok()).flatten();
    let (head, is_invoke) = (ctx[call].block?, ctx[call].opcode == Opcode::Invoke);
    let mut to = Destination {
        function: caller,
        block: head,
        before: None,
        site: head,
        location: ctx.location(call),
        origin: None,
    };
    let (result, inlined, after) = if body.is_straight() && !is_invoke {
        let previous = ctx[call].previous;
        to.before = Some(call);
        let result = body.copy(ctx, &to, &args).first().and_then(|exit| exit.result);
        let backwards = std::iter::successors(ctx[call].previous, |&it| ctx[it].previous);
        (result, backwards.take_while(|&it| Some(it) != previous).collect(), ctx[call].next)
    } else {
        let rest = match ctx.inst_successors(call).collect::<Vec<_>>()[..] {
            [normal, ..] => ctx.split_edge(head, normal),
            [] => ctx.split_block(ctx[call].next?),
        };
        let after = ctx[rest].first;
        to.block = ctx.add_block(caller, b"", Some(rest));
        let exits = body.copy(ctx, &to, &args);
        redirect_edges(ctx, head, rest, to.block);
        let result = to.join(ctx, &exits, rest, ctx[call].ty);
        let blocks = std::iter::successors(Some(to.block), |&it| ctx[it].next).take_while(|&it| it != rest);
        (result, blocks.flat_map(|it| ctx.insts(it)).collect::<Vec<_>>(), after)
    };
    if ctx[ctx[caller].module].props.named_metadata.contains_key(INLINED_FROM) {
        trace_calls(ctx, &inlined, callee);
    }
    if let Some((stack, after)) = stack.zip(after) {
        _ = Builder::before(ctx, after).intrinsic(Intrinsic::Stackrestore, &[stack]);
    }
    if inlined.iter().any(|&it| matches!(ctx[it].opcode, Opcode::LandingPad | Opcode::Resume)) {
        let personality = ctx.global_operand(callee, GlobalSlot::Personality);
        ctx.set_global_operand(caller, GlobalSlot::Personality, personality);
    }
    weaken_promises(ctx, caller, callee, &body);
    // Only in unreachable code can a call be given its own result.
    let result = result.map(|it| if it == call.into() { ctx.poison(ctx[call].ty) } else { it });
    result.into_iter().for_each(|result| ctx.replace_uses(call, result));
    if !is_invoke {
        ctx.delete_inst(call);
        return result;
    }
    // A call that becomes an `invoke` is another instruction, so the result is followed through a use.
    let holder =
        result.map(|it| ctx.create_inst(Opcode::Freeze, ctx.type_of(it), &[it], Flags::NONE, Detail::None));
    unwinding::unwind_like(ctx, call, &inlined);
    ctx.remove_phi_entries(ctx.unwind_block(call)?, ctx[call].block?);
    replace_terminator(ctx, call, Opcode::Br, &[to.block.into()]);
    let result = ctx.operand(holder?, 0);
    ctx.delete_inst(holder?);
    Some(result)
}

/// The mark to which `llvm.stackrestore`, which is declared too, returns the stack.
fn save_stack(builder: &mut Builder) -> Result<Value> {
    let (module, space) = (builder.module()?, builder.layout()?.alloca_address_space());
    let pointer = builder.ctx.pointer_type(space.into())?;
    builder.ctx.declare_intrinsic(module, Intrinsic::Stackrestore, &[pointer])?;
    builder.intrinsic_with(Intrinsic::Stacksave, &[], Some(pointer), Flags::NONE)
}

/// In a module with named metadata of this name, each call that inlining copies gets an attachment of it: the name
/// of the inlined function, and what the call had before, if anything.
pub const INLINED_FROM: &[u8] = b"irpy.inlined";

fn trace_calls(ctx: &mut Context, inlined: &[Inst], callee: Global) {
    let is_call = |&it: &Inst| ctx[it].opcode.is_call() && ctx.called_intrinsic(it).is_none();
    for call in inlined.iter().copied().filter(is_call).collect::<Vec<_>>() {
        let (kind, name) = (ctx.md_kind(INLINED_FROM), Text::from(ctx.name(callee)));
        let fields = [Some(ctx.md_string(&name)), ctx.attachment(call, kind)]
            .into_iter()
            .flatten()
            .map(Field::Md)
            .collect();
        let trace = ctx.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields });
        ctx.set_attachment(call, kind, Some(trace));
    }
}

/// What inlining has attached to a call.
pub fn trace_of(ctx: &Context, call: Inst) -> Option<Md> {
    let attachments = &ctx[ctx.inst_attachments(call)];
    attachments.iter().find(|it| ctx.md_kind_name(it.0) == INLINED_FROM).map(|it| it.1)
}

/// The outermost function of a trace, and the trace of those that were inlined into it.
pub fn traced_function(ctx: &Context, trace: Md) -> (&[u8], Option<Md>) {
    let field = |index: usize| ctx.node(trace)?.fields.get(index)?.md();
    match field(0).map(|name| &ctx[name].content) {
        Some(Metadata::String(name)) => {
            (name, field(1).filter(|_| ctx.node(trace).is_some_and(|it| !it.distinct)))
        }
        _ => (&[], None),
    }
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
