//! What an instruction holds beside its opcode, type, flags and operands.

use crate::ir::{CallSiteId, Indices, Result, SyncScope, Type};
use crate::{ensure, keywords};

keywords! {
    IntPredicate "icmp predicate" {
        Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Sgt "sgt", Sge "sge", Slt "slt", Sle "sle",
    }
}

impl IntPredicate {
    /// True exactly when this one is false.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same test with the operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same order on unsigned numbers.
    pub fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }
}

keywords! {
    /// As a number, its bits say when it holds: equal 1, greater 2, less 4, unordered 8.
    FloatPredicate "fcmp predicate" {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

impl FloatPredicate {
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    pub fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }
}

keywords! {
    AtomicOrdering "atomic ordering" {
        Unordered "unordered", Monotonic "monotonic", Acquire "acquire", Release "release",
        AcqRel "acq_rel", SeqCst "seq_cst",
    }
}

keywords! {
    RmwOperation "atomicrmw operation" {
        Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
        Max "max", Min "min", UMax "umax", UMin "umin",
        FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin", FMaximum "fmaximum", FMinimum "fminimum",
        UIncWrap "uinc_wrap", UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat",
    }
}

impl RmwOperation {
    pub fn is_floating_point(self) -> bool {
        (Self::FAdd..=Self::FMinimum).contains(&self)
    }
}

keywords! {
    TailKind "tail call kind" { Tail "tail", MustTail "musttail", NoTail "notail", }
}

/// A power of two from 1 to 2^32.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);

    #[inline]
    pub fn new(bytes: u64) -> Result<Self> {
        ensure!(
            bytes.is_power_of_two() && bytes <= 1 << 32,
            Value,
            "expected an alignment that is a power of two up to 2**32, got ",
            bytes
        );
        Ok(Self(bytes.trailing_zeros() as u8))
    }

    /// The largest alignment that divides `bytes`.
    #[inline]
    pub fn dividing(bytes: u64) -> Self {
        Self(bytes.trailing_zeros().min(32) as u8)
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        1 << self.0
    }
}

/// How memory is touched. A `fence` uses only the ordering and scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    /// `None` when it is not atomic.
    pub ordering: Option<AtomicOrdering>,
    pub scope: SyncScope,
}

impl Access {
    #[inline]
    pub fn plain(align: Align) -> Self {
        Self { align, ..Self::default() }
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_simple(self) -> bool {
        !self.volatile && self.ordering.is_none()
    }
}

/// A lane of a shuffle mask that picks nothing.
pub const POISON_LANE: u32 = u32::MAX;

/// Lists in it are interned, so `==` compares everything.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Detail {
    None,
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Alloca {
        allocated: Type,
        align: Align,
        inalloca: bool,
        swifterror: bool,
    },
    /// Of a `load`, `store` or `fence`.
    Access(Access),
    CmpXchg {
        access: Access,
        failure: AtomicOrdering,
        weak: bool,
    },
    AtomicRmw {
        access: Access,
        operation: RmwOperation,
    },
    Gep {
        source: Type,
    },
    /// The path of an `extractvalue` or `insertvalue`, or the mask of a `shufflevector`, which has one
    /// entry for each lane of the result (of its least length, when scalable).
    Indices(Indices),
    /// Of a `call`, `invoke` or `callbr`.
    Call {
        function_type: Type,
        site: CallSiteId,
        tail: Option<TailKind>,
    },
    LandingPad {
        cleanup: bool,
    },
    /// With `unwinds`, the last operand is the unwind block.
    CatchSwitch {
        unwinds: bool,
    },
}

impl Detail {
    #[inline]
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Access(access) | Self::CmpXchg { access, .. } | Self::AtomicRmw { access, .. } => {
                Some(access)
            }
            _ => None,
        }
    }

    /// A direct call with the C convention and no attributes.
    pub fn plain_call(function_type: Type) -> Self {
        Self::Call { function_type, site: CallSiteId::EMPTY, tail: None }
    }
}
