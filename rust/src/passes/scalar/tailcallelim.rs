//! Makes a loop of a function's calls of itself whose results it returns, at once or after one sum or product.

use crate::analysis::loops::only;
use crate::ir::*;
use crate::transform::cloning::is_copyable;
use crate::transform::dead_code::{is_address_taken, remove_unreachable_blocks};
use crate::transform::phis::{incoming_value, insert_phi, remove_incoming};

/// How many instructions may lie between a call and the end of its block.
const MAX_FOLLOWING: usize = 8;

struct TailCall {
    call: Inst,
    /// What combines its result with another value.
    combination: Option<Inst>,
}

pub fn run(ctx: &mut Context, _: &DataLayout, function: Global) {
    if !ctx.is_used(function) {
        return;
    }
    let is_own = |&it: &Inst| ctx[it].opcode == Opcode::Call && ctx.called_function(it) == Some(function);
    let calls: Vec<Inst> = ctx.function_insts(function).filter(is_own).collect();
    let mut tails: Vec<TailCall> = calls.into_iter().filter_map(|it| tail_call(ctx, function, it)).collect();
    if tails.is_empty() || !can_reuse_frame(ctx, function) {
        return;
    }
    let opcode = tails.iter().find_map(|it| Some(ctx[it.combination?].opcode));
    tails.retain(|it| it.combination.is_none_or(|it| Some(ctx[it].opcode) == opcode));

    let header = ctx[function].first.expect("a body");
    let entry = ctx.add_block(function, b"", Some(header));
    Unchecked::new(ctx, Position::End(entry)).br(header);
    let parameters = ctx[function].arguments.clone();
    let phis: Vec<Inst> = parameters.iter().map(|&it| insert_phi(ctx, header, ctx.type_of(it))).collect();
    for (&parameter, &phi) in parameters.iter().zip(&phis) {
        ctx.replace_uses(parameter, phi);
        ctx.push_incoming(phi, parameter.into(), entry);
    }
    let ty = ctx.signature_of(function).ret;
    let total = opcode.map(|opcode| {
        let neutral = ctx.const_i64(ty, neutral(opcode).expect("it was checked"));
        let phi = insert_phi(ctx, header, ty);
        ctx.push_incoming(phi, neutral, entry);
        (opcode, phi)
    });
    for tail in tails {
        jump_back(ctx, &tail, header, &phis, total);
    }
    if let Some((opcode, total)) = total {
        for end in
            ctx.function_insts(function).filter(|&it| ctx[it].opcode == Opcode::Ret).collect::<Vec<_>>()
        {
            let result = ctx.operand(end, 0);
            let whole = Unchecked::before(ctx, end).binary(opcode, total.into(), result, Flags::NONE);
            ctx.set_operand(end, 0, whole);
        }
    }
    remove_unreachable_blocks(ctx, function);
}

/// For the operations whose operands may be taken in any order.
fn neutral(opcode: Opcode) -> Option<i64> {
    match opcode {
        Opcode::Add | Opcode::Or | Opcode::Xor => Some(0),
        Opcode::Mul => Some(1),
        Opcode::And => Some(-1),
        _ => None,
    }
}

/// Whether nothing belongs to one call alone: a slot, a copied argument, or a promise that holds for its duration.
fn can_reuse_frame(ctx: &Context, function: Global) -> bool {
    use AttrKind::*;
    let is_of_value =
        |it: &Attribute| matches!(it.kind(), Some(NoUndef | SExt | ZExt | NonNull | Alignment | Range));
    let attributes = ctx.attributes_of(function);
    let is_plain = |inst: Inst| {
        let is_scoped = [MdKind::fixed("noalias"), MdKind::fixed("alias.scope")]
            .iter()
            .any(|&it| ctx.attachment(inst, it).is_some());
        let sees_frame = ctx.called_intrinsic(inst).is_some()
            && !ctx.is_safe_to_speculate(inst)
            && ctx[inst].ty != Type::VOID;
        is_copyable(ctx, inst) && ctx[inst].opcode != Opcode::Alloca && !is_scoped && !sees_frame
    };
    attributes.params.iter().all(|&set| ctx[set].iter().all(is_of_value))
        && !ctx.is_interposable(function)
        && !ctx.signature_of(function).vararg
        && ctx[function].props.gc.is_none()
        && !ctx[attributes.function].iter().any(
            |it| matches!(it, Attribute::String { key, value } if **key == *b"disable-tail-calls" && **value == *b"true"),
        )
        && !ctx.blocks(function).any(|it| is_address_taken(ctx, it))
        && ctx.function_insts(function).all(is_plain)
}

