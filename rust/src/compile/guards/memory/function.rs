//! One function's checks. The walk adds only straight code; `branches.rs` then adds the control flow.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::branches::Branching;
use super::calls::bodies::{FIRST_SENT_RESULT, receive};
use super::checks::Checks;
use super::emit::Emit;
use super::leaves::Leaf;
use super::loops::LoopPlans;
use super::origins::Origins;
use super::slots::Slots;
use crate::analysis::{DominatorTree, LoopInfo};
use crate::compile::guards::places::Places;
use crate::ir::*;
use crate::transform::dead_code::reachable_cfg;

const LARGEST_INLINED: usize = 600;

pub struct FunctionChecker<'a> {
    pub ctx: &'a mut Context,
    pub module: &'a mut Checker,
    pub places: &'a mut Places,
    /// The function as its callers name it, and as it holds the code. They differ if it has a body.
    pub declared: Global,
    pub function: Global,
    pub dominators: DominatorTree,
    pub loops: LoopInfo,
    pub plans: LoopPlans,
    /// Whether it may well be inlined.
    pub is_small: bool,
    /// The first instruction after the fixed slots.
    pub start: Inst,
    pub origins: Origins,
    pub records: FxHashMap<Leaf, Value>,
    /// For each `byval` parameter, the original's record and the offset in that.
    pub copied_from: FxHashMap<Value, (Value, Value)>,
    /// Records that have been promised, each with the phi or placeholder that is to give it.
    pub promised: Vec<(Leaf, Inst)>,
    pub checks: Checks,
    pub slots: Slots,
    /// The branches that choose between an indirect call's two forms, with that call; and the calls of bodies.
    pub forks: FxHashMap<Inst, Inst>,
    pub body_calls: FxHashSet<Inst>,
    /// The stores that copy words which may be pointers, each with its load.
    pub copies: FxHashMap<Inst, Inst>,
    /// What is to become control flow, at each of these placeholders.
    pub branchings: FxHashMap<Inst, Branching>,
    /// Placeholders, which give way to their operands at the end.
    pub placeholders: Vec<Inst>,
    /// Calls that give way to a new one's result. Until the end, they are keys in the tables above.
    pub replaced: Vec<(Inst, Option<Value>)>,
}

