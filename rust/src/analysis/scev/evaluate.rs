//! The number that an expression stands for, given its unknowns and its loops' iteration numbers.

use num_bigint::BigUint;

use super::{Kind, ScalarEvolution, Scev, Sign};
use crate::analysis::flow::loops::Loop;
use crate::ir::Value;
use crate::num::Int;

/// Why an expression has no value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unevaluated {
    Unknown(Value),
    Iteration(Loop),
    DivisionByZero,
    CouldNotCompute,
}

impl ScalarEvolution {
    /// `unknown` gives a value's bits, at the width of its expression.
    pub fn evaluate(
        &self,
        e: Scev,
        unknown: &impl Fn(Value) -> Option<Int>,
        iteration: &impl Fn(Loop) -> Option<BigUint>,
    ) -> Result<Int, Unevaluated> {
        let bits = self.bits(e);
        let operands: Vec<Int> = self
            .operands(e)
            .iter()
            .map(|&it| self.evaluate(it, unknown, iteration))
            .collect::<Result<_, _>>()?;
        let fold = |combine: fn(&Int, &Int) -> Int| {
            operands[1..].iter().fold(operands[0].clone(), |total, it| combine(&total, it))
        };
        Ok(match self.kind(e) {
            Kind::Constant(_) | Kind::CouldNotCompute => {
                self.as_constant(e).ok_or(Unevaluated::CouldNotCompute)?
            }
            Kind::Unknown(value) => unknown(value).ok_or(Unevaluated::Unknown(value))?,
            Kind::Truncate | Kind::PtrToInt => operands[0].resize_unsigned(bits),
            Kind::Extend(sign) => sign.resize(&operands[0], bits),
            Kind::Add => fold(Int::add),
            Kind::Mul => fold(Int::mul),
            Kind::UDiv => operands[0].udiv(&operands[1]).ok_or(Unevaluated::DivisionByZero)?,
            Kind::Max(Sign::Unsigned) => fold(Int::umax),
            Kind::Max(Sign::Signed) => fold(Int::smax),
            Kind::Min(Sign::Unsigned) => fold(Int::umin),
            Kind::Min(Sign::Signed) => fold(Int::smin),
            Kind::AddRec(l) => {
                let n = iteration(l).ok_or(Unevaluated::Iteration(l))?;
                let (mut total, mut binomial) = (Int::zero(bits), BigUint::from(1u8));
                for (operand, k) in operands.iter().zip(0u32..) {
                    total = total.add(&operand.mul(&Int::from_biguint(bits, binomial.clone())));
                    if n <= k.into() {
                        break;
                    }
                    binomial = binomial * (&n - k) / (k + 1);
                }
                total
            }
        })
    }
}
