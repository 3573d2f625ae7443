//! The choices that LLVM leaves open, how a run makes them, and the record of those that mattered.

bitflags::bitflags! {
    /// Kinds of arbitrary choice that a value, or the course of a run, rests on.
    #[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
    pub struct Arbitrary: u8 {
        const FREEZE = 1;
        /// The run follows one value of each use of `undef`. LLVM allows more than that: a value
        /// computed from it may differ between uses, and branching on one may be undefined.
        const UNDEF = 2;
        const NAN = 4;
        const FAST_MATH = 8;
        const ADDRESS = 16;
    }
}

impl Arbitrary {
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let names = ["freeze", "undef", "nan", "fast_math", "address"];
        (0..).zip(names).filter(move |(bit, _)| self.bits() >> bit & 1 == 1).map(|(_, name)| name)
    }
}

/// Where inexact results go, as the caller has set it.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum RoundingMode {
    #[default]
    Nearest,
    Downward,
    Upward,
    TowardZero,
}

/// One choice that a run made.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Choice {
    pub kind: Arbitrary,
    /// The alternatives are the numbers of this many bits, at most 64.
    pub width: u32,
    pub taken: u64,
}

/// How many choices a run lists.
pub const LISTED_CHOICES: usize = 256;

/// Decides a run's choices: first from a script, then from a seed.
///
/// Seed 0 takes zero every time, seed 1 all ones, and the others edge values and random bits.
#[derive(Clone, Default, Debug)]
pub struct Choices {
    seed: u64,
    script: Vec<u64>,
    count: usize,
    made: Vec<Choice>,
    course: Arbitrary,
}

impl Choices {
    pub fn seeded(seed: u64) -> Choices {
        Choices { seed, ..Choices::default() }
    }

    /// Takes the given alternatives in turn, then zeros: with `made`, a search can try them all.
    pub fn scripted(script: Vec<u64>) -> Choices {
        Choices { script, ..Choices::default() }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The first `LISTED_CHOICES` choices, whether or not they mattered. Addresses are not listed.
    pub fn made(&self) -> &[Choice] {
        &self.made
    }

    /// What the path taken, the memory touched and the output rested on.
    pub fn course(&self) -> Arbitrary {
        self.course
    }

    /// Notes that all that follows might have gone otherwise under other choices of these kinds.
    #[inline]
    pub(crate) fn rest_on(&mut self, kinds: Arbitrary) {
        self.course |= kinds;
    }

    pub(crate) fn choose(&mut self, kind: Arbitrary, width: u32) -> u64 {
        let ones = u64::MAX >> (64 - width);
        let random = scramble(scramble(self.seed) ^ self.count as u64);
        let taken = ones
            & match (self.script.get(self.count), self.seed) {
                (Some(&scripted), _) => scripted,
                (None, 0) => 0,
                (None, 1) => ones,
                _ => match random & 15 {
                    0 => 0,
                    1 => 1,
                    2 => ones,
                    3 => ones >> 1,
                    4 => !(ones >> 1),
                    _ => scramble(random),
                },
            };
        self.count += 1;
        if self.made.len() < LISTED_CHOICES {
            self.made.push(Choice { kind, width, taken });
        }
        taken
    }
}

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
pub(crate) fn scramble(state: u64) -> u64 {
    let mixed = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
