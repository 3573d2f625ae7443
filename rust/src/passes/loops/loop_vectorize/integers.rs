//! How few bits each integer of a loop needs. C computes on bytes in 32 bits, which would take four times the registers.

use rustc_hash::FxHashMap;

use super::body::{Body, is_lane_type};
use super::carried::{Carried, as_integer_extremum};
use crate::analysis::scev::{Interval, Sign};
use crate::ir::*;

/// How an integer is computed, where that can be done at another width.
#[derive(Clone, Copy)]
pub enum Formula {
    /// From before the loop.
    Invariant,
    Induction,
    /// Only at its own width.
    Opaque,
    Extend(Sign, Value),
    Truncate(Value),
    /// The low bits of the result rest on the low bits of the operands alone.
    Modular(Opcode, Value, Value),
    ShiftLeft(Value, u32),
    ShiftRight(Sign, Value, u32),
    /// `udiv` or `urem` by a constant, of what is not negative.
    Divide(Opcode, Value, Value),
    Extremum(Intrinsic, Value, Value),
    Abs(Value),
    /// A `select`, or a phi where ways join.
    Choice,
    /// The rest are single operations on narrow lanes, whose width is the floor.
    Saturating(Intrinsic, Value, Value),
    /// `|a - b|`
    Distance(Sign, Value, Value),
    /// `(a + b + 1) >> 1`
    Average(Value, Value),
}

#[derive(Clone, Copy)]
pub struct Integer {
    pub formula: Formula,
    pub bits: u32,
    /// Read as signed.
    pub range: Interval,
    /// The narrowest width at which it can be computed without narrowing an operand.
    pub floor: u32,
}

pub struct Integers {
    known: FxHashMap<Value, Integer>,
    /// Narrower lanes would not fill a register.
    narrowest: u32,
}

impl Integers {
    pub fn of(ctx: &Context, body: &Body, carried: &[Carried], narrowest: u32) -> Integers {
        let mut this = Integers { known: FxHashMap::default(), narrowest };
        let width =
            |value| Some(ctx.type_of(value)).filter(|&it| is_lane_type(it)).and_then(|it| ctx.int_width(it));
        let solver = body.se.with(ctx);
        let leaf = |formula, value, bits: u32| {
            let range =
                solver.range(solver.of(value)).get(Sign::Signed).meet(Interval::of_type(bits, Sign::Signed));
            Integer { formula, bits, range, floor: narrowest.min(bits) }
        };
        for &inst in &body.insts {
            for &operand in ctx.operands(inst).iter().filter(|&&it| body.varying(ctx, it).is_none()) {
                if let Some(bits) = width(operand).filter(|&it| it > 1) {
                    this.known.entry(operand).or_insert_with(|| leaf(Formula::Invariant, operand, bits));
                }
            }
            let Some(bits) = width(inst.into()).filter(|&it| it > 1) else { continue };
            let integer = match carried.iter().find(|it| it.phi == inst) {
                Some(it) if it.is_induction() => Some(leaf(Formula::Induction, inst.into(), bits)),
                Some(_) => None,
                None => this.derive(ctx, body, inst, bits),
            };
            let range = Interval::of_type(bits, Sign::Signed);
            this.known.insert(
                inst.into(),
                integer.unwrap_or(Integer { formula: Formula::Opaque, bits, range, floor: bits }),
            );
        }
        this
    }

    /// `None` for an `i1`, and for what is no integer of a usual width.
    pub fn get(&self, value: Value) -> Option<Integer> {
        self.known.get(&value).copied()
    }

    /// The narrowest lane of at least `least` bits that holds `range`, and how to read it. It is at most `most` wide.
    pub fn fit(&self, range: Interval, least: u32, most: u32) -> (u32, Sign) {
        let widths = [8, 16, 32].into_iter().filter(|&it| it >= least.max(self.narrowest) && it < most);
        let mut lanes = widths.flat_map(|bits| [(bits, Sign::Signed), (bits, Sign::Unsigned)]);
        lanes.find(|&(bits, sign)| range.fits(bits, sign)).unwrap_or((most, Sign::Signed))
    }

    /// The lane in which two integers can be compared.
    pub fn common_fit(&self, a: Integer, b: Integer) -> (u32, Sign) {
        self.fit(hull(a.range, b.range), a.floor.max(b.floor), a.bits)
    }

