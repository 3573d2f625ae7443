//! Makes a loop of each `memset` and `memcpy` that may be very long, so that it gets a poll like the loop that the
//! optimiser may have made it from.

use crate::analysis::pointers::BulkWrite;
use crate::ir::*;
use crate::transform::phis::insert_phi;

/// The most bytes between two polls.
const PART: u64 = 1 << 24;
const LENGTH: usize = 2;

pub fn cut_long_writes(ctx: &mut Context, function: Global) -> Result<()> {
    let may_be_long = |&it: &Inst| {
        matches!(ctx.called_intrinsic(it), Some(Intrinsic::Memset | Intrinsic::Memcpy))
            && BulkWrite::of(ctx, it).is_some_and(|it| it.len.is_none_or(|len| len > PART))
            && ctx.type_of(ctx.operand(it, LENGTH)) == Type::I64
    };
    let calls: Vec<Inst> = ctx
        .function_insts(function)
        .filter(|&it| ctx[it].opcode == Opcode::Call)
        .filter(may_be_long)
        .collect();
    // Backwards, so that splitting a block moves each instruction once.
    calls.into_iter().rev().try_for_each(|call| cut(ctx, call))
}

fn cut(ctx: &mut Context, call: Inst) -> Result<()> {
    let (head, copies) =
        (ctx[call].block.expect("a placed call"), ctx.called_intrinsic(call) == Some(Intrinsic::Memcpy));
    let rest = ctx.split_block(ctx[call].next.expect("no terminator"));
    let body = ctx.split_block(call);
    let (done, length) = (insert_phi(ctx, body, Type::I64), ctx.operand(call, LENGTH));
    let [zero, most] = [0, PART as i64].map(|it| ctx.const_i64(Type::I64, it));
    let mut b = Builder::before(ctx, call);
    let left = b.binary(Opcode::Sub, length, done.into(), Flags::NONE)?;
    let part = b.intrinsic(Intrinsic::Umin, &[left, most])?;
    for index in [BulkWrite::DESTINATION].into_iter().chain(copies.then_some(BulkWrite::SOURCE)) {
        let start = b.ctx.operand(call, index);
        let moved = Unchecked::before(b.ctx, call).offset_by(start, done.into(), Flags::NONE);
        b.ctx.set_operand(call, index, moved);
    }
    let next = b.binary(Opcode::Add, done.into(), part, Flags::NONE)?;
    let goes_on = b.icmp(IntPredicate::Ugt, left, most)?;
    ctx.set_operand(call, LENGTH, part);
    ctx.delete_inst(ctx.terminator(body).expect("splitting adds a branch"));
    Builder::new(ctx, Position::End(body)).cond_br(goes_on, body, rest)?;
    ctx.push_incoming(done, zero, head);
    ctx.push_incoming(done, next, body);
    Ok(())
}
