//! A full check of what the gate promises, for tests. It takes time in proportion to the whole context.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ensure;
use crate::ir::*;

impl Context {
    pub fn check_invariants(&self) -> Result<()> {
        self.check_use_lists()?;
        self.check_lists()?;
        self.check_interning()
    }

    fn all_values(&self) -> impl Iterator<Item = Value> {
        let locals = self.all_insts().map(Value::from).chain(self.all_arguments().map(Value::from));
        let shared = self.all_constants().map(Value::from).chain(self.all_globals().map(Value::from));
        locals
            .chain(self.all_blocks().map(Value::from))
            .chain(shared)
            .chain(self.all_metadata().map(Value::from))
    }

    /// Each operand is live and in its value's use list, and the lists hold nothing else.
    fn check_use_lists(&self) -> Result<()> {
        let mut expected = FxHashMap::<Use, (Value, Value)>::default();
        for user in self.all_values() {
            ensure!(self.is_live(self.type_of(user)), Internal, "a value outlives its type");
            let run = match user.kind() {
                ValueKind::Inst(inst) => self.insts[inst].operands,
                ValueKind::Constant(constant) => self.constants[constant].operands,
                ValueKind::Global(global) => self.globals[global].operands,
                _ => continue,
            };
            for slot in run
                .slots()
                .filter(|&slot| user.as_global().is_none() || self.used_value(slot) != Value::ABSENT)
            {
                let value = self.used_value(slot);
                ensure!(
                    value != Value::ABSENT && self.is_live(value),
                    Internal,
                    "an operand is missing or erased"
                );
                ensure!(
                    expected.insert(slot, (user, value)).is_none(),
                    Internal,
                    "two users share an operand slot"
                );
            }
        }
        for value in self.all_values() {
            let mut previous = None;
            for slot in self.uses(value) {
                let matches = expected.remove(&slot) == Some((self.user(slot), value))
                    && self.previous_use(slot) == previous;
                ensure!(matches, Internal, "the use list of ", value, " is wrong");
                previous = Some(slot);
            }
        }
        ensure!(expected.is_empty(), Internal, "an operand is in no use list");
        Ok(())
    }

    /// Links agree in both directions, order labels rise, and every name finds its value.
    fn check_lists(&self) -> Result<()> {
        let mut listed = FxHashSet::<Value>::default();
        for block in self.all_blocks() {
            let mut previous = None;
            for inst in self.insts(block) {
                let linked =
                    self.is_live(inst) && (self[inst].block, self[inst].previous) == (Some(block), previous);
                let ordered = previous.is_none_or(|previous| self.comes_before(previous, inst));
                ensure!(
                    linked && ordered && listed.insert(inst.into()),
                    Internal,
                    "the list of ",
                    block,
                    " is wrong"
                );
                previous = Some(inst);
            }
            ensure!(self[block].last == previous, Internal, "the end of ", block, " is wrong");
        }
        for function in self.all_globals() {
            let mut previous = None;
            for block in self.blocks(function) {
                let linked = self.is_live(block)
                    && (self[block].function, self[block].previous) == (Some(function), previous);
                ensure!(
                    linked && listed.insert(block.into()),
                    Internal,
                    "the list of ",
                    function,
                    " is wrong"
                );
                previous = Some(block);
            }
            ensure!(
                self[function].last == previous && self.is_live(self[function].module),
                Internal,
                function,
                " is wrong"
            );
        }
        for module in self.all_modules() {
            let mut previous = None;
            for global in self.globals(module) {
                let linked = self.is_live(global)
                    && (self[global].module, self[global].previous) == (module, previous);
                ensure!(linked && listed.insert(global.into()), Internal, "the list of a module is wrong");
                previous = Some(global);
            }
            ensure!(self[module].last == previous, Internal, "the end of a module is wrong");
        }
        self.all_values().try_for_each(|value| self.check_place_and_name(value, listed.contains(&value)))
    }

    fn check_place_and_name(&self, value: Value, is_listed: bool) -> Result<()> {
        let name = self.name(value);
        let (is_placed, found) = match value.kind() {
            ValueKind::Global(global) => {
                let found =
                    self[global].placed.then(|| self.find_global(self[global].module, name).map(Value::from));
                (self[global].placed, found)
            }
            kind => {
                let is_placed = match kind {
                    ValueKind::Inst(inst) => self[inst].block.is_some(),
                    ValueKind::Block(block) => self[block].function.is_some(),
                    _ => false,
                };
                (is_placed, self.function_of(value).map(|function| self.find_local(function, name)))
            }
        };
        ensure!(is_placed == is_listed, Internal, value, " is not where it says");
        ensure!(
            name.is_empty() || found.is_none_or(|it| it == Some(value)),
            Internal,
            "the name of ",
            value,
            " is not in its table"
        );
        Ok(())
    }

    /// Every live type and constant is the one that its table gives, and the tables hold nothing else.
    fn check_interning(&self) -> Result<()> {
        let mut literals = 0;
        for ty in self.all_types() {
            let kind = &self[ty].kind;
            let found = match kind.struct_name() {
                Some([]) => Some(ty),
                Some(name) => self.find_struct(name),
                None => self.find_type(kind).inspect(|_| literals += 1),
            };
            ensure!(
                found == Some(ty) && kind.parts().all(|part| self.is_live(part)),
                Internal,
                "a type is not interned"
            );
        }
        ensure!(literals == self.literal_types.len(), Internal, "the table of types holds dead ones");
        for constant in self.all_constants() {
            ensure!(self.is_interned(constant), Internal, constant, " is not interned");
        }
        ensure!(
            self.constant_table.len() == self.constants.live(),
            Internal,
            "the table of constants holds dead ones"
        );
        for md in self.all_metadata() {
            let is_whole = match &self[md].content {
                Metadata::Value(value) => self.is_live(*value) && self.is_named_by_metadata(*value),
                Metadata::Node(node) => {
                    node.fields.iter().filter_map(|field| field.md()).all(|it| self.is_live(it))
                }
                _ => true,
            };
            ensure!(is_whole, Internal, "metadata names something that is erased");
        }
        Ok(())
    }
}
