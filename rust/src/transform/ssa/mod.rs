//! SSA form: stack slots to values, after Cytron et al. (1991), with the semi-pruned phis of Briggs et al. (1998).
//!
//! Passes that copy or reroute code use it too: they put values in `Temporaries`, and promote those at the end.
//! A slot whose phis would take more than the budget of `phi_places` stays in memory.

pub mod definitions;
mod phi_places;

use rustc_hash::{FxHashMap, FxHashSet};

use self::phi_places::{PhiPlaces, SlotUses};
use super::flow::dead_code::{delete_together, replace_inst};
use super::flow::phis::{incoming_block, insert_phi};
use super::simplify::simplify_phi;
use super::worklist::Worklist;
use crate::analysis::DominatorTree;
use crate::analysis::pointers::is_lifetime_start;
use crate::ir::*;

/// Slots that hold values while the control flow changes. One that is never set holds poison.
#[derive(Default)]
pub struct Temporaries {
    slots: Vec<Inst>,
    addresses: FxHashSet<Value>,
}

impl Temporaries {
    pub fn add(&mut self, ctx: &mut Context, function: Global, ty: Type) -> Value {
        let first = ctx.function_insts(function).next().expect("a body");
        let slot = Unchecked::before(ctx, first).stack_slot(Type::PTR, ty, None, Align::ONE);
        self.slots.push(slot);
        self.addresses.insert(slot.into());
        slot.into()
    }

    pub fn contains(&self, pointer: Value) -> bool {
        self.addresses.contains(&pointer)
    }

    pub fn set(ctx: &mut Context, slot: Value, value: Value, before: Inst) {
        Unchecked::before(ctx, before).store(value, slot, Access::default());
    }

    pub fn get(ctx: &mut Context, slot: Value, ty: Type, before: Inst) -> Value {
        Unchecked::before(ctx, before).load(ty, slot, Access::default()).into()
    }

    /// Makes each of these operands load `slot`. A phi's operand is loaded at the end of its block.
    pub fn reload(ctx: &mut Context, slot: Value, operands: &[(Inst, usize)]) {
        Self::reload_with(ctx, slot, Access::default(), operands);
    }

    /// As `reload`, for a slot that stays.
    pub fn reload_with(ctx: &mut Context, slot: Value, access: Access, operands: &[(Inst, usize)]) {
        let mut on_edges = FxHashMap::default();
        for &(user, index) in operands {
            let ty = ctx.type_of(ctx.operand(user, index));
            let edge = match ctx[user].opcode {
                Opcode::Phi => incoming_block(ctx, user, index).and_then(|from| ctx.terminator(from)),
                _ => None,
            };
            let mut load = |before| Unchecked::before(ctx, before).load(ty, slot, access);
            let value = match edge {
                Some(end) => *on_edges.entry(end).or_insert_with(|| load(end)),
                None => load(user),
            };
            ctx.set_operand(user, index, value);
        }
    }

    pub fn promote(self, ctx: &mut Context, function: Global) {
        promote_with(ctx, function, &self.slots, Context::poison, OldPhis::Simplify);
    }

    /// As `promote`, but no phi that was there before is erased. Returns whether all were promoted.
    pub fn promote_leaving_phis(self, ctx: &mut Context, function: Global) -> bool {
        promote_with(ctx, function, &self.slots, Context::poison, OldPhis::Leave)
    }
}

/// Stores `undef` before each of `starts`, which are `llvm.lifetime.start`s that are about to go. Otherwise a load
/// after one would see what was there before, which may be poison.
pub fn unset_before(ctx: &mut Context, starts: &[Inst], slot: Inst) {
    let Alloca { allocated, align, .. } = ctx.as_alloca(slot).expect("a slot is an alloca");
    for &start in starts {
        let undef = ctx.undef(allocated);
        Unchecked::before(ctx, start).store(undef, slot.into(), Access::plain(align));
    }
}

/// The `llvm.lifetime.start`s of a slot.
pub fn lifetime_starts(ctx: &Context, slot: Inst) -> Vec<Inst> {
    let users = ctx.users(slot).filter_map(Value::as_inst);
    users.filter(|&it| is_lifetime_start(ctx, it) && ctx[it].block.is_some()).collect()
}

/// Each slot may only be loaded and stored, as its own type. Returns whether all were promoted.
pub fn promote_slots(ctx: &mut Context, function: Global, slots: &[Inst]) -> bool {
    promote_with(ctx, function, slots, Context::undef, OldPhis::Simplify)
}

/// As `promote_slots`, but no phi that was there before is erased.
pub fn promote_slots_leaving_phis(ctx: &mut Context, function: Global, slots: &[Inst]) -> bool {
    promote_with(ctx, function, slots, Context::undef, OldPhis::Leave)
}

/// What becomes of a phi that a promotion leaves with one value. Someone may hold a handle to it.
#[derive(Clone, Copy, PartialEq)]
enum OldPhis {
    Simplify,
    Leave,
}

/// The place of each slot in the list of those that are promoted.
type Numbers = FxHashMap<Value, usize>;

/// The slot that an instruction loads, or that it stores a value to.
fn access(ctx: &Context, numbers: &Numbers, inst: Inst) -> Option<(usize, Option<Value>)> {
    signal_point_at(inst.index());
    if let Some(store) = ctx.as_store(inst) {
        return Some((*numbers.get(&store.pointer)?, Some(store.value)));
    }
    Some((*numbers.get(&ctx.as_load(inst)?.pointer)?, None))
}

