//! Errors that carry ids. `text::render` turns them into messages, so `ir` needs no printer.

use std::borrow::Cow;

use super::{Argument, Block, Constant, Global, Inst, Opcode, Type, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each kind is one of Python's error classes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ErrorKind {
    Type,
    Value,
    ContextMismatch,
    Stale,
    InUse,
    Unsupported,
    Link,
    Internal,
}

/// A piece of a message.
#[derive(Clone, Debug)]
pub enum Part {
    Text(Cow<'static, str>),
    Type(Type),
    /// Shown as an operand with its type: `i32 %x`.
    Value(Value),
    /// Shown as an operand alone: `%x`, `@f`.
    Name(Value),
    /// Shown whole: `%x = add i32 %a, 1`.
    Inst(Inst),
}

#[derive(Clone, Debug)]
pub struct Error(Box<(ErrorKind, Vec<Part>)>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, parts: Vec<Part>) -> Self {
        Self(Box::new((kind, parts)))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    pub fn parts(&self) -> &[Part] {
        &self.0.1
    }

    /// Says where it happened: the message becomes `place: message`, unless it starts so already.
    #[cold]
    pub fn within(mut self, place: impl Into<Part>) -> Self {
        let place = place.into();
        if !matches!((&place, self.parts()), (Part::Text(new), [Part::Text(old), ..]) if new == old) {
            self.0.1.splice(0..0, [place, ": ".into()]);
        }
        self
    }
}

/// `error!(Type, "expected ", ty, ", got ", value)`
#[macro_export]
macro_rules! error {
    ($kind:ident, $($part:expr),+ $(,)?) => {
        $crate::ir::Error::new($crate::ir::ErrorKind::$kind, vec![$($crate::ir::Part::from($part)),+])
    };
}

/// Returns `error!(..)` unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+).into());
        }
    };
}

macro_rules! parts {
    ($($($source:ty),+ => |$it:ident| $part:expr;)+) => {$(
        parts!(@each |$it| $part; $($source),+);
    )+};
    (@each |$it:ident| $part:expr; $($source:ty),+) => {$(
        impl From<$source> for Part {
            fn from($it: $source) -> Part {
                $part
            }
        }
    )+};
}

parts! {
    &'static str, String => |text| Part::Text(text.into());
    &[u8] => |bytes| format!("{:?}", String::from_utf8_lossy(bytes)).into();
    u32, u64, usize, i64 => |number| number.to_string().into();
    Opcode => |opcode| opcode.name().into();
    Type => |ty| Part::Type(ty);
    Value => |value| Part::Value(value);
    Constant, Argument => |value| Part::Value(value.into());
    Block, Global => |value| Part::Name(value.into());
    Inst => |inst| Part::Inst(inst);
}
