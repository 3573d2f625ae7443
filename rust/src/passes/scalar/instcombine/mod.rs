//! Rewrites an instruction and those that feed it into fewer or plainer ones, until none applies.
//!
//! No rule makes the code longer, gives a value more uses within one computation, or keeps a flag that it
//! cannot prove. Constants go on the right.
//!
//! In the formulas, capitals are constants, `c` is a condition, and `ext` is `zext` or `sext`. A `u` or an
//! `s` marks an operator as unsigned or signed.

mod arithmetic;
mod bitwise;
mod casts;
mod choices;
mod compare;
mod floats;
mod memory;

use crate::analysis::alias::AliasAnalysis;
use crate::analysis::known_bits::bits_of;
use crate::ir::*;
use crate::transform::dead_code::{erase_dead_insts, is_trivially_dead, reachable_cfg};
use crate::transform::memory::slots::remove_needless_slots;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::simplify;
use crate::transform::worklist::Worklist;

/// Rules that undid each other would otherwise never end.
const VISITS_PER_INSTRUCTION: usize = 24;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let cfg = reachable_cfg(ctx, function);
    remove_needless_slots(ctx, layout, function);
    let (mut work, mut aliases) = (Worklist::of_function(ctx, &cfg), AliasAnalysis::new());
    for _ in 0..VISITS_PER_INSTRUCTION * work.waiting() {
        let Some(inst) = work.pop(ctx) else { break };
        if is_trivially_dead(ctx, inst) {
            work.erase(ctx, inst);
            continue;
        }
        if let Some(value) = simplify(ctx, layout, inst) {
            work.replace(ctx, inst, value);
            continue;
        }
        let (previous, operands) =
            (ctx[inst].previous, [0, 1].map(|index| ctx.operands(inst).get(index).copied()));
        let Some(value) = combine(&mut Rewriter::new(ctx, layout, inst), &mut aliases, inst) else {
            continue;
        };
        let mut made = std::iter::successors(ctx[inst].previous, |&it| ctx[it].previous)
            .take_while(|&it| Some(it) != previous)
            .collect::<Vec<_>>();
        if value == inst.into() {
            work.push_users(ctx, inst);
            made.insert(0, inst);
            operands.into_iter().flatten().for_each(|it| work.push(it));
        } else {
            if value.as_inst().is_some_and(|it| made.contains(&it)) && ctx.name(value).is_empty() {
                ctx.take_name(value, inst);
            }
            work.push(value);
            work.replace(ctx, inst, value);
        }
        made.into_iter().for_each(|it| work.push(it));
    }
    erase_dead_insts(ctx, function);
    if remove_needless_slots(ctx, layout, function) {
        erase_dead_insts(ctx, function);
    }
}

/// What is to stand for `inst`, which is `inst` itself if it was changed in place.
fn combine(builder: &mut Rewriter, aliases: &mut AliasAnalysis, inst: Inst) -> Option<Value> {
    use Opcode::*;
    let InstData { opcode, ty, .. } = builder.ctx[inst];
    // C op x => x op C
    if (opcode.is_commutative() || matches!(opcode, ICmp | FCmp))
        && let &[lhs, rhs] = builder.ctx.operands(inst)
        && lhs.is_constant()
        && !rhs.is_constant()
    {
        return builder.ctx.swap_operands(inst).ok().map(|()| inst.into());
    }
    // x => C, if every bit of x is known
    if (opcode.class() == OpcodeClass::IntBinary || opcode == Trunc)
        && let Some(constant) = bits_of(builder.ctx, inst.into()).as_constant()
    {
        return Some(builder.ctx.const_int(ty, constant));
    }
    let rewritten = match opcode {
        Add | Sub | Mul | UDiv | SDiv | URem | SRem => arithmetic::combine(builder, inst),
        And | Or | Xor => bitwise::logic(builder, inst),
        Shl | LShr | AShr => bitwise::shift(builder, inst),
        Trunc | ZExt | SExt => casts::combine(builder, inst),
        FDiv | UiToFp => floats::combine(builder, inst),
        ICmp => compare::combine(builder, inst),
        Select => choices::select(builder, inst),
        Phi => choices::phi(builder, inst),
        Br => choices::branch(builder, inst),
        GetElementPtr => memory::address(builder, inst),
        Load => memory::load(builder, aliases, inst),
        Call => memory::call(builder, inst),
        _ => None,
    };
    rewritten.or_else(|| choices::distribute(builder, inst))
}
