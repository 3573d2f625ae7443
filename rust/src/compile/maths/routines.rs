//! The routines themselves. They have no branches, so each lane's result rests on that lane alone.
//!
//! `tools/maths/check_maths.py` measures their errors.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E};

use super::constants::*;
use super::terms::Term;
use crate::ir::FloatPredicate::*;
use crate::ir::{Global, Intrinsic, Opcode, Type};

const INFINITY: f64 = f64::INFINITY;

struct Format {
    bits: i64,
    fraction_bits: i64,
    /// The bits of the square root of a half.
    root_of_half: i64,
    /// Outside these, `exp` gives zero or infinity.
    exp_range: [f64; 2],
    /// Up to this, the number of quarter turns times the second part of `half_pi` is exact.
    largest_angle: f64,
    ln_2: [f64; 2],
    half_pi: [f64; 3],
    exp: &'static [f64],
    log: &'static [f64],
    sin: &'static [f64],
    cos: &'static [f64],
    tanh: &'static [f64],
}

const DOUBLE: Format = Format {
    bits: 64,
    fraction_bits: 52,
    root_of_half: FRAC_1_SQRT_2.to_bits() as i64,
    exp_range: [-746.0, 710.0],
    largest_angle: 1.6e6,
    ln_2: LN_2_DOUBLE,
    half_pi: HALF_PI_DOUBLE,
    exp: &EXP_DOUBLE,
    log: &LOG_DOUBLE,
    sin: &SIN_DOUBLE,
    cos: &COS_DOUBLE,
    tanh: &TANH_DOUBLE,
};

const FLOAT: Format = Format {
    bits: 32,
    fraction_bits: 23,
    root_of_half: (FRAC_1_SQRT_2 as f32).to_bits() as i64,
    exp_range: [-104.0, 89.0],
    largest_angle: 1.2e4,
    ln_2: LN_2_FLOAT,
    half_pi: HALF_PI_FLOAT,
    exp: &EXP_FLOAT,
    log: &LOG_FLOAT,
    sin: &SIN_FLOAT,
    cos: &COS_FLOAT,
    tanh: &TANH_FLOAT,
};

impl Format {
    fn of(x: Term) -> &'static Format {
        if x.lane_type() == Type::FLOAT { &FLOAT } else { &DOUBLE }
    }

    fn bias(&self) -> i64 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    fn sign_bit(&self) -> i64 {
        -1 << (self.bits - 1)
    }

    fn least_normal(&self) -> f64 {
        f64::from_bits(((1024 - self.bias()) as u64) << 52)
    }

    /// The least number from which on all floats are integers.
    fn least_integral(&self) -> f64 {
        (1i64 << self.fraction_bits) as f64
    }
}

/// The integer nearest to `x * factor`; and a word whose low bits are that integer plus `offset`.
fn nearest<'a, 'c>(x: Term<'a, 'c>, factor: f64, offset: i64) -> (Term<'a, 'c>, Term<'a, 'c>) {
    let shift = 1.5 * Format::of(x).least_integral() + offset as f64;
    let shifted = x.fma(factor, shift);
    (shifted - shift, shifted.to_bits())
}

/// `exp(x)`, from `mantissa(n, r)`, which is to give `exp(x - n ln 2)`. `r` is that argument, but for the second part of
/// `ln 2`, and is exact.
fn scaled_exp<'a, 'c>(
    x: Term<'a, 'c>,
    mantissa: impl FnOnce(Term<'a, 'c>, Term<'a, 'c>) -> Term<'a, 'c>,
) -> Term<'a, 'c> {
    let format = Format::of(x);
    let (n, exponents) = nearest(x, LOG2_E, 2 * format.bias());
    // Two powers of two reach both ends of the range, and the subnormal numbers too.
    let first = exponents >> 1 << format.fraction_bits;
    let second = (exponents << format.fraction_bits) - first;
    let vanishes = x.is(Olt, format.exp_range[0]);
    // Some processors take long to underflow.
    let result =
        mantissa(n, n.fma(-format.ln_2[0], x)) * first.unless(vanishes, 0).to_float() * second.to_float();
    result.unless(vanishes, 0.0).unless(x.is(Ogt, format.exp_range[1]), INFINITY)
}

