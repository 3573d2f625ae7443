//! The nodes of debug information. An older record is first reshaped into today's, and then read by its layout.

use num_bigint::BigInt;

use super::Reader;
use super::container::{OLDEST_LLVM, too_old};
use super::operands::{Operands, too_short, wide_integer};
use crate::bitcode::format::nodes::*;
use crate::ir::NodeKind::*;
use crate::ir::*;
use crate::num::Int;
use crate::{ensure, error};

/// `DW_ATE_unsigned_fixed`
const UNSIGNED_FIXED: u64 = 0x0e;

/// A subprogram's flag that moved to `spFlags` in LLVM 9: its old bit, and its new one.
const MAIN_SUBPROGRAM: (u64, u64) = (1 << 21, 1 << 8);

/// Gives a record, which starts with its header, the order of operands that LLVM 22 has.
fn reshape(kind: NodeKind, record: &mut Vec<u64>) -> Result<()> {
    let version = record[0] >> 1;
    match (kind, record.len()) {
        (DISubprogram, 12..) if version & 2 != 0 => move_main_flag(record),
        (DISubprogram, 21) => {
            // Four operands became `spFlags`.
            let [is_local, is_definition, is_optimized] =
                [7, 8, 14].map(|index| u64::from(record[index] != 0));
            record[11] = record[11] & 3 | is_local << 2 | is_definition << 3 | is_optimized << 4;
            record.remove(14);
            record.drain(7..9);
            move_main_flag(record);
        }
        (DIGlobalVariable, 12) if version == 1 => record.swap(9, 10),
        (DITemplateValueParameter, 5) => record.insert(4, 0),
        (DIModule, ..8) => record.insert(1, 0),
        (DIStringType, 8) => record.insert(5, 0),
        (DISubprogram, _) => return Err(too_short()),
        (DIExpression, _) if version < 3 => return Err(too_old()),
        (DIGlobalVariable | DILocalVariable | DISubrange, _) if version == 0 => return Err(too_old()),
        _ => {}
    }
    Ok(())
}

/// How bounds and enumerators were held before LLVM 11. The lowest bit says that the others are inverted.
fn old_signed(number: u64) -> i64 {
    (if number & 1 == 1 { !(number >> 1) } else { number >> 1 }) as i64
}

fn move_main_flag(record: &mut [u64]) {
    let (old, new) = MAIN_SUBPROGRAM;
    if record[11] & old != 0 {
        (record[9], record[11]) = (record[9] | new, record[11] & !old);
    }
}

impl Reader<'_, '_> {
    pub(super) fn debug_node(&mut self, layout: &NodeLayout, record: &mut Vec<u64>) -> Result<Node> {
        if self.producer.is_before(OLDEST_LLVM) {
            return Err(too_old());
        }
        let (kind, header) = (layout.kind, Operands(record).take()?);
        reshape(kind, record)?;
        let distinct = header & 1 == 1 || kind == DICompileUnit;
        if kind == DIExpression {
            return Ok(Node {
                kind,
                distinct,
                fields: record[1..].iter().map(|&it| Field::Int(it)).collect(),
            });
        }
        let specs = kind.fields();
        let mut node = Node { kind, distinct, fields: specs.iter().map(FieldSpec::absent).collect() };
        let (listed, rest) = record[1..].split_at(layout.fields.len().min(record.len() - 1));
        let has_plain_sizes = header & sizes_are_metadata(kind) == 0;
        let has_plain_bound = kind == DISubrange && header >> 1 == 1;
        for (&index, &number) in layout.fields.iter().zip(listed) {
            let Some(index) = index else { continue };
            node.fields[index] = match specs[index].syntax {
                FieldSyntax::UnsignedOrNode if has_plain_sizes => Field::Int(number),
                FieldSyntax::SignedOrNode if has_plain_bound && index == 1 => {
                    Field::Int(old_signed(number) as u64)
                }
                _ => self.node_field(kind, &specs[index], number)?,
            };
        }
        let mut rest = Operands(rest);
        self.unlisted_fields(&mut node, record, &mut rest)?;
        rest.finish()?;
        for (spec, &field) in specs.iter().zip(&node.fields) {
            let is_missing = spec.syntax == FieldSyntax::NonNullNode && field == Field::Null;
            ensure!(!is_missing, Value, kind.name(), " needs the field `", spec.name, "`");
        }
        if kind != DILocation {
            self.ctx.normalize_node(&mut node)?;
        }
        Ok(node)
    }

