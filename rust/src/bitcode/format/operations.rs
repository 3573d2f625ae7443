//! How types, operations and their flags are numbered.

use super::Numbering;
use crate::ir::Opcode::*;
use crate::ir::*;

/// The types whose records have no operands.
pub const SIMPLE_TYPES: [(u64, Type); 12] = [
    (2, Type::VOID),
    (3, Type::FLOAT),
    (4, Type::DOUBLE),
    (5, Type::LABEL),
    (10, Type::HALF),
    (13, Type::X86_FP80),
    (14, Type::FP128),
    (15, Type::PPC_FP128),
    (16, Type::METADATA),
    (22, Type::TOKEN),
    (23, Type::BFLOAT),
    (24, Type::X86_AMX),
];

/// A class's opcodes by their numbers. A row with no number, or with another's, stops the build here.
const fn by_number(class: OpcodeClass) -> [Option<Opcode>; 32] {
    let (mut table, mut rest) = ([None; 32], Opcode::ALL);
    while let [opcode, later @ ..] = rest {
        if opcode.class() as u8 == class as u8 {
            let number = opcode.number().expect("an operator or a cast needs its number") as usize;
            assert!(table[number].is_none(), "two opcodes of a class have one number");
            table[number] = Some(*opcode);
        }
        rest = later;
    }
    table
}

static INT_OPERATORS: [Option<Opcode>; 32] = by_number(OpcodeClass::IntBinary);
static FLOAT_OPERATORS: [Option<Opcode>; 32] = by_number(OpcodeClass::FloatBinary);
static CASTS: [Option<Opcode>; 32] = by_number(OpcodeClass::Cast);

/// Where floats have no operator of this number, the typing rule says what is wrong with that of integers.
#[inline]
pub fn binary_opcode(number: u64, is_float: bool) -> Result<Opcode> {
    let find = |table: &[Option<Opcode>]| *table.get(number as usize)?;
    let found = if is_float { find(&FLOAT_OPERATORS) } else { None }.or_else(|| find(&INT_OPERATORS));
    found.ok_or_else(|| crate::error!(Value, "no binary operation has the number ", number))
}

#[inline]
pub fn cast_opcode(number: u64) -> Result<Opcode> {
    let found = CASTS.get(number as usize).copied().flatten();
    found.ok_or_else(|| crate::error!(Value, "no cast has the number ", number))
}

/// Of a binary operator or a cast.
#[inline]
pub fn opcode_number(opcode: Opcode) -> u64 {
    opcode.number().expect("`by_number` has checked it").into()
}

pub const FLOAT_PREDICATES: Numbering<FloatPredicate> =
    Numbering { noun: "predicate", first: 0, members: FloatPredicate::ALL };

pub const INT_PREDICATES: Numbering<IntPredicate> =
    Numbering { noun: "predicate", first: 32, members: IntPredicate::ALL };

#[inline]
pub fn comparison(number: u64) -> Result<(Opcode, Detail)> {
    Ok(if number < INT_PREDICATES.first {
        (FCmp, Detail::FCmp(FLOAT_PREDICATES.member(number)?))
    } else {
        (ICmp, Detail::ICmp(INT_PREDICATES.member(number)?))
    })
}

pub const ORDERINGS: Numbering<AtomicOrdering> =
    Numbering { noun: "atomic ordering", first: 1, members: AtomicOrdering::ALL };

#[rustfmt::skip]
pub const RMW_OPERATIONS: Numbering<RmwOperation> = {
    use RmwOperation::*;
    Numbering {
        noun: "atomicrmw operation",
        first: 0,
        members: &[
            Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap, UDecWrap,
            USubCond, USubSat, FMaximum, FMinimum,
        ],
    }
};

/// The bits beside a call's convention.
pub mod call {
    pub const TAIL: u64 = 1;
    pub const MUST_TAIL: u64 = 1 << 14;
    pub const STATES_TYPE: u64 = 1 << 15;
    pub const NO_TAIL: u64 = 1 << 16;
    pub const HAS_FLAGS: u64 = 1 << 17;
    /// An `invoke` has its convention from bit 0, and no other bit but this.
    pub const INVOKE_STATES_TYPE: u64 = 1 << 13;
    /// In a bundle, this precedes an operand that is metadata.
    pub const BUNDLED_METADATA: u64 = 1 << 31;
}

/// The bits between the two parts of an `alloca`'s alignment.
pub mod alloca {
    pub const INALLOCA: u64 = 1 << 5;
    pub const STATES_TYPE: u64 = 1 << 6;
    pub const SWIFTERROR: u64 = 1 << 7;
}

/// What each bit of an instruction's flags means, from the lowest.
#[inline]
fn flag_bits(opcode: Opcode) -> &'static [Flags] {
    use Flags as F;
    match opcode.allowed_flags() {
        F::NO_WRAP => &[F::NUW, F::NSW],
        F::GEP => &[F::INBOUNDS, F::NUSW, F::NUW],
        F::FAST => &[F::FAST, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC],
        F::EXACT => &[F::EXACT],
        F::DISJOINT => &[F::DISJOINT],
        F::NNEG => &[F::NNEG],
        F::SAMESIGN => &[F::SAMESIGN],
        _ => &[],
    }
}

#[inline]
pub fn flags(opcode: Opcode, number: u64) -> Result<Flags> {
    if number == 0 {
        return Ok(Flags::NONE);
    }
    let bits = flag_bits(opcode);
    crate::ensure!(number >> bits.len() == 0, Value, opcode, " has no flags with the number ", number);
    Ok(bits.iter().zip(0..).fold(Flags::NONE, |all, (&flag, bit)| all | flag.when(number >> bit & 1 == 1)))
}

pub fn flags_number(opcode: Opcode, flags: Flags) -> u64 {
    // The one bit for all of `fast` is only read.
    let set =
        flag_bits(opcode).iter().zip(0..).filter(|&(&flag, _)| flag != Flags::FAST && flags.contains(flag));
    set.map(|(_, bit)| 1 << bit).sum()
}
