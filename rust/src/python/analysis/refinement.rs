//! The search for a counterexample. `irpy.testing` has verified both modules, and read their attributes.

use pyo3::IntoPyObjectExt;
use pyo3::types::PyByteArray;

use crate::ir::fold::Scalar;
use crate::python::prelude::*;
use crate::refine::old::{Given, Promise, Search, Unknown, find_counterexample};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(_find_counterexample, module)?)
}

#[derive(FromPyObject)]
struct Options {
    tries: u64,
    promises: Vec<(bool, bool, bool)>,
    variables: Vec<Vec<u8>>,
    unknown: Vec<(Vec<u8>, bool, bool)>,
    is_tame: bool,
    is_linear: bool,
}

/// The lanes of the arguments, and what each side did.
type Found<'py> = (Vec<Bound<'py, PyAny>>, String, String);

#[pyfunction]
fn _find_counterexample<'py>(
    source: &Bound<'py, PyFunction>,
    target: &Bound<'py, PyFunction>,
    options: Options,
    poison: &Bound<'py, PyAny>,
) -> PyResult<Option<Found<'py>>> {
    let Options { tries, promises, variables, unknown, is_tame, is_linear } = options;
    let promise =
        |(is_exclusive, is_read_only, is_discarded)| Promise { is_exclusive, is_read_only, is_discarded };
    let promises = promises.into_iter().map(promise).collect();
    let unknown = unknown
        .into_iter()
        .map(|(name, is_visible, reads_arguments)| Unknown { name, is_visible, reads_arguments })
        .collect();
    let search = Search { tries, promises, variables, unknown, is_tame, is_linear };
    // No call holds two locks.
    let (private, copy) = target.with(Mode::Read, |ctx, function| {
        let (private, module) = ctx.extract_module(ctx[function].module)?;
        let copy = private.find_global(module, ctx.name(function));
        Ok((private, copy.ok_or_else(|| crate::error!(Value, "expected a function with a name"))?))
    })?;
    let found = source.with_gil_released(Mode::Read, move |ctx, function| {
        find_counterexample((ctx, function), (&private, copy), &search)
    })?;
    let (py, Some(found)) = (source.py(), found) else { return Ok(None) };
    let buffers: Vec<_> = found.input.buffers().map(|bytes| PyByteArray::new(py, bytes)).collect();
    let lanes = found.input.lanes().map(|given| match given {
        Given::Scalar(Scalar::Poison) => Ok(poison.clone()),
        Given::Scalar(Scalar::Int(value)) if value.width() == 1 => value.is_one().into_bound_py_any(py),
        Given::Scalar(Scalar::Int(value)) => value.to_signed().into_bound_py_any(py),
        Given::Scalar(Scalar::Float(value)) => value.to_f64().into_bound_py_any(py),
        Given::Null => Ok(py.None().into_bound(py)),
        Given::Buffer(index) => Ok(buffers[*index].clone().into_any()),
    });
    Ok(Some((lanes.collect::<PyResult<_>>()?, found.source, found.target)))
}
