//! An instruction's optional flags: each is a promise, and dropping one is always sound.

use crate::ir::Result;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u16 {
        const NUSW = 1;
        /// Includes `NUSW`, which it implies, so test for it with `contains`.
        const INBOUNDS = 1 << 1 | 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
    }
}

impl Flags {
    pub const NONE: Self = Self::empty();
    pub const NO_WRAP: Self = Self::NUW.union(Self::NSW);
    pub const GEP: Self = Self::INBOUNDS.union(Self::NUW);
    pub const FAST: Self = Self::from_bits_retain(0x7f << 8);

    /// In the order that LLVM prints them.
    const WORDS: [(&str, Self); 16] = [
        ("fast", Self::FAST),
        ("reassoc", Self::REASSOC),
        ("nnan", Self::NNAN),
        ("ninf", Self::NINF),
        ("nsz", Self::NSZ),
        ("arcp", Self::ARCP),
        ("contract", Self::CONTRACT),
        ("afn", Self::AFN),
        ("inbounds", Self::INBOUNDS),
        ("nusw", Self::NUSW),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("nneg", Self::NNEG),
        ("samesign", Self::SAMESIGN),
    ];

    pub fn from_word(word: &[u8]) -> Option<Self> {
        Self::WORDS.iter().find(|(name, _)| name.as_bytes() == word).map(|&(_, flags)| flags)
    }

    /// As `from_word`, with an error that lists the valid words.
    pub fn parse(word: &[u8]) -> Result<Self> {
        Self::from_word(word).ok_or_else(|| {
            let valid = Self::WORDS.map(|(name, _)| name).join(", ");
            crate::error!(Value, "unknown flag ", word, "; expected one of ", valid)
        })
    }

    /// The words of LLVM's text, where `fast` stands for all seven fast-math flags.
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        self.spell(&Self::WORDS)
    }

    /// As `words`, with each fast-math flag on its own.
    pub fn separate_words(self) -> impl Iterator<Item = &'static str> {
        self.spell(&Self::WORDS[1..])
    }

    fn spell(mut self, words: &'static [(&'static str, Self)]) -> impl Iterator<Item = &'static str> {
        words.iter().filter_map(move |&(name, flags)| {
            let is_there = self.contains(flags);
            self.remove(flags.when(is_there));
            is_there.then_some(name)
        })
    }

    /// These flags if `condition` holds, else none.
    #[inline]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}
