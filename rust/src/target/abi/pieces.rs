//! Code that turns a small value into the pieces that it travels as, and back.
//!
//! It shifts and masks rather than going through memory, so padding is zero and never `undef`.

use super::Piece;
use super::c_types::leaves;
use crate::ir::*;

/// A scalar or a vector, with its offset.
type Placed = (u64, Value);

/// A value for each of `pieces`.
pub fn cut(b: &mut Builder, layout: &DataLayout, value: Value, pieces: &[Piece]) -> Result<Vec<Value>> {
    let sources = take_apart(b, layout, value, 0)?;
    pieces.iter().map(|&piece| assemble(b, layout, &sources, piece)).collect()
}

/// The value of type `ty` that was cut into `values`.
pub fn join(
    b: &mut Builder,
    layout: &DataLayout,
    values: &[Value],
    pieces: &[Piece],
    ty: Type,
) -> Result<Value> {
    let mut sources = Vec::new();
    for (&value, piece) in values.iter().zip(pieces) {
        sources.extend(take_apart(b, layout, value, piece.offset)?);
    }
    assemble(b, layout, &sources, Piece { offset: 0, ty })
}

fn take_apart(b: &mut Builder, layout: &DataLayout, value: Value, start: u64) -> Result<Vec<Placed>> {
    let mut parts = Vec::new();
    for leaf in leaves(b.ctx, layout, b.ctx.type_of(value)) {
        let part = if leaf.path.is_empty() { value } else { b.extract_value(leaf.ty, value, &leaf.path)? };
        parts.push((start + leaf.offset, part));
    }
    Ok(parts)
}

fn assemble(b: &mut Builder, layout: &DataLayout, sources: &[Placed], wanted: Piece) -> Result<Value> {
    let mut whole = b.ctx.zero(wanted.ty);
    for leaf in leaves(b.ctx, layout, wanted.ty) {
        let part = gather(b, layout, sources, Piece { offset: wanted.offset + leaf.offset, ty: leaf.ty })?;
        whole = if leaf.path.is_empty() { part } else { b.insert_value(whole, part, &leaf.path)? };
    }
    Ok(whole)
}

/// A scalar or a vector, from the bytes of the sources that overlap it.
fn gather(b: &mut Builder, layout: &DataLayout, sources: &[Placed], wanted: Piece) -> Result<Value> {
    let (start, size) = (wanted.offset, layout.store_size(b.ctx, wanted.ty));
    let overlaps = |&&(offset, value): &&Placed| {
        offset < start + size && start < offset + layout.store_size(b.ctx, b.ctx.type_of(value))
    };
    let overlapping: Vec<Placed> = sources.iter().filter(overlaps).copied().collect();
    if let [(offset, only)] = overlapping[..] {
        let ty = b.ctx.type_of(only);
        let has_same_bits = b.ctx.primitive_bits(ty) == b.ctx.primitive_bits(wanted.ty);
        if offset == start && has_same_bits {
            return b.cast(Opcode::BitCast, only, wanted.ty);
        }
    }
    let integer = b.ctx.int_type(size * 8)?;
    let mut bits = None;
    for &(offset, value) in &overlapping {
        // A field that is poison must not spoil its neighbours.
        let is_shared = overlapping.len() > 1 && b.ctx.as_int(value).is_none();
        let value = if is_shared { b.unary(Opcode::Freeze, value)? } else { value };
        let mut part = to_integer(b, layout, value)?;
        if offset < start {
            part = b.shift(Opcode::LShr, part, (start - offset) as u32 * 8, Flags::NONE)?;
        }
        part = b.resize(Opcode::ZExt, part, integer)?;
        if offset > start {
            part = b.shift(Opcode::Shl, part, (offset - start) as u32 * 8, Flags::NONE)?;
        }
        bits = Some(match bits {
            Some(earlier) => b.binary(Opcode::Or, earlier, part, Flags::NONE)?,
            None => part,
        });
    }
    let Some(bits) = bits else { return Ok(b.ctx.zero(wanted.ty)) };
    let opcode = match wanted.ty {
        Type::I1 => Opcode::Trunc,
        Type::PTR => Opcode::IntToPtr,
        _ => Opcode::BitCast,
    };
    b.cast(opcode, bits, wanted.ty)
}

fn to_integer(b: &mut Builder, layout: &DataLayout, value: Value) -> Result<Value> {
    let ty = b.ctx.type_of(value);
    let integer = b.ctx.int_type(layout.store_size(b.ctx, ty) * 8)?;
    let opcode = match ty {
        Type::I1 => Opcode::ZExt,
        Type::PTR => Opcode::PtrToInt,
        _ => Opcode::BitCast,
    };
    b.cast(opcode, value, integer)
}
