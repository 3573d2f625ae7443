//! Python objects to the values of a program, and back.

use num_bigint::{BigInt, Sign};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyString, PyTuple};

use super::buffer::arrays::{self, Placement};
use super::buffer::{self, Views};
use super::lifetimes::{Source, object_of};
use super::poison;
use crate::compile::interface::{Parameter, Shape, ShapeKind};
use crate::engine::{Datum, Object, Pointer};
use crate::ir::ndarray::Ndarray;
use crate::num::{Float, FloatFormat, Int};
use crate::python::support::errors::{class_name, raise};
use crate::runtime::Loan;

/// Why an object does not convert, before it is known where it was given.
pub struct Refusal(Box<Reason>);

enum Reason {
    Kind(String),
    Value(String),
    /// The object's own code raised.
    Raised(PyErr),
}

pub type Refused<T> = Result<T, Refusal>;

impl Refusal {
    #[cold]
    pub fn kind(message: impl Into<String>) -> Refusal {
        Refusal(Box::new(Reason::Kind(message.into())))
    }

    #[cold]
    pub fn value(message: impl Into<String>) -> Refusal {
        Refusal(Box::new(Reason::Value(message.into())))
    }

    #[cold]
    pub fn at(self, py: Python<'_>, place: std::fmt::Arguments<'_>) -> PyErr {
        match *self.0 {
            Reason::Kind(message) => raise(py, "IRTypeError", (format!("{place}: {message}"),)),
            Reason::Value(message) => raise(py, "IRValueError", (format!("{place}: {message}"),)),
            Reason::Raised(error) => error,
        }
    }

    fn in_item(mut self, index: usize) -> Refusal {
        if let Reason::Kind(message) | Reason::Value(message) = &mut *self.0 {
            message.insert_str(0, &format!("item {index}: "));
        }
        self
    }
}

impl From<PyErr> for Refusal {
    fn from(error: PyErr) -> Refusal {
        Refusal(Box::new(Reason::Raised(error)))
    }
}

/// Converts the objects of one call, and keeps their buffers in place.
#[derive(Default)]
pub struct Converter {
    pub views: Views,
    pub takes_poison: bool,
    /// For checked machine code.
    pub gives_records: bool,
    /// Whether the function may write to the arrays in the argument that is being converted.
    pub may_write: bool,
}

impl Converter {
    #[inline]
    pub fn pointer(&mut self, object: &Bound<'_, PyAny>, parameter: Option<&Parameter>) -> Refused<Pointer> {
        let mut pointer = buffer::pointer(object, parameter, &mut self.views)?;
        match (pointer.extent, self.views.last_mut()) {
            _ if !self.gives_records => {}
            (Some(extent), Some(view)) => {
                view.record = Loan::new(pointer.address, extent.bytes, extent.writable);
                pointer.object = view.record.as_ref().map_or(Object::Unknown, |it| Object::Lent(it.word()));
            }
            (None, Some(view)) if pointer.address != 0 => {
                if let Some(known) = object_of(object, pointer.address)? {
                    (pointer.object, view.is_returned) = (known, true);
                }
            }
            _ => {}
        }
        Ok(pointer)
    }

    pub fn argument(&mut self, object: &Bound<'_, PyAny>, parameter: &Parameter) -> Refused<Datum> {
        if matches!(parameter.shape.kind, ShapeKind::Pointer) && !poison::is_poison(object) {
            return self.pointer(object, Some(parameter)).map(Datum::Pointer);
        }
        self.may_write = parameter.may_write;
        self.value(object, &parameter.shape)
    }

    fn array(&mut self, object: &Bound<'_, PyAny>, wanted: Ndarray) -> Refused<Datum> {
        let (placement, mut data) = buffer::array(object, wanted, self.may_write, &mut self.views)?;
        if let Some(view) = self.views.last_mut().filter(|_| self.gives_records) {
            view.record = Loan::new(view.span.start, view.span.len(), !view.is_read_only());
            data.object = view.record.as_ref().map_or(Object::Unknown, |it| Object::Lent(it.word()));
        }
        Ok(placement.to_datum(data))
    }

