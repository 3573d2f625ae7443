//! The methods that show code. Python does the work.

use crate::python::prelude::*;

fn highlighted<'py>(code: &Bound<'py, PyAny>) -> Reply<'py> {
    code.py().import("irpy._highlight")?.call_method1("highlighted", (code,))
}

#[pymethods]
impl PyIrModule {
    fn _repr_html_<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        highlighted(slf)
    }
}

#[pymethods]
impl PyFunction {
    /// Its control-flow graph as it is now, with loops marked.
    fn draw<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.py().import("irpy._pictures")?.call_method1("draw", (slf,))
    }

    fn _repr_html_<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        highlighted(slf)
    }
}
