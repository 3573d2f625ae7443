//! Runs that never end, which is undefined under `willreturn` and `mustprogress`.
//!
//! Now and then a run is followed instruction by instruction. It never ends if it comes back to the same
//! registers and memory, and nothing outside could have seen it or stepped in.

use super::code::Code;
use super::execute::Frame;
use super::image::Image;
use super::memory::Memory;
use super::observer::Observer;
use super::run::{Clock, Event, Run};
use super::stop::{Outcome, Stop, undefined};

/// How many instructions run before the first look.
pub(super) const FIRST_LOOK: u64 = 1 << 11;
const MOST_COMPARISONS: u32 = 4;
const MOST_STEPS: u64 = 1 << 21;

impl Code {
    fn is_in_a_loop_that_must_end(&self, pc: usize) -> bool {
        let after = self.loops_that_must_end.partition_point(|steps| steps.end <= pc);
        self.loops_that_must_end.get(after).is_some_and(|steps| steps.contains(&pc))
    }
}

impl Image {
    /// The promise that is broken if the calls that these frames are making never end. `mustprogress` is kept by
    /// one that `has_effects`.
    pub(crate) fn promise_to_end(&self, frames: &[Frame], has_effects: bool) -> Option<&'static str> {
        frames.iter().find_map(|frame| {
            let code = self.code(frame.function);
            if code.will_return || code.calls_that_will_return.contains(&code.origins[frame.pc]) {
                return Some("willreturn");
            }
            (!has_effects && (code.must_progress || code.is_in_a_loop_that_must_end(frame.pc)))
                .then_some("mustprogress")
        })
    }
}

impl Run<'_> {
    /// Fails if the run never ends and has promised to, or else if an observer is waiting for its end.
    #[cold]
    pub(super) fn look_for_a_cycle<O: Observer>(
        &mut self,
        memory: &mut Memory,
        observer: &mut O,
    ) -> Outcome<Option<Event>> {
        self.next_look = self.executed.saturating_mul(2);
        if !O::IS_PRESENT && !self.image.has_promises_to_end {
            return Ok(None);
        }
        let length = if O::IS_PRESENT { self.executed / 2 } else { 128 + self.executed / 1024 };
        let end = self.fuel.min(self.executed + length.min(MOST_STEPS));
        let (frames, output, signals) = (self.stack.frames.clone(), self.output_bytes(), observer.signals());
        let Some(top) = frames.last() else { return Ok(None) };
        let registers = self.registers[..top.registers.end].to_vec();
        let (mut earlier, mut comparisons, mut clock) = (None, 0, Clock::default());
        // The outermost frame that the cycle runs in, and whether it stays in loops there that must end.
        let (mut depth, mut stays_in_loop) = (frames.len(), true);
        while self.executed < end && comparisons < MOST_COMPARISONS && !clock.is_due_unless(O::IS_PRESENT) {
            let Some(frame) = self.stack.frames.last() else { break };
            let code = self.image.code(frame.function);
            if code.signals.contains(&code.origins[frame.pc]) {
                break;
            }
            if self.stack.frames.len() < depth {
                (depth, stays_in_loop) = (self.stack.frames.len(), true);
            }
            stays_in_loop &= self.stack.frames.len() > depth || code.is_in_a_loop_that_must_end(frame.pc);
            if let Some(event) = self.advance_by(1, memory, &mut clock, observer)? {
                return Ok(Some(event));
            }
            let is_back = self.stack.frames.len() == frames.len()
                && self.stack.frames.iter().rev().eq(frames.iter().rev())
                && self.registers[..registers.len()].iter().rev().eq(registers.iter().rev());
            if !is_back {
                continue;
            }
            // Copying the memory may cost no more than the run has so far.
            if (self.output_bytes(), observer.signals()) != (output, signals)
                || memory.bytes_held() / 256 > self.executed
            {
                break;
            }
            comparisons += 1;
            if !earlier.get_or_insert_with(|| memory.snapshot()).holds_the_same_as(memory) || comparisons == 1
            {
                continue;
            }
            let code = self.image.code(frames[depth - 1].function);
            let own = (code.will_return.then_some("willreturn"))
                .or((code.must_progress || stays_in_loop).then_some("mustprogress"));
            if let Some(promise) = own.or_else(|| self.image.promise_to_end(&frames[..depth - 1], false)) {
                return undefined(format!("the run repeats itself for ever, against a {promise}"));
            }
            self.is_endless = O::IS_PRESENT;
            return if O::IS_PRESENT { Err(Stop::OutOfFuel.into()) } else { Ok(None) };
        }
        Ok(None)
    }
}
