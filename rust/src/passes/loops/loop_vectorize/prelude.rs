//! The code in the preheader, which finds how many turns may be done in vectors: none, if a test fails.

use rustc_hash::FxHashMap;

use super::affine::Bound;
use super::carried::Role;
use super::emitter::Emitter;
use super::exits::Condition;
use super::overlap::Stream;
use super::{Attempt, Plan, refuse};
use crate::analysis::poison::is_well_defined;
use crate::analysis::scev::{Scev, Sign};
use crate::ir::IntPredicate::*;
use crate::ir::*;
use crate::transform::expander::Expander;

/// No distance in so many turns wraps round. The scalar loop would do the rest.
const MOST_TURNS: i64 = 1 << 40;

/// The values of the plan's expressions. None is poison.
pub struct Prelude {
    values: FxHashMap<Scev, Value>,
}

impl Prelude {
    pub fn expand(ctx: &mut Context, plan: &Plan, before: Inst) -> Attempt<Prelude> {
        let mut wanted: Vec<Scev> = plan.cells.iter().flat_map(|it| [it.base, it.step]).collect();
        wanted.extend(plan.assumptions.strides.iter().flat_map(|it| [it.0, it.1]));
        for condition in conditions(plan).chain(last_conditions(plan)) {
            if let Condition::Moving(bound) = condition {
                wanted.extend([bound.start, bound.limit]);
            }
        }
        for carried in &plan.carried {
            if let Role::Induction { start, step } = carried.role {
                wanted.extend([start, step]);
            }
        }
        let mut expander = Expander::new(plan.body.se);
        let values = wanted.into_iter().map(|e| Some((e, expander.try_expand(ctx, e, before)?)));
        match values.collect() {
            Some(values) => Ok(Prelude { values }),
            None => refuse("a bound or an address cannot be computed before it", None),
        }
    }

    pub fn value(&self, e: Scev) -> Value {
        self.values[&e]
    }

    pub fn vector_turns(&self, e: &mut Emitter, plan: &Plan) -> Attempt<Value> {
        let mut limits = Vec::new();
        for (condition, is_last) in
            conditions(plan).map(|it| (it, false)).chain(last_conditions(plan).map(|it| (it, true)))
        {
            let turns = self.turns_while(e, condition)?;
            limits.push(e.apply_number(Opcode::Add, turns, is_last.into()));
        }
        let mut turns = limits.pop().expect("an exit");
        for limit in limits {
            turns = e.call_on(Intrinsic::Umin, turns, limit)?;
        }
        let mut tests = Vec::new();
        for &(stride, unit) in &plan.assumptions.strides {
            tests.push(e.icmp(Eq, self.value(stride), self.value(unit)));
        }
        for (&(a, b), clashes) in &plan.overlaps.distances {
            let [a, b] = [a, b].map(|it| e.cast(Opcode::PtrToInt, self.value(it), Type::I64));
            let distance = e.apply(Opcode::Sub, a, b);
            let (biased, span) = (
                e.apply_number(Opcode::Sub, distance, *clashes.start()),
                e.number(clashes.end() - clashes.start()),
            );
            tests.push(e.icmp(Ugt, biased, span));
        }
        for &(a, b) in &plan.overlaps.streams {
            let ((a, a_length), (b, b_length)) =
                (self.extent(e, plan, a, turns)?, self.extent(e, plan, b, turns)?);
            let (ahead, behind) = (e.apply(Opcode::Sub, b, a), e.apply(Opcode::Sub, a, b));
            tests.extend([e.icmp(Uge, ahead, a_length), e.icmp(Uge, behind, b_length)]);
        }
        let zero = e.number(0);
        let passes = tests.into_iter().reduce(|a, b| e.apply(Opcode::And, a, b));
        Ok(passes.map_or(turns, |it| e.select(it, turns, zero)))
    }

