//! `ScalarEvolution`: its questions, and the constructors of expressions.

mod expression;

use self::expression::{Found, ScevArg};
use super::analyses::{Analyses, LoopArg, PyLoopInfo, Snapshot, local};
use crate::analysis::scev::{Kind, MAX_BITS, MAX_SIZE, Named, ScalarEvolution, Scev, Sign, Solver};
use crate::python::prelude::*;
use crate::python::support::args::for_each_item;
use crate::python::support::output::Capture;
use crate::text::{print_name, print_type};
use crate::transform::expander::expand_before;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyScalarEvolution>()?;
    expression::register(module)
}

/// The integers and pointers of a function, as closed forms of its loops' iteration numbers.
///
/// It follows edits to the function, which make its earlier expressions stale. An expression equals its
/// value wherever that is not poison.
#[pyclass(frozen, immutable_type, weakref, module = "irpy", name = "ScalarEvolution")]
pub struct PyScalarEvolution {
    /// The loops of its function.
    #[pyo3(get)]
    loop_info: Py<PyLoopInfo>,
}

impl Snapshot {
    fn found(&self, e: Scev) -> Found {
        Found { serial: self.serial, e, kind: self.evolution.kind(e) }
    }
}

fn spell(state: &mut State, se: &ScalarEvolution, e: Scev) -> String {
    let State { ir, slots, .. } = state;
    let mut name = |named| match named {
        Named::Value(value) => print_name(ir, value, slots),
        Named::Type(ty) => print_type(ir, ty),
    };
    se.with(ir).notation(e, &mut |named| String::from_utf8_lossy(&name(named)).into_owned())
}

/// One call's view of the analysis.
struct Query<'a> {
    owner: &'a PyScalarEvolution,
    state: &'a State,
    snapshot: &'a Snapshot,
    solver: Solver<'a>,
}

impl Query<'_> {
    fn get(&self, e: ScevArg) -> Result<Scev> {
        e.resolve(self.owner, self.snapshot)
    }

    fn r#loop(&self, l: LoopArg) -> Result<crate::analysis::Loop> {
        l.resolve(self.state, &self.solver)
    }

    /// Operands of one width, of which at most `pointers` are pointers.
    fn operands(&self, given: &[ScevArg], pointers: usize) -> Result<Vec<Scev>> {
        ensure!(
            (1..=MAX_SIZE as usize).contains(&given.len()),
            Value,
            "expected 1 to ",
            MAX_SIZE,
            " operands, got ",
            given.len()
        );
        let operands = given.iter().map(|&it| self.get(it)).collect::<Result<Vec<_>>>()?;
        let computed = || operands.iter().copied().filter(|it| it.is_computed());
        ensure!(
            computed().zip(computed().skip(1)).all(|(a, b)| self.solver.bits(a) == self.solver.bits(b)),
            Type,
            "expected operands of one width"
        );
        let found = computed().filter(|&it| self.solver.pointer_type(it).is_some()).count();
        ensure!(
            found <= pointers,
            Type,
            "expected at most ",
            pointers,
            " pointers among the operands, got ",
            found
        );
        Ok(if computed().count() < operands.len() {
            vec![Scev::UNCOMPUTABLE; operands.len()]
        } else {
            operands
        })
    }

    fn width(&self, ty: &Arg) -> Result<u32> {
        let ty = self.state.get(ty)?;
        self.state
            .int_width(ty)
            .filter(|&it| it <= MAX_BITS)
            .ok_or_else(|| error!(Type, "expected an integer type of at most ", MAX_BITS, " bits, got ", ty))
    }

    fn resized(&self, e: ScevArg, ty: &Arg, sign: Option<Sign>) -> Result<Scev> {
        let (e, bits) = (self.operands(&[e], 0)?[0], self.width(ty)?);
        let fits = !e.is_computed()
            || if sign.is_some() { bits >= self.solver.bits(e) } else { bits <= self.solver.bits(e) };
        ensure!(
            fits,
            Type,
            "cannot ",
            if sign.is_some() { "extend" } else { "truncate" },
            " i",
            self.solver.bits(e),
            " to i",
            bits
        );
        Ok(self.solver.resize(e, sign.unwrap_or(Sign::Unsigned), bits))
    }
}

fn listed(operands: &Bound<'_, PyAny>) -> PyResult<Vec<ScevArg>> {
    let mut list = Vec::new();
    for_each_item(operands, "operands", |item| item.extract().map(|it| list.push(it))).map(|()| list)
}

impl PyScalarEvolution {
    fn analyses(&self) -> &Analyses {
        &self.loop_info.get().0
    }

