//! `Block`.

use crate::python::prelude::*;

facts! { PyBlock:
    /// `None` while it is detached.
    function(ctx, block) => ctx[block].function;
    /// Its instructions, in order.
    instructions(ctx, block) => Output::list(ctx, ctx.insts(block));
    /// The phis at its start.
    phis(ctx, block) => Output::list(ctx, ctx.phis(block));
    /// `None` until it has one.
    terminator(ctx, block) => ctx.terminator(block);
    /// One for each edge into it, so a block may come twice.
    predecessors(ctx, block) => Output::list(ctx, ctx.predecessors(block));
    /// One for each edge out of it, so a block may come twice.
    successors(ctx, block) => Output::list(ctx, ctx.successors(block));
}

actions! { PyBlock:
    /// Puts it, or moves it, just before another block.
    insert_before(ctx, moved, block) => {
        let block = ctx.get(&block)?;
        ctx.move_block_beside(moved, block, false)
    };
    /// Puts it, or moves it, just after another block.
    insert_after(ctx, moved, block) => {
        let block = ctx.get(&block)?;
        ctx.move_block_beside(moved, block, true)
    };
    /// Puts it, or moves it, at the end of a function.
    insert_at_end(ctx, block, function) => {
        let function = ctx.get_function(&function)?;
        ctx.move_block(block, function, None)
    };
    /// Takes it out of its function, with its instructions, to be put back later.
    detach(ctx, block) => ctx.checked_detach_block(block);
    /// Erases it with its instructions and its entries in phis. Raises `InUseError` while anything else uses them.
    erase(ctx, block) => ctx.erase([block]);
}

#[pymethods]
impl PyBlock {
    /// Its `blockaddress`.
    #[getter]
    fn address<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, block| ctx.block_address(block))
    }

    /// Moves `instruction` and all after it to a new block, which this one branches to, and returns that.
    #[pyo3(signature = (instruction, *, name = Str::EMPTY))]
    fn split_before<'py>(slf: &Bound<'py, Self>, instruction: Arg, name: Str) -> Reply<'py> {
        slf.make(|ctx, block| {
            let first = ctx.get(&instruction)?;
            ctx.checked_split_block(block, first, &name)
        })
    }

    /// Leads every edge to `successor` through a new block, and returns that.
    #[pyo3(signature = (successor, *, name = Str::EMPTY))]
    fn split_edge<'py>(slf: &Bound<'py, Self>, successor: Arg, name: Str) -> Reply<'py> {
        slf.make(|ctx, block| {
            let successor = ctx.get(&successor)?;
            ctx.checked_split_edge(block, successor, &name)
        })
    }
}
