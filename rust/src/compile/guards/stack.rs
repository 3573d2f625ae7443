//! Puts the check for stack overflow into enough functions that little stack is used between two checks:
//! one in every cycle of calls, and one in every long chain.

use rustc_hash::{FxHashMap, FxHashSet};

use super::traps::branch_off;
use crate::compile::attributes::Attributes;
use crate::compile::data::static_size;
use crate::compile::helpers::{self, STACK_WINDOW, call_helper, describe_helper};
use crate::ir::*;

/// The estimated stack that may be used without a check.
const UNCHECKED_BYTES: u64 = 1 << 14;
/// For a return address and saved registers.
const LEAST_FRAME: u64 = 64;
/// Spilled values seldom take more, however long the function.
const MOST_SPILLED: u64 = 1 << 15;

struct Frame {
    bytes: u64,
    callees: Vec<Global>,
    /// Whether it calls anything but intrinsics.
    calls: bool,
    /// Whether it calls another program, or through a pointer, so that no walk here sees how long the chain is.
    calls_unseen: bool,
}

pub struct Guard {
    /// Three words that the runtime sets: the start of the window, the largest frame, and whether to poll.
    pub variable: Global,
    /// An estimate.
    pub largest_frame: u64,
    pub is_read: bool,
}

/// `linked` are the declarations that may stand for another program's functions.
pub fn insert(ctx: &mut Context, module: Module, linked: &[Global]) -> Result<Guard> {
    let functions: Vec<Global> = ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect();
    let linked: FxHashSet<Global> = linked.iter().copied().collect();
    let frames: FxHashMap<Global, Frame> =
        functions.iter().map(|&it| (it, estimate(ctx, it, &linked))).collect();
    let words = ctx.array_type(Type::I64, 3)?;
    let (linkage, align) = (Linkage::Internal, Some(Align::dividing(8)));
    let props = GlobalProps { linkage, align, ..GlobalProps::new(GlobalKind::Variable, words) };
    let (variable, zeros) =
        (ctx.append_global(module, b"irpy.stack_guard", Type::PTR, props), ctx.zero(words));
    ctx.set_global_operand(variable, GlobalSlot::Initializer, Some(zeros));
    let checked = choose(ctx, &functions, &frames);
    for &function in &functions {
        if checked.contains(&function) {
            add_check(ctx, function, variable.into())?;
        }
        if !checked.is_empty() {
            keep_frames(ctx, function);
        }
    }
    describe_helper(ctx, module, helpers::CHECK_STACK, &[AttrKind::Cold, AttrKind::NoUnwind], &[]);
    let largest_frame = frames.values().map(|frame| frame.bytes).max().unwrap_or(0);
    Ok(Guard { variable, largest_frame, is_read: !checked.is_empty() })
}

fn estimate(ctx: &Context, function: Global, linked: &FxHashSet<Global>) -> Frame {
    let (layout, mut spilled, mut outgoing) = (ctx.layout_of(function), 0u64, 0u64);
    let mut frame = Frame { bytes: LEAST_FRAME, callees: Vec::new(), calls: false, calls_unseen: false };
    for inst in ctx.function_insts(function) {
        let (opcode, ty) = (ctx[inst].opcode, ctx[inst].ty);
        let is_small = matches!(ctx[ty].kind, TypeKind::Void | TypeKind::Pointer(_) | TypeKind::Int(..=64));
        spilled = spilled.saturating_add(if is_small { 8 } else { layout.size_of(ctx, ty) });
        frame.bytes = frame.bytes.saturating_add(static_size(ctx, layout, inst).unwrap_or(0));
        if opcode.is_call() && ctx.called_intrinsic(inst).is_none() {
            frame.calls = true;
            let attributes = Attributes::of_call(ctx, inst);
            let copied = (0..ctx.call_args(inst).len()).filter_map(|index| attributes.copied_type(index));
            outgoing = outgoing.max(copied.map(|ty| layout.size_of(ctx, ty)).fold(0, u64::saturating_add));
            let callee = ctx.callee(inst);
            frame.calls_unseen |= callee.as_global().map_or(!callee.is_constant(), |it| linked.contains(&it));
            frame.callees.extend(ctx.called_function(inst).filter(|&callee| !ctx.is_declaration(callee)));
        }
    }
    frame.bytes = frame.bytes.saturating_add(spilled.min(MOST_SPILLED)).saturating_add(outgoing);
    frame
}

