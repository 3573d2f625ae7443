//! Blocks and terminators. A phi becomes a parameter of its block, unless `phi_webs` gives it a stack slot.

use cranelift_codegen::ir::{self as clif, InstBuilder, TrapCode, types};
use cranelift_frontend::Switch;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::{Lowered, Lowering, slot_for};
use crate::ir::*;
use crate::transform::edges::{only_predecessor, unlikely_target};

pub(super) const TRAP_CODE: TrapCode = TrapCode::unwrap_user(1);

/// How many `and`s and `or`s deep a condition is taken apart.
const MOST_SPLITS: u32 = 8;

type Arguments = SmallVec<[clif::BlockArg; 4]>;

impl Lowering<'_> {
    pub(super) fn declare_block(&mut self, block: Block, cuts: &FxHashSet<Inst>) {
        let (ctx, lowered) = (self.ctx, self.builder.create_block());
        self.blocks.insert(block, lowered);
        if self.is_cold(block) {
            self.builder.set_cold_block(lowered);
        }
        for (index, phi) in ctx.phis(block).enumerate() {
            let ty = self.type_of(phi);
            if cuts.contains(&phi) {
                self.phi_slots.insert(phi, self.builder.create_sized_stack_slot(slot_for(ty)));
            } else {
                self.values.insert(phi.into(), Lowered::Value(self.builder.append_block_param(lowered, ty)));
            }
            for (value, from) in ctx.incoming(phi) {
                let incoming = self.edges.entry((from, block)).or_default();
                // A predecessor is listed once for each of its edges.
                if incoming.len() == index {
                    incoming.push(value);
                }
            }
        }
    }

    pub(super) fn phi(&mut self, phi: Inst) -> Option<Lowered> {
        let Some(&slot) = self.phi_slots.get(&phi) else { return Some(self.values[&phi.into()]) };
        let ty = self.type_of(phi);
        Some(Lowered::Value(self.builder.ins().stack_load(types::I64, ty, slot, 0)))
    }

    /// Whether the block is a guard's way out, leads nowhere, or is said to be seldom reached.
    fn is_cold(&self, block: Block) -> bool {
        let ctx = self.ctx;
        let Some(last) = ctx[block].last.filter(|_| ctx[block].previous.is_some()) else { return false };
        let leads_nowhere =
            |block: Block| ctx[block].last.is_some_and(|it| ctx[it].opcode == Opcode::Unreachable);
        let calls_cold_helper =
            ctx[last].previous.and_then(|inst| ctx.called_function(inst)).is_some_and(|callee| {
                ctx.function_has(callee, AttrKind::Cold) && ctx.name(callee).starts_with(b"irpy.")
            });
        let is_unlikely = |from| ctx.terminator(from).and_then(|it| unlikely_target(ctx, it)) == Some(block);
        let is_in_cold =
            |from| self.blocks.get(&from).is_some_and(|&it| self.builder.func.layout.is_cold(it));
        calls_cold_helper
            || ctx.predecessors(block).all(is_unlikely)
            || only_predecessor(ctx, block).is_some_and(is_in_cold)
            || leads_nowhere(block)
            || matches!(ctx.operands(last), &[only] if only.as_block().is_some_and(leads_nowhere))
    }

    fn is_shared_trap(&self, target: Value) -> bool {
        let (ctx, block) = (self.ctx, target.as_block().expect("a branch's block"));
        ctx.phis(block).next().is_some()
            && ctx[block].last.is_some_and(|it| ctx[it].opcode == Opcode::Unreachable)
    }

    pub(super) fn terminator(&mut self, inst: Inst) {
        let (ctx, operands) = (self.ctx, self.ctx.operands(inst));
        let from = ctx[inst].block.expect("a placed instruction");
        match (ctx[inst].opcode, operands) {
            (Opcode::Ret, _) => {
                let results = operands.first().map(|&result| self.results(result)).unwrap_or_default();
                self.leave(&results);
            }
            (Opcode::Br, &[to]) => self.jump(from, to),
            (Opcode::Br, &[condition, then, otherwise]) => self.branch(from, condition, [then, otherwise]),
            (Opcode::Switch, [value, default, ..]) => {
                let key = |case: Value| ctx.as_int(case).expect("a case").low_u128();
                self.switch(from, *value, *default, ctx.cases(inst).map(|(case, to)| (key(case), to.into())));
            }
            (Opcode::Unreachable, _) => drop(self.builder.ins().trap(TRAP_CODE)),
            (opcode, _) => unreachable!("{opcode:?} was not legalised"),
        }
    }

    fn branch(&mut self, from: Block, condition: Value, targets: [Value; 2]) {
        // Arguments are computed before the branch, so those of a trap get a block of their own.
        let relays = targets.map(|to| self.is_shared_trap(to).then(|| self.builder.create_block()));
        let edges = [0, 1].map(|side| {
            relays[side].map_or_else(|| self.edge(from, targets[side]), |it| (it, Arguments::new()))
        });
        self.test(from, condition, [&edges[0], &edges[1]], MOST_SPLITS);
        for (to, relay) in targets.into_iter().zip(relays) {
            if let Some(relay) = relay {
                self.builder.set_cold_block(relay);
                self.builder.switch_to_block(relay);
                self.jump(from, to);
            }
        }
    }

    /// Each part of an `and` or an `or` gets a branch of its own, which takes no register and is one with its comparison.
    fn test(
        &mut self,
        from: Block,
        condition: Value,
        [then, otherwise]: [&(clif::Block, Arguments); 2],
        splits: u32,
    ) {
        let ctx = self.ctx;
        let plain =
            ctx.match_unary(condition, Opcode::Freeze).filter(|&it| ctx.has_one_use(it)).unwrap_or(condition);
        let is_here = plain.as_inst().is_some_and(|it| ctx[it].block == Some(from));
        let parts =
            [true, false].into_iter().find_map(|is_and| Some((is_and, ctx.match_logical(plain, is_and)?)));
        let Some((is_and, (first, second))) =
            parts.filter(|_| splits > 0 && is_here && ctx.has_one_use(condition))
        else {
            let condition = self.value(condition);
            self.builder.ins().brif(condition, then.0, &then.1, otherwise.0, &otherwise.1);
            return;
        };
        let middle = (self.builder.create_block(), Arguments::new());
        if self.builder.func.layout.is_cold(self.blocks[&from]) {
            self.builder.set_cold_block(middle.0);
        }
        self.test(from, first, if is_and { [&middle, otherwise] } else { [then, &middle] }, splits - 1);
        self.builder.switch_to_block(middle.0);
        self.test(from, second, [then, otherwise], splits - 1);
    }

    /// Several results come as a struct that a chain of `insertvalue`s fills from first to last.
    fn results(&mut self, mut result: Value) -> SmallVec<[clif::Value; 2]> {
        if self.ctx.struct_body(self.ctx.type_of(result)).is_none() {
            return [self.value(result)].into_iter().collect();
        }
        let mut results = SmallVec::new();
        while let Some(InsertValue { aggregate, member, .. }) = self.ctx.as_insert_value(result) {
            results.push(self.value(member));
            result = aggregate;
        }
        results.reverse();
        results
    }

    fn edge(&mut self, from: Block, to: Value) -> (clif::Block, Arguments) {
        let to = to.as_block().expect("a branch's block");
        let incoming = self.edges.get(&(from, to)).cloned().unwrap_or_default();
        let mut arguments = Arguments::new();
        for (value, phi) in incoming.into_iter().zip(self.ctx.phis(to)) {
            let value = self.value(value);
            match self.phi_slots.get(&phi) {
                // Only the top of `to` reads the slot, so the store is harmless if another edge is taken.
                Some(&slot) => drop(self.builder.ins().stack_store(types::I64, value, slot, 0)),
                None => arguments.push(value.into()),
            }
        }
        (self.blocks[&to], arguments)
    }

    fn jump(&mut self, from: Block, to: Value) {
        let (to, arguments) = self.edge(from, to);
        self.builder.ins().jump(to, &arguments);
    }

    fn switch(
        &mut self,
        from: Block,
        value: Value,
        default: Value,
        cases: impl Iterator<Item = (u128, Value)>,
    ) {
        // A jump table passes no arguments, so a block with phis is reached through one that does.
        let mut relays = IndexMap::<Value, clif::Block, FxBuildHasher>::default();
        let mut entrance = |this: &mut Self, to: Value| {
            let block = to.as_block().expect("a case's block");
            match this.ctx.phis(block).next() {
                None => this.blocks[&block],
                Some(_) => *relays.entry(to).or_insert_with(|| this.builder.create_block()),
            }
        };
        let mut switch = Switch::new();
        for (key, to) in cases {
            checkpoint_at(to.as_block().map_or(0, Block::index));
            switch.set_entry(key, entrance(self, to));
        }
        let (default, value) = (entrance(self, default), self.value(value));
        switch.emit(&mut self.builder, value, default);
        for (to, relay) in relays {
            self.builder.switch_to_block(relay);
            self.jump(from, to);
        }
    }
}
