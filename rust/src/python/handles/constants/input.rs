//! Constants from nested lists, `bytes` and arrays. The type leads the way down, so no input is too deep.

use std::sync::Arc;

use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::types::{PyBytes, PyFloat, PyInt, PySequence, PyString};

use crate::python::prelude::*;
use crate::python::support::watch;

/// Reads an array, struct or vector into a constant. Anything else is left for `State::constant`.
pub fn read_constant(context: &Bound<'_, PyContext>, ty: &Arg, object: &Bound<'_, PyAny>) -> PyResult<Arg> {
    read_at(context, ty, object, 0)
}

fn read_at(context: &Bound<'_, PyContext>, ty: &Arg, object: &Bound<'_, PyAny>, depth: u32) -> PyResult<Arg> {
    let Some(source) = Elements::of(object) else { return object.extract() };
    let made = |state: &mut State, value: Value| Arg::Handle(state.hold(value.into()), state.address);
    let copied = match &source {
        Elements::Bytes(bytes) => bytes.len(),
        Elements::Array(buffer) => buffer.len_bytes(),
        // Each item is read, and then packed.
        Elements::Sequence => object.len()?.min(MAX_CONSTANT_WEIGHT as usize) * 2 * size_of::<Arg>(),
    };
    watch::check_room_for(copied)?;
    if let Some((bytes, element)) = source.packed() {
        let packed = context.with(Mode::Read, |state, ()| {
            let ty = state.get(ty)?;
            let value = holds(state, ty, element).then(|| state.const_data(ty, bytes)).transpose()?;
            Ok(value.map(|value| made(state, value)))
        })?;
        if let Some(packed) = packed {
            return Ok(packed);
        }
    }
    let count = object.len()?;
    let element_types = context.with(Mode::Read, |state, ()| {
        let ty = state.get(ty)?;
        ensure!(depth <= MAX_DEPTH, Value, "constants nest at most ", MAX_DEPTH, " deep");
        state.check_element_count(ty, count as u64)?;
        ensure!(
            count < MAX_CONSTANT_WEIGHT as usize,
            Value,
            "a constant has at most ",
            MAX_CONSTANT_WEIGHT,
            " parts"
        );
        let as_arg = |part: Type| Arg::Handle(state.hold(part.into()), state.address);
        Ok(state[ty].kind.parts().map(as_arg).collect::<Vec<_>>())
    })?;
    let items = object.try_iter()?.take(count).zip(element_types.iter().cycle());
    let elements =
        items.map(|(item, ty)| read_at(context, ty, &item?, depth + 1)).collect::<PyResult<Vec<_>>>()?;
    context.with(Mode::Read, |state, ()| {
        let value = state.aggregate(state.get(ty)?, &elements)?;
        Ok(made(state, value))
    })
}

/// Something that has elements.
enum Elements<'a> {
    Bytes(&'a [u8]),
    Array(PyUntypedBuffer),
    Sequence,
}

impl<'a> Elements<'a> {
    fn of(object: &'a Bound<'_, PyAny>) -> Option<Self> {
        if object.is_exact_instance_of::<PyInt>() || object.is_exact_instance_of::<PyFloat>() {
            return None;
        }
        if object.get_type().getattr(pyo3::intern!(object.py(), "__len__")).is_err()
            || object.is_instance_of::<PyString>()
        {
            None
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            Some(Self::Bytes(bytes.as_bytes()))
        } else if let Ok(buffer) = PyUntypedBuffer::get(object) {
            (buffer.dimensions() > 0).then_some(Self::Array(buffer))
        } else {
            object.cast::<PySequence>().ok().map(|_| Self::Sequence)
        }
    }

    /// A copy of its memory if that is one little-endian row, with what it holds; `bytes` may hold anything.
    #[allow(unsafe_code, reason = "PyO3 has no safe view of a buffer's raw bytes")]
    fn packed(&self) -> Option<(Arc<[u8]>, Option<ElementType>)> {
        match self {
            Self::Bytes(bytes) => Some(((*bytes).into(), None)),
            Self::Array(buffer)
                if buffer.dimensions() == 1 && buffer.is_c_contiguous() && buffer.len_bytes() > 0 =>
            {
                let little_endian = cfg!(target_endian = "little")
                    && !matches!(buffer.format().to_bytes(), [b'>' | b'!', ..]);
                // SAFETY: an exported, contiguous, non-empty buffer has `len_bytes` readable bytes at `buf_ptr`.
                let bytes =
                    unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast::<u8>(), buffer.len_bytes()) };
                little_endian.then(|| (bytes.into(), Some(ElementType::from_format(buffer.format()))))
            }
            _ => None,
        }
    }
}

/// Whether memory that holds `element`s is, as it stands, the data of a constant of type `ty`.
fn holds(ctx: &Context, ty: Type, element: Option<ElementType>) -> bool {
    let (Some(size), Some(wanted)) = (ctx.packed_element_size(ty), ctx.element_type(ty, 0)) else {
        return false;
    };
    match element {
        None => true,
        Some(ElementType::SignedInteger { bytes } | ElementType::UnsignedInteger { bytes }) => {
            bytes == size && ctx.int_width(wanted).is_some()
        }
        Some(ElementType::Float { bytes }) => {
            bytes == size && matches!(wanted, Type::HALF | Type::FLOAT | Type::DOUBLE)
        }
        Some(_) => false,
    }
}

impl State {
    /// A constant of type `ty`, from what `read_constant` gave.
    pub fn constant(&mut self, arg: &Arg, ty: Type) -> Result<Value> {
        let value = self.operand(arg, ty, Fit::Loose)?;
        ensure!(value.is_constant(), Type, "expected a constant, got ", value);
        if self.type_of(value) != ty && self.type_of(value) == self.scalar_type(ty) {
            return self.const_splat(ty, value);
        }
        self.expect_type(value, ty).map(|_| value)
    }

    fn aggregate(&mut self, ty: Type, elements: &[Arg]) -> Result<Value> {
        self.check_element_count(ty, elements.len() as u64)?;
        // Plain numbers are packed at once, so that a long list does not intern each of them.
        if let (Some(size), Some(element)) = (self.packed_element_size(ty), self.element_type(ty, 0))
            && !elements.iter().any(Arg::is_handle)
        {
            let mut bytes = Vec::with_capacity(size * elements.len());
            for number in elements {
                let bits = match self.float_format(element) {
                    Some(format) => number.float(format, Fit::Loose)?.bits(),
                    None => number.int(element, 8 * size as u32, Fit::Loose)?.low_u128(),
                };
                bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
            }
            return self.const_data(ty, bytes.into());
        }
        let types: Vec<Type> = self[ty].kind.parts().collect();
        let values =
            elements.iter().zip(types.into_iter().cycle()).map(|(element, ty)| self.constant(element, ty));
        let values = values.collect::<Result<Vec<_>>>()?;
        self.const_aggregate(ty, &values)
    }
}
