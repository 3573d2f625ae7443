//! What one turn hands to the next: counters, reductions, and values of the turn before.

use rustc_hash::FxHashSet;

use super::body::{Body, is_lane_type};
use super::{Attempt, refuse};
use crate::analysis::scev::{Scev, Sign};
use crate::ir::*;
use crate::num::Int;
use crate::transform::phis::incoming_value;

/// A phi of the header.
pub struct Carried {
    pub phi: Inst,
    pub first: Value,
    pub next: Value,
    pub role: Role,
}

pub enum Role {
    Induction {
        start: Scev,
        step: Scev,
    },
    /// Each lane can have an accumulator of its own. Nothing else in the loop sees the `chain` from the phi to its
    /// next value.
    Reduction {
        combiner: Combiner,
        chain: FxHashSet<Inst>,
    },
    /// Its next value does not rest on it.
    Previous,
}

/// How two accumulators become one.
#[derive(Clone, Copy, PartialEq)]
pub enum Combiner {
    Binary(Opcode),
    Extremum(Intrinsic),
    /// The accumulator keeps its first value until a turn sets it to this constant.
    Flag(Value),
    /// It keeps its first value until a turn sets it to this counter, which rises or falls. So the lane that was set last
    /// has the greatest value, or the least.
    Last {
        counter: Value,
        rises: bool,
    },
}

impl Carried {
    pub fn of(ctx: &Context, body: &Body, phi: Inst) -> Attempt<Carried> {
        let [first, next] = [body.preheader, body.latch]
            .map(|it| incoming_value(ctx, phi, it).expect("an entry for each edge"));
        let (se, ty) = (body.se, ctx[phi].ty);
        let role = match se.as_affine(se.with(ctx).of(phi.into()), body.l) {
            Some((start, step)) if ty == Type::PTR || is_lane_type(ty) && ty != Type::I1 => {
                Role::Induction { start, step }
            }
            _ if is_lane_type(ty) => role_of_data(ctx, body, phi, next)?,
            _ => return refuse("a turn needs the result of the turn before", phi),
        };
        Ok(Carried { phi, first, next, role })
    }

    pub fn is_induction(&self) -> bool {
        matches!(self.role, Role::Induction { .. })
    }
}

fn role_of_data(ctx: &Context, body: &Body, phi: Inst, next: Value) -> Attempt<Role> {
    let mut chain = FxHashSet::from_iter([phi]);
    let is_in = |chain: &FxHashSet<Inst>, value: Value| value.as_inst().is_some_and(|it| chain.contains(&it));
    let is_carried = |inst: Inst| ctx[inst].opcode == Opcode::Phi && ctx[inst].block == Some(body.header);
    let mut links = Vec::new();
    for &inst in body.insts.iter().filter(|&&it| !is_carried(it)) {
        if ctx.operands(inst).iter().any(|&it| is_in(&chain, it)) {
            chain.insert(inst);
            links.push(inst);
        }
    }
    if !is_in(&chain, next) {
        return Ok(Role::Previous);
    }
    let is_linked = |value| is_in(&chain, value);
    let mut shares = ctx.phis(body.header).filter(|&it| it != phi).flat_map(|it| ctx.operands(it));
    let mut combiner = None;
    for &link in &links {
        match combiner_of(ctx, body, link, &is_linked)? {
            Some(own) if *combiner.get_or_insert(own) != own => return needs_turn_before(link),
            _ => {}
        }
    }
    match combiner {
        Some(combiner) if !shares.any(|&it| is_linked(it)) => Ok(Role::Reduction { combiner, chain }),
        _ => needs_turn_before(phi),
    }
}

fn needs_turn_before<T>(cause: Inst) -> Attempt<T> {
    refuse("a turn needs the result of the turn before", cause)
}

