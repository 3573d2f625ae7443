//! How many turns a loop makes, and so which of its accesses can never leave their objects.

use crate::analysis::Loop;
use crate::analysis::pointers::{Address, fixed_size, underlying_object};
use crate::analysis::scev::{Interval, Kind, ScalarEvolution, Scev, Sign, Solver};
use crate::compile::guards::memory::Checker;
use crate::ir::*;

/// An exit that is taken after `count` whole turns, unless another is taken first.
#[derive(Clone, Copy)]
pub struct CountedExit {
    block: Block,
    pub count: Scev,
}

impl CountedExit {
    pub fn of(solver: Solver<'_>, l: Loop) -> Option<CountedExit> {
        let counts = solver.counts(l);
        let counted =
            counts.exits.iter().filter(|(_, it)| it.exact.is_computed() && solver.bits(it.exact) <= 64);
        let (block, count) = counted.min_by_key(|(_, it)| solver.size(it.exact))?;
        Some(CountedExit { block: *block, count: count.exact })
    }

    pub fn precedes(self, se: &ScalarEvolution, block: Block) -> bool {
        se.dominators.strictly_dominates(self.block, block)
    }

    /// A count that divides may rest on the loop's having no undefined behaviour, as for `p != end` with an `end` that
    /// the steps miss.
    pub fn is_doubtful(self, se: &ScalarEvolution) -> bool {
        se.any_part(self.count, &mut |it| se.kind(it) == Kind::UDiv)
    }

    /// The comparison that must hold at that turn for the exit to be taken.
    pub fn condition(
        self,
        ctx: &Context,
        se: &ScalarEvolution,
        l: Loop,
    ) -> Option<(IntPredicate, [Scev; 2])> {
        let (branch, solver) = (ctx.as_branch(ctx.terminator(self.block)?)?, se.with(ctx));
        let ICmp { predicate, lhs, rhs } = ctx.as_icmp(branch.condition)?;
        let at_last_turn = |value| match solver.of(value) {
            e if solver.is_invariant(e, l) => Some(e),
            e => se.as_affine(e, l).and_then(|_| solver.at_iteration(e, self.count).computed()),
        };
        let predicate = if se.loops.contains(l, branch.then) { predicate.inverse() } else { predicate };
        Some((predicate, [at_last_turn(lhs)?, at_last_turn(rhs)?]))
    }
}

fn exactly(value: i128) -> Interval {
    Interval { low: value, high: value }
}

/// What `e` can be in `block`, read as signed. It recurses no deeper than an expression nests.
fn interval(solver: Solver<'_>, e: Scev, block: Block) -> Interval {
    let Some(l) = solver.recurrence_loop(e) else { return solver.range(e).get(Sign::Signed) };
    let stepped = || {
        let (start, step) = solver.as_affine(e, l).filter(|_| solver.loops.contains(l, block))?;
        let exit = CountedExit::of(solver, l).filter(|it| !it.is_doubtful(&solver))?;
        let most =
            solver.range(exit.count).get(Sign::Unsigned).high - i128::from(exit.precedes(&solver, block));
        let moved =
            Interval { low: 0, high: most.max(0) }.times(exactly(solver.as_constant(step)?.to_i64()?.into()));
        Some(interval(solver, start, block).plus(moved)).filter(|it| it.fits(solver.bits(e), Sign::Signed))
    };
    stepped().unwrap_or(Interval::ANY)
}

/// Whether `address` is at most `last` bytes past its base, given the conditions that lead to `block`.
fn is_guarded(solver: Solver<'_>, address: &Address, last: i128, block: Block) -> bool {
    let ranges: Vec<Interval> =
        address.terms.iter().map(|&(index, _)| interval(solver, solver.of(index), block)).collect();
    let scaled =
        address.terms.iter().zip(&ranges).map(|(&(_, scale), range)| range.times(exactly(scale.into())));
    let whole = scaled.fold(exactly(address.offset.into()), Interval::plus);
    let is_held_back = |(&(index, scale), range): (&(Value, i64), &Interval)| {
        let (index, most) = (
            solver.of(index),
            range.high - (whole.high - last + i128::from(scale) - 1) / i128::from(scale.max(1)),
        );
        scale > 0
            && most >= range.low
            && solver.holds_at((IntPredicate::Sle, index, solver.number(index, most)), block)
    };
    whole.fits(64, Sign::Signed)
        && whole.low >= 0
        && (whole.high <= last || address.terms.iter().zip(&ranges).any(is_held_back))
}

impl Checker {
    pub(super) fn is_always_inside(&self, ctx: &Context, se: &ScalarEvolution, inst: Inst) -> bool {
        let is_inside = || {
            let (access, solver, block) = (ctx.as_memory_access(inst)?, se.with(ctx), ctx[inst].block?);
            let object = self.fixed(ctx, underlying_object(ctx, access.pointer));
            let object = object.filter(|it| it.is_writable || ctx[inst].opcode == Opcode::Load)?;
            let last = i128::from(object.size.checked_sub(fixed_size(ctx, &self.layout, access.ty)?)?);
            let offset = solver.sub(solver.of(access.pointer), solver.of(object.base)).computed()?;
            let Interval { low, high } = interval(solver, offset, block);
            let address =
                || Some(Address::of(ctx, &self.layout, access.pointer)).filter(|it| it.base == object.base);
            Some(low >= 0 && high <= last || is_guarded(solver, &address()?, last, block))
        };
        is_inside() == Some(true)
    }
}
