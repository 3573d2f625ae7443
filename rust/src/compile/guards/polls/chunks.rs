//! Wraps a loop in another, which leaves room for a poll after so many turns.
//!
//! A counted loop keeps its body, and only compares with a nearer bound. So it is as fast as before, and LLVM
//! still vectorises it. Where it stops at the nearer bound, its own test decides whether it goes on.

use super::counters::{Counter, Step, step_of};
use crate::analysis::loops::LOOP_HINTS;
use crate::analysis::{Loop, LoopInfo};
use crate::ir::*;
use crate::transform::edges::{funnel_edges, mark_edge_unlikely, redirect_edges};
use crate::transform::phis::{
    add_incoming_like, incoming_index, incoming_value, insert_phi, remove_incoming,
};

pub struct Chunked {
    header: Block,
    latch: Block,
    /// Without one, the loop gets a count of its own.
    counter: Option<Counter>,
    is_for_llvm: bool,
}

impl Chunked {
    /// A loop that only `may_prove_counted` later gets a second exit, which LLVM can vectorise too.
    pub fn new(
        ctx: &Context,
        loops: &LoopInfo,
        l: Loop,
        counter: Option<Counter>,
        may_prove_counted: bool,
    ) -> Option<Chunked> {
        use IntPredicate::*;
        let (header, latch, preheader) = (loops.header(l), loops.latch(ctx, l)?, loops.preheader(ctx, l)?);
        let is_plain = |block| ctx.terminator(block).is_some_and(|it| ctx[it].opcode == Opcode::Br);
        let counter = counter.filter(|it| match (it.predicate, it.step) {
            // A whole chunk must span less than the type.
            (Ne, step) => matches!(step, Step::Constant(-2048..=2048)),
            // The nearer bound stops at zero, which a longer step could pass.
            (Ugt | Uge, step) => step == Step::Constant(-1) && ctx.type_of(it.tested) != Type::PTR,
            _ => true,
        });
        let has_steps = || ctx.phis(header).any(|phi| step_of(ctx, loops, l, phi).is_some());
        let is_fit = is_plain(latch) && is_plain(preheader) && ctx.predecessors(header).count() == 2;
        (is_fit && (counter.is_some() || (may_prove_counted && has_steps()))).then_some(Chunked {
            header,
            latch,
            counter,
            is_for_llvm: may_prove_counted,
        })
    }

    /// Returns the branch that starts the next chunk.
    pub fn cut(self, ctx: &mut Context, turns: u64) -> Result<Inst> {
        let Chunked { header, latch, counter, is_for_llvm } = self;
        let (function, following) = (ctx[header].function.expect("a placed block"), ctx[latch].next);
        let preheader = ctx.predecessors(header).find(|&it| it != latch).expect("a way in");
        let entry = funnel_edges(ctx, header, &[preheader]).expect("a plain branch");
        let (outer, again) = (ctx[entry].block.expect("it is placed"), ctx.add_block(function, b"", None));
        for phi in ctx.phis(header).collect::<Vec<_>>() {
            let index = incoming_index(ctx, phi, outer).expect("an entry for each edge");
            let (first, next) = (ctx.operand(phi, index), incoming_value(ctx, phi, latch).expect("the same"));
            let resumed = insert_phi(ctx, outer, ctx[phi].ty);
            ctx.push_incoming(resumed, first, preheader);
            ctx.push_incoming(resumed, next, again);
            ctx.set_operand(phi, index, resumed);
        }
        let after = ctx.add_block(function, b"", following);
        let ways = Ways { header, latch, outer, entry, after, again };
        match counter {
            // The turn that fails the test is one more. A chunk of an odd length would misalign vectors.
            Some(counter) => ways.narrow_test(ctx, &counter, turns - 1, is_for_llvm)?,
            None => ways.add_count(ctx, turns)?,
        }
        Builder::new(ctx, Position::End(again)).br(outer)
    }
}

struct Ways {
    header: Block,
    latch: Block,
    /// The header of the outer loop, and its branch to the inner one.
    outer: Block,
    entry: Inst,
    /// Two empty blocks: one to follow the latch, and the latch of the outer loop.
    after: Block,
    again: Block,
}

