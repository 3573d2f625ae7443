//! The one path that all of `Builder`'s instructions take.

use pyo3::types::PyBool;

use super::PyBuilder;
use super::operands::{Reader, Scope};
use crate::python::prelude::*;
use crate::python::support::args::flags;
use crate::python::support::objects;
use crate::python::support::output::Capture;
use crate::python::support::state::Entered;

pub type This<'a, 'py> = &'a Bound<'py, PyBuilder>;

/// Builds what `make` does and names it. `what` starts the message of any error.
///
/// All of it is compiled into the caller, along with a `make` that is `#[inline(always)]`. That should own nothing
/// that needs dropping, or else it is kept in memory.
#[inline(always)]
pub fn emit<'py>(
    this: This<'_, 'py>,
    what: impl Into<Part>,
    name: &[u8],
    make: impl FnOnce(&mut Reader) -> Result<Value>,
) -> Answer<'py> {
    emit_with(
        this,
        what,
        #[inline(always)]
        move |state, cursor| {
            let (numbers, address) = (&mut state.numbers, state.address);
            state.cursors[cursor].build(
                &mut state.ir,
                name,
                #[inline(always)]
                move |site| make(&mut Reader { site, numbers, address }),
            )
        },
    )
}

/// As `emit`, compiled once for all the instructions that are not common.
#[inline(never)]
pub fn emit_rare<'py>(
    this: This<'_, 'py>,
    what: &'static str,
    name: &[u8],
    make: &mut dyn FnMut(&mut Reader) -> Result<Value>,
) -> Answer<'py> {
    emit(this, what, name, make)
}

/// Gives Python the value that `build` makes with the cursor at this index.
#[inline(always)]
pub fn emit_with<'py>(
    this: This<'_, 'py>,
    what: impl Into<Part>,
    build: impl FnOnce(&mut State, usize) -> Result<Value>,
) -> Answer<'py> {
    let (py, PyBuilder { context, cursor }) = (this.py(), this.get());
    let origin = origin(this)?;
    let mut entered = context.get().enter(py, Mode::Edit)?;
    let state = entered.state();
    let value = match build(state, *cursor) {
        Ok(value) => value,
        Err(error) => return Err(entered.fail(py, error.within(what))),
    };
    let Some(inst) = value.as_inst() else { return constant(entered, this, value) };
    if let Some(origin) = origin {
        state.set_origin(inst, *origin);
    }
    let (held, class) = (state.hold(inst).with_id(inst.into()), class_of_inst(state[inst].opcode));
    drop(entered);
    Ok(objects::allocate(context.bind(py), class(py), held)?)
}

#[inline(never)]
fn constant<'py>(mut entered: Entered, this: This<'_, 'py>, value: Value) -> Answer<'py> {
    let output = value.capture(entered.state());
    drop(entered);
    Ok(output.build(this.get().context.bind(this.py()))?)
}

/// As `with_cursor`, and gives the result to Python.
#[inline(always)]
pub fn answer<'py, T: Capture>(
    this: This<'_, 'py>,
    what: &'static str,
    mode: Mode,
    work: impl FnOnce(&mut Cursor, &mut Scope) -> Result<T>,
) -> Answer<'py> {
    let output = with_cursor(this, what, mode, |cursor, scope| Ok(work(cursor, scope)?.capture(scope.ctx)))?;
    Ok(output.build(this.get().context.bind(this.py()))?)
}

/// As `with_cursor`, and gives Python `None`.
#[inline(always)]
pub fn act<'py>(
    this: This<'_, 'py>,
    what: &'static str,
    mode: Mode,
    work: impl FnOnce(&mut Cursor, &mut Scope) -> Result<()>,
) -> Answer<'py> {
    with_cursor(this, what, mode, work)?;
    Ok(this.py().None().into_bound(this.py()))
}

/// For a call that builds no instruction, or several.
#[inline(always)]
pub fn with_cursor<T>(
    this: This,
    what: &'static str,
    mode: Mode,
    work: impl FnOnce(&mut Cursor, &mut Scope) -> Result<T>,
) -> Outcome<T> {
    let PyBuilder { context, cursor } = this.get();
    let mut entered = context.get().enter(this.py(), mode)?;
    let State { ir, cursors, numbers, bodies, address, .. } = entered.state();
    match work(&mut cursors[*cursor], &mut Scope { ctx: ir, numbers, bodies, address: *address }) {
        Ok(result) => Ok(result),
        Err(error) => Err(entered.fail(this.py(), error.within(what))),
    }
}

/// The exception for a mistake that shows before the context is locked.
#[cold]
pub fn refuse(this: This, what: &'static str, error: Error) -> Box<PyErr> {
    match this.get().context.get().enter(this.py(), Mode::Read) {
        Ok(entered) => entered.fail(this.py(), error.within(what)),
        Err(barred) => barred,
    }
}

/// The line of Python that is calling, if the context records origins.
#[inline(always)]
pub fn origin(this: This) -> Outcome<Option<Box<Origin>>> {
    if this.get().context.get().origins { calling_line(this.py()).map(Some) } else { Ok(None) }
}

#[cold]
fn calling_line(py: Python<'_>) -> Outcome<Box<Origin>> {
    let frame = py.import("sys")?.call_method0("_getframe")?;
    let file = frame.getattr("f_code")?.getattr("co_filename")?;
    Ok(Box::new(Origin { file: file.to_string(), line: frame.getattr("f_lineno")?.extract()? }))
}

/// The flags for `fast_math=`, which is a bool or some of their names.
#[inline(always)]
pub fn fast_math_flags(this: This, given: OptionalObject, what: &'static str) -> Outcome<Flags> {
    let Some(given) = given else { return Ok(Flags::NONE) };
    match given.cast_exact::<PyBool>() {
        Ok(all) => Ok(Flags::FAST.when(all.is_true())),
        Err(_) => named_flags(this, Some(given), what),
    }
}

#[inline(never)]
pub fn named_flags(this: This, words: OptionalObject, what: &'static str) -> Outcome<Flags> {
    flags(words, what)?.map_err(|error| refuse(this, what, error))
}
