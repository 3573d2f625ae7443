//! The indices of arrays that step evenly through a loop. Such an index lies within its axis at every turn if it does
//! at the first and the last.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::emit::Emit;
use super::loops::span;
use super::turns::CountedExit;
use crate::analysis::Loop;
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::ir::*;
use crate::transform::expander::Expander;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Steps {
    first: Scev,
    step: Scev,
    size: Scev,
    /// Such a check does not run in the turn that leaves.
    is_after_exit: bool,
}

/// The checks in `blocks`, by how their indices step.
pub fn of_loop(
    ctx: &Context,
    se: &ScalarEvolution,
    (l, blocks): (Loop, &[Block]),
    exit: CountedExit,
    is_costly: impl Fn(Scev) -> bool,
) -> IndexMap<Steps, Vec<Inst>, FxBuildHasher> {
    let (solver, mut checks) = (se.with(ctx), IndexMap::<_, Vec<Inst>, _>::default());
    let is_invariant = |e: Scev| e.is_computed() && solver.is_invariant(e, l);
    let steps_of = |check: Inst| {
        let [index, size, _] = ctx.as_index_check(check)?;
        let (index, size) = (solver.of(index), solver.of(size));
        let (first, step) = se
            .as_affine(index, l)
            .or_else(|| is_invariant(index).then(|| (index, solver.number(index, 0))))?;
        let is_after_exit = exit.precedes(se, ctx[check].block?);
        (is_invariant(size) && !is_costly(first)).then_some(Steps { first, step, size, is_after_exit })
    };
    for inst in blocks.iter().flat_map(|&it| ctx.insts(it)) {
        steps_of(inst).into_iter().for_each(|steps| checks.entry(steps).or_default().push(inst));
    }
    checks
}

impl Steps {
    /// Whether the index stays within its axis, in a loop that leaves after `count` whole turns.
    pub fn test(
        self,
        ctx: &mut Context,
        module: Module,
        expander: &mut Expander<'_>,
        count: Value,
        before: Inst,
    ) -> Option<Value> {
        let [first, step, size] =
            [self.first, self.step, self.size].map(|it| expander.try_expand(ctx, it, before));
        let (first, step, size) = (first?, step?, size?);
        let mut e = Emit::at(ctx, module, Position::Before(before));
        let (span, mut passes) = span(&mut e, count, step, self.is_after_exit);
        let last = e.add(first, span);
        for end in [first].into_iter().chain((last != first).then_some(last)) {
            let is_inside = e.icmp(IntPredicate::Ult, end, size);
            passes = e.and(passes, is_inside);
        }
        Some(passes)
    }
}
