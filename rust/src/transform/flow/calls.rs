//! Putting one call in the place of another: with or without an edge for exceptions, or with another result.

use super::edges::drop_branch_weights;
use crate::ir::*;

/// A call before `old`, with its flags, metadata and source location.
pub fn call_like(
    ctx: &mut Context,
    old: Inst,
    opcode: Opcode,
    ty: Type,
    operands: &[Value],
    detail: Detail,
) -> Inst {
    let keeps_flags = opcode == Opcode::Call && ctx.takes_fast_math(ty);
    let flags = ctx[old].flags.when(keeps_flags);
    let new = Unchecked::before(ctx, old).inst(opcode, ty, operands, flags, detail);
    ctx.set_attachments(new, ctx.inst_attachments(old));
    if opcode != ctx[old].opcode {
        drop_branch_weights(ctx, new);
    }
    new
}

fn supplant(ctx: &mut Context, old: Inst, opcode: Opcode, operands: &[Value]) {
    let mut detail = ctx[old].detail;
    if let Detail::Call { tail, .. } = &mut detail {
        *tail = None;
    }
    let new = call_like(ctx, old, opcode, ctx[old].ty, operands, detail);
    ctx.take_name(new, old);
    ctx.replace_uses(old, new);
    ctx.delete_inst(old);
}

/// Makes a call and a jump of an `invoke`. The phis of its landing pad are left as they are.
pub fn invoke_to_call(ctx: &mut Context, invoke: Inst) {
    let (Some(block), [given @ .., normal, _, callee]) = (ctx[invoke].block, ctx.operands(invoke)) else {
        return;
    };
    let (operands, normal, location) = ([given, &[*callee]].concat(), *normal, ctx.location(invoke));
    supplant(ctx, invoke, Opcode::Call, &operands);
    let jump = Unchecked::new(ctx, Position::End(block)).terminate(Opcode::Br, &[normal]);
    ctx.set_location(jump, location);
}

/// Makes a call unwind to `pad`, and gives the block that it now ends. The phis of `pad` are left as they are.
pub fn call_to_invoke(ctx: &mut Context, call: Inst, pad: Block) -> Option<Block> {
    let block = ctx[call].block?;
    let normal = ctx.split_block(ctx[call].next?);
    ctx.delete_inst(ctx.terminator(block)?);
    let (callee, given) = ctx.operands(call).split_last()?;
    let operands = [given, &[normal.into(), pad.into(), *callee]].concat();
    supplant(ctx, call, Opcode::Invoke, &operands);
    Some(block)
}
