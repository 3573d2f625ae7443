//! Values whose definitions change: several that stand for one variable, and one that moves to a stack slot.

use rustc_hash::FxHashMap;

use super::{Temporaries, uses_outside};
use crate::analysis::Cfg;
use crate::ir::*;
use crate::transform::flow::dead_code::replace_inst;
use crate::transform::flow::edges::only_predecessor;
use crate::{ensure, error};

/// The first instruction before which an instruction's or an argument's value exists, and code may go. The edge
/// from an `invoke` gets a block if it needs one. `None` for a phi before a `catchswitch`, and in unfinished code.
pub fn place_after(ctx: &mut Context, value: Value) -> Option<Inst> {
    let Some(inst) = value.as_inst() else { return ctx.function_insts(ctx.function_of(value)?).next() };
    let block = ctx[inst].block?;
    if ctx[inst].opcode.is_terminator() {
        let normal = ctx.inst_successors(inst).next()?;
        let is_own = only_predecessor(ctx, normal).is_some() && ctx.phis(normal).next().is_none();
        let own = if is_own { normal } else { ctx.split_edge(block, normal) };
        return ctx[own].first;
    }
    let next = if ctx[inst].opcode == Opcode::Phi { ctx.first_non_phi(block)? } else { ctx[inst].next? };
    if ctx[next].opcode.is_eh_pad() { ctx[next].next } else { Some(next) }
}

/// `place_after` for many values. It walks a block's phis once, so what goes after them keeps its order.
#[derive(Default)]
pub struct Places(FxHashMap<Block, Inst>);

impl Places {
    pub fn after(&mut self, ctx: &mut Context, value: Value) -> Result<Inst> {
        let is_callbr = value.as_inst().is_some_and(|it| ctx[it].opcode == Opcode::CallBr);
        ensure!(!is_callbr, Unsupported, "the result of a callbr, ", value, ", is defined on several edges");
        let block = value.as_inst().filter(|&it| ctx[it].opcode == Opcode::Phi).and_then(|it| ctx[it].block);
        let known = block.and_then(|it| self.0.get(&it).copied());
        let place = known.or_else(|| place_after(ctx, value));
        self.0.extend(block.zip(place));
        place.ok_or_else(|| error!(Value, "no code can follow ", value, " in its block"))
    }
}

/// So that a phi which takes one of these values has a place to read it on its edge.
fn split_edges_after(ctx: &mut Context, values: impl Iterator<Item = Value>) {
    for inst in values.filter_map(Value::as_inst) {
        if ctx[inst].opcode.is_terminator() {
            place_after(ctx, inst.into());
        }
    }
}

/// Each list has the definitions of one variable, and no value is in two. Every reachable use of one of them gets
/// the latest that ran, or poison. A failure leaves the function half edited.
///
/// Uses in the blocks that `is_settled` accepts are known to be right, and are left alone.
pub fn repair_ssa(
    ctx: &mut Context,
    function: Global,
    variables: &[Vec<Value>],
    is_settled: impl Fn(Block) -> bool,
) -> Result<()> {
    let is_in_doubt = |&value: &Value| !uses_outside(ctx, value, false, &is_settled).is_empty();
    let doubtful: Vec<&Vec<Value>> = variables.iter().filter(|all| all.iter().any(is_in_doubt)).collect();
    split_edges_after(ctx, doubtful.iter().copied().flatten().copied());
    let (cfg, mut temporaries) = (Cfg::new(ctx, function), Temporaries::default());
    let mut settings = Vec::new();
    for definitions in doubtful {
        let slot = temporaries.add(ctx, function, ctx.type_of(definitions[0]));
        for &value in definitions {
            let uses = uses_outside(ctx, value, false, |it| is_settled(it) || !cfg.is_reachable(it));
            Temporaries::reload(ctx, slot, &uses);
            settings.push((slot, value));
        }
    }
    // Only now, so that each store comes before the loads that follow its value.
    let mut places = Places::default();
    for (slot, value) in settings {
        let place = places.after(ctx, value)?;
        Temporaries::set(ctx, slot, value, place);
    }
    let is_done = temporaries.promote_leaving_phis(ctx, function);
    ensure!(
        is_done,
        Value,
        "placing the phis of so many variables at once would take too long; repair fewer at a time"
    );
    Ok(())
}