/// For `|r| <= ln(2) / 2`.
fn exp_minus_one<'a, 'c>(r: Term<'a, 'c>, coefficients: &[f64]) -> Term<'a, 'c> {
    (r * r).fma(r.polynomial(coefficients), r)
}

pub fn exp<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    let format = Format::of(x);
    scaled_exp(x, |n, r| exp_minus_one(n.fma(-format.ln_2[1], r), format.exp) + 1.0)
}

pub fn tanh<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    /// From here on the result is 1.
    const FLAT: f64 = 20.0;
    let (format, size, square) = (Format::of(x), x.abs(), x * x);
    let near_zero = (square * size).fma(square.polynomial(format.tanh), size);
    // 1 - 2 / (exp(2 x) + 1)
    let limited = size.unless(size.is(Ogt, FLAT), FLAT);
    let twice = limited + limited;
    let (n, exponent) = nearest(twice, LOG2_E, format.bias());
    let p = exp_minus_one(n.fma(-format.ln_2[1], n.fma(-format.ln_2[0], twice)), format.exp);
    let power = (exponent << format.fraction_bits).to_float();
    let further_out = x.like(-2.0) / power.fma(p, power + 1.0) + 1.0;
    let result = further_out.blend(size.is(Olt, TANH_LIMIT), near_zero);
    (result.to_bits() | x.to_bits() & format.sign_bit()).to_float()
}

/// `e` and `f`, where `x = 2^e (1 + f)` and `1 + f` is within a factor of `sqrt(2)` of 1. For a positive normal number.
fn split_normal<'a, 'c>(x: Term<'a, 'c>) -> (Term<'a, 'c>, Term<'a, 'c>) {
    let format @ &Format { fraction_bits, root_of_half, .. } = Format::of(x);
    let moved = x.to_bits() + ((format.bias() << fraction_bits) - root_of_half);
    let exponent = (moved >> fraction_bits | (format.bias() + fraction_bits) << fraction_bits).to_float();
    let mantissa = ((moved & ((1 << fraction_bits) - 1)) + root_of_half).to_float();
    (exponent - (format.least_integral() + format.bias() as f64), mantissa - 1.0)
}

/// The same, for a subnormal number too.
fn split_positive<'a, 'c>(x: Term<'a, 'c>) -> (Term<'a, 'c>, Term<'a, 'c>) {
    let format = Format::of(x);
    let is_tiny = x.is(Olt, format.least_normal());
    let (e, f) = split_normal(x.unless(is_tiny, x * format.least_integral()));
    (e.unless(is_tiny, e - format.fraction_bits as f64), f)
}

/// `e ln 2 + log(1 + f)`. With `s = f / (2 + f)`, the second term is `2 atanh(s)`, and `2 s = f - s f`.
fn log_of_parts<'a, 'c>((e, f): (Term<'a, 'c>, Term<'a, 'c>), coefficients: &[f64]) -> Term<'a, 'c> {
    let (ln_2, s) = (Format::of(f).ln_2, f / (f + 2.0));
    let square = s * s;
    let correction = s.fma(square.fma(square.polynomial(coefficients), -f), e * ln_2[1]);
    e.fma(ln_2[0], f + correction)
}

/// `logarithm`, but for an `x` that is zero, infinite or a NaN.
fn log_at_ends<'a, 'c>(x: Term<'a, 'c>, logarithm: Term<'a, 'c>) -> Term<'a, 'c> {
    logarithm.unless(x.is(Uge, INFINITY), x + x).unless(x.is(Oeq, 0.0), -INFINITY)
}

pub fn log<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    log_at_ends(x, log_of_parts(split_positive(x), Format::of(x).log)).unless(x.is(Olt, 0.0), f64::NAN)
}

