//! What an instruction costs on a machine with 128-bit vectors, in simple instructions: x86-64 from SSE4.1 on, or AArch64.
//!
//! The figures follow what `compile/legalize/vectors` makes of each operation.

use crate::ir::*;

pub const VECTOR_BITS: u32 = 128;
/// What a branch on data costs beside its instruction, on average.
pub const MISPREDICTION: u32 = 3;
/// Taking a lane out of each operand, and putting it into the result.
const LANE_MOVES: u32 = 3;

pub fn cost(ctx: &Context, inst: Inst) -> u32 {
    let types = || ctx.operands(inst).iter().map(|&it| ctx.type_of(it)).chain([ctx[inst].ty]);
    let Some(lanes) = types().filter_map(|it| ctx.vector_shape(it)).map(|it| it.0).max() else {
        return scalar_cost(ctx, inst);
    };
    let registers = |ty: Type| (ctx.primitive_bits(ty) as u32).div_ceil(VECTOR_BITS);
    match ctx[inst].opcode {
        Opcode::InsertElement | Opcode::ExtractElement => 1,
        Opcode::ShuffleVector if ctx.scalar_bits(ctx[inst].ty) > 1 => registers(ctx[inst].ty),
        _ => match register_cost(ctx, inst) {
            Some(each) => each * types().map(registers).max().unwrap_or(1),
            None => lanes * (scalar_cost(ctx, inst) + LANE_MOVES),
        },
    }
}

fn scalar_cost(ctx: &Context, inst: Inst) -> u32 {
    use Intrinsic::*;
    match ctx[inst].opcode {
        Opcode::Phi | Opcode::GetElementPtr | Opcode::Freeze | Opcode::Trunc => 0,
        opcode if opcode.is_division() && ctx.operand(inst, 1).is_constant() => 4,
        opcode if opcode.is_division() => 12,
        Opcode::FDiv => 4,
        Opcode::FRem => 40,
        Opcode::FpToSi | Opcode::FpToUi | Opcode::SiToFp | Opcode::UiToFp | Opcode::Select => 2,
        Opcode::Call => match ctx.called_intrinsic(inst) {
            Some(Assume | ExperimentalNoaliasScopeDecl) => 0,
            Some(Sqrt | Minnum | Maxnum | Minimumnum | Maximumnum | Minimum | Maximum) => 6,
            Some(Pow) => 90,
            Some(Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos | Tan | Sinh | Cosh | Tanh) => 25,
            Some(Asin | Acos | Atan | Atan2 | Ldexp | Round) | None => 25,
            Some(Fma | Fmuladd | Fabs) => 1,
            Some(_) => 2,
        },
        _ => 1,
    }
}

/// For each register of the widest vector. `None` for what is done lane by lane.
fn register_cost(ctx: &Context, inst: Inst) -> Option<u32> {
    use Opcode::*;
    let (opcode, operands) = (ctx[inst].opcode, ctx.operands(inst));
    let bits = ctx.scalar_bits(ctx[inst].ty);
    let source_bits = operands.first().map_or(0, |&it| ctx.scalar_bits(ctx.type_of(it)));
    let is_uniform = |value| ctx.as_uniform_int(value).is_some() || ctx.match_splat(value).is_some();
    Some(match opcode {
        Phi | Freeze | BitCast => 0,
        And | Or | Xor | Select | Load | Store | FAdd | FSub | FMul | FNeg | FCmp | ZExt | SExt | FpExt => 1,
        Trunc | FpTrunc => 2,
        Call => return intrinsic_cost(ctx, inst, bits),
        _ if source_bits == 1 => return None,
        Add | Sub | ICmp => 1,
        Mul if bits == 8 || bits == 64 => 6,
        Mul => 1,
        FDiv => 4,
        Shl | LShr | AShr if is_uniform(operands[1]) => {
            1 + u32::from(bits == 8 || bits == 64 && opcode == AShr) * 2
        }
        Shl if bits == 32 => 5,
        UDiv | URem | SDiv | SRem if bits <= 32 && ctx.as_uniform_int(operands[1]).is_some() => 10,
        SiToFp | UiToFp if source_bits <= 32 => 2,
        SiToFp | UiToFp if bits == 64 => 5,
        FpToSi if bits <= 32 => 2,
        FpToUi if bits < 32 => 2,
        _ => return None,
    })
}

fn intrinsic_cost(ctx: &Context, call: Inst, bits: u32) -> Option<u32> {
    use Intrinsic::*;
    let arguments = ctx.call_args(call);
    Some(match ctx.called_intrinsic(call)? {
        _ if bits == 1 => return None,
        Smin | Smax | Umin | Umax | Abs => 1 + u32::from(bits == 64),
        UaddSat | SaddSat | UsubSat | SsubSat if bits <= 16 => 1,
        Fabs | Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven | Fma | Fmuladd => 1,
        Fshl | Fshr if ctx.as_uniform_int(arguments[2]).is_some() => 3,
        Copysign => 3,
        MaskedLoad => 7,
        MaskedStore => 2 * VECTOR_BITS / ctx.scalar_bits(ctx.type_of(arguments[0])),
        Bswap => 1,
        Ctpop => bits.ilog2() + u32::from(bits == 64) * 3,
        Sqrt | Minnum | Maxnum | Minimumnum | Maximumnum | Minimum | Maximum => 7,
        Exp | Log | Sin | Cos | Tanh | Pow => scalar_cost(ctx, call),
        _ => return None,
    })
}
