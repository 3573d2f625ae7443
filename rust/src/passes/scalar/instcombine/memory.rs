//! Addresses, loads of what was just stored, and calls that do nothing.

use crate::analysis::alias::AliasAnalysis;
use crate::analysis::pointers::{Address, BulkWrite};
use crate::ir::*;
use crate::transform::memory::accesses::simple_load;
use crate::transform::memory::available::recent_value;
use crate::transform::rewriter::Rewriter;

/// A constant offset is written in bytes, so that equal addresses look alike, and two in a row are one.
pub fn address(builder: &mut Rewriter, gep: Inst) -> Option<Value> {
    let ctx = &*builder.ctx;
    let constant = |value: Value| {
        let address = Address::of_gep(ctx, builder.layout, value)
            .filter(|it| it.bits == 64 && value.as_inst().is_some())?;
        // The flags speak of each partial sum, and with no index negative those of the total follow.
        let gep = ctx.as_gep(value)?;
        let is_forward = gep
            .indices
            .iter()
            .all(|&it| ctx.as_int(it).is_some_and(|it| !it.is_negative() && it.unsigned_bits() < 32));
        let is_single = gep.source == Type::I8;
        Some((
            address.base,
            address.constant_offset()?,
            ctx.flags_of(value).when(is_forward || is_single),
            is_single,
        ))
    };
    let (base, offset, flags, is_in_bytes) = constant(gep.into())?;
    match constant(base) {
        // (p + A) + B => p + (A + B)
        Some((root, first, inner, _)) => Some(builder.offset(
            root,
            first.checked_add(offset)?,
            (flags & inner).when(first >= 0 && offset >= 0),
        )),
        // gep(T, p, A, B) => p + BYTES
        None => (!is_in_bytes).then(|| builder.offset(base, offset, flags)),
    }
}

pub fn load(builder: &mut Rewriter, aliases: &mut AliasAnalysis, load: Inst) -> Option<Value> {
    let Load { pointer, ty, .. } = simple_load(builder.ctx, load)?;
    // store x, p; load p => x
    recent_value(builder.ctx, builder.layout, aliases, load, pointer, ty)
}

pub fn call(builder: &mut Rewriter, call: Inst) -> Option<Value> {
    let ctx = &*builder.ctx;
    // memcpy(p, q, 0) => nothing; the call has no uses, so any value can stand for it
    if let Some(bulk) = BulkWrite::of(ctx, call).filter(|it| it.len == Some(0) && !it.volatile) {
        return Some(bulk.destination);
    }
    // expect(x, C) => x
    match (ctx.called_intrinsic(call)?, ctx.call_args(call)) {
        (Intrinsic::Expect | Intrinsic::ExpectWithProbability, &[value, ..]) => Some(value),
        _ => None,
    }
}
