//! LLVM's attributes: the table of their kinds, and one attribute with its payload.

pub mod payload;

use super::{Context, Text, Type};
use crate::num::Int;

/// What an attribute carries beside its name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AttrPayload {
    None,
    Int,
    Type,
    Range,
    RangeList,
}

/// The types of parameter or result that an attribute may describe.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AttrSuits {
    Any,
    NonVoid,
    Integer,
    /// An integer or a vector of them.
    Integers,
    Pointer,
    /// A pointer or a vector of them.
    Pointers,
    /// A float, a vector of them, arrays of those, or a literal struct of one such type.
    Floats,
}

/// What follows when a parameter or a result is not what its attribute claims.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AttrBreach {
    /// The attribute is about what a function does, or how a value is passed.
    NoClaim,
    Poison,
    /// Undefined behaviour.
    Undefined,
}

const FUNCTION: u8 = 1;
const PARAMETER: u8 = 2;
const RETURN: u8 = 4;

macro_rules! attribute_kinds {
    ($($kind:ident $name:literal $payload:ident $suits:ident $breach:ident [$($place:ident)+],)+) => {
        /// Every attribute that LLVM knows by a keyword, in the order it prints them.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum AttrKind {
            $($kind,)+
        }

        impl AttrKind {
            pub const ALL: &[AttrKind] = &[$(Self::$kind,)+];
            const ROWS: &[(&str, AttrPayload, AttrSuits, u8, AttrBreach)] =
                &[$(($name, AttrPayload::$payload, AttrSuits::$suits, $($place)|+, AttrBreach::$breach),)+];

            pub fn from_name(name: &[u8]) -> Option<Self> {
                match str::from_utf8(name).ok()? {
                    $($name => Some(Self::$kind),)+
                    _ => None,
                }
            }
        }
    };
}

