//! Gives every function a frame of fixed, modest size. Afterwards each `alloca` is at the start of its
//! function; those that are dynamic or too large take their memory from the runtime, which can say no.

use rustc_hash::FxHashSet;

use super::long_jumps;
use crate::analysis::Cfg;
use crate::analysis::pointer_uses::{PointerUse, Verdict, all_uses};
use crate::analysis::pointers::is_lifetime_marker;
use crate::compile::attributes::returns_twice;
use crate::compile::data::static_size;
use crate::compile::helpers::{self, call_helper, describe_helper};
use crate::ir::*;

/// The bytes of `alloca` in one frame, where a thread's stack may be small.
pub const HOSTED_FRAME: u64 = 1 << 15;
/// The same in an object file.
pub const OBJECT_FRAME: u64 = 1 << 30;
/// C's functions that make a stack of the memory that they are given.
const STACK_MAKERS: [&str; 2] = ["makecontext", "sigaltstack"];
const SMALLEST_STACK: u64 = 2048;

pub fn settle(ctx: &mut Context, module: Module, budget: u64) -> Result<()> {
    long_jumps::mark_declarations(ctx, module);
    // The runtime takes the frames within a thread's stack to end in order, so no other stack may lie there.
    let makes_stacks = STACK_MAKERS.iter().any(|it| ctx.find_global(module, it.as_bytes()).is_some());
    let too_large = if makes_stacks && budget == HOSTED_FRAME { SMALLEST_STACK } else { u64::MAX };
    // A coroutine's slots outlive its frame: LLVM moves them to the heap.
    let has_own_frame = |&function: &Global| !ctx.function_has(function, AttrKind::PresplitCoroutine);
    for function in ctx.functions(module).filter(has_own_frame).collect::<Vec<_>>() {
        settle_function(ctx, function, budget, too_large)?;
    }
    if budget == HOSTED_FRAME {
        release_on_catching(ctx, module)?;
    }
    describe_helper(
        ctx,
        module,
        helpers::ALLOCA,
        &[AttrKind::NoUnwind],
        &[AttrKind::NoAlias, AttrKind::NonNull],
    );
    Ok(())
}

/// An exception skips the returns of the functions that have no landing pad, so the next one that has frees their
/// slots. They may be another program's.
fn release_on_catching(ctx: &mut Context, module: Module) -> Result<()> {
    let handling =
        ctx.functions(module).filter(|&it| ctx.global_operand(it, GlobalSlot::Personality).is_some());
    let starts = handling.flat_map(|it| ctx.blocks(it)).filter_map(|block| ctx.first_non_phi(block));
    for pad in starts.filter(|&it| ctx[it].opcode == Opcode::LandingPad).collect::<Vec<_>>() {
        let mut b = Builder::new(ctx, Position::After(pad));
        let stack = b.intrinsic_with(Intrinsic::Stacksave, &[], Some(Type::PTR), Flags::NONE)?;
        call_helper(&mut b, helpers::RELEASE_BELOW, Type::VOID, &[stack])?;
    }
    describe_helper(ctx, module, helpers::RELEASE_BELOW, &[AttrKind::NoUnwind], &[]);
    Ok(())
}

/// Takes off the stack the very large slots that legalising has added to a program.
pub fn settle_again(ctx: &mut Context, module: Module) -> Result<()> {
    for function in ctx.functions(module).collect::<Vec<_>>() {
        let Some(entry) = ctx[function].first else { continue };
        let is_large = |&it: &Inst| static_size(ctx, ctx.layout_of(function), it) > Some(HOSTED_FRAME);
        let large: Vec<Inst> = ctx.insts(entry).filter(is_large).collect();
        if !large.is_empty() {
            use_runtime(ctx, function, &large, &[])?;
        }
    }
    Ok(())
}