impl FunctionChecker<'_> {
    pub fn run(
        ctx: &mut Context,
        module: &mut Checker,
        places: &mut Places,
        (declared, function): (Global, Global),
        plans: LoopPlans,
    ) {
        let stub = module.stubs.get(&declared).cloned();
        if declared == function && !module.concerns(ctx, function) {
            return;
        }
        let (forks, body_calls) = match stub {
            Some(_) => Default::default(),
            None => module.fork_indirect_calls(ctx, function, places),
        };
        let start = gather_fixed_slots(ctx, module.module, function);
        let dominators = DominatorTree::from_cfg(reachable_cfg(ctx, function));
        let is_small = ctx.function_insts(function).nth(LARGEST_INLINED).is_none();
        let mut checker = FunctionChecker {
            loops: LoopInfo::new(&dominators),
            is_small,
            ctx,
            module,
            places,
            declared,
            function,
            dominators,
            plans,
            start,
            origins: Origins::default(),
            records: FxHashMap::default(),
            copied_from: FxHashMap::default(),
            promised: Vec::new(),
            checks: Checks::default(),
            slots: Slots::default(),
            forks,
            body_calls,
            copies: FxHashMap::default(),
            branchings: FxHashMap::default(),
            placeholders: Vec::new(),
            replaced: Vec::new(),
        };
        checker.walk(stub.as_deref());
        checker.finish();
    }

    pub fn before(&mut self, inst: Inst) -> Emit<'_> {
        Emit::at(self.ctx, self.module.module, Position::Before(inst))
    }

    /// Where the code goes that follows `value` at once.
    pub fn position_after(&self, value: Value) -> Position {
        let Some(inst) = value.as_inst() else { return Position::After(self.start) };
        let first_of = |block| {
            let first = self.ctx.first_non_phi(block).expect("a terminator");
            if self.ctx[first].opcode.is_eh_pad() { Position::After(first) } else { Position::Before(first) }
        };
        match self.ctx[inst].opcode {
            Opcode::Phi => first_of(self.ctx[inst].block.expect("a placed instruction")),
            Opcode::Invoke => first_of(self.ctx.inst_successors(inst).next().expect("a normal edge")),
            _ => Position::After(inst),
        }
    }

    pub fn after(&mut self, value: Value) -> Emit<'_> {
        Emit::at(self.ctx, self.module.module, self.position_after(value))
    }

    fn walk(&mut self, stub: Option<&crate::compile::interface::Signature>) {
        // Listed first, as the walk adds code ahead of itself.
        let blocks: Vec<(Block, Vec<Inst>)> =
            self.dominators.preorder().map(|block| (block, self.ctx.insts(block).collect())).collect();
        self.find_merged_origins();
        self.find_epochs();
        self.take_parameters();
        if let Some(signature) = stub {
            return self.check_stub(signature);
        }
        for (block, insts) in blocks {
            self.enter_block(block);
            for inst in insts {
                signal_point_at(inst.index());
                self.visit(inst);
            }
        }
    }

    fn take_parameters(&mut self) {
        let (types, arguments) =
            (self.ctx.signature_of(self.declared).params.clone(), self.ctx[self.function].arguments.clone());
        let mut hidden = arguments[types.len()..].iter().map(|&it| Value::from(it));
        let (start, module) = (self.start, self.module.module);
        for (number, it) in self.module.passed(self.ctx, self.declared.into(), &types).into_iter().enumerate()
        {
            let (leaf, mut e) = (
                (arguments[it.parameter].into(), it.offset),
                Emit::at(self.ctx, module, Position::Before(start)),
            );
            match (hidden.next(), it.is_copied) {
                (Some(record), true) => {
                    _ = self.copied_from.insert(leaf.0, (record, hidden.next().expect("an offset")));
                }
                (None, true) => _ = self.copied_from.insert(leaf.0, (e.unknown_record(), e.number(0))),
                // No scan would find a record in a suspended coroutine's frame.
                (None, false) if e.ctx.function_has(self.function, AttrKind::PresplitCoroutine) => {
                    let (received, unknown) =
                        (receive(&mut e, number, FIRST_SENT_RESULT, leaf), e.unknown_record());
                    e.escape(received);
                    self.records.insert(leaf, unknown);
                }
                (given, false) => {
                    self.records.insert(
                        leaf,
                        given.unwrap_or_else(|| receive(&mut e, number, FIRST_SENT_RESULT, leaf)),
                    );
                }
            }
        }
    }

    fn visit(&mut self, inst: Inst) {
        match self.ctx[inst].opcode {
            Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw => self.visit_access(inst),
            Opcode::PtrToInt if self.module.escaping_casts.contains(&inst) => {
                self.escape(self.ctx.operand(inst, 0), inst)
            }
            Opcode::AddrSpaceCast if !self.module.leaves.has_any(self.ctx, self.ctx[inst].ty) => {
                self.escape(self.ctx.operand(inst, 0), inst);
            }
            Opcode::LandingPad => self.slots.landings.push(inst),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.visit_call(inst),
            division_opcodes!() => self.flush_checks(),
            opcode @ (Opcode::Ret | Opcode::Resume | Opcode::Br) => {
                self.flush_checks();
                match opcode {
                    Opcode::Ret => self.visit_return(inst),
                    Opcode::Resume => self.slots.exits.push(inst),
                    _ => self.visit_branch(inst),
                }
            }
            Opcode::Switch | Opcode::IndirectBr | Opcode::Unreachable => self.flush_checks(),
            Opcode::CatchSwitch | Opcode::CatchRet | Opcode::CleanupRet => self.flush_checks(),
            Opcode::Fence | Opcode::VaArg => self.flush_checks(),
            pure_opcodes!() | Opcode::Alloca | Opcode::Phi | Opcode::CatchPad | Opcode::CleanupPad => {}
        }
    }

    fn visit_branch(&mut self, branch: Inst) {
        if let Some(call) = self.forks.remove(&branch) {
            self.test_callee(branch, call);
        } else if let Some(ranges) = self.plans.tests.remove(&branch) {
            self.test_ranges(branch, &ranges);
        } else if let Some(premises) = self.plans.premises.remove(&branch) {
            self.test_premises(branch, &premises);
        }
    }

    /// The pointers in `value` go where no record follows.
    pub fn escape(&mut self, value: Value, before: Inst) {
        for &offset in self.module.leaves.of(self.ctx, self.ctx.type_of(value)).iter() {
            let record = self.record((value, offset), before);
            self.before(before).escape(record);
        }
    }

    fn finish(mut self) {
        while let Some((leaf, inst)) = self.promised.pop() {
            self.keep_promise(leaf, inst);
        }
        self.finish_slots();
        for &(old, _) in self
            .replaced
            .iter()
            .filter(|(old, _)| self.ctx[*old].opcode == Opcode::Invoke)
            .collect::<Vec<_>>()
        {
            // Its block has two terminators by now. The new one must be the last.
            let new = self.ctx[old].previous.expect("the call that replaces it");
            self.ctx.place_inst(old, Position::Before(new));
        }
        self.add_branches();
        for placeholder in std::mem::take(&mut self.placeholders).into_iter().chain([self.start]) {
            self.ctx.replace_uses(placeholder, self.ctx.operand(placeholder, 0));
            self.ctx.delete_inst(placeholder);
        }
        for &(old, result) in &self.replaced {
            result.into_iter().for_each(|result| self.ctx.replace_uses(old, result));
        }
        self.replaced.iter().for_each(|&(old, _)| self.ctx.delete_inst(old));
    }
}

impl Checker {
    /// Whether it has anything to do with pointers.
    fn concerns(&mut self, ctx: &Context, function: Global) -> bool {
        let mut has_pointers = |value: Value| self.leaves.has_any(ctx, ctx.type_of(value));
        ctx[function].arguments.iter().any(|&it| has_pointers(it.into()))
            || ctx.function_insts(function).any(|inst| {
                let is_direct = ctx[inst].opcode.is_call() && ctx.called_function(inst).is_some();
                let operands = if is_direct { ctx.call_args(inst) } else { ctx.operands(inst) };
                has_pointers(inst.into()) || operands.iter().any(|&it| has_pointers(it))
            })
    }
}

/// Moves the entry block's slots of fixed size to its top, where no check can come between them. Returns a placeholder
/// after them.
fn gather_fixed_slots(ctx: &mut Context, module: Module, function: Global) -> Inst {
    let entry = ctx[function].first.expect("a body");
    let is_fixed = |&it: &Inst| ctx.as_alloca(it).is_some_and(|slot| slot.count.is_constant());
    let (fixed, first) =
        (ctx.insts(entry).filter(is_fixed).collect::<Vec<_>>(), ctx[entry].first.expect("a terminator"));
    let start = Emit::at(ctx, module, Position::Before(first)).placeholder(Type::I1);
    fixed.into_iter().for_each(|slot| ctx.place_inst(slot, Position::Before(start)));
    start
}