    fn make<'py>(slf: &Bound<'py, Self>, work: impl FnOnce(&Query) -> Result<Scev>) -> Reply<'py> {
        let owner = slf.get();
        let found = owner.analyses().with(slf.py(), Mode::Read, |state, snapshot| {
            Ok(snapshot.found(work(&Query {
                owner,
                state,
                snapshot,
                solver: snapshot.evolution.with(state),
            })?))
        })?;
        found.build(slf)
    }

    fn of_value<'py>(
        slf: &Bound<'py, Self>,
        value: &Arg,
        translate: fn(&Solver, Value) -> Scev,
    ) -> Reply<'py> {
        let found = slf.get().analyses().with(slf.py(), Mode::Read, |state, snapshot| {
            let value: Value = local(state, &snapshot.evolution, value)?;
            let solver = snapshot.evolution.with(state);
            ensure!(
                solver.bits_of(state.type_of(value)).is_some(),
                Type,
                "expected an integer or a pointer, got ",
                value
            );
            let e = translate(&solver, value);
            snapshot.outsiders.extend(value.is_constant().then(|| state.hold(value)));
            Ok(snapshot.found(e))
        })?;
        found.build(slf)
    }
}

macro_rules! constructors {
    ($($name:ident $kind:expr, $pointers:literal $doc:tt;)+) => {
        #[pymethods]
        impl PyScalarEvolution {$(
            #[doc = $doc]
            fn $name<'py>(slf: &Bound<'py, Self>, operands: &Bound<'py, PyAny>) -> Reply<'py> {
                let operands = listed(operands)?;
                Self::make(slf, |call| call.operands(&operands, $pointers).map(|it| call.solver.rebuild($kind, 0, &it)))
            }
        )+}
    };
}

constructors! {
    add Kind::Add, 1 "The sum of expressions, of which one may be a pointer.";
    mul Kind::Mul, 0 "The product of expressions.";
    smax Kind::Max(Sign::Signed), 0 "The greatest of expressions, as signed.";
    umax Kind::Max(Sign::Unsigned), 0 "The greatest of expressions, as unsigned.";
    smin Kind::Min(Sign::Signed), 0 "The least of expressions, as signed.";
    umin Kind::Min(Sign::Unsigned), 0 "The least of expressions, as unsigned.";
}

