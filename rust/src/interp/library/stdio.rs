//! Output to the standard streams, and formatting into strings.

use super::format::format;
use super::{LibraryFunction, function, int};
use crate::interp::cell::Cell;
use crate::interp::memory::Region;
use crate::interp::stop::{Outcome, undefined};
use crate::interp::world::World;

const STDOUT: u8 = 1;

pub(super) fn named(name: &str) -> Option<LibraryFunction> {
    match name {
        "printf" => function("i:p.", |world, args| print(world, STDOUT, args[0], args[1])),
        "vprintf" => {
            function("i:pp", |world, args| with_list(world, args[1], |w, at| print(w, STDOUT, args[0], at)))
        }
        "fprintf" => function("i:pp.", |world, args| print_to(world, args[0], args[1], args[2])),
        "vfprintf" => function("i:ppp", |world, args| {
            with_list(world, args[2], |w, at| print_to(w, args[0], args[1], at))
        }),
        "sprintf" => function("i:pp.", |world, args| store(world, args[0], u64::MAX, args[1], args[2])),
        "vsprintf" => function("i:ppp", |world, args| {
            with_list(world, args[2], |w, at| store(w, args[0], u64::MAX, args[1], at))
        }),
        "snprintf" => function("i:pip.", |world, args| store(world, args[0], args[1].bits, args[2], args[3])),
        "vsnprintf" => function("i:pipp", |world, args| {
            with_list(world, args[3], |w, at| store(w, args[0], args[1].bits, args[2], at))
        }),
        "puts" => function("i:p", |world, args| {
            let mut line = world.string(args[0], u64::MAX)?;
            line.push(b'\n');
            world.emit(STDOUT, &line);
            int(line.len() as i64)
        }),
        "fputs" => function("i:pp", |world, args| {
            let (text, stream) = (world.string(args[0], u64::MAX)?, descriptor(world, args[1])?);
            world.emit(stream, &text);
            int(1)
        }),
        "putchar" => function("i:i", |world, args| put(world, STDOUT, args[0])),
        "putc" | "fputc" => function("i:ip", |world, args| put(world, descriptor(world, args[1])?, args[0])),
        "fwrite" => function("i:piip", |world, args| {
            let bytes = world.bytes(args[0], args[1].bits.saturating_mul(args[2].bits))?;
            world.emit(descriptor(world, args[3])?, &bytes);
            Ok(if bytes.is_empty() { Cell::ZERO } else { Cell::exact(args[2].bits) })
        }),
        "fflush" => function("i:p", |_, _| int(0)),
        _ => None,
    }
}

fn descriptor(world: &World, stream: Cell) -> Outcome<u8> {
    match world.memory.starting_at(stream) {
        Some((Region::Stream(descriptor), _)) => Ok(descriptor),
        _ => undefined(format!("{} is not an open FILE", world.memory.describe(stream))),
    }
}

/// Runs `body` on the arguments of a `va_list` that was passed to a function.
fn with_list(
    world: &mut World,
    list: Cell,
    body: impl Fn(&mut World, Cell) -> Outcome<Cell>,
) -> Outcome<Cell> {
    // A list that is only a cursor is passed by value, and the others by address.
    let by_value = world.va_list == crate::interp::varargs::VaList::Cursor;
    let cursor = if by_value { list } else { world.va_cursor(list)? };
    body(world, cursor)
}

fn put(world: &mut World, descriptor: u8, character: Cell) -> Outcome<Cell> {
    world.emit(descriptor, &[character.bits as u8]);
    Ok(Cell::exact(character.bits & 0xff))
}

fn print(world: &mut World, descriptor: u8, pattern: Cell, cursor: Cell) -> Outcome<Cell> {
    let text = format(world, pattern, cursor)?;
    world.emit(descriptor, &text);
    int(text.len() as i64)
}

fn print_to(world: &mut World, stream: Cell, pattern: Cell, cursor: Cell) -> Outcome<Cell> {
    print(world, descriptor(world, stream)?, pattern, cursor)
}

fn store(world: &mut World, to: Cell, room: u64, pattern: Cell, cursor: Cell) -> Outcome<Cell> {
    let mut text = format(world, pattern, cursor)?;
    let len = text.len();
    if room > 0 {
        text.truncate((room - 1) as usize);
        world.put_string(to, text)?;
    }
    int(len as i64)
}
