//! Dominators, loops, known bits and aliases.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use crate::analysis::alias::{AliasAnalysis, AliasResult, Location};
use crate::analysis::known_bits::known_bits;
use crate::analysis::post_dominators::PostDominatorTree;
use crate::analysis::scev::ScalarEvolution;
use crate::analysis::{DominatorTree, Loop, LoopInfo, fingerprint};
use crate::python::handles::transforms::as_dict;
use crate::python::prelude::*;
use crate::python::support::args::items;
use crate::python::support::errors::wrong_object;
use crate::python::support::handle::Ref;
use crate::python::support::output::Capture;
use crate::transform::checked::clone_loop;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDominatorTree>()?;
    module.add_class::<PyLoopInfo>()?;
    module.add_class::<PyLoop>()?;
    module.add_function(wrap_pyfunction!(_known_bits, module)?)?;
    module.add_function(wrap_pyfunction!(alias, module)?)
}

/// The analyses of a function, worked out again whenever that has changed.
pub struct Analyses {
    pub function: Ref,
    /// Taken only under the context's lock.
    snapshot: Mutex<Option<Snapshot>>,
}

pub struct Snapshot {
    pub evolution: ScalarEvolution,
    /// Rises with each new `evolution`, whose expressions mean nothing to the next.
    pub serial: u64,
    /// The constants and globals that were asked about, which the function need not use.
    pub outsiders: Vec<Held<Value>>,
    /// Made on first need.
    pub post_dominators: Option<PostDominatorTree>,
    epoch: u64,
    fingerprint: u64,
}

impl Snapshot {
    /// After an edit that leaves the analyses valid.
    pub fn accept_edit(&mut self, ctx: &Context) {
        (self.epoch, self.fingerprint) = (ctx.epoch(), fingerprint(ctx, self.evolution.function));
    }
}

impl Analyses {
    pub fn new(function: &Bound<'_, PyAny>) -> PyResult<Self> {
        let function = function
            .cast::<PyFunction>()
            .map_err(|_| wrong_object("expected a function to analyse", function))?;
        let Ref { context, held } = PyFunction::content(function);
        let this = Self {
            function: Ref { context: context.clone_ref(function.py()), held: *held },
            snapshot: Mutex::default(),
        };
        this.with(function.py(), Mode::Read, |_, _| Ok(())).map(|()| this)
    }

    pub fn with<T>(
        &self,
        py: Python<'_>,
        mode: Mode,
        work: impl FnOnce(&mut State, &mut Snapshot) -> Result<T>,
    ) -> PyResult<T> {
        self.function.context.get().with(py, mode, |state| {
            let Entity::Value(value) = self.function.held.get(state)? else { unreachable!("a function") };
            let function = value.as_global().expect("a function");
            ensure!(
                !state.is_declaration(function),
                Value,
                "expected a function with a body, got ",
                function
            );
            let mut slot = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
            if slot.as_ref().is_none_or(|it| it.epoch != state.epoch()) {
                let fingerprint = fingerprint(state, function);
                if slot.as_ref().is_none_or(|it| {
                    it.fingerprint != fingerprint || it.outsiders.iter().any(|it| it.live(state).is_none())
                }) {
                    let dominators = DominatorTree::new(state, function);
                    let loops = LoopInfo::new(&dominators);
                    let evolution =
                        ScalarEvolution::new(function, state.layout_of(function).clone(), dominators, loops);
                    *slot = Some(Snapshot {
                        evolution,
                        serial: slot.as_ref().map_or(0, |it| it.serial + 1),
                        outsiders: Vec::new(),
                        post_dominators: None,
                        epoch: 0,
                        fingerprint,
                    });
                }
            }
            let snapshot = slot.as_mut().expect("just made");
            snapshot.epoch = state.epoch();
            work(state, snapshot)
        })
    }

    pub fn read<'py, T: Capture>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&mut State, &ScalarEvolution) -> Result<T>,
    ) -> Reply<'py> {
        let output = self
            .with(py, Mode::Read, |state, snapshot| Ok(work(state, &snapshot.evolution)?.capture(state)))?;
        output.build(self.function.context.bind(py))
    }
}

