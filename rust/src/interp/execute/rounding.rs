//! The arithmetic of `llvm.experimental.constrained.*`, in each direction of rounding.

use super::lanes::{put_scalar, settle, to_scalar};
use crate::interp::cell::Cell;
use crate::interp::choices::RoundingMode;
use crate::interp::code::Rounded;
use crate::interp::stop::{Outcome, undefined};
use crate::interp::world::World;
use crate::ir::Opcode;
use crate::ir::fold::Scalar;
use crate::num::{Float, FloatFormat};

pub(super) fn round(step: &Rounded, regs: &mut [Cell], world: &mut World) -> Outcome<()> {
    let mode = world.memory.rounding;
    if step.assumed.is_some_and(|assumed| assumed != mode) {
        return undefined("the call assumes another rounding mode than is in force");
    }
    for lane in (0..step.lanes as usize).filter(|_| mode != RoundingMode::Nearest) {
        let [a, b, nearest] = [step.operands[0], step.operands[1], step.result]
            .map(|it| to_scalar(&settle(&regs[it.at(lane)], it.lane, world.choices), it.lane));
        if let (Scalar::Float(a), Scalar::Float(b), Scalar::Float(nearest)) = (a, b, nearest)
            && a.is_finite()
            && b.is_finite()
            && !(step.opcode == Opcode::FDiv && b.is_zero())
        {
            let out = &mut regs[step.result.at(lane)];
            let kinds = out[0].arbitrary();
            put_scalar(&Scalar::Float(directed(step.opcode, a, b, nearest, mode)), out);
            out[0] = out[0].resting_on(kinds);
        }
    }
    Ok(())
}

/// The operands are finite and at most doubles, so that quads hold their products exactly.
fn directed(opcode: Opcode, a: Float, b: Float, nearest: Float, mode: RoundingMode) -> Float {
    let b = if opcode == Opcode::FSub { b.neg() } else { b };
    let [x, y, near] = [a, b, nearest].map(|it| it.convert(FloatFormat::Fp128).0);
    // It has the sign of the exact result less the nearest.
    let error = match opcode {
        _ if nearest.is_infinite() => near.neg(),
        Opcode::FMul => x.mul(y).sub(near),
        Opcode::FDiv => x.sub(near.mul(y)).mul(y),
        _ if x.abs().compare(y.abs()).is_some_and(|order| order.is_ge()) => x.sub(near).add(y),
        _ => y.sub(near).add(x),
    };
    if error.is_zero() {
        let cancels = matches!(opcode, Opcode::FAdd | Opcode::FSub)
            && nearest.is_zero()
            && a.is_negative() != b.is_negative();
        return if cancels && mode == RoundingMode::Downward { nearest.neg() } else { nearest };
    }
    let is_outward = error.is_negative() == nearest.is_negative();
    let moves = match mode {
        RoundingMode::Nearest => false,
        RoundingMode::Downward => error.is_negative(),
        RoundingMode::Upward => !error.is_negative(),
        RoundingMode::TowardZero => !is_outward,
    };
    let step = if is_outward { 1 } else { -1 };
    if moves { Float::from_bits(nearest.format(), nearest.bits().wrapping_add_signed(step)) } else { nearest }
}
