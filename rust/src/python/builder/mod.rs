//! `Builder`: its position, and the one path that all its instructions take.

mod arithmetic;
mod c_calls;
mod calls;
mod control;
mod intrinsic;
mod members;
mod memory;
mod quick;
mod structured;

use std::sync::PoisonError;

use pyo3::types::PyBool;

use super::prelude::*;
use crate::python::support::args::flags;
use crate::python::support::handle::Kind;
use crate::python::support::output::Capture;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyBuilder>()?;
    quick::install(module.py())?;
    module.add_class::<structured::PyVariable>()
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

/// A builder for one call, which can also read that call's arguments.
pub struct Site<'c> {
    pub builder: Builder<'c>,
    address: usize,
    /// Set when the instruction is dropped; see `Cursor::build`.
    limbo: Option<Block>,
}

impl Site<'_> {
    #[inline(always)]
    pub fn get<T: Kind>(&self, arg: &Arg) -> Result<T> {
        arg.resolve(self.builder.ctx, self.address)
    }

    #[inline(always)]
    pub fn value(&mut self, arg: &Arg) -> Result<Value> {
        let value = self.get(arg)?;
        Ok(if self.limbo.is_some() { self.stand_in(value) } else { value })
    }

    #[cold]
    fn stand_in(&mut self, value: Value) -> Value {
        let ctx = &mut *self.builder.ctx;
        let is_dropped =
            value.as_inst().is_some_and(|inst| ctx[inst].block == self.limbo && ctx[inst].ty != Type::VOID);
        if is_dropped { ctx.poison(ctx.type_of(value)) } else { value }
    }

    #[inline(always)]
    pub fn type_of(&self, value: Value) -> Type {
        self.builder.ctx.type_of(value)
    }

    /// A value, or a Python number as a constant of type `ty`.
    #[inline(always)]
    pub fn operand(&mut self, arg: &Arg, ty: Type, fit: Fit) -> Result<Value> {
        if arg.is_handle() { self.value(arg) } else { arg.constant(self.builder.ctx, ty, fit) }
    }

    /// Two operands of one type, so that either may be a Python number.
    #[inline]
    pub fn pair(&mut self, lhs: &Arg, rhs: &Arg, fit: Fit) -> Result<[Value; 2]> {
        if lhs.is_handle() {
            let lhs = self.value(lhs)?;
            return Ok([lhs, self.operand(rhs, self.type_of(lhs), fit)?]);
        }
        ensure!(
            rhs.is_handle(),
            Type,
            "expected at least one value, which gives the type, got ",
            lhs.describe(),
            " and ",
            rhs.describe()
        );
        let rhs = self.value(rhs)?;
        Ok([self.operand(lhs, self.type_of(rhs), fit)?, rhs])
    }

    /// Appends the values or blocks that `args` name.
    pub fn extend(&mut self, operands: &mut impl Extend<Value>, args: &[Arg]) -> Result<()> {
        args.iter().try_for_each(|arg| self.value(arg).map(|value| operands.extend([value])))
    }

    /// An instruction whose type follows from its operands, or the constant that it folds to.
    #[inline]
    pub fn build(
        &mut self,
        opcode: Opcode,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Value> {
        self.builder.build(opcode, Type::VOID, operands, flags, detail)
    }

    /// An instruction that is never folded.
    #[inline]
    pub fn inst(&mut self, opcode: Opcode, given: Type, operands: &[Value], detail: Detail) -> Result<Value> {
        self.builder.inst(opcode, given, operands, Flags::NONE, detail).map(Value::from)
    }
}

type OptionalObject<'a, 'py> = Option<&'a Bound<'py, PyAny>>;
type Make<'a> = &'a mut dyn FnMut(&mut Site) -> Result<Value>;

impl PyBuilder {
    /// Builds what `make` does and names it. `what` starts the message of any error.
    pub fn emit<'py>(&self, py: Python<'py>, what: &'static str, name: &[u8], make: Make) -> Reply<'py> {
        self.emit_at(py, what, name, false, make)
    }

