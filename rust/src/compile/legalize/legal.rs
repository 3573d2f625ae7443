//! What is legal: the contract between `legalize` and `lower`.

use super::Action;
use super::forms::{Form, form};
use crate::compile::data::Address;
use crate::compile::passing::is_wide;
use crate::ir::*;

/// What an instruction does, and to which operands.
pub(super) fn action_of(ctx: &Context, inst: Inst) -> (Action, &[Value]) {
    match ctx.called_intrinsic(inst) {
        Some(intrinsic) => (Action::Intrinsic(intrinsic), ctx.call_args(inst)),
        None => (Action::Inst(ctx[inst].opcode, ctx[inst].detail), ctx.operands(inst)),
    }
}

/// Whether an instruction of the original code can stay.
pub(super) fn is_legal_inst(ctx: &Context, layout: &DataLayout, inst: Inst) -> bool {
    let ((action, operands), ty) = (action_of(ctx, inst), ctx[inst].ty);
    form(ctx, ty) == Form::Legal
        && is_legal(ctx, action, ty, operands)
        && operands.iter().all(|&operand| is_plain_constant(ctx, layout, operand))
}

/// False only for a constant that takes instructions to compute.
pub(super) fn is_plain_constant(ctx: &Context, layout: &DataLayout, value: Value) -> bool {
    let Some(constant) = value.as_constant() else { return true };
    match ctx[constant].kind {
        ConstantKind::Expr(_) => {
            let ty = ctx[constant].ty;
            (ty == Type::I64 || ctx.is_pointer(ty)) && Address::of(ctx, layout, value).is_some()
        }
        ConstantKind::Aggregate | ConstantKind::Splat => {
            ctx.constant_operands(constant).iter().all(|&part| {
                let is_expression = matches!(ctx.constant_kind(part), Some(ConstantKind::Expr(_)));
                !is_expression && is_plain_constant(ctx, layout, part)
            })
        }
        ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Data(_) => true,
        ConstantKind::Null | ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => true,
        // `legalize` has resolved these, or else the code generator has its own way.
        ConstantKind::BlockAddress | ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi => true,
        ConstantKind::PtrAuth | ConstantKind::None | ConstantKind::InlineAsm(_) => false,
    }
}

pub(super) fn is_legal(ctx: &Context, action: Action, ty: Type, operands: &[Value]) -> bool {
    let gives_pair = matches!(action, Action::Inst(Opcode::CmpXchg, _))
        || matches!(action, Action::Intrinsic(intrinsic) if reports_overflow(intrinsic));
    let is_held = |ty: Type| form(ctx, ty) == Form::Legal;
    if !(gives_pair || is_held(ty)) || !operands.iter().all(|&operand| is_held(ctx.type_of(operand))) {
        return false;
    }
    let source = operands.first().map_or(Type::VOID, |&operand| ctx.type_of(operand));
    match action {
        Action::Inst(Opcode::Load | Opcode::Store | Opcode::AtomicRmw, detail)
            if detail.access().is_some_and(|it| it.ordering.is_some())
                && ctx.primitive_bits(ty).max(ctx.primitive_bits(source)) > 64 =>
        {
            false
        }
        Action::Inst(opcode, _) if opcode.is_cast() && (is_wide(source) || is_wide(ty)) => {
            is_legal_wide_cast(opcode, source, ty)
        }
        Action::Intrinsic(Intrinsic::Minimum | Intrinsic::Maximum) if is_wide(source) => false,
        Action::Intrinsic(intrinsic) if ctx.vector_shape(source).is_some() => {
            is_legal_vector_intrinsic(intrinsic, ctx.scalar_type(source))
        }
        Action::Intrinsic(intrinsic) => is_legal_intrinsic(ctx, intrinsic, source, operands),
        Action::Inst(opcode, _) if ctx.vector_shape(source).or(ctx.vector_shape(ty)).is_some() => {
            is_legal_on_vectors(ctx, opcode, source, ty, operands)
        }
        Action::Inst(opcode, detail) => is_legal_on_scalars(ctx, opcode, detail, source, ty, operands),
    }
}

pub(super) fn reports_overflow(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        UaddWithOverflow
            | SaddWithOverflow
            | UsubWithOverflow
            | SsubWithOverflow
            | UmulWithOverflow
            | SmulWithOverflow
    )
}

