//! Takes the checks of arrays out of loops.
//!
//! An index that steps evenly lies within its axis at every turn if it does at the first and the last. And an item whose
//! indices are good lies within its object if the whole array does, however those indices move.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::span;
use super::turns::CountedExit;
use crate::analysis::pointers::fixed_size;
use crate::analysis::scev::{ScalarEvolution, Scev};
use crate::analysis::{Loop, LoopInfo};
use crate::compile::guards::memory::emit::Emit;
use crate::ir::*;
use crate::transform::expander::Expander;

const LARGEST_ITEM: u64 = 64;
/// So many axes, each reaching so far, can't overflow when added.
const MOST_AXES: usize = 64;
const FURTHEST: i64 = 1 << 54;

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

/// An array that stays the same throughout a loop.
#[derive(PartialEq, Eq, Hash)]
pub struct Array {
    data: Value,
    /// The size and the stride of each.
    axes: Vec<[Value; 2]>,
}

/// The loop's accesses that `load_item` and `store_item` have made, by their arrays. Each has its offset, which is zero,
/// and its length.
pub fn arrays_of(
    ctx: &Context,
    layout: &DataLayout,
    loops: &LoopInfo,
    l: Loop,
) -> IndexMap<Array, Vec<(Inst, i64, u64)>, FxBuildHasher> {
    let mut arrays = IndexMap::<_, Vec<_>, _>::default();
    for &block in loops.blocks(l) {
        // By the axis, the index and the size of the block's latest check.
        let mut checked = FxHashMap::default();
        for inst in ctx.insts(block) {
            if let Some([index, size, axis]) = ctx.as_index_check(inst) {
                checked.extend(ctx.as_int(axis).map(|axis| (axis.low_u64() as usize, [index, size])));
            } else if let Some(access) = ctx.as_memory_access(inst).filter(|_| !checked.is_empty())
                && let Some(length @ 1..=LARGEST_ITEM) = fixed_size(ctx, layout, access.ty)
                && let Some(array) = Array::at(ctx, access.pointer, &checked)
                && array.axes.iter().flatten().chain([&array.data]).all(|&it| !loops.defines(ctx, l, it))
            {
                arrays.entry(array).or_default().push((inst, 0, length));
            }
        }
    }
    arrays
}

impl Array {
    /// If `pointer` is `data + sum(index * stride)`, with indices that have all been checked.
    fn at(ctx: &Context, pointer: Value, checked: &FxHashMap<usize, [Value; 2]>) -> Option<Array> {
        let operands = |value: Value, opcode| {
            let inst = value.as_inst().filter(|&it| ctx[it].opcode == opcode)?;
            <[Value; 2]>::try_from(ctx.operands(inst)).ok()
        };
        let is_in_bytes = ctx[pointer.as_inst()?].detail == Detail::Gep { source: Type::I8 };
        let [data, mut sum] = operands(pointer, Opcode::GetElementPtr).filter(|_| is_in_bytes)?;
        let mut terms = Vec::new();
        while let Some([earlier, term]) = operands(sum, Opcode::Add).filter(|_| terms.len() < checked.len()) {
            terms.push(term);
            sum = earlier;
        }
        let axis = |(axis, term): (usize, Value)| {
            let ([index, stride], &[checked, size]) = (operands(term, Opcode::Mul)?, checked.get(&axis)?);
            (index == checked && !ctx.is_undef_or_poison(index)).then_some([size, stride])
        };
        let axes: Vec<_> =
            [sum].into_iter().chain(terms.into_iter().rev()).enumerate().map(axis).collect::<Option<_>>()?;
        (ctx.type_of(data) == Type::PTR && axes.len() <= MOST_AXES).then_some(Array { data, axes })
    }

    /// The address of its lowest item, the distance from there to its highest, and whether those are exact.
    pub fn reach(&self, e: &mut Emit<'_>) -> [Value; 3] {
        let zero = e.number(0);
        let (mut lowest, mut highest, mut is_exact) = (zero, zero, e.ctx.const_bool(true));
        for &[size, stride] in &self.axes {
            let last = e.plus(size, -1);
            let both = e.intrinsic(Intrinsic::SmulWithOverflow, &[last, stride]);
            let (distance, overflows) =
                (e.extract_value(Type::I64, both, &[0]), e.extract_value(Type::I1, both, &[1]));
            let (biased, fits) = (e.plus(distance, FURTHEST), e.not(overflows));
            let (is_near, has_items) =
                (e.compare(IntPredicate::Ult, biased, 2 * FURTHEST), e.compare(IntPredicate::Sgt, size, 0));
            is_exact = [fits, is_near, has_items].into_iter().fold(is_exact, |all, it| e.and(all, it));
            let [down, up] = [Intrinsic::Smin, Intrinsic::Smax].map(|it| e.intrinsic(it, &[distance, zero]));
            (lowest, highest) = (e.add(lowest, down), e.add(highest, up));
        }
        [e.offset_by(self.data, lowest, Flags::NONE), e.sub(highest, lowest), is_exact]
    }
}
