//! Loop-invariant code motion: hoists what is the same in every iteration, and keeps in a register what a
//! loop loads and stores at one address.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::analysis::alias::{AliasAnalysis, Footprint, Location, Mode, Reach};
use crate::analysis::{DominatorTree, Loop, LoopInfo};
use crate::ir::*;
use crate::transform::cloning::is_copyable;
use crate::transform::loop_forms::{preheader_and_latch, simplify_loops};
use crate::transform::memory::accesses::{set_pointer, simple_load};
use crate::transform::memory::available::recent_value;
use crate::transform::rewriter::Rewriter;
use crate::transform::simplify::is_computation;
use crate::transform::ssa::Temporaries;

/// A loop with more accesses to memory is taken to touch all of it.
const MAX_ACCESSES: usize = 256;
/// A value that is kept in a register is stored at each exit.
const MAX_EXITS: usize = 8;

/// What a loop does, with the loops inside it.
#[derive(Default)]
struct Effects {
    accesses: Vec<(Inst, Mode, Reach)>,
    is_unknown: bool,
    /// It may throw, or stop in a call.
    may_stop: bool,
}

struct Mover<'a> {
    layout: &'a DataLayout,
    function: Global,
    dominators: DominatorTree,
    loops: LoopInfo,
    aliases: AliasAnalysis,
    temporaries: Temporaries,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    let Some((dominators, loops)) = simplify_loops(ctx, function) else { return };
    let mut own_blocks = FxHashMap::<Loop, Vec<Block>>::default();
    for &block in dominators.cfg().reverse_postorder() {
        loops.innermost(block).into_iter().for_each(|l| own_blocks.entry(l).or_default().push(block));
    }
    let mut mover = Mover {
        layout,
        function,
        dominators,
        loops,
        aliases: AliasAnalysis::new(),
        temporaries: Temporaries::default(),
    };
    let mut inherited = FxHashMap::<Loop, Effects>::default();
    for l in mover.loops.inner_first() {
        let (mut effects, blocks) = (inherited.remove(&l).unwrap_or_default(), &own_blocks[&l]);
        blocks.iter().flat_map(|&it| ctx.insts(it)).for_each(|inst| mover.note(ctx, inst, &mut effects));
        if let Some(end) =
            preheader_and_latch(ctx, &mover.loops, l).and_then(|(preheader, _)| ctx.terminator(preheader))
        {
            let exits = mover.loops.exit_edges(ctx, l);
            mover.hoist(ctx, l, blocks, &exits, end, &mut effects);
            mover.keep_in_registers(ctx, l, &exits, end, &mut effects);
        }
        if let Some(outer) = mover.loops.parent(l).map(|it| inherited.entry(it).or_default()) {
            outer.is_unknown |= effects.is_unknown || outer.accesses.len() > MAX_ACCESSES;
            outer.may_stop |= effects.may_stop;
            outer.accesses.extend(effects.accesses.into_iter().filter(|_| !outer.is_unknown));
        }
    }
    mover.temporaries.promote(ctx, function);
}

/// A volatile access counts as an effect only.
fn may_stop(ctx: &Context, inst: Inst) -> bool {
    ctx.may_throw(inst) || (!ctx.will_return(inst) && ctx.as_memory_access(inst).is_none())
}

