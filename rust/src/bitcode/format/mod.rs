//! The facts of the format that the reader and the writer share.
//!
//! A file is a stream of bits that holds nested *blocks* of *records*. A record is a code and a list of numbers. An
//! *abbreviation* says how the records that name it are packed.

pub mod attributes;
pub mod codes;
pub mod nodes;
pub mod operations;
pub mod properties;

pub const MAGIC: &[u8] = b"BC\xc0\xde";
/// Starts the header that Apple's targets put around the stream.
pub const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// How the producer's name starts in a file that irpy wrote.
pub const OWN_PRODUCER: &str = "irpy";

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// One operand of an abbreviation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Packing {
    /// Takes no bits.
    Literal(u64),
    Fixed(u32),
    /// In chunks of this many bits, of which the highest says that another follows.
    Variable(u32),
    /// An index into `CHAR6`.
    Char6,
    /// A count, and that many of the next operand, which is the last.
    Array,
    /// A count, and that many bytes, aligned to 32 bits.
    Blob,
}

pub const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// A signed number has its sign in the lowest bit.
#[inline]
pub fn decode_signed(number: u64) -> i64 {
    match number {
        1 => i64::MIN,
        _ if number & 1 == 1 => -((number >> 1) as i64),
        _ => (number >> 1) as i64,
    }
}

#[inline]
pub fn encode_signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

/// The numbers that stand for the members of a set.
pub struct Numbering<T: 'static> {
    pub noun: &'static str,
    pub first: u64,
    /// In order from `first`.
    pub members: &'static [T],
}

impl<T: Copy + PartialEq> Numbering<T> {
    #[inline]
    pub fn member(&self, number: u64) -> crate::ir::Result<T> {
        let found = self.members.get(number.wrapping_sub(self.first) as usize);
        found.copied().ok_or_else(|| crate::error!(Value, "no ", self.noun, " has the number ", number))
    }

    /// For a set in which zero means none.
    #[inline]
    pub fn optional_member(&self, number: u64) -> crate::ir::Result<Option<T>> {
        if number == 0 { Ok(None) } else { self.member(number).map(Some) }
    }

    pub fn number(&self, member: T) -> u64 {
        self.first + self.members.iter().position(|&it| it == member).expect("every member is listed") as u64
    }

    pub fn optional_number(&self, member: Option<T>) -> u64 {
        member.map_or(0, |member| self.number(member))
    }
}
