//! Post-dominators, and the graph of a module's calls.

use super::analyses::{Analyses, Snapshot, analysis, local};
use crate::analysis::call_graph::{CallGraph, callees, callers, has_indirect_calls};
use crate::analysis::post_dominators::PostDominatorTree;
use crate::analysis::scev::ScalarEvolution;
use crate::python::prelude::*;
use crate::python::support::errors::wrong_object;
use crate::python::support::output::Capture;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPostDominatorTree>()?;
    module.add_class::<PyCallGraph>()
}

/// Which blocks of a function lie on every path from which to its end. It follows edits to the function.
///
/// A block without successors is an end, and so is the last block of a loop that nothing leaves.
#[pyclass(frozen, immutable_type, module = "irpy", name = "PostDominatorTree")]
pub struct PyPostDominatorTree(Analyses);

analysis!(PyPostDominatorTree);

impl PyPostDominatorTree {
    fn ask<'py, T: Capture>(
        &self,
        py: Python<'py>,
        question: impl FnOnce(&State, &ScalarEvolution, &PostDominatorTree) -> Result<T>,
    ) -> Reply<'py> {
        let output = self.0.with(py, Mode::Read, |state, Snapshot { evolution, post_dominators, .. }| {
            let tree = post_dominators
                .get_or_insert_with(|| PostDominatorTree::new(evolution.dominators.cfg().clone()));
            Ok(question(state, evolution, tree)?.capture(state))
        })?;
        output.build(self.0.function.context.bind(py))
    }
}

#[pymethods]
impl PyPostDominatorTree {
    /// Whether every path from the block `b` to an end passes the block `a`. A block post-dominates itself.
    fn post_dominates<'py>(&self, py: Python<'py>, a: Arg, b: Arg) -> Reply<'py> {
        self.ask(py, |state, se, tree| Ok(tree.post_dominates(local(state, se, &a)?, local(state, se, &b)?)))
    }

    /// The nearest other block that post-dominates it, or `None`.
    fn immediate_post_dominator<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.ask(py, |state, se, tree| Ok(tree.parent(local(state, se, &block)?)))
    }

    /// The blocks whose immediate post-dominator it is.
    fn children<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.ask(py, |state, se, tree| Ok(tree.children(local(state, se, &block)?)))
    }

    /// The blocks whose branches decide whether it runs: those that it is control-dependent on.
    fn frontier<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.ask(py, |state, se, tree| Ok(tree.frontier(local(state, se, &block)?)))
    }
}

/// Which functions of a module call which, by name or through an alias. It follows edits to the module.
#[pyclass(frozen, immutable_type, module = "irpy", name = "CallGraph")]
pub struct PyCallGraph(Py<PyIrModule>);

impl PyCallGraph {
    fn ask_about<'py, T: Capture>(
        &self,
        py: Python<'py>,
        function: Arg,
        question: fn(&Context, Global) -> T,
    ) -> Reply<'py> {
        self.0.bind(py).read(|state, module| {
            let function = state.get_function(&function)?;
            ensure!(
                state[function].module == module,
                Value,
                "expected a function of this module, got ",
                function
            );
            Ok(question(state, function))
        })
    }
}

#[pymethods]
impl PyCallGraph {
    #[new]
    fn new(module: &Bound<'_, PyAny>) -> PyResult<Self> {
        let module =
            module.cast::<PyIrModule>().map_err(|_| wrong_object("expected a module to analyse", module))?;
        module.with(Mode::Read, |_, _| Ok(())).map(|()| Self(module.clone().unbind()))
    }

    /// The module that it describes.
    #[getter]
    fn module(&self, py: Python<'_>) -> Py<PyIrModule> {
        self.0.clone_ref(py)
    }

    /// The context of its module.
    #[getter]
    fn context<'py>(&self, py: Python<'py>) -> Bound<'py, PyContext> {
        self.0.bind(py).context().clone()
    }

    /// Every function, grouped with those that it is in a cycle with. A group comes after the groups that it calls.
    #[getter]
    fn bottom_up<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.0
            .bind(py)
            .ask(|ctx, module| Output::list(ctx, CallGraph::of(ctx, ctx.functions(module)).bottom_up()))
    }

    /// The groups of `bottom_up` that are recursive, in that order.
    #[getter]
    fn cycles<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.0
            .bind(py)
            .ask(|ctx, module| Output::list(ctx, CallGraph::of(ctx, ctx.functions(module)).cycles()))
    }

    /// The functions that it calls, each once.
    fn callees<'py>(&self, py: Python<'py>, function: Arg) -> Reply<'py> {
        self.ask_about(py, function, callees)
    }

    /// The functions that call it, each once.
    fn callers<'py>(&self, py: Python<'py>, function: Arg) -> Reply<'py> {
        self.ask_about(py, function, callers)
    }

    /// Whether it calls through a pointer, and so may call more than its `callees`.
    fn has_indirect_calls<'py>(&self, py: Python<'py>, function: Arg) -> Reply<'py> {
        self.ask_about(py, function, has_indirect_calls)
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        format!("<CallGraph of {:?}>", self.0.bind(py))
    }
}
