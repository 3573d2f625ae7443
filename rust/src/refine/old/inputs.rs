//! The arguments to try: all of them where they are few, and otherwise those that tend to matter.

use super::{Promise, Search};
use crate::interp::cell::Lane;
use crate::interp::choices::scramble;
use crate::ir::Context;
use crate::ir::fold::Scalar;
use crate::num::{Float, FloatFormat, Int};

pub(super) const BUFFER_BYTES: u64 = 256;
/// How many of the functions' own constants are used.
const MOST_CONSTANTS: usize = 512;

#[derive(Clone, PartialEq)]
pub enum Given {
    Scalar(Scalar),
    Null,
    /// The start of the buffer with this index.
    Buffer(usize),
}

#[derive(Clone)]
pub(super) struct Buffer {
    pub bytes: Vec<u8>,
    pub promise: Promise,
}

#[derive(Clone, Default)]
pub struct Input {
    pub(super) lanes: Vec<(Lane, Given)>,
    pub(super) buffers: Vec<Buffer>,
    /// Decides what unknown functions return.
    pub(super) answers: u64,
}

impl Input {
    pub fn lanes(&self) -> impl Iterator<Item = &Given> {
        self.lanes.iter().map(|(_, given)| given)
    }

    pub fn buffers(&self) -> impl Iterator<Item = &[u8]> {
        self.buffers.iter().map(|buffer| &buffer.bytes[..])
    }

    /// The same with a plainer number in one lane, the plainest first.
    pub(super) fn simpler(&self, at: usize) -> Vec<Input> {
        let (lane, given) = &self.lanes[at];
        let numbers = [0, 1, -1, 2].into_iter().filter_map(|value| number(*lane, value)).map(Given::Scalar);
        let with = |plainer| {
            let mut input = self.clone();
            input.lanes[at].1 = plainer;
            input
        };
        numbers.take_while(|plainer| plainer != given).map(with).collect()
    }
}

fn int(width: u32, value: i128) -> Int {
    Int::from_u128(128, value as u128).resize_signed(width)
}

fn number(lane: Lane, value: i128) -> Option<Scalar> {
    match lane {
        Lane::Int(width) => Some(Scalar::Int(int(width, value))),
        Lane::Float(format) => Some(Scalar::Float(Float::from_f64(format, value as f64).0)),
        Lane::Pointer(_) => None,
    }
}

fn signed(value: &Int) -> i128 {
    value.resize_signed(128).low_u128() as i128
}

fn float_of_bits(format: FloatFormat, bits: u128) -> Float {
    Float::from_bits(format, bits & u128::MAX >> (128 - format.bits()))
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = scramble(self.0);
        self.0
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound.max(1) as u64) as usize
    }

    fn wide(&mut self) -> u128 {
        u128::from(self.next()) << 64 | u128::from(self.next())
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).copied()
    }

    fn nudge(&mut self) -> i128 {
        [0, 0, 1, -1][self.below(4)]
    }
}

pub(super) struct Inputs {
    lanes: Vec<(Lane, Promise)>,
    integers: Vec<i128>,
    floats: Vec<Float>,
    /// How many there are, if all are to be tried.
    exhaustive: Option<u64>,
    tries: u64,
}

impl Inputs {
    pub fn new(parameters: Vec<(usize, Lane)>, contexts: [&Context; 2], search: &Search) -> Inputs {
        let promise = |index: usize| search.promises.get(index).copied().unwrap_or_default();
        let lanes: Vec<_> = parameters.into_iter().map(|(index, lane)| (lane, promise(index))).collect();
        let (mut integers, mut floats) = (Vec::new(), Vec::new());
        for ctx in contexts {
            for constant in ctx.all_constants() {
                integers.extend(ctx.as_int(constant.into()).map(signed));
                floats.extend(ctx.as_float(constant.into()));
            }
        }
        integers.sort_unstable();
        integers.dedup();
        integers.truncate(MOST_CONSTANTS);
        floats.truncate(MOST_CONSTANTS);
        let size = lanes.iter().try_fold(1u64, |size, (lane, _)| {
            size.checked_mul(1u64.checked_shl(lane.width()).filter(|_| !lane.is_pointer())? + 1)
        });
        let exhaustive = size.filter(|&size| size / 4 <= search.tries && search.unknown.is_empty());
        Inputs { lanes, integers, floats, exhaustive, tries: search.tries }
    }

    pub fn count(&self) -> u64 {
        self.exhaustive.unwrap_or(self.tries)
    }

