//! Copying metadata, whose graph may be cyclic and deeper than any stack.

use rustc_hash::FxHashSet;

use super::{Importer, Purpose};
use crate::ir::*;

impl Importer<'_> {
    pub(super) fn attachments(&mut self, attachments: Attachments) -> Result<Attachments> {
        let mut entries = self.source()[attachments].to_vec();
        for (kind, md) in &mut entries {
            if let Some(from) = self.from.filter(|_| kind.is_custom()) {
                *kind = self.to.md_kind(from.md_kind_name(*kind));
            }
            *md = self.md(*md)?;
        }
        Ok(self.to.attachments(entries))
    }

    /// Fields are copied before their node, so that equal nodes are found. A cycle is cut by reserving an id.
    pub(super) fn md(&mut self, root: Md) -> Result<Md> {
        if let Some(&known) = self.metadata.get(&root) {
            return Ok(known);
        }
        let (mut pending, mut open) = (vec![(root, false)], FxHashSet::default());
        while let Some((md, has_fields)) = pending.pop() {
            if has_fields {
                self.finish_md(md)?;
            } else if self.metadata.contains_key(&md) {
                continue;
            } else if self.is_shared(md) {
                self.metadata.insert(md, md);
            } else if open.insert(md) {
                pending.push((md, true));
                let fields = self.source().node(md).into_iter().flat_map(|node| &node.fields);
                pending.extend(fields.filter_map(|field| field.md()).map(|field| (field, false)));
            } else {
                self.metadata.insert(md, self.to.reserve_metadata());
            }
        }
        Ok(self.metadata[&root])
    }

    fn finish_md(&mut self, md: Md) -> Result<()> {
        let mut content = self.source()[md].content.clone();
        match &mut content {
            Metadata::Value(value) => content = self.wrapped(*value)?,
            Metadata::Node(node) => {
                for field in &mut node.fields {
                    if let Field::Md(md) = field {
                        *md = self.metadata[md];
                    }
                }
            }
            Metadata::String(_) | Metadata::Dropped | Metadata::Reserved => {}
        }
        match self.metadata.get(&md) {
            Some(&reserved) => self.to.define_metadata(reserved, content),
            None => _ = self.metadata.insert(md, self.to.intern_metadata(content)),
        }
        Ok(())
    }

    /// What is detached counts as erased here, since metadata never keeps a value alive.
    fn wrapped(&mut self, value: Value) -> Result<Metadata> {
        Ok(match value.kind() {
            ValueKind::Inst(_) | ValueKind::Argument(_) => {
                let ty = self.ty(self.source().type_of(value))?;
                Metadata::Value(self.locals.get(&value).copied().unwrap_or_else(|| self.to.poison(ty)))
            }
            ValueKind::Global(global) if !self.source()[global].placed => Metadata::Dropped,
            _ => Metadata::Value(self.value(value)?),
        })
    }

    /// Whether a copy of a function goes on using this node, which describes something outside the function.
    fn is_shared(&self, md: Md) -> bool {
        use NodeKind::*;
        let (Purpose::CloneFunction(subprogram), Some(node)) = (self.purpose, self.source().node(md)) else {
            return false;
        };
        let is_local = matches!(
            node.kind,
            Tuple | DILocation | DIAssignID | DILexicalBlock | DILexicalBlockFile | DILocalVariable | DILabel
        );
        node.distinct && !is_local && Some(md) != subprogram
    }
}
