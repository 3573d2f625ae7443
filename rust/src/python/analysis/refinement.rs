//! The checker's way in. `irpy.testing` has verified both modules, and drives the solver.

use std::panic::resume_unwind;
use std::time::Duration;

use num_bigint::BigUint;
use pyo3::IntoPyObjectExt;
use pyo3::types::{PyByteArray, PySlice};

use crate::ir::fold::Scalar;
use crate::ir::{Context, DataLayout, Global};
use crate::num::Int;
use crate::python::prelude::*;
use crate::python::support::errors::Failure;
use crate::python::support::watch::apart;
use crate::refine::smt::{Query, Reply, Solver};
use crate::refine::{Base, Counterexample, Effort, Given, Pointer, check_refinement};
use crate::target::assume_layout;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(_check_refinement, module)?)
}

#[derive(FromPyObject)]
struct Options {
    tries: u64,
    seconds: f64,
    is_search_timed: bool,
    /// Why there is no solver, or a function from a query's text, names and seconds to its answer.
    solver: Solving,
}

#[derive(FromPyObject)]
enum Solving {
    Missing(String),
    By(Py<PyAny>),
}

/// The values of a model, `None` if there is no model, or why that is not known.
#[derive(FromPyObject)]
enum SolverAnswer {
    Unknown(String),
    Known(Option<Vec<BigUint>>),
}

impl Solver for Py<PyAny> {
    fn solve(&mut self, Query { text, names, time }: Query) -> Reply {
        let number = |value: BigUint| Int::from_biguint(value.bits().max(1) as u32, value);
        match Python::attach(|py| self.call1(py, (text, names, time.as_secs_f64()))?.extract(py)) {
            Ok(SolverAnswer::Unknown(why)) => Reply::Unknown(why),
            Ok(SolverAnswer::Known(Some(values))) => {
                Reply::Satisfiable(values.into_iter().map(number).collect())
            }
            Ok(SolverAnswer::Known(None)) => Reply::Unsatisfiable,
            Err(error) => resume_unwind(Box::new(Failure::Raised(error))),
        }
    }
}

/// So that no lock is held while the solver runs.
fn private_copy(function: &Bound<'_, PyFunction>) -> PyResult<(Context, Global)> {
    function.with(Mode::Read, |ctx, function| {
        let index = ctx.functions(ctx[function].module).position(|it| it == function);
        let (mut private, module) = ctx.extract_module(ctx[function].module)?;
        assume_layout(&mut private, module, DataLayout::host);
        let copy = index.and_then(|index| private.functions(module).nth(index));
        Ok((private, copy.ok_or_else(|| crate::error!(Value, "expected a function of a module"))?))
    })
}

/// The lanes of the arguments, what each side did, lines on the rest of the input, and the lanes in words.
type Found<'py> = (Vec<Bound<'py, PyAny>>, String, String, Vec<String>, Vec<String>);

/// Gives the outcome, the reason, the counterexample, and the seconds spent on a proof.
#[pyfunction]
fn _check_refinement<'py>(
    source: &Bound<'py, PyFunction>,
    target: &Bound<'py, PyFunction>,
    options: Options,
    poison: &Bound<'py, PyAny>,
) -> PyResult<(&'static str, String, Option<Found<'py>>, Option<f64>)> {
    let (source, target) = (private_copy(source)?, private_copy(target)?);
    let Options { tries, seconds, is_search_timed, mut solver } = options;
    let verdict = apart(poison.py(), move || {
        let solver = match &mut solver {
            Solving::Missing(why) => Err(why.clone()),
            Solving::By(function) => Ok(function as &mut dyn Solver),
        };
        let effort = Effort { tries, time: Duration::from_secs_f64(seconds), is_search_timed, solver };
        check_refinement((&source.0, source.1), (&target.0, target.1), effort)
    })?;
    let found = verdict.counterexample.map(|found| to_python(found, poison)).transpose()?;
    Ok((verdict.outcome.name(), verdict.reason, found, verdict.proving.map(|it| it.as_secs_f64())))
}

/// What the interpreter can't be given, such as `undef`, becomes its words.
fn to_python<'py>(
    Counterexample { input, source, target }: Counterexample,
    poison: &Bound<'py, PyAny>,
) -> PyResult<Found<'py>> {
    let py = poison.py();
    let buffers: Vec<_> = input.objects.iter().map(|it| PyByteArray::new(py, &it.contents.bytes)).collect();
    let lanes = input.arguments.iter().map(|given| match given {
        Given::Scalar(Scalar::Poison) => Ok(poison.clone()),
        Given::Scalar(Scalar::Int(value)) if value.width() == 1 => value.is_one().into_bound_py_any(py),
        Given::Scalar(Scalar::Int(value)) => value.to_signed().into_bound_py_any(py),
        Given::Scalar(Scalar::Float(value)) => value.to_f64().into_bound_py_any(py),
        Given::Pointer(Pointer { base: Base::Null, offset: 0 }) => Ok(py.None().into_bound(py)),
        Given::Pointer(Pointer { base: Base::Object(index), offset: 0 }) => {
            Ok(buffers[*index].clone().into_any())
        }
        Given::Pointer(Pointer { base: Base::Object(index), offset })
            if (0..=buffers[*index].len() as i64).contains(offset) =>
        {
            buffers[*index].get_item(PySlice::new(py, *offset as isize, isize::MAX, 1))
        }
        Given::Undef | Given::Pointer(_) => given.to_string().into_bound_py_any(py),
    });
    let words = input.arguments.iter().map(ToString::to_string).collect();
    Ok((lanes.collect::<PyResult<_>>()?, source, target, input.describe(), words))
}
