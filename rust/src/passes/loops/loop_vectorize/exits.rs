//! The ways out of a loop, as conditions that hold for a number of turns which can be computed before it.

use super::affine::{Assumptions, Bound};
use super::body::Body;
use super::carried::Carried;
use super::{Attempt, refuse};
use crate::ir::*;
use crate::transform::edges::only_predecessor;
use crate::transform::phis::{incoming_block, incoming_value};
use crate::transform::ssa::uses_outside;

/// How many `and`s and `or`s deep a condition is followed.
const MOST_LOGIC: u32 = 4;

/// Something that must hold for the loop to go on.
#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    /// An `i1` from before the loop, and what it must be.
    Fixed(Value, bool),
    Moving(Bound),
}

#[derive(Default)]
pub struct Exits {
    /// The vector loop stops before the first turn that breaks one of these.
    pub conditions: Vec<Condition>,
    /// The latch's way out, if the vector loop may do the last turn too.
    pub last: Option<LastExit>,
}

pub struct LastExit {
    pub conditions: Vec<Condition>,
    pub target: Block,
}

impl Exits {
    pub fn of(
        ctx: &Context,
        body: &Body,
        carried: &[Carried],
        assumptions: &mut Assumptions,
    ) -> Attempt<Exits> {
        let (mut exits, edges) = (Exits::default(), body.se.loops.exit_edges(ctx, body.l));
        if edges.is_empty() {
            return refuse("it never ends", None);
        }
        for &(from, target) in &edges {
            let end = ctx.terminator(from).expect("a block with an edge");
            let branch = ctx.as_branch(end).expect("a branch that may stay in the loop");
            let mut conditions = Vec::new();
            let stays = (branch.condition, branch.then != target);
            if add_conditions(ctx, body, assumptions, stays, MOST_LOGIC, &mut conditions).is_none() {
                return refuse("it may leave at a turn that is not known beforehand", end);
            }
            if from == body.latch && needs_only_next_values(ctx, body, carried, &edges, target) {
                exits.last = Some(LastExit { conditions, target });
            } else {
                conditions.retain(|it| !exits.conditions.contains(it));
                exits.conditions.extend(conditions);
            }
        }
        Ok(exits)
    }
}

/// Adds what makes `condition` equal `truth`.
fn add_conditions(
    ctx: &Context,
    body: &Body,
    assumptions: &mut Assumptions,
    (condition, truth): (Value, bool),
    depth: u32,
    conditions: &mut Vec<Condition>,
) -> Option<()> {
    if body.varying(ctx, condition).is_none() {
        conditions.push(Condition::Fixed(condition, truth));
        return Some(());
    }
    let depth = depth.checked_sub(1)?;
    if let Some((a, b)) = ctx.match_logical(condition, truth) {
        return [a, b]
            .into_iter()
            .try_for_each(|it| add_conditions(ctx, body, assumptions, (it, truth), depth, conditions));
    }
    if let Some(inner) = ctx.match_not(condition) {
        return add_conditions(ctx, body, assumptions, (inner, !truth), depth, conditions);
    }
    let ((predicate, a, b), solver) = (ctx.match_icmp(condition)?, body.se.with(ctx));
    let predicate = if truth { predicate } else { predicate.inverse() };
    let [a, b] = [a, b].map(|it| assumptions.affine(solver, body, solver.address(solver.of(it))));
    let (predicate, moving, fixed) = match (a?, b?) {
        (a, b) if solver.is_zero(b.step) => (predicate, a, b),
        (a, b) if solver.is_zero(a.step) => (predicate.swapped(), b, a),
        _ => return None,
    };
    let step = solver.as_constant(moving.step)?.to_i64()?;
    let is_usual =
        (8..=64).contains(&solver.bits(moving.start)) && (predicate != IntPredicate::Eq || step == 0);
    is_usual.then(|| {
        conditions.push(Condition::Moving(Bound { predicate, start: moving.start, step, limit: fixed.start }))
    })
}

/// Whether the code behind the latch uses only values that a further turn would start with.
fn needs_only_next_values(
    ctx: &Context,
    body: &Body,
    carried: &[Carried],
    edges: &[(Block, Block)],
    target: Block,
) -> bool {
    let dominators = &body.se.dominators;
    let is_known =
        |value: Value| body.varying(ctx, value).is_none() || carried.iter().any(|it| it.next == value);
    let is_other_exit = |exit: Block| exit != target && ctx.predecessors(exit).all(|it| body.contains(it));
    let others: Vec<Block> = edges.iter().map(|it| it.1).filter(|&it| is_other_exit(it)).collect();
    let is_elsewhere = |(user, index): (Inst, usize)| {
        let place =
            if ctx[user].opcode == Opcode::Phi { incoming_block(ctx, user, index) } else { ctx[user].block };
        place.is_some_and(|it| {
            dominators.is_reachable(it) && others.iter().any(|&exit| dominators.dominates(exit, it))
        })
    };
    let is_needless =
        |inst: Inst| uses_outside(ctx, inst, false, |it| body.contains(it)).into_iter().all(is_elsewhere);
    only_predecessor(ctx, target).is_some()
        && ctx.phis(target).all(|phi| incoming_value(ctx, phi, body.latch).is_some_and(is_known))
        && body.insts.iter().all(|&it| is_known(it.into()) || is_needless(it))
}
