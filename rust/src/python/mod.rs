//! The Python classes: handles, conversion of arguments and results, and errors. No IR logic lives here.

#![allow(clippy::too_many_arguments, reason = "each keyword of a Python method is an argument")]

#[cfg(target_os = "linux")]
mod allocator;
mod analyses;
mod args;
mod attributes;
mod blocks;
mod builder;
mod classes;
mod constant_input;
mod constants;
mod context;
mod copying;
mod errors;
mod globals;
mod handle;
mod inst_details;
mod inst_operands;
mod instructions;
mod lock;
mod metadata;
mod module;
mod numbers;
mod objects;
mod output;
mod passes;
mod pictures;
mod refinement;
mod run;
mod scev;
mod state;
mod text;
mod transaction;
mod types;
mod values;
mod verify;

use pyo3::prelude::*;

/// What every file of bindings needs.
mod prelude {
    pub use pyo3::prelude::*;

    pub use super::args::{Arg, Args, Str};
    pub use super::classes::*;
    pub use super::handle::{Handle, Reply};
    pub(super) use super::handle::{actions, facts, setters};
    pub use super::numbers::Fit;
    pub use super::output::Output;
    pub use super::state::{Mode, PyContext, State};
    pub use crate::ir::*;
    pub(crate) use crate::{ensure, error};
}

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    classes::register(module)?;
    builder::register(module)?;
    text::register(module)?;
    run::register(module)?;
    passes::register(module)?;
    refinement::register(module)?;
    analyses::register(module)?;
    scev::register(module)?;
    module.add_class::<state::PyContext>()?;
    module.add_class::<transaction::PyTransaction>()?;
    module.add_class::<module::PyDataLayout>()?;
    module.add_class::<values::PyUse>()?;
    // `irpy/__init__.py` says what is public.
    module.delattr("__all__")
}
