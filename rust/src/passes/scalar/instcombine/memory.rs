//! Addresses, loads of what was just stored, and calls that do nothing.

use crate::analysis::alias::AliasAnalysis;
use crate::analysis::pointers::{Address, BulkWrite};
use crate::ir::*;
use crate::transform::available::recent_value;
use crate::transform::emitter::Emitter;
use crate::transform::util::simple_access;

/// A constant offset is written in bytes, so that equal addresses look alike, and two in a row are one.
pub fn address(e: &mut Emitter, gep: Inst) -> Option<Value> {
    let ctx = &*e.ctx;
    let constant = |value: Value| {
        let address =
            Address::of_gep(ctx, e.layout, value).filter(|it| it.bits == 64 && value.as_inst().is_some())?;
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
        Some((root, first, inner, _)) => {
            Some(e.offset(root, first.checked_add(offset)?, (flags & inner).when(first >= 0 && offset >= 0)))
        }
        None => (!is_in_bytes).then(|| e.offset(base, offset, flags)),
    }
}

pub fn load(e: &mut Emitter, aliases: &mut AliasAnalysis, load: Inst) -> Option<Value> {
    simple_access(e.ctx, load, Opcode::Load)?;
    recent_value(e.ctx, e.layout, aliases, load, e.ctx.operand(load, 0), e.ctx[load].ty)
}

pub fn call(e: &mut Emitter, call: Inst) -> Option<Value> {
    if BulkWrite::of(e.ctx, call).is_some_and(|it| it.len == Some(0) && !it.volatile) {
        return Some(e.ctx.operand(call, 0));
    }
    matches!(e.ctx.called_intrinsic(call)?, Intrinsic::Expect | Intrinsic::ExpectWithProbability)
        .then(|| e.ctx.operand(call, 0))
}
