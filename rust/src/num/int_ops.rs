//! Integer arithmetic. Results wrap; the `*_overflows` tests say whether they did.

use num_bigint::BigUint;

use super::int::{Int, wide_mask};

impl Int {
    #[inline]
    fn combine(
        &self,
        other: &Int,
        narrow: impl FnOnce(u128, u128) -> u128,
        wide: impl FnOnce(&BigUint, &BigUint) -> BigUint,
    ) -> Int {
        debug_assert_eq!(self.width(), other.width());
        match (self.narrow(), other.narrow()) {
            (Some(a), Some(b)) => Int::from_u128(self.width(), narrow(a, b)),
            _ => Int::from_biguint(self.width(), wide(&self.big(), &other.big())),
        }
    }

    #[inline]
    pub fn add(&self, other: &Int) -> Int {
        self.combine(other, u128::wrapping_add, |a, b| a + b)
    }

    #[inline]
    pub fn sub(&self, other: &Int) -> Int {
        self.combine(other, u128::wrapping_sub, |a, b| {
            if a >= b { a - b } else { wide_mask(self.width()) - b + a + 1u8 }
        })
    }

    #[inline]
    pub fn mul(&self, other: &Int) -> Int {
        self.combine(other, u128::wrapping_mul, |a, b| a * b)
    }

    #[inline]
    pub fn and(&self, other: &Int) -> Int {
        self.combine(other, |a, b| a & b, |a, b| a & b)
    }

    #[inline]
    pub fn or(&self, other: &Int) -> Int {
        self.combine(other, |a, b| a | b, |a, b| a | b)
    }

    #[inline]
    pub fn xor(&self, other: &Int) -> Int {
        self.combine(other, |a, b| a ^ b, |a, b| a ^ b)
    }

    #[inline]
    pub fn not(&self) -> Int {
        self.combine(self, |a, _| !a, |a, _| a ^ wide_mask(self.width()))
    }

    #[inline]
    pub fn neg(&self) -> Int {
        Int::zero(self.width()).sub(self)
    }