    pub fn get(&self, index: u64) -> Input {
        if self.exhaustive.is_some() { self.counted(index) } else { self.drawn(index) }
    }

    /// Each lane is a digit of `index`, whose last value is poison.
    fn counted(&self, mut index: u64) -> Input {
        let lanes = self.lanes.iter().map(|&(lane, _)| {
            let values = 1 << lane.width();
            let digit = index % (values + 1);
            index /= values + 1;
            let scalar = match lane {
                _ if digit == values => Scalar::Poison,
                Lane::Float(format) => Scalar::Float(float_of_bits(format, digit.into())),
                _ => Scalar::Int(int(lane.width(), digit.into())),
            };
            (lane, Given::Scalar(scalar))
        });
        Input { lanes: lanes.collect(), ..Input::default() }
    }

    fn drawn(&self, index: u64) -> Input {
        let random = &mut Random(index);
        let mut input = Input { answers: random.next(), ..Input::default() };
        // Lanes of one style go well together: small ones keep loops short, and poison mostly hides the rest.
        let (is_small, has_poison) = (random.below(4) == 0, random.below(4) == 0);
        for &(lane, promise) in &self.lanes {
            let recent = &input.lanes[input.lanes.len().saturating_sub(16)..];
            let earlier = recent.get(random.below(recent.len())).filter(|it| it.0 == lane).map(|it| &it.1);
            let given = match (lane, earlier) {
                _ if has_poison && random.below(self.lanes.len().clamp(2, 6)) == 0 => {
                    Given::Scalar(Scalar::Poison)
                }
                (Lane::Pointer(_), _) => pointer(promise, &mut input.buffers, random),
                (Lane::Int(width), Some(Given::Scalar(Scalar::Int(other)))) if random.below(6) == 0 => {
                    Given::Scalar(Scalar::Int(int(width, signed(other).wrapping_add(random.nudge()))))
                }
                (_, Some(same)) if random.below(8) == 0 => same.clone(),
                _ if is_small => number(lane, random.below(8) as i128 - 2).map_or(Given::Null, Given::Scalar),
                (Lane::Int(width), _) => Given::Scalar(Scalar::Int(self.integer(width, random))),
                (Lane::Float(format), _) => Given::Scalar(Scalar::Float(self.float(format, random))),
            };
            input.lanes.push((lane, given));
        }
        input
    }

    fn integer(&self, width: u32, random: &mut Random) -> Int {
        let near = match random.below(10) {
            0 => return Int::signed_min(width),
            1 => return Int::signed_max(width),
            2 => 0,
            3 => random.below(33) as i128 - 16,
            4 | 5 => random.pick(&self.integers).unwrap_or(1),
            6 => random.pick(&self.integers).unwrap_or(1).wrapping_neg(),
            7 => [1i128, -1][random.below(2)] << random.below(width.min(128) as usize),
            8 => random.wide() as i128 >> random.below(128),
            _ => random.wide() as i128,
        };
        int(width, near.wrapping_add(random.nudge()))
    }

    fn float(&self, format: FloatFormat, random: &mut Random) -> Float {
        let of = |value: f64| Float::from_f64(format, value).0;
        let near = match random.below(8) {
            0 | 1 => of(0.0),
            2 => Float::infinity(format),
            3 => Float::nan(format),
            4 => of(random.below(9) as f64 / 2.0),
            5 => random.pick(&self.floats).map_or(of(1.0), |own| own.convert(format).0),
            6 => of((1u128 << random.below(66)) as f64),
            _ => float_of_bits(format, random.wide()),
        };
        // Not every pattern of x87's bits is a number.
        let bits = near.bits().wrapping_add_signed(random.nudge());
        let value =
            if format == FloatFormat::X86Fp80 { of(near.to_f64()) } else { float_of_bits(format, bits) };
        if random.below(2) == 0 { value.neg() } else { value }
    }
}

fn pointer(promise: Promise, buffers: &mut Vec<Buffer>, random: &mut Random) -> Given {
    let is_plain = |it: Promise| !(it.is_exclusive || it.is_read_only || it.is_discarded);
    let other = random.below(buffers.len());
    match random.below(9) {
        0 => Given::Null,
        1..4 if is_plain(promise) && buffers.get(other).is_some_and(|it| is_plain(it.promise)) => {
            Given::Buffer(other)
        }
        _ => {
            let mask = [0, 1, 0xff, 0xff][random.below(4)];
            buffers.push(Buffer {
                bytes: (0..BUFFER_BYTES).map(|_| random.next() as u8 & mask).collect(),
                promise,
            });
            Given::Buffer(buffers.len() - 1)
        }
    }
}
