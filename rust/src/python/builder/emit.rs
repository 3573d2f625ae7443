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

/// Builds what `make` does, a constant or an `opcode`, and names it.
///
/// What happens at the open end of a block is compiled into the caller, along with a `make` that is
/// `#[inline(always)]`. That should own nothing that needs dropping, or else it is kept in memory.
#[inline(always)]
pub fn emit<'py>(
    this: This<'_, 'py>,
    opcode: Opcode,
    name: &[u8],
    make: impl FnMut(&mut Reader) -> Result<Value>,
) -> Answer<'py> {
    emit_as(this, opcode.name(), opcode, name, make)
}

/// As `emit`, where `what` starts the message of any error.
#[inline(always)]
pub fn emit_as<'py>(
    this: This<'_, 'py>,
    what: &'static str,
    opcode: Opcode,
    name: &[u8],
    mut make: impl FnMut(&mut Reader) -> Result<Value>,
) -> Answer<'py> {
    let (py, PyBuilder { context, cursor }) = (this.py(), this.get());
    if !context.get().origins
        && let Some(mut entered) = context.get().enter_at_once(py)
        && let State { ir, cursors, numbers, address, .. } = entered.state()
        && let cursor = &mut cursors[*cursor]
        && let Some(place) = cursor.find_open_end(ir)
    {
        let built = cursor.append(
            ir,
            place,
            opcode,
            name,
            #[inline(always)]
            |site| make(&mut Reader { site, numbers, address: *address }),
        );
        return match built {
            Ok(value) => hand_over(entered, this, value, |_, _| opcode),
            Err(error) => Err(entered.fail(py, error.within(what))),
        };
    }
    std::hint::cold_path();
    emit_rare(this, what, name, &mut { make })
}

/// As `emit_as`, at any position, and compiled once for all.
#[inline(never)]
pub fn emit_rare<'py>(
    this: This<'_, 'py>,
    what: &'static str,
    name: &[u8],
    make: &mut dyn FnMut(&mut Reader) -> Result<Value>,
) -> Answer<'py> {
    emit_with(this, what, |State { ir, cursors, numbers, address, .. }, cursor| {
        cursors[cursor].build(ir, name, |site| make(&mut Reader { site, numbers, address: *address }))
    })
}

/// Gives Python the value that `build` makes with the cursor at this index.
#[inline(always)]
pub fn emit_with<'py>(
    this: This<'_, 'py>,
    what: &'static str,
    build: impl FnOnce(&mut State, usize) -> Result<Value>,
) -> Answer<'py> {
    let (py, PyBuilder { context, cursor }) = (this.py(), this.get());
    let origin = origin(this)?;
    let mut entered = context.get().enter(py, Mode::Edit)?;
    let value = match build(entered.state(), *cursor) {
        Ok(value) => value,
        Err(error) => return Err(entered.fail(py, error.within(what))),
    };
    if let (Some(inst), Some(origin)) = (value.as_inst(), origin) {
        entered.state().set_origin(inst, *origin);
    }
    hand_over(entered, this, value, |ctx, inst| ctx[inst].opcode)
}

#[inline(always)]
fn hand_over<'py>(
    mut entered: Entered,
    this: This<'_, 'py>,
    value: Value,
    opcode_of: impl FnOnce(&Context, Inst) -> Opcode,
) -> Answer<'py> {
    let Some(inst) = value.as_inst() else { return constant(entered, this, value) };
    let (py, state) = (this.py(), entered.state());
    let (held, class) = (state.hold(inst).with_id(inst.into()), class_of_inst(opcode_of(state, inst)));
    entered.leave();
    Ok(objects::allocate(this.get().context.bind(py), class(py), held)?)
}

#[inline(never)]
fn constant<'py>(mut entered: Entered, this: This<'_, 'py>, value: Value) -> Answer<'py> {
    let output = value.capture(entered.state());
    entered.leave();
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
        Ok(result) => {
            entered.leave();
            Ok(result)
        }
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
