//! Copying some of a module's globals to a context of their own.

use rustc_hash::FxHashSet;

use super::{Importer, Purpose};
use crate::ir::*;

const COMPILE_UNITS: &[u8] = b"llvm.dbg.cu";

impl Context {
    /// A module of `globals` and what they name, with the copy of each. Each of `lists` is an array variable,
    /// with the elements that it keeps.
    pub fn extract_globals(
        &self,
        source: Module,
        globals: &[Global],
        lists: &[(Global, Vec<Value>)],
    ) -> Result<(Context, Module, Vec<Global>)> {
        let mut fresh = Context::new();
        let module = fresh.create_module(ModuleProps::default());
        let mut importer = Importer::new(Some(self), &mut fresh, module, Purpose::CloneModule);
        let copies = globals.iter().map(|&global| importer.global(global)).collect::<Result<_>>()?;
        lists.iter().try_for_each(|(list, elements)| importer.shortened_list(*list, elements))?;
        importer.finish()?;
        let mut props = self[source].props.clone();
        for (_, nodes) in props.named_metadata.iter_mut().filter(|(name, _)| ***name != *COMPILE_UNITS) {
            nodes.retain(|&node| !importer.names_one_left_behind(node));
            nodes.iter_mut().try_for_each(|node| importer.md(*node).map(|copy| *node = copy))?;
        }
        importer.finish()?;
        if let Some(units) = props.named_metadata.get_mut(COMPILE_UNITS) {
            *units = units.iter().filter_map(|unit| importer.metadata.get(unit).copied()).collect();
        }
        // A list that was empty already says something by being there, as `!irpy.mixed` does.
        let original = &self[source].props.named_metadata;
        props.named_metadata.retain(|name, nodes| !nodes.is_empty() || original[name].is_empty());
        fresh.edit_module(module, |empty| *empty = props);
        Ok((fresh, module, copies))
    }
}

impl Importer<'_> {
    fn shortened_list(&mut self, list: Global, elements: &[Value]) -> Result<()> {
        let elements = elements.iter().map(|&element| self.value(element)).collect::<Result<Vec<_>>>()?;
        let Some(&first) = elements.first() else { return Ok(()) };
        let value_type = self.to.array_type(self.to.type_of(first), elements.len() as u64)?;
        let (copy, data) = (self.new_global(list)?, self.to.const_aggregate(value_type, &elements)?);
        self.to.edit_global(copy, |props| props.value_type = value_type);
        self.to.set_global_operand(copy, GlobalSlot::Initializer, Some(data));
        Ok(())
    }

    fn names_one_left_behind(&self, root: Md) -> bool {
        let (source, mut pending, mut seen) = (self.source(), vec![root], FxHashSet::default());
        while let Some(md) = pending.pop() {
            match &source[md].content {
                _ if self.metadata.contains_key(&md) || !seen.insert(md) => {}
                Metadata::Node(node) => pending.extend(node.fields.iter().filter_map(|field| field.md())),
                &Metadata::Value(value)
                    if source.module_of(value).is_some() && !self.values.contains_key(&value) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        false
    }
}