    fn derive(&self, ctx: &Context, body: &Body, inst: Inst, bits: u32) -> Option<Integer> {
        let (formula, range, floor) = match (ctx[inst].opcode, ctx.operands(inst)) {
            (opcode @ (Opcode::ZExt | Opcode::SExt), &[source]) => {
                let sign = if opcode == Opcode::SExt { Sign::Signed } else { Sign::Unsigned };
                let (range, floor) = match self.get(source) {
                    Some(it) if sign == Sign::Signed || it.range.low >= 0 => (it.range, it.floor),
                    Some(it) => (Interval::of_type(it.bits, sign), it.floor),
                    None if ctx.type_of(source) == Type::I1 => (Interval::of_type(1, sign), self.narrowest),
                    None => return None,
                };
                (Formula::Extend(sign, source), range, floor.max(self.narrowest))
            }
            (Opcode::Trunc, &[source]) => {
                self.get(source).map(|it| (Formula::Truncate(source), it.range, it.floor))?
            }
            (opcode, &[a, b]) if opcode.is_binary() => self.binary(opcode, a, b)?,
            (Opcode::Call, _) => match (ctx.called_intrinsic(inst)?, ctx.call_args(inst)) {
                (Intrinsic::Abs, &[a, _]) => self.abs(a)?,
                (it @ (Intrinsic::Smin | Intrinsic::Smax | Intrinsic::Umin | Intrinsic::Umax), &[a, b]) => {
                    self.extremum(it, a, b)?
                }
                _ => return None,
            },
            (Opcode::Select | Opcode::Phi, operands) => {
                let choice = body.as_choice(ctx, inst);
                choice.and_then(|it| self.special_choice(ctx, it)).or_else(|| {
                    let arms = operands.iter().filter_map(|&it| self.get(it));
                    let range = arms.clone().map(|it| it.range).reduce(hull)?;
                    Some((Formula::Choice, range, arms.map(|it| it.floor).max()?))
                })?
            }
            _ => return None,
        };
        let all = Interval::of_type(bits, Sign::Signed);
        let range = if range.fits(bits, Sign::Signed) { range } else { all };
        let integer = Integer { formula, bits, range, floor: floor.min(bits) };
        Some(self.as_narrow_operation(integer).unwrap_or(integer))
    }

    fn binary(&self, opcode: Opcode, lhs: Value, rhs: Value) -> Option<(Formula, Interval, u32)> {
        use Opcode::*;
        let (a, b) = (self.get(lhs)?, self.get(rhs)?);
        let (x, y) = (a.range, b.range);
        let constant = y.single().filter(|_| rhs.is_constant());
        let amount = constant.filter(|it| (0..a.bits.into()).contains(it)).map(|it| it as u32);
        let modular = |range| (Formula::Modular(opcode, lhs, rhs), range, a.floor.max(b.floor));
        Some(match opcode {
            Add => modular(x.plus(y)),
            Sub => modular(x.minus(y)),
            Mul => modular(x.times(y)),
            And => {
                let masks = [x, y].into_iter().filter(|it| it.low >= 0);
                modular(masks.map(|it| it.high).min().map_or(Interval::ANY, |it| Interval::new(0, it)))
            }
            Or | Xor if x.low >= 0 && y.low >= 0 => {
                modular(Interval::new(0, (x.high.max(y.high) as u128 + 1).next_power_of_two() as i128 - 1))
            }
            Or | Xor => modular(Interval::ANY),
            Shl => (Formula::ShiftLeft(lhs, amount?), x.times(Interval::exactly(1 << amount?)), a.floor),
            LShr | AShr => {
                let (sign, amount) = (if opcode == AShr { Sign::Signed } else { Sign::Unsigned }, amount?);
                let x = if opcode == AShr || x.low >= 0 { x } else { Interval::of_type(a.bits, sign) };
                (
                    Formula::ShiftRight(sign, lhs, amount),
                    Interval::new(x.low >> amount, x.high >> amount),
                    a.floor,
                )
            }
            UDiv | SDiv | URem | SRem if x.low >= 0 => {
                let divisor = constant.filter(|&it| it > 0)?;
                let floor = self.common_fit(a, b).0;
                match opcode {
                    UDiv | SDiv => {
                        (Formula::Divide(UDiv, lhs, rhs), Interval::new(0, x.high / divisor), floor)
                    }
                    _ => (Formula::Divide(URem, lhs, rhs), Interval::new(0, divisor - 1), floor),
                }
            }
            _ => return None,
        })
    }

    fn abs(&self, value: Value) -> Option<(Formula, Interval, u32)> {
        let a = self.get(value)?;
        let most = a.range.high.max(-a.range.low);
        Some((
            Formula::Abs(value),
            Interval::new(0, most),
            self.fit(Interval::new(-most, most), a.floor, a.bits).0,
        ))
    }

    fn extremum(&self, intrinsic: Intrinsic, lhs: Value, rhs: Value) -> Option<(Formula, Interval, u32)> {
        use Intrinsic::*;
        let (a, b) = (self.get(lhs)?, self.get(rhs)?);
        let (x, y) = (a.range, b.range);
        let (intrinsic, range) = match (intrinsic, x.low >= 0 && y.low >= 0) {
            (Smin, _) | (Umin, true) => (Smin, Interval::new(x.low.min(y.low), x.high.min(y.high))),
            (Smax, _) | (Umax, true) => (Smax, Interval::new(x.low.max(y.low), x.high.max(y.high))),
            (Umin, false) if y.low >= 0 => (Umin, Interval::new(0, y.high)),
            _ => (intrinsic, hull(x, y)),
        };
        Some((Formula::Extremum(intrinsic, lhs, rhs), range, self.common_fit(a, b).0))
    }

