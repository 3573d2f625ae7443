//! Rewrites an instruction and those that feed it into fewer or plainer ones, until none applies.
//!
//! No rule makes the code longer, gives a value more uses within one computation, or keeps a flag that it
//! cannot prove. Constants go on the right.

mod arithmetic;
mod bitwise;
mod casts;
mod choices;
mod compare;
mod memory;

use crate::analysis::alias::AliasAnalysis;
use crate::analysis::known_bits::bits_of;
use crate::ir::*;
use crate::passes::scalar::dce;
use crate::transform::emitter::Emitter;
use crate::transform::simplify::simplify;
use crate::transform::slots;
use crate::transform::util::{Worklist, is_trivially_dead, reachable_cfg};

/// Rules that undid each other would otherwise never end.
const VISITS_PER_INSTRUCTION: usize = 24;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let cfg = reachable_cfg(ctx, function);
    slots::remove_needless(ctx, layout, function);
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
        let Some(value) = combine(&mut Emitter::new(ctx, layout, inst), &mut aliases, inst) else { continue };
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
    dce::run(ctx, layout, function);
    if slots::remove_needless(ctx, layout, function) {
        dce::run(ctx, layout, function);
    }
}

/// What is to stand for `inst`, which is `inst` itself if it was changed in place.
fn combine(e: &mut Emitter, aliases: &mut AliasAnalysis, inst: Inst) -> Option<Value> {
    use Opcode::*;
    let InstData { opcode, ty, .. } = e.ctx[inst];
    if opcode.is_binary() || matches!(opcode, ICmp | FCmp) {
        let (lhs, rhs) = (e.ctx.operand(inst, 0), e.ctx.operand(inst, 1));
        if lhs.is_constant() && !rhs.is_constant() && (opcode.is_commutative() || !opcode.is_binary()) {
            return e.ctx.swap_operands(inst).ok().map(|()| inst.into());
        }
    }
    if (opcode.class() == OpcodeClass::IntBinary || opcode == Trunc)
        && let Some(constant) = bits_of(e.ctx, inst.into()).as_constant()
    {
        return Some(e.ctx.const_int(ty, constant));
    }
    let rewritten = match opcode {
        Add | Sub | Mul | UDiv | SDiv | URem | SRem => arithmetic::combine(e, inst),
        And | Or | Xor => bitwise::logic(e, inst),
        Shl | LShr | AShr => bitwise::shift(e, inst),
        Trunc | ZExt | SExt => casts::combine(e, inst),
        ICmp => compare::combine(e, inst),
        Select => choices::select(e, inst),
        Phi => choices::phi(e, inst),
        Br => choices::branch(e, inst),
        GetElementPtr => memory::address(e, inst),
        Load => memory::load(e, aliases, inst),
        Call => memory::call(e, inst),
        _ => None,
    };
    rewritten.or_else(|| choices::distribute(e, inst))
}