/// An argument, block or instruction of the analysed function.
pub fn local<T: crate::python::support::handle::Kind + Into<Value>>(
    state: &State,
    se: &ScalarEvolution,
    arg: &Arg,
) -> Result<T> {
    let found: T = state.get(arg)?;
    state.check_visible(found.into(), se.function).map(|()| found)
}

/// What every class that wraps `Analyses` has.
macro_rules! analysis {
    ($($class:ident),+) => {$(
        #[pymethods]
        impl $class {
            #[new]
            fn new(function: &Bound<'_, PyAny>) -> PyResult<Self> {
                Analyses::new(function).map(Self)
            }

            /// The function that it describes.
            #[getter]
            fn function<'py>(&self, py: Python<'py>) -> Reply<'py> {
                self.0.read(py, |_, se| Ok(se.function))
            }

            /// The context of its function.
            #[getter]
            pub fn context(&self, py: Python<'_>) -> Py<PyContext> {
                self.0.function.context.clone_ref(py)
            }

            fn __repr__(slf: &Bound<'_, Self>) -> String {
                slf.get().0.function.repr(slf.as_any())
            }
        }
    )+};
}

pub(super) use analysis;

analysis!(PyDominatorTree, PyLoopInfo);

/// Which blocks of a function lie on every path to which. It follows edits to the function.
#[pyclass(frozen, immutable_type, module = "irpy", name = "DominatorTree")]
pub struct PyDominatorTree(Analyses);

#[pymethods]
impl PyDominatorTree {
    /// Whether every path to `b`, a block or an instruction, passes `a`. A block dominates itself, and an
    /// instruction does not. As in LLVM, everything dominates unreachable code.
    fn dominates<'py>(&self, py: Python<'py>, a: Arg, b: Arg) -> Reply<'py> {
        self.0.read(py, |state, se| {
            let (a, b): (Value, Value) = (local(state, se, &a)?, local(state, se, &b)?);
            let home = |value: Value| value.as_block().or_else(|| state[value.as_inst()?].block);
            let block = home(b)
                .ok_or_else(|| error!(Type, "dominates: expected a block or an instruction, got ", b))?;
            Ok(match (a.as_block(), b.as_inst().or(state[block].first)) {
                (Some(a), _) => se.dominators.dominates(a, block),
                (None, Some(inst)) => se.dominators.dominates_inst(state, a, inst),
                (None, None) => home(a).is_none_or(|it| se.dominators.dominates(it, block)),
            })
        })
    }

    /// The nearest other block that dominates it; `None` for the entry and for an unreachable block.
    fn immediate_dominator<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.0.read(py, |state, se| Ok(se.dominators.parent(local(state, se, &block)?)))
    }

    /// The blocks whose immediate dominator it is.
    fn children<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.0
            .read(py, |state, se| Ok(Output::list(state, se.dominators.children(local(state, se, &block)?))))
    }

    /// The blocks where its dominance ends: it dominates a predecessor of each, but not strictly the block itself.
    fn frontier<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.0.read(py, |state, se| Ok(se.dominators.frontier(local(state, se, &block)?)))
    }

    /// The frontiers of these blocks, of the blocks in those, and so on: where a variable that they set needs phis.
    fn iterated_frontier<'py>(&self, blocks: &Bound<'py, PyAny>) -> Reply<'py> {
        let given = items(blocks, "iterated_frontier")?;
        self.0.read(blocks.py(), |state, se| {
            let blocks = given.iter().map(|it| local(state, se, it)).collect::<Result<Vec<_>>>()?;
            Ok(se.dominators.iterated_frontier(&blocks, usize::MAX))
        })
    }

    /// Whether a path leads to it from the entry.
    fn is_reachable<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.0.read(py, |state, se| Ok(se.dominators.is_reachable(local(state, se, &block)?)))
    }
}

/// The natural loops of a function. A cycle with several entries is none. It follows edits to the function.
#[pyclass(frozen, immutable_type, module = "irpy", name = "LoopInfo")]
pub struct PyLoopInfo(pub Analyses);

/// A loop, known by its header. It raises `StaleHandleError` while that block heads no loop.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Loop")]
pub struct PyLoop {
    info: Py<PyLoopInfo>,
    header: Held<Block>,
}

/// A loop as an argument.
#[derive(Clone, Copy)]
pub struct LoopArg {
    header: Held<Block>,
    context_address: usize,
}

