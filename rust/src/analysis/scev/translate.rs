//! From a value to its expression.

use smallvec::SmallVec;

use super::{Kind, Operands, Scev, Sign, Solver};
use crate::analysis::values::known_bits::{bits_of, is_subset};
use crate::ir::IntPredicate::*;
use crate::ir::*;
use crate::num::Int;

impl Solver<'_> {
    /// `Scev::UNCOMPUTABLE` unless the value is an integer or a pointer.
    pub fn of(&self, value: Value) -> Scev {
        if let Some(known) = self.values.get(value) {
            return known;
        }
        // Operands first, on a stack of our own: a chain of instructions can be as long as the function.
        let mut pending = vec![(value, false)];
        while let Some((next, is_ready)) = pending.pop() {
            signal_point_at(next.as_inst().map_or(0, Inst::index));
            if self.values.get(next).is_some() {
                continue;
            }
            let inst = next.as_inst().filter(|&it| self.is_transparent(it));
            match inst {
                Some(inst) if !is_ready => {
                    pending.push((next, true));
                    pending.extend(self.inputs(inst).into_iter().map(|it| (it, false)));
                }
                _ => {
                    let translated = inst.and_then(|it| self.translate(it)).and_then(Scev::computed);
                    self.record(next, translated.unwrap_or_else(|| self.leaf(next)));
                }
            }
        }
        self.values.get(value).unwrap_or_else(|| self.leaf(value))
    }

    pub(super) fn record(&self, value: Value, e: Scev) {
        self.values.set(value, e);
        if self.unsettled.get() > 0 {
            self.journal.borrow_mut().push(value);
        }
    }

    pub fn leaf(&self, value: Value) -> Scev {
        self.ctx.as_int(value).map_or_else(|| self.unknown(value), |it| self.constant(it.clone()))
    }

    /// Unreachable code may use itself, so it is never looked into.
    fn is_transparent(&self, inst: Inst) -> bool {
        self.bits_of(self.ctx[inst].ty).is_some_and(|bits| bits <= super::MAX_BITS) && self.is_reachable(inst)
    }

    pub(super) fn is_reachable(&self, inst: Inst) -> bool {
        self.ctx[inst].block.is_some_and(|block| self.loops.position(block).is_some())
    }

    /// The values that `translate` will ask for, all of which dominate `inst`.
    fn inputs(&self, inst: Inst) -> SmallVec<[Value; 4]> {
        let ctx = self.ctx;
        match ctx[inst].opcode {
            Opcode::Phi => self.phi_inputs(inst),
            Opcode::Load => SmallVec::new(),
            Opcode::Call if ctx.called_intrinsic(inst).is_none() => SmallVec::new(),
            Opcode::Select => {
                let comparison = ctx.as_select(inst).and_then(|select| ctx.as_icmp(select.condition));
                let compared = comparison.map(|it| [it.lhs, it.rhs]);
                ctx.operands(inst).iter().copied().chain(compared.into_iter().flatten()).collect()
            }
            _ => SmallVec::from_slice(self.checked_operation(inst).map_or(ctx.operands(inst), |it| it.1)),
        }
    }

    /// The arithmetic behind the first member of an `llvm.*.with.overflow`.
    fn checked_operation(&self, inst: Inst) -> Option<(Opcode, &[Value])> {
        use Intrinsic::*;
        let ctx = self.ctx;
        let call = ctx.as_extract_value(inst).filter(|it| it.path == [0])?.aggregate.as_inst()?;
        let opcode = match ctx.called_intrinsic(call)? {
            SaddWithOverflow | UaddWithOverflow => Opcode::Add,
            SsubWithOverflow | UsubWithOverflow => Opcode::Sub,
            SmulWithOverflow | UmulWithOverflow => Opcode::Mul,
            _ => return None,
        };
        Some((opcode, ctx.call_args(call)))
    }

    fn translate(&self, inst: Inst) -> Option<Scev> {
        let ctx = self.ctx;
        let InstData { opcode, ty, flags, .. } = ctx[inst];
        let (opcode, operands) = self.checked_operation(inst).unwrap_or((opcode, ctx.operands(inst)));
        let bits = self.bits_of(ty)?;
        Some(match (opcode, operands) {
            (_, &[lhs, rhs]) if opcode.class() == OpcodeClass::IntBinary => {
                self.binary(opcode, flags, lhs, rhs)?
            }
            (Opcode::Phi, _) => self.phi(inst)?,
            (Opcode::Trunc, &[source]) => self.resize(self.of(source), Sign::Unsigned, bits),
            (Opcode::SExt, &[source]) => self.extension(source, Sign::Signed, bits),
            (Opcode::ZExt, &[source]) => {
                let signed = flags.contains(Flags::NNEG).then(|| self.extension(source, Sign::Signed, bits));
                let signed = signed.filter(|&it| self.recurrence_loop(it).is_some());
                signed.unwrap_or_else(|| self.extension(source, Sign::Unsigned, bits))
            }
            (Opcode::PtrToInt | Opcode::PtrToAddr, &[source]) => {
                self.resize(self.address(self.of(source)), Sign::Unsigned, bits)
            }
            (Opcode::BitCast, &[source]) if ctx.type_of(source) == ty => self.of(source),
            (Opcode::GetElementPtr, _) => self.element_address(inst, bits)?,
            (Opcode::Select, &[condition, then, otherwise]) => self.selection(condition, then, otherwise)?,
            (Opcode::Call, _) => self.intrinsic(ctx.called_intrinsic(inst)?, ctx.call_args(inst))?,
            _ => return None,
        })
    }

    fn intrinsic(&self, intrinsic: Intrinsic, args: &[Value]) -> Option<Scev> {
        let &[first, second] = args else { return None };
        let (a, b) = (self.of(first), self.of(second));
        Some(match intrinsic {
            Intrinsic::Smax => self.max(Sign::Signed, a, b),
            Intrinsic::Umax => self.max(Sign::Unsigned, a, b),
            Intrinsic::Smin => self.min(Sign::Signed, a, b),
            Intrinsic::Umin => self.min(Sign::Unsigned, a, b),
            Intrinsic::Abs => self.max(Sign::Signed, a, self.negate(a)),
            Intrinsic::UsubSat => self.sub(a, self.min(Sign::Unsigned, a, b)),
            Intrinsic::UaddSat => self.add(self.min(Sign::Unsigned, a, self.not(b)), b),
            _ => return None,
        })
    }

    pub(super) fn not(&self, e: Scev) -> Scev {
        self.offset(self.negate(e), -1)
    }

    fn binary(&self, opcode: Opcode, flags: Flags, lhs: Value, rhs: Value) -> Option<Scev> {
        let (a, b) = (self.of(lhs), self.of(rhs));
        let (bits, constant) = (self.bits(a), self.as_constant(b));
        let power = |exponent: u32| self.constant(Int::one(bits).shl(exponent));
        let amount = || constant.as_ref()?.to_shift_amount();
        let is_non_negative = |e| self.range(e).is_non_negative();
        Some(match opcode {
            Opcode::Add => self.add(a, b),
            Opcode::Sub => self.sub(a, b),
            Opcode::Mul => self.mul(a, b),
            Opcode::UDiv => self.udiv(a, b),
            Opcode::URem => self.urem(a, b),
            Opcode::SDiv if is_non_negative(a) && is_non_negative(b) => self.udiv(a, b),
            Opcode::SRem if is_non_negative(a) && is_non_negative(b) => self.urem(a, b),
            Opcode::Shl => self.mul(a, power(amount()?)),
            Opcode::LShr => self.udiv(a, power(amount()?)),
            Opcode::AShr => match (amount()?, self.ctx.match_shift(lhs, Opcode::Shl)) {
                (0, _) => a,
                (right, Some((inner, left))) if left >= right => {
                    let narrow = self.resize(
                        self.mul(self.of(inner), power(left - right)),
                        Sign::Signed,
                        bits - right,
                    );
                    self.resize(narrow, Sign::Signed, bits)
                }
                (right, _) if is_non_negative(a) => self.udiv(a, power(right)),
                _ => return None,
            },
            Opcode::And if bits == 1 => self.min(Sign::Unsigned, a, b),
            Opcode::Or if bits == 1 => self.max(Sign::Unsigned, a, b),
            Opcode::And => {
                let mask = constant.filter(|it| !it.is_zero())?;
                let (low, end) = (mask.trailing_zeros(), mask.unsigned_bits());
                let holes = mask.not().shl(bits - end).lshr(bits - end + low).shl(low);
                if !is_subset(&holes, &bits_of(self.ctx, lhs).zeros) {
                    return None;
                }
                if self.trailing_zeros(a) >= low {
                    self.low_bits(a, end)
                } else {
                    self.mul(self.low_bits(self.udiv(a, power(low)), end - low), power(low))
                }
            }
            Opcode::Or | Opcode::Xor
                if constant.as_ref().is_some_and(|it| it.unsigned_bits() <= self.trailing_zeros(a)) =>
            {
                self.add(a, b)
            }
            Opcode::Or if flags.contains(Flags::DISJOINT) => self.add(a, b),
            Opcode::Xor if bits == 1 || constant.as_ref()?.is_signed_min() => self.add(a, b),
            Opcode::Xor if constant?.is_all_ones() => self.not(a),
            _ => return None,
        })
    }

    fn element_address(&self, gep: Inst, bits: u32) -> Option<Scev> {
        let gep = self.ctx.as_gep(gep)?;
        let mut terms = Operands::from_slice(&[self.of(gep.base)]);
        let bytes = |count| self.constant(Int::from_u64(bits, count));
        for step in gep.steps(self.ctx, &self.layout)? {
            terms.push(match step {
                GepStep::Field { offset } => bytes(offset),
                GepStep::Element { index, stride, lane: None } => {
                    self.mul(self.extension(index, Sign::Signed, bits), bytes(stride))
                }
                GepStep::Element { lane: Some(_), .. } => return None,
            });
        }
        Some(self.sum(&terms))
    }

    /// A choice between two values that is a minimum or a maximum, plus something.
    pub(super) fn selection(&self, condition: Value, then: Value, otherwise: Value) -> Option<Scev> {
        let (mut then, mut otherwise) = (self.of(then), self.of(otherwise));
        if let Some(known) = self.ctx.as_int(condition) {
            return Some(if known.is_one() { then } else { otherwise });
        }
        let (mut predicate, a, b) = self.ctx.match_icmp(condition)?;
        if matches!(predicate, Ne | Ult | Ule | Slt | Sle) {
            (predicate, then, otherwise) = (predicate.inverse(), otherwise, then);
        }
        let (sign, bits) = (Sign::of(predicate), self.bits(then));
        let [a, b] = [a, b].map(|it| self.of(it));
        if [a, then].iter().any(|&it| self.pointer_type(it).is_some()) || self.bits(a) > bits {
            return None;
        }
        let [a, b] = [a, b].map(|it| self.resize(it, sign, bits));
        let shared =
            |x, y| Some(self.sub(then, x)).filter(|&it| it.is_computed() && it == self.sub(otherwise, y));
        if predicate == Eq {
            let one = self.number(a, 1);
            return shared(one, a)
                .filter(|_| self.is_zero(b))
                .map(|rest| self.add(self.max(sign, a, one), rest));
        }
        // Against a constant, `a > 4` may be written for `a >= 5`.
        let neighbour =
            self.as_constant(b).filter(|it| *it != sign.least(bits) && *it != sign.greatest(bits));
        let neighbour =
            neighbour.map(|_| self.offset(b, if matches!(predicate, Ugt | Sgt) { 1 } else { -1 }));
        [b].into_iter().chain(neighbour).find_map(|b| {
            let greater = shared(a, b).map(|rest| (Kind::Max(sign), rest));
            let (kind, rest) = greater.or_else(|| shared(b, a).map(|rest| (Kind::Min(sign), rest)))?;
            Some(self.add(self.extremum(kind, &[a, b]), rest))
        })
    }
}
