//! Packs blocks and records into bits. A record takes the first abbreviation of its block that fits it.

use crate::bitcode::format::CHAR6;
use crate::bitcode::format::Packing::{self, *};
use crate::bitcode::format::codes::{block, code, constant, entry, metadata, record, ty};
use crate::ir::checkpoint_at;

type Abbreviations = &'static [&'static [Packing]];

/// The kinds of block that come often, and so get their abbreviations once, from the block of information.
const REPEATED: [u64; 4] = [block::CONSTANTS, block::FUNCTION, block::NAMES, block::METADATA];

fn abbreviations(kind: u64) -> Abbreviations {
    const V6: Packing = Variable(6);
    const BYTE: Packing = Fixed(8);
    match kind {
        block::CONSTANTS => &[
            &[Literal(constant::SET_TYPE), V6],
            &[Literal(constant::INTEGER), Variable(8)],
            &[Literal(constant::STRING), Array, BYTE],
        ],
        block::FUNCTION => &[
            &[Literal(code::LOAD), V6, V6, Fixed(3), Literal(0)],
            &[Literal(code::STORE), V6, V6, Fixed(3), Literal(0)],
            &[Literal(code::GEP), Fixed(3), Array, V6],
            &[Literal(code::CALL), V6, Fixed(16), Array, V6],
            &[Literal(code::BINARY), V6, V6, Fixed(4)],
            &[Literal(code::BINARY), V6, V6, Fixed(4), Variable(3)],
            &[Literal(code::CAST), V6, V6, Fixed(4)],
            &[Literal(code::COMPARE), V6, V6, Fixed(6)],
            &[Literal(code::BR), V6],
            &[Literal(code::BR), V6, V6, V6],
            &[Literal(code::LOCATION), Variable(8), V6, Variable(8), V6, Literal(0), Literal(0), Literal(0)],
            &[Literal(code::SAME_LOCATION)],
        ],
        block::NAMES => &[&[Fixed(2), Variable(8), Array, Char6], &[Fixed(2), Variable(8), Array, BYTE]],
        block::METADATA => &[&[Literal(metadata::STRINGS), V6, V6, Blob]],
        block::TYPES => &[&[Literal(ty::NAME), Array, BYTE]],
        block::STRING_TABLE => &[&[Literal(record::STRING_TABLE), Blob]],
        _ => &[],
    }
}

/// Of the number that starts each entry of a block of this kind.
fn entry_width(kind: u64) -> u32 {
    (entry::FIRST_ABBREVIATED as usize + abbreviations(kind).len()).next_power_of_two().ilog2()
}

fn char6(number: u64) -> Option<u64> {
    CHAR6.iter().position(|&byte| u64::from(byte) == number).map(|index| index as u64)
}

#[inline]
fn holds(packing: Packing, number: u64) -> bool {
    match packing {
        Literal(only) => number == only,
        Fixed(width) => number >> width == 0,
        Variable(_) => true,
        Char6 => char6(number).is_some(),
        Array | Blob => false,
    }
}

/// The packings of an abbreviation's first operands, and that of all the others if it ends in an array.
#[inline]
fn split(packings: &[Packing]) -> (&[Packing], Option<Packing>) {
    match packings {
        [first @ .., Array, element] => (first, Some(*element)),
        _ => (packings, None),
    }
}

#[inline]
fn fits(abbreviation: &[Packing], code: u64, operands: &[u64]) -> bool {
    let (first, element) = split(&abbreviation[1..]);
    holds(abbreviation[0], code)
        && operands.split_at_checked(first.len()).is_some_and(|(listed, rest)| {
            first.iter().zip(listed).all(|(&packing, &number)| holds(packing, number))
                && rest.iter().all(|&number| element.is_some_and(|packing| holds(packing, number)))
        })
}

struct Scope {
    width: u32,
    abbreviations: Abbreviations,
    /// Where its contents start, just after its length.
    start: usize,
}

pub struct Stream {
    bytes: Vec<u8>,
    /// The bits, fewer than 32, that are not yet in `bytes`, and their count.
    pending: (u64, u32),
    scope: Scope,
    outer_scopes: Vec<Scope>,
}

impl Stream {
    /// Outside all blocks.
    pub fn new() -> Self {
        let scope = Scope { width: 2, abbreviations: &[], start: 0 };
        Self { bytes: Vec::new(), pending: (0, 0), scope, outer_scopes: Vec::new() }
    }

    /// A part of a block of this kind, for `append`.
    pub fn within(kind: u64) -> Self {
        Self {
            scope: Scope { width: entry_width(kind), abbreviations: abbreviations(kind), start: 0 },
            ..Self::new()
        }
    }