fn tail_call(ctx: &Context, function: Global, call: Inst) -> Option<TailCall> {
    let (block, site) = (ctx[call].block?, ctx.site_of(call));
    let is_direct = ctx.as_call(call).is_some_and(|it| {
        matches!(it.tail, None | Some(TailKind::Tail)) && it.function_type == ctx[function].props.value_type
    });
    let passes_copy = (0..ctx.call_args(call).len())
        .any(|index| ctx.find_call_attr(call, |it| it.param(index), AttrKind::ByVal).is_some());
    if !is_direct
        || passes_copy
        || !site.bundles.is_empty()
        || site.calling_convention != ctx[function].props.calling_convention
    {
        return None;
    }
    let end = ctx.terminator(block)?;
    let returned = returned_value(ctx, block, end)?;
    let combination = returned.filter(|&it| it != call.into()).map(Value::as_inst);
    let combination = match combination {
        None => None,
        Some(inst) => Some(inst.filter(|&it| {
            neutral(ctx[it].opcode).is_some()
                && ctx[it].block == Some(block)
                && ctx.has_one_use(it)
                && ctx.has_one_use(call)
                && only(ctx.users(call)) == Some(it.into())
        })?),
    };
    // What follows the call will run before it.
    let following = std::iter::successors(ctx[call].next, |&it| ctx[it].next).take_while(|&it| it != end);
    let can_precede = |(count, inst): (usize, Inst)| {
        count < MAX_FOLLOWING
            && (Some(inst) == combination
                || ctx.is_safe_to_speculate(inst)
                    && !ctx.may_read_memory(inst)
                    && ctx[inst].opcode != Opcode::Call
                    && !ctx.operands(inst).contains(&call.into()))
    };
    following.enumerate().all(can_precede).then_some(TailCall { call, combination })
}

/// What the function returns after `block`, if it does nothing more.
fn returned_value(ctx: &Context, block: Block, end: Inst) -> Option<Option<Value>> {
    let Some(next) = ctx.match_jump(end) else {
        return (ctx[end].opcode == Opcode::Ret).then(|| ctx.operands(end).first().copied());
    };
    let end = ctx.first_non_phi(next).filter(|&it| ctx[it].opcode == Opcode::Ret)?;
    let Some(&result) = ctx.operands(end).first() else { return Some(None) };
    match ctx.match_inst(result, Opcode::Phi).filter(|&it| ctx[it].block == Some(next)) {
        Some(phi) => incoming_value(ctx, phi, block).map(Some),
        None => Some(Some(result)),
    }
}

fn jump_back(
    ctx: &mut Context,
    tail: &TailCall,
    header: Block,
    phis: &[Inst],
    total: Option<(Opcode, Inst)>,
) {
    let (call, block) = (tail.call, ctx[tail.call].block.expect("a placed call"));
    let end = ctx.terminator(block).expect("a terminator");
    for (&phi, argument) in phis.iter().zip(ctx.call_args(call).to_vec()) {
        ctx.push_incoming(phi, argument, block);
    }
    if let Some((opcode, total)) = total {
        let other = tail.combination.and_then(|it| ctx.match_partner(it.into(), opcode, call.into()));
        let next = other.map(|it| Unchecked::before(ctx, end).binary(opcode, total.into(), it, Flags::NONE));
        ctx.push_incoming(total, next.unwrap_or(total.into()), block);
    }
    if let Some(next) = ctx.match_jump(end) {
        remove_incoming(ctx, next, block);
    }
    Unchecked::before(ctx, end).br(header);
    ctx.delete_inst(end);
    // Only code that can no longer be reached may still use them.
    for inst in tail.combination.into_iter().chain([call]) {
        if ctx.is_used(inst) {
            let poison = ctx.poison(ctx[inst].ty);
            ctx.replace_uses(inst, poison);
        }
        ctx.delete_inst(inst);
    }
}
