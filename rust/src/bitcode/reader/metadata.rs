//! Blocks of metadata: strings, wrapped values, tuples, names and attachments.

use rustc_hash::FxHashMap;

use super::Reader;
use super::constants::State;
use super::operands::{Operands, text, too_short, unknown_record};
use super::stream::{Bits, Record};
use crate::bitcode::format::codes::metadata;
use crate::bitcode::format::nodes::NodeLayout;
use crate::ir::*;
use crate::{ensure, error};

/// An entry in the table of metadata.
#[derive(Clone, Copy)]
pub enum MdSlot<'a> {
    Known(Md),
    /// It is made when it is first used.
    String(&'a [u8]),
    /// An argument or an instruction, by its id. It is wrapped when it is used, by which time it mostly exists.
    Local(u32, Type),
    ArgumentList(Md),
}

#[derive(Default)]
pub struct MetadataTables<'a> {
    pub slots: Vec<MdSlot<'a>>,
    /// What was used before its record, by id.
    awaited: FxHashMap<u64, Md>,
    /// The nodes of this file, of which some may have been in the context before.
    nodes: Vec<Md>,
    /// Ids that were handed out early for what turned out to equal something else.
    twins: FxHashMap<Md, Md>,
    kinds: FxHashMap<u64, MdKind>,
    pub with_tbaa: Vec<Inst>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn read_metadata(&mut self, kind: u64, record: &mut Record<'a>) -> Result<()> {
        let mut name = None;
        self.stream.enter(kind)?;
        while self.stream.next_record(record)? {
            let mut operands = Operands(&record.operands);
            match record.code {
                metadata::STRINGS => self.strings_record(operands, record.blob)?,
                metadata::OLD_STRING => {
                    let string = self.ctx.md_string(&text(operands.0));
                    self.push_metadata(string);
                }
                metadata::VALUE => self.value_record(operands)?,
                metadata::TUPLE | metadata::DISTINCT_TUPLE => {
                    let mut fields = Vec::with_capacity(operands.0.len());
                    for &number in operands.0 {
                        fields.push(self.field(number)?);
                    }
                    let distinct = record.code == metadata::DISTINCT_TUPLE;
                    self.define_node(Node { kind: NodeKind::Tuple, distinct, fields: fields.into() });
                }
                metadata::ARGUMENT_LIST if self.function.is_some() => self.argument_list(operands)?,
                metadata::KIND => {
                    let id = operands.take()?;
                    ensure!(!operands.is_empty(), Value, "a kind of metadata has no name");
                    self.metadata.kinds.insert(id, self.ctx.md_kind(&text(operands.0)));
                }
                metadata::NAME => name = Some(text(operands.0)).filter(|name| !name.is_empty()),
                metadata::NAMED => {
                    let name = name.take().ok_or_else(|| error!(Value, "named metadata has no name"))?;
                    let nodes = operands.0.iter().map(|&id| self.node(id)).collect::<Result<Vec<_>>>()?;
                    self.props.named_metadata.entry(name).or_default().extend(nodes);
                }
                metadata::GLOBAL_ATTACHMENT => {
                    let global = self.constant(operands.take()?)?.and_then(Value::as_global);
                    let global = global.filter(|&it| self.ctx[it].props.kind != GlobalKind::Alias);
                    self.attach_to_global(
                        global.ok_or_else(|| error!(Value, "an attachment is on no global"))?,
                        operands,
                    )?;
                }
                metadata::INDEX_OFFSET | metadata::INDEX => {}
                code => {
                    let layout = NodeLayout::of_code(code).ok_or_else(|| unknown_record(code, "metadata"))?;
                    let node = self.debug_node(layout, &mut record.operands)?;
                    self.define_node(node);
                }
            }
        }
        match self.metadata.awaited.keys().min() {
            Some(&id) => Err(error!(Value, "no metadata has the number ", id)),
            None => Ok(()),
        }
    }

    /// The blob has the lengths, and from `offset` on the strings.
    fn strings_record(&mut self, mut operands: Operands, blob: &'a [u8]) -> Result<()> {
        let (count, offset) = (operands.take()?, operands.take()?);
        let (lengths, mut rest) = blob.split_at_checked(offset as usize).ok_or_else(too_short)?;
        ensure!(count <= 8 * offset / 6, Value, "a record of ", count, " strings has too few lengths");
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let string;
            (string, rest) = rest.split_at_checked(lengths.variable(6) as usize).ok_or_else(too_short)?;
            self.metadata.slots.push(MdSlot::String(string));
        }
        Ok(())
    }

    fn value_record(&mut self, mut operands: Operands) -> Result<()> {
        let (ty, id) = (self.types.get(operands.take()?)?, operands.take()?);
        let is_local = match self.values.get(id as usize).map(|slot| slot.state) {
            Some(State::Known(value)) => !value.is_constant(),
            state => state.is_none(),
        };
        if is_local && self.function.is_some() {
            self.metadata.slots.push(MdSlot::Local(id as u32, ty));
            return Ok(());
        }
        self.ctx.check_constant_type(ty)?;
        // As in LLVM, metadata loses an expression that can no longer be a constant.
        let value = self.constant(id)?.unwrap_or_else(|| self.ctx.poison(ty));
        let wrapper = self.ctx.md_value(value);
        self.push_metadata(wrapper);
        Ok(())
    }

    fn argument_list(&mut self, operands: Operands) -> Result<()> {
        let mut fields = Vec::with_capacity(operands.0.len());
        for &id in operands.0 {
            let md = self.metadata_operand(id)?;
            ensure!(
                matches!(self.ctx[md].content, Metadata::Value(_)),
                Value,
                "a DIArgList holds only values"
            );
            fields.push(Field::Md(md));
        }
        let list =
            self.ctx.md_node(Node { kind: NodeKind::DIArgList, distinct: false, fields: fields.into() });
        self.metadata.slots.push(MdSlot::ArgumentList(list));
        Ok(())
    }

    #[inline]
    fn take_awaited(&mut self) -> Option<Md> {
        let MetadataTables { slots, awaited, .. } = &mut self.metadata;
        if awaited.is_empty() { None } else { awaited.remove(&(slots.len() as u64)) }
    }

    fn push_metadata(&mut self, md: Md) {
        if let Some(early) = self.take_awaited() {
            self.metadata.twins.insert(early, md);
        }
        self.metadata.slots.push(MdSlot::Known(md));
    }

    fn define_node(&mut self, mut node: Node) {
        let md = match self.take_awaited() {
            None => self.intern_node(node),
            Some(early) => {
                // A node that holds itself can equal no other.
                node.distinct |= node.fields.contains(&Field::Md(early));
                let twin = self.ctx.define_unless_known(early, Metadata::Node(node));
                match twin {
                    Some(twin) => self.metadata.twins.extend([(early, twin)]),
                    None => self.metadata.nodes.push(early),
                }
                twin.unwrap_or(early)
            }
        };
        self.metadata.slots.push(MdSlot::Known(md));
    }

    #[inline]
    pub(super) fn intern_node(&mut self, node: Node) -> Md {
        let md = self.ctx.md_node(node);
        self.metadata.nodes.push(md);
        md
    }

    /// What a node holds, by its id plus one. It may come later in the block.
    #[inline]
    pub(super) fn field(&mut self, number: u64) -> Result<Field> {
        let Some(id) = number.checked_sub(1) else { return Ok(Field::Null) };
        Ok(Field::Md(match self.metadata.slots.get(id as usize) {
            Some(&MdSlot::Known(md)) => md,
            Some(MdSlot::String(_)) => self.metadata_operand(id)?,
            Some(MdSlot::Local(..) | MdSlot::ArgumentList(_)) => {
                return Err(error!(Value, "a metadata node cannot hold a local value"));
            }
            None => *self.metadata.awaited.entry(id).or_insert_with(|| self.ctx.reserve_metadata()),
        }))
    }

    /// Any metadata that has been read, as an instruction or a debug record may name it.
    pub(super) fn metadata_operand(&mut self, id: u64) -> Result<Md> {
        match self.metadata.slots.get(id as usize).copied() {
            Some(MdSlot::Known(md) | MdSlot::ArgumentList(md)) => Ok(md),
            Some(MdSlot::String(string)) => {
                let md = self.ctx.md_string(string);
                self.metadata.slots[id as usize] = MdSlot::Known(md);
                Ok(md)
            }
            Some(MdSlot::Local(value, ty)) => {
                let value = self.value_of_type(value, ty)?;
                Ok(self.ctx.md_value(value))
            }
            None => Err(error!(Value, "no metadata has the number ", id)),
        }
    }

    /// A node that has been read.
    #[inline]
    pub(super) fn node(&self, id: u64) -> Result<Md> {
        match self.metadata.slots.get(id as usize) {
            Some(&MdSlot::Known(md)) if self.ctx.node(md).is_some() => Ok(md),
            _ => Err(error!(Value, "no metadata node has the number ", id)),
        }
    }

    /// Pairs of a kind and a node.
    pub(super) fn attachments(&self, mut operands: Operands, all: &mut Vec<(MdKind, Md)>) -> Result<()> {
        while let Some(id) = operands.optional() {
            let kind = self
                .metadata
                .kinds
                .get(&id)
                .ok_or_else(|| error!(Value, "no kind of metadata has the number ", id))?;
            all.push((*kind, self.node(operands.take()?)?));
        }
        Ok(())
    }

    pub(super) fn attach_to_global(&mut self, global: Global, operands: Operands) -> Result<()> {
        ensure!(
            self.ctx[global].props.attachments.is_empty(),
            Value,
            global,
            " has two records of attachments"
        );
        let mut all = Vec::new();
        self.attachments(operands, &mut all)?;
        let attachments = self.ctx.attachments(all);
        self.ctx.edit_global(global, |props| props.attachments = attachments);
        Ok(())
    }

    pub(super) fn finish_metadata(&mut self) {
        let MetadataTables { twins, nodes, with_tbaa, .. } = std::mem::take(&mut self.metadata);
        self.ctx.merge_twins(self.module, twins, &nodes, &mut self.props.named_metadata);
        upgrade::upgrade_metadata(self.ctx, &mut self.props.named_metadata, &with_tbaa);
    }
}
