//! Operators, comparisons, casts, `select`, `freeze` and `phi`.

use super::{OptionalObject, PyBuilder, fast_math_flags};
use crate::python::prelude::*;
use crate::python::support::args::flags;

impl PyBuilder {
    fn operator<'py>(
        &self,
        py: Python<'py>,
        opcode: Opcode,
        lhs: &Arg,
        rhs: &Arg,
        flags: Result<Flags>,
        name: &[u8],
    ) -> Reply<'py> {
        self.emit(py, opcode.name(), name, &mut |site| {
            let operands = site.pair(lhs, rhs, Fit::of(opcode, Detail::None))?;
            site.build(opcode, &operands, flags.clone()?, Detail::None)
        })
    }

    fn conversion<'py>(
        &self,
        py: Python<'py>,
        opcode: Opcode,
        value: &Arg,
        ty: &Arg,
        flags: Result<Flags>,
        name: &[u8],
    ) -> Reply<'py> {
        self.emit(py, opcode.name(), name, &mut |site| {
            let (value, ty) = (site.value(value)?, site.get(ty)?);
            site.builder.build(opcode, ty, &[value], flags.clone()?, Detail::None)
        })
    }

    /// The opcode that `word` names, which must be of the kind that `what` builds.
    fn opcode_among(
        &self,
        py: Python<'_>,
        what: &'static str,
        word: &[u8],
        is_valid: fn(Opcode) -> bool,
    ) -> PyResult<Opcode> {
        Opcode::from_name(word).filter(|&opcode| is_valid(opcode)).map_or_else(
            || {
                let valid: Vec<_> =
                    Opcode::ALL.iter().filter(|&&it| is_valid(it)).map(|it| it.name()).collect();
                self.with_cursor(py, what, Mode::Read, |_, _, _| {
                    Err(error!(Value, "expected one of ", valid.join(", "), ", got ", word))
                })
            },
            Ok,
        )
    }
}

/// Methods with the two named arguments and a keyword for each of their opcode's flags.
macro_rules! with_flags {
    ($helper:ident($first:ident, $second:ident): $($method:ident $opcode:ident [$($keyword:ident $flag:ident),*] $doc:tt;)+) => {
        #[pymethods]
        impl PyBuilder {$(
            #[doc = $doc]
            #[pyo3(signature = ($first, $second, *, $($keyword = false,)* name = Str::EMPTY))]
            fn $method<'py>(&self, py: Python<'py>, $first: Arg, $second: Arg, $($keyword: bool,)* name: Str) -> Reply<'py> {
                self.$helper(py, Opcode::$opcode, &$first, &$second, Ok(Flags::NONE $(| Flags::$flag.when($keyword))*), &name)
            }
        )+}
    };
}

macro_rules! with_fast_math {
    ($helper:ident($first:ident, $second:ident): $($method:ident $opcode:ident $doc:tt;)+) => {
        #[pymethods]
        impl PyBuilder {$(
            #[doc = $doc]
            #[pyo3(signature = ($first, $second, *, fast_math = None, name = Str::EMPTY))]
            fn $method<'py>(&self, py: Python<'py>, $first: Arg, $second: Arg, fast_math: OptionalObject, name: Str) -> Reply<'py> {
                let flags = fast_math_flags(fast_math, stringify!($method))?;
                self.$helper(py, Opcode::$opcode, &$first, &$second, flags, &name)
            }
        )+}
    };
}

