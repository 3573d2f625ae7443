//! Attributes, as sets of LLVM's words: `{"nounwind", "align 8", '"key"="value"'}`.

use pyo3::types::{PyFrozenSet, PyTuple};

use crate::python::prelude::*;
use crate::python::support::args::for_each_item;
use crate::text::{parse_attribute, print_attribute};
use crate::verify::annotate;

#[derive(Clone, Copy)]
enum AttributeSlot {
    Own,
    Result,
    Parameter(usize),
}

fn spell(ctx: &Context, owner: Value, slot: AttributeSlot) -> Vec<Text> {
    let list = ctx.attribute_list(owner);
    let set = match slot {
        AttributeSlot::Own => list.function,
        AttributeSlot::Result => list.ret,
        AttributeSlot::Parameter(index) => list.param(index),
    };
    ctx[set].iter().map(|attribute| print_attribute(ctx, attribute).into()).collect()
}

fn as_set(words: Bound<'_, PyAny>) -> Reply<'_> {
    PyFrozenSet::new(words.py(), words.cast::<PyTuple>()?).map(Bound::into_any)
}

/// Sorted, since of two attributes with one key the later stays, and a set has no order.
fn read_words(iterable: &Bound<'_, PyAny>) -> PyResult<Vec<Text>> {
    let mut words = Vec::new();
    for_each_item(iterable, "attributes", |word| word.extract().map(|word: Str| words.push(word.text())))?;
    words.sort();
    words.dedup();
    Ok(words)
}

fn assign(ctx: &mut Context, owner: Value, changes: &[(AttributeSlot, Vec<Text>)]) -> Result<()> {
    annotate(ctx, owner, |ctx| {
        for (slot, words) in changes {
            let attributes =
                words.iter().map(|word| parse_attribute(ctx, word)).collect::<Result<Vec<_>>>()?;
            let is_variable = owner.as_global().is_some_and(|it| ctx[it].props.kind == GlobalKind::Variable);
            let misplaced =
                attributes.iter().filter_map(Attribute::kind).find(|it| is_variable && !it.fits_function());
            ensure!(
                misplaced.is_none(),
                Value,
                misplaced.map_or("", AttrKind::name),
                " is no attribute of a variable"
            );
            let set = ctx.attr_set(attributes);
            ensure!(
                ctx[set].len() == words.len(),
                Value,
                "an attribute is given twice, with different values"
            );
            ctx.edit_attributes(owner, |_, list| match *slot {
                AttributeSlot::Own => list.function = set,
                AttributeSlot::Result => list.ret = set,
                AttributeSlot::Parameter(index) => {
                    list.params.resize(list.params.len().max(index + 1), AttrSet::EMPTY);
                    list.params[index] = set;
                }
            });
        }
        Ok(())
    })
}

fn parameter(ctx: &Context, argument: Argument) -> (Value, AttributeSlot) {
    let function = ctx[argument].function.expect("Python sees no placeholder");
    (function.into(), AttributeSlot::Parameter(ctx[argument].index as usize))
}

macro_rules! attribute_sets {
    ($($class:ident $getter:ident $setter:ident $doc:literal |$ctx:pat_param, $id:ident| $place:expr;)+) => {$(
        #[pymethods]
        impl $class {
            #[doc = $doc]
            #[getter]
            fn $getter<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
                as_set(slf.ask(|state, $id| {
                    let $ctx = &state.ir;
                    let (owner, slot) = $place;
                    spell(state, owner, slot)
                })?)
            }

            #[setter]
            fn $setter(slf: &Bound<'_, Self>, words: &Bound<'_, PyAny>) -> PyResult<()> {
                let words = read_words(words)?;
                slf.edit(|state, $id| {
                    let $ctx = &state.ir;
                    let (owner, slot) = $place;
                    assign(state, owner, &[(slot, words)])
                })
            }
        }
    )+};
}

attribute_sets! {
    PyFunction attributes set_attributes "Its function attributes, such as `nounwind`. Assignable."
        |_, function| (Value::from(function), AttributeSlot::Own);
    PyFunction return_attributes set_return_attributes "The attributes of its result. Assignable."
        |_, function| (Value::from(function), AttributeSlot::Result);
    PyArgument attributes set_attributes "Its attributes, such as `noalias` or `align 8`. Assignable."
        |ctx, argument| parameter(ctx, argument);
    PyGlobalVariable attributes set_attributes "Its attributes, such as `\"key\"=\"value\"`. Assignable."
        |_, variable| (Value::from(variable), AttributeSlot::Own);
    PyCallBase attributes set_attributes "The function attributes on the call itself. Assignable."
        |_, call| (Value::from(call), AttributeSlot::Own);
    PyCallBase return_attributes set_return_attributes "The attributes of its result. Assignable."
        |_, call| (Value::from(call), AttributeSlot::Result);
}

#[pymethods]
impl PyCallBase {
    /// The attributes of each argument. Assignable.
    #[getter]
    fn arg_attributes<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let sets = slf.ask(|ctx, call| {
            let indices = 0..ctx.call_args(call).len();
            indices.map(|index| spell(ctx, call.into(), AttributeSlot::Parameter(index))).collect::<Vec<_>>()
        })?;
        PyTuple::new(slf.py(), sets.cast::<PyTuple>()?.iter().map(as_set).collect::<PyResult<Vec<_>>>()?)
    }

    #[setter]
    fn set_arg_attributes(slf: &Bound<'_, Self>, sets: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut changes = Vec::new();
        for_each_item(sets, "arg_attributes", |set| {
            read_words(set).map(|words| changes.push((AttributeSlot::Parameter(changes.len()), words)))
        })?;
        slf.edit(|ctx, call| {
            let count = ctx.call_args(call).len();
            ensure!(
                changes.len() == count,
                Value,
                "expected a set for each of ",
                count,
                " arguments, got ",
                changes.len()
            );
            assign(ctx, call.into(), &changes)
        })
    }
}
