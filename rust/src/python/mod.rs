//! The Python classes: handles, conversion of arguments and results, and errors. No IR logic lives here.

#![allow(clippy::too_many_arguments, reason = "each keyword of a Python method is an argument")]

mod analysis;
mod builder;
mod handles;
mod run;
mod support;

use pyo3::prelude::*;

use self::analysis::{analyses, passes, refinement, scev};
use self::handles::{module, text, transaction, values};
use self::support::{classes, state};

/// What every file of bindings needs.
mod prelude {
    pub use pyo3::prelude::*;

    pub use super::support::args::{Arg, Args, Str};
    pub use super::support::classes::*;
    pub use super::support::errors::Outcome;
    pub use super::support::handle::{Handle, Reply};
    pub(super) use super::support::handle::{actions, facts, setters};
    pub(super) use super::support::methods::methods;
    pub use super::support::methods::{Answer, Given, Items, Object, OptionalObject, Utf8};
    pub use super::support::numbers::Fit;
    pub use super::support::output::Output;
    pub use super::support::state::{Mode, PyContext, State};
    pub use crate::ir::*;
    pub(crate) use crate::{ensure, error};
}

#[pyfunction]
#[allow(unsafe_code, reason = "PyO3 has no safe way to ask")]
fn _is_main_interpreter(_py: Python<'_>) -> bool {
    // SAFETY: this thread is attached, so it has an interpreter.
    unsafe { pyo3::ffi::PyInterpreterState_Get() == pyo3::ffi::PyInterpreterState_Main() }
}

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    support::watch::install();
    module.add_function(wrap_pyfunction!(_is_main_interpreter, module)?)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("_HAS_DEBUG_CHECKS", cfg!(debug_assertions))?;
    classes::register(module)?;
    builder::register(module)?;
    text::register(module)?;
    run::register(module)?;
    passes::register(module)?;
    refinement::register(module)?;
    analyses::register(module)?;
    analysis::graphs::register(module)?;
    scev::register(module)?;
    module.add_class::<state::PyContext>()?;
    module.add_class::<transaction::PyTransaction>()?;
    module.add_class::<module::PyDataLayout>()?;
    module.add_class::<values::PyUse>()?;
    // `irpy/__init__.py` says what is public.
    module.delattr("__all__")
}
