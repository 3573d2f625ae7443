//! Sparse conditional constant propagation, after Wegman and Zadeck ("Constant Propagation with Conditional
//! Branches", 1991): values are assumed constant, and edges never taken, until shown otherwise.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::poison::is_well_defined;
use crate::analysis::{IdMap, IdSet};
use crate::ir::*;
use crate::transform::dead_code::{remove_unreachable_blocks, replace_inst};
use crate::transform::edges::{fold_constant_branch, taken_edge};
use crate::transform::phis::{incoming_block, incoming_value};
use crate::transform::simplify::{Computation, is_foldable, simplify_computation};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum State {
    Unseen,
    /// Only `undef` or poison has arrived, so a phi may still take any constant.
    Undefined,
    Constant(Value),
    Varying,
}

struct Propagation<'a> {
    ctx: &'a mut Context,
    layout: &'a DataLayout,
    states: IdMap<Inst, State>,
    reached: IdSet<Block>,
    taken: FxHashSet<(Block, Block)>,
    new_blocks: Vec<Block>,
    changed: Vec<Inst>,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(entry) = ctx[function].first else { return };
    let mut propagation = Propagation {
        ctx,
        layout,
        states: IdMap::default(),
        reached: IdSet::default(),
        taken: FxHashSet::default(),
        new_blocks: vec![entry],
        changed: Vec::new(),
    };
    propagation.solve();
    let Propagation { states, reached, .. } = propagation;

    let blocks: Vec<Block> = ctx.blocks(function).filter(|&block| reached.contains(block)).collect();
    let insts = blocks.iter().flat_map(|&block| ctx.insts(block));
    let constant =
        |inst| if let Some(&State::Constant(value)) = states.get(inst) { Some((inst, value)) } else { None };
    for (inst, value) in insts.filter_map(constant).collect::<Vec<_>>() {
        replace_inst(ctx, inst, value);
    }
    for &block in &blocks {
        if let Some(terminator) = ctx.terminator(block) {
            fold_constant_branch(ctx, terminator);
        }
    }
    if ctx.blocks(function).count() > blocks.len() {
        remove_unreachable_blocks(ctx, function);
    }
}

impl Propagation<'_> {
    fn solve(&mut self) {
        let mut slots = Vec::new();
        loop {
            if let Some(inst) = self.changed.pop() {
                checkpoint_at(inst.index());
                slots.extend(self.ctx.uses(inst));
                slots.drain(..).for_each(|slot| self.revisit(slot));
            } else if let Some(block) = self.new_blocks.pop() {
                if self.reached.insert(block) {
                    let mut next = self.ctx.first_non_phi(block);
                    while let Some(inst) = next {
                        checkpoint_at(inst.index());
                        self.visit(inst, block);
                        next = self.ctx[inst].next;
                    }
                }
            } else {
                return;
            }
        }
    }

    fn state(&self, value: Value) -> State {
        match value.as_inst() {
            Some(inst) => self.states.get(inst).copied().unwrap_or(State::Unseen),
            None if self.ctx.is_undef_or_poison(value) => State::Undefined,
            None if value.is_constant() => State::Constant(value),
            None => State::Varying,
        }
    }

    /// Records that `inst` can be as `arriving` says too.
    fn widen(&mut self, inst: Inst, arriving: State) {
        use State::*;
        let state = self.states.entry(inst).get_or_insert(Unseen);
        let merged = match (*state, arriving) {
            (Unseen, only) | (only, Unseen) => only,
            (old, new) if old == new => old,
            (Undefined, Constant(it)) | (Constant(it), Undefined) if is_well_defined(self.ctx, it) => {
                Constant(it)
            }
            _ => Varying,
        };
        if std::mem::replace(state, merged) != merged {
            self.changed.push(inst);
        }
    }

    /// A phi takes in only the entry that changed, as it may have very many.
    fn revisit(&mut self, slot: Use) {
        let Some(user) = self.ctx.user(slot).as_inst() else { return };
        let Some(block) = self.ctx[user].block else { return };
        if self.ctx[user].opcode == Opcode::Phi {
            let from = incoming_block(self.ctx, user, self.ctx.use_index(slot));
            if from.is_some_and(|from| self.taken.contains(&(from, block))) {
                self.widen(user, self.state(self.ctx.used_value(slot)));
            }
        } else if self.reached.contains(block) && self.state(user.into()) != State::Varying {
            self.visit(user, block);
        }
    }

    fn visit(&mut self, inst: Inst, block: Block) {
        if self.ctx[inst].ty != Type::VOID {
            let state = self.evaluate(inst);
            self.widen(inst, state);
        }
        if !self.ctx[inst].opcode.is_terminator() {
            return;
        }
        if let Some(condition) = self.ctx.condition_of(inst) {
            match self.state(condition) {
                State::Unseen => return,
                State::Constant(condition) => {
                    if let Some(target) = taken_edge(self.ctx, inst, condition) {
                        return self.take(block, target);
                    }
                }
                State::Undefined | State::Varying => {}
            }
        }
        for successor in self.ctx.inst_successors(inst).collect::<SmallVec<[Block; 4]>>() {
            self.take(block, successor);
        }
    }

    fn take(&mut self, from: Block, to: Block) {
        if self.taken.insert((from, to)) {
            self.new_blocks.push(to);
            for phi in self.ctx.phis(to).collect::<SmallVec<[Inst; 8]>>() {
                self.widen(
                    phi,
                    incoming_value(self.ctx, phi, from).map_or(State::Varying, |it| self.state(it)),
                );
            }
        }
    }

    fn evaluate(&mut self, inst: Inst) -> State {
        if !is_foldable(self.ctx, inst) {
            return State::Varying;
        }
        if let Some(Select { condition, then, otherwise }) = self.ctx.as_select(inst)
            && let State::Constant(condition) = self.state(condition)
            && let Some(truth) = self.ctx.as_int(condition)
        {
            return self.state(if truth.is_one() { then } else { otherwise });
        }
        let mut constants: SmallVec<[Value; 4]> = SmallVec::new();
        for &operand in self.ctx.operands(inst) {
            match self.state(operand) {
                _ if operand.is_constant() => constants.push(operand),
                State::Constant(constant) => constants.push(constant),
                State::Unseen => return State::Unseen,
                State::Undefined | State::Varying => return State::Varying,
            }
        }
        let computation = Computation::of(self.ctx, inst);
        simplify_computation(self.ctx, self.layout, computation, &constants)
            .map_or(State::Varying, |it| self.state(it))
    }
}