impl<'a, 'py> FromPyObject<'a, 'py> for LoopArg {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        Ok(object.cast::<PyLoop>().map_err(|_| wrong_object("expected a Loop", &object))?.get().as_arg())
    }
}

impl LoopArg {
    pub fn resolve(self, state: &State, se: &ScalarEvolution) -> Result<Loop> {
        ensure!(
            self.context_address == state.address,
            ContextMismatch,
            "expected a loop of this context, got one of another"
        );
        let header = self.header.get(state)?;
        ensure!(
            state[header].function.is_none_or(|it| it == se.function),
            Value,
            "expected a loop of ",
            se.function
        );
        se.loops.headed_by(header).ok_or_else(|| error!(Stale, header, " no longer heads a loop"))
    }
}

impl PyLoopInfo {
    pub fn wrap(info: &Bound<'_, Self>, header: Held<Block>) -> PyLoop {
        PyLoop { info: info.clone().unbind(), header }
    }

    fn find(
        info: &Bound<'_, Self>,
        pick: impl FnOnce(&State, &ScalarEvolution) -> Result<Vec<Loop>>,
    ) -> PyResult<Vec<PyLoop>> {
        let headers: Vec<_> =
            info.get().0.with(info.py(), Mode::Read, |state, Snapshot { evolution: se, .. }| {
                Ok(pick(state, se)?.into_iter().map(|l| state.hold(se.loops.header(l))).collect())
            })?;
        Ok(headers.into_iter().map(|header| Self::wrap(info, header)).collect())
    }
}

#[pymethods]
impl PyLoopInfo {
    /// All of them, each before those inside it.
    #[getter]
    fn loops<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        pyo3::types::PyTuple::new(slf.py(), Self::find(slf, |_, se| Ok(se.loops.loops().collect()))?)
    }

    /// The innermost loop that holds the block, or `None`.
    fn loop_of(slf: &Bound<'_, Self>, block: Arg) -> PyResult<Option<PyLoop>> {
        Ok(Self::find(slf, |state, se| {
            Ok(se.loops.innermost(local(state, se, &block)?).into_iter().collect())
        })?
        .pop())
    }
}

impl PyLoop {
    fn as_arg(&self) -> LoopArg {
        LoopArg { header: self.header, context_address: self.info.get().0.function.context.get().address() }
    }

    fn ask<'py, T: Capture>(
        &self,
        py: Python<'py>,
        question: impl FnOnce(&Context, &LoopInfo, Loop) -> T,
    ) -> Reply<'py> {
        self.info
            .get()
            .0
            .read(py, |state, se| Ok(question(state, &se.loops, self.as_arg().resolve(state, se)?)))
    }

    fn relatives(&self, py: Python<'_>, pick: fn(&LoopInfo, Loop) -> Vec<Loop>) -> PyResult<Vec<PyLoop>> {
        PyLoopInfo::find(self.info.bind(py), |state, se| {
            Ok(pick(&se.loops, self.as_arg().resolve(state, se)?))
        })
    }
}

fn distinct(blocks: impl Iterator<Item = Block>) -> Vec<Block> {
    blocks.collect::<indexmap::IndexSet<_, rustc_hash::FxBuildHasher>>().into_iter().collect()
}

