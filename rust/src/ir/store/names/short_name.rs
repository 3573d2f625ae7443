//! A name of at most 16 bytes as one number, so that it is checked, hashed, compared and extended in registers.

use super::NameData;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ShortName {
    /// Little-endian, and zero past the end.
    bytes: u128,
    len: usize,
}

impl ShortName {
    #[inline(always)]
    pub fn of(name: &[u8]) -> Option<ShortName> {
        let len = name.len();
        // Two reads that may overlap cover every length.
        let bytes =
            match (name.first_chunk().zip(name.last_chunk()), name.first_chunk().zip(name.last_chunk())) {
                _ if len > 16 => return None,
                (Some((&head, &tail)), _) => {
                    u128::from(u64::from_le_bytes(head))
                        | u128::from(u64::from_le_bytes(tail)) << (8 * (len - 8))
                }
                (_, Some((&head, &tail))) => (u64::from(u32::from_le_bytes(head))
                    | u64::from(u32::from_le_bytes(tail)) << (8 * (len - 4)))
                    .into(),
                _ => name.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte)).into(),
            };
        Some(ShortName { bytes, len })
    }

    #[inline(always)]
    pub fn has_nul(self) -> bool {
        const ONES: u128 = u128::MAX / 0xff;
        let zeros = self.bytes.wrapping_sub(ONES) & !self.bytes & ONES << 7;
        (zeros.trailing_zeros() as usize) < 8 * self.len
    }

    /// With a number's digits at its end, if they fit.
    #[inline(always)]
    pub fn with_suffix(self, mut number: u32) -> Option<ShortName> {
        let (mut digits, mut len) = (0u128, self.len);
        loop {
            (digits, number, len) =
                (digits << 8 | u128::from(number % 10 + u32::from(b'0')), number / 10, len + 1);
            if number == 0 {
                return (len <= 16).then(|| ShortName { bytes: self.bytes | digits << (8 * self.len), len });
            }
        }
    }

    #[inline(always)]
    pub fn hash(self) -> u32 {
        let (low, high) =
            (self.bytes as u64 ^ 0x243f_6a88_85a3_08d3, (self.bytes >> 64) as u64 ^ 0x9e37_79b9_7f4a_7c15);
        let product = u128::from(low) * u128::from(high);
        let folded = product as u64 ^ (product >> 64) as u64;
        (folded ^ folded >> 32) as u32
    }
}

impl From<ShortName> for NameData {
    #[inline(always)]
    fn from(name: ShortName) -> NameData {
        NameData::from_buf_and_len(name.bytes.to_le_bytes(), name.len)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::ShortName;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]
        #[test]
        fn it_acts_as_its_bytes_do(name in prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..17), number: u32, cut in 0..32) {
            let (short, number) = (ShortName::of(&name).unwrap(), number >> cut);
            prop_assert_eq!(&super::NameData::from(short)[..], &name[..]);
            prop_assert_eq!(short.has_nul(), name.contains(&0));
            prop_assert!(short.with_suffix(number) == ShortName::of(&[name, number.to_string().into_bytes()].concat()));
        }
    }
}
