//! Attributes and metadata attachments of functions, variables and instructions.

use crate::ensure;
use crate::ir::*;

impl Context {
    /// Of a function, a variable or a call.
    pub fn attribute_list(&self, owner: Value) -> &AttrListData {
        &self[match owner.kind() {
            ValueKind::Global(global) => self[global].props.attributes,
            ValueKind::Inst(inst) => self.site_of(inst).attributes,
            _ => AttrList::EMPTY,
        }]
    }

    /// `owner` is a function, a variable or a call. Nothing is checked.
    pub fn edit_attributes(&mut self, owner: Value, edit: impl FnOnce(&mut Context, &mut AttrListData)) {
        let mut data = self.attribute_list(owner).clone();
        edit(self, &mut data);
        let list = self.attr_list(data);
        match owner.kind() {
            ValueKind::Global(global) => self.edit_global(global, |props| props.attributes = list),
            ValueKind::Inst(call) => self.edit_call_site(call, |site| site.attributes = list),
            _ => {}
        }
    }

    pub fn function_has(&self, function: Global, kind: AttrKind) -> bool {
        self.has_attr(self.attributes_of(function).function, kind)
    }

    /// Those of an instruction, its source location first, or of a global.
    pub fn attachments_of(&self, owner: Value) -> Vec<(MdKind, Md)> {
        match owner.kind() {
            ValueKind::Global(global) => self[self[global].props.attachments].to_vec(),
            ValueKind::Inst(inst) => {
                let location = self.location(inst).map(|md| (MdKind::DBG, md));
                location.into_iter().chain(self[self.inst_attachments(inst)].iter().copied()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Sets or removes every attachment of that name, on an instruction, a function or a variable.
    pub fn checked_attach(&mut self, owner: Value, name: &[u8], md: Option<Md>) -> Result<()> {
        Self::check_metadata_name(name)?;
        md.iter().try_for_each(|&md| self.check_attachable(md))?;
        let kind = self.md_kind(name);
        match owner.kind() {
            ValueKind::Inst(inst) => {
                if let (MdKind::DBG, Some(location)) = (kind, md) {
                    self.check_location(location)?;
                }
                self.set_attachment(inst, kind, md);
            }
            ValueKind::Global(global) => {
                let is_object =
                    matches!(self[global].props.kind, GlobalKind::Function | GlobalKind::Variable);
                ensure!(is_object, Type, "only functions and variables take metadata, not ", global);
                let others = self.attachments_of(owner).into_iter().filter(|&(it, _)| it != kind);
                let attachments = self.attachments(others.chain(md.map(|md| (kind, md))).collect());
                self.edit_global(global, |props| props.attachments = attachments);
            }
            _ => {}
        }
        Ok(())
    }

    /// `None` removes the list.
    pub fn set_named_metadata(&mut self, module: Module, name: &[u8], nodes: Option<Vec<Md>>) -> Result<()> {
        Self::check_metadata_name(name)?;
        nodes.iter().flatten().try_for_each(|&md| self.check_attachable(md))?;
        self.edit_module(module, |props| match nodes {
            Some(nodes) => props.named_metadata.insert(name.into(), nodes),
            None => props.named_metadata.shift_remove(name),
        });
        Ok(())
    }

    pub fn check_location(&self, md: Md) -> Result<()> {
        let is_location = self.node(md).is_some_and(|node| node.kind == NodeKind::DILocation);
        ensure!(is_location, Type, "expected a DILocation as a source location, got ", Value::from(md));
        Ok(())
    }

    /// Checks that a node may hold `md`: only a call's argument may name a local value.
    pub fn check_node_operand(&self, md: Md) -> Result<()> {
        let is_local = match &self[md].content {
            Metadata::Value(value) => !value.is_constant(),
            Metadata::Node(node) => node.kind == NodeKind::DIArgList,
            _ => false,
        };
        ensure!(!is_local, Value, "a metadata node cannot hold the local ", Value::from(md));
        Ok(())
    }

    /// Only a distinct node can change, since equal uniqued ones are one object. This is how cycles are made.
    pub fn set_node_operand(&mut self, md: Md, index: usize, operand: Option<Md>) -> Result<()> {
        let mut node = self.node(md).expect("a node").clone();
        ensure!(node.distinct, Value, "only a distinct node can be changed");
        ensure!(
            index < node.fields.len(),
            Value,
            "expected an index below ",
            node.fields.len(),
            ", got ",
            index
        );
        let takes_it = match node.kind.fields().get(index).map(|spec| spec.syntax) {
            Some(FieldSyntax::NonNullNode) => operand.is_some(),
            Some(syntax) => syntax == FieldSyntax::Node,
            None => node.kind == NodeKind::Tuple,
        };
        ensure!(
            takes_it,
            Value,
            "only a field that holds a node can be changed, and a required one not to None"
        );
        operand.iter().try_for_each(|&md| self.check_node_operand(md))?;
        node.fields[index] = operand.map_or(Field::Null, Field::Md);
        self.define_metadata(md, Metadata::Node(node));
        Ok(())
    }

    fn check_attachable(&self, md: Md) -> Result<()> {
        ensure!(self.node(md).is_some(), Type, "expected a metadata node, got ", Value::from(md));
        self.check_node_operand(md)
    }

    fn check_metadata_name(name: &[u8]) -> Result<()> {
        ensure!(!name.is_empty(), Value, "metadata needs a name");
        Ok(())
    }
}
