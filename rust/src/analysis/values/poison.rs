//! Proving that a value is neither `undef` nor poison.

use crate::ir::*;

const MAX_DEPTH: u32 = 4;
/// Of an aggregate or a phi.
const MAX_OPERANDS: usize = 8;
const NOUNDEF: MdKind = MdKind::fixed("noundef");

/// Whether no bit of the value is `undef` or poison, in any run without undefined behaviour.
pub fn is_well_defined(ctx: &Context, value: Value) -> bool {
    is_defined_at(ctx, value, 0)
}

fn is_defined_at(ctx: &Context, value: Value, depth: u32) -> bool {
    let all = |values: &[Value]| {
        depth < MAX_DEPTH
            && values.len() <= MAX_OPERANDS
            && values.iter().all(|&value| is_defined_at(ctx, value, depth + 1))
    };
    match value.kind() {
        ValueKind::Global(_) | ValueKind::Block(_) | ValueKind::Md(_) => true,
        ValueKind::Constant(constant) => match &ctx[constant].kind {
            ConstantKind::Undef | ConstantKind::Poison | ConstantKind::Expr(_) => false,
            ConstantKind::Aggregate | ConstantKind::Splat | ConstantKind::PtrAuth => {
                all(ctx.constant_operands(constant))
            }
            ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Data(_) => true,
            ConstantKind::Null | ConstantKind::None | ConstantKind::Zero | ConstantKind::InlineAsm(_) => true,
            ConstantKind::BlockAddress | ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi => true,
        },
        ValueKind::Argument(argument) => ctx[argument].function.is_some_and(|function| {
            ctx.has_attr(ctx.attributes_of(function).param(ctx[argument].index as usize), AttrKind::NoUndef)
        }),
        ValueKind::Inst(inst) => match ctx[inst].opcode {
            Opcode::Freeze | Opcode::Alloca => true,
            Opcode::Load => ctx.attachment(inst, NOUNDEF).is_some(),
            Opcode::Call | Opcode::Invoke => {
                ctx.find_call_attr(inst, |list| list.ret, AttrKind::NoUndef).is_some()
            }
            _ => adds_no_poison(ctx, inst) && all(ctx.operands(inst)),
        },
    }
}

fn adds_no_poison(ctx: &Context, inst: Inst) -> bool {
    use Opcode::*;
    ctx[inst].flags.is_empty()
        && match ctx[inst].opcode {
            Shl | LShr | AShr => ctx.match_shift(inst.into(), ctx[inst].opcode).is_some(),
            Trunc | ZExt | SExt | UiToFp | SiToFp | FpTrunc | FpExt | BitCast | PtrToInt => true,
            ICmp | FCmp | FNeg | Select | Phi | GetElementPtr | ExtractValue | InsertValue => true,
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor => true,
            FAdd | FSub | FMul | FDiv | FRem => true,
            _ => false,
        }
}
