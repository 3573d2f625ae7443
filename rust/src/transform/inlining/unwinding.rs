//! Leading the exceptions of inlined code to the landing pad of the `invoke` that it stands for.

use crate::ir::*;
use crate::transform::flow::calls::call_to_invoke;
use crate::transform::flow::phis::{add_incoming_like, incoming_value, insert_phi};

/// `inlined` is the new code. The edge from the `invoke` itself stays.
pub(super) fn unwind_like(ctx: &mut Context, invoke: Inst, inlined: &[Inst]) -> Option<()> {
    let (from, handler) = (ctx[invoke].block?, ctx.unwind_block(invoke)?);
    let pad = ctx.first_non_phi(handler)?;
    let having = |opcode| inlined.iter().copied().filter(|&it| ctx[it].opcode == opcode).collect::<Vec<_>>();
    let (inner_pads, resumes, calls) =
        (having(Opcode::LandingPad), having(Opcode::Resume), having(Opcode::Call));
    // The unwinder asks a frame once, so an inner pad must stop what the outer one does.
    for inner in inner_pads {
        ctx.operands(pad).to_vec().into_iter().for_each(|clause| ctx.push_operand(inner, clause));
        if ctx[pad].detail == (Detail::LandingPad { cleanup: true }) {
            ctx.set_detail(inner, ctx[pad].detail);
        }
    }
    // Backwards, so that splitting a block moves each instruction once.
    for call in calls.into_iter().rev() {
        if can_unwind(ctx, call) {
            let block = call_to_invoke(ctx, call, handler)?;
            add_incoming_like(ctx, handler, block, from);
        }
    }
    if resumes.is_empty() { Some(()) } else { resume_after_pad(ctx, pad, from, &resumes) }
}

/// Intrinsics and plain inline assembly may not be invoked.
fn can_unwind(ctx: &Context, call: Inst) -> bool {
    let callee = ctx.callee(call);
    let is_plain_asm =
        matches!(ctx.constant_kind(callee), Some(ConstantKind::InlineAsm(asm)) if !asm.unwinds);
    ctx.may_throw(call)
        && !is_plain_asm
        && !callee.as_global().is_some_and(|it| ctx.name(it).starts_with(b"llvm."))
}

/// Only an exception can enter a pad's block, so each `resume` jumps to the code after the pad.
fn resume_after_pad(ctx: &mut Context, pad: Inst, from: Block, resumes: &[Inst]) -> Option<()> {
    let handler = ctx[pad].block?;
    let rest = ctx.split_block(ctx[pad].next?);
    let leading: Vec<Inst> = ctx.phis(handler).chain([pad]).collect();
    let merged: Vec<Inst> = leading.iter().map(|&it| insert_phi(ctx, rest, ctx[it].ty)).collect();
    leading.iter().zip(&merged).for_each(|(&old, &new)| ctx.replace_uses(old, new));
    // The split may have moved the `invoke`, if it is in its own handler.
    let from = if from == handler { rest } else { from };
    for (&old, &new) in leading.iter().zip(&merged) {
        ctx.push_incoming(new, old.into(), handler);
        for &resume in resumes {
            let value = if old == pad { ctx.operand(resume, 0) } else { incoming_value(ctx, old, from)? };
            ctx.push_incoming(new, value, ctx[resume].block?);
        }
    }
    for &resume in resumes {
        Unchecked::before(ctx, resume).br(rest);
        ctx.delete_inst(resume);
    }
    Some(())
}
