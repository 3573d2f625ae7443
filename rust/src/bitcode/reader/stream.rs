//! The stream of bits, taken apart into blocks and records. No count in it is believed beyond the bits that are left.

use std::ops::Range;

use crate::bitcode::format::codes::{block, entry, record};
use crate::bitcode::format::{CHAR6, Packing};
use crate::ir::{Result, checkpoint_at, checkpoint_for};
use crate::{ensure, error};

/// A literal takes no bits in a record, so longer abbreviations could make reading quadratic. LLVM's are far shorter.
const MAX_ABBREVIATION: u64 = 64;

/// More than the id of every kind of block that is read.
const BLOCK_KINDS: usize = 32;

/// A place among bits. Past their end, it reads zeros.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.at >> 3;
        let word = match self.bytes.get(start..start + 8).and_then(|bytes| bytes.try_into().ok()) {
            Some(bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.bytes, start),
        };
        word >> (self.at & 7)
    }

    /// Of at most 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let number = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        number
    }

    /// In chunks of 2 to 32 bits. What does not fit in 64 bits is lost.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut number, mut shift) = (chunk & (more - 1), width - 1);
        while chunk & more != 0 && shift < 64 {
            chunk = self.fixed(width);
            number |= (chunk & (more - 1)) << shift;
            shift += width - 1;
        }
        number
    }

    /// As `variable(6)`, which most numbers take. How many chunks one has is hard to predict, so this does not branch on it.
    #[inline(always)]
    fn usual(&mut self) -> u64 {
        /// The highest bits of the first four chunks.
        const MORE: u64 = 0b100000_100000_100000_100000;
        let word = self.peek();
        let lasts = !word & MORE;
        if lasts == 0 {
            return self.variable(6);
        }
        self.at += lasts.trailing_zeros() as usize + 1;
        let chunks = word & (lasts ^ (lasts - 1));
        chunks & 0x1f | chunks >> 1 & 0x3e0 | chunks >> 2 & 0x7c00 | chunks >> 3 & 0xf_8000
    }

    #[inline(always)]
    fn scalar(&mut self, packing: Packing) -> u64 {
        match packing {
            Packing::Literal(number) => number,
            Packing::Fixed(width) => self.fixed(width),
            Packing::Variable(6) => self.usual(),
            Packing::Variable(width) => self.variable(width),
            Packing::Char6 => CHAR6[self.fixed(6) as usize].into(),
            Packing::Array | Packing::Blob => {
                unreachable!("abbreviations are checked where they are defined")
            }
        }
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Default)]
pub struct Record<'a> {
    pub code: u64,
    pub operands: Vec<u64>,
    pub blob: &'a [u8],
}

pub enum Entry {
    Record,
    /// Of this kind. Enter it or skip it next.
    Block(u64),
    End,
}

#[derive(Clone, Copy)]
struct Scope {
    kind: usize,
    /// Of the number that starts each entry.
    width: u32,
    end: usize,
    /// How many abbreviations its kind had when it began.
    shared_count: usize,
    /// Where its own abbreviations start.
    own_start: usize,
}

pub struct Stream<'a> {
    bits: Bits<'a>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The operands of all abbreviations, each of which is a range of these.
    packings: Vec<Packing>,
    shared: [Vec<Range<usize>>; BLOCK_KINDS],
    own: Vec<Range<usize>>,
    /// In the block of information, the kind of block that is being described.
    described: Option<usize>,
}

