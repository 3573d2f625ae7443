//! LLVM would turn one of the calls in branching recursion into a loop, which checked code forbids: the stack must
//! overflow, and a trap must see each call. Inlining such a function into itself once saves as many calls.

use rustc_hash::FxHashMap;

use crate::compile::attributes::add_to_function;
use crate::compile::data::add_function;
use crate::compile::helpers::CHECK_STACK;
use crate::ir::*;
use crate::passes::is_optimizable;
use crate::transform::cloning::{clone_blocks, is_copyable, is_musttail};
use crate::transform::dead_code::is_address_taken;

/// It starts the name of a function's copy, which a trap's stack shows by the rest.
pub const COPY_PREFIX: &str = "irpy.again.";
/// In instructions. A larger function spends its time on other things than calls.
const LARGEST: usize = 80;

/// Returns the copy that the function now calls in its own place, if it is small and calls itself a few times.
pub fn unfold(ctx: &mut Context, function: Global) -> Result<Option<Global>> {
    let insts: Vec<Inst> = ctx.function_insts(function).take(LARGEST + 1).collect();
    let calls: Vec<Inst> =
        insts.iter().copied().filter(|&it| ctx.called_function(it) == Some(function)).collect();
    let is_plain =
        |&it: &Inst| is_copyable(ctx, it) && !is_musttail(ctx, it) && ctx[it].opcode != Opcode::Alloca;
    let passes_copies = ctx[ctx[function].props.attributes]
        .params
        .iter()
        .any(|&set| ctx[set].iter().any(|it| it.kind() == Some(AttrKind::ByVal)));
    let is_fit = insts.len() <= LARGEST
        && (2..=4).contains(&calls.len())
        && insts.iter().all(is_plain)
        && !passes_copies
        && is_optimizable(ctx, function)
        && !ctx.function_has(function, AttrKind::NoInline)
        && !ctx.signature_of(function).vararg
        && ctx[function].props.gc.is_none()
        && ctx.global_operand(function, GlobalSlot::Personality).is_none()
        && !ctx.blocks(function).any(|it| is_address_taken(ctx, it));
    if !is_fit {
        return Ok(None);
    }
    let GlobalProps { value_type, attributes, calling_convention, .. } = ctx[function].props;
    let name = format!("{COPY_PREFIX}{}", String::from_utf8_lossy(ctx.name(function)));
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
    for call in calls {
        ctx.set_operand(call, ctx.operands(call).len() - 1, copy);
    }
    // The copy has no frame of its own, so the check that ends its first block is needless.
    let is_check =
        |inst: Inst| ctx.called_function(inst).is_some_and(|it| ctx.name(it) == CHECK_STACK.as_bytes());
    let skips_check =
        |branch: &Inst| ctx.as_branch(*branch).is_some_and(|it| ctx.insts(it.then).any(is_check));
    if let Some(branch) = ctx.terminator(first).filter(skips_check) {
        let never = ctx.const_bool(false);
        ctx.set_operand(branch, Branch::CONDITION, never);
    }
    Ok(Some(copy))
}
