//! Replaces each instruction that equals a constant, or a value that exists already.

use crate::ir::*;
use crate::transform::dead_code::{is_trivially_dead, reachable_cfg};
use crate::transform::simplify::simplify;
use crate::transform::worklist::Worklist;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let cfg = reachable_cfg(ctx, function);
    let mut work = Worklist::of_function(ctx, &cfg);
    while let Some(inst) = work.pop(ctx) {
        if is_trivially_dead(ctx, inst) {
            work.erase(ctx, inst);
        } else if let Some(value) = simplify(ctx, layout, inst) {
            work.replace(ctx, inst, value);
        }
    }
}
