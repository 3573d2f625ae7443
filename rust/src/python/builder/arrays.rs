//! Arrays, and raising Python's exceptions.

use pyo3::exceptions::PyBaseException;
use pyo3::types::{PyTuple, PyType};

use super::PyBuilder;
use super::calls::format_arguments;
use super::emit::{This, emit_rare, origin, with_cursor};
use super::operands::Reader;
use crate::python::prelude::*;
use crate::python::support::args::{items, optional_items};
use crate::python::support::errors::raise;

/// As `emit_rare`, where each of several instructions may trap, and so needs its origin.
fn emit_several<'py>(
    this: This<'_, 'py>,
    what: &'static str,
    name: &[u8],
    mut make: impl FnMut(&mut Reader) -> Result<Value>,
) -> Answer<'py> {
    let origin = origin(this)?;
    emit_rare(this, what, name, &mut |site| {
        let (_, block, next) = site.builder().place()?;
        let before_position = |ctx: &Context| next.map_or(ctx[block].last, |next| ctx[next].previous);
        let (earlier, value) = (before_position(site.ctx), make(site)?);
        let mut made = before_position(site.ctx);
        while let (Some(inst), Some(origin)) = (made.filter(|_| made != earlier), &origin) {
            site.ctx.set_origin(inst, (**origin).clone());
            made = site.ctx[inst].previous;
        }
        Ok(value)
    })
}

fn integers(site: &mut Reader, args: &[Arg]) -> Result<Vec<Value>> {
    args.iter().map(|arg| Ok(site.value_as(arg, Type::I64, Fit::Signed)?.value)).collect()
}

/// The name by which a program finds the class again.
fn name_of_exception(class: &Bound<'_, PyAny>) -> PyResult<String> {
    let py = class.py();
    let refuse =
        |reason: &str| raise(py, "IRTypeError", (format!("raise_: expected {reason}, got {class:?}"),));
    let not_built_in = || refuse("a built-in exception class, such as ValueError");
    let class = class.cast::<PyType>().map_err(|_| not_built_in())?;
    let name = class.name()?;
    let is_built_in = py.import("builtins")?.getattr_opt(&name)?.is_some_and(|it| it.is(class));
    if !is_built_in || !class.is_subclass_of::<PyBaseException>()? {
        return Err(not_built_in());
    }
    class.call1(("",)).map_err(|_| refuse("an exception that takes just a message"))?;
    Ok(name.to_string())
}

methods! { METHODS for PyBuilder as this:
    /// The size of each axis of an array, as a tuple of `i64` values.
    shape(array: Arg) {
        let rank = with_cursor(this, "shape", Mode::Read, |_, scope| Ok(scope.ctx.expect_ndarray(scope.get(&array)?)?.rank))?;
        let size = |axis| emit_rare(this, "shape", b"", &mut |site| {
            let array = site.value(&array)?.value;
            site.builder().size_of_axis(array, axis)
        });
        Ok(PyTuple::new(this.py(), (0..rank).map(size).collect::<Outcome<Vec<_>>>()?)?.into_any())
    }

    /// Reads an item of an array, with one index for each axis. Checked code traps unless `0 <= index < size`.
    load_item(array: Arg, indices: Object; name: Utf8 = "") {
        let indices = items(indices, "load_item")?;
        emit_several(this, "load_item", &name, |site| {
            let (array, indices) = (site.value(&array)?.value, integers(site, &indices)?);
            site.builder().load_item(array, &indices)
        })
    }

    /// Writes an item of an array. The indices are as for `load_item`.
    store_item(value: Arg, array: Arg, indices: Object) {
        let indices = items(indices, "store_item")?;
        emit_several(this, "store_item", b"", |site| {
            let (array, indices) = (site.value(&array)?.value, integers(site, &indices)?);
            let ty = site.ctx.expect_ndarray(array)?.item.ty(site.ctx)?;
            let value = site.value_as(&value, ty, Fit::Loose)?.value;
            site.builder().store_item(value, array, &indices).map(Value::from)
        })
    }

    /// A new array of zeros, in C's order. Unless it is returned, it is freed when the call from Python ends.
    new_ndarray(element: Arg, shape: Object; name: Utf8 = "") {
        let shape = items(shape, "new_ndarray")?;
        emit_several(this, "new_ndarray", &name, |site| {
            let (element, shape) = (site.ty(&element)?, integers(site, &shape)?);
            site.builder().new_ndarray(element, &shape)
        })
    }

    /// Raises a built-in exception in the Python caller, and ends the block. The message is formatted as by `printf`.
    raise_(exception: Object, format: Object, args: OptionalObject = None) {
        let class = name_of_exception(exception)?;
        let (format, args) = (Str::or_bytes(format)?, optional_items(args, "raise_")?);
        emit_several(this, "raise_", b"", |site| {
            let values = format_arguments(site, &format, &args)?;
            site.builder().raise(class.as_bytes(), &format, &values).map(Value::from)
        })
    }
}
