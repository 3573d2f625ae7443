//! Inlines small functions, and those with one caller, from the leaves of the call graph up.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::pointers::object_size;
use crate::ir::*;
use crate::transform::emitter::Emitter;
use crate::transform::util::{
    clone_blocks, insert_phi, is_address_taken, is_copyable, remove_unreachable_blocks, replace_inst,
    replace_terminator,
};

/// The most instructions in a function that is inlined anywhere, and in one that has no other use.
const SMALL: usize = 60;
const ONLY_USE: usize = 600;
/// How many instructions a caller may gain for each of its own, and beyond that.
const GROWTH: usize = 8;
const ALLOWANCE: usize = 2000;
/// How many bytes of stack slots a caller may gain.
const MAX_STACK: u64 = 4096;

#[derive(Clone, Copy)]
struct Cost {
    instructions: usize,
    stack: u64,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, functions: &[Global]) {
    let callers: FxHashSet<Global> = functions.iter().copied().collect();
    let (mut costs, mut entered) = (FxHashMap::default(), FxHashSet::default());
    let mut pending: Vec<(Global, bool)> = functions.iter().rev().map(|&it| (it, false)).collect();
    while let Some((function, is_ready)) = pending.pop() {
        if is_ready {
            if callers.contains(&function) {
                inline_into(ctx, layout, function, &costs);
            }
            // A function that is still open, in a cycle of calls, has no cost yet and so is not inlined.
            costs.extend(cost(ctx, layout, function).map(|it| (function, it)));
        } else if entered.insert(function) {
            pending.push((function, true));
            if callers.contains(&function) {
                pending.extend(
                    ctx.function_insts(function)
                        .filter_map(|it| ctx.called_function(it))
                        .map(|it| (it, false)),
                );
            }
        }
    }
}

/// `None` if it cannot be inlined.
fn cost(ctx: &Context, layout: &DataLayout, function: Global) -> Option<Cost> {
    use AttrKind::*;
    use Intrinsic::{Addressofreturnaddress, Frameaddress, Localescape, Returnaddress};
    let props = &ctx[function].props;
    let is_barred = !crate::passes::is_optimizable(ctx, function)
        || props.linkage.is_interposable()
        || props.gc.is_some()
        || ctx.signature_of(function).vararg
        || ctx.global_operand(function, GlobalSlot::Personality).is_some()
        || [NoInline, ReturnsTwice, StrictFP].into_iter().any(|it| ctx.function_has(function, it))
        || ctx
            .attributes_of(function)
            .params
            .iter()
            .any(|&set| [InAlloca, Preallocated, SwiftError].into_iter().any(|it| ctx.has_attr(set, it)))
        || ctx.blocks(function).any(|it| is_address_taken(ctx, it));
    if is_barred {
        return None;
    }
    let mut cost = Cost { instructions: 0, stack: 0 };
    for inst in ctx.function_insts(function) {
        if ctx[inst].opcode == Opcode::Alloca {
            let size =
                object_size(ctx, layout, inst.into()).filter(|_| ctx[inst].block == ctx[function].first)?;
            cost.stack = cost.stack.saturating_add(size);
        } else if !is_copyable(ctx, inst)
            || ctx.called_function(inst) == Some(function)
            || matches!(
                ctx.called_intrinsic(inst),
                Some(Frameaddress | Returnaddress | Addressofreturnaddress | Localescape)
            )
        {
            return None;
        }
        cost.instructions += 1;
    }
    Some(cost)
}

fn inline_into(ctx: &mut Context, layout: &DataLayout, caller: Global, costs: &FxHashMap<Global, Cost>) {
    let is_call = |&it: &Inst| {
        ctx[it].opcode == Opcode::Call && ctx.called_function(it).is_some_and(|it| costs.contains_key(&it))
    };
    let calls: Vec<Inst> = ctx.function_insts(caller).filter(is_call).collect();
    if calls.is_empty() {
        return;
    }
    let mut room =
        Cost { instructions: GROWTH * ctx.function_insts(caller).count() + ALLOWANCE, stack: MAX_STACK };
    // Backwards, so that splitting a block moves each instruction once.
    for call in calls.into_iter().rev() {
        let Some(callee) = ctx.called_function(call).filter(|&it| are_compatible(ctx, caller, call, it))
        else {
            continue;
        };
        let Some(&cost) = costs.get(&callee) else { continue };
        let is_only_use = ctx[callee].props.linkage.is_local() && ctx.has_one_use(callee);
        let is_worth_it = ctx.call_has(call, AttrKind::AlwaysInline)
            || cost.instructions <= if is_only_use { ONLY_USE } else { SMALL }
                && !ctx.call_has(call, AttrKind::Cold);
        if is_worth_it && cost.instructions <= room.instructions && cost.stack <= room.stack {
            room =
                Cost { instructions: room.instructions - cost.instructions, stack: room.stack - cost.stack };
            inline(ctx, layout, caller, call, callee);
        }
    }
    remove_unreachable_blocks(ctx, caller);
}

fn are_compatible(ctx: &Context, caller: Global, call: Inst, callee: Global) -> bool {
    let settings = |function: Global| {
        let matters = |it: &&Attribute| match it {
            Attribute::String { key, .. } => key.starts_with(b"target-") || key.starts_with(b"denormal-"),
            _ => it.kind().is_some_and(|it| {
                it.name().starts_with("sanitize")
                    || matches!(it, AttrKind::NullPointerIsValid | AttrKind::StrictFP)
            }),
        };
        ctx[ctx.attributes_of(function).function].iter().filter(matters)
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

fn inline(ctx: &mut Context, layout: &DataLayout, caller: Global, call: Inst, callee: Global) {
    let (Some(head), Some(next)) = (ctx[call].block, ctx[call].next) else { return };
    let mut map = FxHashMap::default();
    for (index, parameter) in ctx[callee].arguments.clone().into_iter().enumerate() {
        map.insert(parameter.into(), passed(ctx, layout, caller, call, index));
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
    ctx.terminator(head).into_iter().for_each(|jump| ctx.set_operand(jump, 0, copies[0]));
    match results[..] {
        _ if ctx[call].ty == Type::VOID => ctx.delete_inst(call),
        [(only, _)] => replace_inst(ctx, call, only),
        _ => {
            let phi = insert_phi(ctx, rest, ctx[call].ty);
            results.into_iter().for_each(|(value, from)| ctx.push_incoming(phi, value, from));
            replace_inst(ctx, call, phi.into());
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
fn passed(ctx: &mut Context, layout: &DataLayout, caller: Global, call: Inst, index: usize) -> Value {
    let (argument, find) =
        (ctx.operand(call, index), |kind| ctx.find_call_attr(call, |it| it.param(index), kind));
    let Some(ty) = find(AttrKind::ByVal).and_then(Attribute::ty) else { return argument };
    let align = Align::dividing(find(AttrKind::Alignment).and_then(Attribute::int).unwrap_or(1))
        .max(layout.preferred_align_of(ctx, ty));
    let (first, pointer) = (ctx.function_insts(caller).next().expect("a body"), ctx.type_of(argument));
    let copy = Emitter::new(ctx, layout, first).alloca(pointer, ty, align).into();
    let (size, volatile) = (ctx.const_i64(Type::I64, layout.size_of(ctx, ty) as i64), ctx.const_bool(false));
    Emitter::new(ctx, layout, call)
        .intrinsic(Intrinsic::Memcpy, &[copy, argument, size, volatile])
        .map_or(argument, |_| copy)
}
