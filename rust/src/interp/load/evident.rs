//! Promises that a function's own code shows to be kept, given that its callees keep theirs.
//!
//! Optimisers infer most promises in just this way, so most need no watch at run time.

use rustc_hash::FxHashSet;

use super::conduct::pointer_promise;
use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::analysis::pointers::is_lifetime_marker;
use crate::interp::promises::PointerPromise;
use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::{AttrKind, Context, Global, Inst, Opcode, Value, ValueKind};

/// How many values the search for a pointer's origins may visit.
const MOST_VISITS: usize = 64;

fn promised_to_callee(ctx: &Context, call: Inst, index: usize) -> PointerPromise {
    let theirs = ctx.called_function(call).map(|callee| ctx.attributes_of(callee).param(index));
    pointer_promise(ctx, &[ctx[ctx.site_of(call).attributes].param(index), theirs.unwrap_or_default()], index)
}

/// Of the accesses, captures and freeing that `promise` rules out.
pub(super) fn keeps_pointer_promise(ctx: &Context, parameter: Value, promise: &PointerPromise) -> bool {
    let allows = |accesses: u64| Verdict::accept_if(accesses & !promise.accesses == 0);
    all_uses(ctx, parameter, |user, usage| match usage {
        PointerUse::Load(_) | PointerUse::BulkSource(_) => allows(1),
        PointerUse::Store(_) | PointerUse::BulkDestination(_) => allows(2),
        PointerUse::Offset | PointerUse::Merge => Verdict::Follow(()),
        PointerUse::Compare | PointerUse::LifetimeMarker => Verdict::Accept,
        PointerUse::Argument(index) => {
            let theirs = promised_to_callee(ctx, user, index);
            let accesses = theirs.accesses & ctx.call_memory(user).access(MemoryEffects::ARGUMENTS);
            let may_free = theirs.may_free && accesses & 2 != 0 && !ctx.call_has(user, AttrKind::NoFree);
            if theirs.captures.0 != 0 || (may_free && !promise.may_free) {
                Verdict::Reject
            } else {
                allows(accesses)
            }
        }
        PointerUse::Other => Verdict::Reject,
    })
}

/// Whether `accepts` holds for each value that `pointer` may be derived from, but for stack slots.
fn all_origins(ctx: &Context, pointer: Value, mut accepts: impl FnMut(Value) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) || value.as_block().is_some() {
            continue;
        }
        let constant_base = value.as_constant().and_then(|it| ctx.constant_operands(it).first().copied());
        match value.as_inst().map(|inst| (ctx[inst].opcode, ctx.operands(inst))) {
            _ if seen.len() > MOST_VISITS => return false,
            Some((Opcode::Alloca, _)) => {}
            Some((Opcode::GetElementPtr, operands)) => pending.push(operands[0]),
            Some((Opcode::Select, operands)) => pending.extend(&operands[1..]),
            Some((Opcode::Phi, operands)) => pending.extend(operands),
            None if let Some(base) = constant_base => pending.push(base),
            _ if accepts(value) => {}
            _ => return false,
        }
    }
    true
}

/// Whether `accepts` holds for all that the function does to memory: a pointer or else a location of
/// `MemoryEffects`, and the accesses.
fn all_effects(ctx: &Context, function: Global, accepts: impl Fn(Result<Value, usize>, u64) -> bool) -> bool {
    ctx.function_insts(function).all(|inst| match (ctx[inst].opcode, ctx.operands(inst)) {
        (Opcode::Load, &[pointer]) => accepts(Ok(pointer), 1),
        (Opcode::Store, &[_, pointer]) => accepts(Ok(pointer), 2),
        (Opcode::AtomicRmw | Opcode::CmpXchg, &[pointer, ..]) => accepts(Ok(pointer), 3),
        (Opcode::Call | Opcode::Invoke, _) if !is_lifetime_marker(ctx, inst) => {
            let effects = ctx.call_memory(inst);
            let of_arguments = effects.access(MemoryEffects::ARGUMENTS);
            let elsewhere = [MemoryEffects::OTHER, MemoryEffects::INACCESSIBLE];
            elsewhere.into_iter().all(|location| accepts(Err(location), effects.access(location)))
                && ctx.call_args(inst).iter().enumerate().all(|(index, &value)| {
                    ctx.address_space(ctx.type_of(value)).is_none()
                        || accepts(Ok(value), of_arguments & promised_to_callee(ctx, inst, index).accesses)
                })
        }
        (Opcode::VaArg, _) => false,
        _ => true,
    })
}

pub(super) fn keeps_memory_promise(ctx: &Context, function: Global, promised: MemoryEffects) -> bool {
    all_effects(ctx, function, |place, accesses| {
        let allows = |location| accesses & !promised.access(location) == 0;
        let anywhere = allows(MemoryEffects::ARGUMENTS) && allows(MemoryEffects::OTHER);
        match place {
            Err(location) => allows(location),
            Ok(_) if anywhere => true,
            Ok(pointer) => all_origins(ctx, pointer, |origin| match origin.kind() {
                ValueKind::Argument(_) => allows(MemoryEffects::ARGUMENTS),
                ValueKind::Global(global) => allows(MemoryEffects::OTHER) || ctx[global].props.constant,
                _ => origin.is_constant() && allows(MemoryEffects::OTHER),
            }),
        }
    })
}

/// Whether a `noalias` on `parameter` can't be broken: the function writes nothing, or uses no other pointer.
pub(super) fn touches_only_through(ctx: &Context, function: Global, parameter: Value) -> bool {
    let is_own = |place: Result<Value, usize>, own: Option<Value>| match place {
        Ok(pointer) => all_origins(ctx, pointer, |origin| Some(origin) == own),
        Err(location) => location == MemoryEffects::INACCESSIBLE,
    };
    // Each parameter takes a pass over the function.
    ctx[function].arguments.len() <= 16
        && (all_effects(ctx, function, |place, accesses| accesses & 2 == 0 || is_own(place, None))
            || all_effects(ctx, function, |place, accesses| accesses == 0 || is_own(place, Some(parameter))))
}
