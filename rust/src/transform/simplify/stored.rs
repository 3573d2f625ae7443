//! What a load reads from bytes that are known: those of a constant variable, or of a fill.

use crate::analysis::pointers::{Address, fixed_size, object_size};
use crate::ir::*;
use crate::num::{Float, Int};

/// No wider number is cut or joined.
const MAX_NUMBER_BYTES: u64 = 16;

/// The size of an integer or float that is nothing but its bytes, so that it can be cut and joined.
pub fn number_size(ctx: &Context, ty: Type) -> Option<u64> {
    let bits = match ty {
        Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE => ctx.primitive_bits(ty),
        _ => ctx.int_width(ty)?.into(),
    };
    (bits.is_multiple_of(8) && bits <= 8 * MAX_NUMBER_BYTES).then_some(bits / 8)
}

fn number_from_bytes(ctx: &mut Context, ty: Type, little_endian: &[u8]) -> Value {
    let bits = Int::from_le_bytes(8 * little_endian.len() as u32, little_endian);
    match ctx.float_format(ty) {
        Some(format) => ctx.const_float(ty, Float::from_bits(format, bits.low_u128())),
        None => ctx.const_int(ty, bits),
    }
}

/// Whether the value of this type whose bytes are all zero is its `zero`.
fn has_plain_zero(ctx: &Context, ty: Type) -> bool {
    let scalar = ctx.scalar_type(ty);
    scalar == Type::PTR || ctx.int_width(scalar).is_some() || ctx.float_format(scalar).is_some()
}

/// What a load of `ty` gives from memory that is filled with the constant `byte`.
pub fn filled(ctx: &mut Context, byte: Value, ty: Type) -> Option<Value> {
    match ctx.as_int(byte)?.low_u64() as u8 {
        0 if has_plain_zero(ctx, ty) => Some(ctx.zero(ty)),
        byte => Some(number_from_bytes(ctx, ty, &vec![byte; number_size(ctx, ty)? as usize])),
    }
}

/// What a load of `ty` gives `skip` bytes past `pointer`, if that is inside a constant variable.
pub fn load_constant(
    ctx: &mut Context,
    layout: &DataLayout,
    pointer: Value,
    skip: u64,
    ty: Type,
) -> Option<Value> {
    if !pointer.is_constant() {
        return None;
    }
    let address = Address::of(ctx, layout, pointer);
    let global = address.base.as_global()?;
    if !ctx[global].props.constant || ctx[global].props.externally_initialized {
        return None;
    }
    let offset = u64::try_from(address.constant_offset()?).ok()?.checked_add(skip)?;
    let size = fixed_size(ctx, layout, ty).filter(|&size| size > 0)?;
    if offset.checked_add(size)? > object_size(ctx, layout, address.base)? {
        return None;
    }
    let initializer = ctx.global_operand(global, GlobalSlot::Initializer)?;
    let (part, start) = innermost_part(ctx, layout, initializer, offset, size, ty)?;
    if start == 0 && ctx.type_of(part) == ty {
        return Some(part);
    }
    if matches!(ctx.constant_kind(part), Some(ConstantKind::Zero)) && has_plain_zero(ctx, ty) {
        return Some(ctx.zero(ty));
    }
    let places = start..start + number_size(ctx, ty)?;
    let mut bytes: Vec<u8> = places.map(|place| byte_at(ctx, layout, part, place)).collect::<Option<_>>()?;
    if layout.is_big_endian() {
        bytes.reverse();
    }
    Some(number_from_bytes(ctx, ty, &bytes))
}

/// The smallest element that holds all `size` bytes at `offset`, or the first of type `wanted` that does,
/// and where they start in it.
fn innermost_part(
    ctx: &mut Context,
    layout: &DataLayout,
    mut part: Value,
    mut offset: u64,
    size: u64,
    wanted: Type,
) -> Option<(Value, u64)> {
    loop {
        let ty = ctx.type_of(part);
        let index = match ctx[ty].kind {
            _ if ty == wanted => break,
            TypeKind::Array { element, .. } => offset.checked_div(layout.size_of(ctx, element))?,
            TypeKind::Struct(_) => {
                layout.struct_layout(ctx, ty).offsets.partition_point(|&it| it <= offset).checked_sub(1)?
                    as u64
            }
            _ => break,
        };
        let within = offset - layout.offset_of(ctx, ty, index);
        if within + size > layout.store_size(ctx, ctx.element_type(ty, index)?) {
            break;
        }
        (part, offset) = (ctx.constant_element(part, index)?, within);
    }
    Some((part, offset))
}

fn byte_at(ctx: &mut Context, layout: &DataLayout, constant: Value, offset: u64) -> Option<u8> {
    let (part, offset) = innermost_part(ctx, layout, constant, offset, 1, Type::VOID)?;
    let size = number_size(ctx, ctx.type_of(part)).filter(|&size| offset < size)?;
    let bits = ctx.as_int(part).map(Int::low_u128).or_else(|| Some(ctx.as_float(part)?.bits()))?;
    let place = if layout.is_big_endian() { size - 1 - offset } else { offset };
    Some((bits >> (8 * place)) as u8)
}
