//! What a function's code shows of the reach of its free choices.

use rustc_hash::FxHashSet;

use crate::ir::{AttrKind, ConstantKind, Context, Global, Inst, Opcode, Value};

#[derive(Clone, Copy)]
pub(super) struct Freedom {
    /// No `freeze` or `undef` in its code has a say in what is poison.
    pub is_tame: bool,
    /// No computed value is used twice, so each use of `undef` is one choice.
    pub is_linear: bool,
    /// It touches no memory, and calls only intrinsics.
    pub is_pure: bool,
    /// No operand is the address of a global, which a linker may merge with another.
    pub ignores_globals: bool,
    /// Its result is that of `memcmp` or its like, of which C fixes the sign.
    pub returns_a_sign: bool,
}

impl Freedom {
    pub fn of(ctx: &Context, function: Global) -> Freedom {
        let is_pure = |inst: Inst| match ctx.called_intrinsic(inst) {
            Some(crate::ir::Intrinsic::Assume) => true,
            None if ctx.as_call(inst).is_some() => false,
            _ => !ctx.may_read_memory(inst) && !ctx.may_write_memory(inst),
        };
        let is_pure = ctx.function_insts(function).all(is_pure);
        // These can give one lane of an operand to several of the result.
        let spreads = |inst: Inst| {
            matches!(ctx[inst].opcode, Opcode::ShuffleVector | Opcode::GetElementPtr)
                && ctx.operands(inst).iter().any(|it| it.as_inst().is_some())
        };
        let is_used_once = |inst: Inst| ctx[inst].opcode == Opcode::Freeze || ctx.uses(inst).nth(1).is_none();
        let is_a_sign = |value: &Value| {
            let callee =
                value.as_inst().and_then(|it| ctx.called_function(it)).filter(|&it| ctx.is_declaration(it));
            callee.is_some_and(|it| matches!(ctx.name(it), b"memcmp" | b"strcmp" | b"strncmp"))
        };
        let mut exits = ctx.function_insts(function).filter(|&it| ctx[it].opcode == Opcode::Ret);
        let returns_a_sign = exits.all(|it| ctx.operands(it).first().is_some_and(is_a_sign));
        let ignores_globals = ctx.function_insts(function).all(|inst| {
            let operands = if ctx.as_call(inst).is_some() { ctx.call_args(inst) } else { ctx.operands(inst) };
            operands.iter().all(|&it| it.as_global().is_none() && !is_expression(ctx, it))
        });
        let is_straight = ctx.blocks(function).nth(1).is_none();
        let is_linear =
            is_pure && is_straight && ctx.function_insts(function).all(|it| is_used_once(it) && !spreads(it));
        Freedom {
            is_tame: is_straight && is_tame(ctx, function),
            is_linear,
            is_pure,
            ignores_globals,
            returns_a_sign,
        }
    }
}

fn is_expression(ctx: &Context, value: Value) -> bool {
    value.as_constant().is_some_and(|it| matches!(ctx[it].kind, ConstantKind::Expr(_)))
}

fn holds_undef(ctx: &Context, value: Value) -> bool {
    value.as_constant().is_some_and(|constant| match ctx[constant].kind {
        ConstantKind::Undef | ConstantKind::Expr(_) => true,
        _ => ctx.constant_operands(constant).iter().any(|&part| {
            part.as_constant().is_some_and(|it| {
                ctx[it].kind == ConstantKind::Undef || !ctx.constant_operands(it).is_empty()
            })
        }),
    })
}

fn is_tame(ctx: &Context, function: Global) -> bool {
    use Opcode::*;
    let mut chosen = FxHashSet::<Value>::default();
    let is_tame = |inst: Inst| {
        let (data, operands) = (&ctx[inst], ctx.operands(inst));
        let is_chosen = |value: &Value| chosen.contains(value) || holds_undef(ctx, *value);
        let (has_chosen, is_plain) = (operands.iter().any(is_chosen), data.flags.is_empty());
        let is_tame = match data.opcode {
            Select if is_plain => !is_chosen(&operands[0]),
            Shl | LShr | AShr | UDiv | URem if is_plain && ctx.as_int(operands[1]).is_some() => true,
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | URem | SDiv | SRem
                if !has_chosen =>
            {
                true
            }
            // With no flags, these give poison exactly when an operand is poison.
            Ret | Freeze | Add | Sub | Mul | And | Or | Xor | ICmp | Trunc | ZExt | SExt => is_plain,
            _ => false,
        };
        if data.opcode == Freeze
            || has_chosen
            || operands.iter().any(|&it| ctx.address_space(ctx.type_of(it)).is_some())
        {
            chosen.insert(inst.into());
        }
        is_tame
    };
    let result = ctx.attributes_of(function).ret;
    ctx[result].iter().all(|it| it.kind() == Some(AttrKind::NoUndef))
        && ctx.function_insts(function).all(is_tame)
}