/// Whether it is anything but a positive normal number.
fn is_unusual<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    x.is(Ult, Format::of(x).least_normal()) | x.is(Oeq, INFINITY)
}

/// What `log` gives, and whether it fails to.
pub fn usual_log<'a, 'c>(x: Term<'a, 'c>) -> (Term<'a, 'c>, Term<'a, 'c>) {
    (log_of_parts(split_normal(x), Format::of(x).log), is_unusual(x))
}

/// Whether `sine` can't reduce this angle.
pub fn is_large_angle<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    x.abs().is(Ogt, Format::of(x).largest_angle)
}

/// `sin(x)`, or `cos(x)`, which is the sine a quarter turn further on.
pub fn sine<'a, 'c>(x: Term<'a, 'c>, is_cosine: bool) -> Term<'a, 'c> {
    let (format, size) = (Format::of(x), x.abs());
    let (n, quarter) = nearest(size, FRAC_2_PI, is_cosine.into());
    // `size - n pi / 2 = r + rest`. Only `r` and the last step are rounded.
    let [first, second, third] = format.half_pi.map(|part| -part);
    let rough = n.fma(first, size);
    let r = n.fma(second, rough);
    sine_of_reduced(x, is_cosine, quarter, (r, n.fma(third, n.fma(second, rough - r))))
}

/// As `sine`, for one finite double of at least 1. `table` holds `TWO_OVER_PI`.
pub fn sine_of_large<'a, 'c>(x: Term<'a, 'c>, is_cosine: bool, table: Global) -> Term<'a, 'c> {
    let low_bits = |count: u32| (1i64 << count) - 1;
    let bits = x.abs().to_bits();
    let mantissa = bits & low_bits(52) | 1 << 52;
    // Only 192 bits of `2 / pi` matter: those above make whole turns, and those below are too small.
    let shift = bits.like(TWO_OVER_PI_SCALE - 190 + 1075) - (bits >> 52);
    let (words, within) = ([0, 1, 2, 3].map(|it| ((shift >> 6) + it).look_up(table)), shift & 63);
    let [low, middle, high] = [0, 1, 2].map(|it| words[it] >> within | words[it + 1] << 1 << (within ^ 63));
    let wide = |it: Term<'a, 'c>| it.cast(Opcode::ZExt, Type::I128);
    let carried = wide(mantissa) * wide(middle) + ((wide(mantissa) * wide(low)) >> 64);
    let [lower, carry] = [carried, carried >> 64].map(|it| it.cast(Opcode::Trunc, Type::I64));
    // The quarter turns plus a half: two bits before the point, and the rest after it, going on in `lower`.
    let upper = mantissa * high + carry + (1 << 61);
    let scaled = |it: Term<'a, 'c>, places: i32| it.cast(Opcode::SiToFp, Type::DOUBLE) * 0.5f64.powi(places);
    let first = scaled((upper & low_bits(62)) >> 20, 42) - 0.5;
    let (rough, rough_rest) = exact_sum(first, scaled((upper & low_bits(20)) << 23 | lower >> 41, 85));
    let (fraction, fraction_rest) = exact_sum(rough, scaled(lower & low_bits(41), 126));
    let (r, r_rest) = exact_product(fraction, x.like(DOUBLE.half_pi[0]));
    let rest = (rough_rest + fraction_rest).fma(DOUBLE.half_pi[0], fraction.fma(DOUBLE.half_pi[1], r_rest));
    sine_of_reduced(x, is_cosine, (upper >> 62) + i64::from(is_cosine), exact_sum(r, rest))
}

