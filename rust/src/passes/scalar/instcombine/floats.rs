//! Operations on floats that have a cheaper form with exactly the same result.

use crate::analysis::known_bits::bits_of;
use crate::ir::Opcode::*;
use crate::ir::*;
use crate::num::Float;
use crate::transform::rewriter::Rewriter;

pub fn combine(builder: &mut Rewriter, inst: Inst) -> Option<Value> {
    let (ctx, InstData { opcode, ty, flags, .. }) = (&*builder.ctx, &builder.ctx[inst]);
    let (ty, flags) = (*ty, *flags);
    match (opcode, ctx.operands(inst)) {
        // uitofp x => uitofp nneg x, if x is not negative
        (UiToFp, &[x]) if !flags.contains(Flags::NNEG) && bits_of(ctx, x).is_non_negative() => {
            builder.ctx.set_flags(inst, flags | Flags::NNEG);
            Some(inst.into())
        }
        // x / 2**A => x * 2**-A, if both are normal numbers
        (FDiv, &[x, divisor]) if matches!(ty, Type::FLOAT | Type::DOUBLE) => {
            let divisor = ctx.as_float(divisor)?;
            let inverse = Float::from_f64(divisor.format(), 1.0).0.div(divisor);
            let is_normal = |it: Float| it.is_finite() && !it.is_zero() && !it.is_subnormal();
            if !is_normal(divisor) || !is_normal(inverse) || divisor.frexp().0.abs().to_f64() != 0.5 {
                return None;
            }
            let inverse = builder.ctx.const_float(ty, inverse);
            Some(builder.binary(FMul, x, inverse, flags))
        }
        _ => None,
    }
}
