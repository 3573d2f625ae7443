//! The larger edits: signatures, inlining, regions, SSA form and edges.

use pyo3::types::PyDict;

use crate::analysis::call_graph::{address_taker, direct_calls};
use crate::python::prelude::*;
use crate::python::support::args::{for_each_item, items, optional_items};
use crate::transform::checked;
use crate::transform::definitions::markers_of_promotable;

/// Of a tuple of pairs.
pub fn as_dict(pairs: Reply<'_>) -> PyResult<Bound<'_, PyDict>> {
    PyDict::from_sequence(&pairs?)
}

facts! { PyFunction:
    /// The calls in its module that name it as their callee, and have its type.
    calls(ctx, function) => {
        Output::list(ctx, direct_calls(ctx, function).into_iter().filter(|&it| ctx.function_of(it).is_some()))
    };
    /// Whether anything but such a call uses it. If so, its signature cannot change.
    is_address_taken(ctx, function) => address_taker(ctx, function).is_some();
}

#[pymethods]
impl PyFunction {
    /// Adds a parameter, at `index` or at the end, and returns it. Each call passes the constant `passed`.
    #[pyo3(signature = (r#type, passed, *, index = Arg::None, name = Str::EMPTY))]
    #[pyo3(text_signature = "($self, type, passed, *, index=None, name='')")]
    fn add_parameter<'py>(
        slf: &Bound<'py, Self>,
        r#type: Arg,
        passed: Arg,
        index: Arg,
        name: Str,
    ) -> Reply<'py> {
        slf.make(|ctx, function| {
            let ty = ctx.get(&r#type)?;
            let passed = ctx.operand(&passed, ty, Fit::Loose)?;
            let index = index.given().map(|it| it.count("an index")).transpose()?;
            checked::add_parameter(ctx, function, ty, passed, index, &name)
        })
    }

    /// Erases parameters, and what each call passes for them. Raises `InUseError` while the body uses one, other
    /// than to pass it on as one of them in a recursive call.
    fn remove_parameters(slf: &Bound<'_, Self>, args: &Bound<'_, PyAny>) -> PyResult<()> {
        let args = items(args, "remove_parameters")?;
        slf.edit(|ctx, function| {
            let arguments = ctx.get_all(&args)?;
            checked::remove_parameters(ctx, function, &arguments)
        })
    }

    /// Puts its parameters, and the arguments of each call, in the order of `args`, which has each once.
    fn reorder_parameters(slf: &Bound<'_, Self>, args: &Bound<'_, PyAny>) -> PyResult<()> {
        let args = items(args, "reorder_parameters")?;
        slf.edit(|ctx, function| {
            let arguments = ctx.get_all(&args)?;
            checked::reorder_parameters(ctx, function, &arguments)
        })
    }

    /// Puts a parameter of another type in the place of `arg`, and returns it. Each call casts what it passes, and
    /// the body casts it back. Integers count as unsigned, unless `signed`.
    #[pyo3(signature = (arg, r#type, *, signed = false))]
    fn retype_parameter<'py>(slf: &Bound<'py, Self>, arg: Arg, r#type: Arg, signed: bool) -> Reply<'py> {
        slf.make(|ctx, function| {
            let (argument, ty) = (ctx.get(&arg)?, ctx.get(&r#type)?);
            checked::retype_parameter(ctx, function, argument, ty, signed)
        })
    }

    /// Gives it another result. Each `ret` casts its value, and each call is replaced by one that is cast back.
    ///
    /// `void` needs every call's result to be unused. A function that was `void` returns poison until you set
    /// the operand of each `ret`.
    #[pyo3(signature = (r#type, *, signed = false))]
    fn retype_result(slf: &Bound<'_, Self>, r#type: Arg, signed: bool) -> PyResult<()> {
        slf.edit(|ctx, function| {
            let ty = ctx.get(&r#type)?;
            checked::retype_result(ctx, function, ty, signed)
        })
    }

    /// Copies blocks to the end of the function, and maps each of them and of their instructions to its copy.
    ///
    /// The copies leave as the originals do. The edges into the blocks from `entered_from` lead to the copies, and
    /// phis merge what both define. Without such edges nothing reaches the copies: once you have led some there,
    /// give the map's items to `repair_ssa`.
    #[pyo3(signature = (blocks, *, entered_from = None))]
    fn clone_blocks<'py>(
        slf: &Bound<'py, Self>,
        blocks: &Bound<'py, PyAny>,
        entered_from: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (blocks, sources) =
            (items(blocks, "clone_blocks")?, optional_items(entered_from, "clone_blocks")?);
        as_dict(slf.make(|ctx, function| {
            let (blocks, sources) = (ctx.get_all(&blocks)?, ctx.get_all(&sources)?);
            checked::clone_blocks(ctx, function, &blocks, &sources)
        }))
    }

    /// Moves blocks that are entered at one of them to a new internal function, calls that in their place, and
    /// returns it. By default it is named after this one.
    #[pyo3(signature = (blocks, *, name = None))]
    fn outline<'py>(slf: &Bound<'py, Self>, blocks: &Bound<'py, PyAny>, name: Option<Str>) -> Reply<'py> {
        let blocks = items(blocks, "outline")?;
        slf.make(|ctx, function| {
            let blocks = ctx.get_all(&blocks)?;
            checked::outline(ctx, function, &blocks, name.as_deref())
        })
    }

    /// Adds the phis that new definitions need. Each item of `variables` lists the instructions and arguments that
    /// define one variable, and every use of one of those gets the latest that ran, or poison if none has.
    fn repair_ssa(slf: &Bound<'_, Self>, variables: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut lists = Vec::new();
        for_each_item(variables, "repair_ssa", |it| {
            items(it, "repair_ssa: each variable").map(|it| lists.push(it))
        })?;
        slf.edit(|ctx, function| {
            let variables = lists.iter().map(|it| ctx.get_all(it)).collect::<Result<_>>()?;
            checked::repair_ssa(ctx, function, variables)
        })
    }

    /// Erases stack slots, each of which `is_promotable`. Their loads become the values that were stored.
    fn promote_slots(slf: &Bound<'_, Self>, slots: &Bound<'_, PyAny>) -> PyResult<()> {
        let slots = items(slots, "promote_slots")?;
        slf.edit(|ctx, function| {
            let slots = ctx.get_all(&slots)?;
            checked::promote_slots(ctx, function, &slots)
        })
    }

    /// Stores each instruction or argument to a new stack slot, which its uses load, and returns the slots.
    ///
    /// A phi is erased: its predecessors store, and one load takes its place.
    fn demote_values<'py>(slf: &Bound<'py, Self>, values: &Bound<'py, PyAny>) -> Reply<'py> {
        let values = items(values, "demote_values")?;
        slf.make(|ctx, function| {
            let values = ctx.get_all(&values)?;
            checked::demote_values(ctx, function, &values)
        })
    }
}

facts! { PyAlloca:
    /// Whether it is only loaded and stored, as its own type and neither volatile nor atomic, or given a lifetime.
    is_promotable(ctx, slot) => markers_of_promotable(ctx, slot).is_ok();
}

#[pymethods]
impl PyCallBase {
    /// Puts a copy of the callee's body in its place, and returns the value that stands for its result, or `None`
    /// for `void`. The call is erased. Source locations are kept, with `inlinedAt`.
    fn inline<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.make(|ctx, call| checked::inline(ctx, call))
    }
}

actions! { PyBlock:
    /// Removes every edge to `successor`, and their entries in its phis. Where the terminator can't do without
    /// the edge, as for a `switch`'s default, it leads to `unreachable`.
    remove_edge(ctx, block, successor) => {
        let successor = ctx.get(&successor)?;
        checked::remove_edge(ctx, block, successor)
    };
}