#[pymethods]
impl PyScalarEvolution {
    #[new]
    fn new(function: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { loop_info: Py::new(function.py(), PyLoopInfo(Analyses::new(function)?))? })
    }

    /// The context of its function.
    #[getter(context)]
    fn owner(&self, py: Python<'_>) -> Py<PyContext> {
        self.loop_info.get().context(py)
    }

    fn __repr__(slf: &Bound<'_, Self>) -> String {
        slf.get().loop_info.get().0.function.repr(slf.as_any())
    }

    /// The function that it describes.
    #[getter]
    fn function<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.analyses().read(py, |_, se| Ok(se.function))
    }

    /// The expression for an integer or a pointer.
    fn of<'py>(slf: &Bound<'py, Self>, value: Arg) -> Reply<'py> {
        Self::of_value(slf, &value, |solver, value| solver.of(value))
    }

    /// A value as a leaf, not looked into.
    fn unknown<'py>(slf: &Bound<'py, Self>, value: Arg) -> Reply<'py> {
        Self::of_value(slf, &value, |solver, value| solver.leaf(value))
    }

    /// How often the loop goes back to its header before it is left. The count is unsigned, and is a
    /// `SCEVCouldNotCompute` where it is not known.
    fn backedge_taken_count<'py>(slf: &Bound<'py, Self>, r#loop: LoopArg) -> Reply<'py> {
        Self::make(slf, |call| Ok(call.solver.counts(call.r#loop(r#loop)?).total.exact))
    }

    /// A constant that the count never exceeds, or a `SCEVCouldNotCompute`.
    fn max_backedge_taken_count<'py>(slf: &Bound<'py, Self>, r#loop: LoopArg) -> Reply<'py> {
        Self::make(slf, |call| {
            Ok(call
                .solver
                .counts(call.r#loop(r#loop)?)
                .total
                .max
                .clone()
                .map_or(Scev::UNCOMPUTABLE, |it| call.solver.constant(it)))
        })
    }

    /// The count if only this exiting block could end the loop.
    fn exit_count<'py>(slf: &Bound<'py, Self>, r#loop: LoopArg, block: Arg) -> Reply<'py> {
        Self::make(slf, |call| {
            let (counts, block): (_, Block) =
                (call.solver.counts(call.r#loop(r#loop)?), local(call.state, &call.solver, &block)?);
            Ok(counts.exits.iter().find(|it| it.0 == block).map_or(Scev::UNCOMPUTABLE, |it| it.1.exact))
        })
    }

    /// Whether the expression has one value throughout a run of the loop.
    fn is_invariant(&self, py: Python<'_>, expression: ScevArg, r#loop: LoopArg) -> PyResult<bool> {
        self.analyses().with(py, Mode::Read, |state, snapshot| {
            let se = &snapshot.evolution;
            Ok(se.with(state).is_invariant(expression.resolve(self, snapshot)?, r#loop.resolve(state, se)?))
        })
    }

    /// A recurrence's value once its loop has gone back `iteration` times.
    fn at_iteration<'py>(slf: &Bound<'py, Self>, recurrence: ScevArg, iteration: ScevArg) -> Reply<'py> {
        Self::make(slf, |call| {
            let e = call.get(recurrence)?;
            ensure!(call.solver.recurrence_loop(e).is_some(), Type, "at_iteration: expected a SCEVAddRec");
            Ok(call.solver.at_iteration(e, call.operands(&[iteration], 0)?[0]))
        })
    }

    /// The expression's value in the loop's last iteration, or a `SCEVCouldNotCompute`.
    fn exit_value<'py>(slf: &Bound<'py, Self>, expression: ScevArg, r#loop: LoopArg) -> Reply<'py> {
        Self::make(slf, |call| Ok(call.solver.exit_value(call.get(expression)?, call.r#loop(r#loop)?)))
    }

    /// Builds instructions that compute the expression just before `before`, and returns their result.
    /// Expressions stay valid.
    #[pyo3(signature = (expression, *, before))]
    fn expand<'py>(&self, py: Python<'py>, expression: ScevArg, before: Arg) -> Reply<'py> {
        let output = self.analyses().with(py, Mode::Edit, |state, snapshot| {
            let (e, before) =
                (expression.resolve(self, snapshot)?, local(state, &snapshot.evolution, &before)?);
            let value = state.atomically(|ctx| expand_before(ctx, &snapshot.evolution, e, before))?;
            snapshot.accept_edit(state);
            Ok(value.capture(state))
        })?;
        output.build(self.analyses().function.context.bind(py))
    }

    /// A number of an integer type.
    fn constant<'py>(slf: &Bound<'py, Self>, r#type: Arg, value: Arg) -> Reply<'py> {
        Self::make(slf, |call| {
            Ok(call.solver.constant(value.int(call.state.get(&r#type)?, call.width(&r#type)?, Fit::Loose)?))
        })
    }

    /// The low bits of an integer.
    fn truncate<'py>(slf: &Bound<'py, Self>, expression: ScevArg, r#type: Arg) -> Reply<'py> {
        Self::make(slf, |call| call.resized(expression, &r#type, None))
    }

    /// An integer widened with zeros.
    fn zero_extend<'py>(slf: &Bound<'py, Self>, expression: ScevArg, r#type: Arg) -> Reply<'py> {
        Self::make(slf, |call| call.resized(expression, &r#type, Some(Sign::Unsigned)))
    }

    /// An integer widened with its sign.
    fn sign_extend<'py>(slf: &Bound<'py, Self>, expression: ScevArg, r#type: Arg) -> Reply<'py> {
        Self::make(slf, |call| call.resized(expression, &r#type, Some(Sign::Signed)))
    }

    /// The address of a pointer, as an integer of its width.
    fn ptr_to_int<'py>(slf: &Bound<'py, Self>, expression: ScevArg) -> Reply<'py> {
        Self::make(slf, |call| Ok(call.solver.address(call.get(expression)?)))
    }

    /// The unsigned quotient.
    fn udiv<'py>(slf: &Bound<'py, Self>, lhs: ScevArg, rhs: ScevArg) -> Reply<'py> {
        Self::make(slf, |call| call.operands(&[lhs, rhs], 0).map(|it| call.solver.udiv(it[0], it[1])))
    }

    /// The recurrence `{start,+,step,+,...}` of a loop. Each operand must be there before the loop starts.
    fn add_rec<'py>(slf: &Bound<'py, Self>, operands: &Bound<'py, PyAny>, r#loop: LoopArg) -> Reply<'py> {
        let given = listed(operands)?;
        Self::make(slf, |call| {
            let (operands, l) = (call.operands(&given, 1)?, call.r#loop(r#loop)?);
            ensure!(
                operands[1..].iter().all(|&it| call.solver.pointer_type(it).is_none()),
                Type,
                "add_rec: only the start may be a pointer"
            );
            Ok(call.solver.recurrence(&operands, l))
        })
    }

    /// The expression that stands for no answer.
    fn could_not_compute<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        Self::make(slf, |_| Ok(Scev::UNCOMPUTABLE))
    }
}
