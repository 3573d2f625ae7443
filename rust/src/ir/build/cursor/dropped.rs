//! Code that no path reaches. It is checked like any other, but never joins the function.

use super::{Cursor, Spot};
use crate::ir::build::site::Place;
use crate::ir::*;

impl Cursor {
    /// Whether the position lies after a jump, in a structured form or after one that no path leaves.
    #[inline]
    pub fn is_dropping(&self, ctx: &Context) -> bool {
        let Spot::End(block) = self.spot else { return false };
        (!self.forms.is_empty() || self.dead_end == Some(block))
            && block.live(ctx).is_some_and(|block| ctx.terminator(block).is_some())
    }

    /// A block to build in for one call, after which comes `move_to_limbo`.
    #[cold]
    pub(super) fn passing_place(&mut self, ctx: &mut Context, function: Global) -> Place {
        let limbo = self.limbo.and_then(|it| it.live(ctx)).unwrap_or_else(|| ctx.create_block());
        self.limbo = Some(ctx.hold(limbo));
        let block = ctx.add_block(function, b"", None);
        Place { function, block, position: Position::End(block), is_plain: true, limbo: Some(limbo) }
    }

    /// Erases the dropped instructions, unless the user has put one of them to use.
    pub(super) fn forget_dropped(&mut self, ctx: &mut Context) {
        if let Some(limbo) = self.limbo.take().and_then(|it| it.live(ctx)) {
            ctx.erase([limbo]).ok();
        }
    }
}

/// There, the instructions of the passing block use nothing of the function.
#[cold]
pub(super) fn move_to_limbo(ctx: &mut Context, passing: Block, limbo: Block) {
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
}
