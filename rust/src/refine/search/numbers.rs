//! Numbers and strings that tend to matter: edge values, and the functions' own constants.

use rustc_hash::FxHashSet;

use crate::interp::choices::scramble;
use crate::ir::{ConstantKind, GlobalSlot, TypeKind, Value};
use crate::num::{Float, FloatFormat, Int};
use crate::refine::subject::Subject;

/// How many of the functions' own constants of each kind are used.
const MOST_CONSTANTS: usize = 512;
const MOST_STRING_BYTES: usize = 128;

pub(super) struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = scramble(self.0);
        self.0
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound.max(1) as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn wide(&mut self) -> u128 {
        u128::from(self.next()) << 64 | u128::from(self.next())
    }

    pub fn pick<'i, T>(&mut self, items: &'i [T]) -> Option<&'i T> {
        items.get(self.below(items.len()))
    }

    pub fn among<T: Copy, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.below(N)]
    }

    pub fn nudge(&mut self) -> i128 {
        self.among([0, 0, 1, -1])
    }
}

pub(super) fn int(width: u32, value: i128) -> Int {
    Int::from_u128(128, value as u128).resize_signed(width)
}

pub(super) fn signed(value: &Int) -> i128 {
    value.resize_signed(128).low_u128() as i128
}

pub(super) fn float_of_bits(format: FloatFormat, bits: u128) -> Float {
    Float::from_bits(format, bits & u128::MAX >> (128 - format.bits()))
}

#[derive(Default)]
pub(super) struct Constants {
    pub integers: Vec<i128>,
    floats: Vec<Float>,
    pub strings: Vec<Vec<u8>>,
}

impl Constants {
    /// Those of the two functions come before those of their callees.
    pub fn of(subjects: [&Subject; 2]) -> Constants {
        let (mut constants, mut integers) = (Constants::default(), FxHashSet::default());
        let own = subjects.map(|it| (it, it.function));
        let callees = subjects.into_iter().flat_map(|it| it.functions().map(move |function| (it, function)));
        for (subject, function) in own.into_iter().chain(callees).take(64) {
            let (ctx, mut seen) = (subject.ctx, FxHashSet::<Value>::default());
            let mut pending: Vec<Value> =
                ctx.function_insts(function).flat_map(|it| ctx.operands(it)).copied().collect();
            while let Some(value) = pending.pop().filter(|_| seen.len() < 8 * MOST_CONSTANTS) {
                if !value.is_constant() || !seen.insert(value) {
                    continue;
                }
                constants.integers.extend(ctx.as_int(value).map(signed).filter(|&it| integers.insert(it)));
                constants.floats.extend(ctx.as_float(value));
                if let Some(global) = value.as_global().filter(|&it| ctx[it].props.constant) {
                    pending.extend(ctx.global_operand(global, GlobalSlot::Initializer));
                }
                let Some(constant) = value.as_constant() else { continue };
                pending.extend(ctx.constant_operands(constant).iter().take(MOST_CONSTANTS));
                if let ConstantKind::Data(bytes) = &ctx[constant].kind {
                    constants.strings.push(bytes[..bytes.len().min(MOST_STRING_BYTES)].to_vec());
                    let lane = match ctx[ctx[constant].ty].kind {
                        TypeKind::Array { len, .. } => bytes.len() / len.max(1) as usize,
                        TypeKind::Vector { len, .. } => bytes.len() / len.max(1) as usize,
                        _ => 1,
                    }
                    .max(1);
                    let lanes = bytes
                        .chunks_exact(lane)
                        .take(16)
                        .map(|it| signed(&Int::from_le_bytes(8 * lane as u32, it)));
                    constants.integers.extend(lanes.filter(|&it| integers.insert(it)));
                }
            }
        }
        constants.integers.truncate(MOST_CONSTANTS);
        constants.floats.truncate(MOST_CONSTANTS);
        constants.strings.truncate(MOST_CONSTANTS);
        constants
    }

    pub fn own_integer(&self, random: &mut Random) -> i128 {
        random.pick(&self.integers).copied().unwrap_or(1)
    }

    pub fn integer(&self, width: u32, random: &mut Random) -> Int {
        let near = match random.below(11) {
            0 => return Int::signed_min(width),
            1 => return Int::signed_max(width),
            2 => 0,
            3 => random.below(33) as i128 - 16,
            4 | 5 => self.own_integer(random),
            6 => self.own_integer(random).wrapping_neg(),
            7 => random.among([1i128, -1]) << random.below(width.min(128) as usize),
            8 => random.wide() as i128 >> (127 - random.below(width.min(128) as usize)),
            // Where a sum with one of the constants overflows.
            9 => signed(&Int::signed_min(width))
                .wrapping_add(self.own_integer(random).wrapping_mul(random.among([1, -1]))),
            _ => random.wide() as i128,
        };
        int(width, near.wrapping_add(random.nudge()))
    }

    pub fn float(&self, format: FloatFormat, random: &mut Random) -> Float {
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
        if random.one_in(2) { value.neg() } else { value }
    }

    /// With its NUL.
    pub fn string(&self, random: &mut Random) -> Vec<u8> {
        let mut text = match random.pick(&self.strings).filter(|_| !random.one_in(4)) {
            Some(own) => own.clone(),
            None => (0..random.below(8))
                .map(|_| random.among([b'a', b'b', b'0', b'7', b' ', b'-', b'Z', 0xe9]))
                .collect(),
        };
        let at = random.below(text.len());
        match random.below(6) {
            0 => text.truncate(at),
            1 if at < text.len() => text[at] = text[at].wrapping_add(random.among([1, 0xff, 0x80])),
            2 => text.insert(text.len().saturating_sub(1), b'x'),
            _ => {}
        }
        text.push(0);
        text
    }
}
