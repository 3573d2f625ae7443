//! The opcode table: mnemonic, operand rule and allowed flags.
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

macro_rules! opcodes {
    ($($opcode:ident $name:literal $class:ident $flags:ident,)+) => {
        crate::keywords! { Opcode "opcode" { $($opcode $name,)+ } }

        const ROWS: &[(OpcodeClass, Flags)] = &[$((OpcodeClass::$class, Flags::$flags),)+];
    };
}

opcodes! {
    Ret "ret" Terminator NONE,
    Br "br" Terminator NONE,
    Switch "switch" Terminator NONE,
    IndirectBr "indirectbr" Terminator NONE,
    Invoke "invoke" Terminator NONE,
    Resume "resume" Terminator NONE,
    Unreachable "unreachable" Terminator NONE,
    CleanupRet "cleanupret" Terminator NONE,
    CatchRet "catchret" Terminator NONE,
    CatchSwitch "catchswitch" Terminator NONE,
    CallBr "callbr" Terminator NONE,
    FNeg "fneg" Other FAST,
    Add "add" IntBinary NO_WRAP,
    FAdd "fadd" FloatBinary FAST,
    Sub "sub" IntBinary NO_WRAP,
    FSub "fsub" FloatBinary FAST,
    Mul "mul" IntBinary NO_WRAP,
    FMul "fmul" FloatBinary FAST,
    UDiv "udiv" IntBinary EXACT,
    SDiv "sdiv" IntBinary EXACT,
    FDiv "fdiv" FloatBinary FAST,
    URem "urem" IntBinary NONE,
    SRem "srem" IntBinary NONE,
    FRem "frem" FloatBinary FAST,
    Shl "shl" IntBinary NO_WRAP,
    LShr "lshr" IntBinary EXACT,
    AShr "ashr" IntBinary EXACT,
    And "and" IntBinary NONE,
    Or "or" IntBinary DISJOINT,
    Xor "xor" IntBinary NONE,
    Alloca "alloca" Other NONE,
    Load "load" Other NONE,
    Store "store" Other NONE,
    GetElementPtr "getelementptr" Other GEP,
    Fence "fence" Other NONE,
    CmpXchg "cmpxchg" Other NONE,
    AtomicRmw "atomicrmw" Other NONE,
    Trunc "trunc" Cast NO_WRAP,
    ZExt "zext" Cast NNEG,
    SExt "sext" Cast NONE,
    FpToUi "fptoui" Cast NONE,
    FpToSi "fptosi" Cast NONE,
    UiToFp "uitofp" Cast NNEG,
    SiToFp "sitofp" Cast NONE,
    FpTrunc "fptrunc" Cast FAST,
    FpExt "fpext" Cast FAST,
    PtrToInt "ptrtoint" Cast NONE,
    PtrToAddr "ptrtoaddr" Cast NONE,
    IntToPtr "inttoptr" Cast NONE,
    BitCast "bitcast" Cast NONE,
    AddrSpaceCast "addrspacecast" Cast NONE,
    CleanupPad "cleanuppad" Other NONE,
    CatchPad "catchpad" Other NONE,
    ICmp "icmp" Other SAMESIGN,
    FCmp "fcmp" Other FAST,
    Phi "phi" Other FAST,
    Call "call" Other FAST,
    Select "select" Other FAST,
    VaArg "va_arg" Other NONE,
    ExtractElement "extractelement" Other NONE,
    InsertElement "insertelement" Other NONE,
    ShuffleVector "shufflevector" Other NONE,
    ExtractValue "extractvalue" Other NONE,
    InsertValue "insertvalue" Other NONE,
    LandingPad "landingpad" Other NONE,
    Freeze "freeze" Other NONE,
}

/// A pattern for the opcodes that only compute a value from their operands, and never have undefined behaviour.
/// With it a `match` needs no wildcard arm, so a new opcode has to be placed.
#[rustfmt::skip]
macro_rules! pure_opcodes {
    () => {
        Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl | Opcode::LShr | Opcode::AShr
            | Opcode::And | Opcode::Or | Opcode::Xor
            | Opcode::FNeg | Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FRem
            | Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::FpTrunc | Opcode::FpExt
            | Opcode::FpToUi | Opcode::FpToSi | Opcode::UiToFp | Opcode::SiToFp
            | Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::BitCast | Opcode::AddrSpaceCast
            | Opcode::GetElementPtr | Opcode::ICmp | Opcode::FCmp | Opcode::Select | Opcode::Freeze
            | Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector
            | Opcode::ExtractValue | Opcode::InsertValue
    };
}
pub(crate) use pure_opcodes;

impl Opcode {
    #[inline]
    pub fn class(self) -> OpcodeClass {
        ROWS[self as usize].0
    }

    /// `phi`, `select` and `call` take theirs only when the result is floating point.
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        ROWS[self as usize].1
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self <= Self::CallBr
    }

    #[inline]
    pub fn is_binary(self) -> bool {
        matches!(self.class(), OpcodeClass::IntBinary | OpcodeClass::FloatBinary)
    }

    #[inline]
    pub fn is_cast(self) -> bool {
        self.class() == OpcodeClass::Cast
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    pub fn is_eh_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }
}
