//! `Variable`.

use super::PyBuilder;
use super::emit::{act, answer, with_cursor};
use crate::python::prelude::*;

/// A value that can be assigned. The builder turns it into SSA, so it takes no stack slot.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Variable")]
pub struct PyVariable {
    builder: Py<PyBuilder>,
    variable: Variable,
}

#[pymethods]
impl PyVariable {
    /// The context that its builder builds in.
    #[getter]
    fn context(&self, py: Python<'_>) -> Py<PyContext> {
        self.builder.get().context.clone_ref(py)
    }

    /// The type of its values.
    #[getter]
    fn r#type<'py>(&self, py: Python<'py>) -> Reply<'py> {
        answer(self.builder.bind(py), "type", Mode::Read, |cursor, scope| {
            cursor.variable_type(scope.ctx, self.variable)
        })
        .map_err(|error| *error)
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        self.r#type(py).map_or_else(|_| "<Variable (erased)>".into(), |ty| format!("<Variable of {ty:?}>"))
    }
}

methods! { VARIABLE_METHODS for PyVariable as this:
    /// Its value at the builder's position: the latest `set` on every path there.
    get() {
        let PyVariable { builder, variable } = this.get();
        answer(builder.bind(this.py()), "get", Mode::Edit, |cursor, scope| cursor.get_variable(scope.ctx, *variable))
    }

    /// Gives it `value` from the builder's position on.
    set(value: Arg) {
        let PyVariable { builder, variable } = this.get();
        act(builder.bind(this.py()), "set", Mode::Edit, |cursor, scope| {
            let value = scope.value_as(&value, cursor.variable_type(scope.ctx, *variable)?, Fit::Loose)?;
            cursor.set_variable(scope.ctx, *variable, value)
        })
    }
}

methods! { METHODS for PyBuilder as this:
    /// A new variable, which starts at zero unless `initial` is given. Its phis take `name`.
    variable(r#type: Arg, initial: Arg = None; name: Utf8 = "") {
        let variable = with_cursor(this, "variable", Mode::Edit, |cursor, scope| {
            let ty = scope.get(&r#type)?;
            let initial = initial.given().map(|initial| scope.value_as(initial, ty, Fit::Loose)).transpose()?;
            cursor.add_variable(scope.ctx, ty, initial, &name)
        })?;
        Ok(Bound::new(this.py(), PyVariable { builder: this.clone().unbind(), variable })?.into_any())
    }
}
