//! Finds the test with which a counted loop ends each turn.

use crate::analysis::pointers::Address;
use crate::analysis::{Loop, LoopInfo};
use crate::ir::*;
use crate::transform::phis::incoming_value;

/// How many additions of constants are followed from a value to its phi.
const MOST_STEPS: usize = 32;

/// The latch goes round again while `tested predicate bound` holds. In turn `n`, `tested` is
/// `start + lead + n * step`, in wrapping arithmetic.
pub struct Counter {
    pub phi: Inst,
    start: Value,
    pub lead: Step,
    pub step: Step,
    pub tested: Value,
    pub predicate: IntPredicate,
    pub bound: Value,
}

/// In bytes, for a pointer.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Constant(i64),
    /// It does not change in the loop.
    Variable(Value),
}

/// The value that `value` is a constant away from, and that constant.
fn without_offset(ctx: &Context, layout: &DataLayout, mut value: Value) -> Option<(Value, i64)> {
    let mut offset = 0i64;
    for _ in 0..MOST_STEPS {
        let (base, step) = if let Some((base, step)) = ctx.match_with_int(value, Opcode::Add) {
            (base, step.to_i64()?)
        } else if let Some((base, step)) = ctx.match_with_int(value, Opcode::Sub) {
            (base, step.to_i64()?.checked_neg()?)
        } else if let Some(address) = Address::of_gep(ctx, layout, value) {
            (address.base, address.constant_offset()?)
        } else {
            break;
        };
        (value, offset) = (base, offset.checked_add(step)?);
    }
    Some((value, offset))
}

/// What a phi of the loop's header gains in each turn, if that is always the same.
pub fn step_of(ctx: &Context, loops: &LoopInfo, l: Loop, phi: Inst) -> Option<Step> {
    let next = incoming_value(ctx, phi, loops.latch(ctx, l)?)?;
    if let Some(step) = ctx.match_partner(next, Opcode::Add, phi.into()).filter(|it| !it.is_constant()) {
        return (!loops.defines(ctx, l, step)).then_some(Step::Variable(step));
    }
    let (base, step) = without_offset(ctx, ctx.layout_of(ctx.function_of(phi)?), next)?;
    (base == phi.into() && step != 0 && step.unsigned_abs() < 1 << 32).then_some(Step::Constant(step))
}

impl Counter {
    pub fn of(ctx: &Context, loops: &LoopInfo, l: Loop) -> Option<Counter> {
        let (header, latch) = (loops.header(l), loops.latch(ctx, l)?);
        let Branch { condition, then, otherwise } = ctx.as_branch(ctx.terminator(latch)?)?;
        let (mut predicate, mut tested, mut bound) = ctx.match_icmp(condition)?;
        if loops.contains(l, then) == loops.contains(l, otherwise) {
            return None;
        }
        if otherwise == header {
            predicate = predicate.inverse();
        }
        if loops.defines(ctx, l, bound) {
            (predicate, tested, bound) = (predicate.swapped(), bound, tested);
        }
        let is_word = matches!(ctx.type_of(tested), Type::I32 | Type::I64 | Type::PTR);
        if !is_word || loops.defines(ctx, l, bound) || predicate == IntPredicate::Eq {
            return None;
        }
        let (base, offset) = without_offset(ctx, ctx.layout_of(ctx[header].function?), tested)?;
        let (phi, step, lead) = match ctx.phis(header).find(|&it| base == it.into()) {
            Some(phi) => (phi, step_of(ctx, loops, l, phi)?, Step::Constant(offset)),
            None => {
                let phi = ctx.phis(header).find(|&it| incoming_value(ctx, it, latch) == Some(tested))?;
                let step = step_of(ctx, loops, l, phi)?;
                (phi, step, step)
            }
        };
        let start = incoming_value(ctx, phi, loops.preheader(ctx, l)?)?;
        Some(Counter { phi, start, lead, step, tested, predicate, bound })
    }

    /// At least the number of turns, if everything is a constant that is far from wrapping round.
    pub fn constant_count(&self, ctx: &Context) -> Option<u64> {
        use IntPredicate::*;
        let (Step::Constant(lead), Step::Constant(step)) = (self.lead, self.step) else { return None };
        let number = |value| ctx.as_int(value)?.to_i64();
        let (first, bound) = (number(self.start)?.checked_add(lead)?, number(self.bound)?);
        let is_modest = [first, bound, step].iter().all(|it| it.unsigned_abs() < 1 << 29);
        let distance = is_modest.then(|| bound - first)?;
        let ends = match self.predicate {
            Ne => distance % step == 0 && distance / step >= 0,
            Slt | Sle => step > 0,
            Sgt | Sge => step < 0,
            Ult | Ule => step > 0 && first >= 0 && bound >= 0,
            Ugt => step < 0 && first >= 0 && bound + step >= -1,
            Uge | Eq => false,
        };
        ends.then(|| (distance / step).max(0) as u64 + 2)
    }
}
