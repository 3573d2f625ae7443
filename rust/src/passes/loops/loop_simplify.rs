//! Gives each loop a preheader, one latch, and exit blocks that only it leads to.

use crate::ir::*;
use crate::transform::loop_forms::simplify_loops;

pub fn run(ctx: &mut Context, _: &DataLayout, function: Global) {
    simplify_loops(ctx, function);
}
