//! Integers of any width: padded to a width that the machine has, or cut into words.

use super::routines::Routine;
use super::{Form, Legalizer, Term, values_of};
use crate::ir::IntPredicate::*;
use crate::ir::*;
use crate::num::Int;

impl<'a> Term<'a> {
    /// The value in the narrowest type that can do arithmetic for it.
    pub(super) fn widened(self, signed: bool) -> Self {
        match self.legalizer.form(self.ty) {
            _ if self.ty == Type::I1 => self.resize(Type::I8, signed),
            Form::Padded(width) if signed => {
                let padding = i64::from(width - self.width());
                (self.part(0) << padding).ashr(padding)
            }
            Form::Padded(_) => self.part(0),
            _ => self,
        }
    }

    /// Undoes `widened`, dropping the bits that `ty` lacks.
    pub(super) fn narrowed(self, ty: Type) -> Self {
        match self.legalizer.form(ty) {
            Form::Padded(width) => {
                let mask = Int::all_ones(self.legalizer.bits(ty)).resize_unsigned(width);
                self.legalizer.join(ty, [self & mask])
            }
            _ => self.resize_unsigned(ty),
        }
    }

    /// The value extended to whole `i64`s, the least significant first.
    pub(super) fn words(self, signed: bool) -> Vec<Self> {
        let value = self.widened(signed);
        match value.width() {
            ..=64 => vec![value.resize(Type::I64, signed)],
            128 => vec![value.resize_unsigned(Type::I64), (value >> 64).resize_unsigned(Type::I64)],
            _ => value.parts().collect(),
        }
    }
}

impl Legalizer {
    /// The type that `widened` gives.
    pub(super) fn widened_type(&self, ty: Type) -> Type {
        match self.form(ty) {
            _ if ty == Type::I1 => Type::I8,
            Form::Padded(width) => self.int_type(width),
            _ => ty,
        }
    }