/// `r + rest` is what is left of `|x|` after as many quarter turns as the low bits of `quarter` say.
fn sine_of_reduced<'a, 'c>(
    x: Term<'a, 'c>,
    is_cosine: bool,
    quarter: Term<'a, 'c>,
    (r, rest): (Term<'a, 'c>, Term<'a, 'c>),
) -> Term<'a, 'c> {
    let (format, square) = (Format::of(x), r * r);
    let sin = r + (square * r).fma(square.polynomial(format.sin), rest);
    let cos = square.fma(square.polynomial(format.cos), 1.0);
    let result = sin.blend((quarter << (format.bits - 1)).has_sign(), cos);
    let half_turns = quarter << (format.bits - 2);
    let sign = if is_cosine { half_turns } else { half_turns ^ x.to_bits() };
    (result.to_bits() ^ sign & format.sign_bit()).to_float()
}

/// `a + b` as a rounded sum and its error, where `a` is zero or the larger in size.
fn exact_sum<'a, 'c>(a: Term<'a, 'c>, b: Term<'a, 'c>) -> (Term<'a, 'c>, Term<'a, 'c>) {
    let sum = a + b;
    (sum, a - sum + b)
}

fn exact_product<'a, 'c>(a: Term<'a, 'c>, b: Term<'a, 'c>) -> (Term<'a, 'c>, Term<'a, 'c>) {
    let product = a * b;
    (product, a.fma(b, -product))
}

/// As `log_of_parts`, as a sum of two doubles that is good to about 64 bits.
fn long_log<'a, 'c>((e, f): (Term<'a, 'c>, Term<'a, 'c>)) -> (Term<'a, 'c>, Term<'a, 'c>) {
    let (divisor, divisor_rest) = exact_sum(f.like(2.0), f);
    let inverse = f.like(1.0) / divisor;
    let s = f * inverse;
    let s_rest = (-s).fma(divisor_rest, (-s).fma(divisor, f)) * inverse;
    let (square, square_rest) = exact_product(s, s);
    let (cube, cube_rest) = exact_product(square, s);
    let (third, third_rest) = exact_product(cube, f.like(TWO_THIRDS[0]));
    let (linear, linear_rest) = exact_sum(e * SHORT_LN_2[0], s + s);
    let (cubic, cubic_rest) = exact_sum(linear, third);
    // The slope of `2 atanh(s)` is `2 / (1 - s^2)`.
    let of_s_rest = s_rest.fma(square.fma(square, square), s_rest);
    let of_third = square_rest.fma(s, cube_rest).fma(TWO_THIRDS[0], third_rest);
    let rests = of_s_rest.fma(2.0, e.fma(SHORT_LN_2[1], of_third)) + (linear_rest + cubic_rest);
    exact_sum(cubic, cube.fma(square.fma(square.polynomial(&LOG_FOR_POW_DOUBLE), TWO_THIRDS[1]), rests))
}

/// `exp(y log(x) - n ln 2)`, given the rounded product's `n` and `r` as by `scaled_exp`, and what that product lacks.
fn mantissa_of_power<'a, 'c>(n: Term<'a, 'c>, r: Term<'a, 'c>, product_rest: Term<'a, 'c>) -> Term<'a, 'c> {
    let (linear, linear_rest) = exact_sum(r.like(1.0), r);
    let tail = (r * r).fma(r.polynomial(DOUBLE.exp), linear_rest);
    linear + (linear + tail).fma(n.fma(-DOUBLE.ln_2[1], product_rest), tail)
}

fn positive_double_power<'a, 'c>(x: Term<'a, 'c>, y: Term<'a, 'c>) -> Term<'a, 'c> {
    let (logarithm, logarithm_rest) = long_log(split_positive(x));
    let (product, product_rest) = exact_product(y, log_at_ends(x, logarithm));
    scaled_exp(product, |n, r| mantissa_of_power(n, r, y.fma(logarithm_rest, product_rest)))
}

/// A float's power is worked out in doubles, with polynomials that are just long enough.
fn log_of_widened<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    let (e, f) = split_normal(x);
    let s = f / (f + 2.0);
    let square = s * s;
    s.fma(square.fma(square.polynomial(&LOG_FOR_POW_FLOAT), 2.0), e * DOUBLE.ln_2[0])
}

