//! What a load would read, found by walking back from it to the stores and loads of the same bytes.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::alias::{AliasAnalysis, Footprint, Location, Mode, Reach};
use crate::analysis::pointers::{BulkWrite, fixed_size};
use crate::analysis::{Cfg, IdMap};
use crate::ir::*;
use crate::transform::flow::edges::only_predecessor;
use crate::transform::memory::accesses::{simple_load, simple_store};
use crate::transform::simplify::stored::{filled, load_constant, number_size};

/// How many accesses and blocks one search passes.
const MAX_STEPS: usize = 300;

/// The bytes are those `offset` into `value`.
#[derive(Clone, Copy, PartialEq)]
pub struct Provider {
    pub value: Value,
    pub offset: u64,
}

/// Sources, each with the block at whose end it holds. `None` is the load's own block, up to the load.
pub type Sources = SmallVec<[(Option<Block>, Provider); 2]>;

/// A load, or anything that may write.
struct MemoryEvent {
    inst: Inst,
    /// What it writes, and what a plain load reads. It is kept once the instruction's operands are final.
    reach: Option<Reach>,
}

enum Finding {
    Nothing,
    Clobbered,
    Found(Provider),
}

pub struct AvailableValues<'a> {
    layout: &'a DataLayout,
    cfg: &'a Cfg,
    aliases: AliasAnalysis,
    events: IdMap<Block, Vec<MemoryEvent>>,
}

fn is_load_or_write(ctx: &Context, inst: Inst) -> bool {
    ctx[inst].opcode == Opcode::Load || ctx.may_write_memory(inst)
}

fn reach_of(ctx: &Context, layout: &DataLayout, inst: Inst) -> Reach {
    Reach::of(ctx, layout, inst, if simple_load(ctx, inst).is_some() { Mode::Read } else { Mode::Write })
}

impl<'a> AvailableValues<'a> {
    /// No instruction may be erased while it lives.
    pub fn new(ctx: &Context, layout: &'a DataLayout, cfg: &'a Cfg) -> Self {
        let of_block = |block| {
            ctx.insts(block)
                .filter(|&it| is_load_or_write(ctx, it))
                .map(|inst| MemoryEvent { inst, reach: None })
                .collect()
        };
        Self {
            layout,
            cfg,
            aliases: AliasAnalysis::new(),
            events: cfg.blocks().iter().map(|&it| (it, of_block(it))).collect(),
        }
    }

    /// The instruction at `position` among its block's events, if that is `inst`, will keep its operands.
    pub fn settle(&mut self, ctx: &Context, block: Block, position: usize, inst: Inst) -> bool {
        let event =
            self.events.get_mut(block).and_then(|it| it.get_mut(position)).filter(|it| it.inst == inst);
        event.map(|event| event.reach = Some(reach_of(ctx, self.layout, inst))).is_some()
    }

    /// Later searches pass over a load that was replaced.
    pub fn forget(&mut self, block: Block, position: usize) {
        self.events.get_mut(block).into_iter().for_each(|it| it[position].reach = Some(Reach::Nothing));
    }

    /// For a settled plain load: a source on every path to it, or `None`.
    pub fn sources(&mut self, ctx: &mut Context, home: Block, position: usize) -> Option<Sources> {
        let MemoryEvent { inst: load, reach: Some(Reach::Only(ref wanted)) } = self.events[home][position]
        else {
            return None;
        };
        let wanted = wanted.clone();
        let (mut found, mut seen, mut budget) = (Sources::new(), FxHashSet::default(), MAX_STEPS);
        let mut pending: SmallVec<[Option<Block>; 8]> = SmallVec::from_slice(&[None]);
        while let Some(start) = pending.pop() {
            let block = start.unwrap_or(home);
            let events = &self.events[block];
            // Coming round a loop to the load itself finds nothing new.
            let span = if start.is_none() {
                0..position
            } else if block == home {
                position + 1..events.len()
            } else {
                0..events.len()
            };
            let mut source = None;
            for event in events[span].iter().rev() {
                budget = budget.checked_sub(1)?;
                match examine(ctx, self.layout, &mut self.aliases, event, &wanted, ctx[load].ty) {
                    Finding::Nothing => continue,
                    Finding::Clobbered => return None,
                    Finding::Found(it) => source = Some(it),
                }
                break;
            }
            if let Some(source) = source {
                found.push((start, source));
            } else if start != Some(home) {
                // Above the address's definition, its name would mean another turn of a loop.
                let is_defined_here = wanted
                    .address
                    .parts()
                    .any(|it| it.as_inst().is_some_and(|it| ctx[it].block == Some(block)));
                let predecessors = self.cfg.predecessors(block);
                budget = budget
                    .checked_sub(predecessors.len())
                    .filter(|_| predecessors.len() > 0 && !is_defined_here)?;
                pending.extend(predecessors.filter(|&it| seen.insert(it)).map(Some));
            }
        }
        Some(found).filter(|it| !it.is_empty())
    }
}

