//! Frees an array that never leaves its function when the next takes its place, or the function returns. A loop that
//! makes such arrays then needs memory for one.

use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::compile::attributes::returns_twice;
use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::ssa::Temporaries;

/// Each costs a call at every return.
const MOST_CALLS: usize = 4096;

pub fn free_early(ctx: &mut Context, function: Global, allocator: Global) -> Result<()> {
    let is_temporary = |&it: &Inst| {
        ctx[it].opcode == Opcode::Call
            && ctx[it].ty == Type::PTR
            && ctx.called_function(it) == Some(allocator)
            && is_only_accessed(ctx, it)
    };
    let insts = || ctx.function_insts(function);
    let returns: Vec<Inst> = insts().filter(|&it| ctx[it].opcode == Opcode::Ret).collect();
    let arrays: Vec<Inst> = insts().filter(is_temporary).take(MOST_CALLS / returns.len().max(1)).collect();
    let is_unruly = |it: Inst| returns_twice(ctx, it) || is_musttail(ctx, it);
    if arrays.is_empty() || insts().any(is_unruly) || ctx.function_has(function, AttrKind::PresplitCoroutine)
    {
        return Ok(());
    }
    let (mut slots, null) = (Temporaries::default(), ctx.zero(Type::PTR));
    for array in arrays {
        let slot = slots.add(ctx, function, Type::PTR);
        Unchecked::new(ctx, Position::After(slot.as_inst().expect("an alloca"))).store(
            null,
            slot,
            Access::default(),
        );
        for &before in returns.iter().chain([&array]) {
            let mut b = Builder::before(ctx, before);
            let earlier = b.load(Type::PTR, slot, Access::default())?;
            call_helper(&mut b, helpers::FREE_ARRAY, Type::VOID, &[earlier.into()])?;
        }
        Unchecked::new(ctx, Position::After(array)).store(array.into(), slot, Access::default());
    }
    slots.promote(ctx, function);
    describe_helper(ctx, ctx[function].module, helpers::FREE_ARRAY, &[AttrKind::NoUnwind], &[]);
    Ok(())
}

/// With no phi among its uses, none can be of an earlier turn's array.
fn is_only_accessed(ctx: &Context, data: Inst) -> bool {
    all_uses(ctx, data, |_, how| match how {
        PointerUse::Offset => Verdict::Follow(()),
        PointerUse::Load(_) | PointerUse::Store(_) => Verdict::Accept,
        PointerUse::BulkDestination(_) | PointerUse::BulkSource(_) => Verdict::Accept,
        _ => Verdict::Reject,
    })
}