fn narrowed_exp<'a, 'c>(x: Term<'a, 'c>) -> Term<'a, 'c> {
    let (n, exponent) = nearest(x, LOG2_E, DOUBLE.bias());
    let (power, r) = ((exponent << DOUBLE.fraction_bits).to_float(), n.fma(-DOUBLE.ln_2[0], x));
    power.fma(exp_minus_one(r, FLOAT.exp), power).cast(Opcode::FpTrunc, Type::FLOAT)
}

fn positive_float_power<'a, 'c>(x: Term<'a, 'c>, y: Term<'a, 'c>) -> Term<'a, 'c> {
    let [x, y] = [x, y].map(|it| it.cast(Opcode::FpExt, Type::DOUBLE));
    let (product, [low, high]) = (y * log_at_ends(x, log_of_widened(x)), FLOAT.exp_range);
    let product = product.unless(product.is(Olt, low), low);
    narrowed_exp(product.unless(product.is(Ogt, high), high))
}

/// `power`, but `x * x` for an exponent of 2, as where that is known before the program runs.
fn with_exact_square<'a, 'c>(x: Term<'a, 'c>, y: Term<'a, 'c>, power: Term<'a, 'c>) -> Term<'a, 'c> {
    if y.uniform_number().is_some_and(|it| it != 2.0) {
        return power;
    }
    // Some processors take long to underflow, so no other lane is squared.
    let is_square = y.is(Oeq, 2.0);
    power.unless(is_square, x * x.like(0.0).unless(is_square, x))
}

/// What `pow` gives, and whether it fails to. Leaving squares out costs other powers less than a choice would.
pub fn usual_pow<'a, 'c>(x: Term<'a, 'c>, y: Term<'a, 'c>) -> (Term<'a, 'c>, Term<'a, 'c>) {
    /// Up to this, `exp` gives a normal double either way.
    const MODERATE: f64 = 700.0;
    if x.lane_type() == Type::FLOAT {
        let [x, y] = [x, y].map(|it| it.cast(Opcode::FpExt, Type::DOUBLE));
        let product = y * log_of_widened(x);
        return (narrowed_exp(product), is_unusual(x) | product.abs().is(Ugt, MODERATE) | y.is(Oeq, 2.0));
    }
    let (logarithm, logarithm_rest) = long_log(split_normal(x));
    let (product, product_rest) = exact_product(y, logarithm);
    let (n, exponent) = nearest(product, LOG2_E, DOUBLE.bias());
    let mantissa = mantissa_of_power(n, n.fma(-DOUBLE.ln_2[0], product), y.fma(logarithm_rest, product_rest));
    (
        mantissa * (exponent << DOUBLE.fraction_bits).to_float(),
        is_unusual(x) | product.abs().is(Ugt, MODERATE) | y.is(Oeq, 2.0),
    )
}

pub fn pow<'a, 'c>(x: Term<'a, 'c>, y: Term<'a, 'c>) -> Term<'a, 'c> {
    let (size, half) = (x.abs(), y * 0.5);
    let power = if x.lane_type() == Type::FLOAT {
        positive_float_power(size, y)
    } else {
        positive_double_power(size, y)
    };
    let [whole, whole_half] = [y, half].map(|it| it.apply(Intrinsic::Roundeven));
    let is_odd = whole.is(Oeq, y) & whole_half.is(Une, half);
    let signed = power.unless(is_odd, (power.to_bits() | x.to_bits() & Format::of(x).sign_bit()).to_float());
    let is_complex = whole.is(Une, y) & x.is(Olt, 0.0) & x.is(Ogt, -INFINITY);
    let is_one = y.is(Oeq, 0.0) | x.is(Oeq, 1.0) | x.is(Oeq, -1.0) & y.abs().is(Oeq, INFINITY);
    with_exact_square(x, y, signed.unless(is_complex, f64::NAN).unless(is_one, 1.0))
}
