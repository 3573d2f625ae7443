//! How a vector travels where registers have 128 bits.

use super::Convention;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VectorRoute {
    /// Each lane as a scalar.
    Lanes,
    /// In registers of `bits` bits, whose lanes have `lane_bits`. Narrower lanes are extended, and the last
    /// register may have lanes to spare.
    Registers { bits: u32, lane_bits: u32 },
}

/// `None` for a vector that no C compiler makes, whose route in LLVM is not known here.
pub fn vector_route(ctx: &Context, convention: Convention, ty: Type) -> Option<VectorRoute> {
    let (length, _) = ctx.vector_shape(ty)?;
    let lane = ctx.scalar_type(ty);
    let lane_bits = match lane {
        Type::I1 if matches!(length, 2 | 4 | 8 | 16) => {
            let bits = if convention.is_x86() || length == 16 { 128 } else { 64 };
            return Some(VectorRoute::Registers { bits, lane_bits: bits / length });
        }
        Type::I8 => 8,
        Type::I16 | Type::HALF | Type::BFLOAT => 16,
        Type::I32 | Type::FLOAT => 32,
        Type::I64 | Type::DOUBLE | Type::PTR => 64,
        _ => return None,
    };
    let total = u64::from(length).next_power_of_two() * u64::from(lane_bits);
    let registers = |bits| Some(VectorRoute::Registers { bits, lane_bits });
    let is_float = ctx.is_fp_or_fp_vector(lane);
    if convention.is_x86() {
        let is_widened = length.is_power_of_two() || total == 128 || (total < 128 && is_float);
        return if (length > 1 || (is_float && lane_bits == 16)) && is_widened {
            registers(128)
        } else {
            Some(VectorRoute::Lanes)
        };
    }
    match total {
        16 if length == 1 && is_float => Some(VectorRoute::Lanes),
        64 => registers(64),
        128 => registers(128),
        // LLVM would pass each `i64` as a vector of one.
        _ if !length.is_power_of_two() => (is_float || lane_bits < 64).then_some(VectorRoute::Lanes),
        129.. => registers(128),
        _ if length == 1 || is_float => registers(64),
        _ => Some(VectorRoute::Registers { bits: 64, lane_bits: 64 / length }),
    }
}