/// `None` for a link that only chooses among accumulators, or compares for a minimum or a maximum.
fn combiner_of(
    ctx: &Context,
    body: &Body,
    link: Inst,
    is_linked: &dyn Fn(Value) -> bool,
) -> Attempt<Option<Combiner>> {
    use Opcode::*;
    let (opcode, operands) = (ctx[link].opcode, ctx.operands(link));
    let takes_one = operands.iter().filter(|&&it| is_linked(it)).count() == 1;
    let reordered = |opcode| match ctx[link].flags.contains(Flags::REASSOC) {
        true => Ok(Some(Combiner::Binary(opcode))),
        false => refuse("reordering floats would change the result; the flag reassoc allows it", link),
    };
    match opcode {
        Add | Mul | And | Or | Xor if takes_one => Ok(Some(Combiner::Binary(opcode))),
        Sub if !is_linked(operands[1]) => Ok(Some(Combiner::Binary(Add))),
        FAdd | FMul if takes_one => reordered(opcode),
        FSub if !is_linked(operands[1]) => reordered(FAdd),
        Call if takes_one => match ctx.called_intrinsic(link) {
            Some(Intrinsic::Fmuladd | Intrinsic::Fma) if is_linked(operands[2]) => reordered(FAdd),
            Some(it) if let Some(extremum) = associative_extremum(it) => {
                Ok(Some(Combiner::Extremum(extremum)))
            }
            _ => needs_turn_before(link),
        },
        ICmp | FCmp if takes_one => {
            let mut users = ctx.users(link).filter_map(|it| body.varying(ctx, it));
            let decides = |it: Inst| ctx.as_select(it).is_some_and(|it| it.condition == link.into());
            if users.all(decides) { Ok(None) } else { needs_turn_before(link) }
        }
        Select | Phi => {
            if let Some(choice) = ctx.as_select(link).filter(|it| is_linked(it.condition)) {
                return chosen_extremum(ctx, link, choice).map(|it| Some(Combiner::Extremum(it)));
            }
            let arms = operands[usize::from(opcode == Select)..].iter().filter(|it| it.as_block().is_none());
            let mut others = arms.copied().filter(|&it| !is_linked(it));
            match others.next() {
                None => Ok(None),
                Some(flag) if ctx.as_int(flag).is_some() && others.all(|it| it == flag) => {
                    Ok(Some(Combiner::Flag(flag)))
                }
                Some(counter)
                    if let Some((_, step)) = as_counter(ctx, body, counter)
                        && others.all(|it| it == counter) =>
                {
                    Ok(Some(Combiner::Last { counter, rises: step > 0 }))
                }
                Some(_) => needs_turn_before(link),
            }
        }
        _ => needs_turn_before(link),
    }
}

/// The start and the step of an integer that moves by a small constant.
pub fn as_counter(ctx: &Context, body: &Body, value: Value) -> Option<(Scev, i64)> {
    let value = Some(value).filter(|&it| matches!(ctx.type_of(it), Type::I32 | Type::I64))?;
    let (start, step) = body.se.as_affine(body.se.with(ctx).of(value), body.l)?;
    let step = body.se.as_constant(step)?.to_i64()?;
    (1..=u16::MAX.into()).contains(&step.unsigned_abs()).then_some((start, step))
}

/// What a lane of `Combiner::Last` holds while no turn has set it.
pub fn unset(bits: u32, rises: bool) -> Int {
    if rises { Sign::Signed.least(bits) } else { Sign::Signed.greatest(bits) }
}

/// The order of `minnum`s shows in what a signaling NaN does. `minimumnum` is one of the ways allowed, in any order.
pub fn associative_extremum(intrinsic: Intrinsic) -> Option<Intrinsic> {
    use Intrinsic::*;
    match intrinsic {
        Smin | Smax | Umin | Umax | Minimum | Maximum | Minimumnum | Maximumnum => Some(intrinsic),
        Minnum => Some(Minimumnum),
        Maxnum => Some(Maximumnum),
        _ => None,
    }
}

/// The intrinsic for a choice of one of two integers by their order.
pub fn as_integer_extremum(ctx: &Context, choice: Select) -> Option<Intrinsic> {
    use IntPredicate::*;
    let (predicate, a, b) = ctx.match_icmp(choice.condition)?;
    let predicate = match (choice.then, choice.otherwise) {
        arms if arms == (a, b) => predicate,
        arms if arms == (b, a) => predicate.swapped(),
        _ => return None,
    };
    match predicate {
        Slt | Sle => Some(Intrinsic::Smin),
        Sgt | Sge => Some(Intrinsic::Smax),
        Ult | Ule => Some(Intrinsic::Umin),
        Ugt | Uge => Some(Intrinsic::Umax),
        Eq | Ne => None,
    }
}

fn chosen_extremum(ctx: &Context, link: Inst, choice: Select) -> Attempt<Intrinsic> {
    use FloatPredicate::*;
    let Some(comparison) = ctx.match_inst(choice.condition, Opcode::FCmp) else {
        return as_integer_extremum(ctx, choice).map_or_else(|| needs_turn_before(link), Ok);
    };
    let (Detail::FCmp(predicate), &[a, b]) = (ctx[comparison].detail, ctx.operands(comparison)) else {
        return needs_turn_before(link);
    };
    let predicate = match (choice.then, choice.otherwise) {
        arms if arms == (a, b) => predicate,
        arms if arms == (b, a) => predicate.swapped(),
        _ => return needs_turn_before(link),
    };
    let flags = ctx[link].flags | ctx[comparison].flags;
    match predicate {
        _ if !flags.contains(Flags::NNAN | Flags::NSZ) => {
            refuse("reordering floats would change the result; the flags nnan and nsz allow it", link)
        }
        Olt | Ole | Ult | Ule => Ok(Intrinsic::Minimumnum),
        Ogt | Oge | Ugt | Uge => Ok(Intrinsic::Maximumnum),
        _ => needs_turn_before(link),
    }
}
