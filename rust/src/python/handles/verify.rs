//! `Module.verify`, and the `VerificationError` that everything which verifies raises.

use crate::python::prelude::*;
use crate::python::support::errors::raise;
use crate::verify::{Description, describe, verify_function, verify_module, verify_with_debug_info};

/// How many problems the message shows. `diagnostics` has them all.
const SHOWN: usize = 20;

/// Raises `VerificationError` unless there are no problems.
pub fn raise_problems(py: Python<'_>, problems: Vec<Description>) -> PyResult<()> {
    if problems.is_empty() {
        return Ok(());
    }
    let mut lines: Vec<String> = problems.iter().take(SHOWN).map(Description::to_string).collect();
    if problems.len() > SHOWN {
        lines.push(format!("and {} more, in this error's diagnostics", problems.len() - SHOWN));
    }
    let class = py.import("irpy._diagnostic")?.getattr("Diagnostic")?;
    let diagnostics = problems
        .into_iter()
        .map(|it| class.call1((it.message, it.function, it.block, it.instruction, it.origin)));
    Err(raise(py, "VerificationError", (lines.join("\n"), diagnostics.collect::<PyResult<Vec<_>>>()?)))
}

#[pymethods]
impl PyIrModule {
    /// Raises `VerificationError`, which lists every problem, unless LLVM would accept the module.
    ///
    /// LLVM accepts faulty debug info, and drops all of it with a warning. With `debug_info`, such faults
    /// are problems too.
    #[pyo3(signature = (*, debug_info = false))]
    fn verify(slf: &Bound<'_, Self>, debug_info: bool) -> PyResult<()> {
        let verify = if debug_info { verify_with_debug_info } else { verify_module };
        let problems =
            slf.with_gil_released(Mode::Read, |ctx, module| Ok(describe(ctx, &verify(ctx, module))))?;
        raise_problems(slf.py(), problems)
    }
}

#[pymethods]
impl PyFunction {
    /// As `Module.verify`, for this function alone.
    fn verify(slf: &Bound<'_, Self>) -> PyResult<()> {
        let problems = slf.with_gil_released(Mode::Read, |ctx, function| {
            Ok(describe(ctx, &verify_function(ctx, function)))
        })?;
        raise_problems(slf.py(), problems)
    }
}