    #[inline(always)]
    fn emit_at<'py>(
        &self,
        py: Python<'py>,
        what: &'static str,
        name: &[u8],
        in_entry: bool,
        make: Make,
    ) -> Reply<'py> {
        let origin = if self.context.get().origins { Some(calling_line(py)?) } else { None };
        let output = self.with_cursor(py, what, Mode::Edit, |cursor, ctx, address| {
            let mut make = |builder: Builder, limbo| make(&mut Site { builder, address, limbo });
            let value = if in_entry {
                cursor.build_in_entry(ctx, name, &mut make)
            } else {
                cursor.build(ctx, name, &mut make)
            };
            let value = value?;
            if let (Some(origin), Some(inst)) = (origin, value.as_inst()) {
                ctx.set_origin(inst, origin);
            }
            Ok(value.capture(ctx))
        })?;
        output.build(self.context.bind(py))
    }

    /// Runs `work` on the cursor and the context, whose address it needs for arguments.
    #[inline(always)]
    pub fn with_cursor<T>(
        &self,
        py: Python<'_>,
        what: &'static str,
        mode: Mode,
        work: impl FnOnce(&mut Cursor, &mut Context, usize) -> Result<T>,
    ) -> PyResult<T> {
        self.context.get().with(py, mode, |state| {
            work(&mut state.cursors[self.cursor], &mut state.ir, state.address)
                .map_err(|error| error.within(what))
        })
    }
}

#[cold]
fn calling_line(py: Python<'_>) -> PyResult<Origin> {
    let frame = py.import("sys")?.call_method0("_getframe")?;
    let file = frame.getattr("f_code")?.getattr("co_filename")?;
    Ok(Origin { file: file.to_string(), line: frame.getattr("f_lineno")?.extract()? })
}

/// The flags for `fast_math=`, which is a bool or some of their names.
#[inline]
pub fn fast_math_flags(given: Option<&Bound<'_, PyAny>>, place: &str) -> PyResult<Result<Flags>> {
    match given.map(|given| given.cast::<PyBool>()) {
        None => Ok(Ok(Flags::NONE)),
        Some(Ok(all)) => Ok(Ok(Flags::FAST.when(all.is_true()))),
        Some(Err(_)) => flags(given, place),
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
    fn block<'py>(&self, py: Python<'py>) -> Reply<'py> {
        let block =
            self.with_cursor(py, "block", Mode::Read, |cursor, ctx, _| Ok(cursor.block(ctx)?.capture(ctx)))?;
        block.build(self.context.bind(py))
    }

    /// The source location that it gives to what it builds: a `DILocation` or `None`. Assignable.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> Reply<'py> {
        let location = self.with_cursor(py, "location", Mode::Read, |cursor, ctx, _| {
            Ok(cursor.location.and_then(|it| it.live(ctx)).map(Value::from).capture(ctx))
        })?;
        location.build(self.context.bind(py))
    }

    #[setter]
    fn set_location(&self, py: Python<'_>, location: Arg) -> PyResult<()> {
        self.with_cursor(py, "location", Mode::Read, |cursor, ctx, address| {
            let location: Option<Md> = location.given().map(|it| it.resolve(ctx, address)).transpose()?;
            location.iter().try_for_each(|&md| ctx.check_location(md))?;
            cursor.location = location.map(|md| ctx.hold(md));
            Ok(())
        })
    }

    /// Goes on at the end of `block`.
    fn position_at_end(&self, py: Python<'_>, block: Arg) -> PyResult<()> {
        self.with_cursor(py, "position_at_end", Mode::Read, |cursor, ctx, address| {
            cursor.move_to(ctx, Position::End(block.resolve(ctx, address)?))
        })
    }

    /// Goes on just before `instruction`.
    fn position_before(&self, py: Python<'_>, instruction: Arg) -> PyResult<()> {
        self.with_cursor(py, "position_before", Mode::Read, |cursor, ctx, address| {
            cursor.move_to(ctx, Position::Before(instruction.resolve(ctx, address)?))
        })
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        self.block(py)
            .map_or_else(|_| "<Builder (no position)>".into(), |block| format!("<Builder in {block:?}>"))
    }
}
