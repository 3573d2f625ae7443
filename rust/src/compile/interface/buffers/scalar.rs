//! The scalars that a buffer can hold, as far as buffers tell them apart.

use serde::{Deserialize, Serialize};

use crate::compile::interface::{Shape, ShapeKind};
use crate::num::FloatFormat;

/// C's `long double` in this process.
const LONG_DOUBLE: (FloatFormat, usize) = if cfg!(all(target_arch = "x86_64", not(windows))) {
    (FloatFormat::X86Fp80, 16)
} else if cfg!(target_os = "linux") {
    (FloatFormat::Fp128, 16)
} else {
    (FloatFormat::Double, 8)
};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub(super) enum Scalar {
    Bool,
    /// Of so many bytes, and either sign. A pointer is one too.
    Integer(usize),
    Float(FloatFormat),
    /// Any of several bytes that lie in the other order.
    Swapped,
}

impl Scalar {
    pub const BYTE: Scalar = Scalar::Integer(1);

    /// No library has a code for `bfloat`, so its bits stand for it.
    pub fn of_float(format: FloatFormat) -> Scalar {
        if format == FloatFormat::BFloat { Scalar::Integer(2) } else { Scalar::Float(format) }
    }

    pub fn of_shape(shape: &Shape) -> Option<Scalar> {
        match shape.kind {
            ShapeKind::Int(1) => Some(Scalar::Bool),
            ShapeKind::Int(_) | ShapeKind::Pointer => Some(Scalar::Integer(shape.size)),
            ShapeKind::Float(format) => Some(Scalar::of_float(format)),
            _ => None,
        }
    }

    /// With its size. `long_size` is that of C's `long`, which depends on the format's byte-order mark.
    #[inline]
    pub fn of_code(code: u8, long_size: usize) -> Option<(Scalar, usize)> {
        let integer = |size| (Scalar::Integer(size), size);
        Some(match code {
            b'?' => (Scalar::Bool, 1),
            b'b' | b'B' | b'c' | b's' => integer(1),
            b'h' | b'H' => integer(2),
            b'i' | b'I' | b'w' | b'u' => integer(4),
            b'l' | b'L' => integer(long_size),
            b'q' | b'Q' | b'n' | b'N' | b'P' | b'z' => integer(8),
            b'e' => (Scalar::Float(FloatFormat::Half), 2),
            b'f' => (Scalar::Float(FloatFormat::Float), 4),
            b'd' => (Scalar::Float(FloatFormat::Double), 8),
            b'g' => (Scalar::Float(LONG_DOUBLE.0), LONG_DOUBLE.1),
            _ => return None,
        })
    }

    /// Whether a format can name it.
    pub fn has_code(self) -> bool {
        use FloatFormat::{Double, Float, Half};
        match self {
            Scalar::Integer(size) => size <= 8,
            Scalar::Float(format) => matches!(format, Half | Float | Double) || format == LONG_DOUBLE.0,
            Scalar::Bool | Scalar::Swapped => true,
        }
    }

    /// In LLVM's words.
    pub fn name(self) -> String {
        match self {
            Scalar::Bool => "i1".into(),
            Scalar::Integer(size) => format!("i{}", 8 * size),
            Scalar::Float(format) => format.name().into(),
            Scalar::Swapped => "swapped bytes".into(),
        }
    }
}

/// A set of scalars of several bytes. The integers of unusual sizes are one member.
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize, Deserialize)]
pub(super) struct Scalars(u16);

impl Scalars {
    pub const NONE: Scalars = Scalars(0);
    pub const ALL: Scalars = Scalars(u16::MAX);
    pub const UNUSUAL: Scalars = Scalars(1);

    #[inline]
    pub fn of(scalar: Scalar) -> Scalars {
        match scalar {
            Scalar::Bool | Scalar::BYTE | Scalar::Swapped => Scalars::NONE,
            Scalar::Integer(size @ (2 | 4 | 8)) => Scalars(size as u16),
            Scalar::Integer(_) => Scalars::UNUSUAL,
            Scalar::Float(format) => Scalars(16 << format as u16),
        }
    }

    pub fn with(self, other: Scalars) -> Scalars {
        Scalars(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, scalar: Scalar) -> bool {
        self.0 & Scalars::of(scalar).0 != 0
    }

    /// Its member, if it has just one, and that is a usual one.
    pub fn only(self) -> Option<Scalar> {
        let mut usual =
            [2, 4, 8].map(Scalar::Integer).into_iter().chain(FloatFormat::ALL.map(Scalar::of_float));
        usual.find(|&scalar| Scalars::of(scalar) == self)
    }
}
