//! All that an instruction or a library function can affect, beyond its own registers.

use super::cell::{Cell, Lane};
use super::choices::Choices;
use super::memory::{Access, Memory, Place};
use super::promises::Watches;
use super::stop::{Outcome, undefined};
use super::varargs::VaList;

/// Text that a program wrote, in order.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Output {
    /// 1 for standard output, 2 for standard error.
    pub descriptor: u8,
    pub bytes: Vec<u8>,
}

pub(crate) struct World<'a> {
    pub memory: &'a mut Memory,
    pub choices: &'a mut Choices,
    pub output: &'a mut Vec<Output>,
    pub watches: &'a mut Watches,
    pub va_list: VaList,
}

impl World<'_> {
    pub fn pointer_lane(&self) -> Lane {
        Lane::Pointer(self.memory.pointer_width)
    }

    pub fn pointer_bytes(&self) -> u64 {
        self.pointer_lane().bytes() as u64
    }

    /// Checks an access that is about to be made. A write leaves its bytes without a type.
    pub fn locate(&mut self, pointer: Cell, size: u64, align: u64, access: Access) -> Outcome<Place> {
        let place = self.memory.locate(pointer, size, align, access, self.choices)?;
        if !self.watches.is_empty() {
            self.watches.access(pointer, size, access, self.memory)?;
        }
        if access == Access::Write {
            self.memory.retype(place, size, 0);
        }
        Ok(place)
    }

    /// The copy of a `byval` argument, which the caller makes and no promise of the callee covers.
    pub fn copy_argument(&mut self, to: Cell, from: Cell, len: u64) -> Outcome<()> {
        if len > 0 {
            let from = self.memory.locate(from, len, 1, Access::Read, self.choices)?;
            let to = self.memory.locate(to, len, 1, Access::Write, self.choices)?;
            self.memory.copy(to, from, len as usize);
        }
        Ok(())
    }

    /// The bits of a cell on which the course of the run depends, such as a branch's condition.
    pub fn decide_by(&mut self, cell: Cell, role: &str) -> Outcome<u64> {
        self.choices.rest_on(cell.arbitrary_bits());
        match cell.flaw() {
            Some(flaw) => undefined(format!("{role} is {flaw}")),
            None => Ok(cell.bits),
        }
    }

    /// `memmove`, or `memcpy` if not `may_overlap`. As in LLVM, a block may be copied onto itself.
    pub fn copy(&mut self, to: Cell, from: Cell, len: u64, may_overlap: bool) -> Outcome<()> {
        if len == 0 {
            return Ok(());
        }
        let (from, to) = (self.locate(from, len, 1, Access::Read)?, self.locate(to, len, 1, Access::Write)?);
        if !may_overlap && to.distance(from).is_some_and(|distance| (1..len).contains(&(distance as u64))) {
            return undefined(format!("the source and the destination of a copy of {len} bytes overlap"));
        }
        self.memory.copy(to, from, len as usize);
        Ok(())
    }

    pub fn fill(&mut self, to: Cell, byte: Cell, len: u64) -> Outcome<()> {
        if len > 0 {
            let place = self.locate(to, len, 1, Access::Write)?;
            self.memory.fill(place, len as usize, byte);
        }
        Ok(())
    }

    /// How many bytes have been printed since the host last took them.
    pub fn printed(&self) -> usize {
        self.output.iter().map(|it| it.bytes.len()).sum()
    }

    pub fn emit(&mut self, descriptor: u8, bytes: &[u8]) {
        match self.output.last_mut() {
            Some(last) if last.descriptor == descriptor => last.bytes.extend_from_slice(bytes),
            _ => self.output.push(Output { descriptor, bytes: bytes.to_vec() }),
        }
    }
}
