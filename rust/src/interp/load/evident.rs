//! Promises that a function's own code shows to be kept, given that its callees keep theirs.
//!
//! Optimisers infer most promises in just this way, so most need no watch at run time.

use rustc_hash::FxHashSet;

use super::conduct::pointer_promise;
use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::analysis::pointers::is_lifetime_marker;
use crate::interp::promises::PointerPromise;
use crate::ir::attributes::payload::MemoryEffects;
use crate::ir::*;

/// How many values the search for a pointer's origins may visit.
const MOST_VISITS: usize = 256;
/// Of the bits of `Captures`.
const ADDRESS: u64 = 3;

fn promised_to_callee(ctx: &Context, call: Inst, index: usize) -> PointerPromise {
    let theirs = ctx.called_function(call).map(|callee| ctx.attributes_of(callee).param(index));
    pointer_promise(ctx, &[ctx[ctx.site_of(call).attributes].param(index), theirs.unwrap_or_default()], index)
}

/// Of the accesses, captures and freeing that `promise` rules out.
pub(super) fn keeps_pointer_promise(ctx: &Context, parameter: Value, promise: &PointerPromise) -> bool {
    let allows = |accesses: u64| Verdict::accept_if(accesses & !promise.accesses == 0);
    let is_subtraction = |it: Value| it.as_inst().is_some_and(|it| ctx[it].opcode == Opcode::Sub);
    all_uses(ctx, parameter, |user, usage| match usage {
        PointerUse::Load(_) | PointerUse::BulkSource(_) => allows(1),
        PointerUse::Store(_) | PointerUse::BulkDestination(_) => allows(2),
        PointerUse::Offset | PointerUse::Merge => Verdict::Follow(()),
        PointerUse::Compare | PointerUse::LifetimeMarker => Verdict::Accept,
        PointerUse::Argument(index) => {
            let theirs = promised_to_callee(ctx, user, index);
            let accesses = theirs.accesses & ctx.call_memory(user).access(MemoryEffects::ARGUMENTS);
            let may_free = theirs.may_free && accesses & 2 != 0 && !ctx.call_has(user, AttrKind::NoFree);
            let (elsewhere, by_result) = (theirs.captures.0 >> 4, theirs.captures.0 & 15);
            // A result that is a copy is followed.
            let returned = if by_result & !ADDRESS != 0 { ADDRESS } else { 0 };
            match allows(accesses) {
                _ if (elsewhere | by_result & ADDRESS & !returned) & !(promise.captures.0 >> 4 & ADDRESS)
                    != 0 =>
                {
                    Verdict::Reject
                }
                _ if may_free && !promise.may_free => Verdict::Reject,
                Verdict::Accept if returned != 0 => Verdict::Follow(()),
                verdict => verdict,
            }
        }
        PointerUse::Other if ctx[user].opcode == Opcode::Ret => {
            Verdict::accept_if(promise.captures.0 & 15 == 15)
        }
        // What comes back from an integer has no label anyway.
        PointerUse::Other if matches!(ctx[user].opcode, Opcode::PtrToInt | Opcode::PtrToAddr) => {
            Verdict::accept_if(promise.captures.0 >> 4 & ADDRESS != 0 || ctx.users(user).all(is_subtraction))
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
            // The inaccessible effects of intrinsics such as `llvm.assume` only keep them in place.
            let is_intrinsic = ctx.called_intrinsic(inst).is_some();
            let elsewhere = [MemoryEffects::OTHER, MemoryEffects::INACCESSIBLE];
            elsewhere
                .into_iter()
                .take(if is_intrinsic { 1 } else { 2 })
                .all(|location| accepts(Err(location), effects.access(location)))
                && ctx.call_args(inst).iter().enumerate().all(|(index, &value)| {
                    ctx.address_space(ctx.type_of(value)).is_none() || {
                        let promised = promised_to_callee(ctx, inst, index);
                        accepts(Ok(value), of_arguments & promised.accesses | u64::from(promised.is_by_value))
                    }
                })
        }
        (pure_opcodes!() | division_opcodes!() | terminator_opcodes!(), _) => true,
        (Opcode::Alloca | Opcode::Fence | Opcode::Phi | Opcode::Call, _) => true,
        (Opcode::LandingPad | Opcode::CatchPad | Opcode::CleanupPad, _) => true,
        _ => false,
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
                _ => origin.is_constant(),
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
