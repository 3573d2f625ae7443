//! The shape of a loop's body, and the quick reasons to leave it alone.

use rustc_hash::FxHashSet;

use super::{Attempt, refuse};
use crate::analysis::Loop;
use crate::analysis::loops::VECTORIZED;
use crate::analysis::scev::ScalarEvolution;
use crate::ir::fold::LaneIntrinsic;
use crate::ir::*;
use crate::transform::loop_forms::preheader_and_latch;

/// They also bound how deep widening recurses.
const MOST_INSTRUCTIONS: usize = 300;
const MOST_BLOCKS: usize = 48;

pub struct Body<'a> {
    pub se: &'a ScalarEvolution,
    pub l: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// Each after those that can run before it in a turn.
    pub insts: Vec<Inst>,
}

pub fn is_lane_type(ty: Type) -> bool {
    matches!(ty, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE)
}

impl<'a> Body<'a> {
    pub fn of(ctx: &Context, se: &'a ScalarEvolution, l: Loop) -> Attempt<Self> {
        if se.loops.height(l) > 0 {
            return refuse("it holds another loop", None);
        }
        let blocks = se.loops.blocks(l);
        let insts: Vec<Inst> =
            blocks.iter().flat_map(|&it| ctx.insts(it)).take(MOST_INSTRUCTIONS + 1).collect();
        if insts.len() > MOST_INSTRUCTIONS || blocks.len() > MOST_BLOCKS {
            return refuse("it is too large", None);
        }
        check_hints(ctx, se, l)?;
        insts.iter().try_for_each(|&it| check_inst(ctx, it))?;
        let header = se.loops.header(l);
        let is_regular = ctx.predecessors(header).count() == 2 && !se.loops.has_irreducible_cycle(ctx, l);
        match preheader_and_latch(ctx, &se.loops, l) {
            Some((preheader, latch)) if is_regular => Ok(Body { se, l, preheader, header, latch, insts }),
            _ => refuse("its control flow is irregular", None),
        }
    }

    pub fn contains(&self, block: Block) -> bool {
        self.se.loops.contains(self.l, block)
    }

    /// The instruction, if the value is computed in the loop.
    pub fn varying(&self, ctx: &Context, value: Value) -> Option<Inst> {
        value.as_inst().filter(|_| self.se.loops.defines(ctx, self.l, value))
    }

    /// Whether each whole turn that reaches `from` then runs one of `blocks`.
    pub fn always_meets(&self, ctx: &Context, from: Block, blocks: &[Block]) -> bool {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(block) = pending.pop() {
            if blocks.contains(&block) || !seen.insert(block) {
                continue;
            }
            if block == self.latch {
                return false;
            }
            pending.extend(ctx.successors(block).filter(|&it| self.contains(it)));
        }
        true
    }

    /// Whether each whole turn runs one of `insts`.
    pub fn always_runs(&self, ctx: &Context, insts: impl IntoIterator<Item = Inst>) -> bool {
        let blocks: Vec<Block> = insts.into_iter().filter_map(|it| ctx[it].block).collect();
        self.always_meets(ctx, self.header, &blocks)
    }

    /// The branch that ends a block, if both of its ways stay in the loop.
    pub fn fork(&self, ctx: &Context, block: Block) -> Option<Branch> {
        let branch = ctx.as_branch(ctx.terminator(block)?)?;
        (branch.then != branch.otherwise && self.contains(branch.then) && self.contains(branch.otherwise))
            .then_some(branch)
    }

    /// A `select`, or a phi that joins the two ways of one branch.
    pub fn as_choice(&self, ctx: &Context, inst: Inst) -> Option<Select> {
        if ctx[inst].opcode != Opcode::Phi {
            return ctx.as_select(inst);
        }
        let (block, dominators) = (ctx[inst].block.filter(|&it| it != self.header)?, &self.se.dominators);
        let parent = dominators.parent(block).filter(|_| ctx.incoming(inst).count() == 2)?;
        let branch = self.fork(ctx, parent)?;
        let by_way_of = |way: Block| {
            let comes_so = |from: Block| match way == block {
                true => from == parent,
                false => dominators.dominates_edge_target(parent, way, from),
            };
            ctx.incoming(inst).find(|&(_, from)| comes_so(from)).map(|(value, _)| value)
        };
        let (then, otherwise) = (by_way_of(branch.then)?, by_way_of(branch.otherwise)?);
        Some(Select { condition: branch.condition, then, otherwise })
    }
}

fn check_hints(ctx: &Context, se: &ScalarEvolution, l: Loop) -> Attempt<()> {
    let hint = |name: &[u8]| match ctx[se.loops.property(ctx, l, name)?.first()?.md()?].content {
        Metadata::Value(number) => ctx.as_int(number)?.to_u64(),
        _ => None,
    };
    let forbids = |kind| ctx.function_has(se.function, kind);
    if hint(VECTORIZED).is_some_and(|it| it != 0) {
        refuse("it is a vector loop, or the scalar loop behind one", None)
    } else if hint(b"llvm.loop.vectorize.enable") == Some(0) || hint(b"llvm.loop.vectorize.width") == Some(1)
    {
        refuse("its metadata turns vectorising off", None)
    } else if forbids(AttrKind::NoImplicitFloat) || forbids(AttrKind::MinSize) {
        refuse("its function is noimplicitfloat or minsize", None)
    } else if se.layout.pointer_bits(0) != 64 || se.layout.index_bits(0) != 64 || !se.layout.is_integral(0) {
        refuse("the target's pointers are not 64-bit integers", None)
    } else {
        Ok(())
    }
}

fn check_inst(ctx: &Context, inst: Inst) -> Attempt<()> {
    match ctx[inst].opcode {
        Opcode::Load | Opcode::Store => {
            let access = ctx.as_memory_access(inst).expect("a load or a store");
            if !access.access.is_simple() {
                refuse("an access is volatile or atomic", inst)
            } else if !is_lane_type(access.ty)
                || access.ty == Type::I1
                || ctx.type_of(access.pointer) != Type::PTR
            {
                refuse("an access has a type that vectors do not hold", inst)
            } else {
                Ok(())
            }
        }
        Opcode::Call => match ctx.called_intrinsic(inst) {
            Some(Intrinsic::Assume | Intrinsic::ExperimentalNoaliasScopeDecl) => Ok(()),
            Some(it) if LaneIntrinsic::of(it).is_some() && !ctx.has_side_effects(inst) => Ok(()),
            _ => refuse("a call has no vector form", inst),
        },
        pure_opcodes!() | Opcode::Phi | Opcode::Br => Ok(()),
        opcode if opcode.is_division() => Ok(()),
        _ => refuse("an instruction has no vector form", inst),
    }
}
