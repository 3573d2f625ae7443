//! Operators, comparisons, casts, `select`, `freeze` and `phi`.

use super::PyBuilder;
use super::emit::{This, emit, emit_rare, fast_math_flags, named_flags, refuse};
use crate::python::prelude::*;
use crate::python::support::methods::Word;

#[inline(always)]
fn operator<'py>(
    this: This<'_, 'py>,
    opcode: Opcode,
    lhs: Given,
    rhs: Given,
    flags: Flags,
    name: &[u8],
) -> Answer<'py> {
    emit(
        this,
        opcode,
        name,
        #[inline(always)]
        move |site| {
            let operands = site.pair(lhs, rhs, Fit::of(opcode, Detail::None))?;
            site.build(opcode, Type::VOID, &operands, flags, Detail::None)
        },
    )
}

#[inline(never)]
fn conversion<'py>(
    this: This<'_, 'py>,
    opcode: Opcode,
    value: Given,
    ty: Given,
    flags: Flags,
    name: &[u8],
) -> Answer<'py> {
    emit(
        this,
        opcode,
        name,
        #[inline(always)]
        move |site| {
            let (value, ty) = (site.value(value)?, site.ty(ty)?);
            site.build(opcode, ty, &[value], flags, Detail::None)
        },
    )
}

/// The opcode that `word` names, which must be of the kind that `what` builds.
fn opcode_among(
    this: This,
    what: &'static str,
    word: &[u8],
    is_valid: fn(Opcode) -> bool,
) -> Outcome<Opcode> {
    if let Some(opcode) = Opcode::from_name(word).filter(|&opcode| is_valid(opcode)) {
        return Ok(opcode);
    }
    let valid: Vec<_> = Opcode::ALL.iter().filter(|&&it| is_valid(it)).map(|it| it.name()).collect();
    Err(refuse(this, what, error!(Value, "expected one of ", valid.join(", "), ", got ", word)))
}

/// Methods with the two named arguments and a keyword for each of their opcode's flags.
macro_rules! with_flags {
    ($table:ident = $helper:ident($first:ident, $second:ident): $($method:ident $opcode:ident [$($keyword:ident $flag:ident),*] $doc:tt;)+) => {
        methods! { $table for PyBuilder as this: $(
            #[doc = $doc]
            $method($first: Given, $second: Given; $($keyword: bool = False,)* name: Utf8 = "") {
                $helper(this, Opcode::$opcode, $first, $second, Flags::NONE $(| Flags::$flag.when($keyword))*, &name)
            }
        )+}
    };
}

macro_rules! with_fast_math {
    ($table:ident = $helper:ident($first:ident, $second:ident): $($method:ident $opcode:ident $doc:tt;)+) => {
        methods! { $table for PyBuilder as this: $(
            #[doc = $doc]
            $method($first: Given, $second: Given; fast_math: OptionalObject = None, name: Utf8 = "") {
                $helper(this, Opcode::$opcode, $first, $second, fast_math_flags(this, fast_math, stringify!($method))?, &name)
            }
        )+}
    };
}

with_flags! { INTEGER_OPERATORS = operator(lhs, rhs):
    add Add [nuw NUW, nsw NSW] "The sum of two integers.";
    sub Sub [nuw NUW, nsw NSW] "The difference of two integers.";
    mul Mul [nuw NUW, nsw NSW] "The product of two integers.";
    shl Shl [nuw NUW, nsw NSW] "`lhs` shifted left; poison if `rhs` is the width or more.";
    udiv UDiv [exact EXACT] "The unsigned quotient.";
    sdiv SDiv [exact EXACT] "The signed quotient, rounded towards zero.";
    lshr LShr [exact EXACT] "`lhs` shifted right, filled with zeros.";
    ashr AShr [exact EXACT] "`lhs` shifted right, filled with its sign.";
    urem URem [] "The unsigned remainder.";
    srem SRem [] "The signed remainder, which has the sign of `lhs`.";
    and_ And [] "The bitwise and.";
    or_ Or [disjoint DISJOINT] "The bitwise or.";
    xor Xor [] "The bitwise exclusive or.";
}

with_fast_math! { FLOAT_OPERATORS = operator(lhs, rhs):
    fadd FAdd "The sum of two floats.";
    fsub FSub "The difference of two floats.";
    fmul FMul "The product of two floats.";
    fdiv FDiv "The quotient of two floats.";
    frem FRem "The remainder of two floats, as C's `fmod`.";
}

