//! The opcode table. An opcode's group gives it its syntax, its record in bitcode, its class in Python and its
//! effects, as far as the group's members share them.
//!
//! Operands are in the order of the text, but for these:
//!
//! | Opcode | Operands |
//! |---|---|
//! | `call` | arguments, bundle operands, callee |
//! | `invoke` | arguments, bundle operands, normal block, unwind block, callee |
//! | `callbr` | arguments, bundle operands, default block, indirect blocks, callee |
//! | `phi` | value, block, value, block, ... |
//! | `switch` | condition, default block, case, block, case, block, ... |
//! | `alloca` | count, which is always there |
//! | `shufflevector` | the two vectors; the mask is in the `Detail` |

use crate::ir::Flags;

/// Opcodes that share an operand rule.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OpcodeClass {
    Terminator,
    IntBinary,
    FloatBinary,
    Cast,
    Other,
}

struct Row {
    class: OpcodeClass,
    flags: Flags,
    number: Option<u8>,
}

/// Defines `Opcode`, and for each group a macro that is a pattern for its members. With these a `match` needs no
/// wildcard arm, so the compiler asks about a new opcode wherever its group gives no answer.
macro_rules! opcodes {
    (@number) => { None };
    (@number $number:literal) => { Some($number) };
    ($($group:ident: $class:ident { $($opcode:ident $name:literal $flags:ident $($number:literal)?,)+ })+) => {
        crate::keywords! { Opcode "opcode" { $($($opcode $name,)+)+ } }

        const ROWS: &[Row] = &[$($(
            Row { class: OpcodeClass::$class, flags: Flags::$flags, number: opcodes!(@number $($number)?) },
        )+)+];

        $(
            macro_rules! $group {
                () => { $($crate::ir::Opcode::$opcode)|+ };
            }
            pub(crate) use $group;
        )+
    };
}

// A row has the name, the flags that are allowed and, for an operator or a cast, its number in bitcode.
opcodes! {
    terminator_opcodes: Terminator {
        Ret "ret" NONE,
        Br "br" NONE,
        Switch "switch" NONE,
        IndirectBr "indirectbr" NONE,
        Invoke "invoke" NONE,
        Resume "resume" NONE,
        Unreachable "unreachable" NONE,
        CleanupRet "cleanupret" NONE,
        CatchRet "catchret" NONE,
        CatchSwitch "catchswitch" NONE,
        CallBr "callbr" NONE,
    }
    // The operators on integers that never have undefined behaviour.
    int_opcodes: IntBinary {
        Add "add" NO_WRAP 0,
        Sub "sub" NO_WRAP 1,
        Mul "mul" NO_WRAP 2,
        Shl "shl" NO_WRAP 7,
        LShr "lshr" EXACT 8,
        AShr "ashr" EXACT 9,
        And "and" NONE 10,
        Or "or" DISJOINT 11,
        Xor "xor" NONE 12,
    }
    division_opcodes: IntBinary {
        UDiv "udiv" EXACT 3,
        SDiv "sdiv" EXACT 4,
        URem "urem" NONE 5,
        SRem "srem" NONE 6,
    }
    float_opcodes: FloatBinary {
        FAdd "fadd" FAST 0,
        FSub "fsub" FAST 1,
        FMul "fmul" FAST 2,
        FDiv "fdiv" FAST 4,
        FRem "frem" FAST 6,
    }
    cast_opcodes: Cast {
        Trunc "trunc" NO_WRAP 0,
        ZExt "zext" NNEG 1,
        SExt "sext" NONE 2,
        FpToUi "fptoui" NONE 3,
        FpToSi "fptosi" NONE 4,
        UiToFp "uitofp" NNEG 5,
        SiToFp "sitofp" NONE 6,
        FpTrunc "fptrunc" FAST 7,
        FpExt "fpext" FAST 8,
        PtrToInt "ptrtoint" NONE 9,
        PtrToAddr "ptrtoaddr" NONE 13,
        IntToPtr "inttoptr" NONE 10,
        BitCast "bitcast" NONE 11,
        AddrSpaceCast "addrspacecast" NONE 12,
    }
    // The other pure ones.
    value_opcodes: Other {
        FNeg "fneg" FAST,
        GetElementPtr "getelementptr" GEP,
        ICmp "icmp" SAMESIGN,
        FCmp "fcmp" FAST,
        Select "select" FAST,
        ExtractElement "extractelement" NONE,
        InsertElement "insertelement" NONE,
        ShuffleVector "shufflevector" NONE,
        ExtractValue "extractvalue" NONE,
        InsertValue "insertvalue" NONE,
        Freeze "freeze" NONE,
    }
    // These share nothing, so each is asked about everywhere.
    special_opcodes: Other {
        Alloca "alloca" NONE,
        Load "load" NONE,
        Store "store" NONE,
        Fence "fence" NONE,
        CmpXchg "cmpxchg" NONE,
        AtomicRmw "atomicrmw" NONE,
        VaArg "va_arg" NONE,
        Phi "phi" FAST,
        Call "call" FAST,
        LandingPad "landingpad" NONE,
        CatchPad "catchpad" NONE,
        CleanupPad "cleanuppad" NONE,
    }
}

macro_rules! binary_opcodes {
    () => {
        int_opcodes!() | division_opcodes!() | float_opcodes!()
    };
}

/// Those that only compute a value from their operands, and never have undefined behaviour.
macro_rules! pure_opcodes {
    () => {
        int_opcodes!() | float_opcodes!() | cast_opcodes!() | value_opcodes!()
    };
}

/// All but the binary operators and the casts: each has an operand rule of its own.
macro_rules! irregular_opcodes {
    () => {
        terminator_opcodes!() | value_opcodes!() | special_opcodes!()
    };
}

pub(crate) use {binary_opcodes, irregular_opcodes, pure_opcodes};

impl Opcode {
    #[inline]
    pub const fn class(self) -> OpcodeClass {
        ROWS[self as usize].class
    }

    /// `phi`, `select` and `call` take theirs only when the result is floating point.
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        ROWS[self as usize].flags
    }

    /// What tells it from the others of its class in bitcode, where they share a kind of record.
    #[inline]
    pub const fn number(self) -> Option<u8> {
        ROWS[self as usize].number
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(self, terminator_opcodes!())
    }

    #[inline]
    pub fn is_binary(self) -> bool {
        matches!(self, binary_opcodes!())
    }

    #[inline]
    pub fn is_cast(self) -> bool {
        matches!(self, cast_opcodes!())
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    pub fn is_eh_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }

    pub fn is_division(self) -> bool {
        matches!(self, division_opcodes!())
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }
}
