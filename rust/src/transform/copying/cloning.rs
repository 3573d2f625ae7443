//! Copying instructions and regions of blocks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::demands::NO_COPYING;
use crate::ir::*;

/// Whether an instruction may be there twice, or in another function.
pub fn is_copyable(ctx: &Context, inst: Inst) -> bool {
    use Opcode::*;
    match ctx[inst].opcode {
        _ if ctx[inst].ty == Type::TOKEN => false,
        Call => !is_musttail(ctx, inst) && !NO_COPYING.iter().any(|&it| ctx.call_has(inst, it)),
        pure_opcodes!() | division_opcodes!() | Phi => true,
        Alloca | Load | Store | Fence | CmpXchg | AtomicRmw | VaArg => true,
        Ret | Br | Switch | Unreachable => true,
        IndirectBr | Invoke | CallBr => false,
        LandingPad | Resume | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => false,
    }
}

/// As `is_copyable`, for an edit that also mends the edges and the landing pads of exceptions.
pub fn is_copyable_with_edges(ctx: &Context, inst: Inst) -> bool {
    match ctx[inst].opcode {
        _ if ctx[inst].ty == Type::TOKEN => false,
        Opcode::Invoke => !NO_COPYING.iter().any(|&it| ctx.call_has(inst, it)),
        Opcode::LandingPad | Opcode::Resume => true,
        _ => is_copyable(ctx, inst),
    }
}

/// A copy of `inst` on the operands that `map` gives, without the metadata that holds of the original alone.
pub fn clone_mapped(ctx: &mut Context, inst: Inst, map: &FxHashMap<Value, Value>) -> Inst {
    signal_point_at(inst.index());
    let mut operands = SmallVec::<[Value; 4]>::from_slice(ctx.operands(inst));
    for operand in &mut operands {
        *operand = match operand.as_metadata().map(|md| &ctx[md].content) {
            Some(Metadata::Value(named)) => map.get(named).map_or(*operand, |&it| ctx.md_value(it).into()),
            _ => map.get(operand).copied().unwrap_or(*operand),
        };
    }
    let copy = ctx.clone_inst_with(inst, &operands);
    drop_unique_metadata(ctx, copy);
    copy
}

/// Takes from a copy the metadata that holds of the original alone.
pub fn drop_unique_metadata(ctx: &mut Context, copy: Inst) {
    const UNIQUE: [MdKind; 3] =
        [MdKind::fixed("noalias"), MdKind::fixed("alias.scope"), MdKind::fixed("DIAssignID")];
    for kind in UNIQUE {
        if ctx.attachment(copy, kind).is_some() {
            ctx.set_attachment(copy, kind, None);
        }
    }
}

/// Copies blocks into `function`, and adds them and their instructions to `map`. An instruction that `map`
/// has already is left out.
pub fn clone_blocks(
    ctx: &mut Context,
    blocks: &[Block],
    function: Global,
    before: Option<Block>,
    map: &mut FxHashMap<Value, Value>,
) -> Vec<Block> {
    let copies: Vec<Block> = blocks.iter().map(|_| ctx.add_block(function, b"", before)).collect();
    map.extend(blocks.iter().zip(&copies).map(|(&block, &copy)| (Value::from(block), Value::from(copy))));
    let mut forward = Vec::new();
    for (&block, &new) in blocks.iter().zip(&copies) {
        for inst in ctx.insts(block).collect::<Vec<_>>() {
            if !map.contains_key(&inst.into()) {
                let copy = clone_mapped(ctx, inst, map);
                ctx.place_inst(copy, Position::End(new));
                let unmapped = ctx
                    .operands(inst)
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.as_inst().is_some() && !map.contains_key(it));
                forward.extend(unmapped.map(|(index, &operand)| (copy, index, operand)));
                map.insert(inst.into(), copy.into());
            }
        }
    }
    for (copy, index, operand) in forward {
        map.get(&operand).into_iter().for_each(|&it| ctx.set_operand(copy, index, it));
    }
    copies
}

/// Such a call must stay where it is, just before its `ret`.
pub fn is_musttail(ctx: &Context, inst: Inst) -> bool {
    ctx.as_call(inst).is_some_and(|call| call.tail == Some(TailKind::MustTail))
}