    #[inline]
    fn node_field(&mut self, kind: NodeKind, spec: &FieldSpec, number: u64) -> Result<Field> {
        let most = match spec.syntax {
            FieldSyntax::Unsigned(most) | FieldSyntax::Word(_, most) => most,
            FieldSyntax::Flags(_) => u32::MAX.into(),
            FieldSyntax::Bool => return Ok(Field::Int((number != 0).into())),
            FieldSyntax::Signed => return Ok(Field::Int(i64::from(number as i32) as u64)),
            FieldSyntax::String | FieldSyntax::OptionalString => {
                let Field::Md(md) = self.field(number)? else { return Ok(Field::Null) };
                let Metadata::String(string) = &self.ctx[md].content else {
                    return Err(error!(
                        Value,
                        "the field `",
                        spec.name,
                        "` of a ",
                        kind.name(),
                        " is no string"
                    ));
                };
                let is_null = string.is_empty() && spec.syntax == FieldSyntax::String;
                return Ok(if is_null { Field::Null } else { Field::Md(md) });
            }
            _ if number == 0 => return Ok(spec.absent()),
            _ => return self.field(number),
        };
        ensure!(
            number <= most,
            Value,
            "the field `",
            spec.name,
            "` of a ",
            kind.name(),
            " cannot hold ",
            number
        );
        Ok(Field::Int(number))
    }

    /// Sets a field by its name, checking the number's range.
    fn set_field(&mut self, node: &mut Node, name: &str, number: u64) -> Result<()> {
        let index = node.kind.field_index(name).expect("the kind has this field");
        self.node_field(node.kind, &node.kind.fields()[index], number).map(|field| node.fields[index] = field)
    }

    /// Those that the layout leaves open, and those that come after its own, in `rest`.
    fn unlisted_fields(&mut self, node: &mut Node, record: &[u64], rest: &mut Operands) -> Result<()> {
        let (header, at) = (record[0], |index: usize| record.get(index).copied());
        match node.kind {
            DILocation => self.set_field(node, "scope", at(3).ok_or_else(too_short)?.saturating_add(1))?,
            GenericDINode => {
                let mut fields = node.fields[..2].to_vec();
                for &number in rest.rest() {
                    fields.push(self.field(number)?);
                }
                node.fields = fields.into();
            }
            DIEnumerator => {
                let first = at(1).ok_or_else(too_short)?;
                let value = match header & 4 {
                    0 => Int::from_i64(64, old_signed(first)),
                    _ => wide_integer(self.integer_width(first)?, rest.rest()),
                };
                self.set_wide_field(node, "value", &value, header & 2 != 0)?;
                self.set_field(node, "isUnsigned", header & 2)?;
            }
            DIFixedPointType => {
                for name in ["numerator", "denominator"] {
                    let shape = rest.take()?;
                    let width = self.integer_width((shape & u64::from(u32::MAX)).max(1))?;
                    let value = wide_integer(width, rest.several(shape >> 32)?);
                    if !value.is_zero() {
                        self.set_wide_field(node, name, &value, at(5) == Some(UNSIGNED_FIXED))?;
                    }
                }
            }
            DIFile if let Some(kind @ 1..) = at(3) => self.set_field(node, "checksumkind", kind)?,
            DIDerivedType => {
                if let Some(space @ 1..) = at(12) {
                    self.set_field(node, "dwarfAddressSpace", space - 1)?;
                }
                if let Some(bits @ 1..) = at(14) {
                    for (name, lowest, width) in POINTER_AUTHENTICATION {
                        self.set_field(node, name, bits >> lowest & ((1 << width) - 1))?;
                    }
                }
            }
            DICompositeType if let Some(kind) = at(24).filter(|&it| it != NO_ENUM_KIND) => {
                self.set_field(node, "enumKind", kind)?;
            }
            DICompileUnit => {
                let language = at(1).ok_or_else(too_short)?;
                let name = if language & NAMED_LANGUAGE == 0 { "language" } else { "sourceLanguageName" };
                self.set_field(node, name, language & !NAMED_LANGUAGE)?;
            }
            DIGlobalVariableExpression if node.fields[1] == Field::Null => {
                let empty = Node { kind: DIExpression, distinct: false, fields: Box::default() };
                node.fields[1] = Field::Md(self.intern_node(empty));
            }
            DINamespace => self.set_field(node, "exportSymbols", header & 2)?,
            DILabel => {
                self.set_field(node, "isArtificial", header & 2)?;
                if let Some(index) = at(6).filter(|&it| it != NO_SUSPEND_INDEX) {
                    self.set_field(node, "coroSuspendIdx", index)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn set_wide_field(&mut self, node: &mut Node, name: &str, value: &Int, is_unsigned: bool) -> Result<()> {
        let field =
            match if is_unsigned { value.to_u64().and_then(|it| it.try_into().ok()) } else { value.to_i64() }
            {
                Some(small) => Field::Int(small as u64),
                None => {
                    let number =
                        if is_unsigned { BigInt::from(value.to_unsigned()) } else { value.to_signed() };
                    let ty = self.ctx.int_type(number.bits() + 1)?;
                    let constant =
                        self.ctx.const_int(ty, Int::from_bigint(self.ctx.scalar_bits(ty), &number));
                    Field::Md(self.ctx.md_value(constant))
                }
            };
        node.fields[node.kind.field_index(name).expect("the kind has this field")] = field;
        Ok(())
    }
}
