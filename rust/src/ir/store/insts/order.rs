//! Order within a block in constant time, by labels with gaps between them.
//!
//! When a gap closes, the smallest aligned window of labels that is sparse enough is spread out again
//! (Bender et al., "Two Simplified Algorithms for Maintaining Order in a List"), which costs
//! amortised logarithmic time. Labels are not logged: any that are in order will do.

use crate::ir::{Context, Inst};

const GAP: u64 = 256;
const LABELS: u64 = 1 << 32;
/// How many more instructions a window may hold than one of half its size.
const GROWTH: f64 = 1.74;

/// The label that follows that of a block's last instruction, unless labels have run out.
#[inline(always)]
pub(super) fn label_after(last: u32) -> Option<u32> {
    last.checked_add(GAP as u32)
}

/// The labels of `count` instructions that follow a block's last, unless labels would run out.
pub(super) fn labels_after(last: u32, count: usize) -> Option<impl Fn(usize) -> u32> {
    let fits = u64::from(last) + GAP * (count as u64) < LABELS;
    fits.then_some(move |index| last + GAP as u32 * (index as u32 + 1))
}

impl Context {
    /// Both must be in one block.
    #[inline]
    pub fn comes_before(&self, first: Inst, second: Inst) -> bool {
        self.insts[first].order < self.insts[second].order
    }

    #[inline]
    fn label(&self, inst: Inst) -> u64 {
        self.insts[inst].order.into()
    }

    #[inline(always)]
    pub(in crate::ir::store) fn assign_order(&mut self, inst: Inst) {
        let low = self.insts[inst].previous.map_or(0, |previous| self.label(previous));
        let high = self.insts[inst].next.map_or(LABELS, |next| self.label(next));
        let step = ((high - low) / 2).min(GAP);
        self.insts[inst].order = (low + step) as u32;
        if step == 0 {
            self.spread_around(inst, low);
        }
    }

    #[cold]
    fn spread_around(&mut self, inst: Inst, label: u64) {
        let (mut first, mut last, mut count) = (inst, inst, 1);
        let (mut size, mut capacity) = (1, 1.0);
        loop {
            (size, capacity) = (size * 2, capacity * GROWTH);
            let start = label & !(size - 1);
            while let Some(previous) = self.insts[first].previous.filter(|&it| self.label(it) >= start) {
                (first, count) = (previous, count + 1);
            }
            while let Some(next) = self.insts[last].next.filter(|&it| self.label(it) < start + size) {
                (last, count) = (next, count + 1);
            }
            if (count as f64) < capacity || size == LABELS {
                let step = size / count;
                let mut rest = Some(first);
                for index in 0..count {
                    let Some(inst) = rest else { break };
                    self.insts[inst].order = (start + index * step + step / 2) as u32;
                    rest = self.insts[inst].next;
                }
                return;
            }
        }
    }
}
