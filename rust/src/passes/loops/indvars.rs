//! Induction variables: computes the values that leave a loop without it, settles comparisons and signs, and
//! widens a variable that is extended in every iteration.

use rustc_hash::FxHashMap;

use crate::analysis::Loop;
use crate::analysis::loops::CHECKED_COPY;
use crate::analysis::scev::{ScalarEvolution, Sign};
use crate::ir::*;
use crate::transform::dead_code::erase_dead_insts;
use crate::transform::expander::Expander;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops_for_evolution};
use crate::transform::phis::insert_phi;
use crate::transform::rewriter::Rewriter;
use crate::transform::ssa::uses_outside;

/// The most nodes in the exit value of a loop that must run anyway, and of one that may then go.
const CHEAP: u32 = 1;
const AFFORDABLE: u32 = 96;
/// How many instructions are widened with one variable.
const MAX_WIDENED: usize = 64;

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return };
    let mut expander = Expander::new(&se);
    let well_formed: Vec<_> = se
        .loops
        .inner_first()
        .into_iter()
        .filter_map(|l| Some((l, preheader_and_latch(ctx, &se.loops, l)?)))
        .collect();
    for &(l, (preheader, _)) in &well_formed {
        checkpoint_at(l.index());
        let insts: Vec<Inst> = se.loops.blocks(l).iter().flat_map(|&it| ctx.insts(it)).collect();
        let limit = if insts.iter().any(|&it| ctx.has_side_effects(it)) { CHEAP } else { AFFORDABLE };
        // Seen from the loop itself, an inner loop has ended. Leaving from inside that one, it has not.
        let exits_directly = se.loops.height(l) == 0
            || se.loops.exit_edges(ctx, l).iter().all(|&(from, _)| se.loops.innermost(from) == Some(l));
        let is_checked_copy = se.loops.property(ctx, l, CHECKED_COPY).is_some();
        for inst in insts {
            checkpoint_at(inst.index());
            if exits_directly {
                replace_exit_value(ctx, &se, &mut expander, l, preheader, inst, limit);
            }
            if !is_checked_copy {
                settle_comparison(ctx, &se, l, inst);
            }
            drop_sign(ctx, &se, l, inst);
        }
    }
    for &(l, (preheader, latch)) in &well_formed {
        checkpoint_at(l.index());
        for phi in ctx.phis(se.loops.header(l)).collect::<Vec<_>>() {
            widen(ctx, &se, phi, preheader, latch);
        }
    }
    erase_dead_insts(ctx, function);
}

fn replace_exit_value(
    ctx: &mut Context,
    se: &ScalarEvolution,
    expander: &mut Expander,
    l: Loop,
    preheader: Block,
    inst: Inst,
    limit: u32,
) -> Option<()> {
    let solver = se.with(ctx);
    let is_analysable = solver.bits_of(ctx[inst].ty).is_some();
    if !is_analysable {
        return None;
    }
    let outside = uses_outside(ctx, inst, true, |it| se.loops.contains(l, it));
    if outside.is_empty() {
        return None;
    }
    let e = solver.of(inst.into());
    if !se.has_recurrence(e) {
        return None;
    }
    let last = solver.exit_value(e, l).computed().filter(|&it| se.size(it) <= limit)?;
    let value = expander.try_expand(ctx, last, ctx.terminator(preheader)?)?;
    outside.into_iter().for_each(|(user, index)| ctx.set_operand(user, index, value));
    Some(())
}

/// Exit tests are left, since the counts that prove things rest on them.
fn settle_comparison(ctx: &mut Context, se: &ScalarEvolution, l: Loop, inst: Inst) -> Option<()> {
    let (predicate, lhs, rhs) = ctx.match_icmp(inst.into()).filter(|_| ctx[inst].ty == Type::I1)?;
    let (solver, block) = (se.with(ctx), ctx[inst].block.filter(|&it| se.loops.innermost(it) == Some(l))?);
    let [a, b] = [lhs, rhs].map(|it| solver.address(solver.of(it)));
    if !se.has_recurrence(a) && !se.has_recurrence(b) {
        return None;
    }
    let answer = [true, false]
        .into_iter()
        .find(|&it| solver.holds_at((if it { predicate } else { predicate.inverse() }, a, b), block))?;
    let answer = ctx.const_bool(answer);
    ctx.replace_uses(inst, answer);
    Some(())
}

/// A signed division by a constant takes several more instructions than one without a sign.
fn drop_sign(ctx: &mut Context, se: &ScalarEvolution, l: Loop, inst: Inst) -> Option<()> {
    let Binary { opcode, lhs, rhs } = ctx.as_binary(inst)?;
    let unsigned = match opcode {
        Opcode::SDiv => Opcode::UDiv,
        Opcode::SRem => Opcode::URem,
        _ => return None,
    };
    let (solver, block) = (se.with(ctx), ctx[inst].block.filter(|&it| se.loops.innermost(it) == Some(l))?);
    let dividend = ctx.as_int(rhs).filter(|it| !it.is_negative() && !it.is_zero()).map(|_| solver.of(lhs))?;
    if !solver.range(dividend).is_non_negative()
        && !solver.holds_at((IntPredicate::Sge, dividend, solver.number(dividend, 0)), block)
    {
        return None;
    }
    let flags = ctx[inst].flags;
    let plain = Unchecked::before(ctx, inst).binary(unsigned, lhs, rhs, flags);
    ctx.replace_uses(inst, plain);
    Some(())
}

struct Widening<'a> {
    se: &'a ScalarEvolution,
    l: Loop,
    sign: Sign,
    ty: Type,
    /// The end of the preheader.
    entry: Inst,
    wide: FxHashMap<Value, Value>,
}

