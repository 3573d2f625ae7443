//! ctypes' types: those of a `.pointer`, and those of what `symbols=` gives. `irpy._prototypes` is the other half.

use pyo3::types::PyMemoryView;

use crate::compile::interface::{CFunctionType, Need, NeedKind, Role, Shape, ShapeKind, Signature};
use crate::python::prelude::*;
use crate::python::run::buffer;
use crate::python::support::errors::raise;

fn helpers(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("irpy._prototypes")
}

/// A `_prototypes.Shape`.
fn describe<'py>(class: &Bound<'py, PyAny>, shape: &Shape, align: usize) -> Reply<'py> {
    let member = |offset: usize, shape: &Shape| Ok((offset, describe(class, shape, shape.align)?));
    let (members, count) = match &shape.kind {
        ShapeKind::Struct(fields) => (
            Some(fields.iter().map(|(offset, field)| member(*offset, field)).collect::<PyResult<_>>()?),
            None,
        ),
        ShapeKind::Array(item, count) => (Some(vec![member(0, item)?]), Some(*count)),
        _ => (None, None),
    };
    class.call1((&shape.text, shape.size, align, members, count))
}

/// The ctypes function type with which C calls the function.
pub fn prototype<'py>(py: Python<'py>, signature: &Signature) -> Reply<'py> {
    if signature.c_form.is_none() && signature.parameters.iter().any(|it| it.role != Role::Value) {
        let message = format!("ctypes has no type for what @{} passes with byval or sret", signature.name);
        return Err(raise(py, "UnsupportedError", (message,)));
    }
    if signature.c_form.as_ref().map_or(&signature.result, |form| &form.result.shape).has_array() {
        let message = format!(
            "@{} returns an array, which only a Python caller can own; pass it one to fill",
            signature.name
        );
        return Err(raise(py, "UnsupportedError", (message,)));
    }
    let helpers = helpers(py)?;
    let class = helpers.getattr("Shape")?;
    let value = |shape: &Shape, align, is_unsigned: bool, pointee: Option<String>| {
        Ok((describe(&class, shape, align)?, is_unsigned, pointee))
    };
    let values: PyResult<Vec<_>> = match &signature.c_form {
        Some(form) => {
            let values = [&form.result].into_iter().chain(&form.parameters);
            values.map(|it| value(&it.shape, it.align, it.is_unsigned, None)).collect()
        }
        None => {
            let parameters = signature.parameters.iter().map(|it| {
                value(
                    &it.shape,
                    it.shape.align,
                    it.unsigned,
                    it.buffer_type.as_ref().map(|it| it.item.text.clone()),
                )
            });
            let result = value(&signature.result, signature.result.align, signature.unsigned_result, None);
            [result].into_iter().chain(parameters).collect()
        }
    };
    helpers.call_method1("prototype", (values?, signature.c_form.is_some()))
}

/// Refuses a buffer or a ctypes object whose own type contradicts the declaration.
pub fn check_given(object: &Bound<'_, PyAny>, need: &Need) -> PyResult<()> {
    let py = object.py();
    let mut declared_text = need.text.clone();
    let given = match &need.kind {
        NeedKind::Function(Some(declared)) if object.is_callable() => {
            let (result, parameters) = helpers(py)?.call_method1("type_of_function", (object,))?.extract()?;
            let given = CFunctionType { result, parameters };
            if let Some(form) = declared.c_form.as_ref().filter(|form| form.is_lowered) {
                declared_text = form.text(declared.is_variadic);
            }
            if given.may_have_convention_of(declared) {
                (!given.fits(declared)).then(|| format!("a ctypes function of type {}", given.text()))
            } else {
                declared_text.push_str(" with a calling convention of its own");
                Some("a ctypes function, which has C's".into())
            }
        }
        NeedKind::Variable { .. } if object.is_callable() => {
            declared_text.insert_str(0, "a variable of type ");
            Some("a ctypes function".into())
        }
        NeedKind::Variable { shape: Some(declared), .. } => {
            let view = PyMemoryView::from(object)?;
            let format: String = view.getattr("format")?.extract()?;
            // A ctypes pointer stands for what it points to, if it knows that.
            let is_address = buffer::is_pointer(format.as_bytes()) && !view.getattr("ndim")?.is_truthy()?;
            let items = if is_address { format.strip_prefix('&') } else { Some(&*format) };
            let contradicts = |items: &&str| !declared.may_lie_in(buffer::plain(items.as_bytes()));
            match items.filter(contradicts) {
                Some(items) if !helpers(py)?.call_method1("has_overlaps", (object,))?.is_truthy()? => {
                    Some(format!("a buffer of format '{items}'"))
                }
                _ => None,
            }
        }
        NeedKind::Function(_) | NeedKind::Variable { .. } => None,
    };
    let Some(given) = given else { return Ok(()) };
    let name = String::from_utf8_lossy(&need.name);
    Err(raise(
        py,
        "LinkError",
        (format!("@{name} is declared as {declared_text}, but symbols= gives {given}"),),
    ))
}
