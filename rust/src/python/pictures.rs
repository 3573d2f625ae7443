//! The methods that show code. `irpy._pictures` does the work.

use super::prelude::*;

fn picture<'py>(maker: &str, subject: &Bound<'py, PyAny>) -> Reply<'py> {
    subject.py().import("irpy._pictures")?.call_method1(maker, (subject,))
}

#[pymethods]
impl PyIrModule {
    fn _repr_html_<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        picture("highlighted", slf)
    }
}

#[pymethods]
impl PyFunction {
    /// Its control-flow graph as it is now, with loops marked.
    fn draw<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        picture("draw", slf)
    }

    fn _repr_html_<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        picture("highlighted", slf)
    }
}