fn choose(ctx: &Context, functions: &[Global], frames: &FxHashMap<Global, Frame>) -> FxHashSet<Global> {
    let is_called_indirectly = |&function: &Global| {
        let is_callee = |slot| {
            let call = ctx.user(slot).as_inst().filter(|&user| ctx.called_function(user) == Some(function));
            call.is_some_and(|call| ctx.use_index(slot) + 1 == ctx.operands(call).len())
        };
        frames[&function].calls && !ctx.uses(function).all(is_callee)
    };
    let mut checked: FxHashSet<Global> = functions.iter().copied().filter(is_called_indirectly).collect();
    // What a call to each function uses up to the next check; `None` while the walk is inside it.
    let mut depths = FxHashMap::<Global, Option<u64>>::default();
    let mut pending: Vec<(Global, bool)> = functions.iter().map(|&function| (function, false)).collect();
    while let Some((function, is_leaving)) = pending.pop() {
        let frame = &frames[&function];
        match depths.get(&function) {
            _ if is_leaving => {
                let below = frame.callees.iter().filter_map(|callee| depths[callee]).max().unwrap_or(0);
                let depth = frame.bytes.saturating_add(below);
                if frame.calls_unseen || (depth > UNCHECKED_BYTES && frame.calls) {
                    checked.insert(function);
                }
                depths.insert(function, Some(if checked.contains(&function) { 0 } else { depth }));
            }
            Some(Some(_)) => {}
            Some(None) => drop(checked.insert(function)),
            None => {
                depths.insert(function, None);
                pending.push((function, true));
                pending.extend(frame.callees.iter().map(|&callee| (callee, false)));
            }
        }
    }
    checked
}

fn add_check(ctx: &mut Context, function: Global, guard: Value) -> Result<()> {
    let first =
        ctx.function_insts(function).find(|&inst| ctx[inst].opcode != Opcode::Alloca).expect("a terminator");
    let size = ctx.const_i64(Type::I64, STACK_WINDOW as i64);
    let mut b = Builder::new(ctx, Position::Before(first));
    let here = b.intrinsic_with(Intrinsic::Stacksave, &[], Some(Type::PTR), Flags::NONE)?;
    let here = b.cast(Opcode::PtrToInt, here, Type::I64)?;
    // A signal handler closes the window.
    let window = b.load(Type::I64, guard, Access { volatile: true, ..b.access_to(Type::I64)? })?;
    let distance = b.binary(Opcode::Sub, here, window.into(), Flags::NONE)?;
    let is_outside = b.icmp(IntPredicate::Uge, distance, size)?;
    let (detour, rest) = branch_off(ctx, first, is_outside)?;
    let mut b = Builder::new(ctx, Position::End(detour));
    call_helper(&mut b, helpers::CHECK_STACK, Type::VOID, &[guard])?;
    b.br(rest).map(drop)
}

/// Endless recursion must overflow the stack on every engine, so it may not become a loop.
fn keep_frames(ctx: &mut Context, function: Global) {
    for call in ctx.function_insts(function).filter(|&it| ctx[it].opcode == Opcode::Call).collect::<Vec<_>>()
    {
        if let Detail::Call { function_type, site, tail: None | Some(TailKind::Tail) } = ctx[call].detail
            && !ctx[site].calling_convention.promises_tail_calls()
            && ctx.called_function(call).is_none_or(|callee| !ctx.is_declaration(callee))
        {
            ctx.set_detail(call, Detail::Call { function_type, site, tail: Some(TailKind::NoTail) });
        }
    }
}
