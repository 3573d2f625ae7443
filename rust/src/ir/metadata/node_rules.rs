//! The rules that tie a specialised node's fields together, and the one form in which such a node is held.

use super::dwarf::Vocabulary;
use crate::ensure;
use crate::ir::*;

/// In a subprogram's `spFlags`.
const VIRTUALITY: u64 = 3;
const DEFINITION: u64 = 8;
/// The `kind` of a fixed-point type that has a numerator and a denominator.
const RATIONAL: u64 = 2;

impl FieldSpec {
    /// What the field holds when it is not written.
    #[inline]
    pub fn absent(&self) -> Field {
        self.default.map_or(Field::Null, Field::Int)
    }
}

impl Node {
    /// Null too for a name that the kind lacks.
    pub fn field(&self, name: &str) -> Field {
        self.kind.field_index(name).and_then(|index| self.fields.get(index).copied()).unwrap_or(Field::Null)
    }

    fn number(&self, name: &str) -> u64 {
        self.field(name).int().unwrap_or(0)
    }

    pub fn has(&self, name: &str) -> bool {
        self.field(name) != Field::Null
    }

    fn set(&mut self, name: &str, field: Field) {
        if let Some(index) = self.kind.field_index(name) {
            self.fields[index] = field;
        }
    }

    /// Gives the field a number if it `applies`, and else takes its number away.
    fn settle(&mut self, name: &str, applies: bool) {
        self.set(name, if applies { Field::Int(self.number(name)) } else { Field::Null });
    }
}

impl Context {
    /// Checks what LLVM's parser checks of a node, and makes nodes that print alike equal.
    pub fn normalize_node(&self, node: &mut Node) -> Result<()> {
        use NodeKind::*;
        for (spec, field) in node.kind.fields().iter().zip(&mut node.fields) {
            if let (FieldSyntax::SignedOrNode | FieldSyntax::UnsignedOrNode, Field::Md(md)) =
                (spec.syntax, *field)
            {
                *field = self.plain_number(node.kind, md).map_or(*field, Field::Int);
            }
        }
        let must_be_distinct = match node.kind {
            DISubprogram => node.number("spFlags") & DEFINITION != 0,
            kind => matches!(kind, DICompileUnit | DIAssignID),
        };
        ensure!(node.distinct || !must_be_distinct, Value, "this ", node.kind.name(), " must be distinct");
        match node.kind {
            DISubprogram => {
                let is_virtual = node.number("spFlags") & VIRTUALITY != 0;
                node.settle("virtualIndex", is_virtual || node.number("virtualIndex") != 0);
            }
            DICompileUnit => {
                let has_name = node.has("sourceLanguageName");
                ensure!(
                    node.has("language") != has_name,
                    Value,
                    "expected `language` or else `sourceLanguageName`"
                );
                let fits = has_name || node.number("sourceLanguageVersion") == 0;
                ensure!(fits, Value, "`sourceLanguageVersion` needs `sourceLanguageName`");
            }
            DIFile => {
                let paired = node.has("checksumkind") == node.has("checksum");
                ensure!(paired, Value, "`checksumkind` and `checksum` must be given together");
            }
            DIEnumerator => {
                let is_negative = match node.field("value") {
                    Field::Md(md) => self.wrapped_int(md).is_some_and(|int| int.is_negative()),
                    field => field.int().is_some_and(|value| (value as i64) < 0),
                };
                ensure!(
                    !is_negative || node.number("isUnsigned") == 0,
                    Value,
                    "an unsigned enumerator cannot be negative"
                );
            }
            DIFixedPointType if node.number("kind") == RATIONAL => {
                for name in ["numerator", "denominator"] {
                    if !node.has(name) {
                        node.set(name, Field::Int(0));
                    }
                }
            }
            DIDerivedType => settle_pointer_authentication(node),
            _ => {}
        }
        Ok(())
    }

    fn wrapped_int(&self, md: Md) -> Option<&crate::num::Int> {
        if let Metadata::Value(value) = self[md].content { self.as_int(value) } else { None }
    }

    /// The number that a bound or size stands for, where LLVM prints it as one.
    fn plain_number(&self, kind: NodeKind, md: Md) -> Option<u64> {
        if kind != NodeKind::DIGenericSubrange {
            return self.wrapped_int(md)?.to_i64().map(|value| value as u64);
        }
        match *self.node(md).filter(|node| node.kind == NodeKind::DIExpression)?.fields {
            [operation, value] if operation.int() == Vocabulary::Operation.value(b"DW_OP_consts") => {
                value.int()
            }
            _ => None,
        }
    }
}

fn settle_pointer_authentication(node: &mut Node) {
    /// `DW_TAG_LLVM_ptrauth_type`
    const TAG: Field = Field::Int(0x4300);
    /// `ptrAuthKey` and the four fields that mean something only beside it, which end the node.
    const COUNT: usize = 5;
    let (applies, start) = (node.fields[0] == TAG, node.fields.len() - COUNT);
    let has_key = applies && node.fields[start] != Field::Int(0);
    for (spec, field) in node.kind.fields()[start..].iter().zip(&mut node.fields[start..]) {
        *field =
            if applies { Field::Int(field.int().filter(|_| has_key).unwrap_or(0)) } else { spec.absent() };
    }
}
