//! How attributes are numbered.

use crate::ir::AttrKind;

/// What precedes each attribute of a group, and says what follows its key.
pub mod form {
    pub const FLAG: u64 = 0;
    pub const INT: u64 = 1;
    pub const KEY: u64 = 3;
    pub const KEY_AND_VALUE: u64 = 4;
    pub const UNSTATED_TYPE: u64 = 5;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGE_LIST: u64 = 8;
}

/// A group is for the function, for the result (0), or for a parameter (from 1).
pub const FUNCTION_PLACE: u64 = u32::MAX as u64;

/// The payload of `memory` has a version from this bit up.
pub const MEMORY_VERSION_SHIFT: u32 = 56;

pub const OLD_NOCAPTURE: u64 = 11;

/// The words of those that `memory(...)` replaced on functions.
pub const OLD_MEMORY_WORDS: [(u64, &str); 6] = [
    (20, "readnone"),
    (21, "readonly"),
    (45, "argmemonly"),
    (49, "inaccessiblememonly"),
    (50, "inaccessiblemem_or_argmemonly"),
    (52, "writeonly"),
];

pub fn attribute_kind(number: u64) -> Option<AttrKind> {
    AttrKind::ALL.iter().copied().find(|&kind| attribute_number(kind) == number)
}

pub fn attribute_number(kind: AttrKind) -> u64 {
    use AttrKind::*;
    match kind {
        Alignment => 1,
        AlwaysInline => 2,
        ByVal => 3,
        InlineHint => 4,
        InReg => 5,
        MinSize => 6,
        Naked => 7,
        Nest => 8,
        NoAlias => 9,
        NoBuiltin => 10,
        NoDuplicate => 12,
        NoImplicitFloat => 13,
        NoInline => 14,
        NonLazyBind => 15,
        NoRedZone => 16,
        NoReturn => 17,
        NoUnwind => 18,
        OptimizeForSize => 19,
        ReadNone => 20,
        ReadOnly => 21,
        Returned => 22,
        ReturnsTwice => 23,
        SExt => 24,
        StackAlignment => 25,
        StackProtect => 26,
        StackProtectReq => 27,
        StackProtectStrong => 28,
        StructRet => 29,
        SanitizeAddress => 30,
        SanitizeThread => 31,
        SanitizeMemory => 32,
        UWTable => 33,
        ZExt => 34,
        Builtin => 35,
        Cold => 36,
        OptimizeNone => 37,
        InAlloca => 38,
        NonNull => 39,
        JumpTable => 40,
        Dereferenceable => 41,
        DereferenceableOrNull => 42,
        Convergent => 43,
        SafeStack => 44,
        SwiftSelf => 46,
        SwiftError => 47,
        NoRecurse => 48,
        AllocSize => 51,
        WriteOnly => 52,
        Speculatable => 53,
        StrictFP => 54,
        SanitizeHWAddress => 55,
        NoCfCheck => 56,
        OptForFuzzing => 57,
        ShadowCallStack => 58,
        SpeculativeLoadHardening => 59,
        ImmArg => 60,
        WillReturn => 61,
        NoFree => 62,
        NoSync => 63,
        SanitizeMemTag => 64,
        Preallocated => 65,
        NoMerge => 66,
        NullPointerIsValid => 67,
        NoUndef => 68,
        ByRef => 69,
        MustProgress => 70,
        NoCallback => 71,
        Hot => 72,
        NoProfile => 73,
        VScaleRange => 74,
        SwiftAsync => 75,
        NoSanitizeCoverage => 76,
        ElementType => 77,
        DisableSanitizerInstrumentation => 78,
        NoSanitizeBounds => 79,
        AllocAlign => 80,
        AllocatedPointer => 81,
        AllocKind => 82,
        PresplitCoroutine => 83,
        FnRetThunkExtern => 84,
        SkipProfile => 85,
        Memory => 86,
        NoFPClass => 87,
        OptimizeForDebugging => 88,
        Writable => 89,
        CoroDestroyOnlyWhenComplete => 90,
        DeadOnUnwind => 91,
        Range => 92,
        SanitizeNumericalStability => 93,
        Initializes => 94,
        HybridPatchable => 95,
        SanitizeRealtime => 96,
        SanitizeRealtimeBlocking => 97,
        CoroElideSafe => 98,
        NoExt => 99,
        NoDivergenceSource => 100,
        SanitizeType => 101,
        Captures => 102,
        DeadOnReturn => 103,
        SanitizeAllocToken => 104,
        NoCreateUndefOrPoison => 105,
    }
}