impl Ways {
    fn narrow_test(&self, ctx: &mut Context, counter: &Counter, turns: u64, is_for_llvm: bool) -> Result<()> {
        use IntPredicate::*;
        let &Counter { tested, predicate, bound, .. } = counter;
        let resumed = incoming_value(ctx, counter.phi, self.outer).expect("an entry for each edge");
        let mut b = Builder::before(ctx, self.entry);
        let first = advance(&mut b, resumed, counter.lead, 1)?;
        // The tested value is exactly this after `turns` turns, whatever wraps round on the way.
        let end = match predicate {
            Ugt | Uge => {
                let turns = b.small_int_like(first, turns as i64);
                b.intrinsic(Intrinsic::UsubSat, &[first, turns])?
            }
            _ => advance(&mut b, first, counter.step, turns)?,
        };
        let is_long = match (predicate, counter.step) {
            (Ne, Step::Constant(step)) => misses(&mut b, first, bound, step, turns)?,
            _ => b.icmp(predicate, end, bound)?,
        };
        let (strict, beyond) = match predicate {
            Ule => (Ult, 1),
            Sle => (Slt, 1),
            Uge => (Ugt, -1),
            Sge => (Sgt, -1),
            other => (other, 0),
        };
        let beyond = advance(&mut b, bound, Step::Constant(beyond), 1)?;
        let limit = b.select(is_long, end, beyond)?;

        let branch = ctx.terminator(self.latch).expect("a latch");
        let Branch { condition, then, otherwise } = ctx.as_branch(branch).expect("a counter's test");
        let (narrow, exit) = if then == self.header { (strict, otherwise) } else { (strict.inverse(), then) };
        let narrow = Builder::before(ctx, branch).icmp(narrow, tested, limit)?;
        ctx.set_operand(branch, Branch::CONDITION, narrow);
        if let Some(unused) = condition.as_inst().filter(|&it| !ctx.is_used(it)) {
            ctx.delete_inst(unused);
        }
        let retest =
            ctx.add_block(ctx[self.latch].function.expect("a placed block"), b"", ctx[self.after].next);
        redirect_edges(ctx, self.latch, exit, self.after);
        add_incoming_like(ctx, exit, retest, self.latch);
        // The loop's own test is enough, but with this one LLVM can drop the outer loop of a short one.
        if is_for_llvm {
            add_incoming_like(ctx, exit, self.after, self.latch);
            Builder::new(ctx, Position::End(self.after)).cond_br(is_long, retest, exit)?;
        } else {
            Builder::new(ctx, Position::End(self.after)).br(retest)?;
        }
        remove_incoming(ctx, exit, self.latch);
        let mut b = Builder::new(ctx, Position::End(retest));
        let goes_on = b.icmp(predicate, tested, bound)?;
        let branch = b.cond_br(goes_on, self.again, exit)?;
        if !is_for_llvm {
            mark_edge_unlikely(ctx, branch, true);
        }
        Ok(())
    }

    fn add_count(&self, ctx: &mut Context, turns: u64) -> Result<()> {
        let hints = ctx.terminator(self.latch).and_then(|it| Some((it, ctx.attachment(it, LOOP_HINTS)?)));
        redirect_edges(ctx, self.latch, self.header, self.after);
        add_incoming_like(ctx, self.header, self.after, self.latch);
        remove_incoming(ctx, self.header, self.latch);
        let count = insert_phi(ctx, self.header, Type::I64);
        let [all, one, none] = [turns as i64, 1, 0].map(|it| ctx.const_i64(Type::I64, it));
        let mut b = Builder::new(ctx, Position::End(self.after));
        let left = b.binary(Opcode::Sub, count.into(), one, Flags::NONE)?;
        let goes_on = b.icmp(IntPredicate::Ne, left, none)?;
        let branch = b.cond_br(goes_on, self.header, self.again)?;
        ctx.push_incoming(count, all, self.outer);
        ctx.push_incoming(count, left, self.after);
        if let Some((earlier, hints)) = hints {
            ctx.set_attachment(earlier, LOOP_HINTS, None);
            ctx.set_attachment(branch, LOOP_HINTS, Some(hints));
        }
        Ok(())
    }
}

/// `value + step * times`, wrapping.
fn advance(b: &mut Builder<'_>, value: Value, step: Step, times: u64) -> Result<Value> {
    let amount = match step {
        Step::Constant(0) => return Ok(value),
        Step::Constant(step) if b.ctx.type_of(value) == Type::PTR => {
            return b.offset(value, step.wrapping_mul(times as i64), Flags::NONE);
        }
        Step::Constant(step) => b.small_int_like(value, step.wrapping_mul(times as i64)),
        Step::Variable(step) => {
            // The loop may end before it ever adds a step that is poison.
            let (step, times) = (b.plain(Opcode::Freeze, &[step])?, b.small_int_like(value, times as i64));
            b.binary(Opcode::Mul, step, times, Flags::NONE)?
        }
    };
    b.binary(Opcode::Add, value, amount, Flags::NONE)
}

/// Whether `turns` steps from `first` never land on `bound`.
fn misses(b: &mut Builder<'_>, first: Value, bound: Value, step: i64, turns: u64) -> Result<Value> {
    let mut number = |it: Value| {
        if b.ctx.type_of(it) == Type::PTR { b.cast(Opcode::PtrToInt, it, Type::I64) } else { Ok(it) }
    };
    let (from, to) =
        if step > 0 { (number(first)?, number(bound)?) } else { (number(bound)?, number(first)?) };
    let distance = b.binary(Opcode::Sub, to, from, Flags::NONE)?;
    let [size, span, zero] =
        [step.abs(), step.abs() * turns as i64, 0].map(|it| b.small_int_like(distance, it));
    let is_far = b.icmp(IntPredicate::Ugt, distance, span)?;
    if step.abs() == 1 {
        return Ok(is_far);
    }
    let rest = b.binary(Opcode::URem, distance, size, Flags::NONE)?;
    let is_between = b.icmp(IntPredicate::Ne, rest, zero)?;
    b.binary(Opcode::Or, is_far, is_between, Flags::NONE)
}
