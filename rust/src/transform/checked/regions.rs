//! Checked edits of control flow: removing an edge, inlining a call, and cloning or outlining blocks.

use super::{all_or_nothing, check_body, check_local, check_outcome};
use crate::analysis::Cfg;
use crate::ir::*;
use crate::transform::copying::cloning::is_copyable_with_edges;
use crate::transform::copying::debug_info::{no_line_of, subprogram_of};
use crate::transform::flow::dead_code::is_address_taken;
use crate::transform::flow::edges;
use crate::transform::inlining::{check_inlining, inline_call, sees_frame};
use crate::transform::regions::{self, Region, duplicate, version_loop};
use crate::verify::verify_function;
use crate::{ensure, error};

pub fn remove_edge(ctx: &mut Context, from: Block, to: Block) -> Result<()> {
    use Opcode::*;
    ensure!(ctx[from].function.is_some(), Value, "the block ", from, " is detached");
    let end = ctx.terminator(from).filter(|&end| !ctx.operand_indices(end, to.into()).is_empty());
    let end = end.ok_or_else(|| error!(Value, "there is no edge from ", from, " to ", to))?;
    let opcode = ctx[end].opcode;
    ensure!(
        matches!(opcode, Br | Switch | IndirectBr | Invoke | CallBr),
        Value,
        "an edge of a ",
        opcode,
        " cannot be removed"
    );
    edges::remove_edge(ctx, from, to);
    Ok(())
}

/// Gives the value that takes the call's place. Of the caller, only what is next to the call need be valid.
pub fn inline(ctx: &mut Context, call: Inst) -> Result<Option<Value>> {
    let (caller, callee) = check_inlining(ctx, call)?;
    checkpoint_for(2 * size_of::<InstData>() * ctx.function_insts(callee).count());
    all_or_nothing(ctx, |ctx| {
        // Where there is debug info, the calls that come along need a location.
        if let Some(subprogram) = subprogram_of(ctx, caller).filter(|_| ctx.location(call).is_none()) {
            let nowhere = no_line_of(ctx, subprogram);
            ctx.set_location(call, Some(nowhere));
        }
        Ok(inline_call(ctx, caller, call, callee))
    })
}

fn region_of(ctx: &Context, function: Global, blocks: &[Block]) -> Result<Region> {
    blocks.iter().map(|&block| check_local(ctx, block.into(), function).map(|()| block)).collect()
}

fn check_copyable(ctx: &Context, region: &Region) -> Result<()> {
    let mut insts = region.iter().flat_map(|&it| ctx.insts(it));
    match insts.find(|&it| !is_copyable_with_edges(ctx, it)) {
        Some(inst) => Err(error!(Value, "this must stay where it is, and be there once: ", inst)),
        None => Ok(()),
    }
}

pub fn clone_blocks(
    ctx: &mut Context,
    function: Global,
    blocks: &[Block],
    entered_from: &[Block],
) -> Result<Vec<(Value, Value)>> {
    let (region, entered_from) = (region_of(ctx, function, blocks)?, region_of(ctx, function, entered_from)?);
    check_body(ctx, function, verify_function)?;
    check_copyable(ctx, &region)?;
    for &from in &entered_from {
        ensure!(
            ctx.successors(from).any(|it| region.contains(&it)),
            Value,
            "no edge leads from ",
            from,
            " to these blocks"
        );
        let is_indirect = ctx.terminator(from).is_some_and(|it| ctx[it].opcode == Opcode::IndirectBr);
        ensure!(
            !is_indirect,
            Value,
            "the indirectbr of ",
            from,
            " goes by addresses, so it cannot lead to a copy"
        );
    }
    all_or_nothing(ctx, |ctx| {
        let copies = duplicate(ctx, function, &region, &entered_from)?;
        check_outcome(ctx, function).map(|()| copies)
    })
}

/// The blocks are those of a loop, with its header first.
pub fn clone_loop(
    ctx: &mut Context,
    function: Global,
    blocks: &[Block],
    condition: Value,
) -> Result<Vec<(Value, Value)>> {
    ctx.expect_type(condition, Type::I1)?;
    ctx.check_visible(condition, function)?;
    let region = region_of(ctx, function, blocks)?;
    let is_inside = condition.as_inst().and_then(|it| ctx[it].block).is_some_and(|it| region.contains(&it));
    ensure!(!is_inside, Value, "expected a condition that is known before the loop, got ", condition);
    check_body(ctx, function, verify_function)?;
    check_copyable(ctx, &region)?;
    all_or_nothing(ctx, |ctx| {
        let copies = version_loop(ctx, function, &region, condition)?;
        check_outcome(ctx, function).map(|()| copies)
    })
}

/// Without a name, it is named after the function.
pub fn outline(ctx: &mut Context, function: Global, blocks: &[Block], name: Option<&[u8]>) -> Result<Global> {
    let mut region = region_of(ctx, function, blocks)?;
    check_body(ctx, function, verify_function)?;
    for kind in [AttrKind::Naked, AttrKind::PresplitCoroutine] {
        ensure!(
            !ctx.function_has(function, kind),
            Value,
            function,
            " has ",
            kind.name(),
            ", so its code must stay in it"
        );
    }
    let header = only_way_in(ctx, function, &region)?;
    region.shift_insert(0, header);
    check_copyable(ctx, &region)?;
    if let Some(&block) = region.iter().find(|&&it| is_address_taken(ctx, it)) {
        return Err(error!(Value, block, " must stay in its function, since its address is taken"));
    }
    if let Some(inst) = region.iter().flat_map(|&it| ctx.insts(it)).find(|&it| needs_own_frame(ctx, it)) {
        return Err(error!(
            Value,
            "this belongs to the frame of ", function, ", so split its block and leave it out: ", inst
        ));
    }
    if let Some(name) = name {
        Context::check_name(name)?;
        ctx.check_definable(name)?;
        ctx.check_name_is_free(ctx[function].module, name)?;
    }
    let suggested = [ctx.name(function), b".outlined"].concat();
    all_or_nothing(ctx, |ctx| {
        let outlined = regions::outline(ctx, function, region, name.unwrap_or(&suggested))?;
        check_outcome(ctx, function)?;
        check_outcome(ctx, outlined).map(|()| outlined)
    })
}

fn only_way_in(ctx: &Context, function: Global, region: &Region) -> Result<Block> {
    let cfg = Cfg::new(ctx, function);
    let is_entered = |&&block: &&Block| {
        ctx[function].first == Some(block) || cfg.predecessors(block).any(|it| !region.contains(&it))
    };
    match region.iter().filter(is_entered).take(2).collect::<Vec<_>>()[..] {
        [&header] if cfg.is_reachable(header) => Ok(header),
        [&one, &other] => Err(error!(
            Value,
            "expected blocks with one way in, but both ", one, " and ", other, " are entered"
        )),
        _ => Err(error!(Value, "expected some blocks that the entry of ", function, " leads to")),
    }
}

fn needs_own_frame(ctx: &Context, inst: Inst) -> bool {
    use Intrinsic::{EhTypeidFor, Stackrestore, Stacksave, VaStart};
    ctx[inst].opcode == Opcode::Alloca
        || sees_frame(ctx, inst)
        || matches!(ctx.called_intrinsic(inst), Some(VaStart | Stacksave | Stackrestore | EhTypeidFor))
}