    fn special_choice(&self, ctx: &Context, choice: Select) -> Option<(Formula, Interval, u32)> {
        use IntPredicate::*;
        let Select { then, otherwise, .. } = choice;
        if let Some(intrinsic) = as_integer_extremum(ctx, choice) {
            return self.extremum(intrinsic, then, otherwise);
        }
        let (predicate, x, limit) = ctx.match_icmp(choice.condition)?;
        let limit = self.constant(limit)?;
        // It takes `below` where `x < limit`.
        let (limit, below, above) = match predicate {
            Slt => (limit, then, otherwise),
            Sle => (limit + 1, then, otherwise),
            Sgt => (limit + 1, otherwise, then),
            Sge => (limit, otherwise, then),
            _ => return None,
        };
        if matches!(limit, 0 | 1) && above == x && ctx.match_neg(below) == Some(x) {
            return self.abs(x);
        }
        // x < a ? a : min(x, b) => max(min(x, b), a), and its mirror
        let is_at_limit = |value| self.constant(value).filter(|&it| it == limit || it == limit - 1);
        let clamped = |value, intrinsic| match self.as_clamp(self.get(value)?) {
            Some((own, inner, end)) if (own, inner) == (intrinsic, x) => Some(end),
            _ => None,
        };
        if let Some(low) = is_at_limit(below)
            && (above == x || clamped(above, Intrinsic::Smin)? >= low)
        {
            return self.extremum(Intrinsic::Smax, above, below);
        }
        let high = is_at_limit(above)?;
        (below == x || clamped(below, Intrinsic::Smax)? <= high)
            .then(|| self.extremum(Intrinsic::Smin, below, above))?
    }

    fn constant(&self, value: Value) -> Option<i128> {
        self.get(value).filter(|_| value.is_constant())?.range.single()
    }

    /// The signed minimum or maximum of a value and a constant.
    fn as_clamp(&self, integer: Integer) -> Option<(Intrinsic, Value, i128)> {
        let Formula::Extremum(intrinsic @ (Intrinsic::Smin | Intrinsic::Smax), a, b) = integer.formula else {
            return None;
        };
        [(a, b), (b, a)].into_iter().find_map(|(value, end)| Some((intrinsic, value, self.constant(end)?)))
    }

    /// The operands of a sum or a difference, and the lane of 8 or 16 bits that they are in already.
    fn narrow_operands(&self, a: Value, b: Value, sign: Sign) -> Option<u32> {
        let (a, b) = (self.get(a)?, self.get(b)?);
        let bits = a.floor.max(b.floor);
        (bits <= 16 && bits < a.bits && hull(a.range, b.range).fits(bits, sign)).then_some(bits)
    }

    fn as_narrow_operation(&self, integer: Integer) -> Option<Integer> {
        let operands = |value, wanted| match self.get(value)?.formula {
            Formula::Modular(opcode, a, b) if opcode == wanted => Some((a, b)),
            _ => None,
        };
        let (formula, floor) = match integer.formula {
            Formula::Abs(difference) => {
                let (a, b) = operands(difference, Opcode::Sub)?;
                Sign::BOTH
                    .into_iter()
                    .find_map(|it| Some((Formula::Distance(it, a, b), self.narrow_operands(a, b, it)?)))?
            }
            Formula::ShiftRight(_, sum, 1) => {
                let (x, y) = operands(sum, Opcode::Add)?;
                let ((p, q), r) = operands(x, Opcode::Add)
                    .map(|it| (it, y))
                    .or(operands(y, Opcode::Add).map(|it| (it, x)))?;
                let (a, b, _) =
                    [(p, q, r), (p, r, q)].into_iter().find(|it| self.constant(it.2) == Some(1))?;
                (Formula::Average(a, b), self.narrow_operands(a, b, Sign::Unsigned)?)
            }
            _ => self.as_saturating(integer)?,
        };
        Some(Integer { formula, floor, ..integer })
    }

    fn as_saturating(&self, integer: Integer) -> Option<(Formula, u32)> {
        let mut sum = self.get(self.as_clamp(integer)?.1)?;
        if let Some((_, inner, _)) = self.as_clamp(sum) {
            sum = self.get(inner)?;
        }
        let Formula::Modular(opcode @ (Opcode::Add | Opcode::Sub), a, b) = sum.formula else { return None };
        Sign::BOTH.into_iter().find_map(|sign| {
            let bits = self.narrow_operands(a, b, sign)?;
            let intrinsic = match (opcode, sign) {
                (Opcode::Add, Sign::Unsigned) => Intrinsic::UaddSat,
                (Opcode::Add, Sign::Signed) => Intrinsic::SaddSat,
                (_, Sign::Unsigned) => Intrinsic::UsubSat,
                (_, Sign::Signed) => Intrinsic::SsubSat,
            };
            let clamps_to_lane = integer.range.fits(bits, sign)
                && integer.range == sum.range.meet(Interval::of_type(bits, sign));
            clamps_to_lane.then_some((Formula::Saturating(intrinsic, a, b), bits))
        })
    }
}

pub fn hull(a: Interval, b: Interval) -> Interval {
    Interval::new(a.low.min(b.low), a.high.max(b.high))
}
