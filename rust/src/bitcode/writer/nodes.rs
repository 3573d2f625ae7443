//! The records of tuples and of the nodes of debug information.

use super::Writer;
use super::constants::{Key, words};
use super::debug_info::SCOPE;
use super::metadata::Item;
use crate::bitcode::format::codes::metadata;
use crate::bitcode::format::nodes::*;
use crate::error;
use crate::ir::NodeKind::*;
use crate::ir::metadata::dwarf::Vocabulary;
use crate::ir::*;
use crate::num::Int;

/// The metadata that a field is in the file, if any. LLVM holds sizes and bounds so even where they are plain numbers.
pub fn held_by(writer: &Writer, node: &Node, index: usize) -> Option<Item> {
    match (node.kind.fields().get(index).map(|spec| spec.syntax), node.fields[index]) {
        (Some(FieldSyntax::WideInteger), _) => None,
        // Its record can't say that there is none.
        (_, scope) if node.kind == DILocation && index == SCOPE => {
            Some(scope.md().map_or(Item::EmptyTuple, |md| writer.item(md)))
        }
        (_, Field::Md(md)) => Some(writer.item(md)).filter(|&item| item != Item::EmptyTuple),
        (_, Field::Int(number)) if node.kind == DIGenericSubrange => Some(Item::Expression(number)),
        (Some(FieldSyntax::UnsignedOrNode | FieldSyntax::SignedOrNode), Field::Int(number)) => {
            Some(Item::Wrapped(Key::Number(Type::I64, number as i64)))
        }
        _ => None,
    }
}

impl Writer<'_> {
    /// Fills in the operands, and returns the code.
    pub(super) fn node_record(&self, item: Item, record: &mut Vec<u64>) -> Result<u64> {
        let made = |kind, fields: &[Field]| Node { kind, distinct: false, fields: fields.into() };
        let node = match item {
            Item::Md(md) => {
                self.ctx.node(md).ok_or_else(|| error!(Value, "a metadata node is not defined"))?
            }
            Item::Expression(number) => {
                let operation = Vocabulary::Operation.value(b"DW_OP_consts").unwrap_or_default();
                &made(DIExpression, &[Field::Int(operation), Field::Int(number)])
            }
            Item::EmptyTuple | Item::Wrapped(_) => &made(Tuple, &[]),
        };
        let operand = |index: usize| match held_by(self, node, index) {
            Some(item) => self.item_id(item) + 1,
            None => node.fields[index].int().unwrap_or(0),
        };
        let Some(layout) = NodeLayout::of_kind(node.kind) else {
            record.extend((0..node.fields.len()).map(operand));
            return Ok(if node.distinct { metadata::DISTINCT_TUPLE } else { metadata::TUPLE });
        };
        record.push(layout.header | u64::from(node.distinct));
        record.extend(layout.fields.iter().map(|index| index.map_or(0, operand)));

        let number = |name| node.field(name).int();
        let header_flag = |name| number(name).unwrap_or(0) << 1;
        match node.kind {
            DIExpression => record.extend((0..node.fields.len()).map(operand)),
            GenericDINode => record.extend((2..node.fields.len()).map(operand)),
            DILocation => record[3] = operand(SCOPE) - 1,
            DIEnumerator => {
                let value = self.wide_field(node, "value");
                (record[0], record[1]) = (record[0] | header_flag("isUnsigned"), value.width().into());
                record.extend(words(&value));
            }
            DIFixedPointType => {
                for value in ["numerator", "denominator"].map(|name| self.wide_field(node, name)) {
                    let words = words(&value);
                    record.push((words.len() as u64) << 32 | u64::from(value.width()));
                    record.extend(words);
                }
            }
            DIFile => record[3] = number("checksumkind").unwrap_or(0),
            DIDerivedType => {
                record[12] = number("dwarfAddressSpace").map_or(0, |space| space + 1);
                record[14] = POINTER_AUTHENTICATION
                    .iter()
                    .map(|&(name, lowest, _)| number(name).unwrap_or(0) << lowest)
                    .sum();
            }
            DICompositeType => record[24] = number("enumKind").unwrap_or(NO_ENUM_KIND),
            DICompileUnit => {
                let name = number("sourceLanguageName").map(|name| name | NAMED_LANGUAGE);
                record[1] = name.or(number("language")).unwrap_or(0);
            }
            DINamespace => record[0] |= header_flag("exportSymbols"),
            DILabel => {
                record[0] |= header_flag("isArtificial");
                record[6] = number("coroSuspendIdx").unwrap_or(NO_SUSPEND_INDEX);
            }
            _ => {}
        }
        Ok(layout.code)
    }

    fn wide_field(&self, node: &Node, name: &str) -> Int {
        let field = node.field(name);
        let wrapped = field.md().and_then(|md| match self.ctx[md].content {
            Metadata::Value(value) => self.ctx.as_int(value).cloned(),
            _ => None,
        });
        wrapped.unwrap_or_else(|| Int::from_u64(64, field.int().unwrap_or(0)))
    }
}