fn examine(
    ctx: &mut Context,
    layout: &DataLayout,
    aliases: &mut AliasAnalysis,
    event: &MemoryEvent,
    wanted: &Footprint,
    ty: Type,
) -> Finding {
    let inst = event.inst;
    let fresh = event.reach.is_none().then(|| reach_of(ctx, layout, inst));
    let reach = event.reach.as_ref().or(fresh.as_ref()).expect("one of the two");
    // A load that has yet to be visited may still be replaced.
    if let Reach::Only(footprint) = reach
        && footprint.address.base == wanted.address.base
        && (fresh.is_none() || simple_load(ctx, inst).is_none())
        && let Some(source) =
            footprint.offset_of(wanted).and_then(|offset| content(ctx, layout, inst, offset, ty))
    {
        return Finding::Found(source);
    }
    if simple_load(ctx, inst).is_some() || !aliases.reaches(ctx, layout, reach, wanted) {
        Finding::Nothing
    } else {
        Finding::Clobbered
    }
}

/// What a load of `ty` gives `offset` bytes into those that `inst` touches.
fn content(ctx: &mut Context, layout: &DataLayout, inst: Inst, offset: u64, ty: Type) -> Option<Provider> {
    if let Some(bulk) = BulkWrite::of(ctx, inst).filter(|it| !it.volatile) {
        let value = if bulk.copies {
            load_constant(ctx, layout, bulk.source, offset, ty)
        } else {
            filled(ctx, bulk.source, ty)
        };
        return value.map(|value| Provider { value, offset: 0 });
    }
    let stored = simple_store(ctx, inst).map(|store| store.value);
    let value = stored.or_else(|| simple_load(ctx, inst).map(|_| inst.into()))?;
    // A wider load is poison if any of its bytes is, even one that is not wanted.
    let (whole, part) = (number_size(ctx, ctx.type_of(value)), number_size(ctx, ty));
    let can_cut = whole.is_some() && part.is_some() && (whole == part || stored.is_some());
    (ctx.type_of(value) == ty || can_cut).then_some(Provider { value, offset })
}

/// What the last few instructions before `inst` leave for a load of `ty` from `pointer`.
pub fn recent_value(
    ctx: &mut Context,
    layout: &DataLayout,
    aliases: &mut AliasAnalysis,
    inst: Inst,
    pointer: Value,
    ty: Type,
) -> Option<Value> {
    const MAX_RECENT: usize = 12;
    let wanted = Footprint::new(ctx, layout, Location { pointer, size: fixed_size(ctx, layout, ty) });
    let mut at = inst;
    for _ in 0..MAX_RECENT {
        at = ctx[at].previous.or_else(|| ctx[only_predecessor(ctx, ctx[at].block?)?].last)?;
        if !is_load_or_write(ctx, at) {
            continue;
        }
        match examine(ctx, layout, aliases, &MemoryEvent { inst: at, reach: None }, &wanted, ty) {
            Finding::Nothing => {}
            Finding::Clobbered => return None,
            Finding::Found(source) => return Some(source.value).filter(|&it| ctx.type_of(it) == ty),
        }
    }
    None
}
