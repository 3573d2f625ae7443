//! `math.h`, and the arithmetic of `stdlib.h`.

use super::{LibraryFunction, function, int};
use crate::interp::cell::{Cell, Lane};
use crate::interp::memory::Access;
use crate::interp::stop::{Outcome, undefined};
use crate::interp::world::World;
use crate::ir::fold::LaneIntrinsic;
use crate::num::Float;

macro_rules! unary {
    ($double:path, $single:path) => {
        LaneIntrinsic::Approximate(|x, _| $double(x), |x, _| $single(x))
    };
}

/// A function that only computes, for any suffix of `name`: the operation, and the letters of its
/// signature, with `f` for the float type.
pub(crate) fn math_function(name: &str) -> Option<(&'static LaneIntrinsic, &'static str)> {
    plain_math(name).or_else(|| plain_math(name.strip_suffix(['f', 'l'])?))
}

fn plain_math(name: &str) -> Option<(&'static LaneIntrinsic, &'static str)> {
    let intrinsic = |name, signature| Some((&LaneIntrinsic::named(name)?[0], signature));
    match name {
        "fabs" | "sqrt" | "floor" | "ceil" | "trunc" | "round" | "roundeven" | "rint" | "nearbyint"
        | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2"
        | "exp10" | "log" | "log2" | "log10" => intrinsic(name, "f:f"),
        "pow" | "atan2" | "copysign" => intrinsic(name, "f:ff"),
        "fma" => intrinsic(name, "f:fff"),
        "lround" | "llround" | "lrint" | "llrint" => intrinsic(name, "i:f"),
        "ldexp" | "scalbn" => intrinsic("ldexp", "f:fi"),
        "fmin" => intrinsic("minnum", "f:ff"),
        "fmax" => intrinsic("maxnum", "f:ff"),
        "fmod" => Some((&LaneIntrinsic::FloatBinary(Float::rem), "f:ff")),
        "hypot" => Some((&LaneIntrinsic::Approximate(f64::hypot, f32::hypot), "f:ff")),
        "fdim" => Some((&LaneIntrinsic::Approximate(libm::fdim, libm::fdimf), "f:ff")),
        "remainder" => Some((&LaneIntrinsic::Approximate(libm::remainder, libm::remainderf), "f:ff")),
        "nextafter" => Some((&LaneIntrinsic::Approximate(libm::nextafter, libm::nextafterf), "f:ff")),
        "cbrt" => Some((&unary!(f64::cbrt, f32::cbrt), "f:f")),
        "expm1" => Some((&unary!(f64::exp_m1, f32::exp_m1), "f:f")),
        "log1p" => Some((&unary!(f64::ln_1p, f32::ln_1p), "f:f")),
        "asinh" => Some((&unary!(libm::asinh, libm::asinhf), "f:f")),
        "acosh" => Some((&unary!(libm::acosh, libm::acoshf), "f:f")),
        "atanh" => Some((&unary!(libm::atanh, libm::atanhf), "f:f")),
        "erf" => Some((&unary!(libm::erf, libm::erff), "f:f")),
        "erfc" => Some((&unary!(libm::erfc, libm::erfcf), "f:f")),
        "tgamma" => Some((&unary!(libm::tgamma, libm::tgammaf), "f:f")),
        "lgamma" => Some((&unary!(libm::lgamma, libm::lgammaf), "f:f")),
        _ => None,
    }
}

/// The functions that `math_function` can't describe.
pub(super) fn named(name: &str) -> Option<LibraryFunction> {
    match name {
        "abs" => function("i:i", |_, args| absolute((args[0].bits as i32).checked_abs().map(i64::from))),
        "labs" | "llabs" => function("i:i", |_, args| absolute((args[0].bits as i64).checked_abs())),
        "ffs" | "ffsl" | "ffsll" => {
            function("i:i", |_, args| int(((args[0].bits.trailing_zeros() + 1) % 65).into()))
        }
        "fls" | "flsl" | "flsll" => {
            function("i:i", |_, args| int((64 - args[0].bits.leading_zeros()).into()))
        }
        "isascii" => function("i:i", |_, args| int((args[0].bits < 128).into())),
        "toascii" => function("i:i", |_, args| int((args[0].bits & 127) as i64)),
        // As C's conventions return it: the quotient and the remainder in one word.
        "div" => function("i:ii", |_, args| {
            let (numerator, denominator) = (args[0].bits as i32, args[1].bits as i32);
            match numerator.checked_div(denominator) {
                Some(quotient) => int(i64::from(numerator % denominator) << 32 | i64::from(quotient as u32)),
                None => undefined("div divides by zero, or overflows"),
            }
        }),
        "frexp" => function("d:dp", |world, args| {
            let (fraction, power) = libm::frexp(f64::from_bits(args[0].bits));
            split(world, fraction.to_bits(), args[1], 32, u64::from(power as u32))
        }),
        "frexpf" => function("f:fp", |world, args| {
            let (fraction, power) = libm::frexpf(f32::from_bits(args[0].bits as u32));
            split(world, fraction.to_bits().into(), args[1], 32, u64::from(power as u32))
        }),
        "modf" => function("d:dp", |world, args| {
            let (fraction, whole) = libm::modf(f64::from_bits(args[0].bits));
            split(world, fraction.to_bits(), args[1], 64, whole.to_bits())
        }),
        "modff" => function("f:fp", |world, args| {
            let (fraction, whole) = libm::modff(f32::from_bits(args[0].bits as u32));
            split(world, fraction.to_bits().into(), args[1], 32, whole.to_bits().into())
        }),
        _ => None,
    }
}

fn absolute(magnitude: Option<i64>) -> Outcome<Cell> {
    magnitude.map_or_else(|| undefined("the absolute value of the least integer overflows"), int)
}

/// Stores one part of a number, and returns the other.
fn split(world: &mut World, returned: u64, to: Cell, width: u32, stored: u64) -> Outcome<Cell> {
    let place = world.locate(to, (width / 8).into(), 1, Access::Write)?;
    world.memory.write_lane(place, Lane::Int(width), &[Cell::exact(stored)]);
    Ok(Cell::exact(returned))
}
