//! The control flow before the scalar loop: a vector loop that is interleaved, and one that is not for what remains.
//!
//! All of it is built out of reach, and priced. `connect` then leads the edges through what was kept.

use super::carried::Role;
use super::emitter::Emitter;
use super::prelude::{Prelude, advance};
use super::widening::Widener;
use super::{Attempt, Plan, refuse};
use crate::analysis::Loop;
use crate::analysis::loops::VECTORIZED;
use crate::analysis::scev::ScalarEvolution;
use crate::ir::*;
use crate::target::costs::{MISPREDICTION, cost};
use crate::transform::edges::redirect_edges;
use crate::transform::loop_forms::set_loop_property;
use crate::transform::phis::{incoming_index, incoming_value, merge_values};
use crate::transform::ssa::{Temporaries, uses_outside};

/// The most copies of the vector code in one turn, and the cost that they may have together.
const MOST_PARTS: u32 = 4;
const MOST_COST: u32 = 96;
/// A longer remainder is worth a vector loop of its own, and so is one that comes in each turn of an outer loop.
const LONGEST_REMAINDER: u32 = 16;

pub struct VectorLoop {
    pub turns_at_once: u32,
    l: Loop,
    preheader: Block,
    latch: Block,
    first: Block,
    /// It has no terminator yet.
    last: Block,
    /// For each phi of the header, its next value in the scalar loop, and the value that it is to start with.
    resumed: Vec<(Inst, Value, Value)>,
    /// Whether any turn remains, and where to go if not.
    shortcut: Option<(Value, Block)>,
}

/// How far the turns have come.
struct Progress {
    done: Value,
    /// The value of each phi of the header. That of a counter is not kept up.
    values: Vec<Value>,
}

impl VectorLoop {
    pub fn build(ctx: &mut Context, plan: &Plan) -> Attempt<VectorLoop> {
        let (body, se) = (&plan.body, plan.body.se);
        let most_backedges = se.with(ctx).counts(body.l).total.max.as_ref().and_then(|it| it.to_u64());
        let most_vectors = most_backedges.map_or(u64::MAX, |it| it.saturating_add(1) / u64::from(plan.lanes));
        if most_vectors < 2 {
            return refuse("it has too few turns", None);
        }
        let entry = ctx.terminator(body.preheader).expect("a jump");
        let prelude = Prelude::expand(ctx, plan, entry)?;
        let first = ctx.add_block(se.function, b"", Some(body.header));
        let location = ctx.terminator(body.latch).and_then(|it| ctx.location(it));
        let mut e = Emitter { ctx, layout: &se.layout, position: Position::End(first), location };
        let turns = prelude.vector_turns(&mut e, plan)?;

        let mut progress =
            Progress { done: e.number(0), values: plan.carried.iter().map(|it| it.first).collect() };
        let most_parts = 1 << (most_vectors / 2).min(MOST_PARTS.into()).ilog2();
        let turns_at_once = add_stage(&mut e, plan, &prelude, turns, &mut progress, most_parts)?;
        let is_nested = se.loops.depth(body.l) > 1;
        if turns_at_once > LONGEST_REMAINDER || is_nested && turns_at_once > 2 * plan.lanes {
            add_stage(&mut e, plan, &prelude, turns, &mut progress, 1)?;
        }

        if e.ctx.is_zero(progress.done) {
            return refuse("it has too few turns", None);
        }

        let resumed = plan.carried.iter().zip(&progress.values).map(|(carried, &value)| {
            let value = match carried.role {
                Role::Induction { start, step } => {
                    advance(&mut e, prelude.value(start), prelude.value(step), progress.done)
                }
                _ => value,
            };
            (carried.phi, carried.next, value)
        });
        let resumed = resumed.collect();
        let shortcut = plan.exits.last.as_ref().map(|exit| {
            let (turn, zero) = (e.apply_number(Opcode::Sub, progress.done, 1), e.number(0));
            let stays = exit.conditions.iter().fold(e.ctx.const_bool(true), |all, &it| {
                let holds = prelude.holds(&mut e, it, turn);
                e.apply(Opcode::And, all, holds)
            });
            let has_not_begun = e.icmp(IntPredicate::Eq, progress.done, zero);
            (e.apply(Opcode::Or, has_not_begun, stays), exit.target)
        });
        let (l, preheader, latch, last) = (body.l, body.preheader, body.latch, open_block(&e));
        Ok(VectorLoop { turns_at_once, l, preheader, latch, first, last, resumed, shortcut })
    }
}

fn open_block(e: &Emitter) -> Block {
    let Position::End(block) = e.position else { unreachable!("new blocks are filled from the top") };
    block
}

