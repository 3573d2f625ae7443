//! The structured forms as context managers, and `Variable`.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::PyBuilder;
use crate::python::prelude::*;
use crate::python::support::errors::wrong_object;
use crate::python::support::output::Capture;

/// A value, or a Python number as a constant of type `ty`.
fn operand(ctx: &mut Context, address: usize, arg: &Arg, ty: Type, fit: Fit) -> Result<Value> {
    if arg.is_handle() { arg.resolve(ctx, address) } else { arg.constant(ctx, ty, fit) }
}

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
        self.builder
            .get()
            .answer(py, "type", Mode::Read, |cursor, ctx, _| cursor.variable_type(ctx, self.variable))
    }

    /// Its value at the builder's position: the latest `set` on every path there.
    fn get<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.builder
            .get()
            .answer(py, "get", Mode::Edit, |cursor, ctx, _| cursor.get_variable(ctx, self.variable))
    }

    /// Gives it `value` from the builder's position on.
    fn set(&self, py: Python<'_>, value: Arg) -> PyResult<()> {
        self.builder.get().with_cursor(py, "set", Mode::Edit, |cursor, ctx, address| {
            let ty = cursor.variable_type(ctx, self.variable)?;
            let value = operand(ctx, address, &value, ty, Fit::Loose)?;
            cursor.set_variable(ctx, self.variable, value)
        })
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        self.r#type(py).map_or_else(|_| "<Variable (erased)>".into(), |ty| format!("<Variable of {ty:?}>"))
    }
}

enum FormKind {
    If(Arg),
    Else,
    For([Arg; 3], Text),
    While(Py<PyAny>),
}

/// One structured form, for a `with` statement.
#[pyclass(frozen, immutable_type, module = "irpy", name = "_Form")]
struct PyForm {
    builder: Py<PyBuilder>,
    kind: FormKind,
    /// The builder's depth while this form is open, else 0.
    depth: AtomicUsize,
}

impl FormKind {
    fn name(&self) -> &'static str {
        match self {
            FormKind::If(_) => "if_",
            FormKind::Else => "else_",
            FormKind::For(..) => "for_range",
            FormKind::While(_) => "while_",
        }
    }
}

/// The bounds in the type of whichever is a value, else in `i64`.
fn range_bounds(ctx: &mut Context, address: usize, bounds: &[Arg; 3]) -> Result<[Value; 3]> {
    let typed =
        bounds.iter().find(|bound| bound.is_handle()).map(|bound| bound.resolve::<Value>(ctx, address));
    let ty = typed.transpose()?.map_or(Type::I64, |bound| ctx.type_of(bound));
    let [start, stop, step] = bounds.each_ref().map(|bound| operand(ctx, address, bound, ty, Fit::Signed));
    Ok([start?, stop?, step?])
}

#[pymethods]
impl PyForm {
    fn __enter__<'py>(&self, py: Python<'py>) -> Reply<'py> {
        let (builder, what) = (self.builder.get(), self.kind.name());
        let counter = builder.answer(py, what, Mode::Edit, |cursor, ctx, address| {
            ensure!(self.depth.load(Ordering::Relaxed) == 0, Value, "the form is open already");
            let counter = match &self.kind {
                FormKind::If(condition) => {
                    cursor.open_if(ctx, condition.resolve(ctx, address)?).map(|()| None)
                }
                FormKind::Else => cursor.open_else(ctx).map(|()| None),
                FormKind::While(_) => cursor.open_while(ctx).map(|()| None),
                FormKind::For(bounds, name) => range_bounds(ctx, address, bounds)
                    .and_then(|bounds| cursor.open_for(ctx, bounds, name))
                    .map(Some),
            }?;
            self.depth.store(cursor.depth(), Ordering::Relaxed);
            Ok(counter)
        })?;
        if let FormKind::While(condition) = &self.kind {
            let tested = condition.bind(py).call0().and_then(|condition| {
                let condition: Arg = condition.extract()?;
                builder.with_cursor(py, what, Mode::Edit, |cursor, ctx, address| {
                    cursor.test_loop(ctx, condition.resolve(ctx, address)?)
                })
            });
            if tested.is_err() {
                let depth = self.depth.swap(0, Ordering::Relaxed);
                // The condition's own error is the one to show.
                builder
                    .with_cursor(py, what, Mode::Edit, |cursor, ctx, _| cursor.abandon_loop(ctx, depth))
                    .ok();
            }
            tested?;
        }
        Ok(counter)
    }

    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let closed =
            self.builder.get().with_cursor(kind.py(), self.kind.name(), Mode::Edit, |cursor, ctx, _| {
                let depth = self.depth.load(Ordering::Relaxed);
                ensure!(depth > 0 && depth == cursor.depth(), Value, "structured forms end innermost first");
                self.depth.store(0, Ordering::Relaxed);
                cursor.close(ctx)
            });
        // An exception from the body is the one to show.
        if kind.is_none() { closed } else { Ok(()) }
    }
}

