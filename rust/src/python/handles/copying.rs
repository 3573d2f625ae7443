//! Cloning and linking. No call holds two locks: a module of another context is first copied to a private one.

use crate::python::prelude::*;
use crate::python::support::args::items;
use crate::python::support::errors::wrong_object;
use crate::python::support::output::Capture;
use crate::transform::extracting;

fn extract(module: &Bound<'_, PyIrModule>) -> PyResult<(Context, Module)> {
    module.with_gil_released(Mode::Read, |ctx, module| ctx.extract_module(module))
}

fn hand_over<'py>(
    py: Python<'py>,
    (private, module): (Context, Module),
    context: Option<Bound<'py, PyContext>>,
) -> Reply<'py> {
    match context {
        Some(context) => context.make(|ctx, ()| ctx.import_module(Some(&private), module)),
        None => module.capture(&private).build(&Bound::new(py, PyContext::holding(private))?),
    }
}

#[pymethods]
impl PyIrModule {
    /// A copy, in `context` or else in a fresh one.
    #[pyo3(name = "clone", signature = (*, context = None))]
    fn copy<'py>(slf: &Bound<'py, Self>, context: Option<Bound<'py, PyContext>>) -> Reply<'py> {
        if context.as_ref().is_some_and(|context| context.is(slf.context())) {
            return slf.make(|ctx, module| ctx.import_module(None, module));
        }
        hand_over(slf.py(), extract(slf)?, context)
    }

    /// A module of copies of these functions and of all that they need, in `context` or else in a fresh one.
    ///
    /// It exports the functions, even those that were internal. A constructor or destructor comes along if it
    /// can reach a variable that does.
    #[pyo3(name = "extract", signature = (functions, *, context = None))]
    fn extract_functions<'py>(
        slf: &Bound<'py, Self>,
        functions: &Bound<'py, PyAny>,
        context: Option<Bound<'py, PyContext>>,
    ) -> Reply<'py> {
        let functions = items(functions, "extract")?;
        let extracted = slf.with_gil_released(Mode::Read, |ctx, module| {
            let own = |arg| {
                let function = ctx.get_function(arg)?;
                let is_own = ctx[function].module == module && ctx[function].placed;
                ensure!(is_own, Value, "extract: expected a function of this module, got ", function);
                Ok(function)
            };
            extracting::extract(ctx, module, &functions.iter().map(own).collect::<Result<Vec<_>>>()?)
        })?;
        hand_over(slf.py(), extracted, context)
    }

    /// Adds what `other` defines, by LLVM's linkage rules. `other` may be of any context, and is left as it was.
    ///
    /// What is internal, private, `linkonce` or only declared there comes along only if something uses it.
    fn link(slf: &Bound<'_, Self>, other: &Bound<'_, PyAny>) -> PyResult<()> {
        link(slf, other, LinkMarks::Lowered)
    }

    /// As `link`, for code that is all to follow LLVM's rule for structs.
    fn _link_unmarked(slf: &Bound<'_, Self>, other: &Bound<'_, PyAny>) -> PyResult<()> {
        link(slf, other, LinkMarks::None)
    }
}

fn link(slf: &Bound<'_, PyIrModule>, other: &Bound<'_, PyAny>, marks: LinkMarks) -> PyResult<()> {
    let module = other.cast::<PyIrModule>().map_err(|_| wrong_object("link: expected a module", other))?;
    if module.context().is(slf.context()) {
        let other: Arg = other.extract()?;
        return slf.with_gil_released(Mode::Edit, |ctx, module| {
            ctx.get(&other).and_then(|other| ctx.link(module, None, other, marks))
        });
    }
    let (private, other) = extract(module)?;
    slf.with_gil_released(Mode::Edit, move |ctx, module| ctx.link(module, Some(&private), other, marks))
}

#[pymethods]
impl PyFunction {
    /// A copy at the end of the module, named `name` or else after this one. Recursive calls still call this one.
    #[pyo3(name = "clone", signature = (*, name = None))]
    fn copy<'py>(slf: &Bound<'py, Self>, name: Option<Str>) -> Reply<'py> {
        slf.make(|ctx, function| ctx.clone_function(function, name.as_deref()))
    }
}