attribute_kinds! {
    AllocAlign "allocalign" None Integer NoClaim [PARAMETER],
    AllocatedPointer "allocptr" None Pointer NoClaim [PARAMETER],
    AlwaysInline "alwaysinline" None Any NoClaim [FUNCTION],
    Builtin "builtin" None Any NoClaim [FUNCTION],
    Cold "cold" None Any NoClaim [FUNCTION],
    Convergent "convergent" None Any NoClaim [FUNCTION],
    CoroDestroyOnlyWhenComplete "coro_only_destroy_when_complete" None Any NoClaim [FUNCTION],
    CoroElideSafe "coro_elide_safe" None Any NoClaim [FUNCTION],
    DeadOnReturn "dead_on_return" None Pointer NoClaim [PARAMETER],
    DeadOnUnwind "dead_on_unwind" None Pointer NoClaim [PARAMETER],
    DisableSanitizerInstrumentation "disable_sanitizer_instrumentation" None Any NoClaim [FUNCTION],
    FnRetThunkExtern "fn_ret_thunk_extern" None Any NoClaim [FUNCTION],
    Hot "hot" None Any NoClaim [FUNCTION],
    HybridPatchable "hybrid_patchable" None Any NoClaim [FUNCTION],
    ImmArg "immarg" None Any NoClaim [PARAMETER],
    InReg "inreg" None Any NoClaim [PARAMETER RETURN],
    InlineHint "inlinehint" None Any NoClaim [FUNCTION],
    JumpTable "jumptable" None Any NoClaim [FUNCTION],
    MinSize "minsize" None Any NoClaim [FUNCTION],
    MustProgress "mustprogress" None Any NoClaim [FUNCTION],
    Naked "naked" None Any NoClaim [FUNCTION],
    Nest "nest" None Pointer NoClaim [PARAMETER],
    NoAlias "noalias" None Pointer NoClaim [PARAMETER RETURN],
    NoBuiltin "nobuiltin" None Any NoClaim [FUNCTION],
    NoCallback "nocallback" None Any NoClaim [FUNCTION],
    NoCfCheck "nocf_check" None Any NoClaim [FUNCTION],
    NoCreateUndefOrPoison "nocreateundeforpoison" None Any NoClaim [FUNCTION],
    NoDivergenceSource "nodivergencesource" None Any NoClaim [FUNCTION],
    NoDuplicate "noduplicate" None Any NoClaim [FUNCTION],
    NoExt "noext" None Any NoClaim [PARAMETER RETURN],
    NoFree "nofree" None Any NoClaim [FUNCTION PARAMETER],
    NoImplicitFloat "noimplicitfloat" None Any NoClaim [FUNCTION],
    NoInline "noinline" None Any NoClaim [FUNCTION],
    NoMerge "nomerge" None Any NoClaim [FUNCTION],
    NoProfile "noprofile" None Any NoClaim [FUNCTION],
    NoRecurse "norecurse" None Any NoClaim [FUNCTION],
    NoRedZone "noredzone" None Any NoClaim [FUNCTION],
    NoReturn "noreturn" None Any NoClaim [FUNCTION],
    NoSanitizeBounds "nosanitize_bounds" None Any NoClaim [FUNCTION],
    NoSanitizeCoverage "nosanitize_coverage" None Any NoClaim [FUNCTION],
    NoSync "nosync" None Any NoClaim [FUNCTION],
    NoUndef "noundef" None NonVoid Undefined [PARAMETER RETURN],
    NoUnwind "nounwind" None Any NoClaim [FUNCTION],
    NonLazyBind "nonlazybind" None Any NoClaim [FUNCTION],
    NonNull "nonnull" None Pointer Poison [PARAMETER RETURN],
    NullPointerIsValid "null_pointer_is_valid" None Any NoClaim [FUNCTION],
    OptForFuzzing "optforfuzzing" None Any NoClaim [FUNCTION],
    OptimizeForDebugging "optdebug" None Any NoClaim [FUNCTION],
    OptimizeForSize "optsize" None Any NoClaim [FUNCTION],
    OptimizeNone "optnone" None Any NoClaim [FUNCTION],
    PresplitCoroutine "presplitcoroutine" None Any NoClaim [FUNCTION],
    ReadNone "readnone" None Pointer NoClaim [PARAMETER],
    ReadOnly "readonly" None Pointer NoClaim [PARAMETER],
    Returned "returned" None Any NoClaim [PARAMETER],
    ReturnsTwice "returns_twice" None Any NoClaim [FUNCTION],
    SExt "signext" None Integer NoClaim [PARAMETER RETURN],
    SafeStack "safestack" None Any NoClaim [FUNCTION],
    SanitizeAddress "sanitize_address" None Any NoClaim [FUNCTION],
    SanitizeAllocToken "sanitize_alloc_token" None Any NoClaim [FUNCTION],
    SanitizeHWAddress "sanitize_hwaddress" None Any NoClaim [FUNCTION],
    SanitizeMemTag "sanitize_memtag" None Any NoClaim [FUNCTION],
    SanitizeMemory "sanitize_memory" None Any NoClaim [FUNCTION],
    SanitizeNumericalStability "sanitize_numerical_stability" None Any NoClaim [FUNCTION],
    SanitizeRealtime "sanitize_realtime" None Any NoClaim [FUNCTION],
    SanitizeRealtimeBlocking "sanitize_realtime_blocking" None Any NoClaim [FUNCTION],
    SanitizeThread "sanitize_thread" None Any NoClaim [FUNCTION],
    SanitizeType "sanitize_type" None Any NoClaim [FUNCTION],
    ShadowCallStack "shadowcallstack" None Any NoClaim [FUNCTION],
    SkipProfile "skipprofile" None Any NoClaim [FUNCTION],
    Speculatable "speculatable" None Any NoClaim [FUNCTION],
    SpeculativeLoadHardening "speculative_load_hardening" None Any NoClaim [FUNCTION],
    StackProtect "ssp" None Any NoClaim [FUNCTION],
    StackProtectReq "sspreq" None Any NoClaim [FUNCTION],
    StackProtectStrong "sspstrong" None Any NoClaim [FUNCTION],
    StrictFP "strictfp" None Any NoClaim [FUNCTION],
    SwiftAsync "swiftasync" None Any NoClaim [PARAMETER],
    SwiftError "swifterror" None Pointer NoClaim [PARAMETER],
    SwiftSelf "swiftself" None Any NoClaim [PARAMETER],
    WillReturn "willreturn" None Any NoClaim [FUNCTION],
    Writable "writable" None Pointer NoClaim [PARAMETER],
    WriteOnly "writeonly" None Any NoClaim [PARAMETER],
    ZExt "zeroext" None Integer NoClaim [PARAMETER RETURN],
    ByRef "byref" Type Pointer NoClaim [PARAMETER],
    ByVal "byval" Type Pointer NoClaim [PARAMETER],
    ElementType "elementtype" Type Pointer NoClaim [PARAMETER],
    InAlloca "inalloca" Type Pointer NoClaim [PARAMETER],
    Preallocated "preallocated" Type Pointer NoClaim [FUNCTION PARAMETER],
    StructRet "sret" Type Pointer NoClaim [PARAMETER],
    Alignment "align" Int Pointers Poison [PARAMETER RETURN],
    AllocKind "allockind" Int Any NoClaim [FUNCTION],
    AllocSize "allocsize" Int Any NoClaim [FUNCTION],
    Captures "captures" Int Pointer NoClaim [PARAMETER],
    Dereferenceable "dereferenceable" Int Pointer Undefined [PARAMETER RETURN],
    DereferenceableOrNull "dereferenceable_or_null" Int Pointer Undefined [PARAMETER RETURN],
    Memory "memory" Int Any NoClaim [FUNCTION],
    NoFPClass "nofpclass" Int Floats Poison [PARAMETER RETURN],
    StackAlignment "alignstack" Int Any NoClaim [FUNCTION PARAMETER RETURN],
    UWTable "uwtable" Int Any NoClaim [FUNCTION],
    VScaleRange "vscale_range" Int Any NoClaim [FUNCTION],
    Range "range" Range Integers Poison [PARAMETER RETURN],
    Initializes "initializes" RangeList Pointer NoClaim [PARAMETER],
}

