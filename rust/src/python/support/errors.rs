//! Raising the exceptions of `irpy._errors`.

use std::any::Any;

use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::ir::ErrorKind;

/// A `PyResult` that fits in registers, for what is called once for each instruction.
pub type Outcome<T> = Result<T, Box<PyErr>>;

/// An instance of the class of that name.
#[cold]
pub fn raise<'py>(py: Python<'py>, class: &str, args: impl PyCallArgs<'py>) -> PyErr {
    let made = py.import("irpy._errors").and_then(|errors| errors.getattr(class)?.call1(args));
    made.map_or_else(|error| error, PyErr::from_value)
}

/// An error that no longer needs its context.
pub enum Failure {
    Message(ErrorKind, String),
    /// By a signal handler.
    Raised(PyErr),
    OutOfMemory,
}

impl Failure {
    #[cold]
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let payload = match payload.downcast() {
            Ok(stopped) => return *stopped,
            Err(other) => other,
        };
        let text =
            payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Self::Message(ErrorKind::Internal, format!("a bug in irpy: {}", text.unwrap_or("a panic")))
    }

    #[cold]
    pub fn raise(self, py: Python<'_>) -> PyErr {
        let (kind, message) = match self {
            Self::Message(kind, message) => (kind, message),
            Self::Raised(error) => return error,
            Self::OutOfMemory => return PyMemoryError::new_err("irpy has run out of memory"),
        };
        let class = match kind {
            ErrorKind::Type => "IRTypeError",
            ErrorKind::Value => "IRValueError",
            ErrorKind::ContextMismatch => "ContextMismatchError",
            ErrorKind::Stale => "StaleHandleError",
            ErrorKind::InUse => "InUseError",
            ErrorKind::Unsupported => "UnsupportedError",
            ErrorKind::Link => "LinkError",
            ErrorKind::Internal => "InternalError",
        };
        raise(py, class, (message,))
    }
}

/// The name of an object's class, for a message.
#[cold]
pub fn class_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string())
}

/// An `IRTypeError` that says `{lead}, got a Python {class}`.
#[cold]
pub fn wrong_object(lead: &str, object: &Bound<'_, PyAny>) -> PyErr {
    Failure::Message(ErrorKind::Type, format!("{lead}, got a Python {}", class_name(object)))
        .raise(object.py())
}