    pub fn value(&mut self, object: &Bound<'_, PyAny>, shape: &Shape) -> Refused<Datum> {
        match shape.kind {
            ShapeKind::Void => Ok(Datum::Void),
            _ if poison::is_poison(object) => match self.takes_poison {
                true => Ok(Datum::Poison),
                false => Err(Refusal::kind("only the interpreter takes POISON")),
            },
            _ if let Some(wanted) = shape.array => self.array(object, wanted),
            ShapeKind::Int(bits) => integer(object, bits).map(Datum::Int),
            ShapeKind::Float(format) => float(object, format).map(Datum::Float),
            ShapeKind::Pointer => self.pointer(object, None).map(Datum::Pointer),
            ShapeKind::Vector(..) | ShapeKind::Array(..) | ShapeKind::Struct(_) => self.items(object, shape),
        }
    }

    fn items(&mut self, object: &Bound<'_, PyAny>, shape: &Shape) -> Refused<Datum> {
        let (count, text) = (shape.item_count().unwrap_or(0), &shape.text);
        let is_sequence = !object.is_instance_of::<PyString>()
            && !object.is_instance_of::<PyDict>()
            && object.hasattr("__getitem__")?;
        match object.len().ok().filter(|_| is_sequence) {
            Some(length) if length == count => {}
            Some(length) => {
                return Err(Refusal::value(format!("expected {count} items for {text}, got {length}")));
            }
            None => {
                return Err(Refusal::kind(format!(
                    "expected a tuple for {text}, got {}",
                    class_name(object)
                )));
            }
        }
        let item = |i| self.value(&object.get_item(i)?, shape.item(i)).map_err(|refusal| refusal.in_item(i));
        (0..count).map(item).collect::<Refused<_>>().map(Datum::Items)
    }
}

/// The frame word for the commonest arguments: a plain `int` or `float` that fits.
#[inline]
pub fn quick_word(object: &Bound<'_, PyAny>, shape: &Shape) -> Option<u64> {
    match shape.kind {
        ShapeKind::Int(bits @ ..=64) => {
            let value = object.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()?;
            let fits = value >> (bits - 1) == -1 || (value >> (bits - 1)) >> 1 == 0;
            fits.then_some(value as u64 & (u64::MAX >> (64 - bits)))
        }
        ShapeKind::Float(FloatFormat::Double) => Some(object.cast::<PyFloat>().ok()?.value().to_bits()),
        ShapeKind::Float(FloatFormat::Float) => {
            let value = object.cast::<PyFloat>().ok()?.value() as f32;
            value.is_finite().then_some(u64::from(value.to_bits()))
        }
        _ => None,
    }
}

/// The object for the commonest results, from the first word of the frame.
#[inline]
pub fn quick_object<'py>(
    py: Python<'py>,
    word: u64,
    shape: &Shape,
    unsigned: bool,
) -> Option<Bound<'py, PyAny>> {
    Some(match shape.kind {
        ShapeKind::Void => py.None().into_bound(py),
        ShapeKind::Int(1) => PyBool::new(py, word & 1 == 1).to_owned().into_any(),
        ShapeKind::Int(bits @ ..=64) if unsigned => {
            PyInt::new(py, word << (64 - bits) >> (64 - bits)).into_any()
        }
        ShapeKind::Int(bits @ ..=64) => {
            PyInt::new(py, (word as i64) << (64 - bits) >> (64 - bits)).into_any()
        }
        ShapeKind::Float(FloatFormat::Double) => PyFloat::new(py, f64::from_bits(word)).into_any(),
        ShapeKind::Float(FloatFormat::Float) if !f32::from_bits(word as u32).is_nan() => {
            PyFloat::new(py, f64::from(f32::from_bits(word as u32))).into_any()
        }
        _ => return None,
    })
}

pub fn to_object<'py>(
    source: &Source<'_, 'py>,
    datum: &Datum,
    shape: &Shape,
    unsigned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    part_to_object(source, datum, shape, unsigned, 0)
}