/// A slot of `too_large` bytes leaves the stack whatever the budget.
fn settle_function(ctx: &mut Context, function: Global, mut budget: u64, too_large: u64) -> Result<()> {
    let is_hosted = budget == HOSTED_FRAME;
    let (mut allocas, mut marks, mut landings) = (Vec::new(), Vec::new(), Vec::new());
    for inst in ctx.function_insts(function) {
        match ctx[inst].opcode {
            Opcode::Alloca => allocas.push(inst),
            Opcode::Call
                if matches!(
                    ctx.called_intrinsic(inst),
                    Some(Intrinsic::Stacksave | Intrinsic::Stackrestore)
                ) =>
            {
                marks.push(inst);
            }
            Opcode::Call if returns_twice(ctx, inst) => landings.push(inst),
            _ => {}
        }
    }
    let (layout, entry) = (ctx.layout_of(function).clone(), ctx[function].first);
    let is_late = |&alloca: &Inst| ctx[alloca].block != entry;
    let repeated =
        if allocas.iter().any(is_late) { blocks_in_loops(ctx, function) } else { FxHashSet::default() };
    let fixed_size = |alloca: Inst| {
        let Detail::Alloca { allocated, align, .. } = ctx[alloca].detail else { return None };
        let is_fresh_each_time = repeated.contains(&ctx[alloca].block?) && escapes(ctx, alloca);
        let size = static_size(ctx, &layout, alloca).filter(|_| !is_fresh_each_time)?;
        Some(if ctx.is_scalable(allocated) { 0 } else { size.saturating_add(align.bytes() / 32 * 32) })
    };
    let mut sized: Vec<_> =
        allocas.iter().map(|&alloca| (fixed_size(alloca).unwrap_or(u64::MAX), alloca)).collect();
    sized.sort_by_key(|&(size, _)| size);
    let mut moved = FxHashSet::default();
    for (size, alloca) in sized {
        // Scalars stay whatever their number, as they may become registers.
        match budget.checked_sub(size).filter(|_| size < too_large) {
            Some(left) => budget = left,
            None if size <= 16 => {}
            None => drop(moved.insert(alloca)),
        }
    }
    let (dynamic, fixed): (Vec<_>, Vec<_>) = allocas.into_iter().partition(|alloca| moved.contains(alloca));
    let needs_runtime = !dynamic.is_empty() || !marks.is_empty();
    let state = needs_runtime.then(|| use_runtime(ctx, function, &dynamic, &marks)).transpose()?;
    for call in landings {
        if ctx.called_intrinsic(call) == Some(Intrinsic::EhSjljSetjmp) {
            long_jumps::prepare_builtin(ctx, call)?;
        }
        long_jumps::restore_on_landing(ctx, call, state, is_hosted)?;
    }
    let start = ctx.function_insts(function).find(|&it| ctx[it].opcode != Opcode::Alloca);
    if let Some(start) = start {
        for alloca in fixed {
            ctx.place_inst(alloca, Position::Before(start));
        }
    }
    Ok(())
}

/// A superset: the blocks that lie, in reverse postorder, between the ends of an edge that goes back.
fn blocks_in_loops(ctx: &Context, function: Global) -> FxHashSet<Block> {
    let cfg = Cfg::new(ctx, function);
    let (mut awaited, mut passed, mut inside) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for &block in cfg.reverse_postorder() {
        awaited.extend(
            cfg.predecessors(block).filter(|&from| cfg.is_reachable(from) && !passed.contains(&from)),
        );
        if !awaited.is_empty() {
            inside.insert(block);
        }
        awaited.remove(&block);
        passed.insert(block);
    }
    inside
}

