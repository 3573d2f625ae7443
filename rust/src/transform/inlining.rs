//! Putting a copy of a function's body in the place of a call. Whether that pays is for the caller to judge.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cloning::{clone_blocks, is_copyable};
use super::dead_code::{is_address_taken, replace_inst};
use super::demands::Demands;
use super::edges::{redirect_edges, replace_terminator};
use super::phis::merge_values;
use super::rewriter::Rewriter;
use crate::analysis::pointers::object_size;
use crate::ir::*;

/// Whether a copy of the function's body would mean the same in another function.
pub fn is_inlinable(ctx: &Context, layout: &DataLayout, function: Global) -> bool {
    use Intrinsic::{Addressofreturnaddress, Frameaddress, Localescape, Returnaddress};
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
    let can_move = |inst: Inst| {
        if ctx[inst].opcode == Opcode::Alloca {
            return ctx[inst].block == ctx[function].first && object_size(ctx, layout, inst.into()).is_some();
        }
        let sees_frame = matches!(
            ctx.called_intrinsic(inst),
            Some(Frameaddress | Returnaddress | Addressofreturnaddress | Localescape)
        );
        is_copyable(ctx, inst) && ctx.called_function(inst) != Some(function) && !sees_frame
    };
    !is_barred && ctx.function_insts(function).all(can_move)
}

/// Whether this call can take the body of `callee`, which is inlinable.
pub fn can_inline_at(ctx: &Context, caller: Global, call: Inst, callee: Global) -> bool {
    let settings = |function: Global| {
        ctx[ctx.attributes_of(function).function].iter().filter(|it| Demands::of(it).same_in_caller)
    };
    // Where there is debug info, the calls that come along need a location.
    let lacks_location = ctx[call].location.is_none()
        && ctx.attachments_of(caller.into()).iter().any(|it| it.0 == MdKind::DBG);
    let site = ctx.site_of(call);
    settings(caller).eq(settings(callee))
        && site.bundles.is_empty()
        && site.calling_convention == ctx[callee].props.calling_convention
        && is_copyable(ctx, call)
        && !lacks_location
        && !ctx.call_has(call, AttrKind::NoInline)
}

/// For a call that `can_inline_at` accepts. If the callee never returns, the code after it is left unreachable.
pub fn inline_call(ctx: &mut Context, layout: &DataLayout, caller: Global, call: Inst, callee: Global) {
    let (Some(head), Some(next)) = (ctx[call].block, ctx[call].next) else { return };
    let mut map = FxHashMap::default();
    for (index, parameter) in ctx[callee].arguments.clone().into_iter().enumerate() {
        map.insert(parameter.into(), passed_argument(ctx, layout, caller, call, index));
    }
    let rest = ctx.split_block(next);
    let blocks: Vec<Block> = ctx.blocks(callee).collect();
    let copies = clone_blocks(ctx, &blocks, caller, Some(rest), &mut map);
    let mut results = SmallVec::<[(Value, Block); 2]>::new();
    for inst in copies.iter().flat_map(|&it| ctx.insts(it)).collect::<Vec<_>>() {
        ctx.set_location(inst, ctx[call].location);
        match (ctx[inst].opcode, ctx[inst].detail) {
            (Opcode::Alloca, _) => {
                let first = ctx.function_insts(caller).next().expect("a body");
                ctx.place_inst(inst, Position::Before(first));
            }
            (Opcode::Ret, _) => {
                results.extend(ctx.operands(inst).first().copied().zip(ctx[inst].block));
                replace_terminator(ctx, inst, Opcode::Br, &[rest.into()]);
            }
            // `tail` promises to touch no slot of the function, which now has more.
            (_, Detail::Call { function_type, site, tail: Some(TailKind::Tail) }) => {
                ctx.set_detail(inst, Detail::Call { function_type, site, tail: None })
            }
            // Its hints name source locations of the callee.
            (opcode, _) if opcode.is_terminator() && !ctx[inst].attachments.is_empty() => {
                ctx.set_attachments(inst, Attachments::EMPTY)
            }
            _ => {}
        }
    }
    redirect_edges(ctx, head, rest, copies[0]);
    match results[..] {
        _ if ctx[call].ty == Type::VOID => ctx.delete_inst(call),
        [(only, _)] => replace_inst(ctx, call, only),
        _ => {
            let merged = merge_values(ctx, rest, ctx[call].ty, &results);
            replace_inst(ctx, call, merged);
        }
    }
    // The caller's promise does not cover the loops that it has gained.
    if copies.len() > 1
        && ctx.function_has(caller, AttrKind::MustProgress)
        && !ctx.function_has(callee, AttrKind::MustProgress)
    {
        ctx.edit_attributes(caller.into(), |ctx, list| {
            list.function = ctx.attr_set(
                ctx[list.function]
                    .iter()
                    .filter(|it| it.kind() != Some(AttrKind::MustProgress))
                    .cloned()
                    .collect(),
            );
        });
    }
}

/// The argument, or for `byval` a copy of what it points to.
fn passed_argument(
    ctx: &mut Context,
    layout: &DataLayout,
    caller: Global,
    call: Inst,
    index: usize,
) -> Value {
    let (argument, find) =
        (ctx.call_args(call)[index], |kind| ctx.find_call_attr(call, |it| it.param(index), kind));
    let Some(ty) = find(AttrKind::ByVal).and_then(Attribute::ty) else { return argument };
    let align = Align::dividing(find(AttrKind::Alignment).and_then(Attribute::int).unwrap_or(1))
        .max(layout.preferred_align_of(ctx, ty));
    let (first, pointer) = (ctx.function_insts(caller).next().expect("a body"), ctx.type_of(argument));
    let copy = Unchecked::before(ctx, first).stack_slot(pointer, ty, None, align).into();
    let (size, volatile) = (ctx.const_i64(Type::I64, layout.size_of(ctx, ty) as i64), ctx.const_bool(false));
    Rewriter::new(ctx, layout, call)
        .intrinsic(Intrinsic::Memcpy, &[copy, argument, size, volatile])
        .map_or(argument, |_| copy)
}
