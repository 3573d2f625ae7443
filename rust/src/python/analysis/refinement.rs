//! The search for a counterexample. `irpy.testing` has verified both modules, and given them a data layout.

use std::collections::{BTreeMap, BTreeSet};

use pyo3::IntoPyObjectExt;
use pyo3::types::{PyByteArray, PySlice};

use crate::ir::fold::Scalar;
use crate::python::prelude::*;
use crate::refine::{Base, Given, Input, Pair, Pointer};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(_find_counterexample, module)?)
}

/// The lanes of the arguments, what each side did, and the rest of the input in words.
type Found<'py> = (Vec<Bound<'py, PyAny>>, String, String, Vec<String>);
/// With how many runs were compared and undefined, why others were skipped, and the approximations.
type Outcome<'py> = (Option<Found<'py>>, u64, u64, BTreeMap<String, u64>, BTreeSet<String>);

#[pyfunction]
fn _find_counterexample<'py>(
    source: &Bound<'py, PyFunction>,
    target: &Bound<'py, PyFunction>,
    tries: u64,
    poison: &Bound<'py, PyAny>,
) -> PyResult<Outcome<'py>> {
    // No call holds two locks.
    let (private, copy) = target.with(Mode::Read, |ctx, function| {
        let (private, module) = ctx.extract_module(ctx[function].module)?;
        let copy = private.find_global(module, ctx.name(function));
        Ok((private, copy.ok_or_else(|| crate::error!(Value, "expected a function with a name"))?))
    })?;
    let findings = source.with_gil_released(Mode::Read, move |ctx, function| {
        Ok(Pair::new((ctx, function), (&private, copy))?.search(tries, &mut || false))
    })?;
    let found = findings.counterexample.map(|found| {
        PyResult::Ok((lanes(&found.input, poison)?, found.source, found.target, found.input.describe()))
    });
    Ok((found.transpose()?, findings.compared, findings.undefined, findings.skipped, findings.approximations))
}

/// What the interpreter can't take as an argument is given in words.
fn lanes<'py>(input: &Input, poison: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let py = poison.py();
    let buffers: Vec<_> = input.objects.iter().map(|it| PyByteArray::new(py, &it.contents.bytes)).collect();
    let lanes = input.arguments.iter().map(|given| match *given {
        Given::Scalar(Scalar::Poison) => Ok(poison.clone()),
        Given::Scalar(Scalar::Int(ref value)) if value.width() == 1 => value.is_one().into_bound_py_any(py),
        Given::Scalar(Scalar::Int(ref value)) => value.to_signed().into_bound_py_any(py),
        Given::Scalar(Scalar::Float(value)) => value.to_f64().into_bound_py_any(py),
        Given::Pointer(ref pointer) if *pointer == Pointer::NULL => Ok(py.None().into_bound(py)),
        Given::Pointer(Pointer { base: Base::Object(index), offset: 0 }) => {
            Ok(buffers[index].clone().into_any())
        }
        Given::Pointer(Pointer { base: Base::Object(index), offset })
            if (0..=buffers[index].len() as i64).contains(&offset) =>
        {
            buffers[index].get_item(PySlice::new(py, offset as isize, isize::MAX, 1))
        }
        Given::Pointer(_) | Given::Undef => given.to_string().into_bound_py_any(py),
    });
    lanes.collect()
}