/// Whether its address may outlive the turn of the loop that made it.
pub(super) fn escapes(ctx: &Context, alloca: Inst) -> bool {
    !all_uses(ctx, alloca, |user, usage| match usage {
        PointerUse::Offset => Verdict::Follow(()),
        PointerUse::Load(_) | PointerUse::Store(_) | PointerUse::LifetimeMarker => Verdict::Accept,
        PointerUse::BulkDestination(_) | PointerUse::BulkSource(_) => Verdict::Accept,
        PointerUse::Argument(_) => {
            Verdict::accept_if(ctx[user].ty == Type::VOID && ctx.called_intrinsic(user).is_some())
        }
        PointerUse::Merge | PointerUse::Compare | PointerUse::Other => Verdict::Reject,
    })
}

/// Returns the slot of the function's state.
fn use_runtime(ctx: &mut Context, function: Global, dynamic: &[Inst], marks: &[Inst]) -> Result<Value> {
    let first = ctx.function_insts(function).next().expect("a body");
    let null = ctx.zero(Type::PTR);
    let mut b = Builder::new(ctx, Position::Before(first));
    let (state, access) = (b.alloca(Type::PTR, None, None, None)?.into(), b.access_to(Type::PTR)?);
    b.store(null, state, access)?;
    for &alloca in dynamic {
        b.position = Position::Before(alloca);
        let memory = allocate(&mut b, alloca, state)?;
        replace(b.ctx, alloca, memory)?;
    }
    for &mark in marks {
        b.position = Position::Before(mark);
        if let &[earlier] = b.ctx.call_args(mark) {
            call_helper(&mut b, helpers::RESTORE, Type::VOID, &[state, earlier])?;
        } else {
            let now = b.load(b.ctx[mark].ty, state, access)?;
            b.ctx.replace_uses(mark, now);
        }
        b.ctx.delete_inst(mark);
    }
    let leaves = |&inst: &Inst| matches!(b.ctx[inst].opcode, Opcode::Ret | Opcode::Resume);
    for exit in b.ctx.function_insts(function).filter(leaves).collect::<Vec<_>>() {
        let is_forced =
            |&it: &Inst| matches!(b.ctx[it].detail, Detail::Call { tail: Some(TailKind::MustTail), .. });
        b.position = Position::Before(b.ctx[exit].previous.filter(is_forced).unwrap_or(exit));
        call_helper(&mut b, helpers::RESTORE, Type::VOID, &[state, null])?;
    }
    Ok(state)
}

fn allocate(b: &mut Builder<'_>, alloca: Inst, state: Value) -> Result<Value> {
    let Alloca { allocated, mut count, align } = b.ctx.as_alloca(alloca).expect("an alloca");
    let each = b.layout()?.size_of(b.ctx, allocated);
    match b.ctx.scalar_bits(b.ctx.type_of(count)) {
        64 => {}
        ..64 => count = b.cast(Opcode::ZExt, count, Type::I64)?,
        _ => count = b.cast(Opcode::Trunc, count, Type::I64)?,
    }
    // Clamping the count keeps a size that is too large from wrapping round to one that is not.
    let [most, each, align] =
        [u64::MAX / each.max(1), each, align.bytes()].map(|it| b.ctx.const_i64(Type::I64, it as i64));
    let count = b.intrinsic(Intrinsic::Umin, &[count, most])?;
    let size = b.binary(Opcode::Mul, count, each, Flags::NONE)?;
    let memory = call_helper(b, helpers::ALLOCA, Type::PTR, &[state, size, align])?.into();
    match b.ctx[alloca].ty {
        Type::PTR => Ok(memory),
        other => b.cast(Opcode::AddrSpaceCast, memory, other),
    }
}

/// Lifetime markers go, as they may only name an `alloca`.
fn replace(ctx: &mut Context, alloca: Inst, memory: Value) -> Result<()> {
    let is_marker = |&user: &Inst| is_lifetime_marker(ctx, user);
    ctx.erase(ctx.users(alloca).filter_map(Value::as_inst).filter(is_marker).collect::<Vec<_>>())?;
    ctx.replace_uses(alloca, memory);
    ctx.delete_inst(alloca);
    Ok(())
}
