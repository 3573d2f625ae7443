//! Working back from the value that an expression should have to the value that one of its inputs must.

use super::guide::quotient;
use crate::interp::cell::{Cell, mask, sign_extend};
use crate::interp::code::Code;
use crate::ir::{Context, Opcode, TypeKind, Value};

const MOST_STEPS: usize = 8;

/// An input of `value` as it is now, and as it should be for `value` to be `wanted`. `regs` are those of `code`.
pub(super) fn work_back(
    ctx: &Context,
    code: &Code,
    regs: &[Cell],
    mut value: Value,
    mut wanted: u64,
) -> Option<[i128; 2]> {
    let bits_of = |value: Value| Some(regs.get(*code.registers.get(&value)? as usize)?.bits);
    let width_of = |value: Value| match ctx[ctx.type_of(value)].kind {
        TypeKind::Int(width @ ..=64) => Some(width),
        _ => None,
    };
    for _ in 0..MOST_STEPS {
        let Some(inst) = value.as_inst() else { break };
        let (inner, other, is_first) = match *ctx.operands(inst) {
            [a, b] if a.is_constant() => (b, a, false),
            [a, b] => (a, b, true),
            [a] => (a, a, true),
            _ => break,
        };
        let (Some(width), Some(old), Some(other)) = (width_of(inner), bits_of(inner), bits_of(other)) else {
            break;
        };
        let (shift, now) = (other as u32 % 64, bits_of(value)?);
        wanted = match ctx[inst].opcode {
            Opcode::Add => wanted.wrapping_sub(other),
            Opcode::Sub if is_first => wanted.wrapping_add(other),
            Opcode::Sub => other.wrapping_sub(wanted),
            Opcode::Xor => wanted ^ other,
            Opcode::Mul => quotient(wanted.into(), other.into()) as u64,
            Opcode::And | Opcode::Or | Opcode::Trunc => old ^ now ^ wanted,
            Opcode::ZExt | Opcode::SExt | Opcode::Freeze => wanted,
            Opcode::Shl if is_first => wanted >> shift,
            Opcode::LShr | Opcode::AShr if is_first => old ^ (now ^ wanted) << shift,
            Opcode::UDiv | Opcode::SDiv if is_first => wanted.wrapping_mul(other),
            Opcode::URem | Opcode::SRem if is_first => old.wrapping_sub(now).wrapping_add(wanted),
            _ => break,
        } & mask(width);
        value = inner;
    }
    let width = width_of(value)?;
    Some([bits_of(value)?, wanted].map(|bits| sign_extend(bits, width).into()))
}
