//! Enums whose variants are spelled by LLVM's keywords.

/// One of a fixed set of words.
pub trait Keyword: Copy + 'static {
    /// What the set is called in messages.
    const NOUN: &'static str;
    const WORDS: &'static [&'static str];

    fn from_word(word: &[u8]) -> Option<Self>;

    /// As `from_word`, with an error that lists the valid words.
    fn parse(word: &[u8]) -> super::Result<Self> {
        Self::from_word(word).ok_or_else(|| {
            crate::error!(
                Value,
                "unknown ",
                Self::NOUN,
                " ",
                word,
                "; expected one of ",
                Self::WORDS.join(", ")
            )
        })
    }
}

/// Defines an enum with `ALL`, `name`, `from_name` and `Keyword`.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident $noun:literal { $($(#[$each:meta])* $variant:ident $word:literal,)+ }) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$each])* $variant,)+
        }

        impl $name {
            pub const ALL: &[$name] = &[$(Self::$variant,)+];

            #[inline]
            pub fn name(self) -> &'static str {
                <Self as $crate::ir::Keyword>::WORDS[self as usize]
            }

            #[inline]
            pub fn from_name(word: &[u8]) -> Option<Self> {
                $(if word == $word.as_bytes() {
                    return Some(Self::$variant);
                })+
                None
            }
        }

        impl $crate::ir::Keyword for $name {
            const NOUN: &'static str = $noun;
            const WORDS: &'static [&'static str] = &[$($word,)+];

            #[inline]
            fn from_word(word: &[u8]) -> Option<Self> {
                Self::from_name(word)
            }
        }
    };
}
