//! Steering the draws by the functions' comparisons, so that their conditions are met.
//!
//! A draw that makes a comparison come out in a new way is kept. Later draws repeat it with one number changed,
//! by as much as would make the two sides of some comparison equal.

use rustc_hash::{FxHashMap, FxHashSet};

use super::numbers::{Constants, Random};
use crate::interp::cell::sign_extend;
use crate::ir::Inst;

const MOST_KEPT: usize = 256;
const MOST_COMPARISONS: usize = 128;

/// All that decides one draw.
#[derive(Clone, Default)]
pub(super) struct Plan {
    pub seed: u64,
    /// Whether it is the target that is run, to see what to draw.
    pub follows_target: bool,
    pub allows_flaws: bool,
    /// Values for some of the integers, by their turn.
    pub numbers: FxHashMap<usize, i128>,
}

#[derive(Clone, Copy)]
struct Comparison {
    site: (bool, Inst, usize),
    sides: [i128; 2],
    /// An input of the first side, and the value for it that would make the sides equal.
    solution: Option<[i128; 2]>,
    /// How many integers had been drawn.
    drawn: usize,
}

/// What one draw met.
#[derive(Default)]
pub(super) struct Log {
    pub numbers: Vec<i128>,
    comparisons: Vec<Comparison>,
}

impl Log {
    /// `case` tells the comparisons of one instruction apart.
    pub fn compare(
        &mut self,
        site: (bool, Inst, usize),
        sides: [u64; 2],
        width: u32,
        solve: impl FnOnce() -> Option<[i128; 2]>,
    ) {
        if self.comparisons.len() < MOST_COMPARISONS {
            let sides = sides.map(|bits| sign_extend(bits, width).into());
            self.comparisons.push(Comparison { site, sides, solution: solve(), drawn: self.numbers.len() });
        }
    }
}

#[derive(Default)]
pub(super) struct Guide {
    seen: FxHashSet<((bool, Inst, usize), std::cmp::Ordering)>,
    kept: Vec<(Plan, Log)>,
}

/// The `t` for which `factor * t` is `product`, in 64 bits, but for the low bits that no such product has.
pub(super) fn quotient(product: i128, factor: i128) -> i128 {
    let zeros = (factor as u64 | 1 << 63).trailing_zeros();
    let odd = (factor >> zeros) as u64 | 1;
    let inverse = (0..5).fold(odd, |it, _| it.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(it))));
    ((product >> zeros) as u64).wrapping_mul(inverse).into()
}

impl Guide {
    pub fn learn(&mut self, plan: Plan, log: Log) {
        let count = self.seen.len();
        self.seen.extend(log.comparisons.iter().map(|it| (it.site, it.sides[0].cmp(&it.sides[1]))));
        if self.seen.len() > count && !log.numbers.is_empty() {
            if self.kept.len() == MOST_KEPT {
                self.kept.remove(0);
            }
            self.kept.push((plan, log));
        }
    }

    pub fn suggest(&self, constants: &Constants, random: &mut Random) -> Option<Plan> {
        // The later of two, which has come further.
        let (plan, log) = self.kept.get(random.below(self.kept.len()).max(random.below(self.kept.len())))?;
        let is_unsolved = |it: &&Comparison| !self.seen.contains(&(it.site, std::cmp::Ordering::Equal));
        let tried: Vec<_> = (0..6).filter_map(|_| random.pick(&log.comparisons)).collect();
        let comparison = *tried
            .iter()
            .copied()
            .find(is_unsolved)
            .filter(|_| !random.one_in(4))
            .or(tried.first().copied())?;
        let [a, b] =
            if random.one_in(3) { [comparison.sides[1], comparison.sides[0]] } else { comparison.sides };
        let earlier = &log.numbers[..comparison.drawn];
        let mut plan = plan.clone();
        if let Some([now, wanted]) = comparison.solution.filter(|_| random.one_in(2))
            && let Some(&turn) =
                random.pick(&(0..earlier.len()).filter(|&it| earlier[it] == now).collect::<Vec<_>>())
        {
            plan.numbers.insert(turn, wanted + random.nudge());
            return Some(plan);
        }
        let (turn, factor, gap) = match earlier.iter().rposition(|&it| it == a) {
            Some(turn) if random.one_in(2) => (turn, 1, b - a),
            _ => {
                let recent = if random.one_in(2) { earlier.len().min(4) } else { earlier.len() };
                (earlier.len().checked_sub(1 + random.below(recent))?, constants.own_integer(random), b - a)
            }
        };
        let (old, shift) = (earlier[turn], factor as u32 % 64);
        let new = match random.below(12) {
            0..3 => old.wrapping_add(gap),
            3 => old ^ a ^ b,
            4 | 5 => old.wrapping_add(quotient(gap, factor)),
            6 => old.wrapping_add(gap.wrapping_mul(factor)),
            7 => old.wrapping_add(gap << shift),
            8 => old ^ (a ^ b) << shift,
            9 => old.wrapping_add(gap >> shift),
            10 => b,
            _ => super::numbers::signed(&constants.integer(64, random)),
        };
        plan.numbers.insert(turn, new.wrapping_add(random.among([0, 0, 0, 0, 1, -1])));
        Some(plan)
    }
}
