//! The payloads packed into `Attribute::Int`, each with the words that spell it.
//!
//! `Display` writes what stands between the attribute's parentheses.

use std::fmt::{self, Display, Formatter};

/// The names of the masks set in `bits`; earlier entries take their bits first.
fn words_of<'a>(table: &[(&'a str, u64)], mut bits: u64) -> Vec<&'a str> {
    let mut words = Vec::new();
    for &(word, mask) in table {
        if bits & mask == mask {
            words.push(word);
            bits &= !mask;
        }
    }
    words
}

/// `memory(...)`: two bits, read and write, for each location.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MemoryEffects(pub u64);

impl MemoryEffects {
    /// Indexed by access.
    pub const ACCESSES: [&str; 4] = ["none", "read", "write", "readwrite"];
    /// Indexed by location. The one without a name is all other memory.
    pub const LOCATIONS: [&str; 6] =
        ["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"];
    pub const ARGUMENTS: usize = 0;
    pub const INACCESSIBLE: usize = 1;
    pub const OTHER: usize = 3;
    pub const TARGET: std::ops::Range<usize> = 4..Self::LOCATIONS.len();

    pub const NONE: Self = Self::everywhere(0);
    pub const READ_ONLY: Self = Self::everywhere(1);
    pub const WRITE_ONLY: Self = Self::everywhere(2);
    pub const UNKNOWN: Self = Self::everywhere(3);

    pub const fn everywhere(access: u64) -> Self {
        Self(0x555 * access)
    }

    pub const fn with(self, location: usize, access: u64) -> Self {
        Self(self.0 & !(3 << (2 * location)) | access << (2 * location))
    }

    pub fn access(self, location: usize) -> u64 {
        self.0 >> (2 * location) & 3
    }

    pub fn may_read(self) -> bool {
        self.0 & Self::READ_ONLY.0 != 0
    }

    pub fn may_write(self) -> bool {
        self.0 & Self::WRITE_ONLY.0 != 0
    }

    /// The effects that both allow.
    pub fn intersect(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Display for MemoryEffects {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let other = self.access(Self::OTHER);
        let mut separator = "";
        if other != 0 || *self == Self::NONE {
            f.write_str(Self::ACCESSES[other as usize])?;
            separator = ", ";
        }
        for (location, name) in Self::LOCATIONS.iter().enumerate() {
            let access = self.access(location);
            if access != other {
                write!(f, "{separator}{name}: {}", Self::ACCESSES[access as usize])?;
                separator = ", ";
            }
        }
        Ok(())
    }
}

/// `captures(...)`: four bits for what the result captures, and above them four for all else.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Captures(pub u64);

impl Captures {
    pub const NONE: Self = Self(0);
    pub const WORDS: [(&str, u64); 4] =
        [("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

    pub fn new(other: u64, returned: u64) -> Self {
        Self(other << 4 | returned)
    }
}

impl Display for Captures {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let spell = |bits| match bits {
            0 => "none".to_owned(),
            _ => words_of(&Self::WORDS, bits).join(", "),
        };
        match (self.0 >> 4, self.0 & 15) {
            (other, returned) if other == returned => f.write_str(&spell(other)),
            (0, returned) => write!(f, "ret: {}", spell(returned)),
            (other, returned) => write!(f, "{}, ret: {}", spell(other), spell(returned)),
        }
    }
}

/// `nofpclass(...)`: the mask of `llvm.is.fpclass`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FloatClasses(pub u64);

impl FloatClasses {
    pub const ALL: Self = Self(0x3ff);
    #[rustfmt::skip]
    pub const WORDS: [(&str, u64); 16] = [
        ("all", 0x3ff), ("nan", 0x3), ("snan", 0x1), ("qnan", 0x2),
        ("inf", 0x204), ("ninf", 0x4), ("pinf", 0x200), ("zero", 0x60), ("nzero", 0x20), ("pzero", 0x40),
        ("sub", 0x90), ("nsub", 0x10), ("psub", 0x80), ("norm", 0x108), ("nnorm", 0x8), ("pnorm", 0x100),
    ];
}

impl Display for FloatClasses {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&words_of(&Self::WORDS, self.0).join(" "))
    }
}

/// `allockind("...")`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct AllocKinds(pub u64);

impl AllocKinds {
    pub const ALLOC: u64 = 1;
    pub const REALLOC: u64 = 2;
    pub const FREE: u64 = 4;
    pub const UNINITIALIZED: u64 = 8;
    pub const ZEROED: u64 = 16;
    pub const ALIGNED: u64 = 32;
    pub const WORDS: [(&str, u64); 6] = [
        ("alloc", Self::ALLOC),
        ("realloc", Self::REALLOC),
        ("free", Self::FREE),
        ("uninitialized", Self::UNINITIALIZED),
        ("zeroed", Self::ZEROED),
        ("aligned", Self::ALIGNED),
    ];
}

impl Display for AllocKinds {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "\"{}\"", words_of(&Self::WORDS, self.0).join(","))
    }
}

/// `allocsize(size, count)`: the indices of one or two parameters.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct AllocSize(pub u64);

impl AllocSize {
    pub fn new(size: u32, count: Option<u32>) -> Self {
        Self(u64::from(size) << 32 | u64::from(count.unwrap_or(u32::MAX)))
    }

    pub fn size(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn count(self) -> Option<u32> {
        Some(self.0 as u32).filter(|&count| count != u32::MAX)
    }
}

impl Display for AllocSize {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.size())?;
        self.count().map_or(Ok(()), |count| write!(f, ",{count}"))
    }
}

/// `vscale_range(min, max)`; a maximum of 0 means unbounded.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct VScaleRange(pub u64);

impl VScaleRange {
    pub fn new(min: u32, max: u32) -> Self {
        Self(u64::from(min) << 32 | u64::from(max))
    }

    pub fn bounds(self) -> (u32, u32) {
        ((self.0 >> 32) as u32, self.0 as u32)
    }
}

impl Display for VScaleRange {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (min, max) = self.bounds();
        write!(f, "{min},{max}")
    }
}

/// The payload of `uwtable(sync)`.
pub const UWTABLE_SYNC: u64 = 1;
/// The payload of `uwtable(async)`, which prints as plain `uwtable`.
pub const UWTABLE_ASYNC: u64 = 2;