/// Adds a vector loop that goes as near to `turns` as it can. Returns how many turns it does at once.
fn add_stage(
    e: &mut Emitter,
    plan: &Plan,
    prelude: &Prelude,
    turns: Value,
    progress: &mut Progress,
    most_parts: u32,
) -> Attempt<u32> {
    let test = open_block(e);
    let [setup, body, after, join] =
        [(); 4].map(|()| e.ctx.add_block(plan.body.se.function, b"", Some(plan.body.header)));
    e.position = Position::End(body);
    let turn = e.phi(Type::I64);
    let mut widener = Widener::new(e, plan, prelude, setup, turn.into(), progress.done, &progress.values);
    widener.add_part()?;
    let price: u32 = widener.e.ctx.insts(body).map(|it| cost(widener.e.ctx, it)).sum();
    if price >= scalar_price(widener.e.ctx, plan) * plan.lanes * 7 / 8 {
        return refuse("vector code would not be faster", None);
    }
    let parts = 1 << (MOST_COST / price.max(1)).clamp(1, most_parts).ilog2();
    for _ in 1..parts {
        widener.add_part()?;
    }
    let results = widener.finish(after)?;
    let step = parts * plan.lanes;
    e.br(join);

    e.position = Position::End(test);
    let left = e.apply(Opcode::Sub, turns, progress.done);
    let whole = e.apply_number(Opcode::And, left, -i64::from(step));
    let (end, zero) = (e.apply(Opcode::Add, progress.done, whole), e.number(0));
    let has_any = e.icmp(IntPredicate::Ne, whole, zero);
    e.cond_br(has_any, setup, join);
    e.position = Position::End(setup);
    e.br(body);
    e.position = Position::End(body);
    let next = e.apply_number(Opcode::Add, turn.into(), step.into());
    let goes_on = e.icmp(IntPredicate::Ult, next, end);
    let branch = e.cond_br(goes_on, body, after);
    set_loop_property(e.ctx, branch, VECTORIZED);
    e.ctx.push_incoming(turn, progress.done, setup);
    e.ctx.push_incoming(turn, next, body);

    e.position = Position::End(join);
    progress.done = end;
    for (value, result) in progress.values.iter_mut().zip(results) {
        if let Some(result) = result {
            *value = merge_values(e.ctx, join, e.ctx.type_of(result), &[(*value, test), (result, after)]);
        }
    }
    Ok(step)
}

/// Of one turn, where each branch on data goes both ways alike.
fn scalar_price(ctx: &Context, plan: &Plan) -> u32 {
    let body = &plan.body;
    let twice = |&block: &Block| {
        let own: u32 = ctx.insts(block).map(|it| cost(ctx, it)).sum();
        let is_uncertain = body.fork(ctx, block).is_some_and(|it| body.varying(ctx, it.condition).is_some());
        (own + u32::from(is_uncertain) * MISPREDICTION)
            << u32::from(body.se.dominators.dominates(block, body.latch))
    };
    body.se.loops.blocks(body.l).iter().map(twice).sum::<u32>() / 2
}

pub fn connect(ctx: &mut Context, se: &ScalarEvolution, built: &[VectorLoop]) {
    built.iter().for_each(|it| it.add_edges(ctx, se.loops.header(it.l)));
    let mut temporaries = Temporaries::default();
    for vector_loop in built.iter().filter(|it| it.shortcut.is_some()) {
        for &(_, next, value) in &vector_loop.resumed {
            let Some(inst) = next.as_inst().filter(|_| se.loops.defines(ctx, vector_loop.l, next)) else {
                continue;
            };
            let outside = uses_outside(ctx, inst, false, |it| se.loops.contains(vector_loop.l, it));
            if !outside.is_empty() {
                let slot = temporaries.add(ctx, se.function, ctx[inst].ty);
                Temporaries::reload(ctx, slot, &outside);
                for (value, block) in
                    [(next, ctx[inst].block.expect("it is placed")), (value, vector_loop.last)]
                {
                    Temporaries::set(ctx, slot, value, ctx.terminator(block).expect("a whole block"));
                }
            }
        }
    }
    temporaries.promote(ctx, se.function);
}

impl VectorLoop {
    fn add_edges(&self, ctx: &mut Context, header: Block) {
        redirect_edges(ctx, self.preheader, header, self.first);
        for &(phi, _, value) in &self.resumed {
            let index = incoming_index(ctx, phi, self.preheader).expect("an entry for each edge");
            ctx.set_operand(phi, index, value);
            ctx.set_operand(phi, index + 1, self.last);
        }
        set_loop_property(ctx, ctx.terminator(self.latch).expect("a latch"), VECTORIZED);
        let Some((goes_on, exit)) = self.shortcut else {
            Unchecked::new(ctx, Position::End(self.last)).br(header);
            return;
        };
        Unchecked::new(ctx, Position::End(self.last)).cond_br(goes_on, header, exit);
        for phi in ctx.phis(exit).collect::<Vec<_>>() {
            let value = incoming_value(ctx, phi, self.latch).expect("an entry for each edge");
            let resumed = self.resumed.iter().find(|it| it.1 == value);
            ctx.push_incoming(phi, resumed.map_or(value, |it| it.2), self.last);
        }
    }
}
