//! The register of each result.

use smallvec::SmallVec;

use super::{Convention, is_integer};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ResultPlace {
    /// `rax`, `rdx` and `rcx`, or `x0` to `x7`. An `i128` takes the next too.
    Integer(u8),
    Float(u8),
    /// The x87's stack, with the first such result on top.
    X87,
}

/// `None` if the carriers don't all fit, so that the result goes through memory as if with `sret`.
pub fn place_results(
    ctx: &Context,
    convention: Convention,
    stated: CallingConvention,
    carriers: &[Type],
) -> Option<SmallVec<[ResultPlace; 2]>> {
    let (mut integers, mut floats, mut x87) = (0u8, 0u8, 0u8);
    let take = |next: &mut u8, count: u8, limit: u8| {
        (*next + count <= limit).then(|| std::mem::replace(next, *next + count))
    };
    let place = |&ty: &Type| {
        if is_integer(ctx, ty) {
            let limit = match convention {
                Convention::SystemV => 3,
                Convention::Win64 => 2,
                Convention::Aapcs | Convention::Apple => 8,
            };
            return take(&mut integers, 1 + u8::from(ty == Type::I128), limit).map(ResultPlace::Integer);
        }
        // x86-64 falls back on the rules of 32-bit x86 once `xmm0` and `xmm1` are taken.
        let (limit, suits_x87) = match (convention, ty) {
            (Convention::Aapcs | Convention::Apple, _) => (8, false),
            (Convention::Win64, _) => (1, false),
            (Convention::SystemV, Type::X86_FP80) => (0, true),
            (Convention::SystemV, Type::FLOAT | Type::DOUBLE) => (
                if matches!(stated, CallingConvention::FAST | CallingConvention::TAIL) { 3 } else { 2 },
                true,
            ),
            (Convention::SystemV, Type::FP128) => (2, false),
            (Convention::SystemV, _) => (4, false),
        };
        let in_x87 = || take(&mut x87, 1, 2).filter(|_| suits_x87).map(|_| ResultPlace::X87);
        take(&mut floats, 1, limit).map(ResultPlace::Float).or_else(in_x87)
    };
    carriers.iter().map(place).collect()
}
