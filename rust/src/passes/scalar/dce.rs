//! Erases every instruction that no effect depends on.

use crate::ir::*;
use crate::transform::dead_code::erase_dead_insts;

pub fn run(ctx: &mut Context, _: &DataLayout, function: Global) {
    erase_dead_insts(ctx, function);
}
