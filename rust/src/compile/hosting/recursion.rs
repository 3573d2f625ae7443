//! An optimiser would turn one of the calls in recursion into a loop, which checked code forbids: the stack must
//! overflow, and a trap must see each call. Inlining such a function into itself saves as many calls.

use rustc_hash::FxHashMap;

use crate::compile::attributes::add_to_function;
use crate::compile::data::add_function;
use crate::compile::helpers::CHECK_STACK;
use crate::ir::*;
use crate::passes::is_optimizable;
use crate::transform::cloning::{clone_blocks, is_copyable, is_musttail};
use crate::transform::dead_code::is_address_taken;

/// It starts the name of a function's copy, once for each level, which a trap's stack shows by the rest.
pub const COPY_PREFIX: &str = "irpy.again.";

/// Which functions are unfolded, and how far. Sizes are in instructions.
pub struct Limits {
    /// A larger function spends its time on other things than calls.
    largest: usize,
    fewest_calls: usize,
    most_levels: usize,
}

pub const FOR_LLVM: Limits = Limits { largest: 80, fewest_calls: 2, most_levels: 1 };
pub const FOR_CRANELIFT: Limits = Limits { largest: 200, fewest_calls: 1, most_levels: 3 };
/// The most that a function may come to by a second or a later level.
const LARGEST_UNFOLDED: usize = 400;

/// Returns the copies of a function that is small and calls itself a few times. It then calls the first in its own
/// place, each copy the next, and the last the function.
pub fn unfold(ctx: &mut Context, function: Global, limits: &Limits) -> Result<Vec<Global>> {
    if !ctx.is_used(function) {
        return Ok(Vec::new());
    }
    let insts: Vec<Inst> = ctx.function_insts(function).take(limits.largest + 1).collect();
    let calls: Vec<Inst> =
        insts.iter().copied().filter(|&it| ctx.called_function(it) == Some(function)).collect();
    let is_plain =
        |&it: &Inst| is_copyable(ctx, it) && !is_musttail(ctx, it) && ctx[it].opcode != Opcode::Alloca;
    let passes_copies = ctx[ctx[function].props.attributes]
        .params
        .iter()
        .any(|&set| ctx[set].iter().any(|it| it.kind() == Some(AttrKind::ByVal)));
    let is_fit = insts.len() <= limits.largest
        && (limits.fewest_calls..=4).contains(&calls.len())
        && insts.iter().all(is_plain)
        && !passes_copies
        && is_optimizable(ctx, function)
        && !ctx.function_has(function, AttrKind::NoInline)
        && !ctx.signature_of(function).vararg
        && ctx[function].props.gc.is_none()
        && ctx.global_operand(function, GlobalSlot::Personality).is_none()
        && !ctx.blocks(function).any(|it| is_address_taken(ctx, it));
    if !is_fit {
        return Ok(Vec::new());
    }
    let size = |levels: usize| insts.len() * (0..=levels as u32).map(|it| calls.len().pow(it)).sum::<usize>();
    let levels = (2..=limits.most_levels).rfind(|&it| size(it) <= LARGEST_UNFOLDED).unwrap_or(1);
    let (mut copies, mut callers) = (Vec::new(), vec![calls.clone()]);
    for level in 1..=levels {
        let (copy, map) = copy_without_check(ctx, function, level)?;
        copies.push(copy);
        callers.push(calls.iter().filter_map(|&it| map[&it.into()].as_inst()).collect());
    }
    for (calls, &copy) in callers.iter().zip(&copies) {
        calls.iter().for_each(|&call| ctx.set_operand(call, ctx.operands(call).len() - 1, copy));
    }
    Ok(copies)
}

/// With what became of each value.
fn copy_without_check(
    ctx: &mut Context,
    function: Global,
    level: usize,
) -> Result<(Global, FxHashMap<Value, Value>)> {
    let GlobalProps { value_type, attributes, calling_convention, .. } = ctx[function].props;
    let name = format!("{}{}", COPY_PREFIX.repeat(level), String::from_utf8_lossy(ctx.name(function)));
    let (copy, entry) = add_function(ctx, ctx[function].module, &name, value_type);
    ctx.edit_global(copy, |props| {
        (props.attributes, props.calling_convention) = (attributes, calling_convention)
    });
    add_to_function(ctx, copy, Attribute::Flag(AttrKind::AlwaysInline));
    let arguments = |it: Global| ctx[it].arguments.iter().map(|&argument| Value::from(argument));
    let mut map: FxHashMap<Value, Value> = arguments(function).zip(arguments(copy)).collect();
    let blocks: Vec<Block> = ctx.blocks(function).collect();
    clone_blocks(ctx, &blocks, copy, None, &mut map);
    let first = map[&blocks[0].into()].as_block().expect("a block's copy");
    Builder::new(ctx, Position::End(entry)).br(first)?;
    // The copy has no frame of its own, so the check that ends its first block is needless.
    let is_check =
        |inst: Inst| ctx.called_function(inst).is_some_and(|it| ctx.name(it) == CHECK_STACK.as_bytes());
    let skips_check =
        |branch: &Inst| ctx.as_branch(*branch).is_some_and(|it| ctx.insts(it.then).any(is_check));
    if let Some(branch) = ctx.terminator(first).filter(skips_check) {
        let never = ctx.const_bool(false);
        ctx.set_operand(branch, Branch::CONDITION, never);
    }
    Ok((copy, map))
}
