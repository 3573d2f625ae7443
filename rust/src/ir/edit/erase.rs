//! Checked erasure of things that may use each other, with all that is in them.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::error;
use crate::ir::*;

type Doomed = IndexSet<Value, FxBuildHasher>;

/// How many users an `InUse` error names.
const USERS_SHOWN: usize = 5;

impl Context {
    /// Erases instructions, blocks, globals and constants together, and the constants built on them. Phis
    /// elsewhere lose their entries for the blocks. Any other use is an error, and then nothing changes.
    pub fn erase(&mut self, values: impl IntoIterator<Item = impl Into<Value>>) -> Result<()> {
        self.erase_group(values.into_iter().map(Into::into).collect(), false)
    }

    #[inline]
    pub fn erase_inst(&mut self, inst: Inst) -> Result<()> {
        if self.is_used(inst) {
            return self.erase([inst]);
        }
        self.delete_inst(inst);
        Ok(())
    }

    /// Makes a function a declaration. Detached instructions that use its code go too.
    pub fn erase_body(&mut self, function: Global) -> Result<()> {
        self.erase_group(self.blocks(function).map(Value::from).collect(), true)
    }

    /// Detached instructions that use it or its code go too.
    pub fn erase_global(&mut self, global: Global) -> Result<()> {
        self.erase_group(Doomed::from_iter([global.into()]), true)
    }

    pub fn erase_module(&mut self, module: Module) -> Result<()> {
        let mut doomed: Doomed = self.globals(module).map(Value::from).collect();
        if self[module].detached_globals > 0 {
            doomed
                .extend(self.all_globals().filter(|&global| self[global].module == module).map(Value::from));
        }
        self.erase_group(doomed, true)?;
        self.delete_module(module);
        Ok(())
    }

    fn erase_group(&mut self, mut doomed: Doomed, take_detached_users: bool) -> Result<()> {
        self.add_contents(&mut doomed);
        let phis = self.add_dependents(&mut doomed, take_detached_users)?;
        for phi in phis {
            self.retain_incoming(phi, |_, block| !doomed.contains(&Value::from(block)));
        }
        for &value in &doomed {
            match value.kind() {
                ValueKind::Inst(inst) => self.truncate_operands(inst, 0),
                ValueKind::Global(global) => {
                    GlobalSlot::ALL.into_iter().for_each(|slot| self.set_global_operand(global, slot, None));
                }
                _ => {}
            }
        }
        for constant in self.constants_built_on(doomed.iter().copied()).into_iter().rev() {
            self.delete_constant(constant);
        }
        for constant in doomed.iter().filter_map(|value| value.as_constant()) {
            if self.is_live(constant) {
                self.delete_constant(constant);
            }
        }
        doomed.iter().filter_map(|value| value.as_inst()).for_each(|inst| self.delete_inst(inst));
        doomed.iter().filter_map(|value| value.as_block()).for_each(|block| self.delete_block(block));
        doomed.iter().filter_map(|value| value.as_global()).for_each(|global| self.delete_global(global));
        Ok(())
    }

    fn add_contents(&self, doomed: &mut Doomed) {
        let mut next = 0;
        while let Some(&value) = doomed.get_index(next) {
            next += 1;
            signal_point_at(next);
            match value.kind() {
                ValueKind::Block(block) => doomed.extend(self.insts(block).map(Value::from)),
                ValueKind::Global(global) => {
                    doomed.extend(self[global].arguments.iter().map(|&argument| Value::from(argument)));
                    doomed.extend(self.blocks(global).map(Value::from));
                }
                _ => {}
            }
        }
    }

    /// Adds the users that go too, and returns the phis that only lose entries.
    fn add_dependents(
        &self,
        doomed: &mut Doomed,
        take_detached_users: bool,
    ) -> Result<IndexSet<Inst, FxBuildHasher>> {
        let mut phis = IndexSet::default();
        let mut next = 0;
        while let Some(&value) = doomed.get_index(next) {
            next += 1;
            signal_point_at(next);
            let mut holders = Doomed::default();
            for slot in self.uses(value) {
                let user = self.user(slot);
                if doomed.contains(&user) {
                    continue;
                }
                match user.kind() {
                    ValueKind::Constant(_) => doomed.insert(user),
                    ValueKind::Inst(_) if take_detached_users && self.function_of(user).is_none() => {
                        doomed.insert(user)
                    }
                    ValueKind::Inst(phi) if self.is_entry_of_doomed_block(phi, slot, doomed) => {
                        phis.insert(phi)
                    }
                    _ => holders.insert(user),
                };
            }
            if !holders.is_empty() {
                return Err(in_use(value, &holders));
            }
        }
        phis.retain(|&phi| !doomed.contains(&Value::from(phi)));
        Ok(phis)
    }

    fn is_entry_of_doomed_block(&self, inst: Inst, slot: Use, doomed: &Doomed) -> bool {
        self[inst].opcode == Opcode::Phi && doomed.contains(&self.operand(inst, self.use_index(slot) | 1))
    }
}

fn in_use(value: Value, users: &Doomed) -> Error {
    let mut parts = error!(InUse, value, " is still used by:").parts().to_vec();
    for &user in users.iter().take(USERS_SHOWN) {
        parts.extend(["\n  ".into(), user.as_inst().map_or(Part::Name(user), Part::Inst)]);
    }
    if users.len() > USERS_SHOWN {
        parts.push(format!("\n  and {} more", users.len() - USERS_SHOWN).into());
    }
    Error::new(ErrorKind::InUse, parts)
}
