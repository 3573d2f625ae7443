//! Typed 4-byte indices into a context's arenas.

use std::fmt;
use std::num::NonZeroU32;

/// Bytes of a name or string; LLVM does not require UTF-8.
pub type Text = Box<[u8]>;

const INDEX_BITS: u32 = 29;
/// How many objects of one kind a context can hold.
pub const MAX_OBJECTS: usize = (1 << INDEX_BITS) - 1;

/// A dense index, so side tables can be vectors.
pub trait Id: Copy + Eq {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub struct $name(NonZeroU32);

        impl $name {
            #[inline]
            pub const fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self::at(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }
    )+};
}

ids! {
    Type,
    Constant,
    Inst,
    Block,
    Argument,
    /// A function, variable, alias or ifunc.
    Global,
    Module,
    /// A metadata string, node or wrapped value.
    Md,
    /// One operand slot. It moves when its user gains operands.
    Use,
    Name,
}

/// Anything that can be an operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(NonZeroU32);

macro_rules! value_kinds {
    ($($tag:literal $kind:ident $getter:ident,)+) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum ValueKind {
            $($kind($kind),)+
        }

        impl Value {
            #[inline(always)]
            pub fn kind(self) -> ValueKind {
                match self.0.get() >> INDEX_BITS {
                    $($tag => ValueKind::$kind($kind(self.untagged($tag))),)+
                    _ => unreachable!("an absent operand was read"),
                }
            }

            $(
                #[inline]
                pub fn $getter(self) -> Option<$kind> {
                    (self.0.get() >> INDEX_BITS == $tag).then(|| $kind(self.untagged($tag)))
                }
            )+
        }

        $(
            impl From<$kind> for Value {
                #[inline]
                fn from(id: $kind) -> Value {
                    Value(id.0 | ($tag << INDEX_BITS))
                }
            }
        )+
    };
}

value_kinds! {
    0 Inst as_inst,
    1 Constant as_constant,
    2 Argument as_argument,
    3 Block as_block,
    4 Global as_global,
    5 Md as_metadata,
}

impl Value {
    /// Fills an operand slot that holds nothing.
    pub(super) const ABSENT: Value = Value(NonZeroU32::MAX);

    #[inline(always)]
    fn untagged(self, tag: u32) -> NonZeroU32 {
        NonZeroU32::new(self.0.get() ^ tag << INDEX_BITS).unwrap_or(NonZeroU32::MAX)
    }

    /// Whether LLVM calls it a constant, as it does a global.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.as_constant().is_some() || self.as_global().is_some()
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ABSENT { f.write_str("Absent") } else { self.kind().fmt(f) }
    }
}

/// Anything that a handle can name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Entity {
    Type(Type),
    Value(Value),
    Module(Module),
}

impl From<Type> for Entity {
    #[inline]
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}

impl From<Module> for Entity {
    #[inline]
    fn from(module: Module) -> Self {
        Self::Module(module)
    }
}

impl<V: Into<Value>> From<V> for Entity {
    #[inline]
    fn from(value: V) -> Self {
        Self::Value(value.into())
    }
}