/// Whether `inst` computes in a wider type, from extended operands, the extension of its own result.
fn commutes_with_extension(ctx: &Context, inst: Inst, sign: Sign) -> bool {
    matches!(ctx[inst].opcode, Opcode::Add | Opcode::Sub | Opcode::Mul)
        && ctx[inst].flags.contains(sign.no_wrap_flag())
}

fn is_extension(ctx: &Context, inst: Inst, sign: Sign) -> bool {
    match ctx[inst].opcode {
        Opcode::SExt => sign == Sign::Signed,
        Opcode::ZExt => sign == Sign::Unsigned || ctx[inst].flags.contains(Flags::NNEG),
        _ => false,
    }
}

fn widen(ctx: &mut Context, se: &ScalarEvolution, phi: Inst, preheader: Block, latch: Block) -> Option<()> {
    let solver = se.with(ctx);
    let ((l, start, next), bits) = (solver.induction(phi)?, ctx.int_width(ctx[phi].ty)?);
    let (step, increment) = (
        ctx.match_partner(next, Opcode::Add, phi.into()).filter(|&it| !se.loops.defines(ctx, l, it))?,
        next.as_inst()?,
    );
    let (values, steps) = (solver.range(solver.of(phi.into())), solver.range(solver.of(step)));
    let proven = Sign::BOTH
        .map(|sign| sign.no_wrap_flag().when(values.get(sign).plus(steps.get(sign)).fits(bits, sign)));
    ctx.set_flags(increment, ctx[increment].flags | proven[0] | proven[1]);

    let mut signs =
        [Sign::Signed, Sign::Unsigned].into_iter().filter(|&it| commutes_with_extension(ctx, increment, it));
    let (sign, (family, ty)) =
        signs.find_map(|sign| Some((sign, widenable_family(ctx, se, l, phi, sign)?)))?;
    if !family.contains(&increment) {
        return None;
    }
    let mut widening =
        Widening { se, l, sign, ty, entry: ctx.terminator(preheader)?, wide: FxHashMap::default() };
    let wide_phi = insert_phi(ctx, ctx[phi].block?, ty);
    widening.wide.insert(phi.into(), wide_phi.into());
    for &narrow in &family[1..] {
        let Binary { opcode, lhs, rhs } = ctx.as_binary(narrow)?;
        let [a, b] = [lhs, rhs].map(|it| widening.widened(ctx, it));
        let wide = Unchecked::before(ctx, narrow).binary(opcode, a, b, sign.no_wrap_flag());
        widening.wide.insert(narrow.into(), wide);
    }
    for (value, from) in [(start, preheader), (next, latch)] {
        let wide = widening.widened(ctx, value);
        ctx.push_incoming(wide_phi, wide, from);
    }
    family.iter().for_each(|&narrow| widening.redirect_users(ctx, narrow));
    Some(())
}

/// The phi and what is computed from it and invariants without wrapping, if any of that is extended.
fn widenable_family(
    ctx: &Context,
    se: &ScalarEvolution,
    l: Loop,
    phi: Inst,
    sign: Sign,
) -> Option<(Vec<Inst>, Type)> {
    let (mut family, mut ty, mut next) = (vec![phi], None, 0);
    while let Some(&member) = family.get(next) {
        next += 1;
        for user in
            ctx.users(member).filter_map(Value::as_inst).filter(|&it| se.loops.defines(ctx, l, it.into()))
        {
            let is_simple =
                || ctx.operands(user).iter().all(|&it| it == member.into() || !se.loops.defines(ctx, l, it));
            if is_extension(ctx, user, sign) && ctx[user].ty == Type::I64 {
                ty = Some(ctx[user].ty);
            } else if commutes_with_extension(ctx, user, sign)
                && family.len() < MAX_WIDENED
                && is_simple()
                && !family.contains(&user)
            {
                family.push(user);
            }
        }
    }
    Some((family, ty?))
}

impl Widening<'_> {
    /// Of a member of the family or an invariant.
    fn widened(&mut self, ctx: &mut Context, value: Value) -> Value {
        let extension = if self.sign == Sign::Signed { Opcode::SExt } else { Opcode::ZExt };
        *self.wide.entry(value).or_insert_with(|| {
            Rewriter::new(ctx, &self.se.layout, self.entry).cast(extension, value, self.ty)
        })
    }

    fn redirect_users(&mut self, ctx: &mut Context, narrow: Inst) {
        let (wide, loops) = (self.wide[&narrow.into()], &self.se.loops);
        for user in ctx.users(narrow).filter_map(Value::as_inst).collect::<Vec<_>>() {
            let is_known = |it: &Value| self.wide.contains_key(it) || !loops.defines(ctx, self.l, *it);
            if is_extension(ctx, user, self.sign) && ctx[user].ty == self.ty {
                ctx.replace_uses(user, wide);
            } else if let Some((predicate, a, b)) = ctx.match_icmp(user.into())
                && (self.sign == Sign::Signed || !predicate.is_signed())
                && ctx.type_of(a) != self.ty
                && loops.defines(ctx, self.l, user.into())
                && [a, b].iter().all(is_known)
            {
                let operands = [a, b].map(|it| self.widened(ctx, it));
                ctx.set_operands(user, &operands);
                ctx.set_flags(user, Flags::NONE);
            }
        }
        let Some(before) = ctx[narrow].block.and_then(|it| {
            if ctx[narrow].opcode == Opcode::Phi { ctx.first_non_phi(it) } else { Some(narrow) }
        }) else {
            return;
        };
        let ty = ctx[narrow].ty;
        let cut = Unchecked::before(ctx, before).inst(
            Opcode::Trunc,
            ty,
            &[wide],
            self.sign.no_wrap_flag(),
            Detail::None,
        );
        ctx.replace_uses(narrow, cut);
    }
}
