//! The cold block through which all of a function's checks of one kind leave it.

use crate::compile::helpers::{call_helper, describe_helper};
use crate::ir::*;

/// One block takes this many edges, as some steps of a generator are quadratic in a block's predecessors.
pub const MOST_EDGES: usize = 256;

/// Each check is a branch to a shared block, which calls a helper that does not return.
pub struct Exits {
    helper: &'static str,
    function: Global,
    /// The open block, and each branch to it with the helper's arguments.
    block: Option<Block>,
    edges: Vec<(Inst, Vec<Value>)>,
}

impl Exits {
    pub fn new(function: Global, helper: &'static str) -> Exits {
        Exits { helper, function, block: None, edges: Vec::new() }
    }

    /// Splits the block at `before`, which is not reached if `condition` holds. Work backwards through a
    /// function, so that splitting moves each instruction once.
    pub fn leave_if(
        &mut self,
        ctx: &mut Context,
        before: Inst,
        condition: Value,
        arguments: Vec<Value>,
    ) -> Result<()> {
        if self.edges.len() == MOST_EDGES {
            self.finish(ctx)?;
        }
        let head = ctx[before].block.expect("a placed instruction");
        let rest = ctx.split_block(before);
        let exit = *self.block.get_or_insert_with(|| ctx.add_block(self.function, b"", None));
        ctx.delete_inst(ctx.terminator(head).expect("splitting adds a branch"));
        let branch = Builder::new(ctx, Position::End(head)).cond_br(condition, exit, rest)?;
        self.edges.push((branch, arguments));
        Ok(())
    }

    /// Fills in the open block.
    pub fn finish(&mut self, ctx: &mut Context) -> Result<()> {
        let Some(block) = self.block.take() else { return Ok(()) };
        let edges = std::mem::take(&mut self.edges);
        let argument = |index: usize| {
            let incoming: Vec<_> = edges
                .iter()
                .map(|(branch, values)| (values[index], ctx[*branch].block.expect("it is placed")))
                .collect();
            match incoming[0].0 {
                first if incoming.iter().all(|it| it.0 == first) => first,
                first => crate::transform::phis::merge_values(ctx, block, ctx.type_of(first), &incoming),
            }
        };
        let arguments: Vec<Value> = (0..edges[0].1.len()).map(argument).collect();
        let mut b = Builder::new(ctx, Position::End(block));
        call_helper(&mut b, self.helper, Type::VOID, &arguments)?;
        b.terminate(Opcode::Unreachable, &[])?;
        describe_exit(ctx, ctx[self.function].module, self.helper);
        Ok(())
    }
}

pub fn describe_exit(ctx: &mut Context, module: Module, helper: &str) {
    describe_helper(ctx, module, helper, &[AttrKind::NoReturn, AttrKind::Cold, AttrKind::NoUnwind], &[]);
}
