//! Written by `tools/maths/fit_maths.py`. Polynomials start with their constant terms.
#![allow(clippy::approx_constant)]

/// Below this, `tanh` is a polynomial.
pub const TANH_LIMIT: f64 = 0.625;

/// A sum of parts that have [53, 53] bits.
#[rustfmt::skip]
pub const LN_2_DOUBLE: [f64; 2] = [
    0.6931471805599453,
    2.3190468138462996e-17,
];

/// A sum of parts that have [24, 24] bits.
#[rustfmt::skip]
pub const LN_2_FLOAT: [f64; 2] = [
    0.6931471824645996,
    -1.9046542121259336e-09,
];

/// A sum of parts that have [42, 53] bits.
#[rustfmt::skip]
pub const SHORT_LN_2: [f64; 2] = [
    0.6931471805598903,
    5.497923018708371e-14,
];

/// A sum of parts that have [53, 33, 53] bits.
#[rustfmt::skip]
pub const HALF_PI_DOUBLE: [f64; 3] = [
    1.5707963267948966,
    6.12323399538461e-17,
    3.5215598651832e-27,
];

/// A sum of parts that have [24, 11, 24] bits.
#[rustfmt::skip]
pub const HALF_PI_FLOAT: [f64; 3] = [
    1.5707963705062866,
    -4.371395334601402e-08,
    2.5633440682570896e-12,
];

/// A sum of parts that have [53, 53] bits.
#[rustfmt::skip]
pub const TWO_THIRDS: [f64; 2] = [
    0.6666666666666666,
    3.700743415417188e-17,
];

pub const TWO_OVER_PI_SCALE: i64 = 1216;
/// `2^TWO_OVER_PI_SCALE * 2 / pi`, with its lowest word first.
pub const TWO_OVER_PI: [u64; 21] = [
    0x56033046fc7b6bab,
    0x6bfb5fb11f8d5d08,
    0x3d0739f78a5292ea,
    0x7527bac7ebe5f17b,
    0x4f463f669e5fea2d,
    0x6d367ecf27cb09b7,
    0xef2f118b5a0a6d1f,
    0x1ff897ffde05980f,
    0x9c845f8bbdf9283b,
    0x3991d639835339f4,
    0xe99c7026b45f7e41,
    0xe88235f52ebb4484,
    0xfe1deb1cb129a73e,
    0x06492eea09d1921c,
    0xb7246e3a424dd2e0,
    0xfe5163abdebbc561,
    0xdb6295993c439041,
    0xfc2757d1f534ddc0,
    0xa2f9836e4e441529,
    0x0000000000000000,
    0x0000000000000000,
];

/// `exp(r) = 1 + r + r^2 P(r)`, to 57.9 bits.
#[rustfmt::skip]
pub const EXP_DOUBLE: [f64; 10] = [
    0.5000000000000011,
    0.16666666666666452,
    0.04166666666652805,
    0.008333333333476646,
    0.001388888894399781,
    0.00019841269535804138,
    2.4801492796222403e-05,
    2.7557565501984963e-06,
    2.763034571883276e-07,
    2.5005576390186908e-08,
];

/// `exp(r) = 1 + r + r^2 P(r)`, to 28.2 bits.
#[rustfmt::skip]
pub const EXP_FLOAT: [f64; 5] = [
    0.4999999403953552,
    0.1666652113199234,
    0.04166827350854874,
    0.00836868304759264,
    0.001382005400955677,
];

/// `2 atanh(s) = 2 s + s^3 P(s^2)`, to 59.5 bits.
#[rustfmt::skip]
pub const LOG_DOUBLE: [f64; 7] = [
    0.6666666666666735,
    0.39999999999408736,
    0.2857142874391388,
    0.22222198398572138,
    0.18183574238332664,
    0.15313777269601553,
    0.14798867930367174,
];

/// `2 atanh(s) = 2 s + s^3 P(s^2)`, to 30.2 bits.
#[rustfmt::skip]
pub const LOG_FLOAT: [f64; 3] = [
    0.6666677594184875,
    0.39977553486824036,
    0.2987212836742401,
];

/// `2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2)`, to 73.3 bits.
#[rustfmt::skip]
pub const LOG_FOR_POW_DOUBLE: [f64; 8] = [
    0.39999999999999974,
    0.28571428571447044,
    0.2222222221707012,
    0.18181818927109764,
    0.15384553025195682,
    0.13336464266807488,
    0.11671860149325998,
    0.12013462966847532,
];

/// `2 atanh(s) = 2 s + s^3 P(s^2)`, to 37.6 bits.
#[rustfmt::skip]
pub const LOG_FOR_POW_FLOAT: [f64; 4] = [
    0.6666666563716452,
    0.4000033724140008,
    0.2853716845450591,
    0.23584979905080328,
];

/// `sin(r) = r + r^3 P(r^2)`, to 57.9 bits.
#[rustfmt::skip]
pub const SIN_DOUBLE: [f64; 6] = [
    -0.1666666666666663,
    0.00833333333332184,
    -0.0001984126982935855,
    2.7557313538529485e-06,
    -2.505073439272395e-08,
    1.5895433544638562e-10,
];

/// `sin(r) = r + r^3 P(r^2)`, to 27.9 bits.
#[rustfmt::skip]
pub const SIN_FLOAT: [f64; 3] = [
    -0.16666655242443085,
    0.008332187309861183,
    -0.00019517897453624755,
];

/// `cos(r) = 1 + r^2 P(r^2)`, to 63.9 bits.
#[rustfmt::skip]
pub const COS_DOUBLE: [f64; 7] = [
    -0.5,
    0.041666666666666595,
    -0.0013888888888873307,
    2.480158728896522e-05,
    -2.7557314203074866e-07,
    2.0875703138883957e-09,
    -1.1358616973179533e-11,
];

/// `cos(r) = 1 + r^2 P(r^2)`, to 33.0 bits.
#[rustfmt::skip]
pub const COS_FLOAT: [f64; 4] = [
    -0.5,
    0.04166664555668831,
    -0.0013887309469282627,
    2.4432327336398885e-05,
];

/// `tanh(r) = r + r^3 P(r^2)`, to 56.4 bits.
#[rustfmt::skip]
pub const TANH_DOUBLE: [f64; 11] = [
    -0.33333333333332854,
    0.13333333333261937,
    -0.05396825393119738,
    0.02186948757450037,
    -0.008863220981899367,
    0.0035919890075385547,
    -0.0014549580280890536,
    0.0005863137663374465,
    -0.00022855861622145786,
    7.713801552455692e-05,
    -1.60694672246736e-05,
];

/// `tanh(r) = r + r^3 P(r^2)`, to 27.7 bits.
#[rustfmt::skip]
pub const TANH_FLOAT: [f64; 5] = [
    -0.3333328068256378,
    0.13331405818462372,
    -0.05373651534318924,
    0.02062816731631756,
    -0.0056922961957752705,
];