/// `offset` is the part's place in the whole value.
fn part_to_object<'py>(
    source: &Source<'_, 'py>,
    datum: &Datum,
    shape: &Shape,
    unsigned: bool,
    offset: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let py = source.py();
    Ok(match datum {
        Datum::Void => py.None().into_bound(py),
        Datum::Poison => poison::poison(py)?,
        Datum::Int(value) if value.width() == 1 => PyBool::new(py, value.is_one()).to_owned().into_any(),
        Datum::Int(value) if unsigned => value.to_unsigned().into_pyobject(py)?.into_any(),
        Datum::Int(value) => match value.to_i64() {
            Some(small) => PyInt::new(py, small).into_any(),
            None => value.to_signed().into_pyobject(py)?.into_any(),
        },
        Datum::Float(value) => PyFloat::new(py, value.to_f64()).into_any(),
        Datum::Pointer(pointer) if pointer.address == 0 => py.None().into_bound(py),
        Datum::Pointer(pointer) => source.pointer(pointer)?,
        Datum::Items(_) if let Some(Ndarray { item, .. }) = shape.array => match Placement::of_datum(datum) {
            Some(placement) => {
                arrays::view(py, item, placement, |span| source.backing(span, item.bytes(), offset))?
            }
            None => poison::poison(py)?,
        },
        Datum::Items(items) => {
            let items = items.iter().enumerate().map(|(i, item)| {
                part_to_object(source, item, shape.item(i), false, offset + shape.offset_of(i))
            });
            PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any()
        }
    })
}

/// The integer that `object` is, if it has `__index__` or is a NumPy boolean.
fn index(object: &Bound<'_, PyAny>) -> Refused<Option<BigInt>> {
    if !object.hasattr("__index__")? || matches!(class_name(object).as_str(), "bool" | "bool_") {
        let is_boolean = matches!(class_name(object).as_str(), "bool" | "bool_");
        return Ok(if is_boolean { Some(u8::from(object.is_truthy()?).into()) } else { None });
    }
    match object.extract() {
        Ok(value) => Ok(Some(value)),
        // A NumPy array has the method, which refuses unless it holds one integer.
        Err(error) if PyErr::is_instance_of::<PyTypeError>(&error, object.py()) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn integer(object: &Bound<'_, PyAny>, bits: u32) -> Refused<Int> {
    let value = match object.cast::<PyInt>() {
        Ok(value) => Some(value.extract()?),
        Err(_) => index(object)?,
    };
    let Some(value) = value else {
        return Err(Refusal::kind(format!("expected an integer for i{bits}, got {}", class_name(object))));
    };
    let needed = if value.sign() == Sign::Minus { (&value + 1u8).bits() + 1 } else { value.bits() };
    match needed {
        _ if needed <= u64::from(bits) => Ok(Int::from_bigint(bits, &value)),
        ..=256 => Err(Refusal::value(format!("{value} does not fit i{bits}"))),
        _ => Err(Refusal::value(format!("an integer of {needed} bits does not fit i{bits}"))),
    }
}

fn float(object: &Bound<'_, PyAny>, format: FloatFormat) -> Refused<Float> {
    let too_large = || Refusal::value(format!("the number is too large for {}", format.name()));
    let value = if let Ok(value) = object.cast::<PyFloat>() {
        value.value()
    } else if let Some(value) = index(object)? {
        return Some(Float::from_bigint(format, &value).0).filter(|x| x.is_finite()).ok_or_else(too_large);
    } else if is_real(object)? {
        object.extract().map_err(|error: PyErr| {
            match error.is_instance_of::<PyOverflowError>(object.py()) {
                true => too_large(),
                false => error.into(),
            }
        })?
    } else {
        return Err(Refusal::kind(format!(
            "expected a number for {}, got {}",
            format.name(),
            class_name(object)
        )));
    };
    let rounded = Float::from_f64(format, value).0;
    if rounded.is_infinite() && value.is_finite() { Err(too_large()) } else { Ok(rounded) }
}

/// NumPy's arrays and complex numbers have `__float__` too, but lose something by it.
fn is_real(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_complex = object.is_instance_of::<PyComplex>() || class_name(object).starts_with("complex");
    Ok(object.hasattr("__float__")? && object.len().is_err() && !is_complex)
}