macro_rules! loop_facts {
    ($($(#[doc = $doc:tt])+ $name:ident($ctx:pat_param, $loops:ident, $l:ident) => $answer:expr;)+) => {
        #[pymethods]
        impl PyLoop {$(
            $(#[doc = $doc])+
            #[getter]
            fn $name<'py>(&self, py: Python<'py>) -> Reply<'py> {
                self.ask(py, |$ctx, $loops, $l| $answer)
            }
        )+}
    };
}

loop_facts! {
    /// The one block by which it is entered.
    header(_, loops, l) => loops.header(l);
    /// Its blocks and those of the loops inside it, the header first.
    blocks(_, loops, l) => loops.blocks(l).to_vec();
    /// 1 for an outermost loop.
    depth(_, loops, l) => loops.depth(l);
    /// The only block that enters it, if that does nothing else.
    preheader(ctx, loops, l) => loops.preheader(ctx, l);
    /// Its blocks that branch back to the header.
    latches(ctx, loops, l) => distinct(loops.blocks(l).iter().copied().filter(|&it| ctx.successors(it).any(|it| it == loops.header(l))));
    /// Its blocks that can leave it.
    exiting_blocks(ctx, loops, l) => distinct(loops.exit_edges(ctx, l).into_iter().map(|it| it.0));
    /// The blocks outside it that it can go to.
    exits(ctx, loops, l) => distinct(loops.exit_edges(ctx, l).into_iter().map(|it| it.1));
}

#[pymethods]
impl PyLoop {
    /// The context that owns its function.
    #[getter]
    fn context(&self, py: Python<'_>) -> Py<PyContext> {
        self.info.get().0.function.context.clone_ref(py)
    }

    /// The loop directly around it, or `None`.
    #[getter]
    fn parent(&self, py: Python<'_>) -> PyResult<Option<PyLoop>> {
        Ok(self.relatives(py, |loops, l| loops.parent(l).into_iter().collect())?.pop())
    }

    /// The loops directly inside it.
    #[getter]
    fn children<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        pyo3::types::PyTuple::new(py, self.relatives(py, |loops, l| loops.children(l).collect())?)
    }

    /// Makes a second version, which runs in its place where the `i1` `condition` holds on the way in. Maps each
    /// of its blocks and instructions to the copy. Phis merge what both define.
    #[pyo3(name = "clone")]
    fn copy<'py>(&self, py: Python<'py>, condition: Arg) -> PyResult<Bound<'py, pyo3::types::PyDict>> {
        let analyses = &self.info.get().0;
        let copies = analyses.with(py, Mode::Edit, |state, Snapshot { evolution: se, .. }| {
            let blocks = se.loops.blocks(self.as_arg().resolve(state, se)?);
            let condition = state.operand(&condition, Type::I1, Fit::Loose)?;
            Ok(clone_loop(state, se.function, blocks, condition)?.capture(state))
        })?;
        as_dict(copies.build(analyses.function.context.bind(py)))
    }

    fn __contains__(&self, py: Python<'_>, value: Arg) -> PyResult<bool> {
        self.info.get().0.with(py, Mode::Read, |state, Snapshot { evolution: se, .. }| {
            let (l, value): (_, Value) = (self.as_arg().resolve(state, se)?, state.get(&value)?);
            Ok(value
                .as_block()
                .map_or_else(|| se.loops.defines(state, l, value), |it| se.loops.contains(l, it)))
        })
    }

    fn __eq__(&self, other: &Self) -> bool {
        (self.header, self.as_arg().context_address) == (other.header, other.as_arg().context_address)
    }

    fn __hash__(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one(self.header)
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        self.header(py).map_or_else(|_| "<Loop (gone)>".into(), |header| format!("<Loop at {header:?}>"))
    }
}

#[pyfunction]
fn _known_bits<'py>(value: &Bound<'py, PyValue>) -> Reply<'py> {
    value.read(|ctx, value| {
        let bits = known_bits(ctx, value)
            .ok_or_else(|| error!(Type, "known_bits: expected integers, got ", value))?;
        Ok((
            num_bigint::BigInt::from(bits.zeros.to_unsigned()),
            num_bigint::BigInt::from(bits.ones.to_unsigned()),
        ))
    })
}

/// Whether two loads, stores or atomic updates of one function touch the same bytes, in one iteration of
/// any loop around them: `"no"`, `"may"`, `"partial"` or `"must"`.
#[pyfunction]
fn alias<'py>(a: &Bound<'py, PyAny>, b: Arg) -> Reply<'py> {
    let a = a.cast::<PyInstruction>().map_err(|_| wrong_object("alias: expected an instruction", a))?;
    a.read(|state, a| {
        let b: Inst = state.get(&b)?;
        let function = state.function_of(a).filter(|&it| Some(it) == state.function_of(b));
        let layout = state.layout_of(
            function.ok_or_else(|| error!(Value, "alias: expected two instructions of one function"))?,
        );
        let [a, b] = [a, b].map(|it| {
            Location::of(state, layout, it)
                .ok_or_else(|| error!(Type, "alias: expected an access to memory, got ", it))
        });
        Ok(match AliasAnalysis::new().alias(state, layout, a?, b?) {
            AliasResult::No => "no",
            AliasResult::May => "may",
            AliasResult::Partial => "partial",
            AliasResult::Must => "must",
        })
    })
}
