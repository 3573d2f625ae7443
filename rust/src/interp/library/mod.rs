//! The part of the C library that programs may call, working on the interpreter's own memory.

mod arrays;
mod decimal;
mod errno;
mod format;
mod heap;
mod math;
mod stdio;
mod strings;

pub(crate) use self::math::math_function;
use super::Halt;
use super::cell::{Cell, Lane};
use super::stop::{Outcome, Stop};
use super::world::World;
use crate::num::FloatFormat;

/// Arguments come checked against the signature and free of poison and undef. The variadic ones
/// come as one pointer, to the first.
type Body = fn(&mut World, &[Cell]) -> Outcome<Cell>;

#[derive(Clone, Copy)]
pub(crate) struct LibraryFunction {
    /// A letter for the result, a colon, and one for each parameter: `i` an integer, `p` a pointer,
    /// `d` a double, `f` a float, `v` nothing, `n` a last integer that counts the bytes behind the pointers.
    /// A final `.` stands for variadic arguments.
    signature: &'static str,
    pub body: Body,
}

fn function(signature: &'static str, body: Body) -> Option<LibraryFunction> {
    Some(LibraryFunction { signature, body })
}

impl LibraryFunction {
    pub fn named(name: &str) -> Option<LibraryFunction> {
        [stdio::named, strings::named, heap::named, math::named, process, arrays::named]
            .iter()
            .find_map(|table| table(name))
    }

    pub fn is_variadic(&self) -> bool {
        self.signature.ends_with('.')
    }

    pub fn is_counted(&self) -> bool {
        self.signature.ends_with('n')
    }

    pub fn parameter_count(&self) -> usize {
        self.signature.len() - 2 - usize::from(self.is_variadic())
    }

    /// Whether a call may pass and expect these lanes. An integer may have any width to 64 bits.
    pub fn accepts(&self, result: Option<Lane>, arguments: impl Iterator<Item = Option<Lane>>) -> bool {
        let fits = |letter: u8, lane: Lane| match lane {
            Lane::Int(width) => matches!(letter, b'i' | b'n') && width <= 64,
            Lane::Pointer(_) => letter == b'p',
            Lane::Float(format) => {
                matches!((letter, format), (b'd', FloatFormat::Double) | (b'f', FloatFormat::Float))
            }
        };
        let (letters, mut arguments) = (self.signature.as_bytes(), arguments);
        let fixed = &letters[2..2 + self.parameter_count()];
        result.is_none_or(|lane| fits(letters[0], lane) || letters[0] == b'v')
            && fixed.iter().all(|&letter| arguments.next().flatten().is_some_and(|lane| fits(letter, lane)))
            && (self.is_variadic() || arguments.next().is_none())
    }
}

pub(crate) fn is_in_the_library(name: &str) -> bool {
    LibraryFunction::named(name).is_some() || math_function(name).is_some()
}

/// A signed result; the caller cuts it to the width that it expects.
fn int(value: i64) -> Outcome<Cell> {
    Ok(Cell::exact(value as u64))
}

fn advanced(pointer: Cell, bytes: usize) -> Cell {
    Cell { bits: pointer.bits.wrapping_add(bytes as u64), ..pointer }
}

fn process(name: &str) -> Option<LibraryFunction> {
    match name {
        "exit" | "_exit" | "_Exit" => function("v:i", |_, args| Err(Stop::Exit(args[0].bits as i32).into())),
        "abort" => function("v:", |_, _| Err(Stop::Trap(Halt::Abort, "abort was called".into()).into())),
        "__stack_chk_fail" => {
            function("v:", |_, _| Err(Stop::Trap(Halt::StackCheck, "a stack check failed".into()).into()))
        }
        "__assert_fail" => function("v:ppip", |world, args| {
            let (condition, file) = (world.string(args[0], u64::MAX)?, world.string(args[1], u64::MAX)?);
            let (condition, file) = (String::from_utf8_lossy(&condition), String::from_utf8_lossy(&file));
            Err(Stop::Trap(
                Halt::Assertion,
                format!("{file}:{}: the assertion `{condition}` failed", args[2].bits),
            )
            .into())
        }),
        "__errno_location" | "__error" => function("p:", |world, _| world.memory.library_variable("errno")),
        _ => None,
    }
}