impl PyBuilder {
    /// As `with_cursor`, and gives the result to Python.
    fn answer<'py, T: Capture>(
        &self,
        py: Python<'py>,
        what: &'static str,
        mode: Mode,
        work: impl FnOnce(&mut Cursor, &mut Context, usize) -> Result<T>,
    ) -> Reply<'py> {
        let output = self.with_cursor(py, what, mode, |cursor, ctx, address| {
            Ok(work(cursor, ctx, address)?.capture(ctx))
        })?;
        output.build(self.context.bind(py))
    }
}

fn form(builder: Py<PyBuilder>, kind: FormKind) -> PyForm {
    PyForm { builder, kind, depth: AtomicUsize::new(0) }
}

#[pymethods]
impl PyBuilder {
    /// A new variable, which is zero until it is set. Its phis take `name`.
    #[pyo3(signature = (r#type, initial = Arg::None, *, name = Str::EMPTY))]
    fn variable(slf: Py<Self>, py: Python<'_>, r#type: Arg, initial: Arg, name: Str) -> PyResult<PyVariable> {
        let variable = slf.get().with_cursor(py, "variable", Mode::Edit, |cursor, ctx, address| {
            let ty = r#type.resolve(ctx, address)?;
            let initial =
                initial.given().map(|initial| operand(ctx, address, initial, ty, Fit::Loose)).transpose()?;
            cursor.add_variable(ctx, ty, initial, &name)
        })?;
        Ok(PyVariable { builder: slf, variable })
    }

    /// `with b.if_(condition):` builds code that runs only if the `i1` value holds.
    fn if_(slf: Py<Self>, py: Python<'_>, condition: Arg) -> PyResult<PyForm> {
        slf.get().with_cursor(py, "if_", Mode::Read, |cursor, ctx, address| {
            cursor.check_operand(ctx, condition.resolve(ctx, address)?, Type::I1)
        })?;
        Ok(form(slf, FormKind::If(condition)))
    }

    /// `with b.else_():`, directly after an `if_`, builds code that runs only if that one's did not.
    fn else_(slf: Py<Self>) -> PyForm {
        form(slf, FormKind::Else)
    }

    /// `with b.for_range(start, stop) as i:` counts as Python's `range` does, signed and without wrapping.
    ///
    /// `i` has the type of whichever bound is a value, else `i64`. A step that is zero at run time gives no turn.
    #[pyo3(signature = (start, stop, *, step = Arg::Int(1), name = Str::EMPTY))]
    fn for_range(
        slf: Py<Self>,
        py: Python<'_>,
        start: Arg,
        stop: Arg,
        step: Arg,
        name: Str,
    ) -> PyResult<PyForm> {
        let bounds = [start, stop, step];
        slf.get().with_cursor(py, "for_range", Mode::Read, |cursor, ctx, address| {
            range_bounds(ctx, address, &bounds).and_then(|bounds| cursor.check_range(ctx, bounds, &name))
        })?;
        Ok(form(slf, FormKind::For(bounds, name.text())))
    }

    /// `with b.while_(lambda: ...):` loops while the `i1` value holds that the function builds, once.
    fn while_(slf: Py<Self>, condition: Bound<'_, PyAny>) -> PyResult<PyForm> {
        if !condition.is_callable() {
            return Err(wrong_object("while_: expected a function that builds the condition", &condition));
        }
        Ok(form(slf, FormKind::While(condition.unbind())))
    }

    /// Leaves the innermost loop.
    fn break_(&self, py: Python<'_>) -> PyResult<()> {
        self.with_cursor(py, "break_", Mode::Edit, |cursor, ctx, _| cursor.break_loop(ctx))
    }

    /// Starts the next turn of the innermost loop.
    fn continue_(&self, py: Python<'_>) -> PyResult<()> {
        self.with_cursor(py, "continue_", Mode::Edit, |cursor, ctx, _| cursor.continue_loop(ctx))
    }
}
