//! What each attribute demands of code that edits, copies or moves what bears it.

use std::sync::LazyLock;

use crate::ir::*;

#[derive(Clone, Copy, Default)]
pub struct Demands {
    /// A function that has it stays as it was written.
    pub no_optimizing: bool,
    /// A call that has it may not be there twice, or in another function.
    pub no_copying: bool,
    /// A function that has it, or has it on a parameter, keeps its own frame.
    pub no_inlining: bool,
    /// It says how the whole body is compiled, so code moves only between functions that agree on it.
    pub same_in_caller: bool,
    /// It changes how a value is passed, so a call or a signature that is rewritten must keep it.
    pub kept_in_signature: bool,
    /// A function that has it needs machine code of a special form, which only LLVM makes.
    pub special_code: bool,
}

impl Demands {
    /// Every kind is listed, so that a new one has to be placed.
    #[rustfmt::skip]
    pub fn of_kind(kind: AttrKind) -> Self {
        use AttrKind::*;
        let none = Self::default();
        match kind {
            OptimizeNone | Naked | PresplitCoroutine => {
                Self { no_optimizing: true, no_inlining: true, ..none }
            }
            Convergent | NoDuplicate => Self { no_copying: true, ..none },
            ReturnsTwice => Self { no_copying: true, no_inlining: true, ..none },
            NoInline => Self { no_inlining: true, ..none },
            StrictFP => Self { no_inlining: true, same_in_caller: true, ..none },
            NullPointerIsValid | SanitizeAddress | SanitizeAllocToken | SanitizeHWAddress | SanitizeMemTag
            | SanitizeMemory | SanitizeNumericalStability | SanitizeRealtime | SanitizeRealtimeBlocking
            | SanitizeThread | SanitizeType => Self { same_in_caller: true, ..none },
            InAlloca | Preallocated | SwiftError => {
                Self { no_inlining: true, kept_in_signature: true, ..none }
            }
            SExt | ZExt | NoExt | InReg | Nest | ByVal | ByRef | StructRet | SwiftSelf | SwiftAsync
            | StackAlignment => Self { kept_in_signature: true, ..none },
            FnRetThunkExtern | HybridPatchable | NoImplicitFloat | SafeStack | ShadowCallStack
            | SpeculativeLoadHardening => Self { special_code: true, ..none },
            // Facts and hints about a value.
            AllocAlign | AllocatedPointer | DeadOnReturn | DeadOnUnwind | ImmArg | NoAlias | NoUndef
            | NonNull | ReadNone | ReadOnly | Returned | Writable | WriteOnly | ElementType | Alignment
            | Captures | Dereferenceable | DereferenceableOrNull | NoFPClass | Range | Initializes => none,
            // Facts and hints about a function, and choices for its machine code.
            AlwaysInline | Builtin | Cold | CoroDestroyOnlyWhenComplete | CoroElideSafe
            | DisableSanitizerInstrumentation | Hot | InlineHint
            | JumpTable | MinSize | MustProgress | NoBuiltin | NoCallback | NoCfCheck
            | NoCreateUndefOrPoison | NoDivergenceSource | NoFree | NoMerge | NoProfile
            | NoRecurse | NoRedZone | NoReturn | NoSanitizeBounds | NoSanitizeCoverage | NoSync | NoUnwind
            | NonLazyBind | OptForFuzzing | OptimizeForDebugging | OptimizeForSize
            | SkipProfile | Speculatable | StackProtect
            | StackProtectReq | StackProtectStrong | WillReturn | AllocKind | AllocSize | Memory | UWTable
            | VScaleRange => none,
        }
    }

    /// As in LLVM, a string attribute that is not known means nothing.
    pub fn of(attribute: &Attribute) -> Self {
        if let Attribute::String { key, value } = attribute {
            let same_in_caller = key.starts_with(b"target-") || key.starts_with(b"denormal-");
            let is_on = !matches!(&**value, b"false" | b"none" | b"skip" | b"0");
            let special_code = is_on && SPECIAL_CODE.iter().any(|it| **key == *it.as_bytes());
            return Self { same_in_caller, special_code, ..Self::default() };
        }
        attribute.kind().map(Self::of_kind).unwrap_or_default()
    }
}

const SPECIAL_CODE: [&str; 18] = [
    "aarch64_pstate_sm_body",
    "aarch64_pstate_sm_enabled",
    "branch-target-enforcement",
    "fentry-call",
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
    "no_caller_saved_registers",
    "patchable-function",
    "patchable-function-entry",
    "ptrauth-auth-traps",
    "ptrauth-calls",
    "ptrauth-indirect-gotos",
    "ptrauth-returns",
    "sign-return-address",
    "split-stack",
    "stackrealign",
    "use-soft-float",
    "zero-call-used-regs",
];

pub static NO_COPYING: LazyLock<Vec<AttrKind>> = LazyLock::new(|| kinds_with(|it| it.no_copying));
pub static KEPT_IN_SIGNATURE: LazyLock<Vec<AttrKind>> =
    LazyLock::new(|| kinds_with(|it| it.kept_in_signature));

fn kinds_with(demand: fn(Demands) -> bool) -> Vec<AttrKind> {
    AttrKind::ALL.iter().copied().filter(|&kind| demand(Demands::of_kind(kind))).collect()
}
