//! A second copy of some blocks in their own function, with phis and SSA kept right.

use rustc_hash::FxHashMap;

use super::Region;
use crate::error;
use crate::ir::*;
use crate::transform::copying::cloning::clone_blocks;
use crate::transform::copying::debug_info::copied_records;
use crate::transform::flow::edges::funnel_edges;
use crate::transform::flow::phis::add_incoming_like;
use crate::transform::ssa::definitions::repair_ssa;

/// Gives each block and instruction with its copy. The copies leave the region as the originals do, and the edges
/// from `entered_from` into it lead to them.
pub fn duplicate(
    ctx: &mut Context,
    function: Global,
    region: &Region,
    entered_from: &Region,
) -> Result<Vec<(Value, Value)>> {
    let is_entered = |&&block: &&Block| {
        ctx[block].previous.is_none() || ctx.predecessors(block).any(|it| !region.contains(&it))
    };
    let has_one_way_in = region.iter().filter(is_entered).count() == 1 && region.is_disjoint(entered_from);
    let (blocks, mut map) = (Vec::from_iter(region.iter().copied()), FxHashMap::default());
    clone_blocks(ctx, &blocks, function, None, &mut map);
    let copy_of = |value: Value| map.get(&value).copied().unwrap_or(value);
    let with_insts =
        |&block: &Block| [Value::from(block)].into_iter().chain(ctx.insts(block).map(Value::from));
    let pairs: Vec<(Value, Value)> = blocks.iter().flat_map(with_insts).map(|it| (it, copy_of(it))).collect();
    for &(original, copy) in &pairs {
        let name = Text::from(ctx.name(original));
        ctx.set_name(copy, &name);
        if let Some(inst) = original.as_inst() {
            let records = copied_records(ctx, inst, &|_, value| copy_of(value));
            ctx.set_debug_records(copy, records);
        }
    }

    let copied_entries = |ctx: &Context, phi: Inst| -> Vec<Value> {
        let inner = ctx.incoming(phi).filter(|(_, from)| region.contains(from));
        inner.flat_map(|(value, from)| [copy_of(value), copy_of(from.into())]).collect()
    };
    let exits: Region =
        blocks.iter().flat_map(|&it| ctx.successors(it)).filter(|it| !region.contains(it)).collect();
    for phi in exits.iter().flat_map(|&it| ctx.phis(it)).collect::<Vec<_>>() {
        copied_entries(ctx, phi).into_iter().for_each(|operand| ctx.push_operand(phi, operand));
    }
    for phi in blocks.iter().flat_map(|&it| ctx.phis(it)).collect::<Vec<_>>() {
        let moved = ctx.incoming(phi).filter(|(_, from)| entered_from.contains(from));
        let operands: Vec<Value> =
            moved.flat_map(|(value, from)| [value, from.into()]).chain(copied_entries(ctx, phi)).collect();
        ctx.set_operands(copy_of(phi.into()).as_inst().expect("a phi's copy"), &operands);
        ctx.retain_incoming(phi, |_, from| !entered_from.contains(&from));
    }
    for end in entered_from.iter().filter_map(|&it| ctx.terminator(it)).collect::<Vec<_>>() {
        for index in ctx.successor_indices(end).collect::<Vec<_>>() {
            ctx.set_operand(end, index, copy_of(ctx.operand(end, index)));
        }
    }
    if !entered_from.is_empty() {
        let insts = pairs.iter().filter(|(original, _)| original.as_inst().is_some());
        let variables: Vec<_> = insts.map(|&(original, copy)| vec![original, copy]).collect();
        // With one way in, a path from one version into the other starts afresh, so each keeps its own values.
        let both = pairs.iter().flat_map(|&(original, copy)| [original, copy]).filter_map(Value::as_block);
        let settled: Region = both.filter(|_| has_one_way_in).collect();
        repair_ssa(ctx, function, &variables, |block| settled.contains(&block))?;
    }
    Ok(pairs)
}

/// Duplicates a loop, whose header is its first block. The copy runs where `condition` holds on the way in.
pub fn version_loop(
    ctx: &mut Context,
    function: Global,
    blocks: &Region,
    condition: Value,
) -> Result<Vec<(Value, Value)>> {
    let header = blocks[0];
    let entries: Vec<Block> = ctx.predecessors(header).filter(|it| !blocks.contains(it)).collect();
    let only_jump = entries
        .first()
        .and_then(|&it| ctx.terminator(it))
        .filter(|&end| entries.len() == 1 && ctx[end].opcode == Opcode::Br && ctx.as_branch(end).is_none());
    let choice = only_jump
        .or_else(|| funnel_edges(ctx, header, &entries))
        .ok_or_else(|| error!(Value, "the edges into ", header, " cannot be split"))?;
    let to_original = ctx.split_edge(ctx[choice].block.expect("a placed jump"), header);
    let to_copy = ctx.add_block(function, b"", None);
    Unchecked::new(ctx, Position::End(to_copy)).br(header);
    add_incoming_like(ctx, header, to_copy, to_original);
    ctx.set_operands(choice, &[condition, to_copy.into(), to_original.into()]);
    duplicate(ctx, function, blocks, &Region::from_iter([to_copy]))
}
