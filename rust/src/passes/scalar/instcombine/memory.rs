//! Addresses, loads of what was just stored, and calls that do nothing.

use crate::analysis::alias::AliasAnalysis;
use crate::analysis::pointers::{Address, BulkWrite};
use crate::ir::*;
use crate::transform::memory::available::{recent_value, simple_access};
use crate::transform::rewriter::Rewriter;

/// A constant offset is written in bytes, so that equal addresses look alike, and two in a row are one.
pub fn address(builder: &mut Rewriter, gep: Inst) -> Option<Value> {
    let ctx = &*builder.ctx;
    let constant = |value: Value| {
        let address = Address::of_gep(ctx, builder.layout, value)
            .filter(|it| it.bits == 64 && value.as_inst().is_some())?;
        // The flags speak of each partial sum, and with no index negative those of the total follow.
        let is_forward = ctx.operands(value.as_inst()?)[1..]
            .iter()
            .all(|&it| ctx.as_int(it).is_some_and(|it| !it.is_negative() && it.unsigned_bits() < 32));
        let is_single = ctx[value.as_inst()?].detail == Detail::Gep { source: Type::I8 };
        Some((
            address.base,
            address.constant_offset()?,
            ctx.flags_of(value).when(is_forward || is_single),
            is_single,
        ))
    };
    let (base, offset, flags, is_in_bytes) = constant(gep.into())?;
    match constant(base) {
        Some((root, first, inner, _)) => Some(builder.offset(
            root,
            first.checked_add(offset)?,
            (flags & inner).when(first >= 0 && offset >= 0),
        )),
        None => (!is_in_bytes).then(|| builder.offset(base, offset, flags)),
    }
}

pub fn load(builder: &mut Rewriter, aliases: &mut AliasAnalysis, load: Inst) -> Option<Value> {
    simple_access(builder.ctx, load, Opcode::Load)?;
    recent_value(
        builder.ctx,
        builder.layout,
        aliases,
        load,
        builder.ctx.operand(load, 0),
        builder.ctx[load].ty,
    )
}

pub fn call(builder: &mut Rewriter, call: Inst) -> Option<Value> {
    if BulkWrite::of(builder.ctx, call).is_some_and(|it| it.len == Some(0) && !it.volatile) {
        return Some(builder.ctx.operand(call, 0));
    }
    matches!(builder.ctx.called_intrinsic(call)?, Intrinsic::Expect | Intrinsic::ExpectWithProbability)
        .then(|| builder.ctx.operand(call, 0))
}
