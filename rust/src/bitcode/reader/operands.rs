//! Taking a record's numbers one by one.

use crate::bitcode::format::decode_signed;
use crate::ir::{Error, Result, Text};
use crate::num::Int;
use crate::{ensure, error};

/// Those that are not yet taken.
#[derive(Clone, Copy)]
pub struct Operands<'r>(pub &'r [u64]);

#[cold]
pub fn too_short() -> Error {
    error!(Value, "a record is too short")
}

#[cold]
pub fn unknown_record(code: u64, holder: &'static str) -> Error {
    error!(Value, "no record of ", holder, " has the code ", code, " in LLVM 7 to 22")
}

impl<'r> Operands<'r> {
    #[inline(always)]
    pub fn take(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    /// One that later versions added, or that is left out when it has its default.
    #[inline(always)]
    pub fn optional(&mut self) -> Option<u64> {
        let (&first, rest) = self.0.split_first()?;
        self.0 = rest;
        Some(first)
    }

    #[inline(always)]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    #[inline(always)]
    pub fn flag(&mut self) -> Result<bool> {
        self.take().map(|number| number != 0)
    }

    pub fn several(&mut self, count: u64) -> Result<&'r [u64]> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(count as usize).ok_or_else(too_short)?;
        Ok(taken)
    }

    pub fn rest(&mut self) -> &'r [u64] {
        std::mem::take(&mut self.0)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// What a later LLVM may add must not be dropped.
    #[inline(always)]
    pub fn finish(self) -> Result<()> {
        ensure!(self.is_empty(), Value, "a record is longer than any of its kind in LLVM 7 to 22");
        Ok(())
    }

    /// Bytes after their count.
    pub fn counted_text(&mut self) -> Result<Text> {
        let length = self.take()?;
        self.several(length).map(text)
    }

    /// Bytes before a zero.
    pub fn terminated_text(&mut self) -> Result<Text> {
        let length = self.0.iter().position(|&byte| byte as u8 == 0).ok_or_else(too_short)?;
        self.several(length as u64 + 1).map(|bytes| text(&bytes[..length]))
    }

    /// The bounds of a range of integers of this width.
    pub fn range(&mut self, width: u32) -> Result<(Int, Int)> {
        if width <= 64 {
            let mut bound = || self.take().map(|number| Int::from_i64(width, decode_signed(number)));
            return Ok((bound()?, bound()?));
        }
        let counts = self.take()?;
        let mut bound = |count| self.several(count).map(|words| wide_integer(width, words));
        Ok((bound(counts & u64::from(u32::MAX))?, bound(counts >> 32)?))
    }
}

pub fn text(numbers: &[u64]) -> Text {
    numbers.iter().map(|&byte| byte as u8).collect()
}

/// From its lowest word up, each coded as a signed number.
pub fn wide_integer(width: u32, words: &[u64]) -> Int {
    if let &[word] = words {
        return Int::from_u64(width, decode_signed(word) as u64);
    }
    let bytes: Vec<u8> = words.iter().flat_map(|&word| decode_signed(word).to_le_bytes()).collect();
    Int::from_biguint(width, num_bigint::BigUint::from_bytes_le(&bytes))
}
