//! What must survive a call that returns twice, such as `setjmp`.
//!
//! Cranelift reuses a spill slot once its value is dead, and sees no way back to such a call. So each value that
//! may be live across one gets a slot of its own, and is loaded wherever it is used. The function must not go
//! through Cranelift's optimiser, which would share values across the call again.

use rustc_hash::FxHashSet;

use crate::analysis::DominatorTree;
use crate::compile::attributes::returns_twice;
use crate::ir::*;

pub fn calls_what_returns_twice(ctx: &Context, function: Global) -> bool {
    ctx.function_insts(function).any(|inst| returns_twice(ctx, inst))
}

/// A superset of the values that are live across such a call: those that are made before one, on every way there.
pub(super) fn exposed_values(ctx: &Context, function: Global) -> FxHashSet<Value> {
    let dominators = DominatorTree::new(ctx, function);
    let mut blocks = FxHashSet::default();
    for call in ctx.function_insts(function).filter(|&inst| returns_twice(ctx, inst)) {
        let mut above = ctx[call].block;
        while let Some(block) = above.filter(|&block| blocks.insert(block)) {
            above = dominators.parent(block);
        }
    }
    let arguments = ctx[function].arguments.iter().map(|&argument| argument.into());
    blocks.into_iter().flat_map(|block| ctx.insts(block)).map(Value::from).chain(arguments).collect()
}
