//! Values on their way into or out of a program, and their form in memory.

use crate::compile::data::write_bits;
use crate::compile::interface::{Shape, ShapeKind, Signature};
use crate::num::{Float, Int};
use crate::runtime::{Known, Stop};

#[derive(Clone, Debug)]
pub enum Datum {
    Void,
    /// Only the interpreter takes or makes this.
    Poison,
    Int(Int),
    Float(Float),
    Pointer(Pointer),
    /// The items of a vector, an array or a struct.
    Items(Vec<Datum>),
}

/// An address of this process.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub address: usize,
    /// Known for a buffer; unknown for a foreign pointer.
    pub extent: Option<Extent>,
    /// How many of the extent's bytes lie before the address.
    pub offset: usize,
    pub object: Object,
}

/// What checked machine code knows a pointer's object by.
#[derive(Clone, Copy, Debug)]
pub enum Object {
    Unknown,
    /// The word of a `runtime::Loan`, which outlasts the pointer's use.
    Lent(usize),
    Known(Known),
}

impl Object {
    pub fn word(self) -> usize {
        match self {
            Object::Unknown => 0,
            Object::Lent(word) => word,
            Object::Known(known) => known.word(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub bytes: usize,
    pub writable: bool,
}

impl Pointer {
    pub fn bare(address: usize) -> Pointer {
        Pointer { address, extent: None, offset: 0, object: Object::Unknown }
    }
}

impl Datum {
    /// The value of `shape` at the start of `bytes`.
    pub fn read(shape: &Shape, bytes: &[u8]) -> Datum {
        match &shape.kind {
            ShapeKind::Void => Datum::Void,
            ShapeKind::Int(_) | ShapeKind::Float(_) | ShapeKind::Pointer => read_scalar(shape, bytes, 0),
            ShapeKind::Vector(lane, count) => {
                let bits = lane.bits() as usize;
                Datum::Items((0..*count).map(|i| read_scalar(lane, bytes, i * bits)).collect())
            }
            ShapeKind::Array(item, count) => {
                Datum::Items((0..*count).map(|i| Datum::read(item, &bytes[i * item.size..])).collect())
            }
            ShapeKind::Struct(fields) => {
                Datum::Items(fields.iter().map(|(at, field)| Datum::read(field, &bytes[*at..])).collect())
            }
        }
    }

    /// Puts this value, which has `shape`, at the start of the zeroed `bytes`. Poison stays zero.
    pub fn write(&self, shape: &Shape, bytes: &mut [u8]) {
        let Datum::Items(items) = self else { return self.write_scalar(bytes, 0) };
        for (i, item) in items.iter().enumerate() {
            match &shape.kind {
                ShapeKind::Vector(lane, _) => item.write_scalar(bytes, i * lane.bits() as usize),
                ShapeKind::Struct(fields) => item.write(&fields[i].1, &mut bytes[fields[i].0..]),
                _ => item.write(shape.item(i), &mut bytes[i * shape.item(i).size..]),
            }
        }
    }

    /// Visits each pointer, with its offset from `start`.
    pub(super) fn for_each_pointer(
        &mut self,
        shape: &Shape,
        start: usize,
        visit: &mut impl FnMut(usize, &mut Pointer),
    ) {
        match self {
            Datum::Pointer(pointer) => visit(start, pointer),
            Datum::Items(items) if shape.has_pointer() => {
                for (i, item) in items.iter_mut().enumerate() {
                    item.for_each_pointer(shape.item(i), start + shape.offset_of(i), visit);
                }
            }
            _ => {}
        }
    }

    /// As `for_each_pointer`, but for those of arrays, which the host never keeps as addresses.
    pub(super) fn for_each_loose_pointer(
        &mut self,
        shape: &Shape,
        start: usize,
        visit: &mut impl FnMut(usize, &mut Pointer),
    ) {
        match self {
            _ if shape.array.is_some() => {}
            Datum::Items(items) if shape.has_array() => {
                for (i, item) in items.iter_mut().enumerate() {
                    item.for_each_loose_pointer(shape.item(i), start + shape.offset_of(i), visit);
                }
            }
            _ => self.for_each_pointer(shape, start, visit),
        }
    }

    /// As `write`, with each pointer's record in its place.
    pub(super) fn write_records(&mut self, shape: &Shape, bytes: &mut [u8]) {
        self.for_each_pointer(shape, 0, &mut |at, it| {
            bytes[at..][..8].copy_from_slice(&it.object.word().to_ne_bytes())
        });
    }

    /// Gives `function` the arguments in `frame`, and leaves its result there.
    pub(super) fn call_on_frame(
        signature: &Signature,
        frame: &mut [u8],
        function: impl FnOnce(Vec<Datum>) -> Result<Datum, Stop>,
    ) -> Result<(), Stop> {
        let mut result = function(
            signature.parameters.iter().map(|it| Datum::read(&it.shape, &frame[it.offset..])).collect(),
        )?;
        frame.fill(0);
        result.write(&signature.result, frame);
        result.write_records(&signature.result, &mut frame[signature.result_records..]);
        Ok(())
    }

    fn write_scalar(&self, bytes: &mut [u8], first_bit: usize) {
        let bits = match self {
            Datum::Int(value) => value.clone(),
            Datum::Float(value) => Int::from_u128(value.format().bits(), value.bits()),
            Datum::Pointer(pointer) => Int::from_u64(usize::BITS, pointer.address as u64),
            Datum::Void | Datum::Poison | Datum::Items(_) => return,
        };
        write_bits(&bits, bytes, first_bit);
    }
}

fn read_scalar(shape: &Shape, bytes: &[u8], first_bit: usize) -> Datum {
    let (start, shift) = (first_bit / 8, (first_bit % 8) as u32);
    let width = shape.bits() + shift;
    let span = &bytes[start..start + width.div_ceil(8) as usize];
    let bits = Int::from_le_bytes(width, span).extract(shift, shape.bits());
    match shape.kind {
        ShapeKind::Float(format) => Datum::Float(Float::from_bits(format, bits.low_u128())),
        ShapeKind::Pointer => Datum::Pointer(Pointer::bare(bits.low_u64() as usize)),
        _ => Datum::Int(bits),
    }
}