with_flags! { operator(lhs, rhs):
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

with_fast_math! { operator(lhs, rhs):
    fadd FAdd "The sum of two floats.";
    fsub FSub "The difference of two floats.";
    fmul FMul "The product of two floats.";
    fdiv FDiv "The quotient of two floats.";
    frem FRem "The remainder of two floats, as C's `fmod`.";
}

with_flags! { conversion(value, r#type):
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

with_fast_math! { conversion(value, r#type):
    fptrunc FpTrunc "A float rounded to a narrower type.";
    fpext FpExt "A float in a wider type.";
}

#[pymethods]
impl PyBuilder {
    /// Any binary operator, for code where the opcode is data.
    #[pyo3(signature = (opcode, lhs, rhs, *, flags = None, name = Str::EMPTY))]
    fn binary<'py>(
        &self,
        py: Python<'py>,
        opcode: Str,
        lhs: Arg,
        rhs: Arg,
        flags: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let opcode = self.opcode_among(py, "binary", &opcode, Opcode::is_binary)?;
        self.operator(py, opcode, &lhs, &rhs, self::flags(flags, opcode.name())?, &name)
    }

    /// Any cast, for code where the opcode is data.
    #[pyo3(signature = (opcode, value, r#type, *, flags = None, name = Str::EMPTY))]
    fn cast<'py>(
        &self,
        py: Python<'py>,
        opcode: Str,
        value: Arg,
        r#type: Arg,
        flags: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let opcode = self.opcode_among(py, "cast", &opcode, Opcode::is_cast)?;
        self.conversion(py, opcode, &value, &r#type, self::flags(flags, opcode.name())?, &name)
    }

    /// A float with its sign flipped.
    #[pyo3(signature = (value, *, fast_math = None, name = Str::EMPTY))]
    fn fneg<'py>(&self, py: Python<'py>, value: Arg, fast_math: OptionalObject, name: Str) -> Reply<'py> {
        let flags = fast_math_flags(fast_math, "fneg")?;
        self.emit(py, "fneg", &name, &mut |site| {
            let value = site.value(&value)?;
            site.build(Opcode::FNeg, &[value], flags.clone()?, Detail::None)
        })
    }

    /// Compares two integers or pointers.
    #[pyo3(signature = (predicate, lhs, rhs, *, samesign = false, name = Str::EMPTY))]
    fn icmp<'py>(
        &self,
        py: Python<'py>,
        predicate: Str,
        lhs: Arg,
        rhs: Arg,
        samesign: bool,
        name: Str,
    ) -> Reply<'py> {
        self.emit(py, "icmp", &name, &mut |site| {
            let detail = Detail::ICmp(predicate.word()?);
            let operands = site.pair(&lhs, &rhs, Fit::of(Opcode::ICmp, detail))?;
            site.build(Opcode::ICmp, &operands, Flags::SAMESIGN.when(samesign), detail)
        })
    }

    /// Compares two floats. A Python number must be exact in their type.
    #[pyo3(signature = (predicate, lhs, rhs, *, fast_math = None, name = Str::EMPTY))]
    fn fcmp<'py>(
        &self,
        py: Python<'py>,
        predicate: Str,
        lhs: Arg,
        rhs: Arg,
        fast_math: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let flags = fast_math_flags(fast_math, "fcmp")?;
        self.emit(py, "fcmp", &name, &mut |site| {
            let detail = Detail::FCmp(predicate.word()?);
            let operands = site.pair(&lhs, &rhs, Fit::Exact)?;
            site.build(Opcode::FCmp, &operands, flags.clone()?, detail)
        })
    }

    /// One of two values, with no branch.
    #[pyo3(signature = (condition, true_value, false_value, *, fast_math = None, name = Str::EMPTY))]
    fn select<'py>(
        &self,
        py: Python<'py>,
        condition: Arg,
        true_value: Arg,
        false_value: Arg,
        fast_math: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let flags = fast_math_flags(fast_math, "select")?;
        self.emit(py, "select", &name, &mut |site| {
            let condition = site.value(&condition)?;
            let [then, otherwise] = site.pair(&true_value, &false_value, Fit::Loose)?;
            site.build(Opcode::Select, &[condition, then, otherwise], flags.clone()?, Detail::None)
        })
    }

    /// The value, or some fixed one if it is `undef` or poison.
    #[pyo3(signature = (value, *, name = Str::EMPTY))]
    fn freeze<'py>(&self, py: Python<'py>, value: Arg, name: Str) -> Reply<'py> {
        self.emit(py, "freeze", &name, &mut |site| {
            site.value(&value).and_then(|value| site.builder.unary(Opcode::Freeze, value))
        })
    }

    /// A phi with no entries yet; add them with `add_incoming`.
    #[pyo3(signature = (r#type, *, fast_math = None, name = Str::EMPTY))]
    fn phi<'py>(&self, py: Python<'py>, r#type: Arg, fast_math: OptionalObject, name: Str) -> Reply<'py> {
        let flags = fast_math_flags(fast_math, "phi")?;
        self.emit(py, "phi", &name, &mut |site| {
            site.builder
                .inst(Opcode::Phi, site.get(&r#type)?, &[], flags.clone()?, Detail::None)
                .map(Value::from)
        })
    }
}
