//! LLVM's attributes: the table of their kinds, and one attribute with its payload.

pub mod payload;

use super::{Text, Type};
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

const FUNCTION: u8 = 1;
const PARAMETER: u8 = 2;
const RETURN: u8 = 4;

macro_rules! attribute_kinds {
    ($($kind:ident $name:literal $payload:ident $suits:ident [$($place:ident)+],)+) => {
        /// Every attribute that LLVM knows by a keyword, in the order it prints them.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum AttrKind {
            $($kind,)+
        }

        impl AttrKind {
            pub const ALL: &[AttrKind] = &[$(Self::$kind,)+];
            const ROWS: &[(&str, AttrPayload, AttrSuits, u8)] =
                &[$(($name, AttrPayload::$payload, AttrSuits::$suits, $($place)|+),)+];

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
    AllocAlign "allocalign" None Integer [PARAMETER],
    AllocatedPointer "allocptr" None Pointer [PARAMETER],
    AlwaysInline "alwaysinline" None Any [FUNCTION],
    Builtin "builtin" None Any [FUNCTION],
    Cold "cold" None Any [FUNCTION],
    Convergent "convergent" None Any [FUNCTION],
    CoroDestroyOnlyWhenComplete "coro_only_destroy_when_complete" None Any [FUNCTION],
    CoroElideSafe "coro_elide_safe" None Any [FUNCTION],
    DeadOnReturn "dead_on_return" None Pointer [PARAMETER],
    DeadOnUnwind "dead_on_unwind" None Pointer [PARAMETER],
    DisableSanitizerInstrumentation "disable_sanitizer_instrumentation" None Any [FUNCTION],
    FnRetThunkExtern "fn_ret_thunk_extern" None Any [FUNCTION],
    Hot "hot" None Any [FUNCTION],
    HybridPatchable "hybrid_patchable" None Any [FUNCTION],
    ImmArg "immarg" None Any [PARAMETER],
    InReg "inreg" None Any [PARAMETER RETURN],
    InlineHint "inlinehint" None Any [FUNCTION],
    JumpTable "jumptable" None Any [FUNCTION],
    MinSize "minsize" None Any [FUNCTION],
    MustProgress "mustprogress" None Any [FUNCTION],
    Naked "naked" None Any [FUNCTION],
    Nest "nest" None Pointer [PARAMETER],
    NoAlias "noalias" None Pointer [PARAMETER RETURN],
    NoBuiltin "nobuiltin" None Any [FUNCTION],
    NoCallback "nocallback" None Any [FUNCTION],
    NoCfCheck "nocf_check" None Any [FUNCTION],
    NoCreateUndefOrPoison "nocreateundeforpoison" None Any [FUNCTION],
    NoDivergenceSource "nodivergencesource" None Any [FUNCTION],
    NoDuplicate "noduplicate" None Any [FUNCTION],
    NoExt "noext" None Any [PARAMETER RETURN],
    NoFree "nofree" None Any [FUNCTION PARAMETER],
    NoImplicitFloat "noimplicitfloat" None Any [FUNCTION],
    NoInline "noinline" None Any [FUNCTION],
    NoMerge "nomerge" None Any [FUNCTION],
    NoProfile "noprofile" None Any [FUNCTION],
    NoRecurse "norecurse" None Any [FUNCTION],
    NoRedZone "noredzone" None Any [FUNCTION],
    NoReturn "noreturn" None Any [FUNCTION],
    NoSanitizeBounds "nosanitize_bounds" None Any [FUNCTION],
    NoSanitizeCoverage "nosanitize_coverage" None Any [FUNCTION],
    NoSync "nosync" None Any [FUNCTION],
    NoUndef "noundef" None NonVoid [PARAMETER RETURN],
    NoUnwind "nounwind" None Any [FUNCTION],
    NonLazyBind "nonlazybind" None Any [FUNCTION],
    NonNull "nonnull" None Pointer [PARAMETER RETURN],
    NullPointerIsValid "null_pointer_is_valid" None Any [FUNCTION],
    OptForFuzzing "optforfuzzing" None Any [FUNCTION],
    OptimizeForDebugging "optdebug" None Any [FUNCTION],
    OptimizeForSize "optsize" None Any [FUNCTION],
    OptimizeNone "optnone" None Any [FUNCTION],
    PresplitCoroutine "presplitcoroutine" None Any [FUNCTION],
    ReadNone "readnone" None Pointer [PARAMETER],
    ReadOnly "readonly" None Pointer [PARAMETER],
    Returned "returned" None Any [PARAMETER],
    ReturnsTwice "returns_twice" None Any [FUNCTION],
    SExt "signext" None Integer [PARAMETER RETURN],
    SafeStack "safestack" None Any [FUNCTION],
    SanitizeAddress "sanitize_address" None Any [FUNCTION],
    SanitizeAllocToken "sanitize_alloc_token" None Any [FUNCTION],
    SanitizeHWAddress "sanitize_hwaddress" None Any [FUNCTION],
    SanitizeMemTag "sanitize_memtag" None Any [FUNCTION],
    SanitizeMemory "sanitize_memory" None Any [FUNCTION],
    SanitizeNumericalStability "sanitize_numerical_stability" None Any [FUNCTION],
    SanitizeRealtime "sanitize_realtime" None Any [FUNCTION],
    SanitizeRealtimeBlocking "sanitize_realtime_blocking" None Any [FUNCTION],
    SanitizeThread "sanitize_thread" None Any [FUNCTION],
    SanitizeType "sanitize_type" None Any [FUNCTION],
    ShadowCallStack "shadowcallstack" None Any [FUNCTION],
    SkipProfile "skipprofile" None Any [FUNCTION],
    Speculatable "speculatable" None Any [FUNCTION],
    SpeculativeLoadHardening "speculative_load_hardening" None Any [FUNCTION],
    StackProtect "ssp" None Any [FUNCTION],
    StackProtectReq "sspreq" None Any [FUNCTION],
    StackProtectStrong "sspstrong" None Any [FUNCTION],
    StrictFP "strictfp" None Any [FUNCTION],
    SwiftAsync "swiftasync" None Any [PARAMETER],
    SwiftError "swifterror" None Pointer [PARAMETER],
    SwiftSelf "swiftself" None Any [PARAMETER],
    WillReturn "willreturn" None Any [FUNCTION],
    Writable "writable" None Pointer [PARAMETER],
    WriteOnly "writeonly" None Any [PARAMETER],
    ZExt "zeroext" None Integer [PARAMETER RETURN],
    ByRef "byref" Type Pointer [PARAMETER],
    ByVal "byval" Type Pointer [PARAMETER],
    ElementType "elementtype" Type Pointer [PARAMETER],
    InAlloca "inalloca" Type Pointer [PARAMETER],
    Preallocated "preallocated" Type Pointer [FUNCTION PARAMETER],
    StructRet "sret" Type Pointer [PARAMETER],
    Alignment "align" Int Pointers [PARAMETER RETURN],
    AllocKind "allockind" Int Any [FUNCTION],
    AllocSize "allocsize" Int Any [FUNCTION],
    Captures "captures" Int Pointer [PARAMETER],
    Dereferenceable "dereferenceable" Int Pointer [PARAMETER RETURN],
    DereferenceableOrNull "dereferenceable_or_null" Int Pointer [PARAMETER RETURN],
    Memory "memory" Int Any [FUNCTION],
    NoFPClass "nofpclass" Int Floats [PARAMETER RETURN],
    StackAlignment "alignstack" Int Any [FUNCTION PARAMETER RETURN],
    UWTable "uwtable" Int Any [FUNCTION],
    VScaleRange "vscale_range" Int Any [FUNCTION],
    Range "range" Range Integers [PARAMETER RETURN],
    Initializes "initializes" RangeList Pointer [PARAMETER],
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

/// One attribute of a function, a parameter, a result or a global variable.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Attribute {
    Flag(AttrKind),
    /// Alignments are in bytes; `attribute_payload` packs the payloads that aren't plain numbers.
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
