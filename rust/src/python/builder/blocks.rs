//! What a front end calls between its instructions: making blocks, moving to them, and filling phis.

use super::PyBuilder;
use super::emit::act;
use crate::python::prelude::*;

methods! { METHODS for PyBuilder as this:
    /// Goes on at the end of `block`.
    position_at_end(block: Arg) {
        act(this, "position_at_end", Mode::Read, |cursor, scope| {
            cursor.move_to(scope.ctx, Position::End(scope.get(&block)?))
        })
    }

    /// Goes on just before `instruction`.
    position_before(instruction: Arg) {
        act(this, "position_before", Mode::Read, |cursor, scope| {
            cursor.move_to(scope.ctx, Position::Before(scope.get(&instruction)?))
        })
    }
}

methods! { FUNCTION_METHODS for PyFunction as this:
    /// A new block at its end. The first is the entry.
    add_block(name: Utf8 = "") {
        this.make_in_place(|ctx, function| {
            if !Context::is_local_name(&name) {
                Context::check_local_name(&name)?;
            }
            ctx.check_definable(ctx.name(function))?;
            Ok(ctx.add_block(function, &name, None))
        })
    }
}

methods! { PHI_METHODS for PyPhi as this:
    /// Adds an entry. A block with several edges comes once for each, with the same value.
    add_incoming(value: Arg, block: Arg) {
        this.make_in_place(|ctx, phi| {
            let value = ctx.operand(&value, ctx[phi].ty, Fit::Loose).map_err(|error| error.within(Opcode::Phi))?;
            let block = ctx.get(&block)?;
            ctx.add_incoming(phi, value, block)
        })
    }
}