impl<'a> Stream<'a> {
    /// Starts at this bit, outside all blocks.
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self {
            bits: Bits { bytes, at },
            scope: Scope { kind: 0, width: 2, end: 8 * bytes.len(), shared_count: 0, own_start: 0 },
            outer_scopes: Vec::new(),
            packings: Vec::new(),
            shared: Default::default(),
            own: Vec::new(),
            described: None,
        }
    }

    pub fn position(&self) -> usize {
        self.bits.at
    }

    /// In the current block.
    pub fn bits_left(&self) -> usize {
        self.scope.end.saturating_sub(self.bits.at)
    }

    /// The kind of the block that comes next outside all blocks.
    pub fn top_block(&mut self) -> Result<u64> {
        ensure!(self.bits.fixed(2) == entry::ENTER_BLOCK, Value, "expected a block");
        Ok(self.bits.variable(8))
    }

    /// The width of a block's entries, and the bit at which it says that it ends.
    pub fn block_header(&mut self) -> (u64, usize) {
        let width = self.bits.variable(4);
        self.bits.align();
        let words = self.bits.fixed(32) as usize;
        (width, self.bits.at.saturating_add(words.saturating_mul(32)))
    }

    fn checked_block_header(&mut self) -> Result<(u32, usize)> {
        let (width, end) = self.block_header();
        ensure!(end <= self.scope.end, Value, "a block is longer than the one that holds it");
        ensure!((2..=32).contains(&width), Value, "a block's entries cannot be ", width, " bits wide");
        Ok((width as u32, end))
    }

    pub fn skip(&mut self) -> Result<()> {
        self.checked_block_header().map(|(_, end)| self.bits.at = end)
    }

    /// `kind` is one of `codes::block`.
    pub fn enter(&mut self, kind: u64) -> Result<()> {
        let ((width, end), kind) = (self.checked_block_header()?, kind as usize);
        let scope =
            Scope { kind, width, end, shared_count: self.shared[kind].len(), own_start: self.own.len() };
        self.outer_scopes.push(std::mem::replace(&mut self.scope, scope));
        Ok(())
    }

    /// Reads the block that gives abbreviations to other kinds of block.
    pub fn read_information(&mut self, record: &mut Record<'a>) -> Result<()> {
        self.enter(block::INFO)?;
        while self.next_record(record)? {
            if let (record::INFO_BLOCK_ID, &[kind]) = (record.code, &*record.operands) {
                self.described = Some(kind.min(BLOCK_KINDS as u64 - 1) as usize);
            }
        }
        self.described = None;
        Ok(())
    }

    /// In a block that holds only records: false at its end.
    #[inline]
    pub fn next_record(&mut self, record: &mut Record<'a>) -> Result<bool> {
        match self.next(record)? {
            Entry::Record => Ok(true),
            Entry::End => Ok(false),
            Entry::Block(_) => Err(error!(Value, "expected a record, got a block")),
        }
    }

    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry> {
        loop {
            checkpoint_at(self.bits.at);
            match self.bits.fixed(self.scope.width) {
                entry::END_BLOCK => return self.leave(),
                entry::ENTER_BLOCK => return Ok(Entry::Block(self.bits.variable(8))),
                entry::DEFINE_ABBREVIATION => {
                    self.define_abbreviation()?;
                    continue;
                }
                entry::PLAIN_RECORD => {
                    record.code = self.bits.variable(6);
                    record.operands.clear();
                    self.array(Packing::Variable(6), &mut record.operands)?;
                    record.blob = &[];
                }
                id => self.abbreviated_record((id - entry::FIRST_ABBREVIATED) as usize, record)?,
            }
            ensure!(self.bits.at <= self.scope.end, Value, "a record runs past the end of its block");
            return Ok(Entry::Record);
        }
    }

    fn leave(&mut self) -> Result<Entry> {
        self.bits.align();
        ensure!(self.bits.at == self.scope.end, Value, "a block does not have the length that it states");
        self.own.truncate(self.scope.own_start);
        self.scope = self.outer_scopes.pop().unwrap_or(self.scope);
        Ok(Entry::End)
    }

    #[inline(always)]
    fn array(&mut self, element: Packing, operands: &mut Vec<u64>) -> Result<()> {
        let count = self.bits.variable(6);
        let least_bits = match element {
            Packing::Fixed(width) | Packing::Variable(width) => width.into(),
            _ => 6,
        };
        let fits = count.saturating_mul(least_bits) <= self.bits_left() as u64;
        ensure!(fits, Value, "a record of ", count, " numbers does not fit in its block");
        checkpoint_for(8 * count as usize);
        // A copy stays in registers.
        let mut bits = self.bits;
        match element {
            Packing::Variable(6) => operands.extend((0..count as usize).map(|_| bits.usual())),
            Packing::Fixed(width) => operands.extend((0..count as usize).map(|_| bits.fixed(width))),
            _ => operands.extend((0..count as usize).map(|_| bits.scalar(element))),
        }
        self.bits = bits;
        Ok(())
    }

    #[inline(always)]
    fn abbreviated_record(&mut self, index: usize, record: &mut Record<'a>) -> Result<()> {
        let abbreviation = match index.checked_sub(self.scope.shared_count) {
            None => self.shared[self.scope.kind].get(index),
            Some(own) => self.own.get(self.scope.own_start + own),
        };
        let Some(range) = abbreviation.filter(|range| !range.is_empty()).cloned() else {
            return Err(error!(Value, "a record names an abbreviation that is malformed or not defined"));
        };
        let (packings, mut bits) = (&self.packings[range], self.bits);
        let (scalars, rest) = match *packings {
            [ref scalars @ .., Packing::Array, element] => (scalars, Some(element)),
            [ref scalars @ .., Packing::Blob] => (scalars, Some(Packing::Blob)),
            _ => (packings, None),
        };
        record.code = bits.scalar(scalars[0]);
        record.operands.clear();
        record.operands.extend(scalars[1..].iter().map(|&packing| bits.scalar(packing)));
        (self.bits, record.blob) = (bits, &[]);
        match rest {
            None => Ok(()),
            Some(Packing::Blob) => self.blob().map(|blob| record.blob = blob),
            Some(element) => self.array(element, &mut record.operands),
        }
    }

    fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.bits.variable(6);
        self.bits.align();
        let fits = self.bits.at <= self.scope.end && length <= self.bits_left() as u64 / 8;
        ensure!(fits, Value, "a record of ", length, " bytes does not fit in its block");
        let blob = &self.bits.bytes[self.bits.at / 8..][..length as usize];
        self.bits.at += 8 * blob.len();
        self.bits.align();
        Ok(blob)
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let (count, start) = (self.bits.variable(5), self.packings.len());
        let is_short = count <= MAX_ABBREVIATION;
        ensure!(is_short, Value, "an abbreviation has at most ", MAX_ABBREVIATION, " operands, got ", count);
        for _ in 0..count {
            let packing = self.packing()?;
            self.packings.push(packing);
        }
        let scalars = match &self.packings[start..] {
            [scalars @ .., Packing::Array, Packing::Fixed(_) | Packing::Variable(_) | Packing::Char6]
            | [scalars @ .., Packing::Blob]
            | scalars => scalars,
        };
        let is_valid =
            !scalars.is_empty() && !scalars.iter().any(|it| matches!(it, Packing::Array | Packing::Blob));
        ensure!(self.bits.at <= self.scope.end, Value, "an abbreviation runs past the end of its block");
        // Zig defines some that are of no use, such as an array of numbers of no bits. They are left empty.
        if !is_valid {
            self.packings.truncate(start);
        }
        self.described.map_or(&mut self.own, |kind| &mut self.shared[kind]).push(start..self.packings.len());
        Ok(())
    }

    fn packing(&mut self) -> Result<Packing> {
        if self.bits.fixed(1) == 1 {
            return Ok(Packing::Literal(self.bits.variable(8)));
        }
        let encoding = self.bits.fixed(3);
        let width = if matches!(encoding, 1 | 2) { self.bits.variable(5) } else { 0 };
        Ok(match (encoding, width) {
            (1 | 2, 0) => Packing::Literal(0),
            (1, 1..=32) => Packing::Fixed(width as u32),
            (2, 2..=32) => Packing::Variable(width as u32),
            (3, _) => Packing::Array,
            (4, _) => Packing::Char6,
            (5, _) => Packing::Blob,
            _ => return Err(error!(Value, "an abbreviation is malformed")),
        })
    }
}
