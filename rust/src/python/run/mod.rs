//! Compiling a module, and calling what comes of it.

mod buffer;
mod console;
mod convert;
mod function;
mod host;
mod lifetimes;
mod loading;
mod poison;
mod program;
mod symbols;
mod variable;

use pyo3::exceptions::{PyBaseException, PyKeyboardInterrupt, PySystemExit};
use pyo3::types::{PyTuple, PyType};

use super::prelude::*;
use crate::python::support::errors::{Failure, raise};
use crate::python::support::watch;
use crate::runtime::{Stop, Trap};
use crate::text::render;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    host::register(module)?;
    module.add_class::<program::PyProgram>()?;
    module.add_class::<function::PyCompiledFunction>()?;
    module.add_class::<variable::PyCompiledVariable>()?;
    module.add_class::<loading::objects::PyLoadedObject>()?;
    module.add_function(wrap_pyfunction!(loading::objects::_read_object, module)?)?;
    module.add_function(wrap_pyfunction!(_usual_layout, module)?)?;
    module.add_class::<poison::PyPoison>()?;
    module.add("POISON", poison::poison(module.py())?)?;
    module.add_function(wrap_pyfunction!(loading::_compile, module)?)?;
    module.add_function(wrap_pyfunction!(loading::_load_program, module)?)?;
    module.add_function(wrap_pyfunction!(loading::generating::_lower, module)?)?;
    module.add_function(wrap_pyfunction!(_host_features, module)?)?;
    module.add_function(wrap_pyfunction!(loading::generating::_object_code, module)?)
}

/// What a program from the LLVM tier is taken to need of a processor.
#[pyfunction]
fn _host_features() -> Vec<String> {
    crate::target::cpu::host_features().to_vec()
}

/// The data layout of a triple that names x86-64 or AArch64.
#[pyfunction]
fn _usual_layout(triple: &str) -> String {
    String::from_utf8_lossy(DataLayout::usual(triple).as_bytes()).into_owned()
}

#[cold]
fn stop_to_error(py: Python<'_>, stop: Stop) -> PyErr {
    match stop {
        Stop::Trap(ref trap) if let Some((class, message)) = &trap.exception => {
            built_in_error(py, class, message)
        }
        Stop::Trap(trap) => trap_to_error(py, "Trap", *trap),
        Stop::UndefinedBehavior(trap) => trap_to_error(py, "UndefinedBehavior", *trap),
        Stop::OutOfFuel(trap) => trap_to_error(py, "OutOfFuel", *trap),
        Stop::Unsupported(message) => raise(py, "UnsupportedError", (message,)),
        Stop::StillInterrupted => PyKeyboardInterrupt::new_err(()),
        Stop::Exit(status) | Stop::ExitAtOnce(status) => PySystemExit::new_err(status),
        Stop::Host(error) | Stop::Interrupt(error) => {
            error.downcast().map_or_else(|it| Failure::from_panic(it).raise(py), |it| *it)
        }
    }
}

/// A module's text may name any class.
fn built_in_error(py: Python<'_>, class: &str, message: &str) -> PyErr {
    let found = py
        .import("builtins")
        .and_then(|it| it.getattr(class))
        .ok()
        .and_then(|it| it.cast_into::<PyType>().ok());
    match found.filter(|it| it.is_subclass_of::<PyBaseException>().unwrap_or(false)) {
        Some(class) => PyErr::from_type(class, (message.to_owned(),)),
        None => {
            let message = format!("the program raised {class:?}, which is no built-in exception: {message}");
            raise(py, "UnsupportedError", (message,))
        }
    }
}

fn trap_to_error(py: Python<'_>, class: &str, trap: Trap) -> PyErr {
    let location = trap.location.map(|it| (it.file, it.line, it.column));
    raise(py, class, (trap.message, trap.kind.name(), location, trap.stack))
}

/// Runs long work on a context that no handle shares, while other threads run.
fn apart<T: Send>(
    py: Python<'_>,
    ctx: &mut Context,
    work: impl FnOnce(&mut Context) -> Result<T> + Send,
) -> PyResult<T> {
    let attempt = || work(ctx).map_err(|error| Failure::Message(error.kind(), render(ctx, &error)));
    watch::apart(py, attempt)?.map_err(|failure| failure.raise(py))
}

/// The outcome of work that needs no context, and is too short to be worth giving up the GIL for.
fn at_once<T>(py: Python<'_>, outcome: Result<T>) -> PyResult<T> {
    outcome.map_err(|error| Failure::Message(error.kind(), render(&Context::new(), &error)).raise(py))
}

/// Writes out what Python has printed, so that what C prints next comes after it.
#[cold]
fn flush_python_output(py: Python<'_>) {
    // An output that is closed or missing is no reason to fail a call.
    let flush = py.import("sys").and_then(|sys| sys.getattr("stdout")?.getattr("flush"));
    flush.and_then(|flush| host::call(&flush, &PyTuple::empty(py))).ok();
}

facts! { PyArgument:
    /// What a buffer passed for this `ptr` must hold, or `None` for any. An array type also fixes the buffer's
    /// last dimensions. It is no part of the module's text.
    buffer_type(ctx, argument) => ctx[argument].buffer_type;
}

setters! { PyArgument:
    set_buffer_type(ctx, argument, ty: Option<Arg>) => {
        let ty = ty.map(|ty| ctx.get(&ty)).transpose()?;
        ctx.checked_set_buffer_type(argument, ty)
    };
}
