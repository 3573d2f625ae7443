//! Whether the items of a buffer have a type.

use super::ElementType;
use super::format::{lone_scalar, scalars_of_format};
use super::scalar::Scalar;
use crate::compile::interface::c_function::MOST_COMPARED;
use crate::compile::interface::{BufferType, Shape, ShapeKind};
use crate::ir::ndarray::Item;
use crate::num::FloatFormat;

impl BufferType {
    /// Whether items of `format`, `item_size` bytes each, are of this type. Signs don't matter.
    pub fn accepts(&self, format: &[u8], item_size: usize) -> bool {
        if item_size != self.item.size {
            return false;
        }
        let wanted = Scalar::of_shape(&self.item);
        if let (Some(found), Some(wanted)) =
            (lone_scalar(format, item_size), wanted.filter(|it| it.has_code()))
        {
            return found == wanted;
        }
        let Some(found) = scalars_of_format(format, item_size) else { return false };
        let mut found = &found[..];
        takes_scalars(&self.item, 0, &mut found) && found.is_empty()
    }
}

impl Item {
    /// As `BufferType::accepts`.
    pub fn accepts(self, format: &[u8], item_size: usize) -> bool {
        let wanted = match self {
            Item::Bool => Scalar::Bool,
            Item::I8 | Item::I16 | Item::I32 | Item::I64 => Scalar::Integer(self.bytes()),
            Item::Half => Scalar::Float(FloatFormat::Half),
            Item::Float | Item::ComplexFloat => Scalar::Float(FloatFormat::Float),
            Item::Double | Item::ComplexDouble => Scalar::Float(FloatFormat::Double),
        };
        let parts = &[(0, wanted), (item_size / 2, wanted)][..1 + usize::from(self.is_complex())];
        item_size == self.bytes()
            && match lone_scalar(format, item_size) {
                Some(found) => parts == [(0, found)],
                None => scalars_of_format(format, item_size).is_some_and(|found| found == parts),
            }
    }
}

/// Takes from the front of `found` what a value of `shape` at `offset` is made of.
fn takes_scalars(shape: &Shape, offset: usize, found: &mut &[(usize, Scalar)]) -> bool {
    match &shape.kind {
        _ if shape.size == 0 => true,
        ShapeKind::Struct(fields) => {
            fields.iter().all(|(at, field)| takes_scalars(field, offset + at, found))
        }
        ShapeKind::Array(item, count) | ShapeKind::Vector(item, count) if !shape.has_packed_lanes() => {
            (0..*count).all(|i| takes_scalars(item, offset + i * item.size, found))
        }
        _ => match Scalar::of_shape(shape).filter(|it| it.has_code()) {
            Some(wanted) => found.split_off_first() == Some(&(offset, wanted)),
            // No library has such a type, so raw items of the right size stand for it.
            None => {
                let (inside, rest) =
                    found.split_at(found.partition_point(|(at, _)| *at < offset + shape.size));
                *found = rest;
                inside.iter().all(|(at, scalar)| *at >= offset && matches!(scalar, Scalar::Integer(_)))
            }
        },
    }
}

impl ElementType {
    /// Whether items of `format` may be what the function computes with. Raw bytes may, and so may a format that
    /// is not understood.
    #[inline]
    pub fn accepts(&self, format: &[u8], item_size: usize) -> bool {
        match lone_scalar(format, item_size) {
            Some(found) => self.accepted.has(found) || found == Scalar::BYTE,
            None => self.accepts_record(format, item_size),
        }
    }

    /// The function may use just one field, and a compiler may read several integers as one.
    fn accepts_record(&self, format: &[u8], item_size: usize) -> bool {
        let Some(found) = scalars_of_format(format, item_size) else { return true };
        let takes_integers = format.starts_with(b"T") && matches!(self.computed, Scalar::Integer(_));
        let fits =
            |scalar| self.accepted.has(scalar) || (takes_integers && matches!(scalar, Scalar::Integer(_)));
        found.iter().any(|&(_, scalar)| fits(scalar))
            || found.iter().all(|&(_, scalar)| scalar == Scalar::BYTE)
    }

    /// In LLVM's words.
    pub fn text(&self) -> String {
        self.computed.name()
    }
}

impl Shape {
    /// Whether a variable of this type may be the start of a buffer of `format`. Bytes may stand for anything, on
    /// either side, and so may a format that is not understood.
    pub fn may_lie_in(&self, format: &[u8]) -> bool {
        let is_wide = |scalar: &Scalar| !matches!(*scalar, Scalar::Bool | Scalar::BYTE);
        let mut wanted = Vec::new();
        add_scalars(
            if matches!(self.kind, ShapeKind::Array(_, 0)) { self.item(0) } else { self },
            &mut wanted,
        );
        wanted.retain(is_wide);
        let Some(found) = scalars_of_format(format, 0) else { return true };
        let found: Vec<_> = found.into_iter().map(|(_, scalar)| scalar).filter(is_wide).collect();
        if found.is_empty() {
            return wanted.is_empty() || !matches!(format, [.., b'b' | b'?']);
        }
        // No library has integers of more than 8 bytes, so nothing can be said from the first one on.
        let wanted = wanted.iter().take_while(|scalar| !matches!(scalar, Scalar::Integer(9..)));
        wanted.zip(found.iter().cycle()).all(|(a, b)| a == b)
    }
}

/// The first of them, in order.
fn add_scalars(shape: &Shape, scalars: &mut Vec<Scalar>) {
    match shape.item_count() {
        _ if shape.size == 0 || scalars.len() == MOST_COMPARED => {}
        Some(count) => (0..count.min(MOST_COMPARED)).for_each(|at| add_scalars(shape.item(at), scalars)),
        None => scalars.extend(Scalar::of_shape(shape)),
    }
}
