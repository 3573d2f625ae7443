//! Visiting instructions again as their operands and users change.

use smallvec::SmallVec;

use crate::analysis::{Cfg, IdSet};
use crate::ir::*;

/// Instructions to visit, each at most once at a time, and the latest first.
#[derive(Default)]
pub struct Worklist {
    stack: Vec<Inst>,
    waiting: IdSet<Inst>,
}

impl Worklist {
    /// Every reachable instruction, to come out with definitions before their uses.
    pub fn of_function(ctx: &Context, cfg: &Cfg) -> Self {
        let mut stack: Vec<Inst> =
            cfg.reverse_postorder().iter().flat_map(|&block| ctx.insts(block)).collect();
        stack.reverse();
        Self { waiting: stack.iter().copied().collect(), stack }
    }

    pub fn waiting(&self) -> usize {
        self.stack.len()
    }

    #[inline]
    pub fn push(&mut self, value: impl Into<Value>) {
        self.stack.extend(value.into().as_inst().filter(|&inst| self.waiting.insert(inst)));
    }

    pub fn push_users(&mut self, ctx: &Context, inst: Inst) {
        ctx.users(inst).for_each(|user| self.push(user));
    }

    /// Passes over what was erased meanwhile.
    #[inline]
    pub fn pop(&mut self, ctx: &Context) -> Option<Inst> {
        loop {
            let inst = self.stack.pop()?;
            checkpoint_at(inst.index());
            self.waiting.remove(inst);
            if ctx.is_live(inst) {
                return Some(inst);
            }
        }
    }

    /// Erases an unused instruction, and queues the operands that may now be unused, or used once.
    pub fn erase(&mut self, ctx: &mut Context, inst: Inst) {
        let operands: SmallVec<[Inst; 4]> = ctx.operands(inst).iter().filter_map(|it| it.as_inst()).collect();
        ctx.delete_inst(inst);
        for operand in operands.into_iter().filter(|&operand| operand != inst) {
            if !ctx.is_used(operand) {
                self.push(operand);
            } else if ctx.has_one_use(operand) {
                self.push_users(ctx, operand);
            }
        }
    }

    pub fn replace(&mut self, ctx: &mut Context, inst: Inst, value: Value) {
        self.push_users(ctx, inst);
        ctx.replace_uses(inst, value);
        self.erase(ctx, inst);
    }
}