/// A stack slot at the start of a function, for a value.
pub fn slot_for(ctx: &mut Context, function: Global, value: Value) -> Result<(Inst, Access)> {
    let (first, ty) = (ctx.function_insts(function).next().expect("a body"), ctx.type_of(value));
    let mut builder = Builder::new(ctx, Position::Before(first));
    let (slot, access) = (builder.alloca(ty, None, None, None)?, builder.access_to(ty)?);
    if !ctx.name(value).is_empty() {
        let name = [ctx.name(value), b".slot"].concat();
        ctx.set_name(slot, &name);
    }
    Ok((slot, access))
}

/// Gives each value a slot, which its uses load. A phi goes: its predecessors store, and one load takes its
/// place. A failure leaves the function half edited.
pub fn demote(ctx: &mut Context, function: Global, values: &[Value]) -> Result<Vec<Inst>> {
    let as_phi = |ctx: &Context, value: Value| value.as_inst().filter(|&it| ctx[it].opcode == Opcode::Phi);
    let incoming = values.iter().filter_map(|&it| as_phi(ctx, it)).flat_map(|phi| ctx.operands(phi));
    let involved: Vec<Value> = values.iter().chain(incoming).copied().collect();
    split_edges_after(ctx, involved.into_iter());
    let (mut slots, mut phis, mut places) = (Vec::new(), Vec::new(), Places::default());
    for &value in values {
        let (slot, access) = slot_for(ctx, function, value)?;
        slots.push(slot);
        if let Some(phi) = as_phi(ctx, value) {
            phis.push((phi, slot, access));
            continue;
        }
        let uses = uses_outside(ctx, value, false, |it| ctx[it].function.is_none());
        Temporaries::reload_with(ctx, slot.into(), access, &uses);
        let place = places.after(ctx, if value.as_inst().is_some() { value } else { slot.into() })?;
        Unchecked::before(ctx, place).store(value, slot.into(), access);
    }
    for &(phi, slot, access) in &phis {
        let mut entries: Vec<(Value, Block)> = ctx.incoming(phi).collect();
        entries.sort_unstable_by_key(|&(_, from)| from);
        entries.dedup();
        for (value, from) in entries {
            let end = ctx.terminator(from).expect("a predecessor");
            Unchecked::before(ctx, end).store(value, slot.into(), access);
        }
    }
    for (phi, slot, access) in phis {
        let (place, ty) = (places.after(ctx, phi.into())?, ctx[phi].ty);
        let load = Unchecked::before(ctx, place).load(ty, slot.into(), access);
        ctx.take_name(load, phi);
        replace_inst(ctx, phi, load.into());
    }
    Ok(slots)
}

/// The lifetime markers of a slot that is otherwise only loaded and stored, as its own type; or else another user.
pub fn markers_of_promotable(ctx: &Context, slot: Inst) -> Result<Vec<Inst>, Value> {
    let allocated = ctx.as_alloca(slot).ok_or(slot)?.allocated;
    let mut markers = Vec::new();
    for (user, index) in ctx.uses(slot).map(|it| (ctx.user(it), ctx.use_index(it))) {
        let inst = user.as_inst().ok_or(user)?;
        let is_whole = |ty: Type, access: Access| ty == allocated && access.is_simple();
        let is_read = ctx.as_load(inst).is_some_and(|it| is_whole(it.ty, it.access));
        let is_written = ctx
            .as_store(inst)
            .is_some_and(|it| index == Store::POINTER && is_whole(ctx.type_of(it.value), it.access));
        if is_lifetime_marker(ctx, inst) {
            markers.push(inst);
        } else if !is_read && !is_written {
            return Err(user);
        }
    }
    Ok(markers)
}

pub fn is_lifetime_marker(ctx: &Context, inst: Inst) -> bool {
    ctx[inst].opcode == Opcode::Call
        && matches!(ctx.called_intrinsic(inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}
