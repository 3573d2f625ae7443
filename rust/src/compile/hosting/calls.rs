//! Lets a trap name the functions that were running, at no cost to running code.
//!
//! The unwinder finds the frames, so each call keeps its own. The functions that were inlined into one come from a
//! table by return address: irpy's inliner makes it for Cranelift, and LLVM writes it as debug information.

use super::{debugging, recursion};
use crate::analysis::loops::LOOP_HINTS;
use crate::compile::{Generator, Plan};
use crate::ir::*;
use crate::text::{SlotCache, print_name};
use crate::transform::inlining::INLINED_FROM;

pub fn prepare(ctx: &mut Context, module: Module, plan: &Plan) -> Result<()> {
    let mut functions: Vec<Global> = ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect();
    let is_users = |ctx: &Context, function: Global| !ctx.name(function).starts_with(b"irpy.");
    let is_for_llvm = plan.generator == Generator::Llvm;
    let may_be_inlined = |inst: Inst| {
        ctx[inst].opcode.is_call() && ctx.called_function(inst).is_none_or(|it| !ctx.is_declaration(it))
    };
    // A thunk calls what it is given, so it inlines nothing.
    let callers = functions.iter().filter(|&&it| !ctx.name(it).starts_with(b"irpy.thunk"));
    // For a debugger, nothing is inlined unless it insists.
    let is_traced =
        !plan.is_for_debugger() && callers.flat_map(|&it| ctx.function_insts(it)).any(may_be_inlined);
    if !is_for_llvm {
        for &function in functions.iter().filter(|_| is_traced && plan.opt_level >= 2) {
            recursion::unfold(ctx, function, &recursion::FOR_CRANELIFT)?;
        }
        return ctx.set_named_metadata(module, INLINED_FROM, is_traced.then(Vec::new));
    }
    for &function in &functions {
        if is_users(ctx, function) {
            keep_frame(ctx, function);
        }
    }
    if is_traced {
        functions.iter().for_each(|&function| strip_debug_info(ctx, function));
        if plan.opt_level >= 2 {
            for function in functions.clone() {
                functions.extend(recursion::unfold(ctx, function, &recursion::FOR_LLVM)?);
            }
        }
        debugging::describe_calls(ctx, module, &functions)?;
    }
    Ok(())
}

/// Gives each function without a name its number for one, which a symbol can hold.
pub fn name_functions(ctx: &mut Context, module: Module) {
    let (unnamed, slots) =
        (ctx.functions(module).filter(|&it| ctx.name(it).is_empty()), &mut SlotCache::default());
    let numbered: Vec<_> = unnamed.map(|it| (it, print_name(ctx, it.into(), slots))).collect();
    for (function, number) in numbered {
        ctx.set_name(function, &number[1..]);
    }
}

/// LLVM must neither jump to a callee, nor make one call of two that came from different functions.
fn keep_frame(ctx: &mut Context, function: Global) {
    let is_call = |&it: &Inst| ctx[it].opcode.is_call() && ctx.called_intrinsic(it).is_none();
    for call in ctx.function_insts(function).filter(is_call).collect::<Vec<_>>() {
        if let Detail::Call { function_type, site, tail: None | Some(TailKind::Tail) } = ctx[call].detail
            && ctx[call].opcode == Opcode::Call
            && !ctx[site].calling_convention.promises_tail_calls()
        {
            ctx.set_detail(call, Detail::Call { function_type, site, tail: Some(TailKind::NoTail) });
        }
        if !ctx.call_has(call, AttrKind::NoMerge) {
            ctx.edit_attributes(call.into(), |ctx, list| {
                let others = ctx[list.function].iter().cloned();
                list.function = ctx.attr_set(others.chain([Attribute::Flag(AttrKind::NoMerge)]).collect());
            });
        }
    }
}

/// A trap takes its source location from the module as it was, so only a debugger would miss this.
fn strip_debug_info(ctx: &mut Context, function: Global) {
    const ASSIGNMENT: MdKind = MdKind::fixed("DIAssignID");
    for inst in ctx.function_insts(function).collect::<Vec<_>>() {
        if ctx.location(inst).is_some() {
            ctx.set_location(inst, None);
        }
        if ctx.has_debug_records() {
            ctx.take_debug_records(inst);
        }
        if ctx.attachment(inst, ASSIGNMENT).is_some() {
            ctx.set_attachment(inst, ASSIGNMENT, None);
        }
        let Some(hints) = ctx.attachment(inst, LOOP_HINTS) else { continue };
        let Some(mut node) = ctx.node(hints).filter(|it| it.distinct).cloned() else { continue };
        let is_location = |it: &Field| {
            it.md().and_then(|it| ctx.node(it)).is_some_and(|it| it.kind == NodeKind::DILocation)
        };
        node.fields = node.fields.iter().copied().filter(|it| !is_location(it)).collect();
        ctx.define_metadata(hints, Metadata::Node(node));
    }
}
