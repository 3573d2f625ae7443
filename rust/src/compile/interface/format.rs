//! Whether the items of a buffer, described in the notation of Python's `struct` module, have a type.

use super::c_function::MOST_COMPARED;
use super::{BufferType, Shape, ShapeKind};
use crate::num::FloatFormat;

/// Formats with more scalars than this are not compared.
const MOST_SCALARS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Scalar {
    Bool,
    Integer(usize),
    Float(usize),
}

impl BufferType {
    /// Whether items of `format`, `item_size` bytes each, are of this type. Signs don't matter.
    pub fn accepts(&self, format: &[u8], item_size: usize) -> bool {
        if item_size != self.item.size {
            return false;
        }
        if let ([code] | [b'@' | b'=' | b'<', code], Some(wanted)) = (format, scalar_of_shape(&self.item)) {
            return scalar_of_code(*code, item_size) == Some(wanted);
        }
        let Some(found) = scalars_of_format(format) else { return false };
        // No library has integers this wide, so raw items of the right size stand for them.
        if matches!(self.item.kind, ShapeKind::Int(65..)) {
            return found.iter().all(|scalar| matches!(scalar, Scalar::Integer(_)));
        }
        let mut found = found.into_iter();
        takes_scalars(&self.item, &mut found) && found.next().is_none()
    }
}

impl Shape {
    /// Whether a variable of this type may be the start of a buffer of `format`. Bytes may stand for anything, on
    /// either side, and so may a format that is not understood.
    pub fn may_lie_in(&self, format: &[u8]) -> bool {
        let is_wide = |scalar: &Scalar| !matches!(scalar, Scalar::Bool | Scalar::Integer(1));
        let mut wanted = Vec::new();
        add_scalars(
            if matches!(self.kind, ShapeKind::Array(_, 0)) { self.item(0) } else { self },
            &mut wanted,
        );
        wanted.retain(is_wide);
        let Some(mut found) = scalars_of_format(format) else {
            return wanted.is_empty() || !matches!(format, [b'>' | b'!', ..]);
        };
        found.retain(is_wide);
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
        None => scalars.extend(scalar_of_shape(shape)),
    }
}

fn scalar_of_shape(shape: &Shape) -> Option<Scalar> {
    match shape.kind {
        ShapeKind::Int(1) => Some(Scalar::Bool),
        ShapeKind::Int(_) | ShapeKind::Pointer | ShapeKind::Float(FloatFormat::BFloat) => {
            Some(Scalar::Integer(shape.size))
        }
        ShapeKind::Float(_) => Some(Scalar::Float(shape.size)),
        _ => None,
    }
}

fn takes_scalars(shape: &Shape, found: &mut impl Iterator<Item = Scalar>) -> bool {
    match shape.item_count() {
        Some(count) => shape.size == 0 || (0..count).all(|i| takes_scalars(shape.item(i), found)),
        None => found.next() == scalar_of_shape(shape),
    }
}

/// `long_size` is the size of C's `long`, which depends on the format's byte-order mark.
fn scalar_of_code(code: u8, long_size: usize) -> Option<Scalar> {
    Some(match code {
        b'?' => Scalar::Bool,
        b'b' | b'B' | b'c' | b's' => Scalar::Integer(1),
        b'h' | b'H' => Scalar::Integer(2),
        b'i' | b'I' | b'w' | b'u' => Scalar::Integer(4),
        b'l' | b'L' => Scalar::Integer(long_size),
        b'q' | b'Q' | b'n' | b'N' | b'P' | b'z' => Scalar::Integer(8),
        b'e' => Scalar::Float(2),
        b'f' => Scalar::Float(4),
        b'd' => Scalar::Float(8),
        b'g' => Scalar::Float(16),
        _ => return None,
    })
}

/// The scalars of one item, in order, without padding. None for a foreign byte order or unknown code.
fn scalars_of_format(format: &[u8]) -> Option<Vec<Scalar>> {
    let mut scalars = Vec::new();
    // For each open record, where its scalars start and how often it is repeated.
    let mut records = Vec::new();
    let (mut repeat, mut number, mut long_size, mut is_pointee) = (1usize, None::<usize>, 8, false);
    let mut codes = format.iter().copied();
    while let Some(code) = codes.next() {
        if code.is_ascii_digit() {
            number = Some(number.unwrap_or(0).checked_mul(10)?.checked_add(usize::from(code - b'0'))?);
            continue;
        }
        repeat = repeat.checked_mul(number.take().unwrap_or(1))?;
        let (start, times) = match code {
            b'(' | b',' | b')' | b'T' | b' ' => continue,
            b'@' | b'^' | b'=' | b'<' => {
                long_size = if matches!(code, b'@' | b'^') { 8 } else { 4 };
                continue;
            }
            b':' => {
                codes.find(|&end| end == b':')?;
                continue;
            }
            b'Z' => {
                repeat = repeat.checked_mul(2)?;
                continue;
            }
            b'&' => {
                is_pointee = true;
                continue;
            }
            b'{' if !is_pointee => {
                records.push((scalars.len(), std::mem::replace(&mut repeat, 1)));
                continue;
            }
            b'}' => records.pop()?,
            b'x' => (scalars.len(), 0),
            _ => {
                let scalar = scalar_of_code(code, long_size)?;
                scalars.push(if std::mem::take(&mut is_pointee) { Scalar::Integer(8) } else { scalar });
                (scalars.len() - 1, repeat)
            }
        };
        let length = (scalars.len() - start).checked_mul(times).filter(|&n| n <= MOST_SCALARS - start)?;
        let group = scalars.split_off(start);
        scalars.extend(group.iter().cycle().take(length));
        repeat = 1;
    }
    Some(scalars)
}

#[cfg(test)]
mod tests {
    use super::Scalar::{Float, Integer};
    use super::scalars_of_format;

    #[test]
    fn records_are_flattened() {
        let scalars = scalars_of_format(b"T{i:a:xxxx(2)T{Zf:z:}:b:=l:c:}").unwrap();
        assert_eq!(scalars, [Integer(4), Float(4), Float(4), Float(4), Float(4), Integer(4)]);
    }

    #[test]
    fn foreign_and_huge_formats_are_refused() {
        for format in [&b">d"[..], b"T{O:a:}", b"99999999999d", b"}"] {
            assert_eq!(scalars_of_format(format), None);
        }
    }
}
