//! Erases every instruction that no effect depends on, cycles of phis included.

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::transform::util::delete_together;

pub fn run(ctx: &mut Context, _: &DataLayout, function: Global) {
    let (mut doubtful, mut needed): (Vec<Inst>, Vec<Inst>) =
        ctx.function_insts(function).partition(|&inst| ctx.is_removable_if_unused(inst));
    let mut dead: FxHashSet<Inst> = doubtful.iter().copied().collect();
    while let Some(inst) = needed.pop() {
        needed.extend(
            ctx.operands(inst).iter().filter_map(|it| it.as_inst()).filter(|operand| dead.remove(operand)),
        );
    }
    doubtful.retain(|inst| dead.contains(inst));
    delete_together(ctx, &doubtful);
}
