//! Joins a product and a sum that both have the flag `contract` into `llvm.fmuladd`, which lowering fuses if it can.

use crate::ir::*;
use crate::transform::dead_code::replace_inst;

pub fn contract(ctx: &mut Context, module: Module) -> Result<()> {
    let code = ctx.functions(module).flat_map(|function| ctx.function_insts(function));
    let is_sum = |&it: &Inst| matches!(ctx[it].opcode, Opcode::FAdd | Opcode::FSub) && may_contract(ctx, it);
    for sum in code.filter(is_sum).collect::<Vec<_>>() {
        let Binary { opcode, lhs, rhs } = ctx.as_binary(sum).expect("a sum");
        let product = |value| {
            let is_own = |&it: &Inst| ctx[it].block == ctx[sum].block && ctx.uses(it).nth(1).is_none();
            ctx.match_inst(value, Opcode::FMul).filter(is_own).filter(|&it| may_contract(ctx, it))
        };
        let Some(product) = product(lhs).or(product(rhs)) else { continue };
        let Binary { lhs: mut a, rhs: b, .. } = ctx.as_binary(product).expect("a product");
        let mut builder = Builder::before(ctx, sum);
        // a * b - c => fmuladd(a, b, -c), and c - a * b => fmuladd(-a, b, c)
        let mut c = if lhs == product.into() { rhs } else { lhs };
        if opcode == Opcode::FSub {
            let subtracted = if lhs == product.into() { &mut c } else { &mut a };
            *subtracted = builder.neg(*subtracted)?;
        }
        let fused = builder.intrinsic(Intrinsic::Fmuladd, &[a, b, c])?;
        replace_inst(ctx, sum, fused);
        ctx.delete_inst(product);
    }
    Ok(())
}

fn may_contract(ctx: &Context, inst: Inst) -> bool {
    ctx[inst].flags.contains(Flags::CONTRACT)
        && matches!(ctx.scalar_type(ctx[inst].ty), Type::FLOAT | Type::DOUBLE)
}