    /// How many turns, from the first, are sure to meet the condition.
    fn turns_while(&self, e: &mut Emitter, condition: Condition) -> Attempt<Value> {
        let (zero, most) = (e.number(0), e.number(MOST_TURNS));
        let holds = self.holds(e, condition, zero);
        let Bound { predicate, start, step, limit } = match condition {
            Condition::Moving(bound) if bound.step != 0 => bound,
            _ => return Ok(e.select(holds, most, zero)),
        };
        let (start, limit, rises) = (self.value(start), self.value(limit), step > 0);
        let (sign, bits) = (Sign::of(predicate), e.lane_bits(start));
        // It holds until the value passes the limit, or else the end of its type.
        let (end, is_strict) = match (predicate, rises) {
            (Ne, _) | (Ult | Slt, true) | (Ugt | Sgt, false) => (limit, true),
            (Ule | Sle, true) | (Uge | Sge, false) => (limit, false),
            (_, true) => (e.int_like(start, sign.greatest(bits)), false),
            (_, false) => (e.int_like(start, sign.least(bits)), false),
        };
        let room = if rises { e.apply(Opcode::Sub, end, start) } else { e.apply(Opcode::Sub, start, end) };
        let room = e.apply_number(Opcode::Sub, room, is_strict.into());
        let room = e.with_width(room, 64, Opcode::ZExt);
        let mut steps = e.apply_number(Opcode::UDiv, room, step.unsigned_abs() as i64);
        if bits > MOST_TURNS.ilog2() {
            steps = e.call_on(Intrinsic::Umin, steps, most)?;
        }
        let turns = e.apply_number(Opcode::Add, steps, 1);
        Ok(e.select(holds, turns, zero))
    }

    pub fn holds(&self, e: &mut Emitter, condition: Condition, turn: Value) -> Value {
        match condition {
            Condition::Fixed(value, truth) => {
                let value =
                    if is_well_defined(e.ctx, value) { value } else { e.unary(Opcode::Freeze, value) };
                if truth { value } else { e.not(value) }
            }
            Condition::Moving(Bound { predicate, start, step, limit }) => {
                let step = e.small_int_like(self.value(start), step);
                let value = advance(e, self.value(start), step, turn);
                e.icmp(predicate, value, self.value(limit))
            }
        }
    }

    /// The lowest address that a stream touches in so many turns, and the count of bytes from there.
    fn extent(
        &self,
        e: &mut Emitter,
        plan: &Plan,
        (base, step): Stream,
        turns: Value,
    ) -> Attempt<(Value, Value)> {
        let cells = || plan.cells.iter().filter(|it| (it.base, it.step) == (base, step));
        let low = cells().map(|it| it.offset).min().expect("a cell");
        let high = cells().map(|it| it.offset + it.size).max().expect("a cell");
        let (last, zero) = (e.apply_number(Opcode::Sub, turns, 1), e.number(0));
        let span = e.apply(Opcode::Mul, last, self.value(step));
        let (down, up) = match cells().find_map(|it| it.stride) {
            Some(0) => (zero, zero),
            Some(1..) => (zero, span),
            _ => (e.call_on(Intrinsic::Smin, span, zero)?, e.call_on(Intrinsic::Smax, span, zero)?),
        };
        let address = e.cast(Opcode::PtrToInt, self.value(base), Type::I64);
        let (lowest, length) = (e.apply(Opcode::Add, address, down), e.apply(Opcode::Sub, up, down));
        Ok((e.apply_number(Opcode::Add, lowest, low), e.apply_number(Opcode::Add, length, high - low)))
    }
}

fn conditions<'a>(plan: &'a Plan) -> impl Iterator<Item = Condition> + 'a {
    plan.exits
        .conditions
        .iter()
        .copied()
        .chain(plan.assumptions.bounds.iter().map(|&it| Condition::Moving(it)))
}

fn last_conditions<'a>(plan: &'a Plan) -> impl Iterator<Item = Condition> + 'a {
    plan.exits.last.iter().flat_map(|it| it.conditions.iter().copied())
}

/// An integer or a pointer after so many turns, which is an `i64`.
pub fn advance(e: &mut Emitter, start: Value, step: Value, turns: Value) -> Value {
    let turns = e.with_width(turns, e.lane_bits(step), Opcode::ZExt);
    let moved = if e.ctx.is_zero(turns) { turns } else { e.apply(Opcode::Mul, turns, step) };
    if e.ctx.type_of(start) == Type::PTR {
        e.offset_by(start, moved, Flags::NONE)
    } else {
        e.apply(Opcode::Add, start, moved)
    }
}
