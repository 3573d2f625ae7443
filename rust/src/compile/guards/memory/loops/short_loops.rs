//! Writes out inner loops of a few turns, such as the taps of a filter, before any check goes in. The loop around
//! them is then innermost: its accesses get one test of their whole range, and it can be vectorised.
//!
//! Unlike `loop-unroll`, this simplifies nothing, so that no bad access is lost, and each copy keeps its place.

use rustc_hash::FxHashMap;

use super::turns::CountedExit;
use crate::analysis::Loop;
use crate::analysis::loops::LOOP_HINTS;
use crate::analysis::pointers::is_lifetime_marker;
use crate::analysis::scev::ScalarEvolution;
use crate::compile::guards::places::Places;
use crate::ir::*;
use crate::transform::cloning::{clone_blocks, is_copyable};
use crate::transform::dead_code::{is_address_taken, remove_unreachable_blocks};
use crate::transform::edges::{fold_constant_branch, redirect_edges};
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::phis::{incoming_index, incoming_value};
use crate::transform::ssa::uses_outside;

const MOST_TURNS: u64 = 16;
const MOST_INSTRUCTIONS: usize = 320;
const MOST_LEVELS: usize = 2;

pub fn unroll(ctx: &mut Context, layout: &DataLayout, function: Global, places: &mut Places) {
    for _ in 0..MOST_LEVELS {
        let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
        // Only a loop that is alone in its parent leaves that innermost.
        let only_children = se.loops.loops().filter(|&it| se.loops.nest(it).count() == 2);
        let children = only_children.filter_map(|it| se.loops.children(it).next());
        let short: Vec<ShortLoop> = children.filter_map(|l| ShortLoop::of(ctx, &se, l)).collect();
        if short.is_empty() {
            return;
        }
        short.iter().for_each(|it| it.write_out(ctx, &se, places));
        remove_unreachable_blocks(ctx, function);
    }
}

struct ShortLoop {
    l: Loop,
    preheader: Block,
    latch: Block,
    /// The only edge out, which is taken after `count` whole turns.
    exit: (Block, Block),
    count: u64,
}

impl ShortLoop {
    fn of(ctx: &Context, se: &ScalarEvolution, l: Loop) -> Option<ShortLoop> {
        let ((preheader, latch), blocks) = (preheader_and_latch(ctx, &se.loops, l)?, se.loops.blocks(l));
        let &[exit] = &se.loops.exit_edges(ctx, l)[..] else { return None };
        let counted = CountedExit::of(se.with(ctx), l)?;
        let count = se.as_constant(counted.count)?.to_u64().filter(|it| (1..MOST_TURNS).contains(it))?;
        // A count may rest on there being no undefined behaviour, so the last test is worked out.
        let (predicate, [a, b]) = counted.condition(ctx, se, l)?;
        let leaves = fold::compare_ints(predicate, &se.as_constant(a)?, &se.as_constant(b)?);
        let insts = || blocks.iter().flat_map(|&it| ctx.insts(it));
        let is_plain = |it: Inst| match ctx[it].opcode {
            Opcode::Alloca | Opcode::Switch => false,
            Opcode::Call => {
                ctx.as_index_check(it).is_some() || is_lifetime_marker(ctx, it) || !ctx.has_side_effects(it)
            }
            _ => true,
        };
        let is_fit = insts().nth(MOST_INSTRUCTIONS / count as usize).is_none()
            && insts().all(|it| is_copyable(ctx, it) && is_plain(it))
            && insts().any(|it| ctx.as_memory_access(it).is_some())
            && !blocks.iter().any(|&it| is_address_taken(ctx, it))
            && se.loops.property(ctx, l, b"llvm.loop.unroll.disable").is_none();
        (leaves && is_fit).then_some(ShortLoop { l, preheader, latch, exit, count })
    }

    /// The loop itself is left unreachable.
    fn write_out(&self, ctx: &mut Context, se: &ScalarEvolution, places: &mut Places) {
        let (blocks, header, (exiting, target)) =
            (se.loops.blocks(self.l), se.loops.header(self.l), self.exit);
        let insts: Vec<Inst> = blocks.iter().flat_map(|&it| ctx.insts(it)).collect();
        let test = ctx.terminator(exiting).expect("a branch");
        let leaves_if = ctx.as_branch(test).expect("a counted exit").then == target;
        let mut map = FxHashMap::<Value, Value>::default();
        let (mut way_in, mut tests) = ((self.preheader, header), Vec::new());
        let block_in =
            |map: &FxHashMap<Value, Value>, block: Block| map[&block.into()].as_block().expect("a block");
        for turn in 0..=self.count {
            let from = if turn == 0 { self.preheader } else { self.latch };
            let entries = ctx.phis(header).filter_map(|phi| Some((phi, incoming_value(ctx, phi, from)?)));
            map =
                entries.map(|(phi, value)| (phi.into(), map.get(&value).copied().unwrap_or(value))).collect();
            let cloned: Vec<Inst> =
                insts.iter().copied().filter(|&it| !map.contains_key(&it.into())).collect();
            clone_blocks(ctx, blocks, se.function, Some(header), &mut map);
            let copy_of = |inst: Inst| map[&inst.into()].as_inst().expect("a copy");
            cloned.into_iter().for_each(|inst| places.add_copy(ctx, copy_of(inst), inst));
            redirect_edges(ctx, way_in.0, way_in.1, block_in(&map, header));
            way_in = (block_in(&map, self.latch), block_in(&map, header));
            ctx.set_attachment(ctx.terminator(way_in.0).expect("a latch"), LOOP_HINTS, None);
            let known = ctx.const_bool(leaves_if == (turn == self.count));
            ctx.set_operand(copy_of(test), Branch::CONDITION, known);
            tests.push(copy_of(test));
        }
        for phi in ctx.phis(target).collect::<Vec<_>>() {
            let index = incoming_index(ctx, phi, exiting).expect("an entry for each edge");
            ctx.push_incoming(phi, ctx.operand(phi, index), block_in(&map, exiting));
        }
        for &inst in &insts {
            for (user, index) in uses_outside(ctx, inst, true, |it| se.loops.contains(self.l, it)) {
                ctx.set_operand(user, index, map[&inst.into()]);
            }
        }
        tests.into_iter().for_each(|it| fold_constant_branch(ctx, it));
    }
}
