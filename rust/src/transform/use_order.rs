//! The order of use lists, which records how a module was built and not what it says.

use crate::ir::*;

/// Puts the uses of instructions, arguments and blocks in program order, the last first. Passes break ties by
/// that order, so after this the same text gives the same code.
pub fn sort_uses(ctx: &mut Context, module: Module) {
    let insts: Vec<Inst> = ctx.functions(module).flat_map(|function| ctx.function_insts(function)).collect();
    for inst in insts {
        for index in 0..ctx.operands(inst).len() {
            let operand = ctx.operand(inst, index);
            if ctx.function_of(operand).is_some() && !ctx.has_one_use(operand) {
                ctx.renew_use(inst, index);
            }
        }
    }
}
