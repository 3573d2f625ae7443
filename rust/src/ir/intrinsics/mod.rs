//! The intrinsics that every target has: their names, signatures and attributes.

macro_rules! intrinsics {
    ($($variant:ident $name:literal [$($class:expr),*] ($($param:expr),*) -> ($($result:expr),*)
        $vararg:literal $function:literal $values:literal,)+) => {
        /// An intrinsic, named by its words after `llvm.`: `llvm.sadd.with.overflow.*` is
        /// `SaddWithOverflow`.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum Intrinsic {
            $($variant,)+
        }

        impl Intrinsic {
            /// Every intrinsic, sorted by name.
            pub const ALL: &[Intrinsic] = &[$(Self::$variant,)+];
        }

        pub(super) static ROWS: &[Row] = &[$(Row {
            name: $name,
            overloads: &[$($class),*],
            params: &[$($param),*],
            results: &[$($result),*],
            vararg: $vararg,
            function_facts: $function,
            value_facts: $values,
        },)+];
    };
}

mod arguments;
mod attribute_table;
mod declare;
mod mangle;
mod recent;
mod signature;
mod statepoint;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{AttrKind, Result};
use crate::ir::attributes::payload::MemoryEffects;
pub(in crate::ir) use recent::RecentIntrinsics;
pub use signature::Overloads;
pub use table::Intrinsic;

/// The types that may stand for one of an intrinsic's overloaded types.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Any,
    /// An integer or a vector of them.
    Integers,
    /// A float or a vector of them.
    Floats,
    Vector,
    Pointer,
    /// A vector of pointers as long as this overloaded type.
    PointersFor(u8),
}

/// The type of a parameter or result. A `u8` is the index of an overloaded type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pattern {
    I(u32),
    Double,
    Ptr,
    Metadata,
    Token,
    T(u8),
    Element(u8),
    /// `i1`, or a vector of them as long as the overloaded type.
    Mask(u8),
    /// The overloaded vector with its length divided by the second number.
    Part(u8, u32),
}

/// An attribute, in a form that a static table can hold.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Fact {
    Is(AttrKind),
    With(AttrKind, u64),
    /// `range`, at the width of the value it describes.
    Within(i64, i64),
}

struct Row {
    name: &'static str,
    overloads: &'static [Class],
    params: &'static [Pattern],
    /// None is `void`; several are a literal struct.
    results: &'static [Pattern],
    vararg: bool,
    function_facts: u8,
    value_facts: u8,
}

const PREFIX: &[u8] = b"llvm.";

/// The words that follow `llvm.` in the names of one target's own intrinsics.
#[rustfmt::skip]
const TARGETS: [&str; 18] = [
    "aarch64", "amdgcn", "arm", "bpf", "dx", "hexagon", "loongarch", "mips", "nvvm", "ppc", "r600", "riscv",
    "s390", "spv", "ve", "wasm", "x86", "xcore",
];

/// Whether `name` is in a target's own family of intrinsics, such as `llvm.x86.*`.
pub fn is_target_intrinsic(name: &[u8]) -> bool {
    let word = name.strip_prefix(PREFIX).and_then(|rest| rest.split(|&byte| byte == b'.').next());
    word.is_some_and(|word| TARGETS.iter().any(|target| target.as_bytes() == word))
}