impl Mover<'_> {
    fn is_temporary(&self, ctx: &Context, inst: Inst) -> bool {
        ctx.as_memory_access(inst).is_some_and(|it| self.temporaries.contains(it.pointer))
    }

    fn note(&self, ctx: &Context, inst: Inst, effects: &mut Effects) {
        effects.may_stop |= may_stop(ctx, inst);
        if effects.is_unknown || is_computation(ctx[inst].opcode) || self.is_temporary(ctx, inst) {
            return;
        }
        let reaches =
            [Mode::Read, Mode::Write].map(|mode| (inst, mode, Reach::of(ctx, self.layout, inst, mode)));
        effects.accesses.extend(reaches.into_iter().filter(|it| !matches!(it.2, Reach::Nothing)));
        effects.is_unknown |= effects.accesses.len() > MAX_ACCESSES;
    }

    /// Whether the loop cannot be left without passing `block`.
    fn precedes_exits(&self, block: Block, exits: &[(Block, Block)]) -> bool {
        exits.iter().all(|&(from, _)| self.dominators.dominates(block, from))
    }

    fn hoist(
        &mut self,
        ctx: &mut Context,
        l: Loop,
        blocks: &[Block],
        exits: &[(Block, Block)],
        end: Inst,
        effects: &mut Effects,
    ) {
        let (header, latch) = (self.loops.header(l), self.loops.latch(ctx, l));
        let is_straight = !effects.may_stop
            && self.loops.height(l) == 0
            && exits.len() <= MAX_ACCESSES
            && !self.loops.has_irreducible_cycle(ctx, l);
        // Whether something has been done that a trap before it would hide.
        let mut has_acted = false;
        for &block in blocks {
            let is_always_run = || {
                latch.is_some_and(|it| self.dominators.dominates(block, it))
                    && self.precedes_exits(block, exits)
            };
            let mut is_sure = block == header || is_straight && is_always_run();
            for inst in ctx.insts(block).collect::<Vec<_>>() {
                is_sure &= !may_stop(ctx, inst);
                has_acted |= !ctx.will_return(inst);
                let runs_anyway = is_sure && !has_acted;
                if self.is_invariant(ctx, l, inst, effects) && (runs_anyway || ctx.is_safe_to_speculate(inst))
                {
                    if !runs_anyway {
                        ctx.drop_ub_promises(inst);
                    }
                    ctx.place_inst(inst, Position::Before(end));
                }
            }
        }
        effects.accesses.retain(|it| self.loops.defines(ctx, l, it.0.into()));
    }

    fn is_invariant(&mut self, ctx: &Context, l: Loop, inst: Inst, effects: &Effects) -> bool {
        if ctx.operands(inst).iter().any(|&it| self.loops.defines(ctx, l, it) || it.as_metadata().is_some()) {
            return false;
        }
        match ctx[inst].opcode {
            Opcode::Call => {
                is_copyable(ctx, inst)
                    && !ctx.may_read_memory(inst)
                    && !ctx.has_side_effects(inst)
                    && ctx.site_of(inst).bundles.is_empty()
            }
            Opcode::Load if !effects.is_unknown && !self.is_temporary(ctx, inst) => {
                let location = simple_load(ctx, inst).and(Location::of(ctx, self.layout, inst));
                location.map(|it| Footprint::new(ctx, self.layout, it)).is_some_and(|read| {
                    !effects.accesses.iter().any(|(_, mode, reach)| {
                        *mode == Mode::Write && self.aliases.reaches(ctx, self.layout, reach, &read)
                    })
                })
            }
            opcode => is_computation(opcode),
        }
    }

    fn keep_in_registers(
        &mut self,
        ctx: &mut Context,
        l: Loop,
        exits: &[(Block, Block)],
        end: Inst,
        effects: &mut Effects,
    ) {
        let mut landings: Vec<Block> = exits.iter().map(|it| it.1).collect();
        landings.sort_by_key(|&it| self.loops.position(it));
        landings.dedup();
        let is_dedicated = |&it: &Block| {
            ctx.predecessors(it).all(|it| self.loops.contains(l, it))
                && ctx.first_non_phi(it).is_some_and(|it| !ctx[it].opcode.is_eh_pad())
        };
        if effects.is_unknown
            || effects.may_stop
            || exits.len() > MAX_EXITS
            || !landings.iter().all(is_dedicated)
        {
            return;
        }
        let mut by_address = IndexMap::<Value, Vec<Inst>, FxBuildHasher>::default();
        for &(inst, ..) in &effects.accesses {
            if let Some(MemoryAccess { pointer, access, .. }) = ctx.as_memory_access(inst)
                && access.is_simple()
                && !self.loops.defines(ctx, l, pointer)
            {
                by_address.entry(pointer).or_default().push(inst);
            }
        }
        for (pointer, group) in by_address {
            let Some((ty, align)) = self.check_group(ctx, l, exits, pointer, &group, effects) else {
                continue;
            };
            let slot = self.temporaries.add(ctx, self.function, ty);
            let known = recent_value(ctx, self.layout, &mut self.aliases, end, pointer, ty);
            let first =
                known.unwrap_or_else(|| Rewriter::new(ctx, self.layout, end).read(ty, pointer, align));
            Temporaries::set(ctx, slot, first, end);
            for &landing in &landings {
                let top = ctx.first_non_phi(landing).expect("a terminator");
                let last = Temporaries::get(ctx, slot, ty, top);
                Unchecked::before(ctx, top).store(last, pointer, Access::plain(align));
            }
            group.iter().for_each(|&inst| set_pointer(ctx, inst, slot));
            effects.accesses.retain(|it| !self.is_temporary(ctx, it.0));
        }
    }

    /// The type and alignment of accesses that alone touch their bytes, and that write them on every way out.
    fn check_group(
        &mut self,
        ctx: &Context,
        l: Loop,
        exits: &[(Block, Block)],
        pointer: Value,
        group: &[Inst],
        effects: &Effects,
    ) -> Option<(Type, Align)> {
        let is_sure = |&&it: &&Inst| {
            ctx[it].opcode == Opcode::Store && ctx[it].block.is_some_and(|it| self.precedes_exits(it, exits))
        };
        let store = *group.iter().find(is_sure)?;
        let MemoryAccess { ty, access: Access { align, .. }, .. } = ctx.as_memory_access(store)?;
        let location = Location::of(ctx, self.layout, store)?;
        let has_same_type = |&it: &Inst| ctx.as_memory_access(it).is_some_and(|it| it.ty == ty);
        // The first load must be harmless even if the loop hangs before the store.
        let can_load = ctx[store].block == Some(self.loops.header(l))
            || ctx.is_dereferenceable(pointer, location.size?, align, self.layout);
        let own = Footprint::new(ctx, self.layout, location);
        let mut others = effects.accesses.iter().filter(|it| !group.contains(&it.0));
        let is_alone = !others.any(|it| self.aliases.reaches(ctx, self.layout, &it.2, &own));
        (can_load && is_alone && !ctx.is_aggregate(ty) && group.iter().all(has_same_type))
            .then_some((ty, align))
    }
}
