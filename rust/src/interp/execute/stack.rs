//! A run's call frames and their stack slots.

use crate::interp::cell::{Cell, Provenance};
use crate::interp::memory::{ALLOCATION_OVERHEAD, Fill, Memory, Region};
use crate::interp::stop::{Outcome, Stop, over_limit, undefined};

/// The most that a run's frames may take: their registers at 16 bytes each, and their stack slots.
pub const STACK_LIMIT: u64 = 128 << 20;
const FRAME_OVERHEAD: u64 = 64;

#[derive(Clone, PartialEq)]
pub(crate) struct Frame {
    pub function: u32,
    /// The step that is running, or for a caller its call.
    pub pc: usize,
    pub registers: std::ops::Range<usize>,
    first_slot: usize,
    variadic_arguments: Cell,
}

#[derive(Default)]
pub(crate) struct Stack {
    pub frames: Vec<Frame>,
    slots: Vec<Provenance>,
    used: u64,
}

fn frame_bytes(cells: usize) -> u64 {
    FRAME_OVERHEAD + (cells * size_of::<Cell>()) as u64
}

impl Stack {
    #[inline]
    fn charge(&self, bytes: u64) -> Outcome<u64> {
        match self.used.saturating_add(bytes) {
            used @ ..=STACK_LIMIT => Ok(used),
            _ => Err(Stop::StackOverflow(format!("stack overflow: the limit is {STACK_LIMIT} bytes")).into()),
        }
    }

    /// Returns the new frame's registers. It owns the slots from `first_slot` on.
    #[inline]
    pub fn push(
        &mut self,
        function: u32,
        cells: usize,
        first_slot: usize,
        variadic_arguments: Cell,
    ) -> Outcome<std::ops::Range<usize>> {
        self.used = self.charge(frame_bytes(cells))?;
        let start = self.frames.last().map_or(0, |caller| caller.registers.end);
        self.frames.push(Frame {
            function,
            pc: 0,
            registers: start..start + cells,
            first_slot,
            variadic_arguments,
        });
        Ok(start..start + cells)
    }

    #[inline]
    pub fn pop(&mut self, memory: &mut Memory) {
        if let Some(frame) = self.frames.pop() {
            self.release_from(frame.first_slot, memory);
            self.used -= frame_bytes(frame.registers.len());
        }
    }

    /// Those of the innermost frame.
    pub fn own_slots(&self) -> &[Provenance] {
        &self.slots[self.frames.last().map_or(0, |frame| frame.first_slot)..]
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn release_from(&mut self, first_slot: usize, memory: &mut Memory) {
        while self.slots.len() > first_slot
            && let Some(slot) = self.slots.pop()
        {
            self.used -= memory.release(slot) + ALLOCATION_OVERHEAD;
        }
    }

    pub fn allocate(&mut self, size: u64, align: u64, memory: &mut Memory) -> Outcome<Cell> {
        if memory.is_examined && size > memory.heap_limit {
            return over_limit(format!("a stack slot exceeds the limit of {} bytes", memory.heap_limit));
        }
        let used = self.charge(size.saturating_add(ALLOCATION_OVERHEAD))?;
        let pointer = memory.allocate(size, align, Region::Stack, Fill::Undef)?;
        self.slots.push(pointer.provenance());
        self.used = used;
        Ok(pointer)
    }

    pub fn variadic_arguments(&self) -> Cell {
        self.frames.last().map_or(Cell::ZERO, |frame| frame.variadic_arguments)
    }

    /// `llvm.stacksave`: a pointer to nothing, which counts the slots.
    pub fn save(&self) -> Cell {
        Cell::exact(self.slots.len() as u64 + 1)
    }

    pub fn restore(&mut self, saved: Cell, memory: &mut Memory) -> Outcome<()> {
        let (count, first) =
            (saved.bits.wrapping_sub(1) as usize, self.frames.last().map_or(0, |frame| frame.first_slot));
        if saved.flaw().is_some() || saved.provenance().slot() != 0 || count < first {
            return undefined("the stack is restored to a point that this call did not save");
        }
        self.release_from(count, memory);
        Ok(())
    }
}
