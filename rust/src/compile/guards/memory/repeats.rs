//! Merges loads of one pointer that have no write between them, as in `*at && (*at)->key`, before any check goes in.
//!
//! `gvn` would merge the loads later, but not the searches for their records. The first load's check stands for all.

use rustc_hash::FxHashMap;

use super::checks::Anchor;
use crate::analysis::DominatorTree;
use crate::ir::*;
use crate::transform::dead_code::reachable_cfg;
use crate::transform::memory::accesses::simple_load;

pub fn merge(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let address = |ctx: &Context, inst: Inst| {
        simple_load(ctx, inst).filter(|_| ctx[inst].ty == Type::PTR).map(|it| it.pointer)
    };
    if ctx.function_insts(function).filter_map(|it| address(ctx, it)).nth(1).is_none() {
        return;
    }
    let dominators = DominatorTree::from_cfg(reachable_cfg(ctx, function));
    let cfg = dominators.cfg();
    // A state of memory is named by the last write, or by the block where several states meet.
    let mut final_states = FxHashMap::<Block, Value>::default();
    let mut loads = FxHashMap::<(Value, (Anchor, i64)), (Inst, Block)>::default();
    for &block in cfg.reverse_postorder() {
        signal_point_at(block.index());
        let mut states = cfg.predecessors(block).map(|it| final_states.get(&it).copied());
        let common = states.next().flatten().filter(|&first| states.all(|it| it == Some(first)));
        let (mut state, mut rest) = (common.unwrap_or(block.into()), ctx[block].first);
        while let Some(inst) = rest {
            rest = ctx[inst].next;
            if let Some(pointer) = address(ctx, inst) {
                let key = (state, Anchor::of(ctx, layout, pointer));
                match loads.get(&key).filter(|it| dominators.dominates(it.1, block)) {
                    Some(&(earlier, _)) => {
                        ctx.intersect_flags(earlier, inst);
                        ctx.replace_uses(inst, Value::from(earlier));
                        ctx.delete_inst(inst);
                    }
                    None => _ = loads.insert(key, (inst, block)),
                }
            } else if ctx[inst].opcode.is_call() || ctx.may_write_memory(inst) {
                // A call's attributes are not trusted.
                state = inst.into();
            }
        }
        final_states.insert(block, state);
    }
}
