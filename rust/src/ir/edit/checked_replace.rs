//! Checked replacement of all or some of a value's uses.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::ensure;
use crate::ir::*;

impl Context {
    /// Metadata and debug records follow, and so do the phis that name a block.
    pub fn checked_replace_all_uses(&mut self, from: Value, to: Value) -> Result<()> {
        self.check_replacement(from, to)?;
        if from == to {
            return Ok(());
        }
        if from.as_inst().is_none() && from.as_argument().is_none() {
            return self.replace_shared(from, to);
        }
        for slot in self.uses(from) {
            if let Some(user) = self.user(slot).as_inst() {
                self.check_operand(user, self.use_index(slot), to)?;
            }
        }
        self.replace_uses(from, to);
        Ok(())
    }

    /// Checks what holds for any use of `from`.
    #[inline]
    pub fn check_replacement(&self, from: Value, to: Value) -> Result<()> {
        ensure!(
            self.type_of(from) == self.type_of(to),
            Type,
            "expected a replacement of type ",
            self.type_of(from),
            ", got ",
            to
        );
        if let Some(function) = self.function_of(from) {
            return self.check_usable(to, function);
        }
        let apart = self.module_of(from).zip(self.module_of(to)).is_some_and(|(a, b)| a != b);
        ensure!(!apart, Value, "cannot replace ", from, " with ", to, ", which belongs to another module");
        Ok(())
    }

    /// For a value that constants may be built on. What they become is known only once they are rebuilt, so
    /// their users are checked afterwards.
    fn replace_shared(&mut self, from: Value, to: Value) -> Result<()> {
        let mut retyped = IndexSet::<Inst, FxBuildHasher>::default();
        let holders = self.constants_built_on([from]);
        for value in holders.into_iter().map(Value::from).chain([from]) {
            let fits_metadata = from.as_block().is_some()
                || (to.is_constant()
                    && self.module_of(to).is_none_or(|it| Some(it) == self.module_of(value)));
            let stranded = self.is_named_by_metadata(value) && !fits_metadata;
            ensure!(
                !stranded,
                Value,
                "metadata names ",
                value,
                " and cannot name ",
                to,
                "; use replace_uses_if"
            );
            for slot in self.uses(value) {
                let user = self.user(slot);
                match user.as_inst() {
                    Some(inst) if value == from => self.check_operand(inst, self.use_index(slot), to)?,
                    _ => self.check_may_hold(user, to)?,
                }
                retyped.extend(user.as_inst().filter(|&inst| self.has_literal_operands(inst)));
            }
        }
        self.atomically(|ctx| {
            ctx.replace_all_uses(&[(from, to)])?;
            retyped.into_iter().try_for_each(|inst| ctx.check_typing(inst))
        })
    }

    /// Whether its typing rests on the values of its operands, and not on their types alone.
    fn has_literal_operands(&self, inst: Inst) -> bool {
        matches!(self[inst].opcode, Opcode::GetElementPtr | Opcode::Switch)
    }

    /// Checks that `value` may be in a constant that `user` is or holds.
    fn check_may_hold(&self, user: Value, value: Value) -> Result<()> {
        if let Some(block) = value.as_block() {
            ensure!(self[block].function.is_some(), Value, "the detached block ", block, " has no address");
        } else {
            self.check_storable(value)?;
        }
        let apart = self.module_of(user).zip(self.module_of(value)).is_some_and(|(a, b)| a != b);
        ensure!(!apart, Value, Part::Name(user), " cannot use ", value, ", which belongs to another module");
        Ok(())
    }

    /// Replaces the uses that are given as a user and the index of a counted operand, where they still hold
    /// `from`. A constant user is rebuilt, for all that use it.
    pub fn replace_chosen_uses(&mut self, from: Value, to: Value, chosen: &[(Value, usize)]) -> Result<()> {
        self.check_replacement(from, to)?;
        let outer_first: Vec<Constant> = self.constants_built_on([from]).into_iter().rev().collect();
        self.atomically(|ctx| {
            let mut in_constants = IndexMap::<Constant, Vec<usize>, FxBuildHasher>::default();
            for &(user, index) in chosen {
                if from == to || ctx.counted_operand(user, index) != Some(from) {
                    continue;
                }
                match user.kind() {
                    ValueKind::Inst(inst) => {
                        ctx.checked_set_operand(inst, index * ctx.operand_stride(user), to)?
                    }
                    ValueKind::Global(global) => {
                        ctx.checked_set_global_operand(global, GlobalSlot::ALL[index], Some(to))?
                    }
                    ValueKind::Constant(constant) => in_constants.entry(constant).or_default().push(index),
                    _ => {}
                }
            }
            // Rebuilding a constant destroys those built on it, so they have their turn first.
            for old in outer_first {
                let Some(indices) = in_constants.get(&old).filter(|_| ctx.is_live(old)) else { continue };
                ctx.check_may_hold(old.into(), to)?;
                let mut operands = ctx.constant_operands(old).to_vec();
                indices.iter().for_each(|&index| operands[index] = to);
                let new = ctx.rebuild_constant(ctx[old].kind.clone(), ctx[old].ty, &operands)?;
                ctx.checked_replace_all_uses(old.into(), new)?;
                if !ctx.is_used(old) {
                    ctx.delete_constant(old);
                }
            }
            Ok(())
        })
    }
}
