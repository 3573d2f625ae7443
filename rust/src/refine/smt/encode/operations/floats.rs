//! Arithmetic on one lane of floats. A lane holds bits, so that a NaN has a sign and a payload.

use crate::ir::{Flags, FloatPredicate, Inst, Type};
use crate::num::{Float, FloatFormat, Int};
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes, lane_types};
use crate::refine::smt::encode::world::{Kind, Origin};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::{Op, Sort, Term};

/// The functions of which a proof assumes only that they are functions.
#[rustfmt::skip]
const OPAQUE: &[&str] = &[
    "frem", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2", "exp10",
    "log", "log2", "log10", "pow", "powi", "ldexp",
];

fn test<'t>(name: &'static str, operands: &[Term<'t>]) -> Term<'t> {
    Term::float(name, Sort::Bool, operands)
}

fn compute<'t>(name: &'static str, operands: &[Term<'t>]) -> Term<'t> {
    Term::float(name, operands[0].sort(), operands)
}

fn is_nan(float: Term) -> Term {
    test("fp.isNaN", &[float])
}

fn is_signaling(bits: Term, format: FloatFormat) -> Term {
    is_nan(bits.as_float(format)) & !bits.bit(format.precision() - 2)
}

/// With the sign that `sign` makes of the old one. It keeps the float in sight, for the next operation.
fn with_sign<'t>(bits: Term<'t>, name: &'static str, sign: impl Fn(Term<'t>) -> Term<'t>) -> Term<'t> {
    let top = bits.width() - 1;
    let changed = |bits: Term<'t>| sign(bits.extract(top, 1)).concat(bits.extract(0, top));
    bits.parts(Op::ToBits)
        .map_or_else(|| changed(bits), |[float, nan]| compute(name, &[float]).to_bits(changed(nan)))
}

/// Whether it is in one of the classes of `llvm.is.fpclass`.
pub fn is_in_classes<'t>(bits: Term<'t>, format: FloatFormat, classes: u64) -> Term<'t> {
    let (terms, float) = (bits.terms, bits.as_float(format));
    let either = |kind, split: Term<'t>, when_set: u32, when_clear: u32| {
        let has = |bit: u32| terms.truth(classes >> bit & 1 == 1);
        test(kind, &[float]) & split.ite(has(when_set), has(when_clear))
    };
    let negative = test("fp.isNegative", &[float]);
    either("fp.isNaN", bits.bit(format.precision() - 2), 1, 0)
        | either("fp.isInfinite", negative, 2, 9)
        | either("fp.isNormal", negative, 3, 8)
        | either("fp.isSubnormal", negative, 4, 7)
        | either("fp.isZero", negative, 5, 6)
}