impl AttrKind {
    pub fn name(self) -> &'static str {
        Self::ROWS[self as usize].0
    }

    pub fn payload(self) -> AttrPayload {
        Self::ROWS[self as usize].1
    }

    pub fn suits(self) -> AttrSuits {
        Self::ROWS[self as usize].2
    }

    pub fn breach(self) -> AttrBreach {
        Self::ROWS[self as usize].4
    }

    pub fn fits_function(self) -> bool {
        Self::ROWS[self as usize].3 & FUNCTION != 0
    }

    pub fn fits_parameter(self) -> bool {
        Self::ROWS[self as usize].3 & PARAMETER != 0
    }

    pub fn fits_return(self) -> bool {
        Self::ROWS[self as usize].3 & RETURN != 0
    }
}

impl Context {
    /// Whether it may describe a parameter or result of type `ty`.
    pub fn attribute_suits(&self, kind: AttrKind, ty: Type) -> bool {
        match kind.suits() {
            AttrSuits::Any => true,
            AttrSuits::NonVoid => ty != Type::VOID,
            AttrSuits::Integer => self.int_width(ty).is_some(),
            AttrSuits::Integers => self.is_int_or_int_vector(ty),
            AttrSuits::Pointer => self.is_pointer(ty),
            AttrSuits::Pointers => self.address_space(ty).is_some(),
            AttrSuits::Floats => self.takes_fast_math(ty),
        }
    }
}

/// One attribute of a function, a parameter, a result or a global variable.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Attribute {
    Flag(AttrKind),
    /// Alignments are in bytes; `payload.rs` packs the payloads that aren't plain numbers.
    Int(AttrKind, u64),
    Type(AttrKind, Type),
    /// `range`: lower bound, and exclusive upper bound of the same width. It may wrap.
    Range(Box<(Int, Int)>),
    /// `initializes`: ascending, disjoint byte ranges.
    RangeList(Box<[(i64, i64)]>),
    /// `"key"="value"`; a key alone has an empty value.
    String {
        key: Text,
        value: Text,
    },
}

impl Attribute {
    /// `None` for a string attribute.
    pub fn kind(&self) -> Option<AttrKind> {
        match self {
            Self::Flag(kind) | Self::Int(kind, _) | Self::Type(kind, _) => Some(*kind),
            Self::Range(_) => Some(AttrKind::Range),
            Self::RangeList(_) => Some(AttrKind::Initializes),
            Self::String { .. } => None,
        }
    }

    pub fn int(&self) -> Option<u64> {
        match self {
            Self::Int(_, value) => Some(*value),
            _ => None,
        }
    }

    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Type(_, ty) => Some(*ty),
            _ => None,
        }
    }

    /// Sorts into print order. In a set, attributes of equal key replace each other.
    pub fn key(&self) -> impl Ord + '_ {
        let text: &[u8] = match self {
            Self::String { key, .. } => key,
            _ => &[],
        };
        (self.kind().map_or(u8::MAX, |kind| kind as u8), text)
    }
}