    /// This stream must be at a multiple of 32 bits, as it is after a block.
    pub fn append(&mut self, part: Stream) {
        debug_assert_eq!(self.pending.1, 0);
        self.bytes.extend(part.bytes);
        self.pending = part.pending;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    /// Of at most 32 bits.
    #[inline(always)]
    fn fixed(&mut self, number: u64, width: u32) {
        let (bits, count) = (self.pending.0 | number << self.pending.1, self.pending.1 + width);
        if count >= 32 {
            self.bytes.extend_from_slice(&(bits as u32).to_le_bytes());
            self.pending = (bits >> 32, count - 32);
        } else {
            self.pending = (bits, count);
        }
    }

    #[inline(always)]
    pub fn variable(&mut self, mut number: u64, width: u32) {
        let more = 1 << (width - 1);
        while number >= more {
            self.fixed(number & (more - 1) | more, width);
            number >>= width - 1;
        }
        self.fixed(number, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending.1) % 32);
    }

    /// With zeros up to a multiple of 32 bits, on both sides.
    pub fn aligned_bytes(&mut self, bytes: &[u8]) {
        self.align();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    pub fn enter(&mut self, kind: u64) {
        self.fixed(entry::ENTER_BLOCK, self.scope.width);
        self.variable(kind, 8);
        self.variable(entry_width(kind).into(), 4);
        self.aligned_bytes(&[0; 4]);
        let scope =
            Scope { width: entry_width(kind), abbreviations: abbreviations(kind), start: self.bytes.len() };
        self.outer_scopes.push(std::mem::replace(&mut self.scope, scope));
        if !REPEATED.contains(&kind) {
            self.define_abbreviations(kind);
        }
    }

    pub fn leave(&mut self) {
        self.fixed(entry::END_BLOCK, self.scope.width);
        self.align();
        let Scope { start, .. } =
            std::mem::replace(&mut self.scope, self.outer_scopes.pop().expect("a block is open"));
        let words = ((self.bytes.len() - start) / 4) as u32;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    pub fn information_block(&mut self) {
        self.enter(block::INFO);
        for kind in REPEATED {
            self.record(record::INFO_BLOCK_ID, &[kind]);
            self.define_abbreviations(kind);
        }
        self.leave();
    }

    fn define_abbreviations(&mut self, kind: u64) {
        for &abbreviation in abbreviations(kind) {
            self.fixed(entry::DEFINE_ABBREVIATION, self.scope.width);
            self.variable(abbreviation.len() as u64, 5);
            for &packing in abbreviation {
                let (encoding, width) = match packing {
                    Literal(number) => {
                        self.fixed(1, 1);
                        self.variable(number, 8);
                        continue;
                    }
                    Fixed(width) => (1, Some(width)),
                    Variable(width) => (2, Some(width)),
                    Array => (3, None),
                    Char6 => (4, None),
                    Blob => (5, None),
                };
                self.fixed(encoding << 1, 4);
                width.inspect(|&width| self.variable(width.into(), 5));
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self, packing: Packing, number: u64) {
        match packing {
            Fixed(width) => self.fixed(number, width),
            Variable(width) => self.variable(number, width),
            Char6 => self.fixed(char6(number).unwrap_or(0), 6),
            Literal(_) | Array | Blob => {}
        }
    }

    pub fn record(&mut self, code: u64, operands: &[u64]) {
        checkpoint_at(self.bytes.len());
        let Scope { width, abbreviations, .. } = self.scope;
        let (id, packings) = match abbreviations.iter().position(|it| fits(it, code, operands)) {
            Some(index) => (entry::FIRST_ABBREVIATED + index as u64, abbreviations[index]),
            None => (entry::PLAIN_RECORD, [Variable(6), Array, Variable(6)].as_slice()),
        };
        self.fixed(id, width);
        self.scalar(packings[0], code);
        let (first, element) = split(&packings[1..]);
        let (listed, rest) = operands.split_at(first.len());
        first.iter().zip(listed).for_each(|(&packing, &number)| self.scalar(packing, number));
        if let Some(element) = element {
            self.variable(rest.len() as u64, 6);
            rest.iter().for_each(|&number| self.scalar(element, number));
        }
    }

    /// Numbers, and then an operand for each byte.
    pub fn text_record(&mut self, code: u64, numbers: &[u64], text: &[u8]) {
        let operands: Vec<u64> =
            numbers.iter().copied().chain(text.iter().map(|&byte| byte.into())).collect();
        self.record(code, &operands);
    }

    /// By the block's first abbreviation, which must be for this.
    pub fn blob_record(&mut self, operands: &[u64], blob: &[u8]) {
        self.fixed(entry::FIRST_ABBREVIATED, self.scope.width);
        operands.iter().chain([&(blob.len() as u64)]).for_each(|&number| self.variable(number, 6));
        self.aligned_bytes(blob);
    }
}
