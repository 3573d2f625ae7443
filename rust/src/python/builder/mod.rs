//! `Builder`. Its methods are described by family, and `emit.rs` has the one path that they take.

mod arithmetic;
mod arrays;
mod blocks;
mod c_calls;
mod calls;
mod control;
mod emit;
mod intrinsic;
mod members;
mod memory;
mod operands;
mod structured;
mod variables;

use std::sync::PoisonError;

use self::emit::{answer, with_cursor};
use super::prelude::*;
use crate::python::support::methods::install;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyBuilder>()?;
    module.add_class::<variables::PyVariable>()?;
    let tables = [
        arithmetic::INTEGER_OPERATORS,
        arithmetic::FLOAT_OPERATORS,
        arithmetic::CASTS,
        arithmetic::FLOAT_CASTS,
        arithmetic::METHODS,
        arrays::METHODS,
        blocks::METHODS,
        blocks::FUNCTION_METHODS,
        blocks::PHI_METHODS,
        calls::METHODS,
        control::METHODS,
        intrinsic::METHODS,
        members::METHODS,
        memory::METHODS,
        structured::METHODS,
        structured::FORM_METHODS,
        variables::METHODS,
        variables::VARIABLE_METHODS,
    ];
    tables.into_iter().try_for_each(|table| install(module.py(), table))
}

/// Builds instructions at the end of a block, or before an instruction.
///
/// Each call checks its operands, and one that raises has changed nothing. Python numbers are operands
/// wherever their type follows from the call. Constant operands give a constant, unless `fold` is false.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Builder")]
pub struct PyBuilder {
    /// The context that it builds in.
    #[pyo3(get)]
    context: Py<PyContext>,
    /// Its index in `State::cursors`.
    cursor: usize,
}

impl Drop for PyBuilder {
    fn drop(&mut self) {
        self.context.get().spare_cursors.lock().unwrap_or_else(PoisonError::into_inner).push(self.cursor);
    }
}

#[pymethods]
impl PyBuilder {
    #[new]
    #[pyo3(signature = (position, *, fold = true))]
    fn new(position: &Bound<'_, PyAny>, fold: bool) -> PyResult<Self> {
        let wrong = |_| {
            crate::python::support::errors::wrong_object(
                "Builder: expected a block or an instruction",
                position,
            )
        };
        let position = position.cast::<PyValue>().map_err(wrong)?;
        let context = position.context();
        let cursor = position.with(Mode::Read, |state, value| {
            let position = match value.kind() {
                ValueKind::Block(block) => Position::End(block),
                ValueKind::Inst(inst) => Position::Before(inst),
                _ => return Err(error!(Type, "Builder: expected a block or an instruction, got ", value)),
            };
            let cursor = Cursor::new(state, position, fold)?;
            let spare = context.get().spare_cursors.lock().unwrap_or_else(PoisonError::into_inner).pop();
            match spare {
                Some(index) => state.cursors[index] = cursor,
                None => state.cursors.push(cursor),
            }
            Ok(spare.unwrap_or(state.cursors.len() - 1))
        })?;
        Ok(Self { context: context.clone().unbind(), cursor })
    }

    /// The block that it builds in.
    #[getter]
    fn block<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        answer(slf, "block", Mode::Read, |cursor, scope| cursor.block(scope.ctx)).map_err(|error| *error)
    }

    /// The source location that it gives to what it builds: a `DILocation` or `None`. Assignable.
    #[getter]
    fn location<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        answer(slf, "location", Mode::Read, |cursor, scope| {
            Ok(cursor.location.and_then(|it| it.live(scope.ctx)).map(Value::from))
        })
        .map_err(|error| *error)
    }

    #[setter]
    fn set_location(slf: &Bound<'_, Self>, location: Arg) -> PyResult<()> {
        with_cursor(slf, "location", Mode::Read, |cursor, scope| {
            let location: Option<Md> = location.given().map(|it| scope.get(it)).transpose()?;
            location.iter().try_for_each(|&md| scope.ctx.check_location(md))?;
            cursor.location = location.map(|md| scope.ctx.hold(md));
            Ok(())
        })
        .map_err(|error| *error)
    }

    fn __repr__(slf: &Bound<'_, Self>) -> String {
        Self::block(slf)
            .map_or_else(|_| "<Builder (no position)>".into(), |block| format!("<Builder in {block:?}>"))
    }
}
