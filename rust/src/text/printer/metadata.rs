//! Metadata: references, attachments, debug records, and nodes as `node_schema` describes them.

use super::Printer;
use super::slots::is_written_in_place;
use crate::ir::metadata::dwarf::Vocabulary;
use crate::ir::*;

impl Printer<'_> {
    /// A reference to `md`.
    pub(super) fn metadata(&mut self, md: Md) {
        match &self.ctx[md].content {
            Metadata::Node(node) if is_written_in_place(node) => self.node(node),
            Metadata::Node(_) | Metadata::Reserved => {
                self.put("!");
                let number = self.slots.shared(self.ctx).node_number(md);
                self.slot(number);
            }
            Metadata::String(text) => {
                self.put("!");
                self.string(text);
            }
            &Metadata::Value(value) => self.typed_operand(value),
            Metadata::Dropped => self.put("!{}"),
        }
    }

    /// Each is `!kind !3`, after the separator.
    pub(super) fn attachments(&mut self, attachments: Attachments, separator: &str) {
        let ctx = self.ctx;
        for &(kind, md) in &ctx[attachments] {
            self.put(separator);
            self.metadata_name(ctx.md_kind_name(kind));
            self.put(" ");
            self.metadata(md);
        }
    }

    /// The lines before an instruction, or at the end of a block.
    pub(super) fn debug_records(&mut self, place: Value) {
        for record in self.ctx.debug_records(place) {
            self.put("    #dbg_");
            self.put(record.kind.name());
            self.put("(");
            self.list(record.fields.iter().copied(), Self::metadata);
            self.put(")\n");
        }
    }

    pub(super) fn module_metadata(&mut self, module: Module) {
        let ctx = self.ctx;
        let named = &ctx[module].props.named_metadata;
        self.put_if(!named.is_empty(), "\n");
        for (name, nodes) in named {
            self.metadata_name(name);
            self.put(" = !{");
            self.list(nodes.iter().copied(), Self::metadata);
            self.put("}\n");
        }
        let nodes = self.slots.shared(ctx).nodes.clone();
        self.put_if(!nodes.is_empty(), "\n");
        for (node, number) in nodes.into_iter().filter_map(|md| ctx.node(md)).zip(0u32..) {
            checkpoint_at(number as usize);
            self.put("!");
            self.unsigned(number);
            self.put(" = ");
            self.node(node);
            self.put("\n");
        }
    }

    /// A node's body.
    pub(super) fn node(&mut self, node: &Node) {
        self.put_if(node.distinct && !is_written_in_place(node), "distinct ");
        if node.kind == NodeKind::Tuple {
            self.put("!{");
            self.list(node.fields.iter().copied(), Self::element);
            return self.put("}");
        }
        self.put("!");
        self.put(node.kind.name());
        self.put("(");
        match node.kind {
            NodeKind::DIExpression => self.operations(&node.fields),
            NodeKind::DIArgList => self.list(&node.fields, |this, field| match field.md() {
                Some(md) if matches!(this.ctx[md].content, Metadata::Value(_)) => this.metadata(md),
                // The value is gone, and its type with it.
                _ => this.put("ptr poison"),
            }),
            _ => self.named_fields(node),
        }
        self.put(")");
    }

    fn element(&mut self, field: Field) {
        match self.present(field) {
            Field::Null => self.put("null"),
            Field::Int(value) => self.unsigned(value),
            Field::Md(md) => self.metadata(md),
        }
    }

    /// The field, or null if what it named is gone.
    fn present(&self, field: Field) -> Field {
        match field {
            Field::Md(md) if matches!(self.ctx[md].content, Metadata::Dropped) => Field::Null,
            _ => field,
        }
    }

    fn operations(&mut self, fields: &[Field]) {
        let number = |this: &mut Self, field: &Field| this.unsigned(field.int().unwrap_or(0));
        if !di_expression::is_valid(fields) {
            return self.list(fields, number);
        }
        self.list(di_expression::operations(fields), |this, operation| {
            this.put(Vocabulary::Operation.prefix());
            this.put(operation.name);
            for (index, argument) in operation.arguments.iter().enumerate() {
                this.put(", ");
                let encoding = argument.int().filter(|_| operation.name == "LLVM_convert" && index == 1);
                match encoding.and_then(|encoding| Vocabulary::Encoding.word(encoding)) {
                    Some(word) => this.put(word),
                    None => number(this, argument),
                }
            }
        });
    }

    fn named_fields(&mut self, node: &Node) {
        let mut is_first = true;
        for (index, (spec, &field)) in node.kind.fields().iter().zip(&node.fields).enumerate() {
            let field = self.present(field);
            let is_shown = match field {
                Field::Null => spec.shown == FieldShown::Always || spec.syntax == FieldSyntax::Operands,
                Field::Int(value) => spec.shows_int(value),
                Field::Md(_) => true,
            };
            if !is_shown {
                continue;
            }
            self.put_if(!std::mem::take(&mut is_first), ", ");
            self.put(spec.name);
            self.put(": ");
            match (spec.syntax, field) {
                (FieldSyntax::Operands, _) => {
                    self.put("{");
                    self.list(node.fields[index..].iter().copied(), Self::element);
                    self.put("}");
                }
                (FieldSyntax::Unsigned(_), Field::Int(value)) => self.unsigned(value),
                (_, Field::Int(value)) => spec.write_int(value, &mut self.out),
                (FieldSyntax::String | FieldSyntax::OptionalString, Field::Null) => self.put("\"\""),
                (_, Field::Null) => self.put("null"),
                (syntax, Field::Md(md)) => match (syntax, &self.ctx[md].content) {
                    (FieldSyntax::String | FieldSyntax::OptionalString, Metadata::String(text)) => {
                        self.string(text)
                    }
                    (FieldSyntax::WideInteger, &Metadata::Value(value)) => self.operand(value),
                    _ => self.metadata(md),
                },
            }
        }
    }
}