impl Intrinsic {
    fn row(self) -> &'static Row {
        &table::ROWS[self as usize]
    }

    /// The intrinsic that a function called `name` is, such as `llvm.sqrt.f64`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        const LONGEST: usize = 64;
        if !name.starts_with(PREFIX) {
            return None;
        }
        // The longest run of whole words that names an intrinsic decides.
        let ends =
            (6..=name.len().min(LONGEST)).rev().filter(|&end| name.get(end).is_none_or(|&b| b == b'.'));
        let found = ends.into_iter().find_map(|end| Self::from_base_name(&name[..end]))?;
        (found.is_overloaded() || found.name().len() == name.len()).then_some(found)
    }

    /// The intrinsic whose name without types is exactly `name`, such as `llvm.sqrt`.
    pub fn from_base_name(name: &[u8]) -> Option<Self> {
        Self::from_word(name.strip_prefix(PREFIX)?)
    }

    fn from_word(word: &[u8]) -> Option<Self> {
        // Passes ask this of every call that they look at.
        static BY_WORD: LazyLock<FxHashMap<&[u8], Intrinsic>> = LazyLock::new(|| {
            Intrinsic::ALL.iter().map(|&it| (&it.name().as_bytes()[PREFIX.len()..], it)).collect()
        });
        BY_WORD.get(word).copied()
    }

    /// Reads a name without `llvm.` and without types. The error lists the names that start most like it.
    pub fn parse(word: &[u8]) -> Result<Self> {
        Self::from_word(word).ok_or_else(|| {
            let names = table::ROWS.iter().map(|row| &row.name[PREFIX.len()..]);
            let stem = word.strip_prefix(PREFIX).unwrap_or(word);
            let agree = |&(a, &b): &(u8, &u8)| a == b || (a, b) == (b'.', b'_');
            let likeness = |name: &str| name.bytes().zip(stem).take_while(agree).count();
            let most = names.clone().map(likeness).max();
            let like: Vec<&str> = names.filter(|name| Some(likeness(name)) == most).take(24).collect();
            let hint = "; expected a name without llvm. and without types, such as ";
            crate::error!(Value, "unknown intrinsic ", word, hint, like.join(", "))
        })
    }

    /// Whether it reads its integers as signed.
    pub fn is_signed(self) -> bool {
        use Intrinsic::*;
        matches!(self, Abs | Smax | Smin | Scmp | SaddSat | SsubSat | SshlSat | Powi | Ldexp)
            || matches!(self, SaddWithOverflow | SsubWithOverflow | SmulWithOverflow)
            || matches!(self, SmulFix | SmulFixSat | SdivFix | SdivFixSat)
    }

    /// The name with `llvm.` and without types.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether its full name ends in types.
    pub fn is_overloaded(self) -> bool {
        !self.row().overloads.is_empty()
    }

    /// What each overloaded type may be, in the order the name lists them.
    pub fn overloads(self) -> &'static [Class] {
        self.row().overloads
    }

    pub fn params(self) -> &'static [Pattern] {
        self.row().params
    }

    pub fn is_vararg(self) -> bool {
        self.row().vararg
    }

    fn function_facts(self) -> &'static [Fact] {
        attribute_table::OF_FUNCTION[usize::from(self.row().function_facts)]
    }

    /// Place 0 is the result, and the parameters follow.
    fn value_facts(self, place: usize) -> &'static [Fact] {
        attribute_table::OF_VALUES[usize::from(self.row().value_facts)].get(place).copied().unwrap_or(&[])
    }

    /// Whether LLVM gives it a function attribute such as `speculatable` or `nounwind`.
    pub fn has(self, kind: AttrKind) -> bool {
        self.function_facts().contains(&Fact::Is(kind))
    }

    pub fn memory(self) -> MemoryEffects {
        let stated = self.function_facts().iter().find_map(|fact| match fact {
            Fact::With(AttrKind::Memory, bits) => Some(MemoryEffects(*bits)),
            _ => None,
        });
        stated.unwrap_or(MemoryEffects::UNKNOWN)
    }

    /// Whether running it only passes its first argument on.
    pub fn returns_first_argument(self) -> bool {
        use Intrinsic::*;
        matches!(self, Annotation | PtrAnnotation | Expect | ExpectWithProbability | SsaCopy)
            || matches!(self, ArithmeticFence | PreserveStaticOffset)
            || matches!(self, LaunderInvariantGroup | StripInvariantGroup)
    }

    /// Whether it has no result, and running it does nothing that a program could see or be checked for.
    pub fn is_only_a_hint(self) -> bool {
        use Intrinsic::*;
        matches!(self, DbgAssign | DbgDeclare | DbgLabel | DbgValue | CodeviewAnnotation | VarAnnotation)
            || matches!(self, Donothing | FakeUse | Sideeffect | Prefetch | Pseudoprobe)
            || matches!(self, ExperimentalNoaliasScopeDecl | InvariantEnd | VaEnd)
    }

    /// Whether the argument at `index` must be a plain constant (`immarg`).
    pub fn takes_immediate(self, index: usize) -> bool {
        self.value_facts(index + 1).contains(&Fact::Is(AttrKind::ImmArg))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_finds_its_intrinsic() {
        for &intrinsic in Intrinsic::ALL {
            assert_eq!(Intrinsic::from_name(intrinsic.name().as_bytes()), Some(intrinsic));
        }
    }

    #[test]
    fn the_longest_name_wins() {
        let find = |name: &str| Intrinsic::from_name(name.as_bytes());
        assert_eq!(find("llvm.memcpy.p0.p0.i64"), Some(Intrinsic::Memcpy));
        assert_eq!(find("llvm.memcpy.inline.p0.p0.i64"), Some(Intrinsic::MemcpyInline));
        assert_eq!(find("llvm.exp2.f32"), Some(Intrinsic::Exp2));
        for unknown in ["llvm.trap.i32", "llvm.sqrtf", "llvm.", "sqrt", "llvm.x86.rdtsc"] {
            assert_eq!(find(unknown), None);
        }
    }
}
