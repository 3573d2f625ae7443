//! Turns branches into masks, and the phis behind them into selects. No mask of a block is poison.

use super::{Mask, Widener};
use crate::ir::*;
use crate::passes::loops::loop_vectorize::Attempt;
use crate::passes::loops::loop_vectorize::carried::Combiner;
use crate::passes::loops::loop_vectorize::emitter::Emitter;

/// Of lanes that are all ones or all zeros.
pub fn from_integers(e: &mut Emitter, integers: Value) -> Value {
    let zero = e.small_int_like(integers, 0);
    e.icmp(IntPredicate::Slt, integers, zero)
}

impl Widener<'_, '_> {
    pub(super) fn mask_of(&mut self, inst: Inst) -> Attempt<Mask> {
        self.block_mask(self.e.ctx[inst].block.expect("it is placed"))
    }

    fn block_mask(&mut self, block: Block) -> Attempt<Mask> {
        let body = &self.plan.body;
        if body.se.dominators.dominates(block, body.latch) {
            return Ok(None);
        }
        if let Some(&known) = self.part.masks.get(&block) {
            return Ok(known);
        }
        let parent = body.se.dominators.parent(block).expect("the header dominates it");
        let mask = if body.always_meets(self.e.ctx, parent, &[block]) {
            self.block_mask(parent)?
        } else {
            let sources: Vec<Block> = self.e.ctx.predecessors(block).collect();
            let masks =
                sources.into_iter().map(|from| self.edge_mask(from, block)).collect::<Attempt<Vec<_>>>()?;
            self.any(masks)
        };
        self.part.masks.insert(block, mask);
        Ok(mask)
    }

    pub(super) fn edge_mask(&mut self, from: Block, to: Block) -> Attempt<Mask> {
        let mask = self.block_mask(from)?;
        match self.plan.body.fork(self.e.ctx, from) {
            Some(branch) => self.narrowed(mask, branch.condition, branch.then == to),
            None => Ok(mask),
        }
    }

    /// The lanes of `mask` in which `condition` is `truth`.
    pub(super) fn narrowed(&mut self, mask: Mask, condition: Value, truth: bool) -> Attempt<Mask> {
        let condition = self.vector(condition)?;
        let condition = if truth { condition } else { self.e.not(condition) };
        Ok(self.both(mask, Some(condition)))
    }

    /// `second` may be poison outside `first`.
    pub(super) fn both(&mut self, first: Mask, second: Mask) -> Mask {
        let (Some(first), Some(second)) = (first, second) else { return first.or(second) };
        let none = self.e.small_int_like(first, 0);
        Some(self.e.select(first, second, none))
    }

    pub(super) fn any(&mut self, masks: Vec<Mask>) -> Mask {
        let masks: Vec<Value> = masks.into_iter().collect::<Option<_>>()?;
        masks.into_iter().reduce(|a, b| self.e.apply(Opcode::Or, a, b))
    }

    pub(super) fn blend(&mut self, mask: Mask, then: Value, otherwise: Value) -> Value {
        mask.map_or(then, |it| self.e.select(it, then, otherwise))
    }

    /// A `select`, or a phi where ways join. `widen` gives the vector of each arm.
    pub(super) fn choice(
        &mut self,
        inst: Inst,
        widen: &mut dyn FnMut(&mut Self, Value) -> Attempt<Value>,
    ) -> Attempt<Value> {
        if let Some(Select { condition, then, otherwise }) = self.plan.body.as_choice(self.e.ctx, inst) {
            let (condition, then, otherwise) =
                (self.vector(condition)?, widen(self, then)?, widen(self, otherwise)?);
            // A later turn that sets the value hides an earlier one's poison, but not from another lane.
            let may_be_hidden = self.e.ctx[inst].opcode == Opcode::Select
                && matches!(self.combiner_of(inst), Some(Combiner::Last { .. }));
            let condition = if may_be_hidden { self.e.unary(Opcode::Freeze, condition) } else { condition };
            return Ok(self.e.select(condition, then, otherwise));
        }
        let block = self.e.ctx[inst].block.expect("it is placed");
        let mut entries: Vec<(Value, Block)> = self.e.ctx.incoming(inst).collect();
        let (last, _) = entries.pop().expect("a way in");
        let mut result = widen(self, last)?;
        for (value, from) in entries.into_iter().filter(|it| it.0 != last) {
            let (mask, vector) = (self.edge_mask(from, block)?, widen(self, value)?);
            result = self.blend(mask, vector, result);
        }
        Ok(result)
    }
}
