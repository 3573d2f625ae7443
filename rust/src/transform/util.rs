//! Small edits that many passes share. None of them checks anything.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::Cfg;
pub use crate::analysis::loops::LOOP_HINTS;
use crate::ir::*;

const PROFILE: MdKind = MdKind::fixed("prof");

/// Replaces the uses of `inst` and erases it.
pub fn replace_inst(ctx: &mut Context, inst: Inst, value: Value) {
    // Only in unreachable code can an instruction equal itself and nothing else.
    let value = if value == inst.into() { ctx.poison(ctx[inst].ty) } else { value };
    ctx.replace_uses(inst, value);
    ctx.delete_inst(inst);
}

/// Erases instructions that only each other use.
pub fn delete_together(ctx: &mut Context, insts: &[Inst]) {
    insts.iter().for_each(|&inst| ctx.truncate_operands(inst, 0));
    insts.iter().for_each(|&inst| ctx.delete_inst(inst));
}

#[inline]
pub fn is_trivially_dead(ctx: &Context, inst: Inst) -> bool {
    !ctx.is_used(inst) && ctx.is_removable_if_unused(inst)
}

/// Erases an unused instruction without effects, and in turn the operands that this leaves unused.
pub fn erase_if_dead(ctx: &mut Context, value: Value) {
    let mut pending: SmallVec<[Inst; 8]> = value.as_inst().into_iter().collect();
    while let Some(inst) = pending.pop() {
        if ctx.is_live(inst) && is_trivially_dead(ctx, inst) {
            pending.extend(ctx.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            ctx.delete_inst(inst);
        }
    }
}

/// The access of a `load` or `store` that is neither volatile nor atomic.
#[inline]
pub fn simple_access(ctx: &Context, inst: Inst, opcode: Opcode) -> Option<Access> {
    ctx[inst].detail.access().filter(|access| ctx[inst].opcode == opcode && access.is_simple())
}

/// The operand that holds a phi's value for an edge from `from`. The phi and the block's uses are searched
/// in step, since either can be long.
pub fn incoming_index(ctx: &Context, phi: Inst, from: Block) -> Option<usize> {
    let entries = ctx.operands(phi).chunks_exact(2).enumerate();
    entries.zip(ctx.uses(from)).find_map(|((entry, pair), slot)| {
        if pair[1] == from.into() {
            return Some(2 * entry);
        }
        (ctx.user(slot) == phi.into()).then(|| ctx.use_index(slot) - 1)
    })
}

pub fn incoming_value(ctx: &Context, phi: Inst, from: Block) -> Option<Value> {
    incoming_index(ctx, phi, from).map(|index| ctx.operand(phi, index))
}

/// Takes the entries of one edge out of the phis of `block`. The last entry moves into the gap.
pub fn remove_incoming(ctx: &mut Context, block: Block, from: Block) {
    for phi in ctx.phis(block).collect::<SmallVec<[Inst; 8]>>() {
        if let Some(index) = incoming_index(ctx, phi, from) {
            let last = ctx.operands(phi).len() - 2;
            for offset in 0..2 {
                ctx.set_operand(phi, index + offset, ctx.operand(phi, last + offset));
            }
            ctx.truncate_operands(phi, last);
        }
    }
}

/// The source of the only edge into `block`.
pub fn only_predecessor(ctx: &Context, block: Block) -> Option<Block> {
    let mut predecessors = ctx.predecessors(block);
    predecessors.next().filter(|_| predecessors.next().is_none())
}

pub fn is_address_taken(ctx: &Context, block: Block) -> bool {
    ctx.users(block).any(|user| user.as_constant().is_some())
}

/// For a terminator whose edges have changed.
pub fn drop_branch_weights(ctx: &mut Context, terminator: Inst) {
    if ctx.attachment(terminator, PROFILE).is_some() {
        ctx.set_attachment(terminator, PROFILE, None);
    }
}

/// Puts a `br` or `unreachable` in the place of a terminator. Phis are left as they are.
pub fn replace_terminator(ctx: &mut Context, old: Inst, opcode: Opcode, operands: &[Value]) {
    let new = ctx.create_inst(opcode, Type::VOID, operands, Flags::NONE, Detail::None);
    ctx.place_inst(new, Position::Before(old));
    ctx.set_location(new, ctx[old].location);
    if let (Opcode::Br, Some(hints)) = (opcode, ctx.attachment(old, LOOP_HINTS)) {
        ctx.set_attachment(new, LOOP_HINTS, Some(hints));
    }
    ctx.delete_inst(old);
}

/// Makes a `br` or `switch` go only to `target`, which is one of its successors.
pub fn keep_only_edge(ctx: &mut Context, terminator: Inst, target: Block) {
    let Some(block) = ctx[terminator].block else { return };
    let mut kept = false;
    for successor in ctx.inst_successors(terminator).collect::<SmallVec<[Block; 4]>>() {
        if successor != target || std::mem::replace(&mut kept, true) {
            remove_incoming(ctx, successor, block);
        }
    }
    let condition = ctx.operand(terminator, 0);
    replace_terminator(ctx, terminator, Opcode::Br, &[target.into()]);
    erase_if_dead(ctx, condition);
}

/// Where a conditional `br` or a `switch` goes when its condition is `constant`.
pub fn taken_edge(ctx: &Context, terminator: Inst, constant: Value) -> Option<Block> {
    let int = ctx.as_int(constant)?;
    if ctx[terminator].opcode == Opcode::Switch {
        let case = ctx.cases(terminator).find(|&(case, _)| case == constant);
        return case.map(|(_, target)| target).or(ctx.operand(terminator, 1).as_block());
    }
    ctx.match_cond_br(terminator).map(|(_, then, otherwise)| if int.is_one() { then } else { otherwise })
}

/// A block whose address is taken stays, holding only `unreachable`.
pub fn remove_unreachable_blocks(ctx: &mut Context, function: Global) -> bool {
    remove_blocks_outside(ctx, &Cfg::new(ctx, function))
}

/// The graph of a function, once its unreachable code is gone.
pub fn reachable_cfg(ctx: &mut Context, function: Global) -> Cfg {
    let cfg = Cfg::new(ctx, function);
    if remove_blocks_outside(ctx, &cfg) { Cfg::new(ctx, function) } else { cfg }
}

fn remove_blocks_outside(ctx: &mut Context, cfg: &Cfg) -> bool {
    if cfg.reverse_postorder().len() == cfg.blocks().len() {
        return false;
    }
    let is_stub = |block: Block| {
        ctx[block].first.is_some_and(|first| ctx[first].opcode == Opcode::Unreachable)
            && is_address_taken(ctx, block)
    };
    let dead: Vec<Block> =
        cfg.blocks().iter().copied().filter(|&it| !cfg.is_reachable(it) && !is_stub(it)).collect();
    let mut trimmed = FxHashSet::default();
    for successor in dead.iter().flat_map(|&block| cfg.successors(block)) {
        if cfg.is_reachable(successor) && trimmed.insert(successor) {
            for phi in ctx.phis(successor).collect::<Vec<_>>() {
                ctx.retain_incoming(phi, |_, from| cfg.is_reachable(from));
            }
        }
    }
    let insts: Vec<Inst> = dead.iter().flat_map(|&block| ctx.insts(block)).collect();
    delete_together(ctx, &insts);
    for &block in &dead {
        if ctx.is_used(block) {
            ctx.take_debug_records(block);
            let end = ctx.create_inst(Opcode::Unreachable, Type::VOID, &[], Flags::NONE, Detail::None);
            ctx.place_inst(end, Position::End(block));
        } else {
            ctx.delete_block(block);
        }
    }
    !dead.is_empty()
}

/// A phi without entries, at the top of `block`.
pub fn insert_phi(ctx: &mut Context, block: Block, ty: Type) -> Inst {
    let phi = ctx.create_inst(Opcode::Phi, ty, &[], Flags::NONE, Detail::None);
    ctx.place_inst(phi, ctx[block].first.map_or(Position::End(block), Position::Before));
    phi
}

/// Instructions to visit, each at most once at a time, and the latest first.
#[derive(Default)]
pub struct Worklist {
    stack: Vec<Inst>,
    waiting: FxHashSet<Inst>,
}

impl Worklist {
    /// Every reachable instruction, to come out with definitions before their uses.
    pub fn of_function(ctx: &Context, cfg: &Cfg) -> Self {
        let mut stack: Vec<Inst> =
            cfg.reverse_postorder().iter().flat_map(|&block| ctx.insts(block)).collect();
        stack.reverse();
        Self { waiting: stack.iter().copied().collect(), stack }
    }

    pub fn waiting(&self) -> usize {
        self.stack.len()
    }

    #[inline]
    pub fn push(&mut self, value: impl Into<Value>) {
        self.stack.extend(value.into().as_inst().filter(|&inst| self.waiting.insert(inst)));
    }

    pub fn push_users(&mut self, ctx: &Context, inst: Inst) {
        ctx.users(inst).for_each(|user| self.push(user));
    }

    /// Passes over what was erased meanwhile.
    #[inline]
    pub fn pop(&mut self, ctx: &Context) -> Option<Inst> {
        loop {
            let inst = self.stack.pop()?;
            self.waiting.remove(&inst);
            if ctx.is_live(inst) {
                return Some(inst);
            }
        }
    }

    /// Erases an unused instruction, and queues the operands that may now be unused, or used once.
    pub fn erase(&mut self, ctx: &mut Context, inst: Inst) {
        let operands: SmallVec<[Inst; 4]> = ctx.operands(inst).iter().filter_map(|it| it.as_inst()).collect();
        ctx.delete_inst(inst);
        for operand in operands.into_iter().filter(|&operand| operand != inst) {
            if !ctx.is_used(operand) {
                self.push(operand);
            } else if ctx.has_one_use(operand) {
                self.push_users(ctx, operand);
            }
        }
    }

    pub fn replace(&mut self, ctx: &mut Context, inst: Inst, value: Value) {
        self.push_users(ctx, inst);
        ctx.replace_uses(inst, value);
        self.erase(ctx, inst);
    }
}

/// Gives the phis of `block` an entry for `new` with the values that they take from `like`.
pub fn add_incoming_like(ctx: &mut Context, block: Block, new: Block, like: Block) {
    for phi in ctx.phis(block).collect::<SmallVec<[Inst; 8]>>() {
        incoming_value(ctx, phi, like).into_iter().for_each(|value| ctx.push_incoming(phi, value, new));
    }
}

/// Appends `target` to `block`, which jumps to it, if nothing else leads there.
pub fn merge_successor(ctx: &mut Context, block: Block, target: Block) -> Option<()> {
    (target != block && only_predecessor(ctx, target) == Some(block) && !is_address_taken(ctx, target))
        .then_some(())?;
    while let Some(phi) = ctx[target].first.filter(|&it| ctx[it].opcode == Opcode::Phi) {
        replace_inst(ctx, phi, ctx.operand(phi, 0));
    }
    ctx.delete_inst(ctx.terminator(block)?);
    ctx.move_tail(ctx[target].first?, block);
    ctx.replace_uses(target, block);
    ctx.delete_block(target);
    Some(())
}

/// Whether an instruction may be there twice, or in another function.
pub fn is_copyable(ctx: &Context, inst: Inst) -> bool {
    use AttrKind::{Convergent, NoDuplicate, ReturnsTwice};
    match (ctx[inst].opcode, ctx[inst].detail) {
        _ if ctx[inst].ty == Type::TOKEN => false,
        (Opcode::Call, Detail::Call { tail, .. }) => {
            tail != Some(TailKind::MustTail)
                && ![Convergent, NoDuplicate, ReturnsTwice].into_iter().any(|it| ctx.call_has(inst, it))
        }
        (Opcode::Ret | Opcode::Br | Opcode::Switch | Opcode::Unreachable, _) => true,
        (opcode, _) => !opcode.is_terminator() && !opcode.is_eh_pad(),
    }
}

/// A copy of `inst` on the operands that `map` gives, without the metadata that holds of the original alone.
pub fn clone_mapped(ctx: &mut Context, inst: Inst, map: &FxHashMap<Value, Value>) -> Inst {
    const UNIQUE: [MdKind; 3] =
        [MdKind::fixed("noalias"), MdKind::fixed("alias.scope"), MdKind::fixed("DIAssignID")];
    let mut operands = SmallVec::<[Value; 4]>::from_slice(ctx.operands(inst));
    for operand in &mut operands {
        *operand = match operand.as_metadata().map(|md| &ctx[md].content) {
            Some(Metadata::Value(named)) => map.get(named).map_or(*operand, |&it| ctx.md_value(it).into()),
            _ => map.get(operand).copied().unwrap_or(*operand),
        };
    }
    let copy = ctx.clone_inst_with(inst, &operands);
    for kind in UNIQUE {
        if ctx.attachment(copy, kind).is_some() {
            ctx.set_attachment(copy, kind, None);
        }
    }
    copy
}

/// Copies blocks into `function`, and adds them and their instructions to `map`. An instruction that `map`
/// has already is left out.
pub fn clone_blocks(
    ctx: &mut Context,
    blocks: &[Block],
    function: Global,
    before: Option<Block>,
    map: &mut FxHashMap<Value, Value>,
) -> Vec<Block> {
    let copies: Vec<Block> = blocks.iter().map(|_| ctx.add_block(function, b"", before)).collect();
    map.extend(blocks.iter().zip(&copies).map(|(&block, &copy)| (Value::from(block), Value::from(copy))));
    let mut forward = Vec::new();
    for (&block, &new) in blocks.iter().zip(&copies) {
        for inst in ctx.insts(block).collect::<Vec<_>>() {
            if !map.contains_key(&inst.into()) {
                let copy = clone_mapped(ctx, inst, map);
                ctx.place_inst(copy, Position::End(new));
                let unmapped = ctx
                    .operands(inst)
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.as_inst().is_some() && !map.contains_key(it));
                forward.extend(unmapped.map(|(index, &operand)| (copy, index, operand)));
                map.insert(inst.into(), copy.into());
            }
        }
    }
    for (copy, index, operand) in forward {
        map.get(&operand).into_iter().for_each(|&it| ctx.set_operand(copy, index, it));
    }
    copies
}

/// The operands that use `inst` in a block that `is_inside` refuses. A phi's use lies on its edge, or with
/// `phis_at_home` in its own block.
pub fn uses_outside(
    ctx: &Context,
    inst: Inst,
    phis_at_home: bool,
    is_inside: impl Fn(Block) -> bool,
) -> Vec<(Inst, usize)> {
    let operands = ctx.uses(inst).filter_map(|slot| Some((ctx.user(slot).as_inst()?, ctx.use_index(slot))));
    let place = |&(user, index): &(Inst, usize)| match ctx[user].opcode {
        Opcode::Phi if !phis_at_home => ctx[user].block.and(ctx.operand(user, index + 1).as_block()),
        _ => ctx[user].block,
    };
    operands.filter(|it| place(it).is_some_and(|block| !is_inside(block))).collect()
}