fn promote_with(
    ctx: &mut Context,
    function: Global,
    slots: &[Inst],
    unset: fn(&mut Context, Type) -> Value,
    old_phis: OldPhis,
) -> bool {
    if slots.is_empty() {
        return true;
    }
    let dominators = DominatorTree::new(ctx, function);
    let mut numbers: Numbers =
        slots.iter().enumerate().map(|(number, &slot)| (slot.into(), number)).collect();
    let initial = |&slot: &Inst| {
        let allocated = ctx.as_alloca(slot).expect("a slot is an alloca").allocated;
        unset(ctx, allocated)
    };
    let mut current: Vec<Value> = slots.iter().map(initial).collect();
    let mut phis = FxHashMap::<Block, Vec<(usize, Inst)>>::default();
    for (number, places) in find_places(ctx, &dominators, &numbers).into_iter().enumerate().rev() {
        let Some(places) = places else {
            numbers.remove(&slots[number].into());
            continue;
        };
        for block in places {
            signal_point_at(block.index());
            phis.entry(block)
                .or_default()
                .push((number, insert_phi(ctx, block, ctx.type_of(current[number]))));
        }
    }

    // What each open dominator has overwritten, to be put back when the walk leaves it.
    let mut overwritten: Vec<(u32, usize, Value)> = Vec::new();
    let unreachable = dominators.cfg().blocks().iter().copied().filter(|&it| !dominators.is_reachable(it));
    for block in dominators.preorder().chain(unreachable) {
        let depth = dominators.depth(block);
        while let Some((_, number, value)) = overwritten.pop_if(|it| it.0 >= depth) {
            current[number] = value;
        }
        for &(number, phi) in phis.get(&block).into_iter().flatten() {
            overwritten.push((depth, number, std::mem::replace(&mut current[number], phi.into())));
        }
        let mut rest = ctx[block].first;
        while let Some(inst) = rest {
            rest = ctx[inst].next;
            match access(ctx, &numbers, inst) {
                Some((number, None)) => replace_inst(ctx, inst, current[number]),
                Some((number, Some(value))) => {
                    if dominators.is_reachable(block) {
                        overwritten.push((depth, number, std::mem::replace(&mut current[number], value)));
                    }
                    ctx.delete_inst(inst);
                }
                None => {}
            }
        }
        for successor in dominators.cfg().successors(block) {
            for &(number, phi) in phis.get(&successor).into_iter().flatten() {
                ctx.push_incoming(phi, current[number], block);
            }
        }
    }
    let made = dominators.preorder().flat_map(|block| phis.get(&block).into_iter().flatten().map(|it| it.1));
    prune(ctx, made.collect(), old_phis);
    slots.iter().filter(|&&slot| numbers.contains_key(&slot.into())).for_each(|&slot| ctx.delete_inst(slot));
    numbers.len() == slots.len()
}

/// For each slot, the blocks where it needs a phi; or `None`, if that takes more than the budget.
fn find_places(ctx: &Context, dominators: &DominatorTree, numbers: &Numbers) -> Vec<Option<Vec<Block>>> {
    let (mut uses, mut instructions) = (vec![SlotUses::default(); numbers.len()], 0);
    for block in dominators.preorder() {
        for inst in ctx.insts(block) {
            // With phis counted, each promotion would raise the budget of the next.
            instructions += usize::from(ctx[inst].opcode != Opcode::Phi);
            let Some((number, stored)) = access(ctx, numbers, inst) else { continue };
            let SlotUses { setters, readers } = &mut uses[number];
            match stored {
                _ if setters.last() == Some(&block) => {}
                Some(_) => setters.push(block),
                None if readers.last() == Some(&block) => {}
                None => readers.push(block),
            }
        }
    }
    let mut places = PhiPlaces::new(dominators, instructions);
    uses.iter().map(|it| places.of(it)).collect()
}

/// Erases the new phis that nothing else needs, and those that merge one value.
fn prune(ctx: &mut Context, mut phis: Vec<Inst>, old_phis: OldPhis) {
    let mut dead: FxHashSet<Inst> = phis.iter().copied().collect();
    let only_these = (old_phis == OldPhis::Leave).then(|| dead.clone());
    let is_needed =
        |&phi: &Inst| ctx.users(phi).any(|user| user.as_inst().is_none_or(|it| !dead.contains(&it)));
    let mut needed: Vec<Inst> = phis.iter().copied().filter(is_needed).collect();
    needed.retain(|phi| dead.remove(phi));
    while let Some(phi) = needed.pop() {
        needed.extend(ctx.operands(phi).iter().filter_map(|it| it.as_inst()).filter(|it| dead.remove(it)));
    }
    let mut work = Worklist::default();
    phis.iter().rev().filter(|it| !dead.contains(it)).for_each(|&phi| work.push(phi));
    phis.retain(|it| dead.contains(it));
    delete_together(ctx, &phis);
    while let Some(inst) = work.pop(ctx) {
        if ctx[inst].opcode == Opcode::Phi
            && only_these.as_ref().is_none_or(|new| new.contains(&inst))
            && let Some(value) = simplify_phi(ctx, inst)
        {
            work.replace(ctx, inst, value);
        }
    }
}

/// The operands that use `value` in a block that `is_inside` refuses. A phi's use lies on its edge, or with
/// `phis_at_home` in its own block.
pub fn uses_outside(
    ctx: &Context,
    value: impl Into<Value>,
    phis_at_home: bool,
    is_inside: impl Fn(Block) -> bool,
) -> Vec<(Inst, usize)> {
    let operands = ctx.uses(value).filter_map(|slot| Some((ctx.user(slot).as_inst()?, ctx.use_index(slot))));
    let place = |&(user, index): &(Inst, usize)| match ctx[user].opcode {
        Opcode::Phi if !phis_at_home => ctx[user].block.and(incoming_block(ctx, user, index)),
        _ => ctx[user].block,
    };
    operands.filter(|it| place(it).is_some_and(|block| !is_inside(block))).collect()
}