fn is_machine_integer(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

fn is_legal_on_scalars(
    ctx: &Context,
    opcode: Opcode,
    detail: Detail,
    source: Type,
    ty: Type,
    operands: &[Value],
) -> bool {
    use Opcode::*;
    match opcode {
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr => ty != Type::I1,
        And | Or | Xor | Trunc | ZExt | SExt | BitCast | AddrSpaceCast => true,
        FNeg | FAdd | FSub | FMul | FDiv | FRem | FCmp | FpTrunc | FpExt => true,
        ICmp => source != Type::I1 || matches!(detail, Detail::ICmp(predicate) if !predicate.is_signed()),
        FpToSi | FpToUi => ty == Type::I64 || (ty == Type::I32 && opcode == FpToSi),
        SiToFp | UiToFp => matches!(source, Type::I32 | Type::I64),
        PtrToInt | PtrToAddr => ty == Type::I64,
        IntToPtr => source == Type::I64,
        GetElementPtr => operands[1..].iter().all(|&index| is_machine_integer(ctx.type_of(index))),
        AtomicRmw => {
            !ctx.is_fp_or_fp_vector(ty)
                && matches!(detail, Detail::AtomicRmw { operation, .. } if is_legal_update(operation))
        }
        Alloca | Load | Store | Fence | CmpXchg => true,
        Phi | Select | Freeze | Call | Ret | Br | Switch | Unreachable => true,
        // As with the address of a block.
        IndirectBr => true,
        // These never have scalar operands.
        ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue => false,
        VaArg | CallBr | Invoke => false,
        LandingPad | Resume | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => false,
    }
}

/// Those that the x87 or the runtime library has.
fn is_legal_wide_cast(opcode: Opcode, source: Type, ty: Type) -> bool {
    let other = if is_wide(source) { ty } else { source };
    match opcode {
        Opcode::FpExt | Opcode::FpTrunc => true,
        Opcode::FpToSi | Opcode::SiToFp => matches!(other, Type::I64 | Type::I128),
        Opcode::FpToUi | Opcode::UiToFp => other == Type::I128,
        _ => false,
    }
}

fn is_legal_update(operation: RmwOperation) -> bool {
    use RmwOperation::*;
    matches!(operation, Xchg | Add | Sub | And | Nand | Or | Xor | Max | Min | UMax | UMin)
}

fn is_legal_on_vectors(ctx: &Context, opcode: Opcode, source: Type, ty: Type, operands: &[Value]) -> bool {
    use Opcode::*;
    let is_below = |index: Option<crate::num::Int>, bound: u64| {
        index.and_then(|index| index.to_u64()).is_some_and(|index| index < bound)
    };
    match opcode {
        Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FDiv | FNeg => true,
        // x86 multiplies no bytes.
        Mul => ctx.scalar_bits(ty) > 8,
        Freeze | Phi | Select | Load | Store | Call | Ret => true,
        Shl | LShr | AShr => {
            is_below(ctx.as_uniform_int(operands[1]), ctx.scalar_bits(ty).into())
                || ctx.match_splat(operands[1]).is_some()
        }
        SiToFp | UiToFp => true,
        FpToSi | FpToUi => ctx.scalar_bits(ty) == 32,
        BitCast => source != Type::I128 && ty != Type::I128,
        ShuffleVector => true,
        ExtractElement | InsertElement => {
            let index = operands.last().and_then(|&index| ctx.as_int(index)).cloned();
            is_below(index, ctx.element_count(source).unwrap_or(0))
        }
        _ => false,
    }
}

fn is_legal_intrinsic(ctx: &Context, intrinsic: Intrinsic, source: Type, operands: &[Value]) -> bool {
    use Intrinsic::*;
    match intrinsic {
        Abs | Smin | Smax | Umin | Umax | Ctlz | Cttz | Ctpop | Bswap | Bitreverse => {
            is_machine_integer(source)
        }
        Fshl | Fshr => is_machine_integer(source) && operands[0] == operands[1],
        Fmuladd => matches!(source, Type::FLOAT | Type::DOUBLE),
        Ldexp => ctx.type_of(operands[1]) == Type::I32,
        Sqrt | Fabs | Copysign | Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven | Minimum | Maximum => {
            true
        }
        Fma | Round | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh => true,
        Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Pow => true,
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => true,
        Trap | Debugtrap | Ubsantrap | Stacksave | VaStart | GetRounding => true,
        EhSjljSetjmp | EhSjljLongjmp | ClearCache => true,
        Frameaddress | Returnaddress => ctx.is_zero(operands[0]),
        _ => reports_overflow(intrinsic) && is_machine_integer(source),
    }
}

fn is_legal_vector_intrinsic(intrinsic: Intrinsic, lane: Type) -> bool {
    use Intrinsic::*;
    match intrinsic {
        Smin | Smax | Umin | Umax => lane != Type::I64,
        Ctpop => lane == Type::I8,
        Abs | Fmuladd => true,
        UaddSat | SaddSat | UsubSat | SsubSat => matches!(lane, Type::I8 | Type::I16),
        Sqrt | Fabs | Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven | Minimum | Maximum | Fma => true,
        _ => false,
    }
}