    /// The magnitude, to be read as unsigned.
    pub fn abs(&self) -> Int {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// `None` for a zero divisor, here and in the other divisions.
    pub fn udiv(&self, divisor: &Int) -> Option<Int> {
        (!divisor.is_zero()).then(|| self.combine(divisor, |a, b| a / b, |a, b| a / b))
    }

    pub fn urem(&self, divisor: &Int) -> Option<Int> {
        (!divisor.is_zero()).then(|| self.combine(divisor, |a, b| a % b, |a, b| a % b))
    }

    /// Rounds toward zero. The least value divided by -1 wraps.
    pub fn sdiv(&self, divisor: &Int) -> Option<Int> {
        let quotient = self.abs().udiv(&divisor.abs())?;
        Some(if self.is_negative() == divisor.is_negative() { quotient } else { quotient.neg() })
    }

    /// Has the sign of `self`.
    pub fn srem(&self, divisor: &Int) -> Option<Int> {
        let remainder = self.abs().urem(&divisor.abs())?;
        Some(if self.is_negative() { remainder.neg() } else { remainder })
    }

    /// Any amount is allowed, here and in the other shifts: bits just fall off the end.
    #[inline]
    pub fn shl(&self, amount: u32) -> Int {
        let amount = amount.min(self.width());
        self.combine(self, |a, _| a.unbounded_shl(amount), |a, _| a << amount)
    }

    #[inline]
    pub fn lshr(&self, amount: u32) -> Int {
        self.combine(self, |a, _| a.unbounded_shr(amount), |a, _| a >> amount)
    }

    #[inline]
    pub fn ashr(&self, amount: u32) -> Int {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    pub fn uadd_overflows(&self, other: &Int) -> bool {
        self.add(other).cmp_unsigned(self).is_lt()
    }

    pub fn sadd_overflows(&self, other: &Int) -> bool {
        let sign = self.is_negative();
        sign == other.is_negative() && sign != self.add(other).is_negative()
    }

    pub fn usub_overflows(&self, other: &Int) -> bool {
        self.cmp_unsigned(other).is_lt()
    }

    pub fn ssub_overflows(&self, other: &Int) -> bool {
        let sign = self.is_negative();
        sign != other.is_negative() && sign != self.sub(other).is_negative()
    }

    pub fn umul_overflows(&self, other: &Int) -> bool {
        match (self.narrow(), other.narrow()) {
            (Some(a), Some(b)) => {
                a.checked_mul(b).is_none_or(|product| product.unbounded_shr(self.width()) != 0)
            }
            _ => (&*self.big() * &*other.big()).bits() > self.width().into(),
        }
    }

    pub fn smul_overflows(&self, other: &Int) -> bool {
        let wrapped = self.mul(other);
        match (self.narrow_signed(), other.narrow_signed()) {
            (Some(a), Some(b)) => a.checked_mul(b) != wrapped.narrow_signed(),
            _ => self.to_signed() * other.to_signed() != wrapped.to_signed(),
        }
    }

    pub fn sdiv_overflows(&self, divisor: &Int) -> bool {
        divisor.is_all_ones() && self.is_signed_min()
    }

    pub fn ushl_overflows(&self, amount: u32) -> bool {
        self.shl(amount).lshr(amount) != *self
    }

    pub fn sshl_overflows(&self, amount: u32) -> bool {
        self.shl(amount).ashr(amount) != *self
    }

    /// The signed limit on the same side of zero.
    fn signed_limit(&self) -> Int {
        if self.is_negative() { Int::signed_min(self.width()) } else { Int::signed_max(self.width()) }
    }

    pub fn uadd_sat(&self, other: &Int) -> Int {
        if self.uadd_overflows(other) { Int::all_ones(self.width()) } else { self.add(other) }
    }

    pub fn sadd_sat(&self, other: &Int) -> Int {
        if self.sadd_overflows(other) { self.signed_limit() } else { self.add(other) }
    }

    pub fn usub_sat(&self, other: &Int) -> Int {
        if self.usub_overflows(other) { Int::zero(self.width()) } else { self.sub(other) }
    }

    pub fn ssub_sat(&self, other: &Int) -> Int {
        if self.ssub_overflows(other) { self.signed_limit() } else { self.sub(other) }
    }

    pub fn ushl_sat(&self, amount: u32) -> Int {
        if self.ushl_overflows(amount) { Int::all_ones(self.width()) } else { self.shl(amount) }
    }

    pub fn sshl_sat(&self, amount: u32) -> Int {
        if self.sshl_overflows(amount) { self.signed_limit() } else { self.shl(amount) }
    }

    pub fn umin(&self, other: &Int) -> Int {
        std::cmp::min_by(self, other, |a, b| a.cmp_unsigned(b)).clone()
    }

    pub fn umax(&self, other: &Int) -> Int {
        std::cmp::max_by(self, other, |a, b| a.cmp_unsigned(b)).clone()
    }

    pub fn smin(&self, other: &Int) -> Int {
        std::cmp::min_by(self, other, |a, b| a.cmp_signed(b)).clone()
    }

    pub fn smax(&self, other: &Int) -> Int {
        std::cmp::max_by(self, other, |a, b| a.cmp_signed(b)).clone()
    }

    fn modulo_width(&self) -> u32 {
        let width = Int::from_u64(self.width(), self.width().into());
        self.urem(&width).map_or(0, |amount| amount.low_u64() as u32)
    }

    /// `llvm.fshl`: the high half of `self` and `low`, joined and shifted left.
    pub fn funnel_shl(&self, low: &Int, amount: &Int) -> Int {
        let amount = amount.modulo_width();
        self.shl(amount).or(&low.lshr(self.width() - amount))
    }

    /// `llvm.fshr`: the low half of `self` and `low`, joined and shifted right.
    pub fn funnel_shr(&self, low: &Int, amount: &Int) -> Int {
        let amount = amount.modulo_width();
        self.shl(self.width() - amount).or(&low.lshr(amount))
    }

    fn reversed_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.width().div_ceil(8) as usize];
        self.write_le_bytes(&mut bytes);
        bytes.reverse();
        bytes
    }

    /// For a width that is a multiple of 8.
    pub fn swap_bytes(&self) -> Int {
        match self.narrow() {
            Some(bits) => Int::from_u128(self.width(), bits.swap_bytes() >> (128 - self.width())),
            None => Int::from_le_bytes(self.width(), &self.reversed_bytes()),
        }
    }

    pub fn reverse_bits(&self) -> Int {
        let width = self.width();
        if let Some(bits) = self.narrow() {
            return Int::from_u128(width, bits.reverse_bits() >> (128 - width));
        }
        let bytes: Vec<u8> = self.reversed_bytes().into_iter().map(u8::reverse_bits).collect();
        let padding = width.next_multiple_of(8) - width;
        Int::from_biguint(width, BigUint::from_bytes_le(&bytes) >> padding)
    }

    /// The pieces side by side, the first in the low bits. Linear in the total `width`.
    pub fn concat<'a>(width: u32, pieces: impl IntoIterator<Item = &'a Int>) -> Int {
        let mut bytes = vec![0u8; width.div_ceil(8) as usize];
        let bits = pieces.into_iter().flat_map(|piece| (0..piece.width()).map(|i| piece.bit(i)));
        for (index, bit) in bits.take(width as usize).enumerate() {
            bytes[index / 8] |= u8::from(bit) << (index % 8);
        }
        Int::from_le_bytes(width, &bytes)
    }

    /// The `width` bits from `offset` up, which must all exist. Linear in `width`.
    pub fn extract(&self, offset: u32, width: u32) -> Int {
        if let Some(bits) = self.narrow() {
            return Int::from_u128(width, bits >> offset);
        }
        let big = self.big();
        let digits = big.iter_u32_digits().skip((offset / 32) as usize);
        let digits = digits.take((offset % 32 + width).div_ceil(32) as usize).collect();
        Int::from_biguint(width, BigUint::new(digits) >> (offset % 32))
    }
}