impl<'t> Run<'_, 't> {
    /// For an operation on floats of this type, or on vectors of them.
    pub(super) fn format_of(&self, ty: Type) -> Encoded<FloatFormat> {
        if let Some(attribute) = self.scopes.last().and_then(|scope| scope.float_mode.clone()) {
            return Err(attribute);
        }
        match lane_types(self.ctx, ty)?.first() {
            Some(&LaneType::Float(format)) => Ok(format),
            _ => Err("fast-math flags on this type".into()),
        }
    }

    fn latitude(&self, key: Term<'t>) -> Term<'t> {
        self.choose(Kind::Float, Origin::Latitude, Sort::Bool, Some(key))
    }

    /// The bits of a result. A NaN has either sign, and no payload or that of an operand, quieted or not.
    fn result_bits(
        &self,
        float: Term<'t>,
        format: FloatFormat,
        operands: &[(Term<'t>, FloatFormat)],
    ) -> Term<'t> {
        let (terms, width, length) = (self.terms, format.bits(), format.precision() - 1);
        let wanted = self.choose(Kind::Float, Origin::Nan, Sort::Bits(width), Some(float));
        let (fraction, quiet) = (wanted.extract(0, length), terms.int(Int::signed_min(length)));
        let is_inherited = terms.any(operands.iter().map(|&(bits, format)| {
            let own = format.precision() - 1;
            let payload = bits.extract(0, own).concat(quiet.like(0)).extract(own, length);
            is_nan(bits.as_float(format)) & (fraction.equals(payload) | fraction.equals(payload | quiet))
        }));
        let fraction = (is_inherited & !fraction.is_zero()).ite(fraction, quiet);
        float.to_bits(terms.join([
            fraction,
            !terms.number(width - 1 - length, 0),
            wanted.extract(width - 1, 1),
        ]))
    }

    /// With `nsz`, a zero may have either sign.
    fn with_either_zero(&self, bits: Term<'t>, flags: Flags, format: FloatFormat) -> Term<'t> {
        if !flags.contains(Flags::NSZ) {
            return bits;
        }
        let float = bits.as_float(format);
        let zero = self.latitude(float).ite(self.terms.int(Int::signed_min(format.bits())), bits.like(0));
        let is_zero = test("fp.isZero", &[float]);
        match bits.parts(Op::ToBits) {
            Some([_, nan]) => is_zero.ite(zero.as_float(format), float).to_bits(nan),
            None => is_zero.ite(zero, bits),
        }
    }

    fn breaks_flags(&self, bits: Term<'t>, flags: Flags, format: FloatFormat) -> Term<'t> {
        let broken = [(Flags::NNAN, "fp.isNaN"), (Flags::NINF, "fp.isInfinite")].into_iter();
        self.terms
            .any(broken.filter(|it| flags.contains(it.0)).map(|it| test(it.1, &[bits.as_float(format)])))
    }

    fn flagged(&self, lane: Lane<'t>, flags: Flags, format: FloatFormat) -> Lane<'t> {
        let poison = lane.poison | self.breaks_flags(lane.bits, flags, format);
        Lane::new(self.with_either_zero(lane.bits, flags, format), poison)
    }

    /// The flags of a `phi`, a `select` or a call, which concern its result.
    pub fn with_float_flags(&self, inst: Inst, lanes: Lanes<'t>) -> Encoded<Lanes<'t>> {
        let flags = self.ctx[inst].flags;
        if flags.is_empty() {
            return Ok(lanes);
        }
        let format = self.format_of(self.ctx[inst].ty)?;
        Ok(lanes.into_iter().map(|lane| self.flagged(lane, flags, format)).collect())
    }

    /// Each flag that allows rewriting gives a run the choice of some other function of the operands.
    fn rewritten(
        &self,
        name: &str,
        flags: Flags,
        exact: Term<'t>,
        format: FloatFormat,
        operands: &[Term<'t>],
    ) -> Term<'t> {
        let allowed = flags & (Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN);
        allowed.separate_words().fold(exact, |result, flag| {
            self.world.approximate(format!("the flag {flag}"));
            let other = self.terms.apply(format!("{name} {flag}"), operands, format.bits()).as_float(format);
            self.latitude(other).ite(other, result)
        })
    }

    /// An opcode or an intrinsic, by its name, whose first operand and result are floats of one format.
    pub(super) fn float_operation(
        &self,
        name: &str,
        flags: Flags,
        format: FloatFormat,
        lanes: &[Lane<'t>],
    ) -> Encoded<Lane<'t>> {
        let (terms, count) = (self.terms, if matches!(name, "powi" | "ldexp") { 1 } else { lanes.len() });
        let mut bits: Vec<_> = lanes.iter().map(|it| it.bits).collect();
        let poison = terms.any(lanes.iter().map(|it| it.poison))
            | terms.any(bits[..count].iter().map(|&it| self.breaks_flags(it, flags, format)));
        // Elsewhere the sign of a zero operand shows only in that of a zero result.
        if matches!(name, "fdiv" | "copysign") || OPAQUE.contains(&name) {
            bits[..count].iter_mut().for_each(|it| *it = self.with_either_zero(*it, flags, format));
        }
        let top = format.bits() - 1;
        let result = match name {
            "fneg" => with_sign(bits[0], "fp.neg", |sign| !sign),
            "fabs" => with_sign(bits[0], "fp.abs", |sign| sign.like(0)),
            "copysign" => bits[1].extract(top, 1).concat(bits[0].extract(0, top)),
            _ => {
                let exact = self.exact_result(name, format, &bits, count)?;
                let operands: Vec<_> = bits[..count].iter().map(|&it| (it, format)).collect();
                let result =
                    self.result_bits(self.rewritten(name, flags, exact, format, &bits), format, &operands);
                match (name, result.parts(Op::ToBits)) {
                    ("canonicalize", Some([float, nan])) => {
                        float.to_bits(nan | terms.int(Int::one(top + 1).shl(format.precision() - 2)))
                    }
                    _ => result,
                }
            }
        };
        Ok(self.flagged(Lane::new(result, poison), flags, format))
    }

    fn exact_result(
        &self,
        name: &str,
        format: FloatFormat,
        bits: &[Term<'t>],
        count: usize,
    ) -> Encoded<Term<'t>> {
        let floats: Vec<_> = bits[..count].iter().map(|it| it.as_float(format)).collect();
        let operation = match name {
            "fadd" => "fp.add RNE",
            "fsub" => return Ok(compute("fp.add RNE", &[floats[0], compute("fp.neg", &floats[1..])])),
            "fmul" => "fp.mul RNE",
            "fdiv" => "fp.div RNE",
            "fma" => "fp.fma RNE",
            "sqrt" => "fp.sqrt RNE",
            "floor" => "fp.roundToIntegral RTN",
            "ceil" => "fp.roundToIntegral RTP",
            "trunc" => "fp.roundToIntegral RTZ",
            "round" => "fp.roundToIntegral RNA",
            "rint" | "nearbyint" | "roundeven" => "fp.roundToIntegral RNE",
            "canonicalize" => return Ok(floats[0]),
            "fmuladd" => {
                let fused = compute("fp.fma RNE", &floats);
                let apart = compute("fp.add RNE", &[compute("fp.mul RNE", &floats[..2]), floats[2]]);
                return Ok(self.latitude(fused).ite(fused, apart));
            }
            "minimum" | "maximum" | "minimumnum" | "maximumnum" | "minnum" | "maxnum" => {
                return Ok(self.extreme(name, format, bits));
            }
            _ if OPAQUE.contains(&name) => {
                self.world.approximate(format!("the values of {name}"));
                let zero = bits[0].like(0);
                let plain = floats.iter().map(|&it| it.to_bits(!zero));
                let operands: Vec<_> = plain.chain(bits[count..].iter().copied()).collect();
                return Ok(self.terms.apply(name, &operands, format.bits()).as_float(format));
            }
            _ => return Err(format!("llvm.{name}")),
        };
        Ok(compute(operation, &floats))
    }

    fn extreme(&self, name: &str, format: FloatFormat, bits: &[Term<'t>]) -> Term<'t> {
        let (a, b) = (bits[0].as_float(format), bits[1].as_float(format));
        let (is_loose, is_least) = (name.len() == "minnum".len(), name.starts_with("min"));
        let tie = if is_loose { self.latitude(a) } else { test("fp.isNegative", &[a]) };
        let a_is_less = test("fp.eq", &[a, b]).ite(tie, test("fp.lt", &[a, b]));
        let picked = if is_least { a_is_less.ite(a, b) } else { a_is_less.ite(b, a) };
        let nan = is_nan(a).ite(a, b);
        if !name.ends_with("num") {
            return (is_nan(a) | is_nan(b)).ite(nan, picked);
        }
        let number = is_nan(a).ite(b, is_nan(b).ite(a, picked));
        let signals = is_signaling(bits[0], format) | is_signaling(bits[1], format);
        if is_loose { (signals & self.latitude(b)).ite(nan, number) } else { number }
    }

    /// The fraction and the exponent, which has `width` bits.
    pub(super) fn frexp(&self, lane: Lane<'t>, format: FloatFormat, width: u32) -> (Lane<'t>, Lane<'t>) {
        let (terms, float, length) = (self.terms, lane.bits.as_float(format), format.precision() - 1);
        let (field, half) = (format.bits() - 1 - length, format.max_exponent() as u64 - 1);
        // Scaling a subnormal up makes it normal, and is exact.
        let scale = Float::from_f64(format, 1.0).0.ldexp(length as i32);
        let scale = terms.int(Int::from_u128(format.bits(), scale.bits())).as_float(format);
        let is_small = test("fp.isSubnormal", &[float]);
        let bits =
            is_small.ite(compute("fp.mul RNE", &[float, scale]).to_bits(!lane.bits.like(0)), lane.bits);
        let fraction = terms.join([
            bits.extract(0, length),
            terms.number(field, half),
            bits.extract(format.bits() - 1, 1),
        ]);
        let bias = is_small.ite(terms.number(32, half + u64::from(length)), terms.number(32, half));
        let exponent = (bits.extract(length, field).resize(32, false) - bias).resize(width, true);
        let is_ordinary = is_small | test("fp.isNormal", &[float]);
        let any = self.choose(Kind::Frozen, Origin::Latitude, Sort::Bits(width), Some(float));
        let exponent = is_ordinary.ite(exponent, test("fp.isZero", &[float]).ite(any.like(0), any));
        let fraction = is_ordinary.ite(fraction, self.result_bits(float, format, &[(lane.bits, format)]));
        (Lane::new(fraction, lane.poison), Lane::new(exponent, lane.poison))
    }

    pub(super) fn fcmp(
        &self,
        predicate: FloatPredicate,
        flags: Flags,
        format: FloatFormat,
        x: Lane<'t>,
        y: Lane<'t>,
    ) -> Lane<'t> {
        let (a, b) = (x.bits.as_float(format), y.bits.as_float(format));
        let cases =
            [test("fp.eq", &[a, b]), test("fp.lt", &[b, a]), test("fp.lt", &[a, b]), is_nan(a) | is_nan(b)];
        let holds =
            self.terms.any((0..4).filter(|bit| predicate as usize >> bit & 1 == 1).map(|bit| cases[bit]));
        let broken = self.breaks_flags(x.bits, flags, format) | self.breaks_flags(y.bits, flags, format);
        Lane::new(holds.as_bit(), x.poison | y.poison | broken)
    }

    /// The result of `fptosi` or `fptoui`, and that of the intrinsic which saturates.
    pub(super) fn float_to_int(
        &self,
        lane: Lane<'t>,
        format: FloatFormat,
        width: u32,
        signed: bool,
    ) -> (Lane<'t>, Lane<'t>) {
        let (terms, float) = (self.terms, lane.bits.as_float(format));
        let constant = |value: Float| terms.int(Int::from_u128(format.bits(), value.bits())).as_float(format);
        let limit = Float::from_f64(format, 1.0).0.ldexp((width - u32::from(signed)) as i32);
        let least = if signed { limit.neg() } else { Float::zero(format) };
        let whole = compute("fp.roundToIntegral RTZ", &[float]);
        let fits = test("fp.leq", &[constant(least), whole])
            & test("fp.lt", &[whole, constant(limit)])
            & !test("fp.isInfinite", &[float]);
        let converted =
            float.convert(if signed { "fp.to_sbv" } else { "fp.to_ubv" }, "RTZ", Sort::Bits(width));
        let zero = terms.number(width, 0);
        let lowest = if signed { terms.int(Int::signed_min(width)) } else { zero };
        let nearest = is_nan(float).ite(zero, test("fp.isNegative", &[float]).ite(lowest, !lowest));
        (
            Lane::new(fits.ite(converted, zero), lane.poison | !fits),
            Lane::new(fits.ite(converted, nearest), lane.poison),
        )
    }

    pub(super) fn int_to_float(&self, lane: Lane<'t>, format: FloatFormat, signed: bool) -> Lane<'t> {
        // Solvers differ on a signed integer of one bit.
        let number = lane.bits.resize(lane.bits.width().max(2), signed);
        let float =
            number.convert(if signed { "to_fp" } else { "to_fp_unsigned" }, "RNE", Sort::Float(format));
        Lane::new(float.to_bits(!self.terms.number(format.bits(), 0)), lane.poison)
    }

    pub(super) fn resize_float(
        &self,
        lane: Lane<'t>,
        flags: Flags,
        from: FloatFormat,
        to: FloatFormat,
    ) -> Lane<'t> {
        let exact = lane.bits.as_float(from).convert("to_fp", "RNE", Sort::Float(to));
        let bits = self.result_bits(
            self.rewritten("resize", flags, exact, to, &[lane.bits]),
            to,
            &[(lane.bits, from)],
        );
        self.flagged(Lane::new(bits, lane.poison | self.breaks_flags(lane.bits, flags, from)), flags, to)
    }
}