with_flags! { CASTS = conversion(value, r#type):
    trunc Trunc [nuw NUW, nsw NSW] "An integer cut to a narrower type.";
    zext ZExt [nneg NNEG] "An integer widened with zeros.";
    sext SExt [] "An integer widened with its sign.";
    uitofp UiToFp [nneg NNEG] "An unsigned integer as the nearest float.";
    sitofp SiToFp [] "A signed integer as the nearest float.";
    fptoui FpToUi [] "A float cut to an unsigned integer; poison if it does not fit.";
    fptosi FpToSi [] "A float cut to a signed integer; poison if it does not fit.";
    ptrtoint PtrToInt [] "A pointer as an integer.";
    ptrtoaddr PtrToAddr [] "The address of a pointer, without its provenance.";
    inttoptr IntToPtr [] "An integer as a pointer.";
    bitcast BitCast [] "The same bits as another type.";
    addrspacecast AddrSpaceCast [] "A pointer in another address space.";
}

with_fast_math! { FLOAT_CASTS = conversion(value, r#type):
    fptrunc FpTrunc "A float rounded to a narrower type.";
    fpext FpExt "A float in a wider type.";
}

methods! { METHODS for PyBuilder as this:
    /// Any binary operator, for code where the opcode is data.
    binary(opcode: Utf8, lhs: Given, rhs: Given; flags: OptionalObject = None, name: Utf8 = "") {
        let opcode = opcode_among(this, "binary", &opcode, Opcode::is_binary)?;
        operator(this, opcode, lhs, rhs, named_flags(this, flags, opcode.name())?, &name)
    }

    /// Any cast, for code where the opcode is data.
    cast(opcode: Utf8, value: Given, r#type: Given; flags: OptionalObject = None, name: Utf8 = "") {
        let opcode = opcode_among(this, "cast", &opcode, Opcode::is_cast)?;
        conversion(this, opcode, value, r#type, named_flags(this, flags, opcode.name())?, &name)
    }

    /// A float with its sign flipped.
    fneg(value: Given; fast_math: OptionalObject = None, name: Utf8 = "") {
        let flags = fast_math_flags(this, fast_math, "fneg")?;
        emit_rare(this, "fneg", &name, &mut |site| {
            let value = site.value(value)?;
            site.build(Opcode::FNeg, Type::VOID, &[value], flags, Detail::None)
        })
    }

    /// Compares two integers or pointers.
    icmp(predicate: Word<IntPredicate>, lhs: Given, rhs: Given; samesign: bool = False, name: Utf8 = "") {
        emit(this, Opcode::ICmp, &name, #[inline(always)] move |site| {
            let detail = Detail::ICmp(predicate.get()?);
            let operands = site.pair(lhs, rhs, Fit::of(Opcode::ICmp, detail))?;
            site.build(Opcode::ICmp, Type::VOID, &operands, Flags::SAMESIGN.when(samesign), detail)
        })
    }

    /// Compares two floats. A Python number must be exact in their type.
    fcmp(predicate: Word<FloatPredicate>, lhs: Given, rhs: Given; fast_math: OptionalObject = None, name: Utf8 = "") {
        let flags = fast_math_flags(this, fast_math, "fcmp")?;
        emit(this, Opcode::FCmp, &name, #[inline(always)] move |site| {
            let detail = Detail::FCmp(predicate.get()?);
            let operands = site.pair(lhs, rhs, Fit::Exact)?;
            site.build(Opcode::FCmp, Type::VOID, &operands, flags, detail)
        })
    }

    /// One of two values, with no branch.
    select(condition: Given, true_value: Given, false_value: Given; fast_math: OptionalObject = None, name: Utf8 = "") {
        let flags = fast_math_flags(this, fast_math, "select")?;
        emit(this, Opcode::Select, &name, #[inline(always)] move |site| {
            let condition = site.value(condition)?;
            let [then, otherwise] = site.pair(true_value, false_value, Fit::Loose)?;
            site.build(Opcode::Select, Type::VOID, &[condition, then, otherwise], flags, Detail::None)
        })
    }

    /// The value, or some fixed one if it is `undef` or poison.
    freeze(value: Given; name: Utf8 = "") {
        emit_rare(this, "freeze", &name, &mut |site| {
            let value = site.value(value)?;
            site.build(Opcode::Freeze, Type::VOID, &[value], Flags::NONE, Detail::None)
        })
    }

    /// A phi with no entries yet; add them with `add_incoming`.
    phi(r#type: Given; fast_math: OptionalObject = None, name: Utf8 = "") {
        let flags = fast_math_flags(this, fast_math, "phi")?;
        emit(this, Opcode::Phi, &name, #[inline(always)] move |site| {
            let ty = site.ty(r#type)?;
            site.inst(Opcode::Phi, ty, &[], flags, Detail::None)
        })
    }
}
