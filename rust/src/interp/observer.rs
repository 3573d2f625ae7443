//! Looking over a run's shoulder, as the refinement checker does.

use super::cell::Cell;
use super::code::Step;
use super::execute::Frame;
use super::stop::Outcome;
use super::world::World;
use crate::ir::Inst;

/// A run that is about to take a step.
pub(crate) struct Moment<'m, 'w> {
    pub step: &'m Step,
    pub inst: Inst,
    pub frames: &'m [Frame],
    /// Of the innermost frame.
    pub regs: &'m mut [Cell],
    pub world: &'m mut World<'w>,
}

pub(crate) trait Observer {
    const IS_PRESENT: bool = true;

    /// Whether it is to see plain loads, stores and comparisons too, which otherwise take shortcuts.
    fn is_attentive(&self) -> bool;

    /// Returns whether it has taken the step in the run's stead.
    fn before(&mut self, moment: &mut Moment) -> Outcome<bool>;

    /// Grows whenever something happens that would not simply happen again from the same state.
    fn signals(&self) -> usize;
}

/// Nobody looks.
impl Observer for () {
    const IS_PRESENT: bool = false;

    fn is_attentive(&self) -> bool {
        false
    }

    fn before(&mut self, _: &mut Moment) -> Outcome<bool> {
        Ok(false)
    }

    fn signals(&self) -> usize {
        0
    }
}
