//! Integers against unbounded arithmetic; floats against the hardware and exact algebra.

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Direction, Float, FloatFormat, Int, Rounding};

fn int_of_width(width: u32) -> impl Strategy<Value = Int> {
    let bytes = prop::collection::vec(any::<u8>(), 40);
    prop_oneof![
        bytes.prop_map(move |bytes| Int::from_le_bytes(width, &bytes)),
        (-3..4i64).prop_map(move |small| Int::from_i64(width, small)),
        (0..width, -1..2i64)
            .prop_map(move |(bit, step)| { Int::from_bigint(width, &((BigInt::one() << bit) + step)) }),
        Just(Int::signed_min(width)),
    ]
}

fn int_pair() -> impl Strategy<Value = (Int, Int)> {
    prop_oneof![1..300u32, 63..66u32, 127..130u32]
        .prop_flat_map(|width| (int_of_width(width), int_of_width(width)))
}

fn unsigned(value: &Int) -> BigInt {
    value.to_unsigned().into()
}

fn ieee_float() -> impl Strategy<Value = Float> {
    (0..6usize, any::<u128>()).prop_map(|(index, bits)| {
        let format = FloatFormat::ALL[index];
        let integer_bit = u128::from(format == FloatFormat::X86Fp80) << 63;
        Float::from_bits(format, bits | integer_bit).convert(FloatFormat::Fp128).0.convert(format).0
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integer_arithmetic_is_modular((a, b) in int_pair()) {
        let width = a.width();
        let modulus = BigInt::one() << width;
        let wrap = |exact: &BigInt| (exact % &modulus + &modulus) % &modulus;
        let (ua, ub, sa, sb) = (unsigned(&a), unsigned(&b), a.to_signed(), b.to_signed());
        prop_assert_eq!(wrap(&sa), ua.clone());
        prop_assert_eq!(sa.is_negative(), &ua * 2 >= modulus);
        for (result, exact_unsigned, exact_signed, overflows) in [
            (a.add(&b), &ua + &ub, &sa + &sb, (a.uadd_overflows(&b), a.sadd_overflows(&b))),
            (a.sub(&b), &ua - &ub, &sa - &sb, (a.usub_overflows(&b), a.ssub_overflows(&b))),
            (a.mul(&b), &ua * &ub, &sa * &sb, (a.umul_overflows(&b), a.smul_overflows(&b))),
        ] {
            prop_assert_eq!(unsigned(&result), wrap(&exact_unsigned));
            let lost = (unsigned(&result) != exact_unsigned, result.to_signed() != exact_signed);
            prop_assert_eq!(overflows, lost);
        }
        prop_assert_eq!(a.cmp_signed(&b), sa.cmp(&sb));
        prop_assert_eq!(a.cmp_unsigned(&b), ua.cmp(&ub));
        prop_assert_eq!(a.to_i64(), i64::try_from(&sa).ok());
        prop_assert_eq!(a.sdiv(&b).is_none(), sb.is_zero());
        if !sb.is_zero() {
            prop_assert_eq!(unsigned(&a.udiv(&b).unwrap()), &ua / &ub);
            prop_assert_eq!(unsigned(&a.sdiv(&b).unwrap()), wrap(&(&sa / &sb)));
            prop_assert_eq!(a.srem(&b).unwrap().to_signed(), &sa % &sb);
        }
    }

    #[test]
    fn bit_operations_move_the_right_bits((a, b) in int_pair(), amount in 0..310u32) {
        let width = a.width();
        let bits = |value: &Int| (0..value.width()).map(|i| value.bit(i)).collect::<Vec<_>>();
        prop_assert_eq!(a.shl(amount), Int::from_bigint(width, &(unsigned(&a) << amount)));
        prop_assert_eq!(unsigned(&a.lshr(amount)), unsigned(&a) >> amount);
        prop_assert_eq!(a.ashr(amount).to_signed(), a.to_signed() >> amount);
        prop_assert_eq!(a.resize_signed(width + amount).to_signed(), a.to_signed());
        prop_assert!(bits(&a.reverse_bits()).into_iter().rev().eq(bits(&a)));
        prop_assert_eq!(a.trailing_zeros() as usize, bits(&a).iter().take_while(|b| !**b).count());
        prop_assert_eq!(a.leading_zeros(), a.reverse_bits().trailing_zeros());
        let joined = Int::concat(2 * width, [&b, &a]);
        let amount = amount % width;
        let by = Int::from_u64(width, amount.into());
        prop_assert_eq!(unsigned(&joined), (unsigned(&a) << width) + unsigned(&b));
        prop_assert_eq!(a.funnel_shr(&b, &by), joined.extract(amount, width));
        prop_assert_eq!(a.funnel_shl(&b, &by), joined.extract(width - amount, width));
    }

    #[test]
    fn soft_arithmetic_agrees_with_the_hardware(a: u32, b: u32) {
        // With over twice the precision, rounding twice is the same as rounding once.
        let (a, b) = (Float::from(f32::from_bits(a)), Float::from(f32::from_bits(b)));
        for format in [FloatFormat::X86Fp80, FloatFormat::Fp128] {
            let widen = |value: Float| value.convert(format).0;
            let narrow = |value: Float| value.convert(FloatFormat::Float).0;
            for operation in [Float::add, Float::sub, Float::mul, Float::div, Float::rem] {
                prop_assert_eq!(narrow(operation(widen(a), widen(b))), operation(a, b));
            }
            prop_assert_eq!(narrow(widen(a).sqrt()), a.sqrt());
            prop_assert_eq!(widen(a).compare(widen(b)), a.compare(b));
        }
    }

    #[test]
    fn floats_survive_a_wider_format(value in ieee_float()) {
        let quad = value.convert(FloatFormat::Fp128).0;
        prop_assert_eq!(quad.convert(value.format()), (value, Rounding::Exact));
        if value.format().bits() <= 64 {
            let pair = value.convert(FloatFormat::PpcFp128).0;
            prop_assert_eq!(Float::from_f64(value.format(), pair.to_f64()).0, value);
        }
        let (fraction, power) = value.frexp();
        prop_assert_eq!(fraction.ldexp(power), value.quieted());
    }

    #[test]
    fn integer_conversions_agree_with_the_hardware(bits: i128, shift in 0..128u32, scale in -3..3) {
        let exact = bits >> shift;
        let (double, rounding) = Float::from_bigint(FloatFormat::Double, &exact.into());
        prop_assert_eq!(double.to_f64(), exact as f64);
        prop_assert_eq!(rounding == Rounding::Exact, exact as f64 as i128 == exact);
        let value = double.ldexp(scale);
        let native = value.to_f64();
        prop_assert_eq!(value.to_int_saturating(64, true).to_i64(), Some(native as i64));
        prop_assert_eq!(value.to_int_saturating(32, false).low_u64(), u64::from(native as u32));
        prop_assert_eq!(value.round_to_integral(Direction::NearestAway).to_f64(), native.round());
    }
}

#[test]
fn conversions_report_what_they_lose() {
    let half = |value| Float::from_f64(FloatFormat::Half, value);
    assert_eq!(half(65504.0), (Float::from_bits(FloatFormat::Half, 0x7bff), Rounding::Exact));
    assert_eq!(half(65519.0).1, Rounding::Inexact);
    assert_eq!(half(65520.0).1, Rounding::Overflow);
    assert_eq!(Float::from_bigint(FloatFormat::Half, &65520.into()).1, Rounding::Overflow);
    let signaling = f64::from_bits(0xfff0_0400_0000_0000);
    assert_eq!(half(signaling), (Float::from_bits(FloatFormat::Half, 0xfc01), Rounding::Exact));
    assert_eq!(half(f64::from_bits(0x7ff0_0000_0000_0001)).1, Rounding::Inexact);
    assert_eq!(Float::nan(FloatFormat::X86Fp80).bits(), 0x7fff_c000_0000_0000_0000);
}

#[test]
fn values_are_small() {
    assert_eq!((size_of::<Int>(), size_of::<Float>()), (24, 24));
}