    /// The integer that starts with these words, and goes on with copies of `fill`.
    pub(super) fn join_words<'a>(&'a self, ty: Type, mut words: Vec<Term<'a>>, fill: Term<'a>) -> Term<'a> {
        let wide = self.widened_type(ty);
        words.resize(self.bits(wide).div_ceil(64) as usize, fill);
        let value = match words[..] {
            [word] => word.resize_unsigned(wide),
            [low, high] => low.resize_unsigned(wide) | (high.resize_unsigned(wide) << 64),
            _ => self.join(wide, words),
        };
        value.narrowed(ty)
    }

    pub(super) fn integer_operation<'a>(
        &'a self,
        opcode: Opcode,
        detail: Detail,
        ty: Type,
        operands: &[Term<'a>],
    ) -> Term<'a> {
        use Opcode::*;
        let a = operands[0];
        match (opcode, detail) {
            (Trunc | ZExt | SExt, _) => self.resize(a, ty, opcode == SExt),
            (PtrToInt | PtrToAddr, _) => a.cast(PtrToInt, Type::I64).resize_unsigned(ty),
            (IntToPtr, _) => a.resize_unsigned(Type::I64).cast(IntToPtr, ty),
            (GetElementPtr, _) => {
                let index = |&index: &Term<'a>| {
                    index.resize(if index.ty == Type::I32 { index.ty } else { Type::I64 }, true)
                };
                let operands: Vec<_> = [a].into_iter().chain(operands[1..].iter().map(index)).collect();
                self.insert(opcode, ty, &operands, detail)
            }
            (Alloca, _) => self.insert(opcode, ty, &[a.resize_unsigned(Type::I64)], detail),
            (_, Detail::ICmp(predicate)) => match self.form(a.ty) {
                Form::Words(_) => compare_words(predicate, a, operands[1]),
                _ => a
                    .widened(predicate.is_signed())
                    .icmp(predicate, operands[1].widened(predicate.is_signed())),
            },
            (int_opcodes!() | division_opcodes!(), _) if matches!(self.form(ty), Form::Words(_)) => {
                self.compute_in_words(opcode, a, operands[1])
            }
            (Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor, _) => {
                let b = operands[1].widened(matches!(opcode, SDiv | SRem));
                let result = a.widened(matches!(opcode, SDiv | SRem | AShr)).binary(opcode, b);
                let keeps_padding = ty != Type::I1 && matches!(opcode, And | Or | Xor | UDiv | URem);
                if keeps_padding { self.join(ty, [result]) } else { result.narrowed(ty) }
            }
            _ => self.refuse(ty, opcode),
        }
    }

    fn resize<'a>(&'a self, value: Term<'a>, ty: Type, signed: bool) -> Term<'a> {
        if value.width().max(self.bits(ty)) <= 128 {
            return value.widened(signed).resize(self.widened_type(ty), signed).narrowed(ty);
        }
        let words = value.words(signed);
        let fill = if signed { words[words.len() - 1].ashr(63) } else { self.zero(Type::I64) };
        self.join_words(ty, words, fill)
    }

    fn compute_in_words<'a>(&'a self, opcode: Opcode, a: Term<'a>, b: Term<'a>) -> Term<'a> {
        use Opcode::*;
        let pairs = a.parts().zip(b.parts());
        match opcode {
            Add | Sub => {
                let checked =
                    if opcode == Add { Intrinsic::UaddWithOverflow } else { Intrinsic::UsubWithOverflow };
                let mut carry = self.zero(Type::I1);
                let words = pairs.map(|(x, y)| {
                    let (partial, first) = x.with_overflow(checked, y);
                    let (word, second) = partial.with_overflow(checked, carry.resize_unsigned(Type::I64));
                    carry = first | second;
                    word
                });
                self.join(a.ty, words)
            }
            Shl | LShr | AShr => self.join(a.ty, self.shift_words(opcode, a.parts().collect(), b.part(0))),
            Mul => self.call_routine(Routine::Multiply(a.ty), a.ty, &[a, b]),
            UDiv | URem => self.call_routine(
                Routine::Divide(a.ty),
                a.ty,
                &[a, b, self.int(Type::I1, (opcode == URem).into())],
            ),
            SDiv | SRem => {
                let unsigned = if opcode == SDiv { UDiv } else { URem };
                let size = a
                    .call_without_poison(Intrinsic::Abs)
                    .binary(unsigned, b.call_without_poison(Intrinsic::Abs));
                (if opcode == SDiv { a ^ b } else { a }).is_negative().select(-size, size)
            }
            And | Or | Xor => self.join(a.ty, pairs.map(|(x, y)| x.binary(opcode, y))),
            _ => self.refuse(a.ty, opcode),
        }
    }

    /// Moves whole words, in one step for each bit of the amount, then the remaining bits.
    fn shift_words<'a>(
        &'a self,
        opcode: Opcode,
        mut words: Vec<Term<'a>>,
        amount: Term<'a>,
    ) -> Vec<Term<'a>> {
        let (count, is_left) = (words.len(), opcode == Opcode::Shl);
        let fill = if opcode == Opcode::AShr { words[count - 1].ashr(63) } else { self.zero(Type::I64) };
        let known = amount.constant().map(|amount| amount.low_u64() as i64);
        if is_left {
            words.reverse();
        }
        let moved = |words: &[Term<'a>], index: usize| words.get(index).copied().unwrap_or(fill);
        for step in (0..).map(|bit| 1usize << bit).take_while(|&step| step < count) {
            let bit = 64 * step as i64;
            let moves = known
                .map_or_else(|| (amount & bit).icmp(Ne, 0), |it| self.int(Type::I1, (it & bit != 0).into()));
            words = (0..count).map(|index| moves.select(moved(&words, index + step), words[index])).collect();
        }
        let bits = known.map_or(amount, |known| self.int(Type::I64, known & 63));
        let word = |index: usize| match (words[index], moved(&words, index + 1)) {
            (high, low) if is_left => high.call(Intrinsic::Fshl, &[low, bits]),
            (low, high) => high.call(Intrinsic::Fshr, &[low, bits]),
        };
        if is_left { (0..count).rev().map(word).collect() } else { (0..count).map(word).collect() }
    }

    pub(super) fn switch<'a>(&'a self, operands: &[Term<'a>]) -> Term<'a> {
        let (value, mut operands) = (operands[0], operands.to_vec());
        let is_wide = value.width() > 128;
        // A wide value is first turned into the number of its case.
        let mut narrow = if is_wide { self.zero(Type::I32) } else { value.widened(false) };
        for (case, number) in operands[2..].iter_mut().step_by(2).zip(1..) {
            if is_wide {
                narrow = value.icmp(Eq, *case).select(number, narrow);
            }
            *case = if is_wide { self.int(Type::I32, number) } else { case.widened(false) };
        }
        operands[0] = narrow;
        self.builder().terminate(Opcode::Switch, &values_of(&operands))
    }

    /// `ctlz`, `cttz`, `ctpop`, `bswap` or `bitreverse`, word by word.
    pub(super) fn bit_operation<'a>(&'a self, intrinsic: Intrinsic, value: Term<'a>) -> Term<'a> {
        let words = value.words(false);
        let (width, zero) = (i64::from(value.width()), self.zero(Type::I64));
        let padding = 64 * words.len() as i64 - width;
        let count_run = |beyond: Term<'a>, word: Term<'a>| {
            word.call_without_poison(intrinsic) + word.icmp(Ne, 0).select(zero, beyond)
        };
        let count = match intrinsic {
            Intrinsic::Ctpop => words.into_iter().fold(zero, |sum, word| sum + word.call(intrinsic, &[])),
            Intrinsic::Ctlz => words.into_iter().fold(zero, count_run) - padding,
            Intrinsic::Cttz => {
                words.into_iter().rev().fold(zero, count_run).call_with(Intrinsic::Umin, width)
            }
            _ => {
                let reversed = words.into_iter().rev().map(|word| word.call(intrinsic, &[])).collect();
                self.join_words(self.int_type((width + padding) as u32), reversed, zero) >> padding
            }
        };
        count.resize_unsigned(value.ty)
    }
}

/// The most significant words that differ decide.
fn compare_words<'a>(predicate: IntPredicate, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let unsigned = predicate.unsigned();
    let count = a.parts().len();
    let mut outcome = None;
    for (index, (x, y)) in a.parts().zip(b.parts()).enumerate() {
        let here = x.icmp(if index + 1 == count { predicate } else { unsigned }, y);
        outcome = Some(outcome.map_or(here, |lower: Term<'a>| x.icmp(Eq, y).select(lower, here)));
    }
    outcome.expect("several words")
}
