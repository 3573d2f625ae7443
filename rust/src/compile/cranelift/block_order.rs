//! Keeps the blocks of each loop together, with what leaves the loop after them.
//!
//! Cranelift emits blocks in reverse postorder, in which a branch's second target comes before its first. Its
//! register allocator also takes all that lies between a loop's ends to be part of the loop.

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{Block, BlockArg, Function, Inst, InstBuilder, InstructionData, Value, types};
use cranelift_codegen::loop_analysis::LoopAnalysis;

/// How seldom an edge is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rarity {
    Usual,
    LeavesLoop,
    Cold,
}

/// It needs the analyses of `context`, and leaves them out of date.
pub fn arrange(context: &mut Context, is_x86: bool) {
    let Context { func: function, cfg, domtree, loop_analysis: loops, .. } = context;
    for &block in domtree.cfg_postorder() {
        let mut successors = cfg.succ_iter(block).peekable();
        let leads_to_cold =
            successors.peek().is_some() && successors.all(|it| function.is_effectively_cold(it));
        if leads_to_cold && function.layout.entry_block() != Some(block) {
            function.layout.set_cold(block);
        }
    }
    for &block in domtree.cfg_postorder() {
        let Some(branch) = function.layout.last_inst(block) else { continue };
        let InstructionData::Brif { blocks: edges, .. } = function.dfg.insts[branch] else { continue };
        let targets = edges.map(|it| it.block(&function.dfg.value_lists));
        let rarities = targets.map(|it| rarity(function, loops, block, it));
        for side in 0..2 {
            // What such an edge moves between registers would otherwise lie in the middle of the loop.
            let may_move = edges[side].len(&function.dfg.value_lists) > 0
                || rarities[side] == Rarity::LeavesLoop && cfg.pred_iter(targets[side]).nth(1).is_some();
            if rarities[side] != Rarity::Usual && may_move {
                give_own_block(function, branch, side);
            }
        }
        if rarities[1] > rarities[0] {
            swap_targets(function, branch, is_x86);
        }
    }
}

fn rarity(function: &Function, loops: &LoopAnalysis, from: Block, to: Block) -> Rarity {
    match loops.innermost_loop(from) {
        _ if function.is_effectively_cold(to) => Rarity::Cold,
        Some(l) if !loops.is_in_loop(to, l) => Rarity::LeavesLoop,
        _ => Rarity::Usual,
    }
}

fn give_own_block(function: &mut Function, branch: Inst, side: usize) {
    let own = function.dfg.make_block();
    let new_edge = function.dfg.block_call(own, &[]);
    let InstructionData::Brif { blocks: edges, .. } = &mut function.dfg.insts[branch] else { return };
    let edge = std::mem::replace(&mut edges[side], new_edge);
    let target = edge.block(&function.dfg.value_lists);
    let arguments: Vec<BlockArg> = edge.args(&function.dfg.value_lists).collect();
    function.layout.append_block(own);
    if function.is_effectively_cold(target) {
        function.layout.set_cold(own);
    }
    FuncCursor::new(function).at_bottom(own).ins().jump(target, &arguments);
}

fn swap_targets(function: &mut Function, branch: Inst, is_x86: bool) {
    let InstructionData::Brif { opcode, arg, blocks: [then, otherwise] } = function.dfg.insts[branch] else {
        return;
    };
    if let Some(arg) = opposite(function, arg, branch, is_x86) {
        function.dfg.insts[branch] = InstructionData::Brif { opcode, arg, blocks: [otherwise, then] };
    }
}

fn opposite(function: &mut Function, condition: Value, before: Inst, is_x86: bool) -> Option<Value> {
    let (ty, source) = (function.dfg.value_type(condition), function.dfg.value_def(condition).inst());
    let source = source.map(|it| function.dfg.insts[it]);
    let mut cursor = FuncCursor::new(function).at_inst(before);
    Some(match source {
        Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
            cursor.ins().icmp(cond.complement(), a, b)
        }
        // Only x86-64 has the comparisons that hold for NaN.
        Some(InstructionData::FloatCompare { cond, args: [a, b], .. })
            if is_x86 && !matches!(cond, FloatCC::OrderedNotEqual | FloatCC::UnorderedOrEqual) =>
        {
            cursor.ins().fcmp(cond.complement(), a, b)
        }
        _ if ty == types::I128 => return None,
        _ => {
            let zero = cursor.ins().iconst(ty, 0);
            cursor.ins().icmp(IntCC::Equal, condition, zero)
        }
    })
}
