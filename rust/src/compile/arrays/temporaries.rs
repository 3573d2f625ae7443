//! Frees an array that nothing keeps when the next takes its place, or the function returns. A loop that
//! makes such arrays then needs memory for one.

use super::confined::Confinement;
use crate::compile::attributes::returns_twice;
use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::ir::ndarray::DATA;
use crate::ir::*;
use crate::transform::cloning::is_musttail;
use crate::transform::ssa::Temporaries;

/// Each costs a call at every return.
const MOST_CALLS: usize = 4096;

pub fn free_early(ctx: &mut Context, function: Global, confinement: &mut Confinement) -> Result<()> {
    let insts = || ctx.function_insts(function);
    let returns: Vec<Inst> = insts().filter(|&it| ctx[it].opcode == Opcode::Ret).collect();
    let mut arrays = confinement.arrays_of(ctx, function);
    arrays.truncate(MOST_CALLS / returns.len().max(1));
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
        let is_address = ctx[array].ty == Type::PTR;
        let next = ctx[array].next.expect("a terminator follows");
        let mut b = Unchecked::new(ctx, Position::Before(next));
        let data = if is_address { array.into() } else { b.extract_value(Type::PTR, array.into(), &[DATA]) };
        b.store(data, slot, Access::default());
    }
    slots.promote(ctx, function);
    describe_helper(ctx, ctx[function].module, helpers::FREE_ARRAY, &[AttrKind::NoUnwind], &[]);
    Ok(())
}
