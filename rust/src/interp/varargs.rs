//! Variadic arguments. All of them go in one block of memory, laid out as the target's stack would
//! be, and a `va_list` says that its registers are used up. That suits both the `va_arg`
//! instruction and the code that clang writes in its place.

use super::cell::{Cell, Lane};
use super::memory::{Access, Place};
use super::stop::Outcome;
use super::world::World;

/// The layout of a `va_list`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum VaList {
    /// Two register offsets, the cursor, and the saved registers.
    SystemV,
    /// The cursor, two pointers to saved registers, and two offsets.
    Aapcs,
    /// The cursor alone.
    Cursor,
}

impl VaList {
    pub fn of_triple(triple: &[u8]) -> VaList {
        let triple =
            if triple.is_empty() { crate::ir::host_triple().into() } else { String::from_utf8_lossy(triple) };
        match triple.split('-').next() {
            _ if triple.contains("windows") => VaList::Cursor,
            Some("x86_64") => VaList::SystemV,
            Some("aarch64" | "aarch64_be") if !triple.contains("apple") => VaList::Aapcs,
            _ => VaList::Cursor,
        }
    }

    fn cursor_offset(self) -> u64 {
        if self == VaList::SystemV { 8 } else { 0 }
    }
}

/// Where an argument starts, at or after `offset`, and where the next one may.
pub(crate) fn argument_span(offset: u64, size: u64, align: u64, slot: u64) -> (u64, u64) {
    let start = offset.checked_next_multiple_of(align.max(slot)).unwrap_or(offset);
    (start, start.wrapping_add(size.next_multiple_of(slot)))
}

impl World<'_> {
    fn va_list_size(&self) -> u64 {
        match self.va_list {
            VaList::SystemV => 8 + 2 * self.pointer_bytes(),
            VaList::Aapcs => 8 + 3 * self.pointer_bytes(),
            VaList::Cursor => self.pointer_bytes(),
        }
    }

    pub fn va_start(&mut self, list: Cell, arguments: Cell) -> Outcome<()> {
        let size = self.va_list_size();
        let place = self.locate(list, size, 1, Access::Write)?;
        self.memory.fill(place, size as usize, Cell::ZERO);
        if self.va_list == VaList::SystemV {
            self.memory.write_lane(place, Lane::Int(32), &[Cell::exact(48)]);
            self.memory.write_lane(place.plus(4), Lane::Int(32), &[Cell::exact(176)]);
        }
        self.set_va_cursor(list, arguments)
    }

    pub fn va_copy(&mut self, to: Cell, from: Cell) -> Outcome<()> {
        self.copy(to, from, self.va_list_size(), true)
    }

    fn va_cursor_place(&mut self, list: Cell, access: Access) -> Outcome<Place> {
        let field = Cell { bits: list.bits.wrapping_add(self.va_list.cursor_offset()), ..list };
        self.locate(field, self.pointer_bytes(), 1, access)
    }

    pub fn va_cursor(&mut self, list: Cell) -> Outcome<Cell> {
        let place = self.va_cursor_place(list, Access::Read)?;
        Ok(self.memory.read_word(place, self.pointer_lane()))
    }

    pub fn set_va_cursor(&mut self, list: Cell, cursor: Cell) -> Outcome<()> {
        let place = self.va_cursor_place(list, Access::Write)?;
        self.memory.write_lane(place, self.pointer_lane(), &[cursor]);
        Ok(())
    }

    /// The next argument's place; moves `cursor` past it.
    pub fn next_argument(&mut self, cursor: &mut Cell, size: u64, align: u64) -> Outcome<Place> {
        let (start, next) = argument_span(cursor.bits, size, align, self.pointer_bytes());
        let place = self.locate(Cell { bits: start, ..*cursor }, size, 1, Access::Read);
        cursor.bits = next;
        place.or_else(|_| super::stop::undefined("a variadic argument is read that was not passed"))
    }
}
