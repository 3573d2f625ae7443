//! The structured forms as context managers.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::PyBuilder;
use super::emit::{This, act, answer, with_cursor};
use super::operands::Scope;
use crate::python::prelude::*;
use crate::python::support::errors::wrong_object;
use crate::python::support::methods::release_dropped;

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
fn range_bounds(scope: &mut Scope, bounds: &[Arg; 3]) -> Result<[Value; 3]> {
    let typed = bounds.iter().find(|bound| bound.is_handle()).map(|bound| scope.get::<Value>(bound));
    let ty = typed.transpose()?.map_or(Type::I64, |bound| scope.ctx.type_of(bound));
    let [start, stop, step] = bounds.each_ref().map(|bound| scope.value_as(bound, ty, Fit::Signed));
    Ok([start?, stop?, step?])
}

impl PyForm {
    /// Gives the counter of a `for_range`.
    fn open(&self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Option<Value>> {
        ensure!(self.depth.load(Ordering::Relaxed) == 0, Value, "the form is open already");
        let counter = match &self.kind {
            FormKind::If(condition) => cursor.open_if(scope.ctx, scope.get(condition)?).map(|()| None),
            FormKind::Else => cursor.open_else(scope.ctx).map(|()| None),
            FormKind::While(_) => cursor.open_while(scope.ctx).map(|()| None),
            FormKind::For(bounds, name) => {
                let bounds = range_bounds(scope, bounds)?;
                cursor.open_for(scope.ctx, bounds, name).map(Some)
            }
        }?;
        self.depth.store(cursor.depth(), Ordering::Relaxed);
        Ok(counter)
    }

    /// Builds the condition of a `while_` that was just opened, or else takes the loop back.
    fn test(&self, builder: This, condition: Object) -> Outcome<()> {
        let tested = condition.call0().map_err(Box::new).and_then(|condition| {
            let condition: Arg = condition.extract()?;
            with_cursor(builder, "while_", Mode::Edit, |cursor, scope| {
                cursor.test_loop(scope.ctx, scope.get(&condition)?)
            })
        });
        if tested.is_err() {
            let depth = self.depth.swap(0, Ordering::Relaxed);
            // The condition's own error is the one to show.
            with_cursor(builder, "while_", Mode::Edit, |cursor, scope| cursor.abandon_loop(scope.ctx, depth))
                .ok();
        }
        tested
    }
}

methods! { FORM_METHODS for PyForm as this:
    __enter__() {
        let (form, py) = (this.get(), this.py());
        let builder = form.builder.bind(py);
        let counter = answer(builder, form.kind.name(), Mode::Edit, |cursor, scope| form.open(cursor, scope))?;
        if let FormKind::While(condition) = &form.kind {
            form.test(builder, condition.bind(py))?;
        }
        Ok(counter)
    }

    __exit__(kind: Object, _error: Object, _traceback: Object) {
        let (form, py) = (this.get(), this.py());
        let closed = act(form.builder.bind(py), form.kind.name(), Mode::Edit, |cursor, scope| {
            let depth = form.depth.load(Ordering::Relaxed);
            ensure!(depth > 0 && depth == cursor.depth(), Value, "structured forms end innermost first");
            form.depth.store(0, Ordering::Relaxed);
            cursor.close(scope.ctx)
        });
        if kind.is_none() {
            return closed;
        }
        // An exception from the body is the one to show.
        drop(closed);
        release_dropped();
        Ok(py.None().into_bound(py))
    }
}

fn form<'py>(builder: This<'_, 'py>, kind: FormKind) -> Answer<'py> {
    let form = PyForm { builder: builder.clone().unbind(), kind, depth: AtomicUsize::new(0) };
    Ok(Bound::new(builder.py(), form)?.into_any())
}

methods! { METHODS for PyBuilder as this:
    /// `with b.if_(condition):` builds code that runs only if the `i1` value holds.
    if_(condition: Arg) {
        with_cursor(this, "if_", Mode::Read, |cursor, scope| {
            cursor.check_operand(scope.ctx, scope.get(&condition)?, Type::I1)
        })?;
        form(this, FormKind::If(condition))
    }

    /// `with b.else_():`, directly after an `if_`, builds code that runs only if that one's did not.
    else_() {
        form(this, FormKind::Else)
    }

    /// `with b.for_range(start, stop) as i:` counts as Python's `range` does, signed and without wrapping.
    ///
    /// `i` has the type of whichever bound is a value, else `i64`. A step that is zero at run time gives no turn.
    for_range(start: Arg, stop: Arg; step: Arg = 1, name: Utf8 = "") {
        let bounds = [start, stop, step];
        with_cursor(this, "for_range", Mode::Read, |cursor, scope| {
            range_bounds(scope, &bounds).and_then(|bounds| cursor.check_range(scope.ctx, bounds, &name))
        })?;
        form(this, FormKind::For(bounds, name.text()))
    }

    /// `with b.while_(lambda: ...):` loops while the `i1` value holds that the function builds, once.
    while_(condition: Object) {
        if !condition.is_callable() {
            return Err(wrong_object("while_: expected a function that builds the condition", condition).into());
        }
        form(this, FormKind::While(condition.clone().unbind()))
    }

    /// Leaves the innermost loop.
    break_() {
        act(this, "break_", Mode::Edit, |cursor, scope| cursor.break_loop(scope.ctx))
    }

    /// Starts the next turn of the innermost loop.
    continue_() {
        act(this, "continue_", Mode::Edit, |cursor, scope| cursor.continue_loop(scope.ctx))
    }
}
