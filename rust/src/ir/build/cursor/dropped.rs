//! Code that no path reaches. It is checked like any other, but never joins the function.

use super::{Cursor, Spot};
use crate::ir::*;

impl Cursor {
    /// Whether the position lies after a jump, in a structured form or after one that no path leaves.
    #[inline]
    pub(super) fn is_dropping(&self, ctx: &Context) -> bool {
        let Spot::End(block) = self.spot else { return false };
        (!self.forms.is_empty() || self.dead_end == Some(block))
            && block.live(ctx).is_some_and(|block| ctx.terminator(block).is_some())
    }

    /// Builds in a passing block, then moves the result to limbo, where it uses nothing of the function.
    #[cold]
    pub(super) fn build_dropped(
        &mut self,
        ctx: &mut Context,
        make: &mut dyn FnMut(Builder, Option<Block>) -> Result<Value>,
    ) -> Result<Value> {
        let function = self.builder(ctx)?.function()?;
        let limbo = self.limbo.and_then(|it| it.live(ctx)).unwrap_or_else(|| ctx.create_block());
        self.limbo = Some(ctx.hold(limbo));
        let passing = ctx.add_block(function, b"", None);
        let result = make(Builder { position: Position::End(passing), ..self.builder(ctx)? }, Some(limbo));
        while let Some(inst) = ctx[passing].first {
            ctx.place_inst(inst, Position::End(limbo));
            for index in 0..ctx.operands(inst).len() {
                let operand = ctx.operand(inst, index);
                if operand.as_block().is_some() {
                    ctx.set_operand(inst, index, limbo);
                } else if ctx.module_of(operand).is_some() {
                    let poison = ctx.poison(ctx.type_of(operand));
                    ctx.set_operand(inst, index, poison);
                }
            }
        }
        ctx.delete_block(passing);
        result
    }

    /// Erases the dropped instructions, unless the user has put one of them to use.
    pub(super) fn forget_dropped(&mut self, ctx: &mut Context) {
        if let Some(limbo) = self.limbo.take().and_then(|it| it.live(ctx)) {
            ctx.erase([limbo]).ok();
        }
    }
}
