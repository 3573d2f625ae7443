//! The operands of each kind of instruction by name, and the patterns that `match` sees.

use pyo3::types::PyTuple;

use crate::python::prelude::*;
use crate::python::support::handle::or_key_error;

macro_rules! named_operands {
    ($($class:ident [$($pattern:ident)+] $($get:ident $set:ident $place:tt),*;)+) => {$(
        #[pymethods]
        impl $class {
            #[classattr]
            fn __match_args__(py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
                PyTuple::new(py, [$(stringify!($pattern)),+])
            }

            $(
                #[doc = concat!("Operand ", $place, ".")]
                #[getter]
                fn $get<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
                    slf.ask(|ctx, inst| ctx.operand_at(inst, $place))
                }

                #[setter]
                fn $set(slf: &Bound<'_, Self>, value: Arg) -> PyResult<()> {
                    slf.edit(|ctx, inst| ctx.assign(inst, $place, &value))
                }
            )*
        }
    )+};
}

named_operands! {
    PyBinaryOp [opcode lhs rhs] lhs set_lhs 0, rhs set_rhs 1;
    PyUnaryOp [opcode value] value set_value 0;
    PyCast [opcode value] value set_value 0;
    PyICmp [predicate lhs rhs] lhs set_lhs 0, rhs set_rhs 1;
    PyFCmp [predicate lhs rhs] lhs set_lhs 0, rhs set_rhs 1;
    PySelect [condition true_value false_value]
        condition set_condition 0, true_value set_true_value 1, false_value set_false_value 2;
    PyFreeze [value] value set_value 0;
    PyPhi [incoming];
    PyAlloca [allocated_type count] count set_count 0;
    PyLoad [pointer] pointer set_pointer 0;
    PyStore [value pointer] value set_value 0, pointer set_pointer 1;
    PyFence [ordering];
    PyAtomicCmpXchg [pointer expected replacement]
        pointer set_pointer 0, expected set_expected 1, replacement set_replacement 2;
    PyAtomicRmw [operation pointer value] pointer set_pointer 0, value set_value 1;
    PyGetElementPtr [source_element_type pointer indices] pointer set_pointer 0;
    PyExtractElement [vector index] vector set_vector 0, index set_index 1;
    PyInsertElement [vector value index] vector set_vector 0, value set_value 1, index set_index 2;
    PyShuffleVector [lhs rhs mask] lhs set_lhs 0, rhs set_rhs 1;
    PyExtractValue [aggregate indices] aggregate set_aggregate 0;
    PyInsertValue [aggregate value indices] aggregate set_aggregate 0, value set_value 1;
    PyVaArg [pointer] pointer set_pointer 0;
    PyCallBase [callee args];
    PyReturn [value];
    PyBranch [condition successors];
    PySwitch [condition default cases] condition set_condition 0, default set_default 1;
    PyIndirectBr [address successors] address set_address 0;
    PyResume [value] value set_value 0;
    PyLandingPad [clauses];
    PyCatchSwitch [parent_pad handlers unwind_block] parent_pad set_parent_pad 0;
    PyCatchPad [parent_pad args] parent_pad set_parent_pad 0;
    PyCleanupPad [parent_pad args] parent_pad set_parent_pad 0;
    PyCatchReturn [pad successors] pad set_pad 0;
    PyCleanupReturn [pad unwind_block] pad set_pad 0;
}

pub fn later_operands(ctx: &Context, inst: Inst) -> Output {
    Output::list(ctx, ctx.operands(inst)[1..].iter().copied())
}

/// A value for the operand at `place`, or for a phi's result.
#[inline]
fn like(ctx: &mut State, model: impl Into<Value>, inst: Inst, value: &Arg) -> Result<Value> {
    let ty = ctx.type_of(model);
    ctx.operand(value, ty, Fit::Loose).map_err(|error| error.within(ctx[inst].opcode))
}

facts! { PyPhi:
    /// A value and a block for each edge.
    incoming(ctx, phi) => Output::list(ctx, ctx.incoming(phi));
}

actions! { PyPhi:
    /// Removes the entry of one edge from `block`.
    remove_incoming(ctx, phi, block) => ctx.get(&block).and_then(|block| ctx.remove_incoming(phi, block));
    /// Sets the value that comes from `block`.
    set_incoming_value(ctx, phi, block, value) => {
        let (block, value) = (ctx.get(&block)?, like(ctx, phi, phi, &value)?);
        ctx.set_incoming_value(phi, block, value)
    };
    /// Makes the entries of `old` those of `new`.
    replace_incoming_block(ctx, phi, old, new) => {
        let (old, new) = (ctx.get(&old)?, ctx.get(&new)?);
        ctx.replace_incoming_block(phi, old, new)
    };
}

#[pymethods]
impl PyPhi {
    /// The value that comes from `block`, or `KeyError`.
    fn value_for<'py>(slf: &Bound<'py, Self>, block: &Bound<'py, PyAny>) -> Reply<'py> {
        let from: Arg = block.extract()?;
        or_key_error(slf.read(|ctx, phi| Ok(ctx.value_for(phi, ctx.get(&from)?))), block)
    }
}

facts! { PyCallBase:
    /// What it calls. Assigning a function takes on that function's type and calling convention.
    callee(ctx, call) => ctx.callee(call);
    /// Its arguments.
    args(ctx, call) => Output::list(ctx, ctx.call_args(call).iter().copied());
    /// The tag and the operands of each operand bundle.
    bundles(ctx, call) => Output::list(ctx, ctx.bundles(call).map(|(tag, values)| (Text::from(tag), values.to_vec())));
}

setters! { PyCallBase:
    set_callee(ctx, call, value: Arg) => ctx.get(&value).and_then(|callee| ctx.set_callee(call, callee));
}

actions! { PyCallBase:
    /// Replaces one of its `args`.
    set_arg(ctx, call, index, value) => {
        let (index, count): (usize, _) = (index.count("an argument index")?, ctx.call_args(call).len());
        ensure!(index < count, Value, call, ": expected an argument index below ", count, ", got ", index);
        ctx.assign(call, index, &value)
    };
}

fn set_edge(ctx: &mut State, inst: Inst, index: u64, block: &Arg) -> Result<()> {
    ctx.get(block).and_then(|block| ctx.set_successor(inst, index, block))
}

facts! { PyInvoke:
    /// Where it goes on after a return.
    normal_block(ctx, inst) => ctx.inst_successors(inst).next();
    /// Where it goes on after an exception.
    unwind_block(ctx, inst) => ctx.unwind_block(inst);
}

setters! { PyInvoke:
    set_normal_block(ctx, inst, value: Arg) => set_edge(ctx, inst, 0, &value);
    set_unwind_block(ctx, inst, value: Arg) => set_edge(ctx, inst, 1, &value);
}

facts! { PyCallBr:
    /// Where it goes on if it does not jump.
    default(ctx, inst) => ctx.inst_successors(inst).next();
    /// Where it may jump.
    indirect_blocks(ctx, inst) => Output::list(ctx, ctx.inst_successors(inst).skip(1));
}

setters! { PyCallBr:
    set_default(ctx, inst, value: Arg) => set_edge(ctx, inst, 0, &value);
}

facts! { PyReturn:
    /// `None` for `ret void`.
    value(ctx, inst) => ctx.operands(inst).first().copied();
}

facts! { PyBranch:
    /// `None` if it always jumps.
    condition(ctx, inst) => ctx.condition_of(inst);
    /// Whether it has a condition and two successors.
    is_conditional(ctx, inst) => ctx.as_branch(inst).is_some();
}

setters! { PyBranch:
    set_condition(ctx, inst, value: Arg) => {
        let condition = ctx.get(&value)?;
        ensure!(ctx.as_branch(inst).is_some(), Value, "expected a conditional branch, got ", inst);
        ctx.checked_set_operand(inst, Branch::CONDITION, condition)
    };
}

actions! { PyBranch:
    /// Exchanges its two targets, and their weights. The condition stays.
    swap_successors(ctx, inst) => ctx.swap_successors(inst);
}

facts! { PySwitch:
    /// The constant and the block of each case, without the default.
    cases(ctx, inst) => Output::list(ctx, ctx.cases(inst));
}

actions! { PySwitch:
    /// Adds a case. Phis are left as they are, apart from those of a builder's variables.
    add_case(ctx, inst, value, block) => {
        let condition = ctx.operand_at(inst, Switch::CONDITION);
        let (case, block) = (like(ctx, condition, inst, &value)?, ctx.get(&block)?);
        if ctx.phis(block).next().is_none() {
            return ctx.add_case(inst, case, block);
        }
        let State { ir, cursors, .. } = ctx;
        ir.atomically(|ctx| {
            ctx.add_case(inst, case, block)?;
            cursors.iter_mut().try_for_each(|cursor| cursor.follow_new_edge(ctx, inst))
        })
    };
    /// Removes a case. Phis are left as they are.
    remove_case(ctx, inst, value) => {
        let condition = ctx.operand_at(inst, Switch::CONDITION);
        like(ctx, condition, inst, &value).and_then(|case| ctx.remove_case(inst, case))
    };
}

actions! { PyIndirectBr:
    /// Adds a block that it may jump to.
    add_destination(ctx, inst, block) => ctx.get(&block).and_then(|block| ctx.add_successor(inst, block));
    /// Removes one edge to `block`.
    remove_destination(ctx, inst, block) => ctx.get(&block).and_then(|block| ctx.remove_destination(inst, block));
}

facts! { PyLandingPad:
    /// An array is a `filter`, and any other constant a `catch`.
    clauses(ctx, inst) => Output::list(ctx, ctx.counted_operands(inst));
}

actions! { PyLandingPad:
    /// Adds one to its `clauses`.
    add_clause(ctx, inst, clause) => ctx.get(&clause).and_then(|clause| ctx.add_clause(inst, clause));
}

facts! { PyCatchSwitch:
    /// The blocks of its `catchpad`s.
    handlers(ctx, inst) => {
        let mut blocks: Vec<Block> = ctx.inst_successors(inst).collect();
        blocks.pop_if(|_| ctx.unwind_block(inst).is_some());
        blocks
    };
    /// `None` if it unwinds to the caller.
    unwind_block(ctx, inst) => ctx.unwind_block(inst);
}

actions! { PyCatchSwitch:
    /// Adds one to its `handlers`.
    add_handler(ctx, inst, block) => ctx.get(&block).and_then(|block| ctx.add_successor(inst, block));
}

facts! { PyCatchPad:
    /// What it passes to the personality routine.
    args(ctx, inst) => later_operands(ctx, inst);
}

facts! { PyCleanupPad:
    /// What it passes to the personality routine.
    args(ctx, inst) => later_operands(ctx, inst);
}

facts! { PyCleanupReturn:
    /// `None` if it unwinds to the caller.
    unwind_block(ctx, inst) => ctx.unwind_block(inst);
}
